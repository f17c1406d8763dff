"""The lease: one run at a time writes to a store, and a dead one's lease lapses by itself.

Judging a holder dead by mistake costs it its run but harms no file, since revoking a lease stops its writers.
A process may pass its lease to batch jobs. Those that wait have no heartbeat, so the caller says if any do.
"""

import contextlib
import os
import socket
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from cvdist.errors import InputError, RunError
from cvdist.store.backends import Backend, StoreLike, Writer, backend_at
from cvdist.store.backends.claims import LeaseClaim, Owner, job_name

HEARTBEAT_SECONDS = 5
LIFETIME_SECONDS = 60
WATCH_SECONDS = 2 * HEARTBEAT_SECONDS + 1
_LARGEST_SKEW_SECONDS = 86_400
_PROCESS_KEYS = ("host", "pid", "started", "booted", "scope")

# What a submitter notes of its jobs, as JSON. The store does not interpret it.
JobRecord = dict[str, Any]


@dataclass(frozen=True)
class Holder:
    """A process that holds a lease."""

    host: str | None = None
    pid: int | None = None

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}" if self.host else "a process that cannot be identified"


@dataclass(frozen=True)
class Jobs:
    """Batch jobs that hold a lease."""

    writer: Writer
    record: JobRecord = field(default_factory=dict)
    silence: float = 0.0  # the seconds since one of them, or their submitter, showed life

    @property
    def name(self) -> str:
        return job_name(self.writer.token)

    def __str__(self) -> str:
        return f"the batch jobs named {self.name}"


Alive = Callable[[Jobs], bool] | None  # whether silent jobs are still queued; None presumes so


def holder(store: StoreLike | Backend, alive: Alive = None) -> Holder | Jobs | None:
    """Find who is writing to the store, if anyone is."""
    backend = backend_at(store)
    for claim in backend.claims():
        found = _live_holder(backend, claim, alive)
        if found:
            return found
    return None


def refuse_if_held(store: StoreLike | Backend, alive: Alive = None) -> None:
    backend = backend_at(store)
    other = holder(backend, alive)
    if other:
        raise _refusal(backend, other)


@contextlib.contextmanager
def lease(store: StoreLike | Backend, alive: Alive = None) -> Iterator[Writer]:
    """Hold the store for the length of a block, with a heartbeat."""
    writer = acquire(store, alive)
    try:
        with heartbeat(writer):
            yield writer
    finally:
        writer.revoke()


@contextlib.contextmanager
def lease_for_jobs(
    store: StoreLike | Backend, record: JobRecord | None = None, alive: Alive = None
) -> Iterator[Writer]:
    """Hold the store, and pass it to the jobs submitted in the block if that ends without an error."""
    writer = acquire(store, alive, {"jobs": True, "record": record})
    try:
        with heartbeat(writer):
            yield writer
        with contextlib.suppress(RunError):  # the jobs have already finished, and given it up
            writer.amend(dict.fromkeys(_PROCESS_KEYS))
            writer.rest()
    except BaseException:
        writer.revoke()
        raise


def record_jobs(writer: Writer, record: JobRecord) -> None:
    writer.amend({"record": record})


@contextlib.contextmanager
def heartbeat(writer: Writer) -> Iterator[None]:
    """Show life to others, from a thread, for the length of a block."""
    stop = threading.Event()

    def beat() -> None:
        while not stop.wait(HEARTBEAT_SECONDS):
            writer.holds()

    writer.holds()
    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def acquire(store: StoreLike | Backend, alive: Alive = None, jobs: Owner | None = None) -> Writer:
    """Take the lease, ending any whose holder is dead. Raises InputError if a live one holds it."""
    backend = backend_at(store)
    token = uuid.uuid4().hex
    for _ in range(6):  # another run may be quicker, and then it is named
        for claim in backend.claims():
            other = _live_holder(backend, claim, alive) or _still_beating(backend, claim)
            if other:
                raise _refusal(backend, other)
            backend.writer(claim.token).revoke()
        if backend.claim(token, _this_process() | (jobs or {})):
            return backend.writer(token)
    raise InputError(f"cannot write to {backend}: its lease cannot be taken. Check who may write there.")


