"""What a study would cost, before it runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from rich.filesize import decimal

from cvdist.errors import duration
from cvdist.grid import Grid
from cvdist.runner import sizes
from cvdist.runner.batch.profile import ProfileLike, load_profile
from cvdist.runner.batch.shares import ClusterCost, cluster_cost
from cvdist.runner.block import Block, compute_block
from cvdist.runner.trial import Trial
from cvdist.runner.work import Stores, Work, by_series, find_work
from cvdist.runner.work.experiment import Job
from cvdist.statistics.distributions import distribution_of
from cvdist.statistics.stopping import FIRST_LOOK, judge, next_look
from cvdist.store.backends import StoreLike
from cvdist.store.series import Series
from cvdist.store.summary import part_of
from cvdist.study.load import StudyLike, load_study

_PILOTS, _PILOT_SECONDS, _FEWEST = 12, 5.0, 64


@dataclass(frozen=True)
class Cost:
    cells: int
    blocks: int
    cpu_seconds: float  # under `until`, like the blocks, bytes and files, an estimate from a pilot
    bytes: int
    files: int
    cap_cpu_seconds: float  # if every series under `until` ran to its cap
    paths: dict[str, str] = field(
        kw_only=True, default_factory=dict
    )  # each scheme's: "fast", "plain" or "both"
    engines: dict[str, str] = field(
        kw_only=True, default_factory=dict
    )  # each candidate's, where there is a choice


@dataclass(frozen=True)
class Plan(Cost):
    """The totals, and each experiment's share. All but `cells` count only what is still to do."""

    experiments: dict[str, Cost]
    cluster: ClusterCost | None = None

    def _repr_html_(self) -> str:
        ways = [
            [name, key, way]
            for name, cost in self.experiments.items()
            for key, way in (*cost.paths.items(), *cost.engines.items())
        ]
        grids = [cost_grid(self), Grid(["experiment", "scheme or candidate", "path or engine"], ways)]
        if self.cap_cpu_seconds > self.cpu_seconds:
            caps = (
                f"Estimated for `until`. At the caps, the CPU time would be {duration(self.cap_cpu_seconds)}."
            )
            grids[0] = replace(grids[0], title=caps)
        if cost := self.cluster:
            row = [
                f"{cost.core_hours:,.{3 if cost.core_hours < 1 else 1}f}",
                cost.jobs,
                cost.rounds,
                duration(cost.seconds),
            ]
            grids.append(Grid(["core-hours", "jobs", "rounds", "time"], [row], "On the cluster"))
        return "".join(grid.html() for grid in grids)


def cost_grid(plan: Plan) -> Grid:
    rows = [
        [name, f"{c.cells:,}", f"{c.blocks:,}", duration(c.cpu_seconds), decimal(c.bytes), f"{c.files:,}"]
        for name, c in [*plan.experiments.items(), ("total", plan)]
    ]
    return Grid(["experiment", "cells", "blocks", "CPU time", "size", "files"], rows)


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
    work = find_work(
        loaded, store, accept_changes=accept_changes, reuse=reuse, check_space=False
    ).as_if_reused()
    work.raise_refusals("`cvdist run` would go on with the others")
    blocks = {
        name: job.blocks + job.loans.left_of(_later_blocks(work, name, job))
        for name, job in work.jobs.items()
    }
    costs = {name: _cost(work, name, blocks[name]) for name in work.jobs}
    summed = ("cells", "blocks", "cpu_seconds", "bytes", "files", "cap_cpu_seconds")
    totals: dict[str, Any] = {key: sum(getattr(cost, key) for cost in costs.values()) for key in summed}
    every = [block for some in blocks.values() for block in some]
    return Plan(**totals, experiments=costs, cluster=cluster_cost(every, profile) if profile else None)


def _cost(work: Work, name: str, blocks: list[Block]) -> Cost:
    layout, job, shares = work.manifest.experiments[name], work.jobs[name], by_series(blocks)
    is_new = work.stored is None or name not in work.stored.experiments
    metadata_files = (11 + len(layout.outputs) + 2 * len(layout.axes.sweep)) * is_new
    beyond = sum(
        s.seconds * max(s.stop.cap - s.replications, 0)
        for s in job.series.values()
        if s.stop and s.is_running
    )
    seconds = sum(map(sizes.block_seconds, blocks))
    return Cost(
        cells=sum(len(series.cells) for series in job.series.values()),
        blocks=len(blocks),
        cpu_seconds=seconds,
        bytes=sum(sizes.series_bytes(*share) for share in shares) + 700 * metadata_files,
        files=sum(sizes.series_files(series, count) for series, count, _ in shares) + metadata_files,
        cap_cpu_seconds=max(sum(map(sizes.block_seconds, job.blocks)) + beyond, seconds),
        paths=layout.paths,
        engines=layout.engines,
    )


def _later_blocks(work: Work, name: str, job: Job) -> list[Block]:
    """Those that `until` is likely to add. A series goes by the nearest one that had a pilot."""
    running, blocks = [each for each in job.series.values() if each.is_running], []
    if not running:
        return []
    piloted, level = (
        np.unique(np.linspace(0, len(running) - 1, _PILOTS).round().astype(int)),
        work.manifest.experiments[name].settings.level,
    )
    with Trial(name, job.recipe) as trial:
        needs = [_needed(trial, job, running[at], _PILOT_SECONDS / len(piloted), level) for at in piloted]
    for at, series in enumerate(running):
        assert series.stop
        count = next_look(
            int(min(needs[np.abs(piloted - at).argmin()], series.stop.cap)) - 1, series.stop.cap
        )
        grown = replace(series, replications=max(count, series.replications))
        first = series.replications // series.block_size if count > series.replications else grown.blocks
        blocks += [Block(job.cases[series.position], grown, index) for index in range(first, grown.blocks)]
    return blocks


def _needed(trial: Trial, job: Job, series: Series, seconds: float, level: float) -> float:
    """Infinite where a pilot would take too long."""
    assert series.stop
    count = int(min(max(seconds / series.seconds, _FEWEST), 16 * FIRST_LOOK, series.stop.cap))
    if count * series.seconds > 4 * _PILOT_SECONDS:
        return math.inf
    pilot = replace(series, replications=count, block_size=count)
    if not distribution_of(series.stop.rule.judged):
        pilot = replace(pilot, shard=None)
    if not (piece := trial.may(compute_block, Block(job.cases[series.position], pilot, 0))):
        return math.inf
    return max(count * judge(part_of(pilot, piece.tally, piece.values), series.stop.rule, level).factor, 1)
