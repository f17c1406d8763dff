"""The means and scatter matrix of each design set: all that least squares, the lasso and LDA need.

Their columns are the p inputs and then the targets, z in all. In a set's matrix M, M[i][j] for j ≤ i < z is
the sum of products about the means, M[z][j] is a mean, and M[z][z] is the number of rows.
"""

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import Lanes, Matrix, Row, inner, pointer
from cvdist.kernels.learners.algebra import RUN, add_products
from cvdist.kernels.learners.rows import count_rows, list_rows
from cvdist.kernels.learners.vectors import WIDTH, after, if_below, load_rows, matrix, numbers, splat
from cvdist.kernels.simd import fma, magnitude

_LEFT = 1e-2  # where subtraction leaves less of a column's scatter than this, the set is summed afresh


@kernel
def fill_moments(
    data: np.ndarray,
    p: int,
    classes: np.ndarray,
    owners: np.ndarray,
    design: np.ndarray,
    wholes: np.ndarray,
    places: np.ndarray,
    work: np.ndarray,
    lists: np.ndarray,
    out: np.ndarray,
) -> None:
    """The targets are y, or else an indicator for each of `classes`.

    A set that has most of its replication's rows starts from their moments, which are number places[set] of
    `wholes`, and takes out the others. Without `places`, none does.
    """
    _, n, width = data.shape
    z, step = p + max(len(classes), 1), lists.shape[1]
    rows, weighted, small = matrix(work, 0), matrix(work, 1), matrix(work, 2)
    shift, source, weight, afresh = small[0], small[1], small[2], small[3]
    counts, lengths = after(pointer(lists), 2 * WIDTH * step), after(pointer(lists), (2 * WIDTH + 1) * step)
    starts = after(lengths, WIDTH)
    for group in range((len(design) + WIDTH - 1) // WIDTH):
        M, again = matrix(out, group), True
        afresh[0] = splat(0.0 if len(places) else 1.0)
        while again:
            longest = 0
            for i in range(z + 1):
                for j in range(i + 1):
                    M[i][j] = splat(0.0)
            for lane in range(WIDTH):
                s = min(group * WIDTH + lane, len(design) - 1)
                own, listed = after(pointer(design), s * design.shape[1]), after(pointer(lists), lane * step)
                base = np.int64(count_rows(own, design.shape[1], n, counts) and not numbers(afresh)[lane])
                lengths[lane] = list_rows(counts, n, base, listed, after(listed, WIDTH * step))
                longest = max(longest, lengths[lane])
                if base:
                    _copy_lane(matrix(wholes, places[s] // WIDTH), places[s] % WIDTH, M, lane, z, shift)
                else:  # measured from one of its own rows, a constant column is exactly 0
                    for j in range(z):
                        numbers(shift)[j * WIDTH + lane] = data[owners[s], listed[0], j] if j <= p else 0.0
                    if len(classes):
                        numbers(shift)[p * WIDTH + lane] = 0.0
            for j in range(z):
                source[j] = M[j][j]
            for first in range(0, longest, RUN):
                count = min(RUN, longest - first)
                for r in range(count):
                    for lane in range(WIDTH):
                        s, has = min(group * WIDTH + lane, len(design) - 1), first + r < lengths[lane]
                        at = first + r if has else 0
                        starts[lane] = (owners[s] * n + lists[lane, at]) * width
                        numbers(weight)[lane] = lists[WIDTH + lane, at] if has else 0
                    row, scaled = rows[r], weighted[r]
                    load_rows(pointer(data), starts, p + 1, row)
                    y = row[p]
                    for c in range(len(classes)):
                        row[p + c] = if_below(magnitude(y - classes[c]), 0.5, 1.0, 0.0)
                    for j in range(z):
                        row[j] = row[j] - shift[j]
                        scaled[j] = row[j] * weight[0]
                    row[z], scaled[z] = splat(1.0), weight[0]
                add_products(M, z + 1, weighted, rows, np.int64(0), count)
            afresh[1], again = _centre(M, z, shift, source), False
            for lane in range(WIDTH):
                if numbers(afresh)[WIDTH + lane] and not numbers(afresh)[lane]:
                    numbers(afresh)[lane], again = 1.0, True


@inner
def _copy_lane(whole: Matrix, place: int, M: Matrix, lane: int, z: int, shift: Row) -> None:
    for i in range(z):
        source, target = after(numbers(whole[i]), place), after(numbers(M[i]), lane)
        for j in range(i + 1):
            target[j * WIDTH] = source[j * WIDTH]
        numbers(shift)[i * WIDTH + lane] = numbers(whole[z])[i * WIDTH + place]
    numbers(M[z])[z * WIDTH + lane] = numbers(whole[z])[z * WIDTH + place]


@inner
def _centre(M: Matrix, z: int, shift: Row, source: Row) -> Lanes:
    """From sums about `shift` to moments. Returns 1 where too little of `source` is left."""
    sums, share, lost = M[z], 1.0 / M[z][z], splat(0.0)
    for i in range(z - 1, -1, -1):
        row, mean = M[i], sums[i] * share
        for j in range(i + 1):
            row[j] = fma(-mean, sums[j], row[j])
        sums[i] = shift[i] + mean
        lost = if_below(_LEFT * source[i] - 1e-300, row[i], lost, 1.0)
    return lost
