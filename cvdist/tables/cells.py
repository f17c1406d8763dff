"""A table as its reader gave it: named columns of numbers or text, and the options for reading it."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cvdist.errors import InputError, unknown
from cvdist.tables.column import MISSING

MAX_BYTES = 500_000_000
MAX_ROWS = 10_000_000
MAX_VALUES = 200_000_000
HEAD = 200  # rows that are searched for the header
NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?")  # with either decimal mark
_MISSING_RULES = ("median", "drop", "keep")


class TooManyRows(InputError):
    """The table is longer than its caller can use. The rest of it was not read."""


@dataclass(frozen=True)
class Reading:
    """How to read a table. The fields are options of the models that take one."""

    target: str | None = None  # None for a fixed design, whose columns are all taken as they stand
    inputs: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    missing: str = "median"
    encoding: str | None = None
    decimal: str | None = None
    max_rows: int = MAX_ROWS
    groups: str | None = None
    sheet: str | None = None
    missing_values: Sequence[str | float] | str | float | None = None

    def __post_init__(self) -> None:
        for option in ("inputs", "ignore", "categorical"):
            names = getattr(self, option)
            names = [names] if isinstance(names, str) else names
            if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
                raise InputError(f"{option} must be a list of column names, not {names!r}.")
            object.__setattr__(self, option, tuple(names))
        for option in ("target", "encoding", "groups", "sheet"):
            if not isinstance(getattr(self, option), str | None):
                raise InputError(f"{option} must be a name in quotes, not {getattr(self, option)!r}.")
        if isinstance(self.missing_values, list):  # a reading is a key of the cache of files
            object.__setattr__(self, "missing_values", tuple(self.missing_values))
        if self.missing not in _MISSING_RULES:
            raise InputError(unknown("rule for missing cells", self.missing, _MISSING_RULES))
        if self.decimal not in (None, ".", ","):
            raise InputError(f'decimal must be "." or ",", not {self.decimal!r}.')

    @property
    def missing_words(self) -> tuple[str, ...]:
        """The texts that stand for a missing cell, in lower case."""
        if self.missing_values is None:
            return MISSING
        words = self.missing_values if isinstance(self.missing_values, tuple) else [self.missing_values]
        return ("", *(fold(str(each)) for each in words))

    def check_size(self, file: str, rows: int, columns: int) -> None:
        if rows > self.max_rows:
            raise TooManyRows(f"{file} has more than {self.max_rows:,} rows.")
        if rows * columns > MAX_VALUES:
            raise InputError(f"{file} would take over {MAX_VALUES:,} numbers. Use fewer columns or rows.")


@dataclass
class Cells:
    """A table's columns before they are understood, and the notes on reading it so far."""

    file: str
    names: list[str]
    columns: list[pd.Series]
    lines: np.ndarray  # each row's place in the file
    separator: str | None = None  # None where the format knows numbers from text
    notes: list[str] = field(default_factory=list)
    mark: str | None = None  # the decimal mark with which columns of floats were read from text
    headings: dict[str, str] = field(default_factory=dict)  # each name as written, before it was tidied

    def where(self, row: int, column: int) -> str:
        place = f"{'line' if self.separator else 'row'} {self.lines[row]}"
        return f"{self.file}, {place}, column {self.names[column]!r}"

    def find(self, name: object) -> int:
        """Find the column of this name: as it is spelt or, failing that, in any letter case."""
        found = [j for j, each in enumerate(self.names) if each == name]
        found = found or [j for j, each in enumerate(self.names) if fold(each) == fold(str(name))]
        if not found:
            raise InputError(f"{self.file}: {unknown('column', name, filter(None, self.names))}")
        if len(found) > 1:
            raise InputError(f"{self.file}: {len(found)} columns are named {name!r}. Rename all but one.")
        return found[0]

    def text(self, row: int, column: int) -> str:
        return as_text(self.columns[column].iloc[row])

    def distinct(self, column: int) -> tuple[np.ndarray, pd.Series]:
        """Return each cell's position among the column's distinct texts, and those in order of appearance."""
        codes, values = pd.factorize(self.columns[column], use_na_sentinel=False)
        return codes, pd.Series([*map(as_text, values)], dtype=object)


def as_text(value: object) -> str:
    """Write a cell as a text file would hold it. A missing one is empty."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None or value is pd.NA or value is pd.NaT else tidy(str(value))


def tidy(text: str) -> str:
    """Give one spelling to text that looks the same: accents, widths of digits, kinds of space."""
    tidied = " ".join(unicodedata.normalize("NFKC", text).replace("\0", "").replace("\ufeff", "").split())
    return text if tidied == text else tidied  # no second copy of a long column


def fold(text: str) -> str:
    """Tidy text, and drop its letter case."""
    return tidy(text).casefold()


def header_row(rows: list[list[str]], target: str | None) -> int:
    """Find the first row that is about as full as the table's, and names the target if any such row does."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = sorted(filled)[len(filled) // 2]
    full = [i for i, count in enumerate(filled) if 2 * count > usual or (count == 1 and not rows[i][0])]
    for i in full:
        names_target = target is not None and fold(target) in map(fold, rows[i])
        if names_target and not (i and _are_rows_of_numbers(rows[i - 1], rows[i])):
            return i
    return next(i for i in full if filled[i] >= usual - 1)


def _are_rows_of_numbers(above: list[str], row: list[str]) -> bool:
    """Whether two rows have numbers in the same places, as rows of data do."""
    places = [[bool(NUMBER.fullmatch(cell.strip())) for cell in each] for each in (above, row)]
    return any(places[0]) and places[0] == places[1]
