"""Studies of a prediction model's true performance, beside the scikit-learn loop that a user would write."""

import time
import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import brier_score_loss, roc_auc_score
from threadpoolctl import threadpool_limits

import cvdist
from cvdist.learners.expressions import build
from cvdist.runner.executors.local import local_client
from tests.benchmarks.harness import cpu_seconds, report, scratch_store
from tests.models.rig import data_of, logistic
from tests.support import make_batch, study

N = 300
POPULATION = {"signal_inputs": 10, "prevalence": 0.2, "auc": 0.85}
METRICS = ["calibration_slope", "probability_error", "auc", "brier"]
NO_PENALTY = "LogisticRegression(C=np.inf)"
VALIDATION_ROWS = 10_000
TURNS = 2


class Work(NamedTuple):
    estimator: str
    replications: int  # of cvdist's shorter run
    target: float | None = None
    validates: bool = False  # whether the baseline does more than fit


SECTIONS = {
    "validation": [Work(NO_PENALTY, 1500, 30, validates=True)],
    "tuned": [Work("LogisticRegressionCV(cv=10)", 200, 50)],
    "shrinkage": [
        Work("FirthLogistic()", 1000),
        Work("ShrunkLogistic()", 1000),
        Work("ShrunkLogistic(method='bootstrap')", 30),
    ],
}


def their_replication(work, estimator, X, y, validation):
    """Fit, and score on validation rows that were drawn beforehand."""
    fitted = clone(estimator).fit(X, y)
    if not work.validates:
        return None
    inputs, outcomes, true = validation
    scores = fitted.decision_function(inputs)
    slope = build(NO_PENALTY).fit(scores[:, None], outcomes).coef_.item()
    p = expit(scores)
    return [slope, np.abs(p - true).mean(), roc_auc_score(outcomes, p), brier_score_loss(outcomes, p)]


def run(work, count, client):
    """Return the worker's CPU time, and the true values by (metric, replication)."""
    experiment = {"model": "logistic", "n": N, "params": POPULATION, "candidates": [work.estimator]}
    with scratch_store() as store:
        asked = study(**experiment, metrics=METRICS, schemes=[], replications=count)
        (start,) = client.run(time.process_time).values()
        cvdist.run(asked, store, client, progress=False)
        taken = sum(client.run(time.process_time).values()) - start
        return taken, cvdist.open(store)["e"].risk_refit.sel(metric=METRICS).squeeze().transpose(
            "metric", ...
        ).values


def measure(work, client):
    """Return cvdist's time for one more replication, and scikit-learn's least time on any data set."""
    model = logistic(**POPULATION)
    rows = model.source.fresh_rows(np.uint64(0), VALIDATION_ROWS)
    validation = (rows.table.X, rows.drawn.outcomes[0], rows.expected.probabilities[1])
    samples = zip(*data_of(model, make_batch(N, 0.5, replications=range(4))), strict=True)
    calls = [(work, build(work.estimator), X, y, validation) for X, y in samples]
    ours = run(work, len(calls), client)[1]  # which also compiles
    if work.validates:
        np.testing.assert_allclose(ours.T, [their_replication(*call) for call in calls], rtol=0.08)
    turns = [
        (
            run(work, work.replications, client)[0],
            run(work, 5 * work.replications, client)[0],
            min(cpu_seconds(their_replication, *call) for call in calls),
        )
        for _ in range(TURNS)
    ]
    short, long, theirs = np.min(turns, axis=0)
    return (long - short) / (4 * work.replications), theirs


def main(sections):
    warnings.simplefilter("ignore")
    with local_client(1, 1) as client, threadpool_limits(1):
        for work in (each for name in sections for each in SECTIONS[name]):
            ours, theirs = measure(work, client)
            goal = (f"at least {work.target}", theirs / ours >= work.target) if work.target else ()
            times = f"{ours * 1e6:,.0f} µs, {theirs * 1e3:,.1f} ms"
            report(f"{work.estimator}: {times}", f"{theirs / ours:,.1f}×", *goal)
