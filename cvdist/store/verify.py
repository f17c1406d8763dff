"""Checking every file of a store: that it is whole, and that it is the one which belongs in its place."""

import contextlib
from dataclasses import dataclass, field

from cvdist.errors import InputError, RunError
from cvdist.store.backends import Backend, StoreLike, backend_at
from cvdist.store.kept import read_kept
from cvdist.store.lease import holder, lease
from cvdist.store.ledger import BlockMarker, Ledger
from cvdist.store.manifest import ledger_of, outdated_files, read_manifest
from cvdist.store.records import COPIES, Manifest
from cvdist.store.series import Series, series_of
from cvdist.store.shards import digest


@dataclass(frozen=True)
class Verification:
    damaged: list[str]  # files that are corrupt or missing, relative to the store
    blocks_sound: int
    blocks_total: int

    @property
    def ok(self) -> bool:
        """Whether the store is both undamaged and complete."""
        return not self.damaged and self.blocks_sound == self.blocks_total


@dataclass(frozen=True)
class _DamagedBlock:
    series: Series
    mark: BlockMarker
    files: list[str]


@dataclass
class _Inspection:
    """What one pass over a store found."""

    manifest: Manifest
    is_held: bool  # whether a run may have been writing meanwhile
    damaged: list[str] = field(default_factory=list)
    damaged_blocks: list[_DamagedBlock] = field(default_factory=list)
    blocks_sound: int = 0
    blocks_total: int = 0


def verify(store: StoreLike) -> Verification:
    """Read the whole store. A damaged block loses its done mark, so that the next `run` redoes it.

    While another run holds the store, nothing is changed.
    """
    backend = backend_at(store)
    sound_marks: set[str] = set()
    latest = _inspect(backend, sound_marks)
    damaged = latest.damaged
    # A file that a run is replacing looks wrong for a moment. Damage is what two passes in a row find,
    # under one manifest.
    while damaged:
        earlier = latest
        latest = _inspect(backend, sound_marks)
        if latest.manifest != earlier.manifest:
            damaged = latest.damaged
            continue
        suspects = set(earlier.damaged)
        damaged = [path for path in latest.damaged if path in suspects]
        break
    confirmed = set(damaged)
    blocks = [block for block in latest.damaged_blocks if confirmed.intersection(block.files)]
    if blocks and not latest.is_held:
        _unmark(backend, latest.manifest, blocks)
    return Verification(damaged, latest.blocks_sound, latest.blocks_total)


def _inspect(backend: Backend, sound_marks: set[str]) -> _Inspection:
    """Pass over the store once. Blocks in `sound_marks` are skipped, and sound ones are added to it."""
    manifest = read_manifest(backend)
    found = _Inspection(manifest, is_held=holder(backend) is not None)
    outdated = outdated_files(backend, manifest)
    # A run that changes the metadata replaces the manifest's second copy last.
    is_changing = found.is_held and COPIES[1] in outdated
    if not is_changing:
        found.damaged += outdated
    ledger = ledger_of(backend, manifest)
    for name, layout in manifest.experiments.items():
        for series in series_of(name, layout):
            _inspect_series(ledger, series, found, sound_marks)
    return found


def _inspect_series(ledger: Ledger, series: Series, found: _Inspection, sound_marks: set[str]) -> None:
    # An older mark is of a block that is due again, whose files may be newer than the mark.
    marks = [mark for mark in ledger.marks(series).values() if mark.is_due(series)]
    is_finished = len(marks) == series.blocks
    found.blocks_total += series.blocks
    if is_finished and series.is_running:
        found.blocks_total += 1  # `until` has yet to judge it

    merged = ledger.path(series, None)
    must_be_merged = is_finished and series.blocks > 1 and not found.is_held
    if not ledger.tally(series, None) and (must_be_merged or ledger.backend.get(merged) is not None):
        found.damaged.append(merged)

    for mark in marks:
        path = ledger.path(series, mark)
        files = [] if path in sound_marks else _wrong_files(ledger, series, mark)
        if not files:
            sound_marks.add(path)
            found.blocks_sound += 1
        elif not (found.is_held and _may_be_retried(ledger, series, mark)):
            found.damaged += files
            found.damaged_blocks.append(_DamagedBlock(series, mark, files))


def _wrong_files(ledger: Ledger, series: Series, mark: BlockMarker) -> list[str]:
    tally = ledger.tally(series, mark)
    if tally is None:
        return [ledger.path(series, mark)]
    if tally.digests or not series.shard:
        return [path for path, due in tally.digests.items() if digest(ledger.backend.get(path) or b"") != due]
    return read_kept(ledger.backend, series, mark, tally).wrong_files(series, mark.block)


def _may_be_retried(ledger: Ledger, series: Series, mark: BlockMarker) -> bool:
    """Tell whether a block has failures, so that `--retry-failed` replaces its files before its mark."""
    tally = ledger.tally(series, mark)
    return tally is not None and bool(tally.failed.any())


def _unmark(backend: Backend, manifest: Manifest, blocks: list[_DamagedBlock]) -> None:
    """Have the blocks redone, unless the store is read-only or a run has taken it meanwhile."""
    with contextlib.suppress(InputError, RunError, OSError), lease(backend) as writer:
        if read_manifest(backend) == manifest:
            ledger = ledger_of(backend, manifest)
            for block in blocks:
                ledger.unmark(writer, block.series, [block.mark])
