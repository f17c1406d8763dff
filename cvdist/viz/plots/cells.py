"""A summary's rows as plots need them. Every table here has the index of `summary.table`."""

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from cvdist import words
from cvdist.statistics import definitions
from cvdist.statistics.optimum import is_trusted
from cvdist.statistics.summary import About, Summary

UNITS = ("metric", "loss")  # values along these dimensions have different units, and share no axis

_Kept = TypeVar("_Kept")


def kept_with_summary(function: Callable[..., _Kept]) -> Callable[..., _Kept]:
    """Cache a function of a summary for as long as that summary lives."""
    kept: weakref.WeakKeyDictionary[Summary, dict[tuple[str, ...], _Kept]] = weakref.WeakKeyDictionary()

    @functools.wraps(function)
    def cached(summary: Summary, *arguments: str) -> _Kept:
        known = kept.setdefault(summary, {})
        if arguments not in known:
            known[arguments] = function(summary, *arguments)
        return known[arguments]

    return cached


@kept_with_summary
def coordinates(summary: Summary) -> pd.DataFrame:
    """Give each cell's place, with labels in the study's order. A scheme without a ratio has no γ."""
    at = summary.table[dimensions_of(summary, list(summary.experiments))]
    at = at.assign(gamma=at["gamma"].where(summary.table["gamma_effective"].notna()))
    return pd.concat(
        _in_study_order(at[at["experiment"] == name], about) for name, about in summary.experiments.items()
    )


def _in_study_order(at: pd.DataFrame, about: About) -> pd.DataFrame:
    values = {"scheme": list(about.schemes)} | about.values
    positions = {
        key: {label: position for position, label in enumerate(labels)}
        for key, labels in values.items()
        if is_labels(labels)
    }
    return at.sort_values(
        list(positions), key=lambda column: column.map(positions[column.name]), kind="stable"
    )


@kept_with_summary
def facts(summary: Summary) -> pd.DataFrame:
    """Give what holds of each cell whatever the statistic: its counts, sizes, interval and metric."""
    table = summary.table
    abouts = [summary.experiments[name] for name in table["experiment"]]
    entries = [about.schemes.get(scheme, {}) for about, scheme in zip(abouts, table["scheme"], strict=True)]
    metric = pd.Series([measure.words if measure else words.ERROR for measure in summary.metrics()])
    units = pd.DataFrame({"in_words": metric} | {key: table[key] for key in UNITS if key in table})
    counts = table[["n", "gamma_effective", "replications", "failed"]]
    return pd.concat([counts, summary.details()], axis=1).assign(
        interval=[entry.get("interval") or "" for entry in entries],
        test=[entry.get("test") or "" for entry in entries],
        level=[about.level for about in abouts],
        compares=[about.compare for about in abouts],
        metric=metric,
        unit=units.groupby(list(units), dropna=False).ngroup(),
    )


@kept_with_summary
def numbers(summary: Summary, statistic: str) -> pd.DataFrame:
    """Give `facts`, with each cell's `value` of a statistic, its `se`, and how far it can be trusted."""
    table = summary.statistic(statistic)
    column = summary.column(statistic)
    dominated = summary.dominated(statistic)
    count = table["replications"].to_numpy()
    mostly_failed = ~is_trusted(count, table["failed"].to_numpy()) & (count > 0)
    cautions = {
        text: [each for each in words.flags(text, statistic) if each != words.FLAGS["failed"]]
        for text in table["flags"].unique()
    }
    return facts(summary).assign(
        value=table[column],
        se=table[f"{column}_se"],
        ideal=_ideals(summary, statistic),
        exact=summary.exact(statistic),
        dominated=dominated,
        doubtful=dominated | mostly_failed,
        cautions=[cautions[text] for text in table["flags"]],
        why_empty=summary.why_empty(statistic).fillna(""),
        best=False,
        tied=False,
        near=False,
    )


