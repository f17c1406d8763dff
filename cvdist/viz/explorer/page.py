"""The explorer's page. Each browser tab has one."""

import functools
import io
import threading
from collections.abc import Mapping
from typing import Any

import pandas as pd
import panel as pn

from cvdist.errors import InputError, RunError
from cvdist.statistics.export import to_csv, with_error
from cvdist.viz import words
from cvdist.viz.explorer import replications
from cvdist.viz.explorer.controls import Controls, html
from cvdist.viz.explorer.follower import Follower
from cvdist.viz.plots.backends import draw
from cvdist.viz.plots.files import FORMATS, figure_bytes
from cvdist.viz.plots.scenes.scene import Scene
from cvdist.viz.plots.slices import annotated, dimensions_of
from cvdist.viz.view import findings, markup
from cvdist.viz.view.canvas import Canvas
from cvdist.viz.view.choices import Choices, View

_POLL_MS = 1000
_SIDEBAR = {
    "background": "#f8fafb",
    "border-right": "1px solid #e4e7eb",
    "padding": "8px 16px",
    "min-height": "calc(100vh - 46px)",
    "align-self": "stretch",
}
_CARD = {"border": "1px solid #d9dee4", "border-radius": "6px", "padding": "8px 14px"}


class Page:
    def __init__(self, follower: Follower) -> None:
        self._follower, self._snapshot, self._scenes = follower, follower.snapshot, list[Scene]()
        self._document, self._location = pn.state.curdoc, pn.state.location
        query = {
            key: [each.decode(errors="replace") for each in values]
            for key, values in pn.state.session_args.items()
        }
        self._choices = Choices(self._snapshot.summary, View.parse(query))
        self._controls, self._canvas = Controls(self._change), Canvas("plot", self._click)
        self._header, self._answer, self._caption, self._optima = (
            html(margin=0),
            html(),
            html(margin=0),
            html(),
        )
        self._cell = CellCard(follower, self._document, lambda: self._change(cell={}))
        self._downloads = [self._download(kind) for kind in ("csv", *FORMATS)]
        self.layout = self._arrange()
        self._controls.show(self._choices)
        self._draw()
        self._explain()
        self._document.add_periodic_callback(self._follow, _POLL_MS)

    def _arrange(self) -> Any:
        downloads = [
            html(markup.part("label", "Download this view"), margin=0),
            pn.Row(*self._downloads, sizing_mode="stretch_width", margin=(0, -2)),
        ]
        sidebar = pn.Column(*self._controls.sidebar, *downloads, width=310, styles=_SIDEBAR)
        plot = pn.pane.Bokeh(self._canvas.root, sizing_mode="stretch_width", margin=(4, 0, 0, 0))
        parts = [self._answer, self._controls.tabs, plot, self._caption, self._cell.layout, self._optima]
        main = pn.Column(*parts, sizing_mode="stretch_width", margin=(8, 20), styles={"min-width": "0"})
        return pn.Column(
            self._header, pn.Row(sidebar, main, sizing_mode="stretch_width"), sizing_mode="stretch_width"
        )

    def _change(self, **changes: Any) -> None:
        self._choices = self._choices.changed(**changes)
        self._location.search = self._choices.view.query()
        self._show()

    def _click(self, row: int) -> None:
        summary = self._choices.summary
        keys = dimensions_of(summary, [summary.table["experiment"][row]])
        self._change(cell={key: str(summary.table[key][row]) for key in keys})

    def _follow(self) -> None:
        self._follower.poll()
        if self._follower.snapshot is not self._snapshot:
            self._snapshot = self._follower.snapshot
            self._choices = Choices(self._snapshot.summary, self._choices.view)
            self._show()

    def _show(self) -> None:
        """The plot is sent first, and the browser paints it while the words are worked out."""
        with pn.io.hold(self._document):
            self._controls.show(self._choices)
            self._draw()
        self._document.add_next_tick_callback(self._explain)

    def _explain(self) -> None:
        choices, view, (status, _, problem) = self._choices, self._choices.view, self._snapshot
        subject = (choices.summary, view.statistic, view.experiment, choices.point)
        table = findings.optimum_table(choices.summary, view.statistic, choices.experiments, choices.point)
        with pn.io.hold(self._document):
            self._header.object = markup.part("header", self._follower.root.name, status, problem)
            self._answer.object = markup.part("answer", findings.answer(*subject))
            self._optima.object = markup.part("optima", findings.trends(*subject), table)
            self._cell.show(choices)
            for kind, button in zip(("csv", *FORMATS), self._downloads, strict=True):
                name = f"{view.experiment}-{view.statistic}.{kind}"
                button.param.update(filename=name, disabled=not self._scenes)

    def _draw(self) -> None:
        try:
            self._scenes = self._choices.scenes()
            caption = " ".join([*self._remarks(), words.GAMMA, "Click a cell to see its replications."])
        except InputError as error:
            self._scenes, caption = [], str(error)[:1].upper() + str(error)[1:]
        self._canvas.show(self._scenes)
        self._caption.object = markup.part("note", caption)

    def _remarks(self) -> list[str]:
        choices = self._choices
        shown = set(choices.summary.table["experiment"][self._rows()])
        absent = [f"{name} has no cell in this slice." for name in choices.experiments if name not in shown]
        return [
            *absent,
            choices.kind.caption,
            *dict.fromkeys(text for scene in self._scenes for text in scene.remarks()),
        ]

    def _rows(self) -> list[int]:
        return sorted({row for scene in self._scenes for row in scene.rows})

    def _download(self, kind: str) -> Any:
        callback = functools.partial(self._content, kind)
        return pn.widgets.FileDownload(
            callback=callback,
            filename=f"view.{kind}",
            label=kind.upper(),
            sizing_mode="stretch_width",
            margin=(4, 2),
        )

    def _content(self, kind: str) -> io.BytesIO:
        if kind == "csv":
            return io.BytesIO(to_csv(self._choices.summary.table.loc[self._rows()]).encode())
        return io.BytesIO(figure_bytes(draw(self._scenes, "matplotlib"), kind)[0])


