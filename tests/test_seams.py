"""A new source, learner, metric, scheme, output or statistic is one entry in one table."""

from dataclasses import dataclass

import numpy as np
import pytest

import cvdist
from cvdist import words
from cvdist.learners.registry import LEARNERS
from cvdist.metrics.registry import METRICS
from cvdist.runner.updating import commit
from cvdist.runner.work import find_work
from cvdist.schemes.data import Splits
from cvdist.schemes.registry import SCHEMES, Scheme
from cvdist.schemes.splitting import Splitting
from cvdist.simulation.outputs import OUTPUTS, Output
from cvdist.sources.registry import SOURCES
from cvdist.statistics.definitions import STATISTICS, Statistic
from cvdist.store.lease import lease
from cvdist.study.load import load_study
from tests.support import ROOT, run_block, study
from tests.toys.metric import Quartic


@dataclass(frozen=True)
class Head(Splitting):
    """Tests on the first rows."""

    kind = "head"

    def rows(self, data):
        rows = np.arange(self.n)[None, None]
        yield Splits(rows[..., self.size :], rows[..., : self.size])


def run_here(asked, store):
    """Workers would not have the toys."""
    work = find_work(load_study(asked), store)
    with lease(store) as writer:
        commit(work, writer)
        for block in work.blocks:
            run_block(block, writer)


def test_a_toy_of_each_reaches_the_store_the_summary_and_a_plot(monkeypatch, store, cli):
    head = Scheme(lambda gamma, n, permutations, gap: Head(n, int(gamma * n), 1))
    excess = Output(lambda sheet: sheet.risk - 1)
    cubed = Statistic("mse", term=lambda of: of["excess"] ** 3, needs=("excess",))
    monkeypatch.setitem(SCHEMES, "head", head)
    monkeypatch.setitem(OUTPUTS, "excess", excess)
    monkeypatch.setitem(STATISTICS, "cubed", cubed)
    monkeypatch.setitem(words.STATISTICS, "cubed", words.Wording("Cubed excess", "A toy."))
    run_here(study(schemes=["head", "kfold"], gamma=[0.25, 0.5], replications=20_000), store)

    cube, summary = cvdist.open(store)["e"].to_dataset().compute(scheduler="sync"), cvdist.summarize(store)
    assert cube["excess"].equals(cube["risk"] - 1)
    rows = summary.table.query("scheme == 'head'")
    exact = 15 / np.array([6, 4]) ** 3  # the excess is the square of a mean of 6 or 4 normal rows
    assert (np.abs(rows["cubed"] - exact) < 4 * rows["cubed_se"]).all()
    assert "cubed" in cli("summary", store, "--format", "csv")[1].splitlines()[0].split(",")
    axes = cvdist.plots.figure(cvdist.plots.curves(summary, "cubed", backend="matplotlib")).axes[0]
    assert "Cubed excess" in axes.get_ylabel()
    assert any(np.array_equal(line.get_ydata(), rows["cubed"]) for line in axes.lines)
    assert cvdist.verify(store).ok


def test_a_store_without_a_statistics_sums_leaves_it_empty(monkeypatch, store):
    run_here(study(gamma=0.5), store)
    monkeypatch.setitem(STATISTICS, "twice", Statistic("mse", term=lambda of: 2 * of["risk"]))
    assert cvdist.summarize(store).table["twice"].isna().all()
    run_here(study(gamma=0.5, n=[8, 10]), store)
    table = cvdist.summarize(store).table.query("n == 10")
    assert table["twice"].tolist() == pytest.approx((2 * table["risk"]).tolist())


@pytest.fixture
def toys(monkeypatch, quick_trials):
    """Each is one file in `toys`, and this line of a registry."""
    monkeypatch.setitem(SOURCES, "ring", "tests.toys.source:Ring")
    monkeypatch.setitem(LEARNERS, "median", "tests.toys.learner:Median")
    monkeypatch.setitem(METRICS, "quartic", Quartic)


def summary_of(run, store, **keys):
    small = {"n": 60, "gamma": 0.5, "replications": 3, "params": {"risk_rows": 200}}
    assert not run(study(**small | keys), store).failed
    table = cvdist.summarize(store).table
    assert table[["estimate", "risk", "risk_refit"]].notna().all(axis=None)
    return table


def test_the_toy_source_learner_and_metric_give_the_plain_loops_numbers(toys, run, store, cli):
    summary_of(run, store, model="ring", candidates=["median"], metrics=["quartic"], schemes="holdout")
    replayed = cvdist.replay(store, replication=1)
    assert replayed.matches
    assert replayed.recomputed["estimate"] == np.mean((replayed.y[30:] - np.median(replayed.y[:30])) ** 4)
    assert Quartic.words in cli("summary", store)[1].lower()


@pytest.mark.parametrize(
    ("candidates", "classes"),
    [(["median", "full", "Ridge()", "SVR()"], False), (["LogisticRegression()", "GaussianNB()"], True)],
)
def test_the_toy_source_takes_other_learners_and_every_metric(toys, run, store, candidates, classes):
    suited = [name for name, each in METRICS.items() if each.for_classes == classes or each.for_regression]
    suited = [
        name for name in suited if name != "probability_error" and (classes or name != "calibration_slope")
    ]
    schemes = [{"scheme": "kfold", "stratify": True}, {"scheme": "optimism", "resamples": 2}]
    table = summary_of(run, store, model="ring", candidates=candidates, metrics=suited, schemes=schemes)
    assert set(table["metric"]) == set(suited)


@pytest.mark.parametrize("source", ["location", "ar", "henon", "linear", "friedman", "table", "population"])
def test_the_toy_learner_and_metric_take_every_source_of_regressions(toys, run, store, source):
    params = {"loss": "quartic", "risk_rows": 200}
    if source in ("table", "population"):
        params |= {"path": str(ROOT / "tests/fixtures/golden/table.csv"), "target": "y"}
    keys = {
        "candidates": ["pruned", "median"],
        "inner": {"scheme": "holdout", "gamma": 0.5},
        "params": params,
    }
    summary_of(run, store, model=source, metrics=["quartic", "r2"], schemes="kfold", **keys)


def test_the_toy_learner_has_the_exact_truth_and_the_toy_metric_a_sampled_one(toys, run, store):
    keys = {"candidates": ["median"], "metrics": ["squared", "quartic"], "schemes": "holdout", "params": {}}
    summary_of(run, store, model="location", **keys)
    cube = cvdist.open(store)["e"].to_dataset().compute(scheduler="sync").squeeze()
    bias = np.median(cvdist.replay(store, replication=0, at={"metric": "squared"}).y)
    exact, sampled = (cube.sel(metric=name).isel(replication=0) for name in ("squared", "quartic"))
    assert exact.risk_refit == pytest.approx(1 + bias**2)
    assert abs(sampled.risk_refit - (3 + 6 * bias**2 + bias**4)) < 4 * np.sqrt(sampled.risk_variance)
