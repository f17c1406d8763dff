"""The task: compute what one block lacks, write its chunks, and mark it done. It is safe to repeat."""

import hashlib
import shlex
import traceback
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cvdist.errors import InputError, RunError
from cvdist.runner.batches import Case, Simulated, simulated
from cvdist.runner.failures import BlockFailed, ExperimentStopped, stop_if_broken, stop_if_unlikely
from cvdist.simulation.outcomes import NON_FINITE
from cvdist.simulation.outputs import Outcomes
from cvdist.simulation.recipe import Recipe
from cvdist.store.backends import Backend, Writer
from cvdist.store.kept import read_kept
from cvdist.store.ledger import BlockMarker, Ledger, write_block
from cvdist.store.series import Series
from cvdist.store.shards import empty_outcomes, shard_files
from cvdist.store.tally import FAILURES_KEPT, Failure, Tally, accumulate
from cvdist.study.values import label

_FINGERPRINTED = 32


@dataclass(frozen=True, slots=True)
class Block:
    case: Case  # with a splitting for each of the series'
    series: Series
    index: int
    canary: Case | None = None  # a replication that succeeded in the trial
    previous: BlockMarker | None = None  # from before an extension, or of a result that is to be mended
    retry: bool = False  # whether to redo the cells that have a failure
    share: float = 1.0  # of the block's cost that is left to pay
    held: frozenset[str] = frozenset()  # the splittings whose earlier results stand; `narrowed` finds them

    @property
    def recipe(self) -> Recipe:
        return self.case.recipe

    @property
    def replications(self) -> range:
        return self.series.block(self.index)

    @property
    def seconds(self) -> float:
        return self.share * self.series.seconds * len(self.replications)

    @property
    def mark(self) -> BlockMarker:
        version = self.previous.version + 1 if self.previous else 0
        return BlockMarker(self.index, len(self.replications), self.series.cover, version)

    @property
    def key(self) -> str:
        return f"{self.series.experiment}/{self.mark.name(self.series)}"

    @property
    def replay_arguments(self) -> str:
        """Those of `cvdist replay STORE` for its first cell and replication."""
        series, cell = self.series, self.series.cells[0]
        words: list[object] = ["--experiment", series.experiment, "--scheme", cell.scheme]
        words += ["--n", series.n, "--gamma", cell.gamma]
        words += [
            word for key, value in series.coordinates.items() for word in ("--at", f"{key}={label(value)}")
        ]
        return shlex.join(map(str, [*words, "--replication", self.replications[0]]))

    def __str__(self) -> str:
        return f"{self.series}, replications {self.replications[0]} to {self.replications[-1]}"


class Piece(NamedTuple):
    """What was computed of a block. It has the whole block's shape, and is empty elsewhere."""

    tally: Tally
    values: Outcomes | None  # None where only sums are kept


class _Earlier(NamedTuple):
    """The splittings whose earlier sums and values are there and agree, with those sums and values."""

    held: frozenset[str] = frozenset()
    tally: Tally | None = None
    values: Outcomes | None = None


def run_block(block: Block, writer: Writer) -> bool:
    """Whether any replication succeeded is all that returns to the client."""
    earlier = _earlier(block, writer.backend)
    block = replace(block, held=earlier.held)
    return write_piece(block, compute_block(block), writer, earlier)


def narrowed(block: Block, backend: Backend) -> Block:
    """The block, knowing which earlier results it need not compute again."""
    return replace(block, held=_earlier(block, backend).held)


def compute_block(block: Block) -> Piece:
    """Compute what a block lacks. An error here says nothing of the store, or of other blocks."""
    try:
        return _compute_piece(block)
    except (ExperimentStopped, MemoryError):
        raise
    except (InputError, RunError) as error:
        raise BlockFailed(str(error)) from None
    except (Exception, SystemExit):
        raise BlockFailed(traceback.format_exc()) from None


def _compute_piece(block: Block) -> Piece:
    series, everything = block.series, block.replications
    piece = Piece(Tally.empty(series), empty_outcomes(series, block.index) if series.shard else None)
    done = block.previous.replications if block.previous and block.held else 0
    new = [row for row, key in enumerate(piece.tally.splittings) if key not in block.held]
    for rows, replications in (
        (new, everything[:done]),
        ([*range(len(series.splittings))], everything[done:]),
    ):
        if rows and replications:
            _compute(block, rows, replications, piece)
    return piece


