"""What a scheme makes of a ratio and an n, and what it may ask of the data."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from cvdist.kernels.splits import add_at

PAPER_KINDS = frozenset(["holdout", "folds", "inverted", "subsets", "random"])


class NoSuchSplit(ValueError):
    """The ratio gives no usable split at this n. The message says why."""


class Splits(NamedTuple):
    """Row numbers of shape (data set, split, rows). Shorter sets end in −1. One line may serve all sets."""

    design: np.ndarray
    test: np.ndarray


class Place(NamedTuple):
    """Where some splits stand among their scheme's. A sampled truth gives each a share of its rows."""

    first: int  # the number of the first
    total: int  # how many the scheme has

    def after(self, splits: Splits) -> "Place":
        return Place(self.first + splits.test.shape[1], self.total)


class Fits(NamedTuple):
    """What the fits to some splits gave, by (candidate, data set, split). NaN marks a failure."""

    splits: Splits
    rows: np.ndarray  # for each test row too: its loss or, under a metric of whole sets, its prediction
    score: np.ndarray  # on the test set
    risk: np.ndarray


class Assessment(NamedTuple):
    """Each candidate's results under one splitting, by (candidate, data set)."""

    estimate: np.ndarray
    risk: np.ndarray
    lower: np.ndarray | None = None
    upper: np.ndarray | None = None


class DataSets(Protocol):
    """Some data sets of n rows each, with a model that can be fitted to their rows, and a metric."""

    @property
    def n(self) -> int: ...

    @property
    def keys(self) -> np.ndarray:
        """Each one's stream of splits."""

    @property
    def has_row_losses(self) -> bool:
        """Whether the metric is a mean over rows. Otherwise it is one of whole sets."""

    @property
    def is_high_better(self) -> bool: ...

    def __len__(self) -> int: ...

    def chunks(self, splits: int) -> Iterator[range]:
        """The numbers of that many splits, as few at a time as memory allows."""

    def strata(self) -> np.ndarray:
        """Each row's class, or its target's quartile, as whole numbers of shape (data set, n)."""

    def groups(self) -> np.ndarray:
        """Each row's group, numbered as they first appear."""

    def arrays(self, position: int) -> tuple[Any, np.ndarray, np.ndarray | None]:
        """X, y and the groups of one data set."""

    def build(self, text: str) -> Any:
        """The object that a study names."""

    def fit(self, splits: Splits, place: Place | None = None) -> Fits:
        """Fit and score. Without a place, no truth is found, and the risk of a sound fit is 0."""

    def measure(self, rows: np.ndarray, test: np.ndarray) -> np.ndarray:
        """The scores of sets `test`, whose rows' losses or predictions are `rows`."""

    def apparent(self) -> Assessment:
        """The fit to all rows, scored on them. It is made once."""

    def no_information(self) -> np.ndarray:
        """That fit's score where targets and predictions are paired at random."""


class Collector(Protocol):
    """Takes a splitting's fits as they come, and then refines the assessment."""

    def add(self, fits: Fits) -> None: ...

    def finish(self, assessment: Assessment) -> Assessment: ...


class Estimation(Protocol):
    """Takes the fits that some splittings share as they come, and then assesses each splitting."""

    def add(self, fits: Fits) -> None: ...

    def finish(self) -> list[Assessment]: ...


class IntervalRule(Protocol):
    @property
    def name(self) -> str: ...

    def collector(self, data: DataSets) -> Collector: ...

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

    @property
    def has_estimate(self) -> bool:
        return True

    @property
    def uses(self) -> tuple[str, ...]:
        """Which of `DataSets.apparent` and `no_information` it calls."""
        return ()

    @property
    def kind(self) -> str:
        """Fast paths list the kinds that they can do, so a new way to split or estimate needs a new one."""
        raise NotImplementedError

    def rows(self, data: DataSets) -> Iterator[Splits]:
        raise NotImplementedError

    @property
    def key(self) -> str:
        """Names this splitting among those of one experiment and n. Stores record it."""
        return f"{self.kind}:{self.size}{self._details}" + (f",{self.interval.name}" if self.interval else "")

    @property
    def _details(self) -> str:
        return ""

    @property
    def gamma_effective(self) -> float:
        return self.size / self.n if self.size else math.nan

    @property
    def fits(self) -> int:
        """Of one candidate, for the estimate and its interval."""
        return self.splits + (self.interval.further_fits(self) if self.interval else 0)

    @property
    def is_of_paper(self) -> bool:
        return self.kind in PAPER_KINDS and not self.interval

    @property
    def follows_data(self) -> bool:
        """Whether only the data tell its number of splits. Then it has `shapes`."""
        return False

    @property
    def sharing_splits(self) -> int:
        """How many splits share a sampled truth's rows. Where their number is a guess, each takes all."""
        return 1 if self.follows_data else self.splits

    def count_splits(self, data: DataSets) -> int:
        """Count the splits of one data set, without fitting."""
        return sum(splits.test.shape[1] for splits in self.rows(data))

    @property
    def fewest_design_rows(self) -> int:
        """A guess, where that depends on the data."""
        if not self.size:
            return self.n
        fewest = self.n - math.ceil(self.gamma_effective * self.n - 1e-9) - self.gap
        return min(fewest, self.interval.fewest_training_rows(self)) if self.interval else fewest

    @property
    def shared(self) -> "Splitting":
        """Splittings for which this is equal have the same fits, and are assessed together."""
        return replace(self, interval=None) if self.interval else self

    def trimmed(self, splits: int) -> Self:
        """About that many of its first splits, for a trial."""
        return replace(self, splits=min(self.splits, max(splits, 1 + bool(self.interval))))

    def shapes(self, data: DataSets) -> np.ndarray:
        """A label for each data set. Those with one label have as many splits, and are assessed together."""
        return np.arange(len(data))

    def collectors(self, data: DataSets) -> list[Collector]:
        return [self.interval.collector(data)] if self.interval else []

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

    def add(self, fits: Fits) -> None:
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
    """Of one candidate, under all the splittings together."""
    most: dict[Splitting, int] = {}
    for each in splittings:
        most[each.shared] = max(most.get(each.shared, 0), each.fits)
    return sum(most.values())


class Total:
    """Sums by (candidate, data set, slot), taken strictly in order, so that chunks do not change them."""

    def __init__(self, slots: int = 1) -> None:
        self.slots, self.sums, self.counts = slots, np.empty(0), np.empty(0)

    def add(self, values: np.ndarray, slots: np.ndarray | None = None) -> None:
        """`slots` has the shape of one candidate's values, and is −1 where they do not count."""
        candidates, sets = values.shape[:2]
        if not self.sums.size:
            self.sums, self.counts = np.zeros((candidates, sets, self.slots)), np.zeros((1, sets, self.slots))
        flat = np.require(values.reshape(candidates, sets, -1), np.float64, ["C", "W"])
        if slots is None:
            add_at(self.sums, np.zeros(flat.shape[1:], np.int64), flat)
            self.counts += flat.shape[2]
            return
        slots = np.require(np.broadcast_to(slots, values.shape[1:]).reshape(sets, -1), np.int64, ["C", "W"])
        add_at(self.sums, slots, flat)
        add_at(self.counts, slots, np.ones((1, *slots.shape)))

    @property
    def means(self) -> np.ndarray:
        return self.sums / self.counts

    @property
    def mean(self) -> np.ndarray:
        return self.means[..., 0]
