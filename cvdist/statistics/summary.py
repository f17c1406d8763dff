"""The summary: every statistic of every cell, and what follows from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvdist.errors import InputError, unknown
from cvdist.kernels import moments as m
from cvdist.statistics import definitions
from cvdist.statistics.exact import splitting_mse
from cvdist.statistics.optimum import optimum_sets, paired_error
from cvdist.statistics.sums import pooled
from cvdist.study.cells import Cell


@dataclass(frozen=True)
class About:
    """What a summary knows of an experiment, besides its numbers."""

    model: str
    params: dict[str, Any]
    swept: list[str]
    candidates: list[str]  # labels, in the order of p_selected_0, p_selected_1, …
    permutations: int
    keep: str
    estimated: list[str]  # which of "risk" and "best_risk" are estimates rather than exact
    notes: list[str]


class Part(NamedTuple):
    """The cells of one experiment at one n and swept point, with a table of sums for each."""

    experiment: str
    point: dict[str, Any]  # by coordinate
    cells: Sequence[Cell]
    sums: np.ndarray
    best_risk: float
    true_index: int | None


class Summary:
    """The statistics of a store.

    `table` has a row for each cell, and `experiments` describes each experiment. `summarize` makes one.
    """

    table: pd.DataFrame
    experiments: dict[str, About]

    def __init__(self, experiments: dict[str, About], parts: Iterable[Part]) -> None:
        self.experiments = experiments
        self._names = definitions.statistic_names(max(len(each.candidates) for each in experiments.values()))
        swept = list(dict.fromkeys(key for about in experiments.values() for key in about.swept))
        self._coordinates = ["experiment", "scheme", "n", "gamma", *swept, "gamma_effective"]
        built = [_columns(part, self._names, swept) for part in parts]
        columns = {key: np.concatenate([each[key] for each in built]) for key in built[0]}
        statistics = [column for name in self._names for column in (name, f"{name}_se")]
        shown = [*self._coordinates, "replications", "failed", "flags", *statistics]
        self.table = pd.DataFrame({key: columns.pop(key) for key in shown})
        self._hidden = columns  # by position in `table`

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str | None:
        return self.table._repr_html_()

    def statistic(self, statistic: str) -> pd.DataFrame:
        """`table` with one statistic only."""
        counts = ["replications", "failed", "flags"]
        return self.table[[*self._coordinates, *counts, self._known(statistic), f"{statistic}_se"]]

    def optimum(self, statistic: str) -> pd.DataFrame:
        """A row for each distinct effective ratio of each curve, with `best`, `tied` and `near`.

        The index is that of `table`. `near` is missing for a risk whose model has no `best_risk`.
        """
        kind = definitions.statistic(self._known(statistic)).kind
        sign = -1 if kind == "probability" else 1
        rows = self._distinct()
        cost = sign * rows[statistic].to_numpy()
        groups, trusted = (
            self._hidden["groups", statistic][rows.index],
            ~self.dominated(statistic)[rows.index],
        )
        floors = {"risk": self._hidden["best_risk"][rows.index], "mse": 0.0, "probability": -1.0}
        floor = np.broadcast_to(floors[kind], cost.shape)
        sets = np.zeros((3, len(rows)), bool)
        for at in rows.groupby([self._hidden["_part"][rows.index], "scheme"]).indices.values():
            sets[:, at] = optimum_sets(cost[at], groups[at], floor[at[0]], trusted.to_numpy()[at])
        near = pd.arrays.BooleanArray(sets[2], np.isnan(floor))
        return self.statistic(statistic).loc[rows.index].assign(best=sets[0], tied=sets[1], near=near)

    def difference(self, statistic: str, first: int, second: int) -> tuple[float, float]:
        """The statistic in row `first` of `table` less that in row `second`, and its standard error.

        Rows of one n share their random numbers, so their error is paired. Other rows are independent.
        """
        a, b = self.table.loc[first], self.table.loc[second]
        groups = self._hidden["groups", self._known(statistic)]
        if a["n"] == b["n"]:
            error = paired_error(groups[first], groups[second])[0]
        else:
            error = np.hypot(a[f"{statistic}_se"], b[f"{statistic}_se"])
        return float(a[statistic] - b[statistic]), float(error)

    def dominated(self, statistic: str) -> pd.Series:
        """For each row: whether one replication carries over 10% of the sum, which spoils the error."""
        return pd.Series(self._hidden["dominated", self._known(statistic)])

    def replications_needed(self, statistic: str, se: float) -> pd.Series:
        """For each cell, how many replications would bring the statistic's standard error down to `se`."""
        if not 0 < se < np.inf:
            raise InputError(f"a wanted standard error must be greater than 0, not {se!r}.")
        rows = self.statistic(statistic)
        needed = np.ceil(rows["replications"] * (rows[f"{statistic}_se"] / se) ** 2).clip(lower=2)
        return needed.where(needed < 2.0**62).astype("Int64").rename("replications_needed")

    def exact(self, statistic: str) -> pd.Series:
        """For each row, the exact value where a closed form is known, and otherwise NaN."""
        values = pd.Series(np.nan, self.table.index)
        for name, about in self.experiments.items():
            if (self._known(statistic), about.model, about.candidates) == ("mse", "location", ["full"]):
                rows = self.table[self.table["experiment"] == name]
                sigma = rows["sigma"] if "sigma" in about.swept else about.params.get("sigma", 1.0)
                unit = [splitting_mse(cell.splitting) for cell in self._hidden["_cell"][rows.index]]
                values[rows.index] = np.array(unit) * np.asarray(sigma, float) ** 4
        return values

    def details(self) -> pd.DataFrame:
        """For each row: `n_test` (hold-out, permutation), `folds` (K-fold), and `best_risk`, which is G*."""
        cells = self._hidden["_cell"]
        n_test = [
            None if c.scheme == "kfold" else round(c.splitting.gamma_effective * c.splitting.n) for c in cells
        ]
        folds = [c.splitting.size if c.scheme == "kfold" else None for c in cells]
        sizes = pd.DataFrame({"n_test": n_test, "folds": folds}, dtype="Int64")
        return sizes.assign(best_risk=self._hidden["best_risk"])

    def _known(self, statistic: str) -> str:
        if statistic not in self._names:
            raise InputError(unknown("statistic", statistic, self._names))
        return statistic

    def _distinct(self) -> pd.DataFrame:
        """Of the cells that share their splits, the one whose ratio is closest to the effective one."""
        table = self.table.assign(_part=self._hidden["_part"])
        distance = (table["gamma"] - table["gamma_effective"]).abs()
        closest = table.loc[distance.sort_values(kind="stable").index]
        return closest.drop_duplicates(["_part", "scheme", "gamma_effective"]).sort_index()


