"""Metrics that come from a user's code."""

import inspect
from collections.abc import Callable

import numpy as np

from cvdist.errors import InputError
from cvdist.metrics.base import Metric, RowMetric
from cvdist.task import Prediction, Task

Function = Callable[[np.ndarray, np.ndarray], float]


class FunctionMetric(Metric):
    """A function of (y, predicted). It sees the classes' own labels."""

    undefined = "where the function returns NaN"

    def __init__(self, task: Task, function: Function) -> None:
        super().__init__(task)
        self.function = function
        self.name = self.words = name_of(function)
        if not task.classifies:
            self.needs = Prediction.VALUE
        elif takes_probabilities(function):
            self.needs = Prediction.PROBABILITY
        else:
            self.needs = Prediction.CLASS

    def of_set(self, predicted: np.ndarray, y: np.ndarray) -> float:
        labels = self.task.labels
        if labels is not None:
            y = labels[y]
        if labels is not None and self.needs is Prediction.CLASS:
            predicted = labels[predicted.astype(int)]
        if self.needs is Prediction.PROBABILITY and self.task.classes == 2:
            predicted = predicted[1]
        result = np.asarray(self.function(y.copy(), predicted.T.copy()))
        if result.size != 1 or result.dtype.kind not in "biuf":
            what = f"shape {result.shape}" if result.size != 1 else repr(result.item())
            raise InputError(f"the loss {self.name} returned {what}. Return one number for the set of rows.")
        return float(result.item())


class OwnLoss(RowMetric):
    """The mean of the losses that a user's own model gives for its rows."""

    name = words = "loss"
    needs = Prediction.LOSS

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.takes_distribution = False

    def at_rows(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        return predicted


def name_of(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)


def takes_probabilities(function: Function) -> bool:
    """Tell whether a function asks for probabilities, which it does by the name of its second argument."""
    try:
        signature = inspect.signature(function)
        signature.bind("y", "predicted")
    except (TypeError, ValueError):
        raise InputError(f"the loss {name_of(function)} must take two arguments: (y, predicted).") from None
    return any("prob" in name.lower() for name in list(signature.parameters)[1:2])
