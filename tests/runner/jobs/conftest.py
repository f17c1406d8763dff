import ctypes.util
import os

import pytest

from tests.runner.jobs import rig
from tests.support import require_program, unavailable


@pytest.fixture(scope="session")
def slurm_daemons():
    for program in ("slurmctld", "slurmd", "munged", "sbatch"):
        require_program(program)
    if os.geteuid():
        unavailable("only root can start Slurm")
    with rig.local_slurm() as folder:
        yield folder


@pytest.fixture(scope="session")
def sge_daemons():
    for program in ("apt-get", "ip", "unshare", "nsenter"):
        require_program(program)
    if os.geteuid() or not ctypes.util.find_library("jemalloc"):
        unavailable("Grid Engine needs root, and the packages that deploy/local-sge.sh lists")
    with rig.local_sge() as folder:
        yield folder


@pytest.fixture
def slurm(slurm_daemons):
    yield from cleared(rig.Slurm())


@pytest.fixture
def sge(sge_daemons, monkeypatch):
    monkeypatch.setenv("PATH", str(sge_daemons / "bin"), prepend=":")
    yield from cleared(rig.GridEngine())


def cleared(site):
    yield site
    site.cancel()
    site.allow_starts(True)


@pytest.fixture(params=["slurm", pytest.param("sge", marks=pytest.mark.slow)])
def site(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["slurm", "sge"] if os.environ.get("EVERY_SCHEDULER") else ["slurm"])
def some_site(request):
    """For what happens inside the jobs, which is the same under each. `make faults` tries both."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def busy_site(site):
    """It accepts jobs, and starts none."""
    site.allow_starts(False)
    return site


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder. Its name is a trial for shells and for Slurm's file patterns."""
    folder = tmp_path / """it's a "$HOME" `id` 100%j"""
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def store(folder):
    return folder / "my $store.zarr"


@pytest.fixture
def study(folder):
    return rig.write_study(folder)


@pytest.fixture
def gate(tmp_path, monkeypatch):
    monkeypatch.setenv("GATE", str(tmp_path / "gate"))
    (tmp_path / "gate").touch()
    return tmp_path / "gate"


@pytest.fixture(scope="session")
def reference(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    run(rig.write_study(folder), folder / "store.zarr")
    return folder / "store.zarr"


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Writes stand-ins for a scheduler's commands, which are then all that is on the PATH."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def write(name, body):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)

    return write
