"""A store under a prefix of an S3 bucket.

The lease is one object, changed only by conditional writes. It is never deleted but marked as ended, since a
delete has no condition and a late one would end the next run's lease.

A condition cannot tie a file to the lease. So a writer uploads a draft, checks its lease, and has the server
copy the draft into place. A new holder first deletes all drafts, and a late copy then finds no source.
A server can report success for a copy that failed, so each copy is compared with its draft.
"""

import contextlib
import functools
import hashlib
import json
import math
import re
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from cvdist.errors import InputError, RunError
from cvdist.store.backends.claims import LeaseClaim, Owner, amended, job_name, lost, silence_since
from cvdist.store.backends.s3 import Conflict, PassingFailure, RequestFailed, client_for, endpoint, request

if TYPE_CHECKING:
    from obstore import PutMode
    from obstore.store import S3Store
    from zarr.abc.store import Store

T = TypeVar("T")
LeaseContent = dict[str, Any]  # the JSON of the lease's object

OUTAGE_SECONDS = 600  # how long a run waits for its server
BRIEF_SECONDS = 3  # how long any other command waits
_LEASE = "_ledger/lease.json"
_DRAFTS = "_ledger/drafts"


class _LeaseObject(NamedTuple):
    content: LeaseContent  # without a token, it is no lease
    condition: "PutMode"  # under which a write succeeds only if the object is still unchanged
    stamp: float


