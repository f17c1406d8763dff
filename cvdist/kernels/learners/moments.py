"""The means and scatter matrix of each training set: all that least squares, the lasso and LDA need.

Their columns are the p inputs and then the targets, z in all. In a set's matrix M, M[i][j] for j ≤ i < z is
the sum of products about the means, M[z][j] is a mean, and M[z][z] is the number of rows.
"""

from typing import NamedTuple

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import Lanes, Matrix, Pointer, Row, inner, pointer
from cvdist.kernels.learners.algebra import RUN, add_products
from cvdist.kernels.learners.rows import count_rows, list_rows
from cvdist.kernels.learners.vectors import WIDTH, after, if_below, inlined, load_rows, matrix, numbers, splat
from cvdist.kernels.simd import fma, magnitude

_LEFT = 1e-2  # where subtraction leaves less of a column's scatter than this, the set is summed afresh


class Listed(NamedTuple):
    """The rows that each lane has to add."""

    data: Pointer
    width: int
    p: int
    classes: Pointer
    kinds: int
    lists: Pointer  # each lane's rows and then each lane's weights, `step` apart
    step: int
    lengths: Pointer
    origins: Pointer  # where each lane's replication starts in `data`
    starts: Pointer  # room for `load_rows`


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
    z = p + max(len(classes), 1)
    step = lists.shape[1]
    small = matrix(work, 2)
    at = pointer(lists)
    shift = small[0]
    source = small[1]
    weight = small[2]
    afresh = small[3]
    counts = after(at, 2 * WIDTH * step)
    lengths = after(at, (2 * WIDTH + 1) * step)
    origins = after(lengths, WIDTH)
    starts = after(lengths, 2 * WIDTH)
    listed = Listed(
        pointer(data), width, p, pointer(classes), len(classes), at, step, lengths, origins, starts
    )
    for group in range((len(design) + WIDTH - 1) // WIDTH):
        M = matrix(out, group)
        again = True
        afresh[0] = splat(0.0 if len(places) else 1.0)
        while again:
            for i in range(z + 1):
                for j in range(i + 1):
                    M[i][j] = splat(0.0)
            for lane in range(WIDTH):
                s = min(group * WIDTH + lane, len(design) - 1)
                own = after(pointer(design), s * design.shape[1])
                rows = after(at, lane * step)
                base = np.int64(count_rows(own, design.shape[1], n, counts) and not numbers(afresh)[lane])
                lengths[lane] = list_rows(counts, n, base, rows, after(rows, WIDTH * step))
                origins[lane] = owners[s] * n * width
                if base:
                    _copy_lane(matrix(wholes, places[s] // WIDTH), places[s] % WIDTH, M, lane, z, shift)
                else:  # measured from one of its own rows, a constant column is exactly 0
                    for j in range(z):
                        is_indicator = j >= p and len(classes) > 0
                        numbers(shift)[j * WIDTH + lane] = (
                            0.0 if is_indicator else data[owners[s], rows[0], j]
                        )
            for j in range(z):
                source[j] = M[j][j]
            _add_rows(M, z, listed, shift, matrix(work, 0), matrix(work, 1), weight)
            afresh[1] = _centre(M, z, shift, source)
            again = False
            for lane in range(WIDTH):
                if numbers(afresh)[WIDTH + lane] and not numbers(afresh)[lane]:
                    numbers(afresh)[lane] = 1.0
                    again = True


@inlined
def _add_rows(
    M: Matrix, z: int, listed: Listed, shift: Row, rows: Matrix, weighted: Matrix, weight: Row
) -> None:
    """Add their weighted products about `shift`, a run of rows at a time."""
    p = listed.p
    lists = listed.lists
    step = listed.step
    longest = 0
    for lane in range(WIDTH):
        longest = max(longest, listed.lengths[lane])
    for first in range(0, longest, RUN):
        count = min(RUN, longest - first)
        for r in range(count):
            for lane in range(WIDTH):
                has = first + r < listed.lengths[lane]
                at = lane * step + (first + r if has else 0)
                listed.starts[lane] = listed.origins[lane] + lists[at] * listed.width
                numbers(weight)[lane] = lists[WIDTH * step + at] if has else 0
            row = rows[r]
            scaled = weighted[r]
            load_rows(listed.data, listed.starts, p + 1, row)
            y = row[p]
            for c in range(listed.kinds):
                row[p + c] = if_below(magnitude(y - listed.classes[c]), 0.5, 1.0, 0.0)
            for j in range(z):
                row[j] = row[j] - shift[j]
                scaled[j] = row[j] * weight[0]
            row[z] = splat(1.0)
            scaled[z] = weight[0]
        add_products(M, z + 1, weighted, rows, np.int64(0), count)


@inner
def _copy_lane(whole: Matrix, place: int, M: Matrix, lane: int, z: int, shift: Row) -> None:
    for i in range(z):
        source = after(numbers(whole[i]), place)
        target = after(numbers(M[i]), lane)
        for j in range(i + 1):
            target[j * WIDTH] = source[j * WIDTH]
        numbers(shift)[i * WIDTH + lane] = numbers(whole[z])[i * WIDTH + place]
    numbers(M[z])[z * WIDTH + lane] = numbers(whole[z])[z * WIDTH + place]


@inner
def _centre(M: Matrix, z: int, shift: Row, source: Row) -> Lanes:
    """Turn sums about `shift` into moments. Return 1 where too little of `source` is left."""
    sums = M[z]
    share = 1.0 / M[z][z]
    lost = splat(0.0)
    for i in range(z - 1, -1, -1):
        row = M[i]
        mean = sums[i] * share
        for j in range(i + 1):
            row[j] = fma(-mean, sums[j], row[j])
        sums[i] = shift[i] + mean
        lost = if_below(_LEFT * source[i] - 1e-300, row[i], lost, 1.0)
    return lost
