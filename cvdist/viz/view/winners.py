"""A verdict in words: which method wins, by how much, and which are tied with it. All is plain text."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cvdist import words
from cvdist.statistics import definitions
from cvdist.statistics.export import with_error
from cvdist.statistics.optimum import NEAR_SHARE
from cvdist.statistics.verdict import Rival, Verdict
from cvdist.viz import labels
from cvdist.viz.plots.cells import runs
from cvdist.viz.plots.slices import Slice
from cvdist.viz.view import answers
from cvdist.viz.view.answers import Answer, at_point, cautions, name_of, some_of, stated
from cvdist.viz.view.questions import Question

NEAR = f"within {NEAR_SHARE:.0%}"
HOW_SURE = (
    "A clear winner beats every rival by two paired standard errors. Among equal methods that happens "
    "about 1 time in 20, or less."
)

_MOST_BEATEN = 2


def winner(question: Question, cells: Slice, keys: Sequence[str], is_part: bool = False) -> Answer:
    """Word the verdict on some cells, which differ in `keys`. `is_part` says that rivals are not shown."""
    verdict = cells.summary.verdict(cells.statistic, cells.rows.index)
    if verdict.grade == "unranked":
        return answers.unranked(cells, keys, str(verdict.reason))
    if verdict.best is None and verdict.reason:
        headline = at_point(cells, keys, "none is known to be best")
        evidence = [f"They cannot be compared, because {verdict.reason}"]
        return Answer("plain", "Undecided", headline, evidence, cautions(cells))
    if verdict.best is None:
        return answers.no_answer(cells, keys)
    if verdict.grade == "alone" and question.key == "estimation":
        return answers.accuracy(cells, keys, verdict.best)
    if verdict.grade == "alone":
        return answers.value(cells, keys)

    name = name_of(cells, verdict.best, keys)
    evidence = [stated(cells, verdict.best)]
    if verdict.grade == "undecided":
        evidence.append(words.sentence(str(verdict.reason)))
        return Answer("plain", "Undecided", at_point(cells, keys, f"{name} leads so far"), evidence)
    if verdict.grade == "same":
        headline = at_point(cells, keys, "all give the same result")
        return Answer("plain", "No difference", headline, evidence, cautions(cells))

    is_recorded = definitions.statistic(cells.statistic).kind == "value"
    claim = f"has the lowest {cells.statistic}" if is_recorded else question.claim
    headline = at_point(cells, keys, f"{name} {claim} of those shown" if is_part else f"{name} {claim}")
    evidence += _rivals(cells, verdict.best, verdict, keys)
    notes = _at_edge(_curve_of(cells, verdict.best)) + cautions(cells)
    if verdict.grade == "tied":
        return Answer("warning", "Others are tied", headline, evidence, notes)
    return Answer("good", "Clearly lowest" if is_recorded else "Clear winner", headline, evidence, notes)


def _curve_of(cells: Slice, row: int) -> pd.DataFrame:
    """Give the cells that differ from one only in their ratio, in order."""
    others = cells.at.drop(columns="gamma").dropna(axis=1)
    return cells.rows[(others == others.loc[row]).all(axis=1)].sort_values("gamma_effective")


def _rivals(cells: Slice, best: int, verdict: Verdict, keys: Sequence[str]) -> list[str]:
    """Tell of the winner's other ratios, and then of each other curve by its closest cell."""
    ideal = cells.rows["ideal"][best] + (cells.rows["best_risk"][best] if cells.excess else 0)
    worse = f"farther from {ideal:.4g}" if np.isfinite(ideal) else "worse"
    if definitions.statistic(cells.statistic).kind == "value":
        worse = "higher"
    curve = _curve_of(cells, best)
    level = {best, *(rival.row for rival in verdict.rivals if rival.standing != "beaten")}
    is_tied = any(rival.standing == "tied" and rival.row in curve.index for rival in verdict.rivals)
    found = _along_curve(curve.assign(tied=curve.index.isin(level)), worse, is_tied) if len(curve) > 1 else []

    closest: dict[str, Rival] = {}  # by curve
    places = cells.at.drop(columns="gamma")
    for rival in sorted(verdict.rivals, key=lambda rival: ("tied", "same", "beaten").index(rival.standing)):
        if rival.row not in curve.index:
            closest.setdefault(str(places.loc[rival.row].tolist()), rival)
    rivals = list(closest.values())
    tied = f"Not measurably {worse}" if np.isfinite(ideal) else "Cannot be told apart from it"
    for standing, text in (("tied", tied), ("same", "The same result")):
        names = [name_of(cells, each.row, keys) for each in rivals if each.standing == standing]
        if names:
            found.append(f"{text}: {some_of(names)}.")
    for rival in [each for each in rivals if each.standing == "beaten"][:_MOST_BEATEN]:
        found.append(f"{name_of(cells, rival.row, keys)} is {worse} by {with_error(rival.behind, rival.se)}.")
    counts = cells.rows["replications"]
    if any(each.replications < max(counts[best], counts[each.row]) for each in verdict.rivals):
        found.append("Each pair is compared on the replications that both have.")
    return found


def _along_curve(curve: pd.DataFrame, worse: str, is_tied: bool) -> list[str]:
    text = f"Every other γ is measurably {worse}"
    if is_tied:
        text = f"The simulation cannot tell apart γ = {ranges(curve, 'tied')}"
    elif curve["tied"].sum() > 1:
        text = f"The result is the same at γ = {ranges(curve, 'tied')}"
    if (curve["near"] & ~curve["tied"]).any():
        text += f"; γ = {ranges(curve, 'near')} is {NEAR} of the best"
    return [f"{text}."]


def ranges(curve: pd.DataFrame, column: str) -> str:
    """Write the ratios in a set, with neighbours joined: "0.1 to 0.3 and 0.9"."""
    stretches = [[labels.value("gamma", end) for end in sorted(set(run))] for run in runs(curve, column)]
    return words.listing(" to ".join(ends) for ends in stretches)


def _at_edge(curve: pd.DataFrame) -> list[str]:
    """Warn of an optimum at the end of the ratios that were tried, unless the rows allow no other."""
    if len(curve) < 2:
        return []
    first = curve.iloc[0]
    last = curve.iloc[-1]
    if first["best"] and first["gamma_effective"] * first["n"] > 1.5:
        return ["No smaller γ was tried, and one may be better."]
    if last["best"] and (1 - last["gamma_effective"]) * last["n"] > 1.5:
        return ["No larger γ was tried, and one may be better."]
    return []
