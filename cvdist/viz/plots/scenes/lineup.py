"""The rows of a plot that has one for each method, and its panels. A method is a scheme or a learner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvdist import words
from cvdist.errors import InputError
from cvdist.statistics import definitions
from cvdist.statistics.summary import Summary
from cvdist.viz import labels
from cvdist.viz.plots.cells import numbers, records
from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.scenes import scales
from cvdist.viz.plots.scenes.curves import all_series, trusted
from cvdist.viz.plots.scenes.scales import INK, Axis
from cvdist.viz.plots.scenes.scene import ERRORS, Drawing, Scene, described
from cvdist.viz.plots.slices import Place, Slice

MOST_METHODS = 40
FEW_METHODS = 16  # up to here, each ratio has a row by default

_HEADINGS = {"scheme": "Method", "candidates": "Learner", "n": "Sample size"}


class Dots(NamedTuple):
    """A number for each row."""

    name: str
    rows: pd.DataFrame  # as `numbers` gives them
    colour: str | None = None  # by default each method has its own. With one, the dots are in the legend.


@dataclass(frozen=True)
class Lineup:
    """The cells that are compared. Each Series here lists them from the top down."""

    cells: Slice
    dimension: str
    keys: pd.Series  # their names in an address
    labels: pd.Series
    colours: pd.Series
    shared: Place  # the coordinates that no label tells

    @property
    def at(self) -> pd.DataFrame:
        return self.cells.at.loc[self.labels.index]

    def rows(self, statistic: str) -> pd.DataFrame:
        """Give the rows' numbers for any statistic."""
        return numbers(self.cells.summary, statistic).loc[self.labels.index]

    def frame(self, title: str, x_axis: Axis) -> Scene:
        """Make an empty panel with the rows' labels."""
        ticks = [(-float(i), scales.folded(text, 3)) for i, text in enumerate(self.labels)]
        lines = max(text.count("\n") for _, text in ticks) + 1
        y_axis = Axis("", 0.4 - len(ticks), 0.6, ticks=ticks, labelled=True)
        return Scene(title, x_axis, y_axis, depth=max((0.7 + lines) * len(ticks), 7))

    def panel(self, title: str, x_axis: Axis, dots: Sequence[Dots], ideal: float = np.nan) -> Scene:
        """Make a panel of dots in bars of two standard errors, with a dashed line at a finite ideal."""
        scene = self.frame(title, x_axis)
        if np.isfinite(ideal):
            scene.upright(ideal)
        for number, each in enumerate(dots):
            self._draw(scene, each, shift=0.28 * ((len(dots) - 1) / 2 - number))
        return scene

    def _draw(self, scene: Scene, dots: Dots, shift: float) -> None:
        y = shift - np.arange(len(dots.rows))
        colours = np.full(len(y), dots.colour) if dots.colour else self.colours.to_numpy()
        value = trusted(dots.rows)
        half = ERRORS * dots.rows["se"].to_numpy()
        ends = scene.x.clip(np.c_[value - half, value + half, np.nan * y])  # (row, end)
        for colour in dict.fromkeys(colours.tolist()):
            own = colours == colour
            scene.line(ends[own].ravel(), np.repeat(y[own], 3), colour, dots.name if dots.colour else "")
        x = np.clip(dots.rows["value"].to_numpy(), scene.x.at(0.02), scene.x.at(0.98))
        scene.mark(described(self.at, dots.rows, f"{dots.name}: "), x, y, colours, 7)

    def drawing(self, scenes: list[Scene], dots: Sequence[Dots], notes: list[str]) -> Drawing:
        """Gather panels, with a table that has a column for each of `dots`."""
        table = {_HEADINGS.get(self.dimension, "Setting"): list(self.labels)}
        for each in dots:
            table[each.name] = [labels.reading(cell, missing="–") for cell in records(each.rows)]
        columns = self.cells.columns() | {"method": self.labels}
        heading = self.cells.name(self.shared, self.labels.index)
        return Drawing(scenes, heading, notes, columns, pd.DataFrame(table))


def axis_of(label: str, dots: Sequence[Dots], *also: float) -> Axis:
    """Make an axis for all values that can be trusted. No method is an outlier."""
    rows = pd.concat([each.rows[["value", "se", "doubtful"]] for each in dots])
    if not rows["doubtful"].all():
        rows = rows[~rows["doubtful"]]
    value = rows["value"].to_numpy()
    half = ERRORS * rows["se"].to_numpy()
    return scales.spanning(label, np.r_[value, value - half, value + half, also], margin=0.08)


def lineup(request: PlotRequest, having: str = "", names_scheme: bool = False) -> Lineup:
    """Line up the cells of a request, or only those `having` an "interval" or a "test".

    Without a given ratio, each one has a row if that makes few rows, and otherwise each curve's best has.
    With `names_scheme`, a scheme that all share is named even where the statistic does not depend on it.
    """
    where = dict(request.where or {})
    is_open = "gamma" not in where
    is_best = isinstance(where.get("gamma"), str) and where["gamma"] == labels.BEST
    if is_best:
        del where["gamma"]
    cells = replace(request, where=where).cells(request.y, "gamma")
    if having:
        cells = cells.only(cells.rows[having] != "")
        if cells.at.empty:
            raise InputError(f"there is nothing to plot: {definitions.why_empty(cells.statistic)}")
    if is_best or (is_open and len(cells.at) > FEW_METHODS):
        cells = _best_of_each(cells)
    if len(cells.at) > MOST_METHODS:
        raise InputError(
            f"that is {len(cells.at)} methods, and a plot holds {MOST_METHODS}. Choose a smaller slice."
        )
    return _named(cells, request.y, names_scheme)


def _best_of_each(cells: Slice) -> Slice:
    """Keep each curve's optimum. A curve without one keeps its first cell, so that no method goes missing."""
    order = cells.rows["best"].sort_values(ascending=False, kind="stable").index
    is_later = cells.at.loc[order].drop(columns="gamma").duplicated()
    return replace(cells.only(~is_later[cells.at.index]), ratio=labels.BEST)


def _named(cells: Slice, dimension: str, names_scheme: bool) -> Lineup:
    free = cells.free("gamma")
    varying = [key for key in cells.at if key == dimension or key in free]
    order = cells.at.index[:0].append([index for _, index in cells.groups([*varying, "gamma"])])
    has_siblings = cells.at.groupby(varying, dropna=False)["n"].transform("size") > 1
    names_method = "scheme" in varying or cells.at["gamma"].nunique() > 1
    keys = []
    texts = []
    for row, place, cell in zip(
        order, records(cells.at.loc[order]), records(cells.rows.loc[order]), strict=True
    ):
        own = {key: place[key] for key in varying if not pd.isna(place[key])}
        ratio = [labels.value("gamma", place["gamma"])] if has_siblings[row] else []
        keys.append(", ".join([*map(str, own.values()), *ratio]))
        method = _method(cells.summary, place, cell, bool(ratio or cells.ratio)) if names_method else ""
        texts.append(_label(own, method))
    if len(texts) == 1 and dimension == "scheme" and cells.ignores_scheme and not names_scheme:
        texts = [words.scheme("final")]
    colours = pd.Series(INK, order)
    for series in all_series(cells, [dimension], cells.rows["fits"]):
        colours[series.index] = series.colour
    told = [*varying, "scheme", "gamma"] if names_method else varying
    shared = replace(cells, ratio=None).fixed(*told, names_scheme=names_scheme)
    return Lineup(cells, dimension, pd.Series(keys, order), pd.Series(texts, order), colours, shared)


def _method(summary: Summary, place: Place, cell: labels.Record, is_one_of_several: bool) -> str:
    """Name a row's scheme at its ratio. A label of the study's own gets the ratio only where it must."""
    scheme = place["scheme"]
    entry = summary.experiments[place["experiment"]].schemes.get(scheme, {})
    is_own = scheme.partition("(")[0] != entry.get("scheme", scheme)
    if is_own and not is_one_of_several:
        return labels.value("scheme", scheme)
    return labels.method(scheme, cell)


def _label(place: Place, method: str) -> str:
    texts = {key: labels.place({key: each}) for key, each in place.items()}
    if "candidates" in place:
        texts["candidates"] = str(place["candidates"])
    if method:
        texts["scheme"] = method
    return ", ".join(texts.values())
