"""What a study would cost, before it runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from rich.filesize import decimal

from cvdist.errors import counted, duration
from cvdist.grid import Grid
from cvdist.runner import sizes
from cvdist.runner.batch.profile import ProfileLike, load_profile
from cvdist.runner.batch.shares import ClusterCost, cluster_cost
from cvdist.runner.block import Block, compute_block
from cvdist.runner.trial import Trial
from cvdist.runner.work import Stores, Work, find_work
from cvdist.runner.work.todo import ExperimentWork
from cvdist.statistics.distributions import distribution_of
from cvdist.statistics.stopping import FIRST_LOOK, judge, next_look
from cvdist.store.backends import StoreLike
from cvdist.store.series import Series
from cvdist.store.summary import part_of
from cvdist.study.load import StudyLike, load_study

_PILOTS = 12  # series of an experiment
_PILOT_SECONDS = 5.0  # for all of them
_FEWEST = 64  # replications of a pilot
_METADATA_FILE_BYTES = 700


@dataclass(frozen=True)
class Cost:
    cells: int
    blocks: int
    cpu_seconds: float  # under `until`, like the blocks, bytes and files, an estimate from a pilot
    bytes: int
    files: int
    cap_cpu_seconds: float  # if every series under `until` ran to its cap
    paths: dict[str, str] = field(kw_only=True, default_factory=dict)  # by scheme: "fast", "plain" or "both"
    engines: dict[str, str] = field(kw_only=True, default_factory=dict)  # by candidate, if there is a choice


@dataclass(frozen=True)
class Plan(Cost):
    """The totals, and each experiment's share. All but `cells` count only what is still to do."""

    experiments: dict[str, Cost]
    cluster: ClusterCost | None = None

    def _repr_html_(self) -> str:
        return replace(cost_grid(self), notes=remarks(self)).html()


def cost_grid(plan: Plan, is_verbose: bool = False) -> Grid:
    """Tabulate a plan. A cell is shown as a result, which is one row of the summary."""
    header = ["experiment", "results", "CPU time", "disk space"]
    costs = list(plan.experiments.items())
    if len(costs) > 1:
        costs.append(("total", plan))
    rows = [[name, f"{c.cells:,}", duration(c.cpu_seconds), decimal(c.bytes)] for name, c in costs]
    if is_verbose:
        header += ["blocks", "files"]
        rows = [[*row, f"{c.blocks:,}", f"{c.files:,}"] for row, (_, c) in zip(rows, costs, strict=True)]
    return Grid(header, rows)


def remarks(plan: Plan) -> list[str]:
    """Say how long the user will wait."""
    from dask.system import CPU_COUNT

    if not plan.blocks:
        return ["There is nothing left to compute."]
    cores = min(CPU_COUNT, plan.blocks)
    wait = duration(plan.cpu_seconds / cores)
    sentences = [
        f"On {counted(cores, 'core')} of this machine, that takes about {wait}, after a short start."
    ]
    if plan.cap_cpu_seconds > plan.cpu_seconds:
        sentences.append(
            "That is a guess at when `until` will be met. If it never is, the CPU time is "
            f"{duration(plan.cap_cpu_seconds)}."
        )
    cluster = plan.cluster
    if cluster:
        digits = 3 if cluster.core_hours < 1 else 1
        sentences.append(
            f"On the cluster: about {cluster.core_hours:,.{digits}f} core-hours. With "
            f"{counted(cluster.jobs, 'job')}, that takes {duration(cluster.seconds)} in "
            f"{counted(cluster.rounds, 'round')}, besides the wait in the queue."
        )
    return sentences


