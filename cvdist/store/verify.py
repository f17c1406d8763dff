"""Checking every file of a store against its checksum."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cvdist.paths import resolved
from cvdist.store.backends.local import read_bytes
from cvdist.store.layout import Series
from cvdist.store.lease import holder
from cvdist.store.ledger import Ledger, mark_name, mark_path, merged_path, read_tally, unmark
from cvdist.store.manifest import StoreLike, read_manifest
from cvdist.store.metadata import outdated_files
from cvdist.store.shards import checksum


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
    """Read the whole store. A damaged block loses its done mark, so that the next `run` redoes it."""
    root = resolved(store)
    manifest, ledger = read_manifest(root), Ledger(root)
    damaged, sound, total = list(outdated_files(root, manifest)), 0, 0
    for name, layout in manifest.experiments.items():
        for series in layout.series(name):
            # An older mark is of a block that is due again, whose files may be newer than the mark.
            due = {mark_name(series, block) for block in range(series.blocks)}
            marks = sorted(due.intersection(ledger.marks(series)))
            damaged += _check_merged(root, series, complete=len(marks) == series.blocks)
            found = [_check_block(root, series, mark) for mark in marks]
            damaged += [path for paths in found for path in paths]
            sound, total = sound + found.count([]), total + series.blocks
    return Verification(damaged, sound, total)


def _check_block(root: Path, series: Series, mark: str) -> list[str]:
    path = mark_path(series, mark)
    if (tally := read_tally(root, path)) is None:
        damaged = [path]
    else:
        damaged = [
            file for file, due in tally.checksums.items() if checksum(read_bytes(root / file) or b"") != due
        ]
    if damaged:
        with contextlib.suppress(OSError):  # a read-only store can still be checked
            unmark(root, series, mark)
    return damaged


def _check_merged(root: Path, series: Series, complete: bool) -> Iterator[str]:
    path = merged_path(series)
    is_due = (root / path).exists() or (complete and series.blocks > 1 and not holder(root))
    if is_due and read_tally(root, path) is None:
        yield path
