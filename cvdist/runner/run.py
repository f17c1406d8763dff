"""The main job: run whatever a store lacks of a study."""

import functools
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cvdist.errors import RunError, counted, printable
from cvdist.runner.bundle import bundles_of
from cvdist.runner.checkpoints import Checkpoints, most_at_once
from cvdist.runner.jobs.folders import unmade_on_error
from cvdist.runner.jobs.holding import are_alive
from cvdist.runner.jobs.profile import ProfileLike, load_profile
from cvdist.runner.jobs.shares import check_walltime
from cvdist.runner.loop import Loop, replay_command
from cvdist.runner.progress import Progress, say
from cvdist.runner.status import Status, status
from cvdist.runner.updating import commit, reuse_and_tidy
from cvdist.runner.work import Stores, Work, find_work
from cvdist.runner.workers import AnyWorkers, Workers
from cvdist.store.backends import Backend, StoreLike, backend_at
from cvdist.store.lease import lease, refuse_if_held
from cvdist.study.load import Study, StudyLike, load_study
from cvdist.study.values import label

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)


def run(
    study: StudyLike,
    store: StoreLike,
    client: "Client | None" = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    cluster: ProfileLike | None = None,
    replications: int | None = None,
    experiment: str | Sequence[str] | None = None,
    reuse: Stores = (),
    accept_changes: bool = False,
    retry_failed: bool = False,
    progress: bool = True,
) -> Status:
    """Create, resume or extend a store, so that it holds the study.

    `study` is a file, or a mapping with a file's keys; `replications` replaces its counts. The blocks run on
    a Dask `client`, on the cluster at the address `scheduler`, in batch jobs as the profile `cluster` (a file
    or a mapping) describes them, or else on `workers` local processes (by default one for each core).
    With `retry_failed`, every replication that has failed is computed again.

    `experiment` names those to keep. What the stores `reuse` have computed of the study is copied
    from them. With `accept_changes`, an edited model or other libraries may go on in a store, if a few
    finished replications come out the same.

    Raises InputError for bad input, before anything is written, and RunError if work is left unfinished.
    An experiment that cannot go on in the store raises its InputError once the others have run.

    Examples
    --------
    >>> experiment = {"model": "location", "n": 20, "schemes": "kfold", "folds": [2, 10]}
    >>> result = cvdist.run({"replications": 1000, "experiments": {"mean": experiment}}, "mean.zarr")
    """
    profile = None if cluster is None else load_profile(cluster)
    where = Workers(client, workers, scheduler, profile)
    backend = backend_at(store)
    refuse_if_held(backend, are_alive)
    loaded = load_study(study, replications, experiment)
    found = find_work(loaded, backend, retry_failed=retry_failed, accept_changes=accept_changes, reuse=reuse)
    return do_work(found, loaded, backend, where, progress)


def do_work(found: Work, loaded: Study, backend: Backend, where: AnyWorkers, progress: bool) -> Status:
    """Do the work that has been found for a study, and raise the refusals of its experiments."""
    for name in found.refusals:
        log.warning("%s cannot go on in this store. The reason follows when the others have run.", name)
    work = reuse_and_tidy(found, backend, are_alive)
    if found.reuses:
        say(f"reused {_share_reused(found, work):.0%} of the work", progress)
    if work.blocks and where.cluster:
        check_walltime(work.blocks, where.cluster)
    compute = functools.partial(_compute, backend, where, replay_command(backend, loaded), progress)
    try:
        compute(work)
        result = status(backend)
        # An extension reads each block's own sums again, and may find damage that their merged copy hid.
        if work.blocks and not result.complete:
            compute(reuse_and_tidy(find_work(loaded.only(work.experiments), backend), backend, are_alive))
            result = status(backend)
    except RunError as error:
        if not work.refusals:
            raise
        raise RunError("\n\n".join(map(str, [error, *work.refusals.values()]))) from error.__cause__
    _warn_of_failures(result)
    work.raise_refusals("The other experiments have run")
    return result


def _compute(backend: Backend, where: AnyWorkers, replay: str, shown: bool, work: Work) -> None:
    if not work.blocks:
        return
    tell = functools.partial(say, shown=shown)
    data_bytes = max(each.data_bytes for each in work.experiments.values())
    # Workers first, so that a bad address or a rejected job leaves nothing on the disk.
    with (
        unmade_on_error(backend),
        where.within_memory(data_bytes).connect(most_at_once(work), backend, tell) as executor_for,
        lease(backend, are_alive) as writer,
    ):
        executor = executor_for(writer)
        work = commit(work, writer)
        with Progress(work.blocks, shown) as progress:
            Loop(executor, work.blocks, progress, replay, Checkpoints(work, writer)).run()


def _share_reused(before: Work, after: Work) -> float:
    if not after.blocks:
        return 1.0
    cost = sum(bundle.seconds for bundle in bundles_of(before.blocks))
    left = sum(bundle.seconds for bundle in bundles_of(after.blocks))
    return min(max(1 - left / cost, 0), 0.99) if cost else 0.0


def _warn_of_failures(result: Status) -> None:
    if not result.failed:
        return
    first = ""
    if result.failures:
        failure = result.failures[0]
        place = [failure["experiment"], failure["scheme"], f"n = {failure['n']}"]
        place += [f"{key} = {label(value)}" for key, value in failure["at"].items()]
        cause = failure["traceback"].strip().rpartition("\n")[2]
        first = printable(f"\n  For example, in {', '.join(place)}: {cause}", lines=True)
    log.warning(
        "%s failed, summed over all schemes and metrics. The statistics leave out a replication only where "
        "it failed. `cvdist status` says why, and --retry-failed computes them again.%s",
        counted(result.failed, "replication"),
        first,
    )
