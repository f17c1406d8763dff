"""Logistic regression, binary or multinomial: each training set's rows and penalties, as a `Problem`."""

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import Matrix, Pointer, inner, pointer
from cvdist.kernels.learners.algebra import dot
from cvdist.kernels.learners.newton import (
    LASSO,
    MEANS,
    RIDGE,
    SCRATCH,
    SQUARES,
    VARIANCES,
    WEIGHTS,
    Problem,
    minimize,
)
from cvdist.kernels.learners.rows import count_rows, list_rows, scaler_variance
from cvdist.kernels.learners.vectors import (
    WIDTH,
    after,
    if_below,
    load_rows,
    matrix,
    numbers,
    splat,
    store_rows,
)
from cvdist.kernels.simd import fma, magnitude, root

_PINNED = 1e30  # the penalty that holds a redundant weight at 0


@kernel
def fill_logistic(
    data: np.ndarray,
    classes: np.ndarray,
    owners: np.ndarray,
    design: np.ndarray,
    options: tuple[bool, bool, float, bool],
    penalties: np.ndarray,
    memory: tuple[np.ndarray, ...],
    lists: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[set, candidate, output] is the weights and intercept, which is NaN where no optimum was found.

    A candidate's penalties (a, b) add a·Σ|w| + ½b·Σw² to the summed loss. It starts from the one before it.
    """
    _, candidates, outputs, q = out.shape
    scaled, balanced, constant, free = options
    rows, small, blocks, system = memory
    vectors = matrix(small, 0)
    p = q - 1
    size = outputs * q
    w = vectors[WEIGHTS]
    means = vectors[MEANS]
    found = vectors[SCRATCH]
    for group in range(len(out) // WIDTH):
        length = load_sets(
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
        fit = Problem(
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
            failed = minimize(fit, penalties[c, 0] > 0, penalties[c, 0] + penalties[c, 1] > 0, failed)
            for o in range(outputs):
                for j in range(q):
                    found[j] = w[o * q + j]
                found[p] = if_below(0.0, failed, np.nan, constant * found[p] - dot(found, means, p))
                first = (group * WIDTH * candidates + c) * size + o * q
                store_rows(found, q, after(pointer(out), first), candidates * size)


@inner
def load_sets(
    data: Pointer,
    shape: tuple[int, ...],
    owners: Pointer,
    design: Pointer,
    sets: tuple[int, ...],
    group: int,
    q: int,
    lists: Pointer,
    step: int,
    rows: Matrix,
) -> int:
    """Load each lane's distinct rows, weighted by how often they occur. Return the longest's length."""
    _, n, width = shape
    counts = after(lists, 2 * WIDTH * step)
    lengths = after(lists, (2 * WIDTH + 1) * step)
    starts = after(lengths, WIDTH)
    longest = 0
    for lane in range(WIDTH):
        s = min(group * WIDTH + lane, sets[0] - 1)
        listed = after(lists, lane * step)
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
    fit: Problem, classes: Pointer, count: int, scaled: bool, balanced: bool, constant: float, free: bool
) -> None:
    """Centre the inputs where that changes no prediction, and weigh the classes."""
    rows = fit.rows
    q = fit.q
    p = fit.q - 1
    size = splat(0.0)
    means = fit.vectors[MEANS]
    squares = fit.vectors[SQUARES]
    variances = fit.vectors[VARIANCES]
    sizes = fit.vectors[SCRATCH]
    for j in range(q + count):
        means[j] = squares[j] = sizes[j] = splat(0.0)
    for r in range(fit.length):
        row = rows[r]
        position = splat(0.0)
        for c in range(count):
            member = if_below(magnitude(row[p] - classes[c]), 0.5, 1.0, 0.0)
            position = fma(member, float(c), position)
            sizes[c] = fma(member, row[q], sizes[c])
        size = size + row[q]
        row[p] = splat(constant)
        row[q + 1] = position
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
def _penalize(fit: Problem, a: float, b: float, scaled: bool, constant: float, free: bool) -> None:
    vectors = fit.vectors
    q = fit.q
    for o in range(fit.outputs):
        for j in range(q):
            variance = splat(0.0) if free and j == q - 1 else vectors[VARIANCES][j]
            ridge = b * variance
            size = vectors[SQUARES][j]
            if not scaled:  # without a penalty, a constant that is not 0 leaves the intercept a choice
                size = size + magnitude(vectors[MEANS][j])
            if o == fit.outputs - 1 and o > 0 and (a + b == 0 or (free and j == q - 1)):
                size = splat(0.0)  # the same change to every class's score changes nothing
            vectors[RIDGE][o * q + j] = if_below(0.0, size, ridge, _PINNED)
            vectors[LASSO][o * q + j] = a * root(variance)
