"""What one panel shows, as plain data."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvdist.viz import words
from cvdist.viz.plots.rows import reading
from cvdist.viz.plots.scenes.scales import INK, Axis, tick_marks

HOVER = {"cell": "Cell", "split": "Split", "reading": "Value", "count": "Replications", "note": "Note"}
CORNERS = ["x0", "y0", "x1", "y1"]
MOST_IN_LEGEND = 12
SLANT = 40  # degrees, for labels that do not fit side by side
NO_VALUE = "#d9dde2"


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


@dataclass
class Scene:
    title: str
    x: Axis
    y: Axis
    areas: list[Area] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    marks: list[pd.DataFrame] = field(default_factory=list)  # `described` cells, with x, y and a style
    rings: list[tuple[float, float, str]] = field(default_factory=list)
    legend: dict[str, int] = field(default_factory=dict)  # a label's place in `lines`
    rows: list[int] = field(default_factory=list)  # of the summary, with or without a value
    tiles: pd.DataFrame | None = None  # `described` cells, with x0, y0, x1, y1 and a shade
    shades: Axis | None = None
    dots: pd.DataFrame | None = None  # x, y and colour of replications, which only the explorer draws
    columns: dict[str, Any] = field(default_factory=dict)  # what is shown but not in the summary, by its row
    notes: list[str] = field(default_factory=list)  # for the caption
    heading: str = ""  # what it shares with the other panels, where their titles do not say
    depth: float = 0  # its height in lines of text, in a plot with a row for each method

    def line(self, x: Any, y: Any, colour: str, label: str = "", **style: Any) -> None:
        """A line breaks at NaN. Far beyond the axis it is cut short: a browser cannot draw to 1e30."""
        if label:
            self.legend.setdefault(label, len(self.lines))
        reach = 1 if self.y.log else 20
        y = np.clip(np.asarray(y, float), self.y.at(-reach), self.y.at(1 + reach))
        self.lines.append(Line(np.asarray(x, float), y, colour, **style))

    def band(self, x: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str, alpha: float = 0.2) -> None:
        """Between `low` and `high`. Where a value has no neighbour, it is a bar."""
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
        ends = np.c_[self.y.clip(low), self.y.clip(high), np.full(len(x), np.nan)]
        self.line(np.repeat(x, 3), ends.ravel(), colour, width=width, alpha=alpha)

    def mark(self, cells: pd.DataFrame, x: Any, y: Any, colour: Any, size: float = 5) -> None:
        """A dot for each cell: a cross if doubtful, and an arrow at the edge if beyond the axis."""
        x, y = np.asarray(x, float), np.asarray(y, float)
        above, below, doubtful = y > self.y.high, y < self.y.low, cells["doubtful"].to_numpy()
        style = {
            "x": x,
            "y": np.select([above, below], [self.y.at(0.98), self.y.at(0.02)], y),
            "colour": np.broadcast_to(colour, x.shape),
            "fill": np.where(doubtful, "#ffffff", colour),
            "marker": np.select([above, below, doubtful], ["triangle", "inverted_triangle", "x"], "circle"),
            "size": np.where(above | below | doubtful, 8, size),
        }
        kept, columns = ~np.isnan(x) & ~np.isnan(y), _columns(cells) | style
        self.rows += cells["row"].tolist()
        self.marks.append(pd.DataFrame({key: each[kept] for key, each in columns.items()}, cells.index[kept]))

    def ring(self, x: float, y: float, colour: str = INK) -> None:
        if self.y.low <= y <= self.y.high and np.isfinite(x):
            self.rings.append((x, y, colour))

    def frame(self, text: Callable[[str], str]) -> dict[str, Any]:
        """HoloViews' options for the title and axes, with `text` to keep a backend from reading markup."""
        options: dict[str, Any] = {"show_grid": self.tiles is None, "show_legend": False}
        for name, axis in (("x", self.x), ("y", self.y)):
            options |= {
                f"{name}label": text(axis.label),
                f"{name}lim": (axis.low, axis.high),
                f"log{name}": axis.log,
            }
            if ticks := tick_marks(axis):
                options[f"{name}ticks"] = [(place, text(label)) for place, label in ticks]
        options |= {"xrotation": SLANT} if self.x.crowded else {}
        return options | {"title": text(self.title).replace("{", "{{").replace("}", "}}")}  # it is a format

    def shading(self) -> dict[str, Any]:
        """HoloViews' options for the tiles' colours."""
        scale = {"clim": (self.shades.low, self.shades.high), "logz": self.shades.log} if self.shades else {}
        return scale | {"cmap": "viridis", "colorbar": True, "clipping_colors": {"NaN": NO_VALUE}}

    def cells(self) -> pd.DataFrame:
        """The cells that can be pointed at."""
        if self.tiles is not None:
            return self.tiles
        return pd.concat(self.marks or [pd.DataFrame({"row": []})], ignore_index=True)

    def zoomed(self, x0: float, x1: float, y0: float, y1: float) -> "Scene":
        """The part within a window, with only the rows that are in sight."""
        x, y, cells = self.x.between(x0, x1), self.y.between(y0, y1), self.cells()
        if cells.empty:
            return replace(self, x=x, y=y)
        left, bottom, right, top = (cells[key if self.tiles is not None else key[0]] for key in CORNERS)
        seen = (right >= x.low) & (left <= x.high) & (top >= y.low) & (bottom <= y.high)
        return replace(self, x=x, y=y, rows=cells["row"][seen].tolist())

    def rows_at(self, x: float, y: float, width: float, height: float) -> list[int]:
        """The summary's rows under a click, from the top one down, in a frame of so many pixels."""
        if (cells := self.cells()).empty:
            return []
        if self.tiles is not None:
            hit = (cells["x0"] <= x) & (x <= cells["x1"]) & (cells["y0"] <= y) & (y <= cells["y1"])
            return cells["row"][hit].tolist()[:1]
        cells = cells[cells["row"].isin(self.rows)]
        pixels = np.hypot(
            width * (self.x.share(cells["x"]) - self.x.share(x)),
            height * (self.y.share(cells["y"]) - self.y.share(y)),
        )
        hit = (pixels <= pixels.min(initial=np.inf) + 1.5) & (pixels < 25)
        return list(dict.fromkeys(cells["row"][hit].tolist()[::-1]))

    def places(self, row: int | None) -> pd.DataFrame:
        """The x and y at which a row of the summary is drawn."""
        cells = self.cells()
        if (cells := cells[cells["row"] == row]).empty:
            return pd.DataFrame({"x": [], "y": []})
        if self.tiles is None:
            return cells[["x", "y"]]
        return pd.DataFrame({"x": (cells["x0"] + cells["x1"]) / 2, "y": (cells["y0"] + cells["y1"]) / 2})

    def remarks(self) -> list[str]:
        """What the unusual marks mean, if there are any."""
        markers = {marker for marks in self.marks for marker in marks["marker"].unique()}
        seen = {
            "A cross is a value that one replication dominates, or of a cell that mostly failed.": "x"
            in markers,
            "An arrow is a value beyond the axis, hollow if it cannot be trusted.": markers - {"circle", "x"},
        }
        return [*self.notes, *(text for text, is_seen in seen.items() if is_seen)]

    def key(self) -> dict[str, int]:
        """The legend, thinned evenly where there are too many series to list."""
        entries = list(self.legend.items())
        kept = np.linspace(0, len(entries) - 1, min(len(entries), MOST_IN_LEGEND)).round().astype(int)
        return dict(entries[i] for i in kept)


