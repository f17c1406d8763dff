"""What the statistics ask of a series' kept replications."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

MOST_VALUES = 2**20  # of one output, in memory at once


class UnreadableError(Exception):
    """Replications that a series has finished are missing or damaged."""


class Replications(Protocol):
    """Reads the kept replications of a series' cells, a span at a time."""

    @property
    def block_size(self) -> int:
        """The length of span that is read without waste."""

    @property
    def stop(self) -> int:
        """One past the last finished replication."""

    def read(
        self, cells: Sequence[int], span: range, only: Collection[str] | None = None
    ) -> dict[str, np.ndarray]:
        """Give outputs by (cell, replication). `selected` is −1 where one failed or is unfinished."""


@dataclass(frozen=True)
class InMemory:
    """Replications that are in no store, such as a pilot's."""

    outputs: Mapping[str, np.ndarray]  # by (cell, replication)
    block_size: int = 4096

    @property
    def stop(self) -> int:
        return self.outputs["selected"].shape[1]

    def read(
        self, cells: Sequence[int], span: range, only: Collection[str] | None = None
    ) -> dict[str, np.ndarray]:
        return {
            name: self.outputs[name][list(cells), span.start : span.stop] for name in only or self.outputs
        }


def shared_spans(*readers: Replications) -> list[range]:
    """Cut the replications that all the readers reach into spans that are read without waste."""
    step = max(reader.block_size for reader in readers)
    stop = min(reader.stop for reader in readers)
    return [range(start, min(start + step, stop)) for start in range(0, stop, step)]


def output_of(reader: Replications, output: str, cells: np.ndarray, span: range) -> np.ndarray:
    """Read one output by (cell, replication). It is NaN where a replication failed or is unfinished."""
    outputs = reader.read(cells.tolist(), span, only=[output, "selected"])
    return np.where(outputs["selected"] < 0, np.nan, outputs[output])
