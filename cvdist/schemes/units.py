"""What `stratify` and `group` do: a scheme's rule is applied to units, which are rows or whole groups."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvdist.kernels.random import permutations
from cvdist.kernels.splits import by_first_appearance, fill_parts, rows_where
from cvdist.schemes.splitting import DataSets, NoSuchSplit, Splits, Splitting


@dataclass(frozen=True)
class OverUnits(Splitting):
    """A splitting whose test sets follow from the data, or are scattered over it."""

    stratify: bool = False
    group: bool = False

    @property
    def manner(self) -> str:
        return "stratified " * self.stratify + "grouped " * self.group

    @property
    def follows_data(self) -> bool:
        return self.group

    def shapes(self, data: DataSets) -> np.ndarray:
        return data.groups().max(axis=1)


class Units(NamedTuple):
    """The units of each data set, in the order in which a rule is applied to them."""

    data: DataSets
    order: np.ndarray  # (data set, unit)
    are_groups: bool

    @classmethod
    def of(cls, data: DataSets, group: bool, permutation: int | None = None) -> "Units":
        count = int(data.groups().max()) + 1 if group else data.n
        if count < 2:
            raise NoSuchSplit("all rows are of one group, which cannot be on both sides. Raise n.")
        if permutation is None:
            return cls(data, np.tile(np.arange(count), (len(data), 1)), group)
        return cls(data, permutations(data.keys, permutation, count), group)

    @property
    def size(self) -> int:
        return self.order.shape[1]

    def places(self) -> np.ndarray:
        """For each row, the position of its group in the order."""
        return np.take_along_axis(np.argsort(self.order, axis=1), self.data.groups(), axis=1)

    def strata(self) -> np.ndarray:
        """Each unit's stratum, numbered as they first appear. A group has that of most of its rows."""
        strata = self.data.strata()
        if self.are_groups:
            counts = np.zeros((*self.order.shape, strata.max() + 1), np.int64)
            np.add.at(counts, (np.arange(len(strata))[:, None], self.data.groups(), strata), 1)
            strata = counts.argmax(axis=2)
        return by_first_appearance(np.take_along_axis(strata, self.order, axis=1))

    def splits(self, tested: np.ndarray) -> Splits:
        """From which positions in the order are tested on, of shape (data set or 1, split, unit)."""
        order = self.order
        if self.are_groups:
            tested = np.take_along_axis(tested, self.places()[:, None], axis=2)
            order = np.tile(np.arange(self.data.n), (len(order), 1))
        return Splits(chosen_rows(~tested, order), chosen_rows(tested, order))


def chosen_rows(chosen: np.ndarray, order: np.ndarray | None = None) -> np.ndarray:
    """The rows that a mask (data set, split, n) picks, from `order` (data set, n) or else in data order."""
    if order is None:
        order = np.tile(np.arange(chosen.shape[2]), (len(chosen), 1))
    width = int(np.count_nonzero(chosen, axis=2).max())
    mask = np.require(np.broadcast_to(chosen, (len(order), *chosen.shape[1:])), bool, ["C", "W"])
    return rows_where(mask, order, width)


def stratified_tail(strata: np.ndarray, size: int) -> np.ndarray:
    """A mask of `size` units: the last of each stratum, in proportion."""
    totals = _totals(strata)
    tested = _apportioned(totals, size)
    return fill_parts(strata, np.stack([totals - tested, tested], axis=2)) == 1


def stratified_folds(strata: np.ndarray, k: int) -> np.ndarray:
    """Each unit's fold. Folds keep their sizes, and a stratum's count in one is within 1 of its share.

    The strata are dealt out like cards, as by scikit-learn. Where folds differ in size, that can miss the
    share by a little more. Then each stratum is first divided between the longer and the shorter folds.
    """
    totals, n = _totals(strata), strata.shape[1]
    rows, longer = divmod(n, k)
    counts, sizes = _dealt(totals, k), rows + (np.arange(k) < longer)
    if (missed := (np.abs(n * counts - totals[..., None] * sizes) >= n).any(axis=(1, 2))).any():
        first = _apportioned(totals[missed], longer * (rows + 1))
        counts[missed] = np.dstack([_dealt(first, longer), _dealt(totals[missed] - first, k - longer)])
    return fill_parts(strata, counts)


def _totals(strata: np.ndarray) -> np.ndarray:
    sets, kinds = len(strata), strata.max() + 1
    return np.bincount((strata + kinds * np.arange(sets)[:, None]).ravel(), minlength=sets * kinds).reshape(
        sets, kinds
    )


def _dealt(totals: np.ndarray, k: int) -> np.ndarray:
    """By (data set, stratum, part): the counts when one stratum after another is dealt round k parts."""
    reached = (np.cumsum(totals, axis=1)[..., None] - np.arange(k) + k - 1) // k
    return np.diff(reached, axis=1, prepend=0)


def _apportioned(totals: np.ndarray, size: int) -> np.ndarray:
    """Each stratum's share of `size`, by largest remainders."""
    whole, remainder = np.divmod(totals * size, totals.sum(axis=1, keepdims=True))
    rank = np.argsort(np.argsort(-remainder, axis=1, kind="stable"), axis=1)
    return whole + (rank < size - whole.sum(axis=1, keepdims=True))
