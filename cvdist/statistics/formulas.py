"""The statistics that are more than the mean of one term."""

import numpy as np

from cvdist.kernels import moments as m
from cvdist.statistics.moments import Moments, Values


def variance(cells: Moments) -> Values:
    """Of the estimate, about its mean."""
    count, mean, m2 = cells.count, cells.sums[:, m.MEAN + m.ESTIMATE], cells.sums[:, m.M2 + m.ESTIMATE]
    spread = np.maximum(cells.sums[:, m.M4] / count - (m2 / count) ** 2, 0)
    farthest = np.maximum(cells.sums[:, m.HIGHEST] - mean, mean - cells.sums[:, m.LOWEST]) + 0 * count
    dominated = cells.dominates(farthest**2, np.where(m2 > 0, m2, np.inf))
    return Values(
        m2 / count,
        np.sqrt(spread / (count - 1)),
        dominated,
        cells.skews(farthest**2 - m2 / count, count * spread),
    )


def deviation(cells: Moments) -> Values:
    value, se, dominated, skewed = variance(cells)
    scale = cells.count / (cells.count - 1)
    sd = np.sqrt(scale * value)
    return Values(sd, np.where(sd == 0, 0, scale * se / (2 * sd)), dominated, skewed)


def bias(cells: Moments) -> Values:
    """E(estimate − risk_refit). The mean square of that difference gives its variance."""
    estimate, refit = cells.mean(m.ESTIMATE), cells.mean(m.RISK_REFIT)
    value, square = estimate.value - refit.value, cells.mean(m.REFIT_ERROR)
    se = np.sqrt(np.maximum(square.value - value**2, 0) / (cells.count - 1))
    return Values(value, se, estimate.dominated | refit.dominated | np.isinf(se), estimate.skewed)


def correlation(cells: Moments) -> Values:
    """Of the estimate with risk_refit. Its error is the jackknife's, over the groups."""
    whole, se = _spreads(cells), np.full_like(cells.count, np.nan)
    if cells.groups:
        count, parts = np.nan_to_num(cells.groups.count), np.nan_to_num(_spreads(cells.groups))
        shifts = np.nan_to_num(_means(cells.groups) - _means(cells)) ** 2
        without = _correlation(whole - parts - shifts * count * cells.count / (cells.count - count))
        filled = (count > 0).sum(axis=1, keepdims=True)
        centred = without - np.sum(without, axis=1, keepdims=True, where=count > 0) / filled
        se = np.sqrt((filled - 1) / filled * np.sum(centred**2, axis=1, keepdims=True, where=count > 0))
    refit = cells.mean(m.RISK_REFIT)
    varies = whole[1] > cells.count * (1e-12 * refit.value) ** 2  # by more than rounding
    value = np.where(varies, _correlation(whole), np.nan)
    farthest = np.maximum(cells.sums[:, m.LARGEST + m.RISK_REFIT] - np.abs(refit.value), 0)
    dominated = variance(cells).dominated | cells.dominates(farthest**2, whole[1])
    return Values(value, se + 0 * value, dominated & varies, (variance(cells).skewed | refit.skewed) & varies)


def _means(cells: Moments) -> np.ndarray:
    estimate, refit = cells.mean(m.ESTIMATE).value, cells.mean(m.RISK_REFIT).value
    return np.array([estimate, refit, estimate - refit])


def _spreads(cells: Moments) -> np.ndarray:
    """The centred sums of squares of the estimate, of risk_refit and of their difference."""
    apart = cells.count * (cells.mean(m.REFIT_ERROR).value - _means(cells)[2] ** 2)
    return np.array([cells.sums[:, m.M2 + m.ESTIMATE], cells.sums[:, m.M2 + m.RISK_REFIT], apart])


def _correlation(spreads: np.ndarray) -> np.ndarray:
    estimate, refit, apart = spreads
    value = (estimate + refit - apart) / (2 * np.sqrt(estimate * refit))
    return np.where(np.isfinite(value), np.clip(value, -1, 1), np.nan)


def mse_variance(cells: Moments) -> Values:
    return _by_scheme(cells, m.NOISE, variance(cells))


def mse_bias(cells: Moments) -> Values:
    """(Γ − G*)², with its error by the delta method."""
    risk = cells.mean(m.RISK)
    excess = risk.value - cells.best_risk
    other = Values(
        excess**2, 2 * np.abs(excess) * risk.se, risk.dominated & np.isfinite(cells.best_risk), risk.skewed
    )
    return _by_scheme(cells, m.EXCESS, other)


def mse_cross(cells: Moments) -> Values:
    """mse − variance − bias = a² − b², for the mean excesses a of the estimate and b of the risk."""
    estimate, risk = cells.mean(m.ESTIMATE), cells.mean(m.RISK)
    a, b = estimate.value - cells.best_risk, risk.value - cells.best_risk
    of_difference = (cells.mean(m.NOISE).value - (a - b) ** 2) / (cells.count - 1)
    spread = 4 * ((a - b) * (a * estimate.se**2 - b * risk.se**2) + a * b * of_difference)
    dominated = (estimate.dominated | risk.dominated) & np.isfinite(cells.best_risk)
    other = Values(
        (a - b) * (a + b), np.sqrt(np.maximum(spread, 0)), dominated, estimate.skewed | risk.skewed
    )
    return _by_scheme(cells, m.CROSS, other)


def _by_scheme(cells: Moments, holdout: int, other: Values) -> Values:
    """Hold-out's term is a feature's mean (equation 5); the other schemes' is not (equation 7)."""
    return Values(
        *(np.where(cells.is_holdout, *pair) for pair in zip(cells.mean(holdout), other, strict=True))
    )
