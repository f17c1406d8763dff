"""The report's page: for each experiment, the questions that it answers, each with its plots."""

import base64
import json
import os
import time
import zlib
from collections.abc import Hashable
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from bokeh.embed import json_item
from bokeh.resources import Resources

from cvdist.atomic import write_file
from cvdist.errors import InputError
from cvdist.paths import resolved
from cvdist.runner.progress import say
from cvdist.runner.status import status
from cvdist.statistics.summary import Summary
from cvdist.store.backends import StoreLike, backend_at
from cvdist.store.manifest import read_manifest
from cvdist.store.records import Layout
from cvdist.store.summary import read_summary
from cvdist.study.schema import Experiment
from cvdist.study.values import label
from cvdist.viz import labels
from cvdist.viz.plots.slices import take
from cvdist.viz.report.account import account
from cvdist.viz.report.views import tabs_of
from cvdist.viz.view import descriptions, markup, panels, tables
from cvdist.viz.view.choices import Choices
from cvdist.viz.view.display import Display
from cvdist.viz.view.questions import questions_of
from cvdist.viz.view.view import View

_MOST_IN_FULL = 20  # experiments. Of more, even the opening question has only its first plot.
_LINE_SECONDS = 5  # between lines of progress


class Asked(NamedTuple):
    """One question about an experiment."""

    title: str
    tabs: dict[str, dict[str, str]]  # the HTML of each view, by its tab and its point
    everything: pd.DataFrame  # its first statistic at every point


class Section(NamedTuple):
    """One experiment."""

    name: str
    description: str
    questions: list[Asked]
    requests: str


def report(store: StoreLike, output: str | os.PathLike[str], *, progress: bool = True) -> Path:
    """Write a store's report as one HTML file, and return its path. The store may be partial.

    With `progress`, a report that takes long says on standard error how far it has come.
    """
    target = resolved(output)
    if target.suffix.lower() not in (".html", ".htm") or target.is_dir():
        raise InputError(f"{output}: a report is one HTML file. Give a name such as report.html.")
    write_file(target, report_page(store, progress=progress))
    return target


def report_page(store: StoreLike, verdicts: pd.DataFrame | None = None, progress: bool = False) -> str:
    """Give the report's HTML. `verdicts`, with the text columns claim, evidence and verdict, comes first."""
    backend = backend_at(store)
    manifest = read_manifest(backend)
    state = status(store)
    summary = read_summary(store)
    figures = _Figures()
    sections = []
    last_line = time.monotonic()
    for number, name in enumerate(summary.experiments, 1):
        if time.monotonic() - last_line >= _LINE_SECONDS:
            say(f"Drawing experiment {number} of {len(summary.experiments)}.", progress)
            last_line = time.monotonic()
        about = summary.experiments[name]
        description = " ".join([descriptions.experiment(about), *about.notes])
        asked = [_asked(summary, name, question.key, figures) for question in questions_of(summary, name)]
        sections.append(Section(name, description, asked, _requests(manifest.experiments[name])))
    return markup.page(
        "report/page.html",
        name=backend.local.name if backend.local else str(backend),
        status=state,
        notices=summary.notices,
        verdicts=[] if verdicts is None else verdicts.to_dict("records"),
        sections=sections,
        figures=figures.packed,
        manifest=manifest,
        account=account(summary, manifest, state.complete),
        versions=pd.DataFrame(manifest.versions).fillna(""),
        errors=tables.ERRORS,
        style=markup.text("view/style.css"),
        script=markup.text("report/page.js"),
        libraries=Resources(mode="inline", components=["bokeh"], log_level="warn").js_raw,
    )


class _Figures:
    """The report's figures. One that several views share is there once."""

    def __init__(self) -> None:
        self.packed: list[str] = []
        self._numbers: dict[str, int] = {}
        self._panels: dict[Hashable, panels.Panels] = {}  # refilling takes a third of the time of making anew

    def add(self, display: Display) -> int | None:
        """Give the number of a view's figure, if it has one."""
        drawing = display.drawing
        if not drawing.scenes:
            return None
        choices = display.choices
        key = repr([choices.experiments, choices.plot, choices.statistic, choices.laid_out, choices.where])
        if key not in self._numbers:
            structure = panels.structure_of(drawing)
            if structure in self._panels:
                self._panels[structure].refill(drawing)
            else:
                self._panels[structure] = panels.Panels(drawing, "plot")
            item = json.dumps(json_item(self._panels[structure].root))
            self._numbers[key] = len(self.packed)
            self.packed.append(base64.b64encode(zlib.compress(item.encode())).decode())  # to fit in an email
        return self._numbers[key]


def _asked(summary: Summary, experiment: str, question: str, figures: _Figures) -> Asked:
    first = Choices(summary, View(experiment, question=question))
    tabs: dict[str, dict[str, str]] = {}
    is_brief = len(summary.experiments) > _MOST_IN_FULL or question != first.questions[0].key
    for tab in tabs_of(first, is_brief):
        tabs[tab.title] = {point: _view(Display(choices), figures) for point, choices in tab.views.items()}
    cells = take(summary, first.statistic, experiment, {}, ["gamma"])
    cells = cells.only(cells.at.index.to_series().isin(first.subject.at.index))
    has_optima = (
        first.question.form == "winner" and "gamma" in first.question.among and first.subject.has_curves
    )
    everything = tables.optimum_table(cells) if has_optima else tables.cell_table(cells)
    return Asked(first.question.title, tabs, everything)


def _view(display: Display, figures: _Figures) -> str:
    number = figures.add(display)
    wording = display.choices.wording(display.choices.statistic)
    parts = [
        markup.part("answers", display.answers()),
        markup.part("notices", display.gaps()),
        panels.legend(display.drawing),
        "" if number is None else f'<div class="figure" data-number="{number}"></div>',
        markup.part("note", f"{wording.label}: {labels.in_sentence(wording.meaning)} {display.caption()}"),
        markup.part("numbers", display.trends(), display.table(), display.footnote()),
    ]
    return "".join(parts)


def _requests(layout: Layout) -> str:
    """Write an experiment as it was asked for, without the keys that were left at their defaults."""
    defaults = {key: field.default for key, field in Experiment.model_fields.items()}
    texts = []
    for request in layout.requests:
        given = {key: each for key, each in request.items() if each not in (defaults.get(key), {})}
        texts.append("\n".join(f"{key}: {label(each)}" for key, each in given.items()))
    return "\n\n".join(texts)
