"""Commands and functions on a store in MinIO. The long trials are in tests/benchmarks/bucket_faults.py."""

import json
import os
import signal
import subprocess
import time

import pytest
import xarray
from obstore.store import S3Store
from zarr.storage import ObjectStore

import cvdist
from cvdist.store.backends import backend_at, bucket
from cvdist.store.cube import find_cell, read_cell
from cvdist.store.manifest import read_manifest
from cvdist.store.records import FORMAT_VERSION
from tests.store.backends.servers import BUCKET, KEY, SECRET, Server, remote
from tests.support import CVDIST, ROOT, assert_same_store, assert_same_summary, study

FIXTURES = ROOT / "tests" / "fixtures"
SHARED = {"candidates": ["pruned", "full"], "schemes": ["holdout", "kfold"], "block_size": 32}
SMALL = study(gamma=[0.25, 0.5], replications=40, **SHARED)
LARGE = study(gamma=["loo", 0.25, 0.5], replications=70, **SHARED)


pytestmark = pytest.mark.usefixtures("quick_trials")


@pytest.mark.slow
def test_workers_with_keys_write_to_a_bucket(url, minio, client, run_on_workers, run, store):
    settings = minio.settings
    client.run(lambda: os.environ.update(settings))
    try:
        assert run_on_workers(SMALL, url).complete and run(SMALL, store).complete
    finally:
        client.run(lambda: [os.environ.pop(name) for name in settings])
    assert_same_store(url, store)


def test_a_run_into_a_bucket_equals_a_local_one_and_plain_xarray_reads_it(url, minio, run, store):
    for each in (SMALL, LARGE):
        assert run(each, url).complete and run(each, store).complete
        assert_same_store(url, store)
    keys = {"endpoint": minio.url, "access_key_id": KEY, "secret_access_key": SECRET}
    plain = S3Store(BUCKET, prefix=backend_at(url).prefix, client_options={"allow_http": True}, **keys)
    cubes = [
        xarray.open_zarr(each, group="e", consolidated=False, chunks=None)
        for each in (ObjectStore(plain, read_only=True), store)
    ]
    assert cubes[0].identical(cubes[1]) and cubes[0].estimate.notnull().any()


@pytest.mark.slow
def test_a_copy_to_or_from_a_bucket_opens_and_extends(url, minio, run, store, tmp_path):
    run(SMALL, store)
    minio.rclone("copy", store, remote(url))
    run(LARGE, url)
    minio.rclone("copy", remote(url), tmp_path / "back")
    for each in (store, tmp_path / "back"):
        assert run(LARGE, each, replications=100).complete and cvdist.verify(each).ok
    assert_same_store(store, tmp_path / "back")


@pytest.mark.slow
def test_a_released_store_reads_from_a_bucket_and_is_upgraded_there(url, minio, run, store):
    for each in (remote(url), store):
        minio.rclone("copy", FIXTURES / "format-1.zarr", each)
    assert_same_summary(cvdist.summarize(url).table, cvdist.summarize(store).table)
    for each in (url, store):
        assert run(
            FIXTURES / "format-1.toml",
            each,
            replications=14,
            experiment=["extended", "sums"],
            accept_changes=True,
        ).complete
    assert cvdist.open(url).attrs["format_version"] == FORMAT_VERSION and cvdist.verify(url).ok
    assert_same_summary(cvdist.summarize(url).table, cvdist.summarize(store).table)


@pytest.mark.parametrize("read", [cvdist.summarize, cvdist.status])
def test_reading_needs_no_request_for_each_block(url, run, monkeypatch, read):
    counts, real = [], bucket.request
    for replications in (8, 32):
        run(study(gamma=0.5, keep="summary", block_size=4, replications=replications), url)
        asked = []
        monkeypatch.setattr(bucket, "request", lambda *each, to=asked: (to.append(each), real(*each))[1])
        read(url)
        counts.append(len(asked))
    assert 0 < counts[0] == counts[1]


@pytest.mark.slow
def test_damage_in_a_bucket_is_found_and_repaired(url, run):
    run(SMALL, url)
    backend = backend_at(url)
    whole = backend.get(shard := f"e/estimate/{min(backend.list('e/estimate'))}")
    backend.put(shard, whole[:-9])
    assert cvdist.verify(url).damaged == [shard]
    assert run(SMALL, url).complete and backend.get(shard) == whole


def test_values_that_the_server_withholds_are_not_called_damaged_or_missing(url, run, monkeypatch):
    run(study(gamma=0.5, schemes="kfold"), url)
    cube, address = cvdist.open(url), find_cell(read_manifest(url), {})
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    for read in (cube["e"].estimate.compute, lambda: read_cell(url, address, range(1))):
        with pytest.raises(cvdist.InputError, match="403 SignatureDoesNotMatch"):
            read()


@pytest.mark.slow
def test_a_server_that_ignores_conditions_is_refused_before_anything_is_written(run, tmp_path, monkeypatch):
    with Server("rclone", tmp_path) as server:
        for name, value in server.settings.items():
            monkeypatch.setenv(name, value)
        with pytest.raises(cvdist.InputError, match="ignores conditional writes"):
            run(SMALL, f"s3://{BUCKET}/a")
    assert not [path for path in (tmp_path / "data").rglob("*") if path.is_file()]


@pytest.mark.slow
def test_a_killed_run_resumes_and_no_command_shows_a_credential(url, minio, run, cli, store, tmp_path):
    file = tmp_path / "study.toml"
    file.write_text(
        '[experiments.e]\nmodel = "location"\nn = 8\ngamma = 0.5\nreplications = 96\nblock_size = 4'
    )
    arguments = [*CVDIST, "run", file, "-o", url, "--workers", "1"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True) as killed:
        while killed.poll() is None and len(backend_at(url).list("_ledger/blocks/e")) < 2:
            time.sleep(0.05)
        os.killpg(killed.pid, signal.SIGKILL)
        said = killed.stderr.read()
    assert 0 < json.loads(cli("status", url, "--json")[1])["blocks_done"] < 24
    run(file, url), run(file, store)
    for command in (
        ["plan", file, "-o", url],
        ["status", url],
        ["summary", url],
        ["verify", url],
        ["export", url, "-o", tmp_path / "values.csv"],
        ["replay", url, "--scheme", "kfold", "--replication", "17"],
        ["cancel", url],
        ["run", file, "-o", url],
    ):
        code, output, errors = cli(*command)
        assert code == 0, errors
        said += output + errors
    assert errors.startswith(f"{url} holds the study") and "The store agrees." in said
    minio.rclone("copy", remote(url), tmp_path / "copy")
    assert_same_store(tmp_path / "copy", store)
    kept = b"".join(path.read_bytes() for path in (tmp_path / "copy").rglob("*") if path.is_file())
    assert "dummy" not in said and b"dummy" not in kept
