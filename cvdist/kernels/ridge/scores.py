"""Ridge regression's scores for a chain of nested candidates, over every split, LANES replications at a time.

How a split is solved depends on that split alone, and no lane affects another. Where the normal equations
are too ill-conditioned to trust, a lane's split is left out of the sums and marked for the caller.
"""

from typing import Any, NamedTuple

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import (
    LANES,
    Lanes,
    Matrix,
    aligned_zeros,
    inner,
    matrix,
    not_below,
    pointer,
    splat,
    unless,
)
from cvdist.kernels.random import fill_permutation
from cvdist.kernels.ridge.algebra import clear, subtract
from cvdist.kernels.ridge.fits import EXCESS, LOSS, RidgeFits, downdate, fit_all_rows, solve
from cvdist.kernels.ridge.rows import PAGE, RUN, Window, add_rows, fetch, reorder

_TRUSTED_INFLATION = 1e7


class SplitPlan(NamedTuple):
    """Splits as rows of s, inverted, a, b, c, d, like those of `SplitTable.contiguous`, in some row order."""

    splittings: int
    contiguous: np.ndarray  # in data order
    subsets: np.ndarray  # each in its own order
    subset_orders: np.ndarray
    random: np.ndarray  # all of them in the order of each permutation
    permutations: int


class Chain(NamedTuple):
    """Nested candidates. The risk of weights w on `columns` is a floor plus |T(w − centre)|²."""

    columns: np.ndarray
    sizes: np.ndarray  # how many of the columns each candidate has, rising
    centre: np.ndarray
    T: np.ndarray  # upper triangular


class _Grams(NamedTuple):
    """Sums of products of x and e."""

    total: Matrix
    near: Matrix  # over a split's range of rows: its test set or, if it is inverted, its training set
    far: Matrix  # over its other set
    gap: Matrix


