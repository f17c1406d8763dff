"""A block, which is the unit of work and of storage, and what is computed of it."""

import shlex
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from cvdist.runner.cases import Case
from cvdist.simulation.outputs import Outcomes
from cvdist.simulation.recipe import Recipe
from cvdist.store.ledger import BlockMarker
from cvdist.store.series import Series
from cvdist.store.shards import empty_outcomes, shard_files
from cvdist.store.tally import BlockSums
from cvdist.study.values import label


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
    held: dict[str, int] = field(default_factory=dict)  # how many replications of each splitting are stored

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
        """The arguments of `cvdist replay STORE` for the block's first cell and replication."""
        series = self.series.without_dropped()
        cell = series.cells[0]
        words: list[object] = ["--experiment", series.experiment, "--scheme", cell.scheme]
        words += ["--n", series.n, "--gamma", cell.gamma]
        for key, value in series.coordinates.items():
            words += ["--at", f"{key}={label(value)}"]
        return shlex.join(map(str, [*words, "--replication", self.replications[0]]))

    def with_recipe(self, recipe: Recipe) -> "Block":
        canary = replace(self.canary, recipe=recipe) if self.canary else None
        return replace(self, case=replace(self.case, recipe=recipe), canary=canary)

    def lacking(self, replication: int) -> frozenset[str]:
        """Give the keys of the splittings that it must compute in a replication."""
        if replication not in self.replications:
            return frozenset()
        offset = replication - self.replications.start
        return frozenset(key for key in self.computed_keys if self.held.get(key, 0) <= offset)

    def __str__(self) -> str:
        return f"{self.series}, replications {self.replications[0]} to {self.replications[-1]}"


class BlockResult(NamedTuple):
    """What was computed of a block. It has the whole block's shape, and is empty elsewhere."""

    tally: BlockSums
    values: Outcomes | None  # by (splitting, replication); None where only sums are kept

    @classmethod
    def empty(cls, block: Block) -> Self:
        series = block.series
        return cls(BlockSums.empty(series), empty_outcomes(series, block.index) if series.shard else None)

    def files(self, block: Block) -> dict[str, bytes]:
        return shard_files(block.series, block.index, self.values) if self.values else {}
