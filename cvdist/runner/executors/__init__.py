"""Where bundles are computed: a file for each kind of place. The run loop sees only `Executor`."""

from concurrent.futures import Future
from typing import Protocol

from cvdist.runner.bundle import Bundle

# Dask has its workers return freed memory at once, and NumPy's temporary arrays then take twice the time.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": 2**28, "MALLOC_MMAP_THRESHOLD_": 2**25}


class WorkerDied(Exception):
    """The process that had a bundle is gone. The bundle may or may not be the cause."""


class Executor(Protocol):
    def capacity(self) -> int:
        """How many bundles to have in flight. It is asked about once a second, and may raise RunError."""

    def submit(self, bundle: Bundle) -> Future[bool]:
        """Have a bundle run. The future gives what `run_bundle` does, or raises WorkerDied."""

    def computing(self) -> set[Future[bool]]:
        """List the bundles in flight that have begun, and do not wait behind another."""

    def close(self) -> None:
        """Abandon what is in flight."""
