"""Which cells of a summary a plot shows, and how they fall into panels and series."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cvdist import words
from cvdist.errors import InputError, unknown
from cvdist.schemes.ratios import parse_ratio
from cvdist.statistics import definitions
from cvdist.statistics.summary import Summary
from cvdist.viz import labels
from cvdist.viz.plots.cells import (
    coordinates,
    dimensions_of,
    has_curves,
    ignores_scheme,
    is_loo,
    levels,
    meant,
    metric_names,
    ranked_numbers,
    record,
)

Names = str | Sequence[str] | None
Where = Mapping[str, Any] | None
Place = dict[str, Any]  # some coordinates, by dimension

MOST_PANELS = 24


def listed(given: Any) -> list[Any]:
    """Take nothing, one value or a list of values for a list."""
    if given is None:
        return []
    return list(given) if pd.api.types.is_list_like(given) else [given]


def experiments_of(summary: Summary, experiment: Names) -> list[str]:
    for name in listed(experiment):
        if name not in summary.experiments:
            raise InputError(unknown("experiment", name, summary.experiments))
    return listed(experiment) or list(summary.experiments)


def has_excess(statistic: str) -> bool:
    """Tell whether the best possible value can be subtracted from a statistic."""
    return definitions.statistic(statistic).kind == "risk"


@dataclass(frozen=True)
class Slice:
    """Some cells of a summary, for one statistic. `at` has their coordinates, and `rows` their numbers."""

    summary: Summary
    statistic: str
    experiments: list[str]  # those that were asked for, though some may have no cell here
    at: pd.DataFrame
    rows: pd.DataFrame
    excess: bool
    ratio: str | None  # "best" or "loo", where each curve is taken at a ratio of its own

    @property
    def metric(self) -> str:
        """The words for the cells' metric."""
        found = self.rows["metric"].unique()
        return found[0] if len(found) == 1 else words.ERROR

    @property
    def candidates(self) -> tuple[str, ...]:
        """The labels of the cells' candidates, or none where those differ."""
        learners = self.at.reindex(columns=["experiment", "candidates"]).drop_duplicates()
        abouts = self.summary.experiments
        lists = {tuple(abouts[name].candidates_of(learner)) for name, learner in learners.to_numpy()}
        return lists.pop() if len(lists) == 1 else ()

    @property
    def label(self) -> str:
        """The words for the statistic."""
        candidates = self.candidates if self.statistic.startswith("p_selected_") else ()
        label = words.statistic(self.statistic, self.metric, candidates).label
        return f"{label}, less the best possible" if self.excess else label

    @property
    def ignores_scheme(self) -> bool:
        return ignores_scheme(self.summary, self.statistic, self.experiments)

    def free(self, *taken: str) -> list[str]:
        """List the other dimensions that still have several values within an experiment."""
        counts = self.at.groupby("experiment", sort=False).nunique().max()
        counts["experiment"] = self.at["experiment"].nunique()
        if self.ratio or not has_curves(self.at):
            counts["gamma"] = 1
        return [key for key in self.at if key not in taken and counts[key] > 1]

    def fixed(self, *taken: str, names_scheme: bool = False) -> Place:
        """Give the other coordinates that all cells share. By default, omit a scheme of no effect."""
        values = {key: levels(self.at[key]) for key in self.at}
        shared = {key: found[0] for key, found in values.items() if len(found) == 1}
        if self.ratio:
            shared["gamma"] = self.ratio
        if self.ignores_scheme and not names_scheme:
            taken = (*taken, "scheme", "gamma")
        if len(self.experiments) == 1:
            shared.pop("experiment", None)
        return {key: each for key, each in shared.items() if key not in taken}

    def beside(self, key: str) -> list[Any]:
        """List a dimension's values in this slice and in all others of these experiments."""
        at = coordinates(self.summary)
        return levels(at[key][at["experiment"].isin(self.experiments)])

    def only(self, kept: pd.Series) -> "Slice":
        return replace(self, at=self.at[kept], rows=self.rows[kept])

    def columns(self) -> dict[str, Any]:
        """Give what a plot of these cells shows, and the summary's table lacks."""
        if self.excess:
            return {f"{self.statistic}_excess": self.rows["value"]}
        if self.summary.column(self.statistic) in self.summary.table:
            return {}
        return {self.statistic: self.rows["value"], f"{self.statistic}_se": self.rows["se"]}

    def name(self, place: Place, index: pd.Index) -> str:
        """Word the coordinates that some cells share. K-fold at one ratio is named by its K."""
        if "metric" in place:
            names = metric_names(self.summary, self.experiments)
            text = names.get(place["metric"]) or place["metric"]
            place = place | {"metric": words.sentence(text) if len(place) == 1 and names else text}
        if list(place) == ["candidates"] and not pd.isna(place["candidates"]):
            return str(place["candidates"])
        if "gamma" not in place or isinstance(place["gamma"], str) or index.empty:
            return labels.place(place)
        folds = self.rows["folds"][index]
        schemes = self.at["scheme"][index].unique()
        if len(schemes) > 1 or folds.isna().any() or folds.nunique() > 1:
            return labels.place(dict(sorted(place.items(), key=lambda item: item[0] in ("scheme", "gamma"))))
        method = labels.method(schemes[0] if "scheme" in place else "kfold", record(self.rows, index[0]))
        texts = [
            method if key == "gamma" else labels.place({key: each})
            for key, each in place.items()
            if key != "scheme"
        ]
        return ", ".join(filter(None, texts))

    def groups(self, keys: Sequence[str]) -> Iterator[tuple[Place, pd.Index]]:
        """Yield each combination of the keys' values, in order, with the index of its cells."""
        codes = [np.zeros(len(self.at), int)]  # by (key, cell)
        for key in keys:
            codes.append(pd.Index(levels(self.at[key]), object).get_indexer(self.at[key].astype(object)))
        group = np.unique(np.array(codes), axis=1, return_inverse=True)[1].ravel()
        for number in range(group.max(initial=-1) + 1):
            index = self.at.index[group == number]
            yield {key: self.at.at[index[0], key] for key in keys}, index

    def panels(self, keys: Sequence[str], *taken: str) -> list[tuple[str, pd.Index]]:
        """Give each panel's title and cells."""
        found = list(self.groups(keys))
        if len(found) > MOST_PANELS:
            raise InputError(
                f"that makes {len(found)} panels, and at most {MOST_PANELS} can be read. "
                f"Choose fewer values of {' or '.join(keys)}."
            )
        shared = self.fixed(*keys, *taken)
        return [(self.name(place | shared, index), index) for place, index in found]

    def in_unit_of(self, index: pd.Index) -> "Slice":
        """Keep the cells that can share an axis with those."""
        return self.only(self.rows["unit"].isin(self.rows["unit"][index].unique()))


