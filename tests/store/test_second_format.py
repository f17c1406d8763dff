"""A store of format 2 must keep opening. Its fixture is never made again."""

import shutil

import numpy as np
import pandas as pd
import pytest

import cvdist
from tests.support import ROOT

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture
def released(store):
    return shutil.copytree(FIXTURES / "format-2.zarr", store)


def test_it_is_whole_and_gives_the_summary_that_it_gave_then(released):
    assert cvdist.verify(released).ok
    then, now = pd.read_csv(FIXTURES / "format-2.csv"), cvdist.summarize(released).table
    now["flags"] = now["flags"].str.replace(r";outdated:\w+", "", regex=True)
    pd.testing.assert_frame_equal(now[list(then)].replace("", np.nan), then, check_dtype=False, rtol=1e-10)
    assert [each["state"] for each in cvdist.status(released).until] == ["met"]
    assert cvdist.replay(
        released, experiment="nested", scheme="twice", at={"w0": "weak"}, replication=9
    ).matches


def test_the_study_that_it_shows_extends_it_to_the_values_of_a_fresh_run(
    run, released, tmp_path, quick_trials
):
    cvdist.show(released, tmp_path / "shown")
    assert (tmp_path / "shown/recording.py").read_text() == (FIXTURES / "recording.py").read_text()
    keys = {"experiment": ["nested"], "replications": 20, "accept_changes": True}
    run(tmp_path / "shown/study.toml", released, **keys)
    run(FIXTURES / "format-2.toml", tmp_path / "fresh", experiment="stopped")
    run(FIXTURES / "format-2.toml", tmp_path / "fresh", **keys)
    with pytest.raises(cvdist.InputError, match="measured on a sample of rows"):
        run(tmp_path / "shown/study.toml", released, **keys | {"experiment": "recording"})
    then, now = (
        cvdist.summarize(each).table.set_index("experiment") for each in (released, tmp_path / "fresh")
    )
    then = then.drop("recording")[list(now)]
    pd.testing.assert_frame_equal(
        then.sort_index(kind="stable"), now.sort_index(kind="stable"), check_like=True
    )
