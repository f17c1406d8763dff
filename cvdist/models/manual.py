"""What a built-in model's docstring and signature say of it."""

import inspect
from typing import Any, NamedTuple

from docstring_parser import numpydoc

from cvdist.models.registry import built_in


class Parameter(NamedTuple):
    name: str
    default: Any  # None where there is none, or it follows from other things
    meaning: str


class Manual(NamedTuple):
    summary: str
    details: list[str]
    parameters: list[Parameter]


def manual(name: str) -> Manual:
    model = built_in(name)
    text = numpydoc.parse(model.__doc__)
    meanings = {each.arg_name: " ".join((each.description or "").split()) for each in text.params}
    parameters = [
        Parameter(key, None if each.default in ((), each.empty) else each.default, meanings.get(key, ""))
        for key, each in inspect.signature(model).parameters.items()
    ]
    details = [" ".join(each.split()) for each in (text.long_description or "").split("\n\n")]
    return Manual(text.short_description or "", details, parameters)
