"""A store of format 2 must keep opening. Its fixture is never made again."""

import shutil

import numpy as np
import pandas as pd
import pytest

import cvdist
from cvdist.store.backends import backend_at
from cvdist.store.manifest import read_manifest
from cvdist.store.outdated import outdated
from tests.support import ROOT, study

FIXTURES = ROOT / "tests" / "fixtures"
STRATIFIED = {"scheme": "kfold", "stratify": True}
BY_GROUP = {"scheme": "kfold", "group": True}
GROUPS = {"weights": [1.0], "group_size": 2}


@pytest.fixture
def released(store):
    return shutil.copytree(FIXTURES / "format-2.zarr", store)


def test_it_is_whole_and_gives_the_summary_that_it_gave_then(released):
    assert cvdist.verify(released).ok
    then, now = pd.read_csv(FIXTURES / "format-2.csv"), cvdist.summarize(released).table
    now["flags"] = now["flags"].str.replace(r";?outdated(:\w+)?", "", regex=True)
    pd.testing.assert_frame_equal(now[list(then)].replace("", np.nan), then, check_dtype=False, rtol=1e-10)
    assert [each["state"] for each in cvdist.status(released).until] == ["met"]
    assert cvdist.replay(
        released, experiment="nested", scheme="twice", at={"w0": "weak"}, replication=9
    ).matches


def test_the_study_that_it_shows_is_refused_where_a_rule_was_corrected(run, released, tmp_path, quick_trials):
    cvdist.show(released, tmp_path / "shown")
    assert (tmp_path / "shown/recording.py").read_text() == (FIXTURES / "recording.py").read_text()
    keys = {"replications": 20, "accept_changes": True}
    for name, reason in {"recording": "measured on a sample of rows", "nested": "split_copies"}.items():
        with pytest.raises(cvdist.InputError, match=reason):
            run(tmp_path / "shown/study.toml", released, experiment=name, **keys)


@pytest.fixture
def late(store):
    return shutil.copytree(FIXTURES / "format-2-late.zarr", store)


def test_the_study_that_it_shows_extends_it_to_the_values_of_a_fresh_run(run, late, tmp_path, quick_trials):
    cvdist.show(late, tmp_path / "shown")
    keys = {"experiment": "logistic", "replications": 20, "accept_changes": True}
    run(tmp_path / "shown/study.toml", late, **keys)
    run(FIXTURES / "format-2-late/study.toml", tmp_path / "fresh", **keys)
    then, now = (cvdist.open(each)["logistic"] for each in (late, tmp_path / "fresh"))
    for name in ("estimate", "risk", "risk_refit"):
        np.testing.assert_allclose(then[name], now[name], rtol=1e-7)


@pytest.mark.parametrize(
    ("name", "reason"), [("strata", "odd rows"), ("groups", "side by side"), ("copies", "split_copies")]
)
def test_values_from_corrected_splits_are_called_wrong_and_not_added_to(run, late, name, reason):
    assert any(each.startswith(name) and reason in each for each in cvdist.summarize(late).notices)
    with pytest.raises(cvdist.InputError, match=reason):
        run(FIXTURES / "format-2-late/study.toml", late, experiment=name, replications=20)


@pytest.mark.parametrize(
    ("keys", "touched", "wrong"),
    [
        ({"schemes": ["kfold", STRATIFIED]}, set(), set()),
        ({"schemes": ["kfold", STRATIFIED], "n": 22}, {"kfold(stratify)"}, set()),
        ({"schemes": ["kfold", "loo", "5x2", BY_GROUP], "params": GROUPS}, {"kfold"}, {"kfold"}),
        ({"schemes": ["kfold", BY_GROUP], "params": GROUPS, "shuffle": True}, {"kfold(group)"}, set()),
        ({"schemes": ["kfold", "5x2"], "inner": "rolling"}, {"5x2"}, {"5x2"}),
        ({"schemes": "bootstrap", "candidates": ["RidgeCV()"]}, set(), set()),
    ],
)
def test_only_the_schemes_whose_splits_changed_are_outdated(run, store, quick_trials, keys, touched, wrong):
    asked = {"model": "linear", "n": 20, "gamma": 0.25, "params": {"weights": [1.0]}, "replications": 1}
    run(study(**asked | keys), store)
    found = outdated(read_manifest(backend_at(store)).experiments["e"].model_copy(update={"revision": 0}))
    assert {label for each in found for label in each.schemes} == touched
    assert {label for each in found if each.wrong for label in each.schemes} == wrong
