"""A user's class as a model. Its optional members are looked up here, and nowhere else."""

import contextlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from cvdist.checks import whole
from cvdist.errors import InputError, unknown
from cvdist.learners.base import Fit, Learner
from cvdist.learners.estimator import EstimatorLearner
from cvdist.learners.registry import classify
from cvdist.metrics.base import Metric, RowMetric
from cvdist.metrics.classes import ErrorRate
from cvdist.metrics.own import FunctionMetric, OwnLoss
from cvdist.metrics.probabilities import LogLoss
from cvdist.metrics.registry import MetricEntry, asks_for_classes, loss_class, loss_for, metric_for
from cvdist.models.estimators import EstimatorModel
from cvdist.models.model import Model
from cvdist.models.own.learner import OwnLearner, OwnRisk
from cvdist.models.own.source import OwnSource, classes_of
from cvdist.task import REGRESSION, Task

MAX_CANDIDATES = 32_767  # `selected` is an int16
_SIGNATURES = {
    "sample": "rng, n",
    "fit": "X, y, candidate, rng",
    "loss": "fitted, X, y",
    "predict": "fitted, X",
    "set_loss": "y, predicted",
}


def construct(cls: Any, arguments: Mapping[str, Any], candidates: list[Any] | None) -> Any:
    """Make an object of a user's class from a study's `params` and `candidates`."""
    accepted = inspect.signature(cls).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        for name in sorted(arguments.keys() - accepted.keys()):
            raise InputError(unknown("parameter", name, (each for each in accepted if each != "candidates")))
    if candidates is not None and "candidates" in accepted:
        return cls(**arguments, candidates=candidates)
    own = cls(**arguments)
    if candidates is not None:
        own.candidates = candidates
    return own


def adapt(own: Any, metrics: Sequence[MetricEntry] = (), listed: Sequence[MetricEntry] = ()) -> Model:
    """Make a model of an object of a user's class. It reports `metrics`, of all those `listed`."""
    _require(own, "sample", "fit")
    _check_candidates(own)
    parts_of = _estimator_parts if isinstance(own, EstimatorModel) else _own_parts
    source, learners, loss = parts_of(own, [*listed, *metrics])
    source.notes = [str(note) for note in getattr(own, "notes", ())]

    risk_rows = getattr(own, "risk_rows", None)
    truths = source.truths(None if risk_rows is None else whole("risk_rows", risk_rows, 1, 10**9))
    if _method(own, "risk"):
        truths.insert(0, OwnRisk(own.risk, loss))

    reported = [metric_for(source.task, each) for each in metrics]
    if not isinstance(own, EstimatorModel):
        for metric in (loss, *reported):
            if isinstance(metric, FunctionMetric):
                metric.take_own_predictions()
    model = Model(source, learners, loss, reported or [loss], truths)
    model.picked = {"candidates": own.candidates}
    if isinstance(own, EstimatorModel):
        model.picked["loss"] = own.loss_name or loss_for(source.task, None).name
    model.fused = _method(own, "score_batch")
    model.inexact = tuple(getattr(own, "estimated", ()))
    model.iterative = bool(getattr(own, "iterative", False))
    model.fixed_data = bool(getattr(own, "fixed_data", False))
    if _method(own, "record"):
        model.record = lambda fit: _recorded(own, fit)
    if _method(own, "best_risk"):
        model.best_risks = lambda: [own.best_risk(candidate) for candidate in own.candidates]
    if getattr(own, "true_candidate", None) is not None:
        model.true_index = lambda: _true_index(own)
    return model


def _own_parts(own: Any, metrics: Sequence[MetricEntry]) -> tuple[OwnSource, list[Learner], Metric]:
    """Take apart a class that fits and scores by its own methods."""
    scores_sets = not _method(own, "loss") and _method(own, "set_loss") is not None
    _require(own, "set_loss" if scores_sets else "loss")
    task = None
    if scores_sets or metrics:
        _require(own, "predict", because="A metric reads predictions, so ")
        labels = getattr(own, "class_labels", None)
        if labels is None:
            labels = _classes_for(metrics, own)
        task = None if labels is None else Task(np.unique(labels))
    source = OwnSource(own.sample, task)
    source.needs_one_target = not all(callable(each["metric"]) for each in metrics)
    loss = FunctionMetric(source.task, own.set_loss) if scores_sets else OwnLoss(source.task)
    return source, [OwnLearner(own, each, gives_estimators=False) for each in own.candidates], loss


