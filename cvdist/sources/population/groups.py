"""Groups of rows: how alike they are in a table, and how to draw new ones."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.sparse import csr_array
from scipy.special import ndtr


def group_means(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the means by (group, column), for groups numbered from 0 with none left out."""
    members = csr_array((1 / np.bincount(groups)[groups], (groups, np.arange(len(groups)))))
    return members @ values


def likeness(groups: np.ndarray, values: np.ndarray) -> float:
    """The intraclass correlation of `values` (row, column), from a one-way analysis of variance."""
    sizes = np.bincount(groups)
    rows = len(groups)
    if not 1 < len(sizes) < rows:
        return 0.0
    means = group_means(groups, values)[groups]
    between = np.sum((means - values.mean(axis=0)) ** 2) / (len(sizes) - 1)
    within = np.sum((values - means) ** 2) / (rows - len(sizes))
    size = (rows - sizes @ sizes / rows) / (len(sizes) - 1)
    return float(np.clip((between - within) / (between + (size - 1) * within or 1), 0, 1))


class Grouping(NamedTuple):
    """Group g of a pool is its rows bounds[g] to bounds[g + 1]."""

    bounds: np.ndarray
    share: float  # of the normal draw that settles a row's outcome, how much is its group's

    def draw(self, rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """n rows of whole groups, the last cut short; their groups; and a uniform number for each."""
        chosen = rng.integers(len(self.bounds) - 1, size=n)
        sizes = self.bounds[chosen + 1] - self.bounds[chosen]
        ends = np.cumsum(sizes)
        count = int(np.searchsorted(ends, n)) + 1
        groups = np.repeat(np.arange(count), sizes[:count])
        rows = np.arange(len(groups)) + (self.bounds[chosen] + sizes - ends)[groups]
        rng.shuffle(rows[ends[count - 1] - sizes[count - 1] :])
        return rows[:n], groups[:n], _uniforms(rng, groups[:n], self.share)


def share_for(wanted: float, groups: np.ndarray, probabilities: np.ndarray) -> float:
    """Find the share at which classes miss their probabilities (class, row) as alike as `wanted`."""

    def excess(share: float) -> float:
        drawn = outcomes_at(_uniforms(np.random.default_rng(0), groups, share), probabilities)
        return likeness(groups, np.eye(len(probabilities))[drawn] - probabilities.T) - wanted

    if excess(0) >= 0 or excess(1) <= 0:
        return float(excess(0) < 0)
    return float(brentq(excess, 0, 1, xtol=1e-3))


def outcomes_at(uniforms: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return np.sum(uniforms > np.cumsum(probabilities[:-1], axis=0), axis=0)


def _uniforms(rng: np.random.Generator, groups: np.ndarray, share: float) -> np.ndarray:
    """A Gaussian copula: each row keeps its own probabilities, so new groups have new rows' risk."""
    shared = rng.standard_normal(groups[-1] + 1)
    own = rng.standard_normal(len(groups))
    return ndtr(np.sqrt(share) * shared[groups] + np.sqrt(1 - share) * own)
