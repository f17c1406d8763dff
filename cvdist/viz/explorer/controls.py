"""The explorer's controls, as plain data. Each is named for its entry in the address."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cvdist.viz import words
from cvdist.viz.plots.rows import is_labels
from cvdist.viz.view.choices import Choices
from cvdist.viz.view.tabs import TABS
from cvdist.viz.view.view import NONE, SWITCHES

_ROLES = {"x": "Across", "y": "Up", "by": "Colour", "facet": "Panels"}
_RATIOS = {words.BEST: "the best of each curve", words.EVERY: "each one", "loo": "leave-one-out"}


class Menu(NamedTuple):
    name: str
    caption: str
    options: dict[str, str]  # the words for each value
    value: str
    slides: bool = False
    note: str = ""


def controls(choices: Choices) -> dict[str, Any]:
    """Only those that would change something."""
    view, names = choices.view, list(choices.summary.experiments)
    wordings = {name: words.wording(name, [choices.about]) for name in choices.judges}
    labels = {name: each.label for name, each in wordings.items()}
    return {
        "subject": [
            Menu(
                "experiment",
                "Experiment",
                {e: e for e in names},
                view.experiment,
                note=words.model(choices.about),
            ),
            Menu(
                "statistic", "Judge by", labels, choices.statistic, note=wordings[choices.statistic].meaning
            ),
        ],
        "slices": [_slice(choices, key) for key in choices.slices] + _versus(choices),
        "roles": [_role(choices, role) for role, options in choices.roles.items() if len(options) > 1],
        "switches": [(key, SWITCHES[key], on) for key, on in view.switches.items()],
        "others": {name: name in view.others for name in names if name != view.experiment},
    }


def tabs(choices: Choices) -> Menu:
    return Menu("plot", "Plot", {name: TABS[name].title for name in choices.plots}, choices.plot)


def _versus(choices: Choices) -> list[Menu]:
    if choices.plot != "methods" or not choices.lineup or len(choices.lineup.keys) < 2:
        return []
    options = {"": "the best", **dict(zip(choices.lineup.keys, choices.lineup.labels, strict=True))}
    return [Menu("versus", "Differences from", options, choices.versus)]


def _role(choices: Choices, role: str) -> Menu:
    keys = [key for key in (NONE, *choices.levels) if key in choices.roles[role]]
    options = {key: "–" if key == NONE else words.symbol(key) for key in keys}
    return Menu(role, "Rows" if choices.tab.comparison else _ROLES[role], options, choices.laid_out[role])


def _slice(choices: Choices, key: str) -> Menu:
    """Numbers get a slider, and labels a menu."""
    found = choices.slices[key]
    caption = words.axis(key) + " (for the answer)" * (key not in choices.where)
    return Menu(f"at.{key}", caption, _options(key, found), str(choices.at[key]), not is_labels(found))


def _options(key: str, found: Sequence[Any]) -> dict[str, str]:
    labels = [(key == "gamma" and _RATIOS.get(each)) or words.value(key, each) for each in found]
    texts = list(map(str, found))
    return dict(zip(texts, labels if len(set(labels)) == len(labels) else texts, strict=True))
