"""Every nested candidate's fit to one training set, by the smallest system that gives it.

A fit is held as δ = ŵ − centre, and its risk is floor + |Tδ|² for an upper triangular T. Each function
leaves the candidates' summed test losses and |Tδ|² in `fits.scores`, and returns the inflation of
rounding errors on the way (see `factor`).
"""

from typing import NamedTuple

from cvdist.kernels.lanes import Lanes, Matrix, Pointer, Row, inner, splat
from cvdist.kernels.ridge.algebra import (
    add_inner_products,
    clear,
    dot,
    factor,
    quadratic_form,
    substitute,
    whiten,
)
from cvdist.kernels.ridge.rows import START, STOP, WHITENED, Window, fetch
from cvdist.kernels.simd import fma, magnitude, root

LOSS, EXCESS = 0, 1  # the rows of `scores`
_SCALES, _SOLUTION, _STEP, _ROOTS, _INFLATION = range(5)  # the rows of `vectors`


class RidgeFits(NamedTuple):
    candidates: int
    sizes: Pointer  # how many of the chain's columns each candidate has, rising
    kappa: float
    T: Matrix
    scores: Matrix
    vectors: Matrix
    system: Matrix  # the one that is being solved
    products: Matrix  # inner products of a few rows with each other
    few: Matrix  # copies of a few rows
    whole: Matrix  # LDL′ of X′X + κI over all rows
    deltas: Matrix  # δ of each candidate's fit to all rows
    errors: Matrix  # Tδ of the same
    whitened_T: Matrix
    whitened: Matrix  # for each row in the window: D^(−½)L⁻¹x, then each candidate's residual


@inner
def fit_all_rows(window: Window, fits: RidgeFits, total: Matrix) -> None:
    """Prepare `downdate`."""
    q = window.q
    roots = fits.vectors[_ROOTS]
    fits.vectors[_INFLATION][0] = _factor_design(fits, window.centre, q, q, total, total, fits.whole)
    for j in range(q):
        roots[j] = root(fits.whole[j][j])
    for i in range(q):
        whiten(fits.whole, roots, q, fits.T[i], fits.whitened_T[i])
    for c in range(fits.candidates):
        _solve_design(fits.whole, window.centre, fits.sizes[c], q, fits.deltas[c])
        for i in range(q):
            fits.errors[c][i] = dot(fits.T[i], fits.deltas[c], i, q, splat(0.0))


@inner
def downdate(window: Window, fits: RidgeFits, a: int, b: int, c: int, d: int) -> Lanes:
    """Take rows c…d−1 out of the fit to all rows, and test on rows a…b−1 among them.

    With U those rows whitened, their residuals grow from e to r = (I − UU′)⁻¹e, and the whitened weights
    move by −U′r.
    """
    q = window.q
    count = d - c
    first = fetch(window, c, d)
    if not window.state[WHITENED]:
        _whiten_window(window, fits)
    system = fits.system
    residuals = fits.vectors[_SOLUTION]
    scales = fits.vectors[_SCALES]
    whole = inflation = fits.vectors[_INFLATION][0]
    done = 0
    clear(fits.products, count)
    for candidate in range(fits.candidates):
        size = fits.sizes[candidate]
        add_inner_products(fits.products, fits.whitened, first, count, done, size)
        for i in range(count):
            for j in range(i):
                system[i][j] = -fits.products[i][j]
            system[i][i] = splat(1.0) - fits.products[i][i]
            system[count][i] = fits.whitened[first + i][q + candidate]
            scales[i] = whole
        # The largest candidate has the highest leverages, so the last inflation stands for all.
        done = size
        inflation = whole + factor(system, count, count, scales)
        substitute(system, count, count, residuals)
        fits.scores[LOSS][candidate] = dot(residuals, residuals, a - c, b - c, splat(0.0))
        fits.scores[EXCESS][candidate] = _excess_after_step(fits, candidate, q, first, count)
    return inflation


@inner
def _whiten_window(window: Window, fits: RidgeFits) -> None:
    q = window.q
    for i in range(window.state[STOP] - window.state[START]):
        row = window.rows[i]
        out = fits.whitened[i]
        whiten(fits.whole, fits.vectors[_ROOTS], q, row, out)
        for c in range(fits.candidates):
            out[q + c] = -dot(row, fits.deltas[c], 0, q + 1, splat(0.0))
    window.state[WHITENED] = 1


