"""Claims about the training/validation split: which ratio selects the best model."""

from itertools import combinations

import numpy as np

from cvdist.paper.cells import Gap, Rows
from cvdist.paper.verdicts import Ruling, all_positive, all_within, span

PROBABILITY_MARGIN = 0.01
SMALL_RATIO = 0.1


def same_across_sigma(cells: Rows) -> Ruling:
    return _same_at_equal_theta(cells, ["n", "gamma"], "sigma")


def same_across_n(cells: Rows) -> Ruling:
    return _same_at_equal_theta(cells, ["sigma", "gamma"], "n")


def loo_same_across_n(cells: Rows) -> Ruling:
    return _same_at_equal_theta(cells, ["sigma"], "n")


def _same_at_equal_theta(cells: Rows, fixed: list[str], varied: str) -> Ruling:
    rows = cells.rows.assign(theta=cells.rows.eval("w0 * sqrt(n) / sigma", engine="python").round(9))
    gaps = (
        cells.gap(a, b, f"{cells.at(a, 'scheme', *fixed)}, θ = {theta:g}, {_versus(cells, a, b, varied)}")
        for (theta, *_), group in rows.groupby(["theta", "scheme", *fixed])
        for a, b in combinations(group.sort_values(varied).index, 2)
    )
    return all_within(gaps, PROBABILITY_MARGIN, "The difference in the chance of selecting the full model")


def _versus(cells: Rows, first: int, second: int, key: str) -> str:
    return f"{cells.at(first, key)} less {cells.at(second, key)}"


def kfold_minimum_is_lower(cells: Rows) -> Ruling:
    """Compare the two minima. One is the lower where some ratio of its curve beats all of the other's."""
    gaps = []
    for w0, curves in cells.by("w0"):
        holdout = curves.where("scheme == 'holdout'")
        kfold = curves.where("scheme == 'kfold'")
        place = f"w0 = {w0:g}"
        if cells.gap(holdout.lowest, kfold.lowest).value > 0:
            gaps.append(min((cells.gap(row, kfold.lowest, place) for row in holdout.rows.index), key=_score))
        else:
            gaps.append(min((cells.gap(holdout.lowest, row, place) for row in kfold.rows.index), key=_score))
    ratios = cells.rows["gamma"].nunique()
    return all_positive(gaps, "Hold-out's lowest true error less K-fold's", picked_from=ratios)


def _score(gap: Gap) -> float:
    """Measure how significant a gap is, in either direction. A flagged one is the least so."""
    return abs(gap.value) / max(gap.se, 1e-100) if np.isfinite(gap.se) else -1


def small_ratio_generalizes_better(cells: Rows) -> Ruling:
    return all_positive(_large_less_small(cells), "The true error at the large γ less that at the small")


def large_ratio_is_more_parsimonious(cells: Rows) -> Ruling:
    what = "The chance of not over-selecting at the large γ less that at the small"
    return all_positive(_large_less_small(cells), what)


def _large_less_small(cells: Rows) -> list[Gap]:
    gaps = []
    for n, curve in cells.where(f"gamma >= {SMALL_RATIO}").by("n"):
        small, large = curve.rows.index[[0, -1]]
        gaps.append(cells.gap(large, small, f"n = {n}, {_versus(cells, large, small, 'gamma')}"))
    return gaps


def low_orders_are_frequent(cells: Rows) -> Ruling:
    """Judge whether the first two candidates are selected more often than a blind choice would."""
    rows = cells.rows
    table = cells.summary.table
    candidates = len(cells.summary.experiments[rows["experiment"].iloc[0]].candidates)
    share = table.loc[rows.index, ["p_selected_0", "p_selected_1"]].sum(axis=1)
    variance = (share * (1 - share)).clip(lower=0) / (rows["replications"] - 1)
    se = variance.pow(0.5).mask(rows["se"].isna())
    gaps = (Gap(share[row] - 2 / candidates, se[row], cells.at(row, "n", "gamma")) for row in rows.index)
    what = f"Their joint share is {span(share.to_numpy())}. Its lead over 2/{candidates}"
    return all_positive(gaps, what)
