"""Whether a table can be made a population, and for which task."""

import numpy as np

from cvdist.errors import InputError, counted, unknown
from cvdist.tables.dataset import Dataset

MIN_ROWS = 20
MAX_ROWS = 100_000
MAX_INPUTS = 500
MIN_GROUPS = 5
_TASKS = ("regression", "classification")


def check_size(data: Dataset) -> None:
    rows, inputs = data.X.shape
    if rows < MIN_ROWS:
        raise InputError(
            f"{data.file} has {rows} usable rows, too few to tell signal from noise: it takes {MIN_ROWS}. "
            "With so few, use leave-one-out, and take any estimate of the error as rough."
        )
    count = MIN_GROUPS if data.groups is None else data.groups.max() + 1
    if count < MIN_GROUPS:
        raise InputError(
            f"{data.file} has {counted(count, 'group')}, too few to show how groups vary: it takes "
            f"{MIN_GROUPS}. Leave out one group at a time, and take any estimate of the error as rough."
        )
    if inputs >= rows or inputs > MAX_INPUTS:
        reason = (
            f"only {rows:,} rows, too few to show how they vary"
            if inputs >= rows
            else f"the limit is {MAX_INPUTS}"
        )
        raise InputError(f"{data.file} has {inputs:,} inputs and {reason}. Name fewer in the inputs option.")


def holds_classes(data: Dataset, task: str | None, asked: bool | None) -> tuple[bool, list[str]]:
    """Tell whether the target holds classes, with a note where that had to be judged from its values."""
    if task is not None:
        if task not in _TASKS:
            raise InputError(unknown("task", task, _TASKS))
        return task == "classification", []
    if asked is not None:
        return asked, []
    if data.target.categories:
        return True, []
    values = np.unique(data.y)
    if len(values) > 2 and (len(values) > 10 or np.any(values % 1)):
        return False, []
    listed = ", ".join(f"{value:g}" for value in values)
    return True, [
        f"Took the values {listed} of {data.target.name!r} as classes. "
        'If not, set task (--task) to "regression".'
    ]
