"""The exact risk of a linear predictor on the Gaussian inputs of `linear`.

Its score s and the target t = intercept + x′weights + σε are jointly normal. A class is whether t > 0.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, owens_t

from cvdist.models.learners.outputs import TINY, mean_absolute

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_CLIPPED = -np.log(TINY)
# The integrand bends on three scales: the density's, the loss's, and that of the class's chance.
_DENSITY_KNOTS = np.array([-8.5, -4.5, -2, 0, 2, 4.5, 8.5])
_LOSS_KNOTS = np.array([-_CLIPPED, -15, -6, -2, 0, 2, 6, 15, _CLIPPED])
_CHANCE_KNOTS = np.array([-7, -3, 0, 3, 7])
_AT_ONCE = 128


class Gaussian(NamedTuple):
    weights: np.ndarray
    intercept: float
    sigma: float
    correlation: float

    def risks(self, loss: str, fits: np.ndarray) -> np.ndarray:
        """Of fits (…, input and intercept). A classifier's score is the log odds of class 1."""
        mean = fits[..., -1]
        if loss in ("squared", "absolute"):
            variance = self.sigma**2 + np.square(self._white(fits[..., :-1] - self.weights)).sum(axis=-1)
            bias = mean - self.intercept
            return variance + bias**2 if loss == "squared" else mean_absolute(bias, np.sqrt(variance))
        own, true = self._white(fits[..., :-1]), self._white(self.weights)
        spread, scale = (
            np.sqrt(np.square(own).sum(axis=-1)) + 1e-150,
            np.sqrt(self.sigma**2 + np.square(true).sum()),
        )
        r, k = (
            np.clip((own * true).sum(axis=-1) / (spread * scale), TINY - 1, 1 - TINY),
            self.intercept / scale,
        )
        if loss in ("log", "brier"):
            flat = np.stack((mean, spread, r)).reshape(3, -1, 1)
            parts = [_smooth_risk(loss, k, *flat[:, i : i + _AT_ONCE]) for i in range(0, r.size, _AT_ONCE)]
            return np.concatenate(parts).reshape(r.shape)
        if loss == "1-auc":
            return 0.5 - owens_t(k, r / np.sqrt(2 - r * r)) / (ndtr(k) * ndtr(-k))
        h = np.where(
            (mean == 0) & (spread == 1e-150), -40, np.clip(mean / spread, -40, 40)
        )  # 0 predicts class 0
        both = _both_below(h, k, r)
        false, missed = np.maximum(ndtr(h) - both, 0), np.maximum(ndtr(k) - both, 0)
        return false + missed if loss == "zero_one" else (false / ndtr(-k) + missed / ndtr(k)) / 2

    def _white(self, weights: np.ndarray) -> np.ndarray:
        """The same function's weights on the independent normals that the inputs are made from."""
        if not self.correlation:
            return weights
        white = np.array(weights)
        for j in range(white.shape[-1] - 2, -1, -1):
            white[..., j] += self.correlation * white[..., j + 1]
        white[..., 1:] *= np.sqrt(1 - self.correlation**2)
        return white


def weights_of(fitted: Any, p: int) -> np.ndarray:
    """The weights and intercept of a linear regressor, or of a linear classifier of 0 and 1."""
    if len(getattr(fitted, "classes_", ())) == 1:
        return sure_weights(fitted.classes_[0], p)
    values = np.ravel(getattr(fitted, "decision_function", fitted.predict)(np.eye(p + 1, p)))
    return np.append(values[:p] - values[p], values[p])


def sure_weights(only_class: float, p: int) -> np.ndarray:
    return np.append(np.zeros(p), 1000.0 if only_class else -1000.0)


def _both_below(h: np.ndarray, k: float, r: np.ndarray) -> np.ndarray:
    """P(Z₁ < h, Z₂ < k) for standard normals of correlation r, by Owen's T function."""
    h, k, rest = np.where(h == 0, 1e-100, h), k or 1e-100, np.sqrt(1 - r * r)
    wedges = owens_t(h, (k - r * h) / (h * rest)) + owens_t(k, (h - r * k) / (k * rest))
    return (ndtr(h) + ndtr(k) - ((h < 0) != (k < 0))) / 2 - wedges


def _smooth_risk(loss: str, k: float, mean: np.ndarray, spread: np.ndarray, r: np.ndarray) -> np.ndarray:
    """Gauss–Legendre over s = mean + spread·z. Given z, class 1 has the chance Φ((k + rz)/√(1 − r²))."""
    rest = np.sqrt(1 - r * r)
    knots = [
        _DENSITY_KNOTS + 0 * r,
        (_LOSS_KNOTS - mean) / spread,
        (_CHANCE_KNOTS * rest - k) / np.where(r, r, 1e-100),
    ]
    edges = np.sort(np.clip(np.hstack(knots), _DENSITY_KNOTS[0], _DENSITY_KNOTS[-1]))
    fit, panel = np.nonzero(np.diff(edges) > 0)
    half = (edges[fit, panel + 1] - edges[fit, panel]) / 2
    z = edges[fit, panel, None] + half[:, None] * (1 + _NODES)
    s = np.clip(mean[fit] + spread[fit] * z, -_CLIPPED, _CLIPPED)
    chance, odds_against = ndtr((k + r[fit] * z) / rest[fit]), np.exp(-s)
    if loss == "log":
        expected = np.log(1 + odds_against) + (1 - chance) * s
    else:
        expected = (1 / (1 + odds_against) - chance) ** 2 + chance * (1 - chance)
    return np.bincount(fit, half * (expected * np.exp(-z * z / 2) * _WEIGHTS).sum(axis=1), len(r)) / np.sqrt(
        2 * np.pi
    )
