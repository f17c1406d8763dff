"""The values of parameters: when two are the same, and what each is called."""

import json
from collections.abc import Callable, Iterable
from typing import Any

NONE = {"python": "None"}  # as a study file spells it


def with_nones(value: Any) -> Any:
    if isinstance(value, list):
        return [*map(with_nones, value)]
    if isinstance(value, dict):
        return None if value == NONE else {key: with_nones(each) for key, each in value.items()}
    return value


def exact(value: Any) -> str:
    """Text that is equal only for values that no model could tell apart."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def canonical(value: Any) -> str:
    """Text that is equal for equal values, such as 1 and 1.0."""

    def number(text: str) -> float:
        return int(float(text)) if float(text).is_integer() else float(text)

    return exact(json.loads(json.dumps(value), parse_float=number))


def label(value: Any) -> str:
    return value if isinstance(value, str) else canonical(value)


def distinct(values: Iterable[Any], identity: Callable[[Any], str] = exact) -> list[Any]:
    """The values in their order, each once."""
    first: dict[str, Any] = {}
    for value in values:
        first.setdefault(identity(value), value)
    return list(first.values())


def listed(value: Any) -> list[Any]:
    values = value if isinstance(value, list) else [value]
    if not values:
        raise ValueError("the list is empty. Give at least one value.")
    return values
