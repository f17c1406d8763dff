"""Where a learning curve crosses its goal, from noisy values at a few n."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyvander

_Z = 1.96


class Reading(NamedTuple):
    """The goal's statistic at one n."""

    n: int
    replications: int
    margin: float  # by how much it meets the goal. NaN where it has no value that can be trusted.
    se: float
    reason: str | None = None  # why it has none
    is_beyond: bool = False  # whether that holds for every larger n too


class Crossing(NamedTuple):
    """The smallest n that meets the goal, with its 95% range."""

    n: int
    low: int
    high: int


def crossing(readings: Sequence[Reading], first: int, last: int) -> Crossing:
    """Fit a parabola in log n to some readings, and find where it and its 95% band reach the goal.

    The answer is known to lie from `first` to `last`. Values at different n are independent. They are
    weighted by their replications, since a weight from a value's own error would follow its noise.
    """
    n, replications, margin, se = np.array([reading[:4] for reading in readings]).T
    centre = np.average(np.log(n), weights=replications)
    degree = min(len(readings) - 1, 2)
    design = polyvander(np.log(n) - centre, degree)  # (reading, coefficient)
    root = np.sqrt(replications)
    solver = np.linalg.pinv(design * root[:, None]) * root  # (coefficient, reading)
    coefficients = solver @ margin
    covariance = (solver * se**2) @ solver.T

    # A curve that is not smooth, as where folds are uneven, leaves residuals beyond the errors.
    freedom = len(readings) - degree - 1
    if freedom:
        misfit = np.sum(((margin - design @ coefficients) / se) ** 2) / freedom
        covariance *= max(misfit, 1)

    sizes = np.arange(first, last + 1)
    at = polyvander(np.log(sizes) - centre, degree)  # (size, coefficient)
    curve = at @ coefficients
    band = _Z * np.sqrt(np.maximum(np.sum((at @ covariance) * at, axis=1), 0))
    best = _first(sizes, curve >= 0)
    low = _first(sizes, curve + band >= 0)
    unsure = sizes[curve - band < 0]
    high = min(int(unsure.max()) + 1, last) if unsure.size else first
    return Crossing(best, low, max(high, best))


def _first(sizes: np.ndarray, is_met: np.ndarray) -> int:
    return int(sizes[is_met.argmax()] if is_met.any() else sizes[-1])
