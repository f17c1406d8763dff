import json
import os
import warnings
from pathlib import Path

import numpy as np
import pytest
import xarray

import cvdist
from cvdist.runner.updating import commit
from cvdist.runner.work import find_work
from cvdist.store.lease import lease
from cvdist.study.load import load_study
from tests.models.rig import (
    location,
    simulated,
)
from tests.support import assert_same_summary, make_batch, run_block, study


def test_plain_xarray_opens_the_store_without_a_warning(run, store):
    run(study(n=[4, 10], gamma=["loo", 0.4, 0.5], block_size=64, sweep={"w0": [0.5, 0]}), store)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        cube = xarray.open_zarr(store, group="e", consolidated=False).compute(scheduler="sync")
        tree = xarray.open_datatree(store, engine="zarr", consolidated=False)
    assert list(tree.children) == ["e"]
    assert set(cube.data_vars) == {"estimate", "risk", "risk_refit", "selected"}
    assert cube.estimate.dims == ("scheme", "n", "gamma", "w0", "replication")
    assert cube.gamma_numerator.values.tolist() == [1, 1, 2, 1]
    assert cube.gamma_denominator.values.tolist() == [10, 4, 5, 2]
    absent = cube.sel(n=10, gamma=0.25)
    assert absent.estimate.isnull().all()
    assert (absent.selected == -1).all()
    expected, _ = simulated(location(0.5), make_batch(10, 0.5, "kfold", range(100)))
    for gamma in (0.4, 0.5):  # two cells that share their bytes
        cell = cube.sel(scheme="kfold", n=10, gamma=gamma, w0=0.5)
        assert all(np.array_equal(cell[name], values[0]) for name, values in expected.items())
    assert cube.equals(cvdist.open(store)["e"].to_dataset().compute(scheduler="sync"))


def test_cells_that_only_start_alike_do_not_share_bytes(run, store):
    keys = {"candidates": ["pruned", "full"], "params": {"w0": 1.1}}
    run(study(n=25, gamma="all", schemes="holdout", replications=2000, **keys), store)
    expected, _ = simulated(
        location(1.1, candidates=keys["candidates"]), make_batch(25, "all", "holdout", range(2000))
    )
    assert len({row[:64].tobytes() for row in expected.selected}) < len(
        {row.tobytes() for row in expected.selected}
    )
    assert np.array_equal(cvdist.open(store)["e"].selected.compute(scheduler="sync")[0, 0], expected.selected)


def test_keeping_only_sums_gives_the_same_summary(run, tmp_path):
    for keep in ("replications", "summary"):
        run(study(keep=keep, candidates=["pruned", "full"]), tmp_path / keep)
    assert_same_summary(*(cvdist.summarize(tmp_path / keep).table for keep in ("replications", "summary")))
    assert not xarray.open_zarr(tmp_path / "summary", group="e", consolidated=False).data_vars


def test_a_newer_format_is_refused(run, store, cli):
    run(study(), store)
    document = json.loads((store / "zarr.json").read_text())
    document["attributes"]["format_version"] += 1
    (store / "zarr.json").write_text(json.dumps(document))
    status, _, errors = cli("summary", store)
    assert status == 2
    assert "Upgrade cvdist" in errors


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="needs /proc to name a descriptor")
def test_results_are_synced_before_their_block_is_marked(store, monkeypatch):
    work, events = find_work(load_study(study()), store), []
    real_sync, real_replace = os.fsync, os.replace
    with lease(store) as writer:
        commit(work, writer)
        monkeypatch.setattr(
            os,
            "fsync",
            lambda fd: (events.append(str(Path(f"/proc/self/fd/{fd}").readlink())), real_sync(fd)),
        )
        monkeypatch.setattr(os, "replace", lambda a, b: (events.append((str(a), str(b))), real_replace(a, b)))
        run_block(work.blocks[0], writer)
        monkeypatch.undo()
    *chunks, mark = [event for event in events if isinstance(event, tuple)]
    assert len(chunks) == 4
    assert "_ledger/blocks" in mark[1]
    for staged, path in [*chunks, mark]:
        moved = events.index((staged, path))
        assert staged in events[:moved]
        assert path.rpartition("/")[0] in events[moved : None if path == mark[1] else events.index(mark)]
