"""What a study would cost, before it runs."""

from dataclasses import dataclass

from cvdist.paths import resolved
from cvdist.runner import sizes
from cvdist.runner.batch.profile import ProfileLike, load_profile
from cvdist.runner.batch.shares import ClusterCost, cluster_cost
from cvdist.runner.work import Work, by_series, find_work
from cvdist.store.manifest import StoreLike
from cvdist.study.load import StudyLike, load_study


@dataclass(frozen=True)
class Cost:
    cells: int
    blocks: int
    cpu_seconds: float
    bytes: int
    files: int


@dataclass(frozen=True)
class Plan(Cost):
    """The totals, and each experiment's share. All but `cells` count only what is still to do."""

    experiments: dict[str, Cost]
    cluster: ClusterCost | None = None


def plan(
    study: StudyLike,
    store: StoreLike | None = None,
    *,
    replications: int | None = None,
    cluster: ProfileLike | None = None,
) -> Plan:
    """Check a study and estimate its cost from a short trial on this machine. Nothing is written.

    With `store`, the plan is of what that store lacks. With the profile `cluster`, it has the cost there.
    """
    profile = None if cluster is None else load_profile(cluster)
    loaded = load_study(study, replications)
    work = find_work(loaded, None if store is None else resolved(store), check_space=False)
    costs = {name: _cost(work, name) for name in loaded.experiments}
    totals = {key: sum(getattr(cost, key) for cost in costs.values()) for key in Cost.__dataclass_fields__}
    return Plan(**totals, experiments=costs, cluster=cluster_cost(work.blocks, profile) if profile else None)


def _cost(work: Work, name: str) -> Cost:
    shares = by_series([block for block in work.blocks if block.series.experiment == name])
    is_new = work.stored is None or name not in work.stored.experiments
    metadata_files = (15 + 2 * len(work.manifest.experiments[name].axes.sweep)) * is_new
    return Cost(
        cells=sum(len(series.cells) for series in work.series if series.experiment == name),
        blocks=sum(blocks for _, blocks, _ in shares),
        cpu_seconds=sum(sizes.series_seconds(*share) for share in shares),
        bytes=sum(sizes.series_bytes(*share) for share in shares) + 700 * metadata_files,
        files=sum(sizes.series_files(series, blocks) for series, blocks, _ in shares) + metadata_files,
    )
