"""Users' estimators in `cvdist.run`, beside the loop that they would write with scikit-learn."""

import time
import warnings
from typing import NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from threadpoolctl import threadpool_limits

import cvdist
from cvdist import streams
from cvdist.learners.expressions import build
from cvdist.learners.seeding import seeded_clone
from cvdist.runner.executors.local import local_client
from tests.benchmarks.harness import cpu_seconds, report, scratch_store
from tests.models.rig import (
    data_of,
    linear,
)
from tests.support import make_batch, study

SECONDS = 2.0  # of cvdist's work in the longer of two runs, if it just meets its target
TURNS = 4  # of which each side's quickest counts, since a virtual machine's speed drifts
NO_PENALTY = "LogisticRegression(C=np.inf)"
L1 = 'LogisticRegression(l1_ratio=1, solver="liblinear")'


class Work(NamedTuple):
    """10-fold on `linear`, where the first five of p inputs have the weight ½."""

    estimator: str
    target: float | None
    grid: dict | None = None
    n: int = 100
    p: int = 20
    risk_rows: int | None = None
    scheme: dict | None = None
    loss: str | None = None

    @property
    def params(self):
        given = {"risk_rows": self.risk_rows, "loss": self.loss}
        return {"weights": [0.5] * 5 + [0] * (self.p - 5)} | {k: v for k, v in given.items() if v}

    @property
    def experiment(self):
        candidate = {"estimator": self.estimator, "grid": self.grid} if self.grid else self.estimator
        schemes = [self.scheme or {"scheme": "kfold", "gamma": [0.1]}]
        return {
            "model": "linear",
            "n": self.n,
            "params": self.params,
            "candidates": [candidate],
            "schemes": schemes,
        }

    def __str__(self):
        name = self.estimator.replace("make_pipeline(StandardScaler(), ", "scaled ").replace("))", ")")
        size = f"n = {self.n:,}, p = {self.p:,}" * ((self.n, self.p) != (100, 20))
        details = ["20 penalties" * bool(self.grid), size, self.scheme and self.scheme["label"], self.loss]
        return ", ".join(filter(None, [name.removesuffix("()"), *details]))


def both(estimator, target, **options):
    return [
        Work(each, target, **options) for each in (estimator, f"make_pipeline(StandardScaler(), {estimator})")
    ]


def penalties(name, low, high):
    return {name: np.logspace(low, high, 20).tolist()}


BOOTSTRAP = {"scheme": "bootstrap", "resamples": 200, "label": "200 resamples"}
REPEATED = {"scheme": "kfold", "repeats": 10, "gamma": [0.1], "label": "10×10-fold"}
SECTIONS = {
    "ridge": [w for each in ("LinearRegression()", "Ridge()", "RidgeClassifier()") for w in both(each, 200)],
    "lasso": [*both("Lasso(0.1)", 150), *both("ElasticNet(0.1)", 150)],
    "lda": both("LinearDiscriminantAnalysis()", 100),
    "logistic": [
        *both("LogisticRegression()", 50),
        Work(L1, None),
        Work(NO_PENALTY, None, n=300),
        *(Work("LogisticRegression()", None, loss=each) for each in ("log", "1-auc")),
    ],
    "neighbours": [
        w
        for each in ("KNeighborsRegressor()", "KNeighborsClassifier()")
        for w in both(each, 30, risk_rows=1000)
    ],
    "grids": [
        Work("Ridge()", 500, penalties("alpha", -2, 3)),
        Work("Lasso()", 300, penalties("alpha", -3, 0)),
        Work("LogisticRegression()", 100, penalties("C", -3, 2)),
    ],
    "trees": [
        Work("DecisionTreeClassifier()", 50, risk_rows=1000),
        Work("DecisionTreeRegressor()", 50, risk_rows=1000),
        Work("RandomForestClassifier()", 60, risk_rows=1000),
        Work("RandomForestClassifier()", 20, n=500, risk_rows=1000),
        Work("RandomForestRegressor()", 20, risk_rows=1000),
        Work("GradientBoostingClassifier()", 50, risk_rows=1000),
        Work("GradientBoostingRegressor()", 50, risk_rows=1000),
        Work("HistGradientBoostingClassifier()", 20, risk_rows=1000),
        Work("HistGradientBoostingRegressor()", 20, risk_rows=1000),
    ],
    "default_truth": [
        Work(f"{name}Classifier()", None)
        for name in ("DecisionTree", "RandomForest", "GradientBoosting", "HistGradientBoosting", "KNeighbors")
    ],
    "other": [Work("ExtraTreeRegressor(max_depth=2)", 1.7, risk_rows=100)],
    "large": [Work("LogisticRegression()", 12, n=1000, p=50), Work("Lasso(0.1)", 10, n=90, p=1000)],
    "schemes": [Work("LinearRegression()", 100, scheme=each) for each in (BOOTSTRAP, REPEATED)],
}
SCORING = {"log": "neg_log_loss", "1-auc": "roc_auc"}


