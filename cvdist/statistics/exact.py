"""Closed forms for the location model, y ~ N(w0, σ²). Each MSE is that of the "full" candidate's estimate.

Equation numbers are those of Larsen and Goutte (1999). `gamma` is a number or text such as "1/3", and is
turned into whole rows or folds just as a study's is.
"""

import math
from fractions import Fraction

from cvdist.errors import InputError
from cvdist.schemes.ratios import parse_ratio
from cvdist.schemes.registry import SCHEMES
from cvdist.schemes.splitting import Splitting

__all__ = [
    "equal_folds_mse",
    "holdout_mse",
    "holdout_optimum",
    "kfold_mse",
    "loo_selects_full",
    "permutation_mse",
]

Ratio = float | str | Fraction


def holdout_mse(n: int, gamma: Ratio, sigma: float = 1.0) -> float:
    """σ⁴ (2/T · (1 + 2/D) + 3/D²), for T test rows and D training rows."""
    return sigma**4 * splitting_mse(_splitting("holdout", n, gamma))


def holdout_optimum(n: int) -> float:
    """The γ that minimizes hold-out's MSE, not rounded to whole rows (equation 9)."""
    # The cube is −324n² − 144n + 8 + 12n√(3(243n² + 472n − 28)), with its leading terms cancelled by hand.
    root = math.sqrt(3 * (243 * n * n + 472 * n - 28))
    c = math.cbrt(12 * n * (1416 * n - 84) / (root + 27 * n) - 144 * n + 8)
    return 1 - 8 / c + c / (6 * n) + 2 / (3 * n * c) + 1 / (3 * n)


def kfold_mse(n: int, gamma: Ratio, sigma: float = 1.0) -> float:
    """K-fold's MSE for the folds that are really used, equal or not.

    Examples
    --------
    >>> round(cvdist.exact.kfold_mse(25, 0.1), 4)
    0.0975
    """
    return sigma**4 * splitting_mse(_splitting("kfold", n, gamma))


def equal_folds_mse(n: int, gamma: float, sigma: float = 1.0) -> float:
    """Equation 10, at any γ. It is K-fold's MSE only where γ = 1/K or 1 − 1/K, and K divides n."""
    g = gamma
    if g <= 0.5:
        top = 2 * g**3 * n - 2 * g**2 - 6 * n * g**2 + 7 * g + 6 * n * g - 7 - 2 * n
        bottom = (g - 1) ** 3
    else:
        top = -4 * n * g**2 - 9 * g + 8 + 2 * n * g + 2 * g**2 + 2 * g**3 * n
        bottom = (g - 1) ** 2 * g
    return sigma**4 * top / (n * n * bottom)


def permutation_mse(n: int, gamma: Ratio, permutations: int = 100, sigma: float = 1.0) -> float:
    """M = σ⁴ (2(1 + 1/D)²/(n − 1) + 1/D²) over all subsets, and M + (hold-out's − M)/P over P random ones."""
    return sigma**4 * splitting_mse(_splitting("permutation", n, gamma, permutations))


def loo_selects_full(n: int, w0: float, sigma: float = 1.0) -> float:
    """How often leave-one-out prefers "full" to "pruned": P(F > (2n − 1)/(n − 1)), F noncentral."""
    from scipy import special

    return float(1 - special.ncfdtr(1, n - 1, n * (w0 / sigma) ** 2, (2 * n - 1) / (n - 1)))


def splitting_mse(splitting: Splitting) -> float:
    """The MSE at σ = 1; NaN where no closed form is known."""
    kind = splitting.kind
    n = splitting.n
    size = splitting.size
    if splitting.gap:
        return math.nan
    if kind in ("folds", "inverted"):
        return _folds_mse(n, size, kind == "inverted")
    if kind == "repeated folds" and n % size == 0:
        every = _all_subsets_mse(n, n - n // size)
        return every + (_folds_mse(n, size, False) - every) * size / splitting.splits
    if kind not in ("holdout", "subsets", "random"):
        return math.nan
    one = 2 / size * (1 + 2 / (n - size)) + 3 / (n - size) ** 2
    every = _all_subsets_mse(n, n - size)
    return every if kind == "subsets" else every + (one - every) / splitting.splits


def _all_subsets_mse(n: int, design: int) -> float:
    return 2 * (1 + 1 / design) ** 2 / (n - 1) + 1 / design**2


def _folds_mse(n: int, k: int, inverted: bool) -> float:
    """The estimate is a quadratic form y′Qy, so its MSE is 2 tr Q² + (tr Q − 1)².

    Folds come in two sizes, and an entry of Q depends only on the sizes of its two rows' folds.
    """
    rows, longer = divmod(n, k)
    folds = {size: count for size, count in ((rows, k - longer), (rows + 1, longer)) if count}
    inverses = sum(Fraction(count, n - size) for size, count in folds.items())
    squares = sum(Fraction(count, (n - size) ** 2) for size, count in folds.items())

    def half_between(size: int) -> Fraction:
        own = -Fraction(1, size * (n - size))
        return own if inverted else own + Fraction(squares, 2) - Fraction(1, (n - size) ** 2)

    trace = trace_of_square = Fraction(0)
    for size, count in folds.items():
        within = Fraction(1, size**2) if inverted else squares - Fraction(1, (n - size) ** 2)
        diagonal = within + (inverses - Fraction(1, n - size) if inverted else Fraction(1, size))
        between = sum(
            other * (others - (other == size)) * (half_between(size) + half_between(other)) ** 2
            for other, others in folds.items()
        )
        trace += count * size * diagonal / k
        trace_of_square += count * size * (diagonal**2 + (size - 1) * within**2 + between) / k**2
    return float(2 * trace_of_square + (trace - 1) ** 2)


def _splitting(scheme: str, n: int, gamma: Ratio, permutations: int = 1) -> Splitting:
    try:
        return SCHEMES[scheme](
            Fraction(1, n) if gamma == "loo" else parse_ratio(gamma), int(n), permutations, 0
        )
    except ValueError as error:
        raise InputError(f"{scheme} at n = {n}, gamma = {gamma}: {error}") from None
