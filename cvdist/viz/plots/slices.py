"""Which rows of a summary a plot shows, and how they fall into panels and series."""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cvdist.errors import InputError, unknown
from cvdist.schemes.ratios import parse_ratio
from cvdist.statistics.optimum import costs, is_trusted
from cvdist.statistics.summary import About, Summary
from cvdist.viz import words

Names = str | Sequence[str] | None
Where = Mapping[str, Any] | None

MOST_PANELS = 24
MOST_CELLS = 50_000
SAME = 1e-10  # as a share of a value. Two schemes can make the very same splits, and differ only by rounding.

_annotated: "weakref.WeakKeyDictionary[Summary, dict[str, pd.DataFrame]]" = weakref.WeakKeyDictionary()


def listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if pd.api.types.is_list_like(given) else [given]


def coordinates(summary: Summary) -> pd.DataFrame:
    """Each cell's place, by the index of `summary.table`. A scheme without a ratio has no γ."""
    known = _annotated.setdefault(summary, {})
    if "" not in known:
        at = summary.table[dimensions_of(summary, list(summary.experiments))]
        at = at.assign(gamma=at["gamma"].where(summary.table["gamma_effective"].notna()))
        known[""] = pd.concat(
            _in_study_order(at[at["experiment"] == name], about)
            for name, about in summary.experiments.items()
        )
    return known[""]


def _in_study_order(at: pd.DataFrame, about: About) -> pd.DataFrame:
    labels = {
        key: found
        for key, found in ({"scheme": list(about.schemes)} | about.values).items()
        if is_labels(found)
    }
    return at.sort_values(
        list(labels),
        key=lambda column: column.map({each: i for i, each in enumerate(labels[column.name])}),
        kind="stable",
    )


def annotated(summary: Summary, statistic: str) -> pd.DataFrame:
    """All that a plot needs of each cell, by the index of `summary.table`. Coordinates are left there."""
    known = _annotated.setdefault(summary, {})
    if statistic not in known:
        rows, optimum = summary.statistic(statistic), summary.optimum(statistic)
        sets = optimum[["best", "tied", "near"]].fillna(False).astype(bool).assign(distinct=True)
        column, dominated = summary.column(statistic), summary.dominated(statistic)
        value, count, failed = (rows[key].to_numpy() for key in (column, "replications", "failed"))
        abouts = [summary.experiments[name] for name in rows["experiment"]]
        level = np.array([about.level for about in abouts])
        known[statistic] = pd.concat(
            [rows[["n", "gamma_effective", "replications", "failed"]], summary.details()], axis=1
        ).assign(
            value=value,
            se=rows[f"{column}_se"],
            cost=costs(words.kind(statistic), value, value[:, None], level)[0],  # lower is better
            exact=summary.exact(statistic),
            dominated=dominated,
            doubtful=dominated | (~is_trusted(count, failed) & (count > 0)),
            cautions=[words.flags(text, statistic) if text else [] for text in rows["flags"]],
            interval=[
                a.schemes.get(s, {}).get("interval") or ""
                for a, s in zip(abouts, rows["scheme"], strict=True)
            ],
            level=level,
            **sets.reindex(rows.index, fill_value=False),
        )
    return known[statistic]


def ranked(rows: pd.DataFrame) -> list[int]:
    """The cells that can be trusted, from the best to the worst."""
    return list(rows["cost"][np.isfinite(rows["value"]) & ~rows["doubtful"]].sort_values(kind="stable").index)


def experiments_of(summary: Summary, experiment: Names) -> list[str]:
    for name in listed(experiment):
        if name not in summary.experiments:
            raise InputError(unknown("experiment", name, summary.experiments))
    return listed(experiment) or list(summary.experiments)


def dimensions_of(summary: Summary, experiments: Sequence[str]) -> list[str]:
    swept = dict.fromkeys(key for name in experiments for key in summary.experiments[name].swept)
    return ["experiment", "scheme", "n", *swept, "gamma"]


def levels(column: pd.Series) -> list[Any]:
    """A dimension's values: numbers in order, and labels as the study lists them."""
    found = column.dropna().drop_duplicates().tolist()
    return found if any(isinstance(each, str) for each in found) else sorted(found)


def is_labels(found: Sequence[Any]) -> bool:
    return any(isinstance(each, str | bool) for each in found)


