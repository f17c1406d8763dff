"""Which dimensions need a value chosen, for the plot or for the answer, and which value each has."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from cvdist.statistics.verdict import has_merit
from cvdist.viz import labels
from cvdist.viz.plots.cells import UNITS, facts, is_labels, is_loo, levels, numbers
from cvdist.viz.plots.scenes.lineup import FEW_METHODS
from cvdist.viz.plots.slices import Place
from cvdist.viz.view.subject import Subject


class Slices(NamedTuple):
    options: dict[str, list[Any]]
    chosen: Place


def slices(subject: Subject, laid_out: Mapping[str, str], wanted: Place) -> Slices:
    """Choose a value for each dimension, but for the rivals and rows that the plot shows whole."""
    shown = subject.shown(laid_out)
    whole = {"experiment", *shown.intersection(subject.among)}
    if subject.tab.has_rows and subject.question.form != "value":
        whole.add(laid_out["y"])
    found = Slices({}, {})
    cells = subject.placed(laid_out)
    if subject.plot == "tradeoff":  # where the true candidate is the last, nothing can be over-selected
        cells = cells[subject.summary.table["p_not_over"][cells.index] < 1]
    for key in subject.varying:
        if key in whole:
            continue
        options = (
            _ratios(subject, cells, found.chosen, key in shown) if key == "gamma" else levels(cells[key])
        )
        if options:
            found.options[key] = options
            is_offered = key in wanted and wanted[key] in options
            found.chosen[key] = wanted[key] if is_offered else _default(subject, key, options)
    return found


def _ratios(subject: Subject, cells: pd.DataFrame, chosen: Place, is_shown: bool) -> list[Any]:
    """List the ratios that can be chosen, with the rules that stand for several."""
    is_asked_about = "gamma" in subject.among
    for key, value in chosen.items():
        if key == "scheme" or not is_asked_about:
            cells = cells[cells[key].isna() | (cells[key] == value)]
    if cells["gamma"].isna().all():
        return []
    rules = []
    last = []
    is_ranked = has_merit(subject.statistic) and subject.statistic not in subject.question.others
    if is_ranked and is_asked_about and not is_shown:
        rules.append(labels.BEST)
    if is_asked_about and subject.tab.has_rows:
        others = [key for key in cells if key not in ("gamma", "experiment", *subject.among)]
        is_few = cells.groupby(others, dropna=False).size().max() <= FEW_METHODS
        if is_few:
            rules.insert(0, labels.EVERY)
        else:
            last.append(labels.EVERY)
    if is_loo(cells).any() and not is_shown:
        rules.append(labels.LOO)
    if is_ranked and subject.question.form == "trend" and not is_shown:
        last.append(labels.BEST)
    return [*rules, *levels(cells["gamma"]), *last]


def _default(subject: Subject, key: str, options: list[Any]) -> Any:
    """Choose the middle one of the values that most experiments have, or the first label."""
    if key in subject.idle:
        options = _least_failed(subject, key, options)
    if key == "gamma":
        return _default_ratio(subject, options)
    is_first = subject.at["experiment"] == subject.experiments[0]
    own = [each for each in levels(subject.at[key][is_first]) if each in options] or options
    reach = subject.reach(key).to_dict()
    most = max(reach[each] for each in own)
    widest = [each for each in own if reach[each] == most]
    if subject.question.key == "tests" and key not in ("n", "scheme", *UNITS):
        return _nearest_to_null(subject, key, widest)
    return widest[0 if is_labels(widest) else len(widest) // 2]


def _least_failed(subject: Subject, key: str, options: list[Any]) -> list[Any]:
    """Keep the values that lose the fewest replications, since one of them stands for all."""
    failed = facts(subject.summary)["failed"][subject.at.index].groupby(subject.at[key]).mean().to_dict()
    least = min((failed[each] for each in options if each in failed), default=0)
    return [each for each in options if failed.get(each, 0) == least]


def _nearest_to_null(subject: Subject, key: str, options: list[Any]) -> Any:
    """Choose the value at which the learners differ least, since false alarms show only there."""
    difference = numbers(subject.summary, "risk")["value"][subject.at.index].abs().fillna(math.inf)
    return min(options, key=difference.groupby(subject.at[key]).min().to_dict().__getitem__)


def _default_ratio(subject: Subject, options: list[Any]) -> Any:
    """Choose the first rule or, where a ratio is only held fixed, the smallest that most cells have."""
    is_rule = isinstance(options[0], str) and options[0] != labels.LOO
    if "gamma" in subject.among and is_rule:
        return options[0]
    counts = subject.at["gamma"].value_counts().to_dict()
    counts[labels.LOO] = is_loo(subject.at).sum() - 0.5
    return max(options, key=lambda each: counts.get(each, 0))
