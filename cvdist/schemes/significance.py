"""Tests of whether two learners differ, as a user would make them on one data set. All are two-sided.

Each takes the fits of the difference: the second learner's scores less the first's.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from cvdist.errors import InputError
from cvdist.schemes.data import Assessment, Collector, DataSets, SplitFits
from cvdist.schemes.differences import OfDifference
from cvdist.schemes.intervals import check_size
from cvdist.schemes.splitting import Splitting
from cvdist.schemes.spread import FiveByTwo, Gauge, OverRows, OverSplits, quotient


class _Statistic(Protocol):
    def add(self, fits: SplitFits) -> None: ...

    def p_value(self) -> np.ndarray: ...


class _Student(NamedTuple):
    """Refers a gauge's centre over its error to Student's law, or to the normal one."""

    gauge: Gauge

    def add(self, fits: SplitFits) -> None:
        self.gauge.add(fits)

    def p_value(self) -> np.ndarray:
        return self.gauge.spread().p_value()


class _CombinedF(FiveByTwo):
    """Alpaydin (1999): the mean of all ten squared differences, over the variance within repeats."""

    def p_value(self) -> np.ndarray:
        from scipy.special import fdtrc

        return fdtrc(10, 5, quotient((self.scores**2).mean(axis=2), self.spread().error ** 2))


class _McNemar:
    """(|b − c| − 1)²/(b + c), where b and c count the rows that only the one or the other gets right."""

    def add(self, fits: SplitFits) -> None:
        differences = np.where(fits.splits.test >= 0, fits.rows, 0)[:, :, 0]
        if not np.isin(differences[np.isfinite(differences)], (-1, 0, 1)).all():
            raise InputError('test = "mcnemar" needs a loss of 0 or 1 at each row. Use test = "rows".')
        self.excess = np.abs(differences.sum(axis=2))
        self.discordant = np.abs(differences).sum(axis=2)

    def p_value(self) -> np.ndarray:
        from scipy.special import chdtrc

        statistic = (self.excess - 1) ** 2 / np.maximum(self.discordant, 1)
        return np.where(self.discordant == 0, 1.0, chdtrc(1, statistic))


TESTS: dict[str, Callable[[DataSets], _Statistic]] = {
    "splits": lambda data: _Student(OverSplits()),
    "corrected": lambda data: _Student(OverSplits(corrected=True)),
    "rows": lambda data: _Student(OverRows(data.n)),
    "5x2": lambda data: _Student(FiveByTwo()),
    "5x2-f": lambda data: _CombinedF(),
    "mcnemar": lambda data: _McNemar(),
}


class _Decision(NamedTuple):
    """Gives an assessment its p-value and, where that rejects, the sign of its estimate."""

    statistic: _Statistic
    level: float

    def add(self, fits: SplitFits) -> None:
        self.statistic.add(fits)

    def finish(self, assessment: Assessment) -> Assessment:
        p_value = self.statistic.p_value()
        sign = np.where(assessment.estimate < 0, -1.0, 1.0)
        rejection = np.where(p_value < 1 - self.level, sign, 0.0)
        return assessment._replace(p_value=p_value, rejection=np.where(np.isnan(p_value), np.nan, rejection))


class Significance(NamedTuple):
    """A test, which rejects where its p-value is below 1 − `level`."""

    name: str
    level: float

    def collector(self, data: DataSets) -> Collector:
        return OfDifference(lambda own: _Decision(TESTS[self.name](own), self.level), data)

    def on(self, splitting: Splitting) -> Splitting:
        """Give the splitting this test. Raises NoSuchSplit where it has too few rows or splits for it."""
        check_size("test", self.name, splitting)
        return replace(splitting, test=self)
