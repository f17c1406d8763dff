"""One cell's replications: their distribution, their running mean, and how to replay the worst.

Nothing else in `viz` reads per-replication values. They pass through in slabs, so memory is bounded.
"""

import functools
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cvdist.statistics import definitions
from cvdist.store.backends import Backend, StoreLike, backend_at
from cvdist.store.cube import Address, find_cell, read_cell
from cvdist.store.manifest import ledger_of, read_manifest
from cvdist.study.values import label
from cvdist.viz import words
from cvdist.viz.plots.scenes.distribution import Distribution, against_truth
from cvdist.viz.plots.scenes.scene import Scene

SLAB = 2**20
MOST_READ = 10**8


@dataclass
class Detail:
    remarks: list[str] = field(default_factory=list)
    commands: dict[str, str] = field(default_factory=dict)  # by what they replay
    scenes: list[Scene] = field(default_factory=list)


class Measure(NamedTuple):
    """What one replication adds to a statistic. The worst is the farthest from `ideal`, or the largest."""

    label: str
    of: Callable[[Mapping[str, np.ndarray]], np.ndarray]
    ideal: str = ""  # "G*", "0" or "the mean"


def _stored(variable: str, ideal: str = "") -> Measure:
    return Measure(words.wording(variable).label, lambda values: values[variable], ideal)


def _outside(truth: str) -> Measure:
    return Measure(
        "Distance outside",
        lambda v: np.fmax(v["lower"] - v[truth], v[truth] - v["upper"]),
    )


def _measure(statistic: str, is_holdout: bool) -> Measure:
    miss = Measure("Estimate − true error after refitting", lambda v: v["estimate"] - v["risk_refit"], "0")
    noise = Measure("Estimate − true error of the fit", lambda v: v["estimate"] - v["risk"], "0")
    known = {
        **dict.fromkeys(["estimate", "mse", "mse_cross"], _stored("estimate", "G*")),
        **dict.fromkeys(["mse_refit", "bias", "correlation"], miss),
        **dict.fromkeys(["risk", "mse_bias"], _stored("risk")),
        "mse_variance": noise if is_holdout else _stored("estimate", "the mean"),
        "sd": _stored("estimate", "the mean"),
        "coverage": _outside("risk_refit"),
        "coverage_risk": _outside("risk"),
        "miss_above": Measure("Truth − upper bound", lambda v: v["risk_refit"] - v["upper"]),
        "miss_below": Measure("Lower bound − truth", lambda v: v["lower"] - v["risk_refit"]),
        "width": Measure("Width of the interval", lambda v: v["upper"] - v["lower"]),
    }
    if statistic == "risk_refit" or words.is_of_selection(statistic):
        return _stored("risk_refit")
    return known.get(statistic) or _stored(statistic, "the mean")


def detail(store: StoreLike | Backend, coordinates: Mapping[str, Any], statistic: str) -> Detail:
    backend = backend_at(store)
    manifest = read_manifest(backend)
    address = find_cell(manifest, coordinates)
    series = address.series
    reading, key = ledger_of(backend, manifest).read(series), series.cells[address.cell].splitting.key
    failure = next((each for each in reading.tally.failures if each.splitting == key), None)
    found = Detail()
    if failure:
        cause = failure.traceback.strip().rpartition("\n")[2]
        found.commands[f"Replication {failure.replication:,} failed: {cause}"] = replay_command(
            backend, address, failure.replication
        )
    if series.shard is None:
        found.remarks.append(
            'This experiment keeps only sums. With keep = "replications", their distribution shows here.'
        )
        return found
    _describe(found, backend, address, set(reading.missing), statistic)
    return found


def _describe(found: Detail, backend: Backend, address: Address, missing: set[int], statistic: str) -> None:
    series, spread, paired = address.series, Distribution(), list[Scene]()
    measure = _measure(statistic, series.cells[address.cell].splitting.kind.endswith("holdout"))
    share, is_share = Distribution(), statistic in ("coverage", "coverage_risk", "miss_above", "miss_below")
    for slab in _slabs(address, missing):
        values = read_cell(backend, address, slab)
        padded = defaultdict(functools.partial(np.full, len(slab), np.nan), values)  # it may lack an output
        with np.errstate(invalid="ignore"):
            spread.add(measure.of(padded), slab.start)
            if is_share:
                share.add(definitions.term_values(statistic, values), slab.start)
        paired = paired or against_truth(values, "risk" if statistic == "coverage_risk" else "risk_refit")
        if spread.count >= MOST_READ:
            found.remarks.append(f"Only the first {spread.count:,} replications are read.")
            break
    if not spread.count:
        found.remarks.append("No replication of this cell has a value for that statistic.")
        return
    is_error = measure.label in [words.wording(name).label for name in ("estimate", "risk", "risk_refit")]
    found.scenes = [
        spread.histogram(measure.label, series.best_risk if is_error else np.nan),
        share.running_mean("Share") if is_share else spread.running_mean("Mean"),
        *paired,
    ]
    found.remarks += [f"{spread.outside:,} values lie beyond the histogram."] * (spread.outside > 0)
    ideal = {"G*": series.best_risk, "0": 0, "the mean": spread.mean}.get(measure.ideal, np.nan)
    value, replication = spread.farthest(ideal)
    why = "the largest" if np.isnan(ideal) else f"the farthest from {measure.ideal}"
    worst = f"The worst replication is number {replication:,}. {measure.label}: {value:.4g}, {why}."
    worst += " Put your study file in place of STUDY.toml:" * address.layout.needs_study
    found.commands[worst] = replay_command(backend, address, replication)


def replay_command(backend: Backend, address: Address, replication: int) -> str:
    series, cell = address.series, address.series.cells[address.cell]
    parts = ["cvdist", "replay", backend, "--experiment", series.experiment, "--scheme", cell.scheme]
    parts += ["--n", series.n, *(["--gamma", cell.gamma] if cell.gamma else [])]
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
