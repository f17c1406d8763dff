"""Axes and colours. An axis spans the trusted values, so that a wild one cannot flatten the rest."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from bokeh.palettes import Viridis256
from numpy.typing import ArrayLike

from cvdist import words
from cvdist.viz import labels
from cvdist.viz.plots.cells import is_labels, levels
from cvdist.viz.plots.slices import Place, Slice

# Okabe and Ito's palette without its yellow, then some of Tol's: colour-blind readers can tell them apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
COLOURS += ["#882255", "#999933", "#332288", "#888888"]
INK = "#1f2933"
SLANT = 40  # degrees, for labels that do not fit side by side

Tick = tuple[float, str]


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    log: bool = False
    ticks: Sequence[Tick] = ()
    labelled: bool = False  # its places stand for labels, between which there is nothing

    @property
    def crowded(self) -> bool:
        """Whether its labels would overprint each other side by side in a narrow panel."""
        widest = max((len(line) for _, text in self.ticks for line in text.splitlines()), default=0)
        return (widest + 1) * len(self.ticks) > (36 if self.labelled else 54)

    def between(self, low: float, high: float) -> "Axis":
        if not low < high or (self.log and low <= 0):
            return self
        ticks = [tick for tick in self.ticks if low <= tick[0] <= high]
        return replace(self, low=low, high=high, ticks=ticks)

    def with_tick(self, place: float) -> "Axis":
        """Give the axis round ticks, and one at that place instead of any that are too close."""
        room = (self.high - self.low) / 6
        others = [tick for tick in round_ticks(self) if abs(tick[0] - place) > room]
        return replace(self, ticks=sorted([*others, (place, f"{place:.4g}")]))

    def clip(self, values: ArrayLike) -> np.ndarray:
        return np.clip(np.asarray(values, float), self.low, self.high)

    def share(self, values: ArrayLike) -> np.ndarray:
        """Tell how far along the axis the values are, from 0 to 1."""
        scale = np.log if self.log else np.asarray
        return (scale(self.clip(values)) - scale(self.low)) / (scale(self.high) - scale(self.low))

    def at(self, share: float) -> float:
        if self.log:
            return self.low * (self.high / self.low) ** share
        return self.low + share * (self.high - self.low)


def spanning(label: str, values: ArrayLike, log: bool = False, margin: float = 0.06) -> Axis:
    """Make an axis around all finite values. It is linear if a logarithmic one could show none."""
    finite = np.asarray(values, float)
    finite = finite[np.abs(finite) < 1e300]
    log = bool(log and (finite > 0).any())
    scaled = np.log10(finite[finite > 0]) if log else finite
    if not scaled.size:
        scaled = np.array([0.0, 1.0])
    low = float(scaled.min())
    high = float(scaled.max())
    pad = margin * (high - low)
    if high - low <= 1e-12 * abs(high):
        pad = 0.3 if log else 0.1 * abs(high) or 0.5
    if log:
        return Axis(label, 10 ** (low - pad), 10 ** (high + pad), log=True)
    return Axis(label, low - pad, high + pad)


def _is_tame(values: np.ndarray, log: bool) -> np.ndarray:
    """Tell which values are finite and not far beyond the bulk, by a fence wider than a box plot's."""
    with np.errstate(all="ignore"):
        scaled = np.log10(values) if log and (values > 0).any() else values
    finite = np.isfinite(scaled)
    if finite.sum() < 4:
        return finite
    low = np.quantile(scaled[finite], 0.1, method="higher")
    high = np.quantile(scaled[finite], 0.8, method="lower")
    reach = max(1.5 * (high - low), 2) if log else 10 * (high - low) or 10 * abs(high) or 1
    return finite & (scaled >= low - reach) & (scaled <= high + reach)


def value_axis(
    label: str, rows: pd.DataFrame, log: bool = False, margin: float = 0.06, also: Sequence[float] = ()
) -> Axis:
    """Make an axis for `value` and two standard errors about it. It always holds an optimum, and `also`."""
    value = rows["value"].to_numpy(float)
    trusted = ~rows["doubtful"].to_numpy(bool)
    if (trusted & np.isfinite(value)).any():
        value = np.where(trusted, value, np.nan)
    shown = _is_tame(value, log) | (rows["best"].to_numpy(bool) & np.isfinite(value))
    value = value[shown]
    error = 2 * rows["se"].to_numpy(float)[shown] if margin else np.zeros(len(value))
    largest = np.abs(value) / 2 if log else np.abs(value).max(initial=0)
    error = np.fmin(error, largest)
    return spanning(label, np.r_[value, value - error, value + error, also], log, margin)


