"""The range of `cvdist size` on trial: how often it holds the n of a closed form, over many seeds.

Usage: python -m tests.benchmarks.sizes [SEEDS]

Under `location`, the true error of the mean of n rows is 1 + χ²(1)/n.
"""

import math
import sys
import tempfile

import numpy as np
from scipy import stats

import cvdist
from cvdist.runner.child import Here
from cvdist.runner.trial import trial as trying
from tests import in_process
from tests.support import study

GOALS = {
    "risk_refit <= 1.0037": math.ceil(1 / 0.0037),
    "quantile(risk_refit, 0.8) <= 1.01": math.ceil(stats.chi2.ppf(0.8, 1) / 0.01),
}


def trial(goal, right, seeds):
    found = []
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            asked = study(seed, n=100, schemes=[], replications=100_000)
            table = cvdist.size(asked, f"{folder}/store", goal, precision=0.05, progress=False).table
            found.append(table[["n", "n_low", "n_high"]].to_numpy(float)[0])
    n, low, high = np.transpose(found)
    held = np.mean((low <= right) & (right <= high))
    print(
        f"{goal}: right {right}, mean {n.mean():.1f} ({low.mean():.1f} to {high.mean():.1f}), held {held:.1%}"
    )


if __name__ == "__main__":
    in_process.install()
    trying.Child = Here  # hundreds of searches need not each start a process to try the model
    for goal, right in GOALS.items():
        trial(goal, right, int(sys.argv[1]) if sys.argv[1:] else 100)
