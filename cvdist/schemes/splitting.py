"""A splitting: what a scheme makes of a ratio and an n."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from cvdist.schemes.data import Assessment, Collector, DataSets, Estimation, Place, SplitFits, Splits
from cvdist.schemes.spread import StandardError
from cvdist.schemes.totals import Total

PAPER_KINDS = frozenset(["holdout", "folds", "inverted", "subsets", "random"])


class NoSuchSplit(ValueError):
    """The ratio gives no usable split at this n. The message says why."""


class Inference(Protocol):
    """An interval or a test."""

    @property
    def name(self) -> str: ...

    def collector(self, data: DataSets) -> Collector: ...


class IntervalRule(Inference, Protocol):
    def further_fits(self, splitting: "Splitting") -> int: ...

    def fewest_training_rows(self, splitting: "Splitting") -> int: ...


@dataclass(frozen=True)
class Splitting:
    """One way to split n rows, and to estimate from the fits. Cells with equal ones are computed once.

    A subclass gives its `kind` and `rows`. The estimate is the splits' mean score, unless it has its own
    `estimation`.
    """

    n: int
    size: int  # the number of test rows or of folds
    splits: int  # how many; a guess, where that depends on the data
    gap: int = 0
    interval: IntervalRule | None = None
    test: Inference | None = None

    @property
    def has_estimate(self) -> bool:
        return True

    @property
    def uses(self) -> tuple[str, ...]:
        """Which of `DataSets.apparent` and `no_information` it calls."""
        return ()

    @property
    def kind(self) -> str:
        """The name of its way to split and estimate. Fused kernels list the kinds that they can do."""
        raise NotImplementedError

    def rows(self, data: DataSets) -> Iterator[Splits]:
        raise NotImplementedError

    @property
    def key(self) -> str:
        """The name of this splitting among those of one experiment and n. Stores record it."""
        interval = f",{self.interval.name}" if self.interval else ""
        test = f",test {self.test.name}" if self.test else ""
        return f"{self.kind}:{self.size}{self._details}{interval}{test}"

    @property
    def inferences(self) -> list[Inference]:
        return [each for each in (self.interval, self.test) if each]

    @property
    def _details(self) -> str:
        return ""

    @property
    def gamma_effective(self) -> float:
        return self.size / self.n if self.size else math.nan

    @property
    def fits(self) -> int:
        """The number of fits of one candidate, for the estimate and its interval."""
        return self.splits + (self.interval.further_fits(self) if self.interval else 0)

    @property
    def is_of_paper(self) -> bool:
        return self.kind in PAPER_KINDS and not (self.interval or self.test)

    @property
    def follows_data(self) -> bool:
        """Whether only the data tell its number of splits. Then it has `shapes`."""
        return False

    @property
    def sharing_splits(self) -> int:
        """How many splits share a sampled truth's rows. Where their number is a guess, each takes all."""
        return 1 if self.follows_data else self.splits

    @property
    def keeps_copies_together(self) -> bool:
        """Whether its training sets repeat rows, whose copies must share a side of any split within them."""
        return False

    def follows_time(self, build: Callable[[str], object]) -> bool:
        """Tell whether it takes the order of the rows for that of time. `build` is `DataSets.build`."""
        return self.gap > 0

    def count_splits(self, data: DataSets) -> int:
        """Count the splits of one data set, without fitting."""
        return sum(splits.test.shape[1] for splits in self.rows(data))

    @property
    def fewest_training_rows(self) -> int:
        """The size of its smallest training set. It is a guess where that depends on the data."""
        if not self.size:
            return self.n
        fewest = self.n - math.ceil(self.gamma_effective * self.n - 1e-9) - self.gap
        return min(fewest, self.interval.fewest_training_rows(self)) if self.interval else fewest

    @property
    def shared(self) -> "Splitting":
        """The splitting without its interval and test. Those for which it is equal share their fits."""
        return replace(self, interval=None, test=None) if self.inferences else self

    def trimmed(self, splits: int) -> Self:
        """Keep about that many of its first splits, for a trial."""
        return replace(self, splits=min(self.splits, max(splits, 2 if self.inferences else 1)))

    def shapes(self, data: DataSets) -> np.ndarray:
        """Label each data set. Those with one label have as many splits, and are assessed together."""
        return np.arange(len(data))

    def collectors(self, data: DataSets) -> list[Collector]:
        collectors = [each.collector(data) for each in self.inferences]
        return [*collectors, StandardError()] if data.needs_standard_errors else collectors

    def fitted_rows(self, data: DataSets) -> Iterator[Splits]:
        """Yield the rows to fit and to predict, where those are not just the splits."""
        return self.rows(data)

    def estimation(self, data: DataSets, variants: Sequence[Self]) -> Estimation:
        return _MeanOfSplits([each.collectors(data) for each in variants])

    def assess(self, by_metric: Sequence[DataSets], variants: Sequence[Self]) -> list[list[Assessment]]:
        """Assess the splittings that share this one's fits, by metric and then by splitting."""
        estimations = [self.estimation(data, variants) for data in by_metric]
        place = Place(0, self.sharing_splits)
        for splits in self.fitted_rows(by_metric[0]):
            for data, estimation in zip(by_metric, estimations, strict=True):
                estimation.add(data.fit(splits, place))
            place = place.after(splits)
        return [estimation.finish() for estimation in estimations]


class _MeanOfSplits:
    """The splits' mean score, which each splitting's own collectors then refine."""

    def __init__(self, collectors: list[list[Collector]]) -> None:
        self.collectors = collectors
        self.score = Total()
        self.risk = Total()

    def add(self, fits: SplitFits) -> None:
        self.score.add(fits.score)
        self.risk.add(fits.risk)
        for own in self.collectors:
            for collector in own:
                collector.add(fits)

    def finish(self) -> list[Assessment]:
        assessments = []
        for own in self.collectors:
            assessment = Assessment(self.score.mean, self.risk.mean)
            for collector in own:
                assessment = collector.finish(assessment)
            assessments.append(assessment)
        return assessments


def shared_fits(splittings: Iterable[Splitting]) -> int:
    """Count the fits of one candidate under all the splittings together."""
    most: dict[Splitting, int] = {}
    for each in splittings:
        most[each.shared] = max(most.get(each.shared, 0), each.fits)
    return sum(most.values())
