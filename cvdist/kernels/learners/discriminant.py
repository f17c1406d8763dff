"""Linear discriminant analysis, from moments whose targets are an indicator for each class."""

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import pointer
from cvdist.kernels.learners.algebra import dot, factor, solve
from cvdist.kernels.learners.vectors import WIDTH, after, if_below, log, matrix, splat, store_rows
from cvdist.kernels.simd import fma, magnitude

_WHOLE = 1.5 * 2.0**52  # adding it rounds to a whole number


@kernel
def fill_discriminant(
    moments: np.ndarray, spent: float, limit: float, work: np.ndarray, out: np.ndarray
) -> None:
    """out[set, 0, class] is the weights and intercept of that class's score.

    The pooled covariance divides by the rows less `spent`. The intercept is NaN where that matrix, or the
    spread of the classes' means, is so near to a lower rank that rounding is magnified by over `limit`.
    """
    _, _, classes, size = out.shape
    p = size - 1
    A = matrix(work, 0)
    small = matrix(work, 1)
    gaps = matrix(work, 2)
    weights = matrix(work, 3)
    z = p + classes
    scales = small[0]
    sizes = small[1]
    for group in range(len(out) // WIDTH):
        M = matrix(moments, group)
        means = M[z]
        count = M[z][z]
        for c in range(classes):
            sizes[c] = means[p + c] * count
            for j in range(p):
                gaps[c][j] = M[p + c][j] / sizes[c]
        for i in range(p):
            for j in range(i + 1):
                within = M[i][j]
                for c in range(classes):
                    within = fma(-M[p + c][i], gaps[c][j], within)
                A[i][j] = within
            # A constant is left out. Unless it is whole, scikit-learn's result rests on rounding.
            fraction = magnitude((means[i] + _WHOLE) - _WHOLE - means[i])
            scales[i] = M[i][i]
            A[i][i] = if_below(0.0, M[i][i] + fraction, A[i][i], 1.0)
        inflation = factor(A, p, scales)
        spread = splat(0.0)
        for c in range(classes):
            for j in range(p):
                weights[c][j] = gaps[c][j] * (count - spent)
            solve(A, p, weights[c])
        for c in range(classes):
            for d in range(c + 1):
                A[c][d] = dot(gaps[c], weights[d], p)
            spread = fma(sizes[c], A[c][c], spread)
            weights[c][p] = log(means[p + c]) - 0.5 * A[c][c] - dot(means, weights[c], p)
        for c in range(classes):
            scales[c] = 0.1 * spread / sizes[c]
        inflation = inflation + factor(A, min(classes - 1, p), scales)
        for c in range(classes):
            weights[c][p] = if_below(inflation, limit, weights[c][p], np.nan)
            store_rows(
                weights[c], size, after(pointer(out), (group * WIDTH * classes + c) * size), classes * size
            )
