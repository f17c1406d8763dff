"""The schemes: each turns a ratio into a splitting, in whole-number arithmetic."""

from collections.abc import Callable
from fractions import Fraction
from typing import Literal, NamedTuple


class Splitting(NamedTuple):
    """One way to split n rows. Cells with equal splittings have the same splits, and are computed once."""

    kind: Literal["holdout", "folds", "inverted", "subsets", "random"]
    n: int
    size: int  # the number of folds for "folds" and "inverted", otherwise the number of test rows
    splits: int
    gap: int = 0

    @property
    def key(self) -> str:
        """Names this splitting among those of one experiment and n."""
        return f"{self.kind}:{self.size}"

    @property
    def has_folds(self) -> bool:
        return self.kind in ("folds", "inverted")

    @property
    def gamma_effective(self) -> float:
        if self.has_folds:
            return (1 if self.kind == "folds" else self.size - 1) / self.size
        return self.size / self.n


class NoSuchSplit(ValueError):
    """The ratio gives no usable split at this n. The message says why."""


def holdout(gamma: Fraction, n: int, permutations: int, gap: int) -> Splitting:
    """Test on the last ⌊γn + ½⌋ rows."""
    n_test = _test_rows(gamma, n)
    if n_test + gap >= n:
        raise NoSuchSplit("the gap leaves no design row")
    return Splitting("holdout", n, n_test, 1, gap)


def kfold(gamma: Fraction, n: int, permutations: int, gap: int) -> Splitting:
    """Test on each of ⌊1/γ⌋ folds or, above γ = ½, design on each of ⌊1/(1 − γ)⌋."""
    top, bottom = gamma.numerator, gamma.denominator
    k = bottom // min(top, bottom - top)
    if k > n:
        raise NoSuchSplit("there would be more folds than rows")
    splitting = _folds(n, k, gap, inverted=2 * top > bottom)
    if gap and any(_design_rows(splitting, j) < 1 for j in range(k)):
        raise NoSuchSplit("the gap leaves no design row")
    return splitting


def permutation(gamma: Fraction, n: int, permutations: int, gap: int) -> Splitting:
    """Test on the last ⌊γn + ½⌋ rows of each random permutation, or on every subset if there are no more."""
    n_test = _test_rows(gamma, n)
    subsets = 1
    for i in range(min(n_test, n - n_test)):  # math.comb would take seconds at n = 10⁶
        subsets = subsets * (n - i) // (i + 1)
        if subsets > permutations:
            return Splitting("random", n, n_test, permutations)
    if n_test in (1, n - 1):
        return _folds(n, n, 0, inverted=n_test > 1)
    return Splitting("subsets", n, n_test, subsets)


SCHEMES: dict[str, Callable[[Fraction, int, int, int], Splitting]] = {
    "holdout": holdout,
    "kfold": kfold,
    "permutation": permutation,
}


def bounds(splitting: Splitting, j: int) -> tuple[int, int, int, int]:
    """(a, b, c, d) of split j of a contiguous splitting.

    The test set is rows a…b−1 and the design set is all but rows c…d−1. Where the folds are inverted, the
    design set is rows c…d−1 and the test set is all but rows a…b−1. Without a gap, (c, d) is (a, b).
    """
    kind, n, size, _, gap = splitting
    if kind == "holdout":
        a, b = n - size, n
    else:
        rows, longer = divmod(n, size)
        a, b = j * rows + min(j, longer), (j + 1) * rows + min(j + 1, longer)
    if kind == "inverted":
        return a, b, a + gap * (a > 0), b - gap * (b < n)
    return a, b, max(a - gap, 0), min(b + gap, n)


def _test_rows(gamma: Fraction, n: int) -> int:
    n_test = (2 * gamma.numerator * n + gamma.denominator) // (2 * gamma.denominator)
    if not 0 < n_test < n:
        raise NoSuchSplit(f"there would be no {'design' if n_test else 'test'} row")
    return n_test


def _folds(n: int, k: int, gap: int, inverted: bool) -> Splitting:
    # Two folds give the same pair of splits either way round.
    return Splitting("inverted" if inverted and k > 2 else "folds", n, k, k, gap)


def _design_rows(splitting: Splitting, j: int) -> int:
    _, _, c, d = bounds(splitting, j)
    return d - c if splitting.kind == "inverted" else splitting.n - (d - c)
