"""A quick seeded part of the gallery. `make gallery` is the whole."""

import re
import runpy
import shutil
import tomllib

import numpy as np
import pytest
from sklearn.svm import LinearSVC

from cvdist.cli.init import init
from cvdist.study.load import load_study
from jobs.gallery.build import HERE, STUDIES, publish
from jobs.gallery.measures import Measure, Reference, comparison, mean, values
from jobs.gallery.prediction import truths
from tests.support import ROOT, make_batch


def part(name, monkeypatch, **changes):
    """Those experiments of a study that `changes` names, with its keys replaced."""
    monkeypatch.chdir(HERE / name)
    study = tomllib.loads((HERE / name / "study.toml").read_text("utf-8"))
    return study | {"experiments": {key: study["experiments"][key] | own for key, own in changes.items()}}


def test_init_copies_every_study(cli, tmp_path):
    assert {path.parent.name for path in HERE.glob("*/study.toml")} == set(STUDIES)
    for name in STUDIES:
        assert cli("init", tmp_path / name, "--from", name)[0] == 0
        assert load_study(tmp_path / name / "study.toml").experiments
        assert name in init.__doc__


def test_screening_first_flatters(run, store, monkeypatch):
    run(
        part(
            "screening",
            monkeypatch,
            screening={"replications": 24, "sweep": {"screen": ["before", "inside"]}},
        ),
        store,
    )
    for screen, published in {"before": "3", "inside": "50"}.items():
        ours = mean(100 * values(store, "screening", screen=screen)["estimate"])
        assert abs(Reference(published, "published", 50).distance(ours)) < 3


def test_the_tuned_learner_is_what_inner_gives(run, store, monkeypatch):
    few = {"replications": 3, "params": {"inputs": 200}, "schemes": [{"scheme": "kfold", "gamma": 0.5}]}
    study = part("tuning", monkeypatch, nested=few)
    inner = {
        "model": "model.py:ShrunkenCentroids",
        "inner": {"scheme": "kfold", "stratify": True, "gamma": 0.1},
    }
    study["experiments"]["inner"] = study["experiments"]["nested"] | inner
    run(study, store)
    assert values(store, "inner")["estimate"] == pytest.approx(values(store, "nested")["estimate"])


def test_the_support_vector_machine_is_scikit_learn_s():
    model = runpy.run_path(str(HERE / "small-samples/model.py"))["TwoClouds"]()
    batch = make_batch(100, 0.2, "kfold", range(1))
    (X,), (y,) = batch.sample(model)
    errors, risks = [], []
    for (design,), (test,) in batch.splits(0):
        theirs = LinearSVC(dual=True, tol=1e-8, random_state=0).fit(X[design], y[design])
        assert np.hstack(model.fit(X[design], y[design], 1.0, None)) == pytest.approx(
            np.hstack([theirs.coef_[0], theirs.intercept_]), abs=1e-7
        )
        errors.append(1 - theirs.score(X[test], y[test]))
        risks.append(1 - theirs.score(*model.sample(np.random.default_rng(len(risks)), 4000)))
    estimate, risk, _ = model.score_batch(batch)
    assert estimate.item() == pytest.approx(np.mean(errors))
    assert risk.item() == pytest.approx(np.mean(risks), abs=3 * np.sqrt(0.25 / 20_000))


@pytest.mark.slow
def test_the_page_is_rebuilt_from_a_store(run, store, monkeypatch, tmp_path):
    run(part("intervals", monkeypatch, usual={"replications": 1000}, nested={"replications": 2}), store)
    (tmp_path / "images").mkdir()
    shutil.copy(ROOT / "docs/gallery.md", tmp_path)
    publish("intervals", store, tmp_path)
    old, new = (
        re.split("<!-- /?intervals -->", (f / "gallery.md").read_text("utf-8"))
        for f in (ROOT / "docs", tmp_path)
    )
    assert old[::2] == new[::2]
    assert new[1].count("| 1,000 |") == new[1].count("| yes |") == 9
    assert (tmp_path / "images/gallery-intervals.png").stat().st_size > 10_000


def test_a_disagreement_is_shown_as_one():
    row = comparison([("x", Measure(0.136, 0.003, 1000), Reference("0.158", "published", 250))])
    assert row.endswith("| x | 0.1360 ± 0.0030 | 1,000 | 0.158 ± 0.006 | published | -3.3 | **no** |")


def test_samplesizedev_has_its_published_slope_and_auc(run, store, monkeypatch):
    run(part("samplesizedev", monkeypatch, size={"replications": 300, "n": [309]}), store)
    for metric, published in {"calibration_slope": "0.837", "auc": "0.836"}.items():
        ours = mean(truths(store, "size", metric=metric))
        assert abs(Reference(published, "published", 1000).distance(ours)) < 3
