"""Least squares and ridge regression, from moments."""

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import pointer
from cvdist.kernels.learners.algebra import factor, solve
from cvdist.kernels.learners.rows import scaler_variance
from cvdist.kernels.learners.vectors import WIDTH, after, if_below, matrix, splat, store_rows
from cvdist.kernels.simd import fma


@kernel
def fill_ridge(
    moments: np.ndarray,
    centred: bool,
    scaled: bool,
    intercept: bool,
    signs: bool,
    penalties: np.ndarray,
    columns: np.ndarray,
    limit: float,
    cutoff: float,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[set, candidate, target] is the weights of the inputs as they came, and then the intercept.

    A candidate has a penalty, and a rising list of columns that ends at −1. With `signs` a target t stands
    for 2t − 1. The intercept is NaN where rounding is magnified by over `limit`, or where a singular value
    may be under `cutoff` times the largest.
    """
    _, candidates, targets, size = out.shape
    p = size - 1
    A = matrix(work, 0)
    small = matrix(work, 1)
    z = p + targets
    variances = small[0]
    scales = small[1]
    x = small[2]
    weights = small[3]
    gain, offset = (2.0, -1.0) if signs else (1.0, 0.0)
    for group in range(len(out) // WIDTH):
        M = matrix(moments, group)
        means = M[z]
        count = M[z][z]
        uncentred = splat(0.0) if centred else count
        for j in range(p):
            variances[j] = scaler_variance(M[j][j], means[j], count) if scaled else splat(1.0)
        for c in range(candidates):
            own = after(pointer(columns), c * size)
            used = np.int64(0)
            trace = splat(0.0)
            while own[used] >= 0:
                i = own[used]
                row = A[used]
                source = M[i]
                mean = uncentred * means[i]
                for k in range(used + 1):
                    row[k] = fma(mean, means[own[k]], source[own[k]])
                trace = trace + row[used] / variances[i]
                row[used] = fma(penalties[c], variances[i], row[used])
                used += 1
            for k in range(used):
                floor = (1e3 * cutoff * cutoff * limit) * trace * variances[own[k]]
                scales[k] = if_below(0.0, A[k][k], A[k][k] + floor, 0.0)
                A[k][k] = if_below(A[k][k], 1e-300, 1.0, A[k][k])  # a column of zeros gets no weight
            inflation = factor(A, used, scales)
            for t in range(targets):
                level = fma(gain, means[p + t], offset)
                for k in range(used):
                    x[k] = fma(uncentred * level, means[own[k]], gain * M[p + t][own[k]])
                solve(A, used, x)
                for j in range(p):
                    weights[j] = splat(0.0)
                constant = level if intercept else splat(0.0)
                for k in range(used):
                    weights[own[k]] = x[k]
                    constant = fma(-x[k], means[own[k]] if centred else splat(0.0), constant)
                weights[p] = if_below(inflation, limit, constant, np.nan)
                first = ((group * WIDTH * candidates + c) * targets + t) * size
                store_rows(weights, size, after(pointer(out), first), candidates * targets * size)
