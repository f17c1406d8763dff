"""Means and shares of some cells, with their standard errors and their flags."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvdist.kernels import moments as m
from cvdist.statistics.sums import TERM

DOMINANT_SHARE = 0.1
DOMINANT_FROM = 1000  # in a smaller cell, one replication can carry that share by plain chance
SKEWED_SHARE = 0.2  # about where ± 1.96 standard errors begins to hold the truth under 93% of the time
OVERFLOWS = 1e140  # squares of larger values may sum to infinity, which would hide their share
RARE = 15  # with fewer events, ± 1.96 standard errors holds the truth under 92% of the time
_OF_NONE = 1.5  # with no event in R replications, the share is below 3/R with 95% confidence


class Values(NamedTuple):
    value: np.ndarray
    se: np.ndarray
    dominated: np.ndarray  # one replication carries the value
    skewed: np.ndarray  # one replication carries the error


@dataclass(frozen=True)
class Moments:
    """Some cells' sums, with what the statistics need to know of those cells. Results are (cell, group)."""

    sums: np.ndarray
    terms: tuple[str, ...]
    is_holdout: np.ndarray  # (cell, 1)
    best_risk: float  # G*, or NaN
    true_index: int | None
    groups: "Moments | None" = None  # the same cells by group, where these are all groups in one

    @functools.cached_property
    def count(self) -> np.ndarray:
        """NaN where there is no replication, so that every statistic is too."""
        return np.where(self.sums[:, m.COUNT] > 0, self.sums[:, m.COUNT], np.nan)

    @property
    def candidates(self) -> int:
        return self.sums.shape[1] - m.SELECTED - len(TERM) * len(self.terms)

    def mean(self, feature: int) -> Values:
        return self._mean(self.count, *(self.sums[:, row + feature] for row in (m.MEAN, m.M2, m.LARGEST)))

    def term(self, name: str) -> Values:
        """The mean over the replications that have a value; NaN where the store lacks these sums."""
        return self._mean(*self.rows_of(name))

    def rows_of(self, term: str) -> np.ndarray:
        if term not in self.terms:
            return np.full((len(TERM), *self.count.shape), np.nan)
        first = m.SELECTED + self.candidates + len(TERM) * self.terms.index(term)
        return self.sums[:, first : first + len(TERM)].swapaxes(0, 1)

    def share(self, term: str) -> Values:
        count, mean, _, _ = self.rows_of(term)
        return _share(np.round(mean * count), count, can_vary=True)

    def selected(self, first: int | None, last: int | None) -> Values:
        """How often one of the candidates first…last is selected."""
        if first is None or last is None or last >= self.candidates:
            return _share(np.nan * self.count, self.count, False)
        hits = self.sums[:, m.SELECTED + first : m.SELECTED + last + 1].sum(axis=1)
        return _share(hits, self.count, can_vary=last - first + 1 < self.candidates)

    def dominates(self, largest: np.ndarray, total: np.ndarray) -> np.ndarray:
        return ((largest > DOMINANT_SHARE * total) & (self.count >= DOMINANT_FROM)) | (largest > OVERFLOWS)

    def skews(self, farthest: np.ndarray, squares: np.ndarray) -> np.ndarray:
        return (farthest**2 > SKEWED_SHARE * squares) & (squares > 0) & (self.count >= DOMINANT_FROM)

    def _mean(self, count: np.ndarray, mean: np.ndarray, m2: np.ndarray, largest: np.ndarray) -> Values:
        count = np.where(count > 0, count, np.nan)
        # Σx²/max|x| never exceeds Σ|x|. It stands in where values of both signs cancel in the sum.
        total = np.fmax(np.abs(mean) * count, (m2 + count * mean * mean) / largest)
        se, skewed = np.sqrt(m2 / (count - 1) / count), self.skews(largest - np.abs(mean), m2)
        return Values(mean + 0 * count, se, self.dominates(largest, total), skewed)


def _share(hits: np.ndarray, count: np.ndarray, can_vary: bool) -> Values:
    p = hits / count
    se = np.sqrt(p * (1 - p) / (count - 1))
    return Values(p, np.where(can_vary & (se == 0), _OF_NONE / count, se), *np.zeros((2, *p.shape), bool))
