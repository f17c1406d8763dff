"""scikit-learn's estimators as candidates."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cvdist import streams
from cvdist.errors import InputError, unknown
from cvdist.losses import (
    Loss,
    Metric,
    is_of_sets,
    loss_named,
    losses,
    metric_of,
    name_of,
    needs_probabilities,
    positions,
    prediction_losses,
)
from cvdist.models.expressions import Named, build, describe, estimator_of, require_sklearn, shortened
from cvdist.models.fitting import fit_estimator
from cvdist.models.learners.engine import Compilable, Task, as_sample
from cvdist.models.learners.fitter import Drawn
from cvdist.models.learners.probes import Probe, rows_of
from cvdist.models.learners.sets import packed_values
from cvdist.models.protocol import RISK_ROWS, Batch, Sample

MAX_CANDIDATES = 1024


class EstimatorModel(Compilable):
    """A model whose candidates are scikit-learn estimators. A subclass supplies `sample` and `candidates`.

    `loss_name` is "squared" by default, or "zero_one" for classifiers. A study's `candidates`, and `loss` in
    its `params`, replace the class's own. `class_labels` lists the values of y, for the losses that need them
    all; without it they are found in one long sample.
    """

    candidates: Sequence[Any] = ()
    loss_name: Loss | None = None
    class_labels: Sequence[Any] | None = None

    def __init__(self, candidates: Sequence[Any] | None = None, loss: Loss | None = None) -> None:
        self.candidates = expand(self.candidates if candidates is None else candidates)
        self.loss_name = checked_loss(self.candidates, self.loss_name if loss is None else loss)

    def fit(self, X: np.ndarray, y: np.ndarray, candidate: Any, rng: np.random.Generator) -> Any:
        return fit_estimator(candidate, X, y, rng)

    def loss(self, fitted: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        # A subclass's own __init__ need not have called this one.
        loss = loss_named(self.loss_name, hasattr(fitted, "classes_"))
        if (y := np.asarray(y)).ndim == 2:
            return _of_several(loss, np.reshape(np.asarray(fitted.predict(X)), y.shape), y)
        return losses(loss, fitted, X, y, self._sorted_classes if loss == "brier" else None)

    @functools.cached_property
    def metric(self) -> Metric | None:
        """What scores whole sets in place of `loss`, or None for a loss of rows."""
        if self.loss_name is None:
            return None
        has_classes = classifies(self.candidates)
        if not is_of_sets(loss := loss_named(self.loss_name, has_classes)):
            return None
        return metric_of(loss, self._sorted_classes if has_classes else None)

    @functools.cached_property
    def _sorted_classes(self) -> np.ndarray:
        if self.class_labels is not None:
            return np.unique(self.class_labels)
        try:
            drawn = self.sample(np.random.default_rng(0), RISK_ROWS)  # type: ignore[attr-defined]
        except Exception as error:
            raise InputError(
                f"sample(rng, {RISK_ROWS}) raised {error!r}. List the classes in class_labels."
            ) from error
        return np.unique(drawn.y if isinstance(drawn, Sample) else drawn[1])

    @functools.cached_property
    def _task(self) -> Task:
        has_classes = classifies(self.candidates)
        loss = loss_named(self.loss_name, has_classes)
        needs_all = has_classes and loss not in ("zero_one", "log")
        return Task(loss, self.metric, has_classes, self._sorted_classes if needs_all else None)

    def _draw_batch(self, batch: Batch) -> Drawn:
        drawn = super()._draw_batch(batch)
        if hasattr(self, "risk"):
            return drawn
        model: Any = self
        rows = getattr(self, "risk_rows", RISK_ROWS)
        samples = (as_sample(model.sample(streams.generator(key), rows)) for key in batch.keys("risk"))
        return drawn._replace(contexts=[(np.asarray(each.X), np.asarray(each.y)) for each in samples])

    def _probe(self, context: Any, kind: int, classes: np.ndarray | None) -> Probe:
        X, y = context
        if classes is not None:  # unless all were to be known, a class that the batch lacks has no code
            seen = np.isin(y, classes) | (self._task.classes is not None)
            y = np.where(seen, positions(classes, y, seen), -1)
        return Probe(rows_of(X), y[None])

    def _probe_values(self, p: int) -> int:
        return 2 * packed_values(getattr(self, "risk_rows", RISK_ROWS), p)

    def _plain_risk(self, fitted: Any, context: Any) -> float:
        if hasattr(self, "risk"):
            return super()._plain_risk(fitted, context)
        X, y = (each.copy() for each in context)
        metric = self.metric
        return metric.score(y, metric.predict(fitted, X)) if metric else float(self.loss(fitted, X, y).mean())


def _of_several(loss: Loss, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The mean over the targets."""
    if loss not in ("squared", "absolute", "zero_one"):
        raise InputError(f"{name_of(loss)} loss needs one target, and y has {y.shape[1]} columns.")
    return prediction_losses(loss, predicted, y).mean(axis=1)


