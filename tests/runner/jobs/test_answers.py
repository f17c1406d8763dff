"""Schedulers, and states of them, that cannot be had here: their commands' words are played back."""

import contextlib
import os
import shlex
from http.client import HTTPConnection

import pytest

import cvdist
from cvdist.runner.jobs import fleet, task
from cvdist.runner.jobs.folders import JobFolder
from cvdist.runner.jobs.profile import load_profile
from cvdist.runner.jobs.schedulers.registry import SCHEDULERS
from cvdist.store.backends import backend_at
from tests import support
from tests.runner.jobs.rig import profile

pytestmark = pytest.mark.usefixtures("quick_trials")


@pytest.fixture
def play(programs, tmp_path):
    """A stand-in that says these things. Returns a function that gives the arguments of its calls."""

    def write(name, out="", error="", status=0):
        calls = tmp_path / f"{name}.calls"
        said = f"echo {shlex.quote(out)}; printf %s {shlex.quote(error)} >&2"
        programs(name, f'echo "$@" >> {calls}; {said}; exit {status}')
        return lambda: calls.read_text().splitlines() if calls.exists() else []

    return write


@pytest.fixture
def jobs(store):
    folder = JobFolder.new(store, "slurm", "cvdist-01234567")
    folder.create(backend_at(store))
    return folder


@pytest.mark.parametrize(
    ("kind", "answer", "job", "commands", "listing"),
    [
        (
            "pbs",
            "71.head1.example",
            "71.head1.example",
            ("qstat", "qdel"),
            "Job id Name User Time Use S Queue\n70.head1 a me 0 C q\n71.head1* a me 0 Q q",
        ),
        (
            "lsf",
            "30 hours are left.\nJob <71> is submitted to queue <a>.",
            "71",
            ("bjobs", "bkill"),
            "70 me EXIT a\n71 me PEND a",
        ),
    ],
)
def test_other_schedulers_are_understood(play, jobs, kind, answer, job, commands, listing):
    kind = SCHEDULERS[kind]
    play(kind.submit_command, answer)
    listed, cancelled = play(commands[0], listing), play(commands[1])
    assert kind.submit("", jobs, "job1.log") == job
    assert [each.id for each in kind.queue(jobs.name, ["70", job])] == [job]
    kind.cancel(jobs.name, [job])
    assert listed()[0].endswith(f"70 {job}") and cancelled() == [job]


def test_jobs_on_another_slurm_cluster_are_followed_there(play, jobs):
    slurm, submitted = SCHEDULERS["slurm"], play("sbatch", "Submitted batch job 71 on cluster far")
    listed, cancelled = play("squeue", "CLUSTER: far\n71|PENDING|Priority"), play("scancel")
    job = slurm.submit("", jobs, "job1.log")
    slurm.submit("", jobs, "job2.log", after=job)
    assert slurm.queue(jobs.name, jobs.jobs()) == [(job, "PENDING", "Priority")]
    slurm.cancel(jobs.name, jobs.jobs())
    assert "--dependency=afterany:71 " in submitted()[1]
    assert all("--clusters=far" in call for call in (submitted()[1], *listed(), *cancelled()))


@pytest.mark.parametrize(
    ("kind", "command", "row", "state"),
    [
        ("pbs", "qstat", "71.s a me 0 H q", "HELD"),
        ("pbs", "qstat", "71.s a me 0 S q", "SUSPENDED"),
        ("lsf", "bjobs", "71 me SSUSP a", "SUSPENDED"),
        ("lsf", "bjobs", "71 me UNKWN a", "SUSPENDED"),
        ("lsf", "bjobs", "71 me ZOMBI a", "STUCK"),
    ],
)
def test_a_job_in_trouble_is_shown_beside_one_that_has_gone(play, kind, command, row, state):
    play(command, row, "qstat: Unknown Job Id 70.s" if kind == "pbs" else "Job <70> is not found", 153)
    assert [job.state for job in SCHEDULERS[kind].queue("", ["70", "71"])] == [state]


@pytest.mark.parametrize("reason", ["JobHeldAdmin", "launch failed requeued held"])
def test_slurm_gives_a_hold_as_a_reason(play, reason):
    play("squeue", f"71|PENDING|{reason}")
    assert SCHEDULERS["slurm"].queue("", ["71"]) == [("71", "HELD", reason)]


