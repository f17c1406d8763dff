"""Metrics of the predicted classes."""

import numpy as np

from cvdist.metrics.base import Ideal, RowMetric, WeightedMetric, ratio
from cvdist.task import Prediction


class ErrorRate(RowMetric):
    name = "zero_one"
    words = "error rate"
    needs = Prediction.CLASS
    for_classes = True

    def at_rows(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        # Codes are whole numbers. Unlike a comparison, this keeps the NaN of a failed fit.
        gaps = predicted - y
        return np.minimum(np.abs(gaps, out=gaps), 1.0, out=gaps)


class Accuracy(ErrorRate):
    name = words = "accuracy"
    ideal = "high"

    def at_rows(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        return 1 - super().at_rows(predicted, y)


class BalancedAccuracy(WeightedMetric):
    """The mean recall of the classes that the set holds, which must be two or more."""

    name = "balanced_accuracy"
    words = "balanced accuracy"
    ideal: Ideal = "high"
    needs = Prediction.CLASS
    undefined = "on a set of one class"

    def weighted(self, predicted: np.ndarray, weights: np.ndarray, is_sample: bool) -> np.ndarray:
        totals = weights.sum(axis=-1)
        recalls = np.zeros(predicted.shape[:-1])
        for code, (weight, total) in enumerate(zip(weights, totals, strict=True)):
            recalls += np.sum(weight * (predicted == code), axis=-1) / np.where(total > 0, total, 1)
        present = np.sum(totals > 0, axis=0)
        return ratio(recalls, np.where(present > 1, present, 0))


class BalancedError(BalancedAccuracy):
    name = "1-balanced_accuracy"
    words = "balanced error rate"
    ideal = "low"

    def weighted(self, predicted: np.ndarray, weights: np.ndarray, is_sample: bool) -> np.ndarray:
        return 1 - super().weighted(predicted, weights, is_sample)
