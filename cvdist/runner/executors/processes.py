"""Plain processes on this machine, with no network between them."""

import functools
import multiprocessing
import os
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from cvdist.runner.block import Block, run_block
from cvdist.runner.child import kill_with_children
from cvdist.runner.executors import WorkerDied
from cvdist.runner.executors.leaks import Leak, LeakWarnings, unless_leaking
from cvdist.store.backends import Writer


class Processes:
    """The executor of a batch job. Each core has a pool of one process, so a crash takes only one block."""

    def __init__(self, cores: int, writer: Writer) -> None:
        self.cores = cores
        self.writer = writer
        self.idle: list[ProcessPoolExecutor] = []
        self.busy: dict[Future[bool], ProcessPoolExecutor] = {}
        self.leak_warnings = LeakWarnings()
        self.is_closed = False

    def capacity(self) -> int:
        return self.cores

    def submit(self, block: Block) -> Future[bool]:
        outcome = Future[bool]()
        self._send(block, outcome, self.idle.pop() if self.idle else _new_pool())
        return outcome

    def computing(self) -> set[Future[bool]]:
        return set(self.busy)

    def close(self) -> None:
        self.is_closed = True
        pools = [*self.idle, *self.busy.values()]
        for child in multiprocessing.active_children():
            kill_with_children(child.pid)
        for pool in pools:
            pool.shutdown()

    def _send(self, block: Block, outcome: Future[bool], pool: ProcessPoolExecutor) -> None:
        try:
            task = pool.submit(_run_unless_leaking, block, self.writer)
        except BrokenProcessPool:  # it died while idle
            self._send(block, outcome, _new_pool())
            return
        self.busy[outcome] = pool
        task.add_done_callback(functools.partial(self._settle, block, outcome))

    def _settle(self, block: Block, outcome: Future[bool], task: Future[bool | Leak]) -> None:
        pool = self.busy.pop(outcome)
        try:
            answer = task.result()
            if isinstance(answer, Leak):
                self._replace_process(answer, block, outcome)
                return
        except BrokenProcessPool:
            outcome.set_exception(WorkerDied())
        except BaseException as error:
            self.idle.append(pool)
            outcome.set_exception(error)
        else:
            self.idle.append(pool)
            outcome.set_result(answer)

    def _replace_process(self, leak: Leak, block: Block, outcome: Future[bool]) -> None:
        self.leak_warnings.tell(leak)
        kill_with_children(int(leak.worker))
        if not self.is_closed:
            self._send(block, outcome, _new_pool())


def _new_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _run_unless_leaking(block: Block, writer: Writer) -> bool | Leak:
    task = functools.partial(run_block, block, writer)
    return unless_leaking(task, str(os.getpid()), block.series.experiment)
