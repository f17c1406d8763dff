"""Profiles, scripts and estimates. None of this needs a batch scheduler."""

import json
import os
import re
import shlex
import subprocess
import sys
import time

import dask
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cvdist
from cvdist.runner.jobs.folders import JobFolder
from cvdist.runner.jobs.holding import are_alive
from cvdist.runner.jobs.profile import load_profile
from cvdist.runner.jobs.scripts import worker_script
from cvdist.runner.jobs.shares import pack
from cvdist.store.lease import holder, lease_for_jobs
from tests import support
from tests.runner.jobs.rig import profile, write_profile

PROFILES = support.ROOT / "deploy/profiles"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"scheduler": "slrum"}, "Did you mean 'slurm'"),
        ({"waltime": "1h"}, "Did you mean 'walltime'"),
        ({"jobs": 0}, "jobs: 0 is not a whole number"),
        ({"memory": 2000}, "with a unit"),
        ({"walltime": "1:30"}, "HH:MM:SS"),
        ({"walltime": 30}, "HH:MM:SS"),
        ({"queue": "a\nreboot"}, "is not a name"),
        ({"directives": ["qos=long"]}, "not an option"),
        ({"directives": ["--job-name=mine"]}, "cvdist sets"),
        ({"scheduler": "sge", "cores": 4}, "-pe smp 4"),
        ({"scheduler": "sge", "cores": 16, "directives": ["-pe smp 4"]}, "-pe smp 16"),
        ({"scheduler": "pbs"}, "needs Slurm"),
        ({}, "there is no sbatch"),
    ],
)
def test_what_cannot_be_submitted_is_explained(quick_trials, programs, study, store, cli, keys, words):
    code, _, errors = cli("submit", study, "-o", store, "--cluster", write_profile(store.parent, **keys))
    assert code == 2 and words in errors
    assert not list(store.parent.glob("*.zarr*"))


@pytest.mark.parametrize(
    ("keys", "words"), [({}, "there is no sbatch"), ({"interface": "absent0"}, "absent0")]
)
def test_what_cannot_be_run_is_explained(quick_trials, programs, store, keys, words):
    if keys:
        programs("sbatch", "exit 1")
    with pytest.raises(cvdist.InputError, match=words):
        cvdist.run(support.study(n=[10]), store, cluster=profile(**keys))
    assert not list(store.parent.iterdir())


@pytest.mark.parametrize("walltime", ['"01:30:00"', "01:30:00", '"0-1:30:00"', '"90 min"', '"1.5h"'])
def test_a_profile_as_people_type_it(tmp_path, walltime):
    text = f'scheduler = "SLURM"\r\njobs = "2"\r\nmemory = "2 G"\r\nwalltime = {walltime}\r\naccount = 42\r\n'
    (tmp_path / "p.toml").write_bytes(f'{text}directives = "#SBATCH --qos=long"'.encode("utf-8-sig"))
    clean = profile(memory="2GB", walltime="5400s", account="42", directives=["--qos=long"], interface="")
    assert load_profile(tmp_path / "p.toml") == load_profile(clean)
    assert (load_profile(clean).walltime, load_profile(clean).memory) == (5400, 2e9)


@pytest.mark.parametrize(
    ("kind", "lines"),
    [
        ("slurm", ["#SBATCH --cpus-per-task=4", "#SBATCH --mem=8G", "#SBATCH -t 02:00:00"]),
        ("pbs", ["#PBS -l select=1:ncpus=4:mem=7630MB", "#PBS -l walltime=02:00:00"]),
        ("sge", ["#$ -pe smp 4", "#$ -l mem_free=1908M", "#$ -l h_rt=02:00:00"]),
        (
            "lsf",
            [
                "#BSUB -n 4",
                '#BSUB -R "span[hosts=1]"',
                "#BSUB -W 02:00",
                '#BSUB -R "rusage[mem=7630MB/host]"',
            ],
        ),
    ],
)
def test_the_shipped_profiles_give_sound_scripts(store, kind, lines):
    folder = JobFolder.new(store, kind, "cvdist-01234567")
    script = worker_script(
        load_profile(PROFILES / f"{kind}.toml"), folder, "job1", "tls://127.0.0.1:1", "PEM"
    )
    assert set(lines) <= set(script.splitlines())
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    words = shlex.split(script.splitlines()[-1])
    assert words[0] == sys.executable and words[words.index("--nworkers") + 1] == "4"
    assert words[words.index("--tls-key") + 1] == str(folder.private / "key.pem")


def header(store, **keys):
    folder = JobFolder.new(store, keys["scheduler"], "cvdist-01234567")
    script = worker_script(load_profile(profile(**keys)), folder, "job1", "tls://127.0.0.1:1", "PEM")
    return "\n".join(line for line in script.splitlines() if line.startswith("#"))


