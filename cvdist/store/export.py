"""A store's replications as one long table, read and written a block at a time."""

import importlib.util
import itertools
import logging
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cvdist.errors import InputError, RunError
from cvdist.paths import nearest_existing, resolved
from cvdist.statistics.export import to_csv
from cvdist.statistics.versus import chosen, conditions
from cvdist.store.backends import StoreLike, backend_at
from cvdist.store.kept import read_kept
from cvdist.store.ledger import BlockMarker, Ledger
from cvdist.store.manifest import ledger_of, read_manifest
from cvdist.store.records import Layout, are_numbers
from cvdist.store.series import Series, folds_of, series_of
from cvdist.study.values import label

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 1 << 16


def export(
    store: StoreLike,
    output: str | os.PathLike[str],
    *,
    experiment: str | Sequence[str] | None = None,
    where: Mapping[str, Any] | None = None,
) -> int:
    """Write a row for each finished replication of each cell to a .parquet or .csv file. Returns how many.

    `where` maps dimensions to a value or a list of values. A failed replication has `failed` set, and no
    values. The file appears only once it is whole.

    Examples
    --------
    With the store from the example of `run`:

    >>> cvdist.export("mean.zarr", "ten-fold.csv", where={"gamma": 0.1})
    1000
    """
    target = _target(output)
    backend = backend_at(store)
    manifest = read_manifest(backend)
    wanted = _wanted(manifest.experiments, conditions(experiment, where))
    columns = _Columns({series.experiment: manifest.experiments[series.experiment] for series, _ in wanted})
    ledger = ledger_of(backend, manifest)
    pieces = (
        piece
        for series, cells in wanted
        for mark in ledger.marks(series).values()
        for piece in _block(ledger, series, mark, cells, columns)
    )
    first = next(pieces, None)
    if first is None:
        raise RunError(f"{backend}: none of those replications is finished yet. `cvdist status` shows more.")
    batches = _batches(itertools.chain([first], pieces))
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".exporting-", dir=target.parent) as folder:
        draft = Path(folder, target.name)
        rows = _WRITERS[target.suffix.lower()](batches, draft)
        draft.replace(target)
    return rows


def _target(output: str | os.PathLike[str]) -> Path:
    target = resolved(output)
    if target.suffix.lower() not in _WRITERS or target.is_dir():
        raise InputError(f"{output}: name a file that ends in .parquet or .csv.")
    folder = nearest_existing(target.parent)
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write into {folder}. Choose another folder.")
    if target.suffix.lower() == ".parquet" and not importlib.util.find_spec("pyarrow"):
        raise InputError('Parquet needs pyarrow: pip install "cvdist[parquet]". Or name a .csv file.')
    return target


def _wanted(layouts: dict[str, Layout], where: dict[str, list[Any]]) -> list[tuple[Series, np.ndarray]]:
    """List each series that is asked for and has values, with the positions of its cells."""
    every = [series for name, layout in layouts.items() for series in series_of(name, layout)]
    places = [
        {"experiment": series.experiment, "scheme": cell.scheme, "n": series.n, "gamma": float(cell.gamma)}
        | {"folds": folds_of(layouts[series.experiment], cell)}
        | series.coordinates
        for series in every
        for cell in series.cells
    ]
    ends = np.cumsum([len(series.cells) for series in every])
    masks = np.split(chosen(pd.DataFrame(places, dtype=object), where).to_numpy(), ends[:-1])
    wanted = [(series, np.flatnonzero(mask)) for series, mask in zip(every, masks, strict=True) if mask.any()]
    names = ", ".join(dict.fromkeys(series.experiment for series, _ in wanted if not series.shard))
    if names:
        why = f'{names}: keep = "summary" stores no single replications'
        if not any(series.shard for series, _ in wanted):
            raise InputError(f"{why}. `cvdist summary --format csv` gives the statistics.")
        log.warning("%s, so the file has none of them.", why)
    return [(series, cells) for series, cells in wanted if series.shard]


