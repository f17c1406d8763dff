"""Filling a block from other stores' blocks, which may have other sizes and other cells.

What is written is a block like one from before an extension: some splittings, up to some replication. The
workers then compute only the rest of it.
"""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cvdist.runner.block import Block, BlockResult
from cvdist.runner.work.reuse.routes import (
    Routes,
    SourceBlock,
    SourceSeries,
    best_routes,
    keys_of,
    read_sums,
    source_blocks,
)
from cvdist.simulation.outputs import Outcomes
from cvdist.statistics.sums import by_name, merge
from cvdist.store.backends import Writer
from cvdist.store.kept import read_kept
from cvdist.store.ledger import PARTIAL, BlockMarker, Ledger, write_block
from cvdist.store.series import Series
from cvdist.store.tally import FAILURES_KEPT, BlockSums, accumulate

_AT_ONCE = 1 << 12  # replications
_LEAST_SHARE = 0.01


class _Damage(NamedTuple):
    """Splittings of a source's block whose values do not give its sums."""

    giver: int
    keys: set[str]


def fill(
    block: Block,
    sources: Sequence[SourceSeries],
    own: Ledger | None,
    writer: Writer | None,
    takes_failed: bool,
) -> Block | None:
    """Copy what the sources have of a block, and give what is left of it. Without a writer, only forecast."""
    series = block.series
    if block.previous and block.previous.is_due(series):  # it is being mended
        return block
    mine = None
    if own and block.previous:
        itself = SourceSeries(own, series, frozenset(each.key for each in series.splittings))
        mine = next(source_blocks(block, itself, takes_failed=True), None)
    if mine and mine.sums.having(1) - mine.sums.having(mine.marker.replications):
        return block  # a copy would lose the cells that it has only in part
    givers = [mine] if mine else []
    givers += [each for source in sources for each in source_blocks(block, source, takes_failed)]
    while True:
        routes = best_routes(block, givers, mine)
        if not routes:
            return block
        marker = _marker(block, routes)
        damage = _copy(block, marker, givers, routes, writer) if writer else None
        if damage is None:
            return _rest(block, marker, keys_of(routes))
        giver = givers[damage.giver]
        givers[damage.giver] = giver._replace(keys=giver.keys - damage.keys)


def _marker(block: Block, routes: Routes) -> BlockMarker:
    stop = next(iter(routes))[-1].replications.stop
    cover = block.series.cover if keys_of(routes) >= block.series.growing_keys else PARTIAL
    return block.mark._replace(replications=stop - block.replications.start, cover=cover)


def _rest(block: Block, marker: BlockMarker, taken: frozenset[str]) -> Block | None:
    if marker.is_due(block.series):
        return None
    fits = {each.key: each.fits for each in block.series.without_dropped().splittings}
    share_of_fits = sum(fits.get(key, 0) for key in taken) / sum(fits.values())
    share = 1 - share_of_fits * marker.replications / len(block.replications)
    return replace(block, previous=marker, share=max(share, _LEAST_SHARE))


def _copy(
    block: Block, marker: BlockMarker, givers: list[SourceBlock], routes: Routes, writer: Writer
) -> _Damage | None:
    """Write the block. If a source proves to be damaged, write nothing and say where."""
    result = BlockResult.empty(block)
    sums = result.tally
    steps = [(step, keys) for route, keys in routes.items() for step in route]
    steps.sort(key=lambda pair: pair[0].replications.start)
    for step, keys in steps:
        giver = givers[step.giver]
        if giver.source.series.shard:
            damaged = set(keys) - _read_values(giver.source, giver.marker)[1].keys()
            if damaged:
                return _Damage(step.giver, damaged)
            _add_values(block, giver, step.replications, keys, result)
        else:
            _add_sums(block.series, giver.sums, keys, sums)
        failures = [each for each in giver.sums.failures if each.splitting in keys]
        sums.failures += [each for each in failures if each.replication in step.replications]
    # Warnings are counted by whole blocks, so they go to the block that takes a giver's first replication.
    begun = {step.giver for step, _ in steps if step.replications.start == givers[step.giver].replications[0]}
    for giver in (givers[index] for index in begun):
        sums.warn(giver.sums.warnings)
        if giver.replications.start == block.replications.start:
            sums.fingerprints = giver.sums.fingerprints[:1]
    sums.failures = sorted(sums.failures, key=lambda each: each.replication)[:FAILURES_KEPT]
    write_block(writer, block.series, marker, result.files(block), sums)
    return None


def _add_sums(series: Series, theirs: BlockSums, keys: list[str], ours: BlockSums) -> None:
    """Add a source's sums. A term that they lack is one that these splittings do not have."""
    sums = by_name(theirs.sums[theirs.positions(keys)], theirs.rows, ours.rows)
    sums[:, ~np.isin(ours.rows, theirs.rows)] = 0
    rows = ours.positions(keys)
    ours.sums[rows] = merge(ours.sums[rows], sums, len(series.terms))


def _add_values(block: Block, giver: SourceBlock, span: range, keys: list[str], result: BlockResult) -> None:
    values, cells_by_key = _read_values(giver.source, giver.marker)
    cells = [cells_by_key[key] for key in keys]
    rows = result.tally.positions(keys)
    sums = result.tally.sums[rows]
    for first in span[::_AT_ONCE]:
        offset = first - giver.replications.start
        columns = slice(offset, offset + min(_AT_ONCE, span.stop - first))
        outcomes = Outcomes({name: np.ascontiguousarray(own[cells, columns]) for name, own in values.items()})
        accumulate(sums, block.series, outcomes, first)
        if result.values:
            result.values.place(rows, first - block.replications.start, outcomes)
    result.tally.sums[rows] = sums


@functools.lru_cache(maxsize=2)
def _read_values(source: SourceSeries, marker: BlockMarker) -> tuple[Outcomes, dict[str, int]]:
    """Read a block's values by (cell, replication), and find a sound cell for each splitting that has one."""
    sums = read_sums(source, marker)
    if sums is None:
        return Outcomes(), {}
    kept = read_kept(source.ledger.backend, source.series, marker, sums)
    return kept.values, kept.sound_cells(source.series)
