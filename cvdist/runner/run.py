"""The main job: run whatever a store lacks of a study."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from cvdist.errors import InputError
from cvdist.paths import resolved
from cvdist.runner.batch.folders import unmade_on_error
from cvdist.runner.batch.profile import ProfileLike, load_profile
from cvdist.runner.batch.shares import check_walltime
from cvdist.runner.executors.workers import Workers
from cvdist.runner.status import Status, status
from cvdist.runner.work import Work, find_work
from cvdist.store.backends.local import Writer
from cvdist.store.lease import lease, refuse_if_held
from cvdist.store.ledger import tidy
from cvdist.store.manifest import LEDGER, Manifest, StoreLike, find_manifest
from cvdist.store.metadata import write_metadata
from cvdist.study.load import StudyLike, load_study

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
    progress: bool = True,
) -> Status:
    """Create, resume or extend a store, so that it holds the study.

    `study` is a file, or a mapping with a file's keys; `replications` replaces its counts. The blocks run on
    a Dask `client`, on the cluster at the address `scheduler`, in batch jobs as the profile `cluster` (a file
    or a mapping) describes them, or else on `workers` local processes (by default one for each core).

    Raises InputError for bad input, before anything is written, and RunError if work is left unfinished.
    """
    profile = None if cluster is None else load_profile(cluster)
    source, root = Workers(client, workers, scheduler, profile), resolved(store)
    refuse_if_held(root)
    loaded = load_study(study, replications)
    work = find_work(loaded, root)
    if work.blocks and profile:
        check_walltime(work.blocks, profile)
    if work.blocks:
        _compute(work, root, source, progress)
    else:
        repair(work, root)
    result = status(root)
    # An extension reads each block's own sums again, and may find damage that their merged copy hid.
    if work.blocks and not result.complete and (work := find_work(loaded, root)).blocks:
        _compute(work, root, source, progress)
        result = status(root)
    if result.failed:
        log.warning(
            "%d replications of cells failed, and are left out. `cvdist status` says why.", result.failed
        )
    return result


def commit(work: Work, writer: Writer) -> None:
    """Create, extend or repair the store's metadata."""
    if find_manifest(writer.root) != work.stored:
        raise InputError(f"another run changed {writer.root} while this one was starting. Run it again.")
    write_metadata(writer, work.manifest)


def repair(work: Work, root: Path) -> None:
    """What is left to do where no block is missing."""
    if not work.is_tidy:
        with lease(root) as writer:
            commit(work, writer)
            tidy_all(writer, work.manifest)


def tidy_all(writer: Writer, manifest: Manifest) -> None:
    tidy(writer, (series for name, layout in manifest.experiments.items() for series in layout.series(name)))


def _compute(work: Work, root: Path, source: Workers, shown: bool) -> None:
    from cvdist.runner.loop import Driver
    from cvdist.runner.progress import Progress

    def say(message: str) -> None:
        if shown:
            print(message, file=sys.stderr, flush=True)

    # Workers first, so that a bad address or a rejected job leaves nothing on the disk.
    with (
        unmade_on_error(root / LEDGER),
        source.connect(len(work.blocks), root, say) as pool,
        lease(root) as writer,
    ):
        client = pool.checked(writer)
        commit(work, writer)
        with Progress(work.blocks, shown) as progress:
            Driver(client, writer, work, progress, pool.watch).run()
        tidy_all(writer, work.manifest)
