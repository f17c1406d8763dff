"""Several metrics from the same fits, through a store."""

import shutil
import sys
import tomllib
from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import max_error

import cvdist
from cvdist.runner.bundle import bundles_of
from cvdist.runner.jobs.frozen import Frozen
from cvdist.runner.jobs.profile import load_profile
from cvdist.runner.updating import commit
from cvdist.runner.work import find_work
from cvdist.runner.writing import run_bundle
from cvdist.store.lease import lease
from cvdist.study.load import load_study
from tests.runner.test_user_models import values
from tests.support import ROOT, assert_same_store, assert_same_summary, snapshot, study

pytestmark = pytest.mark.usefixtures("quick_trials")

# Each fit, and each call of a metric, leaves a line in the log once the store exists, and so after the trial.
CODE = """
import os
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

def note(word):
    if os.path.exists({store!r}):
        with open({store!r} + ".log", "a") as file:
            print(word, file=file)

class Mean(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        note("fit")
        self.mean_ = y.mean()
        return self
    def predict(self, X):
        return np.full(len(X), self.mean_)

estimator = Mean()

def worst(y, predicted):
    note("worst")
    return np.abs(y - predicted).max()

def offset(y, predicted):
    note("offset")
    return np.mean(y - predicted)
"""
REGRESSION = {"model": "linear", "n": 12, "gamma": 0.25, "schemes": "kfold", "block_size": 8}
REGRESSION |= {"params": {"weights": [1.0]}, "candidates": ["Ridge()"], "replications": 20}
CLASSES = REGRESSION | {
    "n": 24,
    "candidates": ["LogisticRegression()"],
    "params": {"weights": [1.0], "loss": "log"},
}


@pytest.fixture
def counting(tmp_path, store):
    """Makes studies whose estimator and metrics count their calls."""
    (tmp_path / "own.py").write_text(CODE.format(store=str(store)))

    def make(*names, **keys):
        metrics = [f"{tmp_path}/own.py:{name}" if name in ("worst", "offset") else name for name in names]
        own = {"candidates": [{"python": f"{tmp_path}/own.py:estimator"}], "metrics": metrics}
        return study(**REGRESSION | own | {"params": {"weights": [1.0], "risk_rows": 50}} | keys)

    def calls(extended=None):
        """Count the calls since the last count, or else those that the workers make for a larger study."""
        log = store.with_name(f"{store.name}.log")
        if extended:
            work = find_work(load_study(extended), store)
            log.unlink()
            with lease(store) as writer:
                commit(work, writer)
                for bundle in bundles_of(work.blocks):
                    run_bundle(bundle, writer)
        counts = Counter(log.read_text().split())
        log.unlink()
        return counts

    return make, calls


@pytest.mark.parametrize("where", ["run", "run_on_workers"])
def test_no_fit_is_added(where, request, counting, store):
    make, calls = counting
    run = request.getfixturevalue(where)
    run(make("worst"), store)
    alone = calls()
    shutil.rmtree(store)
    assert run(make("squared", "absolute", "worst", "offset"), store).complete
    together = calls()
    assert together["fit"] == alone["fit"] == 20 * (4 + 1) + 3  # each task has a reference fit, for the truth
    assert together["worst"] == together["offset"] == alone["worst"]


def test_adding_a_metric_scores_only_that_one_and_changes_no_stored_value(run, counting, store, tmp_path):
    make, calls = counting
    run(make("squared", "worst"), store)
    before = {path: state for path, state in snapshot(store).items() if "/c.0.0" in path or "blocks" in path}
    assert calls(make("squared", "worst", "offset")).keys() == {"fit", "offset"}
    assert run(make("squared", "worst", "offset"), store).complete
    assert before.items() <= snapshot(store).items()
    run(make("offset", "squared", "worst"), tmp_path / "fresh")
    assert_same_store(store, tmp_path / "fresh")
    assert cvdist.verify(store).ok


def test_metrics_and_schemes_at_different_stages_share_the_fits_that_they_lack(
    run, counting, store, tmp_path
):
    make, calls = counting
    run(make("worst", replications=10), store)
    whole = make("worst", "offset", schemes=["kfold", {"scheme": "holdout", "gamma": 0.5}])
    assert calls(whole)["fit"] == 20 * (4 + 1 + 1) + 4
    run(whole, tmp_path / "fresh")
    assert_same_store(store, tmp_path / "fresh")


def test_each_metric_has_the_values_that_it_has_alone(run, store, tmp_path):
    names = ["1-auc", "brier", "log"]
    keys = CLASSES | {"schemes": [{"scheme": "kfold", "stratify": True, "pool": True}]}
    run(study(**keys, metrics=names), store)
    for name in names:
        run(study(**keys, metrics=[name]), tmp_path / name)
        assert values(store).sel(metric=[name]).equals(values(tmp_path / name))
    assert cvdist.replay(
        store, at={"metric": "brier"}, replication=9, study=study(**keys, metrics=names)
    ).matches


def test_an_undefined_metric_is_missing_alone_and_counted(run, store, cli, caplog):
    """AUC is undefined on some folds of six rows, and on every fold of one."""
    result = run(
        study(**CLASSES | {"gamma": [0.25, "loo"], "replications": 120}, metrics=["1-auc", "brier"]), store
    )
    table = cvdist.summarize(store).table.set_index(["metric", "gamma"])
    assert result.complete
    assert table.loc["brier", "replications"].tolist() == [120, 120]
    lost = table.loc["1-auc", "failed"].tolist()
    assert lost[0] == 120 > lost[1] > 0
    assert result.failed == sum(lost)
    assert {each["at"]["metric"] for each in result.failures} == {"1-auc"}
    assert "auc is undefined" in cli("status", store)[1]


