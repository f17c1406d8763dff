"""Writing files so that a crash, a power cut or a stale worker cannot leave a wrong one."""

import os
import shutil
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cvdist.errors import InputError, RunError
from cvdist.paths import nearest_existing


@dataclass(frozen=True)
class Folder:
    root: Path

    def __fspath__(self) -> str:
        return str(self.root)

    __str__ = __fspath__

    def get(self, path: str) -> bytes | None:
        try:
            return (self.root / path).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def list(self, folder: str) -> list[str]:
        try:
            return os.listdir(self.root / folder)  # noqa: PTH208 (ten times quicker than paths)
        except FileNotFoundError:
            return []
        except NotADirectoryError:
            raise InputError(
                f"{self.root} is a file, and a store is a folder. Choose another path."
            ) from None

    def zarr_store(self) -> Any:
        from zarr.storage import LocalStore

        return LocalStore(self.root, read_only=True)

    def free_bytes(self) -> float:
        return shutil.disk_usage(nearest_existing(self.root)).free


@dataclass(frozen=True)
class Writer:
    """The right to write to a store. Every file passes through `staging`, the folder of one lease.

    Revoking the lease moves that folder away in one step, and from then on this writer can change nothing.
    """

    root: Path
    staging: Path

    @property
    def backend(self) -> Folder:
        return Folder(self.root)

    def delete(self, paths: Iterable[str]) -> None:
        for path in paths:
            if not self.staging.exists():
                raise RunError(f"this run no longer holds {self.root}: another took over, or it is gone.")
            (self.root / path).unlink(missing_ok=True)

    def write(self, files: Mapping[str, bytes]) -> None:
        """Replace each file whole. When this returns, all are on the disk, and so are their names."""
        folders = {(self.root / path).parent for path in files}
        try:
            for folder in folders:
                self._make(folder)
            for path, content in files.items():
                self._replace(self.root / path, content)
            for folder in folders:
                _sync_folder(folder)
        except OSError as error:
            if not self.staging.exists():
                raise RunError(
                    f"this run no longer holds {self.root}: another took over, or it is gone."
                ) from None
            raise RunError(
                f"cannot write to {self.root}: {error.strerror}. Finished blocks are kept. "
                "Mend that, then run the same command again."
            ) from None

    def _replace(self, path: Path, content: bytes) -> None:
        staged = self.staging / uuid.uuid4().hex
        try:
            with staged.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            staged.replace(path)
        except BaseException:
            staged.unlink(missing_ok=True)
            raise

    def _make(self, folder: Path) -> None:
        if not folder.exists():
            self.staging.stat()  # a revoked writer must not bring back a store that was deleted
            self._make(folder.parent)
            folder.mkdir(exist_ok=True)
            _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":  # elsewhere a folder cannot be opened
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def read_bytes(path: Path) -> bytes | None:
    """A file's content, or None where it is missing."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