def coordinate_axis(key: str, column: pd.Series, log: bool = False) -> tuple[Axis, pd.Series]:
    """Make an axis for a dimension, and give each cell's place on it. Labels are set at equal steps."""
    found = levels(column)
    if is_labels(found):
        return stepped_axis(key, column)
    if key == "gamma" and not log:
        return ratio_axis(words.axis(key), column), column
    axis = spanning(words.axis(key), found, log and min(found, default=0) > 0, 0.04)
    are_apart = np.diff(axis.share(found)).min(initial=1) > 0.06
    if key != "gamma" and len(found) <= 9 and are_apart:
        axis = replace(axis, ticks=[(float(each), labels.value(key, each)) for each in found])
    return axis, column.astype(float)


def ratio_axis(label: str, ratios: pd.Series, margin: float = 0.02) -> Axis:
    """Make an axis for γ, from 0 to a round number beyond the largest that was tried."""
    largest = max(levels(ratios), default=1)
    top = min(np.ceil(12 * largest) / 10, 1)
    return Axis(label, -margin * top, (1 + margin) * top)


def stepped_axis(key: str, column: pd.Series) -> tuple[Axis, pd.Series]:
    """Make an axis with one step for each value, and give each cell's place on it."""
    found = levels(column)
    labelled = is_labels(found)
    ticks = [(float(i), folded(labels.value(key, each))) for i, each in enumerate(found)]
    ticks = ticks[:: len(found) // (16 if labelled else 10) + 1]
    places = column.map({each: i for i, each in enumerate(found)}).astype(float)
    return Axis(words.axis(key), -0.5, max(len(found), 1) - 0.5, False, ticks, labelled), places


def wrapped(label: str, width: int) -> list[str]:
    """Break a label into lines, but not around an equals sign."""
    lines = textwrap.wrap(label.replace(" = ", "\0=\0"), width) or [label]
    return [line.replace("\0", " ") for line in lines]


def folded(label: str, most: int = 2) -> str:
    """Set a label on a few short lines. A longer one loses its middle, as labels often differ at the end."""
    lines = wrapped(label, 22)
    if len(lines) > most:
        lines = [*lines[: most - 1], f"…{label[-21:]}"]
    return "\n".join(lines)


def palette(cells: Slice, places: Sequence[Place]) -> list[str]:
    """Give each series a colour. A label keeps its own in every slice; numbers run from dark to light."""
    keys = list(places[0]) if places else []
    if len(keys) != 1:
        return ramp(len(places)) if len(places) > len(COLOURS) else COLOURS[: len(places)]
    (key,) = keys
    known = cells.beside(key)
    if not is_labels(known):
        return ramp(len(places)) if len(places) > 3 else COLOURS[: len(places)]
    shown = [place[key] for place in places]
    colours = _label_colours(key, known if len(known) <= len(COLOURS) else shown)
    return [colours.get(each, INK) for each in shown]


def _label_colours(key: str, values: Sequence[Any]) -> dict[Any, str]:
    """Give each label a colour. The paper's three schemes always have their own."""
    own = dict(zip(["holdout", "kfold", "permutation"], COLOURS, strict=False)) if key == "scheme" else {}
    own = {each: colour for each, colour in own.items() if each in values}
    spare = [colour for colour in COLOURS if colour not in own.values()]
    rest = [each for each in values if each not in own]
    return own | dict(zip(rest, spare if len(rest) <= len(spare) else ramp(len(rest)), strict=False))


def ramp(count: int) -> list[str]:
    return [Viridis256[round(i)] for i in np.linspace(0, 218, count)]  # the rest is too pale on white


def tick_marks(axis: Axis) -> Sequence[Tick]:
    """Give an axis' own ticks, or plain numbers for a logarithmic one, where libraries label only decades."""
    if axis.ticks or axis.labelled or not axis.log or np.log10(axis.high / axis.low) > 9:
        return axis.ticks
    return round_ticks(axis)


def round_ticks(axis: Axis) -> list[Tick]:
    decades = np.log10(axis.high / axis.low) if axis.log else 0
    if decades < 0.8:
        third = (axis.high - axis.low) / 3
        power = 10 ** np.floor(np.log10(third))
        step = power * max(factor for factor in (1, 2, 5) if factor == 1 or factor * power <= third)
        places = list(step * np.arange(np.ceil(axis.low / step), axis.high / step) + 0)  # + 0 mends −0
    else:
        powers = range(int(np.floor(np.log10(axis.low))), int(np.ceil(np.log10(axis.high))))
        factors = (1, 2, 5) if decades < 2.5 else (1,)
        places = [
            float(f"{factor}e{each}") for each in powers[:: len(powers) // 11 + 1] for factor in factors
        ]
    return [(float(place), f"{place:.8g}") for place in places if axis.low <= place <= axis.high]
