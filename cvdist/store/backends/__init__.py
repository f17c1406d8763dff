"""Where a store's bytes go: a file for each kind of place. Paths are relative to the store, with slashes."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from cvdist.paths import resolved
from cvdist.store.backends.bucket import Bucket
from cvdist.store.backends.claims import LeaseClaim
from cvdist.store.backends.local import Folder


class Backend(Protocol):
    """Reading needs no right. A backend can be pickled, and `str` gives its place for messages."""

    @property
    def local(self) -> Path | None:
        """The store's folder, if it is on a file system."""

    def get(self, path: str) -> bytes | None:
        """A file's content, or None where it is missing."""

    def list(self, folder: str) -> list[str]:
        """The names directly in a folder, which may be missing. "" is the store itself."""

    def zarr_store(self) -> Any:
        """The same place for zarr, read-only."""

    def free_bytes(self) -> float:
        """How much more can be written."""

    def claims(self) -> Sequence[LeaseClaim]:
        """The leases that stand, live or dead: as a rule one or none."""

    def claim(self, token: str, owner: dict[str, Any]) -> bool:
        """Make a lease, unless one stands. Once this succeeds, no earlier writer's file can arrive."""

    def writer(self, token: str) -> "Writer":
        """The writer of a lease, whether or not that still stands."""


class Writer(Protocol):
    """The right to change a store, which a lease gives. Once that is lost, a change raises RunError."""

    @property
    def backend(self) -> Backend: ...

    @property
    def token(self) -> str: ...

    @property
    def name(self) -> str:
        """That of the batch jobs which work under this lease."""

    def write(self, files: Mapping[str, bytes]) -> None:
        """Replace each file whole, in order. When this returns, all would survive a power cut."""

    def delete(self, paths: Iterable[str]) -> None:
        """In order. A missing file is no error."""

    def holds(self) -> bool:
        """Whether the lease stands and this process can write under it. Asking is a heartbeat."""

    def amend(self, changes: dict[str, Any]) -> None:
        """Change keys of the lease's owner. None removes one."""

    def rest(self) -> None:
        """Note that the heartbeats so far were those of a process that has now left."""

    def revoke(self) -> None:
        """End the lease, for every process that has this writer. Where that fails, it is left to lapse."""


StoreLike = str | os.PathLike[str]


def backend_at(store: StoreLike | Backend) -> Backend:
    if not isinstance(store, str | os.PathLike):
        return store
    text = os.fspath(store)
    # One slash is enough, since Path makes one of two.
    return Bucket.parse(text) if text.lower().startswith("s3:/") else Folder(resolved(text))
