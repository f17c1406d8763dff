"""A worker's task: read what some blocks have, compute the rest, and write them. It is safe to repeat."""

from dataclasses import replace
from typing import NamedTuple

from cvdist.runner.block import Block, BlockResult
from cvdist.runner.bundle import Bundle
from cvdist.runner.computing import compute
from cvdist.runner.failures import BlockFailed, stop_if_unlikely
from cvdist.simulation.outputs import Outcomes
from cvdist.store.backends import Backend, Writer
from cvdist.store.kept import read_kept
from cvdist.store.ledger import PARTIAL, Ledger, write_block


class _Earlier(NamedTuple):
    """A block's earlier results, as far as its sums and values are there and agree."""

    held: dict[str, int]
    result: BlockResult | None = None


def run_bundle(bundle: Bundle, writer: Writer) -> bool:
    """Compute a bundle and write it. Whether any replication succeeded is all that returns to the client."""
    earlier = [_read_earlier(block, writer.backend) for block in bundle.blocks]
    blocks = tuple(replace(block, held=each.held) for block, each in zip(bundle.blocks, earlier, strict=True))
    results = compute(Bundle(blocks))
    succeeded = [_write_result(*each, writer) for each in zip(blocks, results, earlier, strict=True)]
    return any(succeeded)


def narrowed(bundle: Bundle, backend: Backend) -> Bundle:
    """Tell each block what the store holds of it, for a worker that cannot read that itself."""
    return Bundle(tuple(replace(each, held=_read_earlier(each, backend).held) for each in bundle.blocks))


def write_results(bundle: Bundle, results: list[BlockResult], writer: Writer) -> bool:
    """Write what such a worker has handed back. Gives what `run_bundle` does."""
    succeeded = []
    for block, result in zip(bundle.blocks, results, strict=True):
        earlier = _read_earlier(block, writer.backend) if block.held else _Earlier({})
        succeeded.append(_write_result(block, result, earlier, writer))
    return any(succeeded)


def _write_result(block: Block, result: BlockResult, earlier: _Earlier, writer: Writer) -> bool:
    """Join what was computed with the block's earlier results, and write that."""
    series = block.series
    ledger = Ledger(writer.backend)
    if series.stop and len(block.replications) < series.block_size:
        latest = ledger.marks(series).get(block.index)
        if latest and latest.version >= block.mark.version:  # a repeat, which a later look may have overtaken
            return True
    if result.tally.failures and not result.tally.succeeded.any():
        stop_if_unlikely(ledger.read(series).tally, result.tally)
    if block.held:
        _add_earlier(block, result, earlier)
    # A cell that the study does not ask for is not computed even if it proves to be damaged.
    is_whole = result.tally.having(len(block.replications)) >= series.growing_keys
    marker = block.mark if is_whole else block.mark._replace(cover=PARTIAL)
    write_block(writer, series, marker, result.files(block), result.tally)
    return bool(result.tally.succeeded.any())


def _read_earlier(block: Block, backend: Backend) -> _Earlier:
    series = block.series
    marker = block.previous
    if marker is None or marker.replications > len(block.replications):
        return _Earlier({})
    sums = Ledger(backend).tally(series, marker)
    if sums is None:
        return _Earlier({})
    held = {key: count for key, count in sums.counts.items() if count}
    if block.retry:
        failing = {key for key, failed in zip(sums.splittings, sums.failed, strict=True) if failed}
        redone = failing & block.computed_keys
        held = {key: count for key, count in held.items() if key not in redone}
    if not series.shard:
        return _Earlier(held, BlockResult(sums, None))
    kept = read_kept(backend, series, marker, sums)
    sound = kept.sound_cells(series)
    cells = [sound.get(each.key, 0) for each in series.splittings]
    values = Outcomes({name: own[cells] for name, own in kept.values.items()})
    return _Earlier({key: count for key, count in held.items() if key in sound}, BlockResult(sums, values))


def _add_earlier(block: Block, result: BlockResult, earlier: _Earlier) -> None:
    if earlier.result is None or not earlier.held.items() >= block.held.items():
        raise BlockFailed("Their earlier results were damaged while they were being extended.")
    result.tally.add(earlier.result.tally, block.series, block.held)
    if not result.values or not earlier.result.values:
        return
    for count in set(block.held.values()):
        rows = [row for row, key in enumerate(result.tally.splittings) if block.held.get(key) == count]
        values = {name: own[rows, :count] for name, own in earlier.result.values.items()}
        result.values.place(rows, 0, Outcomes(values))
