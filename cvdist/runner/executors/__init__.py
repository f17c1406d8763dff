"""Where blocks are computed: a file for each kind of place. The run loop sees only `Executor`."""

from concurrent.futures import Future
from typing import Protocol

from cvdist.runner.block import Block

# Dask has its workers return freed memory at once, and NumPy's temporary arrays then take twice the time.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": 2**28, "MALLOC_MMAP_THRESHOLD_": 2**25}


class WorkerDied(Exception):
    """The process that had a block is gone. The block may or may not be the cause."""


class Executor(Protocol):
    def capacity(self) -> int:
        """How many blocks to have in flight. It is asked about once a second, and may raise RunError."""

    def submit(self, block: Block) -> Future[bool]:
        """Have a block computed and written. The future gives what `run_block` does, or raises WorkerDied."""

    def computing(self) -> set[Future[bool]]:
        """Those in flight that have begun, and do not wait behind another."""

    def close(self) -> None:
        """Abandon what is in flight."""
