"""`submit`, `status` and `cancel` on a real Slurm."""

import json

import numpy as np
import pytest

import cvdist
from cvdist.runner.batch.folders import CLEAN_END
from tests import support
from tests.runner.batch.rig import blocks_done, call, profile, queued, until, write_profile, write_study
from tests.support import assert_same_store


def logs(store):
    return [log.read_text() for log in sorted(store.parent.glob("*.jobs/*/*.log"))]


def test_a_frozen_study_finishes_with_a_job_cancelled(slurm, study, store, gate, reference, cli):
    sent = cvdist.submit(study, store, profile())
    study.unlink()
    study.with_name("model.py").write_text("raise SystemExit")
    until(lambda: blocks_done(store) == 2)
    call("scancel", f"{sent.jobs[0]}_0")
    until(lambda: "CANCELLED" in "".join(logs(store)))
    code, out, _ = cli("status", store)
    assert code == 1
    assert f"Job {sent.jobs[0]}_0 failed" in out and "CANCELLED" in out
    assert f"1 running: {sent.jobs[0]}_1" in out and "1 pending (Dependency)" in out
    gate.unlink()
    until(lambda: not queued())
    assert "submitted 3 missing blocks" in "".join(logs(store))
    assert cvdist.verify(store).ok
    assert_same_store(store, reference)
    assert not list(store.parent.rglob("*.pickle"))


def test_queued_jobs_hold_the_store_until_they_are_gone(busy_slurm, folder, store, run, cli):
    small, large = (support.study(n=[10], block_size=10, replications=count) for count in (30, 100))
    run(small, store)
    sent = cvdist.submit(large, store, profile(jobs=3, cores=4))
    assert (sent.blocks, sent.elements, len(queued())) == (7, 2, 3)
    assert not list(store.rglob("*.pickle"))
    again = cvdist.submit(large, store, profile())
    assert (again.blocks, again.jobs, len(queued())) == (7, [], 3)
    with pytest.raises(cvdist.InputError, match="cvdist cancel"):
        run(large, store)
    with pytest.raises(cvdist.InputError, match="cvdist cancel"):
        cvdist.submit(large, store, profile(), replications=200)
    listed = json.loads(cli("status", store, "--json")[1])["queue"]
    assert sorted(job["id"] for job in listed) == sorted(queued())

    assert "Cancelled 3 jobs" in cli("cancel", store)[1]
    assert not queued() and "no jobs" in cli("cancel", store)[1]
    call("scancel", *cvdist.submit(large, store, profile()).jobs)
    assert run(large, store).complete
    assert cvdist.submit(large, store, profile()).blocks == 0


def test_blocks_that_lost_a_shard_or_their_sums_are_redone(slurm, folder, store, run):
    study = support.study(n=[10, 12])
    run(study, store)
    run(study, folder / "sound.zarr")
    min(store.glob("e/estimate/c.*")).unlink()
    max(store.glob("_ledger/blocks/e/*")).write_bytes(b"damaged")
    assert cvdist.submit(study, store, profile(jobs=1)).blocks == 2
    until(lambda: not queued())
    assert_same_store(store, folder / "sound.zarr")


def test_jobs_that_were_told_to_stop_are_no_failures(slurm, study, store, gate):
    cvdist.submit(study, store, profile(jobs=1))
    until(lambda: blocks_done(store) == 1)
    cvdist.cancel(store)
    until(lambda: "CANCELLED" in "".join(logs(store)))
    result = cvdist.status(store)
    assert (result.blocks_done, result.writer, result.failed_jobs) == (1, None, [])


def test_a_data_file_is_frozen_too(busy_slurm, folder, store, run):
    np.savetxt("data.csv", np.random.default_rng(0).random((40, 2)), delimiter=",", header="x,y", comments="")
    study = support.study(model="table", n=[10], replications=20, params={"path": "data.csv", "target": "y"})
    run(study, folder / "local.zarr")
    cvdist.submit(study, store, profile())
    (folder / "data.csv").unlink()
    call("scontrol", "update", "partition=debug", "state=up")
    until(lambda: not queued())
    assert_same_store(store, folder / "local.zarr")


def test_a_crashing_block_stops_no_other(slurm, folder, store, monkeypatch):
    monkeypatch.setenv("CRASH_AT", "12")
    cvdist.submit(write_study(folder, 10), store, profile(jobs=1, cores=2, continuations=0))
    until(lambda: not queued())
    result = cvdist.status(store)
    assert (result.blocks_done, result.blocks_total, result.writer) == (1, 2, None)
    element, follow_up = (job["tail"] for job in result.failed_jobs)
    assert "kept killing their processes" in element and "n = 12, replications 0 to 9" in element
    assert "no more continuations" in follow_up


def test_a_job_stops_before_its_walltime_and_is_not_continued_in_vain(slurm, folder, store, monkeypatch):
    monkeypatch.setenv("PAUSE", "60")
    cvdist.submit(write_study(folder), store, profile(jobs=1, walltime="10s", prologue="SECONDS=3"))
    until(lambda: not queued(), seconds=50)  # Slurm itself would allow a minute
    element, follow_up = logs(store)
    assert "stopped before the walltime, with 8 blocks left" in element and CLEAN_END in element
    assert "finished none of its 8 blocks" in follow_up
    assert [job["tail"] for job in cvdist.status(store).failed_jobs] == [follow_up.strip()]


def test_a_model_that_fails_on_every_node_leaves_no_block_done(slurm, folder, store):
    cvdist.submit(write_study(folder, 50, 50), store, profile(jobs=1, prologue="export BROKEN=1"))
    until(lambda: not queued())
    result = cvdist.status(store)
    assert result.blocks_done == 0
    assert "no licence on this node" in result.failed_jobs[0]["tail"]


@pytest.mark.parametrize("command", ["submit", "run"])
def test_a_rejected_job_leaves_nothing(slurm, folder, cli, command):
    (folder / "s.toml").write_text('[experiments.e]\nmodel = "location"\nn = 10\nreplications = 10')
    cluster = write_profile(folder, queue="absent")
    code, _, errors = cli(command, "s.toml", "-o", "new/store.zarr", "--cluster", cluster)
    assert code == 2 and "invalid partition specified: absent" in errors
    assert not queued() and not (folder / "new").exists()


def test_a_rejected_follow_up_takes_the_array_with_it(busy_slurm, folder, store, run, tmp_path, monkeypatch):
    capped = tmp_path / "sbatch"
    capped.write_text(
        '#!/bin/sh\n[ -z "$(squeue -h -t PD)" ] || { echo QOSMaxSubmitJobPerUserLimit >&2; exit 1; }\n'
        f'exec {support.require_program("sbatch")} "$@"'
    )
    capped.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    run(support.study(n=[10]), store)
    before = support.snapshot(folder)
    with pytest.raises(cvdist.InputError, match="QOSMaxSubmitJobPerUserLimit"):
        cvdist.submit(support.study(n=[10, 20]), store, profile())
    assert not queued() and support.snapshot(folder) == before
