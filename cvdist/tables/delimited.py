"""A text file as cells. pandas reads it, but pads a short line in silence, so `csv` looks it over first."""

import bz2
import csv
import gzip
import io
import itertools
import lzma
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd

from cvdist.errors import InputError, counted
from cvdist.tables.cells import HEAD, MAX_BYTES, Cells, Reading, fold, header_row, tidy

_SEPARATORS = "\t;|, "  # the last two are also found within numbers and text
_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_MAYBE_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*")
# Before 3.1, pandas rounds a float's last bit wrongly unless it is asked not to.
_EXACT = {"float_precision": "round_trip"} if [*map(int, pd.__version__.split(".")[:2])] < [3, 1] else {}


class _Row(NamedTuple):
    number: int  # among all rows, blank ones included
    line: int  # the first that it is on
    fields: list[str]


class _Text(io.TextIOWrapper):
    def read(self, size: int | None = -1) -> str:
        return super().read(size).replace("\0", "")  # pandas would end the cell there


def read_delimited(path: Path, reading: Reading) -> Cells:
    encoding = reading.encoding or "utf-8-sig"
    try:
        with _unpacked(path) as packed:
            packed.seek(MAX_BYTES)
            if packed.read(1):
                raise InputError(f"{path.name} unpacks to over {MAX_BYTES // 10**6} MB. Save a sample of it.")
            return _read(path.name, _Text(packed, encoding), reading)
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {encoding.removesuffix('-sig')} text. Save it as CSV UTF-8, or set the "
            'encoding option: "cp1252" for a Western Windows CSV, "utf-16" for Excel\'s Unicode text.'
        ) from None
    except LookupError:
        raise InputError(f'unknown encoding {encoding!r}. Try "utf-8", "cp1252" or "utf-16".') from None
    except (EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, pd.errors.ParserError) as error:
        raise InputError(f"{path.name} is damaged: {str(error).strip()}. Save it again.") from None


def _unpacked(path: Path) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        return _UNPACKERS.get(path.suffix.lower(), open)(path, "rb")
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1 or archive.getinfo(names[0]).flag_bits & 1:
            raise InputError(f"{path.name} must hold one file, with no password. Unpack the table.")
        return archive.open(names[0])


def _read(file: str, text: IO[str], reading: Reading) -> Cells:
    text.seek(0)
    first = list(itertools.islice(text, HEAD))
    separator = max(_SEPARATORS, key=lambda each: _suitability(first, each, reading.target))
    rows = _rows(file, itertools.chain(first, text), separator)
    head = list(itertools.islice(rows, HEAD))
    if not head:
        raise InputError(f"{file} is empty. It needs a header, then a line for each row.")
    start = header_row([row.fields for row in head], reading.target)
    header = head[start]
    body = [row.fields for row in head[start + 1 :]]
    names = _names(header.fields, body, has_row_names=separator != "," or first[-1].startswith('"'))
    rows = itertools.chain(head[start + 1 :], rows)
    places = np.fromiter(_checked(file, rows, len(names), header.line, separator, reading), (np.int32, 2))
    numbers, lines = places.T
    cells = Cells(file, names, [], lines, separator)
    if start:
        cells.notes.append(f"Skipped what is above the header on line {header.line}.")
    if separator != " " and header.line <= len(first):
        written = next(csv.reader(first[header.line - 1 :], delimiter=separator))
        cells.headings = {tidy(heading): heading for heading in written}
    if body:
        _fill(cells, text, numbers - numbers[0], body, reading)
    return cells


