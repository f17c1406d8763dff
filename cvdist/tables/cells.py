"""A CSV, TSV or Parquet file as named columns of text. Nothing is interpreted yet."""

import csv
import itertools
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cvdist.errors import InputError, counted, unknown

MAX_BYTES = 500_000_000
_SEPARATORS = "\t;|,"  # the comma comes last, since it is also found within numbers and text
_HEAD = 200  # lines that are searched for the separator and the header


class TooManyRows(InputError):
    """The table is longer than its caller can use. The rest of it was not read."""


@dataclass
class Cells:
    """A rectangle of text, with each row's place in the file."""

    file: str
    names: list[str]
    text: np.ndarray  # (row, column) of str
    lines: np.ndarray
    separator: str | None  # None for Parquet
    notes: list[str]

    def where(self, row: int, column: int) -> str:
        place = f"{'line' if self.separator else 'row'} {self.lines[row]}"
        return f"{self.file}, {place}, column {self.names[column]!r}"

    def find(self, name: object) -> int:
        """The column of this name: as it is spelt or, failing that, in any letter case."""
        found = [j for j, each in enumerate(self.names) if each == name]
        found = found or [j for j, each in enumerate(self.names) if fold(each) == fold(str(name))]
        if not found:
            raise InputError(f"{self.file}: {unknown('column', name, filter(None, self.names))}")
        if len(found) > 1:
            raise InputError(f"{self.file}: {len(found)} columns are named {name!r}. Rename all but one.")
        return found[0]

    def keep(self, rows: np.ndarray | slice) -> None:
        self.text, self.lines = self.text[rows], self.lines[rows]


def tidy(text: str) -> str:
    """One spelling for text that looks the same: accents, widths of digits, kinds of space."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("\0", "").replace("\ufeff", "").split())


def fold(text: str) -> str:
    return tidy(text).casefold()


def read_cells(path: Path, target: str | None, encoding: str, max_rows: int | None = None) -> Cells:
    """`target`, if there is one, helps to tell the header from the lines above it."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".xlsm", ".ods", ".zip", ".gz"):
        raise InputError(f"{path.name}: {suffix} files are not read. Save the table as CSV or Parquet.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is over {MAX_BYTES // 10**6} MB. Save a sample of its rows.")
        if suffix in (".parquet", ".pq"):
            cells = _read_parquet(path, max_rows)
        else:
            cells = _read_text(path, target, encoding, max_rows)
    except OSError as error:
        raise InputError(f"cannot read the table {path}: {error.strerror or error}.") from None
    if max_rows and len(cells.text) > max_rows:
        raise TooManyRows(f"{path.name} has more than {max_rows:,} rows.")
    if not len(cells.text):
        raise InputError(f"{path.name} has no rows of data. It needs a header, then a line for each row.")
    return cells


def _read_parquet(path: Path, max_rows: int | None) -> Cells:
    try:
        import pyarrow as pa
        import pyarrow.parquet
    except ImportError:
        raise InputError('Parquet files need pyarrow. Run: pip install "cvdist[parquet]"') from None
    try:
        table = pyarrow.parquet.ParquetFile(path).read().slice(0, max_rows and max_rows + 1)
        text = np.empty(table.shape, object)
        for j, column in enumerate(table.columns):  # a float's text is exact, so nothing is lost
            text[:, j] = column.cast(pa.string()).fill_null("").to_numpy()
    except pa.ArrowException as error:
        raise InputError(f"{path.name} is not a Parquet file of plain columns: {error}") from None
    return Cells(path.name, [*map(tidy, table.column_names)], text, np.arange(len(text)) + 1, None, [])


def _read_text(path: Path, target: str | None, encoding: str, max_rows: int | None) -> Cells:
    try:
        with path.open(encoding=encoding, newline="") as file:
            head = list(itertools.islice(file, _HEAD))
            separator = max(_SEPARATORS, key=lambda each: _agreement(head, each))
            rows = _rows(path.name, itertools.chain(head, file), separator)
            return _gather(path.name, rows, separator, target, max_rows)
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {encoding.removesuffix('-sig')} text. Save it as CSV UTF-8, or set the "
            'encoding option: "cp1252" for a Western Windows CSV, "utf-16" for Excel\'s Unicode text.'
        ) from None
    except LookupError:
        raise InputError(f'unknown encoding {encoding!r}. Try "utf-8", "cp1252" or "utf-16".') from None


def _agreement(head: list[str], separator: str) -> int:
    """How many lines this separator cuts into the same number of fields."""
    try:
        widths = Counter(len(row) for row in csv.reader(head, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return -1
    agreeing = max((count for width, count in widths.items() if width > 1), default=0)
    return agreeing if 2 * agreeing > widths[1] else -(separator != ",")


def _rows(file: str, lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the number of its first line."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if any(map(str.strip, row)) and not row[0].startswith("```"):
                if reader.line_num > line and any(_swallowed(cell, separator, len(row)) for cell in row):
                    raise csv.Error("a quoted cell runs on over whole rows")
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{file}, line {line}: {error}. Look for a quote that is not closed.") from None


def _swallowed(cell: str, separator: str, width: int) -> bool:
    later = cell.splitlines()[1:]
    return bool(later) and all(line.count(separator) >= max(width - 1, 2) for line in later)


def _gather(
    file: str, rows: Iterator[tuple[int, list[str]]], separator: str, target: str | None, max_rows: int | None
) -> Cells:
    head = list(itertools.islice(rows, _HEAD))
    if not head:
        raise InputError(f"{file} is empty. It needs a header, then a line for each row.")
    start = _header([row for _, row in head], target)
    names = [*map(tidy, head[start][1])]
    while not names[-1] and not any(row[len(names) - 1 :][:1] not in ([], [""]) for _, row in head[start:]):
        names.pop()
    flat: list[str] = []
    lines, width = [], len(names)
    for line, row in itertools.islice(itertools.chain(head[start + 1 :], rows), max_rows and max_rows + 1):
        if len(row) != width and (len(row) < width or "".join(row[width:]).strip()):
            raise InputError(
                f"{file}, line {line}: {counted(len(row), 'field')}, but the header on line {head[start][0]} "
                f"has {width}. Mend or delete the line; a value that holds {separator!r} needs quotes."
            )
        flat += row[:width]
        lines.append(line)
    notes = [f"Skipped what is above the header on line {head[start][0]}."] if start else []
    return Cells(file, names, np.array(flat, object).reshape(-1, width), np.array(lines), separator, notes)


def _header(rows: list[list[str]], target: str | None) -> int:
    """The first row that is about as full as the table's, and names the target if any such row does."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = sorted(filled)[len(filled) // 2]
    full = [i for i, count in enumerate(filled) if 2 * count > usual or (count == 1 and not rows[i][0])]
    named = [i for i in full if target is not None and fold(target) in map(fold, rows[i])]
    return (named or [i for i in full if filled[i] >= usual - 1 and len(rows[i]) >= usual])[0]