def described(at: pd.DataFrame, rows: pd.DataFrame, prefix: str = "") -> pd.DataFrame:
    """The cells' numbers, their `row` in the summary's table, and their text under the pointer."""
    places, records = _records(at), _records(rows)
    omitted = {"experiment": None} if len({place["experiment"] for place in places}) <= 1 else {}
    texts = {
        "row": rows.index,
        "cell": [
            words.place(place | omitted | {"gamma": row["gamma_effective"]})
            for place, row in zip(places, records, strict=True)
        ],
        "split": [words.split(row) for row in records],
        "reading": [prefix + reading(row) for row in records],
        "count": [f"{row['replications']:,}" for row in records],
        "note": ["; ".join(_notes(row)) or "–" for row in records],
    }
    return pd.DataFrame(
        {key: rows[key].to_numpy() for key in ("value", "se", "doubtful")} | texts, rows.index
    )


def _columns(table: pd.DataFrame) -> dict[Any, np.ndarray]:
    return {key: column.to_numpy() for key, column in table.items()}


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """As `to_dict` gives them, in a tenth of its time."""
    keys = list(table)
    return [dict(zip(keys, row, strict=True)) for row in table.to_numpy(object).tolist()]


def _notes(row: dict[Any, Any]) -> list[str]:
    standing = {"best": "the best γ", "tied": "tied with the best", "near": "within 5% of the best"}
    exact = [] if np.isnan(row["exact"]) else [f"exact value {row['exact']:.5g}"]
    standing = {} if np.isnan(row["gamma_effective"]) else standing
    return [text for key, text in standing.items() if row[key]][:1] + exact + words.cautions(row)
