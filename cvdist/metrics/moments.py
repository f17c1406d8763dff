"""Metrics of a regression that follow from the first two moments of its predictions and targets."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cvdist.metrics.base import Metric, Targets, ratio, row_means
from cvdist.task import Prediction

_ROUNDING = 1e-24  # a variance under this share of the mean square is that of a constant


class Moments(NamedTuple):
    mean_residual: np.ndarray  # of y less the prediction
    mean_squared_error: np.ndarray
    target_variance: np.ndarray
    prediction_variance: np.ndarray
    covariance: np.ndarray


class MomentMetric(Metric):
    """A subclass gives `of_moments`."""

    needs = Prediction.VALUE
    for_classes: bool | None = False
    takes_distribution = True

    def of_moments(self, moments: Moments) -> np.ndarray:
        raise NotImplementedError

    def of_sets(self, predicted: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        def mean(values: np.ndarray) -> np.ndarray:
            return row_means(np.broadcast_to(values, predicted.shape), sizes)

        return self.of_moments(_moments(predicted, y, 0.0, mean))

    def of_population(self, predicted: np.ndarray, targets: Targets) -> np.ndarray:
        shares = 1.0 if targets.probabilities is None else targets.probabilities
        y = (shares * targets.outcomes).sum(axis=0)
        noise = targets.noise**2 + (shares * (targets.outcomes - y) ** 2).sum(axis=0).mean()
        return self.of_moments(_moments(predicted, y, noise, lambda values: values.mean(axis=-1)))


def _moments(
    predicted: np.ndarray, y: np.ndarray, noise: float, mean: Callable[[np.ndarray], np.ndarray]
) -> Moments:
    """Find the moments of predictions and targets. `noise` is the variance of the targets about y."""

    def variance(centred: np.ndarray, values: np.ndarray) -> np.ndarray:
        found = mean(centred**2)
        return found * (found > _ROUNDING * mean(values**2))

    centred_y = y - mean(y)[..., None]
    centred = predicted - mean(predicted)[..., None]
    return Moments(
        mean(y - predicted),
        mean((y - predicted) ** 2) + noise,
        variance(centred_y, y) + noise,
        variance(centred, predicted),
        mean(centred * centred_y),
    )


class RootMeanSquaredError(MomentMetric):
    name = "rmse"
    words = "root mean squared error"
    undefined = "where a prediction is not finite"

    def of_moments(self, moments: Moments) -> np.ndarray:
        return np.sqrt(moments.mean_squared_error)


class RSquared(MomentMetric):
    name = "r2"
    words = "R²"
    ideal = "high"
    undefined = "on a set whose targets are all equal, such as one row"

    def of_moments(self, moments: Moments) -> np.ndarray:
        return 1 - ratio(moments.mean_squared_error, moments.target_variance)


class RegressionSlope(MomentMetric):
    """The least-squares slope of y on the prediction."""

    name = "calibration_slope"
    words = "calibration slope"
    ideal = 1.0
    undefined = "where the predictions are all equal, as on one row"

    def of_moments(self, moments: Moments) -> np.ndarray:
        return ratio(moments.covariance, moments.prediction_variance)


class MeanResidual(MomentMetric):
    name = "calibration_intercept"
    words = "calibration intercept"
    ideal = 0.0
    undefined = "where a prediction is not finite"

    def of_moments(self, moments: Moments) -> np.ndarray:
        return moments.mean_residual
