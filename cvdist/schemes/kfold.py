"""K-fold: test on each of ⌊1/γ⌋ folds or, above γ = ½, train on each of ⌊1/(1 − γ)⌋."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Annotated, Self

import numpy as np
from pydantic import StrictBool

from cvdist.fields import whole_number
from cvdist.schemes.data import Collector, DataSets, Splits
from cvdist.schemes.repeats import Pooled
from cvdist.schemes.shares import folds_of_classes, folds_of_quartiles
from cvdist.schemes.splitting import NoSuchSplit, Splitting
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
    tested = gamma.numerator
    whole = gamma.denominator
    k = whole // min(tested, whole - tested)
    if k > n:
        raise NoSuchSplit("there would be more folds than rows")
    plain = folds(n, k, gap, inverted=2 * tested > whole)
    if pool and plain.inverted:
        raise NoSuchSplit("pool needs one prediction for each row, so at most half may be tested on")
    if gap and any(plain.training_rows(j) < 1 for j in range(k)):
        raise NoSuchSplit("the gap leaves no training row")
    if not (repeats or stratify or group):
        return replace(plain, pool=pool)
    splits = k * max(repeats, 1)
    return UnitFolds(
        n, k, splits, repeats=repeats, stratify=stratify, group=group, pool=pool, inverted=plain.inverted
    )


def folds(n: int, k: int, gap: int, inverted: bool) -> "Folds":
    return Folds(n, k, k, gap, inverted=inverted and k > 2)  # two give the same splits either way round


@dataclass(frozen=True)
class Folds(Splitting):
    """`size` blocks of adjacent rows, the longer ones first."""

    inverted: bool = False  # whether each fold is the training set, and not the test set
    pool: bool = False

    @property
    def kind(self) -> str:
        if self.inverted:
            return "inverted"
        return "pooled folds" if self.pool else "folds"

    @property
    def gamma_effective(self) -> float:
        return (self.size - 1 if self.inverted else 1) / self.size

    @property
    def shared(self) -> Splitting:
        return replace(self, pool=False).shared if self.pool else super().shared

    def trimmed(self, splits: int) -> Self:
        return self if self.pool else super().trimmed(splits)

    def collectors(self, data: DataSets) -> list[Collector]:
        return [Pooled(data), *super().collectors(data)] if self.pool else super().collectors(data)

    def bounds(self, j: int) -> tuple[int, int, int, int]:
        """Give the start and stop of fold j, and then those of the fold once the gap is allowed for.

        The test set is the first range, and the training set is all but the second. Where the folds are
        inverted, the test set is all but the first range, and the training set is the second.
        """
        rows, longer = divmod(self.n, self.size)
        start = j * rows + min(j, longer)
        stop = (j + 1) * rows + min(j + 1, longer)
        if not self.inverted:
            return start, stop, max(start - self.gap, 0), min(stop + self.gap, self.n)
        first = start + self.gap if start > 0 else start
        last = stop - self.gap if stop < self.n else stop
        return start, stop, first, last

    def training_rows(self, j: int) -> int:
        _, _, start, stop = self.bounds(j)
        return stop - start if self.inverted else self.n - (stop - start)

    def rows(self, data: DataSets) -> Iterator[Splits]:
        places = np.arange(self.n)
        order = data.order() if self.size < self.n else places[None]  # single rows are alike in any order
        for chunk in data.chunks(self.splits):
            bounds = np.array([self.bounds(j) for j in chunk]).T[:, None, :, None]  # (bound, 1, split, 1)
            in_fold = (bounds[0] <= places) & (places < bounds[1])
            with_gap = (bounds[2] <= places) & (places < bounds[3])
            training = with_gap if self.inverted else ~with_gap
            test = ~in_fold if self.inverted else in_fold
            yield Splits(chosen_rows(training, order), chosen_rows(test, order))


@dataclass(frozen=True)
class UnitFolds(OverUnits, Folds):
    """Folds that are repeated, stratified or made of groups."""

    repeats: int = 0  # 0 keeps the data's order

    @property
    def kind(self) -> str:
        repeated = "repeated " if self.repeats else ""
        return repeated + self.manner + super().kind

    @property
    def _details(self) -> str:
        return f"x{self.repeats}" if self.repeats else ""

    def trimmed(self, splits: int) -> Self:
        repeats = min(self.repeats, math.ceil(splits / self.size))
        return replace(self, repeats=repeats, splits=self.size * max(repeats, 1))

    def shapes(self, data: DataSets) -> np.ndarray:
        return np.arange(len(data)) if self.stratify else super().shapes(data)

    def rows(self, data: DataSets) -> Iterator[Splits]:
        for repeat in range(self.repeats) or [None]:
            units = Units.of(data, self.group, repeat)
            fold = self._folds(units, min(self.size, units.size))
            for chunk in data.chunks(fold.max() + 1):
                in_fold = fold[:, None] == np.array(chunk)[:, None]  # (data set or 1, split, unit)
                yield units.splits(~in_fold if self.inverted else in_fold)

    def _folds(self, units: Units, k: int) -> np.ndarray:
        """Give each unit's fold, by (data set or 1, unit)."""
        if not self.stratify or k == units.size:
            return np.repeat(np.arange(k), units.size // k + (np.arange(k) < units.size % k))[None]
        if self.group and np.bincount(units.data.strata()[0]).max() >= k:
            return _balanced_groups(units, k)
        deal = folds_of_classes if units.data.has_classes else folds_of_quartiles
        return deal(units.strata(), k, units.rounding())


def _balanced_groups(units: Units, k: int) -> np.ndarray:
    """Give each group's fold, for one data set. scikit-learn may leave a fold empty, and that is no fold."""
    from sklearn.model_selection import StratifiedGroupKFold

    (places,) = units.places()
    (strata,) = units.data.strata()
    fold = np.zeros(units.size, np.int64)
    with warnings.catch_warnings(action="ignore"):  # of a class that is rarer than k
        for j, (_, test) in enumerate(StratifiedGroupKFold(k).split(strata, strata, places)):
            fold[places[test]] = j
    return np.unique(fold, return_inverse=True)[1][None]
