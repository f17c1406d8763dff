"""Telling a header from a first row of data."""

import numpy as np

from cvdist.errors import InputError
from cvdist.tables.cells import HEAD, NUMBER, Cells, as_text, fold
from cvdist.tables.column import MISSING
from cvdist.tables.columns import is_free_text


def require_header(cells: Cells) -> None:
    """Refuse a text file or a sheet whose first row is data. Other formats always name their columns."""
    if not cells.separator and cells.lines[0] == 1:
        return
    if _names_are_data(cells):
        what = "numbers" if any(map(NUMBER.fullmatch, cells.names)) else "a row of data"
        raise InputError(f"{cells.file} starts with {what}, not a header. Add a line of column names.")


def _names_are_data(cells: Cells) -> bool:
    if cells.names == [str(j) for j in range(len(cells.names))]:
        return False  # as pandas names columns
    if all(map(NUMBER.fullmatch, cells.names)):
        return True
    numbers = []  # the names that are numbers, over columns of numbers
    in_range = []  # for each of those, whether it is like the numbers below it
    recurs = []  # for each column of categories, whether its name is one of them
    for name, column in zip(cells.names, cells.columns, strict=True):
        below = [text for text in map(as_text, column.iloc[:HEAD]) if fold(text) not in MISSING]
        if not below or fold(name) in MISSING:
            continue
        values = [_value(text) for text in below if NUMBER.fullmatch(text)]
        if 2 * len(values) > len(below):
            if not NUMBER.fullmatch(name):
                return False
            numbers.append(_value(name))
            reach = 3 * (max(values) - min(values))
            in_range.append(min(values) - reach <= numbers[-1] <= max(values) + reach)
        elif not is_free_text(len(set(below)), len(below)):
            recurs.append(fold(name) in map(fold, below))
    if recurs and all(recurs):
        return bool(numbers) or len(recurs) > 1
    return bool(numbers) and all(in_range) and not _is_a_scale(numbers)


def _is_a_scale(numbers: list[float]) -> bool:
    """Whether these number the columns, as positions, years or wavelengths do."""
    steps = np.diff(numbers)
    if len(numbers) <= 2:
        return numbers[0] % 1 == 0 and bool(np.all(steps == 1))
    is_monotone = np.all(steps > 0) or np.all(steps < 0)
    return bool(is_monotone and (len(numbers) > 7 or np.allclose(steps, steps[0])))


def _value(text: str) -> float:
    return float(text.replace(",", "."))
