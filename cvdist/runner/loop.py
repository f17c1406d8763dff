"""Feeding blocks to a Dask cluster, a bounded window at a time."""

import concurrent.futures
import contextlib
import functools
import math
import queue
import time
import traceback
import uuid
from collections.abc import Callable

from distributed import Client, Future, KilledWorker

from cvdist.errors import InputError, RunError
from cvdist.runner.backlog import Backlog
from cvdist.runner.block import Block, run_block
from cvdist.runner.failures import stop_if_all_fail
from cvdist.runner.progress import Progress
from cvdist.runner.work import Work
from cvdist.store.backends.local import Writer
from cvdist.store.layout import Series
from cvdist.store.ledger import tidy

_TIDY_SECONDS = 15


class Driver:
    """Runs blocks until all are done or given up. `watch` is called about once a second, and may raise."""

    def __init__(
        self, client: Client, writer: Writer, work: Work, progress: Progress, watch: Callable[[], None]
    ) -> None:
        self.client, self.writer, self.progress, self.watch = client, writer, progress, watch
        self.backlog, self.series = Backlog(work.blocks), work.series
        self.has_succeeded: dict[str, bool] = {}  # by experiment, once it has finished a block
        self.running: dict[Future, Block] = {}
        self.finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
        self.untidy: dict[int, Series] = {}

    def run(self) -> None:
        watched, tidied, window = -math.inf, time.monotonic(), 0
        try:
            while self.backlog or self.running:
                if (now := time.monotonic()) - watched > 1:
                    self.watch()
                    self._check_failures()
                    watched, window = now, 2 * max(sum(self.client.nthreads().values()), 1)
                while len(self.running) < window and (block := self.backlog.take(not self.running)):
                    self._submit(block)
                if now - tidied > _TIDY_SECONDS:
                    tidy(self.writer, [self.untidy.pop(key) for key in list(self.untidy)])
                    tidied = time.monotonic()
                with contextlib.suppress(queue.Empty):
                    self._collect(self.finished.get(timeout=0.5))
        except (OSError, concurrent.futures.CancelledError) as error:
            raise RunError(f"the run was cut off: {error}. Run the same command again to go on.") from error
        finally:
            for future in self.running:
                future.release()
        self._check_failures()
        self.backlog.raise_for_killers()

    def _check_failures(self) -> None:
        for name, has_succeeded in self.has_succeeded.items():
            if not has_succeeded:
                stop_if_all_fail(self.writer, [each for each in self.series if each.experiment == name])

    def _submit(self, block: Block) -> None:
        # As a partial, so that Dask does not search the block for futures.
        task = functools.partial(run_block, block, self.writer)
        future = self.client.submit(task, key=f"block-{uuid.uuid4().hex}", pure=False)
        self.running[future] = block
        future.add_done_callback(self.finished.put)

    def _collect(self, future: Future) -> None:
        block = self.running.pop(future)
        try:
            succeeded = future.result()
        except KilledWorker:
            self.progress.say(f"a worker died while it had {block}")
            self.backlog.died(block)
        except (InputError, RunError) as error:
            raise RunError(f"{block}: {error}") from None
        except concurrent.futures.CancelledError:
            raise
        except (Exception, SystemExit) as error:
            trace = "".join(traceback.format_exception(error))
            raise RunError(f"{block} stopped the run. Finished blocks are kept.\n{trace}") from None
        else:
            self.untidy[id(block.series)] = block.series
            self.backlog.finished(block)
            self.progress.advance(block)
            name = block.series.experiment
            self.has_succeeded[name] = succeeded or self.has_succeeded.get(name, False)
        finally:
            future.release()
