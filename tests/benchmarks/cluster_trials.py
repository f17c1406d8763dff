"""Long trials on a real Slurm, which this starts and stops. Run it as root, from the project's folder:

python -m tests.benchmarks.cluster_trials [walltime] [cancellations] [paper]
"""

import os
import re
import sys
import tempfile
import time
from pathlib import Path

import cvdist
from tests.runner.jobs import rig
from tests.support import ROOT, assert_same_store, command


def ended_jobs(slurm):
    """Each job's name, state and node."""
    text = (slurm / "jobcomp.txt").read_text()
    return re.findall(r" Name=(\S+) JobState=(\S+) .* NodeList=(\S*)", text)


def assert_matches_a_local_run(study, *stores):
    local = study.with_name("local.zarr")
    assert command("run", study, "-o", local, "--workers", 1).returncode == 0
    for store in stores:
        assert cvdist.verify(store).ok
        assert_same_store(store, local)


def walltime(slurm, folder):
    """Both ways at once. Each of two jobs has four minutes of work, and a walltime of one."""
    os.environ["PAUSE"] = "0.3"
    study, cluster = rig.write_study(folder, 800), rig.write_profile(folder, walltime="00:01:00")
    with rig.started(folder / "log", "run", study, "-o", folder / "run.zarr", "--cluster", cluster) as run:
        assert command("submit", study, "-o", folder / "submit.zarr", "--cluster", cluster).returncode == 0
        rig.until(lambda: not cvdist.status(folder / "submit.zarr").writer, 1200)
        assert run.wait(1200) == 0
    assert_matches_a_local_run(study, folder / "run.zarr", folder / "submit.zarr")
    (jobs,) = folder.glob("submit.zarr.jobs/*")
    rounds = len(list(jobs.glob("round-*-follow-up.sh")))
    timed_out = [name for name, state, _ in ended_jobs(slurm) if state == "TIMEOUT"]
    assert rounds >= 4 and len(timed_out) >= 4 and not any(name in jobs.name for name in timed_out)
    return f"submit took {rounds} rounds, and none timed out; run replaced {len(timed_out)} jobs that did"


def cancellations(slurm, folder):
    """The only job is cancelled five times, always in the same block, and then five times as it starts."""
    os.environ |= {"PAUSE": "0", "GATE": str(gate := folder / "gate")}
    gate.touch()
    study, store, log = rig.write_study(folder, 40, 20), folder / "run.zarr", folder / "log"
    with rig.started(log, "run", study, "-o", store, "--cluster", rig.write_profile(folder, jobs=1)) as run:
        for count in range(10):
            (job,) = rig.until(rig.queued)
            if count < 5:
                rig.until(lambda count=count: log.read_text().count("1 working") > count)
                time.sleep(4)
            rig.call("scancel", job)
        assert rig.blocks_done(store) == 0
        gate.unlink()
        assert run.wait(300) == 0, log.read_text()
    assert_matches_a_local_run(study, store)
    return "the run finished after 10 cancellations in a row"


def paper(slurm, folder):
    """Each job has a node to itself."""
    store = folder / "paper.zarr"
    sent = cvdist.submit(
        ROOT / "jobs/paper.toml",
        store,
        rig.profile(jobs=3, memory="2GB", walltime="1h", directives="--exclusive"),
    )
    rig.until(lambda: not rig.queued(), 3600)
    nodes = sorted({node for _, state, node in ended_jobs(slurm) if state == "COMPLETED"})
    assert cvdist.verify(store).ok, (cvdist.verify(store), cvdist.status(store).failed_jobs)
    assert nodes == ["n1", "n2", "n3"], nodes
    table = cvdist.summarize(store).table
    counts = table.groupby("experiment").replications.min().to_dict()
    return f"{sent.blocks} blocks and {len(table):,} cells on {', '.join(nodes)}; replications: {counts}"


if __name__ == "__main__":
    trials = {trial.__name__: trial for trial in (walltime, cancellations, paper)}
    for name in sys.argv[1:] or trials:
        with rig.local_slurm() as slurm, tempfile.TemporaryDirectory() as folder:
            started = time.monotonic()
            result = trials[name](slurm, Path(folder))
            print(f"{name}: {result} ({time.monotonic() - started:.0f} s)", flush=True)
