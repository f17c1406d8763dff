"""The errors of a regression."""

import numpy as np
from scipy.special import erf

from cvdist.metrics.base import RowMetric
from cvdist.task import Prediction


class _Error(RowMetric):
    needs = Prediction.VALUE
    for_classes = False


class SquaredError(_Error):
    name = "squared"
    words = "mean squared error"

    def at_rows(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        errors = predicted - y
        return np.square(errors, out=errors)

    def over_noise(self, predicted: np.ndarray, y: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
        squares = self.at_rows(predicted, y)
        squares += noise * noise
        return squares


class AbsoluteError(_Error):
    name = "absolute"
    words = "mean absolute error"

    def at_rows(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.abs(predicted - y)

    def over_noise(self, predicted: np.ndarray, y: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
        return mean_absolute(predicted - y, noise)


def mean_absolute(mean: np.ndarray, deviation: np.ndarray | float) -> np.ndarray:
    """Return E|Z| for Z ~ N(mean, deviation²)."""
    z = mean / (deviation * np.sqrt(2))
    return deviation * np.sqrt(2 / np.pi) * np.exp(-z * z) + mean * erf(z)
