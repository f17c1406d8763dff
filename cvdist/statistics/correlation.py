"""The correlation of the estimate with the true risk of the final fit. Its error is a jackknife's."""

from typing import NamedTuple

import numpy as np

from cvdist.kernels import moments as m
from cvdist.statistics import formulas, noise, tails
from cvdist.statistics.moments import Moments, Values


class Scatter(NamedTuple):
    """The second moments of the estimate, the truth and their difference, in that order."""

    size: np.ndarray  # (cell, group): the replications
    means: np.ndarray  # (3, cell, group)
    squares: np.ndarray  # (3, cell, group): centred sums of squares
    noise: np.ndarray  # (cell, group): the mean variance of the noise in the truth

    @property
    def truth_variance(self) -> np.ndarray:
        """The variance of the truth, less that of its noise."""
        return self.squares[1] / (self.size - 1) - self.noise

    @property
    def correlation(self) -> np.ndarray:
        estimate, truth, difference = self.squares / (self.size - 1)
        covariance = (estimate + truth - difference) / 2
        value = covariance / np.sqrt(estimate * self.truth_variance)
        return np.where(np.isfinite(value), np.clip(value, -1, 1), np.nan)

    def without(self, groups: "Scatter") -> "Scatter":
        """Leave out each group in turn. The result is NaN for a group that has no replication."""
        size = self.size - groups.size
        shifts = groups.means - self.means
        squares = self.squares - groups.squares - shifts**2 * groups.size * self.size / size
        group_noise = np.where(np.isnan(groups.noise), self.noise, groups.noise)
        left_noise = (self.noise * self.size - group_noise * groups.size) / size
        return Scatter(size, self.means - shifts * groups.size / size, squares, left_noise)


def scatter_of(cells: Moments) -> Scatter:
    """Gather the moments, from the least noisy measure of the truth that the series has."""
    estimate = cells.feature_sums(m.ESTIMATE)
    if noise.GAP in cells.terms:
        truth = cells.term_sums(noise.GAP)
        apart = cells.term_sums(noise.ESTIMATE_LESS_GAP).squares
        apart = np.where(truth.size == cells.count, apart, np.nan)
        variance = noise.mean_variance(cells, noise.GAP_VARIANCE)
    else:
        truth = cells.feature_sums(m.RISK_REFIT)
        apart = cells.count * (cells.feature_sums(m.REFIT_ERROR).mean - (estimate.mean - truth.mean) ** 2)
        # A table's other rows are much the same in every replication, so their noise hardly varies.
        variance = np.zeros_like(apart) if cells.drawn_share else noise.mean_variance(cells)
    means = np.array([estimate.mean, truth.mean, estimate.mean - truth.mean])
    return Scatter(cells.count, means, np.array([estimate.squares, truth.squares, apart]), variance)


def left_out(cells: Moments) -> Scatter:
    """Give the moments without each group in turn."""
    assert cells.groups
    return scatter_of(cells).without(scatter_of(cells.groups))


def jackknife_error(cells: Moments, values: np.ndarray) -> np.ndarray:
    """Give a statistic's standard error, from its values without each group."""
    assert cells.groups
    is_filled = cells.groups.count > 0
    filled = is_filled.sum(axis=1, keepdims=True)
    centred = values - np.sum(values, axis=1, keepdims=True, where=is_filled) / filled
    return np.sqrt((filled - 1) / filled * np.sum(centred**2, axis=1, keepdims=True, where=is_filled))


def correlation(cells: Moments) -> Values:
    scatter = scatter_of(cells)
    refit = cells.mean(m.RISK_REFIT)
    varies = scatter.squares[1] > cells.count * (1e-12 * refit.value) ** 2  # by more than rounding
    value = np.where(varies, scatter.correlation, np.nan)
    se = np.where(np.isnan(value), np.nan, jackknife_error(cells, left_out(cells).correlation))

    spread = formulas.variance(cells)
    refit_sums = cells.feature_sums(m.RISK_REFIT)
    farthest = np.maximum(refit_sums.largest - np.abs(refit.value), 0)
    dominated = tails.dominates(farthest**2, refit_sums.squares, cells.count)
    dominated |= spread.dominated | refit.dominated
    return Values(value, se, dominated & varies, (spread.skewed | refit.skewed) & varies)


def pseudovalues(cells: Moments) -> np.ndarray:
    """Give each group's jackknife pseudovalue. A group's own correlation is too rough for a paired error."""
    assert cells.groups
    filled = (cells.groups.count > 0).sum(axis=1, keepdims=True)
    return filled * scatter_of(cells).correlation - (filled - 1) * left_out(cells).correlation
