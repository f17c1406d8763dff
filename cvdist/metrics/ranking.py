"""Metrics of the order in which a fit ranks the rows."""

import numpy as np

from cvdist.errors import InputError
from cvdist.kernels.learners.ranks import fill_wins
from cvdist.metrics.base import Targets, WeightedMetric, ratio
from cvdist.task import Prediction, Task


class AucLoss(WeightedMetric):
    """1 − P(a row of the second class scores above one of the first), with ties counting ½."""

    name = "1-auc"
    words = "1 − AUC"
    needs = Prediction.SCORE
    no_information = 0.5

    def __init__(self, task: Task) -> None:
        if task.classes != 2:
            raise InputError(
                f'1-auc is for two classes, not {task.classes}. Use "brier", "log" or "1-balanced_accuracy".'
            )
        super().__init__(task)

    def weighted(self, predicted: np.ndarray, weights: np.ndarray, is_sample: bool) -> np.ndarray:
        return 1 - weighted_auc(predicted, weights[0], weights[1], is_sample)

    def of_population(self, predicted: np.ndarray, targets: Targets) -> np.ndarray:
        if targets.probabilities is not None:
            return super().of_population(predicted, targets)
        return 1 - auc_on_shared_rows(predicted, targets.outcomes[0] == 1)


def weighted_auc(
    scores: np.ndarray, negative: np.ndarray, positive: np.ndarray, is_sample: bool
) -> np.ndarray:
    """Return the AUC over the last axis, where each row counts as so much of each class."""
    order = np.argsort(scores, axis=-1)
    ranked = np.take_along_axis(scores, order, axis=-1)
    negative = np.take_along_axis(negative, order, axis=-1)
    positive = np.take_along_axis(positive, order, axis=-1)

    # A run of tied scores begins and ends at a step.
    edge = np.ones((*ranked.shape[:-1], 1), bool)
    steps = np.concatenate([edge, ranked[..., 1:] != ranked[..., :-1], edge], axis=-1)
    so_far = np.cumsum(negative, axis=-1)
    below = np.maximum.accumulate(np.where(steps[..., :-1], so_far - negative, 0), axis=-1)
    at_ends = np.where(steps[..., 1:], so_far, np.inf)
    not_above = np.minimum.accumulate(at_ends[..., ::-1], axis=-1)[..., ::-1]

    # In a sample of the population, a row is no match for itself.
    own_pairs = np.sum(negative * positive, axis=-1) if is_sample else 0
    wins = np.sum(positive * (below + not_above), axis=-1) / 2 - own_pairs / 2
    return ratio(wins, negative.sum(axis=-1) * positive.sum(axis=-1) - own_pairs)


def auc_on_shared_rows(scores: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """Return the AUC of each fit, from (fit, row). Sorting values is far quicker than sorting positions."""
    negatives = np.sort(np.compress(~is_positive, scores, axis=1))
    positives = np.sort(np.compress(is_positive, scores, axis=1))
    wins = np.empty(len(scores))
    fill_wins(negatives, positives, wins)
    pairs = negatives.shape[1] * positives.shape[1] or np.nan
    return np.where(np.isnan(scores).any(axis=1), np.nan, wins / pairs)