def expand(candidates: Sequence[Any]) -> list[Any]:
    """A candidate for each estimator, whether object or text, and for each point of a grid."""
    require_sklearn()
    if not isinstance(candidates, list | tuple) or not candidates:
        raise InputError(f'candidates must be a list of estimators, such as ["Ridge()"], not {candidates!r}.')
    expanded: list[Any] = []
    for each in candidates:
        expanded += _grid(each) if isinstance(each, Mapping) else [_single(each)]
    for each in expanded:
        _check(each)
    return expanded


def as_text(candidate: Any) -> Any:
    """A candidate as a study holds it: an estimator object becomes the text that builds it."""
    if isinstance(candidate, Mapping):
        return {key: as_text(value) if key == "estimator" else value for key, value in candidate.items()}
    return candidate if isinstance(candidate, str) else describe(candidate)


def classifies(candidates: Sequence[Any]) -> bool:
    from sklearn.base import is_classifier

    kinds = {is_classifier(estimator_of(each)): each for each in candidates}
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[True]} is a classifier and {kinds[False]} is not. Compare one kind at a time."
        )
    return True in kinds


def checked_loss(candidates: Sequence[Any], name: object) -> Loss:
    loss = loss_named(name, classifies(candidates))
    for each in candidates:
        gives = functools.partial(hasattr, estimator_of(each))
        needed = needs_probabilities(loss) or (loss == "1-auc" and not gives("decision_function"))
        if needed and not gives("predict_proba"):
            raise InputError(
                f'{each} gives no probabilities, which {name_of(loss)} loss needs. Use "zero_one", or '
                "wrap it in CalibratedClassifierCV."
            )
    return loss


def _single(candidate: Any) -> Any:
    if not isinstance(candidate, str):
        return candidate
    text = " ".join(candidate.split())
    return Named(text, build(candidate if "(" in text else f"{text}()"))


def _grid(entry: Mapping[str, Any]) -> list[Named]:
    """{estimator = "Ridge()", grid = {alpha = [1, 10]}}: the last parameter varies fastest."""
    from sklearn.base import clone

    if set(entry) != {"estimator", "grid"} or not isinstance(entry["grid"], Mapping) or not entry["grid"]:
        raise InputError(
            f'{dict(entry)} is not a grid. Write {{ estimator = "Ridge()", grid = {{ alpha = [1, 10] }} }}.'
        )
    base = _single(entry["estimator"])
    _check(base)
    axes = {name: _axis(base, name, values) for name, values in entry["grid"].items()}
    if (count := math.prod(map(len, axes.values()))) > MAX_CANDIDATES:
        raise InputError(f"the grid of {base} has {count:,} points. Keep it to {MAX_CANDIDATES:,}.")
    points = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
    return [
        Named(
            f"{base} with {', '.join(f'{name}={value!r}' for name, value in point.items())}",
            clone(estimator_of(base)).set_params(**clone(point, safe=False)),
        )
        for point in points
    ]


def _axis(base: Any, name: str, values: Any) -> Sequence[Any]:
    if name not in (known := estimator_of(base).get_params()):
        raise InputError(f"the grid of {base}: {unknown('parameter', name, known)}")
    values = build(values) if isinstance(values, str) else values  # TOML has no None
    if not isinstance(values, list | tuple) or not values:
        raise InputError(f"the grid of {base}: {name} must be a list of values, not {values!r}.")
    return values


def _check(candidate: Any) -> None:
    """Refuse now what would fail in every fit."""
    estimator = estimator_of(candidate)
    try:
        usable = all(hasattr(estimator, method) for method in ("get_params", "fit", "predict"))
        if not usable or isinstance(estimator, type):
            raise TypeError('it is not a regressor or classifier, such as "Ridge()", or a pipeline to one')
        if (kind := _kind(estimator)) not in (None, "regressor", "classifier"):
            raise TypeError(f"it does not predict y: its type is {kind}. Use a regressor or a classifier")
        for part in (estimator, *estimator.get_params().values()):
            if hasattr(part, "_parameter_constraints") and hasattr(part, "_validate_params"):
                part._validate_params()
    except (TypeError, ValueError) as error:
        raise InputError(f"candidate {shortened(candidate)}: {str(error).rstrip('.')}.") from None


def _kind(estimator: Any) -> str | None:
    from sklearn.utils import get_tags

    return get_tags(estimator).estimator_type if hasattr(estimator, "__sklearn_tags__") else None
