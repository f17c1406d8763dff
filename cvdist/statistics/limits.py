"""Where a sampled truth leaves a statistic without a right value, and why.

Each function yields the cells that get no value, with a reason that completes "It is empty, because …".
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cvdist.kernels import moments as m
from cvdist.statistics import correlation, noise
from cvdist.statistics.moments import Moments

NOISE_SHARE = 0.03  # of the squared miss. That much noise takes 0.3 points off a coverage of 95%.
DRAWN_SHARE = 0.1  # of a table. Up to there, the finite-population factor moves `sd` by at most 5%.
PUSH = 0.02  # how far a sample and the rest of its table may push a correlation down
_SLIGHT_NOISE = 0.05  # of the variance of the truth
WIDENING = 0.1  # of the variance of the truth as measured. That much noise widens its distribution by 5%.
_SLIGHT_BIAS = 0.3  # of a standard error. That much takes one point off a coverage of 95%.
_CLEAR_ERRORS = 4

_TABLE_REMEDY = 'Use a smaller n or a larger table, or model = "population", whose truth is exact.'
FEW_RISK_ROWS = (
    f"the true error is measured on so few rows that its noise is over {NOISE_SHARE:.0%} of the squared "
    "miss. Raise risk_rows, or give the model an exact risk."
)
FEW_TABLE_ROWS = (
    "the true error is measured on so few of the table's other rows that its noise is over "
    f"{NOISE_SHARE:.0%} of the squared miss. {_TABLE_REMEDY}"
)
SHARED_ROWS = (
    f"each sample takes over {DRAWN_SHARE:.0%} of the table's rows, so that the samples differ less than "
    f"fresh ones would. {_TABLE_REMEDY}"
)
PUSHED_APART = (
    "a sample and the table's other rows push each other apart: when the hard rows are drawn, the easy ones "
    f"give the truth. {_TABLE_REMEDY}"
)
LOST_IN_NOISE = (
    "the true error is not seen to vary by more than the noise of measuring it. Raise replications or "
    "risk_rows."
)
UNKNOWN_NOISE = (
    "the true error of the splits' fits is measured on a sample of rows, with noise of unknown size. Use "
    "coverage and mse_refit, which are about the final fit."
)
SPLITS_NOISE = (
    "the true error of the splits' fits is measured on too few rows for its noise to be taken off. Use rmse, "
    "which is about the final fit, or more rows for the truth."
)
NO_VARIANCE = "the noise in the true error could not be measured. Raise risk_rows, or use more rows."
UNDER_NOISE = (
    "the estimate is not seen to miss by more than the noise of measuring the truth. Raise replications or "
    "risk_rows."
)
_WIDENED = (
    f"the noise of measuring the truth is over {WIDENING:.0%} of its variance, and widens its distribution."
)
WIDENED = f"{_WIDENED} Raise risk_rows, or use the mean or the median."
WIDENED_IN_TABLE = f"{_WIDENED} {_TABLE_REMEDY}"
NO_ESTIMATE = "nothing is estimated there: there is only a true value. Use risk_refit."
NO_BEST = "the best possible value is known only for the loss. Use rmse, bias or risk_refit."
BY_DESIGN = (NO_ESTIMATE, NO_BEST)  # these need no saying unless the statistic is asked for
FOR_NOW = (LOST_IN_NOISE, UNDER_NOISE)  # more replications may bring the statistic out


class Limit(NamedTuple):
    cells: np.ndarray | bool  # (cell, 1), or all alike
    reason: str


def of_mse_refit(cells: Moments) -> Iterator[Limit]:
    yield Limit(np.isnan(noise.mean_variance(cells)), NO_VARIANCE)


def of_rmse(cells: Moments) -> Iterator[Limit]:
    yield from of_mse_refit(cells)
    yield Limit(noise.net_mean(cells, m.REFIT_ERROR).value < 0, UNDER_NOISE)


def of_spread(cells: Moments, output: str) -> Iterator[Limit]:
    """Limit the quantiles and shares of an output. The noise cannot be taken off single replications."""
    features = {"risk": m.RISK, "risk_refit": m.RISK_REFIT}
    if output not in features:
        return
    yield Limit(output == "risk" and cells.has_unknown_noise, UNKNOWN_NOISE)
    # Two replications share most of a table's other rows, so only that much of their noise varies.
    variance = noise.mean_variance(cells) * (cells.drawn_share or 1)
    measured = cells.feature_sums(features[output]).squares / (cells.count - 1)
    yield Limit(np.isnan(variance), NO_VARIANCE)
    yield Limit(variance > WIDENING * measured, WIDENED_IN_TABLE if cells.drawn_share else WIDENED)


def of_holdout_term(cells: Moments) -> Iterator[Limit]:
    """Limit the three terms of the MSE that hold-out measures against each replication's own `risk`.

    The noise that is taken off is that of the final fit's truth. A split's fit is worse, and noisier
    by about the square of the ratio of their risks. What is left must be slight beside the terms' errors.
    """
    yield Limit(cells.is_holdout & cells.has_unknown_noise, UNKNOWN_NOISE)
    variance = noise.mean_variance(cells)
    yield Limit(cells.is_holdout & np.isnan(variance), NO_VARIANCE)
    left = variance * np.abs((cells.mean(m.RISK).value / cells.mean(m.RISK_REFIT).value) ** 2 - 1)
    error = np.fmin(noise.net_mean(cells, m.NOISE).se, noise.net_mean(cells, m.EXCESS).se)
    yield Limit(cells.is_holdout & (left > _SLIGHT_BIAS * error), SPLITS_NOISE)


def of_mse_variance(cells: Moments) -> Iterator[Limit]:
    yield from of_holdout_term(cells)
    yield Limit(~cells.is_holdout & (cells.drawn_share > DRAWN_SHARE), SHARED_ROWS)


def of_sd(cells: Moments) -> Iterator[Limit]:
    yield Limit(cells.drawn_share > DRAWN_SHARE, SHARED_ROWS)


def of_coverage(cells: Moments) -> Iterator[Limit]:
    yield from _of_interval(cells, m.REFIT_ERROR)


def of_coverage_risk(cells: Moments) -> Iterator[Limit]:
    yield Limit(cells.has_unknown_noise, UNKNOWN_NOISE)
    yield from _of_interval(cells, m.NOISE)


def _of_interval(cells: Moments, squared_miss: int) -> Iterator[Limit]:
    if noise.VARIANCE in cells.terms:
        variance = noise.mean_variance(cells)
        yield Limit(np.isnan(variance), NO_VARIANCE)
        is_noisy = variance > NOISE_SHARE * noise.net_mean(cells, squared_miss).value
        yield Limit(is_noisy, FEW_TABLE_ROWS if cells.drawn_share else FEW_RISK_ROWS)


def of_correlation(cells: Moments) -> Iterator[Limit]:
    if noise.VARIANCE not in cells.terms:
        return
    scatter = correlation.scatter_of(cells)
    estimate, truth, _ = scatter.squares / (cells.count - 1)
    variance = noise.mean_variance(cells)
    yield Limit(np.isnan(variance + scatter.noise + scatter.squares[2]), NO_VARIANCE)
    if cells.drawn_share:
        # The push is a covariance of −Var(loss)/N. Each of these two is at least about that large.
        covariance = np.minimum(variance, estimate * cells.drawn_share)
        yield Limit(covariance > PUSH * np.sqrt(estimate * truth), PUSHED_APART)
        yield Limit(variance > _SLIGHT_NOISE * truth, PUSHED_APART)
    else:
        error = correlation.jackknife_error(cells, correlation.left_out(cells).truth_variance)
        is_clear = scatter.truth_variance > _CLEAR_ERRORS * error
        yield Limit((scatter.noise > _SLIGHT_NOISE * truth) & ~is_clear, LOST_IN_NOISE)
