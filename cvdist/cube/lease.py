"""The lease: one run at a time writes to a store, and a dead one's lease lapses by itself.

The holder is the one folder inside `_ledger/lease`. Renaming a folder onto `lease` succeeds only while that
is absent or empty, on network file systems too. Judging a holder dead by mistake is safe: its folder is its
writers' staging area, so revoking it stops them.
"""

import contextlib
import json
import os
import shutil
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from cvdist.cube.files import Writer
from cvdist.cube.manifest import LEDGER
from cvdist.errors import InputError

HEARTBEAT_SECONDS = 5
LIFETIME_SECONDS = 60
_OWNER = "owner.json"


@dataclass(frozen=True)
class Holder:
    host: str
    pid: int

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}"


def holder(root: Path) -> Holder | None:
    """Who is writing to the store, if anyone is."""
    return next(filter(None, map(_live_holder, _held(root))), None)


def refuse_if_held(root: Path) -> None:
    if other := holder(root):
        raise InputError(
            f"{root} is being written by another run ({other}). Wait for it, or stop it and run again. "
            f"If it has died, its lease lapses within {LIFETIME_SECONDS} seconds."
        )


@contextlib.contextmanager
def lease(root: Path) -> Iterator[Writer]:
    writer = acquire(root)
    stop = threading.Event()
    threading.Thread(target=_beat, args=(writer.staging / _OWNER, stop), daemon=True).start()
    try:
        yield writer
    finally:
        stop.set()
        revoke(writer.staging)


def acquire(root: Path) -> Writer:
    token, slot = uuid.uuid4().hex, root / LEDGER / "lease"
    for attempts_left in range(5, -1, -1):
        refuse_if_held(root)
        for folder in _held(root):
            if _live_holder(folder) is None:
                revoke(folder)
        try:
            _claim(slot, token)
            break
        except OSError as error:  # as a rule, another run was quicker
            if not attempts_left:
                raise InputError(f"cannot write to {root}: {error.strerror}. Choose another place.") from None
    for leftover in slot.parent.glob("claim-*"):
        shutil.rmtree(leftover, ignore_errors=True)
    return Writer(root, slot / token)


def revoke(folder: Path) -> None:
    gone = folder.parent.with_name(f"claim-{uuid.uuid4().hex}")
    with contextlib.suppress(OSError):
        folder.rename(gone)
    shutil.rmtree(gone if gone.exists() else folder, ignore_errors=True)  # a full disk can refuse a rename
    with contextlib.suppress(OSError):
        folder.parent.rmdir()


def _claim(slot: Path, token: str) -> None:
    claim = slot.with_name(f"claim-{token}")
    try:
        (claim / token).mkdir(parents=True)
        owner = {"host": socket.gethostname(), "pid": os.getpid(), "started": psutil.Process().create_time()}
        (claim / token / _OWNER).write_text(json.dumps(owner), encoding="utf-8")
        claim.rename(slot)
    finally:
        shutil.rmtree(claim, ignore_errors=True)


def _held(root: Path) -> list[Path]:
    try:
        return list((root / LEDGER / "lease").iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return []


def _live_holder(folder: Path) -> Holder | None:
    try:
        owner = json.loads((folder / _OWNER).read_bytes())
        if time.time() - (folder / _OWNER).stat().st_mtime > LIFETIME_SECONDS:
            return None
        if owner["host"] == socket.gethostname():
            process = psutil.Process(owner["pid"])
            if process.status() == psutil.STATUS_ZOMBIE or abs(process.create_time() - owner["started"]) > 2:
                return None
        return Holder(owner["host"], owner["pid"])
    except (OSError, ValueError, KeyError, TypeError, psutil.Error):
        return None


def _beat(owner: Path, stop: threading.Event) -> None:
    while not stop.wait(HEARTBEAT_SECONDS):
        with contextlib.suppress(OSError):
            os.utime(owner)
