"""Proper scores of predicted probabilities."""

import numpy as np

from cvdist.metrics.base import RowMetric
from cvdist.task import Prediction

TINY = float(np.finfo(float).eps)


class LogLoss(RowMetric):
    """−log p of the true class, with p clipped as in scikit-learn's `log_loss`."""

    name = "log"
    words = "log loss"
    needs = Prediction.PROBABILITY
    for_classes = True

    def at_rows(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        of_true_class = sum(probability * (y == code) for code, probability in enumerate(predicted))
        return -np.log(np.clip(of_true_class, TINY, 1 - TINY))


class Brier(RowMetric):
    """(y − p)² for two classes, and the sum of that over the classes for more."""

    name = "brier"
    words = "Brier score"
    needs = Prediction.PROBABILITY
    for_classes = True

    def at_rows(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        if len(predicted) == 2:
            return np.square(predicted[1] - y)
        squares = (np.square(probability - (y == code)) for code, probability in enumerate(predicted))
        return np.asarray(sum(squares))