def plan(
    study: StudyLike,
    store: StoreLike | None = None,
    *,
    replications: int | None = None,
    cluster: ProfileLike | None = None,
    experiment: str | Sequence[str] | None = None,
    reuse: Stores = (),
    accept_changes: bool = False,
) -> Plan:
    """Check a study and estimate its cost from a short trial on this machine. Nothing is written.

    With `store`, the plan is of what that store lacks. With the profile `cluster`, it has the cost there.
    `experiment`, `reuse` and `accept_changes` are as in `run`.
    """
    profile = None if cluster is None else load_profile(cluster)
    loaded = load_study(study, replications, experiment)
    work = find_work(loaded, store, accept_changes=accept_changes, reuse=reuse, check_space=False)
    work.raise_refusals("`cvdist run` would go on with the others")
    work = work.as_if_reused()
    blocks = {}
    for name, each in work.experiments.items():
        level = work.manifest.experiments[name].settings.level
        blocks[name] = each.blocks + each.reuse.left(_later_blocks(name, each, level))
    costs = {name: _cost(work, name, blocks[name]) for name in work.experiments}
    every = [block for some in blocks.values() for block in some]
    return Plan(
        cells=sum(cost.cells for cost in costs.values()),
        blocks=sum(cost.blocks for cost in costs.values()),
        cpu_seconds=sum(cost.cpu_seconds for cost in costs.values()),
        bytes=sum(cost.bytes for cost in costs.values()),
        files=sum(cost.files for cost in costs.values()),
        cap_cpu_seconds=sum(cost.cap_cpu_seconds for cost in costs.values()),
        experiments=costs,
        cluster=cluster_cost(every, profile) if profile else None,
    )


def _cost(work: Work, name: str, blocks: list[Block]) -> Cost:
    """Give the cost of an experiment's `blocks`, which include those that `until` is likely to add."""
    layout = work.manifest.experiments[name]
    experiment = work.experiments[name]
    shares = sizes.by_series(blocks)
    is_new = work.stored is None or name not in work.stored.experiments
    metadata_files = 11 + len(layout.outputs) + 2 * len(layout.axes.sweep) if is_new else 0
    seconds = sum(map(sizes.block_seconds, blocks))
    cap_seconds = sum(map(sizes.block_seconds, experiment.blocks))
    for series in experiment.series.values():
        if series.stop and series.is_running:
            cap_seconds += series.seconds * max(series.stop.cap - series.replications, 0)
    return Cost(
        cells=sum(len(series.without_dropped().cells) for series in experiment.series.values()),
        blocks=len(blocks),
        cpu_seconds=seconds,
        bytes=sum(sizes.series_bytes(*share) for share in shares) + _METADATA_FILE_BYTES * metadata_files,
        files=sum(sizes.series_files(series, count) for series, count, _ in shares) + metadata_files,
        cap_cpu_seconds=max(cap_seconds, seconds),
        paths=layout.paths,
        engines=layout.engines,
    )


def _later_blocks(name: str, work: ExperimentWork, level: float) -> list[Block]:
    """Guess the blocks that `until` will add. A series goes by the nearest one that had a pilot."""
    running = [each for each in work.series.values() if each.is_running]
    if not running:
        return []
    piloted = np.unique(np.linspace(0, len(running) - 1, _PILOTS).round().astype(int))
    seconds = _PILOT_SECONDS / len(piloted)
    with Trial(name, work.recipe) as trial:
        needs = [_needed(trial, work, running[at], seconds, level) for at in piloted]
    blocks = []
    for at, series in enumerate(running):
        assert series.stop
        needed = int(min(needs[np.abs(piloted - at).argmin()], series.stop.cap))
        if needed > series.replications:
            grown = replace(series, replications=next_look(needed - 1, series.stop.cap))
            indices = range(series.replications // series.block_size, grown.blocks)
            blocks += [Block(work.cases[series.position], grown, index) for index in indices]
    return blocks


def _needed(trial: Trial, work: ExperimentWork, series: Series, seconds: float, level: float) -> float:
    """Estimate from a pilot how many replications meet the rule. Infinite if that would take too long."""
    assert series.stop
    count = int(min(max(seconds / series.seconds, _FEWEST), 16 * FIRST_LOOK, series.stop.cap))
    if count * series.seconds > 4 * _PILOT_SECONDS:
        return math.inf
    pilot = replace(series.without_dropped(), replications=count, block_size=count)
    if not distribution_of(series.stop.rule.judged):
        pilot = replace(pilot, shard=None)
    piece = trial.may(compute_block, Block(work.cases[series.position], pilot, 0))
    if piece is None:
        return math.inf
    return max(count * judge(part_of(pilot, piece.tally, piece.values), series.stop.rule, level).factor, 1)
