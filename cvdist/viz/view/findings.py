"""What a slice says, in words: which split is best, how sure that is, and how it moves. All is plain text."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvdist.statistics.export import with_error
from cvdist.statistics.optimum import NEAR_SHARE, TIED_ERRORS
from cvdist.statistics.summary import Summary
from cvdist.viz import words
from cvdist.viz.plots.slices import Slice, levels, runs, take

MOST_ROWS = 300
NEAR = f"within {NEAR_SHARE:.0%}"


class Verdict(NamedTuple):
    grade: str  # "clear", "tied" or "undecided"
    headline: str
    evidence: Sequence[str]
    cautions: Sequence[str] = ()


def answer(summary: Summary, statistic: str, experiment: str, at: Mapping[str, Any]) -> Verdict:
    """The best scheme and ratio at one N and swept point, which `at` gives."""
    cells = take(summary, statistic, experiment, at, ["gamma"])
    point, ranked = words.place(cells.fixed("scheme", "gamma")), _ranked(cells)
    if not ranked:
        return Verdict("undecided", f"No best split{point and ' at '}{point}", [_why_none(cells.rows)])
    best, scheme = _record(cells, ranked[0]), cells.at["scheme"][ranked[0]]
    split = f"{words.value('scheme', scheme)} with γ = {_gamma(best)} ({words.split(best)})"
    reading = with_error(best["value"], best["se"])
    evidence = [f"{cells.label}: {reading}, from {best['replications']:,} replications."]
    if len(cells.rows) == 1:
        return Verdict(
            "undecided", f"At {point}, the only split tried is {split}", evidence, _cautions(cells)
        )
    if not np.isfinite(best["se"]):
        evidence.append("That is too few to say how sure it is.")
        return Verdict("undecided", f"At {point}, {split} leads so far", evidence, _cautions(cells))
    curve = cells.rows[cells.at["scheme"] == scheme].sort_values("gamma_effective")
    rivals = [_rival(cells, ranked[0], row) for row in ranked[1:]]
    evidence += _along_curve(curve) + _among_schemes(rivals)
    is_clear = curve["tied"].sum() == 1 and all(rival.standing != "tied" for rival in rivals)
    headline = f"At {point}, the best split is {split}"
    return Verdict("clear" if is_clear else "tied", headline, evidence, _edge(curve) + _cautions(cells))


def _record(cells: Slice, row: int) -> dict[Any, Any]:
    return cells.rows.loc[[row]].to_dict("records")[0]


def _gamma(row: Mapping[Any, Any]) -> str:
    return words.value("gamma", row["gamma_effective"])


def _ranked(cells: Slice) -> list[int]:
    """Each curve's optimum, from the best to the worst."""
    optima = cells.rows["value"][cells.rows["best"]]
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
    return _Rival(scheme, with_error(abs(difference), se), "same" if is_same else standing)


def _among_schemes(rivals: list[_Rival]) -> list[str]:
    texts = {
        "same": "{0.scheme} at its best gives the same result.",
        "tied": "{0.scheme} at its best cannot be told apart from it.",
        "beaten": "{0.scheme} at its best is worse by {0.lead}.",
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


def ranges(curve: pd.DataFrame, column: str) -> str:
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
    summary: Summary, statistic: str, experiments: Sequence[str], at: Mapping[str, Any]
) -> pd.DataFrame:
    """A row of text for each curve in the slice."""
    cells, found = take(summary, statistic, experiments, at, ["gamma"]), list[dict[str, str]]()
    keys = [*cells.free("gamma", "scheme"), "scheme"]
    for place, index in cells.groups(keys):
        if len(found) == MOST_ROWS:
            found.append({"Scheme": "…", "Split": "`cvdist summary --optimum` lists the rest."})
            break
        curve = cells.rows.loc[index].sort_values("gamma_effective")
        row = {
            words.symbol(key): "" if pd.isna(each) else words.value(key, each) for key, each in place.items()
        }
        row |= {"Best γ": "undecided"}
        for best in curve[curve["best"]].to_dict("records"):
            row |= {"Best γ": _gamma(best), "Split": words.split(best)}
            row |= {cells.label: with_error(best["value"], best["se"])}
            row |= {
                "Tied with it": ranges(curve, "tied"),
                NEAR.capitalize(): ranges(curve, "near") or "no G*",
            }
        found.append(row)
    return pd.DataFrame(found).fillna("")


def trends(summary: Summary, statistic: str, experiment: str, at: Mapping[str, Any]) -> list[str]:
    """How each scheme's best γ moves along each numeric dimension of `at`, with the others held."""
    found = []
    for key in (key for key, each in at.items() if not isinstance(each, str)):
        held = {other: each for other, each in at.items() if other != key}
        cells = take(summary, statistic, experiment, held, ["gamma"])
        along = levels(cells.at[key])
        moves: dict[str, list[str]] = {}
        for place, index in cells.groups(["scheme"]):
            if move := _move(key, cells.at[key][index], cells.rows.loc[index]):
                moves.setdefault(move, []).append(words.value("scheme", place["scheme"]))
        if moves:
            span = f"from {words.value(key, along[0])} to {words.value(key, along[-1])}"
            told = ". That of ".join(f"{' and '.join(schemes)} {move}" for move, schemes in moves.items())
            start = f"At {words.place(held)}, as" if held else "As"
            found.append(f"{start} {words.symbol(key)} goes {span}, the best γ of {told}.")
    return found


def _move(key: str, along: pd.Series, rows: pd.DataFrame) -> str | None:
    """Nothing is said unless each step has an optimum, and no movement is claimed within the ties."""
    order = {each: i for i, each in enumerate(levels(along))}
    best = rows.loc[along[rows["best"]].map(order).sort_values().index]
    if len(best) < max(len(order), 2):
        return None
    gamma, tied = best["gamma_effective"], rows["gamma_effective"][rows["tied"]].groupby(along)
    if np.allclose(gamma * best["n"], 1):
        return "is always 1/N"
    if gamma.nunique() == 1:
        return f"stays at {_gamma(best.iloc[0])}"  # type: ignore[arg-type]
    if tied.min().max() <= tied.max().min():
        return "does not move beyond the noise"
    ends = along[best.index[[0, -1]]]
    low, high = tied.min()[ends].min(), tied.max()[ends].max()
    dip, peak = tied.max().idxmin(), tied.min().idxmax()
    turns = [dip] * int(tied.max()[dip] < low) + [peak] * int(tied.min()[peak] > high)
    at = pd.Series(gamma.to_numpy(), along[best.index])
    by_way = [f"{words.value('gamma', at[turn])} at {words.place({key: turn})}" for turn in turns]
    first, last = (words.value("gamma", each) for each in gamma.iloc[[0, -1]])
    return f"goes from {first} to {last}" + (f", by way of {' and '.join(by_way)}" if by_way else "")
