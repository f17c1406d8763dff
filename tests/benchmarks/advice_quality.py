"""How good is the advised hold-out ratio, on problems whose truth is known?

    python -m tests.benchmarks.advice_quality [--tables 15] [--replications 2000] [--only PROBLEM …] [--n N …]

The true mse_refit of every ratio comes from the problem's own generator. The advice sees one table. Only the
hold-out cells of its study are run: they do not depend on the others.
"""

import argparse
import logging
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import cvdist
from cvdist.advice.answers import answer
from cvdist.advice.splits import GRIDS, Setting
from cvdist.advice.table_model import TableModel
from cvdist.runner.executors.local import local_client
from tests.benchmarks import advice_problems as problems
from tests.models.rig import (
    population,
)

TARGET = 0.15
JOSEPH = 1 / (np.sqrt(problems.P + 1) + 1)  # p counts the intercept
SIZES = dict.fromkeys([problems.linear, problems.nonlinear, problems.two_class], (50, 200, 1000))
SIZES |= dict.fromkeys([problems.rare_class, problems.grouped], (200, 1000))


def true_curve(problem, n, tests, replications):
    """mse_refit for each number of test rows."""
    squares = [
        [(problems.tested(problem, Z, y, slice(n - k, n)) - risk) ** 2 for k in tests]
        for Z, y, risk in problems.tables(problem, n, replications)
    ]
    return dict(zip(tests, np.nanmean(squares, axis=(0, 2)), strict=True))


def advised_ratio(problem, n, seed, replications, client):
    with tempfile.TemporaryDirectory() as folder:
        params, store = problems.saved(problem, n, seed, Path(folder)), Path(folder, "store.zarr")
        setting = Setting.of(TableModel.of(population(**params)))
        schemes = [each for each in setting.for_knowing(GRIDS[0]) if each["scheme"] == "holdout"]
        experiment = {"model": "population", "n": [n], "schemes": schemes, "params": params}
        experiment |= {"replications": replications, "block_size": replications}
        cvdist.run({"experiments": {"e": experiment}}, store, client, progress=False)
        setting = replace(setting, class_rows=())  # or a small table would have no split to advise
        return answer(cvdist.summarize(store), "e", "mse_refit", setting).holdout.gamma_effective


def compare(problem, n, options, client):
    """Print a row of the table, and return the advice's median excess."""

    def rows(gamma):
        unit = problems.GROUP if problem is problems.grouped else 1
        return unit * round(n * gamma / unit)

    advised = [
        rows(advised_ratio(problem, n, s, options.replications, client)) for s in range(options.tables)
    ]
    rules = [rows(0.2), rows(JOSEPH)]
    curve = true_curve(problem, n, {*advised, *rules, *(rows(i / 20) for i in range(2, 20))}, options.truth)
    best = min(curve, key=curve.get)
    excess = [curve[k] / curve[best] - 1 for k in advised]
    shares = [np.median(excess), max(excess), *(curve[k] / curve[best] - 1 for k in rules)]
    cells = [problems.title(problem), f"{n:,}", f"{best / n:.2f}", f"{np.median(advised) / n:.2f}"]
    print("|", " | ".join([*cells, *(f"{share:.0%}" for share in shares)]), "|", flush=True)
    return shares[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=15)
    parser.add_argument("--replications", type=int, default=2000)
    parser.add_argument("--truth", type=int, default=10_000, help="replications of the true curve")
    parser.add_argument("--only", nargs="+", default=[*map(problems.title, SIZES)])
    parser.add_argument("--n", nargs="+", type=int, default=[50, 200, 1000])
    options = parser.parse_args()
    logging.getLogger("cvdist.runner").setLevel(logging.ERROR)
    print("| problem | N | best γ | advised γ | advised: median | worst table | 80/20 | Joseph |")
    print("|---" * 8 + "|")
    cases = [
        (each, n) for each, sizes in SIZES.items() for n in sizes if problems.title(each) in options.only
    ]
    with threadpool_limits(1), local_client(1, 1) as client:
        medians = [compare(problem, n, options, client) for problem, n in cases if n in options.n]
    sys.exit(0 if max(medians) <= TARGET else f"a median is above the target of {TARGET:.0%}")


if __name__ == "__main__":
    main()