def is_loo(at: pd.DataFrame) -> pd.Series:
    return pd.Series(np.isclose(at["gamma"] * at["n"], 1), at.index)


def runs(curve: Any, column: str) -> list[tuple[float, float]]:
    """The first and last ratio of each unbroken stretch of a set. A curve with two valleys has two."""
    gamma = np.asarray(curve["gamma_effective"])
    order = gamma.argsort()
    gamma, chosen = gamma[order], np.asarray(curve[column])[order]
    ends = np.flatnonzero(np.diff(np.r_[False, chosen, False])).reshape(-1, 2)
    return [(gamma[first], gamma[stop - 1]) for first, stop in ends]


@dataclass(frozen=True)
class Slice:
    """Some cells of a summary, for one statistic. `at` has their coordinates and `rows` their numbers."""

    summary: Summary
    statistic: str
    experiments: list[str]  # those that were asked for, though some may have no cell here
    at: pd.DataFrame
    rows: pd.DataFrame
    excess: bool
    ratio: str | None  # "best" or "loo", where each curve is taken at a ratio of its own

    @property
    def label(self) -> str:
        abouts = [self.summary.experiments[name] for name in levels(self.at["experiment"])]
        return words.wording(self.statistic, abouts).label + (" − G*" if self.excess else "")

    def free(self, *taken: str) -> list[str]:
        """The other dimensions that still have several values within an experiment."""
        within = self.at.groupby("experiment", sort=False).nunique().max()
        others = [key for key in self.at if key not in taken and not (key == "gamma" and self.ratio)]
        return [key for key in others if (self.at[key].nunique() if key == "experiment" else within[key]) > 1]

    def fixed(self, *taken: str) -> dict[str, Any]:
        """The coordinates that all cells share."""
        shared = {key: found[0] for key in self.at if len(found := levels(self.at[key])) == 1}
        shared |= {"gamma": self.ratio} if self.ratio else {}
        obvious = ["experiment"] if len(self.experiments) == 1 else []
        return {key: each for key, each in shared.items() if key not in (*taken, *obvious)}

    def beside(self, key: str) -> list[Any]:
        """A dimension's values in this slice and in all others of these experiments."""
        at = coordinates(self.summary)
        return levels(at[key][at["experiment"].isin(self.experiments)])

    def only(self, kept: pd.Series) -> "Slice":
        return replace(self, at=self.at[kept], rows=self.rows[kept])

    def columns(self) -> dict[str, Any]:
        """What a plot of these cells shows, and the summary's table lacks."""
        return {f"{self.statistic}_excess": self.rows["value"]} if self.excess else {}

    def groups(self, keys: Sequence[str], among: Any = None) -> Iterator[tuple[dict[str, Any], pd.Index]]:
        """Each combination of the keys' values, in order, with the index of its cells."""
        at = self.at if among is None else self.at.loc[among]
        codes = [pd.Index(levels(self.at[key]), object).get_indexer(at[key].astype(object)) for key in keys]
        _, group = np.unique(np.array([np.zeros(len(at), int), *codes]), axis=1, return_inverse=True)
        for number in range(group.max(initial=-1) + 1):
            index = at.index[group.ravel() == number]
            yield {key: at.at[index[0], key] for key in keys}, index

    def panels(self, keys: Sequence[str], *taken: str) -> list[tuple[str, pd.Index]]:
        """Each panel's title and cells."""
        found = list(self.groups(keys))
        if len(found) > MOST_PANELS:
            raise InputError(
                f"that makes {len(found)} panels, and at most {MOST_PANELS} can be read. "
                f"Choose fewer values of {' or '.join(keys)}."
            )
        return [(words.place(place | self.fixed(*keys, *taken)), index) for place, index in found]


