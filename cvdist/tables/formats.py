"""A file or DataFrame as cells, each format by its library."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from cvdist.errors import InputError, unknown
from cvdist.tables.cells import HEAD, MAX_BYTES, Cells, Reading, as_text, fold, header_row
from cvdist.tables.delimited import read_delimited


def read_file(path: Path, reading: Reading) -> Cells:
    suffix = path.suffix.lower()
    if suffix in (".rds", ".rdata", ".rda", ".sav", ".dta", ".sas7bdat", ".pkl"):
        raise InputError(f"{path.name}: {suffix} files are not read. Save the table as CSV or Parquet.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is over {MAX_BYTES // 10**6} MB. Save a sample of its rows.")
    if suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        return _read_workbook(path, reading)
    if reading.sheet is not None:
        raise InputError(f"{path.name} is not a workbook, so it has no sheet. Leave that option out.")
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path, reading)
    return read_delimited(path, reading)


def read_frame(frame: pd.DataFrame, reading: Reading, file: str = "data") -> Cells:
    """Take a DataFrame's columns as cells. Its index is no column."""
    reading.check_size(file, *frame.shape)
    columns = [_plain(column) for _, column in frame.items()]
    names = [as_text(label) for label in frame.columns]
    headings = {as_text(label): label for label in frame.columns if isinstance(label, str)}
    return Cells(file, names, columns, np.arange(len(frame)) + 1, headings=headings)


def _plain(column: pd.Series) -> pd.Series:
    if column.dtype == object:
        return column.map(as_text)
    if column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) < 8:
        return column.astype(str).astype(float)  # 0.1 as it is shown and as CSV holds it, not 0.100000001
    return column


def _read_parquet(path: Path, reading: Reading) -> Cells:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise InputError('Parquet files need pyarrow. Run: pip install "cvdist[parquet]"') from None
    try:
        footer = pq.read_metadata(path)
        reading.check_size(path.name, footer.num_rows, footer.num_columns)
        table = pq.ParquetFile(path, read_dictionary=range(footer.num_columns)).read()
        return read_frame(table.to_pandas(ignore_metadata=True), reading, path.name)
    except pa.ArrowException as error:
        raise InputError(f"{path.name} is not a Parquet file of plain columns: {error}") from None


def _read_workbook(path: Path, reading: Reading) -> Cells:
    from python_calamine import CalamineError

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(each.file_size for each in archive.infolist()) > MAX_BYTES:
                    raise InputError(f"{path.name} unpacks to over {MAX_BYTES // 10**6} MB. Save it as CSV.")
        with pd.ExcelFile(path, engine="calamine") as book:
            sheets = [*map(str, book.sheet_names)]
            found = [each for each in sheets if reading.sheet is None or fold(each) == fold(reading.sheet)]
            if not found:
                raise InputError(f"{path.name}: {unknown('sheet', reading.sheet, sheets)}")
            grid = pd.read_excel(
                book, found[0], header=None, dtype=object, keep_default_na=False, na_values=[""]
            )
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path.name} is not a workbook that can be read: {error}. Save it again.") from None
    is_blank = grid.map(lambda cell: isinstance(cell, str) and not cell.strip()).astype(bool)
    grid = grid.mask(is_blank).dropna(how="all").dropna(axis=1, how="all")
    if grid.empty:
        raise InputError(f"{path.name}: the sheet {found[0]!r} is empty. Name another in the sheet option.")
    start = header_row(grid[:HEAD].map(as_text).to_numpy().tolist(), reading.target)
    body = grid[start + 1 :].infer_objects().set_axis(grid.iloc[start], axis=1)
    cells = read_frame(body, reading, path.name)
    cells.lines = body.index.to_numpy() + 1
    if len(found) > 1:
        if reading.target and fold(reading.target) not in map(fold, cells.names):
            raise InputError(
                f"{path.name}: {unknown('column', reading.target, filter(None, cells.names))} "
                f"If the first sheet, {found[0]!r}, has no column {reading.target!r} because the table is "
                f"on another, set the sheet option to one of: {', '.join(found[1:])}."
            )
        cells.notes.append(f"Read {found[0]!r}, the first of {len(sheets)} sheets. Set sheet for another.")
    if start:
        cells.notes.append(f"Skipped what is above the header on row {grid.index[start] + 1}.")
    return cells
