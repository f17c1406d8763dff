"""A study's estimators: objects, texts and grids, each checked before any work starts."""

import itertools
import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cvdist.errors import InputError, unknown
from cvdist.learners.expressions import OWN_MODULE, Estimator, build, describe, require_sklearn, shortened
from cvdist.learners.pipelines import steps_of

MAX_CANDIDATES = 1024


@dataclass(frozen=True)
class Named:
    """An estimator under the label that the study file gave it."""

    label: str
    estimator: Estimator = field(compare=False)

    def __str__(self) -> str:
        return self.label


def estimator_of(candidate: object) -> Estimator:
    return candidate.estimator if isinstance(candidate, Named) else candidate


def expand(entries: Sequence[object]) -> list[Estimator | Named]:
    """Return a candidate for each estimator, whether object or text, and for each point of a grid."""
    require_sklearn()
    if not isinstance(entries, list | tuple) or not entries:
        raise InputError(f'candidates must be a list of estimators, such as ["Ridge()"], not {entries!r}.')
    candidates: list[Estimator | Named] = []
    for entry in entries:
        candidates += _grid(entry) if isinstance(entry, Mapping) else [_single(entry)]
    for candidate in candidates:
        _check(candidate)
    return candidates


def as_text(candidate: Any) -> Any:
    """Return a candidate as a study holds it: an estimator object becomes the text that builds it."""
    if isinstance(candidate, Mapping):
        return {key: as_text(value) if key == "estimator" else value for key, value in candidate.items()}
    return candidate if isinstance(candidate, str) else describe(candidate)


def kind_of(estimator: Estimator) -> str | None:
    """Return "classifier", "regressor" or another of scikit-learn's types, where the estimator shows one.

    Its tags are lost where BaseEstimator comes before the mixin among its bases, so those are read too.
    """
    from sklearn.base import ClassifierMixin, RegressorMixin
    from sklearn.utils import get_tags

    last = steps_of(estimator)[-1]
    if last is not estimator:
        return kind_of(last)
    tagged = get_tags(estimator).estimator_type if hasattr(estimator, "__sklearn_tags__") else None
    if tagged:
        return str(tagged)
    if isinstance(estimator, RegressorMixin):
        return "regressor"
    if isinstance(estimator, ClassifierMixin) or hasattr(estimator, "predict_proba"):
        return "classifier"
    wrapped = getattr(estimator, "estimator", None)  # as in a search
    return None if wrapped is None else kind_of(wrapped)


def _single(entry: object) -> Estimator | Named:
    if not isinstance(entry, str):
        return entry
    text = " ".join(entry.split())
    return Named(text, build(entry if "(" in text else f"{text}()"))


def _grid(entry: Mapping[str, Any]) -> list[Named]:
    """Expand {estimator = "Ridge()", grid = {alpha = [1, 10]}}. The last parameter varies fastest."""
    from sklearn.base import clone

    if set(entry) != {"estimator", "grid"} or not isinstance(entry["grid"], Mapping) or not entry["grid"]:
        raise InputError(
            f'{dict(entry)} is not a grid. Write {{ estimator = "Ridge()", grid = {{ alpha = [1, 10] }} }}.'
        )
    base = _single(entry["estimator"])
    _check(base)
    axes = {name: _axis(base, name, values) for name, values in entry["grid"].items()}
    count = math.prod(map(len, axes.values()))
    if count > MAX_CANDIDATES:
        raise InputError(f"the grid of {base} has {count:,} points. Keep it to {MAX_CANDIDATES:,}.")
    candidates = []
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        label = f"{base} with {', '.join(f'{name}={value!r}' for name, value in point.items())}"
        candidates.append(Named(label, clone(estimator_of(base)).set_params(**clone(point, safe=False))))
    return candidates


def _axis(base: object, name: str, values: object) -> Sequence[object]:
    known = estimator_of(base).get_params()
    if name not in known:
        raise InputError(f"the grid of {base}: {unknown('parameter', name, known)}")
    if isinstance(values, str):  # TOML has no None
        values = build(values)
    if not isinstance(values, list | tuple) or not values:
        raise InputError(f"the grid of {base}: {name} must be a list of values, not {values!r}.")
    return values


def _check(candidate: object) -> None:
    """Refuse now what would fail in every fit."""
    estimator = estimator_of(candidate)
    try:
        _check_kind(estimator)
        _check_samplers(estimator)
        for part in (estimator, *estimator.get_params().values()):
            _check_arguments(part)
    except (TypeError, ValueError) as error:
        raise InputError(f"candidate {shortened(candidate)}: {str(error).rstrip('.')}.") from None


def _check_kind(estimator: Estimator) -> None:
    # A stack offers `predict` only once it is fitted, but its class has it.
    last = steps_of(estimator)[-1]
    predicts = hasattr(last, "predict") or hasattr(type(last), "predict")
    if isinstance(estimator, type) or not (
        predicts and hasattr(estimator, "get_params") and hasattr(last, "fit")
    ):
        raise TypeError('it is not a regressor or classifier, such as "Ridge()", or a pipeline to one')
    kind = kind_of(estimator)
    if kind not in (None, "regressor", "classifier"):
        raise TypeError(f"it does not predict y: its type is {kind}. Use a regressor or a classifier")


def _check_samplers(estimator: Estimator) -> None:
    if not type(estimator).__module__.startswith("sklearn."):
        return
    for step in steps_of(estimator)[:-1]:
        if hasattr(step, "fit_resample"):
            raise TypeError(
                f"scikit-learn's pipeline cannot resample, as {type(step).__name__} does. "
                "Use imblearn.pipeline.make_pipeline"
            )


def _check_arguments(part: object) -> None:
    """Have an estimator of scikit-learn's check its arguments, which `fit` does before it reads the data."""
    from sklearn.base import BaseEstimator, clone

    if type(part).__module__ == OWN_MODULE:
        part.check_arguments()  # type: ignore[attr-defined]
    if not (isinstance(part, BaseEstimator) and type(part).__module__.startswith("sklearn.")):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            clone(part).fit(None, None)
    except Exception as error:
        # Only the complaint about an argument is of both kinds. The others are about the missing data.
        is_about_argument = isinstance(error, ValueError) and isinstance(error, TypeError)
        if is_about_argument and f" parameter of {type(part).__name__} " in str(error):
            raise
