"""The run loop: feeding bundles to an executor, a bounded window at a time."""

import concurrent.futures
import contextlib
import logging
import math
import queue
import shlex
import time
import traceback
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from cvdist.errors import InputError, RunError, counted, printable
from cvdist.runner.backlog import Backlog
from cvdist.runner.block import Block
from cvdist.runner.bundle import Bundle, bundles_of
from cvdist.runner.checkpoints import Checkpoints
from cvdist.runner.executors import Executor, WorkerDied
from cvdist.runner.failures import BlockFailed, ExperimentStopped
from cvdist.runner.progress import Progress
from cvdist.runner.updating import Review
from cvdist.store.backends import Backend
from cvdist.study.load import Study

log = logging.getLogger(__name__)

_SLOW_FACTOR = 10
_SLOW_SECONDS = 30  # which allow for imports and compiling
_NAMED_AT_ONCE = 5


def replay_command(backend: Backend, study: Study) -> str:
    """The start of the command that replays a replication of this run."""
    is_file = Path(study.source).is_file()
    return shlex.join(["cvdist", "replay", str(backend), *(["--study", study.source] if is_file else [])])


@dataclass
class _Flight:
    bundle: Bundle
    submitted: float
    patience: float  # how long it may compute before it is named
    begun: float | None = None


class Loop:
    """Runs bundles until all are done or given up, or until the monotonic clock reaches `deadline`."""

    def __init__(
        self,
        executor: Executor,
        blocks: list[Block],
        progress: Progress,
        replay: str,
        checkpoints: Checkpoints | None = None,
        deadline: float = math.inf,
    ) -> None:
        self.executor = executor
        self.progress = progress
        self.checkpoints = checkpoints
        self.deadline = deadline
        self.replay = replay
        self.backlog = Backlog(bundles_of(blocks))
        self.flights: dict[Future[bool], _Flight] = {}
        self.landed: queue.SimpleQueue[Future[bool]] = queue.SimpleQueue()
        self.capacity = 0
        self.watched = -math.inf  # when the workers were last looked at
        self.pace: dict[str, float] = {}  # the least seconds a replication, in each series that has run here
        self.declined = 0  # bundles that would not end before the deadline

    def run(self) -> None:
        try:
            while time.monotonic() < self.deadline and self._has_work():
                self._step()
        except KeyboardInterrupt:
            self._say_where()
            raise
        except (OSError, concurrent.futures.CancelledError) as error:
            raise RunError(f"the run was cut off: {error}. Run the same command again to go on.") from error
        finally:
            self.executor.close()
        left = self.declined + len(self.backlog) + len(self.flights)
        if left:
            self.progress.say(f"stopped before the walltime, with {counted(left, 'block')} left")
        report = self.backlog.report(self.replay)
        if report:
            raise RunError(report)

    def _has_work(self) -> bool:
        if self.checkpoints and not self.backlog and not self.flights:
            self._follow(self.checkpoints.of_all())
        return bool(self.backlog or self.flights)

    def _step(self) -> None:
        if time.monotonic() - self.watched > 1:
            self.capacity = self.executor.capacity()
            self._name_the_slow()
            self.watched = time.monotonic()
        self._fill()
        if self.checkpoints:
            self._follow(self.checkpoints.if_due(is_running_low=len(self.backlog) < self.capacity))
            self._fill()
        with contextlib.suppress(queue.Empty):
            self._collect(self.landed.get(timeout=0.5 if self.flights else 0))
            for _ in range(self.landed.qsize()):  # all of them, so that one review serves for many
                self._collect(self.landed.get())

    def _follow(self, review: Review) -> None:
        for experiment, reason in review.stopped.items():
            self._stop(experiment, reason)
        if review.further:
            self.backlog.add(bundles_of(review.further))
            self.progress.add(review.further)

    def _fill(self) -> None:
        while len(self.flights) < self.capacity:
            bundle = self.backlog.take(is_idle=not self.flights)
            if bundle is None:
                return
            now = time.monotonic()
            # Only times measured here can rule a bundle out: the login node's may be far off.
            if now + self.pace.get(bundle.place, 0) * len(bundle.replications) > self.deadline:
                self.declined += 1
                continue
            future = self.executor.submit(bundle)
            self.flights[future] = _Flight(bundle, now, _SLOW_SECONDS + _SLOW_FACTOR * bundle.seconds)
            future.add_done_callback(self.landed.put)

    def _collect(self, future: Future[bool]) -> None:
        flight = self.flights.pop(future)
        bundle = flight.bundle
        name = printable(bundle)
        try:
            succeeded = future.result()
        except WorkerDied:
            self.progress.say(f"a worker died while it had {name}")
            self.backlog.died(bundle)
        except MemoryError:
            self.progress.say(f"a worker ran out of memory while it had {name}")
            self.backlog.died(bundle)
        except BlockFailed as error:
            self.progress.say(f"{name} could not be computed. The reason follows at the end.")
            self.backlog.failed(bundle, str(error))
        except ExperimentStopped as error:
            self._stop(bundle.experiment, f"{name}: {error}")
        except (InputError, RunError) as error:
            raise RunError(f"{name}: {printable(error, lines=True)}") from None
        except concurrent.futures.CancelledError:
            raise
        except (Exception, SystemExit) as error:
            trace = printable("".join(traceback.format_exception(error)), lines=True)
            raise RunError(f"{name} stopped the run. Finished blocks are kept.\n{trace}") from None
        else:
            each = (time.monotonic() - flight.submitted) / len(bundle.replications)
            self.pace[bundle.place] = min(each, self.pace.get(bundle.place, each))
            self.backlog.finished(bundle)
            self.progress.advance(bundle)
            if self.checkpoints:
                for block in bundle.blocks:
                    self.checkpoints.note(block, succeeded)

    def _stop(self, experiment: str, reason: str) -> None:
        if experiment not in self.backlog.stopped:
            self.progress.say(f"{experiment} was stopped. The reason follows at the end.")
            self.backlog.stop(experiment, reason)

    def _name_the_slow(self) -> None:
        computing = self.executor.computing()
        now = time.monotonic()
        slow = []
        for future, flight in self.flights.items():
            flight.begun = (flight.begun or now) if future in computing else None
            if flight.begun and now - flight.begun > flight.patience:
                flight.patience *= 3
                slow.append(flight)
        for flight in slow[:_NAMED_AT_ONCE]:
            log.warning(
                "%s has run for %.0f s, where its trial suggested %.2g s. `timeout = SECONDS` in the "
                "experiment fails a replication that hangs. %s",
                printable(flight.bundle),
                now - (flight.begun or now),
                flight.bundle.seconds,
                self._replaying(flight.bundle),
            )

    def _say_where(self) -> None:
        now = time.monotonic()
        begun = [(each.begun, each.bundle) for each in self.flights.values() if each.begun]
        begun.sort(key=lambda pair: pair[0])
        for since, bundle in begun[:_NAMED_AT_ONCE]:
            self.progress.say(f"interrupted {now - since:.0f} s into {printable(bundle)}")
        if begun:
            self.progress.say(self._replaying(begun[0][1]))

    def _replaying(self, bundle: Bundle) -> str:
        return printable(f"To run its first replication in view: {self.replay} {bundle.replay_arguments}")
