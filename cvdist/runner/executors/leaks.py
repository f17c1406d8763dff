"""Noticing that a worker's memory keeps growing, so that it can be replaced between two blocks."""

import contextlib
import gc
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import psutil

from cvdist.errors import printable

log = logging.getLogger(__name__)

Result = TypeVar("Result")
ALLOWED_BYTES = 512e6  # of growth. The allocator keeps up to 256 MB that is free, and compiling takes some.


@dataclass(frozen=True)
class Leak:
    """A worker's answer in place of a block: it has grown too much, and has not begun the block."""

    worker: str  # its Dask address, or the id of a plain process
    grown_bytes: int
    experiment: str  # of the last block that it computed


@dataclass
class _History:
    """What this process knows of the blocks that it has computed."""

    bytes_after_first: int | None = None  # by then the libraries and the data are loaded
    last_experiment: str = ""


_history = _History()


def unless_leaking(task: Callable[[], Result], worker: str, experiment: str) -> Result | Leak:
    """Do `task`, a block of `experiment`, unless earlier blocks have left too much in this process."""
    if _grown_bytes() > ALLOWED_BYTES:
        gc.collect()
        grown = _grown_bytes()
        if grown > ALLOWED_BYTES:
            return Leak(worker, grown, _history.last_experiment)
    result = task()
    _history.last_experiment = experiment
    if _history.bytes_after_first is None:
        _history.bytes_after_first = _resident_bytes()
    return result


class LeakWarnings:
    """Tells the user of replaced workers, once for each experiment."""

    def __init__(self) -> None:
        self.experiments: set[str] = set()

    def tell(self, leak: Leak) -> None:
        if leak.experiment in self.experiments:
            return
        self.experiments.add(leak.experiment)
        log.warning(
            "%s: a worker's memory grew by %.0f MB, so the model may keep something from each replication. "
            "Such workers are replaced between blocks, and no result is lost.",
            printable(leak.experiment),
            leak.grown_bytes / 1e6,
        )


def _grown_bytes() -> int:
    if _history.bytes_after_first is None:
        return 0
    return _resident_bytes() - _history.bytes_after_first


def _resident_bytes() -> int:
    """The memory of this process and its children. Under a timeout, the model runs in a child."""
    worker = psutil.Process()
    total = 0
    for process in (worker, *worker.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total
