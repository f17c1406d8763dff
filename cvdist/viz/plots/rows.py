"""A summary's rows as plots need them: each cell's coordinates, its numbers and its standing."""

import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvdist.statistics.export import with_error, without_error
from cvdist.statistics.optimum import costs, is_trusted
from cvdist.statistics.summary import About, Difference, Summary
from cvdist.viz import words

_annotated: "weakref.WeakKeyDictionary[Summary, dict[str, pd.DataFrame]]" = weakref.WeakKeyDictionary()


def coordinates(summary: Summary) -> pd.DataFrame:
    """Each cell's place, by the index of `summary.table`. A scheme without a ratio has no γ."""
    known = _annotated.setdefault(summary, {})
    if "" not in known:
        at = summary.table[dimensions_of(summary, list(summary.experiments))]
        at = at.assign(gamma=at["gamma"].where(summary.table["gamma_effective"].notna()))
        known[""] = pd.concat(
            _in_study_order(at[at["experiment"] == name], about)
            for name, about in summary.experiments.items()
        )
    return known[""]


def _in_study_order(at: pd.DataFrame, about: About) -> pd.DataFrame:
    labels = {
        key: found
        for key, found in ({"scheme": list(about.schemes)} | about.values).items()
        if is_labels(found)
    }
    return at.sort_values(
        list(labels),
        key=lambda column: column.map({each: i for i, each in enumerate(labels[column.name])}),
        kind="stable",
    )


def annotated(summary: Summary, statistic: str) -> pd.DataFrame:
    """All that a plot needs of each cell, by the index of `summary.table`. Coordinates are left there."""
    known = _annotated.setdefault(summary, {})
    if statistic not in known:
        rows, optimum = summary.statistic(statistic), summary.optimum(statistic)
        sets = optimum[["best", "tied", "near"]].fillna(False).astype(bool).assign(distinct=True)
        column, dominated = summary.column(statistic), summary.dominated(statistic)
        value, count, failed = (rows[key].to_numpy() for key in (column, "replications", "failed"))
        abouts = [summary.experiments[name] for name in rows["experiment"]]
        level = np.array([about.level for about in abouts])
        known[statistic] = pd.concat(
            [rows[["n", "gamma_effective", "replications", "failed"]], summary.details()], axis=1
        ).assign(
            value=value,
            se=rows[f"{column}_se"],
            cost=costs(summary.ideal(statistic).to_numpy(), value, value[:, None])[0],  # lower is better
            exact=summary.exact(statistic),
            dominated=dominated,
            doubtful=dominated | (~is_trusted(count, failed) & (count > 0)),
            cautions=[words.flags(text, statistic) if text else [] for text in rows["flags"]],
            interval=[
                a.schemes.get(s, {}).get("interval") or ""
                for a, s in zip(abouts, rows["scheme"], strict=True)
            ],
            level=level,
            ideal=summary.ideal(statistic),
            uncompared=optimum.get("why_unknown", pd.Series(dtype=object)).reindex(rows.index).fillna(""),
            why_empty=summary.why_empty(statistic).fillna(""),
            **sets.reindex(rows.index, fill_value=False),
        )
    return known[statistic]


def ranked(summary: Summary, statistic: str, rows: pd.DataFrame) -> list[int]:
    """The cells that can be trusted, from the best to the worst.

    Where cells lack different replications, one takes the lead by beating the leader on those that both have.
    """
    order = list(
        rows["cost"][np.isfinite(rows["value"]) & ~rows["doubtful"]].sort_values(kind="stable").index
    )
    is_partial = summary.table["flags"][order].str.contains(f"partial:{statistic}", regex=False)
    if rows["failed"][order].any() or is_partial.any() or rows["replications"][order].nunique() > 1:
        for row in order[1:]:
            if behind(summary.compare(statistic, row, order[0]), rows["ideal"][row]) < 0:
                order.insert(0, order.pop(order.index(row)))
    return order


def behind(compared: Difference, ideal: float) -> float:
    """By how much the first of two cells is worse, on the replications that both have."""
    values = np.array([compared.first, compared.second])
    first, second = costs(ideal, values, values[:, None])[0]
    return float(first - second)


def reading(row: Mapping[Any, Any], missing: str = "no value") -> str:
    """A cell's value with its error, or in brackets where a few replications carry it."""
    if row["dominated"] and not np.isnan(row["value"]):
        return without_error(row["value"])
    return with_error(row["value"], row["se"], missing)


def dimensions_of(summary: Summary, experiments: Sequence[str]) -> list[str]:
    swept = dict.fromkeys(key for name in experiments for key in summary.experiments[name].swept)
    return ["experiment", "scheme", "n", *swept, "gamma"]


def levels(column: pd.Series) -> list[Any]:
    """A dimension's values: numbers in order, and labels as the study lists them."""
    found = column.dropna().drop_duplicates().tolist()
    return found if any(isinstance(each, str) for each in found) else sorted(found)


def is_labels(found: Sequence[Any]) -> bool:
    return any(isinstance(each, str | bool) for each in found)


def is_loo(at: pd.DataFrame) -> pd.Series:
    return pd.Series(np.isclose(at["gamma"] * at["n"], 1), at.index)


def runs(curve: Any, column: str) -> list[tuple[float, float]]:
    """The first and last ratio of each unbroken stretch of a set. A curve with two valleys has two."""
    gamma = np.asarray(curve["gamma_effective"])
    order = gamma.argsort()
    gamma, chosen = gamma[order], np.asarray(curve[column])[order]
    ends = np.flatnonzero(np.diff(np.r_[False, chosen, False])).reshape(-1, 2)
    return [(gamma[first], gamma[stop - 1]) for first, stop in ends]


def meant(known: Sequence[Any], wanted: Any) -> list[Any]:
    """The values that it may stand for. One spelt alike wins, since "1" and "01" may be two labels."""
    hits = [each for each in known if same(each, wanted)]
    return [each for each in hits if str(each) == str(wanted)] or hits


def same(level: Any, wanted: Any) -> bool:
    """Whether a coordinate is the one that is meant. 2, 2.0 and "2" are one."""
    if str(level) == str(wanted):
        return True
    try:
        return abs(float(level) - float(wanted)) <= 1e-12 * abs(float(level))
    except (TypeError, ValueError):
        return False
