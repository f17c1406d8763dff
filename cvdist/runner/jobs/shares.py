"""Sharing blocks out among jobs, and what that will cost."""

import heapq
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

from cvdist.runner import sizes
from cvdist.runner.block import Block
from cvdist.runner.bundle import bundles_of
from cvdist.runner.jobs.profile import Profile

log = logging.getLogger(__name__)

_START_SECONDS = 5  # for imports and compiled kernels to load


@dataclass(frozen=True)
class ClusterCost:
    jobs: int
    core_hours: float  # as a site charges them: each job's cores, for as long as it runs
    seconds: float  # from start to end, without the wait in the queue
    rounds: int  # of jobs, each a walltime long


def pack(costs: Sequence[float], bins: int) -> list[list[int]]:
    """Share costs out evenly, and return each bin's positions. The costliest goes to the lightest bin."""
    shares: list[list[int]] = [[] for _ in range(bins)]
    loads = [(0.0, 0, share) for share in range(bins)]
    for position in sorted(range(len(costs)), key=lambda position: -costs[position]):
        load, count, share = loads[0]
        shares[share].append(position)
        heapq.heapreplace(loads, (load + costs[position], count + 1, share))
    return [sorted(share) for share in shares]


def cluster_cost(blocks: list[Block], profile: Profile) -> ClusterCost:
    """Estimate what blocks cost under a profile, and warn if it cannot finish them."""
    if not blocks:
        return ClusterCost(0, 0.0, 0.0, 0)
    costs = list(map(sizes.bundle_seconds, bundles_of(blocks)))
    shares = [[costs[i] for i in share] for share in pack(costs, profile.jobs_for(len(costs)))]
    spans = [max(sum(share) / profile.cores, *share) for share in shares]
    usable = profile.working_seconds - _START_SECONDS
    # On average, half a block is lost at the end of a round.
    seconds_a_round = max(usable - max(costs) / 2, usable / 2, 1)
    rounds = math.ceil(max(spans) / seconds_a_round)
    if check_walltime(blocks, profile) and rounds > profile.continuations + 1:
        log.warning(
            f"this takes about {rounds:,} walltimes, and `submit` stops after {profile.continuations + 1}. "
            "Raise jobs, cores, walltime or continuations, or submit again when it stops."
        )
    spans = [span + rounds * _START_SECONDS for span in spans]
    return ClusterCost(len(shares), profile.cores * sum(spans) / 3600, max(spans), rounds)


def check_walltime(blocks: list[Block], profile: Profile) -> bool:
    """Tell whether every block fits in the walltime. If not, only warn: the compute nodes may be faster."""
    longest = max(bundles_of(blocks), key=lambda bundle: bundle.seconds)
    needed = sizes.bundle_seconds(longest) + _START_SECONDS
    if needed > profile.working_seconds:
        log.warning(
            f"the walltime of {profile.walltime:,} s is too short for one block, which takes about "
            f"{needed:,.0f} s ({longest}). Raise walltime, or lower block_size in a new store."
        )
    return needed <= profile.working_seconds
