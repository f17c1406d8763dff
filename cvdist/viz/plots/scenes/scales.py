"""Axes and colours. An axis spans the trusted values, so that a wild one cannot flatten the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from bokeh.palettes import Viridis256

from cvdist.viz import words
from cvdist.viz.plots.slices import levels

# Okabe and Ito's palette, which colour-blind readers can tell apart, with its palest colour last.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442"]
INK = "#1f2933"


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    log: bool = False
    ticks: Sequence[tuple[float, str]] = ()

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
    value, trusted = rows["value"].to_numpy(float), ~rows["dominated"].to_numpy(bool)
    if (trusted & np.isfinite(value)).any():
        value = np.where(trusted, value, np.nan)
    shown = tame(value, log) | (rows["best"].to_numpy(bool) & np.isfinite(value))
    value, error = value[shown], 2 * rows["se"].to_numpy(float)[shown] * (margin > 0)
    error = np.fmin(error, np.abs(value) / 2 if log else np.abs(value))
    return spanning(label, np.concatenate([value, value - error, value + error]), log, margin)


def coordinate_axis(key: str, column: pd.Series, log: bool = False) -> tuple[Axis, pd.Series]:
    """An axis for a dimension, and each cell's place on it. Labels are set at equal steps."""
    found = levels(column)
    if any(isinstance(each, str | bool) for each in found):
        return stepped_axis(key, column)
    if key == "gamma" and not log:
        return Axis(words.axis(key), -0.02, 1.02), column
    axis = spanning(words.axis(key), found, log and min(found, default=0) > 0, 0.04)
    few = key != "gamma" and len(found) <= 9 and np.diff(axis.share(found)).min(initial=1) > 0.06
    ticks = [(float(each), words.value(key, each)) for each in found] if few else []
    return Axis(axis.label, axis.low, axis.high, axis.log, ticks), column.astype(float)


def stepped_axis(key: str, column: pd.Series) -> tuple[Axis, pd.Series]:
    found = levels(column)
    ticks = [(float(i), words.value(key, each)) for i, each in enumerate(found)][:: len(found) // 10 + 1]
    places = column.map({each: i for i, each in enumerate(found)}).astype(float)
    return Axis(words.axis(key), -0.5, max(len(found), 1) - 0.5, ticks=ticks), places


def palette(places: Sequence[dict[str, Any]]) -> list[str]:
    """A colour for each series: a scheme always has its own, and numbers run from dark to light."""
    if all(place.keys() == {"scheme"} and place["scheme"] in words.SCHEMES for place in places):
        return [COLOURS[list(words.SCHEMES).index(place["scheme"])] for place in places]
    ordered = all(len(place) == 1 and str not in map(type, place.values()) for place in places)
    return ramp(len(places)) if len(places) > (3 if ordered else len(COLOURS)) else COLOURS[: len(places)]


def ramp(count: int) -> list[str]:
    return [Viridis256[round(i)] for i in np.linspace(0, 218, count)]  # the rest is too pale on white


def tick_marks(axis: Axis) -> Sequence[tuple[float, str]]:
    """The axis' own, or plain numbers for a short logarithmic one, of which libraries label only decades."""
    if axis.ticks or not axis.log or (decades := np.log10(axis.high / axis.low)) > 9:
        return axis.ticks
    if decades < 0.8:
        step = 10 ** np.floor(np.log10((axis.high - axis.low) / 3))
        step *= max(
            factor for factor in (1, 2, 5) if factor == 1 or 3 * factor * step <= axis.high - axis.low
        )
        places = list(step * np.arange(np.ceil(axis.low / step), axis.high / step))
    else:
        powers = range(int(np.floor(np.log10(axis.low))), int(np.ceil(np.log10(axis.high))))
        places = [
            float(f"{step}e{power}") for power in powers for step in ((1, 2, 5) if decades < 3.5 else (1,))
        ]
    return [(float(place), f"{place:.8g}") for place in places if axis.low <= place <= axis.high]
