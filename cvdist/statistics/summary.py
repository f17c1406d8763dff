"""The summary: every statistic of every cell, and what follows from them."""

import functools
import html
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvdist import words
from cvdist.errors import InputError, printable
from cvdist.statistics import definitions, printout
from cvdist.statistics.about import About
from cvdist.statistics.distributions import NOT_KEPT, distribution_of
from cvdist.statistics.exact import splitting_mse
from cvdist.statistics.pairs import Pairs
from cvdist.statistics.part import Part
from cvdist.statistics.rows import Rows
from cvdist.statistics.text import Listing, Reasons, Request
from cvdist.statistics.verdict import Entrant, Verdict, judge
from cvdist.statistics.versus import chosen, conditions, counterparts
from cvdist.study.cells import Cell

__all__ = ["About", "Difference", "Summary"]

log = logging.getLogger(__name__)

SUFFIX = "_statistic"  # of a statistic's column, where a swept parameter has its name
_PAIRS_KEPT = 256  # single pairs of cells, so that a page need not read their replications for each statistic


class Difference(NamedTuple):
    """A statistic in one cell less that in another."""

    value: float
    se: float
    first: float  # the first cell's own value, on the replications that are compared
    second: float
    replications: int  # how many those are
    reason: str | None  # why two cells that both have a value cannot be compared


