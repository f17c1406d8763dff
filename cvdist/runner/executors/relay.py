"""The client's side of `worker_task`: sending workers their missing files, and writing their blocks."""

import contextlib
import functools
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import distributed

from cvdist.errors import RunError
from cvdist.runner.bundle import Bundle
from cvdist.runner.executors import worker_task
from cvdist.runner.executors.leaks import Leak
from cvdist.runner.writing import narrowed, write_results
from cvdist.simulation.recipe import DataFile
from cvdist.statistics.sums import sums_bytes
from cvdist.store.backends import Writer

HELD_BYTES = 128e6  # of results, by the client and by each worker. A larger block is held alone.


def result_bytes(bundle: Bundle) -> int:
    """Give the size of a bundle's sums and values, as a worker would hand them back."""
    total = 0
    for block in bundle.blocks:
        series = block.series
        total += sums_bytes(len(series.splittings), series.candidates, len(series.terms))
        if series.shard:
            total += 8 * len(series.variables) * len(series.splittings) * len(block.replications)
    return total


class Relay:
    """Serves workers that cannot reach the store or the data. Its methods are called from many threads."""

    def __init__(self, client: distributed.Client, writer: Writer, say: Callable[[str], None]) -> None:
        self.client = client
        self.writer = writer
        self.say = say
        self.is_needed = False  # whether a worker has been unable to reach the store
        self.may_be_needed = True  # until a worker has written a block, and none has been unable to
        self.held_bytes = 0
        self.changed = threading.Condition()
        self.said: set[str] = set()
        self.turns = defaultdict[str, threading.Lock](threading.Lock)  # by worker, since one may hang
        self.content = functools.lru_cache(maxsize=1)(lambda file: Path(file.checked_path()).read_bytes())

    def narrowed(self, bundle: Bundle) -> Bundle:
        """Tell a bundle which of its earlier results stand. They are read for that, which takes room."""
        with self._room(bundle) if bundle.has_earlier_results else contextlib.nullcontext():
            return narrowed(bundle, self.writer.backend)

    def received(self, bundle: Bundle, task: distributed.Future) -> bool | Leak | None:
        """Take a worker's answer. Returns what `run_bundle` does, a Leak, or None to have it sent again.

        A list of results waits on its worker until there is room for it here.
        """
        with self._room(bundle) if task.type is list else contextlib.nullcontext():
            answer = task.result()
            if isinstance(answer, Leak):
                return answer
            if isinstance(answer, worker_task.Missing):
                self._supply(answer)
                return None
            self._note(hands_back=isinstance(answer, list))
            return write_results(bundle, answer, self.writer) if isinstance(answer, list) else answer

    def _supply(self, missing: worker_task.Missing) -> None:
        if missing.store:
            self._note(hands_back=True)
        with self.turns[missing.worker]:
            for file in missing.files:
                self._send(file, missing.worker)

    def _note(self, hands_back: bool) -> None:
        with self.changed:
            self.is_needed = self.is_needed or hands_back
            self.may_be_needed = self.is_needed
        self._say_once(
            f"workers that cannot reach {self.writer.backend} hand their blocks back, to be written from here"
            if hands_back
            else f"workers write their blocks to {self.writer.backend} themselves"
        )

    def _send(self, file: DataFile, worker: str) -> None:
        """Send a worker a copy of a file, unless another block has already had it sent."""
        ask = functools.partial(self.client.run, workers=[worker], on_error="return")
        if ask(worker_task.has_file, file).get(worker) is True:
            return
        self._say_once(f"workers that cannot read {file.path} are sent a copy")
        answers = ask(worker_task.keep_file, file, self.content(file))
        error = answers.get(worker)
        if error and worker in self.client.nthreads():
            raise RunError(
                f"the worker {worker} cannot keep a copy of {file.path}: {error}. Give it a local directory "
                "with room for that, or put the file where it can read it."
            )

    @contextlib.contextmanager
    def _room(self, bundle: Bundle) -> Iterator[None]:
        """Wait until the block's values fit in memory, beside those that other threads hold."""
        size = result_bytes(bundle)
        with self.changed:
            self.changed.wait_for(lambda: not self.held_bytes or self.held_bytes + size <= HELD_BYTES)
            self.held_bytes += size
        try:
            yield
        finally:
            with self.changed:
                self.held_bytes -= size
                self.changed.notify_all()

    def _say_once(self, message: str) -> None:
        with self.changed:
            if message not in self.said:
                self.said.add(message)
                self.say(message)
