"""K-fold: test on each of ⌊1/γ⌋ folds or, above γ = ½, design on each of ⌊1/(1 − γ)⌋."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Annotated, Self

import numpy as np
from pydantic import StrictBool

from cvdist.fields import whole_number
from cvdist.schemes.repeats import Pooled
from cvdist.schemes.shares import stratified_folds
from cvdist.schemes.splitting import Collector, DataSets, NoSuchSplit, Splits, Splitting
from cvdist.schemes.units import OverUnits, Units, chosen_rows

MAX_REPEATS = 10_000


def kfold(
    gamma: Fraction,
    n: int,
    permutations: int,
    gap: int,
    *,
    repeats: Annotated[int, whole_number(1, MAX_REPEATS)] = 0,
    stratify: StrictBool = False,
    group: StrictBool = False,
    pool: StrictBool = False,
) -> Splitting:
    top, bottom = gamma.numerator, gamma.denominator
    k = bottom // min(top, bottom - top)
    if k > n:
        raise NoSuchSplit("there would be more folds than rows")
    plain = folds(n, k, gap, inverted=2 * top > bottom)
    if pool and plain.inverted:
        raise NoSuchSplit("pool needs one prediction for each row, so at most half may be tested on")
    if gap and any(plain.design_rows(j) < 1 for j in range(k)):
        raise NoSuchSplit("the gap leaves no training row")
    if not (repeats or stratify or group):
        return replace(plain, pool=pool)
    manner = {"stratify": stratify, "group": group, "pool": pool, "inverted": plain.inverted}
    return UnitFolds(n, k, k * max(repeats, 1), repeats=repeats, **manner)  # type: ignore[arg-type]


def folds(n: int, k: int, gap: int, inverted: bool) -> "Folds":
    return Folds(n, k, k, gap, inverted=inverted and k > 2)  # two give the same splits either way round


@dataclass(frozen=True)
class Folds(Splitting):
    inverted: bool = False
    pool: bool = False

    @property
    def kind(self) -> str:
        return "inverted" if self.inverted else "pooled " * self.pool + "folds"

    @property
    def gamma_effective(self) -> float:
        return (self.size - 1 if self.inverted else 1) / self.size

    @property
    def shared(self) -> Splitting:
        return replace(self, pool=False, interval=None) if self.pool or self.interval else self

    def trimmed(self, splits: int) -> Self:
        return self if self.pool else super().trimmed(splits)

    def collectors(self, data: DataSets) -> list[Collector]:
        return [Pooled(data), *super().collectors(data)] if self.pool else super().collectors(data)

    def bounds(self, j: int) -> tuple[int, int, int, int]:
        """(a, b, c, d) of split j.

        The test set is rows a…b−1 and the design set is all but rows c…d−1. Where the folds are inverted, the
        design set is rows c…d−1 and the test set is all but rows a…b−1. Without a gap, (c, d) is (a, b).
        """
        n, gap, (rows, longer) = self.n, self.gap, divmod(self.n, self.size)
        a, b = j * rows + min(j, longer), (j + 1) * rows + min(j + 1, longer)
        if self.inverted:
            return a, b, a + gap * (a > 0), b - gap * (b < n)
        return a, b, max(a - gap, 0), min(b + gap, n)

    def design_rows(self, j: int) -> int:
        _, _, c, d = self.bounds(j)
        return d - c if self.inverted else self.n - (d - c)

    def rows(self, data: DataSets) -> Iterator[Splits]:
        rows = np.arange(self.n)
        for chunk in data.chunks(self.splits):
            a, b, c, d = np.array([self.bounds(j) for j in chunk]).T[:, None, :, None]
            design, test = (rows < c) | (rows >= d), (a <= rows) & (rows < b)
            yield Splits(chosen_rows(design ^ self.inverted), chosen_rows(test ^ self.inverted))


@dataclass(frozen=True)
class UnitFolds(OverUnits, Folds):
    repeats: int = 0  # 0 keeps the data's order

    @property
    def kind(self) -> str:
        return "repeated " * bool(self.repeats) + self.manner + super().kind

    @property
    def _details(self) -> str:
        return f"x{self.repeats}" if self.repeats else ""

    def trimmed(self, splits: int) -> Self:
        repeats = min(self.repeats, -(-splits // self.size))
        return replace(self, repeats=repeats, splits=self.size * max(repeats, 1))

    def shapes(self, data: DataSets) -> np.ndarray:
        return np.arange(len(data)) if self.stratify else super().shapes(data)

    def rows(self, data: DataSets) -> Iterator[Splits]:
        for repeat in range(self.repeats) or [None]:
            units = Units.of(data, self.group, repeat)
            fold = self._folds(units, min(self.size, units.size))
            for chunk in data.chunks(fold.max() + 1):
                yield units.splits((fold[:, None] == np.array(chunk)[:, None]) ^ self.inverted)

    def _folds(self, units: Units, k: int) -> np.ndarray:
        if not self.stratify or k == units.size:
            return np.repeat(np.arange(k), units.size // k + (np.arange(k) < units.size % k))[None]
        if self.group and np.bincount(units.data.strata()[0]).max() >= k:
            return _balanced_groups(units, k)
        return stratified_folds(units.strata(), k, units.rounding())


def _balanced_groups(units: Units, k: int) -> np.ndarray:
    """Each group's fold, for one data set. scikit-learn may leave a fold empty, and that is no fold."""
    from sklearn.model_selection import StratifiedGroupKFold

    (places,), (strata,), fold = units.places(), units.data.strata(), np.zeros(units.size, np.int64)
    with warnings.catch_warnings(action="ignore"):  # of a class that is rarer than k
        for j, (_, test) in enumerate(StratifiedGroupKFold(k).split(strata, strata, places)):
            fold[places[test]] = j
    return np.unique(fold, return_inverse=True)[1][None]