@np.errstate(all="ignore")
def _columns(part: Part, names: list[str], swept: list[str]) -> dict[Any, np.ndarray]:
    is_holdout = np.array([[cell.scheme == "holdout"] for cell in part.cells])
    grouped, whole = (
        definitions.Moments(sums, is_holdout, part.best_risk, part.true_index)
        for sums in (part.sums, pooled(part.sums))
    )
    count, failed = (whole.sums[:, row, 0].astype(np.int64) for row in (m.COUNT, m.FAILED))
    columns = _coordinates(part, swept) | {"replications": count, "failed": failed}
    flags = [["failed"] if each else [] for each in failed]
    for name in names:
        compute = definitions.statistic(name).compute
        value, se, dominated = (array[:, 0] for array in compute(whole))
        dominated = dominated & (count >= definitions.DOMINANT_FROM)
        columns |= {name: value, f"{name}_se": se, ("dominated", name): dominated}
        columns["groups", name] = compute(grouped).value
        for row in np.flatnonzero(dominated):
            flags[row].append(f"dominated:{name}")
    return columns | {"flags": np.array([";".join(each) for each in flags], object)}


def _coordinates(part: Part, swept: list[str]) -> dict[Any, np.ndarray]:
    cells = part.cells
    same = {"experiment": part.experiment, "n": cells[0].splitting.n, "best_risk": part.best_risk}
    same |= {key: part.point.get(key, np.nan) for key in swept}
    same["_part"] = repr((part.experiment, same["n"], part.point))
    return {
        **{
            key: np.full(len(cells), v, object if isinstance(v, str | bool) else None)
            for key, v in same.items()
        },
        "_cell": np.fromiter(cells, object, len(cells)),
        "scheme": np.array([cell.scheme for cell in cells], object),
        "gamma": np.array([float(cell.gamma) for cell in cells]),
        "gamma_effective": np.array([cell.splitting.gamma_effective for cell in cells]),
    }