def _ideals(summary: Summary, statistic: str) -> pd.Series:
    """Give each cell's ideal. A test's is its nominal rate, and a difference between learners has none."""
    table = facts(summary)
    if statistic == "rejects":
        return (1 - table["level"]).round(12)
    is_true_or_estimated = definitions.statistic(statistic).kind == "risk"
    return summary.ideal(statistic).mask(table["compares"] & is_true_or_estimated)


@kept_with_summary
def ranked_numbers(summary: Summary, statistic: str) -> pd.DataFrame:
    """Give `numbers`, with each cell's standing on its curve along γ.

    Of ratios that share their splits, only one is `distinct`.
    """
    table = numbers(summary, statistic)
    optimum = summary.optimum(statistic)
    sets = optimum[["best", "tied", "near"]].fillna(False).astype(bool).assign(distinct=True)
    return table.assign(**sets.reindex(table.index, fill_value=False))


def ignores_scheme(summary: Summary, statistic: str, experiments: Sequence[str]) -> bool:
    """Tell whether a statistic is of a final model that no scheme has a hand in selecting."""
    abouts = [summary.experiments[name] for name in experiments]
    selects = any(len(about.candidates) > 1 and "inner_gamma" not in about.swept for about in abouts)
    outputs = {"risk_refit", "selected", *(name for about in abouts for name in about.records)}
    return not selects and definitions.statistic(statistic).of in outputs


def metric_names(summary: Summary, experiments: Sequence[str]) -> dict[str, str]:
    """Give the words for each label of the dimension `metric`, unless two would read the same."""
    metrics = [each for name in experiments for each in summary.experiments[name].metrics.items()]
    names = {label: measure.words for label, measure in metrics}
    return names if len(set(names.values())) == len(names) else {}


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """List a table's rows as `to_dict` does, in a tenth of its time."""
    keys = table.columns.tolist()
    return [dict(zip(keys, row, strict=True)) for row in table.to_numpy(object).tolist()]


def record(table: pd.DataFrame, row: int) -> dict[Any, Any]:
    return records(table.loc[[row]])[0]


def dimensions_of(summary: Summary, experiments: Sequence[str]) -> list[str]:
    swept = dict.fromkeys(key for name in experiments for key in summary.experiments[name].swept)
    return ["experiment", "scheme", "n", *swept, "gamma"]


def levels(column: pd.Series) -> list[Any]:
    """List a dimension's values: numbers in order, and labels as the study lists them."""
    found = column.dropna().drop_duplicates().tolist()
    return found if any(isinstance(each, str) for each in found) else sorted(found)


def is_labels(values: Sequence[object]) -> bool:
    return any(isinstance(each, str | bool) for each in values)


def has_curves(at: pd.DataFrame) -> bool:
    """Tell whether some scheme was tried at several ratios."""
    return bool(at.drop(columns="gamma").duplicated().any())


def is_loo(at: pd.DataFrame) -> pd.Series:
    return pd.Series(np.isclose(at["gamma"].to_numpy(float) * at["n"].to_numpy(float), 1), at.index)


def runs(curve: pd.DataFrame, column: str) -> list[tuple[float, float]]:
    """Give the first and last ratio of each unbroken stretch of a set. A curve with two valleys has two."""
    gamma = curve["gamma_effective"].to_numpy()
    order = gamma.argsort()
    gamma = gamma[order]
    is_member = curve[column].to_numpy()[order]
    ends = np.flatnonzero(np.diff(np.r_[False, is_member, False])).reshape(-1, 2)
    return [(gamma[first], gamma[stop - 1]) for first, stop in ends]


def meant(known: Sequence[Any], wanted: object) -> list[Any]:
    """List the values that `wanted` may stand for. One spelt alike wins, since "1" and "01" may be two."""
    hits = [each for each in known if same(each, wanted)]
    return [each for each in hits if str(each) == str(wanted)] or hits


def same(level: Any, wanted: Any) -> bool:
    """Tell whether a coordinate is the one that is meant. 2, 2.0 and "2" are one."""
    if str(level) == str(wanted):
        return True
    try:
        return abs(float(level) - float(wanted)) <= 1e-12 * abs(float(level))
    except (TypeError, ValueError):
        return False
