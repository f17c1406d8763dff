"""One column of a table that has been read. Every worker loads this file, so it does not load pandas."""

import functools
import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "?")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d\d){{1,2}}|\d{{4}}-[01]\d"
    rf"|(?:\d\d?[ -])?{_MONTH}[ -](?:\d\d?,? )?\d{{2,4}})(?:[ t]\d\d?:.*)?|\d\d?:\d\d(?::[\d.]+)?(?: ?[ap]m)?"
)
IDENTIFIER = re.compile(
    r"(?i:|#|no\.?|nr\.?|(.*[ _.-])?(uu)?id(no|nr|num|number|entifier)?|id[ _.-].*|unnamed: \d+|__index_.*"
    r"|row[ _.-]?(names?|id|index|no|nr|num|number))|.*[a-z]I[Dd]"
)


@dataclass(frozen=True)
class Column:
    """A column of numbers, with NaN for a missing cell, or of positions among its `categories`."""

    name: str
    values: np.ndarray
    categories: tuple[str, ...] = ()
    absent: Collection[str] = MISSING  # the categories, in lower case, that stand for a missing cell

    def take(self, rows: np.ndarray | slice) -> "Column":
        """Return the column for some rows, without the categories that they lack."""
        if not self.categories:
            return replace(self, values=self.values[rows])
        used, values = np.unique(self.values[rows], return_inverse=True)
        return replace(self, values=values, categories=tuple(self.categories[i] for i in used))

    @property
    def labels(self) -> np.ndarray:
        """The categories as pandas would hold them: truth values, whole numbers or text."""
        if sorted(map(str.casefold, self.categories)) == ["false", "true"]:
            return np.array([each.casefold() == "true" for each in self.categories])
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", each) for each in self.categories):
            return np.array([*map(int, self.categories)])
        return np.array(self.categories)

    @functools.cached_property
    def is_whole(self) -> bool:
        return len(self.values) > 0 and bool(np.all((self.values % 1 == 0) & (np.abs(self.values) < 2**53)))

    @functools.cached_property
    def cells(self) -> np.ndarray:
        """The labels, with NaN for those that stand for a missing cell."""
        absent = [each.casefold() in self.absent for each in self.categories]
        return np.where(absent, np.nan, self.labels.astype(object)) if any(absent) else self.labels

    @property
    def missing(self) -> np.ndarray:
        if not self.categories:
            return np.isnan(self.values)
        return np.array([each.casefold() in self.absent for each in self.categories])[self.values]

    @property
    def named_as_identifier(self) -> bool:
        fractions = not self.categories and bool(np.any(self.values % 1 > 0))
        return bool(IDENTIFIER.fullmatch(self.name)) and not fractions

    @property
    def counts_rows(self) -> bool:
        if self.categories or len(self.values) < 5:
            return False
        return self.values[0] % 1 == 0 and bool(np.all(np.diff(np.sort(self.values)) == 1))

    @property
    def holds_dates(self) -> bool:
        if not self.categories:  # such as 20210104
            import pandas as pd

            days = self.values[~self.missing]
            if not (len(days) and np.all((days > 1900e4) & (days < 2100e4) & (days % 1 == 0))):
                return False
            dates = pd.to_datetime(days.astype(int).astype(str), format="%Y%m%d", errors="coerce")
            return bool(dates.notna().all())
        present = [each.casefold() for each in self.categories[:200] if each.casefold() not in self.absent]
        return 2 * sum(bool(_DATE.fullmatch(each)) for each in present) > len(present)


def indicated_categories(column: Column) -> range:
    """Return the categories that get a 0/1 input: all but the first, unless it is the only one."""
    count = len(column.categories)
    return range(0 if count == 1 else 1, count)
