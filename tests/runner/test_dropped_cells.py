"""Cells that are taken out of a study keep what they have, and cost nothing more."""

import tomllib
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import cvdist
from cvdist.runner import computing
from cvdist.runner.updating import commit
from cvdist.runner.work import find_work
from cvdist.store.lease import lease
from cvdist.study.load import load_study
from tests.runner.test_user_models import values
from tests.support import assert_same_store, assert_same_summary, run_block, snapshot, study

pytestmark = pytest.mark.usefixtures("quick_trials")

KEYS = {"gamma": 0.25, "block_size": 32}
BOTH = KEYS | {"schemes": ["holdout", "kfold"]}
ONE = KEYS | {"schemes": ["holdout"]}


@pytest.fixture
def computed(monkeypatch):
    """How many replications the blocks have computed of each splitting."""
    counts = Counter()

    def simulated(case, seconds, real=computing.simulated):
        counts.update({each.key: len(case.batch) for each in case.batch.splittings})
        return real(case, seconds)

    monkeypatch.setattr(computing, "simulated", simulated)
    return counts


def replications(store):
    return cvdist.summarize(store).table["replications"].tolist()


@pytest.mark.parametrize("keep", ["replications", "summary"])
def test_more_replications_leave_it_out_until_it_is_put_back(run, store, tmp_path, computed, keep):
    run(study(**BOTH, replications=50, keep=keep), store)
    then = cvdist.summarize(store).table
    computed.clear()
    assert run(study(**ONE, replications=120, keep=keep), store).complete
    assert computed == {"holdout:2": 70}
    assert replications(store) == [120, 50]
    assert_same_summary(cvdist.summarize(store).table[1:], then[1:])
    assert cvdist.verify(store).ok

    before = snapshot(store)
    run(study(**BOTH, replications=50, keep=keep), store)
    assert snapshot(store) == before

    computed.clear()
    assert run(study(**BOTH, replications=130, keep=keep), store).complete
    assert computed == {"holdout:2": 10, "folds:4": 80}
    run(study(**BOTH, replications=130, keep=keep), tmp_path / "fresh")
    assert_same_store(store, tmp_path / "fresh")


def test_its_values_stay_and_are_compared_on_the_shared_replications(run, store, tmp_path):
    run(study(**BOTH, replications=50), store)
    cube = values(store)
    difference = cvdist.summarize(store).difference("estimate", 0, 1)
    run(study(**ONE, replications=120), store)
    assert values(store).isel(replication=slice(50)).equals(cube)
    assert np.isnan(values(store).estimate.sel(scheme="kfold").values[..., 50:]).all()
    assert cvdist.summarize(store).difference("estimate", 0, 1) == pytest.approx(difference)
    assert cvdist.replay(store, scheme="kfold", replication=49).matches
    assert cvdist.replay(store, scheme="kfold", replication=50).stored is None
    cvdist.export(store, tmp_path / "rows.csv")
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert rows["scheme"].value_counts().to_dict() == {"holdout": 120, "kfold": 50}
    assert rows.query("scheme == 'kfold'")["estimate"].mean() == pytest.approx(cube.estimate[1].mean())


def test_an_interrupted_run_finishes_without_it(run, store, computed):
    work = find_work(load_study(study(**BOTH)), store)
    with lease(store) as writer:
        commit(work, writer)
        run_block(work.blocks[1], writer)
    computed.clear()
    assert run(study(**ONE), store).complete
    assert computed == {"holdout:2": 68}
    assert replications(store) == [100, 32]
    assert cvdist.verify(store).ok


def test_a_ratio_or_a_splitter_can_be_taken_out_and_show_leaves_it_out(run, store, tmp_path):
    run(study(schemes=["holdout", {"splitter": "KFold(2)"}], gamma=[0.25, 0.5], replications=20), store)
    run(study(schemes="holdout", gamma=0.5, replications=40), store)
    assert sorted(replications(store)) == [20, 20, 40]
    text = cvdist.show(store)
    assert "taken out of the study" in text
    run(tomllib.loads(text), tmp_path / "again")
    table = cvdist.summarize(store).table.query("replications == 40")
    assert_same_summary(table, cvdist.summarize(tmp_path / "again").table)


def test_it_does_not_decide_until(run, store, computed):
    """The errors of a hold-out of one row need 4,000 replications or more, and those of 4-fold 1,000."""
    keys = {"until": {"statistic": "estimate", "se": 0.025}, "replications": 64_000, "block_size": 500}
    slow = {"scheme": "holdout", "gamma": "loo"}
    run(study(schemes=[slow, "kfold"], gamma=0.25, replications=500, block_size=500), store)
    computed.clear()
    result = run(study(schemes="kfold", gamma=0.25, **keys), store)
    assert [(each["state"], each["replications"]) for each in result.until] == [("met", 1000)]
    assert computed == {"folds:4": 500}


def test_a_cap_that_it_alone_reached_is_judged_again_without_it(run, store, computed):
    keys = {"until": {"statistic": "estimate", "se": 0.025}, "replications": 2000, "gamma": 0.25}
    slow = {"scheme": "holdout", "gamma": "loo"}
    assert run(study(schemes=[slow, "kfold"], **keys), store).until[0]["state"] == "capped"
    computed.clear()
    assert run(study(schemes="kfold", **keys), store).until[0]["state"] == "met"
    assert not computed


def test_damage_to_it_is_mended_by_a_study_that_asks_for_it(run, store, tmp_path):
    run(study(**BOTH), store)
    (store / "e/estimate/c.0.0.0.1").unlink()
    assert run(study(**ONE), store).complete
    assert replications(store) == [100, 68]
    assert run(study(**BOTH), store).complete
    run(study(**BOTH), tmp_path / "fresh")
    assert_same_store(store, tmp_path / "fresh")


def test_another_store_takes_only_the_replications_that_it_has(run, store, tmp_path):
    run(study(**BOTH, replications=50), store)
    run(study(**ONE), store)
    run(study(**BOTH), tmp_path / "new", reuse=store)
    run(study(**BOTH), tmp_path / "fresh")
    assert_same_store(tmp_path / "new", tmp_path / "fresh")
