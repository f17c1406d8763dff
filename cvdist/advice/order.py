"""Signs that a table's rows are sorted or follow one another in time, and the splits that then suit."""

import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from cvdist.tables.column import Column
from cvdist.tables.dataset import Dataset

_TIME = re.compile(
    r"(?i)t|hour|(?!.*per[ _.-]|birth)(.*[ _.-])?"
    r"(year|yr|quarter|month|week|day|date|datetime|time|timestamp|period|wave)"
)
_IMPORT = "from sklearn.model_selection import TimeSeriesSplit"
_PLAIN_SPLIT = f"{_IMPORT}; cv = TimeSeriesSplit(5)"
_NOT_SIMULATED = (
    "Trends, seasons and the link from one time to the next cannot be simulated, so no figure here holds for "
    "forecasting, where shuffled splits flatter the model. To forecast, test only on later rows"
)


class _Times(NamedTuple):
    """One way to read a column as times."""

    values: np.ndarray  # numbers in the order of the times
    code: str  # the pandas that reads them so


def is_named_as_time(column: Column) -> bool:
    return bool(_TIME.fullmatch(column.name))


def order_warning(data: Dataset, residuals: np.ndarray, groups: np.ndarray | None) -> str | None:
    """Give the strongest sign, if any, that the rows are in a meaningful order. Later lines are code."""
    for column in (*data.unused, *data.columns):
        if column.holds_dates or (is_named_as_time(column) and _is_in_order(column, groups)):
            what = "dates" if column.holds_dates else "times"
            remedy = _split_by(column, data.headings[column.name])
            return f"The rows may be ordered in time: {column.name!r} holds {what}. {remedy}"
    if _is_sorted(data.target):
        return _sorted_by(data.target)
    if groups is not None and 2 * np.count_nonzero(np.diff(groups)) <= len(groups):
        return None  # neighbours are alike since they share a group

    remedy = f"{_NOT_SIMULATED}, with the oldest row first:\n{_PLAIN_SPLIT}"
    limit = max(3 / np.sqrt(len(residuals)), 0.1)
    correlation = _autocorrelation(residuals)
    if correlation > limit:
        return (
            "The rows look ordered in time: neighbours have similar errors "
            f"(correlation {correlation:.2f}). {remedy}"
        )
    smooth = [
        name
        for name, values in zip(data.inputs, data.X.T, strict=True)
        if _autocorrelation(values) > max(limit, 0.7) and len(np.unique(values)) > 2
    ]
    if not smooth:
        return None
    # Sorting makes neighbours alike in the key, and in all that goes with it.
    keys = [column for column in data.columns if _is_sorted(column)]
    if keys and not any(map(_ticks_evenly, keys)):
        return _sorted_by(keys[0])
    return f"The rows may be ordered in time: {smooth[0]!r} changes little from one to the next. {remedy}"


def _sorted_by(column: Column) -> str:
    return f"The rows are sorted by {column.name!r}, so they must be shuffled, as the advised line does."


def _is_sorted(column: Column) -> bool:
    """Whether the numbers only rise or only fall, or each category's rows are together."""
    steps = np.diff(column.values[~column.missing])
    if not steps.any():
        return False
    if column.categories:
        return bool(np.count_nonzero(steps) < len(column.categories))
    return bool(np.all(steps >= 0) or np.all(steps <= 0))


def _ticks_evenly(column: Column) -> bool:
    """Whether each row is one equal step from the last, as on a clock."""
    steps = np.diff(column.values)
    return bool(steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.1, atol=0))


def _is_in_order(column: Column, groups: np.ndarray | None) -> bool:
    """Whether the column runs one way, throughout or within groups. A duration named "time" does not."""
    if column.categories or column.missing.any() or len(np.unique(column.values)) < 3:
        return False
    if _run_one_way(np.diff(column.values)):
        return True
    if groups is None:
        return False
    order = np.argsort(groups, kind="stable")
    is_within_group = np.diff(groups[order]) == 0
    return _run_one_way(np.diff(column.values[order])[is_within_group])


def _run_one_way(steps: np.ndarray) -> bool:
    """Whether nine in ten of the steps that move go in one direction."""
    moves = np.count_nonzero(steps)
    return bool(moves and min(np.sum(steps < 0), np.sum(steps > 0)) <= 0.1 * moves)


def _split_by(column: Column, heading: str) -> str:
    """Say how to test only on later times.

    TimeSeriesSplit alone is right only where the file runs forward, with one row for each time.
    """
    readings = list(_readings(column, heading))
    if any(np.all(np.diff(times.values) > 0) for times in readings):
        return f"{_NOT_SIMULATED}:\n{_PLAIN_SPLIT}"
    count = len(np.unique(readings[0].values)) if len(readings) == 1 else 0
    if count < 3:
        return f"{_NOT_SIMULATED}: sort them by time, and use TimeSeriesSplit."
    split = f"TimeSeriesSplit({min(5, count - 1)}).split(range(int(t.max())))"
    return (
        f"{_NOT_SIMULATED}. The file does not run forward one row at a time, so with the table as `data`:\n"
        f"import numpy as np, pandas as pd; {_IMPORT}\n"
        f"t = {readings[0].code}.rank(method='dense')\n"
        f"cv = [(np.flatnonzero(t <= b[0]), np.flatnonzero(np.isin(t, b + 1))) for _, b in {split}]"
    )


def _readings(column: Column, heading: str) -> Iterator[_Times]:
    """Yield each way to read all of the column's cells as times."""
    cells = f"data[{heading!r}]"
    if not column.categories:
        yield _Times(column.values, cells)
        return
    first = column.categories[int(column.values[np.argmin(column.missing)])]
    with warnings.catch_warnings(action="ignore"):  # that the day cannot come first
        layouts = {guess_datetime_format(first, dayfirst=each) for each in (False, not first[:4].isdigit())}
    for layout in filter(None, layouts):
        times = pd.to_datetime(pd.Series(column.cells), format=layout, errors="coerce", utc=True)
        if (times.notna() | pd.isna(column.cells)).all():
            code = f"pd.to_datetime({cells}, format={layout!r}, utc=True)"
            yield _Times(times.rank().to_numpy()[column.values], code)


def _autocorrelation(values: np.ndarray) -> float:
    centred = values - values.mean(axis=0)
    return float(np.sum(centred[1:] * centred[:-1]) / (np.sum(centred**2) or 1))
