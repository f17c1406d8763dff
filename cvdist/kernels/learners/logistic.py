"""Logistic regression, binary or multinomial, by Newton's method with halved steps.

A fit has `outputs` scores: one for two classes, where the first class scores 0, and otherwise one for each.
A score has q weights, of which the last multiplies a constant.
"""

from typing import Any, NamedTuple

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import Lanes, Matrix, Row, below, inner, pointer
from cvdist.kernels.learners.algebra import RUN, SPARE, add_products, dot, factor, solve
from cvdist.kernels.learners.descent import descend
from cvdist.kernels.learners.rows import count_rows, list_rows, scaler_variance
from cvdist.kernels.learners.vectors import (
    WIDTH,
    after,
    exp,
    if_below,
    inlined,
    load_rows,
    log,
    matrix,
    numbers,
    splat,
    store_rows,
)
from cvdist.kernels.simd import fma, magnitude, root, total

_SETTLED = 1e-6  # a step, in units of the scores. What it leaves is _STALE times that at most.
_STALE = 0.03  # how far the scores may move before the curvature is found anew
_STEPS = 60
_MOST_INFLATION = 1e11
_PINNED = 1e30  # the penalty that holds a redundant weight at 0

# The rows of `Fit.vectors`. Those before _W are the terms of `descend`.
_W, _LAST, _STEP, _SLOPE, _RIDGE, _LASSO, _MEANS, _SQUARES, _VARIANCES, _SPARE = range(4, 14)
VECTORS = 14


class Fit(NamedTuple):
    rows: Matrix  # the q inputs, the row's weight, and its class's position
    length: int
    q: int
    outputs: int
    vectors: Matrix
    chances: Matrix  # of a run of rows: the outputs' probabilities, then a residual
    weighted: Matrix
    blocks: Matrix  # the curvature: a matrix for each pair of outputs
    system: Matrix  # and below it, room for `descend`


