"""What the Methods and Coverage plots say, in words and as a table. All is plain text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvdist.statistics.optimum import TIED_ERRORS
from cvdist.viz import words
from cvdist.viz.plots.rows import ranked, reading
from cvdist.viz.plots.scenes.methods import MISS, Lineup
from cvdist.viz.view.findings import Verdict, cautions, rival, why_none

_MOST_NAMED = 4


def _named(labels: Sequence[str]) -> str:
    rest = len(labels) - _MOST_NAMED
    return "; ".join(labels[:_MOST_NAMED]) + (f"; and {rest} more" if rest > 0 else "")


def _at(line: Lineup, text: str) -> str:
    start = "At" if line.place.startswith("N =") else "For"
    return f"{start} {line.place}, {text}" if line.place else words.sentence(text)


def _readings(rows: pd.DataFrame) -> list[str]:
    return [reading(row, missing="–") for row in rows.to_dict("records")]


def best_method(line: Lineup) -> Verdict:
    cells, order = line.cells, ranked(line.cells.summary, line.cells.statistic, line.cells.rows)
    noun = {"scheme": "method", "candidates": "learner"}.get(line.dimension, "choice")
    if not order:
        return Verdict("undecided", _at(line, f"no {noun} is best"), [why_none(cells.rows)])
    best, name = cells.rows.loc[order[:1]].to_dict("records")[0], line.labels[order[0]]
    text, notes = reading(best), cautions(cells)
    if cells.statistic == "mse_refit" and best["value"] >= 0:
        text += f" (a typical miss of {np.sqrt(best['value']):.3g})"
    evidence = [f"{cells.label}: {text}, from {best['replications']:,} replications."]
    if len(cells.rows) == 1:
        return Verdict("undecided", _at(line, f"the only {noun} shown is {name}"), evidence, notes)
    if not np.isfinite(best["se"]):
        return Verdict("undecided", _at(line, f"{name} leads so far"), evidence, notes)
    rivals = [rival(cells, order[0], row, line.labels[row]) for row in order[1:]]
    for unknown in (each for each in rivals if each.standing == "unknown"):
        return Verdict("undecided", _at(line, f"no {noun} is known to be best"), [unknown.text], notes)
    for standing, text in (("same", "The same result: {}."), ("tied", "Cannot be told apart from it: {}.")):
        if names := [each.name for each in rivals if each.standing == standing]:
            evidence.append(text.format(_named(names)))
    evidence += [each.text for each in rivals if each.standing == "beaten"][:2]
    if rivals and all(each.standing == "same" for each in rivals):
        return Verdict(
            "undecided", _at(line, f"this statistic does not depend on the {noun}"), evidence[:1], notes
        )
    noun += " shown" * bool(cells.ratio)
    grade = "tied" if any(each.standing == "tied" for each in rivals) else "clear"
    return Verdict(grade, _at(line, f"{words.superlative(cells.statistic, noun)} is {name}"), evidence, notes)


def method_table(line: Lineup, versus: Any) -> pd.DataFrame:
    cells, reference = line.cells, line.reference(versus)
    table = {"Method": list(line.labels), "Fits": [f"{each:,}" for each in line.rows("bias")["fits"]]}
    table |= {"Bias": _readings(line.rows("bias")), "Spread": _readings(line.rows("sd"))}
    table[MISS] = _readings(line.misses())
    if cells.statistic not in ("bias", "sd"):
        table[cells.label] = _readings(line.rows(cells.statistic))
    if reference is not None and len(line.labels) > 1:
        less = line.differences(reference)
        table[f"Difference from {line.labels[reference]}"] = _readings(less)
        if (less["replications"] != line.rows(cells.statistic)["replications"]).any():
            table["Replications compared"] = [f"{each:,}" for each in less["replications"]]
    return pd.DataFrame(table)


def coverage_verdict(line: Lineup) -> Verdict:
    rows = line.rows(line.cells.statistic)
    if (judged := rows[~rows["doubtful"] & np.isfinite(rows["value"] + rows["se"])]).empty:
        return Verdict("undecided", _at(line, "no coverage is known"), [why_none(rows)])
    errors = (judged["value"] - judged["level"]) / judged["se"]
    short, long = errors < -TIED_ERRORS, errors > TIED_ERRORS
    groups = {
        "Too seldom": short,
        "Within two standard errors of the level": ~short & ~long,
        "More often than needed": long,
    }
    evidence = [
        f"{text}: {_named([f'{line.labels[row]} ({judged.value[row]:.1%})' for row in judged.index[kept]])}."
        for text, kept in groups.items()
        if kept.any()
    ]
    level = f"the level {judged['level'].iloc[0]:.4g}" if judged["level"].nunique() == 1 else "the level"
    headline = f"no coverage is seen to be below {level}"
    if short.any():
        headline = f"coverage is below {level}" + f" for {short.sum()} of {len(judged)} intervals" * (
            len(judged) > 1
        )
    grade, badge = ("tied", "Falls short") if short.any() else ("clear", "Level kept")
    return Verdict(grade, _at(line, headline), evidence, cautions(line.cells), badge)


def coverage_table(line: Lineup, _versus: Any) -> pd.DataFrame:
    rows = line.rows(line.cells.statistic)
    table = {"Method": list(line.labels), "Interval": list(rows["interval"])}
    if rows["level"].nunique() > 1:
        table["Level"] = [f"{each:.4g}" for each in rows["level"]]
    for name in (line.cells.statistic, "miss_above", "miss_below", "width"):
        table[words.wording(name).label] = _readings(line.rows(name))
    return pd.DataFrame(table)
