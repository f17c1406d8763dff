"""Putting results into a folder that may hold a user's own files."""

import hashlib
import itertools
import logging
import os
from pathlib import Path

from cvdist.errors import RunError

log = logging.getLogger(__name__)

RECORD = ".cvdist-paper"  # the checksums of the files that were written here


def publish(staging: Path, folder: Path) -> None:
    """Move the staged files into the folder. What is in their way is renamed, unless it came from here."""
    record = folder / RECORD
    files = sorted(staging.iterdir())
    ours = set(record.read_text(errors="replace").split()) if record.is_file() else set()
    with record.open("a") as file:  # first, so that an interrupted run still knows its files
        file.writelines(f"{digest}\n" for digest in map(_digest, files) if digest not in ours)
    refused = []
    for staged in files:
        target = folder / staged.name
        try:
            if os.path.lexists(target) and not (target.is_file() and _digest(target) in ours):
                _set_aside(target)
            staged.replace(target)
        except OSError as error:  # Windows refuses while a viewer has the file open
            refused.append(f"{target} ({error.strerror})")
    if refused:
        raise RunError(
            f"cannot replace {', '.join(refused)}. Close any program that has it open, and run the same "
            "command again: the store is kept, so nothing is computed twice."
        )


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _set_aside(path: Path) -> None:
    names = (path.with_stem(f"{path.stem}.old-{number}") for number in itertools.count(1))
    kept = path.rename(next(name for name in names if not os.path.lexists(name)))
    log.warning("%s was edited, or was not written by this command. It is kept as %s.", path, kept.name)
