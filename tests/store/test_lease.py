import errno
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from cvdist import InputError
from cvdist.store import lease as leases
from cvdist.store.backends import disk
from cvdist.store.lease import Holder, Jobs, acquire, holder, lease, lease_for_jobs, record_jobs
from tests.support import require_program, unavailable


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(leases, "HEARTBEAT_SECONDS", 0.02)
    monkeypatch.setattr(leases, "WATCH_SECONDS", 0.5)
    monkeypatch.setattr(disk, "_PAUSES", (0, 0, 0))


def owner_file(store):
    return next(store.glob("_ledger/lease/*/owner.json"))


def silence(store, seconds):
    os.utime(owner_file(store), (time.time() - seconds,) * 2)


def submitted(store, record=None):
    with lease_for_jobs(store, record) as writer:
        return writer


def gone(jobs):
    return False


def test_one_of_many_runs_gets_the_lease(store):
    start = threading.Barrier(8)

    def attempt(_):
        start.wait()
        try:
            return acquire(store)
        except InputError:
            return None

    with ThreadPoolExecutor(8) as pool:
        for _ in range(20):
            (winner,) = filter(None, list(pool.map(attempt, range(8))))
            assert winner.holds()
            winner.revoke()


@pytest.mark.parametrize("skew", [-7200, -61, 61, 7200])
def test_silence_is_measured_by_the_file_servers_clock(store, monkeypatch, skew):
    real = os.utime
    monkeypatch.setattr(os, "utime", lambda path: real(path, (time.time() + skew,) * 2))
    assert acquire(store).holds()
    assert holder(store) == Holder(socket.gethostname(), os.getpid())
    real(owner_file(store), (time.time() + skew - 100,) * 2)
    assert holder(store) is None


def test_a_holder_whose_own_clock_dates_its_heartbeat_is_not_taken_over(store, monkeypatch):
    real = os.utime
    monkeypatch.setattr(
        os, "utime", lambda path: real(path, (time.time() - 600 * (path.name == "owner.json"),) * 2)
    )
    with lease(store) as writer:
        assert writer.holds()
        with pytest.raises(InputError, match=f"process {os.getpid()}"):
            acquire(store)
        assert writer.holds()


def test_setting_the_clock_does_not_disown_a_process(store, monkeypatch):
    acquire(store)
    started, booted = psutil.Process().create_time(), psutil.boot_time()
    monkeypatch.setattr(psutil.Process, "create_time", lambda self: started + 30)
    assert holder(store) is None  # another process has its number
    monkeypatch.setattr(psutil, "boot_time", lambda: booted + 30)
    assert holder(store)


@pytest.mark.parametrize("failures", [2, 1000])
@pytest.mark.parametrize(("module", "call"), [(os, "listdir"), (Path, "open")])
def test_a_stale_handle_is_no_death(store, monkeypatch, module, call, failures):
    writer, real, left = acquire(store), getattr(module, call), iter(range(failures))

    def stale(path, *arguments, **options):
        if "lease" in Path(path).parts and next(left, None) is not None:
            raise OSError(errno.ESTALE, "Stale file handle")
        return real(path, *arguments, **options)

    monkeypatch.setattr(module, call, stale)
    with pytest.raises(InputError, match=f"process {os.getpid()}" if failures == 2 else "being written"):
        acquire(store)
    assert writer.holds()


def test_a_holder_is_alive_from_another_pid_namespace(store):
    apart = [require_program("unshare"), "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*apart, "true"], capture_output=True).returncode:
        unavailable("a PID namespace needs root")
    code = "import sys, cvdist.store.lease as l; print(l.holder(sys.argv[1]))"
    with lease(store):
        seen = subprocess.run([*apart, sys.executable, "-c", code, store], capture_output=True, text=True)
    assert f"process {os.getpid()}" in seen.stdout


def test_jobs_hold_by_their_heartbeat_or_else_by_the_callers_word(store):
    writer = submitted(store, {"cluster": "a"})
    assert holder(store, gone) is None  # the only heartbeats were the submitter's
    time.sleep(0.02)
    record_jobs(writer, {"cluster": "b"})
    jobs = holder(store, gone)
    assert (jobs.name, jobs.record, jobs.writer) == (writer.name, {"cluster": "b"}, writer)
    silence(store, 1000)
    assert holder(store, lambda jobs: 999 < jobs.silence < 1100).name == writer.name
    assert holder(store, gone) is None
    with lease(store, gone):
        assert not writer.holds()


def test_a_copy_owns_neither_the_jobs_nor_the_run_of_the_original(store, tmp_path):
    for number, take in enumerate([submitted, acquire]):
        writer, copy = take(store), shutil.copytree(store, tmp_path / f"copy{number}")
        assert holder(copy, lambda jobs: True) is None
        with lease(copy):
            assert writer.holds()
        writer.revoke()


def test_a_copy_that_cannot_see_the_original_owns_no_jobs_and_lapses(store, tmp_path):
    submitted(store)
    copy = shutil.copytree(store, tmp_path / "copy")
    store.rename(tmp_path / "out of sight")
    silence(copy, 0)
    assert isinstance(holder(copy), Holder)
    silence(copy, 100)
    assert holder(copy, lambda jobs: True) is None


def test_the_same_folder_by_another_path_is_no_copy(store, tmp_path):
    submitted(store)
    assert isinstance(holder(store.rename(tmp_path / "elsewhere"), lambda jobs: True), Jobs)


def test_a_lease_that_does_not_say_where_it_was_made_owns_no_jobs_and_lapses(store):
    submitted(store)
    owner_file(store).with_name("place.json").unlink()
    silence(store, 0)
    with pytest.raises(InputError, match="another run"):
        acquire(store)
    silence(store, 100)
    assert acquire(store).holds()


def test_clutter_in_the_leases_place_holds_nothing(store):
    (store / "_ledger/lease/empty").mkdir(parents=True)
    (store / "_ledger/lease/.DS_Store").touch()
    assert acquire(store).holds()
