"""What each column holds: numbers, categories, dates or identifiers."""

import functools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cvdist.errors import InputError
from cvdist.tables.cells import Cells, fold, tidy
from cvdist.tables.numbers import MISSING, Numbers, choose_reading, read_numbers

MAX_CATEGORIES = 50

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d\d){{1,2}}|\d{{4}}-[01]\d"
    rf"|(?:\d\d?[ -])?{_MONTH}[ -](?:\d\d?,? )?\d{{2,4}})(?:[ t]\d\d?:.*)?|\d\d?:\d\d(?::[\d.]+)?(?: ?[ap]m)?"
)
_IDENTIFIER = re.compile(
    r"(?i:|#|no\.?|nr\.?|(.*[ _.-])?(uu)?id|id[ _.-].*|unnamed: \d+|__index_.*)|.*[a-z]I[Dd]"
)
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|mean:?|average:?")


@dataclass(frozen=True)
class Column:
    """Numbers, with NaN for a missing cell; or, where there are `categories`, indices into them."""

    name: str
    values: np.ndarray
    categories: tuple[str, ...] = ()

    def take(self, rows: np.ndarray) -> "Column":
        if not self.categories:
            return replace(self, values=self.values[rows])
        used, values = np.unique(self.values[rows], return_inverse=True)
        return Column(self.name, values, tuple(self.categories[i] for i in used))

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
        absent = [each.casefold() in MISSING for each in self.categories]
        return np.where(absent, np.nan, self.labels.astype(object)) if any(absent) else self.labels

    @property
    def missing(self) -> np.ndarray:
        if not self.categories:
            return np.isnan(self.values)
        return np.array([each.casefold() in MISSING for each in self.categories])[self.values]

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
        present = [each.casefold() for each in self.categories[:200] if each.casefold() not in MISSING]
        return 2 * sum(bool(_DATE.fullmatch(each)) for each in present) > len(present)


def read_columns(
    cells: Cells, wanted: Sequence[int], categorical: Collection[int], decimal: str | None
) -> dict[int, Column]:
    """The wanted columns. Without `decimal`, those that can be read in one way settle the others."""
    numbers = {j: found for j in wanted if j not in categorical and (found := _numbers(cells, j))}
    marks = {min(each.readings) for each in numbers.values() if len(each.readings) == 1}
    if "," in marks:
        cells.notes.append("Read the comma as a decimal mark.")
    columns = {}
    for j in wanted:
        if j not in numbers:
            columns[j] = _categories(cells.names[j], cells.text[:, j])
            continue
        if decimal and decimal not in numbers[j].readings:
            raise InputError(
                f"{cells.file}, column {cells.names[j]!r}: the decimal mark is not {decimal!r}. "
                "Change the decimal option, or leave it out."
            )
        values = choose_reading(cells, j, numbers[j], {decimal} if decimal else marks)
        columns[j] = Column(cells.names[j], values)
        if numbers[j].unit:
            cells.notes.append(f"Read {cells.names[j]!r} as numbers, without the unit {numbers[j].unit!r}.")
    return columns


def drop_labelled_total(cells: Cells) -> None:
    """Leave out a last row that starts with "Total" or the like, unless that is one of a column's values."""
    j, label = next(((j, fold(cell)) for j, cell in enumerate(cells.text[-1]) if cell.strip()), (0, ""))
    if _TOTAL.fullmatch(label) and len(cells.text) > 1 and label not in map(fold, cells.text[:-1, j]):
        cells.notes.append(f"Left out the last row, which is labelled {cells.text[-1, j].strip()!r}.")
        cells.keep(slice(-1))


def refuse_unlabelled_total(cells: Cells, columns: dict[int, Column]) -> None:
    filled = {j: c.values for j, c in columns.items() if not c.categories and not np.isnan(c.values[-1])}
    sums = [
        j
        for j, values in filled.items()
        if np.sum(values > 0) > 4 and np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-6, atol=0)
    ]
    if 2 * len(sums) > len(filled):
        raise InputError(f"{cells.where(-1, sums[0])}: this is the sum of the rows above. Delete the totals.")


def _numbers(cells: Cells, column: int) -> Numbers | None:
    """Codes such as 17 and 17b are no fault in a column that is named as an identifier."""
    try:
        return read_numbers(cells, column)
    except InputError:
        if _IDENTIFIER.fullmatch(cells.names[column]):
            return None
        raise


def _categories(name: str, text: np.ndarray) -> Column:
    tidied = {cell: tidy(cell) for cell in dict.fromkeys(text)}
    index = {category: i for i, category in enumerate(sorted(set(tidied.values())))}
    return Column(name, np.array([index[tidied[cell]] for cell in text]), tuple(index))
