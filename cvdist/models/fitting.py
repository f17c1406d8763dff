"""One fit by scikit-learn, without the cloning and checks that cost more than a small fit does."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from cvdist.losses import tree_inputs
from cvdist.models.expressions import estimator_of

_PLAIN = (int, float, str, type(None))


def fit_estimator(candidate: Any, X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Any:
    """Fit a seeded clone. A design set of one class, which many classifiers refuse, predicts that class."""
    from sklearn import config_context
    from sklearn.base import clone, is_classifier
    from sklearn.dummy import DummyClassifier

    estimator, y = estimator_of(candidate), np.asarray(y)
    if np.all(y == y[0]) and is_classifier(estimator):
        return DummyClassifier().fit(X, y)
    if not _is_plain(estimator):
        _seed(estimator := clone(estimator), rng)
        estimator.fit(X, y)
        return estimator
    estimator = _seeded_copy(estimator, rng)
    with config_context(skip_parameter_validation=True):
        inputs = tree_inputs(estimator, X)
        if inputs is not None and y.dtype.kind in "if" and np.isfinite(y).all():
            return estimator.fit(inputs, y, check_input=False)
        return estimator.fit(X, y)


def settings(value: Any) -> Iterator[Any]:
    """A candidate's estimator and all that is set in it, at any depth."""
    yield (value := estimator_of(value))
    if hasattr(value, "get_params") and not isinstance(value, type):
        value = list(value.get_params(deep=False).values())
    if isinstance(value, Mapping):
        value = [*value, *value.values()]
    for each in value if isinstance(value, list | tuple) else ():
        yield from settings(each)


def _is_plain(estimator: Any) -> bool:
    """Whether it is scikit-learn's own, and holds only valid numbers and words; or is a pipeline of such."""
    kind: Any = type(estimator)
    if not (kind.__module__.startswith("sklearn.") and hasattr(kind, "_get_param_names")):
        return False
    if any(name.startswith("_") for name in vars(estimator)):  # such as what set_output leaves
        return False
    held = _parameters(estimator)
    if kind.__name__ == "Pipeline":
        return all(_is_plain(step) for _, step in held.pop("steps")) and not any(held.values())
    values = (item for each in held.values() for item in (each if type(each) is tuple else [each]))
    return all(isinstance(each, _PLAIN) for each in values) and _is_valid(kind, **held)


def _parameters(estimator: Any) -> dict[str, Any]:
    return {name: getattr(estimator, name) for name in _names(type(estimator))}  # type: ignore[arg-type]


@functools.cache
def _names(kind: Any) -> list[str]:
    return list(kind._get_param_names())


@functools.lru_cache(maxsize=4096, typed=True)
def _is_valid(kind: Any, /, **parameters: Any) -> bool:
    try:
        kind(**parameters)._validate_params()
    except (AttributeError, TypeError, ValueError):
        return False
    return True


def _seeded_copy(plain: Any, rng: np.random.Generator) -> Any:
    """What `clone` and `_seed` give."""
    held = _parameters(plain)
    if "steps" in held:
        held["steps"] = [(name, _seeded_copy(step, rng)) for name, step in held["steps"]]
    if held.get("random_state", 0) is None:
        held["random_state"] = int(rng.integers(2**31))
    return type(plain)(**held)


def _seed(estimator: Any, rng: np.random.Generator) -> None:
    parameters = estimator.get_params()
    for name, value in parameters.items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{name: int(rng.integers(2**31))})
        elif hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None:
            value.random_state = int(rng.integers(2**31))  # get_params does not look inside a splitter
    # Nor does it look inside a search's grid. These come last, and so move no other seed.
    for each in settings(
        [value for value in parameters.values() if isinstance(value, Mapping | list | tuple)]
    ):
        if not isinstance(each, type) and getattr(each, "random_state", 0) is None:
            each.random_state = int(rng.integers(2**31))