def _fill(cells: Cells, text: IO[str], kept: np.ndarray, head: list[list[str]], reading: Reading) -> None:
    """Read the columns that are plainly numbers as such, and then the others as text."""

    def read(**options: Any) -> dict[Any, pd.Series]:
        text.seek(0)
        for _ in range(cells.lines[0] - 1):
            next(text)
        options |= {"header": None, "index_col": False, "skipinitialspace": True, "skip_blank_lines": False}
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(text, sep=cells.separator, nrows=kept[-1] + 1, **options)
        return dict((frame if len(frame) == len(kept) else frame.iloc[kept]).items())

    marks = Counter(re.findall(r"\d([.,])\d", " ".join(itertools.chain(*head))))
    commoner = "," if cells.separator != "," and marks[","] > marks["."] else "."
    mark = reading.decimal or commoner
    cells.mark = mark
    columns = read(usecols=range(len(cells.names)), decimal=mark, dtype_backend="numpy_nullable", **_EXACT)
    as_text = {fold(name) for name in (*reading.categorical, reading.groups) if name is not None}

    def is_settled(j: int) -> bool:
        shows_mark = any(mark in row[j] and not _MAYBE_THOUSANDS.fullmatch(row[j]) for row in head)
        return fold(cells.names[j]) not in as_text and columns[j].dtype.kind in ("if" if shows_mark else "i")

    columns = {j: column for j, column in columns.items() if is_settled(j)}
    again = [j for j in range(len(cells.names)) if j not in columns]
    if again:
        columns |= read(usecols=again, dtype=object, na_filter=False)
    cells.columns = [columns[j] for j in sorted(columns)]


def _suitability(lines: list[str], separator: str, target: str | None) -> tuple[bool, bool, int]:
    """Rank a separator. The best cuts most lines into equally many fields, with the target's name in one.

    The sniffers of `csv` (which pandas uses), CleverCSV and DuckDB do not know the target. Each misjudges
    ordinary files: those with a title, with decimal commas, or with lists or sentences in their cells.
    """
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return False, False, -1
    widths = Counter(map(len, rows))
    agreeing = max((count for width, count in widths.items() if width > 1), default=0)
    if 2 * agreeing <= widths[1]:
        return False, False, 0 if separator == "," else -1
    named = target is not None and any(fold(target) in map(fold, row) for row in rows[:20] if len(row) > 1)
    return named, separator != " ", agreeing


def _rows(file: str, lines: Iterable[str], separator: str) -> Iterator[_Row]:
    """Yield the rows that are not blank."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for number, row in enumerate(reader):
            if reader.line_num > line and any(_swallowed(cell, separator, len(row)) for cell in row):
                raise csv.Error("a quoted cell runs on over whole rows")
            if "".join(row).replace("\0", "").strip() and not row[0].startswith("```"):
                yield _Row(number, line, row)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{file}, line {line}: {error}. Look for a quote that is not closed.") from None


def _swallowed(cell: str, separator: str, width: int) -> bool:
    """Whether the later lines of a quoted cell look like whole rows."""
    later = cell.splitlines()[1:]
    return bool(later) and all(line.count(separator) >= max(width - 1, 2) for line in later)


def _names(header: list[str], body: list[list[str]], has_row_names: bool) -> list[str]:
    """Name the columns, but for empty ones at the end. R's write.table gives its row names no heading."""
    names = [*map(tidy, header)]
    while not names[-1] and not any("".join(row[len(names) - 1 :][:1]) for row in body):
        names.pop()
    is_longer = all(len(row) == len(names) + 1 for row in body) and any(row[-1].strip() for row in body)
    starts_distinct = len({row[0] for row in body}) == len(body)
    return ["", *names] if has_row_names and is_longer and starts_distinct else names


def _checked(
    file: str, rows: Iterable[_Row], width: int, header_line: int, separator: str, reading: Reading
) -> Iterator[tuple[int, int]]:
    """Check that each row is as wide as the header, and yield its number and its line."""
    for count, (number, line, row) in enumerate(rows, 1):
        reading.check_size(file, count, width)
        if len(row) < width or "".join(row[width:]).strip():
            raise InputError(
                f"{file}, line {line}: {counted(len(row), 'field')}, but the header on line {header_line} "
                f"has {width}. Mend or delete the line; a value that holds {separator!r} needs quotes."
            )
        yield number, line
