"""What a slice says, in words: which split is best, and how sure that is. All is plain text."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvdist.statistics.export import with_error
from cvdist.statistics.optimum import NEAR_SHARE, TIED_ERRORS
from cvdist.statistics.summary import Summary
from cvdist.viz import words
from cvdist.viz.plots.slices import Slice, runs, take

MOST_ROWS = 300
NEAR = f"within {NEAR_SHARE:.0%}"


class Verdict(NamedTuple):
    grade: str  # "clear", "tied" or "undecided"
    headline: str
    evidence: Sequence[str]
    cautions: Sequence[str] = ()
    badge: str = ""  # where the grade's usual words do not fit


def answer(
    summary: Summary, statistic: str, experiment: str, at: Mapping[str, Any], excess: bool = False
) -> Verdict:
    """The best scheme and ratio at one N and swept point, which `at` gives. It may also fix either."""
    cells = take(summary, statistic, experiment, at, ["gamma"], excess=excess)
    point, ranked = words.place(cells.fixed("scheme", "gamma")), _ranked(cells, "gamma" in at)
    if not ranked:
        return Verdict("undecided", f"No best split{point and ' at '}{point}", [_why_none(cells.rows)])
    best, scheme = _record(cells, ranked[0]), cells.at["scheme"][ranked[0]]
    split, is_part = words.value("scheme", scheme), "scheme" in at or "gamma" in at
    split += "" if np.isnan(best["gamma_effective"]) else f" with γ = {_gamma(best)} ({words.split(best)})"
    reading = with_error(best["value"], best["se"])
    evidence = [f"{cells.label}: {reading}, from {best['replications']:,} replications."]
    if len(cells.rows) == 1:
        headline = f"At {point}, the only split {'shown' if is_part else 'tried'} is {split}"
        return Verdict("undecided", headline, evidence, _cautions(cells))
    if not np.isfinite(best["se"]):
        evidence.append("That is too few to say how sure it is.")
        return Verdict("undecided", f"At {point}, {split} leads so far", evidence, _cautions(cells))
    curve = cells.rows[cells.at["scheme"] == scheme].sort_values("gamma_effective")
    rivals = [_rival(cells, ranked[0], row) for row in ranked[1:]]
    evidence += _along_curve(curve) + _among_schemes(rivals)
    is_clear = curve["tied"].sum() <= 1 and all(rival.standing != "tied" for rival in rivals)
    headline = f"At {point}, the best split {'shown ' * is_part}is {split}"
    return Verdict("clear" if is_clear else "tied", headline, evidence, _edge(curve) + _cautions(cells))


def _record(cells: Slice, row: int) -> dict[Any, Any]:
    return cells.rows.loc[[row]].to_dict("records")[0]


def _gamma(row: Mapping[Any, Any]) -> str:
    return words.value("gamma", row["gamma_effective"])


def _leading(rows: pd.DataFrame, pinned: bool) -> pd.Series:
    """Each curve's optimum or, where γ is pinned, its one cell."""
    return np.isfinite(rows["value"]) & ~rows["dominated"] if pinned else rows["best"]


def _ranked(cells: Slice, pinned: bool) -> list[int]:
    """The curves' leading cells, from the best to the worst."""
    optima = cells.rows["value"][_leading(cells.rows, pinned)]
    return list(
        optima.sort_values(ascending=not words.higher_is_better(cells.statistic), kind="stable").index
    )


def _why_none(rows: pd.DataFrame) -> str:
    if rows.empty:
        return "The experiment has no cell here."
    if not rows["replications"].any():
        return (
            "Every replication failed." if rows["failed"].any() else "No replication has finished here yet."
        )
    if rows["dominated"].any():
        return "One replication dominates each value, so none can be trusted. Try another statistic."
    return "This statistic has no finite value here."


class _Rival(NamedTuple):
    scheme: str
    lead: str  # how far it is behind
    standing: str  # "same", "tied" or "beaten"


