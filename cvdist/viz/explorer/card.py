"""The card of the cell that was clicked. Its replications are read on a thread, so the page stays alive."""

import threading
from collections.abc import Callable
from typing import Any

from cvdist.errors import InputError, RunError
from cvdist.viz import words
from cvdist.viz.explorer import replications
from cvdist.viz.explorer.follower import Follower
from cvdist.viz.plots.rows import annotated, coordinates, dimensions_of, reading
from cvdist.viz.view import markup
from cvdist.viz.view.canvas import Canvas
from cvdist.viz.view.choices import Choices

_TEMPLATE = "explorer/parts.html"


class Card:
    """`later` calls a function on the page's thread, and `on_read` tells it that `parts` has changed."""

    def __init__(self, follower: Follower, later: Callable[..., None], on_read: Callable[[], None]) -> None:
        self._store, self._later, self._on_read = follower.store, later, on_read
        self.canvas, self.parts = Canvas("cell", small=True), {"cell": "", "commands": ""}
        self._wanted: tuple[Any, ...] = ()

    def show(self, choices: Choices) -> None:
        if choices.row is None:
            self._wanted, self.parts["cell"] = (), ""
            return
        summary, statistic = choices.summary, choices.statistic
        row = annotated(summary, statistic).loc[[choices.row]].to_dict("records")[0]
        keys = dimensions_of(summary, [summary.table["experiment"][choices.row]])
        cell, place = (
            table.loc[[choices.row], keys].to_dict("records")[0]
            for table in (summary.table, coordinates(summary))
        )
        title = f"{words.place(place | {'gamma': row['gamma_effective']})} ({words.split(row)})"  # type: ignore[arg-type]
        name = words.wording(statistic, [choices.about]).label
        text = f"{name}: {reading(row)}, from {row['replications']:,} replications."
        self.parts["cell"] = markup.part("cell", title, text, words.cautions(row), template=_TEMPLATE)
        if row["why_empty"]:  # its replications would show the very number that is withheld
            self._wanted = ()
            self._put(replications.Detail([]))
        elif (wanted := (cell, statistic, row["replications"], row["failed"])) != self._wanted:
            if wanted[:2] != self._wanted[:2]:
                self._put(replications.Detail(["Reading the replications…"]))
            self._wanted = wanted
            threading.Thread(target=self._read, args=[wanted], daemon=True).start()

    def _read(self, wanted: tuple[Any, ...]) -> None:
        try:
            detail = replications.detail(self._store, *wanted[:2])
        except (InputError, RunError, OSError) as error:
            detail = replications.Detail([str(error)])
        self._later(self._fill, wanted, detail)

    def _fill(self, wanted: tuple[Any, ...], detail: replications.Detail) -> None:
        if wanted[:2] == self._wanted[:2]:
            self._put(detail)
            self._on_read()

    def _put(self, detail: replications.Detail) -> None:
        self.canvas.show(detail.scenes)
        self.parts["commands"] = markup.part("commands", detail, template=_TEMPLATE)
