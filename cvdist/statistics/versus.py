"""Finding a coordinate as people type it, and each cell's counterpart at it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvdist.errors import InputError, unknown
from cvdist.schemes.ratios import parse_ratio
from cvdist.study.values import label


def position_of(key: str, wanted: Any, values: Sequence[Any]) -> int:
    """Of a value, or of its text in any letter case. A number may be a fraction, or rounded off."""
    labels = [label(value) for value in values]
    text = label(wanted.item() if isinstance(wanted, np.generic) else wanted).strip()
    for spelling in (str, lambda each: each.strip().lower()):
        if spelling(text) in (known := [*map(spelling, labels)]):
            return known.index(spelling(text))
    gaps = [abs(_number(each) - _number(text)) for each in labels]
    close = [(gap, at) for at, gap in enumerate(gaps) if gap <= 1e-12 * max(abs(_number(text)), 1e-3)]
    if not close:
        raise InputError(unknown(key, wanted, labels))
    return min(close)[1]


def _number(text: str) -> float:
    for read in (float, parse_ratio):
        try:
            return float(read(text))
        except ValueError:
            continue
    return math.nan


def at_value(cells: pd.DataFrame, dimension: str, value: Any) -> pd.Series:
    """Which cells have that coordinate."""
    if dimension not in cells:
        raise InputError(unknown("dimension", dimension, map(str, cells)))
    if dimension == "gamma" and str(value).strip().lower() == "loo":
        return (cells["gamma"] * cells["n"] - 1).abs() < 1e-9
    known = cells[dimension].dropna().drop_duplicates().tolist()
    return cells[dimension] == known[position_of(dimension, value, known)]


def counterparts(cells: pd.DataFrame, dimension: str, value: Any) -> tuple[np.ndarray, np.ndarray]:
    """Rows, and those that differ from them only by having that coordinate.

    A scheme with a single cell, such as one without a ratio, is the counterpart of every ratio.
    """
    is_base, others = at_value(cells, dimension, value), [key for key in cells if key != dimension]
    rows, base = (part.assign(_row=part.index) for part in (cells[~is_base], cells[is_base]))
    pairs = [rows.merge(base, on=others)]
    if dimension == "scheme":
        others.remove("gamma")
        pairs.append(rows.merge(base.drop_duplicates(others, keep=False), on=others))
    found = pd.concat([each[["_row_x", "_row_y"]] for each in pairs]).drop_duplicates("_row_x")
    if found.empty:
        raise InputError(
            f"no other cell has a counterpart at {dimension} = {value}. Choose another dimension."
        )
    first, second = found.sort_values("_row_x").to_numpy(int).T
    return first, second
