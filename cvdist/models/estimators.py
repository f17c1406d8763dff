"""The base of a user's class whose candidates are scikit-learn estimators."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cvdist.errors import InputError
from cvdist.learners.candidates import expand
from cvdist.learners.estimator import EstimatorFit, EstimatorLearner
from cvdist.metrics.base import RowMetric
from cvdist.metrics.registry import Loss, loss_for
from cvdist.metrics.scoring import Scoring
from cvdist.task import Task


class EstimatorModel:
    """A model whose candidates are scikit-learn estimators. A subclass supplies `sample` and `candidates`.

    `loss_name` is "squared" by default, or "zero_one" for classifiers. A study's `candidates`, and `loss` in
    its `params`, replace the class's own. `class_labels` lists the values of y, for the metrics that need
    them all; without it they are found in one long sample.

    cvdist calls `fit` and `loss` only if a subclass overrides one. They are here for it to build on.
    """

    candidates: Sequence[Any] = ()
    loss_name: Loss | None = None
    class_labels: Sequence[Any] | None = None

    def __init__(self, candidates: Sequence[Any] | None = None, loss: Loss | None = None) -> None:
        self.candidates = expand(self.candidates if candidates is None else candidates)
        self.loss_name = self.loss_name if loss is None else loss

    def fit(self, X: np.ndarray, y: np.ndarray, candidate: Any, rng: np.random.Generator) -> Any:
        """Fit a seeded clone of the candidate."""
        return EstimatorLearner(candidate).fit_estimator(X, np.asarray(y), rng)

    def loss(self, fitted: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the loss that `loss_name` names, at each row."""
        y = np.asarray(y)
        task = Task(self._labels(fitted, y), y.shape[1] if y.ndim == 2 else 0)
        scoring = Scoring([loss_for(task, self.loss_name)], task)
        (metric,) = scoring.metrics
        if not isinstance(metric, RowMetric):
            raise InputError(f"{metric.name} is a loss of whole sets, and has no value at one row.")
        predicted = EstimatorFit(fitted, task).predict(X, metric.needs)
        return metric.at_rows(predicted, task.codes(y) if task.classifies else y)

    def _labels(self, fitted: Any, y: np.ndarray) -> np.ndarray | None:
        if not hasattr(fitted, "classes_"):
            return None
        listed = [] if self.class_labels is None else [self.class_labels]
        return np.unique(np.concatenate([np.hstack(fitted.classes_), y.ravel(), *listed]))
