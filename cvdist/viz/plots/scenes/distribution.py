"""Scenes of one cell's replications. They pass through a tally in slabs, so memory is bounded."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cvdist.viz.plots.scenes import scales
from cvdist.viz.plots.scenes.scales import COLOURS, INK, Axis
from cvdist.viz.plots.scenes.scene import Area, Scene

_BINS = 60
MOST_DOTS = 1000
_MOST_INTERVALS = 100


class Distribution:
    def __init__(self) -> None:
        self.count, self.total = 0, 0.0
        self.lowest, self.highest = (np.inf, 0), (-np.inf, 0)  # each a value and its replication
        self.axis, self.edges, self.heights = Axis("", 0, 1), np.empty(0), np.zeros(_BINS, int)
        self.means: list[np.ndarray] = []  # rows of (count, mean so far)

    @property
    def outside(self) -> int:
        return self.count - int(self.heights.sum())

    @property
    def mean(self) -> float:
        return self.total / self.count

    def farthest(self, ideal: float) -> tuple[float, int]:
        """From `ideal`, or without one the largest."""
        return self.lowest if abs(self.lowest[0] - ideal) > abs(self.highest[0] - ideal) else self.highest

    @np.errstate(all="ignore")
    def add(self, values: np.ndarray, start: int) -> None:
        known = np.flatnonzero(np.isfinite(values))
        if not (values := values[known]).size:
            return
        if not self.count:
            self.axis = _bulk("", values)
            self.edges = np.array([self.axis.at(share) for share in np.linspace(0, 1, _BINS + 1)])
        self.heights += np.histogram(values, self.edges)[0]
        ends = np.array([values.argmin(), values.argmax()])
        low, high = ((float(values[end]), start + int(known[end])) for end in ends)
        self.lowest, self.highest = min(self.lowest, low), max(self.highest, high, key=lambda each: each[0])
        counts, totals = self.count + np.arange(1, values.size + 1), self.total + np.cumsum(values)
        steps = np.geomspace(counts[0], counts[-1], 20 if self.count else 400).round().astype(int) - counts[0]
        kept = np.unique(np.r_[steps, np.maximum(ends - 1, 0), ends])
        self.means.append(np.c_[counts[kept], totals[kept] / counts[kept]])
        self.count, self.total = int(counts[-1]), totals[-1]

    def histogram(self, name: str, best_risk: float) -> Scene:
        x = Axis(name, self.axis.low, self.axis.high, self.axis.log)
        top = 1.05 * max(self.heights.max(), 1)
        scene = Scene("Distribution", x, Axis("Replications", 0, top))
        outline = np.r_[0, np.repeat(self.heights, 2), 0]
        scene.areas.append(Area(np.repeat(self.edges, 2), outline, COLOURS[0], 0.55))
        for text, place, colour, dash in (
            ("Mean", self.mean, COLOURS[4], "solid"),
            ("G*", best_risk, INK, "dashed"),
        ):
            if x.low <= place <= x.high:
                scene.line([place, place], [0, top], colour, text, dash=dash)
        return scene

    def running_mean(self, label: str) -> Scene:
        counts, means = np.concatenate(self.means).T
        settled = means[counts >= min(10, self.count / 4)]
        log = settled.min() > 0 and settled.max() > 100 * settled.min()
        x = scales.spanning("Replications so far", counts, True, 0.02)
        scene = Scene("Running mean", x, scales.spanning(f"{label} so far", settled, log, 0.15))
        scene.line(counts, means, COLOURS[0])
        scene.line(counts[[0, -1]], means[[-1, -1]], COLOURS[4], "Mean", width=1.5)
        return scene


def _bulk(label: str, values: np.ndarray) -> Axis:
    """All but the far tails, on a logarithmic scale if they span decades."""
    low, middle, high = np.quantile(values, [0.001, 0.5, 0.995], method="nearest")
    log = low > 0 and high > 30 * middle
    return scales.spanning(label, values if values.size < 200 else [low, high], log, 0.03)


def against_truth(values: Mapping[str, np.ndarray], truth: str) -> list[Scene]:
    """The first replications' estimates against the true error and, where there are any, their intervals."""
    known = np.isfinite(values["estimate"]) & np.isfinite(values[truth])
    if not known.any():
        return []
    first = {name: each[known][:MOST_DOTS] for name, each in values.items()}
    x = _bulk(f"True error, first {len(first[truth]):,}", first[truth])
    scene = Scene("Estimate against truth", x, _bulk("Estimate", first["estimate"]))
    scene.dots = pd.DataFrame({"x": first[truth], "y": first["estimate"], "colour": COLOURS[0]})
    diagonal = [x.at(share) for share in np.linspace(0, 1, 30)]
    scene.line(diagonal, diagonal, INK, "Estimate = truth", width=1)
    has_intervals = "lower" in first and np.isfinite(first["lower"]).any()
    return [scene, _intervals(first, truth)] if has_intervals else [scene]


def _intervals(values: Mapping[str, np.ndarray], truth: str) -> Scene:
    """Each less its own truth, and in the order of their centres."""
    lower, upper = ((values[end] - values[truth])[:_MOST_INTERVALS] for end in ("lower", "upper"))
    order = np.argsort(lower + upper)
    lower, upper, rank = lower[order], upper[order], np.arange(1.0, order.size + 1)
    y = scales.spanning("Interval − truth", np.r_[0, lower, upper])
    scene = Scene(f"Intervals, first {rank.size}", Axis("In order of their centres", 0, rank.size + 1), y)
    holds = (lower <= 0) & (upper >= 0)
    for label, colour, kept in (("Holds the truth", COLOURS[5], holds), ("Misses it", COLOURS[1], ~holds)):
        scene.bars(rank[kept], lower[kept], upper[kept], colour, width=1.5)
        scene.legend[label] = len(scene.lines) - 1
    scene.line([0, rank.size + 1], [0, 0], INK, width=1)
    return scene
