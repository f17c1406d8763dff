"""The sums of some blocks of one series, and the file that holds them."""

import json
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cvdist.kernels.moments import COUNT, FAILED, GROUPS
from cvdist.simulation.outputs import Outcomes
from cvdist.statistics.definitions import term_values
from cvdist.statistics.sums import add_outcomes, by_name, empty_sums, merge, row_names
from cvdist.store.series import Series
from cvdist.store.shards import compress, decompress, with_checksum, without_checksum

FAILURES_KEPT = 20
_WARNINGS_KEPT = 50


class Failure(NamedTuple):
    splitting: str
    replication: int
    traceback: str


@dataclass
class BlockSums:
    """The sums of one block or of several, with what else their replications left behind."""

    splittings: list[str]  # their keys
    rows: list[str]  # the names of the sums
    sums: np.ndarray
    marks: list[str] = field(default_factory=list)  # the blocks that it covers
    failing: list[str] = field(default_factory=list)  # those of them that have a failure
    failures: list[Failure] = field(default_factory=list)  # the first few
    warnings: dict[str, int] = field(default_factory=dict)  # how many of each kind
    fingerprints: list[str] = field(default_factory=list)  # of each block's first outcomes
    cells: list[tuple[int, int]] = field(default_factory=list)  # of one block: where they are in the cube
    digests: dict[str, int] = field(default_factory=dict)  # of one block's files

    @classmethod
    def empty(cls, series: Series) -> "BlockSums":
        keys = [each.key for each in series.splittings]
        rows = row_names(series.candidates, series.terms)
        return cls(keys, list(rows), empty_sums(len(keys), series.candidates, len(series.terms)))

    @property
    def succeeded(self) -> np.ndarray:
        return self.sums[:, COUNT].sum(axis=1).astype(np.int64)

    @property
    def failed(self) -> np.ndarray:
        return self.sums[:, FAILED].sum(axis=1).astype(np.int64)

    @property
    def counts(self) -> dict[str, int]:
        """How many replications each splitting has, failed ones included. In a block, they are its first."""
        return dict(zip(self.splittings, (self.succeeded + self.failed).tolist(), strict=True))

    def having(self, replications: int) -> frozenset[str]:
        """Give the keys of the splittings that have so many replications, or more."""
        return frozenset(key for key, count in self.counts.items() if count >= replications)

    def positions(self, keys: Iterable[str]) -> list[int]:
        """Find some splittings along the first axis of the sums."""
        positions = {key: position for position, key in enumerate(self.splittings)}
        return [positions[key] for key in keys]

    @property
    def repeats(self) -> bool:
        """Whether half of its blocks or more began with the very outcomes of another."""
        return 0 < 2 * len(set(self.fingerprints)) <= len(self.fingerprints)

    def add(self, other: "BlockSums", series: Series, only: Collection[str] | None = None) -> None:
        """Merge other sums into these. They may be older, with other splittings and rows."""
        theirs = {key: row for row, key in enumerate(other.splittings) if only is None or key in only}
        rows = [row for row, key in enumerate(self.splittings) if key in theirs]
        sums = by_name(other.sums[[theirs[self.splittings[row]] for row in rows]], other.rows, self.rows)
        self.sums[rows] = merge(self.sums[rows], sums, len(series.terms))
        self.marks += other.marks
        self.failing += other.failing
        self.fingerprints += other.fingerprints
        self.warn(other.warnings)
        failures = [*self.failures, *(each for each in other.failures if each.splitting in theirs)]
        self.failures = sorted(failures, key=lambda failure: failure.replication)[:FAILURES_KEPT]

    def warn(self, counts: dict[str, int]) -> None:
        if counts:
            self.warnings = dict((Counter(self.warnings) + Counter(counts)).most_common(_WARNINGS_KEPT))

    def encode(self, path: str) -> bytes:
        header = {key: value for key, value in vars(self).items() if key != "sums"} | {"path": path}
        return with_checksum(bytes(compress(json.dumps(header).encode() + b"\n" + self.sums.tobytes())))


def unpack(content: bytes | None, path: str) -> dict[str, Any] | None:
    """Read a file's header, with its `sums`. None where it is missing, damaged or in the wrong place."""
    frame = without_checksum(content or b"")
    if not frame:
        return None
    line, _, numbers = bytes(decompress(frame)).partition(b"\n")
    header: dict[str, Any] = json.loads(line)
    if header.pop("path") != path:
        return None
    header["failures"] = [Failure(*failure) for failure in header["failures"]]
    return header | {"sums": np.frombuffer(numbers, "<f8").reshape(len(header["splittings"]), -1, GROUPS)}


@np.errstate(all="ignore")
def accumulate(sums: np.ndarray, series: Series, outcomes: Outcomes, first: int) -> None:
    """Add outcomes of shape (splitting, replication) to a series' sums, from replication `first` on."""
    terms = [term_values(name, outcomes, series.best_risk) for name in series.terms]
    add_outcomes(sums, outcomes, terms, first, series.best_risk)
