"""What the docstrings and signatures of a built-in model's source and preset say of it."""

from typing import NamedTuple

from docstring_parser import numpydoc

from cvdist.models.registry import parameters, preset_class, source_class


class Parameter(NamedTuple):
    name: str
    default: object  # None where there is none, or it follows from other things
    meaning: str


class Manual(NamedTuple):
    summary: str
    details: list[str]
    parameters: list[Parameter]


def manual(name: str) -> Manual:
    source = source_class(name)
    meanings = {}
    for cls in reversed([*source.__mro__, *preset_class(name).__mro__]):
        for each in numpydoc.parse(cls.__doc__ or "").params:
            meanings[each.arg_name] = " ".join((each.description or "").split())
    listed = [
        Parameter(key, None if each.default in ((), each.empty) else each.default, meanings.get(key, ""))
        for key, each in parameters(name).items()
    ]
    text = numpydoc.parse(source.__doc__ or "")
    details = [" ".join(each.split()) for each in (text.long_description or "").split("\n\n")]
    return Manual(text.short_description or "", details, listed)
