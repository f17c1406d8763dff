"""The report's page: for each experiment, the views that a reader would open first."""

import base64
import itertools
import json
import os
import zlib
from pathlib import Path
from typing import Any

import pandas as pd
from bokeh.embed import json_item
from bokeh.resources import Resources

from cvdist.atomic import write_file
from cvdist.errors import InputError
from cvdist.paths import resolved
from cvdist.runner.status import status
from cvdist.statistics.summary import Summary
from cvdist.store.backends import StoreLike, backend_at
from cvdist.store.manifest import read_manifest
from cvdist.store.records import Manifest
from cvdist.store.summary import read_summary
from cvdist.study.values import label
from cvdist.viz import words
from cvdist.viz.report.account import account
from cvdist.viz.view import findings, markup
from cvdist.viz.view.canvas import Canvas
from cvdist.viz.view.choices import Choices
from cvdist.viz.view.display import Display
from cvdist.viz.view.view import NONE, View

_ASSESSMENT, _SELECTION = ["mse", "mse_refit", "risk"], ["risk_refit", "risk", "p_correct"]
_MOST_RECORDS = 3
_MOST_SIZES = 6
_MOST_POINTS = 8


def report(store: StoreLike, output: str | os.PathLike[str]) -> Path:
    """Write a store's report as one HTML file, and return its path. The store may be partial."""
    target = resolved(output)
    if target.suffix.lower() not in (".html", ".htm") or target.is_dir():
        raise InputError(f"{output}: a report is one HTML file. Give a name such as report.html.")
    write_file(target, report_page(store))
    return target


def report_page(store: StoreLike, verdicts: pd.DataFrame | None = None) -> str:
    """`verdicts`, a table with the text columns claim, evidence and verdict, is shown first."""
    backend = backend_at(store)
    manifest, progress, summary = read_manifest(backend), status(store), read_summary(store)
    canvas = Canvas("plot")
    return markup.page(
        "report/page.html",
        name=backend.local.name if backend.local else str(backend),
        status=progress,
        notices=summary.notices,
        verdicts=[] if verdicts is None else verdicts.to_dict("records"),
        sections=[_section(summary, manifest, name, canvas) for name in summary.experiments],
        manifest=manifest,
        account=account(summary, manifest, progress.complete),
        versions=pd.DataFrame(manifest.versions).fillna(""),
        style=markup.text("view/style.css"),
        scripts=Resources(mode="inline", components=["bokeh", "bokeh-widgets"], log_level="warn").js_raw,
    )


def _section(summary: Summary, manifest: Manifest, name: str, canvas: Canvas) -> dict[str, Any]:
    first = Choices(summary, View(name))
    wanted = _SELECTION if first.statistic == "risk_refit" else _ASSESSMENT
    main = dict.fromkeys([first.statistic, *wanted, *first.about.records[:_MOST_RECORDS]])
    choices = [first.changed(statistic=each) for each in main if each in first.statistics]
    requests = manifest.experiments[name].requests
    return {
        "name": name,
        "about": first.about,
        "statistics": [_statistic(each, canvas, each is choices[0]) for each in choices],
        "requests": "\n\n".join(
            "\n".join(f"{key}: {label(value)}" for key, value in each.items()) for each in requests
        ),
    }


def _statistic(choices: Choices, canvas: Canvas, is_first: bool) -> dict[str, Any]:
    plots = choices.plots if is_first else choices.plots[:1]
    views = [each for plot in plots for each in _without_sliders(choices.changed(plot=plot))]
    if not is_first and choices.tab.comparison:  # at other points, most panels would only be repeated
        views = [choices]
    return {
        "wording": words.wording(choices.statistic, [choices.about]),
        "optima": findings.optimum_table(choices.summary, choices.statistic, choices.experiments, {}),
        "plots": [_plot(each, canvas) for each in views],
    }


def _stepped(choices: Choices) -> list[str]:
    """The dimensions at each of whose values methods are compared, where no curve tells the same."""
    keys, count = [], 1
    if choices.plot == "coverage" or (choices.plot == "methods" and not choices.has_curves):
        for key in sorted(
            choices.where.keys() - {"gamma"}, key=lambda key: (key == "scheme", key != "n", key)
        ):
            if count * len(choices.slices[key]) <= _MOST_POINTS:
                keys.append(key)
                count *= len(choices.slices[key])
    return keys


def _without_sliders(choices: Choices) -> list[Choices]:
    """Curves show N or a swept value as colours or panels, and methods get a tab for each."""
    if keys := _stepped(choices):
        points = itertools.product(*(map(str, choices.slices[key]) for key in keys))
        return [
            choices.changed(at={**choices.view.at, **dict(zip(keys, each, strict=True))}) for each in points
        ]
    if choices.plot != "curves" or choices.laid_out["x"] != "gamma" or not choices.point:
        return [choices]
    key = max(choices.point, key=lambda key: len(choices.levels[key]))
    if choices.own["gamma"].isna().any():  # level lines belong across the other schemes' curves
        return [
            choices.changed(
                roles={"by": "scheme", "facet": key if len(choices.levels[key]) <= _MOST_SIZES else NONE}
            )
        ]
    return [
        choices.changed(roles={"by": key, "facet": "scheme" if "scheme" in choices.roles["by"] else NONE})
    ]


def _plot(choices: Choices, canvas: Canvas) -> dict[str, Any]:
    point = words.place({key: choices.at[key] for key in _stepped(choices)})
    display = Display(choices)
    canvas.show(display.scenes)
    canvas.drop_empty_layers()
    return {
        "title": choices.tab.title + (point and f", {point}"),
        "verdicts": display.verdicts(),
        "notices": display.gaps(),
        "item": _packed(json_item(canvas.root)) if display.scenes else None,
        "caption": display.caption(),
        "trends": display.trends(),
        "table": display.table(),
    }


def _packed(item: Any) -> str:
    """Compressed to a sixth, so that the report fits in an email."""
    return base64.b64encode(zlib.compress(json.dumps(item).encode())).decode()
