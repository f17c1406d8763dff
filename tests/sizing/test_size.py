"""`cvdist size`, against the location model's closed form: the true error is 1 + χ²(1)/n, times sigma²."""

import json
import math

import numpy as np
import pandas as pd
import pytest
import tomlkit
from scipy import stats

import cvdist
from tests.support import snapshot, study

pytestmark = pytest.mark.usefixtures("quick_trials")

GOAL = "quantile(risk_refit, 0.9) <= 1.05"


def rows_needed(sigma=1.0):
    return math.ceil(stats.chi2.ppf(0.9, 1) / (1.05 / sigma**2 - 1))


def sized(store, goal=GOAL, keys=None, **options):
    asked = study(**{"n": 20, "schemes": [], "replications": 20_000} | (keys or {}))
    return cvdist.size(asked, store, goal, progress=False, **{"precision": 0.05} | options)


@pytest.mark.slow
def test_each_swept_point_gets_its_n_and_a_second_search_computes_nothing(store, cli, tmp_path):
    asked = study(n=20, schemes=[], sweep={"sigma": [1.0, 0.95, 1.1]})
    del asked["experiments"]["e"]["replications"]
    (tmp_path / "study.toml").write_text(tomlkit.dumps(asked))
    arguments = ["size", tmp_path / "study.toml", "-o", store, "--goal", GOAL, "--precision", 0.05]
    status, output, errors = cli(*arguments, "--format", "json")
    assert status == 0, errors
    *found, never = json.loads(output)
    for each in found:
        assert each["n_low"] <= rows_needed(each["sigma"]) <= each["n_high"] <= each["n_low"] * 1.11
    assert (never["n"], never["outcome"]) == (None, "levels off")
    assert cvdist.status(store).complete

    before = snapshot(store)
    _, text, _ = cli(*arguments, "--plot", tmp_path / "curve.svg")
    assert f"{found[0]['n_low']} to {found[0]['n_high']}" in text
    assert "No n meets the goal" in text
    assert snapshot(store) == before
    assert "Goal" in (tmp_path / "curve.svg").read_text("utf-8")


def test_a_search_that_was_cut_off_comes_to_the_same_answer(store, tmp_path):
    whole = sized(store).table
    assert whole["n_low"][0] <= rows_needed() <= whole["n_high"][0]
    marks = sorted(store.glob("_ledger/blocks/e/*"))
    for mark in marks[::2]:
        mark.unlink()
    pd.testing.assert_frame_equal(sized(store).table, whole)


@pytest.mark.slow
def test_each_scheme_is_sized_for_the_error_of_its_estimate(store, tmp_path):
    keys = {"schemes": [{"scheme": "holdout", "gamma": 0.5}, {"scheme": "kfold", "gamma": "loo"}]}
    holdout, loo = sized(store, "rmse < 0.15", keys, plot=tmp_path / "a.svg").table["n"]
    assert (tmp_path / "a.svg").read_text("utf-8").count("Goal") == 2
    assert holdout == pytest.approx(4 / 0.15**2, rel=0.1)  # a mean of m squared normals has the variance 2/m
    assert loo == pytest.approx(2 / 0.15**2, rel=0.1)


def test_the_metric_is_picked_and_the_events_are_counted(store):
    keys = {"model": "linear", "n": 100, "candidates": ["LogisticRegression()"], "replications": 200}
    keys["metrics"] = ["auc", "brier"]
    with pytest.raises(cvdist.InputError, match="--metric: auc, brier"):
        sized(store, "risk_refit > 0.8", keys)
    (answer,) = sized(store, "risk_refit > 0.85", keys, metric="AUC").table.to_dict("records")
    assert answer["metric"] == "auc"
    assert answer["events"] == pytest.approx(answer["n"] / 2, abs=1)


def test_the_events_are_of_the_class_that_a_metric_names(store):
    keys = {"model": "logistic", "n": 60, "params": {"prevalence": 0.8}, "replications": 200}
    keys["metrics"] = ["auc", {"metric": "sensitivity", "positive": 0}]
    (answer,) = sized(store, "risk_refit > 0.82", keys, metric="auc").table.to_dict("records")
    assert answer["events"] == round(0.2 * answer["n"])


def test_a_table_that_is_too_small_says_so(store, tmp_path):
    values = np.random.default_rng(0).standard_normal((80, 3))
    pd.DataFrame(values, columns=["a", "b", "y"]).to_csv(tmp_path / "t.csv", index=False)
    keys = {"model": "table", "params": {"path": tmp_path / "t.csv", "target": "y"}}
    (answer,) = sized(store, "risk_refit < 0.1", keys).table.to_dict("records")
    assert answer["outcome"] == "cannot be judged"
    assert "only 80 rows" in answer["remark"]


@pytest.mark.parametrize(
    ("goal", "keys", "options", "message"),
    [
        (GOAL, {"keep": "summary"}, {}, 'keep = "replications"'),
        (GOAL, {"schemes": "kfold", "gamma": "all"}, {}, "List the ratios"),
        (GOAL, {}, {"metric": "auc"}, "lists no metrics"),
        (GOAL, {}, {"precision": 2}, "between 0 and 1"),
        (GOAL, {}, {"plot": "curve.doc"}, r"\.png"),
        ("rmse < 1", {}, {}, "only a true value"),
        ("median(AUC) > 0.8", {}, {}, "'AUC' is a metric.*risk_refit"),
        ("rmsee < 1", {}, {}, "Did you mean 'rmse'"),
    ],
)
def test_a_question_without_an_answer_is_refused_before_any_work(store, goal, keys, options, message):
    with pytest.raises(cvdist.InputError, match=message):
        sized(store, goal, keys, **options)
    assert not store.exists()
