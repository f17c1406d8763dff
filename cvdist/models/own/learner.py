"""A user's `fit`, `loss`, `predict` and `risk`, as a learner and a truth."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cvdist import streams
from cvdist.errors import InputError
from cvdist.learners.base import Fit, Learner, Training
from cvdist.learners.estimator import EstimatorFit
from cvdist.metrics.base import Metric
from cvdist.task import Prediction, Task
from cvdist.truths.base import Fits, Question, Truth


class OwnLearner(Learner):
    """One of the candidates of a user's class."""

    classifies = None

    def __init__(self, own: Any, candidate: object, gives_estimators: bool) -> None:
        self.own = own
        self.candidate = candidate
        self.gives_estimators = gives_estimators  # whether its fits have scikit-learn's methods
        text = getattr(candidate, "__name__", None) or str(candidate)
        self.label = re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(text.split()))

    def gives(self, kind: Prediction) -> bool:
        return True

    def fit(self, training: Training) -> "OwnFit":
        streams.seed_global_generators(training.key)
        fitted = self.own.fit(training.X, training.given_y, self.candidate, streams.generator(training.key))
        return OwnFit(self, fitted, training.task)


class OwnFit(Fit):
    def __init__(self, learner: OwnLearner, fitted: object, task: Task) -> None:
        self.fitted = fitted
        self._learner = learner
        self._task = task

    def answer(self, X: Any, y: Any, kind: Prediction) -> np.ndarray:
        if kind is not Prediction.LOSS:
            return self.predict(X, kind)
        losses = np.asarray(self._learner.own.loss(self.fitted, X, y))
        if losses.shape != (len(y),):
            raise InputError(
                f"loss returned shape {losses.shape} for {len(y)} rows. Return one loss a row: ({len(y)},)."
            )
        return losses.astype(float, copy=False)

    def predict(self, X: Any, kind: Prediction) -> np.ndarray:
        if self._learner.gives_estimators:
            return EstimatorFit(self.fitted, self._task).predict(X, kind)
        predicted = np.asarray(self._learner.own.predict(self.fitted, X), float)
        if not self._task.classifies:
            if predicted.shape != (len(X),):
                raise InputError(f"predict returned shape {predicted.shape}. Return one number for each row.")
            return predicted
        probabilities = self._probabilities(predicted, len(X))
        if kind is Prediction.CLASS:
            return probabilities.argmax(axis=0) + 0 * probabilities.sum(axis=0)  # NaN stays NaN
        return probabilities[1] if kind is Prediction.SCORE else probabilities

    def _probabilities(self, predicted: np.ndarray, rows: int) -> np.ndarray:
        classes = self._task.classes
        if predicted.shape == (rows,) and classes == 2:
            predicted = np.column_stack((1 - predicted, predicted))
        if predicted.shape != (rows, classes) or np.any(predicted < 0) or np.any(predicted > 1):
            raise InputError(
                "predict must return probabilities, from 0 to 1: a column for each of class_labels in sorted "
                "order or, for two classes, only the second's."
            )
        return predicted.T


class OwnRisk(Truth):
    """The user's `risk`, which is the truth of the model's own loss."""

    def __init__(self, risk: Callable[..., object], loss: Metric) -> None:
        self.risk = risk
        self.loss = loss

    def serves(self, metric: Metric, is_linear: bool) -> bool:
        return metric is self.loss

    def risks(self, fits: Fits, metrics: Sequence[Metric], question: Question) -> np.ndarray:
        risk: Any = self.risk(fits.fitted(), *question.replications.contexts[question.owners[0]])
        if not isinstance(risk, float) and (risk is None or np.size(risk) != 1):
            what = "None" if risk is None else f"shape {np.shape(risk)}"
            raise InputError(f"risk returned {what}. Return one number.")
        return np.array(risk, float).reshape(1, 1, 1, 1)
