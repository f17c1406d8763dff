"""A plot as the command line states it. What is left open is chosen as the explorer would."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cvdist.errors import InputError
from cvdist.statistics.summary import Summary
from cvdist.viz import labels
from cvdist.viz.plots.backends import draw
from cvdist.viz.plots.frames import Plot
from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.scenes.scene import Drawing
from cvdist.viz.plots.slices import Names, experiments_of
from cvdist.viz.view.choices import Choices
from cvdist.viz.view.tabs import TABS
from cvdist.viz.view.view import View

_FURTHER_OPTIONS = {"curves": ("goal", "bars"), "methods": ("versus",), "ranking": ("versus",)}
_RULES = (labels.BEST, labels.EVERY, labels.LOO)


def stated_plot(
    summary: Summary,
    kind: str | None,
    statistics: Sequence[str],
    experiment: Names,
    where: Mapping[str, Sequence[str]],
    options: Mapping[str, Any],
) -> Plot:
    """Give a plot for print. `options` has the roles and switches that were given."""
    first = experiments_of(summary, experiment or where.get("experiment"))[0]
    if not kind and (len(statistics) > 1 or options.keys() & {"x", "by", "facet", "goal"}):
        kind = "curves"
    question = "size" if kind == "curves" and options.get("x") == "n" else ""
    wanted = View(first, question=question, statistic=next(iter(statistics), ""), plot=kind or "")
    choices = Choices(summary, wanted)
    kind = kind or choices.plot
    _check(kind, statistics, options)

    tab = TABS[kind]
    fields: dict[str, Any] = {"y": "scheme"} if tab.has_rows else {}
    if kind == choices.plot:
        fields |= {role: key for role, key in choices.laid_out.items() if role in ("x", "y")}
    elif kind in ("optima", "map"):
        fields["x"] = "n"
    given = dict(options)
    if given.pop("bars", False):
        given["errors"] = "bars"
    slices: dict[str, Any] = dict(where)
    if len(where.get("gamma", ())) == 1 and where["gamma"][0] in _RULES:
        slices["gamma"] = where["gamma"][0]
    request = PlotRequest(summary, "", experiment, slices, **(fields | given))
    default = choices.statistic if kind == choices.plot or not tab.statistics else tab.statistics[0]
    drawings = [tab.draw(replace(request, statistic=name)) for name in statistics or [default]]
    return draw(Drawing.joined(drawings), "matplotlib")


def _check(kind: str, statistics: Sequence[str], options: Mapping[str, Any]) -> None:
    """Refuse what a kind of plot would ignore."""
    tab = TABS[kind]
    taken = (*tab.roles, *tab.switches, *_FURTHER_OPTIONS.get(kind, ()))
    for key in options:
        if key not in taken:
            raise InputError(f"the plot {kind} takes no --{key}. It takes --{', --'.join(taken)}.")
    for name in statistics:
        if tab.statistics and name not in tab.statistics:
            raise InputError(f"the plot {kind} cannot show {name}. It shows {' or '.join(tab.statistics)}.")
    if not math.isfinite(options.get("goal", 0)):
        raise InputError(f"a goal is a finite number, not {options['goal']}.")
