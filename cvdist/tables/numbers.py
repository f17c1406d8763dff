"""Numbers that a reader left as text: with a unit, with thousands marked, or with a doubtful decimal mark."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvdist.errors import InputError
from cvdist.tables.cells import Cells
from cvdist.tables.column import MISSING

_NO_NUMBER = (*MISSING, "-", "--", "–", "—", ".", "none", "#div/0!", "#value!", "#ref!", "#num!", "#name?")
# A sign, a currency, the digits and a unit.
_PARTS = r"^([-+]?)([$€£¥]?) ?([-+]?[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][-+]?\d+)?) ?(?![-+]$)(\D{0,8}[23]?)$"
_NEGATIVE = r"^\(([$€£¥]? ?[\d.,][\d.,' ]*)\)$|^([$€£¥]? ?[\d.,][\d.,' ]*)-$"  # as accounts write it
# G stands for the mark between thousands, and M for the decimal mark.
_NUMBER = r"[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:[G' ]\d{3})+)(?:[M]\d*)?|[M]\d+)(?:[eE][-+]?\d+)?"


class Numbers(NamedTuple):
    """A column's values under each decimal mark that can read it. NaN is a missing cell."""

    readings: dict[str, np.ndarray]
    unit: str = ""


class Codes(InputError):
    """A column has whole numbers among many texts such as "KQ 98248"."""


def read_numbers(cells: Cells, j: int, missing: Collection[str]) -> Numbers | None:
    """Read a column as numbers, or give None for text. One that is only mostly numbers is refused."""
    column = cells.columns[j]
    if column.dtype.kind in "iuf":
        marks = cells.mark if cells.mark and column.dtype.kind == "f" else ".,"
        return Numbers(dict.fromkeys(marks, column.to_numpy(float, na_value=np.nan)))

    # From here on, each distinct text is read once.
    positions, texts = cells.distinct(j)
    present = texts[[each.casefold() not in _NO_NUMBER and each.casefold() not in missing for each in texts]]
    present = _with_leading_minus(present)
    if 2 * present.str.match(r"[-−+$€£¥ .,]*\d").sum() < len(present):
        return None
    parts = present.str.replace("−", "-").str.extract(_PARTS)
    parts.columns = ["sign", "currency", "digits", "unit"]
    by_mark = pd.DataFrame({mark: _floats(parts.sign + parts.digits, mark) for mark in ".,"})
    all_units = parts.currency + parts.unit
    units = all_units[by_mark.notna().any(axis=1)]  # of the texts that are numbers
    are_ordinals = len(present) <= 10 and units.nunique() > 1 and 2 * sum(units == "") < len(present)  # 1st
    if 2 * len(units) < len(present) or are_ordinals:
        return None

    usual_unit = units.value_counts(sort=False).idxmax() if len(units) else ""
    by_mark = by_mark.where(all_units == usual_unit)
    readings = {
        mark: by_mark[mark].reindex(texts.index).to_numpy()[positions]
        for mark in ".,"
        if by_mark[mark].notna().all()
    }
    if readings:
        return Numbers(readings, usual_unit)

    likeliest_mark = by_mark.count().idxmax()
    faulty = by_mark[likeliest_mark].isna().idxmax()
    row = int(np.argmax(positions == faulty))
    error = Codes if _are_codes(present, units.index) else InputError
    raise error(
        f"{cells.where(row, j)}: {texts[faulty]!r} is not a number like the column's others. "
        "Mend or empty the cell, or name the column in the ignore or the categorical option."
    )


def choose_reading(cells: Cells, j: int, numbers: Numbers, marks: set[str]) -> np.ndarray:
    """Return the column's values. `marks` are the decimal marks that the table is known to use."""
    first, *others = numbers.readings.values()
    is_huge = np.abs(first) > 1e100
    if is_huge.any():
        row = int(np.argmax(is_huge))
        raise InputError(
            f"{cells.where(row, j)}: {cells.text(row, j)!r} is infinite or too large. Mend or empty the cell."
        )
    if not others:
        return first
    differs = np.abs(first - others[0]) > 0
    if not differs.any():
        return first
    if len(marks) == 1:
        return numbers.readings[min(marks)]
    row = int(np.argmax(differs))
    if cells.separator not in (",", None) or "," in cells.text(row, j) or "," in marks:
        raise InputError(
            f"{cells.where(row, j)}: {cells.text(row, j)!r} may be {first[row]:g} or "
            f'{others[0][row]:g}. Set the decimal option to "." or ",".'
        )
    return first


def _with_leading_minus(texts: pd.Series) -> pd.Series:
    """Write (5) and 5- as -5, where they stand among plain numbers. Bands such as 0-, 5- and 65+ stay."""
    is_negative = texts.str.match(_NEGATIVE).astype(bool)
    others = texts[~is_negative]
    if not is_negative.any() or others.empty or not others.str.fullmatch(r"[$€£¥]? ?[\d.,' ]+").all():
        return texts
    return texts.where(~is_negative, "-" + texts.str.strip("()-"))


def _are_codes(texts: pd.Series, numbers: pd.Index) -> bool:
    """Whether the texts that are numbers are whole, and many of the rest are letters and then digits."""
    coded = texts.drop(numbers).str.contains(r"[^\W\d].*\d").sum()
    return bool(coded >= max(3, len(texts) / 20) and texts[numbers].str.isdigit().mean() > 0.9)


def _floats(digits: pd.Series, mark: str) -> pd.Series:
    """Read texts with one decimal mark. Those that it does not fit give NaN."""
    thousands = "." if mark == "," else ","
    pattern = re.compile(_NUMBER.replace("G", thousands).replace("M", mark))
    texts = digits.dropna().astype(object)
    fitting = texts[texts.str.fullmatch(pattern).astype(bool)]
    plain = fitting.str.replace(f"[{thousands}' ]", "", regex=True).str.replace(",", ".")
    return plain.astype(float).reindex(digits.index)
