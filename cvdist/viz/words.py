"""The summary's names and numbers, as a reader who has not seen the paper needs them. All is plain text."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from cvdist.statistics import definitions
from cvdist.statistics.summary import About


class Wording(NamedTuple):
    label: str
    meaning: str


_FIRST = ("mse", "risk_refit", "risk", "p_correct", "p_not_over", "mse_refit", "estimate")  # in a menu
SCHEMES = {"holdout": "Hold-out", "kfold": "K-fold", "permutation": "Permutation", "rolling": "Rolling"}
SCHEMES |= {
    "apparent": "Apparent",
    "bootstrap": "Bootstrap",
    "632": ".632",
    "632+": ".632+",
    "optimism": "Optimism",
}
BEST = "best"  # in place of a ratio: each curve's optimum
EVERY = "all"  # in place of a ratio: each of them
GAMMA = "γ is the share of the N rows that is tested on. The model is fitted to the rest, the design set."
ERRORS = "± is one Monte Carlo standard error."
SETS = (
    "Tied ratios are within two paired standard errors of the best. "
    "The 5% is of the best's distance from the ideal: G* for a true error, 0 for an MSE and 1 for a chance."
)

_AXES = {"gamma": "Share of rows tested on, γ", "n": "Number of rows, N", "scheme": "Scheme"}
_SYMBOLS = {"gamma": "γ", "n": "N", "scheme": "Scheme", "experiment": "Experiment"}
_AXES |= {
    "experiment": "Experiment",
    "inner_gamma": "Share tested on when selecting, inner γ",
    "candidates": "Learner",
}
_SYMBOLS |= {"inner_gamma": "inner γ", "candidates": "Learner"}
FLAGS = {
    "capped": "stopped at the cap, short of the wanted precision",
    "unmet": "stopped because the rule for stopping cannot be met",
    "repeated": "replications repeat each other, so the error is too small",
    "rare": "too few events for a sure error",
    "skewed": "one replication carries the error, which may be too small",
    "partial": "known for only some of the replications",
    "outdated": "known to be wrong, and to be computed again",
}


def wording(statistic: str, abouts: Iterable[About] = ()) -> Wording:
    if not statistic.startswith("p_selected_"):
        found = definitions.statistic(statistic)
        best = {"value": " Here, the best is the lowest.", "bias": " The nearest to 0 is best."}
        return Wording(found.label, found.meaning + best.get(found.kind, ""))
    index = int(statistic.removeprefix("p_selected_"))
    names = {about.candidates[index] for about in abouts if index < len(about.candidates)}
    name = f"“{names.pop()}”" if len(names) == 1 else f"candidate {index}"
    return Wording(f"Chance of selecting {name}", f"How often {name} is selected.")


def statistics(about: About) -> list[str]:
    return list(dict.fromkeys([*_FIRST, *definitions.statistic_names(len(about.candidates), about.records)]))


def spans_decades(statistic: str) -> bool:
    return statistic in ("mse", "mse_variance", "mse_bias", "mse_refit")


def kind(statistic: str) -> str:
    return definitions.statistic(statistic).kind


def superlative(statistic: str, noun: str) -> str:
    """Of a recorded value, nobody has said which way is better."""
    return f"the {noun} with the lowest {statistic}" if kind(statistic) == "value" else f"the best {noun}"


def behind(statistic: str) -> str:
    return {"value": "higher", "bias": "farther from 0", "coverage": "farther from the level"}.get(
        kind(statistic), "worse"
    )


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def axis(dimension: str) -> str:
    return _AXES.get(dimension, dimension)


def symbol(dimension: str) -> str:
    return _SYMBOLS.get(dimension, dimension)


def value(dimension: str, coordinate: Any) -> str:
    if dimension == "scheme":
        name, bracket, options = coordinate.partition("(")
        options = re.sub(r"\binterval=(\w+)", r"\1 CI", options)
        return SCHEMES[name] + (bracket and f" ({options}") if name in SCHEMES else coordinate
    if isinstance(coordinate, float):
        return f"{coordinate:.3g}" if dimension == "gamma" else f"{coordinate:.10g}"
    return str(coordinate)


def place(coordinates: Mapping[str, Any]) -> str:
    """Such as "Hold-out, N = 25, w0 = 0.2". A dimension that the experiment lacks is left out."""
    return ", ".join(_named(key, each) for key, each in coordinates.items() if not pd.isna(each))


def _named(key: str, each: Any) -> str:
    if key == "gamma" and isinstance(each, str):
        return "at the best γ" if each == BEST else "leave-one-out"
    if key == "candidates":
        return f"learner {each}"
    return value(key, each) if key in ("scheme", "experiment") else f"{symbol(key)} = {value(key, each)}"


def split(row: Mapping[Any, Any]) -> str:
    """What a cell's ratio means in rows or folds."""
    if pd.isna(row["gamma_effective"]):
        return f"{row['fits']:,} fit" + "s" * (row["fits"] != 1)
    if pd.isna(row["folds"]):
        return f"test on {row['n_test']:,} of {row['n']:,} rows"
    if row["gamma_effective"] > 0.5:
        return f"K = {row['folds']:,}, fit on one fold"
    return f"K = {row['folds']:,}" + (", leave-one-out" if row["folds"] == row["n"] else " folds")


