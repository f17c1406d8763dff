"""A question's answer in words, at one point of one experiment. All is plain text."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from cvdist import words
from cvdist.errors import counted
from cvdist.statistics.export import with_error
from cvdist.statistics.optimum import TIED_ERRORS
from cvdist.statistics.verdict import side_of
from cvdist.viz import labels
from cvdist.viz.plots.cells import UNITS, coordinates, metric_names, numbers, record, records
from cvdist.viz.plots.slices import Slice

_MOST_NAMED = 4


class Answer(NamedTuple):
    tone: Literal["good", "warning", "plain"]
    badge: str
    headline: str
    evidence: Sequence[str]
    cautions: Sequence[str] = ()


def name_of(cells: Slice, row: int, keys: Sequence[str]) -> str:
    """Name a cell by those of its coordinates that tell it from its rivals."""
    place = record(cells.at, row)
    texts = []
    if "scheme" in keys or "gamma" in keys:
        texts.append(labels.method(place["scheme"], record(cells.rows, row)))
    for key in keys:
        if key == "candidates":
            texts.append(f"“{place[key]}”")
        elif key in place and key not in ("scheme", "gamma"):
            texts.append(labels.place({key: place[key]}))
    return ", ".join(filter(None, texts))


def at_point(cells: Slice, keys: Sequence[str], text: str) -> str:
    """Start a sentence with the coordinates that the answer holds fixed."""
    point = replace(cells, ratio=None).fixed("experiment", *keys)
    point = dict(sorted(point.items(), key=lambda item: item[0] != "n"))
    if metric_names(cells.summary, cells.experiments) and f" {cells.metric} " in text:
        point.pop("metric", None)  # the sentence names it
    place = labels.place(point) if list(point) == ["candidates"] else cells.name(point, cells.at.index)
    if list(point) == ["metric"] and cells.metric.islower():
        place = labels.in_sentence(place)
    if not place:
        return words.sentence(text)
    return f"{'At' if 'n' in point else 'For'} {place}: {text}"


def some_of(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    listed = "; ".join(names[:_MOST_NAMED])
    return f"{listed}; and {rest} more" if rest > 0 else listed


def stated(cells: Slice, row: int) -> str:
    """State a cell's value."""
    cell = record(cells.rows, row)
    return f"{cells.label}: {labels.reading(cell)}, from {counted(cell['replications'], 'replication')}."


def usable(cells: Slice) -> pd.DataFrame:
    """Keep the cells with a value that can be trusted."""
    return cells.rows[~cells.rows["doubtful"] & np.isfinite(cells.rows["value"])]


def no_answer(cells: Slice, keys: Sequence[str]) -> Answer:
    return Answer("plain", "Undecided", at_point(cells, keys, "there is no answer"), [_why_none(cells.rows)])


def _why_none(rows: pd.DataFrame) -> str:
    if rows.empty:
        return "The experiment has no cell here."
    if not rows["replications"].any():
        return (
            "Every replication failed." if rows["failed"].any() else "No replication has finished here yet."
        )
    for reason in filter(None, rows["why_empty"]):
        return f"There is no value, because {reason}"
    if rows["dominated"].any():
        return "A few replications carry each value, so none can be trusted. Try another statistic."
    if rows["doubtful"].any():
        return "Most replications failed, and the others say little."
    return "This statistic has no finite value here."


def cautions(cells: Slice) -> list[str]:
    """Count the cells that a reader must know something about."""
    rows = cells.rows
    has_any = rows["replications"] > 0
    counts = {
        "Mostly failed, and out of the running": (rows["doubtful"] & ~rows["dominated"]).sum(),
        "Averaged without their failed replications": ((rows["failed"] > 0) & has_any).sum(),
        "Failed in every replication": ((rows["failed"] > 0) & ~has_any).sum(),
        "Without a finite value": (~np.isfinite(rows["value"]) & has_any & (rows["why_empty"] == "")).sum(),
        "Not started": (rows["replications"] + rows["failed"] == 0).sum(),
    }
    found = [f"{text}: {count} of {len(rows)} cells." for text, count in counts.items() if count]
    for text, count in Counter(text for texts in rows["cautions"] for text in texts).items():
        found.append(f"In {count} of {len(rows)} cells, {text}.")
    for reason, count in Counter(filter(None, rows["why_empty"])).items():
        found.append(f"No value in {count} of {len(rows)} cells, because {reason}")
    return found


