"""A user's table as arrays, with a note on everything that was done to it."""

import functools
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from cvdist.errors import InputError, counted
from cvdist.tables.cells import Cells, Reading
from cvdist.tables.column import Column, indicated_categories
from cvdist.tables.columns import (
    MAX_CATEGORIES,
    drop_labelled_total,
    read_columns,
    refuse_unlabelled_total,
)
from cvdist.tables.duplicates import count_duplicates, duplicates_note
from cvdist.tables.formats import read_file, read_frame
from cvdist.tables.header import require_header
from cvdist.tables.inputs import encode, other_meaning, why_not_an_input
from cvdist.tables.spellings import unify_categories, unify_groups


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table as arrays, with its rows in the file's order. The arrays are shared, and read-only."""

    file: str
    X: np.ndarray  # (row, input)
    inputs: tuple[str, ...]  # a name for each column of X
    target: Column  # with text, or after `as_classes`, its values index its categories
    left_out: Mapping[str, str]  # why each other column is no input, such as "it is constant"
    notes: tuple[str, ...]
    columns: tuple[Column, ...]  # what X was made from, before missing cells were filled
    groups: np.ndarray | None  # each row's, numbered from 0
    group_column: str | None  # in the table's letter case
    has_joined_groups: bool  # whether some group is spelt in several ways
    headings: Mapping[str, str]  # each column's name as it is written, with any stray spaces
    unused: tuple[Column, ...]  # the columns that the reader left out of its own accord
    duplicates: int  # rows that repeat earlier ones, unless chance explains them

    @property
    def y(self) -> np.ndarray:
        return self.target.values

    @functools.cached_property
    def gaps(self) -> np.ndarray:
        """Where X stands for a missing number, as a mask of its shape. A missing category is no gap."""
        gaps = np.zeros(self.X.shape, bool)
        position = 0
        for column in self.columns:
            if column.categories:
                position += len(indicated_categories(column))
            else:
                gaps[:, position] = column.missing
                position += 1
        gaps.flags.writeable = False
        return gaps

    @functools.cached_property
    def digest(self) -> str:
        """A hash of all that a model sees, so that a change in how the table is read cannot go unnoticed."""
        found = hashlib.sha256(ascii((self.X.shape, self.inputs, self.target.categories)).encode())
        for array in (self.X, self.y, *([] if self.groups is None else [self.groups])):
            found.update(np.ascontiguousarray(array, "<f8").data)
        return found.hexdigest()

    def as_classes(self) -> "Dataset":
        """Return the table with each distinct value of the target as a class."""
        target = self.target
        name = target.name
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
        """Return the table, having checked that its target is a quantity."""
        if self.target.categories:
            raise InputError(
                f"{self.file}: the target {self.target.name!r} holds categories, such as "
                f"{self.target.categories[0]!r}. Use classifiers, or a target of numbers."
            )
        return self


def read_table(source: str | Path | pd.DataFrame, reading: Reading) -> Dataset:
    """Read a file or a DataFrame. A file is read once for as long as it is unchanged."""
    if isinstance(source, pd.DataFrame):
        return _dataset(read_frame(source, reading), reading)
    if not isinstance(source, str | Path):
        raise InputError(f"path must be a file's name in quotes, not {source!r}.")
    path = Path(source)
    try:
        status = path.stat()
        return _read(path.absolute(), (status.st_mtime_ns, status.st_size), reading)
    except OSError as error:
        raise InputError(
            f"cannot read the table {source}: {error.strerror or error}. Check its path."
        ) from None


def source_of(path: str | None, data: pd.DataFrame | None, target: str | None) -> str | pd.DataFrame:
    """Return a model's `path` or `data`, whichever was given."""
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


@dataclass(frozen=True)
class _Roles:
    """The positions of the columns, by what the reading's options ask of them."""

    target: int | None
    groups: int | None
    named: list[int]  # in `inputs`
    categorical: list[int]
    ignored: list[int]
    offered: list[int]  # those that may become inputs

    @classmethod
    def of(cls, cells: Cells, reading: Reading) -> "_Roles":
        target = None if reading.target is None else cells.find(reading.target)
        groups = None if reading.groups is None else cells.find(reading.groups)
        named = [cells.find(name) for name in reading.inputs]
        categorical = [cells.find(name) for name in reading.categorical]
        if target is not None and target in (*named, groups):
            raise InputError(f"the target {reading.target!r} cannot be an input too, nor give the groups.")
        ignored = [cells.find(name) for name in reading.ignore]
        listed = dict.fromkeys(named or range(len(cells.names)))
        offered = [j for j in listed if j not in (target, groups, *ignored)]
        return cls(target, groups, named, categorical, ignored, offered)

    def read(self, cells: Cells, reading: Reading) -> dict[int, Column]:
        target = [] if self.target is None else [self.target]
        groups = [] if self.groups is None else [self.groups]
        wanted = self.offered + target + groups
        return read_columns(cells, wanted, self.named + target, self.categorical + groups, reading)

    def why_not_offered(self, position: int) -> str:
        if position == self.target:
            return "it is the target"
        if position == self.groups:
            return "it gives the groups"
        return "the ignore option names it" if position in self.ignored else "the inputs option omits it"


