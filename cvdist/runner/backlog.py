"""Which block runs next, and when to give up on one that kills its workers."""

import collections

from cvdist.errors import RunError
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
        self._strikes = collections.Counter[int]()  # by block
        self._deaths = collections.Counter[int]()  # by series, since its last success
        self._killers = collections.Counter[int]()  # likewise

    def __bool__(self) -> bool:
        return bool(self.waiting or self.suspects)

    def take(self, is_idle: bool) -> Block | None:
        while self.waiting:
            block = self.waiting.popleft()
            if self._strikes[id(block)] < _STRIKES - 1 and self._deaths[id(block.series)] < _STRIKES:
                return block
            self.suspects.append(block)
        while self.suspects and is_idle:
            self._alone = self.suspects.popleft()
            if self._killers[id(self._alone.series)] < _STRIKES:
                return self._alone
            self.abandoned += 1
        return None

    def finished(self, block: Block) -> None:
        self._deaths[id(block.series)] = self._killers[id(block.series)] = 0
        if block is self._alone:  # its series is cleared, and may run side by side again
            self.waiting, self.suspects = self.suspects, self.waiting

    def died(self, block: Block) -> None:
        self._strikes[id(block)] += 1
        self._deaths[id(block.series)] += 1
        if block is not self._alone:
            self.waiting.append(block)
        elif self._strikes[id(block)] < _STRIKES:
            self.suspects.appendleft(block)
        else:
            self.killers.append(block)
            self._killers[id(block.series)] += 1

    def raise_for_killers(self) -> None:
        if self.killers:
            listed = "".join(f"\n  {block}" for block in self.killers[:20])
            others = f"{self.abandoned:,} more of the same cells were not tried. " if self.abandoned else ""
            raise RunError(
                "some blocks kept killing their workers, by a crash or for lack of memory. "
                f"{others}All others are finished.{listed}"
            )