@pytest.mark.parametrize(
    ("kind", "command", "gone", "refusal"),
    [
        ("pbs", "qdel", "qdel: Job has finished 71.s", "qdel: cannot connect to server s (errno=15010)"),
        ("lsf", "bkill", "Job <71>: Job has already finished", "Job <71>: User permission denied"),
    ],
)
def test_a_failure_to_cancel_is_not_silent(play, kind, command, gone, refusal):
    play(command, error=gone, status=35)
    SCHEDULERS[kind].cancel("", ["71"])
    calls = play(command, error=refusal, status=1)
    with pytest.raises(OSError, match=refusal[-12:-1]):
        SCHEDULERS[kind].cancel("", ["71", "72"])
    assert calls()[-2:] == ["71", "72"]


def test_a_run_whose_jobs_are_all_held_ends(play, store, monkeypatch, capsys):
    monkeypatch.setattr(fleet, "_HELD_SECONDS", 0)
    play("qsub", "71.s")
    play("qstat", "71.s a me 0 H q")
    cancelled = play("qdel")
    with pytest.raises(cvdist.RunError, match="PBS has held all jobs"):
        cvdist.run(support.study(n=[10]), store, cluster=profile(scheduler="pbs"))
    assert "jobs: 1 held" in capsys.readouterr().err and cancelled() == ["71.s"]


def test_lsf_is_understood_whatever_the_users_and_the_sites_settings(programs, jobs, monkeypatch):
    programs("bsub", '[ -n "$BSUB_QUIET" ] || echo "Job <71> is submitted to queue <a>."')
    programs("bjobs", 'if [ "$1 $2" = "-o jobid user stat" ]; then echo 71 me DONE; else echo 71 DONE a; fi')
    monkeypatch.setenv("BSUB_QUIET", "1")
    monkeypatch.setenv("LSB_BJOBS_FORMAT", "jobid stat queue")
    assert SCHEDULERS["lsf"].submit("", jobs, "job1.log") == "71"
    assert SCHEDULERS["lsf"].queue("", ["71"]) == []


def test_sbatch_keeps_only_the_variables_that_the_profile_leaves_open(programs, store, tmp_path, monkeypatch):
    programs("sbatch", f"export -p > {tmp_path}/environment; echo Submitted batch job 71")
    programs("scontrol", "")
    kept = {"SBATCH_ACCOUNT", "SBATCH_RESERVATION"}
    dropped = {
        f"SBATCH_{name}" for name in ["TIMELIMIT", "PARTITION", "QOS", "MEM_PER_CPU", "ARRAY_INX", "WAIT"]
    }
    for name in kept | dropped:
        monkeypatch.setenv(name, "1")
    cvdist.submit(support.study(), store, profile(queue="long", directives=["--qos=high"]))
    environment = (tmp_path / "environment").read_text()
    assert {name for name in kept | dropped if f"{name}=" in environment} == kept


def test_a_submission_is_private_and_its_jobs_refuse_changed_work(play, store):
    play("sbatch", "Submitted batch job 71")
    play("scontrol")
    umask = os.umask(0)
    try:
        cvdist.submit(support.study(), store, profile(prologue="export PASSWORD=dummy"))
    finally:
        os.umask(umask)
    (frozen,) = store.parent.glob("*.jobs/*/private/*.pickle")
    folder = JobFolder(frozen.parent.parent)
    scripts = list(folder.path.glob("*.sh"))
    assert len(scripts) == 2 and all(frozen.stem in script.read_text() for script in scripts)
    assert not [path for path in (frozen, folder.private, *scripts) if path.stat().st_mode & 0o077]
    assert not folder.path.stat().st_mode & 0o022
    frozen.write_bytes(frozen.read_bytes() + b" ")
    with pytest.raises(cvdist.RunError, match="has changed since it was submitted"):
        task.main(folder, frozen.stem)


def test_the_key_stays_off_a_file_system_that_ignores_permissions(play, store, tmp_path, monkeypatch):
    def create(folder, backend):
        real(folder, backend)
        if folder.path.is_relative_to(store.parent):
            folder.private.chmod(0o777)

    real = JobFolder.create
    monkeypatch.setattr(JobFolder, "create", create)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "home"))
    play("qsub", "71.s")
    play("qdel")
    with fleet.fleet(load_profile(profile(scheduler="pbs")), backend_at(store), 1, print) as jobs:
        (key,) = tmp_path.rglob("key.pem")
        assert key.is_relative_to(tmp_path / "home") and not key.stat().st_mode & 0o077
        port = jobs.client.cluster.scheduler.http_server.port
        with contextlib.closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/info/main/logs.html")
            assert connection.getresponse().status == 404
    assert not list(tmp_path.rglob("key.pem"))
