"""Nothing waits for ever in silence."""

import _thread
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import cvdist
from cvdist.runner import loop
from cvdist.runner.executors import local, remote
from tests import support
from tests.runner.jobs.rig import until
from tests.runner.jobs.test_scheduler import cluster

# On workers, it hangs while its gate exists.
GATED = """
import os, sys, time

class Gated:
    candidates = ["mean"]

    def __init__(self, gate, label):
        self.gate, self.label = gate, label

    def sample(self, rng, n):
        while "distributed" in sys.modules and self.label != "quick" and os.path.exists(self.gate):
            time.sleep(0.05)
        return rng.random((n, 1)), rng.standard_normal(n)

    def fit(self, X, y, candidate, rng):
        return y.mean()

    def loss(self, fitted, X, y):
        return (y - fitted) ** 2

    def risk(self, fitted):
        return 1 + fitted**2
"""


@pytest.fixture
def gated(tmp_path):
    (tmp_path / "model.py").write_text(GATED)
    (gate := tmp_path / "gate").touch()
    keys = {"params": {"gate": str(gate)}, "sweep": {"label": ["quick", "hangs\x1b[2J"]}, "gamma": 0.5}
    yield support.study(model=f"{tmp_path / 'model.py'}:Gated", replications=10, **keys), gate
    gate.unlink(missing_ok=True)


def test_a_hanging_block_is_named_and_ctrl_c_says_where_the_work_was(
    gated, client, store, monkeypatch, caplog, capsys
):
    monkeypatch.setattr(loop, "_SLOW_SECONDS", 0.5)

    def interrupt():
        until(lambda: "has run for" in caplog.text and "hangs" in caplog.text)
        _thread.interrupt_main()

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        cvdist.run(gated[0], store, client)
    for said in (caplog.text, capsys.readouterr().err):
        assert "hangs" in said and "replications 0 to 9" in said and f"cvdist replay {store} --exp" in said
        assert "\x1b" not in said


def test_a_run_whose_workers_have_all_gone_ends(gated, store, monkeypatch):
    monkeypatch.setattr(remote, "_DESERTED_SECONDS", 0.5)
    study, gate = gated
    with ThreadPoolExecutor() as pool, cluster(1) as running:
        run = pool.submit(cvdist.run, study, store, scheduler=running.scheduler_address)
        until(lambda: running.workers[0].state.executing)
        time.sleep(1.2)
        running.sync(running.workers[0].close, executor_wait=False)
        error = run.exception(60)
        gate.unlink()
    assert isinstance(error, cvdist.RunError) and "has had no workers" in str(error)


@pytest.mark.slow
def test_a_run_whose_scheduler_has_gone_ends(gated, store):
    study, gate = gated
    with ThreadPoolExecutor() as pool:
        with cluster(1) as running:
            run = pool.submit(cvdist.run, study, store, scheduler=running.scheduler_address)
            until(lambda: running.workers[0].state.executing)
            running.sync(running.scheduler.close)
            gate.unlink()
        error = run.exception(120)
    assert isinstance(error, cvdist.RunError) and "Run the same command again" in str(error)


@pytest.mark.slow
def test_a_model_may_leave_a_thread_running_and_its_exit_is_a_failure(store, tmp_path):
    start = "import threading\nthreading.Thread(target=time.sleep, args=[1000]).start()\nclass Gated"
    leaving = "        if y[0] > 1: sys.exit('gave up')\n        return y.mean()"
    (tmp_path / "model.py").write_text(
        GATED.replace("class Gated", start).replace("        return y.mean()", leaving)
    )
    (tmp_path / "study.toml").write_text(
        "[experiments.e]\nmodel = 'model.py:Gated'\nn = 8\ngamma = 0.5\nreplications = 30\n"
        "params = { gate = '', label = 'quick' }"
    )
    result = support.command("run", tmp_path / "study.toml", "-o", store, "--workers", 1, timeout=500)
    assert result.returncode == 0 and "SystemExit: gave up" in result.stderr and "died" not in result.stderr
    assert "in fit" in cvdist.status(store).failures[0]["traceback"]


@pytest.mark.local_cluster
@pytest.mark.slow
def test_a_local_worker_whose_nanny_has_given_up_is_replaced(monkeypatch):
    monkeypatch.setattr(local, "_REVIVE_SECONDS", 2)
    with local.local_client(1, 1) as client:
        watch, nanny = local.Reviver(client.cluster), client.cluster.workers[0]
        client.sync(nanny.close)
        task = client.submit(abs, -1)
        until(lambda: watch(len(client.nthreads())) or task.done())
        assert task.result() == 1

        monkeypatch.setattr(local, "_REVIVALS", 0)
        for nanny in list(client.cluster.workers.values()):
            client.sync(nanny.close)
        with pytest.raises(cvdist.RunError, match="no local worker is left"):
            until(lambda: watch(0))


@pytest.mark.slow
def test_an_adaptive_cluster_grows_for_short_blocks(store, tmp_path):
    (tmp_path / "model.py").write_text(
        GATED.replace("        while ", "        time.sleep(0.02)\n        while ")
    )
    keys = {"params": {"gate": "", "label": "quick"}, "gamma": 0.5, "replications": 480, "block_size": 16}
    with cluster(1) as running:
        adaptive = running.adapt(minimum=1, maximum=2, interval="100ms")
        study = support.study(model=f"{tmp_path / 'model.py'}:Gated", **keys)
        cvdist.run(study, store, scheduler=running.scheduler_address)
        assert {"status": "up", "n": 2} in [entry for _, entry in adaptive.log]
