"""What a study would cost, before it runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rich.filesize import decimal

from cvdist.errors import counted, duration
from cvdist.runner import sizes
from cvdist.runner.block import Block
from cvdist.runner.bundle import bundles_of, fits_key
from cvdist.runner.jobs.profile import ProfileLike, load_profile
from cvdist.runner.jobs.shares import ClusterCost, cluster_cost
from cvdist.runner.pilot import likely_counts
from cvdist.runner.work import Stores, Work, find_work
from cvdist.runner.work.stored import Position
from cvdist.runner.work.todo import ExperimentWork
from cvdist.store.backends import StoreLike
from cvdist.study.load import StudyLike, load_study
from cvdist.text_table import TextTable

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
    solved: list[str] = field(kw_only=True, default_factory=list)  # sentences on the true model


@dataclass(frozen=True)
class Plan(Cost):
    """The totals, and each experiment's share. All but `cells` count only what is still to do."""

    experiments: dict[str, Cost]
    cluster: ClusterCost | None = None

    def _repr_html_(self) -> str:
        return replace(cost_table(self), notes=remarks(self)).html()


def cost_table(plan: Plan, is_verbose: bool = False) -> TextTable:
    """Tabulate a plan. A cell is shown as a result, which is one row of the summary."""
    header = ["experiment", "results", "CPU time", "disk space"]
    costs = list(plan.experiments.items())
    if len(costs) > 1:
        costs.append(("total", plan))
    rows = [[name, f"{c.cells:,}", duration(c.cpu_seconds), decimal(c.bytes)] for name, c in costs]
    if is_verbose:
        header += ["blocks", "files"]
        rows = [[*row, f"{c.blocks:,}", f"{c.files:,}"] for row, (_, c) in zip(rows, costs, strict=True)]
    return TextTable(header, rows)


def remarks(plan: Plan) -> list[str]:
    """Say what was solved for, and how long the user will wait."""
    from dask.system import CPU_COUNT

    if not plan.blocks:
        return ["There is nothing left to compute."]
    cores = min(CPU_COUNT, plan.blocks)
    seconds = plan.cpu_seconds / cores
    wait = f"about {duration(seconds)}" if seconds >= 1 else "under a second"
    sentences = [f"{name}: {text}" for name, cost in plan.experiments.items() for text in cost.solved]
    sentences += [
        f"On {counted(cores, 'core')} of this machine, that takes {wait}, once the workers have started."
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

    Examples
    --------
    >>> experiment = {"model": "location", "n": [20, 50], "schemes": "kfold", "folds": [2, 5, 10]}
    >>> cvdist.plan({"replications": 1000, "experiments": {"mean": experiment}}).cells
    6
    """
    profile = None if cluster is None else load_profile(cluster)
    loaded = load_study(study, replications, experiment)
    work = find_work(loaded, store, accept_changes=accept_changes, reuse=reuse, check_space=False)
    work.raise_refusals("`cvdist run` would go on with the others")
    work = work.as_if_reused()
    costs = {}
    every = []
    for name, each in work.experiments.items():
        level = work.manifest.experiments[name].settings.level
        blocks = _with_later(each, likely_counts(name, each, level))
        costs[name] = _cost(work, name, blocks)
        every += blocks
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
    seconds = sum(map(sizes.bundle_seconds, bundles_of(blocks)))
    to_the_cap: dict[tuple[int, ...], float] = {}  # seconds after the first look, once for the same fits
    for position, series in experiment.series.items():
        if series.stop and series.is_running:
            key = fits_key(experiment.recipe, series.point, position)
            left = series.seconds * (series.stop.cap - series.replications)
            to_the_cap[key] = max(left, to_the_cap.get(key, 0.0))
    cap_seconds = sum(map(sizes.bundle_seconds, bundles_of(experiment.blocks))) + sum(to_the_cap.values())
    return Cost(
        cells=sum(len(series.without_dropped().cells) for series in experiment.series.values()),
        blocks=len(blocks),
        cpu_seconds=seconds,
        bytes=sum(sizes.series_bytes(*share) for share in shares) + _METADATA_FILE_BYTES * metadata_files,
        files=sum(sizes.series_files(series, count) for series, count, _ in shares) + metadata_files,
        cap_cpu_seconds=max(cap_seconds, seconds),
        paths=layout.paths,
        engines=layout.engines,
        solved=list(experiment.solved),
    )


def _with_later(work: ExperimentWork, counts: dict[Position, int]) -> list[Block]:
    """List an experiment's missing blocks, once its series under `until` have grown to `counts`."""
    later = []
    for position, count in counts.items():
        series = work.series[position]
        if count > series.replications:
            grown = replace(series, replications=count)
            indices = range(series.replications // series.block_size, grown.blocks)
            later += [Block(work.cases[position], grown, index) for index in indices]
    lengthened = {(block.series.position, block.index) for block in later}
    first = [block for block in work.blocks if (block.series.position, block.index) not in lengthened]
    return first + work.reuse.left(later)
