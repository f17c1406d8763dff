"""The card of the cell that was clicked. Its replications are read on a thread, so the page stays alive."""

import functools
import threading
from collections.abc import Callable
from typing import NamedTuple

from cvdist import words
from cvdist.errors import InputError, RunError
from cvdist.store.backends import Backend
from cvdist.viz import labels
from cvdist.viz.explorer import replications
from cvdist.viz.explorer.replications import Detail
from cvdist.viz.explorer.stage import Stage
from cvdist.viz.plots.cells import coordinates, dimensions_of, numbers, record
from cvdist.viz.plots.scenes.scene import Drawing
from cvdist.viz.plots.slices import Place
from cvdist.viz.view import markup, panels
from cvdist.viz.view.choices import Choices

_part = functools.partial(markup.part, template="explorer/parts.html")


class _Wanted(NamedTuple):
    """What a card shows. While a study runs, only its count changes."""

    cell: Place
    statistic: str
    metric: str
    ideal: float


class Card:
    """`later` calls a function on the page's thread, and `on_read` tells it that `parts` has changed."""

    def __init__(self, store: Backend, later: Callable[..., None], on_read: Callable[[], None]) -> None:
        self.stage = Stage("cell", is_small=True)
        self.parts = {"cell": "", "cell-legend": "", "commands": ""}
        self._store = store
        self._later = later
        self._on_read = on_read
        self._wanted: _Wanted | None = None
        self._count = 0  # of the replications that it was read at

    def show(self, choices: Choices) -> None:
        if choices.row is None:
            self._wanted = None
            self.parts["cell"] = ""
            return
        summary = choices.summary
        cell = record(numbers(summary, choices.statistic), choices.row)
        place = record(coordinates(summary), choices.row)
        title = f"{labels.cell_place(place, cell)} ({labels.split(cell)})"
        candidates = summary.experiments[place["experiment"]].candidates_of(place.get("candidates"))
        name = words.statistic(choices.statistic, cell["metric"], candidates).label
        text = f"{name}: {labels.reading(cell)}, from {cell['replications']:,} replications."
        self.parts["cell"] = _part("cell", title, text, labels.cautions(cell))
        if cell["why_empty"]:  # its replications would show the very number that is withheld
            self._wanted = None
            self._put(Detail())
            return
        stored = record(summary.table[dimensions_of(summary, [place["experiment"]])], choices.row)
        ideal = numbers(summary, "risk_refit")["ideal"][choices.row]
        if cell["compares"]:  # a difference has no ideal, and NaN would never equal itself
            ideal = 0
        self._start_reading(
            _Wanted(stored, choices.statistic, cell["metric"], ideal), cell["replications"] + cell["failed"]
        )

    def _start_reading(self, wanted: _Wanted, count: int) -> None:
        if wanted != self._wanted:
            self._put(Detail(["Reading the replications…"]))
        elif count == self._count:
            return
        self._wanted = wanted
        self._count = count
        threading.Thread(target=self._read, args=[wanted], daemon=True).start()

    def _read(self, wanted: _Wanted) -> None:
        try:
            detail = replications.detail(self._store, *wanted)
        except (InputError, RunError, OSError) as error:
            detail = Detail([str(error)])
        self._later(self._fill, wanted, detail)

    def _fill(self, wanted: _Wanted, detail: Detail) -> None:
        if wanted == self._wanted:
            self._put(detail)
            self._on_read()

    def _put(self, detail: Detail) -> None:
        drawing = Drawing(detail.scenes)
        self.stage.show(drawing)
        self.parts["cell-legend"] = panels.legend(drawing)
        self.parts["commands"] = _part("commands", detail)
