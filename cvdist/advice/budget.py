"""Which splits to try, and on how many replications, in the time that is allowed."""

import functools
import math
import re
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from cvdist.advice.splits import FIXED, GRIDS, LEAN, SplitGrid
from cvdist.errors import InputError
from cvdist.learners.engines import COMPILED, SCIKIT_LEARN
from cvdist.models.batch import Batch
from cvdist.models.model import Model
from cvdist.runner.cases import simulate_with_warnings
from cvdist.runner.costs import seconds_of
from cvdist.schemes.holdout import Holdout
from cvdist.simulation.engine_check import MOST_REPLICATIONS, engine_check
from cvdist.study.cells import cells_at, splittings_of
from cvdist.study.load import load_study

if TYPE_CHECKING:
    from distributed import Client

# Numbers of replications.
_FEWEST = 32
_ENOUGH = 200  # to keep every family of splits
_PRECISE = 2000  # to keep long repeats and fine ratios
_MOST = 10_000

_SECONDS_TO_START = 4.0
_SECONDS_AROUND_THE_RUN = 2.0
_SECONDS_A_BLOCK = 2.0  # of the budget, of which about half goes to simulating
_EFFICIENCY = 0.9  # writing, and workers that wait for the last block
_DEARER = 1.4  # the least factor between the costs of two grids

# The largest blocks where nothing is timed.
_COMPILED_BLOCK = 128
_PLAIN_BLOCK = 8

Experiment = dict[str, Any]  # as in a study file
Experiments = dict[str, Experiment]
_Result = TypeVar("_Result")


class Budget(NamedTuple):
    """The time that the advice may take in all."""

    seconds: float
    started: float
    reserved: float = 0.0  # for other work in the same run

    @property
    def spent(self) -> float:
        return time.monotonic() - self.started


class TriedWorkers(NamedTuple):
    """A client's workers, once they have tried the estimators."""

    client: "Client"
    engine: str  # the one that the run will choose

    @classmethod
    def tried(cls, client: "Client", experiments: Experiments) -> "TriedWorkers":
        return cls(client, _on_each(client, functools.partial(_engine, experiments))[0])

    @property
    def cores(self) -> int:
        return _cores(self.client)

    def cost(self, experiments: Experiments) -> float:
        """Time a replication in seconds, on all workers at once, since they may share cores."""
        return float(np.mean(_on_each(self.client, functools.partial(_cost, experiments, self.engine))))


def sized(
    on: Callable[[SplitGrid], Experiments], workers: TriedWorkers, budget: Budget, replications: int | None
) -> Experiments:
    """Return the experiments on the richest grid that leaves enough replications."""
    if replications:
        is_compiled = workers.engine == COMPILED
        grid = FIXED if is_compiled else FIXED + 1
        count = replications
        size = min(math.ceil(count / workers.cores), _COMPILED_BLOCK if is_compiled else _PLAIN_BLOCK)
    else:
        cost = functools.cache(lambda grid: workers.cost(on(GRIDS[grid])))
        grid, count = _affordable(cost, workers.cores, budget)
        size = math.ceil(count / (workers.cores * budget.seconds / _SECONDS_A_BLOCK))
    return {
        name: each | {"replications": count, "block_size": size} for name, each in on(GRIDS[grid]).items()
    }


def model_of(experiment: Experiment) -> Model:
    recipe = load_study({"experiments": {"advice": experiment}}, 1).recipes["advice"]
    return recipe.build({})


def _affordable(cost: Callable[[int], float], cores: int, budget: Budget) -> tuple[int, int]:
    """Choose a grid and a number of replications. Timing takes time too, so it starts from the leanest."""
    grid = len(GRIDS) - 1
    overhead = _SECONDS_AROUND_THE_RUN + budget.reserved + 4 * cost(grid)  # the runner times the model again

    def count(grid: int) -> int:
        rate = _EFFICIENCY * cores / cost(grid)
        # A slow start must not spoil the advice: on a first run, much time goes to compiling.
        return int(rate * max(budget.seconds - budget.spent - overhead, budget.seconds / 4))

    least = overhead + _FEWEST * cost(grid) / (_EFFICIENCY * cores)
    if least + min(budget.spent, _SECONDS_TO_START) > budget.seconds:
        raise InputError(
            f"advice needs the workers' start, then at least {_FEWEST} tables at {cost(grid):.2g} s each. "
            f"Allow --seconds {math.ceil(1.3 * (least + budget.spent) / 5) * 5} or more, or use fewer "
            "inputs or quicker estimators."
        )
    while grid:
        wanted = _ENOUGH if grid > LEAN else _PRECISE
        if count(grid) < _DEARER * wanted or count(grid - 1) < wanted:
            break
        grid -= 1
    return grid, min(max(count(grid), _FEWEST), _MOST)


def _cores(client: "Client") -> int:
    return max(sum(client.nthreads().values()), 1)


def _on_each(client: "Client", work: Callable[[], _Result]) -> list[_Result]:
    return list(client.gather([client.submit(work, pure=False) for _ in range(_cores(client))]))


def _engine(experiments: Experiments) -> str:
    """Try the estimators on one hold-out, and return the engine that the run will choose."""
    engines: set[str] = set()
    for experiment in experiments.values():
        model = model_of(experiment)
        (batch,) = _batches(experiment)
        holdout = Holdout(batch.n, max(batch.n // 5, 1), 1)
        with threadpool_limits(1):
            tried = simulate_with_warnings(model, replace(batch, splittings=(holdout,)))
            for traceback in tried.tracebacks.values():
                errors = re.findall(r"^[\w.]+(?:Error|Exception): .*", traceback, re.MULTILINE)
                if errors:
                    raise InputError(f"an estimator fails on data like the table's: {errors[-1]}")
            if engine_check(model, replace(batch, replications=range(MOST_REPLICATIONS))):
                return SCIKIT_LEARN
        engines.update(model.engines)
    return COMPILED if COMPILED in engines else SCIKIT_LEARN


def _cost(experiments: Experiments, engine: str) -> float:
    """Time one replication of all the experiments, in seconds on the clock."""
    total = 0.0
    for experiment in experiments.values():
        model = model_of(experiment | {"engine": engine})
        batches = _batches(experiment)
        with threadpool_limits(1):
            clock_start = time.perf_counter()
            cpu_start = time.process_time()
            seconds = sum(seconds_of(model, batch) for batch in batches)
            slowdown = (time.perf_counter() - clock_start) / max(time.process_time() - cpu_start, 1e-3)
        if model.is_compiled:  # its estimate is CPU time, and leaves out the wait for a core
            seconds *= max(slowdown, 1)
        total += seconds
    return total


def _batches(experiment: Experiment) -> list[Batch]:
    (request,) = load_study({"experiments": {"advice": experiment}}, 1).experiments.values()
    return [Batch(0, n, range(1), splittings_of(cells_at(request, n).existing)) for n in request.n]
