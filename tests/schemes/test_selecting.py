"""The one-standard-error rule, against the rule written out for each replication."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import cvdist
from cvdist.models.reports import Report
from cvdist.simulation.fitter import Fitter
from cvdist.simulation.simulate import simulate
from tests.models.rig import as_model, linear, simulated
from tests.schemes.rig import Line, batch_of, drawn
from tests.support import study

SIZES = (0, 1, 2, 3)


def by_both_rules(own, batch):
    model = as_model(own)
    model.asked = [Report(0, "min"), Report(0, "1se")]
    return [result.outcomes for result in simulate(model, batch)]


def chosen(X, y, splits):
    """By the lowest estimate, and by the one-standard-error rule."""
    line = Line()
    scores = np.array(
        [[line.loss(line.fit(X[a], y[a], size), X[b], y[b]).mean() for a, b in splits] for size in SIZES]
    )
    means = scores.mean(axis=1)
    best = means.argmin()
    return best, np.flatnonzero(means <= means[best] + stats.sem(scores[best]))[0]


def test_it_takes_the_simplest_within_the_error_of_the_lowest():
    batch = batch_of(20, "kfold", 0.25, range(20))
    both, alone = Line(SIZES), Line(SIZES)
    lowest, simplest = by_both_rules(both, batch)
    for r in range(20):
        X, y, _, splits = drawn(Line(), replace(batch, replications=range(r, r + 1)))
        assert (lowest.selected[0, r], simplest.selected[0, r]) == chosen(X, y, splits)
        assert simplest.risk_refit[0, r] == both.risk(Line().fit(X, y, SIZES[simplest.selected[0, r]]))
    assert (simplest.selected < lowest.selected).any()
    assert np.array_equal(simulated(alone, batch).outcomes.estimate, lowest.estimate)
    assert both.fits == alone.fits


def test_inner_applies_each_rule_to_the_same_inner_fits():
    batch = batch_of(20, "holdout", 0.2, range(20), inner={"scheme": "kfold", "folds": 4})
    both, alone, line = Line(SIZES), Line(SIZES), Line()
    found = by_both_rules(both, batch)
    second_refits = 0
    for r in range(20):
        X, y, _, _ = drawn(line, replace(batch, replications=range(r, r + 1)))
        choices = {}
        for n in (16, 20):
            folds = np.split(np.arange(n), 4)
            choices[n] = chosen(X, y, [(np.setdiff1d(np.arange(n), fold), fold) for fold in folds])
            second_refits += len(set(choices[n])) - 1
        for outcomes, within, final in zip(found, choices[16], choices[20], strict=True):
            estimate = line.loss(line.fit(X[:16], y[:16], SIZES[within]), X[16:], y[16:]).mean()
            assert (outcomes.estimate[0, r], outcomes.selected[0, r]) == pytest.approx((estimate, final))
    simulated(alone, batch)
    assert both.fits - alone.fits == second_refits > 0


@pytest.mark.parametrize("inner", [None, {"scheme": "kfold", "folds": 3}])
def test_it_is_a_dimension_of_a_study_beside_the_metrics(run, store, tmp_path, quick_trials, inner):
    keys = {"model": "linear", "n": 24, "folds": 4, "schemes": "kfold", "replications": 30}
    keys |= {"candidates": ["nested"], "params": {"weights": [1, 0.3, 0.2]}, "metrics": ["rmse", "r2"]}
    keys |= {"inner": inner} if inner else {}
    run(study(**keys, select="1se"), store)
    run(study(**keys, sweep={"select": ["min", "1se"]}), store)
    run(study(**keys, select="min"), tmp_path / "plain")
    cube, plain = (cvdist.open(each)["e"].to_dataset().squeeze() for each in (store, tmp_path / "plain"))
    for name in ("estimate", "risk_refit", "selected"):
        np.testing.assert_allclose(cube[name].sel(select="min"), plain[name])
    gap = (cube.selected.sel(select="min") - cube.selected.sel(select="1se")).values
    assert gap.min() == 0 < gap.max()
    assert cvdist.replay(store, at={"select": "1se", "metric": "r2"}, replication=3).matches
    cvdist.show(store, tmp_path / "shown")
    assert cvdist.plan(tmp_path / "shown/study.toml", store).blocks == 0


def test_a_run_fits_once_for_both_rules(run, tmp_path, quick_trials, monkeypatch):
    def sets_fitted(select):
        sizes.clear()
        keys = {"candidates": ["pruned", "full"], "schemes": "kfold", "folds": 4, "replications": 500}
        run(study(**keys, select=select), tmp_path / str(len(select)))
        return sum(sizes)

    def counted(fitter, request):
        sizes.append(request.training.shape[0] * request.training.shape[1])
        return predict(fitter, request)

    sizes, predict = [], Fitter.predict
    monkeypatch.setattr(Fitter, "predict", counted)
    assert 2500 <= sets_fitted(["1se"]) <= sets_fitted(["min", "1se"]) < 2600


@pytest.mark.parametrize(
    ("outer", "inner", "advice"),
    [
        ({"scheme": "kfold", "stratify": True}, None, "Give the scheme pool = true"),
        ({"scheme": "holdout", "stratify": True}, None, "lacks a class.\n"),
        ({"scheme": "kfold", "gamma": "loo"}, None, "Give the scheme pool = true, or"),
        ({"scheme": "kfold", "pool": True, "interval": "splits"}, None, "each fold's own score"),
        ("rolling", None, "lacks a class.\n"),
        ({"scheme": "kfold", "stratify": True, "pool": True}, "holdout", "class. Give inner stratify = true"),
    ],
)
def test_a_scheme_is_advised_only_the_options_that_it_lacks(outer, inner, advice):
    model = linear([1.0], intercept=-1.5, loss="1-auc", candidates=["LogisticRegression()"])
    tracebacks = simulated(model, batch_of(30, [outer], 0.1, range(8), inner=inner)).tracebacks
    assert any(advice in text for text in tracebacks.values())


@pytest.mark.parametrize(("penalties", "is_warned"), [([0.1, 1], True), ([1, 0.1], False)])
def test_a_grid_that_is_not_simplest_first_is_warned_of(penalties, is_warned, caplog, quick_trials):
    candidates = [{"estimator": "Ridge()", "grid": {"alpha": penalties}}]
    keys = {"model": "linear", "n": 20, "schemes": "kfold", "folds": 5, "select": "1se"}
    cvdist.plan({"replications": 2, "experiments": {"e": keys | {"candidates": candidates}}})
    assert ("the grid of alpha does not go from the simplest" in caplog.text) == is_warned
