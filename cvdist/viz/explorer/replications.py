"""One cell's replications: their distribution, their running mean, and how to replay the worst.

Nothing else in `viz` reads per-replication values. They pass through in slabs, so memory is bounded.
"""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cvdist.store.cube import Address, find_cell, read_cell
from cvdist.store.ledger import Ledger
from cvdist.store.manifest import read_manifest
from cvdist.study.schema import label
from cvdist.viz import words
from cvdist.viz.plots.scenes import scales
from cvdist.viz.plots.scenes.scales import COLOURS, INK, Axis
from cvdist.viz.plots.scenes.scene import Area, Scene

SLAB = 2**20
MOST_READ = 10**8
_BINS = 60


@dataclass
class Detail:
    remarks: list[str] = field(default_factory=list)
    commands: dict[str, str] = field(default_factory=dict)  # by what they replay
    scenes: list[Scene] = field(default_factory=list)


def variable_of(statistic: str) -> str:
    """The stored value that lies behind a statistic."""
    if statistic in ("risk", "risk_refit", "mse_bias"):
        return "risk" if statistic == "mse_bias" else statistic
    return "risk_refit" if words.higher_is_better(statistic) else "estimate"


def detail(root: Path, coordinates: Mapping[str, Any], variable: str) -> Detail:
    address = find_cell(read_manifest(root), coordinates)
    series = address.series
    reading, key = Ledger(root).read(series), series.cells[address.cell].splitting.key
    failure = next((each for each in reading.tally.failures if each.splitting == key), None)
    found = Detail()
    if failure:
        cause = failure.traceback.strip().rpartition("\n")[2]
        found.commands[f"Replication {failure.replication:,} failed: {cause}"] = replay_command(
            root, address, failure.replication
        )
    if series.shard is None:
        found.remarks.append(
            'This experiment keeps only sums. With keep = "replications", their distribution shows here.'
        )
        return found
    tally = _Tally(series.best_risk if variable == "estimate" else np.nan)
    for slab in _slabs(address, set(reading.missing)):
        tally.add(read_cell(root, address, slab)[variable], slab.start)
        if tally.count >= MOST_READ:
            found.remarks.append(f"Only the first {tally.count:,} replications are read.")
            break
    if not tally.count:
        found.remarks.append("No replication of this cell has a value yet.")
        return found
    name = words.wording(variable).label
    found.scenes = [_histogram(tally, name, series.best_risk), _running_mean(tally)]
    found.remarks += [f"{tally.outside:,} values lie beyond the histogram."] * (tally.outside > 0)
    worst = f"The worst replication is number {tally.worst:,}. {name}: {tally.worst_value:.4g}"
    if address.layout.needs_study:
        worst = f"{worst.rstrip(':.')}. Put your study file in place of STUDY.toml:"
    found.commands[worst] = replay_command(root, address, tally.worst)
    return found


def replay_command(root: Path, address: Address, replication: int) -> str:
    series, cell = address.series, address.series.cells[address.cell]
    parts = ["cvdist", "replay", root, "--experiment", series.experiment, "--scheme", cell.scheme]
    parts += ["--n", series.n, "--gamma", cell.gamma]
    for key, position in zip(series.point, series.position[1:], strict=True):
        parts += ["--at", f"{key}={label(address.layout.axes.coordinates(key)[position])}"]
    parts += ["--replication", replication]
    return shlex.join(map(str, parts + ["--study", "STUDY.toml"] * address.layout.needs_study))


def _slabs(address: Address, missing: set[int]) -> Iterator[range]:
    """The finished blocks, joined where they are neighbours."""
    slab = range(0)
    for block in (address.series.block(i) for i in range(address.series.blocks) if i not in missing):
        if block.start == slab.stop and len(slab) + len(block) <= SLAB:
            slab = range(slab.start, block.stop)
            continue
        if slab:
            yield slab
        slab = block
    if slab:
        yield slab


class _Tally:
    """The worst value is the farthest from `ideal`, or without one the largest."""

    def __init__(self, ideal: float) -> None:
        self.ideal, self.count, self.total = ideal, 0, 0.0
        self.worst, self.worst_value, self._badness = 0, np.nan, -np.inf
        self.axis, self.edges, self.heights = Axis("", 0, 1), np.empty(0), np.zeros(_BINS, int)
        self.means: list[np.ndarray] = []  # rows of (count, mean so far)

    @property
    def outside(self) -> int:
        return self.count - int(self.heights.sum())

    @np.errstate(all="ignore")
    def add(self, values: np.ndarray, start: int) -> None:
        known = np.flatnonzero(np.isfinite(values))
        if not (values := values[known]).size:
            return
        if not self.count:
            self.axis = _bulk(values)
            self.edges = np.array([self.axis.at(share) for share in np.linspace(0, 1, _BINS + 1)])
        self.heights += np.histogram(values, self.edges)[0]
        badness = values if np.isnan(self.ideal) else np.abs(values - self.ideal)
        if badness[worst := int(badness.argmax())] > self._badness:
            self.worst, self.worst_value, self._badness = (
                start + int(known[worst]),
                values[worst],
                badness[worst],
            )
        counts, totals = self.count + np.arange(1, values.size + 1), self.total + np.cumsum(values)
        steps = np.geomspace(counts[0], counts[-1], 20 if self.count else 400).round().astype(int) - counts[0]
        kept = np.unique(np.r_[steps, max(worst - 1, 0), worst])
        self.means.append(np.c_[counts[kept], totals[kept] / counts[kept]])
        self.count, self.total = int(counts[-1]), totals[-1]


def _bulk(values: np.ndarray) -> Axis:
    """All but the far tails, on a logarithmic scale if they span decades."""
    low, middle, high = np.quantile(values, [0.001, 0.5, 0.995], method="nearest")
    log = low > 0 and high > 30 * middle
    return scales.spanning("", values if values.size < 200 else [low, high], log, 0.03)


def _histogram(tally: _Tally, name: str, best_risk: float) -> Scene:
    x = Axis(name, tally.axis.low, tally.axis.high, tally.axis.log)
    top = 1.05 * max(tally.heights.max(), 1)
    scene = Scene("Distribution", x, Axis("Replications", 0, top))
    scene.areas.append(
        Area(np.repeat(tally.edges, 2), np.r_[0, np.repeat(tally.heights, 2), 0], COLOURS[0], 0.55)
    )
    for text, place, colour, dash in (
        ("Mean", tally.total / tally.count, COLOURS[1], "solid"),
        ("G*", best_risk, INK, "dashed"),
    ):
        if x.low <= place <= x.high:
            scene.line([place, place], [0, top], colour, text, dash=dash)
    return scene


def _running_mean(tally: _Tally) -> Scene:
    counts, means = np.concatenate(tally.means).T
    settled = means[counts >= min(10, tally.count / 4)]
    log = settled.min() > 0 and settled.max() > 100 * settled.min()
    x, y = (
        scales.spanning("Replications so far", counts, True, 0.02),
        scales.spanning("Mean so far", settled, log, 0.15),
    )
    scene = Scene("Running mean", x, y)
    scene.line(counts, means, COLOURS[0], "Mean so far")
    scene.line(counts[[0, -1]], means[[-1, -1]], COLOURS[1], "Mean", width=1.5)
    return scene