def test_status_gives_the_cause_for_each_metric(run, store, cli):
    run(
        study(
            **CLASSES | {"gamma": "loo", "replications": 30}, metrics=["auc", "brier", "calibration_slope"]
        ),
        store,
    )
    said = cli("status", store)[1]
    assert "auc is undefined" in said and "calibration_slope is undefined" in said


def test_a_metric_that_is_never_defined_does_not_stop_the_run(run, store):
    keys = CLASSES | {"gamma": "loo", "replications": 120}
    run(study(**keys, metrics=["brier"]), store)
    assert run(study(**keys, metrics=["1-auc", "brier"]), store).complete
    assert cvdist.summarize(store).table["failed"].tolist() == [120, 0]


def test_until_stops_each_metric_at_its_own_look(run, store, tmp_path):
    keys = REGRESSION | {
        "until": {"statistic": "estimate", "se": 0.012},
        "replications": 16_000,
        "block_size": 768,
    }
    asked = study(**keys, metrics=["absolute", "squared"])
    counts = [each["replications"] for each in run(asked, store).until]
    assert counts[0] == 1000 < counts[1]
    run(study(**keys, metrics=["squared"]), tmp_path / "alone")
    assert_same_summary(cvdist.summarize(store).table[1:], cvdist.summarize(tmp_path / "alone").table)
    assert cvdist.plan(asked).blocks == pytest.approx(cvdist.status(store).blocks_done, rel=0.5)


def test_plan_and_jobs_count_the_fits_once():
    cluster = tomllib.loads((ROOT / "deploy/profiles/slurm.toml").read_text()) | {"cores": 1}
    profile = load_profile(cluster)
    keys = REGRESSION | {"replications": 3000, "block_size": 1000}
    one = cvdist.plan(study(**keys, metrics=["squared"]))
    asked = study(**keys, metrics=["squared", "absolute", {"metric": "sklearn.metrics:max_error"}])
    three = cvdist.plan(asked, cluster=cluster)
    assert (three.cells, three.blocks, three.cluster.jobs) == (3, 9, 3)
    assert three.cpu_seconds == pytest.approx(one.cpu_seconds, rel=0.05)
    frozen = Frozen(None, None, profile, None, find_work(load_study(asked), None), "")
    assert [[block.index for block in frozen.share(job)] for job in range(3)] == [[0] * 3, [1] * 3, [2] * 3]


def test_reuse_takes_each_metric_by_its_meaning_and_show_gives_the_study(run, store, tmp_path):
    run(
        study(**REGRESSION, metrics=[{"metric": "absolute", "label": "mine"}, "sklearn.metrics:max_error"]),
        tmp_path / "old",
    )
    asked = study(**REGRESSION, metrics=["absolute", "squared"])
    left = find_work(load_study(asked), None, reuse=tmp_path / "old").as_if_reused().blocks
    assert {block.series.point["metric"] for block in left} == {"squared"}
    run(asked, store, reuse=tmp_path / "old")
    run(tomllib.loads(cvdist.show(store)), tmp_path / "shown")
    assert_same_store(store, tmp_path / "shown")


def test_a_function_of_scikit_learn_is_imported_and_not_copied_into_the_store(run, store):
    run(study(**REGRESSION, metrics=["sklearn.metrics:max_error"]), store)
    assert (store / "zarr.json").stat().st_size < 20_000
    assert sys.modules["sklearn.metrics"].max_error is max_error


def test_damage_to_one_metric_is_mended_alone(run, store):
    asked = study(**REGRESSION, metrics=["absolute", "squared"])
    run(asked, store)
    before = values(store)
    (store / "e/estimate/c.0.0.0.1.2").write_bytes(b"damaged")
    assert cvdist.verify(store).damaged == ["e/estimate/c.0.0.0.1.2"]
    assert cvdist.plan(asked, store).blocks == 1
    run(asked, store)
    assert values(store).equals(before)


def test_a_sampled_truth_of_one_metric_does_not_bear_on_another(run, counting, store):
    make, _ = counting
    run(make("worst", "squared", candidates=["Ridge()"], params={"weights": [1.0]}), store)
    table = cvdist.summarize(store).table.set_index("metric")
    assert np.isfinite(table.loc["squared", "mse_refit"])
    without_the_first = make("squared", candidates=["Ridge()"], params={"weights": [1.0]}, replications=24)
    assert run(without_the_first, store).complete


def test_the_default_learner_is_the_same_for_every_metric(run, store, tmp_path):
    def asking(*metrics):
        return study(model="linear", n=40, schemes=[], metrics=list(metrics), replications=3)

    both = tmp_path / "both"
    run(asking("calibration_slope", "auc"), both)
    assert cvdist.replay(both, replication=1, at={"metric": "calibration_slope"}).matches
    run(asking("calibration_slope"), store)
    with pytest.raises(cvdist.InputError, match="names no candidates"):
        run(asking("calibration_slope", "auc"), store)
    run(asking("calibration_slope", "auc"), tmp_path / "reused", reuse=[store])
    assert_same_summary(cvdist.summarize(tmp_path / "reused").table, cvdist.summarize(both).table)
    assert run(asking("calibration_slope", "r2"), store).complete
