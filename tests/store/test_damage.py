import random
import shutil

import pytest

import cvdist
from cvdist import RunError
from cvdist.store.lease import lease
from tests.support import assert_same_store, assert_same_summary, snapshot, study

STUDY = study(gamma=[0.25, 0.5], replications=50, block_size=32, candidates=["pruned", "full"])


def flip(path, rng):
    content = bytearray(path.read_bytes())
    content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
    path.write_bytes(content)


def truncate(path, rng):
    content = path.read_bytes()
    path.write_bytes(content[: rng.choice([0, len(content) - 1, len(content) // 2])])


def delete(path, rng):
    path.unlink()


@pytest.fixture(scope="module")
def sound(run, tmp_path_factory):
    store = tmp_path_factory.mktemp("sound") / "store"
    run(STUDY, store)
    return store


@pytest.mark.parametrize("damage", [flip, truncate, delete])
def test_damage_to_any_file_is_harmless_found_and_repaired(run, sound, store, damage):
    rng, whole = random.Random(0), cvdist.summarize(sound).table
    shutil.copytree(sound, store)
    assert cvdist.verify(store).ok
    for name in sorted(snapshot(sound)):
        damage(store / name, rng)
        if (table := cvdist.summarize(store).table)["replications"].min() == 50:
            assert_same_summary(table, whole)
        else:  # the next test checks these numbers
            assert damage is delete
            assert "/blocks/" in name
        found = cvdist.verify(store)
        assert not found.ok, name
        assert found.damaged == ([] if damage is delete and "/blocks/" in name else [name])
        run(STUDY, store)
        assert cvdist.verify(store).ok, name
        assert (store / name).read_bytes() == (sound / name).read_bytes() or "/merged/" in name
    assert_same_store(store, sound)


@pytest.mark.parametrize("damage", [flip, truncate, delete])
def test_a_damaged_block_is_left_out_of_the_counts(run, sound, store, tmp_path, damage):
    shutil.copytree(sound, store)
    shutil.rmtree(store / "_ledger/merged")
    damage(max((store / "_ledger/blocks/e").iterdir()), random.Random(0))
    run(STUDY, tmp_path / "first block", replications=32)
    assert_same_summary(*(cvdist.summarize(each).table for each in (store, tmp_path / "first block")))
    assert cvdist.status(store).blocks_done == 1
    assert run(STUDY, store).complete


def test_one_block_in_the_place_of_another_is_not_counted(sound, store):
    shutil.copytree(sound, store)
    shutil.rmtree(store / "_ledger/merged")
    shutil.copy(*sorted((store / "_ledger/blocks/e").iterdir()))
    assert set(cvdist.summarize(store).table["replications"]) == {32}


def test_verify_exits_1_and_names_the_file(sound, store, cli):
    shutil.copytree(sound, store)
    assert cli("verify", store)[0] == 0
    flip(store / "e/risk/c.0.0.0.1", random.Random(0))
    status, output, _ = cli("verify", store)
    assert status == 1
    assert "e/risk/c.0.0.0.1" in output
    assert cli("verify", store)[0] == 1


def test_a_flipped_value_is_never_read(sound, store):
    shutil.copytree(sound, store)
    chunk = store / "e/estimate/c.0.0.0.0"
    chunk.write_bytes(bytes(byte ^ (i == 50) for i, byte in enumerate(chunk.read_bytes())))
    with pytest.raises(ValueError, match="checksum"):
        cvdist.open(store)["e"].estimate.compute(scheduler="sync")


def test_losing_both_manifests_is_named(sound, store):
    shutil.copytree(sound, store)
    for name in ("zarr.json", "_ledger/manifest.json"):
        (store / name).unlink()
    with pytest.raises(RunError, match=r"zarr\.json and its copy"):
        cvdist.run(STUDY | {"seed": 5}, store)


def test_a_shard_in_the_place_of_another_is_found_and_left_to_a_run_that_holds_the_store(run, sound, store):
    shutil.copytree(sound, store)
    shutil.copy(store / "e/estimate/c.0.0.0.1", store / "e/estimate/c.0.0.0.0")
    with lease(store):
        before = snapshot(store / "_ledger/blocks"), snapshot(store / "_ledger/merged")
        assert cvdist.verify(store).damaged == ["e/estimate/c.0.0.0.0"]
        assert (snapshot(store / "_ledger/blocks"), snapshot(store / "_ledger/merged")) == before
    assert not cvdist.verify(store).ok
    run(STUDY, store)
    assert_same_store(store, sound)
