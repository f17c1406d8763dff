"""What each column holds: numbers, categories, dates or identifiers."""

import functools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cvdist.errors import InputError
from cvdist.tables.cells import MISSING, Cells, Reading, fold
from cvdist.tables.numbers import Codes, Numbers, choose_reading, read_numbers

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
            dates = pd.to_datetime(days.astype(int).astype(str), format="%Y%m%d", errors="coerce")
            return bool(dates.notna().all())
        present = [each.casefold() for each in self.categories[:200] if each.casefold() not in self.absent]
        return 2 * sum(bool(_DATE.fullmatch(each)) for each in present) > len(present)


def read_columns(
    cells: Cells,
    wanted: Sequence[int],
    named: Collection[int],
    categorical: Collection[int],
    reading: Reading,
) -> dict[int, Column]:
    """Read the wanted columns as numbers or categories, by their positions.

    Without the decimal option, the columns that can be read in only one way settle the mark of the others.
    """
    absent = reading.missing_words
    numbers = {j: None if j in categorical else _numbers(cells, j, absent, j in named) for j in wanted}
    marks = {min(each.readings) for each in numbers.values() if each and len(each.readings) == 1}
    if "," in marks:
        cells.notes.append("Read the comma as a decimal mark.")
    missing_codes = pd.to_numeric(pd.Series(list(absent)), errors="coerce").dropna()  # such as −999
    columns = {}
    for j, found in numbers.items():
        if found is None:
            columns[j] = _categories(cells, j, absent)
            continue
        if reading.decimal and reading.decimal not in found.readings:
            raise InputError(
                f"{cells.file}, column {cells.names[j]!r}: the decimal mark is not {reading.decimal!r}. "
                "Change the decimal option, or leave it out."
            )
        values = choose_reading(cells, j, found, {reading.decimal} if reading.decimal else marks)
        if len(missing_codes):
            values = np.where(np.isin(values, missing_codes), np.nan, values)
        columns[j] = Column(cells.names[j], values)
        if found.unit:
            cells.notes.append(f"Read {cells.names[j]!r} as numbers, without the unit {found.unit!r}.")
    return columns


def _categories(cells: Cells, j: int, absent: Collection[str]) -> Column:
    rows, texts = cells.distinct(j)
    categories, positions = np.unique(texts, return_inverse=True)
    return Column(cells.names[j], positions[rows], tuple(categories), absent)


def drop_labelled_total(cells: Cells) -> None:
    """Leave out a last row that starts with "Total" or the like, unless that is one of a column's values."""
    last_row = [cells.text(-1, j) for j in range(len(cells.names))]
    label = next((text for text in last_row if text), "")
    if not _TOTAL.fullmatch(fold(label)) or len(cells.lines) == 1:
        return
    above = cells.columns[last_row.index(label)].iloc[:-1].unique()
    if fold(label) not in (fold(str(each)) for each in above):
        cells.notes.append(f"Left out the last row, which is labelled {label!r}.")
        cells.columns = [each.iloc[:-1] for each in cells.columns]
        cells.lines = cells.lines[:-1]


def refuse_unlabelled_total(cells: Cells, columns: dict[int, Column]) -> None:
    """Refuse a last row in which most numbers are the sums of their columns."""
    filled = [j for j, column in columns.items() if not column.categories and not np.isnan(column.values[-1])]
    sums = [j for j in filled if _ends_in_its_sum(columns[j].values)]
    if 2 * len(sums) > len(filled):
        raise InputError(f"{cells.where(-1, sums[0])}: this is the sum of the rows above. Delete the totals.")


def _ends_in_its_sum(values: np.ndarray) -> bool:
    return bool(np.sum(values > 0) > 4 and np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-6, atol=0))


def is_free_text(distinct: int, cells: int) -> bool:
    """Whether a column has too many distinct texts for them to be categories."""
    return distinct > MAX_CATEGORIES or distinct > max(0.9 * cells, 4)


def _numbers(cells: Cells, j: int, absent: Collection[str], is_named: bool) -> Numbers | None:
    """Read a column as numbers. Codes such as 17 and B17 are no fault in one that will be left out."""
    try:
        return read_numbers(cells, j, absent)
    except InputError as error:
        is_coded = isinstance(error, Codes) and is_free_text(cells.columns[j].nunique(), len(cells.lines))
        if _IDENTIFIER.fullmatch(cells.names[j]) or (is_coded and not is_named):
            return None
        raise
