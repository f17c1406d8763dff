"""A batch's rows as the kernels hold them, and linear functions of them.

`data` is (replication, row, column): the p inputs, the target, and zeros up to a multiple of WIDTH. A set is
a list of row numbers, which ends at its first −1.
"""

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import Lanes, Pointer, inner, pointer
from cvdist.kernels.learners.vectors import WIDTH, after, if_below, load_rows, matrix, numbers, splat
from cvdist.kernels.simd import fma

_EPSILON = float(np.finfo(float).eps)


@kernel
def find_classes(codes: np.ndarray, owners: np.ndarray, design: np.ndarray, present: np.ndarray) -> None:
    """present[set, class] becomes True where the set has a row of that class."""
    for s in range(len(design)):
        missing = present.shape[1]
        for i in range(design.shape[1]):
            if design[s, i] < 0 or not missing:
                break
            code = codes[owners[s], design[s, i]]
            missing -= not present[s, code]
            present[s, code] = True


@kernel
def fill_linear(
    data: np.ndarray,
    owners: np.ndarray,
    sets: np.ndarray,
    weights: np.ndarray,
    work: np.ndarray,
    starts: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[s, f, i] is function weights[s, f] at row sets[s, i]. The last weight is the intercept."""
    _, n, width = data.shape
    functions = weights.shape[1]
    p = weights.shape[2] - 1
    length = sets.shape[1]
    x = matrix(work, 0)[0]
    sums = matrix(work, 0)[1]
    for s in range(len(sets)):
        own = after(pointer(weights), s * functions * (p + 1))
        last = functions - 1
        for first in range(0, length, WIDTH):
            count = min(WIDTH, length - first)
            for lane in range(WIDTH):
                starts[lane] = (owners[s] * n + max(sets[s, first + min(lane, count - 1)], 0)) * width
            load_rows(pointer(data), pointer(starts), p, x)
            for f in range(0, functions, 4):  # four sums at once, as each must wait for its last addition
                w0 = after(own, f * (p + 1))
                w1 = after(own, min(f + 1, last) * (p + 1))
                w2 = after(own, min(f + 2, last) * (p + 1))
                w3 = after(own, min(f + 3, last) * (p + 1))
                s0 = splat(w0[p])
                s1 = splat(w1[p])
                s2 = splat(w2[p])
                s3 = splat(w3[p])
                for j in range(p):
                    s0 = fma(x[j], w0[j], s0)
                    s1 = fma(x[j], w1[j], s1)
                    s2 = fma(x[j], w2[j], s2)
                    s3 = fma(x[j], w3[j], s3)
                sums[0] = s0
                sums[1] = s1
                sums[2] = s2
                sums[3] = s3
                for k in range(min(4, functions - f)):
                    place = after(pointer(out), (s * functions + f + k) * length + first)
                    for lane in range(WIDTH):
                        if lane < count:
                            place[lane] = numbers(sums)[k * WIDTH + lane]


@inner
def count_rows(rows: Pointer, length: int, n: int, counts: Pointer) -> bool:
    """Whether the set differs from all rows in fewer rows than half of its own."""
    for i in range(n):
        counts[i] = 0
    for i in range(length):
        if rows[i] < 0:
            break
        counts[rows[i]] += 1
    balance = 0
    for i in range(n):
        balance += (counts[i] != 0) - 2 * (counts[i] != 1)
    return balance > 0


@inner
def list_rows(counts: Pointer, n: int, base: int, rows: Pointer, weights: Pointer) -> int:
    """The rows whose count is not `base`, and by how much."""
    length = 0
    for i in range(n):
        rows[length] = i
        weights[length] = counts[i] - base
        length += counts[i] != base
    return length


@inner
def scaler_variance(scatter: Lanes, mean: Lanes, count: Lanes) -> Lanes:
    """The square of what StandardScaler divides by: 1 for a column that is constant within rounding."""
    variance = scatter / count
    rounding = count * mean * _EPSILON
    return if_below(rounding * rounding, variance, variance, 1.0)
