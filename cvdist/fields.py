"""Checks of the values that people type in TOML files."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BeforeValidator

from cvdist.errors import unknown


def whole_number(low: int, high: int) -> BeforeValidator:
    def check(value: Any) -> int:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if isinstance(value, str) and re.fullmatch(r"\s*\d{1,20}\s*", value):
            value = int(value)
        if type(value) is not int or not low <= value <= high:
            raise ValueError(f"{value!r} is not a whole number from {low:,} to {high:,}.")
        return value

    return BeforeValidator(check)


def bare(word: object) -> str:
    """A name without letter case, spaces, _ and -."""
    return re.sub(r"[\s_-]", "", str(word)).lower()


def one_of(kind: str, words: Iterable[str]) -> BeforeValidator:
    def check(value: Any) -> str:
        if bare(value) not in words:
            raise ValueError(unknown(kind, value, words))
        return bare(value)

    return BeforeValidator(check)


def hint_for(word: object, hints: Mapping[str, str]) -> str | None:
    """The hint whose pattern matches a word that people bring from other tools."""
    return next((hint for pattern, hint in hints.items() if re.fullmatch(pattern, bare(word))), None)
