"""How often do the ranges of `advise --rows` hold the truth?

    python -m tests.benchmarks.advice_ranges [--tables 30] [--replications 50] [--only PROBLEM …]

Only the experiments behind the ranges are simulated, in this process: a store would double the time.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cvdist.advice import budget, sizes
from cvdist.advice.splits import Setting
from tests.benchmarks import advice_problems as problems
from tests.models.rig import (
    simulated,
)

N, OTHERS, TARGET = 200, [100, 1000], 0.85
PROBLEMS = (problems.linear, problems.nonlinear, problems.two_class, problems.rare_class, problems.grouped)


def truth(problem):
    """The true error, and the typical miss of 5-fold, by the number of rows."""
    found, (fresh_Z, fresh_y) = {}, problems.draw(problem, np.random.default_rng(0), 20_000)
    for n in [N, *OTHERS]:
        risks, misses, paired = [], [], []
        for Z, y, risk in problems.tables(problem, n, 1000):
            folds = [problems.tested(problem, Z, y, rows) for rows in np.split(np.arange(n), 5)]
            risks.append(risk)
            paired.append(problems.loss(problem, problems.fit(Z, y) @ fresh_Z.T, fresh_y))
            misses.append(np.mean(folds, axis=0) - risk)
        found[n] = {"error": np.mean(risks), "miss": np.sqrt(np.nanmean(np.square(misses)))}
        found[n]["paired"] = np.mean(paired)  # a change is small, so all sizes share their fresh rows
    table = pd.DataFrame(found).T.sort_index()
    return table.assign(change=table.paired / table.paired[N] - 1)


def cells(experiment, half, replications):
    """The rows of the summary's table, for one population."""
    model = budget.model_of(experiment | {"params": experiment["params"] | {"half": half}})
    for batch in budget._batches(experiment):
        found, _ = simulated(model, replace(batch, replications=range(replications)))
        risk, squares = np.nanmean([found.risk_refit, (found.estimate - found.risk_refit) ** 2], axis=(1, 2))
        yield {"n": batch.n, "half": half, "risk_refit": risk, "mse_refit": squares}


def ranges(problem, seed, replications):
    with tempfile.TemporaryDirectory() as folder:
        params = problems.saved(problem, N, seed, Path(folder))
        experiment = {"model": "population", "n": sorted([N, *OTHERS]), "params": params}
        experiment["schemes"] = [Setting.of(budget.model_of(experiment)).usual()]
        counts = [sizes.WEIGHT * replications, *[replications] * (2 * sizes.PAIRS)]
        rows = [row for half, count in enumerate(counts) for row in cells(experiment, half, count)]
    return sizes.by_size(pd.DataFrame(rows), N)


def compare(problem, options):
    """Print a row of the table, and return the lowest share."""
    true, found = truth(problem), [ranges(problem, s, options.replications) for s in range(options.tables)]
    shares = [
        np.mean([true[name].between(each[f"{name}_low"], each[f"{name}_high"])[rows] for each in found])
        for name, rows in (("error", [N, *OTHERS]), ("change", OTHERS), ("miss", [N, *OTHERS]))
    ]
    factor = np.median([np.sqrt(each.error_high / each.error_low) for each in found])
    listed = [problems.title(problem), *(f"{each:.0%}" for each in shares), f"{factor:.2f}"]
    print("|", " | ".join(listed), "|", flush=True)
    return min(shares)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=30)
    parser.add_argument("--replications", type=int, default=50, help="of each half")
    parser.add_argument("--only", nargs="+", default=[*map(problems.title, PROBLEMS)])
    options = parser.parse_args()
    print("| problem | true error | its change | typical miss | median factor |\n" + "|---" * 5 + "|")
    with threadpool_limits(1):
        held = [compare(each, options) for each in PROBLEMS if problems.title(each) in options.only]
    sys.exit(0 if min(held) >= TARGET else f"a share is below the target of {TARGET:.0%}")


if __name__ == "__main__":
    main()
