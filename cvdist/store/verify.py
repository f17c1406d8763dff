"""Checking every file of a store: that it is whole, and that it is the one which belongs in its place."""

import contextlib
from dataclasses import dataclass

from cvdist.errors import InputError, RunError
from cvdist.store.backends import Backend, StoreLike, backend_at
from cvdist.store.kept import read_kept
from cvdist.store.lease import holder, lease
from cvdist.store.ledger import BlockMarker, Ledger
from cvdist.store.manifest import ledger_of, outdated_files, read_manifest
from cvdist.store.records import Manifest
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


def verify(store: StoreLike) -> Verification:
    """Read the whole store. A damaged block loses its done mark, so that the next `run` redoes it.

    While another run holds the store, nothing is changed.
    """
    backend = backend_at(store)
    manifest, is_held = read_manifest(backend), bool(holder(backend))
    ledger, damaged, sound, total, unsound = (
        ledger_of(backend, manifest),
        [*outdated_files(backend, manifest)],
        0,
        0,
        [],
    )
    for series in (each for name, layout in manifest.experiments.items() for each in series_of(name, layout)):
        # An older mark is of a block that is due again, whose files may be newer than the mark.
        marks = [mark for mark in ledger.marks(series).values() if mark.is_due(series)]
        is_merged = len(marks) == series.blocks > 1 and not is_held
        if not ledger.tally(series, None) and (
            is_merged or backend.get(ledger.path(series, None)) is not None
        ):
            damaged.append(ledger.path(series, None))
        found = {mark: paths for mark in marks if (paths := _wrong_files(ledger, series, mark))}
        damaged += [path for paths in found.values() for path in paths]
        unsound += [(series, list(found))] if found else []
        sound, total = (
            sound + len(marks) - len(found),
            total + series.blocks + (series.is_running and len(marks) == series.blocks),
        )
    if unsound and not is_held:
        _unmark(backend, manifest, unsound)
    return Verification(damaged, sound, total)


def _wrong_files(ledger: Ledger, series: Series, mark: BlockMarker) -> list[str]:
    if (tally := ledger.tally(series, mark)) is None:
        return [ledger.path(series, mark)]
    if tally.digests or not series.shard:
        return [path for path, due in tally.digests.items() if digest(ledger.backend.get(path) or b"") != due]
    return read_kept(ledger.backend, series, mark, tally).wrong_files(series, mark.block)


def _unmark(backend: Backend, manifest: Manifest, unsound: list[tuple[Series, list[BlockMarker]]]) -> None:
    """A store that is read-only, or that a run has taken meanwhile, is left as it is."""
    with contextlib.suppress(InputError, RunError, OSError), lease(backend) as writer:
        if read_manifest(backend) == manifest:
            for series, marks in unsound:
                ledger_of(backend, manifest).unmark(writer, series, marks)
