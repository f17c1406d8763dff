"""A summary's rows as CSV text."""

import pandas as pd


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
