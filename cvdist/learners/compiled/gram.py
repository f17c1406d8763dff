"""The products of a set's columns with each other, where a replication has many rows or inputs.

BLAS finds them once for the replication. A set's are those, corrected for the rows that it lacks or repeats.
"""

from typing import NamedTuple

import numpy as np

from cvdist.learners.compiled.sets import Sets

_MANY_VALUES = 1 << 18  # in a replication, from which fewer than four are fitted at a time
_MOST_WIDTH_A_ROW = 0.5
_LEAST_REMAINDER = 1e-6  # of a column's sum of squares, below which subtraction leaves too few digits
_VALUES_AT_ONCE = 1 << 17


def is_large(sets: Sets) -> bool:
    return sets.data.shape[1] * sets.p >= _MANY_VALUES


def is_tall(sets: Sets) -> bool:
    return sets.p <= _MOST_WIDTH_A_ROW * sets.data.shape[1]


class Gram(NamedTuple):
    """One training set as an estimator's solver sees it, after any scaler and centring."""

    products: np.ndarray  # of the inputs and then the targets
    means: np.ndarray  # what was taken from each of those
    scales: np.ndarray  # of the inputs

    @classmethod
    def of(cls, sets: Sets, s: int, coded: np.ndarray, scaled: bool, intercept: bool) -> "Gram | None":
        """The target is y, or ±1 for each class in `coded`. Returns None if a column is lost to rounding."""
        data = sets.data[sets.owners[s], :, : sets.p + 1]
        kept = {} if sets.kept is None else sets.kept
        key = (cls, int(sets.owners[s]), tuple(coded))
        if key not in kept:
            origin = _columns(data[:: len(data) // 1000 + 1], coded)
            origin = origin[0] + (origin - origin[0]).mean(axis=0)  # so that a constant leaves exactly 0
            kept[key] = (origin, _products(data, np.ones(len(data), int), coded, origin))
        origin, whole = kept[key]
        counts = np.bincount(sets.rows[s][sets.rows[s] >= 0], minlength=len(data))
        if np.count_nonzero(counts != 1) < np.count_nonzero(counts):
            sums = whole + _products(data, counts - 1, coded, origin)
        else:
            sums = _products(data, counts, coded, origin)

        size = sums[-1, -1]
        shift = sums[-1, :-1] / size
        products = sums[:-1, :-1] - size * np.outer(shift, shift)
        if (products.diagonal() < _LEAST_REMAINDER * whole.diagonal()[:-1]).any():
            return None
        means = origin + shift
        scales = np.ones(len(means))
        if scaled:
            deviations = np.sqrt(products.diagonal()[: sets.p] / size)
            varies = deviations > size * np.abs(means[: sets.p]) * np.finfo(float).eps
            scales[: sets.p] = np.where(varies, deviations, 1.0)
        if not intercept:
            if not scaled:
                products += size * np.outer(means, means)
                means[: sets.p] = 0.0
            else:
                products[sets.p :, sets.p :] += size * np.outer(means[sets.p :], means[sets.p :])
            means[sets.p :] = 0.0
        return cls(products / np.outer(scales, scales), means, scales[: sets.p])

    def restored(self, weights: np.ndarray) -> np.ndarray:
        """Turn the solver's weights (output, input) into the weights and intercept of the original inputs."""
        p = len(self.scales)
        weights = weights / self.scales
        return np.column_stack((weights, self.means[p:] - (weights * self.means[:p]).sum(axis=1)))


def _columns(rows: np.ndarray, coded: np.ndarray) -> np.ndarray:
    return np.column_stack((rows[:, :-1], np.where(rows[:, -1:] == coded, 1.0, -1.0))) if len(coded) else rows


def _products(data: np.ndarray, times: np.ndarray, coded: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Return Σ times·zz′ over the rows, where z is a row less the origin, and then a 1."""
    width = len(origin) + 1
    total = np.zeros((width, width))
    room = np.ones((min(max(_VALUES_AT_ONCE // width, width), len(data)), width))
    for count in np.unique(times[times != 0]):
        listed = np.flatnonzero(times == count)
        for first in range(0, len(listed), len(room)):
            rows = listed[first : first + len(room)]
            piece = room[: len(rows)]
            np.subtract(_columns(data[rows], coded), origin, out=piece[:, :-1])
            total += count * (piece.T @ piece)
    return total
