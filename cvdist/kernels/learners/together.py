"""Logistic regression of two classes on many rows, for eight sets of one replication at once.

Every set starts from the fit to the whole replication, and takes Newton's steps with that fit's curvature. So
a step is two passes over rows that all the lanes share, and no lane has a matrix of its own.
"""

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import Lanes, Pointer, Row, inner, pointer
from cvdist.kernels.learners.vectors import after, exp, if_below, inlined, matrix, splat
from cvdist.kernels.simd import fma, magnitude, total

AT_ONCE = 4  # rows, whose sums do not wait for each other
WEIGHTS, RIDGE, _SLOPE = range(3)  # the rows of `terms`
TERMS = 3

_SETTLED = 1e-16  # the mean square of a step's change in the scores, weighted by the curvature
_STEPS = 50


@kernel
def fill_together(
    X: np.ndarray, y: np.ndarray, inverse: np.ndarray, counts: np.ndarray, terms: np.ndarray
) -> None:
    """Move the weights in `terms` to each lane's optimum, or make them NaN if they do not settle.

    `counts` weighs the rows of X in each lane. Its sum, like the curvature that `inverse` inverts, is that of
    a mean over the rows. The rows are a multiple of AT_ONCE.
    """
    n, q = X.shape
    vectors = matrix(terms, 0)
    weights = vectors[WEIGHTS]
    slope = vectors[_SLOPE]
    is_moving = splat(1.0)
    has_failed = splat(0.0)
    last_size = splat(np.inf)
    for _ in range(_STEPS):
        for j in range(q):
            slope[j] = vectors[RIDGE][j] * weights[j]
        for row in range(0, n, AT_ONCE):
            own_counts = after(matrix(counts, 0)[0], row)
            _add_slopes(after(pointer(X), row * q), q, after(pointer(y), row), own_counts, weights, slope)
        size = splat(0.0)
        for j in range(q):
            step = splat(0.0)
            for k in range(q):
                step = fma(inverse[j, k], slope[k], step)
            size = fma(step, slope[j], size)
            weights[j] = if_below(0.0, is_moving, weights[j] - step, weights[j])
        has_failed = if_below(size, last_size, has_failed, has_failed + is_moving)
        is_moving = if_below(size, _SETTLED, 0.0, if_below(0.0, has_failed, 0.0, is_moving))
        last_size = size
        if total(is_moving) == 0:
            break
    for j in range(q):
        weights[j] = if_below(0.0, has_failed + is_moving, np.nan, weights[j])


@inner
def _add_slopes(x: Pointer, q: int, y: Pointer, counts: Row, weights: Row, slope: Row) -> None:
    first = second = third = fourth = splat(0.0)
    for j in range(q):
        first = fma(x[j], weights[j], first)
        second = fma(x[q + j], weights[j], second)
        third = fma(x[2 * q + j], weights[j], third)
        fourth = fma(x[3 * q + j], weights[j], fourth)
    first = counts[0] * (_probability(first) - y[0])
    second = counts[1] * (_probability(second) - y[1])
    third = counts[2] * (_probability(third) - y[2])
    fourth = counts[3] * (_probability(fourth) - y[3])
    for j in range(q):
        earlier = fma(x[q + j], second, fma(x[j], first, slope[j]))
        slope[j] = fma(x[3 * q + j], fourth, fma(x[2 * q + j], third, earlier))


@inlined
def _probability(score: Lanes) -> Lanes:
    odds = exp(-magnitude(score))
    return if_below(score, 0.0, odds, 1.0) / (1.0 + odds)
