import json
import os
import shutil
import subprocess
import sys
import time

import pytest

import cvdist
from cvdist import InputError, RunError, streams
from cvdist.runner.updating import commit
from cvdist.runner.work import find_work
from cvdist.store import lease
from cvdist.study.load import load_study
from tests.support import assert_same_store, assert_same_summary, run_block, snapshot, study

BASE = {"n": [8], "gamma": ["loo", 0.5], "schemes": ["kfold"], "sweep": {"w0": [0.5]}, "block_size": 32}
BASE |= {"candidates": ["pruned", "full"], "replications": 80}


def written_blocks(store, before):
    return sum("/blocks/" in path and before.get(path) != now for path, now in snapshot(store).items())


@pytest.mark.parametrize(
    ("change", "computed"),
    [
        ({}, 0),
        ({"replications": 130}, 3),  # two new blocks, and the partly filled one
        ({"n": [6, 8]}, 3),
        ({"sweep": {"w0": [1, 0.5, 0]}}, 6),
        ({"gamma": ["loo", 0.25, 0.5]}, 3),
        ({"schemes": ["holdout", "kfold", "permutation"], "permutations": 7}, 3),
        ({"n": [5, 8], "gamma": "all", "replications": 100, "sweep": {"w0": [0, 0.5]}}, 16),
    ],
)
def test_an_extension_equals_a_fresh_run_and_reuses_blocks(run, store, tmp_path, change, computed):
    run(study(**BASE), store)
    before = snapshot(store)
    assert run(study(**BASE | change), store).complete
    assert written_blocks(store, before) == computed
    run(study(**BASE | change | {"block_size": 50}), tmp_path / "fresh")
    assert_same_store(store, tmp_path / "fresh")
    assert cvdist.verify(store).ok
    after = snapshot(store)
    run(study(**BASE), store)
    assert snapshot(store) == after


def test_a_new_experiment_leaves_the_others_alone(run, store, tmp_path):
    both = study(**BASE)
    both["experiments"]["other"] = {"model": "location", "n": 5, "replications": 10}
    run(study(**BASE), store)
    before = snapshot(store)
    run({"experiments": {"other": both["experiments"]["other"]}}, store)
    assert written_blocks(store, before) == 1
    run(both, tmp_path / "fresh")
    assert_same_store(store, tmp_path / "fresh")


def test_the_store_holds_the_union_of_requests_and_no_more(run, store):
    run(study(n=8, gamma=0.5, schemes="kfold", replications=50), store)
    assert run(study(n=12, gamma=0.25, schemes="holdout", replications=20), store).complete
    rows = cvdist.summarize(store).table[["scheme", "n", "gamma", "replications"]].to_numpy().tolist()
    assert rows == [["kfold", 8, 0.5, 50], ["holdout", 12, 0.25, 20]]


def test_old_results_stay_readable_while_a_new_ratio_is_computed(run, store):
    run(study(**BASE), store)
    old = cvdist.summarize(store).table
    work = find_work(load_study(study(**BASE | {"gamma": ["loo", 0.25, 0.5]})), store)
    with lease.lease(store) as writer:
        commit(work, writer)
        run_block(work.blocks[1], writer)
        table = cvdist.summarize(store).table
    assert table["replications"].tolist() == [80, 32, 80]
    assert_same_summary(table[table["gamma"] != 0.25], old)
    assert cvdist.open(store)["e"].estimate.count("replication").values.ravel().tolist() == [80, 32, 80]
    assert cvdist.status(store).blocks_done == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed is 1, but the store was made with 0"),
        ({"params": {"sigma": 2}}, "params.sigma was 1 and is now 2"),
        ({"candidates": ["full", "pruned"]}, "candidates was"),
        ({"shuffle": True}, "shuffle was false and is now true"),
        ({"permutations": 9}, "permutations was 100 and is now 9"),
        ({"keep": "summary"}, "keep was"),
        ({"model": "ar"}, "model was 'location'"),
        ({"sweep": {}}, "list of swept parameters was"),
    ],
)
def test_a_change_of_values_is_refused_by_name(run, store, change, message):
    first = BASE | {"params": {"sigma": 1.0}, "schemes": ["permutation"]}
    run(study(**first), store)
    before = snapshot(store)
    with pytest.raises(InputError, match=message):
        run(study(**first | change), store)
    assert snapshot(store) == before


