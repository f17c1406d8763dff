"""Which block runs next, and when to give up on one that kills its workers."""

import collections

from cvdist.errors import RunError, printable
from cvdist.runner.block import Block

_STRIKES = 3


class Backlog:
    """A death may be a neighbour's doing, or the cluster's. So a block is given up only after dying alone.

    Three such blocks of a series, with no success between them, end that series: each death costs seconds.
    """

    def __init__(self, blocks: list[Block]) -> None:
        self.waiting, self.suspects = collections.deque(blocks), collections.deque[Block]()
        self.killers: list[Block] = []
        self.abandoned = 0
        self._alone: Block | None = None
        self._strikes = collections.Counter[str]()  # by block
        self._deaths = collections.Counter[str]()  # by series, since its last success
        self._killers = collections.Counter[str]()  # likewise

    def __len__(self) -> int:
        return len(self.waiting) + len(self.suspects)

    def add(self, blocks: list[Block]) -> None:
        self.waiting += blocks

    def take(self, is_idle: bool) -> Block | None:
        if is_idle:
            self._alone = None
        while self.waiting and not self._alone:
            block = self.waiting.popleft()
            if self._strikes[str(block)] < _STRIKES - 1 and self._deaths[str(block.series)] < _STRIKES:
                return block
            self.suspects.append(block)
        while self.suspects and is_idle:
            block = self.suspects.popleft()
            if self._killers[str(block.series)] < _STRIKES:
                self._alone = block
                return block
            self.abandoned += 1
        return None

    def finished(self, block: Block) -> None:
        self._deaths[str(block.series)] = self._killers[str(block.series)] = 0
        if block is self._alone:  # its series is cleared, and may run side by side again
            self.waiting += self.suspects
            self.suspects.clear()

    def died(self, block: Block) -> None:
        self._strikes[str(block)] += 1
        self._deaths[str(block.series)] += 1
        if block is not self._alone:
            self.waiting.append(block)
        elif self._strikes[str(block)] < _STRIKES:
            self.suspects.appendleft(block)
        else:
            self.killers.append(block)
            self._killers[str(block.series)] += 1

    def raise_for_killers(self) -> None:
        if self.killers:
            listed = "".join(f"\n  {printable(block)}" for block in self.killers[:20])
            others = f"{self.abandoned:,} more of the same cells were not tried. " if self.abandoned else ""
            raise RunError(
                "some blocks kept killing their processes, by a crash or for lack of memory. "
                f"{others}All others are finished.{listed}"
            )
