"""What every executor must do alike, so that tests in this process speak for runs on Dask."""

import contextlib
import functools
import ssl
from pathlib import Path

import dask
import psutil
import pytest
from distributed.comm import connect

import cvdist
from cvdist.runner.executors.in_process import InProcess
from cvdist.runner.executors.processes import Processes
from cvdist.runner.executors.tasks import Tasks
from cvdist.runner.workers import Workers
from tests import in_process
from tests.support import assert_same_store, study

pytestmark = pytest.mark.usefixtures("quick_trials")

# Each block builds it anew, and it has its quirk only away from the trial: once the store exists.
MODEL = """
import os, warnings
kept = []

class Mean:
    candidates = ["mean"]

    def __init__(self, store, quirk):
        self.store, self.quirk = store, quirk if os.path.exists(store) else ""
        if self.quirk == "raises":
            raise ZeroDivisionError("no licence")
        if self.quirk == "dies once" and not os.path.exists(store + ".died"):
            open(store + ".died", "w").close()
            os._exit(3)
        if self.quirk == "leaks":
            kept.append(b"x" * 300_000_000)
            with open(store + ".held", "a") as file:
                print(len(kept), file=file)

    def sample(self, rng, n):
        return rng.random((n, 1)), rng.standard_normal(n)

    def fit(self, X, y, candidate, rng):
        if self.quirk == "fails at times" and y[0] > 1:
            warnings.warn("an outlier")
            raise ValueError("too large")
        return y.mean()

    def loss(self, fitted, X, y):
        return (y - fitted) ** 2

    def risk(self, fitted):
        return 1 + fitted**2
"""
PROCESSES = pytest.param("processes", marks=pytest.mark.slow)  # each run starts its own
ELSEWHERE = ["local cluster", "user's cluster", PROCESSES]


@pytest.fixture(scope="module")
def local_client():
    """cvdist's own cluster, under settings by which Dask refuses any connection that is not encrypted."""
    with contextlib.ExitStack() as stack:
        with dask.config.set({"distributed.comm.require-encryption": True}):
            client = stack.enter_context(in_process.real_local_client(1, 1))
        yield client


@pytest.fixture
def run_on(request, monkeypatch):
    def run_on(place, *arguments, **options):
        if place.endswith("cluster"):
            client = request.getfixturevalue("local_client" if place == "local cluster" else "client")
            return cvdist.run(*arguments, client, progress=False, **options)
        executor = InProcess if place == "in process" else functools.partial(Processes, 1)
        with monkeypatch.context() as patch:
            patch.setattr(Workers, "connect", lambda *_: contextlib.nullcontext(executor))
            return cvdist.run(*arguments, progress=False, **options)

    return run_on


@pytest.fixture
def quirky(tmp_path):
    """A study of five blocks whose model has the quirk, and its store."""
    (tmp_path / "model.py").write_text(MODEL)

    def quirky(quirk, name="store"):
        params = {"store": str(tmp_path / name), "quirk": quirk}
        keys = {"gamma": 0.5, "replications": 40, "block_size": 8}
        return study(model=f"{tmp_path / 'model.py'}:Mean", params=params, **keys), tmp_path / name

    return quirky


@pytest.mark.parametrize("place", ELSEWHERE)
def test_a_study_and_its_extension_give_the_same_store(place, run_on, tmp_path):
    for where in (place, "in process"):
        run_on(where, study(replications=50, block_size=20, gamma=[0.5]), tmp_path / where)
        assert run_on(where, study(block_size=20, gamma=[0.25, 0.5]), tmp_path / where).complete
    assert_same_store(tmp_path / place, tmp_path / "in process")


@pytest.mark.parametrize("place", ["local cluster", "user's cluster", "processes"])
def test_the_same_replications_fail(place, run_on, quirky):
    there = run_on(place, *quirky("fails at times", "there"))
    here = run_on("in process", *quirky("fails at times", "here"))
    assert there.failed == here.failed > 0
    assert "ValueError: too large" in there.failures[0]["traceback"]
    assert there.failures == here.failures


@pytest.mark.parametrize("place", ["in process", *ELSEWHERE])
def test_an_error_outside_a_replication_names_its_block_and_the_others_finish(place, run_on, quirky):
    asked, store = quirky("raises")
    asked["experiments"]["other"] = study()["experiments"]["e"]
    with pytest.raises(cvdist.RunError, match=r"(?s)replications \d+ to \d+.*no licence"):
        run_on(place, asked, store)
    assert cvdist.status(store).experiments["other"].complete


@pytest.mark.parametrize("place", ["local cluster", PROCESSES])
def test_a_block_whose_worker_dies_is_computed_again(place, run_on, quirky):
    asked, store = quirky("dies once")
    assert run_on(place, asked, store).complete
    assert store.with_suffix(".died").exists()


@pytest.mark.parametrize("place", ["local cluster", PROCESSES])
@pytest.mark.slow
def test_a_worker_that_leaks_is_replaced_between_blocks(place, run_on, quirky, caplog, capsys):
    asked, store = quirky("leaks")
    assert run_on(place, asked, store).complete
    held = [int(line) for line in store.with_suffix(".held").read_text().split()]
    assert len(held) >= 5 and max(held) <= 3
    assert caplog.text.count("e: a worker's memory grew by") == 1
    assert "died" not in capsys.readouterr().err
    run_on("in process", *quirky("", "sound"))
    assert_same_store(store, store.with_name("sound"))


def test_a_run_goes_on_when_its_connection_to_the_scheduler_breaks_once(local_client, store, monkeypatch):
    def launch(self, *arguments, real=Tasks._launch):
        real(self, *arguments)
        if not broken:
            broken.append(True)
            local_client.loop.add_callback(local_client.scheduler_comm.comm.abort)

    broken = []
    monkeypatch.setattr(Tasks, "_launch", launch)
    assert cvdist.run(study(gamma=0.5, block_size=20), store, local_client, progress=False).complete
    assert cvdist.verify(store).ok


def test_local_workers_keep_their_files_where_only_their_user_can_enter(local_client):
    (nanny,) = local_client.cluster.workers.values()
    (scratch,) = (each for each in Path(nanny.worker_dir).parents if each.name.startswith("cvdist-"))
    assert scratch.stat().st_mode & 0o077 == 0


def listening_ports(process):
    return {each.laddr for each in process.net_connections() if each.status == psutil.CONN_LISTEN}


def test_each_port_of_the_local_cluster_is_on_loopback_and_wants_its_certificate():
    before = listening_ports(psutil.Process())
    with in_process.real_local_client(1, 1) as client:
        (nanny,) = client.cluster.workers.values()
        ports = (listening_ports(psutil.Process()) - before) | listening_ports(psutil.Process(nanny.pid))
        addresses = {client.scheduler.address, nanny.address, nanny.worker_address}
        assert {f"tls://{port.ip}:{port.port}" for port in ports} == addresses
        assert {port.ip for port in ports} == {"127.0.0.1"}

        trusting = ssl.create_default_context(cadata=client.security.tls_ca_file)
        trusting.check_hostname = False
        trusting.verify_flags = ssl.VERIFY_DEFAULT
        for address in addresses:
            own = client.sync(connect, address, **client.security.get_connection_args("client"))
            client.sync(own.close)
            with pytest.raises(OSError):
                client.sync(connect, address, timeout=0.5, ssl_context=trusting)
