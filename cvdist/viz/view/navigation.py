"""Going from one view to the next."""

from dataclasses import replace
from typing import Any

from cvdist import words
from cvdist.viz.plots.scenes.curves import FOLDS
from cvdist.viz.view.choices import Choices
from cvdist.viz.view.questions import questions_of
from cvdist.viz.view.view import NONE, View


def changed(choices: Choices, **changes: Any) -> Choices:
    """Change some fields of the view, as the reader would."""
    return moved(choices, replace(choices.view, **changes))


def moved(choices: Choices, view: View) -> Choices:
    """Go to a view that the reader has changed. The choices that hung on the change return to default."""
    old = choices.view
    if replace(view, cell=old.cell, zoom=old.zoom) != old:
        view = replace(view, zoom={})
    if view.experiment != old.experiment and view.experiment in choices.summary.experiments:
        view = _on_other_experiment(choices, view)
    elif view.question != old.question:
        view = replace(view, plot="", statistic="", versus="")
    if (view.experiment, view.others, view.question, view.plot) != (
        old.experiment,
        old.others,
        old.question,
        old.plot,
    ):
        view = replace(view, roles={}, switches=_without(view.switches, "logx", "logy", "relative"))
        view = replace(view, at=_without(view.at, "gamma"))
    if view.statistic != old.statistic:
        view = replace(view, switches=_without(view.switches, "logy"), goal=None)
    if view.roles.get("x") != old.roles.get("x"):
        view = replace(view, switches=_without(view.switches, "logx"))
    found = Choices(choices.summary, view)
    if len(view.others) > len(old.others):  # a comparison opens where the experiments meet
        reach = {key: found.subject.reach(key) for key in found.where if key != "gamma"}
        apart = [key for key, counts in reach.items() if counts[found.at[key]] < counts.max()]
        return Choices(choices.summary, replace(view, at=_without(view.at, *apart)))
    return found


def _on_other_experiment(choices: Choices, view: View) -> View:
    """Keep the question, plot and statistic only between experiments that open alike."""
    before = choices.questions[0]
    after = questions_of(choices.summary, view.experiment)[0]
    view = replace(view, cell={}, versus="")
    if (before.key, before.plots[0]) == (after.key, after.plots[0]):
        return view
    return replace(view, question="", plot="", statistic="")


def _without(entries: Any, *keys: str) -> dict[str, Any]:
    return {key: each for key, each in entries.items() if key not in keys}


def unmet(choices: Choices) -> list[str]:
    """List what the address asks for and the store lacks."""
    wanted = choices.wanted
    view = choices.view
    experiments = filter(None, (wanted.experiment, *wanted.others))
    lacks = [f"experiment “{name}”" for name in experiments if name not in choices.experiments]
    for key in ("question", "statistic", "plot"):
        if getattr(wanted, key) not in ("", getattr(view, key)):
            lacks.append(f"{key} “{getattr(wanted, key)}”")
    dimensions = (NONE, FOLDS, *choices.subject.levels)
    lacks += [f"dimension “{key}”" for key in wanted.roles.values() if key not in dimensions]
    for key, text in wanted.at.items():
        if choices.known(key, text) is None:
            lacks.append(f"{words.dimension(key)} = {text}")
    if wanted.cell and choices.row is None:
        lacks.append("such cell")
    return lacks
