"""The losses of anything with scikit-learn's `predict` and, for classes, `classes_` and `predict_proba`."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from cvdist.errors import InputError, unknown

Loss = str | Callable[[np.ndarray, np.ndarray], float]

REGRESSION = ("squared", "absolute")
CLASSIFICATION = ("zero_one", "log", "brier", "1-auc", "1-balanced_accuracy")
CERTAIN = 1e300  # the score of a fit that saw one class: beyond any other fit's, yet finite

_OTHER_NAMES = {
    "squared": "mse rmse l2 r2 squared_error mean_squared_error root_mean_squared_error quadratic",
    "absolute": "mae l1 absolute_error mean_absolute_error",
    "zero_one": "accuracy acc 1_accuracy error error_rate misclassification",
    "log": "logloss cross_entropy crossentropy entropy deviance nll log_likelihood",
    "1-auc": "auc roc roc_auc auc_roc auroc 1_roc_auc 1_auroc c_index c_statistic concordance",
    "1-balanced_accuracy": "balanced_accuracy balanced bacc ber balanced_error",
}
_OWN = 'For another, write a function of (y, predicted), and give "file.py:function".'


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


class ClassMetric(Metric):
    """A metric that can weigh each row by its chance of each class, which gives a population's value."""

    def __init__(self, classes: np.ndarray) -> None:
        self.classes = classes

    def weighted(self, chances: np.ndarray, predicted: np.ndarray, drawn: bool = False) -> np.ndarray:
        """From chances (class, …, row) and predicted (…, row). `drawn` rows are a sample of a population."""
        raise NotImplementedError

    def score(self, y: np.ndarray, predicted: np.ndarray) -> float:
        return float(self.scores(y[None], predicted[None, None], np.array([len(y)]))[0, 0])

    def scores(self, y: np.ndarray, predicted: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        used = np.arange(y.shape[1]) < sizes[:, None]
        chances = (positions(self.classes, y, used) == np.arange(len(self.classes))[:, None, None]) & used
        found = self.weighted(chances[:, None].astype(float), predicted)
        return np.where((np.isnan(predicted) & used).any(axis=-1), np.nan, found)


class Auc(ClassMetric):
    """1 − P(a row of the last class scores above one of the first), with ties counting ½."""

    name = "1-auc"
    no_information = 0.5

    def __init__(self, classes: np.ndarray) -> None:
        if len(classes) != 2:
            raise InputError(
                f'1-auc is for two classes, not {len(classes)}. Use "brier", "log" or "1-balanced_accuracy".'
            )
        self.classes = classes

    def predict(self, fitted: Any, X: Any) -> np.ndarray:
        """As in scikit-learn's scorer, the decision function comes first: probabilities round to ties."""
        sign = 1.0 if fitted.classes_[-1] == self.classes[1] else -1.0
        if len(fitted.classes_) == 1:
            return np.full(len(X), sign * CERTAIN)
        if hasattr(fitted, "decision_function"):
            return sign * np.reshape(fitted.decision_function(X), len(X)).astype(float)
        return probabilities(fitted, X, self.classes)[:, 1]

    def weighted(self, chances: np.ndarray, predicted: np.ndarray, drawn: bool = False) -> np.ndarray:
        order = np.argsort(predicted, axis=-1)
        low, high, ranked = (np.take_along_axis(each, order, axis=-1) for each in (*chances, predicted))
        so_far, edge = np.cumsum(low, axis=-1), np.ones((*ranked.shape[:-1], 1), bool)
        steps = np.concatenate([edge, ranked[..., 1:] != ranked[..., :-1], edge], axis=-1)
        below = np.maximum.accumulate(np.where(steps[..., :-1], so_far - low, 0), axis=-1)
        level = np.minimum.accumulate(np.where(steps[..., 1:], so_far, np.inf)[..., ::-1], axis=-1)[..., ::-1]
        itself = np.sum(low * high, axis=-1) if drawn else 0  # in a sample, a row is no match for itself
        wins = np.sum(high * (below + level), axis=-1) / 2 - itself / 2
        return 1 - _ratio(wins, low.sum(axis=-1) * high.sum(axis=-1) - itself)


class BalancedAccuracy(ClassMetric):
    """1 − the mean recall of the classes that the set holds, which must be two or more."""

    name = "1-balanced_accuracy"

    def predict(self, fitted: Any, X: Any) -> np.ndarray:
        """The predicted class's position in `classes`."""
        return positions(self.classes, predictions(fitted, X)).astype(float)

    def weighted(self, chances: np.ndarray, predicted: np.ndarray, drawn: bool = False) -> np.ndarray:
        totals = chances.sum(axis=-1)
        recalls = sum(
            np.sum(each * (predicted == k), axis=-1) / np.where(totals[k] > 0, totals[k], 1)
            for k, each in enumerate(chances)
        )
        present = np.sum(totals > 0, axis=0)
        return 1 - _ratio(recalls, present * (present > 1))


class OwnMetric(Metric):
    """A user's function. It sees `labels` where the model's y holds `classes`; for regression, neither."""

    def __init__(self, function: Any, classes: np.ndarray | None, labels: np.ndarray | None) -> None:
        self.function, self.classes, self.labels = function, classes, classes if labels is None else labels
        self.name, self.takes_probabilities = name_of(function), needs_probabilities(function)

    def predict(self, fitted: Any, X: Any) -> np.ndarray:
        if self.classes is None:
            return predictions(fitted, X).astype(float)
        if not self.takes_probabilities:
            return positions(self.classes, predictions(fitted, X)).astype(float)
        found = probabilities(fitted, X, self.classes)
        return found[:, 1] if len(self.classes) == 2 else found

    def score(self, y: np.ndarray, predicted: np.ndarray) -> float:
        if np.isnan(predicted).any():
            return np.nan
        if self.classes is not None and self.labels is not None:
            y = self.labels[positions(self.classes, y)]
            predicted = predicted if self.takes_probabilities else self.labels[predicted.astype(int)]
        found = np.asarray(self.function(y.copy(), predicted.copy()))
        if found.size != 1 or found.dtype.kind not in "biuf":
            what = f"shape {found.shape}" if found.size != 1 else repr(found.item())
            raise InputError(f"the loss {self.name} returned {what}. Return one number for the set of rows.")
        return float(found.item())


def metric_of(loss: Loss, classes: np.ndarray | None, labels: np.ndarray | None = None) -> Metric | None:
    """None for a loss of rows. `classes` are the sorted values of y, or None for regression."""
    if callable(loss):
        return OwnMetric(loss, classes, labels)
    kinds = {each.name: each for each in (Auc, BalancedAccuracy)}
    return kinds[loss](classes) if loss in kinds and classes is not None else None


def is_of_sets(loss: Loss) -> bool:
    return callable(loss) or loss in (Auc.name, BalancedAccuracy.name)


def name_of(loss: Loss) -> str:
    return loss if isinstance(loss, str) else getattr(loss, "__name__", type(loss).__name__)


def needs_probabilities(loss: Loss) -> bool:
    """A function asks for them by the name of its second argument."""
    if isinstance(loss, str):
        return loss in ("log", "brier")
    return any("prob" in name.lower() for name in list(inspect.signature(loss).parameters)[1:2])


def asks_for_classes(loss: object) -> bool | None:
    """None where the loss suits either task."""
    if callable(loss):
        return needs_probabilities(_checked_function(loss)) or None
    return None if loss is None else _spelt(loss) in CLASSIFICATION


def loss_named(name: object, classifies: bool) -> Loss:
    """The loss's own name, or the function. None stands for the default: squared, or for classifiers 0–1."""
    fitting = CLASSIFICATION if classifies else REGRESSION
    loss = fitting[0] if name is None else name if callable(name) else _spelt(name)
    if asks_for_classes(loss) == (not classifies):
        task = "classification" if classifies else "regression"
        raise InputError(f"{name_of(loss)} loss does not suit {task}. Use {' or '.join(map(repr, fitting))}.")
    return loss


def _spelt(name: object) -> str:
    word = re.sub(r"[-−–_\s]+", "_", str(name).strip().lower()).replace("0_1", "zero_one")
    known = {each.replace("-", "_"): each for each in REGRESSION + CLASSIFICATION}
    if word in known:
        return known[word]
    stem = re.sub(r"^neg_|(_score|_loss)+$", "", word)
    for loss in known.values():
        if stem == loss or stem in _OTHER_NAMES.get(loss, "").split():
            raise InputError(
                f"unknown loss {name!r}. Did you mean {loss!r}? For every loss, lower is better."
            )
    raise InputError(f"{unknown('loss', name, known.values())} {_OWN}")


def _checked_function(function: Any) -> Any:
    try:
        inspect.signature(function).bind("y", "predicted")
    except (TypeError, ValueError):
        raise InputError(f"the loss {name_of(function)} must take two arguments: (y, predicted).") from None
    return function


def losses(loss: Loss, fitted: Any, X: Any, y: np.ndarray, classes: np.ndarray | None = None) -> np.ndarray:
    """The loss at each row. Where y is (outcome, row), at each of a row's possible outcomes.

    A class that the design set lacked has probability 0. The Brier score needs all the `classes`.
    """
    if loss == "log":
        given = np.sum(fitted.predict_proba(X) * (y[..., None] == fitted.classes_), axis=-1)
        tiny = np.finfo(given.dtype if given.dtype.kind == "f" else float).eps  # as sklearn's log_loss clips
        return -np.log(np.clip(given, tiny, 1 - tiny), dtype=float)
    if loss == "brier" and classes is not None:
        truth = positions(classes, y)[..., None] == np.arange(len(classes))
        squares = (probabilities(fitted, X, classes) - truth) ** 2
        return squares[..., 1] if len(classes) == 2 else squares.sum(axis=-1)
    return prediction_losses(loss, predictions(fitted, X), y)


def prediction_losses(loss: Loss, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
    if loss == "zero_one":
        return (predicted != y).astype(float)
    if loss not in REGRESSION:
        raise InputError(f"{name_of(loss)} is a loss of whole sets. It has no value at one row.")
    return (predicted - y) ** 2 if loss == "squared" else np.abs(predicted - y)


def predictions(fitted: Any, X: Any) -> np.ndarray:
    inputs = tree_inputs(fitted, X)
    return np.reshape(
        np.asarray(fitted.predict(X) if inputs is None else fitted.predict(inputs, check_input=False)), len(X)
    )


def tree_inputs(estimator: Any, X: Any) -> np.ndarray | None:
    """X as a tree takes it with check_input=False, if that is safe. Its checks take longer than its work."""
    is_tree = type(estimator).__module__ == "sklearn.tree._classes" and estimator.criterion != "poisson"
    if not (is_tree and type(X) is np.ndarray and X.dtype.kind in "biuf" and X.ndim == 2 and X.size):
        return None
    return X.astype(np.float32) if np.abs(X).max() < 1e38 else None


def probabilities(fitted: Any, X: Any, classes: np.ndarray) -> np.ndarray:
    """By (row, class), with a column for each of `classes`."""
    found = np.zeros((len(X), len(classes)))
    found[:, positions(classes, np.asarray(fitted.classes_))] = fitted.predict_proba(X)
    return found


def positions(classes: np.ndarray, y: np.ndarray, used: np.ndarray | bool = True) -> np.ndarray:
    found = np.minimum(np.searchsorted(classes, y), len(classes) - 1)
    for label in y[(classes[found] != y) & used][:1].tolist():
        raise InputError(
            f"the class {label!r} is not among {classes.tolist()}. List them all in the model's class_labels."
        )
    return found


def _ratio(above: Any, below: Any) -> np.ndarray:
    return np.where(below > 0, above / np.where(below > 0, below, 1), np.nan)
