"""The blocks that a store lacks of an experiment: those that are planned, less those that are finished."""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace

from cvdist.errors import InputError
from cvdist.runner import sizes
from cvdist.runner.block import Block
from cvdist.runner.cases import Case
from cvdist.runner.failures import has_only_failed, stop_if_repeating
from cvdist.runner.work.request import Request
from cvdist.runner.work.todo import ExperimentWork
from cvdist.store.backends import Backend
from cvdist.store.ledger import Ledger, SeriesState
from cvdist.store.records import Layout
from cvdist.store.series import series_of
from cvdist.store.tally import BlockSums

_LEAST_SHARE = 0.01  # of a block's cost, for reading and writing it again


def missing_work(
    name: str, request: Request, layout: Layout, retry_failed: bool, canary: Case | None = None
) -> ExperimentWork:
    """Find the blocks to compute, once the store has `layout`."""
    series = {each.position: each for each in series_of(name, layout) if each.position in request.series}
    total = sum(each.blocks for each in series.values())
    if total > sizes.MAX_BLOCKS:
        raise InputError(
            f"{total:,} blocks are past the limit of {sizes.MAX_BLOCKS:,}. Raise block_size, in a new store."
        )
    records = tuple(layout.facts.records)
    cases = {
        position: replace(wanted.case, batch=replace(wanted.case.batch, records=records))
        for position, wanted in request.series.items()
    }
    ledger = request.stored.ledger if request.stored else None
    retry = retry_failed or (ledger is not None and has_only_failed(map(ledger.read, series.values())))
    blocks = []
    is_tidy = True
    for position, each in series.items():
        state = ledger.read(each) if ledger else SeriesState(each, BlockSums.empty(each), {}, [], [], True)
        stop_if_repeating(state)
        failing = set(state.tally.failing) if retry else set()
        again = {index for index, marker in state.marks.items() if marker.name(each) in failing}
        blocks += blocks_of(state, cases[position], canary, _missing(request, state, ledger), again)
        is_tidy &= state.is_merged and not state.superseded and not each.is_running
    # Every series gets its first block early, so that a partial store shows whole curves.
    blocks.sort(key=lambda block: (block.index, -block.seconds))
    return ExperimentWork(series, cases, blocks, canary, is_tidy)


def blocks_of(
    state: SeriesState, case: Case, canary: Case | None, missing: Iterable[int], again: Collection[int] = ()
) -> list[Block]:
    """Make some blocks of a series. Those in `again` redo their failures."""
    indices = sorted({*missing, *again})
    share = 1.0 if again else _share_left(state, case, indices)
    return [
        Block(case, state.series, index, canary, state.marks.get(index), index in again, share)
        for index in indices
    ]


def unwritten(backend: Backend, blocks: list[Block]) -> list[Block]:
    """Pick the blocks whose markers are not in the store."""
    ledger = Ledger(backend)
    series = {id(block.series): block.series for block in blocks}
    markers = {identity: ledger.marks(each) for identity, each in series.items()}

    def is_written(block: Block) -> bool:
        marker = markers[id(block.series)].get(block.index)
        return marker is not None and marker.version >= block.mark.version

    return [block for block in blocks if not is_written(block)]


def _missing(request: Request, state: SeriesState, ledger: Ledger | None) -> set[int]:
    series = state.series
    missing = set(state.missing)
    if ledger:
        missing.update(ledger.without_values(series))
    if series.stop or request.series[series.position].has_new_cells:
        return missing
    # Later blocks are left to the request that asked for them.
    asked = math.ceil(request.experiment.replications / series.block_size)
    return {index for index in missing if index < asked or index in state.marks}


def _share_left(state: SeriesState, case: Case, indices: list[int]) -> float:
    """Give the share of some blocks' fits that the store does not hold."""
    series = state.series
    if not indices or not state.tally.marks:
        return 1.0
    asked = {each.key for each in case.batch.splittings}
    splittings = [each for each in series.splittings if each.key in asked]
    done = state.tally.counts
    fits_left = sum(each.fits * (series.replications - done[each.key]) for each in splittings)
    fits = sum(each.fits for each in splittings) * sum(len(series.block(index)) for index in indices)
    return min(max(fits_left / max(fits, 1), _LEAST_SHARE), 1.0)
