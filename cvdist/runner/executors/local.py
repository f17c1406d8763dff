"""A cluster of worker processes on this machine, which only this process can use."""

import contextlib
import logging
import signal
import sys
import tempfile
import time
import types
import warnings
from collections.abc import Iterator
from pathlib import Path

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from cvdist.errors import RunError
from cvdist.runner import no_http
from cvdist.runner.child import kill_with_children
from cvdist.runner.executors import ALLOCATOR
from cvdist.runner.tls import temporary_security

_LOOPBACK = "127.0.0.1"
_REVIVE_SECONDS = 5
_DESERTED_SECONDS = 300
_REVIVALS = 3  # in a row, with no worker in between
_CONFIG: dict[str, object] = {
    **{f"distributed.nanny.pre-spawn-environ.{name}": size for name, size in ALLOCATOR.items()},
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.allowed-failures": 0,  # the run loop decides what a death means
    # Or Dask closes a nanny for good, if its worker happens to be absent that long after a death.
    "distributed.deploy.lost-worker-timeout": "1000 days",
    "distributed.worker.daemon": False,  # a model may start processes of its own
    # Dask's watching of itself takes time from the workers, once they fill every core.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.worker-ttl": None,  # a model may hold the GIL for long, and the nanny sees deaths
}


class OwnCluster(LocalCluster):
    """A local cluster that cvdist has started, as opposed to one of the user's."""


@contextlib.contextmanager
def local_client(workers: int | None, blocks: int) -> Iterator[Client]:
    """Start `workers` processes, by default one for each core, but no more than there are `blocks`."""
    with dask.config.set(_CONFIG), _private_scratch(), _without_main(), contextlib.ExitStack() as stack:
        with _interrupts_held(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Setting `dashboard`")
            cluster = _start(min(workers or CPU_COUNT, blocks))
            stack.callback(_stop, cluster)
        yield stack.enter_context(Client(cluster, security=cluster.security, set_as_default=False))


class Reviver:
    """Starts workers in place of those that their nannies have failed to bring back."""

    def __init__(self, cluster: LocalCluster) -> None:
        self.cluster = cluster
        self.size = len(cluster.worker_spec)
        self.revivals = 0
        self.last_seen = time.monotonic()  # when there was a worker
        self.last_full = self.last_seen  # when none was missing

    def __call__(self, threads: int) -> None:
        now = time.monotonic()
        alive = sum(nanny.is_alive() for nanny in list(self.cluster.workers.values()))
        if threads:
            self.last_seen = now
        if threads >= self.size:
            self.revivals = 0
        if alive >= self.size:
            self.last_full = now
        is_due = now - self.last_full > _REVIVE_SECONDS
        if is_due and self.revivals < _REVIVALS:
            self.last_full = now
            self.revivals += 1
            self.cluster.scale(len(self.cluster.worker_spec) + self.size - alive)
        elif (is_due and not alive) or now - self.last_seen > _DESERTED_SECONDS:
            raise RunError(
                "no local worker is left, and new ones fail to start. Finished blocks are kept. "
                "Run the same command again, with fewer workers if memory is short."
            )


def _start(workers: int, tries: int = 3) -> LocalCluster:
    try:
        return OwnCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host=_LOOPBACK,
            protocol="tls://",  # others who are logged in to this machine can reach loopback too
            security=temporary_security(),
            # Both listen until `no_http` has run, and left to themselves on every interface.
            dashboard_address=f"{_LOOPBACK}:0",
            worker_dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={
                "dashboard": False,
                "preload": [no_http.__name__, *dask.config.get("distributed.scheduler.preload")],
            },
            preload=[no_http.__name__, *dask.config.get("distributed.worker.preload")],
            dashboard=False,  # or each worker loads Bokeh. Dask warns, but has no other way to say so.
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        )
    except RuntimeError as error:  # Dask replaces a worker that dies, but not one that dies while starting
        if tries == 1:
            raise RunError(f"local workers fail to start: {error.__cause__ or error}. Try fewer.") from error
        return _start(workers, tries - 1)


def _stop(cluster: LocalCluster) -> None:
    # Their lost connections may be logged, with tracebacks, after the cluster has stopped silencing its logs.
    logging.getLogger("distributed.batched").setLevel(logging.WARNING)
    for nanny in list(cluster.workers.values()):
        nanny.auto_restart = False
        nanny.status = type(nanny.status).closing_gracefully
        kill_with_children(nanny.pid)
    cluster.close()


@contextlib.contextmanager
def _private_scratch() -> Iterator[None]:
    """Give Dask a folder that only this user can enter. Workers import from theirs."""
    parent = dask.config.get("temporary-directory")
    if parent:
        Path(parent).mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(
            prefix="cvdist-", dir=parent or None, ignore_cleanup_errors=True
        ) as folder,
        dask.config.set({"temporary-directory": folder}),
    ):
        yield


@contextlib.contextmanager
def _without_main() -> Iterator[None]:
    """Keep new workers from running the user's script again, so that it needs no `__main__` guard."""
    main = sys.modules["__main__"]
    sys.modules["__main__"] = types.ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C. Workers inherit the mask, so it reaches only this process, which then stops them."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # now, because starting it clears the mask
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
