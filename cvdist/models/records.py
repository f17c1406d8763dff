"""Numbers to keep about a built-in source's final model: the parameter `record`."""

from collections.abc import Callable, Mapping

import numpy as np

from cvdist.errors import InputError, unknown
from cvdist.learners.base import Fit
from cvdist.learners.pipelines import steps_of
from cvdist.metrics.own import name_of


def nonzero_weights(fitted: object) -> float:
    """Count the inputs that a linear model uses. It is NaN for any other model."""
    if isinstance(fitted, np.ndarray):
        return int(np.count_nonzero(fitted[:-1]))  # the last is the intercept
    while hasattr(steps_of(fitted)[-1], "best_estimator_"):
        fitted = steps_of(fitted)[-1].best_estimator_
    weights = getattr(steps_of(fitted)[-1], "coef_", None)
    return np.nan if weights is None else int(np.atleast_2d(weights).any(axis=0).sum())


RECORDS: dict[str, Callable[[object], object]] = {"nonzero_weights": nonzero_weights}
SEPARATED = "separated"  # a record of the sample, for which no candidate is fitted


def asks_for_separation(given: object) -> bool:
    return any(map(_is_separation, given if isinstance(given, list) else [given]))


def _is_separation(given: object) -> bool:
    return isinstance(given, str) and given.strip().lower() == SEPARATED


def recorder(given: object) -> Callable[[Fit], Mapping[str, object]] | None:
    """Read one record or a list of them. A function returns one number, or a dict of numbers."""
    if given is None:
        return None
    entries = given if isinstance(given, list) else [given]
    functions = [_function(each) for each in entries if not _is_separation(each)]
    if not functions:
        return None

    def record(fit: Fit) -> Mapping[str, object]:
        values: dict[str, object] = {}
        for function in functions:
            found = function(fit.fitted)
            values |= found if isinstance(found, Mapping) else {name_of(function): found}
        return values

    return record


def _function(given: object) -> Callable[[object], object]:
    if callable(given):
        return given
    if isinstance(given, str) and given.strip().lower() in RECORDS:
        return RECORDS[given.strip().lower()]
    remedy = 'For another, write a function of the fitted estimator, and give "file.py:function".'
    raise InputError(f"{unknown('record', given, [*RECORDS, SEPARATED])} {remedy}")
