import os

import pytest

from tests.runner.batch import rig
from tests.support import require_program, unavailable


@pytest.fixture(scope="session")
def slurm_daemons():
    for program in ("slurmctld", "slurmd", "munged", "sbatch"):
        require_program(program)
    if os.geteuid():
        unavailable("only root can start Slurm")
    with rig.local_slurm() as folder:
        yield folder


@pytest.fixture
def slurm(slurm_daemons):
    yield slurm_daemons
    rig.call("scancel", "--partition=debug")
    rig.call("scontrol", "update", "partition=debug", "state=up")


@pytest.fixture
def busy_slurm(slurm):
    """It accepts jobs, and starts none."""
    rig.call("scontrol", "update", "partition=debug", "state=down")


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
