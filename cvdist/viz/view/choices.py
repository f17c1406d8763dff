"""What the reader has chosen to look at, as plain text that fits in a URL."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np

from cvdist.statistics import definitions
from cvdist.statistics.summary import Summary
from cvdist.viz import words
from cvdist.viz.plots.scenes import curves, maps
from cvdist.viz.plots.scenes.scene import Scene
from cvdist.viz.plots.slices import Request, dimensions_of, levels

NONE = "-"  # in place of a dimension
SWITCHES = {
    "logx": "Log x",
    "logy": "Log values",
    "excess": "Subtract G*",
    "relative": "Colour by distance from the best γ",
}


class Tab(NamedTuple):
    title: str
    scenes: Callable[[Request], list[Scene]]
    roles: tuple[str, ...]
    switches: tuple[str, ...]
    caption: str


KINDS = {
    "curves": Tab(
        "Curves",
        curves.curve_scenes,
        ("x", "by", "facet"),
        ("logx", "logy", "excess"),
        "Bands are two standard errors. A ring marks the best γ, and a halo the ratios within 5% of it.",
    ),
    "optima": Tab(
        "Best γ",
        curves.optimum_scenes,
        ("x", "by", "facet"),
        ("logx",),
        "A bar spans the ratios that are tied with the best, and the band those within 5% of it.",
    ),
    "map": Tab(
        "Map",
        maps.map_scenes,
        ("x", "y", "facet"),
        ("relative", "logy", "excess"),
        "The orange line traces the best γ: a jump in it is a phase transition. Grey means no trusted value.",
    ),
    "terms": Tab(
        "Terms of the MSE",
        curves.mse_scenes,
        ("facet",),
        ("logy",),
        "Few test rows make the estimate noisy, and few design rows bias it. The best γ balances the two.",
    ),
    "selection": Tab(
        "Selection",
        curves.selection_scenes,
        ("facet",),
        (),
        "How often each candidate is selected. Bands are two standard errors.",
    ),
    "tradeoff": Tab(
        "Trade-off",
        curves.tradeoff_scenes,
        ("by", "facet"),
        ("logy", "excess"),
        "Generalization against parsimony: down and to the right is better. Dots grow with γ.",
    ),
}


@dataclass(frozen=True)
class View:
    """Any field may be empty or out of date: `Choices` puts a default in its place."""

    experiment: str = ""
    others: tuple[str, ...] = ()
    statistic: str = ""
    plot: str = ""
    roles: Mapping[str, str] = field(default_factory=dict)  # the dimension for x, y, by and facet
    switches: Mapping[str, bool] = field(default_factory=dict)
    at: Mapping[str, str] = field(default_factory=dict)
    cell: Mapping[str, str] = field(default_factory=dict)  # the coordinates of the one that was clicked

    def query(self) -> str:
        pairs = [("experiment", self.experiment), *(("with", name) for name in self.others)]
        pairs += [("statistic", self.statistic), ("plot", self.plot), *self.roles.items()]
        pairs += [(key, str(int(on))) for key, on in self.switches.items()]
        pairs += [
            (f"{part}.{key}", text) for part in ("at", "cell") for key, text in getattr(self, part).items()
        ]
        return "?" + urlencode(pairs)

    @classmethod
    def parse(cls, query: Mapping[str, list[str]]) -> "View":
        given = {key: values[-1] for key, values in query.items() if values}
        at, cell = (
            {key.removeprefix(part): text for key, text in given.items() if key.startswith(part)}
            for part in ("at.", "cell.")
        )
        roles: dict[str, str] = {key: given[key] for key in ("x", "y", "by", "facet") if key in given}
        switches = {key: given[key] == "1" for key in SWITCHES if key in given}
        experiment, statistic, plot = (given.get(key, "") for key in ("experiment", "statistic", "plot"))
        return cls(experiment, tuple(query.get("with", ())), statistic, plot, roles, switches, at, cell)


class Choices:
    """A view that is valid for one summary, and what else could be chosen."""

    def __init__(self, summary: Summary, wanted: View) -> None:
        self.summary = summary
        experiment = _one_of(wanted.experiment, list(summary.experiments))
        others = tuple(
            dict.fromkeys(e for e in wanted.others if e in summary.experiments and e != experiment)
        )
        self.experiments = [experiment, *others]
        self.about = summary.experiments[experiment]
        self.table = summary.table[summary.table["experiment"].isin(self.experiments)]
        self.own = self.table[self.table["experiment"] == experiment]
        self.levels = {key: levels(self.table[key]) for key in dimensions_of(summary, self.experiments)}
        self.statistic, self.plot = (
            _one_of(wanted.statistic, self.statistics),
            _one_of(wanted.plot, self.plots),
        )
        self.kind = KINDS[self.plot]
        self.roles: dict[str, list[str]] = {}  # each role's options
        self.laid_out: dict[str, str] = {}
        for role in self.kind.roles:
            self.roles[role] = self._options(role)
            self.laid_out[role] = _one_of(wanted.roles.get(role), self.roles[role])
        self.at = {key: self._level(key, wanted.at.get(key)) for key in self.slices}
        switches = {key: wanted.switches.get(key, on) for key, on in self._switches().items()}
        texts = {key: str(each) for key, each in self.at.items()}
        self.view = View(
            experiment, others, self.statistic, self.plot, self.laid_out, switches, texts, wanted.cell
        )

    @functools.cached_property
    def statistics(self) -> list[str]:
        """Those that have values, or may yet get some. The first answers the experiment's own question."""
        count = len(self.about.candidates)
        names = list(dict.fromkeys([*words.STATISTICS, *definitions.statistic_names(count)]))
        names = [name for name in names if count > 1 or not name.startswith("p_")]
        names.sort(key=lambda name: name not in (["risk_refit"] if count > 1 else ["mse", "mse_refit"]))
        return [name for name in names if self.own[name].notna().any()] or names

    @functools.cached_property
    def plots(self) -> list[str]:
        sweeps = bool(set(self._varying) - {"gamma", "scheme", "experiment"})
        possible = {"optima": sweeps, "map": sweeps, "terms": "mse" in self.statistics}
        possible |= {
            "selection": len(self.about.candidates) > 1,
            "tradeoff": (self.own["p_not_over"] < 1).any(),
        }
        return [name for name in KINDS if possible.get(name, True)]

    @functools.cached_property
    def _varying(self) -> list[str]:
        return [key for key, found in self.levels.items() if len(found) > 1 or key == "gamma"]

    def _options(self, role: str) -> list[str]:
        """The dimensions that a role can take, with its default first."""
        taken = {*self.laid_out.values(), *(() if self.plot in ("curves", "map") else ["gamma"])}
        free = [key for key in self._varying if key not in taken]
        swept = [key for key in free if key not in ("experiment", "scheme", "n", "gamma")]
        shares_n = (self.table.groupby("n")["experiment"].nunique() == len(self.experiments)).any()
        liked = {
            "x": ["gamma"] if self.plot == "curves" else [*swept, "n"],
            "y": ["gamma"],
            "by": ["scheme", *swept, "n", NONE] if shares_n else ["n", "scheme", NONE],
            "facet": ["experiment", *(() if "by" in self.kind.roles else ["scheme"]), NONE],
        }[role]
        free += [NONE] if role in ("by", "facet") else []
        free = [key for key in free if not (self.plot == "map" and role == "x" and key == "gamma")]
        return sorted(free, key=lambda key: liked.index(key) if key in liked else len(liked))

    @functools.cached_property
    def slices(self) -> dict[str, list[Any]]:
        """The values of each dimension that needs one chosen. The answer needs N and the swept point."""
        found = {key: self.levels[key] for key in self._varying if key != "experiment"}
        if self.plot == "tradeoff":  # where the true candidate is the last, nothing can be over-selected
            found |= {
                key: levels(self.own[key][self.own["p_not_over"] < 1])
                for key in self.about.swept
                if key in found
            }
        if self.plot in ("curves", "map") and "gamma" not in self.laid_out.values():
            has_loo = np.isclose(self.table["gamma"] * self.table["n"], 1).any()
            found["gamma"] = [words.BEST, *["loo"] * int(has_loo), *found["gamma"]]
        else:
            del found["gamma"]
        return {
            key: each for key, each in found.items() if key != "scheme" or key not in self.laid_out.values()
        }

    def _level(self, key: str, text: str | None) -> Any:
        known = {str(each): each for each in self.slices[key]}
        if text in known:
            return known[text]
        if key in ("gamma", "scheme"):
            return self.slices[key][0]
        reach = self.table.groupby(key)["experiment"].nunique().to_dict()
        own = [each for each in levels(self.own[key]) if str(each) in known] or self.slices[key]
        most = max(map(reach.__getitem__, own))
        widest = [each for each in own if reach[each] == most]
        return widest[0 if isinstance(widest[0], str) else len(widest) // 2]

    def _switches(self) -> dict[str, bool]:
        """Those that apply, with their defaults."""
        kind = definitions.statistic(self._plotted).kind
        defaults = {"logx": self.laid_out.get("x") == "n", "relative": True, "excess": False}
        defaults["logy"] = kind == "mse" and self._plotted != "mse_cross"
        applies = {
            "excess": kind == "risk" and "mse" in self.statistics,
            "relative": self.laid_out.get("y") == "gamma",
        }
        return {key: defaults[key] for key in self.kind.switches if applies.get(key, True)}

    @property
    def _plotted(self) -> str:
        if self.plot == "tradeoff" and self.statistic not in ("risk", "risk_refit"):
            return "risk"
        return "mse" if self.plot == "terms" else self.statistic

    @property
    def point(self) -> dict[str, Any]:
        """The N and swept point of which the answer speaks: the chosen ones, if the experiment has them."""
        own = {key: levels(self.own[key]) for key in ("n", *self.about.swept) if key in self.at}
        return {key: self.at[key] if self.at[key] in found else found[0] for key, found in own.items()}

    def scenes(self) -> list[Scene]:
        roles: dict[str, Any] = {role: key for role, key in self.laid_out.items() if key != NONE}
        where = {key: each for key, each in self.at.items() if key not in roles.values()}
        layout: dict[str, Any] = roles | dict(self.view.switches)
        return self.kind.scenes(Request(self.summary, self._plotted, self.experiments, where, **layout))

    def changed(self, **changes: Any) -> "Choices":
        """After a change by the reader, which sets back to their defaults the choices that hung on it."""
        view = dataclasses.replace(self.view, **changes)
        if (view.experiment, view.others, view.plot) != (self.view.experiment, self.view.others, self.plot):
            view = dataclasses.replace(view, roles={}, switches={})
        if "statistic" in changes or view.roles.get("x") != self.view.roles.get("x"):
            stale = "logy" if "statistic" in changes else "logx"
            view = dataclasses.replace(
                view, switches={k: on for k, on in view.switches.items() if k != stale}
            )
        if "experiment" in changes:
            selects = len(self.summary.experiments[view.experiment].candidates) > 1
            same_task = selects == (len(self.about.candidates) > 1)
            view = dataclasses.replace(view, cell={}, statistic=view.statistic if same_task else "")
        return Choices(self.summary, view)


def _one_of(wanted: str | None, options: list[str]) -> str:
    return wanted if wanted in options else options[0]
