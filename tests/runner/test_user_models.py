import sys

import numpy as np
import pytest

import cvdist
from cvdist import InputError, RunError
from cvdist.simulation.usercode import read_code
from tests.models.rig import (
    data_of,
    location,
)
from tests.support import ROOT, command, make_batch, study

MEAN = """
import os
import numpy as np

class Mean:
    candidates = ["full"]
    def __init__(self, mode=None):
        self.mode = mode
    def sample(self, rng, n):
        return np.empty((n, 0)), rng.standard_normal(n)
    def fit(self, X, y, candidate, rng):
        return y.mean()
    def loss(self, fitted, X, y):
        return (y - fitted) ** 2
    def risk(self, fitted):
        return 1 + fitted**2
    def best_risk(self, candidate):
        return 1.0
"""
FIT = "        return y.mean()"
FAST = """
    def score_batch(self, batch):
        X, y = batch.sample(self)
        estimate, risk = np.zeros((2, 1, len(batch.splittings), len(batch)))
        for s in range(len(batch.splittings)):
            scores = []
            for design, test in batch.splits(s):
                fitted = np.take_along_axis(y, design, 1).mean(1)
                scores.append([((np.take_along_axis(y, test, 1).T - fitted) ** 2).mean(0), 1 + fitted**2])
            estimate[0, s], risk[0, s] = np.mean(scores, 0)
        return estimate, risk, 1 + y.mean(1)[None] ** 2
"""


@pytest.fixture
def model(tmp_path):
    def write(old="", new="", name="random.py"):  # named like a standard module, as users do
        (tmp_path / name).write_text(MEAN.replace(old, new) if old else MEAN + new)
        return f"{tmp_path / name}:Mean"

    return write


def values(store):
    return cvdist.open(store)["e"].to_dataset().compute(scheduler="sync")


@pytest.mark.parametrize("fast", ["", FAST], ids=["plain", "fast"])
def test_a_copy_of_the_location_model_gives_its_values(run, model, store, tmp_path, fast):
    keys = {
        "schemes": ["holdout", "kfold", "permutation"],
        "permutations": 9,
        "shuffle": True,
        "replications": 20,
    }
    run(study(model=model(new=fast), **keys), store)
    run(study(**keys), tmp_path / "built in")
    assert set(values(store).attrs["paths"].values()) == {"fast" if fast else "plain"}
    for name, expected in values(tmp_path / "built in").items():
        np.testing.assert_allclose(values(store)[name], expected, rtol=1e-10)


def test_risk_is_estimated_without_a_risk_method(run, model, store):
    run(study(model=model("def risk(", "def unused("), gamma=0.5, schemes="holdout", replications=400), store)
    summary = cvdist.summarize(store)
    assert summary.experiments["e"].estimated == ["risk"]
    assert summary.table["risk"][0] == pytest.approx(1.25, abs=4.5 * summary.table["risk_se"][0])


def test_an_empty_statistic_is_explained(run, model, store, cli):
    reference = model("def best_risk(", "def unused(")
    run(study(model=reference), store)
    assert "no mse, because the model has no best_risk" in cli("summary", store, "--optimum", "mse")[2]
    with pytest.raises(cvdist.InputError, match="no mse, because the model has no best_risk"):
        cvdist.plots.curves(cvdist.summarize(store), "mse")
    assert "without best_risk, mse" in cli("check", reference)[1]


def test_a_package_reaches_workers_that_lack_it_and_its_source_is_watched(
    run_on_workers, store, tmp_path, monkeypatch
):
    run = run_on_workers
    package = tmp_path / "site" / "my_lab"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "scale.py").write_text("SCALE = 3")
    (package / "models.py").write_text("from . import scale\n" + MEAN.replace("1 + fitted**2", "scale.SCALE"))
    monkeypatch.syspath_prepend(package.parent)
    run(study(model="my_lab.models:Mean"), store)
    assert set(cvdist.summarize(store).table["risk"]) == {3}
    assert "my_lab" not in sys.modules
    (package / "scale.py").write_text("SCALE = 4")
    with pytest.raises(InputError, match="source of the model"):
        run(study(model="my_lab.models:Mean"), store)
    run(study(model="my_lab.models:Mean"), tmp_path / "second")
    assert set(cvdist.summarize(tmp_path / "second").table["risk"]) == {4}


def test_a_file_takes_its_neighbours_along_and_line_endings_do_not_change_it(tmp_path):
    (tmp_path / "helper.py").write_text("X = 1\n")
    (tmp_path / "unused.py").write_text("not python")
    digests = set()
    for newline, encoding in (("\n", "utf-8"), ("\r\n", "utf-8-sig")):
        (tmp_path / "m.py").write_text("import helper" + MEAN, encoding=encoding, newline=newline)
        code = read_code("m.py:Mean", tmp_path)
        assert set(code.sources) == {code.module, "helper"}
        digests.add(code.digest)
    assert len(digests) == 1


