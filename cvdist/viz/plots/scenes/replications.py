"""One cell's replications. They pass through in slabs, so that memory is bounded."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cvdist.viz.plots.scenes import scales
from cvdist.viz.plots.scenes.scales import COLOURS, INK, Axis
from cvdist.viz.plots.scenes.scene import NO_FILL, Area, Scene, Symbol

MOST_DOTS = 1000

_BINS = 60
_MOST_INTERVALS = 100


class Extreme(NamedTuple):
    value: float
    replication: int


class Histogram:
    """The distribution of some values, with their mean and their extremes. The first slab sets its bins."""

    def __init__(self) -> None:
        self.count = 0
        self._total = 0.0
        self._lowest = Extreme(np.inf, 0)
        self._highest = Extreme(-np.inf, 0)
        self._axis = Axis("", 0, 1)
        self._edges = np.empty(0)
        self._heights = np.zeros(_BINS, int)

    @property
    def outside(self) -> int:
        return self.count - int(self._heights.sum())

    @property
    def mean(self) -> float:
        return self._total / self.count

    def farthest(self, centre: float) -> Extreme:
        """Give the value that is farthest from `centre`, which may be infinite."""
        middle = (self._lowest.value + self._highest.value) / 2
        return self._lowest if centre > middle else self._highest

    @np.errstate(all="ignore")
    def add(self, values: np.ndarray, start: int) -> None:
        """Count the values of the replications from `start` on."""
        replications = start + np.flatnonzero(np.isfinite(values))
        values = values[np.isfinite(values)]
        if not values.size:
            return
        if not self.count:
            self._axis = _bulk("", values)
            self._edges = np.array([self._axis.at(share) for share in np.linspace(0, 1, _BINS + 1)])
        self._heights += np.histogram(values, self._edges)[0]
        if values.min() < self._lowest.value:
            self._lowest = Extreme(float(values.min()), int(replications[values.argmin()]))
        if values.max() > self._highest.value:
            self._highest = Extreme(float(values.max()), int(replications[values.argmax()]))
        self.count += values.size
        self._total += values.sum()

    def scene(self, label: str, best_risk: float) -> Scene:
        x = Axis(label, self._axis.low, self._axis.high, self._axis.log)
        top = 1.05 * max(self._heights.max(), 1)
        scene = Scene("Distribution", x, Axis("Replications", 0, top))
        outline = np.r_[0, np.repeat(self._heights, 2), 0]
        scene.areas.append(Area(np.repeat(self._edges, 2), outline, COLOURS[0], 0.55))
        if x.low <= self.mean <= x.high:
            scene.line([self.mean, self.mean], [0, top], COLOURS[4], "Mean")
        if x.low <= best_risk <= x.high:
            scene.upright(best_risk, "The best possible")
        return scene


class RunningMean:
    """The mean of some values so far, at ever longer steps and on both sides of each slab's extremes."""

    def __init__(self) -> None:
        self.count = 0
        self._total = 0.0
        self._points: list[np.ndarray] = []  # rows of (count, mean so far)

    @np.errstate(all="ignore")
    def add(self, values: np.ndarray) -> None:
        values = values[np.isfinite(values)]
        if not values.size:
            return
        counts = self.count + np.arange(1, values.size + 1)
        totals = self._total + np.cumsum(values)
        steps = np.geomspace(counts[0], counts[-1], 20 if self.count else 400).round().astype(int) - counts[0]
        extremes = np.array([values.argmin(), values.argmax()])
        kept = np.unique(np.r_[steps, np.maximum(extremes - 1, 0), extremes])
        self._points.append(np.c_[counts[kept], totals[kept] / counts[kept]])
        self.count = int(counts[-1])
        self._total = totals[-1]

    def scene(self, label: str, power: float = 1) -> Scene:
        """Draw that power of the mean."""
        counts, means = np.concatenate(self._points).T
        means = means**power
        settled = means[counts >= min(10, self.count / 4)]
        log = settled.min() > 0 and settled.max() > 100 * settled.min()
        x = scales.spanning("Replications so far", counts, log=True, margin=0.02)
        scene = Scene(f"{label} so far", x, scales.spanning("", settled, log, 0.15))
        scene.line(counts, means, COLOURS[0])
        scene.line(counts[[0, -1]], means[[-1, -1]], COLOURS[4], width=1.5)
        return scene


def _bulk(label: str, values: np.ndarray) -> Axis:
    """Make an axis for all but the far tails, on a logarithmic scale if they span decades."""
    low, middle, high = np.quantile(values, [0.001, 0.5, 0.995], method="nearest")
    log = low > 0 and high > 30 * middle
    return scales.spanning(label, values if values.size < 200 else [low, high], log, 0.03)


def against_truth(values: Mapping[str, np.ndarray], truth: str) -> list[Scene]:
    """Draw the first replications' estimates against the truth and, where there are any, their intervals."""
    known = np.isfinite(values["estimate"]) & np.isfinite(values[truth])
    if not known.any():
        return []
    first = {name: each[known][:MOST_DOTS] for name, each in values.items()}
    x = _bulk(f"Truth, first {len(first[truth]):,}", first[truth])
    scene = Scene("Estimate against truth", x, _bulk("Estimate", first["estimate"]))
    for true_value, estimate in zip(first[truth], first["estimate"], strict=True):
        scene.symbols.append(Symbol(true_value, estimate, NO_FILL, f"{COLOURS[0]}66", size=3.5))
    diagonal = [x.at(share) for share in np.linspace(0, 1, 30)]
    scene.line(diagonal, diagonal, INK, "Estimate = truth", width=1)
    if "lower" in first and np.isfinite(first["lower"]).any():
        return [scene, _intervals(first, truth)]
    return [scene]


def _intervals(values: Mapping[str, np.ndarray], truth: str) -> Scene:
    """Draw each interval less its own truth, in the order of their centres."""
    lower = (values["lower"] - values[truth])[:_MOST_INTERVALS]
    upper = (values["upper"] - values[truth])[:_MOST_INTERVALS]
    rank = np.argsort(np.argsort(lower + upper)) + 1.0
    y = scales.spanning("Interval − truth", np.r_[0, lower, upper])
    scene = Scene(f"Intervals, first {rank.size}", Axis("In order of their centres", 0, rank.size + 1), y)
    holds = (lower <= 0) & (upper >= 0)
    for label, colour, kept in (("Holds the truth", COLOURS[5], holds), ("Misses it", COLOURS[1], ~holds)):
        scene.bars(rank[kept], lower[kept], upper[kept], colour, width=1.5)
        scene.legend[label] = len(scene.lines) - 1
    scene.line([0, rank.size + 1], [0, 0], INK, width=1)
    return scene
