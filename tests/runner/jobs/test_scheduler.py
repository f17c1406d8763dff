"""A Dask cluster that someone else started: TLS, and the check of its workers."""

import contextlib
import json
import logging
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client, LocalCluster, Security

import cvdist
from cvdist.runner.executors import handshake, remote
from tests import support
from tests.runner.jobs.rig import until

pytestmark = pytest.mark.usefixtures("quick_trials")

STUDY = support.study(n=[10])


def cluster(workers, **options):
    places = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    options = {"protocol": "tcp://", "scheduler_kwargs": {"dashboard": False}} | places | options
    return LocalCluster(
        host="127.0.0.1",
        n_workers=workers,
        threads_per_worker=1,
        processes=False,
        silence_logs=logging.CRITICAL,
        **options,
    )


@contextlib.contextmanager
def worker(address, folder, package):
    """A worker process whose `cvdist` is the given text."""
    (folder / "cvdist.py").write_text(package)
    arguments = [
        address,
        "--host=127.0.0.1",
        "--no-nanny",
        "--no-dashboard",
        "--dashboard-address=127.0.0.1:0",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "distributed.cli.dask_worker", *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(folder)},
    ) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.mark.slow
def test_a_scheduler_by_address_or_file(client, study, store, reference, cli):
    assert (
        cli("run", study, "-o", store, "--scheduler", client.scheduler.address, "--replications=20")[0] == 0
    )
    (file := store.with_name("scheduler.json")).write_text(json.dumps({"address": client.scheduler.address}))
    assert cli("run", study, "-o", store, "--scheduler", file)[0] == 0
    support.assert_same_store(store, reference)
    assert file.exists()


def test_a_scheduler_with_tls(study, folder, store, reference, cli, monkeypatch):
    ours, theirs = Security.temporary(), Security.temporary()
    files = {"cert": ours.tls_client_cert, "key": ours.tls_client_key, "other": theirs.tls_client_cert}
    for name, text in files.items():
        (folder / name).write_text(text)
    with cluster(1, protocol="tls://", security=ours) as running:
        run = "run", study, "-o", store, "--scheduler", running.scheduler_address
        code, _, errors = cli(*run)
        assert code == 2 and "--tls-cert" in errors
        monkeypatch.setattr(remote, "_CONNECT_SECONDS", 1)
        code, _, errors = cli(*run, "--tls-ca-file=other", "--tls-cert=cert", "--tls-key=key")
        assert code == 2 and "certificates" in errors and not store.exists()
        monkeypatch.setattr(remote, "_CONNECT_SECONDS", 10)
        assert cli(*run, "--tls-ca-file=cert", "--tls-cert=cert", "--tls-key=key")[0] == 0
    support.assert_same_store(store, reference)


@pytest.mark.slow
def test_a_worker_of_another_version_is_reported_before_any_work(store, tmp_path):
    with cluster(1) as running, Client(running, set_as_default=False) as client:
        with worker(running.scheduler_address, tmp_path, "__version__ = '0.0.1'"):
            client.wait_for_workers(2, timeout=60)
            with pytest.raises(cvdist.InputError, match=r"1 of 2 workers .* has cvdist 0\.0\.1"):
                cvdist.run(STUDY, store, client)
        assert not store.exists()


@pytest.mark.slow
def test_a_late_worker_without_cvdist_is_reported(store, tmp_path, caplog):
    with ThreadPoolExecutor() as pool, cluster(0) as running:
        run = pool.submit(cvdist.run, STUDY, store, scheduler=running.scheduler_address)
        until(lambda: "has no workers" in caplog.text)
        with worker(running.scheduler_address, tmp_path, "raise ModuleNotFoundError('none here')"):
            error = run.exception(60)
    assert isinstance(error, cvdist.RunError) and "cannot import cvdist (none here)" in str(error)
    assert cvdist.status(store).blocks_done == 0


@pytest.mark.slow
def test_other_draws_are_reported(client, store, monkeypatch):
    expected = handshake.expectations()
    assert handshake.unfitness(expected) is None
    assert "has scikit-learn" in handshake.unfitness(expected | {"versions": {"scikit-learn": "0.24.2"}})
    expected["draws"]["choice"][0] += 1
    monkeypatch.setattr(handshake, "expectations", lambda *_: expected)
    with pytest.raises(cvdist.InputError, match=r"draws other random numbers \(choice\)"):
        cvdist.run(STUDY, store, client)
