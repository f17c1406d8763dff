"""The explorer's page. Each browser tab has one, which holds a view and derives all else from it."""

import base64
import functools
import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, ClassVar

import panel as pn
import param
from bokeh import events

from cvdist.viz.explorer.card import Card
from cvdist.viz.explorer.controls import controls
from cvdist.viz.explorer.follower import Follower
from cvdist.viz.explorer.stage import Stage, frame_size
from cvdist.viz.plots.cells import dimensions_of, record
from cvdist.viz.plots.files import FORMATS, file_content
from cvdist.viz.view import markup, navigation, panels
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

    def _handle_msg(self, data: dict[str, Any]) -> None:
        self._listener(data)


class Page:
    """Answers the browser's requests, each of which edits the view. Panel serves its `shell`."""

    def __init__(self, follower: Follower) -> None:
        self._follower = follower
        self._snapshot = follower.snapshot
        self._document = pn.state.curdoc
        self._turn = 0  # the number of the last request that was answered
        self._unmet: list[str] = []
        self._stage = Stage("plot", functools.partial(self._later, self._hear_plot))
        self._card = Card(follower.store, self._later, self._refresh_card)
        self.shell = Shell(
            plot=pn.pane.Bokeh(self._stage.root, sizing_mode="stretch_width", margin=0),
            cell=pn.pane.Bokeh(self._card.stage.root, sizing_mode="stretch_width", margin=0),
            sizing_mode="stretch_width",
            margin=0,
        )
        self.shell._listener = functools.partial(self._later, self._hear)
        query = {
            key: [text.decode(errors="replace") for text in texts]
            for key, texts in pn.state.session_args.items()
        }
        self._open(View.parse(query))
        self._explain()
        self._document.add_periodic_callback(lambda: self._held(self._follow), _POLL_MS)

    def _later(self, callback: Callable[..., None], *arguments: object) -> None:
        """Call back on the page's thread. All changes go this way: Panel's own writes could pass Bokeh's."""
        if self._document.session_context:  # unless the tab has gone
            self._document.add_next_tick_callback(functools.partial(self._held, callback, *arguments))

    def _held(self, callback: Callable[..., None], *arguments: object) -> None:
        """Send all that a callback changes at once."""
        self._document.hold("combine")
        try:
            callback(*arguments)
        finally:
            self._document.unhold()

    def _hear(self, request: dict[str, Any]) -> None:
        if "touch" in request:
            if request["touch"]:
                self._stage.leave_swipes()
                self._card.stage.leave_swipes()
            return
        name = request.get("name", "")
        if name == "download":
            self._download(request["values"][0], request["turn"])
            return
        choices = self._display.choices
        try:
            if "address" in request:
                self._open(View.of(request["address"]))
            elif name == "close":
                self._draw(navigation.changed(choices, cell={}))
            else:
                self._draw(
                    navigation.moved(choices, View.of(choices.view.query(), {name: request["values"]}))
                )
        finally:  # the browser waits for an answer
            self._later(self._explain, name, request["turn"])

    def _hear_plot(self, panel: int, event: Any) -> None:
        if panel >= len(self._display.drawing.scenes):
            return
        if isinstance(event, events.RangesUpdate):
            self._zoom(panel, (event.x0, event.x1, event.y0, event.y1))
        else:
            self._choose(
                self._display.drawing.scenes[panel].rows_at(event.x, event.y, *frame_size(event.model))
            )

    def _zoom(self, panel: int, window: tuple[float, ...]) -> None:
        choices = self._display.choices
        whole = self._display.whole.scenes[panel]
        zoom = {key: ends for key, ends in choices.view.zoom.items() if key != str(panel)}
        if not all(map(math.isclose, window, (whole.x.low, whole.x.high, whole.y.low, whole.y.high))):
            zoom[str(panel)] = tuple(map(float, window))
        self._draw(navigation.changed(choices, zoom=zoom))
        self._later(self._explain, "zoom")

    def _choose(self, rows: list[int]) -> None:
        """Open the card of the top one of the rows under a click. A second click takes the one beneath."""
        if not rows:
            return
        choices = self._display.choices
        depth = rows.index(choices.row) + 1 if choices.row is not None and choices.row in rows else 0
        cell = record(choices.summary.table, rows[depth % len(rows)])
        keys = dimensions_of(choices.summary, [cell["experiment"]])
        self._draw(navigation.changed(choices, cell={key: str(cell[key]) for key in keys}))
        self._later(self._explain, "cell")

    def _follow(self) -> None:
        """Tell the browser that the server lives, and show what the store has gained."""
        self.shell._send_msg({})
        self._follower.poll()
        if self._follower.snapshot is self._snapshot:
            return
        self._snapshot = self._follower.snapshot
        if self._unmet:
            self._open(self._display.choices.wanted)
        else:  # a default that has turned out to have no values gives way without a notice
            self._draw(Choices(self._snapshot.summary, self._display.choices.view))
        self._later(self._explain)

    def _open(self, view: View) -> None:
        """Show an address. One that cannot be met stays as it is, since a growing store may yet meet it."""
        choices = Choices(self._snapshot.summary, view)
        self._draw(choices)
        self._unmet = navigation.unmet(choices)

    def _draw(self, choices: Choices) -> None:
        """Send the plot first, so that the browser paints it while the words are worked out."""
        self._display = Display(choices)
        self._unmet = []
        drawing = self._display.drawing
        if choices.row is not None:
            drawing = replace(drawing, scenes=[scene.with_chosen(choices.row) for scene in drawing.scenes])
        self._stage.show(drawing, self._display.whole)

    def _explain(self, cause: str = "", turn: int = 0) -> None:
        """Send the words and the controls. `cause` names the control that the reader used."""
        self._turn = max(self._turn, turn)
        self._card.show(self._display.choices)
        self.shell.shown = {
            "parts": self._parts() | self._card.parts,
            "address": "" if self._unmet else self._display.choices.view.query(),
            "cause": cause,
            "answered": self._turn,
        }

    def _parts(self) -> dict[str, str]:
        display = self._display
        offered = controls(display)
        has_plot = bool(display.drawing.scenes)
        notices = display.gaps()
        if self._unmet:
            notices.insert(
                0, f"This is not the view in the address: there is no {', no '.join(self._unmet)}."
            )
        caption = (
            f"{display.caption()} Click a cell to see its replications." if has_plot else display.caption()
        )
        return {
            "header": markup.part(
                "header", self._follower.name, self._snapshot.status, self._snapshot.problem
            ),
            "questions": _part("buttons", offered.questions),
            "tabs": _part("buttons", offered.tabs),
            "subject": _part("subject", offered),
            "layout": _part("layout", offered, has_plot),
            "answers": markup.part("answers", display.answers()),
            "notices": markup.part("notices", notices),
            "legend": panels.legend(display.drawing),
            "caption": markup.part("note", caption),
            "numbers": markup.part("numbers", display.trends(), display.table(), display.footnote()),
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
    return file_content(display.drawing, kind) if kind in FORMATS else display.csv().encode()
