"""The summary: every statistic of every cell, and what follows from them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from cvdist.errors import InputError, unknown
from cvdist.kernels.moments import GROUPS
from cvdist.statistics import definitions, text
from cvdist.statistics.exact import splitting_mse
from cvdist.statistics.optimum import costs, ideal_cost, is_trusted, optimum_sets, paired_error
from cvdist.statistics.part import Part
from cvdist.statistics.versus import counterparts

SUFFIX = "_statistic"  # of a statistic's column, where a swept parameter has its name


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
    schemes: dict[str, dict[str, Any]] = field(default_factory=dict)  # each label's scheme and options
    values: dict[str, list[Any]] = field(default_factory=dict)  # of each swept dimension, as first asked for
    records: list[str] = field(default_factory=list)  # the names that the model records
    level: float = 0.95
    until: list[dict[str, Any]] = field(default_factory=list)  # each rule for stopping, with its "cap"


class Summary:
    """The statistics of a store.

    `table` has a row for each cell, and `experiments` describes each experiment. `summarize` makes one.
    """

    table: pd.DataFrame
    experiments: dict[str, About]

    def __init__(self, experiments: dict[str, About], parts: Iterable[Part]) -> None:
        self.experiments, abouts = experiments, experiments.values()
        records = dict.fromkeys(name for about in abouts for name in about.records)
        self._names = definitions.statistic_names(max(len(each.candidates) for each in abouts), records)
        self._swept = list(dict.fromkeys(key for about in abouts for key in about.swept))
        self._coordinates = ["experiment", "scheme", "n", "gamma", *self._swept, "gamma_effective"]
        built = [self._columns(part) for part in parts]
        columns = {key: _joined([each[key] for each in built]) for key in built[0]}
        statistics = [self.column(name) + end for name in self._names for end in ("", "_se")]
        shown = [*self._coordinates, "replications", "failed", "flags", *statistics]
        self.table = pd.DataFrame({key: columns.pop(key) for key in shown})
        self._hidden = columns  # by position in `table`

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        return "".join(grid.html() for grid in text.grids(self, self.table, compact=True))

    def text(
        self,
        format: str = "table",
        *,
        experiment: str | Sequence[str] | None = None,
        where: Mapping[str, Any] | None = None,
        statistic: str | Sequence[str] | None = None,
        optimum: str | None = None,
        versus: tuple[str, Any] | None = None,
        target_se: float | None = None,
    ) -> str:
        """What `cvdist summary` prints: a "table", "markdown" or "latex", all rounded, or "csv" or "json".

        `where` maps dimensions to a value or a list of values, and `versus` is a dimension and a value.
        """
        names = [statistic] if isinstance(statistic, str) else list(statistic or ())
        return text.text(self, format, names, where, experiment, optimum, versus, target_se)

    def column(self, statistic: str) -> str:
        """The statistic's column in `table`: its name, with "_statistic" where a swept parameter has that."""
        column = self._known(statistic)
        while column in self._swept or f"{column}_se" in self._swept:
            column += SUFFIX
        return column

    def statistic(self, statistic: str) -> pd.DataFrame:
        """`table` with one statistic only."""
        column = self.column(statistic)
        return self.table[[*self._coordinates, "replications", "failed", "flags", column, f"{column}_se"]]

    def optimum(self, statistic: str) -> pd.DataFrame:
        """A row for each distinct effective ratio of each curve, with `best`, `tied` and `near`.

        The index is that of `table`. `near` is missing for a risk whose model has no `best_risk`.
        """
        name, rows = self._known(statistic), self._distinct()
        kind, hidden = definitions.statistic(name).kind, self._hidden
        level = rows["experiment"].map({key: about.level for key, about in self.experiments.items()})
        cost, groups = costs(
            kind,
            rows[self.column(name)].to_numpy(),
            hidden["groups", name][rows.index],
            level.to_numpy(float),
        )
        trusted = is_trusted(rows["replications"].to_numpy(), rows["failed"].to_numpy())
        trusted = trusted & ~hidden["dominated", name][rows.index]
        floor = np.broadcast_to(ideal_cost(kind, hidden["best_risk"][rows.index]), cost.shape)
        sets = np.zeros((3, len(rows)), bool)
        for at in rows.groupby([hidden["_part"][rows.index], "scheme"]).indices.values():
            sets[:, at] = optimum_sets(cost[at], groups[at], floor[at[0]], trusted[at])
        near = pd.arrays.BooleanArray(sets[2], np.isnan(floor))
        return self.statistic(name).loc[rows.index].assign(best=sets[0], tied=sets[1], near=near)

    def difference(self, statistic: str, first: int, second: int) -> tuple[float, float]:
        """The statistic in row `first` of `table` less that in row `second`, and its standard error.

        Rows of one n share their random numbers, so their error is paired. Other rows are independent.
        """
        value, error = self._differences(
            statistic, *(self.table.index[[row]].to_numpy() for row in (first, second))
        )
        return float(value[0]), float(error[0])

    def versus(self, dimension: str, value: Any) -> pd.DataFrame:
        """`table` with each cell less its counterpart at that scheme, n, ratio or swept value.

        The errors are paired. Cells at that value, and those without a counterpart, are left out.
        """
        first, second = counterparts(self.table[self._coordinates[:-1]], dimension, value)
        changed: dict[str, Any] = {}
        for name in self._names:
            column = self.column(name)
            changed[column], changed[f"{column}_se"] = self._differences(name, first, second)
        flags = zip(*(self.table["flags"].to_numpy()[rows] for rows in (first, second)), strict=True)
        changed["flags"] = [
            ";".join(filter(None, dict.fromkeys(";".join(pair).split(";")))) for pair in flags
        ]
        return self.table.loc[first].assign(**changed)

    def dominated(self, statistic: str) -> pd.Series:
        """For each row: whether one replication carries over 10% of the sum, which spoils the error."""
        return pd.Series(self._hidden["dominated", self._known(statistic)])

    def replications_needed(self, statistic: str, se: float) -> pd.Series:
        """For each cell, how many replications would bring the statistic's standard error down to `se`."""
        if not 0 < se < np.inf:
            raise InputError(f"a wanted standard error must be greater than 0, not {se!r}.")
        factor = (self.table[f"{self.column(statistic)}_se"] / se) ** 2
        needed = np.ceil(self.table["replications"] * factor).clip(lower=2)
        return needed.where(needed < 2.0**62).astype("Int64").rename("replications_needed")

    def exact(self, statistic: str) -> pd.Series:
        """For each row, the exact value where a closed form is known, and otherwise NaN."""
        values = pd.Series(np.nan, self.table.index)
        for name, about in self.experiments.items():
            if (self._known(statistic), about.model, about.candidates) == ("mse", "location", ["full"]):
                rows = self.table[self.table["experiment"] == name]
                sigma = rows["sigma"] if "sigma" in about.swept else about.params.get("sigma", 1.0)
                unit = [splitting_mse(cell.splitting) for cell in self._hidden["_cell"][rows.index]]
                scale = pd.to_numeric(pd.Series(sigma, rows.index), errors="coerce")  # a label has no value
                values[rows.index] = np.array(unit) * scale**4
        return values

    def details(self) -> pd.DataFrame:
        """For each row: `n_test` or `folds`, `best_risk`, which is G*, and the `fits` of one candidate."""
        sizes = list[tuple[int | None, int | None]]()
        for name, cell in zip(self.table["experiment"], self._hidden["_cell"], strict=True):
            scheme = self.experiments[name].schemes.get(cell.scheme, {}).get("scheme", cell.scheme)
            each = cell.splitting
            if scheme == "kfold" or np.isnan(each.gamma_effective):
                sizes.append((None, each.size or None))
            else:
                sizes.append(
                    (int(each.gamma_effective * each.n + (1e-6 if scheme == "rolling" else 0.5)), None)
                )
        fits = [cell.splitting.fits for cell in self._hidden["_cell"]]
        table = pd.DataFrame(sizes, columns=["n_test", "folds"], dtype="Int64")
        return table.assign(best_risk=self._hidden["best_risk"], fits=fits)

    def _known(self, statistic: str) -> str:
        for name in (statistic, statistic.removesuffix(SUFFIX)):
            if name in self._names:
                return name
        raise InputError(unknown("statistic", statistic, self._names))

    @np.errstate(all="ignore")
    def _differences(
        self, statistic: str, first: np.ndarray, second: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        column, groups = self.column(statistic), self._hidden["groups", self._known(statistic)]
        n, value, se = (self.table[key].to_numpy() for key in ("n", column, f"{column}_se"))
        paired, apart = paired_error(groups[first], groups[second]), np.hypot(se[first], se[second])
        difference = value[first] - value[second]
        return difference, np.where(n[first] == n[second], paired, apart) + 0 * difference

    def _distinct(self) -> pd.DataFrame:
        """Of the cells that share their splits, the one whose ratio is closest to the effective one."""
        table = self.table.assign(_part=self._hidden["_part"])
        distance = (table["gamma"] - table["gamma_effective"]).abs()
        closest = table.loc[distance.sort_values(kind="stable").index]
        return closest.drop_duplicates(["_part", "scheme", "gamma_effective"]).sort_index()

    def _columns(self, part: Part) -> dict[Any, np.ndarray]:
        cells, found = part.cells, {name: part.values(name) for name in self._names}
        same = {"experiment": part.experiment, "n": cells[0].splitting.n, "best_risk": part.best_risk}
        same |= {key: part.point.get(key, np.nan) for key in self._swept}
        same["_part"] = repr((part.experiment, same["n"], part.point))
        columns: dict[Any, np.ndarray] = {
            key: np.full(len(cells), v, object if isinstance(v, str | bool) else None)
            for key, v in same.items()
        }
        for name, (value, se, dominated, _) in found.items():
            columns |= {self.column(name): value, f"{self.column(name)}_se": se}
            columns["dominated", name] = dominated
            columns["groups", name] = (
                _NO_GROUPS[: len(cells)] if np.isnan(value).all() else part.by_group(name)
            )
        return columns | {
            "_cell": np.fromiter(cells, object, len(cells)),
            "scheme": np.array([cell.scheme for cell in cells], object),
            "gamma": np.array([float(cell.gamma) for cell in cells]),
            "gamma_effective": np.array([cell.splitting.gamma_effective for cell in cells]),
            "replications": part.count,
            "failed": part.failed,
            "flags": part.flags(found),
        }


_NO_GROUPS = np.broadcast_to(np.nan, (10**9, GROUPS))  # an empty statistic takes no memory


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    if all(each.strides == (0, 0) for each in arrays):
        return _NO_GROUPS[: sum(map(len, arrays))]
    return np.concatenate(arrays)
