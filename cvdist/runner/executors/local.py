"""A cluster of worker processes on this machine, on loopback only."""

import contextlib
import logging
import signal
import sys
import types
import warnings
from collections.abc import Iterator

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from cvdist.errors import RunError
from cvdist.runner.executors.processes import kill_with_children
from cvdist.runner.executors.workers import ALLOCATOR

_LOOPBACK = "127.0.0.1"
_CONFIG = {
    **{f"distributed.nanny.pre-spawn-environ.{name}": size for name, size in ALLOCATOR.items()},
    "distributed.scheduler.allowed-failures": 0,  # the driver decides what a death means
    "distributed.worker.daemon": False,  # a model may start processes of its own
    # Dask's watching of itself takes time from the workers, once they fill every core.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.worker-ttl": None,  # a model may hold the GIL for long, and the nanny sees deaths
}


@contextlib.contextmanager
def local_client(workers: int | None, blocks: int) -> Iterator[Client]:
    with dask.config.set(_CONFIG), _without_main(), contextlib.ExitStack() as stack:
        with _interrupts_held(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Setting `dashboard`")
            cluster = _start(min(workers or CPU_COUNT, blocks))
            stack.callback(_stop, cluster)
        yield stack.enter_context(Client(cluster, set_as_default=False))


def _start(workers: int, tries: int = 3) -> LocalCluster:
    try:
        return LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host=_LOOPBACK,
            # Left to themselves, both would listen on every interface.
            dashboard_address=f"{_LOOPBACK}:0",
            worker_dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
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
    for nanny in cluster.workers.values():
        nanny.auto_restart = False
        nanny.status = type(nanny.status).closing_gracefully
        kill_with_children(nanny.pid)
    cluster.close()


@contextlib.contextmanager
def _without_main() -> Iterator[None]:
    """Keep new workers from running the user's script again, so that it needs no `__main__` guard."""
    main, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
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
