"""Metrics of the order in which a fit ranks the rows."""

from collections.abc import Iterator

import numpy as np

from cvdist.kernels.learners.ranks import fill_wins
from cvdist.metrics.base import Ideal, Targets, WeightedMetric, ratio
from cvdist.metrics.events import event_code, event_note
from cvdist.task import Prediction, Task


class Auc(WeightedMetric):
    """P(a row of a class scores above a row of the others), with ties counting ½.

    For more than two classes, it is the mean over them of that for the class's probability.
    """

    name = "auc"
    words = "AUC"
    ideal: Ideal = "high"
    no_information = 0.5

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.needs = Prediction.SCORE if task.classes == 2 else Prediction.PROBABILITY

    def of_auc(self, auc: np.ndarray) -> np.ndarray:
        return auc

    def weighted(self, predicted: np.ndarray, weights: np.ndarray, is_sample: bool) -> np.ndarray:
        if len(weights) == 2:
            return self.of_auc(_auc(predicted, weights[1], weights[0], is_sample))
        each = [_auc(*one, is_sample) for one in _against_the_rest(predicted, weights)]
        return self.of_auc(np.mean(each, axis=0))

    def of_population(self, predicted: np.ndarray, targets: Targets) -> np.ndarray:
        if targets.probabilities is not None or self.task.classes != 2:
            return super().of_population(predicted, targets)
        return self.of_auc(auc_on_shared_rows(predicted, targets.outcomes[0] == 1))


class AucLoss(Auc):
    name = "1-auc"
    words = "1 − AUC"
    ideal = "low"

    def of_auc(self, auc: np.ndarray) -> np.ndarray:
        return 1 - auc


class AveragePrecision(WeightedMetric):
    """The mean over the events of the precision at each one's score. More classes are averaged as for AUC."""

    name = "average_precision"
    words = "average precision"
    ideal = "high"
    undefined = "on a set without an event"

    def __init__(self, task: Task, positive: object = None) -> None:
        super().__init__(task)
        if positive is not None:
            self.need_two_classes()
        self.needs = Prediction.SCORE if task.classes == 2 else Prediction.PROBABILITY
        self.event = event_code(task, positive)
        if task.classes == 2 and positive is None:
            self.note = event_note(task, self.event)

    def weighted(self, predicted: np.ndarray, weights: np.ndarray, is_sample: bool) -> np.ndarray:
        if len(weights) == 2:
            scores = predicted if self.event else -predicted
            return _average_precision(scores, weights[self.event], weights[1 - self.event])
        return np.mean([_average_precision(*one) for one in _against_the_rest(predicted, weights)], axis=0)


def _against_the_rest(
    probabilities: np.ndarray, weights: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    for code, own in enumerate(weights):
        yield probabilities[code], own, np.delete(weights, code, axis=0).sum(axis=0)


class _Ranking:
    """Rows in the rising order of their scores, on the last axis."""

    def __init__(self, scores: np.ndarray) -> None:
        self.order = np.argsort(scores, axis=-1)
        ranked = self.sorted(scores)
        self.starts_run = np.ones(ranked.shape, bool)  # of tied scores
        self.starts_run[..., 1:] = ranked[..., 1:] != ranked[..., :-1]

    def sorted(self, values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, self.order, axis=-1)

    def below(self, weights: np.ndarray) -> np.ndarray:
        """Sum, for each sorted row, the sorted weights of the rows that score less."""
        before = np.cumsum(weights, axis=-1) - weights
        return np.maximum.accumulate(np.where(self.starts_run, before, 0), axis=-1)


def _auc(scores: np.ndarray, events: np.ndarray, others: np.ndarray, is_sample: bool) -> np.ndarray:
    """Return the AUC of rows that each count as so much of an event. A tie counts as half a win."""
    ranking = _Ranking(scores)
    events = ranking.sorted(events)
    others = ranking.sorted(others)
    wins = (events * ranking.below(others)).sum(axis=-1)
    losses = (others * ranking.below(events)).sum(axis=-1)
    pairs = events.sum(axis=-1) * others.sum(axis=-1)
    if is_sample:  # of the population, in which a row is no match for itself
        pairs = pairs - (events * others).sum(axis=-1)
    return 0.5 + ratio(wins - losses, 2 * pairs)


def _average_precision(scores: np.ndarray, events: np.ndarray, others: np.ndarray) -> np.ndarray:
    ranking = _Ranking(scores)
    rows = ranking.sorted(events + others)
    events = ranking.sorted(events)
    events_from_here = events.sum(axis=-1, keepdims=True) - ranking.below(events)
    rows_from_here = rows.sum(axis=-1, keepdims=True) - ranking.below(rows)
    return ratio((events * events_from_here / rows_from_here).sum(axis=-1), events.sum(axis=-1))


def auc_on_shared_rows(scores: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """Return the AUC of each fit, from (fit, row). Sorting values is far quicker than sorting positions."""
    negatives = np.sort(np.compress(~is_positive, scores, axis=1))
    positives = np.sort(np.compress(is_positive, scores, axis=1))
    wins = np.empty(len(scores))
    fill_wins(negatives, positives, wins)
    pairs = negatives.shape[1] * positives.shape[1] or np.nan
    return np.where(np.isnan(scores).any(axis=1), np.nan, wins / pairs)
