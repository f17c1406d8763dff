"""Numbers as people write them: either decimal mark, thousands, a unit, or nothing at all."""

import contextlib
import re
from typing import NamedTuple

import numpy as np

from cvdist.errors import InputError
from cvdist.tables.cells import Cells, tidy

MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"])
_NO_NUMBER = MISSING | {"-", "--", "–", "—", ".", "none", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}

_WITH_UNIT = re.compile(
    r"([-+]?)([$€£¥]?) ?([-+]?[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][-+]?\d+)?) ?(\D{0,8}[23]?)"
)
_GRAMMAR = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_THOUSANDS = re.compile(r"\s*[-+]?(?:\d+|[1-9]\d{0,2}\.\d{3})\s*")


class Numbers(NamedTuple):
    """A column's values under each decimal mark that can read it. NaN is a missing cell."""

    readings: dict[str, np.ndarray]
    unit: str = ""


def read_numbers(cells: Cells, column: int) -> Numbers | None:
    """None for a column of text. One that is mostly numbers, but not wholly, is refused."""
    text = cells.text[:, column]
    numbers = _plain(text) or _written(cells, column)
    for values in numbers.readings.values() if numbers else ():
        for row in np.flatnonzero(np.abs(values) > 1e100)[:1]:
            raise InputError(
                f"{cells.where(row, column)}: {text[row]!r} is infinite or too large. Mend or empty the cell."
            )
    return numbers


def choose_reading(cells: Cells, column: int, numbers: Numbers, marks: set[str]) -> np.ndarray:
    """The column's values. `marks` are the decimal marks that the table is known to use."""
    first, *other = numbers.readings.values()
    differing = np.flatnonzero(np.abs(first - other[0]) > 0).tolist() if other else []
    if not differing:
        return first
    row = differing[0]
    if len(marks) == 1:
        return numbers.readings[min(marks)]
    if cells.separator in (",", None) and "," not in cells.text[row, column] and "," not in marks:
        return numbers.readings["."]
    raise InputError(
        f"{cells.where(row, column)}: {cells.text[row, column]!r} may be {first[row]:g} or "
        f'{other[0][row]:g}. Set the decimal option to "." or ",".'
    )


def _plain(text: np.ndarray) -> Numbers | None:
    """The quick way, for a column that has one reading and needs no tidying."""
    with contextlib.suppress(ValueError):
        filled = text != ""
        values = np.full(len(text), np.nan)
        values[filled] = text[filled].astype(float)
        joined = "".join(text)
        if "_" in joined:  # Python reads 2020_1 as a number
            return None
        if "." not in joined:
            return Numbers({".": values, ",": values})
        if not all(map(_THOUSANDS.fullmatch, text[~np.isnan(values)])):
            return Numbers({".": values})
    return None


def _written(cells: Cells, column: int) -> Numbers | None:
    text = cells.text[:, column]
    distinct = {cell: tidy(cell).replace("−", "-") for cell in dict.fromkeys(text)}
    present = {cell: each for cell, each in distinct.items() if each.lower() not in _NO_NUMBER}
    parts = {cell: part for cell, each in present.items() if (part := _split_unit(each))}
    units = [unit for _, unit in parts.values()]
    bare = sum(not unit for unit in units)
    labels = len(present) <= 10 and len(set(units)) > 1 and 2 * bare < len(present)  # 1st, 2nd, 3rd
    if 2 * len(parts) < len(present) or labels:
        return None
    unit = max(dict.fromkeys(units), key=units.count, default="")
    readings, faults = {}, []
    for mark in ".,":
        read = {cell: _value(digits, mark) for cell, (digits, its) in parts.items() if its == unit}
        faults.append([cell for cell in present if read.get(cell) is None])
        if not faults[-1]:
            readings[mark] = np.array([read.get(cell, np.nan) for cell in text])
    if readings:
        return Numbers(readings, unit)
    cell = min(faults, key=len)[0]
    raise InputError(
        f"{cells.where(list(text).index(cell), column)}: {cell!r} is not a number like the column's others. "
        "Mend or empty the cell, or name the column in the ignore or the categorical option."
    )


def _split_unit(text: str) -> tuple[str, str] | None:
    match = _WITH_UNIT.fullmatch(text)
    if not match:
        return None
    sign, currency, digits, unit = match.groups()
    if not any(grammar.fullmatch(sign + digits) for grammar in _GRAMMAR.values()) or unit in ("-", "+"):
        return None
    return sign + digits, currency + unit


def _value(digits: str, mark: str) -> float | None:
    if not _GRAMMAR[mark].fullmatch(digits):
        return None
    return float(re.sub(rf"[^-+\deE{mark}]", "", digits).replace(",", "."))
