"""Scores of predicted probabilities."""

import numpy as np

from cvdist.metrics.base import RowMetric, Targets, WeightedMetric, ratio
from cvdist.task import Prediction, Task

TINY = float(np.finfo(float).eps)


class LogLoss(RowMetric):
    """−log p of the true class, with p clipped as in scikit-learn's `log_loss`."""

    name = "log"
    words = "log loss"
    needs = Prediction.PROBABILITY
    for_classes = True

    def at_rows(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        if y.ndim == 0:
            return -np.log(np.clip(predicted[y], TINY, 1 - TINY))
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


class ScaledBrier(WeightedMetric):
    """1 − the Brier score over that of predicting the set's own shares of the classes."""

    name = "scaled_brier"
    words = "scaled Brier score"
    needs = Prediction.PROBABILITY
    ideal = "high"
    undefined = "on a set of one class"

    def weighted(self, predicted: np.ndarray, weights: np.ndarray, is_sample: bool) -> np.ndarray:
        counts = weights.sum(axis=-1)
        shares = counts / counts.sum(axis=0)
        of_shares = (shares * (1 - shares)).sum(axis=0) / (2 if len(weights) == 2 else 1)
        return 1 - ratio(Brier(self.task).weighted(predicted, weights, is_sample), of_shares)


class ProbabilityError(RowMetric):
    """The mean of |p − q|, where q is the true probability: the "MAPE" of van Smeden et al. (2019)."""

    name = "probability_error"
    words = "mean error of the probabilities"
    needs = Prediction.PROBABILITY
    for_classes = True
    has_estimate = False

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.need_two_classes()

    def at_rows(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.full(predicted.shape[1:], np.nan)

    def expected_at_rows(self, predicted: np.ndarray, targets: Targets) -> np.ndarray:
        assert targets.probabilities is not None
        return np.abs(predicted[1] - targets.probabilities[1])
