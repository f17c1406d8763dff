"""Which bundle runs next, and when to give up on one that cannot finish."""

from collections import Counter, deque

from cvdist.errors import counted, printable
from cvdist.runner.bundle import Bundle

_STRIKES = 3
_MOST_LISTED = 20
_MOST_CAUSES = 3


class Backlog:
    """The bundles that wait for a worker, and those that have been given up.

    A worker's death may be a neighbour's doing, or the cluster's, so a bundle is given up for that only after
    it has died alone. Three lost bundles of a series, with no success between them, end that series.
    """

    def __init__(self, bundles: list[Bundle]) -> None:
        self.waiting = deque(bundles)
        self.suspects = deque[Bundle]()  # each is to run alone
        self.killers: list[Bundle] = []  # given up for killing their workers
        self.errors: dict[str, list[Bundle]] = {}  # given up for an error, by its text
        self.stopped: dict[str, str] = {}  # why an experiment does not go on, by its name
        self.untried = 0  # bundles of the series that were ended
        self._alone: Bundle | None = None
        self._deaths_of_bundle = Counter[str]()
        self._deaths_of_series = Counter[str]()  # since its last success
        self._lost_of_series = Counter[str]()  # likewise

    def __len__(self) -> int:
        return len(self.waiting) + len(self.suspects)

    def add(self, bundles: list[Bundle]) -> None:
        self.waiting += bundles

    def take(self, is_idle: bool) -> Bundle | None:
        """Give the next bundle that may start. `is_idle` says that no other is running."""
        if is_idle:
            self._alone = None
        while self.waiting and not self._alone:
            bundle = self.waiting.popleft()
            if self._is_suspect(bundle):
                self.suspects.append(bundle)
            elif self._may_start(bundle):
                return bundle
        while self.suspects and is_idle:
            bundle = self.suspects.popleft()
            if self._may_start(bundle):
                self._alone = bundle
                return bundle
        return None

    def finished(self, bundle: Bundle) -> None:
        self._deaths_of_series[bundle.place] = 0
        self._lost_of_series[bundle.place] = 0
        if bundle is self._alone:  # its series is cleared, and may run side by side again
            self.waiting += self.suspects
            self.suspects.clear()

    def died(self, bundle: Bundle) -> None:
        """Note that the bundle's worker ended, or ran out of memory."""
        self._deaths_of_bundle[str(bundle)] += 1
        self._deaths_of_series[bundle.place] += 1
        if bundle is not self._alone:
            self.waiting.append(bundle)
        elif self._deaths_of_bundle[str(bundle)] < _STRIKES:
            self.suspects.appendleft(bundle)
        else:
            self.killers.append(bundle)
            self._lost_of_series[bundle.place] += 1

    def failed(self, bundle: Bundle, error: str) -> None:
        """Give up a bundle that raised an error outside its replications."""
        self.errors.setdefault(error, []).append(bundle)
        self._lost_of_series[bundle.place] += 1

    def stop(self, experiment: str, reason: str) -> None:
        """Start no more bundles of an experiment."""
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
        for error, bundles in list(self.errors.items())[:_MOST_CAUSES]:
            cause = printable(error, lines=True).rstrip()
            paragraphs.append(f"these blocks could not be computed:{_listed(bundles)}\n{cause}")
        if not paragraphs:
            return None
        others = sum(map(len, list(self.errors.values())[_MOST_CAUSES:]))
        ending = [f"Other errors ended {counted(others, 'more block')}."] if others else []
        if self.untried:
            ending.append(f"{self.untried:,} more of the same cells were not tried.")
        ending.append("The rest of the study went on. Mend the cause, and run the same command again.")
        return "\n\n".join([*paragraphs, " ".join(ending)])

    def _is_suspect(self, bundle: Bundle) -> bool:
        has_last_chance = self._deaths_of_bundle[str(bundle)] >= _STRIKES - 1
        return has_last_chance or self._deaths_of_series[bundle.place] >= _STRIKES

    def _may_start(self, bundle: Bundle) -> bool:
        """Tell whether the bundle's experiment and series go on. If its series has ended, count it."""
        if bundle.experiment in self.stopped:
            return False
        if self._lost_of_series[bundle.place] >= _STRIKES:
            self.untried += 1
            return False
        return True


def _listed(bundles: list[Bundle]) -> str:
    lines = [printable(bundle) for bundle in bundles[:_MOST_LISTED]]
    if len(bundles) > _MOST_LISTED:
        lines.append(f"and {len(bundles) - _MOST_LISTED:,} more")
    return "".join(f"\n  {line}" for line in lines)
