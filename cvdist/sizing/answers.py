"""What a search has found, as data, as text and as a plot."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvdist import words
from cvdist.errors import InputError, unknown
from cvdist.latex import Marked
from cvdist.metrics.events import event_code
from cvdist.paths import resolved
from cvdist.schemes.final import FINAL
from cvdist.simulation.recipe import METRIC
from cvdist.sizing.curves import Curve, Stored
from cvdist.sizing.goal import Goal
from cvdist.sizing.search import Step
from cvdist.statistics.export import to_csv, with_error
from cvdist.statistics.footnotes import Footnotes
from cvdist.statistics.printout import to_json
from cvdist.statistics.summary import Summary
from cvdist.statistics.versus import printed
from cvdist.study.load import Study
from cvdist.text_table import TextTable

_GRID_FORMATS = {"table": TextTable.text, "markdown": TextTable.markdown, "latex": TextTable.latex}
_DATA_FORMATS = {"json": to_json, "csv": to_csv}
_COUNTS = ["n", "n_low", "n_high", "events"]
_PANELS_ACROSS = 3
_RANGE = "The range allows only for the simulation's own error."
_CAPPED = "The range is wider than --precision aims for. To narrow it, raise the study's replications."


class Answer(NamedTuple):
    """What was found for one curve."""

    curve: Curve
    coordinates: Mapping[str, Any]  # its swept values, as a summary has them
    method: str  # its scheme and ratio in words; empty where nothing is estimated
    metric: str  # in words
    step: Step  # the search's last
    events: int | None  # among the n rows, where there are two classes
    remarks: Sequence[str]


def answer_of(study: Study, goal: Goal, curve: Curve, step: Step, stored: Sequence[Stored]) -> Answer:
    """Describe a search's last step."""
    found = step.crossing
    nearest = min(
        stored, key=lambda each: abs(math.log(each.series.n / found.n)) if found else -each.series.n
    )
    part = nearest.part
    remarks = [] if found else [_why_not(goal, curve, step, stored)]
    if found and step.reason:
        remarks.append(f"A smaller n may do too, but there the goal cannot be judged, because {step.reason}")
    if found and step.outcome == "capped":
        remarks.append(_CAPPED)
    cell = curve.cell_in(nearest.series)
    if found and cell is not None and part.failed[cell]:
        count = part.count[cell] + part.failed[cell]
        remarks.append(
            f"At n = {part.n:,}, {part.failed[cell]:,} of {count:,} replications are left out as failed."
        )
    metric = part.metric.words if part.metric else words.ERROR
    events = _events(study, curve, found.n) if found else None
    return Answer(curve, part.point, _method(study, curve), metric, step, events, remarks)


def _why_not(goal: Goal, curve: Curve, step: Step, stored: Sequence[Stored]) -> str:
    """Say why there is no answer, with the value at the largest n that has one."""
    last = ""
    for series, part, _ in stored:
        cell = curve.cell_in(series)
        value, se, dominated, _ = part.values(goal.statistic)
        if cell is not None and np.isfinite(value[cell]) and not dominated[cell]:
            last = f" At n = {series.n:,}, it is {with_error(value[cell], se[cell])}."
    if step.outcome == "levels off":
        return f"No n meets the goal: the curve levels off short of it.{last}"
    if step.outcome == "not reached":
        return f"No n that was tried clearly meets the goal.{last} To look further, raise --max-n."
    if last:
        return f"No n that could be judged meets the goal.{last} Past that, {step.reason}"
    return f"The goal cannot be judged, because {step.reason}"


def _method(study: Study, curve: Curve) -> str:
    entries = {entry.label: entry for entry in study.experiments[curve.experiment].entries}
    scheme = entries[curve.scheme].options["scheme"]
    if scheme == FINAL:
        return ""
    name = words.scheme(curve.scheme)
    if curve.gamma == "0" or (name == curve.scheme and len(entries[curve.scheme].gamma) == 1):
        return name
    if curve.gamma == "loo":
        return words.scheme(curve.scheme, "Leave-one-out") if scheme == "kfold" else f"{name}, one test row"
    gamma = Fraction(curve.gamma)
    folds = gamma.denominator if scheme == "kfold" and gamma.numerator == 1 else None
    return words.method(curve.scheme, 0, float(gamma), folds)


def _events(study: Study, curve: Curve, n: int) -> int | None:
    """Give the expected events, where a built-in source knows their share.

    They are the second of two classes, unless a metric's option `positive` names the first.
    """
    recipe = study.recipes[curve.experiment]
    source = None if recipe.code else recipe.build(curve.point).source
    if source is None or source.prevalence is None:
        return None
    entries = recipe.named[METRIC] if recipe.has_metrics else {}
    in_order = [entries[curve.point[METRIC]], *entries.values()] if entries else []
    positive = next((entry["positive"] for entry in in_order if "positive" in entry), None)
    is_second = event_code(source.task, positive) == 1
    return round(n * (source.prevalence if is_second else 1 - source.prevalence))


