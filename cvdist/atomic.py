"""Writing a user's file whole or not at all, so that a full disk or Ctrl-C leaves the old one as it was."""

import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path


def write_file(target: Path, content: str | bytes) -> None:
    """Replace a file with bytes, or with text in UTF-8. Line ends are written as they are."""
    with replacing(target) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Give the path of a draft, which takes the target's place if the block ends without an error.

    The draft has the target's name, and may be a folder if the target is new. Missing parents are made.
    A link is followed, and an existing file keeps its permissions. A pipe or a device is written directly.
    """
    if target.exists() and not target.is_file():
        yield target
        return
    destination = target.resolve()
    try:
        if destination.exists() and not os.access(destination, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        destination.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            prefix=".writing-", dir=destination.parent, ignore_cleanup_errors=True
        ) as folder:
            draft = Path(folder, target.name)
            yield draft
            _move_into_place(draft, destination)
    except OSError as error:
        if error.errno is None or not _is_about_writing(error):
            raise
        raise OSError(error.errno, error.strerror, str(target)) from None


def _move_into_place(draft: Path, destination: Path) -> None:
    if draft.is_file():
        with draft.open("rb+") as file:
            os.fsync(file.fileno())  # a network file system may report a full disk only now
    if destination.exists():
        with contextlib.suppress(OSError):  # some file systems have no permissions
            shutil.copymode(destination, draft)
    draft.replace(destination)


def _is_about_writing(error: OSError) -> bool:
    """Tell whether an error names the draft or no file, and so should name the target instead."""
    return error.filename is None or ".writing-" in str(error.filename)
