"""Stopping at a precision."""

import tomllib

import numpy as np
import pytest

import cvdist
from cvdist import InputError
from cvdist.runner.updating import Reviewer, commit
from cvdist.runner.work import find_work
from cvdist.store.lease import lease
from cvdist.study.load import load_study
from tests.runner.test_user_models import FIT, model, values  # noqa: F401
from tests.support import assert_same_store, assert_same_summary, run_block, snapshot, study

SWEPT = {"gamma": [0.25, 0.5], "schemes": "holdout", "sweep": {"sigma": [1, 2, 3]}}


def until(se=0.1, **keys):
    rule = {"statistic": "estimate", "se": se}
    return study(**SWEPT | {"replications": 100_000, "until": rule} | keys)


def counts(store):
    return cvdist.summarize(store).table.groupby("sigma")["replications"].max().tolist()


@pytest.fixture(scope="module")
def stopped(run, tmp_path_factory):
    store = tmp_path_factory.mktemp("until") / "store"
    assert run(until(block_size=768), store).complete
    return store


def test_each_series_stops_at_its_first_precise_look_and_equals_a_fixed_run(run, stopped, tmp_path):
    table, cube = cvdist.summarize(stopped).table, values(stopped)
    assert counts(stopped) == [1000, 4000, 16_000]
    assert (table["estimate_se"] <= 0.1).all()
    for sigma, count in zip([1, 2, 3], counts(stopped), strict=True):
        run(
            study(**SWEPT | {"sweep": {"sigma": [sigma]}}, replications=count), fixed := tmp_path / str(sigma)
        )
        assert_same_summary(table[table["sigma"] == sigma], cvdist.summarize(fixed).table)
        own = cube.sel(sigma=[sigma])
        assert own.isel(replication=slice(count)).equals(values(fixed))
        assert own.estimate.isel(replication=slice(count, None)).isnull().all()
        half = own.estimate.isel(replication=slice(count // 2))
        assert count == 1000 or (half.std("replication") / np.sqrt(count / 2)).max() > 0.1
    assert cvdist.verify(stopped).ok


def test_it_survives_a_stop_at_any_block_and_a_tighter_target(run, stopped, store):
    run(until(se=0.2, block_size=3000), store)
    assert counts(store) == [1000, 1000, 4000]
    for _ in range(3):  # each time, one block is done and no look follows
        work = find_work(load_study(until(block_size=3000)), store)
        with lease(store) as writer:
            commit(work, writer)
            run_block([*work.blocks, *Reviewer(work, writer).review().further][0], writer)
        assert not cvdist.status(store).complete
    assert run(until(block_size=3000), store).complete
    assert_same_store(store, stopped)
    before = snapshot(store)
    run(until(block_size=3000), store)
    assert snapshot(store) == before


def test_the_cap_is_flagged_and_can_be_raised(run, stopped, store, cli):
    run(until(replications=5000, keep="summary"), store)
    assert ["capped" in each for each in cvdist.summarize(store).table["flags"]] == [False] * 4 + [True] * 2
    assert [each["state"] for each in cvdist.status(store).until] == ["met", "met", "capped"]
    assert "cap" in cli("status", store)[1]
    run(until(keep="summary"), store)
    assert_same_summary(*(cvdist.summarize(each).table for each in (store, stopped)))


def test_plan_gives_the_cap_and_an_estimate():
    plan = cvdist.plan(until(replications=10**7, block_size=1000))
    assert 15 <= plan.blocks <= 45  # the run takes 21
    assert plan.cap_cpu_seconds > 10 * plan.cpu_seconds


def test_an_optimum_is_settled_sooner_where_the_curve_is_steep(run, store):
    keys = {"n": [20], "schemes": "holdout", "replications": 10**6, "until": {"optimum": "mse"}}
    asked = study(gamma=[0.1, 0.6], **keys)
    asked["experiments"]["flat"] = asked["experiments"]["e"] | {"gamma": [0.5, 0.6, 0.7, 0.8]}
    run(asked, store)
    reached = cvdist.summarize(store).table.groupby("experiment")["replications"].max()
    assert 1000 == reached["e"] < reached["flat"] < 10**6


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"statistic": "coverage", "se": 0.01}, "no coverage without an interval"),
        ({"statistic": "msee", "se": 0.01}, "Did you mean 'mse'"),
        ({"statistic": "mse"}, "do not make one rule"),
        ({"optimum": "width"}, "without an interval"),
    ],
)
def test_a_rule_that_cannot_be_met_is_refused(run, store, rule, message):
    with pytest.raises(InputError, match=message):
        run(study(until=rule), store)
    assert not store.exists()


@pytest.mark.usefixtures("quick_trials")
def test_a_cell_that_always_fails_ends_the_series_at_the_first_look(run, model, store, caplog):  # noqa: F811
    run(until(model=model(FIT, f"        if len(y) == 4: 1 / 0\n{FIT}"), sweep={}), store)
    assert "every replication of holdout at gamma = 1/2 fails" in caplog.text
    assert cvdist.summarize(store).table["replications"].tolist() == [1000, 0]
    assert "unmet" in cvdist.summarize(store).table["flags"][0]


def test_a_rule_that_a_fixed_run_has_met_adds_nothing_and_show_gives_the_store(run, store, tmp_path):
    keys = {"se": 0.03, "sweep": {"sigma": [1]}}
    run(until(**keys), tmp_path / "alone")
    assert counts(tmp_path / "alone") == [2000]
    run(study(**SWEPT | {"sweep": {"sigma": [1]}}, replications=3000), store)
    before = snapshot(store / "_ledger/blocks")
    assert cvdist.plan(until(**keys), store).blocks == 0
    assert run(until(**keys), store).until[0]["state"] == "met"
    assert snapshot(store / "_ledger/blocks") == before
    run(tomllib.loads(cvdist.show(store)), tmp_path / "shown")
    assert_same_store(store, tmp_path / "shown")
    run(until(**keys | {"se": 0.02}), store)
    assert counts(store) == [4000]


@pytest.mark.usefixtures("quick_trials")
def test_an_optimum_is_judged_on_the_replications_that_its_cells_share(run, model, store):  # noqa: F811
    """Both ratios have the same final model, but one cell loses the replications where that is poor."""
    failing = model(FIT, f"        if len(y) == 4 and abs(y.mean()) > 0.9: 1 / 0\n{FIT}")
    rule = {"optimum": "risk_refit"}
    result = run(until(model=failing, sweep={}, until=rule, replications=2000, block_size=500), store)
    assert result.failed > 32
    assert [(each["state"], each["replications"]) for each in result.until] == [("met", 1000)]
