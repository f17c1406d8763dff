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
from cvdist.store.tally import BlockSums, unpack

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
        """Tell whether it stands for all the block's cells and replications, as the series is now."""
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
    tally: BlockSums
    marks: dict[int, BlockMarker]  # by block
    damaged: list[BlockMarker]  # those that could not be read, and whose blocks are left out
    superseded: list[str]  # the paths of marks that later ones replace
    is_merged: bool  # whether the merged copy is all that it should be

    @property
    def missing(self) -> list[int]:
        """The blocks that are unfinished, damaged or from before an extension."""
        done = {block for block, mark in self.marks.items() if mark.is_due(self.series)}
        done -= {mark.block for mark in self.damaged}
        return [block for block in range(self.series.blocks) if block not in done]

    def without_dropped(self) -> "SeriesState":
        """Leave out the cells that were taken out of the study."""
        if not self.series.dropped:
            return self
        series = self.series.without_dropped()
        sums = BlockSums.empty(series)
        sums.add(self.tally, series)
        return self._replace(series=series, tally=sums)


class Ledger:
    """The marks that stood when each experiment was first looked at."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._listed: dict[str, dict[str, list[str]]] = {}
        self._shards: dict[str, set[str]] = {}

    def names(self, series: Series) -> list[str]:
        """List the names of a series' files of sums. Each experiment's folder is listed only once."""
        if series.experiment not in self._listed:
            by_series: dict[str, list[str]] = {}
            for name in self.backend.list(marks_folder(series)):
                by_series.setdefault(name.partition("_")[0], []).append(name)
            self._listed[series.experiment] = by_series
        return self._listed[series.experiment].get(series.key, [])

    def marks(self, series: Series) -> dict[int, BlockMarker]:
        """Give each block's latest marker, in the order of the blocks."""
        parsed = filter(None, (self.parse(series, name) for name in self.names(series)))
        return {
            mark.block: mark for mark in sorted(parsed, key=lambda m: (m.block, m.version, m.replications))
        }

    def parse(self, series: Series, name: str) -> BlockMarker | None:
        found = _MARK.fullmatch(name)
        return found and BlockMarker(int(found[1]), int(found[2]), found[3], int(found[4]))

    def path(self, series: Series, mark: BlockMarker | None) -> str:
        """Give the path of a block's sums or, without a marker, of the merged copy."""
        if mark is None:
            return f"{LEDGER}/merged/{series.experiment}/{series.key}_sums"
        return f"{marks_folder(series)}/{mark.name(series)}"

    def tally(self, series: Series, mark: BlockMarker | None) -> BlockSums | None:
        """Read a file of sums. It gives None where that is missing, damaged or in the wrong place."""
        path = self.path(series, mark)
        header = unpack(self.backend.get(path), path)
        return BlockSums(**header) if header else None

    def has(self, series: Series, cell: int, replication: int) -> bool:
        """Tell whether a cell has finished a replication."""
        block, offset = divmod(replication, series.block_size)
        mark = self.marks(series).get(block)
        sums = self.tally(series, mark) if mark else None
        return sums is not None and series.cells[cell].splitting.key in sums.having(offset + 1)

    def without_values(self, series: Series) -> list[int]:
        """List the blocks that lack a shard. That is quick to see, and damage within one takes `verify`."""
        keys = shards_of(series.without_dropped())
        if not keys:
            return []
        lacking: set[int] = set()
        for name in series.variables.values():
            folder = f"{series.experiment}/{name}"
            if folder not in self._shards:
                self._shards[folder] = set(self.backend.list(folder))
            found = self._shards[folder]
            lacking |= {b for b in range(series.blocks) if any(f"{key}.{b}" not in found for key in keys)}
        return sorted(lacking)

    def read(self, series: Series, *, retry: bool = True) -> SeriesState:
        """Add up a series' finished blocks, from the merged copy as far as that still holds."""
        marks = self.marks(series)
        by_name = {mark.name(series): mark for mark in marks.values()}
        total = BlockSums.empty(series)
        merged = self.tally(series, None) if len(marks) > 1 else None
        if merged and by_name.keys() >= set(merged.marks):
            total.add(merged, series)
        covered = set(total.marks)
        damaged = []
        for mark in (mark for name, mark in by_name.items() if name not in covered):
            block = self.tally(series, mark)
            if block:
                total.add(block, series)
            elif retry and self.backend.get(self.path(series, mark)) is None:  # a run has just replaced it
                del self._listed[series.experiment]
                return self.read(series, retry=False)
            else:
                damaged.append(mark)
        listed = {f"{marks_folder(series)}/{name}" for name in self.names(series)}
        superseded = sorted(listed - {self.path(series, mark) for mark in marks.values()})
        is_merged = len(total.marks) <= max(len(covered), 1)
        return SeriesState(series, total, marks, damaged, superseded, is_merged)

    def unmark(self, writer: Writer, series: Series, marks: Iterable[BlockMarker]) -> None:
        """Have blocks redone. The merged copy goes first, or it would pass for the new blocks' sums."""
        writer.delete([self.path(series, mark) for mark in (None, *marks)])


def write_block(
    writer: Writer, series: Series, mark: BlockMarker, files: dict[str, bytes], tally: BlockSums
) -> None:
    """Write a block's files and, once they are on the disk, its mark."""
    if files:
        writer.write(files)
    tally.digests = {path: digest(content) for path, content in files.items()}
    tally.cells = list(series.slots)
    writer.write(mark_file(writer.backend, series, mark, tally))


def mark_file(backend: Backend, series: Series, mark: BlockMarker, tally: BlockSums) -> dict[str, bytes]:
    tally.marks = [mark.name(series)]
    tally.failing = tally.marks if tally.failed.any() else []
    path = Ledger(backend).path(series, mark)
    return {path: tally.encode(path)}


def tidy(writer: Writer, series: Iterable[Series]) -> Iterable[SeriesState]:
    """Bring the merged copies up to date, and drop superseded marks. Yields how each series stands."""
    ledger = Ledger(writer.backend)
    for each in series:
        state = ledger.read(each)
        path = ledger.path(each, None)
        if not state.is_merged:
            writer.write({path: state.tally.encode(path)})
        if state.superseded:
            writer.delete(state.superseded)
        yield state
