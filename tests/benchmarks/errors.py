"""The standard errors on trial: how often estimate ± 1.96 SE holds the long-run value, over small runs.

Usage: python -m tests.benchmarks.errors [RUNS]
"""

import sys
from dataclasses import replace

import numpy as np

from cvdist.runner.block import Block, compute_block
from cvdist.runner.work import find_work
from cvdist.statistics.definitions import statistic_names
from cvdist.store.summary import part_of
from cvdist.store.tally import Tally
from cvdist.study.load import load_study
from tests.support import study

REPLICATIONS = 1000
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


def first_block(keys, replications, **more):
    asked = study(**keys, replications=replications, block_size=replications, **more)
    return find_work(load_study(asked), None).blocks[0]


def trial(keys, runs):
    """For each statistic: the shares of runs that hold the long-run value, and that are flagged.

    The long-run value is that of all the runs together.
    """
    block = first_block(keys, REPLICATIONS, keep="summary")
    series = replace(block.series, replications=runs * REPLICATIONS)
    names, whole, found = statistic_names(series.candidates), Tally.empty(series), []
    for index in range(runs):
        tally = compute_block(Block(block.case, series, index)).tally
        whole.add(tally, series)
        part = part_of(series, tally)
        values = {name: part.values(name) for name in names}
        flagged = {flag.partition(":")[2] for flag in part.flags(values)[0].split(";")}
        found.append([[values[name].value[0], values[name].se[0], name in flagged] for name in names])
    value, se, flagged = np.transpose(found, (2, 1, 0))
    truth = np.array([part_of(series, whole).values(name).value for name in names])
    holds = np.abs(value - truth) <= 1.96 * se
    return {name: (holds[at].mean(), flagged[at].mean()) for at, name in enumerate(names) if se[at].max() > 0}


def main(runs=1000):
    results = {case: trial(keys, runs) for case, keys in CASES.items()}
    print(
        f"{runs:,} runs of {REPLICATIONS:,} replications: held (flagged)\n{'':16}",
        *(f"{c:24}" for c in CASES),
    )
    for name in dict.fromkeys(name for each in reversed(results.values()) for name in each):
        cells = []
        for held, flagged in (each.get(name, (None, 0)) for each in results.values()):
            verdict = "" if held is None or 0.92 <= held <= 0.98 or flagged > 0.5 else " MISSED"
            cells.append("" if held is None else f"{held:.1%} ({flagged:.0%}){verdict}")
        print(f"{name:16}", *(f"{cell:24}" for cell in cells))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