def _rival(cells: Slice, best: int, other: int) -> _Rival:
    """Two schemes can make the very same splits, and then differ only by rounding."""
    difference, se = cells.summary.difference(cells.statistic, other, best)
    standing = "beaten" if abs(difference) > TIED_ERRORS * se else "tied"
    is_same = max(abs(difference), se) <= 1e-10 * abs(cells.rows["value"][best])
    scheme = words.value("scheme", cells.at["scheme"][other])
    scheme += " at its best" * int((cells.at["scheme"] == cells.at["scheme"][other]).sum() > 1)
    return _Rival(scheme, with_error(abs(difference), se), "same" if is_same else standing)


def _among_schemes(rivals: list[_Rival]) -> list[str]:
    texts = {
        "same": "{0.scheme} gives the same result.",
        "tied": "{0.scheme} cannot be told apart from it.",
        "beaten": "{0.scheme} is worse by {0.lead}.",
    }
    return [texts[rival.standing].format(rival) for rival in rivals]


def _along_curve(curve: pd.DataFrame) -> list[str]:
    if len(curve) == 1:
        return []
    text = "Every other γ is measurably worse"
    if curve["tied"].sum() > 1:
        text = f"The simulation cannot tell apart γ = {ranges(curve, 'tied')}"
    if (curve["near"] & ~curve["tied"]).any():
        text += f"; γ = {ranges(curve, 'near')} is {NEAR} of the best"
    return [f"{text}."]


def ranges(curve: Any, column: str) -> str:
    """The ratios in a set, with neighbours joined: "0.1 to 0.3 and 0.9"."""
    texts = [
        " to ".join(words.value("gamma", end) for end in sorted(set(run))) for run in runs(curve, column)
    ]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def _edge(curve: pd.DataFrame) -> list[str]:
    first, last, n = curve.iloc[0], curve.iloc[-1], curve["n"].iloc[0]
    if len(curve) > 1 and first["best"] and first["gamma_effective"] * n > 1.5:
        return ["No smaller γ was tried, and one may be better."]
    if len(curve) > 1 and last["best"] and (1 - last["gamma_effective"]) * n > 1.5:
        return ["No larger γ was tried, and one may be better."]
    return []


def _cautions(cells: Slice) -> list[str]:
    rows = cells.rows
    counts = {
        "Dominated by one replication, and out of the running": rows["dominated"].sum(),
        "Averaged without their failed replications": (rows["failed"] > 0).sum(),
        "Without a finite value": (~np.isfinite(rows["value"]) & (rows["replications"] > 0)).sum(),
        "Not started": (rows["replications"] + rows["failed"] == 0).sum(),
    }
    return [f"{text}: {count} of {len(rows)} cells." for text, count in counts.items() if count]


def optimum_table(
    summary: Summary, statistic: str, experiments: Sequence[str], at: Mapping[str, Any], excess: bool = False
) -> pd.DataFrame:
    """A row of text for each curve in the slice."""
    cells, found = take(summary, statistic, experiments, at, ["gamma"], excess=excess), list[dict[str, str]]()
    keys = [*["experiment"] * (len(experiments) > 1), *cells.free("experiment", "gamma", "scheme"), "scheme"]
    pinned, label = "gamma" in at, cells.label
    leaders = cells.rows[_leading(cells.rows, pinned)].to_dict("index")
    sets = {key: cells.rows[key].to_numpy() for key in ("gamma_effective", "tied", "near")}
    for place, index in cells.groups(keys):
        if len(found) == MOST_ROWS:
            found.append({"Scheme": "…", "Split": "`cvdist summary --optimum` lists the rest."})
            break
        curve = {key: each[cells.rows.index.get_indexer(index)] for key, each in sets.items()}
        row = {
            words.symbol(key): "" if pd.isna(each) else words.value(key, each) for key, each in place.items()
        }
        row[ratio := "γ" if pinned else "Best γ"] = "undecided"
        for best in (leaders[each] for each in index if each in leaders):
            has_ratio = not np.isnan(best["gamma_effective"])
            row |= {ratio: _gamma(best) if has_ratio else "–", "Split": words.split(best)}
            row[label] = with_error(best["value"], best["se"])
            if has_ratio and not pinned:
                row["Tied with it"] = ranges(curve, "tied")
                row[NEAR.capitalize()] = ranges(curve, "near") or "no G*"
        found.append(row)
    return pd.DataFrame(found).fillna("")
