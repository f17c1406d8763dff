"""What each column holds: numbers, categories, dates or identifiers."""

import functools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cvdist.errors import InputError
from cvdist.tables.cells import Cells, Reading, fold
from cvdist.tables.numbers import MISSING, Codes, Numbers, choose_reading, read_numbers

MAX_CATEGORIES = 50

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d\d){{1,2}}|\d{{4}}-[01]\d"
    rf"|(?:\d\d?[ -])?{_MONTH}[ -](?:\d\d?,? )?\d{{2,4}})(?:[ t]\d\d?:.*)?|\d\d?:\d\d(?::[\d.]+)?(?: ?[ap]m)?"
)
_IDENTIFIER = re.compile(
    r"(?i:|#|no\.?|nr\.?|(.*[ _.-])?(uu)?id(no|nr|num|number|entifier)?|id[ _.-].*|unnamed: \d+|__index_.*"
    r"|row[ _.-]?(names?|id|index|no|nr|num|number))|.*[a-z]I[Dd]"
)
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|mean:?|average:?")


@dataclass(frozen=True)
class Column:
    """Numbers, with NaN for a missing cell; or, where there are `categories`, indices into them."""

    name: str
    values: np.ndarray
    categories: tuple[str, ...] = ()
    absent: Collection[str] = MISSING  # the categories, in lower case, that stand for a missing cell

    def take(self, rows: np.ndarray | slice) -> "Column":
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
        return bool(_IDENTIFIER.fullmatch(self.name)) and not fractions

    @property
    def counts_rows(self) -> bool:
        if self.categories or len(self.values) < 5:
            return False
        return self.values[0] % 1 == 0 and bool(np.all(np.diff(np.sort(self.values)) == 1))

    @property
    def holds_dates(self) -> bool:
        if not self.categories:  # such as 20210104
            days = self.values[~self.missing]
            if not (len(days) and np.all((days > 1900e4) & (days < 2100e4) & (days % 1 == 0))):
                return False
            return (
                pd.to_datetime(days.astype(int).astype(str), format="%Y%m%d", errors="coerce").notna().all()
            )
        present = [each.casefold() for each in self.categories[:200] if each.casefold() not in self.absent]
        return 2 * sum(bool(_DATE.fullmatch(each)) for each in present) > len(present)


def read_columns(
    cells: Cells,
    wanted: Sequence[int],
    named: Collection[int],
    categorical: Collection[int],
    reading: Reading,
) -> dict[int, Column]:
    """The wanted columns. Without `decimal`, those that can be read in one way settle the others."""
    absent, decimal = reading.missing_values or MISSING, reading.decimal
    numbers = {
        j: found for j in wanted if j not in categorical and (found := _numbers(cells, j, absent, j in named))
    }
    marks = {min(each.readings) for each in numbers.values() if len(each.readings) == 1}
    if "," in marks:
        cells.notes.append("Read the comma as a decimal mark.")
    codes = pd.to_numeric(pd.Series(list(absent)), errors="coerce").dropna()  # such as −999
    columns = {}
    for j in wanted:
        if j not in numbers:
            rows, text = cells.distinct(j)
            categories, values = np.unique(text, return_inverse=True)
            columns[j] = Column(cells.names[j], values[rows], tuple(categories), absent)
        elif decimal and decimal not in numbers[j].readings:
            raise InputError(
                f"{cells.file}, column {cells.names[j]!r}: the decimal mark is not {decimal!r}. "
                "Change the decimal option, or leave it out."
            )
        else:
            values = choose_reading(cells, j, numbers[j], {decimal} if decimal else marks)
            values = np.where(np.isin(values, codes), np.nan, values) if len(codes) else values
            columns[j] = Column(cells.names[j], values)
            if unit := numbers[j].unit:
                cells.notes.append(f"Read {cells.names[j]!r} as numbers, without the unit {unit!r}.")
    return columns


def drop_labelled_total(cells: Cells) -> None:
    """Leave out a last row that starts with "Total" or the like, unless that is one of a column's values."""
    j, label = next(((j, text) for j in range(len(cells.names)) if (text := cells.text(-1, j))), (0, ""))
    if not _TOTAL.fullmatch(fold(label)) or len(cells.lines) == 1:
        return
    if fold(label) not in (fold(str(each)) for each in cells.columns[j].iloc[:-1].unique()):
        cells.notes.append(f"Left out the last row, which is labelled {label!r}.")
        cells.columns, cells.lines = [each.iloc[:-1] for each in cells.columns], cells.lines[:-1]


def refuse_unlabelled_total(cells: Cells, columns: dict[int, Column]) -> None:
    filled = {j: c.values for j, c in columns.items() if not c.categories and not np.isnan(c.values[-1])}
    sums = [
        j
        for j, values in filled.items()
        if np.sum(values > 0) > 4 and np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-6, atol=0)
    ]
    if 2 * len(sums) > len(filled):
        raise InputError(f"{cells.where(-1, sums[0])}: this is the sum of the rows above. Delete the totals.")


def is_free_text(distinct: int, cells: int) -> bool:
    return distinct > MAX_CATEGORIES or distinct > max(0.9 * cells, 4)


def _numbers(cells: Cells, j: int, absent: Collection[str], is_named: bool) -> Numbers | None:
    """Codes such as 17 and B17 are no fault in a column that will be left out as an identifier."""
    try:
        return read_numbers(cells, j, absent)
    except InputError as error:
        is_coded = isinstance(error, Codes) and is_free_text(cells.columns[j].nunique(), len(cells.lines))
        if _IDENTIFIER.fullmatch(cells.names[j]) or (is_coded and not is_named):
            return None
        raise
