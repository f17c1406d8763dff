"""Progress on standard error: a bar in a terminal, and plain lines elsewhere."""

import datetime
import sys
import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn
from rich.progress import Progress as Bar

from cvdist.errors import counted, printable
from cvdist.runner.block import Block

_LINE_SECONDS = 10


def say(message: str, shown: bool) -> None:
    if shown:
        print(printable(message, lines=True), file=sys.stderr, flush=True)


class Progress:
    def __init__(self, blocks: list[Block], shown: bool) -> None:
        self.blocks, self.cost = len(blocks), sum(block.seconds for block in blocks)
        self.done, self.cost_done, self.replications = 0, 0.0, 0
        self.shown, self.started = shown, time.monotonic()
        self.last_line, self.unsaid = self.started, ""
        console = Console(stderr=True)
        columns = BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
        self.bar = Bar(
            *columns, console=console, redirect_stdout=False, disable=not (shown and console.is_terminal)
        )
        self.task = self.bar.add_task("starting", total=self.cost)

    def __enter__(self) -> Self:
        if self.bar.disable:
            self.say(f"computing {counted(self.blocks, 'block')}")
        else:
            self.bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self.bar.disable:
            self.bar.stop()
        elif self.unsaid and self.done == self.blocks:
            self.say(self.unsaid)

    def say(self, message: str) -> None:
        say(message, self.shown)

    def add(self, blocks: list[Block]) -> None:
        self.blocks, self.cost = self.blocks + len(blocks), self.cost + sum(block.seconds for block in blocks)
        self.bar.update(self.task, total=self.cost)

    def advance(self, block: Block) -> None:
        self.done, self.cost_done = self.done + 1, self.cost_done + block.seconds
        self.replications += len(block.replications)
        now = time.monotonic()
        elapsed = max(now - self.started, 1e-3)
        left = datetime.timedelta(seconds=round(max(elapsed * (self.cost / self.cost_done - 1), 0)))
        each = self.replications / elapsed
        rate = f"{each:,.0f}" if each > 10 else f"{each:.2g}"
        text = f"{self.done:,}/{self.blocks:,} blocks, {rate} replications/s, {left} left"
        self.bar.update(self.task, completed=self.cost_done, description=text)
        self.unsaid = text
        if self.bar.disable and now - self.last_line > _LINE_SECONDS:
            self.last_line, self.unsaid = now, ""
            self.say(text)
