"""Checks of a built-in model's parameters."""

import math
from numbers import Integral, Real

import numpy as np

from cvdist.errors import InputError


def number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def positive(name: str, value: object, *, or_zero: bool = False) -> float:
    checked = number(name, value)
    if checked < 0 or (checked == 0 and not or_zero):
        raise InputError(f"{name} must be {'0 or more' if or_zero else 'greater than 0'}, not {value!r}.")
    return checked


def whole(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def listed(name: str, values: object, example: str) -> list[object]:
    given = values.tolist() if isinstance(values, np.ndarray) else values
    if not isinstance(given, list | tuple | range):
        raise InputError(f"{name} must be a list such as {example}, not {values!r}.")
    return list(given)
