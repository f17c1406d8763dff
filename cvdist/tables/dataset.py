"""A user's table as arrays, with a note on everything that was done to it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cvdist.errors import InputError, counted, unknown
from cvdist.tables.cells import Cells, fold, read_cells
from cvdist.tables.columns import (
    MAX_CATEGORIES,
    Column,
    drop_labelled_total,
    read_columns,
    refuse_unlabelled_total,
)

_MISSING_RULES = ("median", "drop", "keep")
_MAX_VALUES = 200_000_000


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
    max_rows: int | None = None
    groups: str | None = None

    def __post_init__(self) -> None:
        for option in ("inputs", "ignore", "categorical"):
            names = getattr(self, option)
            names = [names] if isinstance(names, str) else names
            if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
                raise InputError(f"{option} must be a list of column names, not {names!r}.")
            object.__setattr__(self, option, tuple(names))
        for option in ("target", "encoding", "groups"):
            if not isinstance(getattr(self, option), str | None):
                raise InputError(f"{option} must be a name in quotes, not {getattr(self, option)!r}.")
        if self.missing not in _MISSING_RULES:
            raise InputError(unknown("rule for missing cells", self.missing, _MISSING_RULES))
        if self.decimal not in (None, ".", ","):
            raise InputError(f'decimal must be "." or ",", not {self.decimal!r}.')


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows in the file's order. The arrays are shared between readers, and read-only."""

    file: str
    X: np.ndarray
    inputs: tuple[str, ...]  # a name for each column of X
    target: Column  # with text, or after `as_classes`, its values index its categories
    left_out: tuple[Column, ...]
    notes: tuple[str, ...]
    columns: tuple[Column, ...]  # what X was made from, before missing cells were filled
    groups: np.ndarray | None  # each row's, numbered from 0

    @property
    def y(self) -> np.ndarray:
        return self.target.values

    def as_classes(self) -> "Dataset":
        """The same, with each distinct value of the target as a class."""
        name, target = self.target.name, self.target
        if not target.categories:
            values, y = np.unique(self.y, return_inverse=True)
            target = Column(name, y, tuple(f"{value:.15g}" for value in values))
        count = len(target.categories)
        if count > 2 * MAX_CATEGORIES or count > max(len(self.y) // 2, 2):
            raise InputError(
                f"{self.file}: the target {name!r} has {count:,} distinct values in {len(self.y):,} rows, "
                "too many for classes. For a quantity, use regression and a column of plain numbers."
            )
        return replace(self, target=target)

    def as_numbers(self) -> "Dataset":
        if self.target.categories:
            raise InputError(
                f"{self.file}: the target {self.target.name!r} holds categories, such as "
                f"{self.target.categories[0]!r}. Use classifiers, or a target of numbers."
            )
        return self


def read_table(path: str | Path, reading: Reading) -> Dataset:
    """Read a CSV, TSV or Parquet file, once for as long as it is unchanged."""
    if not isinstance(path, str | Path):
        raise InputError(f"path must be a file's name in quotes, not {path!r}.")
    path = Path(path)
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"cannot read the table {path}: {error.strerror}. Check its path.") from None
    return _read(path.absolute(), (status.st_mtime_ns, status.st_size), reading)


@functools.lru_cache(maxsize=4)
def _read(path: Path, version: tuple[int, int], reading: Reading) -> Dataset:
    cells = read_cells(path, reading.target, reading.encoding or "utf-8-sig", reading.max_rows)
    _require_header(cells)
    drop_labelled_total(cells)
    target = [] if reading.target is None else [cells.find(reading.target)]
    named, categorical = ([*map(cells.find, names)] for names in (reading.inputs, reading.categorical))
    if set(target) & set(named):
        raise InputError(f"the target {reading.target!r} cannot be an input too. Take it out of inputs.")
    grouping = [] if reading.groups is None else [cells.find(reading.groups)]
    if set(target) & set(grouping):
        raise InputError(f"the target {reading.target!r} cannot give the groups too. Name another column.")
    unwanted = {*target, *grouping, *map(cells.find, reading.ignore)}
    wanted = [j for j in dict.fromkeys(named or range(len(cells.names))) if j not in unwanted]
    columns = read_columns(cells, wanted + target + grouping, categorical + grouping, reading.decimal)
    refuse_unlabelled_total(cells, columns)
    reasons = {j: _why_not(columns[j], bool(target)) for j in wanted if j not in named + categorical}
    left_out = {j: reason for j, reason in reasons.items() if reason}
    for j, reason in left_out.items():
        cells.notes.append(
            f"Left out {repr(cells.names[j]) if cells.names[j] else f'column {j + 1}'}: {reason}."
        )
    used = {j: columns[j] for j in wanted if j not in left_out}
    if not used:
        raise InputError(
            " ".join([f"{cells.file} has no input column.", *cells.notes, "Name some as inputs."])
        )
    if target:
        rows, y = _rows_to_use(cells, columns[target[0]], [*used.values()], reading.missing)
    else:
        _require_numbers(cells, used)
        rows, y = np.arange(len(cells.text)), Column("", np.empty(0))
    sources = [column.take(rows) for column in used.values()]
    X, names = _encode(cells, sources, reading.missing)
    X.flags.writeable = y.values.flags.writeable = False
    others = tuple(columns[j].take(rows) for j in left_out)
    groups = columns[grouping[0]].take(rows) if grouping else None
    for row in rows[groups.missing][:1] if groups else ():
        raise InputError(f"{cells.where(row, grouping[0])}: the row has no group. Fill in the cell.")
    notes = tuple(f"{cells.file}: {note}" for note in cells.notes)
    return Dataset(cells.file, X, names, y, others, notes, tuple(sources), groups.values if groups else None)


