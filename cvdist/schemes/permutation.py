"""Permutation: hold-out on each of some random orders, or on every subset if there are no more of those."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from pydantic import StrictBool

from cvdist.kernels.random import permutations as random_orders
from cvdist.schemes.data import DataSets, Splits
from cvdist.schemes.holdout import UnitHoldout, rows_to_test
from cvdist.schemes.kfold import folds
from cvdist.schemes.splitting import Splitting
from cvdist.schemes.units import Units


def permutation(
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
        ratio = gamma if group else None
        return UnitPermutations(n, n_test, permutations, stratify=stratify, group=group, gamma=ratio)
    subsets = _subsets(n, n_test, permutations)
    if not subsets:
        return Permutations(n, n_test, permutations)
    return folds(n, n, 0, inverted=n_test > 1) if n_test in (1, n - 1) else Subsets(n, n_test, subsets)


def _subsets(n: int, size: int, most: int) -> int | None:
    """Count the subsets of that size, unless they are over `most`. math.comb takes seconds at n = 10⁶."""
    count = 1
    for i in range(min(size, n - size)):
        count = count * (n - i) // (i + 1)
        if count > most:
            return None
    return count


@dataclass(frozen=True)
class Permutations(Splitting):
    kind = "random"

    def rows(self, data: DataSets) -> Iterator[Splits]:
        for chunk in data.chunks(self.splits):
            orders = np.stack([random_orders(data.keys, p, self.n) for p in chunk], axis=1)
            yield Splits(*np.split(orders, [self.n - self.size], axis=2))


@dataclass(frozen=True)
class Subsets(Splitting):
    kind = "subsets"

    def orders(self) -> Iterator[np.ndarray]:
        """Yield the rows of each split, with the test set last."""
        for test in itertools.islice(itertools.combinations(range(self.n), self.size), self.splits):
            yield np.array([*sorted(set(range(self.n)) - set(test)), *test])

    def rows(self, data: DataSets) -> Iterator[Splits]:
        orders = self.orders()
        for chunk in data.chunks(self.splits):
            yield Splits(*np.split(np.stack([next(orders) for _ in chunk])[None], [-self.size], axis=2))


@dataclass(frozen=True)
class UnitPermutations(UnitHoldout):
    @property
    def kind(self) -> str:
        return f"{self.manner}random"

    def rows(self, data: DataSets) -> Iterator[Splits]:
        units = Units.of(data, self.group)
        size = self._tested(units.size)
        if self.stratify or not _subsets(units.size, size, self.splits):
            yield from (self._tail(Units.of(data, self.group, p)) for p in range(self.splits))
        else:
            for test in itertools.combinations(range(units.size), size):
                yield units.splits(np.isin(np.arange(units.size), test)[None, None])
