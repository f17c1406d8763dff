"""Editing a study or its model once a store has results."""

import shutil

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor

import cvdist
from cvdist import InputError
from cvdist.store import manifest
from cvdist.store.manifest import read_manifest
from tests.support import ROOT, assert_same_store, snapshot, study

MODEL = '''
import numpy as np

class Mean:
    """The mean of y."""
    candidates = ["full"]
    def __init__(self, sigma=1.0, shift=(0, 0)):
        self.sigma, self.shift = sigma, shift
    def sample(self, rng, n):
        return np.empty((n, 0)), self.sigma * rng.standard_normal(n) + (self.shift == [0, 0])
    def fit(self, X, y, candidate, rng):
        return y.mean()
    def loss(self, fitted, X, y):
        return (y - fitted) ** 2
    def risk(self, fitted):
        return self.sigma**2 + fitted**2
    def best_risk(self, candidate):
        return self.sigma**2
'''
FIT = "return y.mean()"


pytestmark = pytest.mark.usefixtures("quick_trials")


@pytest.fixture
def edited(tmp_path):
    def write(old="", new="", **keys):
        (tmp_path / "mean.py").write_text(MODEL.replace(old, new))
        return study(**{"model": f"{tmp_path}/mean.py:Mean", "gamma": [0.25, 0.5], "replications": 40} | keys)

    return write


def changes(store, name="e"):
    return read_manifest(store).experiments[name].changes


@pytest.mark.parametrize(
    ("old", "new", "keys"),
    [
        ("The mean of y.", "The mean of the targets.", {}),
        (FIT, "# not the median\n        return (\n            y.mean( )\n        )", {}),
        ("", "", {"params": {"sigma": 1}, "candidates": ["full"]}),
    ],
)
def test_a_harmless_edit_changes_nothing(run, edited, store, old, new, keys):
    run(edited(), store)
    before = snapshot(store)
    run(edited(old, new, **keys), store)
    assert snapshot(store) == before
    assert run(edited(old, new, **keys, replications=50), store).complete
    assert run(edited(replications=60), store).complete
    assert not changes(store)


def test_a_built_in_default_may_be_written_out_or_left_out(run, store):
    keys = {"model": "ar", "n": 40, "gamma": 0.5, "replications": 8}
    run(study(**keys, params={"sigma": 1}), store)
    before = snapshot(store)
    order = int(cvdist.summarize(store).experiments["e"].candidates[0].split()[-1])
    run(study(**keys, candidates=[order]), store)
    assert snapshot(store) == before


def test_a_list_for_a_default_tuple_is_refused_where_the_model_tells_them_apart(run, edited, store):
    run(edited(), store)
    with pytest.raises(InputError, match="as a list does from a tuple"):
        run(edited(params={"shift": [0, 0]}), store)


@pytest.mark.parametrize(
    ("old", "new", "finding", "keep"),
    [
        (FIT, "return np.median(y)", "in the mean of replications 0, 32", "summary"),
        (
            FIT,
            "return y.mean() * (1 + (self.sigma == 2 and len(y) == 6) / 1e4)",
            "sigma = 2.*gamma = 1/4",
            "replications",
        ),
        (FIT, "return y.mean() if y[0] < 1 else 1 / 0", "is now nan", "replications"),
        ("return self.sigma**2\n", "return 0\n", "best_risk is no longer the same", "summary"),
        ('["full"]', '["full", "again"]', "candidates is no longer the same", "summary"),
    ],
)
def test_an_edit_that_changes_values_is_refused_with_its_diff(run, edited, store, old, new, finding, keep):
    keys = {"sweep": {"sigma": [1, 2, 3]}, "keep": keep}
    run(edited(**keys), store)
    before = snapshot(store)
    with pytest.raises(InputError, match=f"(?s)source of the model.*{finding}.*--reuse") as refusal:
        run(edited(old, new, **keys), store, accept_changes=True)
    added = [line for line in str(refusal.value).splitlines() if line.startswith("+ ")]
    assert len(added) == 1 and new.strip() in added[0]
    assert snapshot(store) == before


