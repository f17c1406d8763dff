"""The metrics by name, and a study's choice of them and of a loss."""

import inspect
import re
from collections.abc import Mapping
from typing import Any

from cvdist.errors import InputError, unknown
from cvdist.metrics import calibration, classes, errors, moments, probabilities, ranking, thresholds
from cvdist.metrics.base import Metric
from cvdist.metrics.own import Function, FunctionMetric, ReportedFunction, name_of, takes_probabilities
from cvdist.task import Task

Loss = str | Function
MetricEntry = Mapping[str, Any]  # as in a study: `metric` is a name or a function, and the rest are options

METRICS: dict[str, type[Metric]] = {
    "squared": errors.SquaredError,
    "absolute": errors.AbsoluteError,
    "rmse": moments.RootMeanSquaredError,
    "r2": moments.RSquared,
    "zero_one": classes.ErrorRate,
    "accuracy": classes.Accuracy,
    "balanced_accuracy": classes.BalancedAccuracy,
    "1-balanced_accuracy": classes.BalancedError,
    "log": probabilities.LogLoss,
    "brier": probabilities.Brier,
    "scaled_brier": probabilities.ScaledBrier,
    "probability_error": probabilities.ProbabilityError,
    "auc": ranking.Auc,
    "1-auc": ranking.AucLoss,
    "average_precision": ranking.AveragePrecision,
    "sensitivity": thresholds.Sensitivity,
    "specificity": thresholds.Specificity,
    "precision": thresholds.Precision,
    "f1": thresholds.F1,
    "mcc": thresholds.Matthews,
    "net_benefit": thresholds.NetBenefit,
    "calibration_slope": calibration.CalibrationSlope,
    "calibration_intercept": calibration.CalibrationIntercept,
    "oe_ratio": calibration.ObservedOverExpected,
}

# What people call the metrics elsewhere. These only earn a hint.
_OTHER_NAMES = {
    "squared": "mse l2 squared_error mean_squared_error quadratic",
    "absolute": "mae l1 absolute_error mean_absolute_error",
    "rmse": "root_mean_squared_error",
    "r2": "r² r_squared rsq",
    "zero_one": "1_accuracy error error_rate misclassification",
    "accuracy": "acc",
    "balanced_accuracy": "balanced bacc",
    "1-balanced_accuracy": "ber balanced_error",
    "log": "logloss cross_entropy crossentropy entropy deviance nll log_likelihood",
    "probability_error": "mape",
    "auc": "roc roc_auc auc_roc auroc c c_index c_statistic concordance",
    "1-auc": "1_roc_auc 1_auroc",
    "average_precision": "ap auprc pr_auc",
    "sensitivity": "recall tpr",
    "specificity": "tnr",
    "precision": "ppv",
    "mcc": "matthews matthews_corrcoef",
    "calibration_slope": "slope",
    "calibration_intercept": "intercept citl calibration_in_the_large",
    "oe_ratio": "oe o/e o:e",
}
_AS_LOSS = {
    "accuracy": "zero_one",
    "auc": "1-auc",
    "balanced_accuracy": "1-balanced_accuracy",
    "r2": "squared",
}
_OWN = 'For another, write a function of (y, predicted), and give "file.py:function".'


def metric_for(task: Task, entry: MetricEntry) -> Metric:
    """Build one of a study's `metrics`."""
    options = {key: value for key, value in entry.items() if key != "metric"}
    given = entry["metric"]
    if callable(given):
        return ReportedFunction(task, given, **options)
    name = metric_name(given)
    cls = METRICS[name] if task.classifies else METRICS[name].for_regression or METRICS[name]
    if cls.for_classes == (not task.classifies):
        raise InputError(f"the metric {name} does not suit {task.name}. Remove it, or change the candidates.")
    known = list(inspect.signature(cls).parameters)[1:]
    for key in sorted(options.keys() - known):
        raise InputError(
            f"the metric {name}: {unknown('option', key, known) if known else 'it has no options.'}"
        )
    return cls(task, **options)


def loss_for(task: Task, loss: Loss | None) -> Metric:
    """Build the loss that a study names. None is the default: squared error, or the error rate."""
    if loss is None:
        loss = "zero_one" if task.classifies else "squared"
    if asks_for_classes(loss) == (not task.classifies):
        name = name_of(loss) if callable(loss) else _loss_name(loss)
        suitable = (each for each in _losses() if METRICS[each].for_classes != (not task.classifies))
        raise InputError(f"{name} loss does not suit {task.name}. Use {' or '.join(map(repr, suitable))}.")
    if callable(loss):
        return FunctionMetric(task, loss, ideal="low")
    return loss_class(loss)(task)


def loss_class(loss: Loss) -> type[Metric]:
    return FunctionMetric if callable(loss) else METRICS[_loss_name(loss)]


def asks_for_classes(asked: Loss | MetricEntry | None) -> bool | None:
    """Tell whether a loss or a metric is for classes or for regression. None where it suits either."""
    if asked is None:
        return None
    if not isinstance(asked, Mapping):
        return takes_probabilities(asked) or None if callable(asked) else loss_class(asked).for_classes
    if callable(asked["metric"]):
        return None
    cls = METRICS[metric_name(asked["metric"])]
    return None if cls.for_regression else cls.for_classes


def metric_name(given: object) -> str:
    """Return the registry's spelling of a metric, which may be typed in any case and with any dashes."""
    name = _spelled(given)
    if name:
        return name
    meant = _meant(given)
    if meant:
        raise InputError(f"unknown metric {given!r}. Did you mean {meant!r}?")
    raise InputError(f"{unknown('metric', given, METRICS)} {_OWN}")


def _losses() -> list[str]:
    return [name for name, metric in METRICS.items() if metric.ideal == "low" and metric.has_estimate]


def _loss_name(given: object) -> str:
    name = _spelled(given)
    if name and name in _losses():
        return name
    meant = name or _meant(given) or ""
    loss = _AS_LOSS.get(meant, meant)
    to_report = (
        f' To report it, give the experiment metrics = ["{meant}"].'
        if meant and meant not in _losses()
        else ""
    )
    if loss in _losses():
        raise InputError(
            f"unknown loss {given!r}. Did you mean {loss!r}? A loss is better when low.{to_report}"
        )
    raise InputError(f"{unknown('loss', given, _losses())}{to_report} {_OWN}")


def _word(given: object) -> str:
    return re.sub(r"[-−–_\s]+", "_", str(given).strip().lower()).replace("0_1", "zero_one")


def _spelled(given: object) -> str | None:
    return {_word(name): name for name in METRICS}.get(_word(given))


def _meant(given: object) -> str | None:
    stem = re.sub(r"^neg_|(_score|_loss)+$", "", _word(given))
    return next((name for name in METRICS if stem in (name, *_OTHER_NAMES.get(name, "").split())), None)
