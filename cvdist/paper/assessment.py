"""Claims about the training/test split: which ratio estimates the generalization error best."""

import math
from collections.abc import Callable
from itertools import combinations, pairwise

import numpy as np

from cvdist.paper.cells import Gap, NoEvidence, Rows
from cvdist.paper.verdicts import Ruling, all_positive, all_within, contenders, span, verdict
from cvdist.statistics import exact

MSE_MARGIN = 0.03  # relative
OPTIMUM_MARGIN = 0.05  # in γ, or one row if that is more
EXPONENT_MARGIN = 0.1


def holdout_formula(cells: Rows) -> Ruling:
    return _agrees(cells, exact.holdout_mse)


def kfold_formula(cells: Rows) -> Ruling:
    return _agrees(cells, exact.equal_folds_mse)


def _agrees(cells: Rows, formula: Callable[[int, float], float]) -> Ruling:
    gaps = []
    for row, n, gamma, value, se in cells.rows[["n", "gamma", "value", "se"]].itertuples():
        expected = formula(n, gamma)
        gaps.append(Gap(value - expected, se, cells.at(row, "n", "gamma")).over(expected))
    return all_within(gaps, MSE_MARGIN, "The simulated MSE's relative difference from the formula")


def optimum_formula(cells: Rows) -> Ruling:
    best = _best_ratios(cells)
    expected = {n: exact.holdout_optimum(n) for n in best}
    close = [np.abs(best[n] - expected[n]) <= max(OPTIMUM_MARGIN, 1 / n) for n in best]
    listed = "; ".join(f"n = {n}: {span(best[n])} ({expected[n]:.3f})" for n in best)
    return Ruling(
        verdict(shown=all(map(np.all, close)), refuted=not all(map(np.any, close))),
        f"Confidence sets of the best γ, with the formula's value. {listed}.",
    )


def optimum_rises(cells: Rows) -> Ruling:
    """Judge whether the best ratio is higher at the largest n than at the smallest, and never falls."""
    best = _best_ratios(cells)
    sets = list(best.values())
    falls = any(later.max() < earlier.min() for earlier, later in combinations(sets, 2))
    listed = "; ".join(f"n = {n}: {span(ratios)}" for n, ratios in best.items())
    return Ruling(
        verdict(shown=sets[-1].min() > sets[0].max(), refuted=falls),
        f"Confidence sets of the best γ. {listed}.",
    )


def cube_root_rate(cells: Rows) -> Ruling:
    """Judge the slope of log(1 − γ) against log n, from the smallest n to the largest."""
    curves = list(cells.by("n"))
    small, first = curves[0]
    large, last = curves[-1]
    if small == large:
        raise NoEvidence("The store has only one n.")
    comparisons = len(first.rows) + len(last.rows)
    start = _training_share(first, comparisons)
    end = _training_share(last, comparisons)
    with np.errstate(divide="ignore"):
        low, high = np.log(end / start[::-1]) / math.log(large / small)
    least = -1 / 3 - EXPONENT_MARGIN
    most = -1 / 3 + EXPONENT_MARGIN
    return Ruling(
        verdict(shown=least < low and high < most, refuted=high < least or most < low),
        f"The best 1 − γ is {span(start)} at n = {small:,} and {span(end)} at n = {large:,}. "
        f"So the exponent is {low:.2f} to {high:.2f}, against −1/3 ± {EXPONENT_MARGIN}.",
    )


def _training_share(curve: Rows, comparisons: int) -> np.ndarray:
    """Bound 1 − γ at the optimum by the nearest ratios ruled out, since it may lie off the grid."""
    best = contenders(curve, comparisons)
    grid = curve.rows["gamma"].to_numpy()
    above = grid[grid > best.max()].min(initial=1)
    below = grid[grid < best.min()].max(initial=0)
    return 1 - np.array([above, below])


def _best_ratios(cells: Rows) -> dict[int, np.ndarray]:
    """Return a confidence set of the best ratio for each n."""
    return {n: contenders(curve, len(cells.rows)) for n, curve in cells.by("n")}


def mse_rises(cells: Rows) -> Ruling:
    gaps = (
        cells.gap(higher, lower, f"n = {n}, {cells.at(lower, 'gamma')} to {cells.at(higher, 'gamma')}")
        for n, curve in cells.by("n")
        for lower, higher in pairwise(curve.rows.index)
    )
    return all_positive(gaps, "The step in MSE from one ratio to the next")


def loo_is_best(cells: Rows) -> Ruling:
    gaps = []
    for _, curve in cells.by("n"):
        loo = curve.where("gamma * n < 1.001").rows.index[0]
        gaps += [cells.gap(row, loo, cells.at(row, "n", "gamma")) for row in curve.rows.index.drop(loo)]
    return all_positive(gaps, "The MSE less leave-one-out's")


def permutation_beats_kfold(cells: Rows) -> Ruling:
    """Compare the two at each ratio that both have, but for K = n, where they make the same splits."""
    kfold = cells.where("scheme == 'kfold' and folds < n").rows.reset_index()
    permutation = cells.where("scheme == 'permutation'").rows.reset_index()
    pairs = kfold.merge(permutation, on=["n", "gamma"])[["index_x", "index_y"]].to_numpy()
    gaps = (cells.gap(first, second, cells.at(first, "n", "gamma")) for first, second in pairs)
    return all_positive(gaps, "K-fold's MSE less permutation's")
