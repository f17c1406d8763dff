"""Means and shares of some cells, with their standard errors."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvdist.kernels import moments as m
from cvdist.statistics import tails
from cvdist.statistics.sums import TERM

DOMINANT_FROM = tails.FULL_COUNT  # from this count on, the checks of a tail have their full power
_ERROR_OF_NO_EVENT = 1.5  # with no event in R replications, the share is below 3/R with 95% confidence


class Values(NamedTuple):
    """A statistic in some cells."""

    value: np.ndarray
    se: np.ndarray
    dominated: np.ndarray  # a few replications carry the value, and the error does not hold
    skewed: np.ndarray  # one replication carries the error


class TermSums(NamedTuple):
    """The sums of one quantity, over the replications that have a value of it."""

    size: np.ndarray  # how many do
    mean: np.ndarray
    squares: np.ndarray  # centred
    largest: np.ndarray  # in absolute value


@dataclass(frozen=True)
class Moments:
    """Some cells' sums, with what the statistics need to know of those cells. Results are (cell, group)."""

    sums: np.ndarray
    terms: tuple[str, ...]
    is_holdout: np.ndarray  # (cell, 1)
    best_risk: float  # G*, or NaN
    true_index: int | None
    drawn_share: float = 0.0  # n/N, where a sample is drawn from a table of N rows without replacement
    has_unknown_noise: bool = False  # whether `risk` has a sampling error whose variance is not recorded
    groups: "Moments | None" = None  # the same cells by group, where these are all groups in one

    @functools.cached_property
    def count(self) -> np.ndarray:
        """The replications that succeeded. It is NaN where there is none, so that every statistic is too."""
        return np.where(self.sums[:, m.COUNT] > 0, self.sums[:, m.COUNT], np.nan)

    @property
    def candidates(self) -> int:
        return self.sums.shape[1] - m.SELECTED - len(TERM) * len(self.terms)

    def feature_sums(self, feature: int) -> TermSums:
        """The sums of one of the features that every cell has."""
        return TermSums(self.count, *(self.sums[:, row + feature] for row in (m.MEAN, m.M2, m.LARGEST)))

    def term_sums(self, term: str) -> TermSums:
        """The sums of a further term. They are NaN where the store lacks them."""
        if term not in self.terms:
            return TermSums(*np.full((len(TERM), *self.count.shape), np.nan))
        first = m.SELECTED + self.candidates + len(TERM) * self.terms.index(term)
        return TermSums(*self.sums[:, first : first + len(TERM)].swapaxes(0, 1))

    def mean(self, feature: int) -> Values:
        """The mean of one of the features that every cell has."""
        maxima = self.groups.feature_sums(feature).largest if self.groups else None
        is_square = feature not in (m.ESTIMATE, m.RISK, m.RISK_REFIT)
        return _mean(self.feature_sums(feature), maxima, power=2 if is_square else 1)

    def term(self, name: str) -> Values:
        """The mean of a further term, over the replications that have a value."""
        maxima = self.groups.term_sums(name).largest if self.groups else None
        return _mean(self.term_sums(name), maxima, power=1)

    def share(self, term: str) -> Values:
        """The mean of a further term that is 0 or 1."""
        sums = self.term_sums(term)
        return share_of(np.round(sums.mean * sums.size), sums.size, can_vary=True)

    def share_or_mean(self, term: str) -> Values:
        """The mean of a further term, as a share in the cells where it is only 0 or 1."""
        sums = self.term_sums(term)
        is_binary = (sums.largest <= 1) & np.isclose(sums.squares, sums.size * sums.mean * (1 - sums.mean))
        pairs = zip(self.share(term), self.term(term), strict=True)
        return Values(*(np.where(is_binary, share, mean) for share, mean in pairs))

    def selected(self, first: int | None, last: int | None) -> Values:
        """How often one of the candidates first…last is selected."""
        if first is None or last is None or last >= self.candidates:
            return share_of(np.nan * self.count, self.count, can_vary=False)
        hits = self.sums[:, m.SELECTED + first : m.SELECTED + last + 1].sum(axis=1)
        return share_of(hits, self.count, can_vary=last - first + 1 < self.candidates)


def _mean(sums: TermSums, maxima: np.ndarray | None, power: int) -> Values:
    count = np.where(sums.size > 0, sums.size, np.nan)
    # Σx²/max|x| never exceeds Σ|x|. It stands in where values of both signs cancel in the sum.
    total = np.fmax(np.abs(sums.mean) * count, (sums.squares + count * sums.mean**2) / sums.largest)
    farthest = sums.largest - np.abs(sums.mean)
    dominated = tails.dominates(sums.largest, total, count)
    if maxima is not None:
        dominated |= tails.is_heavy(maxima, count, farthest**2 / sums.squares, power)
    return Values(
        value=np.where(count > 0, sums.mean, np.nan),
        se=np.sqrt(sums.squares / (count - 1) / count),
        dominated=dominated,
        skewed=tails.skews(farthest, sums.squares, count),
    )


def share_of(hits: np.ndarray, count: np.ndarray, can_vary: bool) -> Values:
    """Give a share with its binomial error. One of 0 or 1 is not certain, if it `can_vary`."""
    share = hits / count
    se = np.sqrt(share * (1 - share) / (count - 1))
    se = np.where(can_vary & (se == 0), _ERROR_OF_NO_EVENT / count, se)
    never = np.zeros(share.shape, bool)
    return Values(share, se, never, never)
