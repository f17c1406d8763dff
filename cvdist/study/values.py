"""The values of parameters: when two are the same, and what each is called."""

import json
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pydantic.json_schema import JsonSchemaValue

_Value = TypeVar("_Value")

NONE = {"python": "None"}  # as a study file spells it


def with_nones(value: Any) -> Any:
    """Put None wherever a study file spells it out."""
    if isinstance(value, list):
        return [with_nones(each) for each in value]
    if isinstance(value, dict):
        return None if value == NONE else {key: with_nones(each) for key, each in value.items()}
    return value


def exact(value: object) -> str:
    """Write a value as text that is equal only for values that no model could tell apart."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def canonical(value: object) -> str:
    """Write a value as text that is equal for equal values, such as 1 and 1.0."""

    def number(text: str) -> float:
        return int(float(text)) if float(text).is_integer() else float(text)

    return exact(json.loads(json.dumps(value), parse_float=number))


def label(value: object) -> str:
    """Name a value, as its coordinate in the results."""
    return value if isinstance(value, str) else canonical(value)


def distinct(values: Iterable[_Value], identity: Callable[[_Value], str] = exact) -> list[_Value]:
    """Return the values in their order, each once."""
    first: dict[str, _Value] = {}
    for value in values:
        first.setdefault(identity(value), value)
    return list(first.values())


def listed(value: object) -> list[object]:
    """Return a list as it is, and a lone value in a list."""
    values = value if isinstance(value, list) else [value]
    if not values:
        raise ValueError("the list is empty. Give at least one value.")
    return values


def one_or_more(shape: JsonSchemaValue, fewest: int = 1) -> JsonSchemaValue:
    """Describe for editors what `listed` accepts."""
    return {"anyOf": [shape, {"type": "array", "items": shape, "minItems": fewest}]}
