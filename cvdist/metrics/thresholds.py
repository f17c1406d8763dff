"""Metrics of the decision to treat a row as an event where its probability is at least a threshold."""

from typing import NamedTuple

import numpy as np

from cvdist.checks import number
from cvdist.errors import InputError
from cvdist.metrics.base import ratio
from cvdist.metrics.events import EventMetric
from cvdist.task import Task


class Counts(NamedTuple):
    true_positives: np.ndarray
    false_positives: np.ndarray
    false_negatives: np.ndarray
    true_negatives: np.ndarray


class ThresholdMetric(EventMetric):
    """A function of the four counts. A subclass gives `of_counts`."""

    ideal = "high"

    def __init__(self, task: Task, threshold: float = 0.5, positive: object = None) -> None:
        super().__init__(task, positive)
        self.threshold = number("threshold", threshold)
        if not 0 < self.threshold < 1:
            raise InputError(f"threshold is a probability between 0 and 1, such as 0.1, not {threshold!r}.")
        self.cut = self.threshold if self.event else 1 - self.threshold
        if self.threshold != 0.5:
            self.words = f"{self.words} at {self.threshold:g}"

    def of_event(
        self, p: np.ndarray, not_p: np.ndarray, events: np.ndarray, others: np.ndarray
    ) -> np.ndarray:
        is_positive = p >= self.threshold
        pairs = [(events, is_positive), (others, is_positive), (events, ~is_positive), (others, ~is_positive)]
        return self.of_counts(Counts(*((weights * side).sum(axis=-1) for weights, side in pairs)))

    def of_counts(self, counts: Counts) -> np.ndarray:
        raise NotImplementedError


class Sensitivity(ThresholdMetric):
    name = words = "sensitivity"
    undefined = "on a set without an event"

    def of_counts(self, counts: Counts) -> np.ndarray:
        return ratio(counts.true_positives, counts.true_positives + counts.false_negatives)


class Specificity(ThresholdMetric):
    name = words = "specificity"
    undefined = "on a set of only events"

    def of_counts(self, counts: Counts) -> np.ndarray:
        return ratio(counts.true_negatives, counts.true_negatives + counts.false_positives)


class Precision(ThresholdMetric):
    name = words = "precision"
    undefined = "on a set in which no event is predicted"

    def of_counts(self, counts: Counts) -> np.ndarray:
        return ratio(counts.true_positives, counts.true_positives + counts.false_positives)


class F1(ThresholdMetric):
    name = "f1"
    words = "F1 score"
    undefined = "on a set in which no event occurs, or none is predicted"

    def of_counts(self, counts: Counts) -> np.ndarray:
        events = counts.true_positives + counts.false_negatives
        predicted = counts.true_positives + counts.false_positives
        return ratio(2 * counts.true_positives, np.where(events * predicted > 0, events + predicted, 0))


class Matthews(ThresholdMetric):
    name = "mcc"
    words = "Matthews correlation"
    undefined = "on a set in which only one class occurs, or only one is predicted"
    no_information = 0.0

    def of_counts(self, counts: Counts) -> np.ndarray:
        tp, fp, fn, tn = counts
        return ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))


class NetBenefit(ThresholdMetric):
    """TP/n − (FP/n)·t/(1 − t), after Vickers and Elkin (2006)."""

    name = "net_benefit"
    words = "net benefit"
    undefined = "on an empty set"

    def of_counts(self, counts: Counts) -> np.ndarray:
        harm = self.threshold / (1 - self.threshold)
        return ratio(counts.true_positives - harm * counts.false_positives, np.sum(counts, axis=0))
