"""Numbers that a reader left as text: with a unit, with thousands marked, or with a doubtful decimal mark."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvdist.errors import InputError
from cvdist.tables.cells import Cells

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "?")
_NO_NUMBER = (*MISSING, "-", "--", "–", "—", ".", "none", "#div/0!", "#value!", "#ref!", "#num!", "#name?")
_PARTS = r"^([-+]?)([$€£¥]?) ?([-+]?[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][-+]?\d+)?) ?(?![-+]$)(\D{0,8}[23]?)$"
_NUMBER = r"[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:[G' ]\d{3})+)(?:[M]\d*)?|[M]\d+)(?:[eE][-+]?\d+)?"


class Numbers(NamedTuple):
    """A column's values under each decimal mark that can read it. NaN is a missing cell."""

    readings: dict[str, np.ndarray]
    unit: str = ""


class Codes(InputError):
    """Whole numbers among many texts such as "KQ 98248"."""


def read_numbers(cells: Cells, j: int, missing: Collection[str]) -> Numbers | None:
    """None for a column of text. One that is mostly numbers, but not wholly, is refused."""
    if (column := cells.columns[j]).dtype.kind in "iuf":
        marks = cells.mark if cells.mark and column.dtype.kind == "f" else ".,"
        return Numbers(dict.fromkeys(marks, column.to_numpy(float, na_value=np.nan)))
    codes, text = cells.distinct(j)
    present = text[[each.casefold() not in _NO_NUMBER and each.casefold() not in missing for each in text]]
    if 2 * present.str.match(r"[-−+$€£¥ .,]*\d").sum() < len(present):
        return None
    sign, currency, digits, unit = (
        each for _, each in present.str.replace("−", "-").str.extract(_PARTS).items()
    )
    values = pd.DataFrame({mark: _floats(sign + digits, mark) for mark in ".,"})
    units = (currency + unit)[values.notna().any(axis=1)]
    is_ordinal = (
        len(present) <= 10 and units.nunique() > 1 and 2 * sum(units == "") < len(present)
    )  # 1st, 2nd
    if 2 * len(units) < len(present) or is_ordinal:
        return None
    usual = units.value_counts(sort=False).idxmax() if len(units) else ""
    values = values.where(currency + unit == usual)
    if readings := {
        m: values[m].reindex(text.index).to_numpy()[codes] for m in ".," if values[m].notna().all()
    }:
        return Numbers(readings, usual)
    faulty = values[values.count().idxmax()].isna().idxmax()
    coded = present.drop(units.index).str.contains(r"[^\W\d].*\d").sum()
    are_codes = coded >= max(3, len(present) / 20) and present[units.index].str.isdigit().mean() > 0.9
    raise (Codes if are_codes else InputError)(
        f"{cells.where(int(np.argmax(codes == faulty)), j)}: {text[faulty]!r} is not a number like the "
        "column's others. Mend or empty the cell, or name the column in the ignore or the categorical option."
    )


def choose_reading(cells: Cells, j: int, numbers: Numbers, marks: set[str]) -> np.ndarray:
    """The column's values. `marks` are the decimal marks that the table is known to use."""
    first, *other = numbers.readings.values()
    for row in np.flatnonzero(np.abs(first) > 1e100)[:1]:
        raise InputError(
            f"{cells.where(row, j)}: {cells.text(row, j)!r} is infinite or too large. Mend or empty the cell."
        )
    for row in np.flatnonzero(np.abs(first - other[0]) > 0)[:1] if other else ():
        if len(marks) == 1:
            return numbers.readings[min(marks)]
        if cells.separator not in (",", None) or "," in cells.text(row, j) or "," in marks:
            raise InputError(
                f"{cells.where(row, j)}: {cells.text(row, j)!r} may be {first[row]:g} or "
                f'{other[0][row]:g}. Set the decimal option to "." or ",".'
            )
    return first


def _floats(digits: pd.Series, mark: str) -> pd.Series:
    group = ",."[mark == ","]
    fitting = digits.dropna().astype(object)
    fitting = fitting[
        fitting.str.fullmatch(re.compile(_NUMBER.replace("G", group).replace("M", mark))).astype(bool)
    ]
    return (
        fitting.str.replace(f"[{group}' ]", "", regex=True)
        .str.replace(",", ".")
        .astype(float)
        .reindex(digits.index)
    )
