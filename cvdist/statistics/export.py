"""A summary's numbers as text."""

import csv
import math
from decimal import Decimal

import pandas as pd


def with_error(number: float, se: float, missing: str = "no value") -> str:
    """The number to the second digit of its error."""
    if not 0 < se < math.inf or not math.isfinite(number):
        return missing if math.isnan(number) else f"{number:.6g}"
    places, power = 1 - _power(se, 1), _power(max(abs(number), se), 15)
    if power + places > 15:  # the error is that of rounding
        return f"{number:.6g}"
    rounded = [round(Decimal(float(each)), places) for each in (number, se)]
    if -7 <= places <= 9:
        return " ± ".join(f"{each:zf}" for each in rounded)
    return f"({' ± '.join(f'{each.scaleb(-power):zf}' for each in rounded)})e{power}"


def _power(number: float, places: int) -> int:
    """Of ten, once the number is rounded to that many places after its first digit."""
    return int(f"{number:.{places}e}".partition("e")[2])


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    """Numbers keep full precision. Text that a spreadsheet would run as a formula gets a leading quote."""
    text = {key: table[key].unique() for key in table if not pd.api.types.is_numeric_dtype(table[key])}
    has_return = any("\r" in str(value) for values in text.values() for value in values)
    risky = [key for key, values in text.items() if any(_inert(value) is not value for value in values)]
    return table.assign(**{key: table[key].map(_inert) for key in risky}).to_csv(
        index=False,
        header=header,
        lineterminator="\n",
        quoting=csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL,
    )  # before Python 3.13, csv quotes only the characters of the line's own ending


def _inert(value: object) -> object:
    if not isinstance(value, str) or not value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return value
    try:
        float(value)
    except ValueError:
        return f"'{value}"
    return value
