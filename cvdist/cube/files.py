"""Writing files so that a crash, a power cut or a stale worker cannot leave a wrong one."""

import os
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cvdist.errors import RunError


@dataclass(frozen=True)
class Writer:
    """The right to write to a store. Every file passes through `staging`, the folder of one lease.

    Revoking the lease moves that folder away in one step, and from then on this writer can change nothing.
    """

    root: Path
    staging: Path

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
