"""A store under a prefix of an S3 bucket.

The lease is one object, changed only by conditional writes. It is never deleted but marked as ended, since a
delete has no condition and a late one would end the next run's lease.

A condition cannot tie a file to the lease. So a writer uploads a draft, checks its lease, and has the server
copy the draft into place. A new holder first deletes all drafts, and a late copy then finds no source.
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
from typing import Any, NamedTuple

from cvdist.errors import InputError, RunError
from cvdist.store.backends.claims import LeaseClaim, amended, job_name, lost, silence_since
from cvdist.store.backends.s3 import Conflict, RequestFailed, client_for, endpoint, request

OUTAGE_SECONDS = 600  # how long a run waits for its server
BRIEF_SECONDS = 3  # and how long anything else does
_LEASE = "_ledger/lease.json"
_DRAFTS = "_ledger/drafts"


class _LeaseObject(NamedTuple):
    content: dict[str, Any]  # without a token, it is no lease
    condition: Any  # under which it is still unchanged
    stamp: float


@dataclass(frozen=True)
class Bucket:
    bucket: str
    prefix: str
    is_patient: bool = False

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

    def ask(self, action: Callable[[Any], Any]) -> Any:
        """The result of an action on obstore's client, or None where its key is missing."""
        client = client_for(self.bucket, self.prefix)
        try:
            return request(lambda: action(client), OUTAGE_SECONDS if self.is_patient else BRIEF_SECONDS)
        except RequestFailed as failure:
            if self.is_patient:
                raise RunError(
                    f"{self}: {failure}. Finished blocks are kept: run the same command again."
                ) from None
            raise InputError(f"{self}: {failure}.") from None

    def get(self, path: str) -> bytes | None:
        return self.ask(lambda client: bytes(client.get(path).bytes()))

    def put(self, path: str, content: bytes, condition: Any = "overwrite") -> Any:
        return self.ask(lambda client: client.put(path, content, mode=condition, use_multipart=False))

    def remove(self, paths: Sequence[str]) -> None:
        if paths:
            self.ask(lambda client: client.delete(list(paths)))

    def zarr_store(self) -> Any:
        from cvdist.store.backends.bucket_zarr import BucketStore

        return BucketStore(self)

    def free_bytes(self) -> float:
        return math.inf

    def claims(self) -> Sequence[LeaseClaim]:
        lease = self.read_lease()
        if not (token := lease.content.get("token")):
            return []
        beat = self._dated(f"{_DRAFTS}/{token}/beat")
        stamp, place = max(lease.stamp, beat or 0), self._place()
        # One server can have several addresses, so another address alone leaves it open.
        is_here = lease.content.get("server") == place["server"]
        is_copy = lease.content.get("url") != place["url"] or (False if is_here else None)
        silence = silence_since(stamp, lambda: self._clock(token))
        is_resting = bool(lease.content.get("resting")) and beat is None
        return [LeaseClaim(token, lease.content["owner"], stamp, silence, is_copy, is_resting)]

    def claim(self, token: str, owner: dict[str, Any]) -> bool:
        self._check_conditions(f"_ledger/probe-{token}")
        lease, content = self.read_lease(), {"token": token, "owner": owner} | self._place()
        if not lease.content.get("token"):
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
        found = self.ask(lambda client: ((answer := client.get(_LEASE)).meta, bytes(answer.bytes())))
        if found is None:
            return _LeaseObject({}, "create", 0.0)
        meta, content = found[0], {}
        with contextlib.suppress(ValueError, KeyError, TypeError):
            read = json.loads(found[1])
            if re.fullmatch("[0-9a-f]{32}", read["token"]) and isinstance(read["owner"], dict):
                content = read
        return _LeaseObject(content, {"e_tag": meta["e_tag"]}, meta["last_modified"].timestamp())

    def drafts(self, token: str = "") -> Sequence[str]:
        found = self.ask(lambda client: client.list(f"{_DRAFTS}/{token}").collect())
        return [each["path"] for each in found or ()]

    def list(self, folder: str) -> list[str]:
        found, folder = self.ask(lambda client: client.list_with_delimiter(folder)), folder.strip("/")
        paths = [*found["common_prefixes"], *(each["path"] for each in found["objects"])] if found else []
        # A web console marks a folder with an empty object of the folder's own name.
        return sorted({path.rpartition("/")[2] for path in paths if path != folder})

    def _place(self) -> dict[str, str]:
        return {"url": str(self), "server": hashlib.sha256(endpoint().encode()).hexdigest()[:16]}

    def _dated(self, path: str) -> float | None:
        return self.ask(lambda client: client.head(path)["last_modified"].timestamp())

    def _clock(self, token: str) -> float:
        """The server's time or, for one who may only read, our own."""
        path, now = f"{_DRAFTS}/{token}/clock-{uuid.uuid4().hex}", None
        with contextlib.suppress(InputError, RunError):
            self.put(path, b"")
            now = self._dated(path)
            self.remove([path])
        return now or time.time()

    def _check_conditions(self, path: str) -> None:
        first = self.put(path, b"first") or {}
        try:
            refused = [self._is_refused(path, wrong) for wrong in ("create", {"e_tag": f'"{"0" * 32}"'})]
        finally:
            self.remove([path])
        if not all(refused) or not first.get("e_tag"):
            raise InputError(
                f"{self}: {endpoint()} ignores conditional writes (If-None-Match and If-Match), so two "
                "runs could write at once. Use a server that honours them, or run into a folder and copy it."
            )

    def _is_refused(self, path: str, condition: Any) -> bool:
        try:
            self.put(path, b"second", condition)
        except Conflict:
            return True
        return False


@dataclass(frozen=True)
class BucketWriter:
    backend: Bucket
    token: str

    @property
    def name(self) -> str:
        return job_name(self.token)

    def write(self, files: Mapping[str, bytes]) -> None:
        drafts = {path: f"{_DRAFTS}/{self.token}/{uuid.uuid4().hex}" for path in files}
        try:
            for path, content in files.items():
                self.backend.put(drafts[path], content)
            self._check(self.backend)
            for path, draft in drafts.items():
                self._copy(draft, path)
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

    def amend(self, changes: dict[str, Any]) -> None:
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
        """An object apart from the lease, or hundreds of jobs would contend for that."""
        return f"{_DRAFTS}/{self.token}/beat"

    def _check(self, backend: Bucket) -> _LeaseObject:
        lease = backend.read_lease()
        if lease.content.get("token") != self.token:
            raise lost(backend)
        return lease

    def _copy(self, draft: str, path: str) -> None:
        if not self.backend.ask(lambda client: client.copy(draft, path) or True):
            raise lost(self.backend)

    def _delete_once(self, path: str, client: Any) -> None:
        """Each try has its own check, since the lease can be lost while the server is away."""
        self._check(self.backend)
        client.delete(path)

    def _change(self, backend: Bucket, change: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        for _ in range(20):
            lease = self._check(backend)
            with contextlib.suppress(Conflict):
                backend.put(_LEASE, json.dumps(change(lease.content)).encode(), lease.condition)
                return
        raise RunError(f"{backend}: the server refuses every change to the lease.")
