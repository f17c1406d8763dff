"""One element of an array job: its blocks, on all its cores, until the walltime is near."""

import collections
import multiprocessing
import time
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import NamedTuple

from cvdist.errors import RunError, counted
from cvdist.runner.block import Block, run_block
from cvdist.runner.executors.processes import kill_with_children
from cvdist.store.backends.local import Writer

_TRIES = 2


class _Running(NamedTuple):
    block: Block
    core: ProcessPoolExecutor
    since: float


class Element:
    """Each core has a pool of one process, so that a crash takes only its own block with it."""

    def __init__(self, blocks: list[Block], writer: Writer, cores: int, deadline: float) -> None:
        self.waiting, self.writer, self.deadline = collections.deque(blocks), writer, deadline
        self.idle = [_core() for _ in range(min(cores, len(blocks)))]
        self.running: dict[Future[bool], _Running] = {}
        self.took: dict[int, float] = {}  # the least seconds a replication, in each series that has run here
        self.crashes = collections.Counter[int]()
        self.killers: list[Block] = []
        self.done, self.total = 0, len(blocks)

    def run(self) -> None:
        try:
            self._fill()
            while self.running and (left := self.deadline - time.monotonic()) > 0:
                for future in wait(self.running, left, FIRST_COMPLETED).done:
                    self._collect(future)
                self._fill()
        finally:
            self._stop()
        if left_over := self.total - self.done - len(self.killers):
            print(f"stopped before the walltime, with {counted(left_over, 'block')} left")
        if self.killers:
            listed = "".join(f"\n  {block}" for block in self.killers[:20])
            raise RunError(
                f"some blocks kept killing their processes, by a crash or for lack of memory.{listed}"
            )

    def _fill(self) -> None:
        while self.waiting and self.idle:
            block, now = self.waiting.popleft(), time.monotonic()
            # Only times measured here can rule a block out: the login node's may be far off.
            if now + self.took.get(id(block.series), 0) * len(block.replications) < self.deadline:
                core = self.idle.pop()
                self.running[core.submit(run_block, block, self.writer)] = _Running(block, core, now)

    def _collect(self, future: Future[bool]) -> None:
        block, core, since = self.running.pop(future)
        try:
            future.result()
        except BrokenProcessPool:
            print(f"a process died while it had {block}")
            self.idle.append(_core())
            self.crashes[id(block)] += 1
            (self.waiting if self.crashes[id(block)] < _TRIES else self.killers).append(block)
            return
        each = (time.monotonic() - since) / len(block.replications)
        self.took[id(block.series)] = min(each, self.took.get(id(block.series), each))
        self.idle.append(core)
        self.done += 1
        print(f"{self.done:,}/{self.total:,} done: {block}")

    def _stop(self) -> None:
        for child in multiprocessing.active_children():
            kill_with_children(child.pid)
        for core in (*self.idle, *(each.core for each in self.running.values())):
            core.shutdown()


def _core() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
