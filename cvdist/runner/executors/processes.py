"""Plain processes on this machine, with no network between them."""

import functools
import multiprocessing
import os
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from cvdist.runner.bundle import Bundle
from cvdist.runner.child import kill_with_children
from cvdist.runner.executors import WorkerDied
from cvdist.runner.executors.leaks import Leak, LeakWarnings, unless_leaking
from cvdist.runner.writing import run_bundle
from cvdist.store.backends import Writer


class Processes:
    """The executor of a batch job. Each core has a pool of one process, so a crash takes only one bundle."""

    def __init__(self, cores: int, writer: Writer) -> None:
        self.cores = cores
        self.writer = writer
        self.idle: list[ProcessPoolExecutor] = []
        self.busy: dict[Future[bool], ProcessPoolExecutor] = {}
        self.leak_warnings = LeakWarnings()
        self.is_closed = False

    def capacity(self) -> int:
        return self.cores

    def submit(self, bundle: Bundle) -> Future[bool]:
        outcome = Future[bool]()
        self._send(bundle, outcome, self.idle.pop() if self.idle else _new_pool())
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

    def _send(self, bundle: Bundle, outcome: Future[bool], pool: ProcessPoolExecutor) -> None:
        try:
            task = pool.submit(_run_unless_leaking, bundle, self.writer)
        except BrokenProcessPool:  # it died while idle
            self._send(bundle, outcome, _new_pool())
            return
        self.busy[outcome] = pool
        task.add_done_callback(functools.partial(self._settle, bundle, outcome))

    def _settle(self, bundle: Bundle, outcome: Future[bool], task: Future[bool | Leak]) -> None:
        pool = self.busy.pop(outcome)
        try:
            answer = task.result()
            if isinstance(answer, Leak):
                self._replace_process(answer, bundle, outcome)
                return
        except BrokenProcessPool:
            outcome.set_exception(WorkerDied())
        except BaseException as error:
            self.idle.append(pool)
            outcome.set_exception(error)
        else:
            self.idle.append(pool)
            outcome.set_result(answer)

    def _replace_process(self, leak: Leak, bundle: Bundle, outcome: Future[bool]) -> None:
        self.leak_warnings.tell(leak)
        kill_with_children(int(leak.worker))
        if not self.is_closed:
            self._send(bundle, outcome, _new_pool())


def _new_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _run_unless_leaking(bundle: Bundle, writer: Writer) -> bool | Leak:
    task = functools.partial(run_bundle, bundle, writer)
    return unless_leaking(task, str(os.getpid()), bundle.experiment)
