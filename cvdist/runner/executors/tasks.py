"""Blocks as Dask tasks, on workers that are copies of this process."""

import functools
import itertools
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import distributed

from cvdist.runner.block import Block, run_block
from cvdist.runner.executors import WorkerDied
from cvdist.store.backends import Writer

Watch = Callable[[int], None]  # is told the number of threads about once a second; it may report, or raise


class Tasks:
    def __init__(self, client: distributed.Client, writer: Writer, watch: Watch) -> None:
        self.client, self.writer, self.watch = client, writer, watch
        self.threads: dict[str, int] = {}  # by worker
        self.flying: dict[Future[bool], distributed.Future] = {}  # in the order of submission
        self.begun: set[tuple[str, str]] = set()  # workers and keys
        self.priorities = itertools.count(0, -1)
        self.is_closed = False

    def capacity(self) -> int:
        self.threads = self.client.nthreads()
        self.watch(threads := sum(self.threads.values()))
        return self._depth() * max(threads, 1)

    def submit(self, block: Block) -> Future[bool]:
        outcome = Future[bool]()
        self._send(block, outcome)
        return outcome

    def computing(self) -> set[Future[bool]]:
        """Inferred from the order of the tasks, since a worker whose model holds the GIL cannot be asked."""
        outcomes = {task.key: outcome for outcome, task in list(self.flying.items())}
        order, begun = {key: position for position, key in enumerate(outcomes)}, set()
        for worker, keys in self.client.processing().items():
            ours = sorted(((worker, key) not in self.begun, order[key], key) for key in keys if key in order)
            begun |= {(worker, key) for *_, key in ours[: self.threads.get(worker, 1)]}
        self.begun = begun
        return {outcomes[key] for _, key in begun}

    def close(self) -> None:
        self.is_closed = True
        for task in list(self.flying.values()):
            task.release()

    def _depth(self) -> int:
        """Blocks in flight for each thread: with two, a worker never waits for its next."""
        return 2

    def _send(self, block: Block, outcome: Future[bool]) -> None:
        """As a partial, so that Dask does not search the block for futures."""
        self._launch(block, outcome, functools.partial(run_block, block, self.writer))

    def _launch(self, block: Block, outcome: Future[bool], *call: Any) -> None:
        key, priority = f"block-{uuid.uuid4().hex}", next(self.priorities)
        task = self.flying[outcome] = self.client.submit(*call, key=key, priority=priority)
        # A result is fetched from its worker, which may by then hang in its next block. So each has a thread.
        task.add_done_callback(
            lambda _: threading.Thread(target=self._settle, args=(block, outcome), daemon=True).start()
        )

    def _settle(self, block: Block, outcome: Future[bool]) -> None:
        task = self.flying.pop(outcome)
        try:
            if not self.is_closed:
                self._receive(block, task, outcome)
        except distributed.KilledWorker:
            outcome.set_exception(WorkerDied())
        except BaseException as error:
            outcome.set_exception(error)
        finally:
            task.release()

    def _receive(self, block: Block, task: distributed.Future, outcome: Future[bool]) -> None:
        outcome.set_result(task.result())
