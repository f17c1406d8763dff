"""What `until = { optimum = … }` saves, and how often the optimum that it settles on is wrong.

It takes the looks as a run does, by the same sums and the same rule, but without a store.
"""

from dataclasses import replace

import numpy as np

from cvdist.runner.block import Block
from cvdist.runner.work import find_work
from cvdist.statistics.exact import splitting_mse
from cvdist.statistics.optimum import NEAR_SHARE
from cvdist.statistics.stopping import FIRST_LOOK, judge
from cvdist.store.summary import part_of
from cvdist.study.load import load_study
from cvdist.study.schema import Until
from tests.benchmarks.harness import at_most, report
from tests.support import compute_block, study

CAP, SEEDS = 1_024_000, 500


def first_blocks(**keys):
    asked = study(schemes="holdout", gamma="all", replications=FIRST_LOOK, keep="summary", **keys)
    return find_work(load_study(asked | {"block_size": FIRST_LOOK}), None).blocks


def settled(case, series, statistic):
    """The series' cells at the look that settles it."""
    tally, done = compute_block(Block(case, series, 0)).tally, FIRST_LOOK
    while done < CAP and not judge(part_of(series, tally), Until(optimum=statistic), 0.95).is_met:
        tally.add(
            compute_block(Block(case, replace(series, block_size=done, replications=CAP), 1)).tally, series
        )
        done *= 2
    return part_of(series, tally)


def saving():
    sweep = {"w0": np.linspace(0, 1, 21).round(2).tolist()}
    blocks = first_blocks(n=[25], candidates=["pruned", "full"], sweep=sweep)
    counts = [settled(block.case, block.series, "risk_refit").count.max() for block in blocks]
    report("the transition sweep: replications of a series", f"{min(counts):,} to {max(counts):,}")
    at_most("  spent, against the largest count for all", np.mean(counts) / max(counts), 0.6)


def mistakes():
    (block,) = first_blocks(n=[20])
    exact, wrong, counts = np.array([splitting_mse(cell.splitting) for cell in block.series.cells]), 0, []
    for seed in range(SEEDS):
        part = settled(replace(block.case, batch=replace(block.case.batch, seed=seed)), block.series, "mse")
        wrong += exact[part.values("mse").value.argmin()] > (1 + NEAR_SHARE) * exact.min()
        counts.append(part.count.max())
    report("hold-out's MSE at n = 20: median replications", f"{np.median(counts):,.0f}")
    report(f"  settled optima that are not near, of {SEEDS}", wrong, "at most 5%", wrong <= 0.05 * SEEDS)


if __name__ == "__main__":
    saving()
    mistakes()