class Summary:
    """The statistics of a store.

    `table` has a row for each cell, and `experiments` describes each experiment. `notices` says what a reader
    must know first: that the store is incomplete, or that stored values are wrong. `summarize` makes one.
    """

    table: pd.DataFrame
    experiments: dict[str, About]
    notices: list[str]

    def __init__(
        self, experiments: dict[str, About], parts: Iterable[Part], notices: Sequence[str] = ()
    ) -> None:
        self.experiments = experiments
        self.notices = list(notices)
        abouts = experiments.values()
        self._records = list(dict.fromkeys(name for about in abouts for name in about.records))
        self._candidates = max(len(about.candidates) for about in abouts)
        self._names = definitions.statistic_names(self._candidates, self._records)
        self._swept = list(dict.fromkeys(key for about in abouts for key in about.swept))
        self._dimensions = ["experiment", "scheme", "n", "gamma", *self._swept]
        self._parts = list(parts)
        self._rows = Rows(self._parts)
        self._kept_pairs: dict[tuple[int, int], Pairs] = {}
        built = [self._columns(part) for part in self._parts]
        self.table = pd.DataFrame({key: np.concatenate([each[key] for each in built]) for key in built[0]})

    def __repr__(self) -> str:
        return "\n\n".join([*map(printable, self.notices), repr(self.table)])

    def _repr_html_(self) -> str:
        notices = [f"<p><strong>{html.escape(printable(notice))}</strong></p>" for notice in self.notices]
        grids = printout.grids_of(self._listing(self.table, Request("table", []), {}))
        return "".join([*notices, *(grid.html() for grid in grids)])

    def text(
        self,
        format: str = "table",
        *,
        experiment: str | Sequence[str] | None = None,
        where: Mapping[str, object] | None = None,
        statistic: str | Sequence[str] | None = None,
        optimum: str | None = None,
        versus: tuple[str, object] | None = None,
        target_se: float | None = None,
        across: str | None = None,
    ) -> str:
        """Return what `cvdist summary` prints: a rounded "table", "markdown" or "latex", or "csv" or "json".

        `where` maps dimensions to a value or a list of values, and `versus` is a dimension and a value.
        `across` is a dimension whose values become the columns.
        What a format has no place for, such as why a value is missing, is logged as a warning.
        """
        names = [statistic] if isinstance(statistic, str) else list(statistic or ())
        Request(format, names, optimum, versus, target_se, across).check()
        if not names and (optimum or target_se is not None):
            names = [optimum or "mse"]
        names = list(dict.fromkeys(map(self._known, names)))
        optimum = self._known(optimum) if optimum else None

        # The slice is taken last, so that it neither moves an optimum nor loses a counterpart.
        table, uncompared = self._versus(*versus, names) if versus else (self._table_with(names), {})
        if names:
            table = table[[*table.loc[:, :"flags"], *self._with_errors(names)]]  # type: ignore[misc]
        if optimum:
            sets, uncompared[optimum] = self._optimum(optimum)
            table = table.join(sets, how="inner")
        if target_se is not None:
            table = table.join(self.replications_needed(optimum or names[0], target_se))
        table = table[chosen(self._coordinates(), conditions(experiment, where))[table.index]]
        if table.empty:
            raise InputError("no row is left: --versus omits its own value, and --optimum repeated ratios.")
        self._check_kept(names, table["experiment"].unique())

        self._warn_of_absent(names, table.index)
        request = Request(format, names, optimum, versus, target_se, across)
        return printout.text_of(self._listing(table, request, uncompared), self.notices)

    def column(self, statistic: str) -> str:
        """Name the statistic's column in `table`. "_statistic" is added if a parameter has that name."""
        column = self._known(statistic)
        while column in self._swept or f"{column}_se" in self._swept:
            column += SUFFIX
        return column

    def statistic(self, statistic: str) -> pd.DataFrame:
        """Return `table` with only one statistic.

        It may also be one that `table` lacks, since it is read from the replications: "median(risk_refit)",
        "quantile(estimate, 0.2)" or "share(risk_refit, 0.85, 1.15)".
        """
        columns = [*self._dimensions, "gamma_effective", "replications", "failed", "flags"]
        return self._table_with([self._known(statistic)])[[*columns, *self._with_errors([statistic])]]

    def values(self, statistic: str, rows: Iterable[int]) -> pd.DataFrame:
        """The `value`, `se` and `why_empty` of some rows of `table`. No other series is read."""
        name = self._known(statistic)
        found = {}
        for row in rows:
            part = self._parts[self._rows.part_of[row]]
            cell = self._rows.cell_of[row]
            found[row] = (part.values(name).value[cell], part.values(name).se[cell], part.reasons(name)[cell])
        return pd.DataFrame(found.values(), list(found), ["value", "se", "why_empty"])

    def why_empty(self, statistic: str) -> pd.Series:
        """Say for each row why the statistic has no right value there, with the remedy; otherwise None."""
        name = self._known(statistic)
        return pd.Series([reason for part in self._parts for reason in part.reasons(name)], dtype=object)

    def ideal(self, statistic: str) -> pd.Series:
        """Give each row's best value: −inf where low is best, inf where high is, or else a target."""
        name = self._known(statistic)
        ideals = [part.ideal(name, self.experiments[part.experiment].level) for part in self._parts]
        return pd.Series(np.array(ideals)[self._rows.part_of])

    def metrics(self) -> pd.Series:
        """Give the `words` and the `ideal` of each row's metric or loss, or None where that has no name."""
        return pd.Series([part.metric for part in self._parts for _ in part.cells], dtype=object)

    def optimum(self, statistic: str) -> pd.DataFrame:
        """A row for each distinct effective ratio of each curve, with `best`, `tied` and `near`.

        The index is that of `table`. `near` is missing for a risk whose model has no `best_risk`. Both `tied`
        and `near` are missing for a cell that cannot be compared with the best; `why_unknown` then says why.
        """
        sets, reasons = self._optimum(self._known(statistic))
        if reasons.notna().any():
            sets = sets.assign(why_unknown=reasons)
        return self.statistic(statistic).join(sets, how="inner")

    def verdict(self, statistic: str, rows: Iterable[int]) -> Verdict:
        """Judge which of some rows of `table` is best by the statistic, and how each of the others stands.

        Only rows that share their data and their metric are ranked.
        """
        entrants = {
            int(row): Entrant(self._parts[self._rows.part_of[row]], self._rows.cell_of[row]) for row in rows
        }
        abouts = [self.experiments[entrant.part.experiment] for entrant in entrants.values()]
        level = min((about.level for about in abouts), default=np.nan)
        return judge(self._known(statistic), entrants, level, any(about.compare for about in abouts))

    def difference(self, statistic: str, first: int, second: int) -> tuple[float, float]:
        """The statistic in row `first` of `table` less that in row `second`, and its standard error.

        Rows of one n share their random numbers, so they are compared on the replications that both have,
        with a paired error. Other rows are independent.
        """
        found = self.compare(statistic, first, second)
        return found.value, found.se

    def compare(self, statistic: str, first: int, second: int) -> Difference:
        """Return the `difference`, with both values on the compared replications, and their count."""
        name = self._known(statistic)
        rows = (int(self.table.index[first]), int(self.table.index[second]))
        if rows not in self._kept_pairs:
            if len(self._kept_pairs) >= _PAIRS_KEPT:
                self._kept_pairs = {}
            self._kept_pairs[rows] = self._rows.pairs(np.array(rows[:1]), np.array(rows[1:]))
        return Difference(*(column.tolist()[0] for column in self._kept_pairs[rows].differences(name)))

    def versus(self, dimension: str, value: object, statistic: str | Sequence[str] = ()) -> pd.DataFrame:
        """Return `table` with each cell less its counterpart at that scheme, n, ratio or swept value.

        Cells at that value, and those without a counterpart, are left out. The errors are paired.
        `replications` counts those that are compared, and `failed` is the greater of the two cells'.
        `statistic` names medians, quantiles or shares to add.
        """
        names = [statistic] if isinstance(statistic, str) else statistic
        return self._versus(dimension, value, list(map(self._known, names)))[0]

    def dominated(self, statistic: str) -> pd.Series:
        """Tell for each row whether a few replications carry the value, so that its error does not hold."""
        name = self._known(statistic)
        return pd.Series(np.concatenate([part.values(name).dominated for part in self._parts]))

    def replications_needed(self, statistic: str, se: float) -> pd.Series:
        """Estimate for each cell how many replications would bring the standard error down to `se`."""
        if not 0 < se < np.inf:
            raise InputError(f"a wanted standard error must be greater than 0, not {se!r}.")
        factor = (self.statistic(statistic)[f"{self.column(statistic)}_se"] / se) ** 2
        needed = np.ceil(self.table["replications"] * factor).clip(lower=2)
        is_known = (needed < 2.0**62) & ~self.dominated(statistic)
        return needed.where(is_known).astype("Int64").rename("replications_needed")

    def exact(self, statistic: str) -> pd.Series:
        """Give each row's exact value where a closed form is known, and otherwise NaN."""
        name = self._known(statistic)
        values = []
        for part in self._parts:
            about = self.experiments[part.experiment]
            sigma = part.point.get("sigma", about.params.get("sigma", 1.0))  # a label has no value
            has_form = (name, about.model, about.candidates) == ("mse", "location", ["full"])
            if has_form:
                scale = float(pd.to_numeric(pd.Series([sigma]), errors="coerce").iloc[0]) ** 4
                values += [scale * splitting_mse(cell.splitting) for cell in part.cells]
            else:
                values += [np.nan] * len(part.cells)
        return pd.Series(values, dtype=float)

    def details(self) -> pd.DataFrame:
        """Give each row's `n_test` or `folds`, the best possible error `best_risk`, and its `fits`."""
        rows = [
            (*self._sizes(part, cell), part.best_risk, cell.splitting.fits)
            for part in self._parts
            for cell in part.cells
        ]
        table = pd.DataFrame(rows, columns=["n_test", "folds", "best_risk", "fits"])
        return table.astype({"n_test": "Int64", "folds": "Int64", "best_risk": float})

    def _sizes(self, part: Part, cell: Cell) -> tuple[int | None, int | None]:
        """Give a cell's number of test rows, or else of folds."""
        entry = self.experiments[part.experiment].schemes.get(cell.scheme, {})
        scheme = entry.get("scheme", cell.scheme)
        splitting = cell.splitting
        if scheme == "kfold" or np.isnan(splitting.gamma_effective):
            return None, splitting.size or None
        rounding = 1e-6 if scheme == "rolling" else 0.5
        return int(splitting.gamma_effective * splitting.n + rounding), None

    def _known(self, statistic: str) -> str:
        for name in (statistic, statistic.removesuffix(SUFFIX)):
            if name in self._names:
                return name
        definitions.check_name(statistic, self._candidates, self._records)
        self._check_kept([statistic], self.experiments)
        return statistic.strip()

    def _check_kept(self, names: Sequence[str], experiments: Iterable[str]) -> None:
        """Refuse a distribution where none of those experiments has its replications."""
        if all(self.experiments[each].keep == "summary" for each in experiments):
            for name in filter(distribution_of, names):
                raise InputError(f"there is no {name}, because {NOT_KEPT}")

    def _table_with(self, names: Sequence[str]) -> pd.DataFrame:
        """Give `table` with the columns and flags of those statistics that it lacks."""
        further = [name for name in names if name not in self._names]
        if not further:
            return self.table
        built = [self._statistics(part, further) for part in self._parts]
        columns = {key: np.concatenate([each[key] for each in built]) for key in built[0]}
        columns["flags"] = _joined_flags(self.table["flags"], columns["flags"])
        return self.table.assign(**columns)

    def _with_errors(self, names: Iterable[str]) -> list[str]:
        return [self.column(name) + end for name in names for end in ("", "_se")]

    def _columns(self, part: Part) -> dict[str, np.ndarray]:
        """Give a part's share of each column of `table`."""

        def repeated(value: object) -> np.ndarray:
            return np.full(len(part.cells), value, object if isinstance(value, str | bool) else None)

        columns = {
            "experiment": repeated(part.experiment),
            "scheme": np.array([cell.scheme for cell in part.cells], object),
            "n": repeated(part.n),
            "gamma": np.array([float(cell.gamma) for cell in part.cells]),
            **{key: repeated(part.point.get(key, np.nan)) for key in self._swept},
            "gamma_effective": np.array([cell.splitting.gamma_effective for cell in part.cells]),
            "replications": part.count,
            "failed": part.failed,
        }
        return columns | self._statistics(part, self._names)

    def _statistics(self, part: Part, names: Sequence[str]) -> dict[str, np.ndarray]:
        columns = {"flags": part.flags(names)}
        for name in names:
            columns[self.column(name)] = part.values(name).value
            columns[f"{self.column(name)}_se"] = part.values(name).se
        return columns

    def _coordinates(self) -> pd.DataFrame:
        """Give all that a row can be picked by: its dimensions, and its number of folds."""
        return self.table[self._dimensions].join(self.details()["folds"])

    def _versus(self, dimension: str, value: object, further: Sequence[str]) -> tuple[pd.DataFrame, Reasons]:
        """Give `versus`, and for each statistic why rows have no difference."""
        first, second = counterparts(self._coordinates(), dimension, value)
        whole = self._table_with(further)
        names = list(dict.fromkeys([*self._names, *further]))
        changed = {column: np.full(len(first), np.nan) for column in self._with_errors(names)}
        reasons = {name: np.full(len(first), None) for name in names}
        compared = np.zeros(len(first), np.int64)
        present = [name for name in names if whole[self.column(name)].notna().any()]
        parts = pd.DataFrame({"first": self._rows.part_of[first], "second": self._rows.part_of[second]})
        for at in parts.groupby(["first", "second"]).indices.values():
            pairs = self._rows.pairs(first[at], second[at])
            for name in present:
                found = pairs.differences(name)
                changed[self.column(name)][at] = found.value
                changed[f"{self.column(name)}_se"][at] = found.se
                reasons[name][at] = found.reasons
                if name == "risk_refit":
                    compared[at] = found.replications
        for name in present:  # the counterpart's own reasons
            theirs = self.why_empty(name).to_numpy()[second]
            reasons[name] = np.where(pd.isna(reasons[name]), theirs, reasons[name])

        own = whole.loc[first]
        other = whole.loc[second].set_axis(own.index)
        table = own.assign(
            replications=compared,
            failed=np.maximum(own["failed"], other["failed"]),
            flags=_joined_flags(own["flags"], other["flags"]),
            **changed,
        )
        return table, {name: pd.Series(each, own.index, object) for name, each in reasons.items()}

    def _optimum(self, name: str) -> tuple[pd.DataFrame, pd.Series]:
        levels = {experiment: about.level for experiment, about in self.experiments.items()}
        return self._rows.optimum(name, self.table, levels)

    def _listing(self, table: pd.DataFrame, request: Request, uncompared: Reasons) -> Listing:
        """Gather what the text of some rows needs."""
        metrics = [metric.words if metric else words.ERROR for metric in self.metrics()]
        names = list(dict.fromkeys([*self._names, *request.names]))
        ratios = self.table.groupby(["experiment", "scheme"])["gamma"].transform("nunique")
        facts = self.details().assign(ratios=ratios, words=metrics, ideal=self.ideal("risk_refit"))
        return Listing(
            request=request,
            experiments=self.experiments,
            rows=table.join(facts["folds"]),
            facts=facts.assign(is_sampled=[part.is_sampled for part in self._parts for _ in part.cells]),
            columns={name: self.column(name) for name in names},
            why_empty=functools.cache(self.why_empty),
            uncompared=uncompared,
            verdict=self.verdict,
        )

    def _warn_of_absent(self, names: Sequence[str], rows: pd.Index) -> None:
        """Log why a statistic that was asked for does not exist in an experiment."""
        table = self._table_with(names).loc[rows].query("replications > 0")
        for name in names:
            is_absent = table[self.column(name)].isna() & self.why_empty(name)[table.index].isna()
            for experiment, of_rows in is_absent.groupby(table["experiment"], sort=False):
                if of_rows.all():
                    log.warning("%s: %s", experiment, definitions.why_empty(name))


def _joined_flags(first: Iterable[str], second: Iterable[str]) -> np.ndarray:
    both = (f"{one};{other}".split(";") for one, other in zip(first, second, strict=True))
    return np.array([";".join(filter(None, dict.fromkeys(flags))) for flags in both], object)
