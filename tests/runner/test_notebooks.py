"""Studies that hold classes, estimators and DataFrames, down to a real kernel."""

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import cvdist
from cvdist import InputError
from tests.support import ROOT, assert_same_store, study

KEYS = {"n": 20, "gamma": 0.25, "replications": 4, "shuffle": True}
CELLS = [
    "import numpy as np, cvdist\nSIGMA = 2.0\ndef noise(rng, n): return SIGMA * rng.standard_normal(n)",
    """
class Mean:
    candidates = ["full"]
    def sample(self, rng, n): return np.empty((n, 0)), noise(rng, n)
    def fit(self, X, y, candidate, rng): return y.mean()
    def loss(self, fitted, X, y): return (y - fitted) ** 2
    def risk(self, fitted): return SIGMA**2 + fitted**2
    def best_risk(self, candidate): return SIGMA**2
""",
    "study = {'experiments': {'e': {'model': Mean, 'n': 8}}}",
]


pytestmark = pytest.mark.usefixtures("quick_trials")


def execute(notebook, folder, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(folder / ".jupyter"))
    return NotebookClient(notebook, timeout=900, resources={"metadata": {"path": folder}}).execute()


@pytest.mark.slow
def test_the_tutorial_runs_and_a_class_resumes_after_a_restart(client, run, tmp_path, monkeypatch):
    """The tutorial's kernel serves as the first session, to save starting a third."""
    remote = f"scheduler={client.scheduler.address!r}"
    tutorial = nbformat.read(ROOT / "docs/tutorial.ipynb", 4)
    shared = (
        f"import cvdist, functools\ncvdist.run = functools.partial(cvdist.run, {remote}, replications=16)"
    )
    first = [*CELLS, "cvdist.run(study, 'store', replications=30)"]
    count = len(tutorial.cells) + 1
    tutorial.cells = [
        nbformat.v4.new_code_cell(shared),
        *tutorial.cells,
        *map(nbformat.v4.new_code_cell, first),
    ]
    shown = [
        o.get("data", {})
        for c in execute(tutorial, tmp_path, monkeypatch).cells[:count]
        for o in c.get("outputs", ())
    ]
    assert sum("<table" in each.get("text/html", "") for each in shown) >= 3
    assert any("image/png" in each for each in shown)

    second = ["unrelated = 1", *CELLS, f"cvdist.run(study, 'store', replications=50, {remote})"]
    execute(nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, second)]), tmp_path, monkeypatch)
    run(study(params={"sigma": 2}, replications=50), tmp_path / "built in")
    ours, theirs = (cvdist.summarize(tmp_path / each).table for each in ("store", "built in"))
    np.testing.assert_allclose(ours[["estimate", "mse"]], theirs[["estimate", "mse"]], rtol=1e-10)
    cvdist.show(tmp_path / "store", tmp_path / "shown")
    run(tmp_path / "shown/study.toml", tmp_path / "again")
    assert_same_store(tmp_path / "store", tmp_path / "again")


@pytest.mark.parametrize("model", ["table", "population"])
def test_a_data_frame_gives_what_its_file_gives_and_stays_out_of_the_store(run, store, tmp_path, model):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(60).round(3), "kind": rng.choice(["secret", "b"], 60)})
    frame["y"] = (frame.x + rng.random(60)).round(3)
    frame.to_csv(tmp_path / "data.csv", index=False)
    keys = KEYS | {"model": model, "engine": "scikit-learn", "schemes": "holdout"}
    objects = study(**keys, params={"data": frame, "target": "y"}, candidates=[Ridge(0.5)])
    run(objects, store)
    text = study(
        **keys, params={"path": tmp_path / "data.csv", "target": "y"}, candidates=["Ridge(alpha=0.5)"]
    )
    run(text, tmp_path / "file")
    assert_same_store(store, tmp_path / "file")
    assert cvdist.replay(store, replication=1, study=objects).matches
    assert "does not keep the data" in cvdist.show(store)
    frame.loc[0, "y"] += 1
    with pytest.raises(InputError, match="The table is another"):
        run(objects, store, accept_changes=True)


class Arrays:
    """Two targets, and a category that the fit must encode."""

    candidates = (1,)
    risk_rows = 50

    def draw(self, rng, n):
        x, kind = rng.standard_normal(n), np.arange(n) % 2
        return x, kind, np.c_[x + kind, x - kind] + rng.standard_normal((n, 2))

    def sample(self, rng, n):
        x, kind, y = self.draw(rng, n)
        return np.c_[x, kind], y

    def fit(self, X, y, candidate, rng):
        return np.linalg.lstsq(np.c_[X[:, :2], np.ones(len(X))], y)[0]

    def loss(self, fitted, X, y):
        return ((np.c_[X[:, :2], np.ones(len(X))] @ fitted - y) ** 2).mean(axis=1)


class Frames(cvdist.EstimatorModel):
    risk_rows = 50

    def sample(self, rng, n):
        x, kind, y = Arrays().draw(rng, n)
        return pd.DataFrame({"x": x, "kind": np.array(["a", "b"])[kind]}), pd.DataFrame(y, columns=["u", "v"])


def test_fit_gets_the_data_frame_that_sample_returns(run, tmp_path):
    keys = KEYS | {"schemes": ["holdout", KFold(2), {"scheme": "632+", "resamples": 2}], "replications": 2}
    by_name = make_column_transformer((OneHotEncoder(drop="first"), ["kind"]), remainder="passthrough")
    run(study(model=Arrays, **keys), tmp_path / "arrays")
    run(
        study(model=Frames, candidates=[make_pipeline(by_name, LinearRegression())], **keys),
        tmp_path / "frames",
    )
    due, *others = (cvdist.summarize(tmp_path / each).table for each in ("arrays", "frames"))
    assert len(due) == 3 and not due["failed"].any()
    for table in others:
        np.testing.assert_allclose(table[["estimate", "risk"]], due[["estimate", "risk"]], rtol=1e-9)
    with pytest.raises(InputError, match="needs one target"):
        cvdist.plan(study(model=Arrays, **KEYS, schemes={"scheme": "kfold", "stratify": True}))
