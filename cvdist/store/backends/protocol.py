"""What a place for stores must offer. Paths are relative to the store, with slashes."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from cvdist.store.backends.claims import LeaseClaim, Owner

if TYPE_CHECKING:
    from zarr.abc.store import Store


class Backend(Protocol):
    """The place of one store, which anyone may read. It can be pickled, and `str` names it in messages."""

    @property
    def local(self) -> Path | None:
        """The store's folder, if it is on a file system."""

    def get(self, path: str) -> bytes | None:
        """A file's content, or None where it is missing."""

    def list(self, folder: str) -> list[str]:
        """The names directly in a folder, which may be missing. "" is the store itself."""

    def zarr_store(self) -> "Store":
        """The store as zarr reads it, read-only."""

    def free_bytes(self) -> float:
        """How much more can be written."""

    def claims(self) -> Sequence[LeaseClaim]:
        """The leases that stand, live or dead: as a rule one or none."""

    def claim(self, token: str, owner: Owner) -> bool:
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
        """The name of the batch jobs that work under this lease."""

    def write(self, files: Mapping[str, bytes]) -> None:
        """Replace each file whole, in order. When this returns, all would survive a power cut."""

    def delete(self, paths: Iterable[str]) -> None:
        """Delete files in order. A missing file is no error."""

    def holds(self) -> bool:
        """Whether the lease stands and this process can write under it. Asking is a heartbeat."""

    def amend(self, changes: Owner) -> None:
        """Change keys of the lease's owner. None removes one."""

    def rest(self) -> None:
        """Note that the heartbeats so far were those of a process that has now left."""

    def revoke(self) -> None:
        """End the lease, for every process that has this writer. Where that fails, it is left to lapse."""