class _Columns:
    """The columns of several experiments together, each with one type."""

    def __init__(self, layouts: dict[str, Layout]) -> None:
        self.layouts = layouts
        values: dict[str, list[Any]] = {}
        for axes in (layout.axes for layout in layouts.values()):
            for key in axes.sweep:
                values.setdefault(key, []).extend(axes.coordinates(key))
        self.swept = {key: _type_of(each) for key, each in values.items()}
        self.outputs = list(dict.fromkeys(name for layout in layouts.values() for name in layout.outputs))
        self.names: dict[str | None, str] = {}  # None is the selected candidate's label
        for output in (*self.outputs, None):
            name = output or "candidate"
            while name.casefold() in map(str.casefold, [*self.swept, *self.names.values()]):
                name += "_output"
            self.names[output] = name

    def frame(
        self, series: Series, cells: np.ndarray, numbers: np.ndarray, values: dict[str, np.ndarray]
    ) -> pd.DataFrame:
        """A row for each pair of a cell's position and a replication's number."""
        splittings = [cell.splitting for cell in series.cells]
        everywhere = np.zeros(len(cells), int)
        columns: dict[str, Any] = {
            "experiment": _taken([series.experiment], "string", everywhere),
            "scheme": _taken([cell.scheme for cell in series.cells], "string", cells),
            "n": series.n,
            "gamma": np.array([float(cell.gamma) for cell in series.cells])[cells],
        }
        for key, kind in self.swept.items():
            value = series.coordinates.get(key)
            is_label = kind == "string" and value is not None
            columns[key] = _taken([label(value) if is_label else value], kind, everywhere)
        selected = values["selected"]
        columns["gamma_effective"] = np.array([each.gamma_effective for each in splittings])[cells]
        columns |= {"replication": numbers, "failed": selected < 0}
        for output in self.outputs:
            columns[self.names[output]] = values.get(output, np.nan)
            if output == "selected":
                labels = series.truth.candidates or self.layouts[series.experiment].facts.candidates
                columns[self.names[output]] = pd.arrays.IntegerArray(selected, selected < 0)
                columns[self.names[None]] = _taken(labels, "string", selected)
        folds = [folds_of(self.layouts[series.experiment], cell) for cell in series.cells]
        columns.setdefault("folds", _taken(folds, "Int64", cells))
        return pd.DataFrame(columns)


def _type_of(values: list[Any]) -> str:
    kinds = set(map(type, values))
    if kinds in ({bool}, {int}):
        return "boolean" if kinds == {bool} else "Int64"
    return "Float64" if are_numbers(values) else "string"


def _taken(values: list[Any], kind: str, positions: np.ndarray) -> Any:
    """Pick values by their positions. Position −1 gives a missing value."""
    return pd.array(values, kind).take(positions, allow_fill=True)


def _block(
    ledger: Ledger, series: Series, mark: BlockMarker, cells: np.ndarray, columns: _Columns
) -> Iterator[pd.DataFrame]:
    """Yield a block's rows, from values that give its sums. Cells with equal splits have equal values."""
    damage = f"{series}: block {mark.block} is damaged, or a run is rewriting it. Try `cvdist verify`."
    tally = ledger.tally(series, mark)
    if tally is None:
        raise RunError(damage)
    kept = read_kept(ledger.backend, series, mark, tally)
    sound = kept.sound_cells(series)
    keys = [series.cells[cell].splitting.key for cell in cells]
    done = tally.counts  # a new cell may be still to come, and a dropped one may end early
    counts = np.array([done.get(key, 0) for key in keys])
    if any(count and key not in sound for key, count in zip(keys, counts, strict=True)):
        raise RunError(damage)
    sources = np.array([sound.get(key, 0) for key in keys])
    ends = np.cumsum(counts)
    for start in range(0, ends[-1], _ROWS_AT_ONCE):
        rows = np.arange(start, min(start + _ROWS_AT_ONCE, ends[-1]))
        at = np.searchsorted(ends, rows, side="right")  # each row's position among the cells
        within = rows - (ends - counts)[at]
        values = {name: each[sources[at], within] for name, each in kept.values.items()}
        yield columns.frame(series, cells[at], mark.span(series).start + within, values)


def _batches(pieces: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Join small pieces, since each batch is a row group of a Parquet file."""
    held = []
    rows = 0
    for piece in pieces:
        held.append(piece)
        rows += len(piece)
        if rows >= _ROWS_AT_ONCE or len(held) >= 1000:
            yield pd.concat(held, ignore_index=True)
            held = []
            rows = 0
    if held:
        yield pd.concat(held, ignore_index=True)


def _write_csv(batches: Iterator[pd.DataFrame], path: Path) -> int:
    rows = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        for batch in batches:
            file.write(to_csv(batch, header=not rows))
            rows += len(batch)
    return rows


def _write_parquet(batches: Iterator[pd.DataFrame], path: Path) -> int:
    import pyarrow
    from pyarrow import parquet

    rows = 0
    tables = (pyarrow.Table.from_pandas(each, preserve_index=False, nthreads=1) for each in batches)
    first = next(tables)
    with parquet.ParquetWriter(path, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)
            rows += len(table)
    return rows


_WRITERS = {".parquet": _write_parquet, ".csv": _write_csv}
