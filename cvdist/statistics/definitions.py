"""Every statistic: its value, its Monte Carlo standard error, and whether one replication dominates it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from cvdist.errors import InputError, unknown
from cvdist.kernels import moments as m

DOMINANT_SHARE = 0.1
DOMINANT_FROM = 1000  # in a smaller cell, one replication can carry that share by plain chance
_OVERFLOWS = 1e140  # squares of larger values may sum to infinity, which would hide their share


class Values(NamedTuple):
    value: np.ndarray
    se: np.ndarray
    dominated: np.ndarray


@dataclass(frozen=True)
class Moments:
    """Some cells' sums, with what the statistics need to know of those cells. Results are (cell, group)."""

    sums: np.ndarray
    is_holdout: np.ndarray  # (cell, 1)
    best_risk: float  # G*, or NaN
    true_index: int | None

    @property
    def count(self) -> np.ndarray:
        """NaN where there is no replication, so that every statistic is too."""
        return np.where(self.sums[:, m.COUNT] > 0, self.sums[:, m.COUNT], np.nan)

    def mean(self, feature: int) -> Values:
        count = self.count
        mean, m2, largest = (self.sums[:, row + feature] + 0 * count for row in (m.MEAN, m.M2, m.LARGEST))
        # Σx²/max|x| never exceeds Σ|x|. It stands in where values of both signs cancel in the sum.
        total = np.fmax(np.abs(mean) * count, (m2 + count * mean * mean) / largest)
        dominated = (largest > DOMINANT_SHARE * total) | (largest > _OVERFLOWS)
        return Values(mean, np.sqrt(m2 / (count - 1) / count), dominated)

    def share(self, first: int | None, last: int | None) -> Values:
        """How often one of the candidates first…last is selected."""
        p = np.full_like(self.count, np.nan)
        if first is not None and last is not None and m.SELECTED + last < self.sums.shape[1]:
            p = self.sums[:, m.SELECTED + first : m.SELECTED + last + 1].sum(axis=1) / self.count
        return Values(p, np.sqrt(p * (1 - p) / (self.count - 1)), np.zeros(p.shape, bool))

    def inherited(self, *means: Values) -> np.ndarray:
        """The flag of a term that is made of G* and some means."""
        return np.any([mean.dominated for mean in means], axis=0) & np.isfinite(self.best_risk)

    def by_scheme(self, holdout: int, other: Values) -> Values:
        """Hold-out's term is a feature's mean (equation 5); the other schemes' is not (equation 7)."""
        return Values(
            *(np.where(self.is_holdout, *pair) for pair in zip(self.mean(holdout), other, strict=True))
        )


def _variance(cells: Moments) -> Values:
    count, mean, m2 = cells.count, cells.sums[:, m.MEAN + m.ESTIMATE], cells.sums[:, m.M2 + m.ESTIMATE]
    spread = np.maximum(cells.sums[:, m.M4] / count - (m2 / count) ** 2, 0)
    farthest = np.maximum(cells.sums[:, m.HIGHEST] - mean, mean - cells.sums[:, m.LOWEST])
    dominated = ((farthest**2 > DOMINANT_SHARE * m2) & (m2 > 0)) | (farthest**2 > _OVERFLOWS)
    return cells.by_scheme(m.NOISE, Values(m2 / count, np.sqrt(spread / (count - 1)), dominated))


def _bias(cells: Moments) -> Values:
    """(Γ − G*)², with its error by the delta method."""
    risk = cells.mean(m.RISK)
    excess = risk.value - cells.best_risk
    return cells.by_scheme(m.EXCESS, Values(excess**2, 2 * np.abs(excess) * risk.se, cells.inherited(risk)))


def _cross(cells: Moments) -> Values:
    """mse − variance − bias = a² − b², for the mean excesses a of the estimate and b of the risk."""
    estimate, risk = cells.mean(m.ESTIMATE), cells.mean(m.RISK)
    a, b = estimate.value - cells.best_risk, risk.value - cells.best_risk
    of_difference = (cells.mean(m.NOISE).value - (a - b) ** 2) / (cells.count - 1)
    variance = 4 * ((a - b) * (a * estimate.se**2 - b * risk.se**2) + a * b * of_difference)
    other = Values((a - b) * (a + b), np.sqrt(np.maximum(variance, 0)), cells.inherited(estimate, risk))
    return cells.by_scheme(m.CROSS, other)


class Statistic(NamedTuple):
    kind: Literal["risk", "mse", "probability"]  # decides the optimum's direction, and its excess
    compute: Callable[[Moments], Values]


STATISTICS = {
    "estimate": Statistic("risk", lambda cells: cells.mean(m.ESTIMATE)),
    "risk": Statistic("risk", lambda cells: cells.mean(m.RISK)),
    "risk_refit": Statistic("risk", lambda cells: cells.mean(m.RISK_REFIT)),
    "mse": Statistic("mse", lambda cells: cells.mean(m.ERROR)),
    "mse_variance": Statistic("mse", _variance),
    "mse_bias": Statistic("mse", _bias),
    "mse_cross": Statistic("mse", _cross),
    "mse_refit": Statistic("mse", lambda cells: cells.mean(m.REFIT_ERROR)),
    "p_correct": Statistic("probability", lambda cells: cells.share(cells.true_index, cells.true_index)),
    "p_not_over": Statistic("probability", lambda cells: cells.share(0, cells.true_index)),
}


def statistic_names(candidates: int) -> list[str]:
    return [*STATISTICS, *(f"p_selected_{index}" for index in range(candidates))]


def statistic(name: str) -> Statistic:
    if match := re.fullmatch(r"p_selected_(\d+)", name):
        index = int(match[1])
        return Statistic("probability", lambda cells: cells.share(index, index))
    if name not in STATISTICS:
        raise InputError(unknown("statistic", name, statistic_names(1)))
    return STATISTICS[name]


def why_empty(name: str) -> str:
    """Why cells with replications can lack a statistic, with the remedy."""
    needs = "best_risk" if statistic(name).kind == "mse" else "such candidate"
    return f"there is no {name}, because the model has no {needs}. Try mse_refit or risk_refit."
