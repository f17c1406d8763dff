"""Which rows of a summary a plot shows, and how they fall into panels and series."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cvdist.errors import InputError, unknown
from cvdist.schemes.ratios import parse_ratio
from cvdist.statistics.summary import Summary
from cvdist.viz import words
from cvdist.viz.plots.rows import annotated, coordinates, dimensions_of, is_loo, levels, meant

Names = str | Sequence[str] | None
Where = Mapping[str, Any] | None

MOST_PANELS = 24
SAME = 1e-10  # as a share of a value. Two schemes can make the very same splits, and differ only by rounding.


def listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if pd.api.types.is_list_like(given) else [given]


def experiments_of(summary: Summary, experiment: Names) -> list[str]:
    for name in listed(experiment):
        if name not in summary.experiments:
            raise InputError(unknown("experiment", name, summary.experiments))
    return listed(experiment) or list(summary.experiments)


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
        if not (hits := meant(known, _ratio(each) if key == "gamma" else each)):
            raise InputError(unknown(key, each, [words.value("", level) for level in known]))
        found |= column.isin(hits)
    return found


def _ratio(gamma: Any) -> float:
    try:
        return float(parse_ratio(gamma.item() if isinstance(gamma, np.generic) else gamma))
    except ValueError as error:
        raise InputError(f"gamma: {error}") from None
