"""Would more rows help? The error at other sizes, with what the table itself leaves unknown."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from cvdist.advice.budget import Experiment, Experiments, TriedWorkers
from cvdist.checks import whole
from cvdist.errors import InputError
from cvdist.sources.population.suitability import MAX_ROWS, MIN_ROWS

LEVEL = 0.95  # of the ranges
PAIRS = 6  # of halves of the table
WEIGHT = 4  # the whole table's replications, for one of each half

# The names of the experiments.
WHOLE = "sizes"
HALVES = "halves"

_MOST_SIZES = 12
_FEWEST_REPLICATIONS = 8  # of a half
_MOST_REPLICATIONS = 250


def checked_sizes(rows: int | Iterable[int] | str) -> list[int]:
    """Read the sizes from a number, a list, or text such as "200,500"."""
    listed: list[int | str]
    if isinstance(rows, str):
        listed = [int(each) if each.isdecimal() else each for each in rows.replace(",", " ").split()]
    else:
        listed = list(rows) if isinstance(rows, Iterable) else [rows]
    if len(listed) > _MOST_SIZES:
        raise InputError(f"rows lists {len(listed):,} sizes. Give at most {_MOST_SIZES}.")
    return [
        whole("each size in rows, written as in 200,500,2000,", each, MIN_ROWS, MAX_ROWS) for each in listed
    ]


def sized_experiments(
    experiment: Experiment, workers: TriedWorkers, seconds: float, replications: int | None
) -> tuple[Experiments, float]:
    """Return experiments on the table and its halves that take about `seconds`, and their expected time."""
    if replications:
        seconds_each = 0.0
        wanted = replications // WEIGHT
    else:
        seconds_each = workers.cost({WHOLE: experiment}) * (2 * PAIRS + WEIGHT) / workers.cores
        wanted = int(seconds / seconds_each)
    count = min(max(wanted, _FEWEST_REPLICATIONS), _MOST_REPLICATIONS)
    shared = experiment | {"block_size": count}
    experiments = {
        WHOLE: shared | {"replications": WEIGHT * count},
        HALVES: shared | {"replications": count, "sweep": {"half": list(range(1, 2 * PAIRS + 1))}},
    }
    return experiments, count * seconds_each


def by_size(table: pd.DataFrame, n: int) -> pd.DataFrame:
    """Give by rows the true `error`, its relative `change` from n rows, and the estimate's RMSE, `miss`.

    Each has a range, from `_low` to `_high`. `table` is the summary's, for the two experiments.
    """
    table = table.fillna({"half": 0})
    error = table.pivot(index="n", columns="half", values="risk_refit")
    squares = table.pivot(index="n", columns="half", values="mse_refit")
    change = (error - error.loc[n]) / error.loc[n].abs()
    found = pd.DataFrame(index=error.index.rename("rows"))
    for name, values in {"error": error, "change": change, "miss": np.sqrt(squares)}.items():
        found[name] = values[0]
        if name == "change" or (values <= 0).any(axis=None):
            low, high = _range(values.to_numpy())
        else:  # what is unknown of a loss is a factor
            low, high = np.exp(_range(np.log(values.to_numpy())))
        found[f"{name}_low"] = low
        found[f"{name}_high"] = high
    return found


def _range(values: np.ndarray) -> np.ndarray:
    """Give the range of each size's value. The axes are (size, population), with the whole table first.

    Two halves are independent, so a quarter of their squared difference estimates the variance of the whole
    table's figure. A bias of order 1/n is twice as large in a half, which shows that too.
    """
    own = values[:, 0]
    halves = np.ma.masked_invalid(values[:, 1:])
    variance = np.mean((halves[:, ::2] - halves[:, 1::2]) ** 2 / 4, axis=1)
    reach = stdtrit(PAIRS, (1 + LEVEL) / 2) * np.sqrt(variance + (halves.mean(axis=1) - own) ** 2)
    return own + np.outer([-1, 1], reach.filled(np.nan))
