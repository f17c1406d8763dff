"""When to have the work look at what has been finished, which may stop the run or add to it."""

import time
from collections import Counter

from cvdist.runner.block import Block
from cvdist.runner.work import Work
from cvdist.store.backends import Writer
from cvdist.store.series import Series

_REVIEW_SECONDS = 15

Place = tuple[str, tuple[int, ...]]


class Reviews:
    """A review lists the ledger and may rewrite the manifest, so it waits until it is needed."""

    def __init__(self, work: Work, writer: Writer) -> None:
        self.work, self.writer = work, writer
        self.unseen: dict[Place, Series] = {}
        self.unfinished, self.redoing = Counter[Place](), Counter[Place]()  # blocks
        self.has_failure, self.has_look, self.last = False, False, time.monotonic()
        self._count(work.blocks, 1)

    def note(self, block: Block, succeeded: bool) -> None:
        self._count([block], -1)
        place = _place(block)
        if not self.redoing[place]:
            self.unseen[place] = block.series
        self.has_failure |= not succeeded
        self.has_look |= block.series.is_running and not self.unfinished[place]

    def if_due(self, is_running_low: bool) -> list[Block]:
        """The blocks that it adds. A finished look is judged before the workers run out of blocks."""
        is_late = time.monotonic() - self.last > (1 if self.has_failure else _REVIEW_SECONDS)
        if self.unseen and (is_late or (self.has_look and is_running_low)):
            return self._review(list(self.unseen.values()))
        return []

    def of_all(self) -> list[Block]:
        return self._review(None)

    def _review(self, series: list[Series] | None) -> list[Block]:
        more = self.work.review(self.writer, series)
        self._count(more, 1)
        self.unseen, self.has_failure, self.has_look, self.last = {}, False, False, time.monotonic()
        return more

    def _count(self, blocks: list[Block], change: int) -> None:
        for block in blocks:
            self.unfinished[_place(block)] += change
            self.redoing[_place(block)] += change * delays_look(block)


def most_at_once(work: Work) -> int:
    """How many blocks there may be to share out. A last look is half of the cap, and may dwarf the first."""
    running = ((each.stop.cap, each.block_size) for each in work.series if each.stop and each.is_running)
    return max(len(work.blocks), sum(-(-cap // (2 * size)) for cap, size in running))


def delays_look(block: Block) -> bool:
    """Whether it replaces finished results, by which `until` must not judge its series in the meantime."""
    return bool(block.series.is_running and block.previous and block.previous.is_due(block.series))


def _place(block: Block) -> Place:
    return block.series.experiment, block.series.position
