"""A store of each released format must keep opening. Its fixture is never made again."""

import shutil

import numpy as np
import pandas as pd
import pytest

import cvdist
from tests.support import ROOT, snapshot

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture
def released(store):
    return shutil.copytree(FIXTURES / "format-1.zarr", store)


def test_it_is_whole_and_gives_the_summary_that_it_gave_then(released):
    assert cvdist.verify(released).ok
    then, now = pd.read_csv(FIXTURES / "format-1.csv"), cvdist.summarize(released).table
    pd.testing.assert_frame_equal(now[list(then)].replace("", np.nan), then, check_dtype=False, rtol=1e-10)


def test_its_values_open_and_replay(released):
    cube = cvdist.open(released)["extended"].to_dataset().compute(scheduler="sync")
    assert cube.n.values.tolist() == [4, 6]
    then = pd.read_csv(FIXTURES / "format-1.csv", converters={"gamma": float})
    for row in then.query("experiment == 'extended'").itertuples():
        place = {"scheme": row.scheme, "n": row.n, "gamma": row.gamma}
        assert float(cube.estimate.sel(**place, w0=row.w0, drop=True).mean()) == pytest.approx(row.estimate)
        assert cvdist.replay(
            released, experiment="extended", **place, at={"w0": row.w0}, replication=9
        ).matches


def test_its_failures_are_still_named(released):
    assert "ZeroDivisionError" in cvdist.status(released).failures[0]["traceback"]


def test_its_study_still_runs_and_extends_it(run, released):
    before = snapshot(released)
    run(FIXTURES / "format-1.toml", released)
    assert snapshot(released) == before
    assert run(FIXTURES / "format-1.toml", released, replications=20).complete
    assert cvdist.verify(released).ok
