"""An experiment in a sentence or two."""

from collections.abc import Mapping
from typing import Any

from cvdist import words
from cvdist.statistics.summary import About
from cvdist.viz import labels

GAMMA = "γ is the share of the n rows that is tested on. The model is fitted to the rest, the training set."

_ESTIMATED = {"best_risk": "the best possible value", "risk": "the true value"}


def experiment(about: About) -> str:
    if about.compare and not about.learners:
        task = f"gives each value as a difference, {about.candidates[0]}"
    elif about.compare:
        task = f"gives the difference within each of the pairs {words.listing(map(str, about.learners))}"
    elif about.learners:
        task = f"compares the learners {words.listing(map(str, about.learners))}"
    elif len(about.candidates) > 1:
        task = f"selects among the candidates {words.listing(about.candidates)}"
    else:
        task = f"has one candidate, “{about.candidates[0]}”"
    sentences = [f"This experiment on the {about.model} model {task}."]
    if "inner_gamma" in about.swept:
        sentences.append("Selection is nested within each training set.")
    if about.estimated:
        names = words.listing(_ESTIMATED.get(each, each) for each in about.estimated)
        sentences.append(f"Estimated, not exact: {names}.")
    return " ".join([*sentences, *stopping(about)])


def stopping(about: About) -> list[str]:
    """Give the sentence on `until`, if there is such a rule."""
    rules = [f"{_goal(rule)}, or at {rule['cap']:,} replications" for rule in about.until]
    return [f"Each n and swept point stops once {'; or once '.join(rules)}."] if rules else []


def _goal(rule: Mapping[str, Any]) -> str:
    name = labels.in_sentence(words.statistic(rule.get("optimum") or rule["statistic"]).label)
    if "optimum" in rule:
        return f"the best γ by the {name} is settled"
    size = f"{rule['se']:g}" if "se" in rule else f"{100 * rule['relative_se']:g}% of its value"
    return f"the standard error of the {name} is at most {size}"
