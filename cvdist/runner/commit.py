"""Making a store what its work needs, before any block is written."""

from cvdist.errors import InputError
from cvdist.runner.work import Work
from cvdist.store.backends import Backend
from cvdist.store.backends.local import Writer
from cvdist.store.lease import Alive, lease
from cvdist.store.manifest import find_manifest
from cvdist.store.metadata import write_metadata


def commit(work: Work, writer: Writer) -> None:
    """Create, extend or repair the store's metadata."""
    if find_manifest(writer.root) != work.stored:
        raise InputError(f"another run changed {writer.root} while this one was starting. Run it again.")
    write_metadata(writer, work.manifest)


def repair(work: Work, backend: Backend, alive: Alive) -> bool:
    """What is left to do where no block is missing. Returns whether a review has asked for more."""
    if work.is_tidy:
        return False
    with lease(backend, alive) as writer:
        commit(work, writer)
        return bool(work.review(writer))
