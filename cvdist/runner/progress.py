"""Progress on standard error: a bar in a terminal, and plain lines elsewhere."""

import datetime
import logging
import sys
import time
from collections import deque
from typing import NamedTuple, Self

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn
from rich.progress import Progress as Bar

from cvdist.errors import printable
from cvdist.runner.block import Block
from cvdist.runner.bundle import Bundle, bundles_of
from cvdist.runner.sizes import bundle_seconds

log = logging.getLogger(__name__)

_LINE_SECONDS = 10
# A pace is trusted once it has been measured over this share of the work, or for this long.
_TRUSTED_SHARE = 0.05
_TRUSTED_SECONDS = 60


def say(message: str, shown: bool) -> None:
    if shown:
        print(printable(message, lines=True), file=sys.stderr, flush=True)


class _Moment(NamedTuple):
    time: float
    cost_done: float


class Pace:
    """Estimates the time that is left, from the later half of the time since the first block ended.

    The start of a run says nothing of its pace, since the workers are still importing and compiling.
    """

    def __init__(self) -> None:
        self.first_time: float | None = None
        self.moments = deque[_Moment]()

    def note(self, now: float, cost_done: float) -> None:
        if self.first_time is None:
            self.first_time = now
        self.moments.append(_Moment(now, cost_done))
        halfway = (self.first_time + now) / 2
        while len(self.moments) > 2 and self.moments[0].time < halfway:
            self.moments.popleft()

    def seconds_left(self, total_cost: float) -> float | None:
        """Give the estimate, or None while too little has been measured."""
        seconds = self.moments[-1].time - self.moments[0].time
        cost = self.moments[-1].cost_done - self.moments[0].cost_done
        if cost < _TRUSTED_SHARE * total_cost and seconds < _TRUSTED_SECONDS:
            return None
        return max(total_cost - self.moments[-1].cost_done, 0) * seconds / cost


class Progress:
    def __init__(self, blocks: list[Block], shown: bool) -> None:
        self.shown = shown
        self.blocks = 0
        self.blocks_done = 0
        self.cost = 0.0  # in seconds, as the trial suggested
        self.cost_done = 0.0
        self.may_grow = False  # whether `until` may add blocks
        self.pace = Pace()
        self.last_line = time.monotonic()
        console = Console(stderr=True)
        columns = [BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}", markup=False)]
        has_bar = shown and console.is_terminal
        self.bar = Bar(*columns, console=console, redirect_stdout=False, disable=not has_bar)
        self.task = self.bar.add_task("starting")
        self.add(blocks)

    def __enter__(self) -> Self:
        if self.bar.disable:
            self.say("computing")
        else:
            self.bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self.bar.disable:
            self.bar.stop()

    def say(self, message: str) -> None:
        say(message, self.shown)

    def add(self, blocks: list[Block]) -> None:
        self.blocks += len(blocks)
        self.cost += sum(map(bundle_seconds, bundles_of(blocks)))
        self.may_grow |= any(block.series.is_running for block in blocks)
        self.bar.update(self.task, total=self.cost)

    def advance(self, bundle: Bundle) -> None:
        now = time.monotonic()
        self.blocks_done += len(bundle.blocks)
        self.cost_done += bundle_seconds(bundle)
        log.info("finished block %d of %d: %s", self.blocks_done, self.blocks, bundle)
        self.pace.note(now, self.cost_done)
        self.bar.update(self.task, completed=self.cost_done, description=self._time_left() or "")
        if self.bar.disable and now - self.last_line > _LINE_SECONDS and self.blocks_done < self.blocks:
            self.last_line = now
            share = f"{min(self.cost_done / self.cost, 0.99):.0%} done"
            self.say(", ".join(filter(None, [share, self._time_left()])))

    def _time_left(self) -> str | None:
        seconds = self.pace.seconds_left(self.cost) if self.blocks_done < self.blocks else None
        if seconds is None:
            return None
        how_much = "at least" if self.may_grow else "about"
        return f"{how_much} {datetime.timedelta(seconds=round(seconds))} left"