def test_other_data_from_the_same_source_is_refused(run, model, store, monkeypatch):
    reference = model("rng.standard_normal(n)", "rng.standard_normal(n) + len(os.environ.get('LIBRARY', ''))")
    run(study(model=reference), store)
    monkeypatch.setenv("LIBRARY", "upgraded")
    with pytest.raises(InputError, match="draws other data"):
        run(study(model=reference, replications=200), store)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (FIT, "        return (", "line 12: syntax error"),
        ("import os", "import not_installed", "No module named 'not_installed'.*line 2"),
        ("class Mean", "class Means", "Did you mean 'Means'"),
        ("def loss", "def los", r"needs the method loss\(self, fitted, X, y\)"),
        ("candidate, rng)", "candidate)", r"needs the method fit\(self, X, y, candidate, rng\)"),
        ("np.empty((n, 0))", "np.empty(n)", r"X of shape \(8,\)"),
        ("return (y - fitted) ** 2", "return np.mean((y - fitted) ** 2)", "one loss a row"),
    ],
)
def test_a_broken_model_is_one_error_before_any_cluster(model, store, old, new, message):
    with pytest.raises(InputError, match=message):
        cvdist.run(study(model=model(old, new)), store, scheduler="tcp://127.0.0.1:1")
    assert not store.exists()


@pytest.mark.parametrize(
    ("fault", "said"), [("raise KeyError('odd')", "KeyError: 'odd'"), ("return np.inf", "finite")]
)
def test_a_failure_costs_one_replication_of_one_cell(run, model, store, tmp_path, cli, fault, said):
    reference = model(FIT, f"        if len(y) == 4 and y[0] > 1: {fault}\n{FIT}")
    keys = {"gamma": [0.25, 0.5], "schemes": "holdout", "block_size": 40}
    result = run(study(model=reference, **keys), store)
    cube, table = values(store).sel(scheme="holdout", n=8), cvdist.summarize(store).table
    lost = np.flatnonzero(cube.selected.sel(gamma=0.5) == -1)
    assert 0 < lost.size == result.failed
    assert table[["replications", "failed", "flags"]].to_numpy().tolist() == [
        [100, 0, ""],
        [100 - lost.size, lost.size, "failed"],
    ]
    assert table["estimate"][1] == pytest.approx(float(cube.estimate.sel(gamma=0.5).mean()))
    assert [each["replication"] for each in result.failures] == lost.tolist()[:20]
    status, output, _ = cli("status", store)
    assert status == 0
    assert f"gamma = 1/2, replication = {lost[0]}" in output
    assert said in output
    place = {key: value for key, value in result.failures[0].items() if key != "traceback"}
    again = cvdist.replay(store, **place, study=study(model=reference, **keys))
    assert again.matches
    assert again.y[0] > 1


def test_a_model_that_always_fails_is_stopped_before_it_starts(run, model, store):
    with pytest.raises(RunError, match=r"(?s)every cell.*line 12.*ZeroDivisionError"):
        run(study(model=model(FIT, "        return 1 / 0")), store)
    assert not store.exists()


def test_a_model_that_always_fails_on_the_workers_stops_the_run_early(run, model, store):
    reference = model(FIT, f"        if 'distributed' in os.sys.modules: 1 / 0\n{FIT}")
    with pytest.raises(RunError, match=r"(?s)every cell.*ZeroDivisionError"):
        run(study(model=reference, replications=10_000, block_size=50), store)
    assert cvdist.status(store).blocks_done == 0


def test_one_failing_swept_value_does_not_stop_the_others(run, model, store):
    reference = model(FIT, f"        if self.mode == 'bad': 1 / 0\n{FIT}")
    assert run(study(model=reference, gamma=0.5, sweep={"mode": ["bad", "good"]}), store).complete
    assert cvdist.summarize(store).table["failed"].tolist() == [100, 100, 0, 0]
    min((store / "_ledger/blocks/e").iterdir()).unlink()  # a resumed run meets nothing but failures
    assert run(study(model=reference, gamma=0.5, sweep={"mode": ["bad", "good"]}), store).complete


def test_a_model_that_cannot_be_repeated_is_named_at_once_and_can_be_resumed(run, model, store, caplog):
    reference = model("rng.standard_normal(n)", "np.random.default_rng().standard_normal(n)")
    run(study(model=reference), store)
    assert "cannot be repeated" in caplog.text
    assert run(study(model=reference, replications=200), store).complete


