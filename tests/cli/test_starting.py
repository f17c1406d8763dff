"""From nothing: init, models, the schema for editors, and completion."""

import json
import subprocess
import tomllib

import jsonschema
import pytest

import cvdist
from cvdist.cli import COMMANDS
from cvdist.models.manual import manual
from cvdist.paths import SCHEMA
from cvdist.sources.registry import SOURCES
from cvdist.study.editors import schema_text
from cvdist.study.load import load_study
from tests.support import ROOT, require_program, snapshot, study


@pytest.fixture(scope="module")
def validator():
    jsonschema.Draft7Validator.check_schema(schema := json.loads(SCHEMA.read_text("utf-8")))
    return jsonschema.Draft7Validator(schema)


@pytest.mark.parametrize("flags", [[], ["--model"]])
def test_a_new_study_runs_and_so_do_its_suggestions(cli, run, tmp_path, store, flags):
    folder = tmp_path / "new"
    assert cli("init", folder, *flags)[0] == 0
    text = (path := folder / "study.toml").read_text()
    assert (folder / text.splitlines()[0].removeprefix("#:schema ")).read_bytes() == SCHEMA.read_bytes()
    assert run(path, store, replications=8).complete
    assert cvdist.summarize(store).table["mse_refit"].gt(0).all()
    for start in ("until", "candidates", "{"):
        text = text.replace(f"# {start} ", f"{start} ")
    path.write_text(text)
    assert len(load_study(path).experiments["first"].schemes) == 4


def test_init_replaces_nothing(cli, tmp_path):
    (tmp_path / "model.py").write_text("mine")
    before = snapshot(tmp_path)
    for arguments, words in [
        ([tmp_path, "--model"], "model.py exists"),
        ([tmp_path / "model.py/new"], "names a file"),
        ([tmp_path / "mine.toml"], "Name the folder"),
        ([tmp_path, "--from", "../templates/plain"], "unknown study"),
    ]:
        status, _, errors = cli("init", *arguments)
        assert (status, snapshot(tmp_path)) == (2, before)
        assert words in errors


@pytest.mark.parametrize("name", SOURCES)
def test_every_parameter_of_a_model_is_described(name):
    assert [each.name for each in manual(name).parameters if not each.meaning] == []


def test_models(cli):
    assert all(f"\n{name} " in "\n" + cli("models")[1] for name in SOURCES)
    assert "decay = 0.1\n    The penalty" in cli("models", "Henon")[1]
    assert "Did you mean 'linear'?" in cli("models", "liner")[2]


def test_the_shipped_schema_is_current():
    assert SCHEMA.read_text("utf-8") == schema_text(), "run `make schema`"


def test_every_shipped_study_fits_the_schema(validator):
    for path in (ROOT / "jobs").rglob("*.toml"):
        validator.validate(tomllib.loads(path.read_text("utf-8")))


@pytest.mark.parametrize(
    "keys",
    [
        {"gama": 0.2},
        {"gamma": [0.2, 1.5]},
        {"n": 1},
        {"shuffle": "yes"},
        {"schemes": [{"scheme": "kfold", "fold": 5}]},
        {"until": {"statistic": "mse", "se": 0}},
        {"params": {"mean": 1}},
    ],
)
def test_the_schema_marks_mistakes(validator, keys):
    assert validator.is_valid(study())
    assert not validator.is_valid(study(**keys))


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("s", {name for name in COMMANDS if name[0] == "s"}),
        ("summary x --format l", {"latex"}),
        ("export x --wh", {"--where"}),
        ("summary re", {"results.zarr"}),
        ("run x -o re", {"results.zarr"}),
    ],
)
def test_bash_completes(cli, tmp_path, line, offered):
    (tmp_path / "results.zarr").mkdir()
    script = f"""cd {tmp_path}\n{cli("completion", "bash")[1]}
    COMP_WORDS=(cvdist {line}); COMP_CWORD={len(line.split())}; _cvdist; echo "${{COMPREPLY[@]}}"
    """
    assert set(subprocess.check_output([require_program("bash")], input=script, text=True).split()) == offered
