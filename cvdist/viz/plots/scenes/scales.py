"""Axes and colours. An axis spans the trusted values, so that a wild one cannot flatten the rest."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from bokeh.palettes import Viridis256

from cvdist.viz import words
from cvdist.viz.plots.rows import is_labels, levels
from cvdist.viz.plots.slices import Slice

# Okabe and Ito's palette without its yellow, then some of Tol's: colour-blind readers can tell them apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
COLOURS += ["#882255", "#999933", "#332288", "#888888"]
INK = "#1f2933"


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    log: bool = False
    ticks: Sequence[tuple[float, str]] = ()
    labelled: bool = False  # its places stand for labels, between which there is nothing

    @property
    def crowded(self) -> bool:
        """Whether its labels would overprint each other side by side in a narrow panel."""
        widest = max((len(line) for _, text in self.ticks for line in text.splitlines()), default=0)
        return (widest + 1) * len(self.ticks) > (36 if self.labelled else 54)

    def between(self, low: float, high: float) -> "Axis":
        if not low < high or (self.log and low <= 0):
            return self
        return replace(
            self, low=low, high=high, ticks=[each for each in self.ticks if low <= each[0] <= high]
        )

    def clip(self, values: Any) -> np.ndarray:
        return np.clip(np.asarray(values, float), self.low, self.high)

    def share(self, values: Any) -> np.ndarray:
        """How far along the axis the values are, from 0 to 1."""
        scale = np.log if self.log else np.asarray
        return (scale(self.clip(values)) - scale(self.low)) / (scale(self.high) - scale(self.low))

    def at(self, share: float) -> float:
        if self.log:
            return self.low * (self.high / self.low) ** share
        return self.low + share * (self.high - self.low)


def spanning(label: str, values: Any, log: bool = False, margin: float = 0.06) -> Axis:
    """An axis around all finite values. It is linear if a logarithmic one could show none."""
    values = np.asarray(values, float)
    values = values[np.abs(values) < 1e300]
    log = bool(log and (values > 0).any())
    scaled = np.log10(values[values > 0]) if log else values
    low, high = (float(scaled.min()), float(scaled.max())) if scaled.size else (0.0, 1.0)
    flat = high - low <= 1e-12 * abs(high)
    pad = (0.3 if log else 0.1 * abs(high) or 0.5) if flat else margin * (high - low)
    return Axis(label, *((10 ** (low - pad), 10 ** (high + pad)) if log else (low - pad, high + pad)), log)


def tame(values: np.ndarray, log: bool) -> np.ndarray:
    """Which values are finite and not far beyond the bulk, by a fence that is wider than a box plot's."""
    with np.errstate(all="ignore"):
        scaled = np.log10(values) if log and (values > 0).any() else values
    finite = np.isfinite(scaled)
    if finite.sum() < 4:
        return finite
    low, high = (
        np.quantile(scaled[finite], 0.1, method="higher"),
        np.quantile(scaled[finite], 0.8, method="lower"),
    )
    reach = max(1.5 * (high - low), 2) if log else 10 * (high - low) or 10 * abs(high) or 1
    return finite & (scaled >= low - reach) & (scaled <= high + reach)


def value_axis(label: str, rows: pd.DataFrame, log: bool = False, margin: float = 0.06) -> Axis:
    """For `value` and two standard errors about it. An optimum is always within it."""
    value, trusted = rows["value"].to_numpy(float), ~rows["doubtful"].to_numpy(bool)
    if (trusted & np.isfinite(value)).any():
        value = np.where(trusted, value, np.nan)
    shown = tame(value, log) | (rows["best"].to_numpy(bool) & np.isfinite(value))
    value, error = value[shown], 2 * rows["se"].to_numpy(float)[shown] * (margin > 0)
    error = np.fmin(error, np.abs(value) / 2 if log else np.abs(value))
    return spanning(label, np.concatenate([value, value - error, value + error]), log, margin)