@pytest.mark.slow
def test_a_block_that_kills_its_worker_is_reported_and_the_others_finish(model, store, tmp_path):
    reference = model(FIT, f"        if self.mode == 0: os._exit(3)\n{FIT}")
    (tmp_path / "study.toml").write_text(
        f"replications = 20\n[experiments.e]\nmodel = '{reference}'\nn = 8\nblock_size = 20\n"
        "sweep.mode = [0, 1, 2, 3]"
    )
    result = command("run", tmp_path / "study.toml", "-o", store, "--workers", 1)
    assert result.returncode == 1
    assert "memory:\n  e, n = 8, mode = 0, replications 0 to 19\nIf memory is short" in result.stderr
    assert cvdist.status(store).blocks_done == 3


def test_any_swept_value_gets_a_coordinate_and_stays_text(run, model, store, cli):
    run(
        study(model=model(), gamma=0.5, schemes="kfold", sweep={"mode": [[1, 2], "=1+1", {"a": True}]}), store
    )
    assert values(store)["mode"].values.tolist() == ["=1+1", "[1, 2]", '{"a": true}']
    assert ",'=1+1," in cli("summary", store, "--format", "csv")[1]


def test_replay_runs_no_code_that_a_store_names(run, model, store):
    run(study(model=model(), gamma=0.5, schemes="kfold"), store)
    with pytest.raises(InputError, match="--study"):
        cvdist.replay(store, replication=0)


@pytest.mark.parametrize(
    ("old", "new", "failed"),
    [
        ("", FAST, []),
        ("return (y - fitted) ** 2", "return (y[:, None] - fitted) ** 2", ["shapes"]),
        (FIT, "        return y.mean() + np.random.default_rng().random() / 1e9", ["repeatability"]),
        (FIT, "        self.mode = (self.mode or 0) + 1e-9\n" + FIT + " + self.mode", ["repeatability"]),
        ("(y - fitted) ** 2", "np.full(len(y), np.mean((y - fitted) ** 2))", ["losses of rows"]),
        (FIT, "        y.sort()\n" + FIT, ["inputs"]),
        ("1 + fitted**2", "1.1 + fitted**2", ["risk"]),
        ("return 1.0", "return 5.0", ["risk"]),
        ("", FAST.replace("1 + fitted**2", "1.0001 + fitted**2"), ["fast path"]),
    ],
    ids=range(9),
)
def test_check_finds_each_fault(model, old, new, failed):
    assert [finding.check for finding in cvdist.check(model(old, new)) if finding.passed is False] == failed


def test_check_on_the_command_line(cli, model):
    assert cli("check", f"{ROOT}/jobs/polynomial.py:Polynomial")[0] == 0
    assert cli("check", ROOT / "jobs/polynomial.toml")[0] == 0
    assert cli("check", ROOT / "jobs/henon-cluster.toml")[0] == 0
    assert cli("check", model("1 + fitted**2", "fitted**2"))[0] == 1
    assert cli("check", model("def fit", "def fitt"))[0] == 2


@pytest.mark.parametrize(
    "where", ["True", "'distributed' in os.sys.modules"], ids=["everywhere", "on workers"]
)
def test_extending_with_a_model_that_has_stopped_working_loses_nothing(run, model, store, tmp_path, where):
    reference = model(FIT, f"        if {where}: open({str(tmp_path / 'needed')!r}).close()\n{FIT}")
    (tmp_path / "needed").touch()
    run(study(model=reference, gamma=0.25, replications=50), store)
    (tmp_path / "needed").unlink()
    with pytest.raises(RunError, match=r"(?s)every cell.*FileNotFoundError"):
        run(study(model=reference, gamma=[0.25, 0.5], replications=50), store)
    assert set(cvdist.summarize(store).table.query("gamma == 0.25")["replications"]) == {50}
    assert values(store).estimate.sel(gamma=0.25).notnull().all()


def test_an_exception_in_a_fast_path_costs_only_its_own_cells(run, model, store):
    fault = "                if design.shape[1] == 4 and (y[:, 0] > 1).any(): raise KeyError('odd')\n"
    reference = model(new=FAST.replace("                fitted = ", fault + "                fitted = "))
    result = run(study(model=reference, gamma=[0.25, 0.5, 0.75], schemes="holdout"), store)
    _, y = data_of(location(), make_batch(8, replications=range(100)))
    failed = (values(store).selected == -1).values.squeeze()
    assert failed.tolist() == [[False] * 100, (y[:, 0] > 1).tolist(), [False] * 100]
    assert {(each["gamma"], "KeyError" in each["traceback"]) for each in result.failures} == {("1/2", True)}


def test_a_module_beside_the_study_takes_its_neighbours_along(tmp_path):
    (tmp_path / "helper.py").write_text("X = 1")
    (tmp_path / "beside.py").write_text("import helper" + MEAN)
    assert set(read_code("beside:Mean", tmp_path).sources) == {"beside", "helper"}
