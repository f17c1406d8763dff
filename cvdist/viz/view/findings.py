"""What a slice says, in words: which split is best, and how sure that is. All is plain text."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvdist.statistics.export import with_error
from cvdist.statistics.optimum import NEAR_SHARE, TIED_ERRORS
from cvdist.statistics.summary import Summary
from cvdist.viz import words
from cvdist.viz.plots.rows import behind, ranked, runs
from cvdist.viz.plots.slices import SAME, Slice, take

MOST_ROWS = 300
_MOST_RIVALS = 3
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
    point, order = words.place(cells.fixed("scheme", "gamma")), _leaders(cells, "gamma" in at)
    if not order:
        return Verdict("undecided", f"No best split{point and ' at '}{point}", [why_none(cells.rows)])
    best, scheme = _record(cells, order[0]), cells.at["scheme"][order[0]]
    split, is_part = words.value("scheme", scheme), "scheme" in at or "gamma" in at
    split += "" if np.isnan(best["gamma_effective"]) else f" with γ = {_gamma(best)} ({words.split(best)})"
    reading = with_error(best["value"], best["se"])
    evidence = [f"{cells.label}: {reading}, from {best['replications']:,} replications."]
    if len(cells.rows) == 1:
        headline = f"At {point}, the only split {'shown' if is_part else 'tried'} is {split}"
        return Verdict("undecided", headline, evidence, cautions(cells))
    if not np.isfinite(best["se"]):
        evidence.append("That is too few to say how sure it is.")
        return Verdict("undecided", f"At {point}, {split} leads so far", evidence, cautions(cells))
    curve = cells.rows[cells.at["scheme"] == scheme].sort_values("gamma_effective")
    rivals = [rival(cells, order[0], row, _scheme_at(cells, row)) for row in order[1:]]
    unknown = [each.text for each in rivals if each.standing == "unknown"]
    for row, reason in cells.rows["uncompared"].items():
        if reason:
            name = words.value("scheme", cells.at["scheme"][row])
            unknown.append(f"Some ratios of {name} cannot be compared, because {reason}")
    if unknown:
        return Verdict("undecided", f"At {point}, no split is known to be best", unknown[:1], cautions(cells))
    if len(rivals) + 1 == len(cells.rows) and all(each.standing == "same" for each in rivals):
        return Verdict(
            "undecided", f"At {point}, every split gives the same result", evidence, cautions(cells)
        )
    evidence += _along_curve(curve, words.behind(statistic)) + [each.text for each in rivals[:_MOST_RIVALS]]
    evidence += [f"The table has {len(rivals) - _MOST_RIVALS} more."] * (len(rivals) > _MOST_RIVALS)
    is_clear = curve["tied"].sum() <= 1 and all(each.standing != "tied" for each in rivals)
    headline = f"At {point}, {words.superlative(statistic, 'split' + ' shown' * is_part)} is {split}"
    return Verdict("clear" if is_clear else "tied", headline, evidence, _edge(curve) + cautions(cells))


def _record(cells: Slice, row: int) -> dict[Any, Any]:
    return cells.rows.loc[[row]].to_dict("records")[0]


def _gamma(row: Mapping[Any, Any]) -> str:
    return words.value("gamma", row["gamma_effective"])


def _leaders(cells: Slice, pinned: bool) -> list[int]:
    """Each curve's optimum or, where γ is pinned, its one cell: from the best to the worst."""
    return ranked(cells.summary, cells.statistic, cells.rows if pinned else cells.rows[cells.rows["best"]])


def why_none(rows: pd.DataFrame) -> str:
    if rows.empty:
        return "The experiment has no cell here."
    if not rows["replications"].any():
        return (
            "Every replication failed." if rows["failed"].any() else "No replication has finished here yet."
        )
    for reason in filter(None, rows["why_empty"]):
        return f"There is no value, because {reason}"
    for reason in filter(None, rows["uncompared"]):
        return f"The ratios cannot be compared, because {reason}"
    if rows["dominated"].any():
        return "One replication dominates each value, so none can be trusted. Try another statistic."
    if rows["doubtful"].any():
        return "Most replications failed, and the others say little."
    return "This statistic has no finite value here."


class Rival(NamedTuple):
    name: str
    standing: str  # "same", "tied", "beaten" or "unknown"
    text: str


def rival(cells: Slice, best: int, other: int, name: str) -> Rival:
    compared = cells.summary.compare(cells.statistic, other, best)
    if compared.reason:
        return Rival(name, "unknown", f"{name} cannot be compared with the leader, because {compared.reason}")
    difference, se = compared.value, compared.se
    lead, size = behind(compared, cells.rows["ideal"][best]), abs(cells.rows["value"][best])
    is_cut = compared.replications < cells.rows["replications"][[best, other]].max()
    shared = f", on the {compared.replications:,} replications that both have" if is_cut else ""
    if max(abs(difference), se) <= SAME * size:
        return Rival(name, "same", f"{name} gives the same result.")
    if not np.isclose(lead, abs(difference), 1e-6, 1e-12 * size):  # they lie on both sides of the ideal
        se = cells.rows["se"][best] + cells.rows["se"][other]
    if lead > TIED_ERRORS * se:
        text = f"{name} is {words.behind(cells.statistic)} by {with_error(lead, se)}{shared}."
        return Rival(name, "beaten", text)
    return Rival(name, "tied", f"{name} cannot be told apart from it{shared}.")


