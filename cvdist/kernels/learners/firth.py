"""Firth's logistic regression in each lane, by the steps of `cvdist.learners.likelihood.firth`."""

from typing import NamedTuple

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import Lanes, Matrix, Row, inner, pointer
from cvdist.kernels.learners.algebra import RUN, add_products, dot, factor, solve
from cvdist.kernels.learners.logistic import load_sets
from cvdist.kernels.learners.vectors import WIDTH, after, exp, if_below, log, matrix, splat, store_rows
from cvdist.kernels.simd import fma, magnitude, total

_MOST_STEPS = 300
_SETTLED = 1e-8  # the length of a step, in standard errors
_MOST_INFLATION = 1e8

# A row has its q inputs, the last of which is 1, and then these.
_COUNT, _EVENT, _PROBABILITY, _SHARE = range(4)
ROW_EXTRAS = 4
# The rows of `_Problem.vectors`.
_WEIGHTS, _MEANS, _STEP, _SLOPE, _SCRATCH = range(5)


class _Problem(NamedTuple):
    rows: Matrix
    length: int
    q: int
    vectors: Matrix
    weighted: Matrix  # a run of rows, each times its share
    system: Matrix


@kernel
def fill_firth(
    data: np.ndarray,
    event: float,
    owners: np.ndarray,
    sets: np.ndarray,
    memory: tuple[np.ndarray, ...],
    lists: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[set] is the weights and intercept, which is NaN where they did not settle."""
    q = out.shape[1]
    row_memory, small, system = memory
    rows = matrix(row_memory, 0)
    vectors = matrix(small, 0)
    for group in range(len(out) // WIDTH):
        length = load_sets(
            pointer(data),
            data.shape,
            pointer(owners),
            pointer(sets),
            sets.shape,
            group,
            q,
            pointer(lists),
            lists.shape[1],
            rows,
        )
        fit = _Problem(rows, length, q, vectors, matrix(small, 1), matrix(system, 0))
        _centre(fit, event)
        failed = _maximize(fit)
        w = vectors[_WEIGHTS]
        w[q - 1] = if_below(0.0, failed, np.nan, w[q - 1] - dot(w, vectors[_MEANS], q - 1))
        store_rows(w, q, after(pointer(out), group * WIDTH * q), q)


@inner
def _centre(fit: _Problem, event: float) -> None:
    """Centre the inputs, and put a 1 in the place of y."""
    rows = fit.rows
    q = fit.q
    means = fit.vectors[_MEANS]
    size = splat(0.0)
    for r in range(fit.length):
        rows[r][q + _EVENT] = if_below(magnitude(rows[r][q - 1] - event), 0.5, 1.0, 0.0)
        rows[r][q - 1] = splat(1.0)
        size = size + rows[r][q + _COUNT]
    for j in range(q - 1):
        excess = splat(0.0)
        for r in range(fit.length):
            excess = fma(rows[r][j] - rows[0][j], rows[r][q + _COUNT], excess)
        means[j] = rows[0][j] + excess / size
        for r in range(fit.length):
            rows[r][j] = rows[r][j] - means[j]


@inner
def _maximize(fit: _Problem) -> Lanes:
    """Return a positive number in the lanes that failed: those where a step went downhill, for one."""
    q = fit.q
    w = fit.vectors[_WEIGHTS]
    step = fit.vectors[_STEP]
    for j in range(q):
        w[j] = splat(0.0)
    live = splat(1.0)
    failed = splat(0.0)
    lowest = splat(np.inf)
    for _ in range(_MOST_STEPS):
        cost = _predict(fit)
        failed = if_below(_factor_curvature(fit), _MOST_INFLATION, failed, failed + live)
        for j in range(q):
            cost = fma(log(fit.system[j][j]), 0.5, cost)  # the diagonal holds the pivots' inverses
        failed = if_below(cost, lowest + 1e-9 * (1.0 + magnitude(lowest)), failed, failed + live)
        lowest = cost
        _add_leverages(fit)
        _factor_curvature(fit)
        solve(fit.system, q, step)
        live = if_below(0.0, failed, 0.0, live)
        for j in range(q):
            w[j] = if_below(0.0, live, w[j] + step[j], w[j])
        live = if_below(dot(step, fit.vectors[_SLOPE], q), _SETTLED * _SETTLED, 0.0, live)
        if total(live) == 0:
            break
    return failed + live


@inner
def _predict(fit: _Problem) -> Lanes:
    """Give each row its probability and its share in the information. Return minus the log likelihood."""
    q = fit.q
    cost = splat(0.0)
    for r in range(fit.length):
        row = fit.rows[r]
        score = dot(row, fit.vectors[_WEIGHTS], q)
        odds = exp(-magnitude(score))
        larger = 1.0 / (1.0 + odds)
        row[q + _PROBABILITY] = if_below(score, 0.0, odds * larger, larger)
        row[q + _SHARE] = row[q + _COUNT] * odds * larger * larger
        miss = if_below(score * (row[q + _EVENT] - 0.5), 0.0, magnitude(score), 0.0)
        cost = fma(row[q + _COUNT], log(1.0 + odds) + miss, cost)
    return cost


@inner
def _factor_curvature(fit: _Problem) -> Lanes:
    """Factor the sum of each row's share times xx′. Return how much that magnifies rounding."""
    q = fit.q
    for i in range(q):
        for j in range(i + 1):
            fit.system[i][j] = splat(0.0)
    for first in range(0, fit.length, RUN):
        count = min(RUN, fit.length - first)
        for r in range(count):
            row = fit.rows[first + r]
            for j in range(q):
                fit.weighted[r][j] = row[j] * row[q + _SHARE]
        add_products(fit.system, q, fit.weighted, fit.rows, first, count)
    diagonal = fit.vectors[_SCRATCH]
    for j in range(q):
        diagonal[j] = fit.system[j][j]
    return factor(fit.system, q, diagonal)


@inner
def _add_leverages(fit: _Problem) -> None:
    """From the factored information, find the penalized slope, and raise each row's share by its leverage."""
    q = fit.q
    slope = fit.vectors[_SLOPE]
    for j in range(q):
        slope[j] = splat(0.0)
    for r in range(fit.length):
        row = fit.rows[r]
        p = row[q + _PROBABILITY]
        leverage = p * (1.0 - p) * _inverse_form(fit.system, q, row, fit.vectors[_SCRATCH])
        row[q + _SHARE] = row[q + _SHARE] * (1.0 + leverage)
        residual = row[q + _COUNT] * fma(leverage, 0.5 - p, row[q + _EVENT] - p)
        for j in range(q):
            slope[j] = fma(residual, row[j], slope[j])
    for j in range(q):
        fit.vectors[_STEP][j] = slope[j]


@inner
def _inverse_form(factored: Matrix, q: int, x: Row, scratch: Row) -> Lanes:
    """Return x′A⁻¹x."""
    form = splat(0.0)
    for i in range(q):
        scratch[i] = x[i] - dot(factored[i], scratch, i)
        form = fma(scratch[i] * scratch[i], factored[i][i], form)
    return form
