"""Nearest neighbours by Euclidean distance, for eight query rows at once.

Each squared distance is tagged with its point, so a sort needs only minima and maxima. It goes on only as far
as the votes need, and training sets that have the same points and queries share it.
"""

from typing import NamedTuple

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import Lanes, Pointer, Row, inner, pointer
from cvdist.kernels.learners.algebra import dot
from cvdist.kernels.learners.rows import count_rows, scaler_variance
from cvdist.kernels.learners.vectors import (
    WIDTH,
    after,
    by_tag,
    if_below,
    inlined,
    load_rows,
    matrix,
    numbers,
    splat,
    tagged,
    vectors,
)
from cvdist.kernels.simd import fma, magnitude, root, total

PASS = 6  # how many more are sorted at a time
_FAR = 2.0**1000  # beyond any distance. Its tag is 0.
_TIED = 1e-10


class Sort(NamedTuple):
    length: int
    y: Pointer
    rest: Row  # the distances that are not yet in `nearest`
    nearest: Row
    targets: Row  # of `nearest`


@kernel
def fill_votes(
    data: np.ndarray,
    classes: np.ndarray,
    owners: np.ndarray,
    design: np.ndarray,
    asked: tuple[np.ndarray, ...],
    options: tuple[int, bool, bool, int],
    sizes: np.ndarray,
    memory: tuple[np.ndarray, ...],
    out: np.ndarray,
) -> None:
    """out[set, c, output, query] is the mean target, or each class's share, among sizes[c] neighbours.

    `asked` gives the data, owners and rows of the queries: a list for each set, or one for all. Sets go
    `sharing` at a time, which must then have one owner and one list. A vote is NaN where there are too few
    rows, or where rows that differ in their targets tie for the last place.
    """
    _, n, width = data.shape
    queries, query_owners, query_rows = asked
    p, scaled, by_distance, sharing = options
    work, room, counts, lists = memory
    _, candidates, outputs, length = out.shape
    small = matrix(work, 0)
    points = matrix(room, 0)[0]
    x = small[3]
    votes = small[4]
    gains = numbers(small[5])
    y = numbers(small[6])
    listed = pointer(lists)
    kinds = len(classes)
    starts = after(listed, n)
    for first in range(0, len(design), sharing):
        sets = min(sharing, len(design) - first)
        own = min(first, len(query_rows) - 1)
        rows = after(pointer(data), owners[first] * n * width)
        size = design.shape[1]
        count = _list_points(after(pointer(design), first * size), size, sets, n, listed, pointer(counts))
        for i in range(count):
            y[i] = rows[listed[i] * width + p]
        _place_points(vectors(rows), width, listed, pointer(counts), count, scaled, small[5], points)
        sort = Sort(count, y, small[0], small[1], small[2])
        for block in range(0, length, WIDTH):
            used = min(WIDTH, length - block)
            for lane in range(WIDTH):
                row = max(query_rows[own, block + min(lane, used - 1)], 0)
                starts[lane] = (query_owners[own] * queries.shape[1] + row) * width
            load_rows(pointer(queries), starts, p, x)
            for j in range(p):
                x[j] = x[j] * gains[j]
            _measure(x, p, numbers(points), width, count, sort.rest)
            # scikit-learn expands the square, and so rounds more.
            slack = 1e-14 * dot(x, x, p)
            done = np.int64(0)
            for s in range(sets):
                times = after(pointer(counts), s * n)
                for c in range(candidates):
                    done = _vote(
                        sort, done, times, sizes[c], by_distance, slack, pointer(classes), kinds, votes
                    )
                    place = ((first + s) * candidates + c) * outputs * length + block
                    _store(votes, outputs, used, after(pointer(out), place), length)


@inlined
def _list_points(
    designs: Pointer, length: int, sets: int, n: int, listed: Pointer, counts: Pointer
) -> np.int64:
    """A lone set's distinct rows, or all n for several sets, and how often each set has them."""
    count = np.int64(0)
    for s in range(sets):
        count_rows(after(designs, s * length), length, n, listed)
        count = np.int64(0)
        for i in range(n):
            if listed[i] or sets > 1:
                counts[s * n + count] = listed[i]
                listed[count] = i
                count += 1
    return count


@inlined
def _store(votes: Row, outputs: int, used: int, out: Pointer, step: int) -> None:
    for o in range(outputs):
        for lane in range(WIDTH):
            if lane < used:
                out[o * step + lane] = numbers(votes)[o * WIDTH + lane]