def test_other_random_draws_are_refused_but_the_store_still_reads(run, store, monkeypatch):
    run(study(), store)
    draws = streams.sample_draw()
    monkeypatch.setattr(streams, "sample_draw", lambda: draws | {"normal": [0.1, 0.2]})
    with pytest.raises(InputError, match=r"random draws differ from the store's \(normal\)"):
        run(study(replications=200), store)
    assert run(study(), store).complete


@pytest.mark.slow
def test_a_worker_from_before_an_extension_cannot_write(run, store, tmp_path):
    work = find_work(load_study(study(**BASE)), store)
    stale = lease.acquire(store)
    commit(work, stale)
    long_ago = time.time() - 2 * lease.LIFETIME_SECONDS
    os.utime(store / "_ledger/lease" / stale.token / "owner.json", (long_ago, long_ago))
    run(study(**BASE | {"replications": 200}), store)
    before = snapshot(store)
    with pytest.raises(RunError, match="no longer holds"):
        run_block(work.blocks[-1], stale)
    assert snapshot(store) == before


def test_a_second_run_is_refused_while_the_first_lives(run, store):
    with lease.lease(store), pytest.raises(InputError, match=f"process {os.getpid()}"):
        run(study(), store)
    assert run(study(), store).complete


def test_a_dead_run_leaves_no_lock(run, store):
    code = "import sys, pathlib, cvdist.store.lease as l; l.acquire(pathlib.Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", code, store], check=True)
    assert list((store / "_ledger/lease").iterdir())
    assert run(study(), store).complete


def test_a_lease_on_another_host_holds_until_it_lapses(run, store):
    owner = store / "_ledger/lease" / lease.acquire(store).token / "owner.json"
    owner.write_text(json.dumps(json.loads(owner.read_text()) | {"host": "elsewhere"}))
    with pytest.raises(InputError, match="on elsewhere"):
        run(study(), store)
    os.utime(owner, (0, 0))
    assert run(study(), store).complete


def test_a_plan_made_before_another_run_changed_the_store_is_refused(run, store):
    work = find_work(load_study(study(seed=1)), store)
    run(study(seed=2), store)
    with lease.lease(store) as writer, pytest.raises(InputError, match="another run changed"):
        commit(work, writer)


def test_a_new_ratio_with_fewer_replications_still_completes_the_store(run, store):
    run(study(gamma=0.25, replications=200, block_size=64), store)
    assert run(study(gamma=[0.25, 0.5], replications=50), store).complete


def test_a_smaller_request_computes_only_its_own_blocks(run, store):
    with lease.lease(store) as writer:
        commit(find_work(load_study(study(replications=640, block_size=64)), store), writer)
    assert run(study(replications=100), store).blocks_done == 2


def test_an_extension_redoes_a_block_whose_damage_was_hidden(run, store):
    run(study(block_size=64), store)
    min((store / "_ledger/blocks/e").iterdir()).write_bytes(b"damaged")
    assert run(study(replications=200), store).complete


def test_deleted_values_are_redone_without_verify(run, store):
    run(study(block_size=64), store)
    shutil.rmtree(store / "e")
    run(study(), store)
    assert cvdist.verify(store).ok


def test_an_extension_whose_blocks_would_not_fit_in_memory_is_refused(run, store):
    run(study(gamma="all", schemes="holdout"), store)
    with pytest.raises(InputError, match="too large for a worker's memory"):
        run(study(n=[8, 2000], gamma="all", schemes="holdout", replications=12_000), store)


def test_a_small_trial_gets_the_blocks_of_the_full_study(run, store, quick_trials):
    full = study(n=[8], gamma=0.5, schemes=["kfold"], replications=10_000_000)
    run(full, store, replications=40)
    assert cvdist.plan(full, store).blocks == cvdist.plan(full).blocks == 611  # of 16,384, or 16 s
