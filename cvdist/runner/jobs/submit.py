"""Submitting a study as array jobs."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cvdist.runner.executors.handshake import expectations
from cvdist.runner.jobs.cancel import cancel_folder
from cvdist.runner.jobs.folders import JobFolder, unmade_on_error
from cvdist.runner.jobs.frozen import Frozen, includes, release
from cvdist.runner.jobs.holding import are_alive, folders_of
from cvdist.runner.jobs.profile import Profile, ProfileLike, load_profile
from cvdist.runner.jobs.scripts import array_script
from cvdist.runner.jobs.shares import cluster_cost
from cvdist.runner.loop import replay_command
from cvdist.runner.updating import commit, reuse_and_tidy
from cvdist.runner.work import Stores, Work, find_work
from cvdist.store.backends import Backend, StoreLike, backend_at
from cvdist.store.lease import Jobs, holder, lease_for_jobs, refuse_if_held
from cvdist.study.load import StudyLike, load_study


@dataclass(frozen=True)
class Submission:
    """What `submit` has queued."""

    blocks: int  # that the store lacks
    elements: int = 0  # of the array; none where nothing is missing, or all of it was queued already
    jobs: list[str] = field(default_factory=list)  # the ids of the array and of the job that follows it
    script: str = ""  # the array's


def submit(
    study: StudyLike,
    store: StoreLike,
    cluster: ProfileLike,
    *,
    replications: int | None = None,
    experiment: str | Sequence[str] | None = None,
    reuse: Stores = (),
    accept_changes: bool = False,
    retry_failed: bool = False,
    dry_run: bool = False,
) -> Submission:
    """Queue whatever a store lacks of a study as an array job, and return at once.

    `cluster` is a profile's file, or a mapping with its keys. The jobs continue themselves while they make
    progress. With `retry_failed`, every replication that has failed is computed again. With `dry_run`,
    nothing is written or submitted. `experiment`, `reuse` and `accept_changes` are as in `run`.

    Raises InputError for bad input or a rejected job, and then leaves no job behind. An experiment that
    cannot go on in the store raises its InputError once the others are queued.
    """
    profile = load_profile(cluster)
    backend = backend_at(store)
    profile.require_arrays()
    if not dry_run:
        profile.kind.require()
    loaded = load_study(study, replications, experiment)
    work = find_work(loaded, backend, retry_failed=retry_failed, accept_changes=accept_changes, reuse=reuse)
    if _is_queued(work, backend):
        result = Submission(len(work.blocks))
    else:
        refuse_if_held(backend, are_alive)
        work = work.as_if_reused() if dry_run else reuse_and_tidy(work, backend, are_alive)
        result = _submit(work, backend, profile, replay_command(backend, loaded), dry_run)
    work.raise_refusals(f"Job {result.jobs[0]} has the others" if result.jobs else "The others can go on")
    return result


def _submit(work: Work, backend: Backend, profile: Profile, replay: str, dry_run: bool) -> Submission:
    if not work.blocks:
        return Submission(0)
    elements = cluster_cost(work.blocks, profile).jobs
    if dry_run:
        folder = JobFolder.new(backend, profile.scheduler, "cvdist-00000000")
        script = array_script(profile, folder, Path.cwd(), "0" * 64, elements)
        return Submission(len(work.blocks), elements, [], script)
    script, jobs = _send(work, backend, profile, replay)
    return Submission(len(work.blocks), elements, jobs, script)


def _is_queued(work: Work, backend: Backend) -> bool:
    """Tell whether the jobs that hold the store will do all of this work."""
    jobs = holder(backend, are_alive)
    if not isinstance(jobs, Jobs) or work.manifest != work.stored:
        return False
    folders = (folder for folder in folders_of(backend, jobs) if folder.name == jobs.name)
    return not work.blocks or any(includes(folder, work.blocks) for folder in folders)


def _send(work: Work, backend: Backend, profile: Profile, replay: str) -> tuple[str, list[str]]:
    record = {"scheduler": profile.scheduler}
    with unmade_on_error(backend), lease_for_jobs(backend, record, are_alive) as writer:
        folder = JobFolder.new(backend, profile.scheduler, writer.name)
        frozen = Frozen(folder, Path.cwd(), profile, writer, work, replay)
        _clear_up(backend)
        try:
            folder.create(backend)
            sent = frozen.with_copies().send()
            commit(work, writer)
            release(folder, expectations())
        except BaseException:
            with contextlib.suppress(OSError):
                profile.kind.cancel(folder.name, folder.jobs())
            folder.remove()
            raise
    return sent


def _clear_up(backend: Backend) -> None:
    """Cancel earlier jobs that are stuck in the queue, and close the folders of those that were killed."""
    for earlier in folders_of(backend, None):
        if earlier.private.exists():
            with contextlib.suppress(OSError):
                cancel_folder(earlier)
            earlier.close()
