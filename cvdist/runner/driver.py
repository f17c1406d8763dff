"""Feeding blocks to a Dask cluster, a bounded window at a time."""

import collections
import concurrent.futures
import contextlib
import functools
import queue
import time
import traceback
import uuid
from collections.abc import Callable

from distributed import Client, Future, KilledWorker

from cvdist.cube.files import Writer
from cvdist.cube.ledger import mark_name, mark_path, tidy
from cvdist.errors import InputError, RunError
from cvdist.runner.block import Block, Receipt, run_block
from cvdist.runner.progress import Progress

_STRIKES = 3  # a death may be a neighbour's doing or the cluster's, so a block's last try is alone
_TIDY_SECONDS = 15
_FAILURES_TO_STOP = 100


class Driver:
    """Runs blocks until all are done or given up. `watch` is called about once a second, and may raise."""

    def __init__(
        self,
        client: Client,
        writer: Writer,
        blocks: list[Block],
        progress: Progress,
        watch: Callable[[], None],
    ) -> None:
        self.client, self.writer, self.progress, self.watch = client, writer, progress, watch
        self.waiting, self.suspects = collections.deque(blocks), collections.deque[Block]()
        self.running: dict[Future, Block] = {}
        self.finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
        self.strikes = collections.Counter[int]()
        self.killers: list[Block] = []
        self.untidy: dict[int, Block] = {}
        self.failing = FailingEverywhere(blocks)

    def run(self) -> None:
        watched, tidied, window = 0.0, time.monotonic(), 0
        try:
            while self.waiting or self.suspects or self.running:
                if (now := time.monotonic()) - watched > 1:
                    self.watch()
                    watched, window = now, 2 * max(sum(self.client.nthreads().values()), 1)
                if now - tidied > _TIDY_SECONDS:
                    tidy(self.writer, [self.untidy.pop(key).series for key in list(self.untidy)])
                    tidied = time.monotonic()
                self._fill(window)
                with contextlib.suppress(queue.Empty):
                    self._collect(self.finished.get(timeout=0.5))
        except (OSError, concurrent.futures.CancelledError) as error:
            raise RunError(f"the run was cut off: {error}. Run the same command again to go on.") from error
        finally:
            for future in self.running:
                future.release()
        if self.killers:
            listed = "".join(f"\n  {block}" for block in self.killers[:20])
            raise RunError(
                f"{len(self.killers)} blocks kept killing their workers, by a crash or for lack of memory. "
                f"All others are finished.{listed}"
            )

    def _fill(self, window: int) -> None:
        while self.waiting and len(self.running) < window:
            self._submit(self.waiting.popleft())
        if self.suspects and not self.running:
            self._submit(self.suspects.popleft())

    def _submit(self, block: Block) -> None:
        # As a partial, so that Dask does not search the block for futures.
        task = functools.partial(run_block, block, self.writer)
        future = self.client.submit(task, key=f"block-{uuid.uuid4().hex}", pure=False)
        self.running[future] = block
        future.add_done_callback(self.finished.put)

    def _collect(self, future: Future) -> None:
        block = self.running.pop(future)
        error = future.exception()
        if isinstance(error, KilledWorker):
            self._strike(block)
        elif isinstance(error, InputError | RunError):
            raise RunError(f"{block}: {error}")
        elif error is not None:
            trace = "".join(traceback.format_exception(type(error), error, future.traceback()))
            raise RunError(f"{block} stopped the run. Finished blocks are kept.\n{trace}")
        else:
            self.untidy[id(block.series)] = block
            self.progress.advance(block)
            with contextlib.suppress(KilledWorker):  # the block is written, whatever became of its receipt
                self.failing.note(block, future.result(), self.writer)
        future.release()

    def _strike(self, block: Block) -> None:
        self.strikes[id(block)] += 1
        strikes = self.strikes[id(block)]
        self.progress.say(f"a worker died while it had {block}")
        if strikes == _STRIKES:
            self.killers.append(block)
        else:
            (self.suspects if strikes == _STRIKES - 1 else self.waiting).append(block)


class FailingEverywhere:
    """Stops a model that passed its trial on the client, but fails in every cell on the workers."""

    def __init__(self, blocks: list[Block]) -> None:
        self.untried: dict[str, set[str]] = collections.defaultdict(set)
        self.failed: dict[str, list[Block]] = collections.defaultdict(list)
        for block in blocks:
            self.untried[block.series.experiment].add(block.series.key)
        self.has_succeeded: set[str] = set()

    def note(self, block: Block, receipt: Receipt, writer: Writer) -> None:
        name = block.series.experiment
        if receipt.succeeded or name in self.has_succeeded:
            self.has_succeeded.add(name)
            return
        self.untried[name].discard(block.series.key)
        self.failed[name].append(block)
        if (
            self.untried[name]
            or sum(len(each.replications) for each in self.failed[name]) < _FAILURES_TO_STOP
        ):
            return
        for each in self.failed[name]:  # they hold nothing, and should be redone once the cause is mended
            (writer.root / mark_path(each.series, mark_name(each.series, each.index))).unlink(missing_ok=True)
        raise RunError(f"{name}: the model fails in every cell, so the run was stopped.\n{receipt.traceback}")
