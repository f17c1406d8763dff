"""Split ratios as exact fractions. In floats, floor(1 / (1 - 0.96)) is 24 and floor(1 / (1 / 93)) is 92."""

import math
from collections.abc import Collection
from fractions import Fraction

_NOISE = Fraction(1, 10**15)
_MEANING = 'It is the share of rows to test on, such as 0.2 or "1/5".'


def parse_ratio(value: object) -> Fraction:
    """A number, or text such as "1/3", "0.2" or "20%", as the simplest fraction that rounds to its float."""
    try:
        if isinstance(value, str):
            text = value.replace(" ", "")
            top, _, bottom = text.removesuffix("%").partition("/")
            # By way of float: Fraction("1e999999999") would take hours.
            exact = simplest_fraction(float(top)) / simplest_fraction(float(bottom or 1))
            number = float(exact / 100 if text.endswith("%") else exact)
        else:
            number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, ZeroDivisionError, OverflowError):
        raise ValueError(f'{value!r} is not a ratio, "loo" or "all". {_MEANING}') from None
    if not 0 < number < 1:
        raise ValueError(f"{value!r} is not between 0 and 1. {_MEANING}")
    if number < 1e-9:
        raise ValueError(f"{value!r} is too small to leave a test row at any n. {_MEANING}")
    # 1 − 0.95 is 0.050000000000000044. Fractions of up to 10⁶ rows lie a thousand times further apart.
    nearby = _simplest_between(Fraction(number) - _NOISE, Fraction(number) + _NOISE)
    return nearby if 1 < nearby.denominator <= 10**6 else simplest_fraction(number)


def nearest_count(gamma: Fraction, n: int) -> int:
    """Round γn to the nearest count, which is ⌊γn + ½⌋."""
    return (2 * gamma.numerator * n + gamma.denominator) // (2 * gamma.denominator)


def simplest_fraction(number: float) -> Fraction:
    """The fraction with the smallest denominator that rounds to `number`."""
    if number.is_integer():
        return Fraction(number)
    exact = Fraction(number)
    low, high = ((exact + Fraction(math.nextafter(number, way))) / 2 for way in (-math.inf, math.inf))
    return _simplest_between(low, high)


def _simplest_between(low: Fraction, high: Fraction) -> Fraction:
    whole = math.floor(low)
    if math.ceil(low) <= high:
        return Fraction(math.ceil(low))
    return whole + 1 / _simplest_between(1 / (high - whole), 1 / (low - whole))


def ratios_at(requested: Collection[str], n: int) -> list[Fraction]:
    """The ratios that "all", "loo" and fractions such as "1/5" stand for at n rows, in rising order."""
    named = {Fraction(1, n) if item == "loo" else Fraction(item) for item in requested if item != "all"}
    if "all" not in requested:
        return sorted(named, key=float)
    between = (ratio for ratio in named if n % ratio.denominator)
    return sorted([*(Fraction(i, n) for i in range(1, n)), *between], key=float)
