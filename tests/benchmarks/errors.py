"""The standard errors on trial: how often value ± 1.96 errors holds the right value, over small runs.

Usage: python -m tests.benchmarks.errors [exact] [sampled] [table] [failures] [distributions]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvdist.runner.block import Block
from cvdist.runner.work import find_work
from cvdist.statistics.definitions import statistic_names
from cvdist.statistics.pairs import Pairs
from cvdist.statistics.replications import InMemory
from cvdist.store.summary import part_of
from cvdist.store.tally import BlockSums
from cvdist.study.load import load_study
from tests.support import compute_block, study

CASES = {
    "assessment": {"n": [20], "schemes": [{"scheme": "kfold", "interval": "splits"}], "gamma": 0.2},
    "selection": {
        "n": [25],
        "schemes": [{"scheme": "holdout", "interval": "rows"}],
        "gamma": 0.4,
        "candidates": ["pruned", "full"],
        "params": {"w0": 0.3},
    },
}
OF_THE_TRUTH = ["risk_refit", "bias", "sd", "mse_refit", "rmse", "mse_variance", "mse_bias", "mse_cross"]
OF_THE_TRUTH += ["correlation", "coverage", "coverage_risk"]


class Result(NamedTuple):
    held: float  # the share of the runs with a value whose error bar holds the right one
    flagged: float
    empty: float
    mean: float  # of the runs' values
    mean_se: float
    right: float


def first_block(keys, replications, **more):
    asked = study(**keys, replications=replications, block_size=replications, **more)
    return find_work(load_study(asked), None).blocks[0]


def runs_of(keys, runs, replications, keep="summary"):
    """Yield a series with each of some independent runs of it."""
    block = first_block(keys, replications, keep=keep)
    series = replace(block.series, replications=runs * replications)
    for index in range(runs):
        yield series, compute_block(Block(block.case, series, index))


def parts_and_whole(keys, runs, replications):
    """Give the statistics of each run, and those of all the runs together."""
    parts, whole = [], None
    for series, piece in runs_of(keys, runs, replications):
        whole = whole or BlockSums.empty(series)
        whole.add(piece.tally, series)
        parts.append(part_of(series, piece.tally))
    return parts, part_of(series, whole)


def result(value, se, right, flagged=0.0):
    given = np.isfinite(value)
    if not given.any():
        return Result(np.nan, 0.0, 1.0, np.nan, np.nan, right)
    value, se = value[given], se[given]
    held = np.mean(np.abs(value - right) <= 1.96 * se)
    return Result(held, flagged, 1 - given.mean(), value.mean(), value.std() / np.sqrt(len(value)), right)


def held_to(parts, reference, names):
    """Hold each run's first cell to the reference's."""
    results = {}
    for name in names:
        value, se = np.array([part.values(name)[:2] for part in parts])[..., 0].T
        flagged = np.mean([f":{name}" in part.flags([name])[0] for part in parts])
        if not np.all(se == 0):
            results[name] = result(value, se, reference.values(name).value[0], flagged)
    return results


def trial(keys, runs, replications=1000):
    """Hold the runs to the value of all of them together."""
    parts, whole = parts_and_whole(keys, runs, replications)
    names = [name for name in statistic_names(whole.candidates) if np.isfinite(whole.values(name).value[0])]
    return held_to(parts, whole, names)


def exact_truths():
    for case, keys in CASES.items():
        show(f"location, {case}: 1,000 runs of 1,000", trial(keys, 1000))


def sampled_truths(runs=150, replications=400):
    """Hold a model without an exact risk to the same model with one."""
    keys = {"n": [20], "schemes": [{"scheme": "holdout", "interval": "rows"}], "gamma": 0.5}
    _, exact = parts_and_whole(keys, 10, 100_000)
    for rows in (50, 2000):
        own = {"model": f"{Path(__file__).with_name('sampled.py')}:Mean", "params": {"risk_rows": rows}}
        parts, _ = parts_and_whole(keys | own, runs, replications)
        title = f"a truth sampled on {rows:,} rows, against the exact one: {runs} runs of {replications}"
        show(title, held_to(parts, exact, OF_THE_TRUTH))


def tables(runs=150, replications=400, rows=442):
    """Hold `table` to its own long-run values, and fresh tables to the model that they are drawn from."""
    keys = {"n": [40], "schemes": [{"scheme": "kfold", "interval": "rows"}], "gamma": 0.2}
    keys["candidates"] = ["LinearRegression()"]
    _, population = parts_and_whole(keys | {"model": "linear"}, 10, 20_000)
    names = ["risk_refit", "bias", "sd", "mse_refit", "correlation", "coverage"]
    rng, fresh = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        for index in range(runs):
            inputs = pd.DataFrame(rng.standard_normal((rows, 3)), columns=["a", "b", "c"])
            path = f"{folder}/{index}.csv"
            inputs.assign(y=inputs.sum(axis=1) + rng.standard_normal(rows)).to_csv(path, index=False)
            own = keys | {"model": "table", "params": {"path": path, "target": "y"}}
            fresh.append(parts_and_whole(own, 1, replications)[1])
        show(
            f"one table: {runs} runs of {replications}",
            held_to(*parts_and_whole(own, runs, replications), names),
        )
    show(f"{runs} fresh tables of {rows} rows, against their population", held_to(fresh, population, names))


def failures(runs=150, replications=400):
    """Compare stratified 10-fold AUC with plain, which fails where a fold has one class."""
    keys = {"model": "linear", "n": [100], "gamma": 0.1, "candidates": ["LogisticRegression()"]}
    keys["params"] = {"intercept": -1.4, "loss": "1-auc"}
    keys["schemes"] = [{"scheme": "kfold", "stratify": True}, "kfold"]
    found = {name: [] for name in ("estimate", "risk", "bias", "sd", "mse_refit", "correlation")}
    for series, piece in runs_of(keys, runs, replications, keep="replications"):
        part = part_of(series, piece.tally, piece.values)
        pairs = Pairs(part, np.array([0]), part, np.array([1]))
        for name, each in found.items():
            differences = pairs.differences(name)
            each.append([differences.value[0], differences.se[0], differences.replications[0]])
    results = {}
    for name, each in found.items():
        value, se, count = np.transpose(each)
        results[name] = result(value, se, np.average(value, weights=count))
    show(f"differences: {runs} runs of {replications}, of which both cells have {count.mean():.0f}", results)


def distributions(runs=1000):
    """Hold medians, quantiles and shares to those of all the runs, in one cell and between two."""
    keys = {"n": [20], "schemes": ["kfold"], "gamma": [0.1, 0.2]}
    names = ["median(estimate)", "quantile(estimate, 0.2)", "quantile(risk_refit, 0.95)"]
    names += ["share(estimate, 0.85, 1.15)"]
    for replications in (100, 1000):
        pieces = list(runs_of(keys, runs, replications, keep="replications"))
        parts = [part_of(series, piece.tally, piece.values) for series, piece in pieces]
        whole = replace(parts[0], replications=joined(parts))
        title = f"{runs:,} runs of {replications:,}"
        show(f"distributions: {title}", held_to(parts, whole, names))
        results = {}
        for name in (name for name in names if "estimate" in name):
            value, se = np.array([first_less_second(part, name)[:2] for part in parts])[..., 0].T
            results[name] = result(value, se, first_less_second(whole, name).value[0])
        show(f"10-fold less 5-fold: {title}", results)


def joined(parts):
    outputs = [part.replications.outputs for part in parts]
    return InMemory({name: np.hstack([each[name] for each in outputs]) for name in outputs[0]})


def first_less_second(part, name):
    return Pairs(part, np.array([0]), part, np.array([1])).differences(name)


def show(title, results):
    print(f"\n{title}\n{'':28}   held  flagged  empty  mean of the runs       right")
    for name, each in results.items():
        shares = f"{each.held:7.1%} {each.flagged:8.0%} {each.empty:6.0%}"
        print(f"{name:28}{shares}  {each.mean:9.5f} ± {each.mean_se:.5f}  {each.right:9.5f}", flush=True)


TRIALS = {"exact": exact_truths, "sampled": sampled_truths, "table": tables, "failures": failures}
TRIALS["distributions"] = distributions

if __name__ == "__main__":
    for chosen in sys.argv[1:] or TRIALS:
        TRIALS[chosen]()
