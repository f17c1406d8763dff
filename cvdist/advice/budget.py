"""Which ratios to try, and on how many replications, in the time that is allowed."""

import functools
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from cvdist.errors import InputError
from cvdist.models.population.model import Population
from cvdist.models.protocol import Batch
from cvdist.runner.batches import simulate_counting
from cvdist.runner.costs import seconds_of
from cvdist.study.cells import cells_at, splittings_of
from cvdist.study.schema import Experiment

if TYPE_CHECKING:
    from distributed import Client

UP_TO_HALF = ["loo", "1/20", "1/10", "1/5", "1/3", "2/5", "1/2"]
FINE = [*UP_TO_HALF, "3/5", "7/10", "4/5", "9/10"]
_COARSE = ["loo", "1/10", "1/5", "2/5", "3/5", "7/10"]
_GRIDS = (FINE, _COARSE, FINE[1:], _COARSE[1:])  # for estimators: the first that can be afforded is used
_FEWEST, _ENOUGH, _MOST = 32, 200, 10_000
_STARTING, _AROUND_THE_RUN = 4.0, 2.0  # seconds
_EFFICIENCY = 0.9  # writing, and workers that wait for the last block

Experiments = dict[str, dict[str, Any]]  # as in a study file


class Budget(NamedTuple):
    seconds: float
    started: float

    @property
    def spent(self) -> float:
        return time.monotonic() - self.started


def sized_study(
    experiments: Experiments, client: "Client", budget: Budget, replications: int | None
) -> dict[str, Any]:
    """The study. Experiments that name no ratios get the richest grid that leaves enough replications."""
    cores = max(sum(client.nthreads().values()), 1)
    # Timed on all workers at once: they may share cores, with each other and with other programs.
    trials = [client.submit(functools.partial(_costs, experiments), pure=False) for _ in range(cores)]
    costs = np.mean(client.gather(trials), axis=0).tolist()
    grid, count = (0, replications) if replications else _affordable(costs, cores, budget)
    return {
        "replications": count,
        # Under a second, and several for each core, so that the workers finish together.
        "block_size": max(min(int(0.7 / costs[grid]), -(-count // (4 * cores))), 1),
        "experiments": {name: {"gamma": _GRIDS[grid]} | each for name, each in experiments.items()},
    }


def _affordable(costs: Sequence[float], cores: int, budget: Budget) -> tuple[int, int]:
    """Which grid, and how many replications."""
    rates = [_EFFICIENCY * cores / cost for cost in costs]
    overhead = _AROUND_THE_RUN + 1.5 * costs[-1]  # the runner tries the model before it starts
    # A slow start must not spoil the advice: on a first run, much time goes to compiling.
    left = max(budget.seconds - budget.spent - overhead, budget.seconds / 4)
    counts = [int(left * rate) for rate in rates]
    grid = next((grid for grid, count in enumerate(counts) if count >= _ENOUGH), len(counts) - 1)
    if (least := overhead + _FEWEST / rates[grid]) + min(budget.spent, _STARTING) > budget.seconds:
        raise InputError(
            f"advice needs the workers' start, then at least {_FEWEST} tables at {costs[grid]:.2g} s each. "
            f"Allow --seconds {math.ceil(1.3 * (least + budget.spent) / 5) * 5} or more, or use fewer "
            "inputs or quicker estimators."
        )
    return grid, min(max(counts[grid], _FEWEST), _MOST)


def _costs(experiments: Experiments) -> list[float]:
    """Seconds for a replication of all the experiments, on each grid."""
    costs = []
    for each in experiments.values():
        model = Population(**each["params"], candidates=each["candidates"])
        batches = [_batch(each, gamma) for gamma in _GRIDS]
        with threadpool_limits(1):
            _require_a_fit(model, batches[-1])
            costs.append([seconds_of(model, batch) for batch in batches[: 1 if model.is_built_in else None]])
    return np.sum(costs, axis=0).tolist()


def _batch(experiment: dict[str, Any], gamma: list[str]) -> Batch:
    request = Experiment.model_validate({"replications": 1, "gamma": gamma} | experiment)
    return Batch(0, request.n[0], range(1), splittings_of(cells_at(request, request.n[0]).existing))


def _require_a_fit(model: Population, batch: Batch) -> None:
    found = simulate_counting(model, replace(batch, splittings=(batch.splittings[0].trimmed(1),)))
    for traceback in found.tracebacks.values():
        raise InputError(f"an estimator fails on data like the table's: {traceback.strip().splitlines()[-1]}")
