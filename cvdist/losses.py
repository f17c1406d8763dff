"""The losses of anything with scikit-learn's `predict` and, for log loss, `predict_proba` and `classes_`."""

from typing import Any

import numpy as np

from cvdist.errors import InputError, unknown

REGRESSION = ("squared", "absolute")
CLASSIFICATION = ("zero_one", "log")


class Metric:
    """A loss of a whole set of rows, such as 1 − AUC. A model that is judged by one has it as `metric`."""

    name: str
    no_information: float | None = None  # its value where predictions say nothing of y, if that is fixed

    def predict(self, fitted: Any, X: Any) -> np.ndarray:
        """What `score` needs for each row, as floats of shape (row,) or (row, class)."""
        raise NotImplementedError

    def score(self, y: np.ndarray, predicted: np.ndarray) -> float:
        """Of one set of rows. NaN where it is undefined."""
        raise NotImplementedError

    def scores(self, y: np.ndarray, predicted: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Of many sets, by (candidate, set), from y (set, row) and predicted (candidate, set, row, …).

        Set s is its first sizes[s] rows. One that holds a NaN prediction scores NaN.
        """
        found = np.full(predicted.shape[:2], np.nan)
        for c, s in np.ndindex(found.shape):
            if sizes[s] and not np.isnan(own := predicted[c, s, : sizes[s]]).any():
                found[c, s] = self.score(y[s, : sizes[s]], own)
        return found


def loss_named(name: object, classifies: bool) -> str:
    """The loss's own name. None stands for the default: squared, or for classifiers 0–1."""
    fitting = CLASSIFICATION if classifies else REGRESSION
    loss = (
        fitting[0] if name is None else str(name).strip().lower().replace("-", "_").replace("0_1", "zero_one")
    )
    if loss not in REGRESSION + CLASSIFICATION:
        raise InputError(unknown("loss", name, REGRESSION + CLASSIFICATION))
    if loss not in fitting:
        task = "classification" if classifies else "regression"
        raise InputError(f"{loss} loss does not suit {task}. Use {fitting[0]!r} or {fitting[1]!r}.")
    return loss


def losses(loss: str, fitted: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The loss at each row. Where y is (outcome, row), at each of a row's possible outcomes."""
    if loss == "log":
        # A class that the design set lacked has probability 0. The clip is that of sklearn's log_loss.
        given = np.sum(fitted.predict_proba(X) * (y[..., None] == fitted.classes_), axis=-1)
        tiny = np.finfo(float).eps
        return -np.log(np.clip(given, tiny, 1 - tiny))
    return prediction_losses(loss, np.reshape(fitted.predict(X), len(X)), y)


def prediction_losses(loss: str, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
    if loss == "zero_one":
        return (predicted != y).astype(float)
    return (predicted - y) ** 2 if loss == "squared" else np.abs(predicted - y)
