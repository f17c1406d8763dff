"""The backend alone. Whole runs into a bucket are in test_bucket_runs.py."""

import http.server
import os
import pickle
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from obstore.store import S3Store

from cvdist import InputError, RunError
from cvdist.store import lease as leases
from cvdist.store.backends import backend_at, bucket
from cvdist.store.lease import Holder, acquire, holder, lease, lease_for_jobs, record_jobs
from tests.store.backends.servers import KEY, SECRET, remote


def intercept(monkeypatch, method, instead):
    """The next call of one of obstore's methods goes to `instead`, which is given the real call."""
    real = getattr(S3Store, method)

    def call(*arguments, **options):
        monkeypatch.setattr(S3Store, method, real)
        return instead(lambda: real(*arguments, **options))

    monkeypatch.setattr(S3Store, method, call)


def test_files_are_written_listed_and_deleted(url):
    backend = backend_at(url)
    assert (backend.list(""), backend.get("a"), holder(url)) == ([], None, None)
    with lease(url) as writer:
        writer.write({"a/b": b"1", "a/c/d": b"", "ab": b"3"})
        writer.write({"a/b": b"2"})
        writer.delete(["ab", "absent"])
    assert (backend.list(""), backend.list("a"), backend.list("a/c/")) == (
        ["_ledger", "a"],
        ["b", "c"],
        ["d"],
    )
    assert [backend.get(path) for path in ("a/b", "a/c/d", "ab", "a")] == [b"2", b"", None, None]
    assert backend.list("_ledger") == ["lease.json"] and holder(url) is None
    assert backend_at(Path(url)) == backend_at(url + "/") == backend and str(backend) == url


@pytest.mark.slow
def test_a_listing_goes_past_a_thousand_keys(url):
    backend, names = backend_at(url), [f"{number:04}" for number in range(1050)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: backend.put(f"_ledger/drafts/{name}", b""), names))
    assert backend.list("_ledger/drafts") == names
    with lease(url):
        assert not set(backend.list("_ledger/drafts")) & set(names)


def test_one_of_many_runs_gets_the_lease(url):
    start = threading.Barrier(6)

    def attempt(_):
        start.wait()
        try:
            return acquire(url)
        except InputError as error:
            assert "being written" in str(error)

    with ThreadPoolExecutor(6) as pool:
        for _ in range(5):
            (winner,) = filter(None, list(pool.map(attempt, range(6))))
            assert winner.holds()
            winner.revoke()


@pytest.mark.parametrize("revocation_ends", [True, False])
@pytest.mark.parametrize("step", ["put", "get", "copy"])
def test_a_writer_that_stalls_through_a_takeover_changes_nothing(url, monkeypatch, step, revocation_ends):
    stale, backend = acquire(url), backend_at(url)

    def stall(call):
        if revocation_ends:
            stale.revoke()
        else:  # the revoker is killed after its first step
            backend.put("_ledger/lease.json", b"{}")
        acquire(url).write({"manifest": b"new"})
        return call()

    intercept(monkeypatch, step, stall)
    for change in (
        lambda: stale.write({"mark": b"stale", "manifest": b"stale"}),
        lambda: stale.delete(["manifest"]),
        lambda: stale.amend({"host": "stale"}),
    ):
        with pytest.raises(RunError, match="no longer holds"):
            change()
    assert (backend.get("manifest"), backend.get("mark"), backend.drafts()) == (b"new", None, [])


def test_a_late_revocation_does_not_end_the_next_lease(url, monkeypatch):
    stale, later = acquire(url), []
    intercept(monkeypatch, "put", lambda call: (stale.revoke(), later.append(acquire(url)), call()))
    stale.revoke()
    assert later[0].holds() and not stale.holds()


def test_a_claim_whose_answer_is_lost_still_stands(url, monkeypatch):
    monkeypatch.setattr(bucket.Bucket, "_check_conditions", lambda *_: None)

    def unanswered(call):
        call()
        raise ConnectionResetError

    intercept(monkeypatch, "put", unanswered)
    assert acquire(url).holds()


def test_a_lease_lapses_by_the_servers_clock(url, monkeypatch):
    writer, now = acquire(url), time.time
    writer.amend({"host": "elsewhere"})
    monkeypatch.setattr(time, "time", lambda: now() + 600)
    assert holder(url) == Holder("elsewhere", os.getpid())
    monkeypatch.setattr(leases, "LIFETIME_SECONDS", -1)
    monkeypatch.setattr(leases, "WATCH_SECONDS", 0.1)
    assert acquire(url).holds() and not writer.holds()