def take(
    summary: Summary,
    statistic: str,
    experiment: Names,
    where: Where,
    shown: Sequence[str],
    *,
    along_gamma: bool = True,
    excess: bool = False,
) -> Slice:
    """Take the cells that `experiment` and `where` leave. `shown` are the dimensions that a plot lays out.

    Along γ, ratios that share their splits appear once, at the effective ratio. Where γ is neither shown nor
    given, each curve is taken at its optimum.
    """
    rows = ranked_numbers(summary, statistic)
    where = dict(where or {})
    names = experiments_of(summary, experiment or where.pop("experiment", None))
    dimensions = dimensions_of(summary, names)
    _check_dimensions(dimensions, shown, where)
    at = coordinates(summary)
    at = at.loc[at["experiment"].isin(names), dimensions]

    is_along = "gamma" in shown or not has_curves(at)
    gamma = where.pop("gamma", labels.EVERY if is_along else labels.BEST)
    rule = gamma if isinstance(gamma, str) and gamma in (labels.BEST, labels.LOO, labels.EVERY) else None
    if rule == labels.BEST:
        keep = rows["best"][at.index]
    elif rule == labels.LOO:
        keep = is_loo(at) | at["gamma"].isna()
    elif rule == labels.EVERY:
        keep = rows["distinct"][at.index] | (not along_gamma)
    else:
        keep = _matches("gamma", at["gamma"], listed(gamma))
    for key, wanted in where.items():
        keep = keep & _matches(key, at[key], listed(wanted))

    at = at[keep]
    rows = rows.loc[at.index]
    if along_gamma:
        at = at.assign(gamma=rows["gamma_effective"])
    excess = excess and has_excess(statistic)
    if excess:
        rows = _less_best_risk(rows)
    return Slice(summary, statistic, names, at, rows, excess, None if rule == labels.EVERY else rule)


def _check_dimensions(dimensions: Sequence[str], shown: Sequence[str], where: Mapping[str, Any]) -> None:
    for key in (*shown, *where):
        if key not in dimensions:
            raise InputError(unknown("dimension", key, dimensions))
    if len(set(shown)) < len(shown):
        raise InputError(f"a dimension can have only one role in a plot, and these are {', '.join(shown)}.")


def _less_best_risk(rows: pd.DataFrame) -> pd.DataFrame:
    if len(rows) and rows["best_risk"].isna().all():
        raise InputError("the model has no best_risk, so there is nothing to subtract. Turn the excess off.")
    return rows.assign(**{key: rows[key] - rows["best_risk"] for key in ("value", "exact", "ideal")})


def _matches(key: str, column: pd.Series, wanted: list[Any]) -> pd.Series:
    """Tell which cells have one of those values. A cell that lacks the dimension is not filtered by it."""
    found = column.isna()
    known = levels(column)
    for each in wanted:
        hits = meant(known, _ratio(each) if key == "gamma" else each)
        if not hits:
            raise InputError(unknown(key, each, [labels.value("", level) for level in known]))
        found |= column.isin(hits)
    return found


def _ratio(gamma: Any) -> float:
    try:
        return float(parse_ratio(gamma.item() if isinstance(gamma, np.generic) else gamma))
    except ValueError as error:
        raise InputError(f"gamma: {error}") from None