@dataclass(frozen=True)
class Bucket:
    """The backend of a store at s3://BUCKET/PREFIX."""

    bucket: str
    prefix: str
    is_patient: bool = False  # whether it waits for a server that is away, as a run does

    @classmethod
    def parse(cls, url: str) -> "Bucket":
        bucket, *parts = [part for part in url.partition(":")[2].split("/") if part] or [""]
        is_plain = all(part.isprintable() and part not in (".", "..") for part in parts)
        if not re.fullmatch(r"\w[\w.-]*", bucket, re.ASCII) or not is_plain or re.search("[?@]", url):
            # The address is not repeated: what is wrong with it may be a password.
            raise InputError(
                "a store in a bucket is written s3://BUCKET/PREFIX, with no port, `@`, `?` or `..`. "
                "The server goes in AWS_ENDPOINT_URL, and keys in the other AWS_* settings."
            )
        return cls(bucket, "/".join(parts))

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.prefix}".rstrip("/")

    @property
    def local(self) -> None:
        return None

    def ask(
        self, action: Callable[["S3Store"], T], *, upload_bytes: int = 0, is_conditional: bool = False
    ) -> T | None:
        """Apply an action to obstore's client, with retries. Returns None where its key is missing."""
        client = client_for(self.bucket, self.prefix, upload_bytes)
        patience = OUTAGE_SECONDS if self.is_patient else BRIEF_SECONDS
        try:
            return request(lambda: action(client), patience, is_conditional)
        except RequestFailed as failure:
            if self.is_patient:
                raise RunError(
                    f"{self}: {failure}. Finished blocks are kept: run the same command again."
                ) from None
            raise InputError(f"{self}: {failure}.") from None

    def get(self, path: str) -> bytes | None:
        return self.ask(lambda client: bytes(client.get(path).bytes()))

    def put(self, path: str, content: bytes, condition: "PutMode" = "overwrite") -> str | None:
        """Upload an object, and return its ETag. Raises Conflict where the condition does not hold."""

        def upload(client: "S3Store") -> str | None:
            try:
                return client.put(path, content, mode=condition, use_multipart=False)["e_tag"]
            except FileNotFoundError as error:
                if "NoSuchBucket" in str(error):
                    raise
                # Elsewhere a 404 means a missing key. Here it must not pass for success.
                raise RequestFailed(
                    f"{endpoint()} answers 404 to an upload. Check AWS_ENDPOINT_URL"
                ) from None

        return self.ask(upload, upload_bytes=len(content), is_conditional=condition != "overwrite")

    def remove(self, paths: Sequence[str]) -> None:
        if paths:
            self.ask(lambda client: client.delete(list(paths)))

    def zarr_store(self) -> "Store":
        client_for(self.bucket, self.prefix)  # this explains a missing obstore, which the next line imports
        from cvdist.store.backends.bucket_zarr import BucketStore

        return BucketStore(self)

    def free_bytes(self) -> float:
        return math.inf

    def claims(self) -> Sequence[LeaseClaim]:
        lease = self.read_lease()
        token = lease.content.get("token")
        if not token:
            return []
        beat = self._modified(f"{_DRAFTS}/{token}/beat")
        stamp = max(lease.stamp, beat or 0)
        is_copy = self._is_copy(lease.content)
        silence = silence_since(stamp, lambda: self._clock(token))
        is_resting = bool(lease.content.get("resting")) and beat is None
        return [LeaseClaim(token, lease.content["owner"], stamp, silence, is_copy, is_resting)]

    def claim(self, token: str, owner: Owner) -> bool:
        self._check_conditions(f"_ledger/probe-{token}")
        lease = self.read_lease()
        if not lease.content.get("token"):
            content = {"token": token, "owner": owner} | self._place()
            with contextlib.suppress(Conflict):  # perhaps with our own write, whose answer was lost
                self.put(_LEASE, json.dumps(content).encode(), lease.condition)
        drafts = self.drafts()  # before the check, so that none can be a later holder's
        if self.read_lease().content.get("token") != token:
            return False
        self.remove(drafts)
        return True

    def writer(self, token: str) -> "BucketWriter":
        return BucketWriter(replace(self, is_patient=True), token)

    def read_lease(self) -> _LeaseObject:
        return self.ask(_get_lease) or _LeaseObject({}, "create", 0.0)

    def drafts(self, token: str = "") -> Sequence[str]:
        found = self.ask(lambda client: client.list(f"{_DRAFTS}/{token}").collect())
        return [each["path"] for each in found or ()]

    def list(self, folder: str) -> list[str]:
        found = self.ask(lambda client: client.list_with_delimiter(folder))
        if found is None:
            return []
        paths = [*found["common_prefixes"], *(each["path"] for each in found["objects"])]
        # A web console marks a folder with an empty object of the folder's own name.
        return sorted({path.rpartition("/")[2] for path in paths if path != folder.strip("/")})

    def _place(self) -> dict[str, str]:
        return {"url": str(self), "server": hashlib.sha256(endpoint().encode()).hexdigest()[:16]}

    def _is_copy(self, lease: LeaseContent) -> bool | None:
        """Tell whether a lease was made for another store, or None where that cannot be told."""
        here = self._place()
        if lease.get("url") != here["url"]:
            return True
        # One server can have several addresses, so another address alone leaves it open.
        return False if lease.get("server") == here["server"] else None

    def _modified(self, path: str) -> float | None:
        return self.ask(lambda client: client.head(path)["last_modified"].timestamp())

    def _clock(self, token: str) -> float:
        """Read the server's time or, for one who may only read, our own."""
        path = f"{_DRAFTS}/{token}/clock-{uuid.uuid4().hex}"
        now = None
        with contextlib.suppress(InputError, RunError):
            self.put(path, b"")
            now = self._modified(path)
            self.remove([path])
        return now or time.time()

    def _check_conditions(self, path: str) -> None:
        """Refuse a server that lets a write through although its condition does not hold."""
        e_tag = self.put(path, b"first")
        try:
            refuses_second = self._is_refused(path, "create")
            refuses_changed = self._is_refused(path, {"e_tag": f'"{"0" * 32}"'})
        finally:
            self.remove([path])
        if not (e_tag and refuses_second and refuses_changed):
            raise InputError(
                f"{self}: {endpoint()} ignores conditional writes (If-None-Match and If-Match), so two "
                "runs could write at once. Use a server that honours them, or run into a folder and copy it."
            )

    def _is_refused(self, path: str, condition: "PutMode") -> bool:
        try:
            self.put(path, b"second", condition)
        except Conflict:
            return True
        return False