@dataclass(frozen=True)
class Request:
    """What is asked of a plot. `cvdist.plots` explains the fields."""

    summary: Summary
    statistic: str
    experiment: Names = None
    where: Where = None
    x: str = "gamma"
    y: str = "gamma"
    by: Names = None
    facet: Names = None
    errors: str = "band"
    excess: bool = False
    relative: bool = False
    logx: bool = False
    logy: bool = False  # for a map, of the colours
    versus: Any = None

    def cells(self, *axes: str, statistic: str | None = None) -> Slice:
        shown = [*axes, *listed(self.by), *listed(self.facet)]
        cells = take(
            self.summary,
            statistic or self.statistic,
            self.experiment,
            self.where,
            shown,
            along_gamma="gamma" in axes,
            excess=self.excess,
        )
        if cells.at.empty:
            reason = (
                "no curve has an optimum" if cells.ratio == words.BEST else "no cell has all of those values"
            )
            raise InputError(f"there is nothing to plot: {reason}. Choose another slice.")
        if cells.rows["value"].isna().all() and cells.rows["replications"].any():
            raise InputError(f"there is nothing to plot: {words.why_empty(cells.statistic)}")
        if len(cells.at) > MOST_CELLS:
            raise InputError(
                f"that is {len(cells.at):,} cells, and a plot holds {MOST_CELLS:,}. Choose a smaller slice."
            )
        return cells

    def roles(self, cells: Slice, *axes: str) -> tuple[list[str], list[str]]:
        """The dimensions of colour and of panels. Those with several values and no role yet get one."""
        by, facet = listed(self.by), listed(self.facet)
        free = cells.free(*axes, *by, *facet)
        if not by and free:
            by, free = (free, []) if facet else (free[-1:], free[:-1])
        return by, facet + free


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
    """The cells that `experiment` and `where` leave. `shown` are the dimensions that the plot lays out.

    Along γ, ratios that share their splits appear once, at the effective ratio. Where γ is neither shown nor
    given, each curve is taken at its optimum.
    """
    rows, where = annotated(summary, statistic), dict(where or {})
    names = experiments_of(summary, experiment or where.pop("experiment", None))
    dimensions = dimensions_of(summary, names)
    for key in (*shown, *where):
        if key not in dimensions:
            raise InputError(unknown("dimension", key, dimensions))
    if len(set(shown)) < len(shown):
        raise InputError(f"a dimension can have only one role in a plot, and these are {', '.join(shown)}.")
    if "gamma" in shown and isinstance(where.get("gamma"), str) and where["gamma"] == words.EVERY:
        del where["gamma"]
    at = coordinates(summary)
    at = at.loc[at["experiment"].isin(names), dimensions]
    ratio = where.get("gamma", None if "gamma" in shown or at["gamma"].nunique() <= 1 else words.BEST)
    ratio = ratio if isinstance(ratio, str) and ratio in (words.BEST, "loo") else None
    keep = pd.Series(True, at.index)
    for key, wanted in where.items():
        keep &= True if key == "gamma" and ratio else _matches(key, at[key], listed(wanted))
    if ratio:
        keep &= rows["best"][at.index] if ratio == words.BEST else is_loo(at) | at["gamma"].isna()
    elif along_gamma and "gamma" not in where:
        keep &= rows["distinct"][at.index]
    at, rows = at[keep], rows.loc[at.index[keep]]
    if along_gamma:
        at = at.assign(gamma=rows["gamma_effective"])
    excess = excess and words.has_excess(statistic)
    return Slice(summary, statistic, names, at, _less_best_risk(rows) if excess else rows, excess, ratio)


def _less_best_risk(rows: pd.DataFrame) -> pd.DataFrame:
    if len(rows) and rows["best_risk"].isna().all():
        raise InputError("the model has no best_risk, so there is no G* to subtract. Turn the excess off.")
    return rows.assign(value=rows["value"] - rows["best_risk"], exact=rows["exact"] - rows["best_risk"])


def _matches(key: str, column: pd.Series, wanted: list[Any]) -> pd.Series:
    """An experiment that lacks the dimension is not filtered by it, nor a scheme without a ratio by γ."""
    found, known = column.isna(), levels(column)
    for each in wanted:
        hits = [level for level in known if same(level, _ratio(each) if key == "gamma" else each)]
        hits = [level for level in hits if str(level) == str(each)] or hits  # labels such as "1" and "01"
        if not hits:
            raise InputError(unknown(key, each, [words.value("", level) for level in known]))
        found |= column.isin(hits)
    return found


def _ratio(gamma: Any) -> float:
    try:
        return float(parse_ratio(gamma.item() if isinstance(gamma, np.generic) else gamma))
    except ValueError as error:
        raise InputError(f"gamma: {error}") from None


def same(level: Any, wanted: Any) -> bool:
    """Whether a coordinate is the one that is meant. 2, 2.0 and "2" are one."""
    if str(level) == str(wanted):
        return True
    try:
        return abs(float(level) - float(wanted)) <= 1e-12 * abs(float(level))
    except (TypeError, ValueError):
        return False
