"""A summary's numbers as text."""

import csv
import math
from decimal import Decimal

import pandas as pd

_MOST_DIGITS = 10  # an error below that is one of rounding, or of a solver's tolerance
_PLAIN_POWERS = range(-4, 7)  # of ten: numbers of these sizes never get an exponent


def with_error(number: float, se: float, missing: str = "no value") -> str:
    """Write a number and its standard error, both rounded to the error's second digit."""
    if math.isnan(number):
        return missing
    if not 0 < se < math.inf or math.isinf(number):
        return f"{number:.6g}"
    places = 1 - _power(se, 1)
    power = _power(max(abs(number), se), 15)
    if power + places >= _MOST_DIGITS:
        return f"{number:.6g}"
    rounded = [round(Decimal(float(each)), places) for each in (number, se)]
    if power in _PLAIN_POWERS or -7 <= places <= 9:
        return " ± ".join(f"{each:zf}" for each in rounded)
    return f"({' ± '.join(f'{each.scaleb(-power):zf}' for each in rounded)})e{power}"


def without_error(number: float) -> str:
    """Write an average that has no standard error, in brackets."""
    return f"[{float(f'{number:.3g}'):g}]"


def _power(number: float, places: int) -> int:
    """Give a number's power of ten, once it is rounded to that many places after its first digit."""
    return int(f"{number:.{places}e}".partition("e")[2])


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    """Write a table at full precision. Text that a spreadsheet would run gets a leading quote."""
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