def _require_header(cells: Cells) -> None:
    numeric = all(name.strip("+-.,0123456789eE") == "" and name.strip("eE") for name in cells.names)
    if cells.separator and numeric and cells.names != [str(j) for j in range(len(cells.names))]:
        raise InputError(f"{cells.file} starts with numbers, not a header. Add a line of column names.")


def _why_not(column: Column, has_target: bool) -> str:
    """Why a column that nobody named is not an input; or nothing."""
    present = column.values[~column.missing]
    distinct = len(np.unique(present))
    if not distinct:
        return "it is empty"
    if column.named_as_identifier or (has_target and column.counts_rows):
        return "it looks like an identifier"
    if not has_target:
        return ""
    if distinct == 1 and (len(present) == len(column.values) or not column.categories):
        return "it is constant"
    if column.holds_dates:
        return "it holds dates or times"
    if column.categories and (distinct > MAX_CATEGORIES or distinct > max(0.9 * len(present), 4)):
        return f"with {distinct:,} distinct texts, it looks like an identifier or free text"
    return ""


def _require_numbers(cells: Cells, columns: dict[int, Column]) -> None:
    for j, column in columns.items():
        for row in np.flatnonzero(column.missing | bool(column.categories))[:1]:
            raise InputError(
                f"{cells.where(row, j)}: {cells.text[row, j]!r} is not a number, and a fixed design needs "
                "one in every cell. Mend it, or list the other columns as inputs."
            )


def _rows_to_use(
    cells: Cells, target: Column, inputs: list[Column], missing: str
) -> tuple[np.ndarray, Column]:
    keep = ~target.missing
    if not keep.all():
        cells.notes.append(f"Left out {counted(np.sum(~keep), 'row')} without a value of {target.name!r}.")
    if missing == "drop":
        incomplete = keep & np.any([column.missing for column in inputs], axis=0)
        if incomplete.any():
            cells.notes.append(f"Left out {counted(incomplete.sum(), 'row')} with a missing input.")
        keep &= ~incomplete
    if not keep.any():
        raise InputError(" ".join([f"{cells.file} has no row to use.", *cells.notes, "Fill in the cells."]))
    target = target.take(keep)
    if np.ptp(target.values) == 0:
        raise InputError(
            f"{cells.file}: the target {target.name!r} is constant, so there is nothing to predict. "
            "Choose another column."
        )
    _note_spellings(cells, target)
    return np.flatnonzero(keep), target


def _note_spellings(cells: Cells, column: Column) -> None:
    seen: dict[str, str] = {}
    for category in column.categories:
        if (twin := seen.setdefault(fold(category).rstrip(".,;"), category)) != category:
            cells.notes.append(f"In {column.name!r}, {twin!r} and {category!r} count as different values.")
            return


def _encode(cells: Cells, columns: list[Column], missing: str) -> tuple[np.ndarray, tuple[str, ...]]:
    if sum(max(len(each.categories), 1) for each in columns) * len(columns[0].values) > _MAX_VALUES:
        raise InputError(f"{cells.file} would take over {_MAX_VALUES:,} numbers. Use fewer inputs or rows.")
    encoded: list[tuple[str, np.ndarray]] = []
    for column in columns:
        encoded += _indicators(cells, column) if column.categories else [_filled(cells, column, missing)]
    return np.stack([values for _, values in encoded], axis=1, dtype=float), tuple(
        name for name, _ in encoded
    )


def _indicators(cells: Cells, column: Column) -> list[tuple[str, np.ndarray]]:
    """A 0/1 input for each category but the first."""
    count, absent = len(column.categories), column.missing.sum()
    kept = range(min(1, count - 1), count)
    note = f"Encoded the {count} categories of {column.name!r} as {counted(len(kept), '0/1 input')}"
    cells.notes.append(note + (f", with {counted(absent, 'missing cell')} as a category." if absent else "."))
    _note_spellings(cells, column)
    return [(f"{column.name}={column.categories[i]}", column.values == i) for i in kept]


def _filled(cells: Cells, column: Column, missing: str) -> tuple[str, np.ndarray]:
    values, absent = column.values, column.missing
    what = f"{counted(absent.sum(), 'missing cell')} of {column.name!r}"
    if absent.all():
        raise InputError(f"{cells.file}: {column.name!r} is empty in every row that is used. Ignore it.")
    if absent.any() and missing == "keep":
        cells.notes.append(f"Kept {what} as NaN.")
    elif absent.any():
        values = np.where(absent, median := np.nanmedian(values), values)
        cells.notes.append(f"Filled {what} with its median, {median:g}.")
    return column.name, values
