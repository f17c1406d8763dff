"""The explorer's page. Each browser tab has one, which holds a view and derives all else from it."""

import base64
import functools
import math
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ClassVar

import panel as pn
import param
from bokeh import events

from cvdist.viz import words
from cvdist.viz.explorer import controls
from cvdist.viz.explorer.card import Card
from cvdist.viz.explorer.follower import Follower
from cvdist.viz.plots.backends import draw
from cvdist.viz.plots.files import FORMATS, figure_bytes
from cvdist.viz.plots.rows import dimensions_of
from cvdist.viz.view import markup
from cvdist.viz.view.canvas import Canvas
from cvdist.viz.view.choices import Choices
from cvdist.viz.view.display import Display
from cvdist.viz.view.view import View

_POLL_MS = 1000
_PRESS = ThreadPoolExecutor(1)  # Matplotlib draws one figure at a time, and pages stay alive meanwhile
_part = functools.partial(markup.part, template="explorer/parts.html")


class Shell(pn.custom.JSComponent):
    """What page.js sees."""

    skeleton = param.String(_part("skeleton"))
    shown = param.Dict()
    plot = pn.custom.Child()
    cell = pn.custom.Child()

    _esm = markup.text("explorer/page.js")
    _stylesheets: ClassVar = [markup.text("view/style.css"), markup.text("explorer/page.css")]

    def _handle_msg(self, data: Any) -> None:
        self._listener(data)


class Page:
    def __init__(self, follower: Follower) -> None:
        self._follower, self._snapshot, self._document = follower, follower.snapshot, pn.state.curdoc
        self._canvas, self._card = (
            Canvas("plot", functools.partial(self._later, self._hear_plot)),
            Card(follower, self._later, self._refresh_card),
        )
        panes = {
            name: pn.pane.Bokeh(canvas.root, sizing_mode="stretch_width", margin=0)
            for name, canvas in (("plot", self._canvas), ("cell", self._card.canvas))
        }
        self.shell = Shell(**panes, sizing_mode="stretch_width", margin=0)
        self.shell._listener, self._turn = functools.partial(self._later, self._hear), 0
        arguments = pn.state.session_args.items()
        self._open(
            View.parse({key: [each.decode(errors="replace") for each in texts] for key, texts in arguments})
        )
        self._explain("", 0)
        self._document.add_periodic_callback(lambda: self._held(self._follow), _POLL_MS)

    def _later(self, callback: Any, *arguments: Any) -> None:
        """Safe from any thread. All changes go this way: Panel's own writes could pass Bokeh's."""
        if self._document.session_context:  # unless the tab has gone
            self._document.add_next_tick_callback(functools.partial(self._held, callback, *arguments))

    def _held(self, callback: Any, *arguments: Any) -> None:
        self._document.hold("combine")
        try:
            callback(*arguments)
        finally:
            self._document.unhold()

    def _hear(self, request: dict[str, Any]) -> None:
        choices, name = self._display.choices, request.get("name", "")
        if "touch" in request:
            for canvas in (self._canvas, self._card.canvas) if request["touch"] else ():
                canvas.leave_swipes()
            return
        if name == "download":
            self._download(request["values"][0], request["turn"])
            return
        try:
            if "address" in request:
                self._open(View.of(request["address"]))
            elif name == "close":
                self._draw(choices.changed(cell={}))
            else:
                self._draw(choices.moved(View.of(choices.view.query(), {name: request["values"]})))
        finally:  # the browser waits for an answer
            self._later(self._explain, name, request["turn"])

    def _hear_plot(self, panel: int, event: Any) -> None:
        display, choices = self._display, self._display.choices
        if panel >= len(display.scenes):
            return
        if isinstance(event, events.RangesUpdate):
            whole, window = display.whole[panel], (event.x0, event.x1, event.y0, event.y1)
            zoom = {key: ends for key, ends in choices.view.zoom.items() if key != str(panel)}
            if not all(map(math.isclose, window, (whole.x.low, whole.x.high, whole.y.low, whole.y.high))):
                zoom[str(panel)] = tuple(map(float, window))
            self._draw(choices.changed(zoom=zoom))
            self._later(self._explain, "zoom", 0)
        elif rows := display.scenes[panel].rows_at(event.x, event.y, *Canvas.frame(event.model)):
            below = rows.index(choices.row) + 1 if choices.row in rows else 0  # a second click goes deeper
            cell = choices.summary.table.loc[[rows[below % len(rows)]]].to_dict("records")[0]
            keys = dimensions_of(choices.summary, [cell["experiment"]])
            self._draw(choices.changed(cell={key: str(cell[key]) for key in keys}))
            self._later(self._explain, "cell", 0)

    def _follow(self) -> None:
        self.shell._send_msg({})
        self._follower.poll()
        if self._follower.snapshot is not self._snapshot:
            self._snapshot, choices = self._follower.snapshot, self._display.choices
            self._open(choices.wanted if self._unmet else choices.view)
            self._later(self._explain, "", 0)

    def _open(self, view: View) -> None:
        """An address that cannot be met stays as it is, since a growing store may yet meet it."""
        choices = Choices(self._snapshot.summary, view)
        self._draw(choices)
        self._unmet = choices.unmet()

    def _draw(self, choices: Choices) -> None:
        """The plot is sent first, and the browser paints it while the words are worked out."""
        self._display, self._unmet = Display(choices), []
        self._canvas.show(self._display.scenes, self._display.whole, choices.row)

    def _explain(self, cause: str, turn: int) -> None:
        self._turn, display = max(self._turn, turn), self._display
        choices, (status, _, problem) = display.choices, self._snapshot
        offered, caption = controls.controls(choices), display.caption()
        unmet = f"This is not the view in the address: there is no {', no '.join(self._unmet)}."
        caption += f" {words.GAMMA}" * bool(display.scenes and choices.levels["gamma"])
        caption += " Click a cell to see its replications." * bool(display.scenes)
        self._card.show(choices)
        parts = {
            "header": markup.part("header", self._follower.name, status, problem),
            "subject": _part("subject", offered),
            "layout": _part("layout", offered, bool(display.scenes)),
            "tabs": _part("tabs", controls.tabs(choices)),
            "verdicts": markup.part("verdicts", display.verdicts()),
            "notices": markup.part("notices", [unmet] * bool(self._unmet) + display.gaps()),
            "caption": markup.part("note", caption),
            "numbers": markup.part("numbers", display.trends(), display.table()),
        }
        address = "" if self._unmet else choices.view.query()
        self.shell.shown = {
            "parts": parts | self._card.parts,
            "address": address,
            "cause": cause,
            "answered": self._turn,
        }

    def _refresh_card(self) -> None:
        self.shell.shown = self.shell.shown | {"parts": self.shell.shown["parts"] | self._card.parts}

    def _download(self, kind: str, turn: int) -> None:
        display = self._display

        def send(made: Future[bytes]) -> None:
            self._turn = turn
            self.shell.shown = self.shell.shown | {"answered": turn}
            content = base64.b64encode(made.result()).decode()
            self.shell._send_msg({"file": display.file_name(kind), "content": content})

        _PRESS.submit(_content, display, kind).add_done_callback(lambda made: self._later(send, made))


def _content(display: Display, kind: str) -> bytes:
    if kind in FORMATS:
        return figure_bytes(draw(display.scenes, "matplotlib"), kind)[0]
    return display.csv().encode()
