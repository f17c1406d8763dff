"""The statistics that are more than the mean of one term."""

import numpy as np

from cvdist.kernels import moments as m
from cvdist.statistics import noise, tails
from cvdist.statistics.moments import Moments, Values


def variance(cells: Moments) -> Values:
    """The variance of the estimate about its mean."""
    count, mean, squares, _ = cells.feature_sums(m.ESTIMATE)
    value = squares / count
    variance_of_squares = np.maximum(cells.sums[:, m.M4] / count - value**2, 0)
    se = np.sqrt(variance_of_squares / (count - 1))
    farthest = np.maximum(cells.sums[:, m.HIGHEST] - mean, mean - cells.sums[:, m.LOWEST])
    farthest = np.where(count > 0, farthest, np.nan)
    dominated = tails.dominates(farthest**2, np.where(squares > 0, squares, np.inf), count)
    dominated |= cells.mean(m.ESTIMATE).dominated
    skewed = tails.skews(farthest**2 - value, count * variance_of_squares, count)
    factor = _finite_population_factor(cells, value)
    return Values(factor * value, factor * se, dominated, skewed)


def _finite_population_factor(cells: Moments, variance: np.ndarray) -> np.ndarray | float:
    """How much more the estimate varies between samples of a population than between those of one table.

    Samples of n from the same N rows lack the variance of the table's own mean, about Var(loss)/N. That
    makes the factor 1/(1 − n/N) for a plain mean over all n rows, and less for a noisier estimate such as
    hold-out's. The noise of the risk on the other N − n rows gives a second bound, and the lower is taken.
    """
    share = cells.drawn_share
    if not share:
        return 1.0
    lacking = (1 - share) * cells.term(noise.VARIANCE).value
    return np.fmin(1 / (1 - share), 1 + lacking / variance)


def deviation(cells: Moments) -> Values:
    """The sample standard deviation of the estimate."""
    spread = variance(cells)
    scale = cells.count / (cells.count - 1)
    sd = np.sqrt(scale * spread.value)
    return spread._replace(value=sd, se=np.where(sd == 0, 0, scale * spread.se / (2 * sd)))


def bias(cells: Moments) -> Values:
    """E(estimate − risk_refit). The mean square of that difference gives its variance."""
    estimate = cells.mean(m.ESTIMATE)
    refit = cells.mean(m.RISK_REFIT)
    value = estimate.value - refit.value
    mean_square = cells.feature_sums(m.REFIT_ERROR).mean
    se = np.sqrt(np.maximum(mean_square - value**2, 0) / (cells.count - 1))
    return Values(value, se, estimate.dominated | refit.dominated | np.isinf(se), estimate.skewed)


def mse(cells: Moments) -> Values:
    """E(estimate − G*)²."""
    return _of_estimate(cells, cells.mean(m.ERROR))


def mse_refit(cells: Moments) -> Values:
    """E(estimate − risk_refit)²."""
    return _of_estimate(cells, noise.net_mean(cells, m.REFIT_ERROR))


def rmse(cells: Moments) -> Values:
    """The root of `mse_refit`, with its error by the delta method."""
    square = mse_refit(cells)
    root = np.sqrt(square.value)
    return square._replace(value=root, se=np.where(root == 0, 0, square.se / (2 * root)))


def rmse_by_group(cells: Moments) -> np.ndarray:
    """Give each group's `rmse` to first order. A group's own root is biased, and may not exist."""
    assert cells.groups
    root = rmse(cells).value
    return root + (mse_refit(cells.groups).value - root**2) / np.where(root == 0, 1, 2 * root)


def mse_variance(cells: Moments) -> Values:
    """The MSE's variance term."""
    return _by_scheme(cells, m.NOISE, variance(cells))


def mse_bias(cells: Moments) -> Values:
    """The MSE's bias term. Outside hold-out it is (E risk − G*)², with its error by the delta method."""
    risk = cells.mean(m.RISK)
    excess = risk.value - cells.best_risk
    dominated = risk.dominated & np.isfinite(cells.best_risk)
    return _by_scheme(
        cells, m.EXCESS, Values(excess**2, 2 * np.abs(excess) * risk.se, dominated, risk.skewed)
    )


def mse_cross(cells: Moments) -> Values:
    """The MSE's cross term: mse − variance − bias = a² − b², for the mean excesses a and b below."""
    estimate = cells.mean(m.ESTIMATE)
    risk = cells.mean(m.RISK)
    a = estimate.value - cells.best_risk
    b = risk.value - cells.best_risk
    variance_of_difference = (cells.feature_sums(m.NOISE).mean - (a - b) ** 2) / (cells.count - 1)
    spread = 4 * ((a - b) * (a * estimate.se**2 - b * risk.se**2) + a * b * variance_of_difference)
    other = Values(
        value=(a - b) * (a + b),
        se=np.sqrt(np.maximum(spread, 0)),
        dominated=(estimate.dominated | risk.dominated) & np.isfinite(cells.best_risk),
        skewed=estimate.skewed | risk.skewed,
    )
    return _by_scheme(cells, m.CROSS, other)


def _of_estimate(cells: Moments, square: Values) -> Values:
    """Mark a mean square of the estimate as dominated wherever the estimate itself is."""
    inherited = cells.mean(m.ESTIMATE).dominated & ~np.isnan(square.value)
    return square._replace(dominated=square.dominated | inherited)


def _by_scheme(cells: Moments, holdout_feature: int, other: Values) -> Values:
    """Take hold-out's term as a feature's mean (equation 5), and `other` for the rest (equation 7)."""
    holdout = noise.net_mean(cells, holdout_feature)
    holdout = _of_estimate(cells, holdout)
    return Values(*(np.where(cells.is_holdout, *pair) for pair in zip(holdout, other, strict=True)))