def flags(text: str, statistic: str) -> list[str]:
    """Those of a cell's flags that bear on a statistic, in words."""
    raised = (flag.partition(":") for flag in text.split(";"))
    return [FLAGS[name] for name, _, of in raised if name in FLAGS and of in ("", statistic)]


def cautions(row: Mapping[Any, Any]) -> list[str]:
    dominated = ["one replication dominates this value"] if row["dominated"] else []
    dominated += [f"no value, because {row['why_empty'].removesuffix('.')}"] if row["why_empty"] else []
    return dominated + ([f"{row['failed']:,} replications failed"] if row["failed"] else []) + row["cautions"]


def is_of_selection(statistic: str) -> bool:
    return statistic in ("p_correct", "p_not_over") or statistic.startswith("p_selected_")


def has_excess(statistic: str) -> bool:
    """Whether G* can be subtracted from it."""
    return kind(statistic) == "risk"


def why_empty(statistic: str) -> str:
    return definitions.why_empty(statistic)


def model(about: About) -> str:
    """An experiment in a sentence or two."""
    task = f"assesses one candidate, “{about.candidates[0]}”"
    if len(about.candidates) > 1:
        task = f"selects among the candidates {', '.join(about.candidates)}"
    if "candidates" in about.swept:
        task = f"is applied to the learners {', '.join(map(str, about.values['candidates']))}"
    elif "inner_gamma" in about.swept:
        task = f"assesses a procedure that itself {task}"
    names = [{"best_risk": "G*"}.get(each, "the true error") for each in about.estimated]
    estimated = f" Estimated, not exact: {' and '.join(names)}." if names else ""
    return f"In the {about.model} model, cross-validation {task}.{estimated}{stopping(about)}"


def stopping(about: About) -> str:
    """The sentence on `until` after a space, or nothing."""
    rules = [f"{_goal(rule)}, or at {rule['cap']:,} replications" for rule in about.until]
    return f" Each N and swept point stops once {'; or once '.join(rules)}." if rules else ""


def _goal(rule: Mapping[str, Any]) -> str:
    if "optimum" in rule:
        return f"the best γ by {rule['optimum']} is settled"
    size = f"{rule['se']:g}" if "se" in rule else f"{100 * rule['relative_se']:g}% of its value"
    return f"the standard error of {rule['statistic']} is at most {size}"


def listing(texts: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    found = list(texts)
    return " and ".join(filter(None, [", ".join(found[:-1]), *found[-1:]]))
