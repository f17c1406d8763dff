"""Which views a report holds. Each question's first plot comes at every n and metric."""

import itertools
from typing import NamedTuple

from cvdist.viz import labels
from cvdist.viz.plots.cells import UNITS
from cvdist.viz.view.choices import Choices
from cvdist.viz.view.navigation import changed
from cvdist.viz.view.view import NONE

_MOST_POINTS = 8  # beyond n and the metric, swept values are stepped through only up to this many views
_MOST_PANELS = 6
_MOST_RECORDS = 3
_MAIN = ("mse", "rmse", "risk_refit", "risk", "p_correct")  # statistics that get a plot of their own


class Tab(NamedTuple):
    title: str
    views: dict[str, Choices]  # by the words for their point


def tabs_of(first: Choices, is_brief: bool) -> list[Tab]:
    """List the tabs of a question, given its first view. A brief list has only the first."""
    tabs = [Tab(first.tab.title, _at_each_point(first))]
    if is_brief:
        return tabs
    for plot in first.question.plots[1:]:
        choices = changed(first, plot=plot)
        tabs.append(Tab(choices.tab.title, {"": _without_sliders(choices)}))
    for statistic in (*_MAIN, *first.about.records[:_MOST_RECORDS]):
        is_shown = statistic == first.statistic or (first.plot == "methods" and statistic in ("mse", "rmse"))
        if statistic in first.statistics and statistic in first.question.judges and not is_shown:
            choices = changed(first, statistic=statistic)
            tabs.append(Tab(choices.wording(statistic).label, {"": _without_sliders(choices)}))
    return tabs


def _at_each_point(choices: Choices) -> dict[str, Choices]:
    choices = _without_sliders(choices)
    keys = [key for key in (*UNITS, "n") if key in choices.slices]
    count = len(list(itertools.product(*(choices.slices[key] for key in keys))))
    for key in choices.where if choices.tab.has_rows else ():
        if key not in (*keys, "gamma", "scheme") and count * len(choices.slices[key]) <= _MOST_POINTS:
            keys.append(key)
            count *= len(choices.slices[key])
    views = {}
    for values in itertools.product(*(choices.slices[key] for key in keys)):
        point = dict(zip(keys, values, strict=True))
        at = {**choices.view.at, **{key: str(each) for key, each in point.items()}}
        views[labels.place(point)] = changed(choices, at=at)
    return views


def _without_sliders(choices: Choices) -> Choices:
    """Let curves along γ show n or a swept value too, as colours or as panels."""
    keys = [key for key in choices.where if key not in (*UNITS, "scheme", "gamma")]
    if choices.plot != "curves" or "gamma" not in choices.subject.shown(choices.laid_out) or not keys:
        return choices
    key = max(keys, key=lambda key: len(choices.slices[key]))
    if choices.subject.at["gamma"].isna().any():  # level lines belong across the other schemes' curves
        roles = {"by": "scheme", "facet": key if len(choices.slices[key]) <= _MOST_PANELS else NONE}
    else:
        roles = {"by": key, "facet": "scheme"}
    return changed(choices, roles=roles)