def coordinate_axis(key: str, column: pd.Series, log: bool = False) -> tuple[Axis, pd.Series]:
    """An axis for a dimension, and each cell's place on it. Labels are set at equal steps."""
    found = levels(column)
    if is_labels(found):
        return stepped_axis(key, column)
    if key == "gamma" and not log:
        return Axis(words.axis(key), -0.02, 1.02), column
    axis = spanning(words.axis(key), found, log and min(found, default=0) > 0, 0.04)
    few = key != "gamma" and len(found) <= 9 and np.diff(axis.share(found)).min(initial=1) > 0.06
    ticks = [(float(each), words.value(key, each)) for each in found] if few else []
    return Axis(axis.label, axis.low, axis.high, axis.log, ticks), column.astype(float)


def stepped_axis(key: str, column: pd.Series) -> tuple[Axis, pd.Series]:
    found = levels(column)
    labelled = is_labels(found)
    ticks = [(float(i), folded(words.value(key, each))) for i, each in enumerate(found)]
    ticks = ticks[:: len(found) // (16 if labelled else 10) + 1]
    places = column.map({each: i for i, each in enumerate(found)}).astype(float)
    return Axis(words.axis(key), -0.5, max(len(found), 1) - 0.5, False, ticks, labelled), places


def folded(label: str, most: int = 2) -> str:
    """On a few short lines. A longer one loses its middle, since labels often differ at the end."""
    lines = [line.replace("\0", " ") for line in textwrap.wrap(label.replace(" = ", "\0=\0"), 22) or [label]]
    return "\n".join(lines if len(lines) <= most else [*lines[: most - 1], f"…{label[-21:]}"])


def label_colours(key: str, found: Sequence[Any]) -> dict[Any, str]:
    """The paper's three schemes always have their own."""
    own = dict(zip(["holdout", "kfold", "permutation"], COLOURS, strict=False)) if key == "scheme" else {}
    own = {each: colour for each, colour in own.items() if each in found}
    spare = [colour for colour in COLOURS if colour not in own.values()]
    rest = [each for each in found if each not in own]
    return own | dict(zip(rest, spare if len(rest) <= len(spare) else ramp(len(rest)), strict=False))


def palette(cells: Slice, places: Sequence[dict[str, Any]]) -> list[str]:
    """A colour for each series. A label keeps its own from slice to slice; numbers run from dark to light."""
    keys = list(places[0]) if places else []
    if len(keys) == 1 and is_labels(found := cells.beside(keys[0])):
        shown = [place[keys[0]] for place in places]
        colours = label_colours(keys[0], found if len(found) <= len(COLOURS) else shown)
        return [colours.get(each, INK) for each in shown]
    return (
        ramp(len(places)) if len(places) > (3 if len(keys) == 1 else len(COLOURS)) else COLOURS[: len(places)]
    )


def ramp(count: int) -> list[str]:
    return [Viridis256[round(i)] for i in np.linspace(0, 218, count)]  # the rest is too pale on white


def tick_marks(axis: Axis) -> Sequence[tuple[float, str]]:
    """The axis' own, or plain numbers for a short logarithmic one, of which libraries label only decades."""
    if axis.ticks or axis.labelled or not axis.log or np.log10(axis.high / axis.low) > 9:
        return axis.ticks
    return round_ticks(axis)


def round_ticks(axis: Axis) -> list[tuple[float, str]]:
    if not axis.log or (decades := np.log10(axis.high / axis.low)) < 0.8:
        step = 10 ** np.floor(np.log10((axis.high - axis.low) / 3))
        step *= max(
            factor for factor in (1, 2, 5) if factor == 1 or 3 * factor * step <= axis.high - axis.low
        )
        places = list(step * np.arange(np.ceil(axis.low / step), axis.high / step) + 0)
    else:
        powers = range(int(np.floor(np.log10(axis.low))), int(np.ceil(np.log10(axis.high))))
        places = [
            float(f"{step}e{power}")
            for power in powers[:: len(powers) // 11 + 1]
            for step in ((1, 2, 5) if decades < 2.5 else (1,))
        ]
    return [(float(place), f"{place:.8g}") for place in places if axis.low <= place <= axis.high]