def their_estimate(work, X, y, key=0):
    estimator = seeded_clone(build(work.estimator), streams.generator(np.uint64(key)))
    rng = np.random.default_rng(0)
    scoring = SCORING.get(work.loss, "accuracy" if is_classifier(estimator) else "neg_mean_squared_error")
    if work.scheme == BOOTSTRAP:
        resamples = rng.integers(work.n, size=(200, work.n))
        cv = [(rows, np.setdiff1d(np.arange(work.n), rows)) for rows in resamples]
    elif work.scheme == REPEATED:
        cv = [split for seed in range(10) for split in KFold(10, shuffle=True, random_state=seed).split(X)]
    else:
        cv = KFold(10)
    if work.grid:
        score = GridSearchCV(estimator, work.grid, scoring=scoring, cv=cv, refit=False).fit(X, y).best_score_
    else:
        score = cross_val_score(estimator, X, y, scoring=scoring, cv=cv).mean()
    return (not scoring.startswith("neg_")) - score


def run(work, count, client):
    """The worker's CPU time in a run, and the estimates. The client adds about 5 ms a block."""
    with scratch_store() as store:
        asked = study(**work.experiment, replications=count)
        (start,) = client.run(time.process_time).values()
        cvdist.run(asked, store, client, progress=False)
        taken = sum(client.run(time.process_time).values()) - start
        return taken, cvdist.open(store)["e"].estimate.values.ravel()


def measure(work, client):
    """scikit-learn's least time on any data set, and cvdist's mean, as the slope between two runs."""
    model = linear(**work.params, candidates=[work.estimator])
    batch = make_batch(work.n, 0.5, replications=range(16))
    data = [*zip(*data_of(model, batch), batch.keys("fit"), strict=True)]
    each = cpu_seconds(their_estimate, work, *data[0])
    data = data[: int(np.clip(0.25 / each, 1, 16))]
    estimates = run(work, len(data), client)[1]  # which also compiles
    if not work.scheme:  # whose splits are random
        theirs = [their_estimate(work, *one) for one in data]
        assert np.nanmedian(np.abs(estimates / theirs - 1)) < 0.02, (estimates, theirs)
    few = max(int(SECONDS / 5 / each * (work.target or 50)), 8)
    turns = [
        (
            run(work, few, client)[0],
            run(work, 5 * few, client)[0],
            min(cpu_seconds(their_estimate, work, *one) for one in data),
        )
        for _ in range(TURNS)
    ]
    short, long, theirs = np.min(turns, axis=0)
    return (long - short) / (4 * few), theirs


def main(sections):
    warnings.simplefilter("ignore")
    with local_client(1, 1) as client, threadpool_limits(1):
        for work in (each for name in sections for each in SECTIONS[name]):
            ours, theirs = measure(work, client)
            goal = (f"at least {work.target}", theirs / ours >= work.target) if work.target else ()
            report(f"{work}: {ours * 1e6:,.0f} µs, {theirs * 1e3:,.1f} ms", f"{theirs / ours:,.1f}×", *goal)
