"""Metrics that come from a user's code."""

import functools
import inspect
from collections.abc import Callable

import numpy as np

from cvdist.checks import number
from cvdist.errors import InputError
from cvdist.metrics.base import Ideal, Metric, RowMetric
from cvdist.metrics.events import event_code
from cvdist.task import Prediction, Task

Function = Callable[[np.ndarray, np.ndarray], float]


class FunctionMetric(Metric):
    """A function of (y, predicted). It sees the classes' own labels."""

    undefined = "where the function returns NaN"

    def __init__(self, task: Task, function: Function, /, ideal: object = None, **options: object) -> None:
        """`options` are passed on to the function."""
        super().__init__(task)
        self.function = functools.partial(function, **options)
        self.ideal = _ideal(function, ideal)
        self.name = self.words = name_of(function)
        if not task.classifies:
            self.needs = Prediction.VALUE
        elif takes_probabilities(self.function):
            self.needs = Prediction.PROBABILITY
        else:
            self.needs = Prediction.CLASS
        self.positive: object = None  # the event's label, where the function has a say in it
        if task.classes == 2 and _is_of_scikit_learn(function):
            self._agree_on_the_event()

    def take_own_predictions(self) -> None:
        """Give a user's function what their model's `predict` returns, also where that is probabilities."""
        if self.needs is Prediction.CLASS and not _is_of_scikit_learn(self.function):
            self.needs = Prediction.PROBABILITY

    def _agree_on_the_event(self) -> None:
        """Give the probability of the class `pos_label`. Where its default is no class, name the event."""
        parameter = inspect.signature(self.function).parameters.get("pos_label")
        if parameter is None:
            return
        assert self.task.labels is not None
        labels = self.task.labels.tolist()
        if "pos_label" in self.function.keywords or parameter.default in labels:
            self.positive = labels[event_code(self.task, parameter.default)]
        else:
            self.positive = labels[event_code(self.task, None)]
            if isinstance(self.positive, str):
                self.note = f"{self.name} takes {self.positive!r} for the event. Its option is `pos_label`."
        self.function = functools.partial(self.function, pos_label=self.positive)

    def of_set(self, predicted: np.ndarray, y: np.ndarray) -> float:
        labels = self.task.labels
        if labels is not None:
            y = labels[y]
        if labels is not None and self.needs is Prediction.CLASS:
            predicted = labels[predicted.astype(int)]
        if self.needs is Prediction.PROBABILITY and self.task.classes == 2:
            predicted = predicted[:, event_code(self.task, self.positive)]
        elif labels is not None and self.needs is Prediction.PROBABILITY:
            predicted = predicted[:, np.argsort(labels)]
        result = np.asarray(self.function(y.copy(), predicted.copy()))
        if result.size != 1 or result.dtype.kind not in "biuf":
            what = f"shape {result.shape}" if result.size != 1 else repr(result.item())
            raise InputError(
                f"the function {self.name} returned {what}. Return one number for the set of rows."
            )
        return float(result.item())


class ReportedFunction(FunctionMetric):
    """One of a study's `metrics`. Where it raises, it is missing alone, and the other metrics stand."""

    def of_set(self, predicted: np.ndarray, y: np.ndarray) -> float:
        try:
            return super().of_set(predicted, y)
        except InputError:
            raise
        except Exception as error:
            self.undefined = f"where it raises {type(error).__name__}: {str(error).rstrip('.')}"
            return np.nan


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
    function = getattr(function, "func", function)
    return getattr(function, "__name__", type(function).__name__)


def is_a_score(function: object) -> bool:
    """Tell whether a function is one of scikit-learn's that are better when high."""
    return _is_of_scikit_learn(function) and name_of(function).endswith(("_score", "_corrcoef"))


def _is_of_scikit_learn(function: object) -> bool:
    return str(getattr(getattr(function, "func", function), "__module__", "")).startswith("sklearn.")


def _ideal(function: Function, given: object) -> Ideal:
    if given is None:
        return "high" if is_a_score(function) or name_of(function).endswith("_score") else "low"
    word = str(given).strip().lower()
    if word in ("low", "high"):
        return "low" if word == "low" else "high"
    return number('ideal, if it is not "low" or "high",', given)


def takes_probabilities(function: Function) -> bool:
    """Tell whether a function asks for probabilities, which it does by the name of its second argument."""
    if _is_of_scikit_learn(function) and name_of(function).endswith("Scorer"):
        raise InputError(
            "a metric is a function of (y, predicted), and not a scorer. Give the function that you passed "
            'to make_scorer, such as f1_score or "sklearn.metrics:f1_score".'
        )
    try:
        signature = inspect.signature(function)
        signature.bind("y", "predicted")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the function {name_of(function)} must take two arguments: (y, predicted). "
            f"Python says: {error}. An entry of metrics can give it further ones as options."
        ) from None
    second = "".join(list(signature.parameters)[1:2]).lower()
    if _is_of_scikit_learn(function) and second == "pred_decision":
        raise InputError(
            f"{name_of(function)} needs the values of decision_function, and a function is given only "
            "classes or probabilities. Choose another metric, or write a model of your own."
        )
    if _is_of_scikit_learn(function) and (second == "y_score" or "log_loss" in name_of(function)):
        return True
    return "prob" in second
