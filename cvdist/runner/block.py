"""A worker's task: compute what one block lacks, write its chunks, and mark it done. It is safe to repeat."""

import hashlib
import itertools
import shlex
import traceback
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import NamedTuple, Self

import numpy as np

from cvdist.errors import InputError, RunError
from cvdist.runner.batches import Case, Simulated, simulated
from cvdist.runner.failures import BlockFailed, ExperimentStopped, stop_if_broken, stop_if_unlikely
from cvdist.simulation.failures import NON_FINITE
from cvdist.simulation.outputs import Outcomes
from cvdist.simulation.recipe import Recipe
from cvdist.store.backends import Backend, Writer
from cvdist.store.kept import read_kept
from cvdist.store.ledger import PARTIAL, BlockMarker, Ledger, write_block
from cvdist.store.series import Series
from cvdist.store.shards import empty_outcomes, shard_files
from cvdist.store.tally import FAILURES_KEPT, BlockSums, Failure, accumulate
from cvdist.study.values import label

_FINGERPRINTED = 32  # replications
_TRACEBACK_CHARACTERS = 8000


@dataclass(frozen=True, slots=True)
class Block:
    """Some consecutive replications of a series, with all that a worker needs to compute them."""

    case: Case  # with the splittings that the study asks for
    series: Series
    index: int
    canary: Case | None = None  # a replication that succeeded in the trial
    previous: BlockMarker | None = None  # from before an extension, or of a result that is to be mended
    retry: bool = False  # whether to redo the cells that have a failure
    share: float = 1.0  # of the block's cost that is left to pay
    held: dict[str, int] = field(default_factory=dict)  # see `narrowed`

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
    def computed_keys(self) -> frozenset[str]:
        """The splittings that it may compute. Any others only keep the values that they have."""
        return self.series.growing_keys & {each.key for each in self.case.batch.splittings}

    @property
    def replay_arguments(self) -> str:
        """Those of `cvdist replay STORE` for its first cell and replication."""
        series = self.series.without_dropped()
        cell = series.cells[0]
        words: list[object] = ["--experiment", series.experiment, "--scheme", cell.scheme]
        words += ["--n", series.n, "--gamma", cell.gamma]
        for key, value in series.coordinates.items():
            words += ["--at", f"{key}={label(value)}"]
        return shlex.join(map(str, [*words, "--replication", self.replications[0]]))

    def __str__(self) -> str:
        return f"{self.series}, replications {self.replications[0]} to {self.replications[-1]}"


class Piece(NamedTuple):
    """What was computed of a block. It has the whole block's shape, and is empty elsewhere."""

    tally: BlockSums
    values: Outcomes | None  # by (splitting, replication); None where only sums are kept

    @classmethod
    def empty(cls, block: Block) -> Self:
        series = block.series
        return cls(BlockSums.empty(series), empty_outcomes(series, block.index) if series.shard else None)

    def files(self, block: Block) -> dict[str, bytes]:
        return shard_files(block.series, block.index, self.values) if self.values else {}


class _Earlier(NamedTuple):
    """A block's earlier results, as far as its sums and values are there and agree."""

    held: dict[str, int]
    piece: Piece | None = None


def run_block(block: Block, writer: Writer) -> bool:
    """Compute a block and write it. Whether any replication succeeded is all that returns to the client."""
    earlier = _read_earlier(block, writer.backend)
    block = replace(block, held=earlier.held)
    return write_piece(block, compute_block(block), writer, earlier)


def narrowed(block: Block, backend: Backend) -> Block:
    """Fill in `held`: how many of the block's first replications each splitting need not compute again."""
    return replace(block, held=_read_earlier(block, backend).held)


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


def write_piece(block: Block, piece: Piece, writer: Writer, earlier: _Earlier | None = None) -> bool:
    """Join what was computed with the block's earlier results, and write that."""
    series = block.series
    ledger = Ledger(writer.backend)
    if series.stop and len(block.replications) < series.block_size:
        latest = ledger.marks(series).get(block.index)
        if latest and latest.version >= block.mark.version:  # a repeat, which a later look may have overtaken
            return True
    if piece.tally.failures and not piece.tally.succeeded.any():
        stop_if_unlikely(ledger.read(series).tally, piece.tally)
    if block.held:
        _add_earlier(block, piece, earlier or _read_earlier(block, writer.backend))
    # A cell that the study does not ask for is not computed even if it proves to be damaged.
    is_whole = piece.tally.having(len(block.replications)) >= series.growing_keys
    marker = block.mark if is_whole else block.mark._replace(cover=PARTIAL)
    write_block(writer, series, marker, piece.files(block), piece.tally)
    return bool(piece.tally.succeeded.any())


