"""The ledger of finished blocks. A block's sums, written last, are its done mark.

A series' marks are also kept merged in one file, so that reading does not grow with the number of blocks.
That copy names the marks in it, is used only while they all stand, and can always be made again.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from cvdist.store.backends import Backend, Writer
from cvdist.store.records import LEDGER
from cvdist.store.series import Series
from cvdist.store.shards import digest, shards_of
from cvdist.store.tally import Tally, unpack

_MARK = re.compile(r"[\d.]+_(\d+)_(\d+)_([0-9a-z]+)_(\d+)")
PARTIAL = "partial"  # the cover of a block that has only some of its series' cells


class BlockMarker(NamedTuple):
    """What a mark's name says. Each time that a block is written again, its version rises."""

    block: int
    replications: int
    cover: str
    version: int

    def name(self, series: Series) -> str:
        return "_".join(map(str, [series.key, *self]))

    def is_due(self, series: Series) -> bool:
        """Whether it is of all the block's cells and replications, or from before an extension."""
        return self.replications == len(series.block(self.block)) and self.cover in series.covers

    def span(self, series: Series) -> range:
        """Give the replications that it stands for."""
        start = self.block * series.block_size
        return range(start, start + self.replications)


def marks_folder(series: Series) -> str:
    return f"{LEDGER}/blocks/{series.experiment}"


class SeriesState(NamedTuple):
    """What the ledger has of one series."""

    series: Series
    tally: Tally
    marks: dict[int, BlockMarker]  # by block
    damaged: list[BlockMarker]  # those that could not be read, and whose blocks are left out
    superseded: list[str]  # the paths of marks that later ones replace
    is_merged: bool  # whether the merged copy is all that it should be

    @property
    def missing(self) -> list[int]:
        done = {b for b, mark in self.marks.items() if mark.is_due(self.series)} - {
            m.block for m in self.damaged
        }
        return [block for block in range(self.series.blocks) if block not in done]

    def without_dropped(self) -> "SeriesState":
        """Leave out the cells that were taken out of the study."""
        if not self.series.dropped:
            return self
        series = self.series.without_dropped()
        sums = Tally.empty(series)
        sums.add(self.tally, series)
        return self._replace(series=series, tally=sums)


class Ledger:
    """The marks that stood when each experiment was first looked at."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._listed: dict[str, dict[str, list[str]]] = {}
        self._shards: dict[str, set[str]] = {}

    def names(self, series: Series) -> list[str]:
        if series.experiment not in self._listed:
            by_series = self._listed[series.experiment] = {}
            for name in self.backend.list(marks_folder(series)):
                by_series.setdefault(name.partition("_")[0], []).append(name)
        return self._listed[series.experiment].get(series.key, [])

    def marks(self, series: Series) -> dict[int, BlockMarker]:
        """Each block's latest, in the order of the blocks."""
        parsed = filter(None, (self.parse(series, name) for name in self.names(series)))
        return {
            mark.block: mark for mark in sorted(parsed, key=lambda m: (m.block, m.version, m.replications))
        }

    def parse(self, series: Series, name: str) -> BlockMarker | None:
        found = _MARK.fullmatch(name)
        return found and BlockMarker(int(found[1]), int(found[2]), found[3], int(found[4]))

    def path(self, series: Series, mark: BlockMarker | None) -> str:
        """Of a mark or, without one, of the merged copy."""
        if mark is None:
            return f"{LEDGER}/merged/{series.experiment}/{series.key}_sums"
        return f"{marks_folder(series)}/{mark.name(series)}"

    def tally(self, series: Series, mark: BlockMarker | None) -> Tally | None:
        """None where the file is missing, damaged or in the wrong place."""
        header = unpack(self.backend.get(path := self.path(series, mark)), path)
        return Tally(**header) if header else None

    def has(self, series: Series, cell: int, replication: int) -> bool:
        """Tell whether a cell has finished a replication."""
        block, offset = divmod(replication, series.block_size)
        mark = self.marks(series).get(block)
        sums = self.tally(series, mark) if mark else None
        return sums is not None and series.cells[cell].splitting.key in sums.having(offset + 1)

    def without_values(self, series: Series) -> list[int]:
        """The blocks that lack a shard. That is quick to see; damage within one takes `verify`."""
        keys = shards_of(series.without_dropped())
        lacking = set[int]()
        for folder in (f"{series.experiment}/{name}" for name in series.variables.values() if keys):
            if folder not in self._shards:
                self._shards[folder] = set(self.backend.list(folder))
            found = self._shards[folder]
            lacking |= {b for b in range(series.blocks) if any(f"{key}.{b}" not in found for key in keys)}
        return sorted(lacking)

    def read(self, series: Series, *, retry: bool = True) -> SeriesState:
        marks, tally, damaged = self.marks(series), Tally.empty(series), []
        names = {mark.name(series): mark for mark in marks.values()}
        merged = self.tally(series, None) if len(marks) > 1 else None
        if merged and names.keys() >= set(merged.marks):
            tally.add(merged, series)
        covered = set(tally.marks)
        for mark in (mark for name, mark in names.items() if name not in covered):
            if block := self.tally(series, mark):
                tally.add(block, series)
            elif retry and self.backend.get(self.path(series, mark)) is None:  # a run has just replaced it
                del self._listed[series.experiment]
                return self.read(series, retry=False)
            else:
                damaged.append(mark)
        listed = {f"{marks_folder(series)}/{name}" for name in self.names(series)}
        superseded = sorted(listed - {self.path(series, mark) for mark in marks.values()})
        return SeriesState(
            series, tally, marks, damaged, superseded, len(tally.marks) <= max(len(covered), 1)
        )

    def unmark(self, writer: Writer, series: Series, marks: Iterable[BlockMarker]) -> None:
        """Have blocks redone. The merged copy goes first, or it would pass for the new blocks' sums."""
        writer.delete([self.path(series, mark) for mark in (None, *marks)])


def write_block(
    writer: Writer, series: Series, mark: BlockMarker, files: dict[str, bytes], tally: Tally
) -> None:
    """Write a block's files and, once they are on the disk, its mark."""
    if files:
        writer.write(files)
    tally.digests = {path: digest(content) for path, content in files.items()}
    tally.cells = list(series.slots)
    writer.write(mark_file(writer.backend, series, mark, tally))


def mark_file(backend: Backend, series: Series, mark: BlockMarker, tally: Tally) -> dict[str, bytes]:
    tally.marks = [mark.name(series)]
    tally.failing = tally.marks if tally.failed.any() else []
    path = Ledger(backend).path(series, mark)
    return {path: tally.encode(path)}


def tidy(writer: Writer, series: Iterable[Series]) -> Iterable[SeriesState]:
    """Bring the merged copies up to date, and drop superseded marks. Yields how each series stands."""
    ledger = Ledger(writer.backend)
    for each in series:
        standing, path = ledger.read(each), ledger.path(each, None)
        if not standing.is_merged:
            writer.write({path: standing.tally.encode(path)})
        if standing.superseded:
            writer.delete(standing.superseded)
        yield standing
