"""Would more rows help? The error at other sizes, with what the table itself leaves unknown."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from cvdist.advice.budget import Experiments, TriedWorkers
from cvdist.errors import InputError
from cvdist.models.checks import whole
from cvdist.models.population.suitability import MAX_ROWS, MIN_ROWS

PAIRS, LEVEL = 6, 0.95  # of halves; of the ranges
WHOLE, HALVES = "sizes", "halves"  # the experiments
_MOST_SIZES = 12
WEIGHT = 4  # the whole table's replications, for one of each half
_FEWEST, _MOST = 8, 250  # replications of a half


def checked_sizes(rows: Any) -> list[int]:
    """From a number, a list, or text such as "200,500"."""
    if isinstance(rows, str):
        rows = [int(each) if each.isdecimal() else each for each in rows.replace(",", " ").split()]
    listed = list(rows) if np.iterable(rows) else [rows]
    if len(listed) > _MOST_SIZES:
        raise InputError(f"rows lists {len(listed):,} sizes. Give at most {_MOST_SIZES}.")
    return [
        whole("each size in rows, written as in 200,500,2000,", each, MIN_ROWS, MAX_ROWS) for each in listed
    ]


def sized_experiments(
    experiment: dict[str, Any], workers: TriedWorkers, seconds: float, replications: int | None
) -> tuple[Experiments, float]:
    """The experiments that take about `seconds`, and how long they should really take."""
    each = 0.0 if replications else workers.cost({WHOLE: experiment}) * (2 * PAIRS + WEIGHT) / workers.cores
    count = int(np.clip(replications // WEIGHT if replications else seconds / each, _FEWEST, _MOST))
    shared, halves = experiment | {"block_size": count}, {"half": [*range(1, 2 * PAIRS + 1)]}
    whole_table = shared | {"replications": WEIGHT * count}
    return {WHOLE: whole_table, HALVES: shared | {"replications": count, "sweep": halves}}, count * each


def by_size(table: pd.DataFrame, n: int) -> pd.DataFrame:
    """By rows: the true `error`, its relative `change` from n rows, and the estimate's typical `miss`.

    Each has a range, from `_low` to `_high`. `table` is the summary's, for the two experiments.
    """
    table = table.fillna({"half": 0})
    error, squares = (table.pivot(index="n", columns="half", values=v) for v in ("risk_refit", "mse_refit"))
    change = (error - error.loc[n]) / error.loc[n].abs()
    found = pd.DataFrame(index=error.index.rename("rows"))
    for name, values in {"error": error, "change": change, "miss": np.sqrt(squares)}.items():
        found[name] = values[0]
        if name == "change" or (values <= 0).any(axis=None):
            low, high = _range(values.to_numpy())
        else:  # what is unknown of a loss is a factor
            low, high = np.exp(_range(np.log(values.to_numpy())))
        found[f"{name}_low"], found[f"{name}_high"] = low, high
    return found


def _range(values: np.ndarray) -> np.ndarray:
    """From values (size, population): the whole table's, and then each pair of halves'.

    Two halves are independent, so a quarter of their squared difference estimates the variance of the whole
    table's figure. A bias of order 1/n is twice as large in a half, which shows that too.
    """
    own, halves = values[:, 0], np.ma.masked_invalid(values[:, 1:])
    variance = np.mean((halves[:, ::2] - halves[:, 1::2]) ** 2 / 4, axis=1)
    reach = stdtrit(PAIRS, (1 + LEVEL) / 2) * np.sqrt(variance + (halves.mean(axis=1) - own) ** 2)
    return own + np.outer([-1, 1], reach.filled(np.nan))
