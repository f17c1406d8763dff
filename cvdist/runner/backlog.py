"""Which block runs next, and when to give up on one that cannot finish."""

from collections import Counter, deque

from cvdist.errors import counted, printable
from cvdist.runner.block import Block

_STRIKES = 3
_MOST_LISTED = 20
_MOST_CAUSES = 3


class Backlog:
    """The blocks that wait for a worker, and those that have been given up.

    A worker's death may be a neighbour's doing, or the cluster's, so a block is given up for that only after
    it has died alone. Three lost blocks of a series, with no success between them, end that series.
    """

    def __init__(self, blocks: list[Block]) -> None:
        self.waiting = deque(blocks)
        self.suspects = deque[Block]()  # each is to run alone
        self.killers: list[Block] = []  # given up for killing their workers
        self.errors: dict[str, list[Block]] = {}  # given up for an error, by its text
        self.stopped: dict[str, str] = {}  # why an experiment does not go on, by its name
        self.untried = 0  # blocks of the series that were ended
        self._alone: Block | None = None
        self._deaths_of_block = Counter[str]()
        self._deaths_of_series = Counter[str]()  # since its last success
        self._lost_of_series = Counter[str]()  # likewise

    def __len__(self) -> int:
        return len(self.waiting) + len(self.suspects)

    def add(self, blocks: list[Block]) -> None:
        self.waiting += blocks

    def take(self, is_idle: bool) -> Block | None:
        """Give the next block that may start. `is_idle` says that no other is running."""
        if is_idle:
            self._alone = None
        while self.waiting and not self._alone:
            block = self.waiting.popleft()
            if self._is_suspect(block):
                self.suspects.append(block)
            elif self._may_start(block):
                return block
        while self.suspects and is_idle:
            block = self.suspects.popleft()
            if self._may_start(block):
                self._alone = block
                return block
        return None

    def finished(self, block: Block) -> None:
        self._deaths_of_series[str(block.series)] = 0
        self._lost_of_series[str(block.series)] = 0
        if block is self._alone:  # its series is cleared, and may run side by side again
            self.waiting += self.suspects
            self.suspects.clear()

    def died(self, block: Block) -> None:
        """Note that the block's worker ended, or ran out of memory."""
        self._deaths_of_block[str(block)] += 1
        self._deaths_of_series[str(block.series)] += 1
        if block is not self._alone:
            self.waiting.append(block)
        elif self._deaths_of_block[str(block)] < _STRIKES:
            self.suspects.appendleft(block)
        else:
            self.killers.append(block)
            self._lost_of_series[str(block.series)] += 1

    def failed(self, block: Block, error: str) -> None:
        """Give up a block that raised an error outside its replications."""
        self.errors.setdefault(error, []).append(block)
        self._lost_of_series[str(block.series)] += 1

    def stop(self, experiment: str, reason: str) -> None:
        """Start no more blocks of an experiment."""
        self.stopped.setdefault(experiment, reason)

    def report(self, replay: str) -> str | None:
        """Say what was given up, and what to do about it. `replay` is the start of that command."""
        paragraphs = [printable(reason, lines=True).rstrip() for reason in self.stopped.values()]
        if self.killers:
            paragraphs.append(
                "these blocks kept killing their processes, by a crash or for lack of memory:"
                f"{_listed(self.killers)}\nIf memory is short, use fewer workers, or give each job more. "
                f"To watch one replication at a time: {replay} {printable(self.killers[0].replay_arguments)}"
            )
        for error, blocks in list(self.errors.items())[:_MOST_CAUSES]:
            cause = printable(error, lines=True).rstrip()
            paragraphs.append(f"these blocks could not be computed:{_listed(blocks)}\n{cause}")
        if not paragraphs:
            return None
        others = sum(map(len, list(self.errors.values())[_MOST_CAUSES:]))
        ending = [f"Other errors ended {counted(others, 'more block')}."] if others else []
        if self.untried:
            ending.append(f"{self.untried:,} more of the same cells were not tried.")
        ending.append("The rest of the study went on. Mend the cause, and run the same command again.")
        return "\n\n".join([*paragraphs, " ".join(ending)])

    def _is_suspect(self, block: Block) -> bool:
        has_last_chance = self._deaths_of_block[str(block)] >= _STRIKES - 1
        return has_last_chance or self._deaths_of_series[str(block.series)] >= _STRIKES

    def _may_start(self, block: Block) -> bool:
        """Tell whether the block's experiment and series go on. If its series has ended, count it."""
        if block.series.experiment in self.stopped:
            return False
        if self._lost_of_series[str(block.series)] >= _STRIKES:
            self.untried += 1
            return False
        return True


def _listed(blocks: list[Block]) -> str:
    lines = [printable(block) for block in blocks[:_MOST_LISTED]]
    if len(blocks) > _MOST_LISTED:
        lines.append(f"and {len(blocks) - _MOST_LISTED:,} more")
    return "".join(f"\n  {line}" for line in lines)
