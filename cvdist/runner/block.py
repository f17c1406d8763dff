"""The task: compute one block, write its chunks, and mark it done. It is safe to repeat."""

import functools
from dataclasses import dataclass

import numpy as np
from threadpoolctl import ThreadpoolController

from cvdist.errors import RunError
from cvdist.kernels.moments import accumulate
from cvdist.models.protocol import Batch, parts
from cvdist.simulation.outcomes import Outcomes, batch_length, simulate
from cvdist.simulation.plain import Tracebacks
from cvdist.simulation.recipe import Recipe
from cvdist.store.backends.local import Writer
from cvdist.store.layout import Series
from cvdist.store.ledger import FAILURES_KEPT, Failure, Tally, write_block
from cvdist.store.shards import empty_outcomes, shard_files

NON_FINITE = "A loss or a risk was not finite.\n"


@dataclass(frozen=True, slots=True)
class Block:
    recipe: Recipe
    seed: int
    shuffle: bool
    series: Series
    index: int
    must_succeed: bool = False  # whether its series has done so well that only a new fault can fail it whole

    @property
    def replications(self) -> range:
        return self.series.block(self.index)

    @property
    def seconds(self) -> float:
        return self.series.seconds * len(self.replications)

    def __str__(self) -> str:
        return f"{self.series}, replications {self.replications[0]} to {self.replications[-1]}"


def run_block(block: Block, writer: Writer) -> bool:
    """Whether any replication succeeded is all that returns to the client."""
    series = block.series
    tally, kept = Tally.empty(series), empty_outcomes(series, block.index) if series.shard else None
    model = block.recipe.build(series.point)
    whole = Batch(block.seed, series.n, block.replications, series.splittings, block.shuffle)
    with _thread_pools(block.recipe.model).limit(limits=1):
        for batch in parts(whole, batch_length(model, series.n, len(series.splittings))):
            outcomes, tracebacks = simulate(model, batch)
            accumulate(tally.sums, *outcomes, batch.replications.start, series.best_risk)
            _note_failures(tally, batch, outcomes, tracebacks)
            start = batch.replications.start - block.replications.start
            for values, part in zip(kept or (), outcomes, strict=False):
                values[:, start : start + len(batch)] = part
    if block.must_succeed and not tally.succeeded.any():
        raise RunError(f"a model that worked before now fails in every cell.\n{tally.failures[0].traceback}")
    write_block(writer, series, block.index, shard_files(series, block.index, kept) if kept else {}, tally)
    return bool(tally.succeeded.any())


@functools.cache
def _thread_pools(model: str) -> ThreadpoolController:
    """Looked up once for each model, which may have loaded libraries of its own."""
    return ThreadpoolController()


def _note_failures(tally: Tally, batch: Batch, outcomes: Outcomes, tracebacks: Tracebacks) -> None:
    room = FAILURES_KEPT - len(tally.failures)
    if room and outcomes.selected.min() < 0:
        for r, s in np.argwhere(outcomes.selected.T < 0)[:room].tolist():
            index = batch.replications[r]
            text = tracebacks.get((s, index), NON_FINITE)
            tally.failures.append(Failure(batch.splittings[s].key, index, text[-8000:]))