def write_piece(block: Block, piece: Piece, writer: Writer, earlier: _Earlier | None = None) -> bool:
    series, (tally, values), ledger = block.series, piece, Ledger(writer.backend)
    if series.stop and len(block.replications) < series.block_size:
        latest = ledger.marks(series).get(block.index)
        if latest and latest.version >= block.mark.version:  # a repeat, which a later look may have overtaken
            return True
    if tally.failures and not tally.succeeded.any():
        stop_if_unlikely(ledger.read(series).tally, tally)
    if block.held:
        _add_earlier(block, piece, earlier or _earlier(block, writer.backend))
    write_block(writer, series, block.mark, shard_files(series, block.index, values) if values else {}, tally)
    return bool(tally.succeeded.any())


def _compute(block: Block, rows: list[int], replications: range, piece: Piece) -> None:
    series, (tally, values), last = block.series, piece, None
    case = block.case.at(replications).only(*(block.case.batch.splittings[row] for row in rows))
    at: list[int] | slice = slice(None) if len(rows) == len(series.splittings) else rows
    sums, first, has_succeeded = tally.sums[at], list[np.ndarray](), False
    for last in simulated(case, series.seconds):
        accumulate(sums, series, last.outcomes, last.replications.start)
        tally.warn(last.warnings)
        _note_failures(tally, case, last)
        has_succeeded = has_succeeded or bool(last.outcomes.selected.max() >= 0)
        if sum(each.shape[1] for each in first) < _FINGERPRINTED:
            first.append(np.stack([last.outcomes[name][0, :_FINGERPRINTED] for name in ("estimate", "risk")]))
        if values:
            values.place(at, last.replications.start - block.replications.start, last.outcomes)
    tally.sums[at] = sums
    if last and last.outcomes.selected[:, -1].max() < 0:
        stop_if_broken(block.canary, None if has_succeeded else case, tally.failures[-1].traceback)
    outcomes = np.hstack(first)[:, :_FINGERPRINTED]
    if case.recipe.code and not block.held and _cannot_recur(outcomes):
        tally.fingerprints = [hashlib.sha256(outcomes.tobytes()).hexdigest()[:12]]


def _cannot_recur(outcomes: np.ndarray) -> bool:
    """By chance. A few error rates can, since they are fractions with small denominators."""
    values = np.unique(outcomes[np.isfinite(outcomes)]).tolist()
    real = sum(abs(Fraction(each).limit_denominator(10**4) - each) > 1e-12 * abs(each) for each in values)
    return real >= 4 or np.unique(np.nan_to_num(outcomes), axis=1).shape[1] >= 16


def _note_failures(tally: Tally, case: Case, found: Simulated) -> None:
    room = FAILURES_KEPT - len(tally.failures)
    if room and found.outcomes.selected.min() < 0:
        for r, s in np.argwhere(found.outcomes.selected.T < 0)[:room].tolist():
            index = found.replications[r]
            text = found.tracebacks.get((s, index), NON_FINITE)
            tally.failures.append(Failure(case.batch.splittings[s].key, index, text[-8000:]))


def _earlier(block: Block, backend: Backend) -> _Earlier:
    series, mark = block.series, block.previous
    if (
        not mark
        or mark.replications > len(block.replications)
        or not (tally := Ledger(backend).tally(series, mark))
    ):
        return _Earlier()
    keys = {
        key
        for key, failed in zip(tally.splittings, tally.failed, strict=True)
        if not (block.retry and failed)
    }
    if not series.shard:
        return _Earlier(frozenset(keys), tally)
    kept = read_kept(backend, series, mark, tally)
    cells = {key: cell for key, cell in kept.sound_cells(series).items() if key in keys}
    order = [cells.get(each.key, 0) for each in series.splittings]
    return _Earlier(
        frozenset(cells), tally, Outcomes({name: own[order] for name, own in kept.values.items()})
    )


def _add_earlier(block: Block, piece: Piece, earlier: _Earlier) -> None:
    held, tally, values = earlier
    if not tally or not held >= block.held:
        raise BlockFailed("Their earlier results were damaged while they were being extended.")
    piece.tally.add(tally, block.series, block.held)
    if piece.values and values:
        rows = [row for row, key in enumerate(piece.tally.splittings) if key in block.held]
        piece.values.place(rows, 0, Outcomes({name: own[rows] for name, own in values.items()}))
