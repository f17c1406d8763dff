"""Reading the kept replications of some cells of a series, a block at a time."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cvdist.simulation.outputs import Outcomes
from cvdist.statistics.replications import UnreadableError
from cvdist.store.backends import Backend
from cvdist.store.ledger import BlockMarker, SeriesState
from cvdist.store.series import Series
from cvdist.store.shards import read_shard, shard_path, shards_of


@dataclass(frozen=True)
class StoredReplications:
    """The replications that a series had finished when its sums were read. Later ones are not seen."""

    backend: Backend
    series: Series
    markers: Mapping[int, BlockMarker]  # by block

    @classmethod
    def of(cls, backend: Backend, state: SeriesState) -> "StoredReplications | None":
        """Give a series' reader, or None where it keeps only sums."""
        if state.series.shard is None:
            return None
        markers = {block: marker for block, marker in state.marks.items() if marker not in state.damaged}
        return cls(backend, state.series, markers)

    @property
    def block_size(self) -> int:
        return self.series.block_size

    @property
    def stop(self) -> int:
        """One past the last finished replication."""
        return max((self._span(marker).stop for marker in self.markers.values()), default=0)

    def read(
        self, cells: Sequence[int], span: range, only: Collection[str] | None = None
    ) -> dict[str, np.ndarray]:
        """Give outputs by (cell, replication). `selected` is −1 where one failed or is unfinished."""
        distinct, places = np.unique(cells, return_inverse=True)
        names = list(only or self.series.variables)
        outputs = Outcomes.empty(names, (len(distinct), len(span)))
        for block in range(span.start // self.block_size, (span.stop - 1) // self.block_size + 1):
            if block not in self.markers:
                continue
            finished = self._span(self.markers[block])
            start = max(span.start, finished.start)
            stop = max(min(span.stop, finished.stop), start)
            for name, values in self._read_block(distinct.tolist(), self.markers[block], names).items():
                wanted = values[:, start - finished.start : stop - finished.start]
                outputs[name][:, start - span.start : stop - span.start] = wanted
        if outputs.selected.max() >= self.series.candidates:  # the compiled sums check no bounds
            raise UnreadableError(str(self.series))
        return {name: values[places] for name, values in outputs.items()}

    def _span(self, marker: BlockMarker) -> range:
        start = marker.block * self.block_size
        return range(start, start + marker.replications)

    def _read_block(self, cells: list[int], marker: BlockMarker, names: list[str]) -> Outcomes:
        """Read some cells of one block, from only the files that hold them."""
        series = self.series
        rows = {cell: row for row, cell in enumerate(cells)}
        outputs = Outcomes.empty(names, (len(cells), self.block_size))
        lacking = set[int]()
        for key, slots in shards_of(series).items():
            wanted = {slot: rows[cell] for slot, cell in slots.items() if cell in rows}
            if not wanted:
                continue
            for name, values in outputs.items():
                content = self.backend.get(shard_path(series, name, key, marker.block))
                chunks = dict(read_shard(series, content, values.dtype, wanted))
                # A block may lack a dropped cell, or any if it is from before an extension.
                absent = {series.slots[slots[slot]] for slot in wanted.keys() - chunks.keys()}
                if absent - series.dropped and marker.cover in series.covers:
                    raise UnreadableError(str(series))
                if name in ("estimate", "risk_refit"):
                    lacking |= {wanted[slot] for slot in wanted.keys() - chunks.keys()}
                for slot, chunk in chunks.items():
                    values[wanted[slot]] = chunk
        outputs.selected[sorted(lacking)] = -1
        return outputs
