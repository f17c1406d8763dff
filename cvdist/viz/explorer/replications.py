"""One cell's replications: their distribution, their running mean, and how to replay the worst.

They pass through in slabs, so memory is bounded.
"""

import functools
import math
import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from cvdist import words
from cvdist.errors import counted
from cvdist.statistics.about import LOW
from cvdist.store.backends import Backend, StoreLike, backend_at
from cvdist.store.cube import Address, find_cell, read_cell
from cvdist.store.manifest import ledger_of, read_manifest
from cvdist.study.values import label
from cvdist.viz.explorer.measures import Measure, measure_of, term_of
from cvdist.viz.plots.scenes.replications import Histogram, RunningMean, against_truth
from cvdist.viz.plots.scenes.scene import Scene
from cvdist.viz.plots.slices import Place

SLAB = 2**20
MOST_READ = 10**8

_ONLY_SUMS = 'This experiment keeps only sums. With keep = "replications", their distribution shows here.'
_NOISY = "The truth here is itself an estimate. The plots hold its noise, which the cell's value leaves out."


@dataclass
class Detail:
    remarks: list[str] = field(default_factory=list)
    commands: dict[str, str] = field(default_factory=dict)  # by what they replay
    scenes: list[Scene] = field(default_factory=list)


def detail(
    store: StoreLike | Backend, cell: Place, statistic: str, metric: str = words.ERROR, ideal: float = LOW
) -> Detail:
    """Read a cell's replications. `metric` and `ideal` are the words and the best value of its metric."""
    backend = backend_at(store)
    manifest = read_manifest(backend)
    address = find_cell(manifest, cell)
    series = address.series
    state = ledger_of(backend, manifest).read(series)
    splitting = series.cells[address.cell].splitting
    found = Detail()
    for failure in [each for each in state.tally.failures if each.splitting == splitting.key][:1]:
        cause = failure.traceback.strip().rpartition("\n")[2]
        command = replay_command(backend, address, failure.replication)
        found.commands[f"Replication {failure.replication:,} failed: {cause}"] = command
    if series.shard is None:
        found.remarks.append(_ONLY_SUMS)
        return found

    measure = measure_of(statistic, metric, ideal, series.best_risk, splitting.kind.endswith("holdout"))
    term = term_of(statistic, series.best_risk)
    histogram = Histogram()
    running = RunningMean()
    paired: list[Scene] = []
    for slab in _slabs(address, set(state.missing)):
        values = read_cell(backend, address, slab)
        padded = defaultdict(functools.partial(np.full, len(slab), np.nan), values)  # it may lack an output
        with np.errstate(all="ignore"):
            histogram.add(measure.of(padded), slab.start)
            if term:
                running.add(term.of(padded))
        paired = paired or against_truth(values, "risk" if statistic == "coverage_risk" else "risk_refit")
        if histogram.count >= MOST_READ:
            found.remarks.append(f"Only the first {histogram.count:,} replications are read.")
            break
    if not histogram.count:
        found.remarks.append("No replication of this cell has a value for that statistic.")
        return found

    found.scenes.append(histogram.scene(measure.label, series.best_risk if measure.is_of_metric else np.nan))
    if term and running.count:
        found.scenes.append(running.scene(words.statistic(statistic, metric).label, term.power))
    found.scenes += paired
    if histogram.outside:
        found.remarks.append(f"The histogram's range leaves out {counted(histogram.outside, 'value')}.")
    if statistic in ("mse_refit", "rmse") and "risk" in address.layout.facts.estimated:
        found.remarks.append(_NOISY)
    found.commands |= _worst(backend, address, histogram, measure)
    return found


def _worst(backend: Backend, address: Address, histogram: Histogram, measure: Measure) -> dict[str, str]:
    """Give a sentence on the worst replication, with the command that replays it."""
    centre = histogram.mean if math.isnan(measure.centre) else measure.centre
    value, replication = histogram.farthest(centre)
    if math.isinf(centre):
        why = "the lowest" if centre > 0 else "the highest"
    else:
        why = "the farthest from " + ("the mean" if math.isnan(measure.centre) else f"{centre:.4g}")
    text = f"The worst replication is number {replication:,}. {measure.label}: {value:.4g}, {why}."
    if address.layout.needs_study:
        text += " Put your study file in place of STUDY.toml:"
    return {text: replay_command(backend, address, replication)}


def replay_command(backend: Backend, address: Address, replication: int) -> str:
    series = address.series
    cell = series.cells[address.cell]
    parts = ["cvdist", "replay", backend, "--experiment", series.experiment, "--scheme", cell.scheme]
    parts += ["--n", series.n]
    if cell.gamma:
        parts += ["--gamma", cell.gamma]
    for key, position in zip(series.point, series.position[1:], strict=True):
        parts += ["--at", f"{key}={label(address.layout.axes.coordinates(key)[position])}"]
    parts += ["--replication", replication]
    if address.layout.needs_study:
        parts += ["--study", "STUDY.toml"]
    return shlex.join(map(str, parts))


def _slabs(address: Address, missing: set[int]) -> Iterator[range]:
    """Yield the finished blocks, joined where they are neighbours."""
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
