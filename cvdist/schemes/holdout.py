"""Hold-out: one split, which tests on the last ⌊γn + ½⌋ rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from pydantic import StrictBool

from cvdist.schemes.data import DataSets, Splits
from cvdist.schemes.ratios import nearest_count
from cvdist.schemes.shares import stratified_tail
from cvdist.schemes.splitting import NoSuchSplit, Splitting
from cvdist.schemes.units import OverUnits, Units


def holdout(
    gamma: Fraction,
    n: int,
    permutations: int,
    gap: int,
    *,
    stratify: StrictBool = False,
    group: StrictBool = False,
) -> Splitting:
    n_test = rows_to_test(gamma, n)
    if stratify or group:
        return UnitHoldout(n, n_test, 1, stratify=stratify, group=group, gamma=gamma if group else None)
    if n_test + gap >= n:
        raise NoSuchSplit("the gap leaves no training row")
    return Holdout(n, n_test, 1, gap)


def rows_to_test(gamma: Fraction, n: int) -> int:
    n_test = nearest_count(gamma, n)
    if not 0 < n_test < n:
        raise NoSuchSplit(f"there would be no {'training' if n_test else 'test'} row")
    return n_test


@dataclass(frozen=True)
class Holdout(Splitting):
    kind = "holdout"

    def bounds(self, j: int) -> tuple[int, int, int, int]:
        """Give the range of the test set, and then the range that the training set lacks."""
        return self.n - self.size, self.n, self.n - self.size - self.gap, self.n

    def rows(self, data: DataSets) -> Iterator[Splits]:
        rows = data.order()[:, None]
        start = self.n - self.size
        yield Splits(rows[..., : start - self.gap], rows[..., start:])


@dataclass(frozen=True)
class UnitHoldout(OverUnits):
    """A hold-out that is stratified or made of groups."""

    gamma: Fraction | None = None  # with groups, whose number is known only from the data

    @property
    def kind(self) -> str:
        return f"{self.manner}holdout"

    @property
    def _details(self) -> str:
        return f",{self.gamma}" if self.gamma else ""

    @property
    def gamma_effective(self) -> float:
        return float(self.gamma or self.size / self.n)

    def rows(self, data: DataSets) -> Iterator[Splits]:
        yield self._tail(Units.of(data, self.group))

    def _tested(self, units: int) -> int:
        """Count the units to test on, of so many. Each side has at least one group."""
        return min(max(nearest_count(self.gamma, units), 1), units - 1) if self.gamma else self.size

    def _tail(self, units: Units) -> Splits:
        size = self._tested(units.size)
        if self.stratify:
            return units.splits(stratified_tail(units.strata(), size, units.rounding())[:, None])
        return units.splits((np.arange(units.size) >= units.size - size)[None, None])