def _scheme_at(cells: Slice, row: int) -> str:
    scheme = cells.at["scheme"][row]
    return words.value("scheme", scheme) + " at its best" * int((cells.at["scheme"] == scheme).sum() > 1)


def _along_curve(curve: pd.DataFrame, behind: str) -> list[str]:
    if len(curve) == 1:
        return []
    text = f"Every other γ is measurably {behind}"
    if curve["tied"].sum() > 1:
        text = f"The simulation cannot tell apart γ = {ranges(curve, 'tied')}"
    if (curve["near"] & ~curve["tied"]).any():
        text += f"; γ = {ranges(curve, 'near')} is {NEAR} of the best"
    return [f"{text}."]


def ranges(curve: Any, column: str) -> str:
    """The ratios in a set, with neighbours joined: "0.1 to 0.3 and 0.9"."""
    return words.listing(
        " to ".join(words.value("gamma", end) for end in sorted(set(run))) for run in runs(curve, column)
    )


def _edge(curve: pd.DataFrame) -> list[str]:
    first, last, n = curve.iloc[0], curve.iloc[-1], curve["n"].iloc[0]
    if len(curve) > 1 and first["best"] and first["gamma_effective"] * n > 1.5:
        return ["No smaller γ was tried, and one may be better."]
    if len(curve) > 1 and last["best"] and (1 - last["gamma_effective"]) * n > 1.5:
        return ["No larger γ was tried, and one may be better."]
    return []


def cautions(cells: Slice) -> list[str]:
    rows, has_any = cells.rows, cells.rows["replications"] > 0
    counts = {
        "Dominated by one replication, and out of the running": rows["dominated"].sum(),
        "Mostly failed, and out of the running": (rows["doubtful"] & ~rows["dominated"]).sum(),
        "Averaged without their failed replications": ((rows["failed"] > 0) & has_any).sum(),
        "Failed in every replication": ((rows["failed"] > 0) & ~has_any).sum(),
        **Counter(words.sentence(text) for texts in rows["cautions"] for text in texts),
        "Without a finite value": (~np.isfinite(rows["value"]) & has_any & (rows["why_empty"] == "")).sum(),
        "Not started": (rows["replications"] + rows["failed"] == 0).sum(),
    }
    reasons = Counter(filter(None, rows["why_empty"]))
    return [f"{text}: {count} of {len(rows)} cells." for text, count in counts.items() if count] + [
        f"No value in {count} of {len(rows)} cells, because {text}" for text, count in reasons.items()
    ]


def optimum_table(
    summary: Summary, statistic: str, experiments: Sequence[str], at: Mapping[str, Any], excess: bool = False
) -> pd.DataFrame:
    """A row of text for each curve in the slice."""
    cells, found = take(summary, statistic, experiments, at, ["gamma"], excess=excess), list[dict[str, str]]()
    keys = [*["experiment"] * (len(experiments) > 1), *cells.free("experiment", "gamma", "scheme"), "scheme"]
    pinned, label = "gamma" in at or not cells.at.drop(columns="gamma").duplicated().any(), cells.label
    leaders = cells.rows.loc[_leaders(cells, pinned)].to_dict("index")
    sets = {key: cells.rows[key].to_numpy() for key in ("gamma_effective", "tied", "near")}
    for place, index in cells.groups(keys):
        if len(found) == MOST_ROWS:
            found.append({"Scheme": "…", "Split": "`cvdist summary --optimum` lists the rest."})
            break
        curve = {key: each[cells.rows.index.get_indexer(index)] for key, each in sets.items()}
        row = {
            words.symbol(key): "" if pd.isna(each) else words.value(key, each) for key, each in place.items()
        }
        row[ratio := "γ" if pinned else "Best γ"] = (
            "–" if np.isnan(curve["gamma_effective"]).all() else "undecided"
        )
        for best in (leaders[each] for each in index if each in leaders):
            has_ratio = not np.isnan(best["gamma_effective"])
            row |= {ratio: _gamma(best) if has_ratio else "–", "Split": words.split(best)}
            row[label] = with_error(best["value"], best["se"])
            if has_ratio and not pinned:
                row["Tied with it"] = ranges(curve, "tied")
                row[NEAR.capitalize()] = ranges(curve, "near") or (
                    "no G*" if words.has_excess(statistic) else "–"
                )
        found.append(row)
    return pd.DataFrame(found).fillna("")
