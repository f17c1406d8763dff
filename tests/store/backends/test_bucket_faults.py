"""Faults that Amazon's S3 may show and MinIO does not, from a stand-in on loopback."""

import hashlib
import http.server
import re
import threading
import time
import uuid
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

import cvdist
from cvdist import InputError, RunError
from cvdist.store.backends import backend_at, bucket, s3
from cvdist.store.lease import acquire, lease
from tests.store.backends.servers import KEY, SECRET
from tests.support import assert_same_store, study

URL = "s3://studies/a"


def error(code):
    return f"<Error><Code>{code}</Code><Message>no</Message></Error>"


class Handler(http.server.BaseHTTPRequestHandler):
    """As much of S3 as a store needs."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        address = urlsplit(self.path)
        self.key, self.query = unquote(address.path).removeprefix("/studies/"), parse_qs(address.query)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        kind = {"PUT": "put", "POST": "delete"}.get(self.command, "list" if self.query else "get")
        kind = "copy" if "x-amz-copy-source" in self.headers else kind
        time.sleep(self.server.pause * (len(self.body) > 10**6))
        faults = self.server.faults.get(kind)
        self.answer(*(faults.pop() if faults else getattr(self, kind)()))

    do_GET = do_HEAD = do_PUT = do_POST = serve

    def answer(self, status, content="", e_tag=None):
        content = content.encode() if isinstance(content, str) else content
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Last-Modified", self.date_time_string())
        if e_tag:
            self.send_header("ETag", e_tag)
        self.end_headers()
        for start in range(0, len(content) * (self.command != "HEAD"), 200_000):
            time.sleep(self.server.pause / 10 * bool(start))
            self.wfile.write(content[start : start + 200_000])

    def get(self):
        found = self.server.objects.get(self.key)
        return (200, *found) if found else (404, error("NoSuchKey"))

    def put(self):
        old = self.server.objects.get(self.key, (None, None))[1]
        if (old and "If-None-Match" in self.headers) or self.headers.get("If-Match", old) != old:
            return 412, error("PreconditionFailed")
        e_tag = uuid.uuid4().hex if self.server.encrypts else hashlib.md5(self.body).hexdigest()
        self.server.objects[self.key] = self.body, f'"{e_tag}"'
        return 200, "", f'"{e_tag}"'

    def copy(self):
        self.body = self.server.objects[unquote(self.headers["x-amz-copy-source"]).partition("/")[2]][0]
        return self.put()

    def delete(self):
        keys = re.findall("<Key>(.*?)</Key>", self.body.decode())
        for key in keys:
            self.server.objects.pop(key, None)
        return (
            200,
            f"<DeleteResult>{''.join(f'<Deleted><Key>{k}</Key></Deleted>' for k in keys)}</DeleteResult>",
        )

    def list(self):
        prefix, entries = self.query["prefix"][0], set()
        for key in [key for key in list(self.server.objects) if key.startswith(prefix)]:
            name, slash, _ = key.removeprefix(prefix).partition("/")
            if slash and "delimiter" in self.query:
                entries.add(f"<CommonPrefixes><Prefix>{prefix}{name}/</Prefix></CommonPrefixes>")
            else:
                facts = "<Size>1</Size><LastModified>2020-01-01T00:00:00Z</LastModified>"
                entries.add(f"<Contents><Key>{key}</Key>{facts}</Contents>")
        return 200, f"<ListBucketResult>{''.join(sorted(entries))}</ListBucketResult>"

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """Its `faults` has, for each kind of request, the answers that it gives before it behaves."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.objects, server.faults, server.encrypts, server.pause = {}, {}, False, 0
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(bucket, "OUTAGE_SECONDS", 1)
        yield server
        server.shutdown()


@pytest.mark.parametrize("encrypts", [False, True])
@pytest.mark.parametrize("body", ["", error("ServiceUnavailable"), error("InternalError")])
def test_a_copy_that_fails_inside_a_200_is_made_again(server, body, encrypts):
    server.encrypts = encrypts
    with lease(URL) as writer:
        for content in (b"old", b"new"):
            server.faults["copy"] = [(200, body)] * 2
            writer.write({"shard": content})
            assert server.objects["a/shard"][0] == content


def test_a_block_whose_copies_never_arrive_is_not_done(
    server, run, quick_trials, store, tmp_path, monkeypatch
):
    real, small = Handler.copy, study(gamma=0.5, schemes=["holdout"])
    with monkeypatch.context() as patch:
        patch.setattr(Handler, "copy", lambda self: (200, "") if "/estimate/c" in self.key else real(self))
        with pytest.raises(RunError, match="a copy that it has not made"):
            run(small, URL)
    assert cvdist.status(URL).blocks_done == 0
    assert run(small, URL).complete and run(small, store).complete
    for key, (content, _) in server.objects.items():
        (tmp_path / key).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / key).write_bytes(content)
    assert_same_store(tmp_path / "a", store)


@pytest.mark.parametrize("kind", ["put", "copy", "delete"])
def test_an_aborted_operation_is_repeated(server, kind):
    aborted = [(409, error("OperationAborted"))] * 2
    server.faults[kind] = list(aborted)
    with lease(URL) as writer:
        server.faults[kind] = list(aborted)
        writer.write({"shard": b"1"})
    assert server.objects["a/shard"][0] == b"1" and not server.faults[kind]


@pytest.mark.parametrize(("status", "code"), [(409, "InvalidBucketState"), (412, "Other"), (404, "Other")])
def test_a_plain_upload_that_is_refused_is_explained(server, status, code):
    with lease(URL) as writer, pytest.raises(RunError, match=f"answers {status}"):
        server.faults["put"] = [(status, error(code))]
        writer.write({"shard": b"1"})


@pytest.mark.parametrize("status", [200, 403])
def test_a_denied_delete_is_named(server, monkeypatch, status):
    def deny(self):
        key = re.search("<Key>.*?</Key>", self.body.decode())[0]
        refusal = error("AccessDenied").replace("<Code>", f"{key}<Code>")
        return status, f"<DeleteResult>{refusal}</DeleteResult>" if status == 200 else refusal

    monkeypatch.setattr(Handler, "delete", deny)
    with pytest.raises(InputError, match=r"AccessDenied to a delete.*what their keys may do"):
        acquire(URL)


def test_a_server_of_web_pages_is_named(server, monkeypatch):
    monkeypatch.setattr(bucket, "BRIEF_SECONDS", 0)
    server.faults["list"] = [(200, "<html>Welcome")]
    with pytest.raises(InputError, match="does not answer as an S3 server does"):
        backend_at(URL).list("")


@pytest.mark.slow
def test_a_large_file_may_take_longer_than_a_small_request(server, monkeypatch):
    content = bytes(3_000_000)
    with lease(URL) as writer, monkeypatch.context() as patch:
        patch.setattr(s3, "SILENCE_SECONDS", 0.8)
        server.pause = 1  # for the upload, and 1.4 times that for the download
        writer.write({"shard": content})
        assert backend_at(URL).get("shard") == content
