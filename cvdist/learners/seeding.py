"""A fresh copy of an estimator for each fit, with every unset `random_state` seeded."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from cvdist.learners.expressions import Estimator

Copier = Callable[[np.random.Generator], Estimator]
_SIMPLE = (int, float, str, type(None))


def seeded_clone(estimator: Estimator, rng: np.random.Generator) -> Estimator:
    from sklearn.base import clone

    estimator = clone(estimator)
    parameters = estimator.get_params()
    for name, value in parameters.items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{name: draw_seed(rng)})
        elif hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None:
            value.random_state = draw_seed(rng)  # get_params does not look inside a splitter
    # Nor does it look inside a search's grid. These come last, and so move no other seed.
    containers = [value for value in parameters.values() if isinstance(value, Mapping | list | tuple)]
    for part in parts_of(containers):
        if not isinstance(part, type) and getattr(part, "random_state", 0) is None:
            part.random_state = draw_seed(rng)
    return estimator


def quick_copier(estimator: Estimator) -> Copier | None:
    """Return a function that does what `seeded_clone` does, without a cost above that of a small fit.

    There is one for scikit-learn's own estimators that hold only numbers and words, and pipelines of such.
    """
    cls = type(estimator)
    if not (cls.__module__.startswith("sklearn.") and hasattr(estimator, "get_params")):
        return None
    arguments = estimator.get_params(deep=False)
    if vars(estimator).keys() != vars(cls(**arguments)).keys():  # as after set_output
        return None
    steps = arguments.pop("steps") if cls.__name__ == "Pipeline" else []
    values = (item for each in arguments.values() for item in (each if type(each) is tuple else [each]))
    copiers = [(name, copier) for name, step in steps if (copier := quick_copier(step))]
    if len(copiers) < len(steps) or not all(isinstance(value, _SIMPLE) for value in values):
        return None

    def copy(rng: np.random.Generator) -> Estimator:
        if steps:
            return cls([(name, copier(rng)) for name, copier in copiers], **arguments)
        if arguments.get("random_state", 0) is None:
            return cls(**arguments | {"random_state": draw_seed(rng)})
        return cls(**arguments)

    return copy


def parts_of(value: object) -> Iterator[Estimator]:
    """Yield an estimator and all that is set in it, at any depth."""
    yield value
    if hasattr(value, "get_params") and not isinstance(value, type):
        value = list(value.get_params(deep=False).values())
    if isinstance(value, Mapping):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple):
        for each in value:
            yield from parts_of(each)


def draw_seed(rng: np.random.Generator) -> int:
    """Return the next `random_state`."""
    return int(rng.integers(2**31))
