import shutil
import tomllib

import pytest

import cvdist
from cvdist import InputError
from cvdist.store.manifest import read_manifest
from cvdist.store.records import COPIES, Program
from cvdist.store.show.union import experiment_of
from cvdist.study.load import load_study
from tests.runner.test_changes import FIT, MODEL
from tests.support import ROOT, assert_same_store, snapshot, study

pytestmark = pytest.mark.usefixtures("quick_trials")


@pytest.fixture
def own(run, store, tmp_path):
    """A store of two versions of a model, which imports a neighbour and leaves a trace when it is run."""
    (folder := tmp_path / "lab").mkdir()
    (folder / "neighbour.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    keys = {"model": f"{folder}/mean.py:Mean", "n": 8, "gamma": 0.5, "sweep": {"shift": [None, 1]}}
    for name, fit in (("mean", FIT), ("median", "return np.median(y)")):
        (folder / "mean.py").write_text(f"import neighbour{MODEL.replace(FIT, fit)}")
        run({"replications": 10, "experiments": {name: keys}}, store)
    shutil.rmtree(folder)
    (tmp_path / "ran").unlink()
    return store


def test_it_prints_a_study_of_all_that_was_asked(run, store, tmp_path, cli):
    schemes = ["holdout", {"scheme": "kfold", "repeats": 2, "gamma": "1/3", "label": 'a "b"\n\x9b'}]
    keys = {"n": 9, "candidates": ["pruned", "full"], "inner": {"scheme": "kfold", "gamma": ["1/3", "loo"]}}
    run(
        study(2**63 + 1, **keys, schemes=schemes, gamma=0.2, sweep={"w0": {"no ne": 0}}, replications=9),
        store,
    )
    run(
        study(2**63 + 1, **keys, schemes="holdout", gamma=0.5, sweep={"w0": {"no ne": 0}}, replications=9),
        store,
    )
    status, text, _ = cli("show", store)
    assert status == 0 and "# By default, params.sigma = 1.0" in text
    (tmp_path / "study.toml").write_text(text, encoding="utf-8")
    assert cvdist.plan(tmp_path / "study.toml", store).blocks == 0
    run(tmp_path / "study.toml", tmp_path / "again")
    assert_same_store(store, tmp_path / "again")


def test_it_writes_the_sources_and_runs_none(run, own, tmp_path, cli):
    assert cli("show", own, "-o", tmp_path / "out")[0] == 0
    cvdist.open(own), cvdist.summarize(own), cvdist.verify(own)
    assert not (tmp_path / "ran").exists()
    run(tmp_path / "out/study.toml", tmp_path / "again")
    assert_same_store(own, tmp_path / "again")
    assert cvdist.plan(tmp_path / "out/study.toml", own).blocks == 0


def test_it_replaces_no_work(own, tmp_path):
    cvdist.show(own, out := tmp_path / "out")
    cvdist.show(own, out)
    (out / "study.toml").unlink()
    (out / "mean.py").write_text("# mine")
    before = snapshot(out)
    with pytest.raises(InputError, match=r"mean\.py would replace other work"):
        cvdist.show(own, out)
    assert snapshot(out) == before
    (linked := tmp_path / "linked").mkdir()
    (linked / "median").symlink_to(tmp_path)
    with pytest.raises(InputError, match="leads out"):
        cvdist.show(own, linked)


def test_a_stores_file_names_stay_inside_the_folder(own, tmp_path):
    manifest = read_manifest(own)
    sources = manifest.experiments["mean"].sources
    for name in (
        "../outside.py",
        f"{tmp_path}/outside.py",
        "a\\..\\..\\outside.py",
        ".profile",
        "study.toml",
    ):
        sources[next(iter(sources))] = Program(name="Mean", files={name: "x = 1"})
        (own / COPIES[0]).write_bytes(manifest.document())
        with pytest.raises(InputError, match="not safe to write"):
            cvdist.show(own, tmp_path / "out")
    assert sorted(each.name for each in tmp_path.iterdir()) == [own.name]


def test_a_released_store_shows_its_study(tmp_path):
    text = cvdist.show(released := ROOT / "tests/fixtures/format-1.zarr")
    assert "kept no source" in text
    assert tomllib.loads(text)["experiments"].keys() == {"extended", "sums", "failing"}
    shutil.copy(ROOT / "tests/fixtures/failing.py", tmp_path)
    (tmp_path / "study.toml").write_text(text)
    assert cvdist.plan(tmp_path / "study.toml", released, experiment="sums").blocks == 0


def test_format_1s_engine_is_shown_as_a_study_can_name_it():
    layout = read_manifest(ROOT / "tests/fixtures/format-1.zarr").experiments["sums"]
    settings = layout.settings.model_copy(update={"model": "linear", "candidates": ["Ridge()"]})
    table = experiment_of(layout.model_copy(update={"settings": settings}))
    assert load_study({"experiments": {"e": table}}).recipes["e"].engine == "scikit-learn"
