"""The metrics by name, and a study's choice of a loss."""

import re
from collections.abc import Mapping
from typing import Any

from cvdist.errors import InputError, unknown
from cvdist.metrics.base import Metric
from cvdist.metrics.classes import BalancedError, ErrorRate
from cvdist.metrics.errors import AbsoluteError, SquaredError
from cvdist.metrics.own import Function, FunctionMetric, name_of, takes_probabilities
from cvdist.metrics.probabilities import Brier, LogLoss
from cvdist.metrics.ranking import AucLoss
from cvdist.task import Task

Loss = str | Function
MetricEntry = Mapping[
    str, Any
]  # as in a study: `metric` is a name or a function, and the rest are its options

METRICS: dict[str, type[Metric]] = {
    "squared": SquaredError,
    "absolute": AbsoluteError,
    "zero_one": ErrorRate,
    "log": LogLoss,
    "brier": Brier,
    "1-auc": AucLoss,
    "1-balanced_accuracy": BalancedError,
}

# What people call the losses elsewhere. These only earn a hint.
_OTHER_NAMES = {
    "squared": "mse rmse l2 r2 squared_error mean_squared_error root_mean_squared_error quadratic",
    "absolute": "mae l1 absolute_error mean_absolute_error",
    "zero_one": "accuracy acc 1_accuracy error error_rate misclassification",
    "log": "logloss cross_entropy crossentropy entropy deviance nll log_likelihood",
    "1-auc": "auc roc roc_auc auc_roc auroc 1_roc_auc 1_auroc c_index c_statistic concordance",
    "1-balanced_accuracy": "balanced_accuracy balanced bacc ber balanced_error",
}


def loss_for(task: Task, loss: Loss | None) -> Metric:
    """Build the loss that a study names. None is the default: squared error, or the error rate."""
    if loss is None:
        loss = "zero_one" if task.classifies else "squared"
    if asks_for_classes(loss) == (not task.classifies):
        name = name_of(loss) if callable(loss) else _loss_name(loss)
        suitable = (each for each in _losses() if METRICS[each].for_classes != (not task.classifies))
        raise InputError(f"{name} loss does not suit {task.name}. Use {' or '.join(map(repr, suitable))}.")
    if callable(loss):
        return FunctionMetric(task, loss)
    return METRICS[_loss_name(loss)](task)


def metric_for(task: Task, entry: MetricEntry) -> Metric:
    return loss_for(task, entry["metric"])


def asks_for_classes(loss: Loss | MetricEntry | None) -> bool | None:
    """Tell whether a loss is for classes or for regression. None where it suits either."""
    if isinstance(loss, Mapping):
        loss = loss["metric"]
    if loss is None:
        return None
    if callable(loss):
        return takes_probabilities(loss) or None
    return METRICS[_loss_name(loss)].for_classes


def loss_class(loss: Loss) -> type[Metric]:
    return FunctionMetric if callable(loss) else METRICS[_loss_name(loss)]


def _losses() -> list[str]:
    return [name for name, metric in METRICS.items() if metric.ideal == "low"]


def _loss_name(given: object) -> str:
    """Return the registry's spelling of a loss, which may be typed in any case and with any dashes."""
    word = re.sub(r"[-−–_\s]+", "_", str(given).strip().lower()).replace("0_1", "zero_one")
    known = {name.replace("-", "_"): name for name in _losses()}
    if word in known:
        return known[word]
    stem = re.sub(r"^neg_|(_score|_loss)+$", "", word)
    for name in known.values():
        if stem == name or stem in _OTHER_NAMES.get(name, "").split():
            raise InputError(
                f"unknown loss {given!r}. Did you mean {name!r}? For every loss, lower is better."
            )
    remedy = 'For another, write a function of (y, predicted), and give "file.py:function".'
    raise InputError(f"{unknown('loss', given, known.values())} {remedy}")
