"""Minimizing ½w′(A + D)w − c′w + Σ tⱼ|wⱼ| in each lane.

A has both halves and a diagonal of 0. The first rows of `terms` are c, t, D and 1/D.
"""

from cvdist.kernels.lanes import Lanes, Matrix, Row, inner
from cvdist.kernels.learners.algebra import dot, factor, solve
from cvdist.kernels.learners.vectors import if_below, splat
from cvdist.kernels.simd import clip, fma, magnitude, total

LINEAR, THRESHOLDS, DIAGONAL, INVERSES = range(4)
MOST_INFLATION = 1e9
_BETWEEN = 4  # sweeps before each of Newton's steps


@inner
def descend(
    A: Matrix, size: int, terms: Matrix, w: Row, live: Lanes, tolerance: Lanes, jumps: Lanes, work: Matrix
) -> Lanes:
    """Cyclic coordinate descent where `live` is 1, with Newton's steps between sweeps where `jumps` is 1 too.

    A lane stops once Σ Dⱼ·(a sweep's change in wⱼ)² is within its tolerance. Returns 1 if it has not.
    """
    linear = terms[LINEAR]
    thresholds = terms[THRESHOLDS]
    diagonal = terms[DIAGONAL]
    inverses = terms[INVERSES]
    for sweep in range(1, 400):
        change = splat(0.0)
        for j in range(size):
            pull = linear[j] - dot(A[j], w, size)
            new = if_below(0.0, live, (pull - clip(pull, -thresholds[j], thresholds[j])) * inverses[j], w[j])
            change = fma((new - w[j]) * diagonal[j], new - w[j], change)
            w[j] = new
        live = if_below(tolerance, change, live, 0.0)
        if total(live) == 0:
            break
        if sweep % _BETWEEN == 0 and total(live * jumps) > 0:
            jumps = jumps * _jump(A, size, terms, w, live * jumps, work)
    return live


@inner
def _jump(A: Matrix, size: int, terms: Matrix, w: Row, live: Lanes, work: Matrix) -> Lanes:
    """Move towards the best weights with the signs of w, until one is 0. Returns 0 if none is best."""
    used = work[size + 4]
    step = work[size + 5]
    linear = terms[LINEAR]
    thresholds = terms[THRESHOLDS]
    diagonal = terms[DIAGONAL]
    for i in range(size):
        used[i] = if_below(0.0, magnitude(w[i]), 1.0, 0.0)
        row = work[i]
        for j in range(i):
            row[j] = A[i][j] * used[i] * used[j]
        row[i] = step[i] = if_below(0.0, used[i], diagonal[i], 1.0)
    sound = if_below(factor(work, size, step), MOST_INFLATION, 1.0, 0.0)
    for i in range(size):
        slope = fma(diagonal[i], w[i], dot(A[i], w, size)) + if_below(
            0.0, w[i], thresholds[i], -thresholds[i]
        )
        step[i] = used[i] * (linear[i] - slope)
    solve(work, size, step)
    share = splat(1.0)
    for i in range(size):
        crosses = w[i] * fma(share, step[i], w[i]) * thresholds[i]
        share = if_below(crosses, 0.0, -w[i] / step[i], share)
    for i in range(size):
        w[i] = if_below(0.0, live * sound, fma(share, step[i], w[i]), w[i])
    return sound
