"""File operations that bear with network file systems and Windows."""

import errno
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.5, 1, 1, 2)
_CANNOT_SYNC = {errno.EINVAL, errno.ENOTSUP, errno.ENOSYS, errno.EBADF, errno.EACCES}


def patiently(action: Callable[..., T], *arguments: object) -> T:
    """Repeat an action while an NFS handle is stale, or Windows refuses because the file is open."""
    for pause in _PAUSES:
        try:
            return action(*arguments)
        except OSError as error:
            if error.errno not in (errno.ESTALE, errno.EACCES):
                raise
        time.sleep(pause)
    return action(*arguments)


def write_synced(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def read_dated(path: Path) -> tuple[bytes, float]:
    """Read a file and its time. Opening it makes NFS ask the server, where `stat` may use a cache."""
    with path.open("rb") as file:
        return file.read(), os.fstat(file.fileno()).st_mtime


def make_folder(folder: Path) -> None:
    if not folder.exists():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    """Sync a folder if possible: Windows cannot open one, and some file systems cannot sync one."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise
