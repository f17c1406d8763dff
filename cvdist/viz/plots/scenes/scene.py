"""What a plot shows, as plain data: a `Drawing` has a `Scene` for each panel."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvdist.viz import labels
from cvdist.viz.plots.cells import records
from cvdist.viz.plots.scenes.scales import INK, Axis

ERRORS = 2  # the half width of a band or a bar, in standard errors
HOVER = {"cell": "Cell", "split": "Split", "reading": "Value", "count": "Replications", "note": "Note"}
CORNERS = ["x0", "y0", "x1", "y1"]
MOST_IN_LEGEND = 12
NO_VALUE = "#d9dde2"
NO_FILL = "#ffffff00"

_STANDINGS = {"best": "the best γ", "tied": "tied with the best", "near": "within 5% of the best"}


class Line(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    colour: str
    width: float = 2
    alpha: float = 1
    dash: str = "solid"


class Area(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    colour: str
    alpha: float


class Symbol(NamedTuple):
    """A shape that stands for no cell, so that pointing at it tells nothing. By default it is a ring."""

    x: float
    y: float
    colour: str
    fill: str = NO_FILL
    marker: str = "circle"
    size: float = 15


@dataclass
class Scene:
    """One panel."""

    title: str
    x: Axis
    y: Axis
    areas: list[Area] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    symbols: list[Symbol] = field(default_factory=list)
    halos: list[Line] = field(default_factory=list)  # those of `lines` that mark what is near the best
    marks: list[pd.DataFrame] = field(default_factory=list)  # `described` cells, with x, y and a style
    tiles: pd.DataFrame | None = None  # `described` cells, with their corners and a shade
    shades: Axis | None = None  # the scale of the tiles' colours
    legend: dict[str, int] = field(default_factory=dict)  # a label's place in `lines`
    rows: list[int] = field(default_factory=list)  # of the summary, with or without a value
    depth: float = 0  # its height in lines of text, in a plot with a row for each method

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, label: str = "", **style: Any) -> None:
        """Add a line, which breaks at NaN. Far beyond the axis it is cut: a browser cannot draw to 1e30."""
        if label:
            self.legend.setdefault(label, len(self.lines))
        reach = 1 if self.y.log else 20
        heights = np.clip(np.asarray(y, float), self.y.at(-reach), self.y.at(1 + reach))
        self.lines.append(Line(np.asarray(x, float), heights, colour, **style))

    def level(self, y: float, label: str = "", colour: str = INK) -> None:
        """Add a dashed line across the panel."""
        self.line([self.x.low, self.x.high], [y, y], colour, label, width=1, dash="dashed")

    def upright(self, x: float, label: str = "") -> None:
        """Add a dashed line from the bottom to the top."""
        self.line([x, x], [self.y.low, self.y.high], INK, label, width=1, dash="dashed")

    def band(self, x: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str, alpha: float = 0.2) -> None:
        """Shade between `low` and `high`. A value without a neighbour gets a bar."""
        known = np.flatnonzero(np.isfinite(low) & np.isfinite(high))
        for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
            if run.size > 1:
                outline = self.y.clip(np.r_[low[run], high[run][::-1]])
                self.areas.append(Area(np.r_[x[run], x[run][::-1]], outline, colour, alpha))
            elif run.size:
                self.bars(x[run], low[run], high[run], colour)

    def bars(
        self,
        x: np.ndarray,
        low: np.ndarray,
        high: np.ndarray,
        colour: str,
        width: float = 1.2,
        alpha: float = 1,
    ) -> None:
        """Add an upright bar at each x."""
        ends = np.c_[self.y.clip(low), self.y.clip(high), np.full(len(x), np.nan)]
        self.line(np.repeat(x, 3), ends.ravel(), colour, width=width, alpha=alpha)

    def mark(self, cells: pd.DataFrame, x: ArrayLike, y: ArrayLike, colour: Any, size: Any = 5) -> None:
        """Add a dot for each cell: a cross if it is doubtful, and an arrow if it is beyond the axis."""
        across = np.asarray(x, float)
        up = np.asarray(y, float)
        above = up > self.y.high
        below = up < self.y.low
        doubtful = cells["doubtful"].to_numpy()
        columns = {key: column.to_numpy() for key, column in cells.items()} | {
            "x": across,
            "y": np.select([above, below], [self.y.at(0.98), self.y.at(0.02)], up),
            "colour": np.broadcast_to(colour, across.shape),
            "fill": np.where(doubtful, "#ffffff", colour),
            "marker": np.select([above, below, doubtful], ["triangle", "inverted_triangle", "x"], "circle"),
            "size": np.where(above | below | doubtful, 8, size),
        }
        kept = ~np.isnan(across) & ~np.isnan(up)
        self.rows += cells["row"].tolist()
        self.marks.append(pd.DataFrame({key: each[kept] for key, each in columns.items()}, cells.index[kept]))

    def halo(self, x: np.ndarray, y: np.ndarray, colour: str) -> None:
        self.line(x, y, colour, width=9, alpha=0.25)
        self.halos.append(self.lines[-1])

    def ring(self, x: float, y: float, colour: str = INK) -> None:
        if self.y.low <= y <= self.y.high and np.isfinite(x):
            self.symbols.append(Symbol(x, y, colour))

    def cells(self) -> pd.DataFrame:
        """Give the cells that can be pointed at, each with its corners. A dot's are all in one place."""
        if self.tiles is not None:
            return self.tiles
        dots = pd.concat(self.marks or [pd.DataFrame({"row": [], "x": [], "y": []})], ignore_index=True)
        return dots.assign(x0=dots["x"], x1=dots["x"], y0=dots["y"], y1=dots["y"])

    def zoomed(self, x0: float, x1: float, y0: float, y1: float) -> "Scene":
        """Give the part within a window, with only the rows that are in sight."""
        x = self.x.between(x0, x1)
        y = self.y.between(y0, y1)
        cells = self.cells()
        is_within_x = (cells["x1"] >= x.low) & (cells["x0"] <= x.high)
        is_within_y = (cells["y1"] >= y.low) & (cells["y0"] <= y.high)
        return replace(self, x=x, y=y, rows=cells["row"][is_within_x & is_within_y].tolist())

    def with_chosen(self, row: int) -> "Scene":
        """Give the scene with one row of the summary marked: by a frame, or by a stripe behind its method."""
        cells = self.cells()
        if self.depth:
            ends = np.array([self.x.low, self.x.high])
            heights = cells.loc[cells["row"] == row, "y"].round().unique()
            stripes = [Line(ends, np.full(2, y), INK, width=20, alpha=0.1) for y in heights]
            return replace(self, lines=self.lines + stripes)
        frames = [
            Symbol((x0 + x1) / 2, (y0 + y1) / 2, INK, marker="square", size=19)
            for x0, y0, x1, y1 in cells.loc[cells["row"] == row, CORNERS].to_numpy()
        ]
        return replace(self, symbols=self.symbols + frames)

    def rows_at(self, x: float, y: float, width: float, height: float) -> list[int]:
        """List the summary's rows under a click, from the top one down, in a frame of so many pixels."""
        cells = self.cells()
        if self.tiles is not None:
            is_hit = (cells["x0"] <= x) & (x <= cells["x1"]) & (cells["y0"] <= y) & (y <= cells["y1"])
            return cells["row"][is_hit].tolist()[:1]
        cells = cells[cells["row"].isin(self.rows)]
        pixels = np.hypot(
            width * (self.x.share(cells["x"]) - self.x.share(x)),
            height * (self.y.share(cells["y"]) - self.y.share(y)),
        )
        is_nearest = (pixels <= pixels.min(initial=np.inf) + 1.5) & (pixels < 25)
        return list(dict.fromkeys(cells["row"][is_nearest].tolist()[::-1]))

    def key(self) -> dict[str, int]:
        """Give the legend, thinned evenly where there are too many series to list."""
        entries = list(self.legend.items())
        kept = np.linspace(0, len(entries) - 1, min(len(entries), MOST_IN_LEGEND)).round().astype(int)
        return dict(entries[i] for i in kept)


@dataclass
class Drawing:
    """A whole plot, with what goes beside it."""

    scenes: list[Scene] = field(default_factory=list)
    heading: str = ""  # what the panels share, where their titles do not say
    notes: list[str] = field(default_factory=list)  # for the caption
    columns: dict[str, Any] = field(default_factory=dict)  # what is shown but not in the summary, by its row
    table: pd.DataFrame | None = None  # its numbers as text, where it has a row for each method

    @classmethod
    def joined(cls, drawings: Sequence["Drawing"]) -> "Drawing":
        """Put the panels of several drawings into one."""
        return cls(
            scenes=[scene for drawing in drawings for scene in drawing.scenes],
            heading=drawings[0].heading,
            notes=[note for drawing in drawings for note in drawing.notes],
        )

    @property
    def rows(self) -> list[int]:
        return sorted({row for scene in self.scenes for row in scene.rows})

    def caption(self) -> list[str]:
        """Give the notes, and say what any unusual marks mean."""
        markers = {
            each for scene in self.scenes for marks in scene.marks for each in marks["marker"].unique()
        }
        notes = list(dict.fromkeys(self.notes))
        if "x" in markers:
            notes.append("A cross is a value that a few replications carry, or of a cell that mostly failed.")
        if markers - {"circle", "x"}:
            notes.append("An arrow is a value beyond the axis. It is hollow if it cannot be trusted.")
        return notes


def described(at: pd.DataFrame, rows: pd.DataFrame, prefix: str = "") -> pd.DataFrame:
    """Give the cells' numbers, their `row` in the summary's table, and their text under the pointer."""
    places = records(at)
    cells = records(rows)
    omitted = {"experiment": None} if len({place["experiment"] for place in places}) <= 1 else {}
    numbers = {key: rows[key].to_numpy() for key in ("value", "se", "doubtful")}
    texts = {
        "row": rows.index,
        "cell": [labels.cell_place(place | omitted, cell) for place, cell in zip(places, cells, strict=True)],
        "split": [labels.split(cell) for cell in cells],
        "reading": [prefix + labels.reading(cell) for cell in cells],
        "count": [f"{cell['replications']:,}" for cell in cells],
        "note": ["; ".join(_notes(cell)) or "–" for cell in cells],
    }
    return pd.DataFrame(numbers | texts, rows.index)


def _notes(cell: labels.Record) -> list[str]:
    notes = []
    if not np.isnan(cell["gamma_effective"]):
        notes += [text for key, text in _STANDINGS.items() if cell[key]][:1]
    if not np.isnan(cell["exact"]):
        notes.append(f"exact value {cell['exact']:.5g}")
    return notes + labels.cautions(cell)