@kernel
def fill_logistic(
    data: np.ndarray,
    classes: np.ndarray,
    owners: np.ndarray,
    design: np.ndarray,
    options: Any,
    penalties: np.ndarray,
    memory: Any,
    lists: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[set, candidate, output] is the weights and intercept, which is NaN where no optimum was found.

    A candidate's penalties (a, b) add a·Σ|w| + ½b·Σw² to the summed loss. It starts from the one before it.
    """
    _, candidates, outputs, q = out.shape
    scaled, balanced, constant, free = options
    rows, small, blocks, system = memory
    vectors, p, size = matrix(small, 0), q - 1, outputs * q
    w, means, found = vectors[_W], vectors[_MEANS], vectors[_SPARE]
    for group in range(len(out) // WIDTH):
        length = _load(
            pointer(data),
            data.shape,
            pointer(owners),
            pointer(design),
            design.shape,
            group,
            q,
            pointer(lists),
            lists.shape[1],
            matrix(rows, 0),
        )
        fit = Fit(
            matrix(rows, 0),
            length,
            q,
            outputs,
            vectors,
            matrix(small, 1),
            matrix(small, 2),
            matrix(blocks, 0),
            matrix(system, 0),
        )
        _prepare(fit, pointer(classes), len(classes), scaled, balanced, constant, free)
        failed = splat(1.0)
        for c in range(candidates):
            for i in range(size):
                w[i] = if_below(0.0, failed, 0.0, w[i])
            _penalize(fit, penalties[c, 0], penalties[c, 1], scaled, constant, free)
            failed = _minimize(fit, penalties[c, 0] > 0, penalties[c, 0] + penalties[c, 1] > 0, failed)
            for o in range(outputs):
                for j in range(q):
                    found[j] = w[o * q + j]
                found[p] = if_below(0.0, failed, np.nan, constant * found[p] - dot(found, means, p))
                first = (group * WIDTH * candidates + c) * size + o * q
                store_rows(found, q, after(pointer(out), first), candidates * size)


@inner
def _load(
    data: Any,
    shape: Any,
    owners: Any,
    design: Any,
    sets: Any,
    group: int,
    q: int,
    lists: Any,
    step: int,
    rows: Matrix,
) -> int:
    """Each lane's distinct rows, weighted by how often they occur. Returns how many the longest has."""
    _, n, width = shape
    counts, lengths = after(lists, 2 * WIDTH * step), after(lists, (2 * WIDTH + 1) * step)
    starts, longest = after(lengths, WIDTH), 0
    for lane in range(WIDTH):
        s, listed = min(group * WIDTH + lane, sets[0] - 1), after(lists, lane * step)
        count_rows(after(design, s * sets[1]), sets[1], n, counts)
        lengths[lane] = list_rows(counts, n, np.int64(0), listed, after(listed, WIDTH * step))
        longest = max(longest, lengths[lane])
    for r in range(longest):
        for lane in range(WIDTH):
            owner = owners[min(group * WIDTH + lane, sets[0] - 1)]
            starts[lane] = (owner * n + lists[lane * step + (r if r < lengths[lane] else 0)]) * width
        load_rows(data, starts, q, rows[r])
        for lane in range(WIDTH):
            numbers(rows[r])[q * WIDTH + lane] = lists[(WIDTH + lane) * step + r] if r < lengths[lane] else 0
    return longest


@inner
def _prepare(
    fit: Fit, classes: Any, count: int, scaled: bool, balanced: bool, constant: float, free: bool
) -> None:
    """Centre the inputs where that changes no prediction, and weigh the classes."""
    rows, q, p, size = fit.rows, fit.q, fit.q - 1, splat(0.0)
    means, squares, variances, sizes = (
        fit.vectors[_MEANS],
        fit.vectors[_SQUARES],
        fit.vectors[_VARIANCES],
        fit.vectors[_SPARE],
    )
    for j in range(q + count):
        means[j] = squares[j] = sizes[j] = splat(0.0)
    for r in range(fit.length):
        row, position = rows[r], splat(0.0)
        for c in range(count):
            member = if_below(magnitude(row[p] - classes[c]), 0.5, 1.0, 0.0)
            position, sizes[c] = fma(member, float(c), position), fma(member, row[q], sizes[c])
        row[p], row[q + 1], size = splat(constant), position, size + row[q]
        for j in range(p):
            means[j] = fma(row[j] - rows[0][j], row[q], means[j])
    for j in range(p):
        means[j] = rows[0][j] + means[j] / size if scaled or free else splat(0.0)
    for r in range(fit.length):
        row = rows[r]
        for j in range(q):
            row[j] = row[j] - means[j]
            squares[j] = fma(row[j] * row[q], row[j], squares[j])
        for c in range(count if balanced else 0):
            row[q] = if_below(
                magnitude(row[q + 1] - float(c)), 0.5, row[q] * size / (float(count) * sizes[c]), row[q]
            )
    for j in range(q):
        variances[j] = scaler_variance(squares[j], means[j], size) if scaled and j < p else splat(1.0)
        squares[j] = squares[j] / size


@inner
def _penalize(fit: Fit, a: float, b: float, scaled: bool, constant: float, free: bool) -> None:
    vectors, q = fit.vectors, fit.q
    for o in range(fit.outputs):
        for j in range(q):
            variance = splat(0.0) if free and j == q - 1 else vectors[_VARIANCES][j]
            ridge, size = b * variance, vectors[_SQUARES][j]
            if not scaled:  # without a penalty, a constant that is not 0 leaves the intercept a choice
                size = size + magnitude(vectors[_MEANS][j])
            if o == fit.outputs - 1 and o > 0 and (a + b == 0 or (free and j == q - 1)):
                size = splat(0.0)  # the same change to every class's score changes nothing
            vectors[_RIDGE][o * q + j] = if_below(0.0, size, ridge, _PINNED)
            vectors[_LASSO][o * q + j] = a * root(variance)


@inner
def _minimize(fit: Fit, sparse: bool, penalized: bool, cold: Lanes) -> Lanes:
    """Returns 1 in the lanes that found no optimum. Those not `cold` have a curvature to start on."""
    vectors, size = fit.vectors, fit.outputs * fit.q
    w, last, step, slope = vectors[_W], vectors[_LAST], vectors[_STEP], vectors[_SLOPE]
    live, failed, best, moved, stride = splat(1.0), splat(0.0), splat(np.inf), cold, splat(1.0)
    for turn in range(_STEPS):
        renew = if_below(_STALE, moved, live, 0.0)
        cost = _evaluate(fit, renew)
        if not penalized:  # so low a loss means that the classes are separable
            failed = if_below(cost, 0.05, failed + live, failed)
        for i in range(size):
            slope[i] = fma(vectors[_RIDGE][i], w[i], slope[i])
            cost = cost + 0.5 * vectors[_RIDGE][i] * w[i] * w[i] + vectors[_LASSO][i] * magnitude(w[i])
        better, unsolved = if_below(cost, best * (1 + 1e-11), live, 0.0), splat(0.0)
        if turn == 0 or total(renew) > 0:
            _assemble(fit, sparse)
            if not sparse:
                failed = if_below(
                    factor(fit.system, size, vectors[2]), _MOST_INFLATION, failed, failed + live
                )
        if sparse:
            unsolved = _sparse_step(fit, better, stride)
        else:
            solve(fit.system, size, slope)
        stride = splat(0.0)
        for o in range(fit.outputs):
            for j in range(fit.q):
                i = o * fit.q + j
                step[i], last[i] = (
                    if_below(0.0, better, -slope[i], 0.5 * step[i]),
                    if_below(0.0, better, w[i], last[i]),
                )
                w[i] = if_below(0.0, live, last[i] + step[i], w[i])
                stride = fma(step[i] * step[i], vectors[_SQUARES][j], stride)
        stride, best = root(stride), if_below(0.0, better, cost, best)
        moved = if_below(0.0, renew, stride, moved + stride) + (1.0 - better) + (_STALE if turn > 11 else 0.0)
        live = if_below(stride + unsolved + (1.0 - better), _SETTLED, 0.0, if_below(0.0, failed, 0.0, live))
        if total(live) == 0:
            break
    return if_below(0.0, failed + live, 1.0, 0.0)


@inner
def _evaluate(fit: Fit, renew: Lanes) -> Lanes:
    """The loss, its slope, and its curvature in the lanes where `renew` is 1."""
    q, outputs, w, slope, cost = fit.q, fit.outputs, fit.vectors[_W], fit.vectors[_SLOPE], splat(0.0)
    curves = total(renew) > 0
    for i in range(outputs * q):
        slope[i] = splat(0.0)
    for pair in range(outputs * (outputs + 1) // 2 if curves else 0):
        for i in range(q):
            row = fit.blocks[pair * (q + SPARE) + i]
            for j in range(i + 1):
                row[j] = if_below(0.0, renew, 0.0, row[j])
    for first in range(0, fit.length, RUN):
        count = min(RUN, fit.length - first)
        for r in range(count):
            for o in range(outputs):
                fit.chances[r][o] = dot(fit.rows[first + r], after(w, o * q), q)
        for r in range(count):
            row = fit.rows[first + r]
            cost = fma(row[q], _to_chances(fit.chances[r], outputs, row[q + 1]), cost)
        for o in range(outputs):
            _add_slope(fit, o, first, count)
            for other in range(o + 1 if curves else 0):
                for r in range(count):
                    row, chances, weighted = fit.rows[first + r], fit.chances[r], fit.weighted[r]
                    weight = row[q] * chances[o] * ((1.0 if o == other else 0.0) - chances[other])
                    weight = if_below(0.0, renew, weight, 0.0)
                    for j in range(q):
                        weighted[j] = row[j] * weight
                block = below(fit.blocks, (o * (o + 1) // 2 + other) * (q + SPARE))
                add_products(block, q, fit.weighted, fit.rows, first, count)
    return cost


@inlined
def _to_chances(scores: Row, outputs: int, position: Lanes) -> Lanes:
    """Overwrite a row's scores with probabilities, and return its loss."""
    if outputs == 1:
        score = scores[0]
        odds = exp(-magnitude(score))
        scores[0] = if_below(score, 0.0, odds, 1.0) / (1.0 + odds)
        return log(1.0 + odds) + if_below(score * (position - 0.5), 0.0, magnitude(score), 0.0)
    top = own = scores[0]
    for o in range(1, outputs):
        top, own = if_below(top, scores[o], scores[o], top), if_below(o - 0.5, position, scores[o], own)
    whole = splat(0.0)
    for o in range(outputs):
        scores[o] = exp(scores[o] - top)
        whole = whole + scores[o]
    for o in range(outputs):
        scores[o] = scores[o] / whole
    return log(whole) + (top - own)


@inner
def _add_slope(fit: Fit, o: int, first: int, count: int) -> None:
    q, outputs, residuals = fit.q, fit.outputs, fit.vectors[_SPARE]
    slope, position = after(fit.vectors[_SLOPE], o * q), float(o if outputs > 1 else 1)
    for r in range(count):
        row = fit.rows[first + r]
        residuals[r] = row[q] * (
            fit.chances[r][o] - if_below(magnitude(row[q + 1] - position), 0.5, 1.0, 0.0)
        )
    for j in range(q):
        sum_so_far = slope[j]
        for r in range(count):
            sum_so_far = fma(residuals[r], fit.rows[first + r][j], sum_so_far)
        slope[j] = sum_so_far


@inner
def _assemble(fit: Fit, sparse: bool) -> None:
    """The blocks and the penalty as one matrix, in the form that `factor` or `descend` takes."""
    q, A, vectors = fit.q, fit.system, fit.vectors
    for o in range(fit.outputs):
        for other in range(o + 1):
            block = below(fit.blocks, (o * (o + 1) // 2 + other) * (q + SPARE))
            for i in range(q):
                for j in range(i + 1):
                    A[o * q + i][other * q + j] = A[o * q + j][other * q + i] = block[i][j]
    for i in range(fit.outputs * q):
        vectors[2][i] = A[i][i] = A[i][i] + vectors[_RIDGE][i]
        if sparse:
            vectors[3][i], A[i][i] = 1.0 / A[i][i], splat(0.0)
            for j in range(i):
                A[j][i] = A[i][j]


@inner
def _sparse_step(fit: Fit, live: Lanes, stride: Lanes) -> Lanes:
    """Make the slope minus the step to the quadratic model's optimum. Returns 1 where that is rough."""
    vectors, size = fit.vectors, fit.outputs * fit.q
    w, slope, new = vectors[_W], vectors[_SLOPE], vectors[_SPARE]
    for i in range(size):
        vectors[0][i] = fma(vectors[2][i], w[i], dot(fit.system[i], w, size)) - slope[i]
        vectors[1][i], new[i] = vectors[_LASSO][i], w[i]
    rough = if_below(1e-3, stride, 1e-7 * stride * stride, 1e-18)
    unsolved = descend(
        fit.system, size, vectors, new, live, rough, splat(1.0), below(fit.system, size + SPARE)
    )
    for i in range(size):
        slope[i] = w[i] - new[i]
    return if_below(1e-3, stride, 1.0, unsolved)
