"""A bucket as zarr reads it. It is apart from the rest because zarr is slow to import."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from obstore.store import S3Store
from zarr.abc.store import ByteRequest, OffsetByteRequest, RangeByteRequest
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import ObjectStore

from cvdist.store.backends.s3 import client_for

if TYPE_CHECKING:
    from obstore import GetOptions

    from cvdist.store.backends.bucket import Bucket


class BucketStore(ObjectStore[S3Store]):
    """Reads chunks through the bucket, for its retries and its messages, which quote no credential."""

    def __init__(self, bucket: "Bucket") -> None:
        super().__init__(client_for(bucket.bucket, bucket.prefix), read_only=True)
        self.bucket = bucket

    def __reduce__(self) -> tuple[Callable[["Bucket"], Self], tuple["Bucket"]]:
        return type(self), (self.bucket,)  # so that a Dask worker checks, and uses, its own settings

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        options = _options(byte_range)
        content = await asyncio.to_thread(
            self.bucket.ask, lambda client: bytes(client.get(key, options=options).bytes())
        )
        return None if content is None else prototype.buffer.from_bytes(content)


def _options(wanted: ByteRequest | None) -> "GetOptions":
    if wanted is None:
        return {}
    if isinstance(wanted, RangeByteRequest):
        return {"range": (wanted.start, wanted.end)}
    if isinstance(wanted, OffsetByteRequest):
        return {"range": {"offset": wanted.offset}}
    return {"range": {"suffix": wanted.suffix}}