def value(cells: Slice, keys: Sequence[str]) -> Answer:
    """State the statistic, or its range where the cells differ."""
    rows = usable(cells)
    if rows.empty:
        return no_answer(cells, keys)
    if cells.ignores_scheme and not cells.free("scheme", "gamma"):  # then they differ only by what failed
        rows = rows.nlargest(1, "replications")
        cells = replace(cells, rows=cells.rows.assign(failed=rows["failed"].iloc[0]))
    lowest, highest = rows["value"].agg(["idxmin", "idxmax"])
    subject = f"the {labels.in_sentence(cells.label)}"
    if np.isclose(rows["value"][lowest], rows["value"][highest], rtol=1e-9, atol=0):
        cell = record(rows, lowest)
        headline = at_point(cells, keys, f"{subject} is {labels.reading(cell)}")
        evidence = [f"That is from {counted(cell['replications'], 'replication')}."]
        if cell["compares"]:
            evidence += [f"The difference is {candidate}." for candidate in cells.candidates]
        elif cells.statistic in ("risk_refit", "risk") and not cells.excess:
            evidence.append(f"{words.sentence(labels.direction(cell['ideal']))}.")
        if cells.ignores_scheme and "scheme" in keys and not cells.excess:
            evidence += other_metrics(cells, int(lowest))
    else:
        ends = [labels.reading(record(rows, row)) for row in (lowest, highest)]
        headline = at_point(cells, keys, f"{subject} ranges from {ends[0]} to {ends[1]}")
        names = [name_of(cells, row, keys) for row in (lowest, highest)]
        evidence = [f"It is lowest for {names[0]}, and highest for {names[1]}."]
    return Answer("plain", "", headline, evidence, cautions(cells))


def other_metrics(cells: Slice, row: int) -> list[str]:
    """State the other metrics of one cell's fits."""
    place = cells.at.loc[row].dropna()
    at = coordinates(cells.summary)
    keys = [key for key in place.index if key not in (*UNITS, "gamma")]
    is_alike = (at[keys] == place[keys]).all(axis=1) & (at.index != row)
    rows = numbers(cells.summary, cells.statistic).loc[at.index[is_alike]]
    rows = rows[rows["unit"] != cells.rows["unit"][row]]
    rows = rows.loc[rows.groupby("unit", sort=False)["replications"].idxmax()]
    return [
        f"{words.statistic(cells.statistic, cell['metric']).label}: {labels.reading(cell)}."
        for cell in records(rows)
    ]


def accuracy(cells: Slice, keys: Sequence[str], row: int) -> Answer:
    """Describe the estimate of the only method there is."""
    readings = {
        name: labels.reading(record(numbers(cells.summary, name), row), "unknown") for name in ("bias", "sd")
    }
    cell = record(cells.rows, row)
    text = f"the {labels.in_sentence(cells.label)} by {name_of(cells, row, keys)} is {labels.reading(cell)}"
    evidence = f"Its bias is {readings['bias']} and its SD is {readings['sd']}"
    evidence += f", from {counted(cell['replications'], 'replication')}."
    return Answer("plain", "", at_point(cells, keys, text), [evidence], cautions(cells))


def trend(cells: Slice, goal: float | None) -> Answer:
    """Say how one curve changes with n, and where it passes a goal."""
    rows = usable(cells).sort_values("n")
    if rows["n"].nunique() < 2:
        return value(cells, ["n"])
    first = record(rows, rows.index[0])
    last = record(rows, rows.index[-1])
    change, se = cells.summary.difference(cells.statistic, rows.index[-1], rows.index[0])
    if cells.excess:
        change = last["value"] - first["value"]
    ends = f"from {labels.reading(first)} to {labels.reading(last)}"
    if abs(change) > TIED_ERRORS * se:
        movement = f"{'rises' if change > 0 else 'falls'} {ends}"
        evidence = [f"That is a change of {with_error(change, se)}."]
    else:
        movement = "does not change beyond the noise"
        evidence = [f"It goes {ends}."]
    text = (
        f"as n grows from {first['n']:,} to {last['n']:,}, the {labels.in_sentence(cells.label)} {movement}"
    )
    if goal is not None:
        evidence += _against_goal(rows, goal)
    return Answer("plain", "", at_point(cells, ["n"], text), evidence, cautions(cells))


def _against_goal(rows: pd.DataFrame, goal: float) -> list[str]:
    """Give the sizes between which a curve is known to pass the goal."""
    side = side_of(rows["value"].to_numpy(), rows["se"].to_numpy(), goal)
    sizes = rows["n"].to_numpy()
    found = []
    known = np.flatnonzero(side)
    for before, after in itertools.pairwise(known):
        if side[before] != side[after]:
            found.append(f"It passes the goal {goal:g} between n = {sizes[before]:,} and {sizes[after]:,}.")
    if known.size == len(side) and not found:
        found.append(f"It is {'above' if side[0] > 0 else 'below'} the goal {goal:g} at every n.")
    if known.size < len(side):
        close = words.listing(f"{n:,}" for n in sizes[side == 0])
        found.append(f"At n = {close} it is within two standard errors of the goal.")
    return found


def unranked(cells: Slice, keys: Sequence[str], reason: str) -> Answer:
    """State a statistic, and why that names no winner."""
    found = value(cells, keys)
    if found.badge or len(cells.rows) == 1:
        return found
    return found._replace(badge="Not ranked", evidence=[*found.evidence, f"None is ranked, because {reason}"])
