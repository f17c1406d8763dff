"""Finding a coordinate as people type it, and each cell's counterpart at it."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvdist import words
from cvdist.errors import InputError, unknown
from cvdist.schemes.ratios import parse_ratio
from cvdist.study.values import label

_DIGITS = 4  # the fewest to which a coordinate is printed


def printed(values: Sequence[object]) -> list[str]:
    """Write coordinates for a table. A long number is rounded as far as leaves the values apart."""
    texts = {repr(value): value for value in values}
    for digits in range(_DIGITS, 18):
        short = {
            text: _rounded(value, digits) if type(value) is float else label(value)
            for text, value in texts.items()
        }
        if len(set(short.values())) == len(short):
            break
    return [short[repr(value)] for value in values]


def _rounded(number: float, digits: int) -> str:
    if math.isnan(number):
        return ""
    if number.is_integer() and abs(number) < 1e15:
        return str(int(number))
    is_short = float(f"{number:.6g}") == number
    if is_short or abs(number) >= 1000:
        digits = max(digits, 6)
    return f"{number:.{digits}g}"


def position_of(key: str, wanted: object, values: Sequence[object]) -> int:
    """Find a value in a list, also by its text in any case. A number may be a fraction, or rounded."""
    labels = [label(value) for value in values]
    text = label(wanted.item() if isinstance(wanted, np.generic) else wanted).strip()
    if text in labels:
        return labels.index(text)
    folded = [each.strip().lower() for each in labels]
    if text.lower() in folded:
        return folded.index(text.lower())

    number = _number(text)
    numbers = [_number(each) for each in labels]
    scale = abs(number) or max((abs(each) for each in numbers if math.isfinite(each)), default=0)
    gaps = [(abs(each - number), at) for at, each in enumerate(numbers)]
    close = [(gap, at) for gap, at in gaps if gap <= 1e-12 * scale < math.inf]
    if close:
        return min(close)[1]
    rounded = [
        at
        for at, each in enumerate(numbers)
        if any(_number(_rounded(each, digits)) == number for digits in range(_DIGITS, 13))
    ]
    if len(rounded) != 1:
        raise InputError(unknown(key, wanted, labels))
    return rounded[0]


def _number(text: str) -> float:
    for read in (float, parse_ratio):
        try:
            return float(read(text))
        except ValueError:
            continue
    return math.nan


def is_printed_as(wanted: object, scheme: str, n: int, gamma: float, folds: int | None) -> bool:
    """Tell whether a table calls a cell's scheme that, as in "Hold-out" or "10-fold (stratify)"."""
    names = [words.scheme(scheme), f"{words.scheme(scheme)}, γ = {printed([gamma])[0]}"]
    if folds:
        names.append(words.method(scheme, n, gamma, folds))
    return _as_typed(str(wanted)) in map(_as_typed, names)


def _as_typed(name: str) -> str:
    return name.lower().replace("×", "x").replace("γ", "gamma").replace(" ", "")


def at_value(cells: pd.DataFrame, dimension: str, value: object) -> pd.Series:
    """Tell which cells have a coordinate. One experiment's 0.3 may be another's 0.30000000000000004."""
    if dimension not in cells:
        raise InputError(unknown("dimension", dimension, map(str, cells)))
    if dimension == "gamma" and str(value).strip().lower() == "loo":
        return (cells["gamma"] * cells["n"] - 1).abs() < 1e-9
    if dimension == "folds" and str(value).strip().lower() == "loo":
        return (cells["folds"] == cells["n"]).fillna(False).astype(bool)
    column = cells[dimension].dropna().astype(object)
    found = pd.Series(False, cells.index)
    parts = [column] if dimension == "experiment" else [own for _, own in column.groupby(cells["experiment"])]
    for own in parts:
        known = own.drop_duplicates().tolist()
        with contextlib.suppress(InputError):
            found[own.index] = own == known[position_of(dimension, value, known)]
    if not found.any() and dimension == "scheme":
        rows = cells[["scheme", "n", "gamma", "folds"]].astype({"folds": float}).fillna({"folds": 0})
        found[:] = [
            is_printed_as(value, scheme, n, gamma, int(folds))
            for scheme, n, gamma, folds in rows.itertuples(index=False)
        ]
    if not found.any():
        choices = dict.fromkeys(printed([each])[0] for each in column.drop_duplicates().tolist())
        raise InputError(unknown(dimension, value, choices))
    return found


def conditions(
    experiment: str | Sequence[str] | None, where: Mapping[str, Any] | None
) -> dict[str, list[Any]]:
    """Gather the values that are wanted of each dimension. `experiment` is one dimension more."""
    given = list((where or {}).items())
    if experiment:
        given.append(("experiment", experiment))
    found: dict[str, list[Any]] = {}
    for key, wanted in given:
        found.setdefault(key, []).extend(wanted if pd.api.types.is_list_like(wanted) else [wanted])
    return found


def chosen(cells: pd.DataFrame, where: Mapping[str, Sequence[object]]) -> pd.Series:
    """Tell which cells have one of the given values in each given dimension."""
    keep = pd.Series(True, cells.index)
    for key, values in where.items():
        keep &= np.any([at_value(cells, key, value) for value in values], axis=0)
    if not keep.any():
        wanted = "; ".join(f"{key} = {' or '.join(map(str, values))}" for key, values in where.items())
        raise InputError(f"no cell has {wanted}. `cvdist summary STORE` lists the cells.")
    return keep


def counterparts(cells: pd.DataFrame, dimension: str, value: object) -> tuple[np.ndarray, np.ndarray]:
    """Pair rows with those that differ from them only by having that coordinate.

    A scheme with a single cell, such as one without a ratio, is the counterpart of every ratio.
    """
    is_base = at_value(cells, dimension, value)
    varied = {"gamma" if dimension == "folds" else dimension, "folds"}
    others = [key for key in cells if key not in varied]
    numbered = cells.assign(_row=cells.index)
    rows = numbered[~is_base]
    base = numbered[is_base]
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
