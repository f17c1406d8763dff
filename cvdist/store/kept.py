"""A finished block's kept values, read back and held to its sums."""

from typing import NamedTuple

import numpy as np

from cvdist.kernels import moments as m
from cvdist.simulation.outputs import Outcomes
from cvdist.statistics.definitions import statistic
from cvdist.statistics.sums import by_name, empty_sums, row_names
from cvdist.store.backends import Backend
from cvdist.store.ledger import BlockMarker
from cvdist.store.series import Series
from cvdist.store.shards import read_shard, shard_path, shards_of
from cvdist.store.tally import BlockSums, accumulate


class Kept(NamedTuple):
    values: Outcomes  # by (cell, replication)
    is_sound: dict[str, np.ndarray]  # by output and cell: whether the values give the block's sums

    def sound_cells(self, series: Series) -> dict[str, int]:
        """Find, for each splitting whose values give the block's sums, a cell that has them."""
        sound = np.flatnonzero(np.all([*self.is_sound.values()], axis=0)).tolist()
        return {series.cells[cell].splitting.key: cell for cell in sound}

    def wrong_files(self, series: Series, block: int) -> list[str]:
        """A wrong `selected` makes the other outputs seem wrong, so it is named alone."""
        return [
            shard_path(series, name, key, block)
            for key, cells in shards_of(series).items()
            for at in [list(cells.values())]
            for name, is_sound in self.is_sound.items()
            if not is_sound[at].all() and (name == "selected" or self.is_sound["selected"][at].all())
        ]


@np.errstate(all="ignore")
def read_kept(backend: Backend, series: Series, mark: BlockMarker, tally: BlockSums) -> Kept:
    """The values of the mark's replications. What cannot be read is left as if it had failed."""
    values = Outcomes.empty(series.variables, (len(series.cells), mark.replications))
    for key, cells in shards_of(series).items():
        for name, own in values.items():
            content = backend.get(shard_path(series, name, key, mark.block))
            for slot, chunk in read_shard(series, content, own.dtype, cells):
                own[cells[slot]] = chunk[: mark.replications]
    values.selected[values.selected >= series.candidates] = -1  # the compiled sums check no bounds
    found = _sums_of(values, series, mark, tally)
    names = row_names(series.candidates, series.terms)
    rows = {key: row for row, key in enumerate(tally.splittings)}
    at = np.array([rows.get(cell.splitting.key, -1) for cell in series.cells])
    due = by_name(tally.sums, tally.rows, names)[at]

    def agree(name: str) -> np.ndarray:
        """A sum that the mark lacks, or that overflowed, says nothing."""
        mean, largest = (names.index(f"{name}.{part}") for part in ("mean", "largest"))
        close = np.abs(found[:, [mean, largest]] - due[:, [mean, largest]]) <= 1e-9 * due[:, [largest]]
        return (close | ~np.isfinite(due[:, [mean]])).all(axis=(1, 2))

    counts = [m.COUNT, m.FAILED, *range(m.SELECTED, m.SELECTED + series.candidates)]
    is_sound = {name: (at >= 0) & (agree(name) if f"{name}.mean" in names else True) for name in values}
    is_sound["selected"] &= (found[:, counts] == due[:, counts]).all(axis=(1, 2))
    for term in series.terms:
        for name in set(statistic(term, series.terms).needs) & is_sound.keys():
            is_sound[name] &= agree(f"term {term}")
    return Kept(values, is_sound)


def _sums_of(values: Outcomes, series: Series, mark: BlockMarker, tally: BlockSums) -> np.ndarray:
    """Sum a block's values again, by (cell, sum, group). A dropped cell may end before the block does."""
    by_key = tally.counts
    counts = np.array([by_key.get(cell.splitting.key, 0) for cell in series.cells])
    sums = empty_sums(len(series.cells), series.candidates, len(series.terms))
    for count in np.unique(counts[counts > 0]):
        cells = np.flatnonzero(counts == count)
        some = sums[cells]
        own = Outcomes({name: np.ascontiguousarray(each[cells, :count]) for name, each in values.items()})
        accumulate(some, series, own, mark.span(series).start)
        sums[cells] = some
    return sums
