"""A view made valid for one summary, and what else could be chosen."""

import contextlib
import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from cvdist.errors import InputError
from cvdist.statistics.summary import About, Summary
from cvdist.viz import words
from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.rows import annotated, coordinates, dimensions_of, is_labels, is_loo, levels, meant
from cvdist.viz.plots.scenes.methods import FEW_METHODS, Lineup
from cvdist.viz.plots.scenes.scene import Scene
from cvdist.viz.view.tabs import TABS
from cvdist.viz.view.view import NONE, View


class Choices:
    """`view` also keeps the choices that this tab has no use for, so that another tab finds them again."""

    def __init__(self, summary: Summary, wanted: View) -> None:
        self.summary, self.wanted = summary, wanted
        experiment = _one_of(wanted.experiment, list(summary.experiments))
        others = tuple(
            dict.fromkeys(e for e in wanted.others if e in summary.experiments and e != experiment)
        )
        self.experiments, self.about = [experiment, *others], summary.experiments[experiment]
        self.table = coordinates(summary)[coordinates(summary)["experiment"].isin(self.experiments)]
        self.own = self.table[self.table["experiment"] == experiment]
        self.levels = {key: levels(self.table[key]) for key in dimensions_of(summary, self.experiments)}
        self.plot = _one_of(wanted.plot, self.plots)
        self.tab, statistic = TABS[self.plot], _one_of(wanted.statistic, self.statistics)
        self.statistic = _one_of(statistic, self.judges)  # the one that this tab shows
        self.roles: dict[str, list[str]] = {}  # each role's options
        self.laid_out: dict[str, str] = {}
        for role in self.tab.roles:
            self.roles[role] = self._options(role)
            self.laid_out[role] = _one_of(wanted.roles.get(role), self.roles[role])
        kept = {key: each for key, text in wanted.at.items() if (each := self._known(key, text)) is not None}
        self.at = {key: self._level(key, kept.get(key)) for key in self.slices}
        self.row = _row(summary.table, wanted.cell)
        self.view = View(
            experiment,
            others,
            statistic,
            self.plot,
            self.laid_out,
            {key: wanted.switches.get(key, on) for key, on in self._switches().items()},
            {key: str(each) for key, each in (self.at | kept).items()},
            {} if self.row is None else wanted.cell,
            wanted.versus,
            wanted.zoom,
        )

    def _values(self, statistic: str) -> pd.Series:
        return self.summary.table[self.summary.column(statistic)][self.own.index]

    @functools.cached_property
    def has_curves(self) -> bool:
        """Whether some scheme was tried at several ratios."""
        return bool(self.table.drop(columns="gamma").duplicated().any())

    @functools.cached_property
    def statistics(self) -> list[str]:
        """Those that have values, or may yet get some. The first answers the experiment's own question."""
        selects = len(self.about.candidates) > 1
        names = [name for name in words.statistics(self.about) if selects or not words.is_of_selection(name)]
        own = ["mse", "mse_refit"] if self.has_curves else ["mse_refit"]
        names.sort(key=lambda name: name not in (["risk_refit"] if _chooses(self.about) else own))
        return [name for name in names if self._values(name).notna().any()] or names

    @property
    def judges(self) -> list[str]:
        """The statistics that this tab can judge by."""
        own = {
            "terms": ["mse"],
            "tradeoff": ["risk", "risk_refit"],
            "coverage": ["coverage", "coverage_risk"],
        }
        return own.get(self.plot, self.statistics)

    @functools.cached_property
    def plots(self) -> list[str]:
        """Where γ does not vary, Methods is first, and a plot along γ opens only by its address."""
        sweeps = bool(set(self._varying) - {"gamma", "scheme", "experiment"})
        selects, has_ratio = len(self.about.candidates) > 1, "gamma" in self._varying
        along = {"optima": sweeps, "map": sweeps, "terms": "mse" in self.statistics, "selection": selects}
        along["tradeoff"] = selects and bool((self._values("p_not_over") < 1).any())
        possible = {
            name: ok and has_ratio and (self.has_curves or name == self.wanted.plot)
            for name, ok in along.items()
        }
        entries = [
            each for name in self.experiments for each in self.summary.experiments[name].schemes.values()
        ]
        possible |= {"curves": bool(self._varying), "coverage": any(each.get("interval") for each in entries)}
        names = [name for name in TABS if possible.get(name, True)]
        return names if self.has_curves else sorted(names, key=lambda name: not TABS[name].comparison)

    @functools.cached_property
    def _varying(self) -> list[str]:
        return [key for key, found in self.levels.items() if len(found) > (key != "gamma")]

    def _options(self, role: str) -> list[str]:
        """The dimensions that a role can take, with its default first."""
        taken = {*self.laid_out.values(), *(() if self.plot in ("curves", "map") else ["gamma"])}
        free = [key for key in self._varying if key not in taken]
        swept = [key for key in free if key not in ("experiment", "scheme", "n", "gamma")]
        if self.tab.comparison:
            liked = [key for key in ("candidates", "scheme", "inner_gamma") if key in free]
            return list(dict.fromkeys([*liked, "scheme", *swept] if not liked else [*liked, *swept]))
        shares_n = len(self.experiments) == 1 or self._reach("n").max() == len(self.experiments)
        liked = {
            "x": ["gamma"] if self.plot == "curves" and self.has_curves else [*swept, "n", "scheme"],
            "y": ["gamma"],
            "by": ["scheme", *swept, "n", NONE] if shares_n else ["n", "scheme", NONE],
            "facet": ["experiment", *(() if "by" in self.tab.roles else ["scheme"]), NONE],
        }[role]
        free += [NONE] if role in ("by", "facet") else []
        free = [key for key in free if not (self.plot == "map" and role == "x" and key == "gamma")]
        return sorted(free, key=lambda key: liked.index(key) if key in liked else len(liked))

    def _reach(self, key: str) -> pd.Series:
        """How many of the experiments have each value of a dimension."""
        return self.table[[key, "experiment"]].drop_duplicates()[key].value_counts()

    def _offered(self, key: str) -> list[Any]:
        special = (
            [words.BEST, words.EVERY, *["loo"] * bool(is_loo(self.table).any())] if key == "gamma" else []
        )
        return [*special, *self.levels.get(key, [])]

    def _known(self, key: str, text: str) -> Any:
        return next(iter(meant(self._offered(key), text)), None)

    @property
    def needs_ratio(self) -> bool:
        """Whether the plot has no place for a scheme that takes none."""
        return self.plot == "optima" or (self.plot == "map" and "gamma" in self.laid_out.values())

    @functools.cached_property
    def slices(self) -> dict[str, list[Any]]:
        """The values of each dimension that needs one chosen. The verdict needs N and the swept point."""
        found = {key: self._offered(key) for key in self._varying if key != "experiment"}
        if self.plot == "tradeoff":  # where the true candidate is the last, nothing can be over-selected
            possible = self.own[self._values("p_not_over") < 1]
            found |= {key: levels(possible[key]) for key in self.about.swept if key in found}
        if self.needs_ratio and "scheme" in found:
            found["scheme"] = levels(self.table["scheme"][self.table["gamma"].notna()])
        ratios, whole = found.pop("gamma", []), set(self.laid_out.values())
        if self.tab.comparison and self.has_curves:
            found["gamma"] = ratios
        elif self.plot in ("curves", "map") and len(self.levels["gamma"]) > 1:
            found["gamma"] = [each for each in ratios if each != words.EVERY]
        whole &= whole if self.tab.comparison else {"scheme", "gamma"}
        return {key: each for key, each in found.items() if key not in whole}

    def _level(self, key: str, wanted: Any) -> Any:
        """By default, the middle one of the values that most experiments have."""
        if wanted is not None and wanted in self.slices[key]:
            return wanted
        if key == "gamma" and self.tab.comparison:
            others = [each for each in self.table if each not in ("gamma", "experiment", self.laid_out["y"])]
            is_few = self.table.groupby(others, dropna=False).size().max() <= FEW_METHODS
            return words.EVERY if is_few else words.BEST
        if key in ("gamma", "scheme"):
            return self.slices[key][0]
        own = [each for each in levels(self.own[key]) if each in self.slices[key]] or self.slices[key]
        reach = self._reach(key).to_dict()
        most = max(map(reach.__getitem__, own))
        widest = [each for each in own if reach[each] == most]
        return widest[0 if isinstance(widest[0], str) else len(widest) // 2]

    def _switches(self) -> dict[str, bool]:
        """Those that would change the plot, with their defaults."""
        rows = annotated(self.summary, self.statistic).loc[self.table.index]
        across = self.levels.get(self.laid_out.get("x", ""), [])
        has_gamma = self.plot == "map" and "gamma" in self.laid_out.values()
        relative = has_gamma and self.wanted.switches.get("relative", True)
        applies = {
            "logx": len(across) > 1 and not is_labels(across) and min(across) > 0,
            "logy": not relative and not (rows["value"] <= 0).all(),
            "excess": not relative and words.has_excess(self.statistic) and rows["best_risk"].notna().any(),
            "relative": has_gamma,
        }
        defaults = {"logx": self.laid_out.get("x") == "n", "logy": words.spans_decades(self.statistic)}
        return {key: defaults.get(key, key == "relative") for key in self.tab.switches if applies[key]}

    @property
    def where(self) -> dict[str, Any]:
        """The slice that is plotted."""
        return {key: each for key, each in self.at.items() if key not in self.laid_out.values()}

    @property
    def point(self) -> dict[str, Any]:
        return self.point_of(self.experiments[0])

    def point_of(self, experiment: str) -> dict[str, Any]:
        """The N and swept point of which an experiment's verdict speaks. It is always among those plotted."""
        own, point = self.table[self.table["experiment"] == experiment], {}
        keys = [key for key in ("n", *self.summary.experiments[experiment].swept) if key in self.at]
        for key in sorted(keys, key=lambda key: key not in self.where):
            found, point[key] = levels(own[key]), self.at[key]
            if found and key not in self.where and point[key] not in found:
                point[key] = found[0] if is_labels(found) else min(found, key=lambda v: abs(v - self.at[key]))
            own = own[own[key] == point[key]]
        return {key: point[key] for key in keys}

    def _request(self, versus: str | None = None) -> PlotRequest:
        roles = {role: key for role, key in self.laid_out.items() if key != NONE}
        layout: dict[str, Any] = {**roles, **self.view.switches}
        where = ({"gamma": words.EVERY} if self.tab.comparison else {}) | self.where
        return PlotRequest(self.summary, self.statistic, self.experiments, where, versus=versus, **layout)

    @functools.cached_property
    def lineup(self) -> Lineup | None:
        """The methods that are compared, if this tab does that and can."""
        with contextlib.suppress(InputError):
            return self.tab.comparison.lineup(self._request()) if self.tab.comparison else None
        return None

    @property
    def versus(self) -> str:
        """The chosen method if it is in this slice, and otherwise none, which stands for the best."""
        wanted = self.view.versus
        return wanted if wanted and self.lineup and wanted in set(self.lineup.keys) else ""

    def scenes(self) -> list[Scene]:
        return self.tab.scenes(self._request(self.versus))

    def unmet(self) -> list[str]:
        """What was asked for and is not there, in words."""
        wanted, view = self.wanted, self.view
        lacks = [
            f"experiment “{e}”"
            for e in (wanted.experiment, *wanted.others)
            if e and e not in self.experiments
        ]
        asked = {"statistic": (wanted.statistic, view.statistic), "plot": (wanted.plot, view.plot)}
        lacks += [f"{key} “{text}”" for key, (text, shown) in asked.items() if text and text != shown]
        lacks += [f"dimension “{key}”" for key in wanted.roles.values() if key not in (NONE, *self.levels)]
        lacks += [
            f"{words.symbol(k)} = {text}" for k, text in wanted.at.items() if self._known(k, text) is None
        ]
        return lacks + ["such cell"] * bool(wanted.cell and self.row is None)

    def changed(self, **changes: Any) -> "Choices":
        return self.moved(replace(self.view, **changes))

    def moved(self, view: View) -> "Choices":
        """After a change by the reader, which sets back to their defaults the choices that hung on it."""
        old = self.view
        if replace(view, cell=old.cell, zoom=old.zoom) != old:
            view = replace(view, zoom={})
        stale = {"logy": view.statistic != old.statistic, "logx": view.roles.get("x") != old.roles.get("x")}
        view = replace(view, switches={key: on for key, on in view.switches.items() if not stale.get(key)})
        if (view.experiment, view.others, view.plot) != (old.experiment, old.others, old.plot):
            view = replace(
                view, roles={}, switches={k: on for k, on in view.switches.items() if k == "excess"}
            )
        if view.experiment != old.experiment and view.experiment in self.summary.experiments:
            first = Choices(self.summary, View(view.experiment))
            same_task = _chooses(first.about) == _chooses(self.about)
            view = replace(view, cell={}, versus="", statistic=view.statistic if same_task else "")
            if first.has_curves != self.has_curves and min(len(first.own), len(self.own)) > 1:
                view = replace(view, plot="", statistic="")
        choices = Choices(self.summary, view)
        if len(view.others) > len(old.others):  # a comparison opens where the experiments meet
            reach = {key: choices._reach(key) for key in choices.where if key != "gamma"}
            apart = [key for key, counts in reach.items() if counts[choices.at[key]] < counts.max()]
            return Choices(
                self.summary, replace(view, at={k: t for k, t in view.at.items() if k not in apart})
            )
        return choices


def _chooses(about: About) -> bool:
    """Whether the question is which model to ship, and not how well one is assessed."""
    return (len(about.candidates) > 1 and "inner_gamma" not in about.swept) or "candidates" in about.swept


def _one_of(wanted: str | None, options: list[str]) -> str:
    return wanted if wanted in options else options[0]


def _row(table: pd.DataFrame, texts: Mapping[str, str]) -> int | None:
    """The summary's row of the cell that an address names."""
    if not {"experiment", "scheme", "n", "gamma"} <= texts.keys() <= set(table):
        return None
    for key, text in texts.items():
        table = table[table[key].isin(meant(levels(table[key]), text))]
    return int(table.index[0]) if len(table) == 1 else None
