"""cvdist's forests and boosting beside other libraries', and its two engines beside each other on large data.

A peer that is not installed is skipped: ranger for the `Rscript` on the PATH, `lightgbm` and `ydf`.
"""

import importlib.util
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from cvdist.simulation.scores import score_plainly
from cvdist.simulation.simulate import simulate
from tests.benchmarks.harness import at_least, cpu_seconds, report
from tests.models.rig import draw, linear
from tests.support import make_batch

SECTIONS = ("peers", "sizes")
TRUTH_ROWS = 1000
FOREST = "RandomForestClassifier()"
BOOSTING = "GradientBoostingClassifier()"
HISTOGRAM = "HistGradientBoostingClassifier()"

RANGER = """
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[1], header = FALSE)
n <- as.integer(arguments[2])
X <- as.matrix(data[-1])
y <- factor(data[[1]])
work <- function() for (fold in 0:10) {
  kept <- which((seq_len(n) - 1) %% 10 != fold)
  fit <- ranger::ranger(x = X[kept, ], y = y[kept], num.trees = 100, num.threads = 1, oob.error = FALSE)
  predict(fit, X[-kept, ], num.threads = 1)
}
cat(min(replicate(2, sum(system.time(work())[1:2]))))
"""

# Ensembles have few trees here, which costs cvdist more than scikit-learn: its ranking is shared among fewer.
LARGE = [
    "Ridge()",
    "Lasso(0.01)",
    "LinearDiscriminantAnalysis()",
    "LogisticRegression()",
    "KNeighborsRegressor()",
    "DecisionTreeRegressor()",
    "RandomForestClassifier(5)",
    "GradientBoostingRegressor(n_estimators=3)",
    "HistGradientBoostingRegressor(max_iter=3)",
]
SIZES = [(1000, 20), (10_000, 20), (100, 200), (100, 1000), (1000, 200)]


def model_of(estimator, p=20):
    return linear([0.5] * 5 + [0] * (p - 5), candidates=[estimator], risk_rows=TRUTH_ROWS)


def least_seconds(action, *arguments):
    return min(cpu_seconds(action, *arguments) for _ in range(2))


def eleven_fits(fit_and_predict, X, y, n):
    """Fit ten folds and all n rows, and predict each one's test rows and the truth's."""
    for fold in range(11):
        is_kept = (np.arange(len(y)) < n) & (np.arange(len(y)) % 10 != fold)
        fit_and_predict(X[is_kept], y[is_kept], X[~is_kept])


def lightgbm_seconds(estimator, X, y, n):
    import lightgbm

    options = {"objective": "binary", "num_threads": 1, "verbose": -1}
    if estimator == BOOSTING:
        options |= {"max_depth": 3, "num_leaves": 8, "min_data_in_leaf": 1, "min_data_in_bin": 1}

    def fit_and_predict(X, y, new):
        lightgbm.train(options, lightgbm.Dataset(X, y), 100).predict(new, num_threads=1)

    return least_seconds(eleven_fits, fit_and_predict, X, y, n)


def ydf_seconds(estimator, X, y, n):
    import ydf

    ydf.verbose(0)
    options = {"label": "y", "num_trees": 100, "num_threads": 1, "min_examples": 1}
    if estimator == FOREST:
        learner = ydf.RandomForestLearner(**options, max_depth=-1, compute_oob_performances=False)
    else:  # it counts the root as a level
        learner = ydf.GradientBoostedTreesLearner(**options, max_depth=4, validation_ratio=0.0)

    def fit_and_predict(X, y, new):
        learner.train({"x": X, "y": y.astype(int)}).predict({"x": new}, num_threads=1)

    return least_seconds(eleven_fits, fit_and_predict, X, y, n)


def ranger_seconds(estimator, X, y, n):
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "time.R")
        script.write_text(RANGER)
        np.savetxt(Path(folder, "data.csv"), np.column_stack((y, X)), delimiter=",")
        return float(subprocess.check_output(["Rscript", script, Path(folder, "data.csv"), str(n)]))


def is_installed(peer):
    if peer != "ranger":
        return importlib.util.find_spec(peer.lower()) is not None
    probe = ["Rscript", "-e", "library(ranger)"]
    return bool(shutil.which("Rscript")) and not subprocess.run(probe, capture_output=True).returncode


PEERS = [
    (FOREST, "ranger", ranger_seconds),
    (FOREST, "YDF", ydf_seconds),
    (BOOSTING, "YDF", ydf_seconds),
    (BOOSTING, "LightGBM", lightgbm_seconds),
    (HISTOGRAM, "LightGBM", lightgbm_seconds),
]


def peers():
    for estimator, peer, their_seconds in PEERS:
        if not is_installed(peer):
            report(f"{peer} is not installed", "")
            continue
        model = model_of(estimator)
        for n in (100, 1000):
            batch = make_batch(n, 0.1, "kfold", range(2))
            ours = least_seconds(simulate, model, batch) / len(batch)
            drawn = draw(model, n + TRUTH_ROWS)
            theirs = their_seconds(estimator, drawn.X, drawn.y, n)
            at_least(
                f"{estimator}, n = {n:,}: {ours * 1e3:,.0f} ms, {peer} {theirs * 1e3:,.0f}", theirs / ours, 1
            )


def sizes():
    for estimator in LARGE:
        simulate(model_of(estimator), make_batch(1000, 0.5, "kfold", range(1)))  # which compiles
        for n, p in SIZES:
            model = model_of(estimator, p)
            batch = make_batch(n, 0.1, "kfold", range(1))
            ratios = [
                cpu_seconds(score_plainly, model, batch) / cpu_seconds(simulate, model, batch)
                for _ in range(5)
            ]
            at_least(f"{estimator}, n = {n:,}, p = {p:,}", np.median(ratios), 1)


def main(sections):
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for name in sections:
            {"peers": peers, "sizes": sizes}[name]()
