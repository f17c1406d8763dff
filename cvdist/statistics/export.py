"""A summary's numbers as text."""

import csv
import math

import pandas as pd


def with_error(number: float, se: float, missing: str = "no value") -> str:
    """The number to the second digit of its error."""
    if not 0 < se < math.inf or not math.isfinite(number):
        return missing if math.isnan(number) else f"{number:.6g}"
    places = 1 - math.floor(math.log10(se))
    if not -7 <= places <= 9 or abs(number) >= 1e15:
        return f"{number:.6g} ± {se:.2g}"
    return " ± ".join(f"{round(each, places):.{max(places, 0)}f}" for each in (number, se))


def to_csv(table: pd.DataFrame) -> str:
    """Numbers keep full precision. Text that a spreadsheet would run as a formula gets a leading quote."""
    text = [key for key in table if not pd.api.types.is_numeric_dtype(table[key])]
    has_return = any("\r" in str(value) for key in text for value in table[key].unique())
    return table.assign(**{key: table[key].map(_inert) for key in text}).to_csv(
        index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL
    )  # before Python 3.13, csv quotes only the characters of the line's own ending


def _inert(value: object) -> object:
    if not isinstance(value, str) or not value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return value
    try:
        float(value)
    except ValueError:
        return f"'{value}"
    return value