def test_jobs_hold_a_bucket_but_no_copy_of_it(url, minio, store, monkeypatch):
    with lease_for_jobs(url, {"cluster": "a"}) as writer:
        record_jobs(writer, {"cluster": "b"})
    assert holder(url, lambda jobs: False) is None
    assert pickle.loads(pickle.dumps(writer)).holds()
    jobs = holder(url, lambda jobs: False)
    assert (jobs.name, jobs.record) == (writer.name, {"cluster": "b"})
    for copy in (store, f"{url}-copy"):
        minio.rclone("copy", remote(url), remote(str(copy)))
        assert holder(copy) is None and acquire(copy).holds() and writer.holds()
    monkeypatch.setattr(bucket, "endpoint", lambda: "another name, or another server")
    assert isinstance(holder(url), Holder)


@pytest.mark.slow
def test_a_writer_waits_for_its_server_and_a_reader_does_not(url, minio):
    with lease(url) as writer, ThreadPoolExecutor(1) as pool:
        minio.kill()
        try:
            writing = pool.submit(writer.write, {"a": b"1"})
            assert not writer.holds()
            with pytest.raises(InputError, match=r"cannot be reached \(connection refused\)"):
                backend_at(url).get("a")
        finally:
            minio.start()
        writing.result()
        assert writer.holds() and backend_at(url).get("a") == b"1"


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("AWS_SECRET_ACCESS_KEY", f"{SECRET}x", "403 SignatureDoesNotMatch"),
        ("AWS_ACCESS_KEY_ID", f"{KEY}x", "403 InvalidAccessKeyId"),
        ("AWS_ACCESS_KEY_ID", f"{KEY}\r", "AWS_ACCESS_KEY_ID holds a line end"),
        ("AWS_SKIP_SIGNATURE", "true", "403 AccessDenied"),
        ("AWS_SKIP_SIGNATURE", "perhaps", "rejects one of the settings"),
    ],
)
def test_wrong_settings_are_named_but_not_shown(url, monkeypatch, name, value, message):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=message) as caught:
        backend_at(url).list("")
    assert "dummy" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("AWS_ENDPOINT_URL", "", "needs its server's address"),
        ("AWS_ENDPOINT_URL", "127.0.0.1:9", "must be https://HOST"),
        ("AWS_ENDPOINT_URL", f"http://{KEY}:{SECRET}@127.0.0.1", "no password"),
        ("AWS_SECRET_ACCESS_KEY", "", "needs credentials"),
    ],
)
def test_no_client_is_made_without_an_address_and_credentials(url, monkeypatch, name, value, message):
    monkeypatch.setattr("obstore.store.S3Store", None)
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=message) as caught:
        backend_at(url).get("a")
    assert "dummy" not in str(caught.value)


def test_a_missing_bucket_is_not_an_empty_store(url):
    with pytest.raises(InputError, match=r"NoSuchBucket\. Check the bucket's name"):
        backend_at("s3://absent/a").get("zarr.json")


@pytest.mark.parametrize(
    "address",
    [
        "s3://",
        "s3://a/../b",
        f"s3://{KEY}:{SECRET}@a/b",
        f"s3://a/b?X-Amz-Credential={KEY}",
        f"ftp://{KEY}:{SECRET}@127.0.0.1/a",
    ],
)
def test_a_bad_address_is_refused_and_not_repeated(address):
    with pytest.raises(InputError, match="s3://BUCKET/PREFIX") as caught:
        backend_at(address)
    assert "dummy" not in str(caught.value)


def test_a_server_that_quotes_the_credentials_is_not_quoted(url, monkeypatch):
    class Quoting(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(403)
            self.end_headers()
            self.wfile.write(f"<Code>Denied</Code><Request>{self.headers}</Request>".encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Quoting) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        with pytest.raises(InputError, match="403 Denied") as caught:
            backend_at(url).get("a")
    assert "dummy" not in "".join(traceback.format_exception(caught.value))


def test_what_is_sent_to_workers_holds_no_credential(url):
    with lease(url) as writer:
        assert b"dummy" not in pickle.dumps((writer, writer.backend.zarr_store()))
        assert b"dummy" not in writer.backend.get("_ledger/lease.json")