@inner
def _excess_after_step(fits: RidgeFits, candidate: int, q: int, first: int, count: int) -> Lanes:
    size = fits.sizes[candidate]
    step = fits.vectors[_STEP]
    excess = splat(0.0)
    _combine(fits.whitened, first, count, fits.vectors[_SOLUTION], size, step)
    for i in range(q):
        error = dot(fits.whitened_T[i], step, i, size, -fits.errors[candidate][i])
        excess = fma(error, error, excess)
    return excess


@inner
def _combine(rows: Matrix, first: int, count: int, weights: Row, size: int, out: Row) -> None:
    for j in range(size):
        total = splat(0.0)
        for i in range(count):
            total = fma(rows[first + i][j], weights[i], total)
        out[j] = total


@inner
def solve(window: Window, fits: RidgeFits, design: Matrix, rows: int, source: Matrix, test: Matrix) -> Lanes:
    """Fit from the Gram matrix `design` of `rows` rows, which was computed from `source`, and test on `test`.

    Candidates with more columns than that are fitted to the rows themselves, which must be in `fits.few`.
    """
    q = window.q
    delta = fits.vectors[_STEP]
    done = 0
    inflation = _factor_design(fits, window.centre, q, min(q, rows), design, source, fits.system)
    if rows < q:
        clear(fits.products, rows)
    for c in range(fits.candidates):
        size = fits.sizes[c]
        if size <= rows:
            _solve_design(fits.system, window.centre, size, q, delta)
        else:
            add_inner_products(fits.products, fits.few, 0, rows, done, size)
            done = size
            inflation = inflation + _solve_few(fits, window.centre, rows, size, q, delta)
        excess = splat(0.0)
        for i in range(q):
            error = dot(fits.T[i], delta, i, q, splat(0.0))
            excess = fma(error, error, excess)
        loss = quadratic_form(test, delta, q + 1)
        fits.scores[LOSS][c] = loss
        fits.scores[EXCESS][c] = excess
        inflation = inflation + _cancellation(test, delta, q, loss)
    return inflation


@inner
def _cancellation(test: Matrix, delta: Row, q: int, loss: Lanes) -> Lanes:
    """How far the loss is below its terms. It counts a tenth, since no later step magnifies it."""
    terms = splat(0.0)
    for j in range(q):
        terms = fma(test[j][j] * delta[j], delta[j], terms)
    return splat(0.1) * terms / (magnitude(loss) + splat(1e-300))  # the refit has no test rows: 0/0


@inner
def _factor_design(
    fits: RidgeFits, centre: Row, q: int, columns: int, design: Matrix, source: Matrix, out: Matrix
) -> Lanes:
    """(X′X + κI)δ = X′e − κ·centre. Its first k equations are those of the first k columns' fit."""
    kappa = splat(fits.kappa)
    scales = fits.vectors[_SCALES]
    for i in range(q):
        for j in range(i):
            out[i][j] = design[i][j]
        scales[i] = source[i][i] + kappa
        out[i][i] = design[i][i] + kappa
        out[q][i] = fma(-kappa, centre[i], design[q][i])
    return factor(out, columns, q, scales)


@inner
def _solve_design(factored: Matrix, centre: Row, size: int, q: int, delta: Row) -> None:
    for j in range(size, q):
        delta[j] = -centre[j]
    substitute(factored, size, q, delta)


@inner
def _solve_few(fits: RidgeFits, centre: Row, rows: int, size: int, q: int, delta: Row) -> Lanes:
    """ŵ = X′(XX′ + κI)⁻¹y, which at κ = 0 is the shortest of the exact fits."""
    system = fits.system
    scales = fits.vectors[_SCALES]
    solution = fits.vectors[_SOLUTION]
    for i in range(rows):
        for j in range(i):
            system[i][j] = fits.products[i][j]
        system[i][i] = scales[i] = fits.products[i][i] + splat(fits.kappa)
        system[rows][i] = fits.few[i][q + 1]
    inflation = factor(system, rows, rows, scales)
    substitute(system, rows, rows, solution)
    _combine(fits.few, 0, rows, solution, size, delta)
    for j in range(q):
        delta[j] = delta[j] - centre[j] if j < size else -centre[j]
    delta[q] = splat(-1.0)
    return inflation