def _classes_for(metrics: Sequence[MetricEntry], own: Any) -> np.ndarray | None:
    """Find the classes, if a metric needs them. One that suits either task is of classes where y has two."""
    if any(asks_for_classes(each) for each in metrics):
        return classes_of(own.sample)
    if any(not callable(each["metric"]) and asks_for_classes(each) is None for each in metrics):
        with contextlib.suppress(InputError):  # a regression need not give so long a sample
            values = classes_of(own.sample)
            return values if len(values) == 2 else None
    return None


def _estimator_parts(
    own: EstimatorModel, metrics: Sequence[MetricEntry]
) -> tuple[OwnSource, list[Learner], Metric]:
    """Take apart a subclass of EstimatorModel. Methods that it overrides expect scikit-learn's own fits."""
    learners: list[Learner] = [EstimatorLearner(each) for each in own.candidates]
    task = _classes_task(own, bool(metrics)) if classify(learners) else REGRESSION
    loss = loss_for(task, own.loss_name)
    has_own_loss = _overrides(own, "loss") and isinstance(loss, RowMetric)
    if has_own_loss or _overrides(own, "fit"):
        _require(own, "loss")
        learners = [OwnLearner(own, each, gives_estimators=True) for each in own.candidates]
    if _method(own, "risk"):
        for learner in learners:
            learner.twin = None
            learner.why_not_compiled = None
    source = OwnSource(own.sample, task, learns_task=True)  # type: ignore[attr-defined]
    return source, learners, OwnLoss(task) if has_own_loss else loss


def _classes_task(own: Any, has_metrics: bool) -> Task:
    """The error rate and the log loss need not know a class before they meet it."""
    if own.class_labels is not None:
        return Task(np.unique(own.class_labels))
    if not has_metrics and (own.loss_name is None or loss_class(own.loss_name) in (ErrorRate, LogLoss)):
        return Task(np.empty(0))
    return Task(classes_of(own.sample))


def _method(own: object, name: str) -> Callable[..., Any] | None:
    found = getattr(own, name, None)
    return found if callable(found) else None


def _overrides(own: EstimatorModel, name: str) -> bool:
    return getattr(getattr(own, name), "__func__", None) is not getattr(EstimatorModel, name)


def _require(own: object, *methods: str, because: str = "") -> None:
    for method in methods:
        arguments = _SIGNATURES[method]
        try:
            inspect.signature(getattr(own, method)).bind(*arguments.split())
        except (AttributeError, TypeError):
            name = type(own).__name__
            raise InputError(f"{because}{name} needs the method {method}(self, {arguments}).") from None


def _check_candidates(own: object) -> None:
    candidates: Any = getattr(own, "candidates", None)
    if isinstance(candidates, str) or not hasattr(candidates, "__len__") or len(candidates) == 0:
        name = type(own).__name__
        raise InputError(
            f"{name} has no candidates. List them in the study, or in its attribute `candidates`."
        )
    if len(candidates) > MAX_CANDIDATES:
        raise InputError(f"{len(candidates):,} candidates are past the limit of {MAX_CANDIDATES:,}.")


def _recorded(own: Any, fit: Fit) -> Mapping[str, object]:
    found = own.record(fit.fitted)
    return found if isinstance(found, Mapping) else {}


def _true_index(own: Any) -> int | None:
    true = own.true_candidate
    if getattr(true, "__self__", None) is own:
        true = true()
    if true is None:
        return None
    matches = (
        i for i, each in enumerate(own.candidates) if each is true or _as_lists(each) == _as_lists(true)
    )
    return next(matches, None)


def _as_lists(value: object) -> object:
    """A study file gives lists where a class may have tuples or arrays."""
    return [_as_lists(item) for item in value] if isinstance(value, list | tuple | np.ndarray) else value
