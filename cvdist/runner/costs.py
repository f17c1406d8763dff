"""Trying a model before any work starts: does it ever succeed, and what does a replication cost?"""

import itertools
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cvdist.errors import InputError, RunError
from cvdist.kernels.moments import accumulate
from cvdist.models.protocol import Batch, Model
from cvdist.runner.block import NON_FINITE
from cvdist.runner.failures import FAILURES_TO_STOP
from cvdist.simulation.outcomes import batch_length, has_fast_path, simulate
from cvdist.simulation.recipe import Recipe
from cvdist.statistics.sums import empty_sums

_PATIENCE_SECONDS = 20
_LANES = 16  # a fast path may take as long for one replication as for this many


def require_a_success(recipe: Recipe, points: Sequence[dict[str, Any]], batches: Sequence[Batch]) -> None:
    """Raise if the model fails in every cell: at least once in each, and at least 100 times in all."""
    deadline, first = time.monotonic() + _PATIENCE_SECONDS, None
    for index in range(-(-FAILURES_TO_STOP // (len(points) * len(batches)))):
        for point, batch in itertools.product(points, batches):
            trial = replace(_trimmed(batch, 1, len(batch.splittings)), replications=range(index, index + 1))
            try:
                outcomes, tracebacks = simulate(recipe.build(point), trial)
            except InputError:
                raise
            except Exception as error:
                raise InputError(f"{recipe.model} cannot be run: {recipe.describe(error)}") from error
            if outcomes.selected.max() >= 0 or time.monotonic() > deadline:
                return
            first = first or next(iter(tracebacks.values()), None)
    raise RunError(f"{recipe.model} fails in every cell, so nothing was started.\n{first or NON_FINITE}")


def costs(models: Sequence[Model], batches: Sequence[Batch]) -> dict[int, float]:
    """Seconds a replication, by n: the models' mean, timed at up to five n and interpolated between."""
    timed = [batches[i] for i in np.unique(np.linspace(0, len(batches) - 1, 5).round().astype(int))]
    for model in models:
        _time(model, _trimmed(timed[0], 1, 8))  # loads or compiles the kernels
    seconds = [np.mean([_cost(model, batch) for model in models]) for batch in timed]
    sizes = [batch.n for batch in batches]
    between = np.interp(np.log(sizes), np.log([batch.n for batch in timed]), np.log(seconds))
    return {n: float(f"{cost:.3g}") for n, cost in zip(sizes, np.exp(between), strict=True)}


def _cost(model: Model, batch: Batch) -> float:
    longest = batch_length(model, batch.n, len(batch.splittings))
    if has_fast_path(model):
        wide = replace(batch, replications=range(min(_LANES, longest)))
        if _time(model, _trimmed(wide, 1, 2)) < len(wide) / 2 * _time(model, _trimmed(batch, 1, 2)):
            batch = wide
    seconds, is_whole = _batch_seconds(model, batch)
    kinds = {splitting.kind for splitting in batch.splittings}
    if not is_whole and has_fast_path(model) and len(kinds) > 1:  # one kind of split may cost n times another
        parts = (replace(batch, splittings=tuple(s for s in batch.splittings if s.kind == k)) for k in kinds)
        seconds = sum(_batch_seconds(model, part)[0] for part in parts)
    while is_whole and seconds < 0.01 and len(batch) < longest:
        batch = replace(batch, replications=range(4 * len(batch)))
        seconds = _time(model, batch)
    if is_whole and seconds < 0.1:
        seconds = min(seconds, _time(model, batch))
    return max(seconds / len(batch), 1e-8)


def _batch_seconds(model: Model, batch: Batch) -> tuple[float, bool]:
    """Time ever more of the splits, and scale up once that is slow. Also says whether all were timed."""
    trial = least = _trimmed(batch, 1, 2)
    seconds = setup = _time(model, least)
    for splits in (4**power for power in itertools.count(1)):
        if trial == batch:
            return seconds, True
        if seconds > min(max(4 * setup, 0.1), 5):
            break
        trial = _trimmed(batch, splits, 2 * splits)
        seconds = _time(model, trial)
    if seconds < 2 * setup or trial == least:
        return seconds * _fits(batch) / _fits(trial), False
    per_fit = (seconds - setup) / (_fits(trial) - _fits(least))
    return seconds + per_fit * (_fits(batch) - _fits(trial)), False


def _time(model: Model, batch: Batch) -> float:
    """A fast path is timed on the CPU, so that a busy login node does not matter. Other models may wait."""
    sums, clock = empty_sums(len(batch.splittings), len(model.candidates)), time.perf_counter
    if has_fast_path(model):
        _, clock = batch.table, time.process_time  # the table is made once for a whole block
    start = clock()
    accumulate(sums, *simulate(model, batch)[0], 0, 0.0)
    return clock() - start


def _trimmed(batch: Batch, splits: int, splittings: int) -> Batch:
    """The batch with only the first `splits` of at most `splittings` evenly spread splittings."""
    some = batch.splittings[:: -(-len(batch.splittings) // splittings)]
    return replace(batch, splittings=tuple(each._replace(splits=min(each.splits, splits)) for each in some))


def _fits(batch: Batch) -> int:
    return 1 + sum(splitting.splits for splitting in batch.splittings)
