"""Confidence intervals that a user would report with an estimate."""

from collections.abc import Callable
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cvdist.schemes.repeats import Bates
from cvdist.schemes.splitting import Assessment, Collector, DataSets, Fits, NoSuchSplit, Splitting, Total


class _Rows:
    """± z·sd/√m, over the m rows that were tested on, each row's losses averaged first."""

    def __init__(self, data: DataSets, level: float) -> None:
        self.losses, self.level = Total(data.n), level

    def add(self, fits: Fits) -> None:
        self.losses.add(fits.rows, fits.splits.test)

    def finish(self, assessment: Assessment) -> Assessment:
        tested, losses = self.losses.counts > 0, self.losses.means
        count = tested.sum(axis=2)
        mean = np.where(tested, losses, 0).sum(axis=2) / count
        squares = (np.where(tested, losses - mean[..., None], 0) ** 2).sum(axis=2)
        return _around(assessment, _z(self.level) * np.sqrt(squares / (count - 1) / count))


class _Splits:
    """± t·sd·√(1/S), over the S splits' scores. Nadeau and Bengio (2003) add n_test/n_design to the 1/S."""

    def __init__(self, level: float, corrected: bool) -> None:
        self.level, self.corrected, self.origin = level, corrected, np.empty(0)
        self.scores, self.squares, self.sizes = Total(), Total(), Total()

    def add(self, fits: Fits) -> None:
        if not self.origin.size:  # scores are taken from the first, or their squares would cancel
            self.origin = fits.score[..., :1]
        self.scores.add(fits.score - self.origin)
        self.squares.add((fits.score - self.origin) ** 2)
        self.sizes.add(np.stack([(rows >= 0).sum(axis=2) for rows in fits.splits]))

    def finish(self, assessment: Assessment) -> Assessment:
        from scipy.special import stdtrit

        count, (design, test) = self.scores.counts[..., 0], self.sizes.mean
        variance = np.maximum(self.squares.mean - self.scores.mean**2, 0) * count / (count - 1)
        t = stdtrit(count.flat[0] - 1, (1 + self.level) / 2)
        return _around(assessment, t * np.sqrt(variance * (1 / count + self.corrected * test / design)))


def _z(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def _around(assessment: Assessment, half: np.ndarray) -> Assessment:
    return assessment._replace(lower=assessment.estimate - half, upper=assessment.estimate + half)


INTERVALS: dict[str, Callable[[DataSets, float], Collector]] = {
    "rows": _Rows,
    "splits": lambda data, level: _Splits(level, corrected=False),
    "corrected": lambda data, level: _Splits(level, corrected=True),
    "bates": lambda data, level: Bates(data, _z(level)),
}
OF_ROW_LOSSES = ("rows", "bates")


class Interval(NamedTuple):
    name: str
    level: float

    def collector(self, data: DataSets) -> Collector:
        return INTERVALS[self.name](data, self.level)

    def on(self, splitting: Splitting) -> Splitting:
        """The splitting with this interval. Raises NoSuchSplit where it has too few rows or splits for it."""
        if self.name == "rows" and splitting.kind.endswith("holdout") and splitting.size < 2:
            raise NoSuchSplit("the interval needs two test rows")
        if self.name in ("splits", "corrected") and splitting.splits < 2:
            raise NoSuchSplit("the interval needs two splits")
        if self.name == "bates" and not 2 / splitting.n <= splitting.gamma_effective < 0.5:
            raise NoSuchSplit("the interval needs three or more folds to test on, of two or more rows")
        return replace(splitting, interval=self)
