import functools
import gc
import logging
import os
import signal

import pytest
import threadpoolctl
from hypothesis import settings

import cvdist
from cvdist import cli as command_line
from cvdist.runner.child import Here
from cvdist.runner.trial import trial
from tests import forking, in_process
from tests.support import loopback_client

in_process.install()
if os.name == "posix":
    forking.install()

# pytest gives its handlers to a logger that does not propagate, and a Dask cluster would silence them.
for name in ("distributed", "bokeh"):
    logging.getLogger(name).propagate = True
logging.getLogger("distributed").setLevel(logging.ERROR)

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

# Workers take whole files in this order. The first two compile different kernels, and the last are short,
# so that neither worker waits long for the other.
FIRST = ("tests/paper/test_reproducing", "tests/models/learners/", "tests/runner/jobs/", "tests/viz/")
LAST = ("tests/statistics/", "tests/schemes/", "tests/study/", "tests/tables/")


def pytest_collection_modifyitems(items):
    def rank(item):
        for position, start in enumerate(FIRST):
            if item.nodeid.startswith(start):
                return position
        return len(FIRST) + item.nodeid.startswith(LAST)

    items.sort(key=rank)


def pytest_collection_finish():
    gc.freeze()  # what has been imported stays, and need not be searched for garbage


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
