"""A DataFrame for an estimator that picks columns by name or type. Everything else sees arrays of numbers."""

import functools
import inspect
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from cvdist.errors import InputError, unknown
from cvdist.learners.base import Inputs
from cvdist.learners.expressions import Estimator
from cvdist.learners.seeding import parts_of
from cvdist.tables.column import Column, indicated_categories

View = Callable[[np.ndarray], Any]


def frame_view(estimator: Estimator, inputs: Inputs) -> View | None:
    """Return what turns X into the DataFrame that the estimator needs, or None if an array will do.

    The columns that it picks are as they were read, and other text columns are 0/1 inputs.
    """
    names = [column.name for column in inputs.columns]
    known = [*names, *(name for column in inputs.columns for name in _indicators(column))]
    _check_names(estimator, known, inputs)

    parts = list(parts_of(estimator))
    pickers = [part for part in parts if hasattr(part, "transformers") and hasattr(part, "remainder")]
    picked = [
        each for picker in pickers for _, _, columns in picker.transformers for each in parts_of(columns)
    ]
    # A step's name is no request, and nor is an option such as weights="distance".
    listed = [item for part in parts if isinstance(part, list | dict) for item in part]
    words = {each for each in [*picked, *listed] if isinstance(each, str)}
    words |= {word for part in parts for word in _foreign_words(part)}

    picks_by_type = any(map(callable, picked))
    if not (picks_by_type or words & set(known) or any(isinstance(each, str) for each in picked)):
        return None
    encodes_rest = any("Encoder" in str(picker.remainder) for picker in pickers)
    return functools.partial(_frame, inputs.columns, names if picks_by_type or encodes_rest else words)


def _check_names(estimator: Estimator, known: list[str], inputs: Inputs) -> None:
    """Check the names that a pipeline's first step picks. Later steps may pick what an earlier one made."""
    while hasattr(estimator, "steps"):
        estimator = estimator.steps[0][1]
    for name in parts_of([columns for _, _, columns in getattr(estimator, "transformers", ())]):
        if not isinstance(name, str) or name in known:
            continue
        if name in inputs.left_out:
            raise InputError(
                f"the column {name!r} is no input, since {inputs.left_out[name]}. "
                "Take it out of the estimator, or list the columns to use in the inputs option."
            )
        raise InputError(unknown("input", name, known))


def _foreign_words(part: Estimator) -> list[str]:
    """Return the words that were set in another package's estimator. Any of them may name a column."""
    if isinstance(part, type) or not hasattr(part, "get_params") or part.__module__.startswith("sklearn."):
        return []
    defaults = inspect.signature(type(part)).parameters
    words = {name: value for name, value in part.get_params(deep=False).items() if isinstance(value, str)}
    return [word for name, word in words.items() if name not in defaults or word != defaults[name].default]


def _indicators(column: Column) -> list[str]:
    return [f"{column.name}={column.categories[k]}" for k in indicated_categories(column)]


def _frame(columns: Sequence[Column], as_read: Collection[str], X: np.ndarray) -> Any:
    import pandas as pd

    frame: dict[str, np.ndarray] = {}
    start = 0
    for column in columns:
        names = _indicators(column) or [column.name]
        block = X[:, start : start + len(names)]
        start += len(names)
        if column.categories and column.name in as_read:
            codes = block @ np.arange(len(column.categories))[-len(names) :]
            frame[column.name] = column.cells[codes.astype(int)]
        elif column.name in as_read and column.is_whole:
            frame[column.name] = np.rint(block[:, 0]).astype(np.int64)
        else:
            frame |= dict(zip(names, block.T, strict=True))
    return pd.DataFrame(frame)
