"""The exact truth of a linear fit on normal inputs.

The fit's score s and the response t = intercept + x′weights + σε are jointly normal.
A class is whether t > 0.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, owens_t

from cvdist.metrics.base import Metric
from cvdist.metrics.errors import mean_absolute
from cvdist.metrics.probabilities import TINY
from cvdist.truths.base import Fits, Question, Truth

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(8)
_CLIPPED = -np.log(TINY)
# The integrand bends on three scales: the density's, the loss's, and that of the class's probability.
_DENSITY_KNOTS = np.array([-8.5, -4.5, -2, 0, 2, 4.5, 8.5])
_LOSS_KNOTS = np.array([-_CLIPPED, -15, -6, -2, 0, 2, 6, 15, _CLIPPED])
_CLASS_KNOTS = np.array([-7, -3, 0, 3, 7])
_AT_ONCE = 128
_NO_SPREAD = 1e-150  # stands for 0, and can be divided by


@dataclass(frozen=True)
class NormalTruth(Truth):
    """`whiten` turns weights on the inputs into the same function's on independent standard normals."""

    weights: np.ndarray
    intercept: float
    sigma: float
    whiten: Callable[[np.ndarray], np.ndarray]

    def serves(self, metric: Metric, is_linear: bool) -> bool:
        return is_linear and metric.name in _FORMULAS and type(metric).__module__.startswith("cvdist.")

    def risks(self, fits: Fits, metrics: Sequence[Metric], question: Question) -> np.ndarray:
        weights = fits.weights(len(self.weights))
        return np.array([[self.of_weights(metric, weights) for metric in metrics]])

    def of_weights(self, metric: Metric, fits: np.ndarray) -> np.ndarray:
        """Score fits (…, input and intercept). A classifier's score is the log odds of the second class."""
        return _FORMULAS[metric.name](self, fits)

    def errors(self, fits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the variance of a regression's error."""
        variance = self.sigma**2 + np.square(self.whiten(fits[..., :-1] - self.weights)).sum(axis=-1)
        return fits[..., -1] - self.intercept, variance

    def joint(self, fits: np.ndarray) -> "_Joint":
        own = self.whiten(fits[..., :-1])
        true = self.whiten(self.weights)
        spread = np.sqrt(np.square(own).sum(axis=-1)) + _NO_SPREAD
        scale = np.sqrt(self.sigma**2 + np.square(true).sum())
        correlation = np.clip((own * true).sum(axis=-1) / (spread * scale), TINY - 1, 1 - TINY)
        return _Joint(fits[..., -1], spread, correlation, self.intercept / scale)


@dataclass(frozen=True)
class _Joint:
    """The law of a classifier's score, and of the response in units of its standard deviation."""

    mean: np.ndarray
    spread: np.ndarray
    correlation: np.ndarray
    level: float  # the response's mean. The second class has the probability Φ(level).

    def mistakes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the shares of all rows that are false positives, and that are false negatives."""
        is_zero = (self.mean == 0) & (self.spread == _NO_SPREAD)  # a score of 0 predicts the first class
        standardized = np.where(is_zero, -40, np.clip(self.mean / self.spread, -40, 40))
        both = _both_below(standardized, self.level, self.correlation)
        return np.maximum(ndtr(standardized) - both, 0), np.maximum(ndtr(self.level) - both, 0)

    def integral(self, expected: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """Average expected(score, probability of the second class) over the scores."""
        flat = np.stack((self.mean, self.spread, self.correlation)).reshape(3, -1, 1)
        starts = range(0, self.mean.size, _AT_ONCE)
        parts = [_integral(expected, self.level, *flat[:, i : i + _AT_ONCE]) for i in starts]
        return np.concatenate(parts).reshape(self.mean.shape)


def _squared(truth: NormalTruth, fits: np.ndarray) -> np.ndarray:
    bias, variance = truth.errors(fits)
    return variance + bias**2


def _absolute(truth: NormalTruth, fits: np.ndarray) -> np.ndarray:
    bias, variance = truth.errors(fits)
    return mean_absolute(bias, np.sqrt(variance))


def _error_rate(truth: NormalTruth, fits: np.ndarray) -> np.ndarray:
    false_positives, false_negatives = truth.joint(fits).mistakes()
    return false_positives + false_negatives


def _balanced_error(truth: NormalTruth, fits: np.ndarray) -> np.ndarray:
    joint = truth.joint(fits)
    false_positives, false_negatives = joint.mistakes()
    return (false_positives / ndtr(-joint.level) + false_negatives / ndtr(joint.level)) / 2


def _auc_loss(truth: NormalTruth, fits: np.ndarray) -> np.ndarray:
    joint = truth.joint(fits)
    r = joint.correlation
    return 0.5 - owens_t(joint.level, r / np.sqrt(2 - r * r)) / (ndtr(joint.level) * ndtr(-joint.level))


def _log_loss(truth: NormalTruth, fits: np.ndarray) -> np.ndarray:
    return truth.joint(fits).integral(lambda score, q: np.log(1 + np.exp(-score)) + (1 - q) * score)


def _brier(truth: NormalTruth, fits: np.ndarray) -> np.ndarray:
    return truth.joint(fits).integral(lambda score, q: (1 / (1 + np.exp(-score)) - q) ** 2 + q * (1 - q))


_FORMULAS = {
    "squared": _squared,
    "absolute": _absolute,
    "zero_one": _error_rate,
    "1-balanced_accuracy": _balanced_error,
    "1-auc": _auc_loss,
    "log": _log_loss,
    "brier": _brier,
}


def _both_below(h: np.ndarray, k: float, r: np.ndarray) -> np.ndarray:
    """Return P(Z₁ < h, Z₂ < k) for standard normals of correlation r, by Owen's T function."""
    h = np.where(h == 0, 1e-100, h)
    k = k or 1e-100
    rest = np.sqrt(1 - r * r)
    wedges = owens_t(h, (k - r * h) / (h * rest)) + owens_t(k, (h - r * k) / (k * rest))
    return (ndtr(h) + ndtr(k) - ((h < 0) != (k < 0))) / 2 - wedges


def _integral(
    expected: Callable[[np.ndarray, np.ndarray], np.ndarray],
    level: float,
    mean: np.ndarray,
    spread: np.ndarray,
    r: np.ndarray,
) -> np.ndarray:
    """Integrate over s = mean + spread·z, by Gauss–Legendre. Given z, q is Φ((level + rz)/√(1 − r²))."""
    rest = np.sqrt(1 - r * r)
    knots = [
        _DENSITY_KNOTS + 0 * r,
        (_LOSS_KNOTS - mean) / spread,
        (_CLASS_KNOTS * rest - level) / np.where(r, r, 1e-100),
    ]
    edges = np.sort(np.clip(np.hstack(knots), _DENSITY_KNOTS[0], _DENSITY_KNOTS[-1]))
    fit, panel = np.nonzero(np.diff(edges) > 0)
    half = (edges[fit, panel + 1] - edges[fit, panel]) / 2
    z = edges[fit, panel, None] + half[:, None] * (1 + _NODES)
    scores = np.clip(mean[fit] + spread[fit] * z, -_CLIPPED, _CLIPPED)
    values = expected(scores, ndtr((level + r[fit] * z) / rest[fit]))
    panels = half * (values * np.exp(-z * z / 2) * _NODE_WEIGHTS).sum(axis=1)
    return np.where(np.isnan(r[:, 0] + mean[:, 0]), np.nan, np.bincount(fit, panels, len(r))) / np.sqrt(
        2 * np.pi
    )
