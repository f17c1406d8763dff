"""The report's page: for each experiment, the views that a reader would open first."""

import base64
import json
import os
import zlib
from pathlib import Path
from typing import Any

import pandas as pd
from bokeh.embed import json_item
from bokeh.resources import Resources

from cvdist.errors import InputError
from cvdist.paths import resolved
from cvdist.runner.status import status
from cvdist.statistics.summary import Summary
from cvdist.store.backends import StoreLike
from cvdist.store.manifest import read_manifest
from cvdist.store.records import Manifest
from cvdist.store.summary import summarize
from cvdist.study.values import label
from cvdist.viz import words
from cvdist.viz.view import findings, markup
from cvdist.viz.view.canvas import Canvas
from cvdist.viz.view.choices import Choices
from cvdist.viz.view.display import Display
from cvdist.viz.view.view import NONE, View

_ASSESSMENT, _SELECTION = ["mse", "mse_refit", "risk"], ["risk_refit", "risk", "p_correct"]


def report(store: StoreLike, output: str | os.PathLike[str]) -> Path:
    """Write a store's report as one HTML file, and return its path. The store may be partial."""
    target = resolved(output)
    if target.suffix.lower() not in (".html", ".htm") or target.is_dir():
        raise InputError(f"{output}: a report is one HTML file. Give a name such as report.html.")
    page = report_page(resolved(store))
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(page, "utf-8")
    return target


def report_page(root: Path, verdicts: pd.DataFrame | None = None) -> str:
    """`verdicts`, a table with the text columns claim, evidence and verdict, is shown first."""
    manifest, progress, summary = read_manifest(root), status(root), summarize(root)
    canvas = Canvas("plot")
    return markup.page(
        "report/page.html",
        name=root.name,
        status=progress,
        verdicts=[] if verdicts is None else verdicts.to_dict("records"),
        sections=[_section(summary, manifest, name, canvas) for name in summary.experiments],
        manifest=manifest,
        versions=pd.DataFrame(manifest.versions).fillna(""),
        style=markup.text("view/style.css"),
        scripts=Resources(mode="inline", components=["bokeh", "bokeh-widgets"], log_level="warn").js_raw,
    )


def _section(summary: Summary, manifest: Manifest, name: str, canvas: Canvas) -> dict[str, Any]:
    first = Choices(summary, View(name))
    wanted = _SELECTION if len(first.about.candidates) > 1 else _ASSESSMENT
    main = [each for each in wanted if each in first.statistics]
    choices = [first.changed(statistic=each) for each in main or first.statistics[:1]]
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
    return {
        "wording": words.wording(choices.statistic, [choices.about]),
        "optima": findings.optimum_table(choices.summary, choices.statistic, choices.experiments, {}),
        "plots": [_plot(choices.changed(plot=plot), canvas) for plot in plots],
    }


def _plot(choices: Choices, canvas: Canvas) -> dict[str, Any]:
    """A report has no sliders, so curves get a panel for each scheme, and colours for N or a swept value."""
    if choices.plot == "curves" and choices.point:
        by = max(choices.point, key=lambda key: len(choices.levels[key]))
        choices = choices.changed(
            roles={"by": by, "facet": "scheme" if "scheme" in choices.roles["by"] else NONE}
        )
    display = Display(choices)
    canvas.show(display.scenes)
    return {
        "title": choices.tab.title,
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
