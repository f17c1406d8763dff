"""What several commands share."""

from collections.abc import Iterable, Sequence
from typing import Annotated

from cyclopts import Parameter

from cvdist.errors import InputError, printable

Output = Annotated[str, Parameter(name=["--output", "-o"])]  # a Path would turn s3:// into s3:/


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned plain text, never wrapped or cut, with the first column on the left."""
    lines = [list(header), *([str(value) for value in row] for row in rows)]
    lines = [[printable(text) for text in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        print("  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip())


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def coordinate(text: str, flag: str) -> tuple[str, str]:
    dimension, found, value = text.partition("=")
    if not found:
        raise InputError(f"{flag} takes DIMENSION=VALUE, such as scheme=kfold or w0=0.2, not {text!r}.")
    return dimension.strip(), value