def test_an_edit_that_agrees_goes_on_once_it_is_accepted(run, edited, store, tmp_path):
    run(edited(), store)
    later = edited(FIT, "return np.mean(y)", replications=70)
    with pytest.raises(InputError, match=r"(?s)40 finished replications, and all agree.*--accept-changes"):
        run(later, store)
    run(later, store, accept_changes=True)
    [change] = changes(store)
    assert f"-        {FIT}\n+        return np.mean(y)" in change.diff
    run(later, tmp_path / "fresh")
    assert_same_store(store, tmp_path / "fresh")
    assert run(later, store, replications=80).complete
    assert changes(store) == [change]


def test_a_refusal_does_not_stop_the_other_experiments(run, edited, store):
    both = edited()
    both["experiments"]["other"] = {"model": "location", "n": 8, "replications": 10}
    run(both, store)
    edited(FIT, "return np.median(y)")
    with pytest.raises(InputError, match=r"(?s)experiments\.e: .*have run: other"):
        run(both, store, replications=90)
    counts = cvdist.summarize(store).table.groupby("experiment")["replications"].max()
    assert counts.to_dict() == {"e": 40, "other": 90}
    assert run(both, store, replications=95, experiment="other").complete
    assert list(cvdist.plan(both, store, experiment=["other"]).experiments) == ["other"]
    with pytest.raises(InputError, match="Did you mean 'other'"):
        run(both, store, experiment="othre")


def upgrade(monkeypatch, library):
    real = manifest.importlib.metadata.version
    monkeypatch.setattr(manifest.importlib.metadata, "version", lambda n: "99" if n == library else real(n))


def test_other_libraries_need_acceptance_and_another_cvdist_does_not(run, store, monkeypatch):
    run(study(), store)
    monkeypatch.setattr(manifest, "__version__", "99")
    upgrade(monkeypatch, "zarr")
    assert run(study(replications=110), store).complete
    upgrade(monkeypatch, "numpy")
    assert run(study(replications=110), store).complete
    with pytest.raises(InputError, match=r"numpy was .* and is now 99.*all agree.*--accept-changes"):
        run(study(replications=120), store)
    run(study(replications=120), store, accept_changes=True)
    assert [each.what[0].split()[0] for each in changes(store)] == ["cvdist", "numpy"]


def test_a_library_that_changes_one_of_the_swept_learners_is_found(run, store, monkeypatch, quick_trials):
    learners = {"a": ["LinearRegression()"], "b": ["DummyRegressor()"], "c": ["Ridge()"]}
    experiment = {"model": "linear", "n": 20, "schemes": [], "engine": "scikit-learn"}
    swept = {"replications": 4, "experiments": {"e": experiment | {"sweep": {"candidates": learners}}}}
    run(swept, store)
    upgrade(monkeypatch, "scikit-learn")
    monkeypatch.setattr(DummyRegressor, "predict", lambda _, X: np.zeros(len(X)))
    with pytest.raises(InputError, match=r"candidates = b.*other values"):
        run(swept, store, replications=5, accept_changes=True)


def test_a_store_of_format_1_is_checked_like_any_other(run, store, monkeypatch):
    shutil.copytree(ROOT / "tests/fixtures/format-1.zarr", store)
    upgrade(monkeypatch, "numpy")
    keys = {"replications": 30, "experiment": "sums"}
    with pytest.raises(InputError, match=r"numpy was .* and is now 99.*all agree.*--accept-changes"):
        run(ROOT / "tests/fixtures/format-1.toml", store, **keys)
    assert run(ROOT / "tests/fixtures/format-1.toml", store, **keys, accept_changes=True).complete


def test_submit_counts_the_other_experiments_before_it_refuses(run, edited, store):
    both = edited()
    run(both, store)
    both["experiments"]["other"] = {"model": "location", "n": 8, "replications": 10}
    edited(FIT, "return np.median(y)")
    profile = ROOT / "deploy/profiles/slurm.toml"
    with pytest.raises(InputError, match=r"(?s)other values.*can go on: other"):
        cvdist.submit(both, store, profile, dry_run=True)
    assert cvdist.submit(both, store, profile, dry_run=True, experiment="other").blocks == 1
