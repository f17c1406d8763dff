"""Plain processes on this machine, with no network between them."""

import functools
import multiprocessing
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from cvdist.runner.block import Block, run_block
from cvdist.runner.child import kill_with_children
from cvdist.runner.executors import WorkerDied
from cvdist.store.backends import Writer


class Processes:
    """Each core has a pool of one process, so that a crash takes only its own block with it."""

    def __init__(self, cores: int, writer: Writer) -> None:
        self.cores, self.writer = cores, writer
        self.idle: list[ProcessPoolExecutor] = []
        self.busy: dict[Future[bool], ProcessPoolExecutor] = {}

    def capacity(self) -> int:
        return self.cores

    def submit(self, block: Block) -> Future[bool]:
        pool = self.idle.pop() if self.idle else ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            task = pool.submit(run_block, block, self.writer)
        except BrokenProcessPool:  # it died while idle
            return self.submit(block)
        outcome = Future[bool]()
        self.busy[outcome] = pool
        task.add_done_callback(functools.partial(self._settle, outcome))
        return outcome

    def computing(self) -> set[Future[bool]]:
        return set(self.busy)

    def close(self) -> None:
        pools = [*self.idle, *self.busy.values()]
        for child in multiprocessing.active_children():
            kill_with_children(child.pid)
        for pool in pools:
            pool.shutdown()

    def _settle(self, outcome: Future[bool], task: Future[bool]) -> None:
        self.idle.append(self.busy.pop(outcome))
        if error := task.exception():
            outcome.set_exception(WorkerDied() if isinstance(error, BrokenProcessPool) else error)
        else:
            outcome.set_result(task.result())
