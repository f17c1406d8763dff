"""Signs that a table's rows are not independent: groups that nobody named, and an order in time."""

import re
import shlex
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from cvdist.models.population.groups import likeness
from cvdist.models.population.suitability import MIN_GROUPS
from cvdist.tables.columns import Column
from cvdist.tables.dataset import Dataset

_GROUP = re.compile(
    r"(?i)(.*[ _.-])?(firm|company|subject|patient|participant|person|customer|user|animal|family|household"
    r"|school|classroom|hospital|clinic|cent(re|er)|site|store|batch|cluster|country|speaker)([ _.-].*)?"
)
_TIME = re.compile(r"(?i)year|yr|quarter|month|week|day|date|datetime|time|timestamp|period|wave")
_IMPORT = "from sklearn.model_selection import TimeSeriesSplit"
_NOT_SIMULATED = (
    "Trends, seasons and the link from one time to the next cannot be simulated, so no figure here holds for "
    "forecasting, where shuffled splits flatter the model. To forecast, test only on later rows"
)


def unnamed_groups(data: Dataset, misses: np.ndarray) -> list[tuple[Column, np.ndarray]]:
    """Columns that look like groups, each with its rows' groups."""
    found = []
    for column in (*data.unused, *data.columns):
        if column.holds_dates or _TIME.fullmatch(column.name) or not (column.categories or _is_coded(column)):
            continue
        groups, present = np.unique(column.values, return_inverse=True)[1], ~column.missing
        count = len(np.unique(groups[present]))
        if column.named_as_identifier and 1 < count < present.sum():
            found.append((column, groups))
        elif MIN_GROUPS <= count <= present.sum() / 2:
            is_sorted = np.count_nonzero(np.diff(groups)) <= count
            are_alike = len(misses) == len(groups) and likeness(groups, misses) > 0.2
            is_unused = any(column is each for each in data.unused)
            if _GROUP.fullmatch(column.name) or is_unused or (is_sorted and (column.categories or are_alike)):
                found.append((column, groups))
    return found


def about_groups(data: Dataset, columns: list[tuple[Column, np.ndarray]]) -> list[str]:
    return [
        f"{column.name!r} has {len(np.unique(groups[~column.missing])):,} values in {len(data.y):,} rows, "
        "and looks like groups. Splits by rows flatter a model that will meet new groups: if yours will, ask "
        f"again with --groups {shlex.quote(column.name)}."
        for column, groups in columns[:2]
    ]


def about_order(data: Dataset, misses: np.ndarray, groups: np.ndarray | None) -> list[str]:
    """The strongest sign, if any, that the rows are in a meaningful order. Later lines are code."""
    for column in (*data.unused, *data.columns):
        if column.holds_dates or (_TIME.fullmatch(column.name) and _is_in_order(column, groups)):
            what = "dates" if column.holds_dates else "times"
            return [f"The rows may be ordered in time: {column.name!r} holds {what}. {_split_by(column)}"]
    steps = np.diff(data.y)
    if np.all(steps >= 0) or np.all(steps <= 0) or np.sum(steps != 0) < len(data.target.categories):
        return [
            f"The rows are sorted by {data.target.name!r}, so they must be shuffled, "
            "as the advised line does."
        ]
    if groups is not None and 2 * np.count_nonzero(np.diff(groups)) <= len(groups):
        return []  # neighbours are alike since they share a group
    remedy = f"{_NOT_SIMULATED}, with the oldest row first:\n{_IMPORT}; cv = TimeSeriesSplit(5)"
    limit = max(3 / np.sqrt(len(misses)), 0.1)
    if (alike := _autocorrelation(misses)) > limit:
        return [
            f"The rows look ordered in time: neighbours have similar errors (correlation {alike:.2f}). "
            f"{remedy}"
        ]
    for name, values in zip(data.inputs, data.X.T, strict=True):
        if _autocorrelation(values) > max(limit, 0.7) and len(np.unique(values)) > 2:
            return [
                f"The rows may be ordered in time: {name!r} changes little from one to the next. {remedy}"
            ]
    return []


def _is_coded(column: Column) -> bool:
    return bool(np.all(column.values[~column.missing] % 1 == 0))


def _is_in_order(column: Column, groups: np.ndarray | None) -> bool:
    """Throughout, or within groups: a duration that is named "time" is neither."""
    if column.categories or column.missing.any() or len(np.unique(column.values)) < 3:
        return False
    order = np.arange(len(column.values)) if groups is None else np.argsort(groups, kind="stable")
    steps = np.diff(column.values[order])
    inside = steps if groups is None else steps[np.diff(groups[order]) == 0]
    return any(
        min(np.sum(s < 0), np.sum(s > 0)) <= 0.1 * np.count_nonzero(s) > 0
        for s in (np.diff(column.values), inside)
    )


def _split_by(column: Column) -> str:
    """TimeSeriesSplit alone is right only where the file runs forward, with one row for each time."""
    readings = list(_times(column))
    if any(np.all(np.diff(times) > 0) for times, _ in readings):
        return f"{_NOT_SIMULATED}:\n{_IMPORT}; cv = TimeSeriesSplit(5)"
    if len(readings) != 1 or (count := len(np.unique(readings[0][0]))) < 3:
        return f"{_NOT_SIMULATED}: sort them by time, and use TimeSeriesSplit."
    split = f"TimeSeriesSplit({min(5, count - 1)}).split(range(int(t.max())))"
    return (
        f"{_NOT_SIMULATED}. The file does not run forward one row at a time, so with the table as `data`:\n"
        f"import numpy as np, pandas as pd; {_IMPORT}\n"
        f"t = {readings[0][1]}.rank(method='dense')\n"
        f"cv = [(np.flatnonzero(t <= b[0]), np.flatnonzero(np.isin(t, b + 1))) for _, b in {split}]"
    )


def _times(column: Column) -> Iterator[tuple[np.ndarray, str]]:
    """Each way to read all of the column's times, with the pandas that does so."""
    cells = f"data[{column.name!r}]"
    if not column.categories:
        yield column.values, cells
        return
    first = column.categories[int(column.values[np.argmin(column.missing)])]
    with warnings.catch_warnings(action="ignore"):  # that the day cannot come first
        layouts = {guess_datetime_format(first, dayfirst=each) for each in (False, not first[:4].isdigit())}
    for layout in filter(None, layouts):
        times = pd.to_datetime(pd.Series(column.cells), format=layout, errors="coerce", utc=True)
        if (times.notna() | pd.isna(column.cells)).all():
            yield (
                times.rank().to_numpy()[column.values],
                f"pd.to_datetime({cells}, format={layout!r}, utc=True)",
            )


def _autocorrelation(values: np.ndarray) -> float:
    centred = values - values.mean(axis=0)
    return float(np.sum(centred[1:] * centred[:-1]) / (np.sum(centred**2) or 1))
