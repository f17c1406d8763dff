"""The autoregressive model: the paper's second system."""

import decimal
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cvdist.errors import InputError
from cvdist.kernels.ar import stationary_series
from cvdist.models.checks import number, positive, whole
from cvdist.models.learners.sets import packed_values
from cvdist.models.learners.subsets import SubsetFitter
from cvdist.models.protocol import Batch, Scores
from cvdist.models.ridge import Quadratic, fit_ridge, score_ridge

_PAPER = (-3.99, 8.09, -10.48, 9.42, -6.08, 2.84, -0.94, 0.21, -0.028, 0.0018)
_HIGHEST_ORDER = 100
_HIGHEST_VARIANCE = 10**15  # in units of σ². Beyond it, rounding the series would disturb the noise.


class Autoregressive:
    """y(k) = −Σ aᵢ y(k−i) + ε with ε ~ N(0, σ²). A candidate is an order, fitted by ridge regression.

    Parameters
    ----------
    coefficients
        a₁ … a_p, at most 100. The default is the filter of Larsen and Goutte (1999).
    sigma
        The noise's standard deviation.
    kappa
        The ridge penalty. By default, 10⁻⁶ times the largest eigenvalue of the lags' covariance.
    candidates
        Orders from 0 to 100. By default, the true one.
    """

    def __init__(
        self,
        coefficients: Sequence[float] = _PAPER,
        sigma: float = 1.0,
        kappa: float | None = None,
        candidates: Sequence[int] | None = None,
    ) -> None:
        self.coefficients = _coefficients(coefficients)
        self.sigma = positive("sigma", sigma)
        if not 1e-50 <= self.sigma <= 1e50:
            raise InputError(f"sigma must be from 1e-50 to 1e50, not {sigma!r}. Rescale the series.")
        self.true_candidate = order = len(self.coefficients)
        self.candidates = [order] if candidates is None else _orders(candidates)
        self.engines = ["compiled"] * len(self.candidates)
        self._lags = max(1, order, *self.candidates)
        self._predictors, variances = _step_down(self.coefficients)
        self._variances = self.sigma * self.sigma * variances
        # The lags are a linear function of their normals, so unit normals give a root of their covariance.
        root = np.array(self._rows(np.eye(self._lags, self._lags + 1, 1))[0][:, 0])
        true_lags = root[: max(order, 1), : max(order, 1)]
        default = 1e-6 * float(np.linalg.norm(true_lags, 2)) ** 2
        self.kappa = default if kappa is None else positive("kappa", kappa, or_zero=True)
        weights = np.pad(self._predictors[order], (0, self._lags - order))
        self.quadratic = Quadratic(self.sigma * self.sigma, weights, root.T @ root, root)

    def sample(self, rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
        X, y = self._rows(rng.standard_normal((1, n + self._lags)))
        return X[0].copy(), y[0]

    def fit(self, X: np.ndarray, y: np.ndarray, candidate: int, rng: np.random.Generator) -> np.ndarray:
        return fit_ridge(X, y, range(candidate), self.kappa)

    def loss(self, fitted: np.ndarray, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (y - X @ fitted) ** 2

    def risk(self, fitted: np.ndarray) -> float:
        """G(ŵ) = σ² + (ŵ − w)′R(ŵ − w), where R is the lag covariance."""
        return self.quadratic.risk(fitted)

    def best_risk(self, candidate: int) -> float:
        return float(self._variances[min(candidate, self.true_candidate)])

    def score_batch(self, batch: Batch) -> Scores:
        return score_ridge(batch, *self._problem(batch))

    def compiled_fitter(self, batch: Batch) -> SubsetFitter:
        return SubsetFitter(*self._problem(batch))

    def values_a_replication(self, n: int) -> int:
        return packed_values(n, self._lags)

    def _problem(self, batch: Batch) -> tuple[np.ndarray, np.ndarray, list[range], float, Quadratic]:
        X, y = map(batch.shuffled, self._rows(batch.normals("data", batch.n + self._lags)))
        return X, y, [range(order) for order in self.candidates], self.kappa, self.quadratic

    def _rows(self, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """X, whose column i is lag i + 1, and y. Both are views of the series."""
        n = noise.shape[1] - self._lags
        series = stationary_series(noise, n, self._predictors, np.sqrt(self._variances))
        return sliding_window_view(series[:, :-1], self._lags, axis=1)[:, :, ::-1], series[:, self._lags :]


def _listed(name: str, values: object, example: str) -> list[object]:
    listed = values.tolist() if isinstance(values, np.ndarray) else values
    if not isinstance(listed, list | tuple | range):
        raise InputError(f"{name} must be a list such as {example}, not {values!r}.")
    return list(listed)


def _coefficients(values: object) -> tuple[float, ...]:
    """Without trailing zeros, so that their count is the true order."""
    listed = _listed("coefficients", values, "[-1.2, 0.5]")
    if len(listed) > _HIGHEST_ORDER:
        raise InputError(f"coefficients has {len(listed):,} values. Give at most {_HIGHEST_ORDER}.")
    return tuple(np.trim_zeros([number("each of the coefficients", value) for value in listed], "b"))


def _orders(values: object) -> list[int]:
    listed = _listed("candidates", values, "[8, 9, 10]")
    if not listed:
        raise InputError("candidates is empty. List the orders to compare, such as [8, 9, 10].")
    orders = [whole("a candidate order", value, 0, _HIGHEST_ORDER) for value in listed]
    if len(set(orders)) < len(orders):
        raise InputError("candidates repeats an order. List each once.")
    return orders


def _step_down(coefficients: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The best predictor of each order from 0 to the true one, and its error variance at σ = 1.

    This is Levinson's recursion in reverse. The process is stable exactly when every predictor's last
    weight is inside (−1, 1). It runs in decimals so that a unit root, as in [-1.9, 0.9], is seen as one.
    """
    order = len(coefficients)
    predictors, variances = np.zeros((order + 1, order)), np.ones(order + 1)
    with decimal.localcontext(decimal.Context(prec=80)):
        weights, variance = [-Decimal(repr(a)) for a in coefficients], Decimal(1)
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
            variances[k - 1] = variance = variance / unexplained
    return predictors, variances
