"""An exact quantile of values that pass by once, in memory that grows as the root of their count.

Replications come in random order, so the quantile of the first ones is near that of all. Only the values
around it are kept, and the others are counted (Munro and Paterson 1980).
"""

import math
from typing import NamedTuple

import numpy as np

from cvdist.kernels.moments import GROUPS

_Z = 1.96
_SPARE = 4096  # values that are gathered before a window is narrowed again

# A Hadamard matrix. Its first row is all groups, and each other row marks a balanced half of them with 1.
_SIGNS = np.array([[(-1) ** (row & group).bit_count() for group in range(GROUPS)] for row in range(GROUPS)])


class MissedError(Exception):
    """The quantile has left the values that were kept, as it can if they come in some order."""


class Estimate(NamedTuple):
    """A statistic of one cell."""

    value: float
    se: float
    groups: np.ndarray  # (group,): values whose mean varies as it does, for paired errors
    is_rough: bool  # too few values lie beyond it for a sure error


def reach_for(count: int) -> int:
    """Give the ranks to keep on each side: twelve standard deviations of the median's rank."""
    return 6 * math.isqrt(count) + GROUPS


class Window:
    """The values within `reach` ranks of a quantile, each with its group. Equal ones are kept once."""

    def __init__(self, level: float, reach: int) -> None:
        self._level = level
        self._reach = reach
        self._lowest = -math.inf
        self._highest = math.inf
        self._below = np.zeros(GROUPS)  # how many values of each group are under the window
        self._above = np.zeros(GROUPS)
        self._values = np.empty(0)
        self._groups = np.empty(0, np.int64)
        self._counts = np.empty(0)

    def add(self, values: np.ndarray, groups: np.ndarray) -> None:
        """Take finite values, with the group of each."""
        self._keep(values, groups, np.ones(len(values)))
        if len(self._values) > 2 * self._reach + _SPARE:
            self._narrow()

    def estimate(self) -> Estimate:
        """Give the quantile as NumPy and R do by default, by interpolating between two values."""
        self._narrow()
        if not self._counts.size:
            return Estimate(math.nan, math.nan, np.full(GROUPS, np.nan), is_rough=False)
        quantiles = np.array([self._quantile(signs > 0) for signs in _SIGNS])
        value = float(quantiles[0])
        if self._sizes.sum() < 2:
            return Estimate(value, math.nan, np.full(GROUPS, np.nan), is_rough=True)
        # Balanced half-samples. For a mean, this would give back the groups' own means.
        groups = value + np.nan_to_num(quantiles - value) @ _SIGNS
        se, is_rough = self._error(value)
        return Estimate(value, se, groups, is_rough)

    @property
    def _sizes(self) -> np.ndarray:
        return self._below + np.bincount(self._groups, self._counts, GROUPS) + self._above

    def _error(self, value: float) -> tuple[float, bool]:
        """Give the standard error from the order statistics that bound a 95% interval, and if any is cut."""
        size = self._sizes.sum()
        centre = self._level * (size - 1)
        spread = math.sqrt(size * self._level * (1 - self._level))  # the standard deviation of its rank
        wanted = centre + np.array([-_Z, _Z]) * spread
        ranks = wanted.clip(0, size - 1)
        low, high = (self._at(rank, np.ones(GROUPS, bool)) for rank in ranks)
        se = spread * (high - low) / (ranks[1] - ranks[0])
        if self._counts[self._values == value].sum() > 1:  # among ties, it can only jump the whole way
            se = max(se, (value - low) / _Z, (high - value) / _Z)
        return float(se), bool((ranks != wanted).any())

    def _quantile(self, is_member: np.ndarray) -> float:
        """Give the quantile of some of the groups."""
        size = self._sizes[is_member].sum()
        return self._at(self._level * (size - 1), is_member) if size else math.nan

    def _at(self, rank: float, is_member: np.ndarray) -> float:
        """Give the value at a rank, from 0, among some of the groups."""
        below = self._below[is_member].sum()
        counted = below + (self._counts * is_member[self._groups]).cumsum()
        if math.floor(rank) < below or math.ceil(rank) >= counted[-1]:
            raise MissedError
        under, over = self._values[np.searchsorted(counted, [math.floor(rank), math.ceil(rank)], "right")]
        return float(under + (over - under) * (rank % 1))

    def _keep(self, values: np.ndarray, groups: np.ndarray, counts: np.ndarray) -> None:
        is_below = values < self._lowest
        is_above = values > self._highest
        self._below += np.bincount(groups[is_below], counts[is_below], GROUPS)
        self._above += np.bincount(groups[is_above], counts[is_above], GROUPS)
        is_inside = ~(is_below | is_above)
        self._values = np.concatenate([self._values, values[is_inside]])
        self._groups = np.concatenate([self._groups, groups[is_inside]])
        self._counts = np.concatenate([self._counts, counts[is_inside]])

    def _narrow(self) -> None:
        """Sort the kept values, join equal ones, and give up those that are out of reach."""
        if not self._counts.size:
            return
        centre = self._level * self._sizes.sum() - self._below.sum()
        pairs, places = np.unique(self._values + 1j * self._groups, return_inverse=True)
        counts = np.bincount(places, self._counts)
        first, last = np.searchsorted(counts.cumsum(), [centre - self._reach, centre + self._reach])
        if first > 0:
            self._lowest = pairs.real[min(first, len(pairs) - 1)]
        if last < len(pairs) - 1:
            self._highest = pairs.real[last]
        self._values = self._values[:0]
        self._groups = self._groups[:0]
        self._counts = self._counts[:0]
        self._keep(pairs.real, pairs.imag.astype(np.int64), counts)