@dataclass(frozen=True, repr=False)
class Sizes:
    """The smallest n that meets a goal, for each learner, swept point, scheme and ratio. `size` makes one."""

    _goal: Goal
    _answers: Sequence[Answer]
    summary: Summary

    @property
    def table(self) -> pd.DataFrame:
        """A row for each answer. `n`, `n_low`, `n_high` and `events` are missing where none is found."""
        rows = []
        for each in self._answers:
            curve = each.curve
            place = {"experiment": curve.experiment, "scheme": curve.scheme, "gamma": curve.gamma}
            counts = [*(each.step.crossing or (None, None, None)), each.events]
            found = dict(zip(_COUNTS, counts, strict=True))
            found |= {"outcome": each.step.outcome, "remark": " ".join(each.remarks) or None}
            swept = {
                f"{key}_swept" if key in found else key: value for key, value in each.coordinates.items()
            }
            rows.append(place | swept | found)
        return pd.DataFrame(rows).astype(dict.fromkeys(_COUNTS, "Int64"))

    def text(self, format: str = "table") -> str:
        """Return what `cvdist size` prints, as a "table", "markdown", "latex", "json" or "csv"."""
        if format in _DATA_FORMATS:
            return _DATA_FORMATS[format](self.table)
        if format not in _GRID_FORMATS:
            raise InputError(unknown("format", format, [*_GRID_FORMATS, *_DATA_FORMATS]))
        return "\n\n".join(map(_GRID_FORMATS[format], self._grids())) + "\n"

    def save_plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the learning curves with the goal, as PNG, SVG or PDF."""
        import holoviews as hv

        from cvdist.viz import plots

        methods = {
            (each.curve.experiment, each.curve.scheme, each.curve.gamma): each for each in self._answers
        }
        drawn = [
            plots.curves(
                self.summary,
                self._goal.statistic,
                experiment=answer.curve.experiment,
                x="n",
                where=self._slice(answer.curve),
                logx=True,
                goal=self._goal.target,
                backend="matplotlib",
            )
            for answer in methods.values()
        ]
        plots.save_figure(drawn[0] if len(drawn) == 1 else hv.Layout(drawn).cols(_PANELS_ACROSS), path)

    def _slice(self, curve: Curve) -> dict[str, object]:
        """Name a curve's scheme, ratio and metric, which leaves its other swept values free."""
        where: dict[str, object] = {"scheme": curve.scheme}
        if curve.gamma != "0":
            where["gamma"] = curve.gamma if curve.gamma == "loo" else float(Fraction(curve.gamma))
        if self.summary.experiments[curve.experiment].metrics:
            where[METRIC] = curve.point[METRIC]
        return where

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return "".join(grid.html() for grid in self._grids())

    def _grids(self) -> list[TextTable]:
        names = dict.fromkeys(answer.curve.experiment for answer in self._answers)
        return [
            self._grid(name, [each for each in self._answers if each.curve.experiment == name])
            for name in names
        ]

    def _grid(self, experiment: str, answers: Sequence[Answer]) -> TextTable:
        about = self.summary.experiments[experiment]
        swept = [key for key in about.swept if key != METRIC or not about.metrics]
        places = {words.dimension(key): printed([each.coordinates[key] for each in answers]) for key in swept}
        if any(each.method for each in answers):
            places["Scheme"] = [each.method for each in answers]
        notes = Footnotes(for_paper=False)
        has_events = any(each.events is not None for each in answers)
        rows = []
        for at, each in enumerate(answers):
            found = each.step.crossing
            row: list[object] = [texts[at] for texts in places.values()]
            row.append(Marked(f"{found.n:,}" if found else "none", notes.mark(each.remarks)))
            row.append(f"{found.low:,} to {found.high:,}" if found else "")
            if has_events:
                row.append("" if each.events is None else f"{each.events:,}")
            rows.append(row)
        if any(each.step.crossing for each in answers):
            notes.add(_RANGE)
        metrics = {each.metric for each in answers}
        label = words.statistic(self._goal.statistic, metrics.pop() if len(metrics) == 1 else "loss").label
        relation = self._goal.relation.replace(">=", "≥").replace("<=", "≤")
        return TextTable(
            header=[*places, "n", "95% range", *(["Events"] if has_events else [])],
            rows=rows,
            title=f"{experiment}: the smallest n for “{label} {relation} {self._goal.target:g}”",
            notes=about.notes,
            footnotes=notes.sentences,
            keys=len(places),
        )


def checked_plot(path: str | os.PathLike[str]) -> Path:
    """Refuse a plot's file before the search, rather than after it."""
    found = resolved(path)
    if found.suffix.lower() not in (".png", ".svg", ".pdf") or not found.parent.is_dir():
        raise InputError(
            f"cannot save the plot as {path}. Name a .png, .svg or .pdf in a folder that exists."
        )
    return found
