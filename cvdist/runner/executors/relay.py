"""The client's side of `errand`: sending workers the files that they lack, and writing their blocks."""

import contextlib
import functools
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import distributed

from cvdist.errors import RunError
from cvdist.runner.block import Block, Piece, narrowed, write_piece
from cvdist.runner.executors import errand
from cvdist.simulation.recipe import DataFile
from cvdist.statistics.sums import sums_bytes
from cvdist.store.backends import Writer

HELD_BYTES = 128e6  # of results, by the client and by each worker. A larger block is held alone.


def piece_bytes(block: Block) -> int:
    series = block.series
    values = 8 * len(series.variables) * len(series.splittings) * len(block.replications)
    return values * bool(series.shard) + sums_bytes(
        len(series.splittings), series.candidates, len(series.terms)
    )


class Relay:
    """Its methods are called from many threads."""

    def __init__(self, client: distributed.Client, writer: Writer, say: Callable[[str], None]) -> None:
        self.client, self.writer, self.say = client, writer, say
        self.is_needed = False  # whether a worker has been unable to reach the store
        self.may_be_needed = True  # until a worker has written a block, and none has been unable to
        self.held, self.changed = 0, threading.Condition()
        self.said: set[str] = set()
        self.turns = defaultdict[str, threading.Lock](threading.Lock)  # by worker, since one may hang
        self.content = functools.lru_cache(maxsize=1)(lambda file: Path(file.checked_path()).read_bytes())

    def narrowed(self, block: Block) -> Block:
        """Finding out which earlier results stand reads them."""
        with self._room(block) if block.previous else contextlib.nullcontext():
            return narrowed(block, self.writer.backend)

    def received(self, block: Block, task: distributed.Future) -> bool | None:
        """What `run_block` gives, or None where the block must be sent again.

        A piece waits on its worker until there is room for it here.
        """
        with self._room(block) if task.type is Piece else contextlib.nullcontext():
            answer = task.result()
            if isinstance(answer, errand.Lack):
                self._supply(answer)
                return None
            self._note(hands_back=isinstance(answer, Piece))
            return write_piece(block, answer, self.writer) if isinstance(answer, Piece) else answer

    def _supply(self, lack: errand.Lack) -> None:
        if lack.store:
            self._note(hands_back=True)
        with self.turns[lack.worker]:
            for file in lack.files:
                self._send(file, lack.worker)

    def _note(self, hands_back: bool) -> None:
        with self.changed:
            self.is_needed = self.may_be_needed = self.is_needed or hands_back
        self._say_once(
            f"workers that cannot reach {self.writer.backend} hand their blocks back, to be written from here"
            if hands_back
            else f"workers write their blocks to {self.writer.backend} themselves"
        )

    def _send(self, file: DataFile, worker: str) -> None:
        """Several blocks come back for one lack, so the worker is asked first."""
        ask = functools.partial(self.client.run, workers=[worker], on_error="return")
        if ask(errand.has, file).get(worker) is True:
            return
        self._say_once(f"workers that cannot read {file.path} are sent a copy")
        answers = ask(errand.keep, file, self.content(file))
        if (error := answers.get(worker)) and worker in self.client.nthreads():
            raise RunError(
                f"the worker {worker} cannot keep a copy of {file.path}: {error}. Give it a local directory "
                "with room for that, or put the file where it can read it."
            )

    @contextlib.contextmanager
    def _room(self, block: Block) -> Iterator[None]:
        size = piece_bytes(block)
        with self.changed:
            self.changed.wait_for(lambda: not self.held or self.held + size <= HELD_BYTES)
            self.held += size
        try:
            yield
        finally:
            with self.changed:
                self.held -= size
                self.changed.notify_all()

    def _say_once(self, message: str) -> None:
        with self.changed:
            if message not in self.said:
                self.said.add(message)
                self.say(message)