@inner
def _place_points(
    rows: Row, width: int, listed: Pointer, counts: Pointer, count: int, scaled: bool, gains: Row, points: Row
) -> None:
    """The listed rows, side by side and times StandardScaler's gains. A vector here is a run of inputs."""
    step = width // WIDTH
    for j in range(step):
        gains[j] = splat(1.0)
        if scaled:
            origin = rows[listed[0] * step + j]
            size = 0.0
            sum_so_far = splat(0.0)
            squares = splat(0.0)
            for i in range(count):
                value = rows[listed[i] * step + j] - origin
                size = size + counts[i]
                sum_so_far = fma(counts[i], value, sum_so_far)
                squares = fma(counts[i] * value, value, squares)
            mean = sum_so_far / size
            gains[j] = 1.0 / root(scaler_variance(squares - mean * sum_so_far, origin + mean, splat(size)))
        for i in range(count):
            points[i * step + j] = rows[listed[i] * step + j] * gains[j]


@inner
def _measure(x: Row, p: int, points: Pointer, width: int, count: int, out: Row) -> None:
    for i in range(0, count, 4):
        a = after(points, i * width)
        b = after(points, (i + 1) * width)
        c = after(points, (i + 2) * width)
        d = after(points, (i + 3) * width)
        s0 = s1 = s2 = s3 = splat(1e-280)  # a tagged 0 would be subnormal, and slow
        for j in range(p):
            d0 = x[j] - a[j]
            d1 = x[j] - b[j]
            d2 = x[j] - c[j]
            d3 = x[j] - d[j]
            s0 = fma(d0, d0, s0)
            s1 = fma(d1, d1, s1)
            s2 = fma(d2, d2, s2)
            s3 = fma(d3, d3, s3)
        out[i] = tagged(s0, i)
        out[i + 1] = tagged(s1, i + 1)
        out[i + 2] = tagged(s2, i + 2)
        out[i + 3] = tagged(s3, i + 3)


@inlined
def _ordered(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    return if_below(a, b, a, b), if_below(b, a, a, b)


@inner
def _sort_more(sort: Sort, done: int) -> None:
    rest = sort.rest
    out = after(sort.nearest, done)
    k0 = k1 = k2 = k3 = k4 = k5 = splat(_FAR)
    for i in range(sort.length):
        k0, key = _ordered(k0, rest[i])
        k1, key = _ordered(k1, key)
        k2, key = _ordered(k2, key)
        k3, key = _ordered(k3, key)
        k4, key = _ordered(k4, key)
        k5, rest[i] = _ordered(k5, key)
    out[0] = k0
    out[1] = k1
    out[2] = k2
    out[3] = k3
    out[4] = k4
    out[5] = k5
    for i in range(done, done + PASS):
        sort.targets[i] = by_tag(sort.y, after(sort.nearest, i))


@inner
def _vote(
    sort: Sort,
    done: int,
    counts: Pointer,
    size: int,
    by_distance: bool,
    slack: Lanes,
    classes: Pointer,
    kinds: int,
    votes: Row,
) -> int:
    """Walk out until `size` rows are taken and none ties with the last. Returns how many are sorted."""
    for o in range(max(kinds, 1)):
        votes[o] = splat(0.0)
    wanted = splat(float(size))
    reach = splat(-1.0)
    whole = last = mixed = spare = splat(0.0)
    for i in range(sort.length):
        if i == done:
            _sort_more(sort, done)
            done += PASS
        key = sort.nearest[i]
        y = sort.targets[i]
        tied = if_below(key, reach, 1.0, 0.0)
        if i >= size and total(wanted + tied) == 0:
            break
        rows = if_below(0.0, wanted + tied, by_tag(counts, after(sort.nearest, i)), 0.0)
        taken = if_below(rows, wanted, rows, wanted)
        mixed = if_below(0.0, rows, tied * (mixed + magnitude(y - last)), mixed)
        last = if_below(0.0, rows, y, last)
        reach = if_below(0.0, rows, fma(key, 1 + _TIED, slack), reach)
        wanted = wanted - taken
        spare = spare + (rows - taken)
        if by_distance:
            taken = taken / root(tagged(key, 0))
        whole = whole + taken
        if kinds == 0:
            votes[0] = fma(taken, y, votes[0])
        for o in range(kinds):
            votes[o] = votes[o] + if_below(magnitude(y - classes[o]), 0.5, taken, 0.0)
    for o in range(max(kinds, 1)):
        votes[o] = if_below(0.0, fma(spare, mixed, wanted), np.nan, votes[o] / whole)
    return done
