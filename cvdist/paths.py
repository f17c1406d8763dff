"""Paths as people type them, and those of the files that are shipped."""

import os
import re
from pathlib import Path

from cvdist.errors import InputError

_PACKAGE = Path(__file__).parent
SCHEMA = _PACKAGE / "study" / "study.schema.json"


def jobs() -> Path:
    """Find the studies that are shipped: inside the package in a wheel, and beside it in a checkout."""
    return _PACKAGE / "jobs" if (_PACKAGE / "jobs").exists() else _PACKAGE.parent / "jobs"


def resolved(path: str | os.PathLike[str], folder: Path | None = None) -> Path:
    """Make a path absolute. With `folder`, it was typed in a file there, perhaps on Windows."""
    text = os.fspath(path)
    address = re.match(r"([A-Za-z][\w+.-]+):/", text)  # one slash, since Path has made one of two
    if address:
        raise InputError(  # without the rest of the address, which may hold a password
            f"{address[1]}://…: give a path on a local or shared file system. "
            "Only a store can be elsewhere, at s3://BUCKET/PREFIX."
        )
    # Path.expanduser raises where ~name is no user.
    expanded = os.path.expanduser(text.replace("\\", "/") if folder else text)  # noqa: PTH111
    return Path(folder or "", expanded).resolve()


def nearest_existing(path: Path) -> Path:
    """Return the path itself or, where it is still to be made, its closest parent that exists."""
    return next(each for each in (path, *path.parents) if each.exists())
