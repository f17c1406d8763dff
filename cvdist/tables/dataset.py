"""A user's table as arrays, with a note on everything that was done to it."""

import functools
import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from cvdist.errors import InputError, counted
from cvdist.tables.cells import Cells, Reading, fold
from cvdist.tables.columns import (
    MAX_CATEGORIES,
    Column,
    drop_labelled_total,
    is_free_text,
    read_columns,
    refuse_unlabelled_total,
)
from cvdist.tables.formats import read_file, read_frame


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

    @functools.cached_property
    def digest(self) -> str:
        """Of all that a model sees, so that a change in how the table is read cannot pass unnoticed."""
        found = hashlib.sha256(ascii((self.X.shape, self.inputs, self.target.categories)).encode())
        for array in (self.X, self.y, *([] if self.groups is None else [self.groups])):
            found.update(np.ascontiguousarray(array, "<f8").data)
        return found.hexdigest()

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


def read_table(source: str | Path | pd.DataFrame, reading: Reading) -> Dataset:
    """A file is read once for as long as it is unchanged."""
    if isinstance(source, pd.DataFrame):
        return _dataset(read_frame(source, reading), reading)
    if not isinstance(source, str | Path):
        raise InputError(f"path must be a file's name in quotes, not {source!r}.")
    try:
        status = (path := Path(source)).stat()
        return _read(path.absolute(), (status.st_mtime_ns, status.st_size), reading)
    except OSError as error:
        raise InputError(
            f"cannot read the table {source}: {error.strerror or error}. Check its path."
        ) from None


def source_of(path: str | None, data: pd.DataFrame | None, target: str | None) -> str | pd.DataFrame:
    """A model's `path` or `data`, whichever was given."""
    if data is not None and not isinstance(data, pd.DataFrame):
        raise InputError(
            f"data must be a pandas DataFrame, not a {type(data).__name__}. For a file, set path."
        )
    if (path is None) == (data is None):
        raise InputError("give the table once: as path, a file's name, or as data, a DataFrame.")
    if target is None:
        raise InputError("target is missing. It names the column to predict.")
    return data if path is None else path


@functools.lru_cache(maxsize=4)
def _read(path: Path, version: tuple[int, int], reading: Reading) -> Dataset:
    return _dataset(read_file(path, reading), reading)


def _dataset(cells: Cells, reading: Reading) -> Dataset:
    if not len(cells.lines) or not cells.names:
        raise InputError(f"{cells.file} has no rows of data. It needs a header, then a line for each row.")
    _require_header(cells)
    drop_labelled_total(cells)
    target, grouping = (
        [] if name is None else [cells.find(name)] for name in (reading.target, reading.groups)
    )
    named, categorical = ([*map(cells.find, names)] for names in (reading.inputs, reading.categorical))
    if set(target) & {*named, *grouping}:
        raise InputError(f"the target {reading.target!r} cannot be an input too, nor give the groups.")
    unwanted = {*target, *grouping, *map(cells.find, reading.ignore)}
    wanted = [j for j in dict.fromkeys(named or range(len(cells.names))) if j not in unwanted]
    columns = read_columns(cells, wanted + target + grouping, named + target, categorical + grouping, reading)
    refuse_unlabelled_total(cells, columns)
    left_out = _left_out(cells, {j: columns[j] for j in wanted if j not in named + categorical}, bool(target))
    if not (used := [j for j in wanted if j not in left_out]):
        raise InputError(
            " ".join([f"{cells.file} has no input column.", *cells.notes, "Name some as inputs."])
        )
    if target:
        kept, y = _rows_to_use(cells, columns[target[0]], [columns[j] for j in used], reading.missing)
    else:
        _require_numbers(cells, {j: columns[j] for j in used})
        kept, y = np.arange(len(cells.lines)), Column("", np.empty(0))
    rows = slice(None) if len(kept) == len(cells.lines) else kept
    cells.columns.clear()
    taken = {j: columns.pop(j).take(rows) for j in [*wanted, *grouping]}  # one copy at a time
    inputs, groups = [taken[j] for j in used], taken[grouping[0]] if grouping else None
    for row in kept[groups.missing][:1] if groups else ():
        raise InputError(f"{cells.where(row, grouping[0])}: the row has no group. Fill in the cell.")
    X, names = _encode(cells, inputs, reading)
    X.flags.writeable = y.values.flags.writeable = False
    notes, others = tuple(f"{cells.file}: {note}" for note in cells.notes), tuple(taken[j] for j in left_out)
    return Dataset(cells.file, X, names, y, others, notes, tuple(inputs), groups.values if groups else None)


def _left_out(cells: Cells, columns: dict[int, Column], has_target: bool) -> list[int]:
    """Those of the columns that nobody named which are no inputs."""
    reasons = {j: _why_not(column, has_target) for j, column in columns.items()}
    for j, reason in reasons.items():
        name = repr(cells.names[j]) if cells.names[j] else f"column {j + 1}"
        if reason:
            cells.notes.append(f"Left out {name}: {reason}.")
        elif has_target and (doubt := columns[j].doubt):
            cells.notes.append(f"Kept {name} as an input, though it may be {doubt}. If it is, ignore it.")
    return [j for j, reason in reasons.items() if reason]


def _require_header(cells: Cells) -> None:
    numeric = all(name.strip("+-.,0123456789eE") == "" and name.strip("eE") for name in cells.names)
    if (
        (cells.separator or cells.lines[0] > 1)
        and numeric
        and cells.names != [str(j) for j in range(len(cells.names))]
    ):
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
    if column.categories and is_free_text(distinct, len(present)):
        return f"with {distinct:,} distinct texts, it looks like an identifier or free text"
    return ""


def _require_numbers(cells: Cells, columns: dict[int, Column]) -> None:
    for j, column in columns.items():
        for row in np.flatnonzero(column.missing | bool(column.categories))[:1]:
            raise InputError(
                f"{cells.where(row, j)}: this is not a number, and a fixed design needs "
                "one in every cell. Mend it, or list the other columns as inputs."
            )


def _rows_to_use(
    cells: Cells, target: Column, inputs: list[Column], missing: str
) -> tuple[np.ndarray, Column]:
    keep = ~target.missing
    if not keep.all():
        note = f"Left out {counted(np.sum(~keep), 'row')} without a value of {target.name!r}."
        for word in [each for each in target.take(~keep).categories if each][:1]:
            note += f' If {word!r} is a class, set missing_values (--missing-values) to "".'
        cells.notes.append(note)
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


def _encode(cells: Cells, columns: list[Column], reading: Reading) -> tuple[np.ndarray, tuple[str, ...]]:
    reading.check_size(cells.file, len(columns[0].values), sum(max(len(c.categories), 1) for c in columns))
    encoded: list[tuple[str, np.ndarray]] = []
    for column in columns:
        encoded += (
            _indicators(cells, column) if column.categories else [_filled(cells, column, reading.missing)]
        )
    names, values = zip(*encoded, strict=True)
    return np.stack(values, axis=1, dtype=float), names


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
