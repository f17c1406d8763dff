"""Reading a table's cells into columns of numbers or categories."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from cvdist.errors import InputError
from cvdist.tables.cells import Cells, Reading, fold
from cvdist.tables.column import IDENTIFIER, Column
from cvdist.tables.numbers import Codes, Numbers, choose_reading, read_numbers

MAX_CATEGORIES = 50

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|mean:?|average:?")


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
        if IDENTIFIER.fullmatch(cells.names[j]) or (is_coded and not is_named):
            return None
        raise
