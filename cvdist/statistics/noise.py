"""The further sums of a series whose true risk is measured on a sample of rows.

That measurement's noise is independent of the estimate, so it adds its variance to every squared distance
from the truth. Each replication records that variance, and the statistics take it off again.
"""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np

from cvdist.kernels import moments as m
from cvdist.statistics.moments import Moments, Values

Outputs = Mapping[str, np.ndarray]

# A store keeps sums under these names. The first three are outputs, and no record can be named as the rest.
VARIANCE = "risk_variance"
GAP = "risk_gap"  # risk_refit less a fixed fit's score on the same rows: a constant off, with far less noise
GAP_VARIANCE = "risk_gap_variance"
ESTIMATE_LESS_GAP = "estimate less gap"


class Square(NamedTuple):
    """A feature that the noise biases."""

    term: str  # the name of its sums once the noise is taken off
    of: Callable[[Outputs, float], np.ndarray]  # from the outputs and G*
    variances: int  # how many times its expectation holds the noise's variance


SQUARES = {
    m.REFIT_ERROR: Square("net refit_error", lambda of, best: (of["estimate"] - of["risk_refit"]) ** 2, 1),
    m.NOISE: Square("net noise", lambda of, best: (of["estimate"] - of["risk"]) ** 2, 1),
    m.EXCESS: Square("net excess", lambda of, best: (of["risk"] - best) ** 2, 1),
    m.CROSS: Square(
        "net cross", lambda of, best: 2 * (of["estimate"] - of["risk"]) * (of["risk"] - best), -2
    ),
}


def terms_of(outputs: Collection[str]) -> list[str]:
    """Name the terms that a series with these outputs sums for its noise."""
    terms = []
    if VARIANCE in outputs:
        terms += [VARIANCE, *(square.term for square in SQUARES.values())]
    if GAP in outputs and GAP_VARIANCE in outputs:
        terms += [GAP, GAP_VARIANCE, ESTIMATE_LESS_GAP]
    return terms


def derived_values(term: str, outputs: Outputs, best_risk: float) -> np.ndarray | None:
    """Give each replication's value of one of those terms, or None if it is not derived here."""
    if term == ESTIMATE_LESS_GAP:
        return outputs["estimate"] - outputs.get(GAP, np.nan)
    for square in SQUARES.values():
        if term == square.term:
            return square.of(outputs, best_risk) - square.variances * outputs.get(VARIANCE, np.nan)
    return None


def mean_variance(cells: Moments, term: str = VARIANCE) -> np.ndarray:
    """Give the mean variance of the noise. It is 0 where the series records none."""
    if term not in cells.terms:
        return np.zeros_like(cells.count)
    sums = cells.term_sums(term)
    return np.where(sums.size > 0, sums.mean, np.nan)


def net_mean(cells: Moments, feature: int) -> Values:
    """Give the mean that one of `SQUARES` would have with an exact truth."""
    gross = cells.mean(feature)
    if VARIANCE not in cells.terms:
        return gross
    square = SQUARES[feature]
    net = cells.term_sums(square.term)
    value = gross.value - square.variances * mean_variance(cells)
    se = np.sqrt(net.squares / (net.size - 1) / cells.count)
    return gross._replace(value=value, se=np.where(np.isnan(value), np.nan, se))
