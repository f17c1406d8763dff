import contextlib
import io
import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest

import cvdist
from cvdist.store.manifest import read_manifest
from cvdist.store.series import series_of
from cvdist.store.shards import empty_outcomes, shard_files
from tests.support import CVDIST, assert_same_store, command, snapshot, study

STUDY = """seed = 4
replications = 1000
[experiments.e]
model = "location"
n = [6, 25]
gamma = ["loo", 0.4, 0.5]
schemes = ["holdout", "kfold", "permutation"]
candidates = ["pruned", "full"]
sweep = { w0 = [0.0, 0.2] }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, run):
    folder = tmp_path_factory.mktemp("commands")
    (folder / "study.toml").write_text(STUDY)
    run(folder / "study.toml", folder / "store")
    return folder


@pytest.mark.slow
def test_the_command_runs_on_its_own_workers_and_shows_only_progress(folder, store):
    result = command("run", "study.toml", "-o", store, "--workers", 1, cwd=folder)
    assert (result.returncode, result.stdout) == (0, "")
    assert result.stderr.startswith("computing\n") and "cvdist summary" in result.stderr
    assert "arning" not in result.stderr
    assert_same_store(store, folder / "store")


@pytest.mark.slow
def test_workers_and_block_size_change_no_value(folder, client, store, tmp_path, cli):
    (tmp_path / "study.toml").write_text(STUDY + "block_size = 77")
    status, _, errors = cli(
        "run", tmp_path / "study.toml", "-o", store, "--scheduler", client.scheduler.address
    )
    assert status == 0, errors
    assert_same_store(store, folder / "store")


def test_plan_and_run_say_once_that_a_tables_rows_are_duplicates(tmp_path, store, cli, quick_trials):
    rows = pd.DataFrame(np.random.default_rng(0).standard_normal((20, 2)), columns=["x", "y"])
    pd.concat([rows] * 3).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "study.toml").write_text(
        "replications = 2\n[experiments.e]\nmodel = 'table'\nn = [10, 20]\ngamma = 0.2\n"
        "params = { path = 't.csv', target = 'y' }\nsweep.loss = ['squared', 'absolute']"
    )
    for arguments in (["plan"], ["run", "-o", store]):
        status, output, errors = cli(*arguments, tmp_path / "study.toml")
        assert status == 0
        assert (output + errors).count("40 rows of 60 duplicate earlier ones") == 1


def test_a_second_run_computes_nothing(folder, cli):
    before = snapshot(folder / "store")
    assert cli("run", folder / "study.toml", "-o", folder / "store")[0] == 0
    assert snapshot(folder / "store") == before


def test_plan_writes_nothing_and_predicts_the_store(folder, cli):
    before = snapshot(folder)
    assert "CPU time" in cli("plan", folder / "study.toml")[1]
    plan = cvdist.plan(folder / "study.toml")
    assert snapshot(folder) == before
    sizes = [(folder / "store" / name).stat().st_size for name in snapshot(folder / "store")]
    assert plan.cells == len(cvdist.summarize(folder / "store").table) == 36
    assert 0.5 < plan.bytes / sum(sizes) < 2
    assert 0.5 < plan.files / len(sizes) < 2
    assert cvdist.plan(folder / "study.toml", folder / "store").blocks == 0


def test_status_as_json(folder, cli):
    status, output, _ = cli("status", folder / "store", "--json")
    found = json.loads(output)
    assert (status, found["complete"], found["blocks_done"]) == (0, True, found["blocks_total"])


def test_summary_formats_hold_full_precision(folder, cli):
    table = cvdist.summarize(folder / "store").table
    csv = pd.read_csv(io.StringIO(cli("summary", folder / "store", "--format", "csv")[1]), dtype=str)
    first = "experiment scheme n gamma w0 gamma_effective replications failed flags estimate estimate_se"
    assert list(csv)[:11] == first.split()
    assert [float(text) for text in csv["mse_se"]] == table["mse_se"].tolist()
    rows = json.loads(cli("summary", folder / "store", "--format", "json")[1])
    assert [row["p_selected_1"] for row in rows] == table["p_selected_1"].tolist()
    assert f"{table['risk'][0]:.3f}"[:4] in cli("summary", folder / "store")[1]


def test_summary_of_optima_and_of_the_replications_needed(folder, cli):
    arguments = "summary", folder / "store", "--optimum", "risk_refit", "--target-se", 1e-4
    table = pd.read_csv(io.StringIO(cli(*arguments, "--format", "csv")[1]))
    assert set(table.groupby(["scheme", "n", "w0"])["best"].sum()) == {1}
    assert table[["best", "tied", "near"]].dtypes.tolist() == [bool] * 3
    np.testing.assert_allclose(
        table["replications_needed"], 1000 * (table["risk_refit_se"] / 1e-4) ** 2, atol=2
    )
    assert cli(*arguments)[1].count(" best  ") == 12


def test_replay_shows_a_replication_and_agrees_with_the_store(folder, cli):
    place = "--scheme", "kfold", "--n", 25, "--gamma", "1/2", "--at", "w0=0.2", "--replication", 999
    status, output, _ = cli("replay", folder / "store", *place)
    assert status == 0
    assert "13-24" in output
    result = cvdist.replay(
        folder / "store", scheme="permutation", n=25, gamma=0.4, at={"w0": 0}, replication=7
    )
    assert result.recomputed == result.stored
    assert result.losses.mean(axis=1).min() == pytest.approx(result.stored["estimate"], rel=1e-12)
    status, _, errors = cli("replay", folder / "store", *place[2:])
    assert (status, errors) == (2, "error: say which scheme: holdout, kfold, permutation.\n")


def test_replay_notices_another_value(run, store, cli):
    run(study(gamma=0.5, schemes="kfold"), store)
    series = series_of("e", read_manifest(store).experiments["e"])[0]
    for path, content in shard_files(series, 0, empty_outcomes(series, 0)).items():
        (store / path).write_bytes(content)
    status, output, _ = cli("replay", store, "--replication", 3)
    assert status == 1
    assert "DIFFERS" in output


def test_help_imports_no_heavy_library():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *CVDIST[1:], "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "summary" in result.stdout
    assert "cyclopts" in imported
    assert not imported & {
        "numpy",
        "pandas",
        "numba",
        "dask",
        "zarr",
        "xarray",
        "holoviews",
        "panel",
        "scipy",
    }


def test_a_wrong_flag_exits_2(cli):
    assert cli("run", "study.toml", "--worker", 2)[0] == 2


def test_a_run_listens_on_loopback_only_and_stops_on_ctrl_c(store, tmp_path):
    (tmp_path / "study.toml").write_text(
        "keep = 'summary'\nblock_size = 20000\n" + STUDY.replace("1000", "1e7")
    )
    arguments = [*CVDIST, "run", tmp_path / "study.toml", "-o", store, "--workers", "1"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            while not list(store.glob("_ledger/blocks/e/*")):
                assert process.poll() is None
                time.sleep(0.1)
            family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
            sockets = [each for member in family for each in member.net_connections()]
            assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
            partial = cvdist.summarize(store).table["replications"]
            assert partial.max() > 0
            assert (partial % 20_000 == 0).all()
            os.killpg(process.pid, signal.SIGINT)
            errors = process.communicate(timeout=60)[1]
            alive = psutil.wait_procs(family, timeout=10)[1]
            assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 1
    assert errors.endswith("run the same command again to go on.\n")
    assert "Traceback" not in errors
    assert cvdist.status(store).writer is None


@pytest.mark.slow
@pytest.mark.parametrize(
    "call",
    ["main()", "import asyncio\nasync def cell(): main()\nasyncio.run(cell())"],
    ids=["script", "notebook"],
)
def test_run_needs_no_main_guard_and_works_inside_an_event_loop(tmp_path, call):
    running = f"cvdist.run({study(n=10)}, 'store', workers=1, progress=False)"
    main = f"import cvdist\ndef main(): print({running}.complete)\n"
    (tmp_path / "script.py").write_text(main + call)
    result = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("True\n", "")
