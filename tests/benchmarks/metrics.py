"""Four metrics of the same fits, beside one loss."""

import logging
import time

import numpy as np

import cvdist
from cvdist.runner.executors.local import local_client
from tests.benchmarks.harness import at_most, report, scratch_store
from tests.support import study

SECTIONS = ("metrics",)
FOUR = {"metrics": ["auc", "brier", "calibration_slope", "calibration_intercept"]}
FEW, MANY, TURNS = 4_000, 20_000, 5


def worker_seconds(client, source, count, keys):
    """10-fold logistic regression at n = 100 and p = 20."""
    params = {"weights": [0.5] * 5 + [0] * 15}
    work = {"model": source, "n": 100, "params": params, "candidates": "LogisticRegression()"}
    asked = study(**work, schemes="kfold", folds=10, replications=count, block_size=FEW, **keys)
    with scratch_store() as store:
        (start,) = client.run(time.process_time).values()
        cvdist.run(asked, store, client, progress=False)
        return sum(client.run(time.process_time).values()) - start


def main(sections):
    logging.disable(logging.WARNING)  # a fold of ten rows often has no slope
    with local_client(1, 1) as client:
        for source in ("linear", "logistic"):
            cases = [(count, keys) for keys in ({}, FOUR) for count in (FEW, MANY)]
            turns = [[worker_seconds(client, source, *case) for case in cases] for _ in range(TURNS)]
            one, four = np.diff(np.min(turns, axis=0).reshape(2, 2)).ravel() / (MANY - FEW)
            report(f"{source}: the error rate; four metrics", f"{one * 1e6:.0f} µs; {four * 1e6:.0f} µs")
            at_most(f"{source}: four metrics over one loss", four / one, 2)
