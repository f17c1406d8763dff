"""The explorer's controls, as plain data. Each is named for its entry in the address."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from cvdist import words
from cvdist.statistics.verdict import has_merit
from cvdist.viz import labels
from cvdist.viz.plots.cells import is_labels, metric_names, numbers
from cvdist.viz.plots.scenes.curves import FOLDS
from cvdist.viz.view import descriptions
from cvdist.viz.view.choices import Choices
from cvdist.viz.view.display import Display
from cvdist.viz.view.tabs import TABS
from cvdist.viz.view.view import NONE, SWITCHES

_ROLES = {"x": "Across", "y": "Up", "by": "Colour", "facet": "Panels"}
_RULES = {labels.BEST: "the best of each curve", labels.EVERY: "each one", labels.LOO: "leave-one-out"}


class Menu(NamedTuple):
    name: str
    caption: str
    options: Mapping[str, str]  # the words for each value
    value: str
    slides: bool = False
    note: str = ""


class Switch(NamedTuple):
    name: str
    caption: str
    is_on: bool


class Controls(NamedTuple):
    """The controls that would change something."""

    questions: Menu
    tabs: Menu
    subject: list[Menu]  # the experiment, the statistic and the slice
    goal: str | None  # None where the question has none
    roles: list[Menu]
    switches: list[Switch]
    others: dict[str, bool]  # whether each other experiment is compared


def controls(display: Display) -> Controls:
    choices = display.choices
    view = choices.view
    names = {name: name for name in choices.summary.experiments}
    experiment = Menu("experiment", "Experiment", names, view.experiment)
    subject = [experiment._replace(note=descriptions.experiment(choices.about)), _statistic(choices)]
    subject += [_slice(choices, key) for key in choices.slices if key not in choices.subject.idle]
    if display.lineup and len(display.lineup.keys) > 1:
        options = {"": "the best", **dict(zip(display.lineup.keys, display.lineup.labels, strict=True))}
        subject.append(Menu("versus", "Differences from", options, display.versus))
    goal = "" if view.goal is None else f"{view.goal:.10g}"
    return Controls(
        questions=Menu("question", "", {each.key: each.title for each in choices.questions}, view.question),
        tabs=Menu("plot", "", {name: TABS[name].title for name in choices.question.plots}, choices.plot),
        subject=subject,
        goal=goal if choices.question.form == "trend" else None,
        roles=[_role(choices, role) for role, options in choices.roles.items() if len(options) > 1],
        switches=[Switch(key, SWITCHES[key], is_on) for key, is_on in view.switches.items()],
        others={name: name in view.others for name in names if name != view.experiment},
    )


def _statistic(choices: Choices) -> Menu:
    options = {name: choices.wording(name).label for name in choices.statistics}
    note = choices.wording(choices.statistic).meaning
    is_judged = choices.question.form == "winner" and choices.statistic not in choices.question.others
    if is_judged and has_merit(choices.statistic):
        ideal = numbers(choices.summary, choices.statistic)["ideal"][choices.row_at_point]
        if not math.isnan(ideal):
            note += f" {words.sentence(labels.direction(ideal))}."
    caption = "Judge by" if choices.question.form == "winner" else "Statistic"
    return Menu("statistic", caption, options, choices.statistic, note=note)


def _role(choices: Choices, role: str) -> Menu:
    keys = [key for key in (NONE, *choices.subject.levels, FOLDS) if key in choices.roles[role]]
    options = {key: "–" if key == NONE else words.dimension(key) for key in keys}
    return Menu(role, "Rows" if choices.tab.has_rows else _ROLES[role], options, choices.laid_out[role])


def _slice(choices: Choices, key: str) -> Menu:
    """Give numbers a slider, and labels a menu."""
    values = choices.slices[key]
    names = list(map(str, values))
    texts = [
        _RULES[each] if key == "gamma" and each in _RULES else labels.value(key, each) for each in values
    ]
    if key == "metric":
        texts = [metric_names(choices.summary, choices.experiments).get(each, each) for each in texts]
    options = dict(zip(names, texts if len(set(texts)) == len(texts) else names, strict=True))
    caption = words.axis(key) if key in choices.where else f"{words.axis(key)} (for the answer)"
    return Menu(f"at.{key}", caption, options, str(choices.at[key]), slides=not is_labels(values))
