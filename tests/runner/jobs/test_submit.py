"""`submit`, `status` and `cancel` on a real Slurm and a real Grid Engine."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import cvdist
from cvdist.runner.jobs.folders import CLEAN_END
from tests import support
from tests.runner.jobs.rig import blocks_done, profile, queued, until, write_profile, write_study
from tests.support import assert_same_store

pytestmark = pytest.mark.usefixtures("quick_trials")


def logs(store):
    return [log.read_text() for log in sorted(store.parent.glob("*.jobs/*/*.log"))]


def has_been_killed(site, store):
    return site.last_words in "".join(logs(store))


def test_slurm_runs_a_study_under_the_profile_and_not_the_users_variables(
    slurm, folder, store, run, monkeypatch
):
    monkeypatch.setenv("SBATCH_PARTITION", "absent")
    monkeypatch.setenv("SBATCH_TIMELIMIT", "77")
    study = support.study(gamma=0.5, schemes=["holdout"], block_size=50)
    run(study, folder / "local.zarr")
    slurm.allow_starts(False)
    cvdist.submit(study, store, slurm.profile(jobs=1, queue="debug"))
    assert subprocess.check_output(["squeue", "--noheader", "--format=%l"], text=True).split() == ["5:00"] * 2
    slurm.allow_starts(True)
    until(lambda: not slurm.queued())
    assert cvdist.status(store).failed_jobs == []
    assert_same_store(store, folder / "local.zarr")


@pytest.mark.slow
def test_a_comparison_and_both_rules_of_selection_are_submitted(slurm, folder, store, run):
    keys = {"model": "location", "n": 20, "folds": 4, "candidates": ["pruned", "full"]}
    compared = keys | {"compare": True, "schemes": [{"scheme": "5x2", "test": "5x2-f"}]}
    selected = keys | {"schemes": "kfold", "inner": {"scheme": "kfold", "select": ["min", "1se"]}}
    study = {"replications": 40, "experiments": {"compared": compared, "selected": selected}}
    run(study, folder / "local.zarr")
    cvdist.submit(study, store, slurm.profile(jobs=1))
    until(lambda: not slurm.queued())
    assert_same_store(store, folder / "local.zarr")


@pytest.mark.slow
def test_a_frozen_study_finishes_with_a_job_cancelled(site, study, store, gate, reference, cli):
    sent = cvdist.submit(study, store, site.profile())
    study.unlink()
    study.with_name("model.py").write_text("raise SystemExit")
    until(lambda: blocks_done(store) == 2)
    first, second = (site.element(sent.jobs[0], index) for index in range(2))
    site.cancel(first)
    until(lambda: has_been_killed(site, store))
    code, out, _ = cli("status", store)
    assert code == 1
    assert f"Job {first} failed" in out and site.last_words in out
    assert f"1 running: {second}" in out and "1 pending (Dependency)" in out
    gate.unlink()
    until(lambda: not site.queued())
    assert "submitted 3 missing blocks" in "".join(logs(store))
    assert cvdist.verify(store).ok
    assert_same_store(store, reference)
    assert not list(store.parent.rglob("*.pickle"))


@pytest.mark.slow
def test_queued_jobs_hold_the_store_until_they_are_gone(busy_site, folder, store, run, cli):
    small, large = (support.study(n=[10], block_size=10, replications=count) for count in (30, 100))
    run(small, store)
    sent = cvdist.submit(large, store, busy_site.profile(jobs=3, cores=4))
    assert (sent.blocks, sent.elements, len(busy_site.queued())) == (7, 2, 3)
    assert not list(store.rglob("*.pickle"))
    again = cvdist.submit(large, store, busy_site.profile())
    assert (again.blocks, again.jobs, len(busy_site.queued())) == (7, [], 3)
    with pytest.raises(cvdist.InputError, match="cvdist cancel"):
        run(large, store)
    with pytest.raises(cvdist.InputError, match="cvdist cancel"):
        cvdist.submit(large, store, busy_site.profile(), replications=200)
    listed = json.loads(cli("status", store, "--json")[1])["queue"]
    assert sorted(job["id"] for job in listed) == sorted(busy_site.queued())

    shutil.copytree(folder, copied := folder.with_name("copied"))
    assert cvdist.cancel(copied / store.name) == [] and cvdist.status(copied / store.name).queue == []
    assert run(large, copied / store.name).complete and len(busy_site.queued()) == 3

    assert "Cancelled 3 jobs" in cli("cancel", store)[1]
    assert not busy_site.queued() and "no jobs" in cli("cancel", store)[1]
    busy_site.cancel(*cvdist.submit(large, store, busy_site.profile()).jobs)
    assert run(large, store).complete
    assert cvdist.submit(large, store, busy_site.profile()).blocks == 0


@pytest.mark.slow
def test_jobs_that_were_told_to_stop_are_no_failures(site, study, store, gate):
    cvdist.submit(study, store, site.profile(jobs=1))
    until(lambda: blocks_done(store) == 1)
    cvdist.cancel(store)
    until(lambda: has_been_killed(site, store))
    result = cvdist.status(store)
    assert (result.blocks_done, result.writer, result.failed_jobs) == (1, None, [])


@pytest.mark.slow
def test_damaged_blocks_are_redone_from_a_frozen_data_file(some_site, folder, store, run):
    np.savetxt("data.csv", np.random.default_rng(0).random((40, 2)), delimiter=",", header="x,y", comments="")
    keys = {"n": [10, 12], "gamma": 0.5, "replications": 20, "params": {"path": "data.csv", "target": "y"}}
    run(study := support.study(model="table", **keys), store)
    shutil.copytree(store, folder / "sound.zarr")
    min(store.glob("e/estimate/c.*")).unlink()
    max(store.glob("_ledger/blocks/e/*")).write_bytes(b"damaged")
    some_site.allow_starts(False)
    assert cvdist.submit(study, store, some_site.profile(jobs=1)).blocks == 2
    (folder / "data.csv").unlink()
    some_site.allow_starts(True)
    until(lambda: not some_site.queued())
    assert_same_store(store, folder / "sound.zarr")


@pytest.mark.slow
def test_jobs_compute_several_metrics_to_their_own_looks(some_site, folder, store, run):
    keys = {
        "model": "linear",
        "n": 12,
        "params": {"weights": [1.0]},
        "candidates": ["Ridge()"],
        "gamma": 0.25,
    }
    keys |= {"schemes": "kfold", "replications": 2000, "until": {"statistic": "estimate", "se": 0.012}}
    study = support.study(**keys, metrics=["absolute", "squared"], block_size=500)
    run(study, folder / "local.zarr")
    assert cvdist.submit(study, store, some_site.profile(jobs=4, cores=1)).elements == 2
    until(lambda: not some_site.queued())
    assert list(cvdist.summarize(store).table["replications"]) == [1000, 2000]
    assert_same_store(store, folder / "local.zarr")


@pytest.mark.slow
def test_each_look_is_a_round_that_uses_no_continuation(some_site, folder, store, run):
    keys = {"gamma": 0.5, "schemes": "holdout", "replications": 64_000, "block_size": 1500}
    study = support.study(n=[10, 40], until={"statistic": "mse", "se": 0.036}, **keys)
    run(study, folder / "local.zarr")
    cvdist.submit(study, store, some_site.profile(jobs=1, continuations=0))
    until(lambda: not some_site.queued())
    assert cvdist.status(store).complete and "further block" in "".join(logs(store))
    assert list(cvdist.summarize(store).table["replications"]) == [2000, 1000]
    assert_same_store(store, folder / "local.zarr")


@pytest.mark.slow
def test_a_crashing_block_stops_no_other(some_site, folder, store, monkeypatch):
    monkeypatch.setenv("CRASH_AT", "12")
    cvdist.submit(write_study(folder, 10), store, some_site.profile(jobs=1, cores=2, continuations=0))
    until(lambda: not some_site.queued())
    result = cvdist.status(store)
    assert (result.blocks_done, result.blocks_total, result.writer) == (1, 2, None)
    element, follow_up = (job["tail"] for job in result.failed_jobs)
    assert "kept killing their processes" in element and "n = 12, replications 0 to 9" in element
    assert "no more continuations" in follow_up


@pytest.mark.slow
def test_a_job_stops_before_its_walltime_and_is_not_continued_in_vain(some_site, folder, store, monkeypatch):
    monkeypatch.setenv("PAUSE", "60")
    cvdist.submit(write_study(folder), store, some_site.profile(jobs=1, walltime="10s", prologue="SECONDS=3"))
    until(lambda: not some_site.queued(), seconds=50)  # Slurm itself would allow a minute
    element, follow_up = logs(store)
    assert "stopped before the walltime, with 8 blocks left" in element and CLEAN_END in element
    assert "finished none of its 8 blocks" in follow_up
    assert [job["tail"] for job in cvdist.status(store).failed_jobs] == [follow_up.strip()]


@pytest.mark.slow
def test_an_outage_and_a_timeout_are_made_good(some_site, study, store, reference, cli):
    def submitted(prologue, *options):
        cluster = write_profile(store.parent, **some_site.profile(jobs=1, continuations=0, prologue=prologue))
        assert cli("submit", study, "-o", store, "--cluster", cluster, *options)[0] == 0
        until(lambda: not some_site.queued())
        return cvdist.status(store)

    result, text = submitted("export OUTAGE=1"), study.read_text()
    assert (result.blocks_done, result.failed) == (1, 0)
    assert "no licence on this node" in result.failed_jobs[0]["tail"]
    study.write_text(f"{text}timeout = 1\n")
    result = submitted("export HANG_BELOW=0.017")  # in one replication
    assert result.complete and result.failed == len(cvdist.summarize(store).table.query("n == 10"))
    assert "ran past its timeout" in result.failures[0]["traceback"]
    study.write_text(text)
    assert submitted("", "--retry-failed").failed == 0
    assert_same_store(store, reference)


@pytest.mark.parametrize("command", ["submit", "run"])
@pytest.mark.slow
def test_a_rejected_job_leaves_nothing(site, folder, cli, command):
    (folder / "s.toml").write_text('[experiments.e]\nmodel = "location"\nn = 10\nreplications = 10')
    cluster = write_profile(folder, **site.profile(queue="absent"))
    code, _, errors = cli(command, "s.toml", "-o", "new/store.zarr", "--cluster", cluster)
    assert code == 2 and site.rejection in errors
    assert not site.queued() and not (folder / "new").exists()


@pytest.mark.slow
def test_a_rejected_follow_up_takes_the_array_with_it(slurm, folder, store, run, tmp_path, monkeypatch):
    slurm.allow_starts(False)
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


@pytest.mark.slow
def test_an_element_that_cannot_start_is_shown_and_holds_nothing(sge, folder, store, cli):
    """Grid Engine keeps it in the queue for ever, and the follow-up behind it."""
    study = support.study(n=[10])
    cvdist.submit(study, store, sge.profile(directives=["-wd /absent"]))
    until(lambda: "1 stuck (Eqw: can't chdir to /absent" in cli("status", store)[1])
    sge.allow_starts(False)
    array, follow_up = cvdist.submit(study, store, sge.profile()).jobs
    assert set(sge.queued()) == {f"{array}.1", follow_up}


@pytest.mark.slow
def test_an_empty_listing_of_another_cluster_or_user_frees_nothing(slurm, folder, store, monkeypatch):
    slurm.allow_starts(False)
    slurm.cancel(*cvdist.submit(support.study(n=[10]), store, profile()).jobs)
    assert cvdist.status(store).writer is None
    with monkeypatch.context() as patch:
        patch.setenv("LOGNAME", "colleague")
        assert cvdist.status(store).writer
    (folder / "scontrol").write_text("#!/bin/sh\necho 'ClusterName             = other'")
    (folder / "scontrol").chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(folder), prepend=":")
        assert cvdist.status(store).writer
        assert cvdist.cancel(store) == [] and cvdist.status(store).writer is None


@pytest.mark.slow
def test_objects_reach_the_jobs_and_what_is_reused_is_not_queued(slurm, folder, store, run, quick_trials):
    table = pd.DataFrame({"y": np.arange(50.0)})

    class Mean:
        candidates, risk_rows = (1,), 20

        def sample(self, rng, n):
            return np.empty((n, 0)), table["y"].to_numpy()[rng.integers(50, size=n)]

        def fit(self, X, y, candidate, rng):
            return y.mean()

        def loss(self, fitted, X, y):
            return (y - fitted) ** 2

    study = support.study(model=Mean, gamma=0.5, block_size=10, replications=20)
    run(study, folder / "old", replications=15)
    assert cvdist.submit(study, store, slurm.profile(), reuse=folder / "old").blocks == 1
    until(lambda: not slurm.queued())
    run(study, folder / "old")
    assert_same_store(store, folder / "old")
    assert not list(folder.rglob("*.pickle"))
