"""Submitting a study as Slurm array jobs, and cancelling them."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path

from cvdist.errors import InputError, RunError
from cvdist.paths import resolved
from cvdist.runner.batch.folders import JobFolder, job_folders, unmade_on_error
from cvdist.runner.batch.frozen import Frozen, includes, release
from cvdist.runner.batch.kinds import SLURM
from cvdist.runner.batch.profile import Profile, ProfileLike, load_profile
from cvdist.runner.batch.scripts import array_script
from cvdist.runner.batch.shares import cluster_cost
from cvdist.runner.commit import commit, repair
from cvdist.runner.executors.handshake import expectations
from cvdist.runner.work import Work, find_work
from cvdist.store.lease import Holder, Jobs, holder, lease_for_jobs, refuse_if_held, revoke
from cvdist.store.manifest import LEDGER, StoreLike, read_manifest
from cvdist.study.load import StudyLike, load_study


@dataclass(frozen=True)
class Submission:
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
    dry_run: bool = False,
) -> Submission:
    """Queue whatever a store lacks of a study as a Slurm array job, and return at once.

    `cluster` is a profile's file, or a mapping with its keys. The jobs continue themselves while they make
    progress. With `dry_run`, nothing is written or submitted.

    Raises InputError for bad input or a rejected job, and then leaves no job behind.
    """
    profile, root = load_profile(cluster), resolved(store)
    if profile.kind is not SLURM:
        raise InputError(f"`submit` needs Slurm. With {profile.scheduler}, use `cvdist run --cluster`.")
    if not dry_run:
        SLURM.require()
    work = find_work(load_study(study, replications), root)
    if _is_queued(work, root):
        return Submission(len(work.blocks))
    refuse_if_held(root)
    elements = cluster_cost(work.blocks, profile).jobs
    if not work.blocks:
        if not dry_run:
            repair(work, root)
        return Submission(0)
    if dry_run:
        folder = JobFolder.new(root, "slurm", "cvdist-00000000")
        return Submission(
            len(work.blocks), elements, [], array_script(profile, folder, Path.cwd(), 1, elements)
        )
    script, jobs = _send(work, root, profile)
    return Submission(len(work.blocks), elements, jobs, script)


def _is_queued(work: Work, root: Path) -> bool:
    jobs = holder(root)
    if not isinstance(jobs, Jobs) or work.manifest != work.stored:
        return False
    return not work.blocks or any(f.name == jobs.name and includes(f, work.blocks) for f in job_folders(root))


def _send(work: Work, root: Path, profile: Profile) -> tuple[str, list[str]]:
    with unmade_on_error(root / LEDGER), lease_for_jobs(root) as writer:
        folder = JobFolder.new(root, "slurm", Jobs(writer.staging).name)
        frozen = Frozen(folder, Path.cwd(), profile, writer, work)
        expected = expectations(root, writer.staging)
        for earlier in job_folders(root):  # whose jobs were killed before they could clear up
            earlier.close()
        try:
            folder.create()
            frozen.save()
            sent = frozen.send(1, list(range(len(work.blocks))))
            commit(work, writer)
            frozen.unmark_damaged()
            release(folder, expected)
        except BaseException:
            with contextlib.suppress(OSError):
                SLURM.cancel(folder.name)
            folder.remove()
            raise
    return sent


def cancel(store: StoreLike) -> list[str]:
    """Cancel a store's Slurm jobs, and return their ids. Finished blocks are kept.

    These are the jobs of `submit`, and any that a killed `run` has left in the queue.
    """
    root = resolved(store)
    read_manifest(root)
    other = holder(root)
    if isinstance(other, Holder):
        raise InputError(
            f"{root} is being written by {other}. Stop that with Ctrl-C; it cancels its own jobs."
        )
    folders = [
        folder for folder in job_folders(root) if folder.scheduler == "slurm" and folder.private.exists()
    ]
    ids = []
    try:
        for name in {folder.name for folder in folders} | ({other.name} if other else set()):
            ids += [job.id for job in SLURM.queue(name)]
            SLURM.cancel(name)
    except OSError as error:
        raise RunError(f"the jobs were not cancelled: {error}. Try again, on the login node.") from None
    for folder in folders:
        folder.close()
        folder.note_cancelled()
    if other:
        revoke(other.staging)  # which also stops a round that was being submitted just now
    return ids