def _dataset(cells: Cells, reading: Reading) -> Dataset:
    if not len(cells.lines) or not cells.names:
        raise InputError(f"{cells.file} has no rows of data. It needs a header, then a line for each row.")
    require_header(cells)
    drop_labelled_total(cells)
    roles = _Roles.of(cells, reading)
    columns = roles.read(cells, reading)
    refuse_unlabelled_total(cells, columns)
    rejected = _rejected(cells, columns, roles)
    used = [j for j in roles.offered if j not in rejected]
    if not used:
        raise InputError(
            " ".join([f"{cells.file} has no input column.", *cells.notes, "Name some as inputs."])
        )

    if roles.target is None:
        _require_numbers(cells, {j: columns[j] for j in used})
        rows = np.arange(len(cells.lines))
        target = Column("", np.empty(0))
    else:
        rows = _rows_to_use(cells, columns[roles.target], [columns[j] for j in used], reading.missing)
        target = _target(cells, columns.pop(roles.target).take(rows))
    spelt_groups = None if roles.groups is None else _groups(cells, columns, roles.groups, rows)
    groups = None if spelt_groups is None else unify_groups(cells, spelt_groups).values

    # Each column is let go as it is copied, so that a long table is never held twice.
    cells.columns.clear()
    selection = slice(None) if len(rows) == len(cells.lines) else rows
    inputs = [unify_categories(cells, columns.pop(j).take(selection)) for j in used]
    unused = [columns.pop(j).take(selection) for j in rejected]
    X, names = encode(cells, inputs, reading)
    X.flags.writeable = False
    target.values.flags.writeable = False

    duplicates = 0 if roles.target is None else count_duplicates(X, target.values, groups)
    if duplicates:
        cells.notes.append(duplicates_note(duplicates, len(X)))
    others = [j for j in range(len(cells.names)) if j not in used]
    return Dataset(
        file=cells.file,
        X=X,
        inputs=names,
        target=target,
        left_out={cells.names[j]: rejected.get(j) or roles.why_not_offered(j) for j in others},
        notes=tuple(f"{cells.file}: {note}" for note in cells.notes),
        columns=tuple(inputs),
        groups=groups,
        group_column=None if roles.groups is None else cells.names[roles.groups],
        has_joined_groups=spelt_groups is not None and bool(np.any(groups != spelt_groups.values)),
        headings={name: cells.headings.get(name, name) for name in cells.names},
        unused=tuple(unused),
        duplicates=duplicates,
    )


def _rejected(cells: Cells, columns: dict[int, Column], roles: _Roles) -> dict[int, str]:
    """Judge the columns that nobody named, and return the reason for each that is no input."""
    has_target = roles.target is not None
    reasons = {}
    for j in roles.offered:
        if j in roles.named or j in roles.categorical:
            continue
        name = repr(cells.names[j]) if cells.names[j] else f"column {j + 1}"
        reason = why_not_an_input(columns[j], has_target)
        if reason:
            reasons[j] = reason
            cells.notes.append(f"Left out {name}: {reason}.")
            continue
        meaning = other_meaning(columns[j]) if has_target else None
        if meaning:
            cells.notes.append(f"Kept {name} as an input, though it may be {meaning}. If it is, ignore it.")
    return reasons


def _require_numbers(cells: Cells, columns: dict[int, Column]) -> None:
    for j, column in columns.items():
        if column.categories or column.missing.any():
            row = 0 if column.categories else int(np.argmax(column.missing))
            raise InputError(
                f"{cells.where(row, j)}: this is not a number, and a fixed design needs "
                "one in every cell. Mend it, or list the other columns as inputs."
            )


def _rows_to_use(cells: Cells, target: Column, inputs: list[Column], missing: str) -> np.ndarray:
    keep = ~target.missing
    if not keep.all():
        note = f"Left out {counted(np.sum(~keep), 'row')} without a value of {target.name!r}."
        words = [each for each in target.take(~keep).categories if each]
        if words:
            note += f' If {words[0]!r} is a class, set missing_values (--missing-values) to "".'
        cells.notes.append(note)
    if missing == "drop":
        incomplete = keep & np.any([column.missing for column in inputs], axis=0)
        if incomplete.any():
            cells.notes.append(f"Left out {counted(incomplete.sum(), 'row')} with a missing input.")
        keep &= ~incomplete
    if not keep.any():
        raise InputError(" ".join([f"{cells.file} has no row to use.", *cells.notes, "Fill in the cells."]))
    return np.flatnonzero(keep)


def _target(cells: Cells, column: Column) -> Column:
    target = unify_categories(cells, column)
    if np.ptp(target.values) == 0:
        raise InputError(
            f"{cells.file}: the target {target.name!r} is constant, so there is nothing to predict. "
            "Choose another column."
        )
    return target


def _groups(cells: Cells, columns: dict[int, Column], position: int, rows: np.ndarray) -> Column:
    """Return the group of each of the rows, which all must have one."""
    column = columns[position].take(rows)
    if column.missing.any():
        row = rows[np.argmax(column.missing)]
        raise InputError(f"{cells.where(row, position)}: the row has no group. Fill in the cell.")
    return column
