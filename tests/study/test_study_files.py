from fractions import Fraction

import numpy as np
import pytest

from cvdist import InputError
from cvdist.study.load import load_study
from tests.support import study

CLEAN = """replications = 100  # γ and σ
[experiments.small]
model = "location"
n = [25]
schemes = ["kfold"]
gamma = [0.2]
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("schemes", "shemes", "experiments.small: unknown key 'shemes'. Did you mean 'schemes'?"),
        ("replications", "replicatons", "Did you mean 'replications'?"),
        ("experiments", "experiment", "Did you mean 'experiments'?"),
        ('"location"', '"locaton"', "Did you mean 'location'?"),
        ('"kfold"', '"kfolds"', "Did you mean 'kfold'?"),
        ("[0.2]", "[0.2]\nparams = { sigm = 1 }", "Did you mean 'sigma'?"),
        ("[0.2]", "[0.2]\nsweep = { wo = [1] }", "Did you mean 'w0'?"),
        ("[0.2]", '[0.2]\ncandidates = ["ful"]', "Did you mean 'full'?"),
        ("0.2", "1.5", "experiments.small.gamma: 1.5 is not between 0 and 1"),
        ("0.2", "nan", "nan is not between 0 and 1"),
        ("[25]", "[1]", "experiments.small.n: 1 is not a whole number from 2"),
        ("[25]", "[2.5]", "2.5 is not a whole number"),
        ("[25]", "[true]", "True is not a whole number"),
        ("[25]", "[]", "experiments.small.n: the list is empty"),
        ("[25]", "[3]", "no cell exists"),
        ("[0.2]", "[0.2]\nparams = { sigma = 0 }", "sigma must be greater than 0"),
        ("[0.2]", "[0.2]\nsweep = { sigma = [1, -1] }", "sigma must be greater than 0"),
        ("[0.2]", "[0.2]\nsweep = { w0 = [nan] }", "NaN"),
        ("[0.2]", "[0.2]\nsweep = { w0 = [] }", "sweep.w0: the list is empty"),
        ("[0.2]", "[0.2]\nsweep = { risk = [1] }", "already a dimension or column"),
        ("[0.2]", "[0.2]\nsweep = { w0 = [1] }\nparams = { w0 = 1 }", "both params and sweep"),
        ("[0.2]", "[0.2]\ngap = 1\nshuffle = true", "contiguous"),
        ("[25]", "[25", "not valid TOML"),
        ("replications", "```toml\nreplications", "Delete the lines of ```"),
        ("[0.2]", "[0.2]\ntimeout = inf", "timeout: Input should be a finite number"),
        ("[0.2]", "[0.2]\ntimeout = true", "timeout: Input should be a valid number"),
        ("n = ", "n\u00a0= ", "no-break space"),
        ('"location"', '"C:\\Users\\me\\model.py:Mean"', "single quotes"),
        ('model = "location"', "", "experiments.small.model: this key is required"),
        ("[experiments.small]", "", "under a header"),
        ("small", '"../up"', "cannot name a folder"),
        ("[25]", "[1_000_001]", "from 2 to 1,000,000"),
        ("100", "10_000_000_001", "from 1 to 10,000,000,000"),
        (
            "[0.2]",
            f"'all'\nsweep = {{ w0 = {list(range(999))}, sigma = {list(range(1, 999))} }}",
            "limit of 1,000,000",
        ),
        ("# γ", "#" * 1_000_000, "limit of 1 MB"),
        (
            "[0.2]",
            f"'all'\nreplications = 1e10\nsweep = {{ w0 = {list(range(9999))} }}",
            'Set keep = "summary"',
        ),
    ],
    ids=lambda text: text[:24],
)
def test_bad_input_exits_2_with_the_cause_and_writes_nothing(cli, tmp_path, store, old, new, message):
    (tmp_path / "study.toml").write_text(CLEAN.replace(old, new), encoding="utf-8")
    status, output, errors = cli("run", tmp_path / "study.toml", "-o", store)
    assert (status, output) == (2, "")
    assert message in errors
    assert not store.exists()


def test_a_missing_file(cli, tmp_path, store):
    status, _, errors = cli("run", tmp_path / "nowhere.toml", "-o", store)
    assert status == 2
    assert "nowhere.toml: No such file" in errors


def test_an_output_folder_that_holds_something_else(cli, tmp_path):
    (tmp_path / "study.toml").write_text(CLEAN, encoding="utf-8")
    status, _, errors = cli("run", tmp_path / "study.toml", "-o", tmp_path)
    assert status == 2
    assert "not a cvdist store" in errors
    assert [path.name for path in tmp_path.iterdir()] == ["study.toml"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("[25]", "25").replace("[0.2]", '"1/5"').encode(),
        CLEAN.replace('["kfold"]', '"KFold"').replace("location", "Location").encode(),
        CLEAN.replace('"kfold"', '"K-fold", "kfold"').replace("100", "1e2").encode(),
    ],
)
def test_a_study_as_people_save_it(tmp_path, content):
    (tmp_path / "clean.toml").write_text(CLEAN, encoding="utf-8")
    (tmp_path / "saved.toml").write_bytes(content)
    assert load_study(tmp_path / "saved.toml").experiments == load_study(tmp_path / "clean.toml").experiments


def test_an_experiment_overrides_the_study_and_the_caller_overrides_both():
    table = {"replications": 5, "keep": "summary"}
    table["experiments"] = {
        "a": {"model": "location", "n": 9},
        "b": {"model": "location", "n": 9, "replications": 7},
    }
    assert [(e.replications, e.keep) for e in load_study(table).experiments.values()] == [
        (5, "summary"),
        (7, "summary"),
    ]
    assert [e.replications for e in load_study(table, 3).experiments.values()] == [3, 3]


def test_a_mapping_may_hold_arrays_and_fractions_but_no_object_for_a_number():
    experiment = load_study(study(n=np.arange(4, 6), gamma=[Fraction(1, 3), np.float64(0.5)])).experiments[
        "e"
    ]
    assert (experiment.n, experiment.gamma) == ([4, 5], ["1/3", "1/2"])
    with pytest.raises(InputError, match="take other objects"):
        load_study(study(n=object()))


@pytest.mark.parametrize(
    ("path", "message"), [("s3://bucket/a", "file system"), ("~nobody.zarr", "no store")]
)
def test_odd_paths(cli, path, message):
    status, _, errors = cli("status", path)
    assert status == 2
    assert message in errors
