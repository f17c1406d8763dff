"""A block's per-replication values as Zarr shards: a file for each variable, a chunk in it for each cell.

cvdist encodes them itself, for three things that zarr's writer does not offer: syncing before the done
mark, fencing off a stale worker, and letting equal chunks share their bytes.
"""

import math
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import google_crc32c
import numpy as np
from numcodecs import Zstd

from cvdist.simulation.outputs import Outcomes, fill_of
from cvdist.store.series import Series

BYTES = {"name": "bytes", "configuration": {"endian": "little"}}
CRC32C = {"name": "crc32c"}

# Random floats do not compress. This level only removes padding and runs, at memory speed.
_LEVEL = -5
compress, decompress = Zstd(level=_LEVEL).encode, Zstd().decode


def sharding(chunk_shape: list[int]) -> dict[str, Any]:
    zstd = {"name": "zstd", "configuration": {"level": _LEVEL, "checksum": False}}
    configuration = {
        "chunk_shape": chunk_shape,
        "codecs": [BYTES, zstd, CRC32C],
        "index_codecs": [BYTES, CRC32C],
    }
    return {"name": "sharding_indexed", "configuration": configuration | {"index_location": "end"}}


def checksum(content: bytes) -> int:
    return google_crc32c.value(content)


def with_checksum(content: bytes) -> bytes:
    return content + checksum(content).to_bytes(4, "little")


def without_checksum(content: bytes) -> bytes | None:
    return content[:-4] if checksum(content[:-4]).to_bytes(4, "little") == content[-4:] else None


def digest(content: bytes) -> int:
    """Of a shard. Its parts end in their own CRC-32C, so that of the whole shows only their lengths."""
    return zlib.crc32(content)


def empty_outcomes(series: Series, block: int) -> Outcomes:
    return Outcomes.empty(series.variables, (len(series.splittings), len(series.block(block))))


def shards_of(series: Series) -> dict[str, dict[tuple[int, int], int]]:
    """A block's shards, by their key less the block's number: the cell that is in each chunk."""
    shards: dict[str, dict[tuple[int, int], int]] = {}
    if series.shard:
        schemes, gammas = series.shard
        for cell, (scheme, gamma) in enumerate(series.slots):
            place = ["c", scheme // schemes, series.position[0], gamma // gammas, *series.position[1:]]
            shards.setdefault(".".join(map(str, place)), {})[scheme % schemes, gamma % gammas] = cell
    return shards


def shard_path(series: Series, output: str, key: str, block: int) -> str:
    return f"{series.experiment}/{series.variables[output]}/{key}.{block}"


def shard_files(series: Series, block: int, outcomes: Outcomes) -> dict[str, bytes]:
    """The block's files by path. It owns them whole: no other block has a cell in them."""
    return {
        shard_path(series, name, key, block): _shard(series, values, fill_of(name), rows)
        for key, cells in shards_of(series).items()
        for rows in [{slot: series.rows[cell] for slot, cell in cells.items()}]
        for name, values in outcomes.items()
    }


def read_shard(
    series: Series, content: bytes | None, dtype: np.dtype, slots: Iterable[tuple[int, int]]
) -> Iterator[tuple[tuple[int, int], np.ndarray]]:
    """Those of the chunks that are there and whole."""
    assert series.shard is not None
    size = 16 * math.prod(series.shard)
    if content and len(table := without_checksum(content[-size - 4 :]) or b"") == size:
        index = np.frombuffer(table, "<u8").reshape(*series.shard, 2)
        for slot in slots:
            offset, length = index[slot].tolist()
            frame = without_checksum(content[offset : offset + length])
            if frame and len(chunk := decompress(frame)) == series.block_size * dtype.itemsize:
                yield slot, np.frombuffer(chunk, dtype)


def _shard(series: Series, values: np.ndarray, fill: np.generic, rows: dict[tuple[int, int], int]) -> bytes:
    assert series.shard is not None
    chunk = np.full(series.block_size, fill)
    index = np.full((*series.shard, 2), np.iinfo(np.uint64).max, "<u8")  # all ones: no such chunk
    parts: list[bytes] = []
    # By a chunk's first values: its row, and its offset and length.
    written: dict[bytes, tuple[int, tuple[int, int]]] = {}
    offset = 0
    for slot, row in rows.items():
        start = values[row, :64].tobytes()
        twin, place = written.get(start, (None, (0, 0)))
        if twin is None or (twin != row and not np.array_equal(*(values[r].view("u2") for r in (twin, row)))):
            chunk[: values.shape[1]] = values[row]
            content = bytes(compress(chunk))
            parts += [content, checksum(content).to_bytes(4, "little")]
            place = offset, len(content) + 4
            written[start], offset = (row, place), sum(place)
        index[slot] = place
    return b"".join([*parts, with_checksum(index.tobytes())])