@dataclass(frozen=True)
class BucketWriter:
    """The right to change a store in a bucket."""

    backend: Bucket
    token: str

    @property
    def name(self) -> str:
        return job_name(self.token)

    def write(self, files: Mapping[str, bytes]) -> None:
        drafts = {path: f"{_DRAFTS}/{self.token}/{uuid.uuid4().hex}" for path in files}
        try:
            e_tags = {path: self.backend.put(drafts[path], content) for path, content in files.items()}
            self._check(self.backend)
            for path, content in files.items():
                copy = functools.partial(self._copy_once, drafts[path], path, content, e_tags[path])
                self.backend.ask(copy, upload_bytes=len(content))
        finally:
            with contextlib.suppress(InputError):
                self._brief.remove(list(drafts.values()))

    def delete(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.backend.ask(functools.partial(self._delete_once, path))

    def holds(self) -> bool:
        try:
            self._check(self._brief)
            self._brief.put(self._beat, b"")
        except (InputError, RunError):
            return False
        return True

    def amend(self, changes: Owner) -> None:
        self._change(self.backend, lambda lease: lease | {"owner": amended(lease["owner"], changes)})

    def rest(self) -> None:
        self.backend.remove([self._beat])
        self._change(self.backend, lambda lease: lease | {"resting": True})

    def revoke(self) -> None:
        with contextlib.suppress(InputError, RunError):
            self._change(self._brief, lambda _: {"ended": self.token})
            self._brief.remove(self._brief.drafts(self.token))

    @property
    def _brief(self) -> Bucket:
        return replace(self.backend, is_patient=False)

    @property
    def _beat(self) -> str:
        """The heartbeat's path. It is apart from the lease, or hundreds of jobs would contend for that."""
        return f"{_DRAFTS}/{self.token}/beat"

    def _check(self, backend: Bucket) -> _LeaseObject:
        lease = backend.read_lease()
        if lease.content.get("token") != self.token:
            raise lost(backend)
        return lease

    def _copy_once(self, draft: str, path: str, content: bytes, e_tag: str | None, client: "S3Store") -> None:
        """Have the server copy a draft into place, and check that it has."""
        try:
            client.copy(draft, path)
        except FileNotFoundError:
            raise lost(self.backend) from None
        if not _has_content(client, path, content, e_tag):
            raise PassingFailure(f"{endpoint()} reports a copy that it has not made. Check the server")

    def _delete_once(self, path: str, client: "S3Store") -> None:
        """Check the lease and delete. Each try checks, as the lease can be lost while the server is away."""
        self._check(self.backend)
        client.delete(path)

    def _change(self, backend: Bucket, change: Callable[[LeaseContent], LeaseContent]) -> None:
        for _ in range(20):
            lease = self._check(backend)
            with contextlib.suppress(Conflict):
                backend.put(_LEASE, json.dumps(change(lease.content)).encode(), lease.condition)
                return
        raise RunError(f"{backend}: the server refuses every change to the lease.")


def _get_lease(client: "S3Store") -> _LeaseObject:
    answer = client.get(_LEASE)
    meta = answer.meta
    content: LeaseContent = {}
    text = bytes(answer.bytes())
    with contextlib.suppress(ValueError, KeyError, TypeError):
        parsed = json.loads(text)
        if re.fullmatch("[0-9a-f]{32}", parsed["token"]) and isinstance(parsed["owner"], dict):
            content = parsed
    return _LeaseObject(content, {"e_tag": meta["e_tag"]}, meta["last_modified"].timestamp())


def _has_content(client: "S3Store", path: str, content: bytes, e_tag: str | None) -> bool:
    """Compare an object with a draft: by ETag or, as an encrypted copy gets a new one, byte for byte."""
    try:
        if e_tag and client.head(path)["e_tag"] == e_tag:
            return True
        return bytes(client.get(path).bytes()) == content
    except FileNotFoundError:
        return False
