"""Checks of the values that people type in TOML files."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated

from pydantic import BeforeValidator, Field, WithJsonSchema
from pydantic.json_schema import JsonSchemaValue

from cvdist.errors import unknown


def whole_number(low: int, high: int) -> BeforeValidator:
    """Accept a whole number within limits, also where it is written as 1e4 or "100"."""

    def check(value: object) -> int:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if isinstance(value, str) and re.fullmatch(r"\s*\d{1,20}\s*", value):
            value = int(value)
        if type(value) is not int or not low <= value <= high:
            raise ValueError(f"{value!r} is not a whole number from {low:,} to {high:,}.")
        return value

    return BeforeValidator(check, json_schema_input_type=Annotated[int, Field(ge=low, le=high)])


def one_of(kind: str, words: Collection[str]) -> BeforeValidator:
    """Accept one of the words in any spelling. `kind` says what they are, for the message."""

    def check(value: object) -> str:
        if bare(value) not in words:
            raise ValueError(unknown(kind, value, words))
        return bare(value)

    return BeforeValidator(check, json_schema_input_type=Annotated[str, WithJsonSchema(suggested(words))])


def suggested(words: Collection[str]) -> JsonSchemaValue:
    """Describe text for which an editor offers these words. They are not enforced, as spellings vary."""
    return {"anyOf": [{"enum": list(words)}, {"type": "string"}]}


def bare(word: object) -> str:
    """Strip a name of letter case, spaces, _ and -."""
    return re.sub(r"[\s_-]", "", str(word)).lower()


def hint_for(word: object, hints: Mapping[str, str]) -> str | None:
    """Find the hint whose pattern matches a word that people bring from other tools."""
    return next((hint for pattern, hint in hints.items() if re.fullmatch(pattern, bare(word))), None)
