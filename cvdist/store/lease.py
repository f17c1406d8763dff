"""The lease: one run at a time writes to a store, and a dead one's lease lapses by itself.

The holder is the one folder inside `_ledger/lease`. Renaming a folder onto `lease` succeeds only while that
is absent or empty, on network file systems too. Judging a holder dead by mistake is safe: its folder is its
writers' staging area, so revoking it stops them.

A process may pass its lease to Slurm jobs. They are named after the folder, and hold it while any is queued.
"""

import contextlib
import json
import os
import re
import shutil
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from cvdist.errors import InputError
from cvdist.store.backends.local import Writer
from cvdist.store.manifest import LEDGER
from cvdist.store.squeue import squeue

HEARTBEAT_SECONDS = 5
LIFETIME_SECONDS = 60
_OUTAGE_SECONDS = 3600  # how long jobs are presumed alive while Slurm does not answer
_OWNER = "owner.json"


@dataclass(frozen=True)
class Holder:
    host: str
    pid: int

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}"


@dataclass(frozen=True)
class Jobs:
    staging: Path

    @property
    def name(self) -> str:
        return f"cvdist-{self.staging.name[:8]}"

    def __str__(self) -> str:
        return f"the Slurm jobs named {self.name}"


def holder(root: Path) -> Holder | Jobs | None:
    """Who is writing to the store, if anyone is."""
    return next(filter(None, map(_live_holder, _held(root))), None)


def refuse_if_held(root: Path) -> None:
    other = holder(root)
    if isinstance(other, Jobs):
        raise InputError(
            f"{root} is being written by {other}, which are queued or running. "
            "Wait for them (see `cvdist status`), or stop them with `cvdist cancel`."
        )
    if other:
        raise InputError(
            f"{root} is being written by another run ({other}). Wait for it, or stop it and run again. "
            f"If it has died, its lease lapses within {LIFETIME_SECONDS} seconds."
        )


@contextlib.contextmanager
def lease(root: Path) -> Iterator[Writer]:
    writer = acquire(root)
    try:
        with heartbeat(writer):
            yield writer
    finally:
        revoke(writer.staging)


@contextlib.contextmanager
def lease_for_jobs(root: Path) -> Iterator[Writer]:
    """A lease that passes, when the block ends without an error, to the jobs that were submitted in it."""
    writer = acquire(root, jobs=True)
    try:
        with heartbeat(writer):
            yield writer
        with contextlib.suppress(FileNotFoundError):  # the jobs have already finished, and given it up
            (writer.staging / "passed").write_text(json.dumps({"jobs": True}), encoding="utf-8")
            (writer.staging / "passed").replace(writer.staging / _OWNER)
    except BaseException:
        revoke(writer.staging)
        raise


@contextlib.contextmanager
def heartbeat(writer: Writer) -> Iterator[None]:
    stop = threading.Event()
    threading.Thread(target=_beat, args=(writer.staging / _OWNER, stop), daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def acquire(root: Path, jobs: bool = False) -> Writer:
    token, slot = uuid.uuid4().hex, root / LEDGER / "lease"
    for attempts_left in range(5, -1, -1):
        refuse_if_held(root)
        for folder in _held(root):
            if _live_holder(folder) is None:
                revoke(folder)
        try:
            _claim(slot, token, jobs)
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


def _claim(slot: Path, token: str, jobs: bool) -> None:
    claim = slot.with_name(f"claim-{token}")
    try:
        (claim / token).mkdir(parents=True)
        owner = {"host": socket.gethostname(), "pid": os.getpid(), "started": psutil.Process().create_time()}
        (claim / token / _OWNER).write_text(json.dumps(owner | {"jobs": jobs}), encoding="utf-8")
        claim.rename(slot)
    finally:
        shutil.rmtree(claim, ignore_errors=True)


def _held(root: Path) -> list[Path]:
    try:
        return list((root / LEDGER / "lease").iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return []


def _live_holder(folder: Path) -> Holder | Jobs | None:
    try:
        owner = dict(json.loads((folder / _OWNER).read_bytes()))
        silence = time.time() - (folder / _OWNER).stat().st_mtime
    except (OSError, ValueError, TypeError):
        return None
    process = _live_process(owner) if silence <= LIFETIME_SECONDS else None
    return process or (_live_jobs(folder, silence) if owner.get("jobs") else None)


def _live_process(owner: dict[str, Any]) -> Holder | None:
    try:
        if owner["host"] == socket.gethostname():
            process = psutil.Process(owner["pid"])
            if process.status() == psutil.STATUS_ZOMBIE or abs(process.create_time() - owner["started"]) > 2:
                return None
        return Holder(owner["host"], owner["pid"])
    except (OSError, ValueError, KeyError, TypeError, psutil.Error):
        return None


def _live_jobs(folder: Path, silence: float) -> Jobs | None:
    if not re.fullmatch("[0-9a-f]{32}", folder.name):
        return None
    jobs = Jobs(folder)
    try:
        return jobs if squeue(jobs.name) else None
    except FileNotFoundError:  # no Slurm on this machine, so only running jobs show, by their heartbeat
        return jobs if silence <= LIFETIME_SECONDS else None
    except OSError:
        return jobs if silence <= _OUTAGE_SECONDS else None


def _beat(owner: Path, stop: threading.Event) -> None:
    while not stop.wait(HEARTBEAT_SECONDS):
        with contextlib.suppress(OSError):
            os.utime(owner)
