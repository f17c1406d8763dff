import functools
import gc
import os
import signal

import pytest
import threadpoolctl
from hypothesis import settings

import cvdist
from cvdist import cli as command_line
from cvdist.runner import trial
from cvdist.runner.child import Here
from tests import in_process
from tests.support import loopback_client

in_process.install()

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The fits are tiny, and threads that spin would take the cores from other tests.
os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"))
threadpoolctl.threadpool_limits(1)
gc.set_threshold(50_000)  # with all these libraries loaded, collections are costly

# No test may reach a developer's own bucket.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def client():
    """Two real worker processes, shared to save their start-up."""
    with loopback_client() as client:
        yield client


@pytest.fixture(scope="session")
def run():
    """`cvdist.run`. Like any local run, it computes in this process unless the test is marked otherwise."""
    return functools.partial(cvdist.run, progress=False)


@pytest.fixture(scope="session")
def run_on_workers(client):
    """`cvdist.run` on the shared Dask workers."""
    return functools.partial(cvdist.run, client=client, progress=False)


@pytest.fixture(autouse=True)
def _local_cluster_if_marked(request, monkeypatch):
    if request.node.get_closest_marker("local_cluster"):
        monkeypatch.setattr(in_process, "is_enabled", False)


@pytest.fixture
def quick_trials(monkeypatch):
    """Models are tried in this process, and their cost is guessed."""
    monkeypatch.setattr(trial, "Child", Here)
    monkeypatch.setattr(trial.Trial, "seconds", lambda _, cases: {case.batch.n: 1e-3 for case in cases})


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store.zarr"


@pytest.fixture
def cli(capsys):
    """Run a command in this process. Returns its exit status, output and errors."""

    def call(*arguments):
        capsys.readouterr()
        return command_line.exit_status([str(argument) for argument in arguments]), *capsys.readouterr()

    return call
