"""Workers with no shared disk. This one has an empty file system in place of the study's folder."""

import contextlib
import os
import shutil
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from distributed import Client

import cvdist
from cvdist.runner.executors import relay
from tests import support
from tests.runner.jobs.rig import MODEL
from tests.runner.jobs.test_scheduler import cluster

SHIFTED = """
class Shifted(Paced):
    file_parameters = ("path",)

    def __init__(self, path):
        with open(path) as file:
            self.shift = float(file.read())

    def fit(self, X, y, candidate, rng):
        return y.mean() + self.shift
"""


@contextlib.contextmanager
def blind_worker(address, hidden):
    mounted = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs "$0" && exec "$@"', hidden]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        support.unavailable("hiding a folder needs Linux and root")
    worker = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny", "--nthreads=1"]
    worker += ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with subprocess.Popen(
        [*mounted, *worker, f"--local-directory={hidden}"], stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.fixture(scope="module")
def hidden(tmp_path_factory):
    return tmp_path_factory.mktemp("hidden")


@pytest.fixture(scope="module")
def blind(hidden):
    with (
        cluster(0) as running,
        Client(running, set_as_default=False) as client,
        blind_worker(running.scheduler_address, hidden),
    ):
        client.wait_for_workers(1, timeout=120)
        yield client


@pytest.mark.slow
def test_a_users_model_and_a_data_file_reach_them(blind, hidden, run_on_workers, store, capsys):
    (model := hidden / "model.py").write_text(MODEL + SHIFTED)
    rows = np.random.default_rng(0).random((40, 2))
    np.savetxt(data := hidden / "data.csv.gz", rows, delimiter=",", header="x,y", comments="")
    (shift := hidden / "shift.txt").write_text("0.25")
    assert not any(blind.run(os.path.exists, data).values())
    shared = {"n": 10, "gamma": 0.5, "replications": 20, "block_size": 8}
    own = {"model": f"{model}:Shifted", "params": {"path": str(shift)}}
    table = {"model": "table", "params": {"path": str(data), "target": "y"}}
    study = {"experiments": {"own": shared | own, "table": shared | table}}
    assert cvdist.run(study, hidden / "files.zarr", blind).complete
    said = capsys.readouterr().err
    assert "hand their blocks back" in said and "themselves" not in said and said.count("sent a copy") == 2
    run_on_workers(study, store, progress=True)
    said = capsys.readouterr().err
    assert "themselves" in said and "hand their blocks back" not in said and "sent a copy" not in said
    support.assert_same_store(hidden / "files.zarr", store)


def test_an_extension_computes_only_what_is_new(blind, hidden, run, store, monkeypatch):
    small = support.study(gamma=[0.5], schemes="holdout", replications=40, block_size=16)
    large = support.study(gamma=[0.25, 0.5], schemes="holdout", replications=50, block_size=16)
    run(small, extended := hidden / "extended.zarr")
    computed, write = [], relay.write_results

    def counting(bundle, pieces, writer):
        computed.append(pieces[0].tally.succeeded.sum())
        return write(bundle, pieces, writer)

    monkeypatch.setattr(relay, "write_results", counting)
    assert cvdist.run(large, extended, blind, progress=False).complete
    assert sum(computed) == 2 * 50 - 40
    run(large, store)
    support.assert_same_store(extended, store)
    assert cvdist.verify(extended).ok


def test_the_metrics_of_one_task_are_handed_back_together(blind, hidden, run, store):
    keys = {"model": "linear", "params": {"weights": [1.0]}, "candidates": ["Ridge()"], "gamma": 0.25}
    keys |= {"block_size": 16}
    run(support.study(**keys, metrics=["squared"], replications=20), hidden / "metrics.zarr")
    whole = support.study(**keys, metrics=["squared", "absolute"], replications=40)
    assert cvdist.run(whole, hidden / "metrics.zarr", blind, progress=False).complete
    run(whole, store)
    support.assert_same_store(hidden / "metrics.zarr", store)


@pytest.mark.slow
def test_a_slow_disk_does_not_pile_blocks_up(blind, hidden, monkeypatch):
    threads, at_once, on_the_worker, write = set(), [], [], relay.write_results

    def slowly(bundle, pieces, writer):
        threads.add(threading.get_ident())
        time.sleep(0.1)
        at_once.append(len(threads))
        on_the_worker.append(sum(map(len, blind.has_what().values())))
        threads.remove(threading.get_ident())
        return write(bundle, pieces, writer)

    monkeypatch.setattr(relay, "write_results", slowly)
    monkeypatch.setattr(relay, "HELD_BYTES", 1)
    study = support.study(gamma=0.5, replications=120, block_size=10)
    assert cvdist.run(study, hidden / "slow.zarr", blind, progress=False).complete
    assert at_once == [1] * 12 and max(on_the_worker) <= 3
