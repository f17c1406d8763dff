"""Which dimension goes across, to the colours or to the panels, and which switches a plot has."""

from collections.abc import Mapping
from typing import NamedTuple

from cvdist.statistics.verdict import has_merit
from cvdist.viz.plots.cells import UNITS, is_labels, numbers
from cvdist.viz.plots.scenes.curves import FOLDS
from cvdist.viz.plots.scenes.optima import FEW_STEPS
from cvdist.viz.plots.slices import has_excess
from cvdist.viz.view.subject import Subject
from cvdist.viz.view.view import NONE

_SPANS_DECADES = ("mse", "mse_variance", "mse_bias", "mse_refit")


class Roles(NamedTuple):
    options: dict[str, list[str]]  # the dimensions that each role can take
    chosen: dict[str, str]


def roles(subject: Subject, wanted: Mapping[str, str]) -> Roles:
    """Give each of the tab's roles the dimension that is wanted, if it is free, or else its default."""
    found = Roles({}, {})
    for role in subject.tab.roles:
        options = _rows(subject) if subject.tab.has_rows else _options(subject, role, found.chosen)
        found.options[role] = options
        found.chosen[role] = wanted[role] if wanted.get(role) in options else options[0]
    return found


def _rows(subject: Subject) -> list[str]:
    """List what can have the rows: the question's rivals, or another dimension."""
    rivals = [key for key in subject.among if key in subject.varying and key != "gamma"]
    taken = ("experiment", "gamma", *subject.tab.spans, *subject.idle, *UNITS)
    if subject.question.form == "value" and "n" in subject.varying:
        rivals.append("n")
    first = rivals[0] if rivals else "scheme"
    return list(dict.fromkeys([first, *(key for key in subject.varying if key not in taken)]))


def _options(subject: Subject, role: str, laid_out: Mapping[str, str]) -> list[str]:
    """List the dimensions that a role can take, with its default first. Metrics can only have panels."""
    if role == "x" and subject.question.form == "trend":
        return ["n"]
    taken = subject.shown(laid_out) | (set() if role == "facet" else set(UNITS))
    free = [key for key in subject.varying if key not in (*taken, *subject.idle)]
    if role in ("by", "facet"):
        free.append(NONE)
    if role == "x" and subject.plot == "map":
        free = [key for key in free if key != "gamma"]
    if role == "x" and subject.plot == "curves" and "gamma" in free and subject.has_folds.any():
        free.append(FOLDS)
    liked = _liked(subject, role, laid_out)
    return sorted(free, key=lambda key: liked.index(key) if key in liked else len(liked)) or ["scheme"]


def _liked(subject: Subject, role: str, laid_out: Mapping[str, str]) -> list[str]:
    """List the dimensions that suit a role, the best first."""
    among = [key for key in subject.among if key != "n"]
    swept = [key for key in subject.varying if key not in ("experiment", "scheme", "n", "gamma", *among)]
    if role == "y":
        return ["gamma"]
    if role == "x":
        if subject.plot != "curves" or "gamma" not in among or not subject.has_curves:
            return [*(key for key in among if key == "inner_gamma"), *swept, "n", *among]
        is_all_folds = (subject.has_folds | subject.at["gamma"].isna()).all()
        return [FOLDS if is_all_folds else "gamma"]

    # Optima at many steps would hide each other's jumps, so each scheme has a panel.
    is_dense = subject.plot == "optima" and len(subject.levels[laid_out["x"]]) > FEW_STEPS
    if role == "facet":
        schemes = ["scheme"] if is_dense or "by" not in subject.tab.roles else []
        return ["experiment", *(["metric"] if subject.question.form == "trend" else []), *schemes, NONE]
    if is_dense:
        return [NONE]
    if subject.question.form == "trend":
        is_of_learner = has_excess(subject.statistic)
        return ["candidates", *swept, "scheme", NONE] if is_of_learner else ["scheme", *swept, NONE]
    shares_n = subject.reach("n").max() == len(subject.experiments)
    return [*among, *swept, "n", NONE] if shares_n else ["n", *among, NONE]


def switches(subject: Subject, laid_out: Mapping[str, str], wanted: Mapping[str, bool]) -> dict[str, bool]:
    """Give the switches that would change the plot, as they are wanted or by default."""
    if not subject.tab.switches:
        return {}
    rows = numbers(subject.summary, subject.statistic).loc[subject.at.index]
    across = subject.levels.get(laid_out.get("x", ""), [])
    can_be_relative = subject.plot == "map" and "gamma" in laid_out.values() and has_merit(subject.statistic)
    is_relative = can_be_relative and wanted.get("relative", True)
    applies = {
        "logx": len(across) > 1 and not is_labels(across) and min(across) > 0,
        "logy": not is_relative and not (rows["value"] <= 0).all(),
        "excess": not is_relative and has_excess(subject.statistic) and rows["best_risk"].notna().any(),
        "relative": can_be_relative,
    }
    defaults = {
        "logx": laid_out.get("x") == "n",
        "logy": subject.statistic in _SPANS_DECADES,
        "excess": False,
        "relative": True,
    }
    return {key: wanted.get(key, defaults[key]) for key in subject.tab.switches if applies[key]}
