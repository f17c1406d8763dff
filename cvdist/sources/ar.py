"""An autoregressive series: the paper's second system."""

import decimal
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cvdist.checks import listed, number, positive
from cvdist.errors import InputError
from cvdist.kernels.ar import stationary_series
from cvdist.sources.base import Drawn, NormalDrawsSource, Wanted
from cvdist.truths.base import Truth
from cvdist.truths.normal import NormalTruth

HIGHEST_ORDER = 100
_PAPER = (-3.99, 8.09, -10.48, 9.42, -6.08, 2.84, -0.94, 0.21, -0.028, 0.0018)
_HIGHEST_VARIANCE = 10**15  # in units of σ². Beyond it, rounding the series would disturb the noise.


class Autoregressive(NormalDrawsSource):
    """y(k) = −Σ aᵢ y(k−i) + ε with ε ~ N(0, σ²). A candidate is an order, fitted by ridge regression.

    Column i of X is y, i + 1 steps earlier.

    Parameters
    ----------
    coefficients
        a₁ … a_p, at most 100. The default is the filter of Larsen and Goutte (1999).
    sigma
        The noise's standard deviation.
    """

    def __init__(self, wanted: Wanted, coefficients: Sequence[float] = _PAPER, sigma: float = 1.0) -> None:
        self.coefficients = _coefficients(coefficients)
        self.sigma = positive("sigma", sigma)
        if not 1e-50 <= self.sigma <= 1e50:
            raise InputError(f"sigma must be from 1e-50 to 1e50, not {sigma!r}. Rescale the series.")
        self.order = len(self.coefficients)
        self.lags = max(1, self.order, wanted.lags)
        self._predictors, variances = _step_down(self.coefficients)
        self.error_variances = self.sigma * self.sigma * variances  # of the best predictor of each order
        self.weights = np.pad(self._predictors[self.order], (0, self.lags - self.order))
        # The lags are a linear function of their normals, so unit normals give a root of their covariance.
        self.root = np.array(self.from_normals(np.eye(self.lags, self.lags + 1, 1), 1).X[:, 0])

    def normals_needed(self, n: int) -> int:
        return n + self.lags

    def from_normals(self, normals: np.ndarray, n: int) -> Drawn:
        series = stationary_series(normals, n, self._predictors, np.sqrt(self.error_variances))
        X = sliding_window_view(series[:, :-1], self.lags, axis=1)[:, :, ::-1]
        return Drawn(X, series[:, self.lags :])

    def truths(self, risk_rows: int | None) -> list[Truth]:
        return [NormalTruth(self.weights, 0.0, self.sigma, self._whiten), *super().truths(risk_rows)]

    def _whiten(self, weights: np.ndarray) -> np.ndarray:
        # Not a matrix product, whose rounding can depend on a fit's place in its batch.
        return np.einsum("ij,...j->...i", self.root, weights)


def _coefficients(values: object) -> tuple[float, ...]:
    """Check the coefficients, and drop trailing zeros, so that their count is the true order."""
    given = listed("coefficients", values, "[-1.2, 0.5]")
    if len(given) > HIGHEST_ORDER:
        raise InputError(f"coefficients has {len(given):,} values. Give at most {HIGHEST_ORDER}.")
    return tuple(np.trim_zeros([number("each of the coefficients", value) for value in given], "b"))


def _step_down(coefficients: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return the best predictor of each order from 0 to the true one, and its error variance at σ = 1.

    This is Levinson's recursion in reverse. The process is stable exactly when every predictor's last
    weight is inside (−1, 1). It runs in decimals so that a unit root, as in [-1.9, 0.9], is seen as one.
    """
    order = len(coefficients)
    predictors = np.zeros((order + 1, order))
    variances = np.ones(order + 1)
    with decimal.localcontext(decimal.Context(prec=80)):
        weights = [-Decimal(repr(a)) for a in coefficients]
        variance = Decimal(1)
        for k in range(order, 0, -1):
            predictors[k, :k] = weights
            last = weights.pop()
            unexplained = 1 - last * last
            if unexplained < variance / _HIGHEST_VARIANCE:
                raise InputError(
                    "coefficients are unstable: a pole is on or outside the unit circle, or within rounding "
                    "of it. Check the signs: y(k) = −a₁ y(k−1) − a₂ y(k−2) − … + ε."
                )
            weights = [(w + last * v) / unexplained for w, v in zip(weights, weights[::-1], strict=True)]
            variance /= unexplained
            variances[k - 1] = variance
    return predictors, variances
