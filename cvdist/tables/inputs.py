"""Which columns are inputs, and those as a matrix of numbers."""

import re

import numpy as np

from cvdist.errors import InputError, counted
from cvdist.tables.cells import Cells, Reading
from cvdist.tables.column import Column, indicated_categories
from cvdist.tables.columns import is_free_text

_MAYBE_IDENTIFIER = re.compile(r"(?i)id.*|.*(id|no\.?|nr\.?|num|number|code|key|index|serial|record|case)")
_MAYBE_DATE = re.compile(r"(?i)(.*[ _.-])?(date|datetime|timestamp)([ _.-].*)?")
_WEIGHTS = re.compile(
    r"(?i)(sample|sampling|survey|svy|design|row|obs|observation|instance|freq|frequency|ipw?)[ _.-]?"
    r"(weights?|wgts?|wts?)|[pfa]weights?|ipt?w"
)
_MAYBE_WEIGHTS = re.compile(  # a plain "weight" or "wt" is far more often a mass
    r"(?i)weights|.*wgt|.*wght|(case|class|person|household|hh|final|post|pop)[ _.-]?(weights?|wt)|perwt"
)
_MAYBE_SPLIT = re.compile(r"(?i)(k|cv)?[ _.-]?fold|split|is[ _.-]?(train|test)|train[ _.-]?test")


def why_not_an_input(column: Column, has_target: bool) -> str | None:
    """Give the reason to leave out a column that nobody named, if there is one."""
    present = column.values[~column.missing]
    distinct = len(np.unique(present))
    if not distinct:
        return "it is empty"
    if column.named_as_identifier or (has_target and column.counts_rows):
        return "it looks like an identifier"
    if not has_target:
        return None
    if distinct == 1 and (len(present) == len(column.values) or not column.categories):
        return "it is constant"
    if column.holds_dates:
        return "it holds dates or times"
    if column.categories and is_free_text(distinct, len(present)):
        return f"with {distinct:,} distinct texts, it looks like an identifier or free text"
    if _WEIGHTS.fullmatch(column.name) and _could_weigh(column):
        return "it looks like weights of the rows, and every row counts equally here"
    return None


def other_meaning(column: Column) -> str | None:
    """Say what else than an input a column may be, if anything."""
    if _MAYBE_SPLIT.fullmatch(column.name):
        return "an earlier split of the rows"
    if column.categories:
        return None
    if _MAYBE_WEIGHTS.fullmatch(column.name) and _could_weigh(column):
        return "a weight for each row, which no fit or loss here uses"
    if _MAYBE_DATE.fullmatch(column.name):
        return "a date"
    values = column.values
    if _are_serial_dates(column):
        return "a spreadsheet's dates"
    if len(values) < 10 or not column.is_whole or len(np.unique(values)) < len(values):
        return None
    if _MAYBE_IDENTIFIER.fullmatch(column.name) or np.all(np.diff(values) > 0):
        return "an identifier"
    return None


def encode(cells: Cells, columns: list[Column], reading: Reading) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return the inputs as a matrix (row, input), and the name of each input."""
    width = sum(max(len(column.categories), 1) for column in columns)
    reading.check_size(cells.file, len(columns[0].values), width)
    encoded = []
    for column in columns:
        if column.categories:
            encoded.extend(_indicators(cells, column))
        else:
            encoded.append((column.name, _filled(cells, column, reading.missing)))
    names, values = zip(*encoded, strict=True)
    return np.stack(values, axis=1, dtype=float), names


def _are_serial_dates(column: Column) -> bool:
    """Whether the numbers could all be days from 2000 to 2034, as spreadsheets count them."""
    days = column.values[~column.missing]
    return bool(np.all((days >= 36_526) & (days < 49_310) & (days % 1 == 0))) and len(np.unique(days)) >= 5


def _could_weigh(column: Column) -> bool:
    return not column.categories and not np.any(column.values < 0)


def _indicators(cells: Cells, column: Column) -> list[tuple[str, np.ndarray]]:
    kept = indicated_categories(column)
    absent = column.missing.sum()
    ending = f", with {counted(absent, 'missing cell')} as a category" if absent else ""
    cells.notes.append(
        f"Encoded the {len(column.categories)} categories of {column.name!r} as "
        f"{counted(len(kept), '0/1 input')}{ending}."
    )
    return [(f"{column.name}={column.categories[i]}", column.values == i) for i in kept]


def _filled(cells: Cells, column: Column, rule: str) -> np.ndarray:
    absent = column.missing
    if absent.all():
        raise InputError(f"{cells.file}: {column.name!r} is empty in every row that is used. Ignore it.")
    if not absent.any():
        return column.values
    what = f"{counted(absent.sum(), 'missing cell')} of {column.name!r}"
    if rule == "keep":
        cells.notes.append(f"Kept {what} as NaN.")
        return column.values
    median = np.nanmedian(column.values)
    cells.notes.append(f"Filled {what} with its median, {median:g}.")
    return np.where(absent, median, column.values)
