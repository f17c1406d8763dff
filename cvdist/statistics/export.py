"""A summary's numbers as text."""

import math

import pandas as pd


def with_error(number: float, se: float, missing: str = "no value") -> str:
    """The number to the second digit of its error."""
    if not 0 < se < math.inf or not math.isfinite(number):
        return missing if math.isnan(number) else f"{number:.6g}"
    places = 1 - math.floor(math.log10(se))
    return f"{number:.{places}f} ± {se:.{places}f}" if 0 <= places <= 9 else f"{number:.6g} ± {se:.2g}"


def to_csv(table: pd.DataFrame) -> str:
    """Numbers keep full precision. Text that a spreadsheet would run as a formula gets a leading quote."""
    text = [key for key in table if not pd.api.types.is_numeric_dtype(table[key])]
    return table.assign(**{key: table[key].map(_inert) for key in text}).to_csv(
        index=False, lineterminator="\n"
    )


def _inert(value: object) -> object:
    if not isinstance(value, str) or not value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return value
    try:
        float(value)
    except ValueError:
        return f"'{value}"
    return value
