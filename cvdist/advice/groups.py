"""Signs that a table's rows come in groups that nobody named."""

import re
import shlex
from typing import NamedTuple

import numpy as np

from cvdist.advice.order import is_named_as_time
from cvdist.sources.population.groups import likeness
from cvdist.sources.population.suitability import MIN_GROUPS
from cvdist.tables.column import Column
from cvdist.tables.dataset import Dataset

_GROUP = re.compile(
    r"(?i)(.*[ _.-])?(firm|company|subject|patient|participant|person|customer|user|animal|family|household"
    r"|school|classroom|hospital|clinic|cent(re|er)|site|store|batch|cluster|country|speaker)([ _.-].*)?"
)


class Grouping(NamedTuple):
    """A column, read as groups."""

    name: str
    groups: np.ndarray  # each row's, numbered from 0
    distinct: int  # how many there are, not counting a missing cell


def unnamed_groups(data: Dataset, residuals: np.ndarray) -> list[Grouping]:
    """Find the columns that look like groups."""
    found = []
    for column in (*data.unused, *data.columns):
        if column.holds_dates or is_named_as_time(column) or not _holds_codes(column):
            continue
        groups = np.unique(column.values, return_inverse=True)[1]
        grouping = Grouping(column.name, groups, len(np.unique(groups[~column.missing])))
        is_unused = any(column is each for each in data.unused)
        if _looks_like_groups(column, grouping, residuals, is_unused):
            found.append(grouping)
    return found


def groups_warning(grouping: Grouping) -> str:
    return (
        f"{grouping.name!r} has {grouping.distinct:,} values in {len(grouping.groups):,} rows, and looks "
        "like groups. Splits by rows flatter a model that will meet new groups: if yours will, ask again "
        f"with --groups {shlex.quote(grouping.name)}."
    )


def _holds_codes(column: Column) -> bool:
    return bool(column.categories or np.all(column.values[~column.missing] % 1 == 0))


def _looks_like_groups(column: Column, grouping: Grouping, residuals: np.ndarray, is_unused: bool) -> bool:
    rows = np.sum(~column.missing)
    if column.named_as_identifier and 1 < grouping.distinct < rows:
        return True
    if not MIN_GROUPS <= grouping.distinct <= rows / 2:
        return False
    if is_unused or _GROUP.fullmatch(column.name):
        return True
    is_sorted = np.count_nonzero(np.diff(grouping.groups)) <= grouping.distinct
    if not is_sorted:
        return False
    if column.categories:
        return True
    return len(residuals) == len(grouping.groups) and likeness(grouping.groups, residuals) > 0.2
