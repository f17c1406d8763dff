"""The built-in learner of `population`: ridge regression with a free intercept, for classes on ±1 codes."""

import numpy as np

from cvdist.learners.base import Fit, Learner, Training
from cvdist.learners.compiled.base import Twin
from cvdist.learners.compiled.ridge import Ridge
from cvdist.task import Prediction


class Penalty(Learner):
    """X's first column must be ones. Its weight is not penalized."""

    classifies = None

    def __init__(self, alpha: float) -> None:
        self.label = f"ridge, alpha={alpha:g}"
        self.alpha = alpha
        self.twin = Twin(Ridge(scaled=False, intercept=True), alpha)

    def fit(self, training: Training) -> "PenaltyFit":
        X = training.X
        classes = training.task.classes
        matrix = X.T @ X + self.alpha * penalty_matrix(X.shape[1])
        return PenaltyFit(np.linalg.solve(matrix, X.T @ signed_codes(training.y, classes).T).T, classes)


class PenaltyFit(Fit):
    def __init__(self, weights: np.ndarray, classes: int) -> None:
        self.fitted = self
        self.all_weights = weights  # (output, input)
        self.coef_ = weights[:, 1:]
        self.classes = classes

    def predict(self, X: np.ndarray, kind: Prediction) -> np.ndarray:
        scores = self.all_weights @ X.T
        return scores[0] if kind is Prediction.SCORE else decide(scores, self.classes)


def signed_codes(y: np.ndarray, classes: int) -> np.ndarray:
    """Return what is regressed on the inputs, by (…, output, row). Two classes need only one output."""
    if not classes:
        return y[..., None, :]
    coded = np.array([1]) if classes == 2 else np.arange(classes)
    return np.where(y[..., None, :] == coded[:, None], 1.0, -1.0)


def decide(scores: np.ndarray, classes: int) -> np.ndarray:
    """Turn scores (…, output, row) into predicted values or classes (…, row)."""
    if classes > 2:
        return scores.argmax(axis=-2).astype(float)
    return (scores[..., 0, :] > 0).astype(float) if classes else scores[..., 0, :]


def penalty_matrix(size: int) -> np.ndarray:
    return np.diag(np.arange(size) > 0).astype(float)