def sum_scores(
    X: np.ndarray, y: np.ndarray, chain: Chain, kappa: float, plan: SplitPlan, keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sum the scores over the splits, and list the splits left out. X and y are float64, with any strides.

    The sums are of the mean test loss and of |T(w − centre)|², with shape (2, candidate, splitting,
    replication). Those left out are rows of (replication, split), where splits are counted through the
    plan: contiguous, subsets, then random for each permutation in turn.
    """
    (replications, n) = y.shape
    q = len(chain.columns)
    candidates = len(chain.sizes)
    groups = -(-replications // LANES)
    lanes = np.minimum(np.arange(groups * LANES), replications - 1).reshape(groups, LANES)
    starts = np.hstack([each.ctypes.data + lanes * each.strides[0] for each in (X, y)])
    source = starts, X.strides[1], y.strides[1], chain.columns * X.strides[2]
    squares = aligned_zeros(14, max(q + 2, candidates, 5), max(q + 4, candidates))
    squares[0, :q, :q] = chain.T[:, :, None]
    squares[0, q, :q] = chain.centre[:, None]
    pages = aligned_zeros(2, min(n, PAGE + RUN + q), q + max(candidates, 4))
    scattered = plan.permutations or len(plan.subsets)
    orders = np.zeros((min(LANES, replications), n if scattered else 0), np.int64)
    memory = squares, pages, orders, np.zeros((2, 2 * LANES), np.int64)
    sums = aligned_zeros(groups, plan.splittings, 2 * candidates)
    splits = len(plan.contiguous) + len(plan.subsets) + plan.permutations * len(plan.random)
    doubts = np.zeros((groups, splits), np.uint16)  # a bit a lane
    _score_groups(n, source, chain.sizes, float(kappa), plan, keys, memory, sums, doubts)
    by_replication = sums.transpose(2, 1, 0, 3).reshape(2, candidates, plan.splittings, -1)
    return by_replication[..., :replications], _marked(doubts, replications)


def _marked(doubts: np.ndarray, replications: int) -> np.ndarray:
    groups, splits = np.nonzero(doubts)
    marks, lanes = np.nonzero(doubts[groups, splits, None] >> np.arange(LANES, dtype=np.uint16) & 1)
    marked = np.column_stack((groups[marks] * LANES + lanes, splits[marks]))
    return marked[marked[:, 0] < replications]


@kernel(_nrt=False)
def _score_groups(
    n: int,
    source: Any,
    sizes: np.ndarray,
    kappa: float,
    plan: SplitPlan,
    keys: np.ndarray,
    memory: Any,
    sums: np.ndarray,
    doubts: np.ndarray,
) -> None:
    starts, x_step, y_step, offsets = source
    m, pages, orders, words = memory
    T = matrix(m, 0)
    q = offsets.size
    grams = _Grams(matrix(m, 1), matrix(m, 2), matrix(m, 3), matrix(m, 4))
    fits = RidgeFits(
        sizes.size, pointer(sizes), kappa, T, matrix(m, 5), matrix(m, 6), matrix(m, 7), matrix(m, 8),
        matrix(m, 9), matrix(m, 10), matrix(m, 11), matrix(m, 12), matrix(m, 13), matrix(pages, 1),
    )  # fmt: skip
    for g in range(len(sums)):
        window = Window(
            matrix(pages, 0), T[q], n, q, pointer(starts[g]), x_step, y_step, pointer(offsets),
            pointer(orders), pointer(words[0]), pointer(words[1]),
        )  # fmt: skip
        reorder(window, np.int64(0))
        clear(grams.total, q + 1)
        add_rows(window, grams.total, np.int64(0), n)
        fit_all_rows(window, fits, grams.total)
        out = matrix(sums, g)
        marks = doubts[g]
        done = len(plan.contiguous)
        _add_splits(window, fits, grams, plan.contiguous, out, marks)
        for j in range(len(plan.subsets)):
            for i in range(n):
                orders[0, i] = plan.subset_orders[j, i]
            reorder(window, np.int64(1))
            _add_splits(window, fits, grams, plan.subsets[j : j + 1], out, marks[done:])
            done += 1
        lanes = min(LANES, keys.size - g * LANES)
        for p in range(plan.permutations):
            for lane in range(lanes):
                fill_permutation(orders[lane], keys[g * LANES + lane], p)
            reorder(window, lanes)
            _add_splits(window, fits, grams, plan.random, out, marks[done:])
            done += len(plan.random)


@inner
def _add_splits(
    window: Window, fits: RidgeFits, grams: _Grams, splits: np.ndarray, sums: Matrix, doubts: np.ndarray
) -> None:
    """Add the splits of one row order to the sums. A range that extends the last reuses its products."""
    n = window.n
    q = window.q
    anchor = -1
    reached = -1
    for j in range(len(splits)):
        split = pointer(splits[j])
        s = split[0]
        inverted = split[1]
        a = split[2]
        b = split[3]
        c = split[4]
        d = split[5]
        if not inverted and 2 * (d - c) <= q <= n - (d - c):
            inflation = downdate(window, fits, a, b, c, d)
        else:
            start, stop = (c, d) if inverted else (b, a)
            if start != anchor or not min(start, stop) <= reached <= max(start, stop):
                clear(grams.near, q + 1)
                anchor = reached = start
            add_rows(window, grams.near, reached, stop)
            reached = stop
            inflation = _solve_split(window, fits, grams, inverted, a, b, c, d)
        doubt = not_below(inflation, splat(_TRUSTED_INFLATION))
        if doubt:
            doubts[j] = doubt
        share = splat(1.0 / (n - (b - a) if inverted else b - a))
        out = sums[s]
        for k in range(fits.candidates):
            out[k] = out[k] + unless(doubt, fits.scores[LOSS][k] * share)
            out[fits.candidates + k] = out[fits.candidates + k] + unless(doubt, fits.scores[EXCESS][k])


@inner
def _solve_split(
    window: Window, fits: RidgeFits, grams: _Grams, inverted: int, a: int, b: int, c: int, d: int
) -> Lanes:
    n = window.n
    q = window.q
    subtract(grams.total, grams.near, q + 1, grams.far)
    if a != c or b != d:
        clear(grams.gap, q + 1)
        add_rows(window, grams.gap, a, c)
        add_rows(window, grams.gap, b, d)
        subtract(grams.far, grams.gap, q + 1, grams.far)
    rows = d - c if inverted else n - (d - c)
    if rows < q:
        for i in range(rows):
            source = c + i if inverted else i + (d - c) * (i >= c)
            row = window.rows[fetch(window, source, source + 1)]
            for j in range(q + 2):
                fits.few[i][j] = row[j]
    if inverted:
        return solve(window, fits, grams.near, rows, grams.near, grams.far)
    return solve(window, fits, grams.far, rows, grams.total, grams.near)
