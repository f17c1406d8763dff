"""What a replication costs, from timing a few of its splits."""

import itertools
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cvdist.kernels.moments import accumulate
from cvdist.models.batch import Batch
from cvdist.models.model import Model, Path
from cvdist.runner.cases import Case, simulate_with_warnings
from cvdist.schemes.splitting import Splitting, shared_fits
from cvdist.simulation.simulate import batch_length
from cvdist.statistics.sums import empty_sums

_LANES = 16  # a fast path may take as long for one replication as for this many
_GUESSED_SECONDS_A_FIT = 1e-3


def guess(case: Case) -> float:
    return min(_GUESSED_SECONDS_A_FIT * _fits(case.batch), case.timeout or np.inf)


def seconds_by_n(cases: Sequence[Case]) -> dict[int, float]:
    """Estimate a replication's seconds at each n: the cases' mean, timed at up to five n and interpolated."""
    sizes = sorted({case.batch.n for case in cases})
    timed = [sizes[i] for i in np.unique(np.linspace(0, len(sizes) - 1, 5).round().astype(int))]
    seconds = [
        np.mean([seconds_of(case.build(), case.batch) for case in cases if case.batch.n == n]) for n in timed
    ]
    between = np.interp(np.log(sizes), np.log(timed), np.log(seconds))
    return {n: float(f"{cost:.3g}") for n, cost in zip(sizes, np.exp(between), strict=True)}


def seconds_of(model: Model, batch: Batch) -> float:
    """Time one replication of the batch's splittings, on one core of this machine."""
    paths: dict[Path, list[Splitting]] = {}
    for each in batch.splittings:
        paths.setdefault(model.path(each, bool(batch.inner)), []).append(each)
    one = replace(batch, replications=range(1))
    return sum(_path_seconds(model, replace(one, splittings=tuple(some))) for some in paths.values())


def _path_seconds(model: Model, batch: Batch) -> float:
    longest = batch_length(model, batch.n, len(batch.splittings))
    is_fast = _is_fast(model, batch)
    kinds = {splitting.shared.kind: splitting for splitting in batch.splittings}
    _time(model, _trimmed(replace(batch, splittings=tuple(kinds.values())), 1, 20))  # imports, or compiles
    if is_fast:
        wide = replace(batch, replications=range(min(_LANES, longest)))
        if _time(model, _trimmed(wide, 1, 2)) < len(wide) / 2 * _time(model, _trimmed(batch, 1, 2)):
            batch = wide
    seconds, is_whole = _batch_seconds(model, batch)
    if not is_whole and is_fast and len(kinds) > 1:  # one kind of split may cost n times another
        parts = (tuple(s for s in batch.splittings if s.shared.kind == kind) for kind in kinds)
        seconds = sum(_batch_seconds(model, replace(batch, splittings=part))[0] for part in parts)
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
    if seconds < 2 * setup or _fits(trial) <= _fits(least):
        return seconds * _fits(batch) / _fits(trial), False
    per_fit = (seconds - setup) / (_fits(trial) - _fits(least))
    return seconds + per_fit * (_fits(batch) - _fits(trial)), False


def _is_fast(model: Model, batch: Batch) -> bool:
    return model.path(batch.splittings[0], bool(batch.inner)) is not Path.PLAIN


def _time(model: Model, batch: Batch) -> float:
    """A fast path is timed on the CPU, so that a busy login node does not matter. Other models may wait."""
    sums = empty_sums(len(batch.splittings), len(model.learners))
    clock = time.process_time if _is_fast(model, batch) else time.perf_counter
    if model.path(batch.splittings[0], bool(batch.inner)) is Path.FUSED:
        _ = batch.table  # it is made once for a whole block
    start = clock()
    found = simulate_with_warnings(model, batch).outcomes
    accumulate(sums, found.estimate, found.risk, found.risk_refit, found.selected, 0, 0.0)
    return clock() - start


def _trimmed(batch: Batch, splits: int, splittings: int) -> Batch:
    """The batch with only the first `splits` of at most `splittings` evenly spread splittings."""
    some = batch.splittings[:: -(-len(batch.splittings) // splittings)]
    return replace(batch, splittings=tuple(each.trimmed(splits) for each in some))


def _fits(batch: Batch) -> int:
    return 1 + shared_fits(batch.splittings)
