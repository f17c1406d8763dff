"""The ledger of finished blocks. A block's sums, written last, are its done mark.

A series' marks are also kept merged in one file, so that reading does not grow with the number of blocks.
That copy names the marks in it, is used only while they all stand, and can always be made again.
"""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cvdist.kernels.moments import COUNT, FAILED, GROUPS
from cvdist.statistics.sums import empty_sums, merge
from cvdist.store.backends.local import Writer, read_bytes
from cvdist.store.layout import Series
from cvdist.store.manifest import LEDGER
from cvdist.store.shards import VARIABLES, checksum, compress, decompress, shards_of, with_checksum

FAILURES_KEPT = 20


class Failure(NamedTuple):
    splitting: str
    replication: int
    traceback: str


@dataclass
class Tally:
    """The sums of some blocks of one series."""

    splittings: list[str]
    sums: np.ndarray
    marks: list[str] = field(default_factory=list)  # the blocks that it covers
    failures: list[Failure] = field(default_factory=list)  # the first few
    checksums: dict[str, int] = field(default_factory=dict)  # of one block's files

    @classmethod
    def empty(cls, series: Series) -> "Tally":
        keys = [splitting.key for splitting in series.splittings]
        return cls(keys, empty_sums(len(keys), series.candidates))

    @property
    def succeeded(self) -> np.ndarray:
        return self.sums[:, COUNT].sum(axis=1).astype(np.int64)

    @property
    def failed(self) -> np.ndarray:
        return self.sums[:, FAILED].sum(axis=1).astype(np.int64)

    def add(self, other: "Tally") -> None:
        """`other` may come from before or after an extension, with other splittings."""
        theirs = {key: row for row, key in enumerate(other.splittings)}
        rows = [row for row, key in enumerate(self.splittings) if key in theirs]
        self.sums[rows] = merge(self.sums[rows], other.sums[[theirs[self.splittings[row]] for row in rows]])
        self.marks += other.marks
        known = (failure for failure in other.failures if failure.splitting in self.splittings)
        self.failures = sorted([*self.failures, *known], key=lambda failure: failure.replication)[
            :FAILURES_KEPT
        ]

    def encode(self, path: str) -> bytes:
        header = {key: value for key, value in vars(self).items() if key != "sums"} | {"path": path}
        return with_checksum(bytes(compress(json.dumps(header).encode() + b"\n" + self.sums.tobytes())))


def read_tally(root: Path, path: str) -> Tally | None:
    """None where the file is missing, damaged or in the wrong place."""
    content = read_bytes(root / path) or b""
    if len(content) <= 4 or checksum(content[:-4]).to_bytes(4, "little") != content[-4:]:
        return None
    line, _, numbers = bytes(decompress(content[:-4])).partition(b"\n")
    header: dict[str, Any] = json.loads(line)
    if header.pop("path") != path:
        return None
    header["failures"] = [Failure(*failure) for failure in header["failures"]]
    return Tally(sums=np.frombuffer(numbers, "<f8").reshape(len(header["splittings"]), -1, GROUPS), **header)


def mark_name(series: Series, block: int) -> str:
    """It holds the block's numbers of replications and cells, which extension only ever raises."""
    return f"{series.key}_{block}_{len(series.block(block))}_{len(series.cells)}"


def mark_path(series: Series, mark: str) -> str:
    return f"{LEDGER}/blocks/{series.experiment}/{mark}"


def merged_path(series: Series) -> str:
    return f"{LEDGER}/merged/{series.experiment}/{series.key}"


def write_block(writer: Writer, series: Series, block: int, files: dict[str, bytes], tally: Tally) -> None:
    """Write a block's files and, once they are on the disk, its mark."""
    writer.write(files)
    tally.marks = [mark_name(series, block)]
    tally.checksums = {path: checksum(content) for path, content in files.items()}
    path = mark_path(series, tally.marks[0])
    writer.write({path: tally.encode(path)})


def unmark(root: Path, series: Series, mark: str) -> None:
    """Have a block redone. The merged copy goes first, or it would pass for the new block's sums."""
    (root / merged_path(series)).unlink(missing_ok=True)
    (root / mark_path(series, mark)).unlink(missing_ok=True)


class Reading(NamedTuple):
    series: Series
    tally: Tally
    damaged: list[str]  # marks that could not be read, and whose blocks are left out
    superseded: list[str]  # marks of blocks that have since been extended
    is_merged: bool  # whether the merged copy is all that it should be

    @property
    def missing(self) -> list[int]:
        done = set(self.tally.marks)
        return [block for block in range(self.series.blocks) if mark_name(self.series, block) not in done]


class Ledger:
    """The marks that stood when each experiment was first looked at."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._listed: dict[str, dict[str, list[str]]] = {}
        self._shards: dict[str, set[str]] = {}

    def marks(self, series: Series) -> list[str]:
        if series.experiment not in self._listed:
            by_series = self._listed[series.experiment] = {}
            for name in _names(self.root / mark_path(series, "")):
                by_series.setdefault(name.partition("_")[0], []).append(name)
        return self._listed[series.experiment].get(series.key, [])

    def without_values(self, series: Series) -> list[int]:
        """The blocks that lack a shard. That is quick to see; damage within one takes `verify`."""
        name, keys = series.experiment, shards_of(series)
        if name not in self._shards:
            self._shards[name] = set.intersection(*(set(_names(self.root / name / v)) for v in VARIABLES))
        return [
            b for b in range(series.blocks) if any(f"{key}.{b}" not in self._shards[name] for key in keys)
        ]

    def read(self, series: Series, *, retry: bool = True) -> Reading:
        current, superseded = _latest(self.marks(series))
        tally, damaged = Tally.empty(series), []
        merged = read_tally(self.root, merged_path(series)) if len(current) > 1 else None
        if merged and set(merged.marks) <= set(current):
            tally.add(merged)
        covered = set(tally.marks)
        for mark in current:
            if mark in covered:
                continue
            if block := read_tally(self.root, mark_path(series, mark)):
                tally.add(block)
            elif (self.root / mark_path(series, mark)).exists():
                damaged.append(mark)
            elif retry:  # a run has just replaced it with a larger one
                return Ledger(self.root).read(series, retry=False)
        return Reading(series, tally, damaged, superseded, len(tally.marks) <= max(len(covered), 1))


def tidy(writer: Writer, series: Iterable[Series]) -> None:
    """Bring the merged copies up to date, and drop superseded marks."""
    ledger = Ledger(writer.root)
    for each in series:
        reading = ledger.read(each)
        if not reading.is_merged:
            writer.write({merged_path(each): reading.tally.encode(merged_path(each))})
        for mark in reading.superseded:
            (writer.root / mark_path(each, mark)).unlink(missing_ok=True)


def _names(folder: Path) -> list[str]:
    return os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208 (ten times quicker than paths)


def _latest(marks: list[str]) -> tuple[list[str], list[str]]:
    """Each block's largest mark, in the order of the blocks, and all other marks."""
    parsed = []
    for mark in marks:
        try:
            block, replications, cells = map(int, mark.split("_")[1:])
        except ValueError:  # not a mark: an editor's or a file manager's doing
            continue
        parsed.append((block, replications, cells, mark))
    latest = {block: mark for block, _, _, mark in sorted(parsed)}
    return list(latest.values()), [mark for block, _, _, mark in parsed if latest[block] != mark]