class CellCard:
    """The cell that was clicked. Its replications are read on a thread, so that the page stays alive."""

    def __init__(self, follower: Follower, document: Any, on_close: Any) -> None:
        self._root, self._document, self._wanted = follower.root, document, tuple[Any, ...]()
        self._title, self._commands, self._canvas = html(), html(), Canvas("cell", height=260)
        close = pn.widgets.Button(label="Close", on_click=lambda _: on_close(), margin=(4, 0))
        plot = pn.pane.Bokeh(self._canvas.root, sizing_mode="stretch_width", margin=0)
        parts = [pn.Row(self._title, close, sizing_mode="stretch_width"), plot, self._commands]
        self.layout = pn.Column(
            *parts, sizing_mode="stretch_width", styles=_CARD, margin=(6, 0), visible=False
        )

    def show(self, choices: Choices) -> None:
        place = _find(choices.summary.table, choices.view.cell)
        self.layout.visible = len(place) == 1
        if len(place) != 1:
            self._wanted = ()
            return
        row = annotated(choices.summary, choices.statistic).loc[place.index].to_dict("records")[0]
        coordinates, variable = place.to_dict("records")[0], replications.variable_of(choices.statistic)
        name = words.wording(choices.statistic, [choices.about]).label
        reading = f"{name}: {with_error(row['value'], row['se'])}"
        title = f"{words.place(coordinates)} ({words.split(row)})"  # type: ignore[arg-type]
        self._title.object = markup.part(
            "cell", title, f"{reading}, from {row['replications']:,} replications.", words.cautions(row)
        )
        if (wanted := (coordinates, variable, row["replications"], row["failed"])) != self._wanted:
            if wanted[:2] != self._wanted[:2]:
                self._commands.object = markup.part("note", "Reading the replications…")
            self._wanted = wanted
            threading.Thread(target=self._read, args=[wanted], daemon=True).start()

    def _read(self, wanted: tuple[Any, ...]) -> None:
        try:
            detail = replications.detail(self._root, *wanted[:2])
        except (InputError, RunError, OSError) as error:
            detail = replications.Detail([str(error)])
        if self._document.session_context:  # unless the tab has gone
            self._document.add_next_tick_callback(functools.partial(self._fill, wanted, detail))

    def _fill(self, wanted: tuple[Any, ...], detail: replications.Detail) -> None:
        if wanted[:2] == self._wanted[:2]:
            with pn.io.hold(self._document):
                self._canvas.show(detail.scenes)
                self._commands.object = markup.part("commands", detail)


def _find(table: pd.DataFrame, texts: Mapping[str, str]) -> pd.DataFrame:
    """The coordinates of the cells that a URL names."""
    if not {"experiment", "scheme", "n", "gamma"} <= texts.keys() <= set(table):
        return table.iloc[:0]
    for key, text in texts.items():
        table = table.loc[[str(each) == text for each in table[key].tolist()]]
    return table[list(texts)]
