"""A store of each released format must keep opening. Its fixture is never made again."""

import itertools
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray

import cvdist
from cvdist.runner.updating import commit
from cvdist.runner.work import find_work
from cvdist.store.lease import lease
from cvdist.study.load import load_study
from tests.support import ROOT, assert_same_store, assert_same_summary, snapshot

FIXTURES = ROOT / "tests" / "fixtures"
SOUND = ["extended", "sums"]  # the experiments that today's code computes as that release did


@pytest.fixture
def released(store):
    return shutil.copytree(FIXTURES / "format-1.zarr", store)


def test_it_is_whole_and_gives_the_summary_that_it_gave_then(released):
    assert cvdist.verify(released).ok
    then, now = pd.read_csv(FIXTURES / "format-1.csv"), cvdist.summarize(released).table
    now["flags"] = now["flags"].str.replace(r";outdated:\w+", "", regex=True)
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
    run(FIXTURES / "format-1.toml", released, experiment=SOUND)
    assert snapshot(released) == before
    assert run(
        FIXTURES / "format-1.toml", released, replications=20, experiment=SOUND, accept_changes=True
    ).complete
    assert cvdist.verify(released).ok


def format_of(store):
    return json.loads((store / "zarr.json").read_text())["attributes"]["format_version"]


def test_reading_it_writes_nothing(released, cli):
    before = snapshot(released), sorted(released.rglob("*"))
    for command in ("summary", "status", "verify"):
        assert cli(command, released)[0] == 0
    more = ["--experiment", "extended", "--replications", 50, "--accept-changes"]
    assert cli("plan", FIXTURES / "format-1.toml", "-o", released, *more)[0] == 0
    assert (snapshot(released), sorted(released.rglob("*"))) == before
    assert cvdist.summarize(released).table[["bias", "sd"]].notna().all(axis=None)


@pytest.mark.usefixtures("quick_trials")
def test_its_upgrade_has_the_values_of_a_fresh_run_and_plain_xarray_reads_both(run, released, tmp_path):
    def estimates():
        cube = xarray.open_zarr(released, group="extended", consolidated=False, chunks=None)
        return cube.estimate.sel(scheme="kfold", n=6, gamma=0.5, w0=0.5).values.tolist()

    asked, before = load_study(FIXTURES / "format-1.toml").experiments["extended"], estimates()
    keys = asked.model_dump(exclude_none=True) | {"replications": 21}
    keys["schemes"] += [{"scheme": "kfold", "interval": "rows"}, {"scheme": "632", "resamples": 4}]
    for store in (released, tmp_path / "fresh"):
        run(FIXTURES / "format-1.toml", store, experiment=SOUND)
        run({"seed": 7, "experiments": {"extended": keys}}, store, accept_changes=True)
    assert format_of(released) == 3
    assert estimates()[:12] == before
    for name in SOUND:
        then, now = (
            cvdist.open(each)[name].to_dataset().compute() for each in (released, tmp_path / "fresh")
        )
        assert then.equals(now)
    fresh = cvdist.summarize(tmp_path / "fresh").table
    assert_same_summary(cvdist.summarize(released).table.query("experiment != 'failing'")[list(fresh)], fresh)
    assert cvdist.verify(released).ok


def test_an_experiment_with_a_sampled_truth_is_not_extended_and_its_summary_says_why(run, released, cli):
    before = snapshot(released)
    with pytest.raises(cvdist.InputError, match="measured on a sample of rows"):
        run(FIXTURES / "format-1.toml", released, experiment="failing", replications=50, accept_changes=True)
    assert snapshot(released) == before
    assert "measured on a sample of rows" in "".join(cli("summary", released)[1:])


class Killed(Exception):
    pass


@pytest.mark.usefixtures("quick_trials")
@pytest.mark.slow
def test_an_upgrade_that_is_cut_off_after_any_file_loses_nothing(run, released, tmp_path, monkeypatch):
    asked = load_study(FIXTURES / "format-1.toml", 20, SOUND)
    work, then = find_work(asked, released, accept_changes=True), cvdist.summarize(released).table

    def upgrade(store, files):
        """Returns whether it was done within that many writes and deletions."""
        left = iter(range(files))

        def singly(method, pack):
            def call(paths):
                for path in paths:
                    if next(left, None) is None:
                        raise Killed
                    method(pack(paths, path))

            return call

        with lease(store) as writer, monkeypatch.context() as patch:
            write = singly(writer.write, lambda files, path: {path: files[path]})
            delete = singly(writer.delete, lambda paths, path: [path])
            patch.setattr(type(writer), "write", lambda _, files: write(files))
            patch.setattr(type(writer), "delete", lambda _, paths: delete(paths))
            try:
                commit(work, writer)
            except Killed:
                return False
        return True

    resumed = []
    for files in itertools.count():
        is_done = upgrade(store := shutil.copytree(released, tmp_path / str(files)), files)
        assert_same_summary(cvdist.summarize(store).table, then)
        resumed += [store] * (files in (9, 27))
        if is_done:
            break
    run(FIXTURES / "format-1.toml", released, replications=20, experiment=SOUND, accept_changes=True)
    assert len(resumed) == 2
    for store in resumed:
        run(FIXTURES / "format-1.toml", store, replications=20, experiment=SOUND, accept_changes=True)
        assert_same_store(store, released)
        assert cvdist.verify(store).ok


@pytest.mark.parametrize("variable", ["estimate", "risk", "risk_refit", "selected"])
def test_a_shard_in_the_place_of_another_is_found_by_its_values(released, variable):
    source, target = (f"extended/{variable}/c.0.0.0.{at}.0" for at in (1, 0))
    shutil.copy(released / source, released / target)
    assert cvdist.verify(released).damaged == [target]


def test_old_marks_that_an_upgrade_left_are_removed_by_the_next_run(run, released):
    def extend(replications):
        run(
            FIXTURES / "format-1.toml",
            released,
            experiment="extended",
            replications=replications,
            accept_changes=True,
        )

    extend(13)
    upgraded = snapshot(released / "_ledger/blocks/sums").keys()
    shutil.copytree(
        FIXTURES / "format-1.zarr/_ledger/blocks", released / "_ledger/blocks", dirs_exist_ok=True
    )
    assert cvdist.status(released).complete
    extend(14)
    assert snapshot(released / "_ledger/blocks/sums").keys() == upgraded