def _compute_piece(block: Block) -> Piece:
    """Compute each stretch of replications with the splittings that lack it."""
    piece = Piece.empty(block)
    starts = {key: block.held.get(key, 0) for key in block.computed_keys}
    for start, stop in itertools.pairwise(sorted({*starts.values(), len(block.replications)})):
        lacking = [each for each in block.case.batch.splittings if starts.get(each.key, stop) <= start]
        _compute_stretch(block, block.case.at(block.replications[start:stop]).only(*lacking), piece)
    return piece


def _compute_stretch(block: Block, case: Case, piece: Piece) -> None:
    series = block.series
    positions = piece.tally.positions([each.key for each in case.batch.splittings])
    rows = slice(None) if positions == list(range(len(series.splittings))) else positions
    sums = piece.tally.sums[rows]
    beginning: list[np.ndarray] = []  # the first splitting's first outcomes, by (output, replication)
    has_succeeded = False
    last_has_succeeded = True
    for found in simulated(case, series.seconds):
        outcomes = found.outcomes
        accumulate(sums, series, outcomes, found.replications.start)
        piece.tally.warn(found.warnings)
        _note_failures(piece.tally, case, found)
        has_succeeded = has_succeeded or bool(outcomes.selected.max() >= 0)
        last_has_succeeded = bool(outcomes.selected[:, -1].max() >= 0)
        if sum(each.shape[1] for each in beginning) < _FINGERPRINTED:
            beginning.append(np.stack([outcomes[name][0, :_FINGERPRINTED] for name in ("estimate", "risk")]))
        if piece.values:
            piece.values.place(rows, found.replications.start - block.replications.start, outcomes)
    piece.tally.sums[rows] = sums
    if not last_has_succeeded:
        stop_if_broken(block.canary, None if has_succeeded else case, piece.tally.failures[-1].traceback)
    first = np.hstack(beginning)[:, :_FINGERPRINTED]
    if case.recipe.code and not block.held and _cannot_recur(first):
        piece.tally.fingerprints = [hashlib.sha256(first.tobytes()).hexdigest()[:12]]


def _cannot_recur(outcomes: np.ndarray) -> bool:
    """Tell whether chance could not repeat these values. It can repeat a few simple fractions."""
    values = np.unique(outcomes[np.isfinite(outcomes)]).tolist()
    real = sum(abs(Fraction(each).limit_denominator(10**4) - each) > 1e-12 * abs(each) for each in values)
    return real >= 4 or np.unique(np.nan_to_num(outcomes), axis=1).shape[1] >= 16


def _note_failures(sums: BlockSums, case: Case, found: Simulated) -> None:
    room = FAILURES_KEPT - len(sums.failures)
    if not room or found.outcomes.selected.min() >= 0:
        return
    for column, row in np.argwhere(found.outcomes.selected.T < 0)[:room].tolist():
        replication = found.replications[column]
        text = found.tracebacks.get((row, replication), NON_FINITE)
        sums.failures.append(
            Failure(case.batch.splittings[row].key, replication, text[-_TRACEBACK_CHARACTERS:])
        )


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
        return _Earlier(held, Piece(sums, None))
    kept = read_kept(backend, series, marker, sums)
    sound = kept.sound_cells(series)
    cells = [sound.get(each.key, 0) for each in series.splittings]
    values = Outcomes({name: own[cells] for name, own in kept.values.items()})
    return _Earlier({key: count for key, count in held.items() if key in sound}, Piece(sums, values))


def _add_earlier(block: Block, piece: Piece, earlier: _Earlier) -> None:
    if earlier.piece is None or not earlier.held.items() >= block.held.items():
        raise BlockFailed("Their earlier results were damaged while they were being extended.")
    piece.tally.add(earlier.piece.tally, block.series, block.held)
    if not piece.values or not earlier.piece.values:
        return
    for count in set(block.held.values()):
        rows = [row for row, key in enumerate(piece.tally.splittings) if block.held.get(key) == count]
        values = {name: own[rows, :count] for name, own in earlier.piece.values.items()}
        piece.values.place(rows, 0, Outcomes(values))
