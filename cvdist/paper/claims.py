"""The paper's claims, each with the cells and the rule that decide it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pandas as pd

from cvdist.paper import assessment, selection
from cvdist.paper.cells import NoEvidence, Rows
from cvdist.paper.transitions import HALF, LARGER, LARGEST, LOO, SMALL, passes_through
from cvdist.paper.verdicts import Ruling
from cvdist.statistics.summary import Summary


class Claim(NamedTuple):
    """A claim, and how a store's summary decides it."""

    text: str
    experiment: str
    statistic: str
    cells: str  # a condition on the experiment's cells
    rule: Callable[[Rows], Ruling]

    def judge(self, summary: Summary) -> Ruling:
        try:
            return self.rule(Rows.of(summary, self.experiment, self.statistic).where(self.cells))
        except NoEvidence as reason:
            return Ruling("undecided", str(reason))


_HOLDOUT = "scheme == 'holdout'"
_KFOLD = "scheme == 'kfold'"
_PERMUTATION = "scheme == 'permutation'"
_EQUAL_FOLDS = f"{_KFOLD} and n % folds == 0"
_ALL = "n > 0"
# With fewer than three training rows for each of the filter's ten weights, the errors have very heavy tails.
_AR = "n * (1 - gamma) > 29.999"

# fmt: off
CLAIMS = {
    "holdout-formula": Claim(
        "Location: hold-out's MSE follows equation 9.",
        "location-precise", "mse", _HOLDOUT, assessment.holdout_formula),
    "optimum-formula": Claim(
        "Location: hold-out's best γ follows equation 9.",
        "location-precise", "mse", _HOLDOUT, assessment.optimum_formula),
    "location-optimum-rises": Claim(
        "Location: hold-out's best γ rises with n.",
        "location-assessment", "mse", _HOLDOUT, assessment.optimum_rises),
    "cube-root": Claim(
        "Location: hold-out's best 1 − γ falls as n^(−1/3).",
        "location-large", "mse", _HOLDOUT, assessment.cube_root_rate),
    "kfold-formula": Claim(
        "Location: with equal folds, K-fold's MSE follows equation 10.",
        "location-precise", "mse", _EQUAL_FOLDS, assessment.kfold_formula),
    "equal-folds-rise": Claim(
        "Location: with equal folds, K-fold's MSE rises with γ.",
        "location-precise", "mse", _EQUAL_FOLDS, assessment.mse_rises),
    "any-folds-rise": Claim(
        "Location: K-fold's MSE rises with γ, unequal folds included.",
        "location-precise", "mse", _KFOLD, assessment.mse_rises),
    "location-loo": Claim(
        "Location: leave-one-out has K-fold's lowest MSE.",
        "location-precise", "mse", _KFOLD, assessment.loo_is_best),
    "all-subsets": Claim(
        "Location: over all subsets, permutation's MSE is below K-fold's.",
        "location-subsets", "mse", _ALL, assessment.permutation_beats_kfold),
    "hundred-permutations": Claim(
        "Location: over 100 permutations, its MSE is still below K-fold's (our question).",
        "location-assessment", "mse", _ALL, assessment.permutation_beats_kfold),
    "permutation-loo": Claim(
        "Location: leave-one-out has permutation's lowest MSE.",
        "location-assessment", "mse", _PERMUTATION, assessment.loo_is_best),
    "theta-sigma": Claim(
        "Location: selection depends on w0 and σ only through θ = w0 √n / σ.",
        "location-theta", "p_selected_1", _ALL, selection.same_across_sigma),
    "theta-n": Claim(
        "Location: at a given γ, selection by hold-out or K-fold depends on n only through θ.",
        "location-theta", "p_selected_1", _ALL, selection.same_across_n),
    "theta-loo": Claim(
        "Location: selection by leave-one-out depends on n only through θ (our question).",
        "location-theta", "p_selected_1", f"{_KFOLD} and {LOO.ratios}", selection.loo_same_across_n),
    "holdout-transition": Claim(
        "Location: as θ grows, hold-out's best γ drops once, from the largest, and then grows again.",
        "location-transitions", "risk_refit", _HOLDOUT, partial(passes_through, [LARGEST, SMALL, LARGER])),
    "kfold-transitions": Claim(
        "Location: K-fold's best γ has two transitions, from the largest to ½ and on to leave-one-out.",
        "location-transitions", "risk_refit", _KFOLD, partial(passes_through, [LARGEST, HALF, LOO])),
    "permutation-transition": Claim(
        "Location: permutation's best γ has one transition, from the largest to leave-one-out.",
        "location-transitions", "risk_refit", _PERMUTATION, partial(passes_through, [LARGEST, LOO])),
    "kfold-minimum": Claim(
        "Location: at w0 = 0, 0.2, …, 1, selection by K-fold reaches a lower excess error than by hold-out.",
        "location-minima", "risk_refit", _ALL, selection.kfold_minimum_is_lower),
    "kfold-minimum-fine": Claim(
        "Location: K-fold's minimum is also the lower between those values of w0.",
        "location-transitions", "risk_refit", _ALL, selection.kfold_minimum_is_lower),
    "ar-optimum-rises": Claim(
        "AR: hold-out's best γ rises with n.",
        "ar-assessment", "mse", f"{_HOLDOUT} and {_AR}", assessment.optimum_rises),
    "ar-loo": Claim(
        "AR: leave-one-out has K-fold's lowest MSE.",
        "ar-assessment", "mse", f"{_KFOLD} and {_AR}", assessment.loo_is_best),
    "ar-generalization": Claim(
        "AR: the order selected with a small γ generalizes better than with a large γ.",
        "ar-selection", "risk", _AR, selection.small_ratio_generalizes_better),
    "ar-refit": Claim(
        "AR: a small γ still wins when the selected order is refitted to all n rows (our question).",
        "ar-selection", "risk_refit", _AR, selection.small_ratio_generalizes_better),
    "ar-parsimony": Claim(
        "AR: a large γ overestimates the order less often than a small γ.",
        "ar-selection", "p_not_over", _AR, selection.large_ratio_is_more_parsimonious),
    "ar-low-orders": Claim(
        "AR: orders 8 and 9 are often selected.",
        "ar-selection", "p_selected_0", _ALL, selection.low_orders_are_frequent),
    "network-optimum-rises": Claim(
        "Network: hold-out's best γ rises with n.",
        "henon-assessment", "mse", _HOLDOUT, assessment.optimum_rises),
}
# fmt: on


def verdicts(summary: Summary) -> pd.DataFrame:
    """Judge each claim, as a row with the text columns claim, evidence and verdict."""
    rows = []
    for claim in CLAIMS.values():
        ruling = claim.judge(summary)
        rows.append((claim.text, ruling.evidence, ruling.verdict))
    return pd.DataFrame(rows, columns=["claim", "evidence", "verdict"])
