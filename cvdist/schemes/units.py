"""What `stratify` and `group` do: a scheme's rule is applied to units, which are rows or whole groups."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvdist.kernels.random import permutations
from cvdist.kernels.splits import GROUP_ORDER, ROUNDING, by_first_appearance, rows_where, uniforms
from cvdist.schemes.data import DataSets, Splits
from cvdist.schemes.splitting import NoSuchSplit, Splitting


@dataclass(frozen=True)
class OverUnits(Splitting):
    """A splitting whose test sets follow from the data, or are scattered over it."""

    stratify: bool = False
    group: bool = False

    @property
    def manner(self) -> str:
        """The first words of its kind."""
        stratified = "stratified " if self.stratify else ""
        grouped = "grouped " if self.group else ""
        return stratified + grouped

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
    permutation: int | None = None  # which of the replication's random orders it is, if it is one

    @classmethod
    def of(cls, data: DataSets, group: bool, permutation: int | None = None) -> "Units":
        count = int(data.groups().max()) + 1 if group else data.n
        if count < 2:
            raise NoSuchSplit("all rows are of one group, which cannot be on both sides. Raise n.")
        if permutation is not None:
            return cls(data, permutations(data.keys, permutation, count), group, permutation)
        if not group:
            return cls(data, np.broadcast_to(data.order(), (len(data), count)).copy(), group)
        # Among mixed rows the large groups tend to appear first, so the small ones would be tested on.
        order = np.tile(np.arange(count), (len(data), 1))
        are_mixed = (np.diff(data.groups(), axis=1) < 0).any(axis=1)
        order[are_mixed] = permutations(data.keys[are_mixed], GROUP_ORDER, count)
        return cls(data, order, group)

    def rounding(self) -> np.ndarray:
        """Draw for each data set the uniform number that rounds the strata's shares in this order."""
        place = 0 if self.permutation is None else 1 + self.permutation
        return uniforms(self.data.keys, ROUNDING + place)

    @property
    def size(self) -> int:
        return self.order.shape[1]

    def places(self) -> np.ndarray:
        """Give for each row the position of its group in the order."""
        return np.take_along_axis(np.argsort(self.order, axis=1), self.data.groups(), axis=1)

    def strata(self) -> np.ndarray:
        """Give each unit's stratum, numbered as they first appear. A group has that of most of its rows."""
        strata = self.data.strata()
        if self.are_groups:
            counts = np.zeros((*self.order.shape, strata.max() + 1), np.int64)
            np.add.at(counts, (np.arange(len(strata))[:, None], self.data.groups(), strata), 1)
            strata = counts.argmax(axis=2)
        return by_first_appearance(np.take_along_axis(strata, self.order, axis=1))

    def splits(self, tested: np.ndarray) -> Splits:
        """Make splits from a mask (data set or 1, split, unit) of the places in the order to test on."""
        order = self.order
        if self.are_groups:
            tested = np.take_along_axis(tested, self.places()[:, None], axis=2)
            order = np.tile(np.arange(self.data.n), (len(order), 1))
        return Splits(chosen_rows(~tested, order), chosen_rows(tested, order))


def chosen_rows(chosen: np.ndarray, order: np.ndarray | None = None) -> np.ndarray:
    """List the rows that a mask (data set, split, row) picks, from `order` or else in their own order."""
    if order is None:
        order = np.tile(np.arange(chosen.shape[2]), (len(chosen), 1))
    width = int(np.count_nonzero(chosen, axis=2).max())
    mask = np.require(np.broadcast_to(chosen, (len(order), *chosen.shape[1:])), bool, ["C", "W"])
    return rows_where(mask, order, width)