@pytest.mark.parametrize("kind", ["slurm", "pbs", "sge", "lsf"])
def test_memory_need_not_be_asked_for(store, kind):
    assert re.search("mem|-M", header(store, scheduler=kind))
    assert not re.search("mem|-M", header(store, scheduler=kind, memory="none"))


def test_a_request_in_the_directives_takes_the_place_of_ours(store):
    assert "--mem=" not in header(store, scheduler="slurm", directives=["--mem-per-cpu=2G"])
    theirs = "select=1:ncpus=1:mem=1gb:model=bro"
    assert re.findall("select=.*", header(store, scheduler="pbs", directives=[f"-l {theirs}"])) == [theirs]
    assert header(store, scheduler="lsf", directives=['-R "rusage[mem=9]"']).count("rusage") == 1


@pytest.mark.parametrize(
    ("directive", "ours"),
    [
        ("-l nodes=1:ppn=4", ["mem=954MB"]),
        ("-V -lncpus=4,mem=2gb", []),
        ("-l mem=2gb", ["ncpus=4"]),
        ("-l place=scatter", ["select=1:ncpus=4:mem=954MB"]),
    ],
)
def test_pbs_gets_no_select_beside_resources_of_the_whole_job(store, directive, ours):
    lines = header(store, scheduler="pbs", cores=4, directives=[directive]).splitlines()
    lines.remove(f"#PBS {directive}")
    assert re.findall("-l ((?!walltime).*)", "\n".join(lines)) == ours


def test_lsf_reserves_memory_beside_other_resources(store):
    lines = header(store, scheduler="lsf", cores=2, directives=['-R "rusage[ngpus=1] span[ptile=2]"', "-M 9"])
    assert "rusage[mem=954MB/host]" in lines and "rusage[ngpus=1]" in lines
    assert lines.count("span[") == lines.count("-M ") == 1


def test_jobqueue_settings_only_fill_in_what_the_profile_leaves_open(store):
    plain = header(store, scheduler="slurm")
    theirs = {
        "job-mem": "99G",
        "job-cpu": 9,
        "job-extra": ["--qos=x"],
        "shebang": "#!/bin/csh",
        "account": "lab",
    }
    with dask.config.set({f"jobqueue.slurm.{key}": value for key, value in theirs.items()}):
        assert set(header(store, scheduler="slurm").splitlines()) == {*plain.splitlines(), "#SBATCH -A lab"}


def test_a_dry_run_prints_the_script_and_writes_nothing(quick_trials, programs, study, store, cli):
    cluster = write_profile(store.parent, jobs=50, cores=2, queue="long", prologue=["module load python"])
    code, script, _ = cli("submit", study, "-o", store, "--cluster", cluster, "--dry-run")
    assert code == 0
    assert {"#SBATCH --array=0-3", "#SBATCH -p long", "module load python"} <= set(script.splitlines())
    assert not list(store.parent.glob("*.zarr*"))


@pytest.mark.slow
def test_plan_gives_core_hours_and_warns_of_a_short_walltime(caplog):
    study = support.study(n=[64], gamma="all", replications=2**30, block_size=2**24, keep="summary")
    plan = cvdist.plan(study, cluster=profile(jobs=4, cores=2, walltime="100h"))
    assert plan.cluster.core_hours == pytest.approx(plan.cpu_seconds / 3600, rel=0.1)
    assert plan.cluster.seconds == pytest.approx(plan.cpu_seconds / 8, rel=0.1)
    assert "too short" not in caplog.text
    cvdist.plan(study, cluster=profile(walltime="10s"))
    assert "too short for one block" in caplog.text


@given(st.lists(st.floats(0, 100), min_size=5, max_size=40), st.integers(1, 5))
def test_packing_is_even(costs, bins):
    shares = pack(costs, bins)
    assert sorted(position for share in shares for position in share) == list(range(len(costs)))
    loads = [sum(costs[position] for position in share) for share in shares]
    assert all(shares) and max(loads) - min(loads) <= max(costs) + 1e-9


@pytest.mark.parametrize(
    ("squeue", "silence", "is_held"),
    [
        ("echo '7_0|PENDING|Priority'", 10**6, True),
        ("echo '7_0|COMPLETING|None'", 100, False),
        ("exit 1", 600, True),
        ("exit 1", 4000, False),
        (None, 0, True),
        (None, 100, False),
    ],
)
def test_the_lease_of_jobs_follows_the_queue_or_else_their_heartbeat(
    programs, store, squeue, silence, is_held
):
    if squeue:
        programs("squeue", squeue)
    with lease_for_jobs(store, {"scheduler": "slurm"}) as writer:
        JobFolder.new(store, "slurm", writer.name).create(writer.backend)
        owner = store / "_ledger/lease" / writer.token / "owner.json"
    assert json.loads(owner.read_text()) == {"jobs": True, "record": {"scheduler": "slurm"}}
    os.utime(owner, (time.time() - silence,) * 2)
    assert bool(holder(store, are_alive)) == is_held
