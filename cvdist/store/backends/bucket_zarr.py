"""A bucket as zarr reads it. Apart from the rest, because zarr is slow to import."""

import asyncio
import dataclasses
from typing import Any

from zarr.storage import ObjectStore


class BucketStore(ObjectStore[Any]):
    """Chunks are read through the bucket, for its retries and its messages, which quote no credential."""

    def __init__(self, bucket: Any) -> None:
        super().__init__(bucket.ask(lambda client: client), read_only=True)
        self.bucket = bucket

    def __reduce__(self) -> tuple[Any, ...]:
        return BucketStore, (self.bucket,)  # so that a Dask worker checks, and uses, its own settings

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        options = {"range": _range(byte_range)} if byte_range else {}
        content = await asyncio.to_thread(
            self.bucket.ask, lambda client: bytes(client.get(key, options=options).bytes())
        )
        return None if content is None else prototype.buffer.from_bytes(content)


def _range(wanted: Any) -> Any:
    """zarr's offset and suffix requests have the keys that obstore asks for."""
    return (wanted.start, wanted.end) if hasattr(wanted, "end") else dataclasses.asdict(wanted)
