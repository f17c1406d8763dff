"""What several commands share."""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated

from cyclopts import Parameter

from cvdist.errors import InputError
from cvdist.text_table import TextTable

Output = Annotated[str, Parameter(name=["--output", "-o"])]  # a Path would turn s3:// into s3:/
Stores = Annotated[tuple[str, ...], Parameter(consume_multiple=True)]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(TextTable(header, list(rows)).text())


def split_names(texts: Sequence[str] | None) -> list[str]:
    """Split texts at their commas, but not at one in brackets, as in "quantile(estimate, 0.2)"."""
    names = [name.strip() for text in texts or () for name in re.split(r",(?![^()]*\))", text)]
    return [name for name in names if name]


def coordinate(text: str, flag: str) -> tuple[str, str]:
    dimension, found, value = text.partition("=")
    if not found:
        raise InputError(f"{flag} takes DIMENSION=VALUE, such as scheme=kfold or w0=0.2, not {text!r}.")
    return dimension.strip(), value


def coordinates(texts: Iterable[str] | None, flag: str) -> dict[str, list[str]]:
    """Collect each dimension's values from a flag that is repeated."""
    found: dict[str, list[str]] = {}
    for text in texts or ():
        dimension, value = coordinate(text, flag)
        found.setdefault(dimension, []).append(value)
    return found
