"""Minimizing a penalized logistic loss in each lane, by Newton's method with halved steps.

A fit has `outputs` scores: one for two classes, where the first class scores 0, and otherwise one for each.
A score has q weights, of which the last multiplies a constant.
"""

from typing import NamedTuple

import numpy as np

from cvdist.kernels.lanes import Lanes, Matrix, Row, below, inner
from cvdist.kernels.learners.algebra import RUN, SPARE, add_products, dot, factor, solve
from cvdist.kernels.learners.descent import DIAGONAL, INVERSES, LINEAR, THRESHOLDS, descend
from cvdist.kernels.learners.vectors import (
    after,
    exp,
    if_below,
    inlined,
    log,
    splat,
)
from cvdist.kernels.simd import fma, magnitude, root, total

_SETTLED = 1e-6  # a step, in units of the scores. What it leaves is _STALE times that at most.
_STALE = 0.03  # how far the scores may move before the curvature is found anew
_STEPS = 60
_MOST_INFLATION = 1e11

# The rows of `Problem.vectors`. Those before WEIGHTS are the terms of `descend`.
WEIGHTS, _LAST, _STEP, _SLOPE, RIDGE, LASSO, MEANS, SQUARES, VARIANCES, SCRATCH = range(4, 14)
VECTORS = 14


class Problem(NamedTuple):
    rows: Matrix  # the q inputs, the row's weight, and its class's position
    length: int
    q: int
    outputs: int
    vectors: Matrix
    chances: Matrix  # of a run of rows: the outputs' probabilities, then a residual
    weighted: Matrix
    blocks: Matrix  # the curvature: a matrix for each pair of outputs
    system: Matrix  # and below it, room for `descend`


@inner
def minimize(fit: Problem, sparse: bool, penalized: bool, cold: Lanes) -> Lanes:
    """Minimize the loss by Newton's method, and return 1 in the lanes that found no optimum.

    Lanes that are not `cold` have a curvature to start on.
    """
    vectors = fit.vectors
    size = fit.outputs * fit.q
    w = vectors[WEIGHTS]
    last = vectors[_LAST]
    step = vectors[_STEP]
    slope = vectors[_SLOPE]
    live = splat(1.0)
    failed = splat(0.0)
    best = splat(np.inf)
    moved = cold
    stride = splat(1.0)
    for turn in range(_STEPS):
        renew = if_below(_STALE, moved, live, 0.0)
        cost = _evaluate(fit, renew)
        if not penalized:  # so low a loss means that the classes are separable
            failed = if_below(cost, 0.05, failed + live, failed)
        for i in range(size):
            slope[i] = fma(vectors[RIDGE][i], w[i], slope[i])
            cost = cost + 0.5 * vectors[RIDGE][i] * w[i] * w[i] + vectors[LASSO][i] * magnitude(w[i])
        better = if_below(cost, best * (1 + 1e-11), live, 0.0)
        unsolved = splat(0.0)
        if turn == 0 or total(renew) > 0:
            _assemble(fit, sparse)
            if not sparse:
                failed = if_below(
                    factor(fit.system, size, vectors[DIAGONAL]), _MOST_INFLATION, failed, failed + live
                )
        if sparse:
            unsolved = _sparse_step(fit, better, stride)
        else:
            solve(fit.system, size, slope)
        stride = splat(0.0)
        for o in range(fit.outputs):
            for j in range(fit.q):
                i = o * fit.q + j
                step[i] = if_below(0.0, better, -slope[i], 0.5 * step[i])
                last[i] = if_below(0.0, better, w[i], last[i])
                w[i] = if_below(0.0, live, last[i] + step[i], w[i])
                stride = fma(step[i] * step[i], vectors[SQUARES][j], stride)
        stride = root(stride)
        best = if_below(0.0, better, cost, best)
        moved = if_below(0.0, renew, stride, moved + stride) + (1.0 - better) + (_STALE if turn > 11 else 0.0)
        live = if_below(stride + unsolved + (1.0 - better), _SETTLED, 0.0, if_below(0.0, failed, 0.0, live))
        if total(live) == 0:
            break
    return if_below(0.0, failed + live, 1.0, 0.0)


@inner
def _evaluate(fit: Problem, renew: Lanes) -> Lanes:
    """The loss, its slope, and its curvature in the lanes where `renew` is 1."""
    q = fit.q
    outputs = fit.outputs
    w = fit.vectors[WEIGHTS]
    slope = fit.vectors[_SLOPE]
    cost = splat(0.0)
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
                    row = fit.rows[first + r]
                    chances = fit.chances[r]
                    weighted = fit.weighted[r]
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
        top = if_below(top, scores[o], scores[o], top)
        own = if_below(o - 0.5, position, scores[o], own)
    whole = splat(0.0)
    for o in range(outputs):
        scores[o] = exp(scores[o] - top)
        whole = whole + scores[o]
    for o in range(outputs):
        scores[o] = scores[o] / whole
    return log(whole) + (top - own)


@inner
def _add_slope(fit: Problem, o: int, first: int, count: int) -> None:
    q = fit.q
    outputs = fit.outputs
    residuals = fit.vectors[SCRATCH]
    slope = after(fit.vectors[_SLOPE], o * q)
    position = float(o if outputs > 1 else 1)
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
def _assemble(fit: Problem, sparse: bool) -> None:
    """The blocks and the penalty as one matrix, in the form that `factor` or `descend` takes."""
    q = fit.q
    A = fit.system
    vectors = fit.vectors
    for o in range(fit.outputs):
        for other in range(o + 1):
            block = below(fit.blocks, (o * (o + 1) // 2 + other) * (q + SPARE))
            for i in range(q):
                for j in range(i + 1):
                    A[o * q + i][other * q + j] = A[o * q + j][other * q + i] = block[i][j]
    for i in range(fit.outputs * q):
        vectors[DIAGONAL][i] = A[i][i] = A[i][i] + vectors[RIDGE][i]
        if sparse:
            vectors[INVERSES][i] = 1.0 / A[i][i]
            A[i][i] = splat(0.0)
            for j in range(i):
                A[j][i] = A[i][j]


@inner
def _sparse_step(fit: Problem, live: Lanes, stride: Lanes) -> Lanes:
    """Make the slope minus the step to the quadratic model's optimum. Returns 1 where that is rough."""
    vectors = fit.vectors
    size = fit.outputs * fit.q
    w = vectors[WEIGHTS]
    slope = vectors[_SLOPE]
    new = vectors[SCRATCH]
    for i in range(size):
        vectors[LINEAR][i] = fma(vectors[DIAGONAL][i], w[i], dot(fit.system[i], w, size)) - slope[i]
        vectors[THRESHOLDS][i] = vectors[LASSO][i]
        new[i] = w[i]
    rough = if_below(1e-3, stride, 1e-7 * stride * stride, 1e-18)
    unsolved = descend(
        fit.system, size, vectors, new, live, rough, splat(1.0), below(fit.system, size + SPARE)
    )
    for i in range(size):
        slope[i] = w[i] - new[i]
    return if_below(1e-3, stride, 1.0, unsolved)
