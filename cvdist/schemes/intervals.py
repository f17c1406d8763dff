"""Confidence intervals that a user would report with an estimate."""

from collections.abc import Callable
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

from cvdist.schemes.data import Assessment, Collector, DataSets, SplitFits
from cvdist.schemes.differences import OfDifference
from cvdist.schemes.halves import HALVINGS, OverHalves
from cvdist.schemes.repeats import Bates
from cvdist.schemes.splitting import NoSuchSplit, Splitting
from cvdist.schemes.spread import FiveByTwo, Gauge, OverRows, OverSplits


class _Symmetric(NamedTuple):
    """Puts an interval of a gauge's width around the estimate, or else around the gauge's own centre."""

    gauge: Gauge
    level: float
    around_estimate: bool = True

    def add(self, fits: SplitFits) -> None:
        self.gauge.add(fits)

    def finish(self, assessment: Assessment) -> Assessment:
        spread = self.gauge.spread()
        centre = assessment.estimate if self.around_estimate else spread.centre
        half = spread.half_width(self.level)
        return assessment._replace(lower=centre - half, upper=centre + half)


INTERVALS: dict[str, Callable[[DataSets, float], Collector]] = {
    "rows": lambda data, level: _Symmetric(OverRows(data.n), level),
    "splits": lambda data, level: _Symmetric(OverSplits(), level),
    "corrected": lambda data, level: _Symmetric(OverSplits(corrected=True), level),
    "bates": lambda data, level: Bates(data, NormalDist().inv_cdf((1 + level) / 2)),
    "5x2": lambda data, level: _Symmetric(FiveByTwo(), level, around_estimate=False),
    "conservative": lambda data, level: _Symmetric(OverHalves(data), level),
}
OF_ROW_LOSSES = ("rows", "bates")


class Interval(NamedTuple):
    name: str
    level: float

    def collector(self, data: DataSets) -> Collector:
        make = INTERVALS[self.name]
        if data.compares:
            return OfDifference(lambda own: make(own, self.level), data)
        return make(data, self.level)

    def further_fits(self, splitting: Splitting) -> int:
        """Count the fits of one candidate that it takes beyond those of the splits."""
        if self.name == "bates":
            return splitting.splits * (splitting.size - 1) // 2
        return 2 * HALVINGS * splitting.splits if self.name == "conservative" else 0

    def fewest_training_rows(self, splitting: Splitting) -> int:
        """Count the rows of its smallest further fit, or give n if it takes none."""
        if self.name == "bates":
            return splitting.n - 2 * -(-splitting.n // splitting.size)
        if self.name == "conservative":
            return splitting.n // 2 - round(splitting.gamma_effective * splitting.n)
        return splitting.n

    def on(self, splitting: Splitting) -> Splitting:
        """Give the splitting this interval. Raises NoSuchSplit where it has too few rows or splits for it."""
        check_size("interval", self.name, splitting)
        if self.name == "bates" and not 2 / splitting.n <= splitting.gamma_effective < 0.5:
            raise NoSuchSplit("the interval needs three or more folds to test on, of two or more rows")
        if self.name == "conservative" and self.fewest_training_rows(splitting) < 1:
            raise NoSuchSplit("the interval needs a test set of less than half of the rows")
        return replace(splitting, interval=self)


def check_size(what: str, name: str, splitting: Splitting) -> None:
    """Raise NoSuchSplit where `what`, such as an interval or a test, would have no variance to go by."""
    if name == "rows" and splitting.kind.endswith("holdout") and splitting.size < 2:
        raise NoSuchSplit(f"the {what} needs two test rows")
    if name in ("splits", "corrected") and splitting.splits < 2:
        raise NoSuchSplit(f"the {what} needs two splits")
