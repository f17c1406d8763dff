"""An experiment as a store has it."""

import functools
import math
from collections.abc import Collection
from dataclasses import dataclass

from cvdist.store.ledger import Ledger
from cvdist.store.records import Layout, Manifest
from cvdist.store.series import Series, series_of

Position = tuple[int, ...]  # of a series: along n, and then along each swept dimension


@dataclass(frozen=True)
class StoredExperiment:
    name: str
    manifest: Manifest
    ledger: Ledger

    @property
    def layout(self) -> Layout:
        return self.manifest.experiments[self.name]

    @functools.cached_property
    def series(self) -> dict[Position, Series]:
        return {each.position: each for each in series_of(self.name, self.layout)}

    def __str__(self) -> str:
        return f"{self.name} in {self.ledger.backend}"

    def reached(self, position: Position) -> int:
        """Count a series' replications up to the end of its last finished block."""
        series = self.series[position]
        return max((marker.span(series).stop for marker in self.ledger.marks(series).values()), default=0)

    def is_finished(self, position: Position) -> bool:
        """Tell from the names of its markers whether a series has all that was asked of it."""
        series = self.series[position]
        done = sum(marker.is_due(series) for marker in self.ledger.marks(series).values())
        return done == series.blocks and not series.is_running

    def holds(self, position: Position, keys: Collection[str], replications: int) -> bool:
        """Tell whether a series has its first so many replications of some splittings."""
        series = self.series[position]
        markers = self.ledger.marks(series)
        for block in range(math.ceil(replications / series.block_size)):
            sums = self.ledger.tally(series, markers[block]) if block in markers else None
            needed = min(replications - block * series.block_size, series.block_size)
            if sums is None or not sums.having(needed).issuperset(keys):
                return False
        return True
