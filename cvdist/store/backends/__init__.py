"""Where a store's bytes go: a file for each kind of place. Paths are relative to the store, with slashes."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from cvdist.paths import resolved
from cvdist.store.backends.local import Folder


class Backend(Protocol):
    """Reading needs no right. A backend can be pickled, and `str` gives its place for messages."""

    def get(self, path: str) -> bytes | None:
        """A file's content, or None where it is missing."""

    def list(self, folder: str) -> list[str]:
        """The names directly in a folder, which may be missing. "" is the store itself."""

    def zarr_store(self) -> Any:
        """The same place for zarr, read-only."""

    def free_bytes(self) -> float:
        """How much more can be written."""


class Writer(Protocol):
    """The right to change a store, which a lease gives. Once that is lost, both methods raise RunError."""

    @property
    def backend(self) -> Backend: ...

    def write(self, files: Mapping[str, bytes]) -> None:
        """Replace each file whole, in order. When this returns, all would survive a power cut."""

    def delete(self, paths: Iterable[str]) -> None:
        """In order. A missing file is no error."""


StoreLike = str | os.PathLike[str]


def backend_at(store: StoreLike | Backend) -> Backend:
    return Folder(resolved(store)) if isinstance(store, str | os.PathLike) else store