def _refusal(backend: Backend, other: Holder | Jobs) -> InputError:
    if isinstance(other, Jobs):
        return InputError(
            f"{backend} is being written by {other}, which are queued or running, or were a minute ago. "
            "Wait for them (see `cvdist status`), or stop them with `cvdist cancel`."
        )
    return InputError(
        f"{backend} is being written by another run ({other}). Wait for it, or stop it and run again. "
        f"If it has died, its lease lapses within {LIFETIME_SECONDS} seconds."
    )


def _live_holder(backend: Backend, claim: LeaseClaim, alive: Alive) -> Holder | Jobs | None:
    if _is_void(claim):
        return None
    if claim.silence <= LIFETIME_SECONDS and not claim.is_resting:
        return _holder_of(backend, claim)
    jobs = _jobs(backend, claim)
    return jobs if jobs and (alive is None or alive(jobs)) else None


def _still_beating(backend: Backend, claim: LeaseClaim) -> Holder | Jobs | None:
    """Watch a lapsed lease for a heartbeat, as some file systems date files by the writer's clock."""
    if _is_void(claim) or claim.is_resting or claim.silence > _LARGEST_SKEW_SECONDS:
        return None
    deadline = time.monotonic() + WATCH_SECONDS
    while time.monotonic() < deadline:
        time.sleep(WATCH_SECONDS / 20)
        now = [each for each in backend.claims() if each.token == claim.token]
        if not now:
            break
        if now[0].stamp != claim.stamp:
            return _holder_of(backend, claim)
    return None


def _is_void(claim: LeaseClaim) -> bool:
    """Whether it is certain, without any clock, that nobody writes here under this claim."""
    return bool(claim.is_copy) or (not claim.owner.get("jobs") and _has_ended(claim.owner))


def _holder_of(backend: Backend, claim: LeaseClaim) -> Holder | Jobs:
    process = Holder(claim.owner.get("host"), claim.owner.get("pid"))
    if process.host and not _has_ended(claim.owner):
        return process
    return _jobs(backend, claim) or process


def _jobs(backend: Backend, claim: LeaseClaim) -> Jobs | None:
    """Find a claim's jobs. Only a store that is surely the original has any, since it can cancel them."""
    if not claim.owner.get("jobs") or claim.is_copy is not False:
        return None
    record = claim.owner.get("record")
    return Jobs(backend.writer(claim.token), record if isinstance(record, dict) else {}, claim.silence)


def _this_process() -> Owner:
    return {
        "host": socket.gethostname(),
        "pid": os.getpid(),
        "started": psutil.Process().create_time(),
        "booted": psutil.boot_time(),
        "scope": _scope(),
    }


def _scope() -> str:
    """Name the set of processes in sight. Containers may share a host name, and /proc may hide users."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii").strip()
        own = Path("/proc/self")
        return f"{boot} {(own / 'ns/pid').readlink()} {own.stat().st_uid}"
    except OSError:
        return sys.platform


def _has_ended(owner: Owner) -> bool:
    """Tell whether the owner was a process of this machine that has surely ended."""
    if (owner.get("host"), owner.get("scope")) != (socket.gethostname(), _scope()):
        return False
    try:
        process = psutil.Process(owner["pid"])
        shift = process.create_time() - owner["started"]
        # On Linux, setting the clock moves the start of every process along with the boot.
        clock_change = psutil.boot_time() - owner["booted"]
        is_same = min(abs(shift), abs(shift - clock_change)) <= 2
        return process.status() == psutil.STATUS_ZOMBIE or not is_same
    except psutil.NoSuchProcess:
        return True
    except (OSError, ValueError, KeyError, TypeError, psutil.Error):
        return False
