"""The lasso and the elastic net: eight narrow fits at once from moments, or a wide one from its rows."""

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import Matrix, Pointer, Row, inner, pointer
from cvdist.kernels.learners.algebra import dot, factor
from cvdist.kernels.learners.descent import DIAGONAL, INVERSES, LINEAR, MOST_INFLATION, THRESHOLDS, descend
from cvdist.kernels.learners.rows import scaler_variance
from cvdist.kernels.learners.vectors import WIDTH, after, if_below, matrix, numbers, splat, store_rows
from cvdist.kernels.simd import fma, root, total

_TOLERANCE = 1e-20  # of a sweep's squared change in the fitted values, beside the targets' sum of squares
_ROUNDS = 300
_DAMPING = 1e-11  # lets a Newton step on dependent columns run on until one of them drops out


@kernel
def fill_lasso(
    moments: np.ndarray,
    scaled: bool,
    intercept: bool,
    penalties: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[set, candidate, 0] is the weights and intercept, which is NaN unless the descent has converged.

    A candidate's penalties (a, b) add a·Σ|w| + ½b·Σw² to half the mean squared error.
    """
    _, candidates, _, size = out.shape
    p = size - 1
    A = matrix(work, 0)
    terms = matrix(work, 1)
    centred = scaled or intercept
    variances = terms[4]
    squares = terms[5]
    w = terms[6]
    spare = matrix(work, 2)
    for group in range(len(out) // WIDTH):
        M = matrix(moments, group)
        means = M[size]
        count = M[size][size]
        uncentred = splat(0.0) if centred else count
        for i in range(size):
            for j in range(i + 1):
                A[i][j] = A[j][i] = fma(uncentred * means[i], means[j], M[i][j])
            squares[i] = A[i][i]
            A[i][i] = splat(0.0)
            variances[i] = scaler_variance(M[i][i], means[i], count) if scaled else splat(1.0)
        # Where several fits are equally good, only plain sweeps from 0 end at scikit-learn's.
        for i in range(p):
            for j in range(i):
                spare[i][j] = A[i][j]
            spare[i][i] = if_below(0.0, squares[i], squares[i], 1.0)
        unique = if_below(factor(spare, p, squares), MOST_INFLATION, 1.0, 0.0)
        for c in range(candidates):
            for j in range(p):
                terms[LINEAR][j] = A[p][j]
                terms[THRESHOLDS][j] = penalties[c, 0] * count * root(variances[j])
                terms[DIAGONAL][j] = fma(penalties[c, 1] * count, variances[j], squares[j])
                terms[INVERSES][j] = if_below(0.0, squares[j], 1.0 / terms[DIAGONAL][j], 0.0)
                w[j] = splat(0.0)
            live = descend(A, p, terms, w, splat(1.0), _TOLERANCE * squares[p], unique, spare)
            constant = (means[p] if intercept else splat(0.0)) - (dot(w, means, p) if centred else splat(0.0))
            w[p] = if_below(0.0, live, np.nan, constant)
            store_rows(
                w, size, after(pointer(out), (group * WIDTH * candidates + c) * size), candidates * size
            )


@kernel
def fill_columns(
    whole: np.ndarray,
    counts: np.ndarray,
    first: int,
    scaled: bool,
    intercept: bool,
    columns: np.ndarray,
    frame: np.ndarray,
) -> None:
    """Make a set's columns as the solver sees them, from those of its replication. The last is the target.

    Each row is multiplied by the root of its count in the set, which holds the row `first`. `frame` is given
    what was taken from each column, and then what it was divided by.
    """
    _, size, length, _ = whole.shape
    times = matrix(counts, 0)[0]
    roots = matrix(counts, 0)[1]
    rows = 0.0
    for i in range(length):
        roots[i] = root(times[i])
        rows += total(times[i])
    for j in range(size):
        source = matrix(whole, 0)[j]
        column = matrix(columns, 0)[j]
        mean = 0.0
        if intercept or (scaled and j < size - 1):
            origin = numbers(source)[first]  # so that a constant leaves exactly 0
            deviations = splat(0.0)
            for i in range(length):
                deviations = fma(source[i] - origin, times[i], deviations)
            mean = origin + total(deviations) / rows
        for i in range(length):
            column[i] = (source[i] - mean) * roots[i]
        scale = 1.0
        if scaled and j < size - 1:
            scatter = splat(total(dot(column, column, length)))
            scale = np.sqrt(total(scaler_variance(scatter, splat(mean), splat(rows))) / WIDTH)
            for i in range(length):
                column[i] = column[i] * (1 / scale)
        frame[0, j] = mean
        frame[1, j] = scale


@kernel
def solve_lasso(
    columns: np.ndarray, a: float, b: float, work: np.ndarray, lists: np.ndarray, R: np.ndarray, w: np.ndarray
) -> bool:
    """Minimize ½|y − Xw|² + a·Σ|w| + ½b·Σw² from w = 0. `columns` holds X′ and then y, which is overwritten.

    Sweeps find the columns that have weight, and Newton's method finds their weights. The penalty comes down
    by halves, so that few columns are tried in vain. Returns whether it converged.
    """
    X = matrix(columns, 0)
    p = len(w)
    length = columns.shape[2]
    every = pointer(lists)
    active = after(pointer(lists), p)
    squares = pointer(work)
    weights = pointer(w)
    residual = X[p]
    level = 0.0
    tolerance = _TOLERANCE * total(dot(residual, residual, length))
    for j in range(p):
        every[j] = j
        squares[j] = total(dot(X[j], X[j], length))
        level = max(level, abs(total(dot(X[j], residual, length))))
    for turn in range(_ROUNDS):
        level = max(0.5 * level, a) if turn < 20 else a
        count = np.int64(0)
        if _sweep(X, p, length, every, p, squares, level, b, weights) <= tolerance and level == a:
            return True
        for _ in range(6):
            count = np.int64(0)
            for j in range(p):
                active[count] = j
                count += weights[j] != 0
            _sweep(X, p, length, active, count, squares, level, b, weights)
        if level == a and count <= len(R):
            _newton(X, p, length, active, count, a, b, pointer(R), after(squares, p), weights)
    return False


@inner
def _sweep(
    X: Matrix,
    p: int,
    length: int,
    some: Pointer,
    count: int,
    squares: Pointer,
    a: float,
    b: float,
    w: Pointer,
) -> float:
    change = 0.0
    for i in range(count):
        j = some[i]
        pull = total(dot(X[j], X[p], length)) + squares[j] * w[j]
        new = 0.0 if abs(pull) <= a else (pull - a if pull > 0 else pull + a) / (squares[j] + b)
        if new != w[j]:
            _add(X[p], w[j] - new, X[j], length)
            change = change + squares[j] * (new - w[j]) * (new - w[j])
            w[j] = new
    return change


@inner
def _add(target: Row, times: float, source: Row, length: int) -> None:
    for i in range(length):
        target[i] = fma(source[i], times, target[i])


@inner
def _newton(
    X: Matrix,
    p: int,
    length: int,
    some: Pointer,
    count: int,
    a: float,
    b: float,
    R: Pointer,
    work: Pointer,
    w: Pointer,
) -> None:
    """Move the weights of `some` to the best that have their signs. One that reaches 0 stays there."""
    slope = work
    step = after(work, count)
    start = after(work, 2 * count)
    for i in range(count):
        column = X[some[i]]
        row = after(R, i * count)
        for j in range(i, count):
            row[j] = total(dot(column, X[some[j]], length))
        row[i] = row[i] * (1 + _DAMPING) + b
        start[i] = w[some[i]]
        slope[i] = total(dot(column, X[p], length)) - b * start[i] - (a if start[i] > 0 else -a)
        for k in range(i):  # Cholesky's R′R, a row at a time
            above = after(R, k * count)
            times = above[i]
            for j in range(i, count):
                row[j] -= times * above[j]
        scale = 1.0 / np.sqrt(row[i])
        for j in range(i, count):
            row[j] *= scale
    for _ in range(count):
        for i in range(count):
            if w[some[i]] == 0 and R[i * count + i] != np.inf:
                _drop(R, count, i, step)
        _solve(R, count, slope, step)
        share = 1.0
        first = -1
        for i in range(count):
            if step[i] * w[some[i]] < 0 and -w[some[i]] / step[i] < share:
                share = -w[some[i]] / step[i]
                first = i
        for i in range(count):
            w[some[i]] = 0.0 if i == first else w[some[i]] + share * step[i]
            slope[i] *= 1 - share
        if first < 0:
            break
    for i in range(count):
        _add(X[p], start[i] - w[some[i]], X[some[i]], length)


@inner
def _drop(R: Pointer, count: int, gone: int, rest: Pointer) -> None:
    """Rotate a row of R into those below it. An infinite diagonal then keeps its unknown at 0."""
    for j in range(gone + 1, count):
        rest[j] = R[gone * count + j]
    R[gone * count + gone] = np.inf
    for i in range(gone + 1, count):
        row = after(R, i * count)
        if row[i] != np.inf:
            size = np.sqrt(row[i] * row[i] + rest[i] * rest[i])
            cosine = row[i] / size
            sine = rest[i] / size
            for j in range(i, count):
                row[j], rest[j] = cosine * row[j] + sine * rest[j], cosine * rest[j] - sine * row[j]


@inner
def _solve(R: Pointer, count: int, right: Pointer, x: Pointer) -> None:
    for i in range(count):
        x[i] = right[i]
    for i in range(count):
        row = after(R, i * count)
        x[i] = known = x[i] / row[i]
        for j in range(i + 1, count):
            x[j] -= known * row[j]
    for i in range(count - 1, -1, -1):
        row = after(R, i * count)
        rest = x[i]
        for j in range(i + 1, count):
            rest -= row[j] * x[j]
        x[i] = rest / row[i]
