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
compress = Zstd(level=_LEVEL).encode
decompress = Zstd().decode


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
    """Give a shard's CRC-32. A CRC-32C would show only the lengths of its parts, which end in their own."""
    return zlib.crc32(content)


def empty_outcomes(series: Series, block: int) -> Outcomes:
    return Outcomes.empty(series.variables, (len(series.splittings), len(series.block(block))))


def shards_of(series: Series) -> dict[str, dict[tuple[int, int], int]]:
    """Map each shard's key, less the block's number, to the cell that is in each of its chunks."""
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
    """Encode a block's files, by path. It owns them whole: no other block has a cell in them."""
    files = {}
    for key, cells in shards_of(series).items():
        rows = {slot: series.rows[cell] for slot, cell in cells.items()}
        for name, values in outcomes.items():
            files[shard_path(series, name, key, block)] = _shard(series, values, fill_of(name), rows)
    return files


def read_shard(
    series: Series, content: bytes | None, dtype: np.dtype, slots: Iterable[tuple[int, int]]
) -> Iterator[tuple[tuple[int, int], np.ndarray]]:
    """Yield those of some chunks that are there and whole."""
    assert series.shard is not None
    size = 16 * math.prod(series.shard)
    table = without_checksum(content[-size - 4 :]) if content else None
    if not content or not table or len(table) != size:
        return
    index = np.frombuffer(table, "<u8").reshape(*series.shard, 2)  # (scheme, ratio, offset or length)
    for slot in slots:
        offset, length = index[slot].tolist()
        frame = without_checksum(content[offset : offset + length])
        chunk = decompress(frame) if frame else b""
        if len(chunk) == series.block_size * dtype.itemsize:
            yield slot, np.frombuffer(chunk, dtype)


def _shard(series: Series, values: np.ndarray, fill: np.generic, rows: dict[tuple[int, int], int]) -> bytes:
    """Encode the rows of `values`, by (splitting, replication), as the chunks of one file."""
    assert series.shard is not None
    chunk = np.full(series.block_size, fill)
    index = np.full((*series.shard, 2), np.iinfo(np.uint64).max, "<u8")  # all ones: no such chunk
    parts: list[bytes] = []
    written: dict[bytes, tuple[int, int]] = {}  # the slot of a chunk, by its first values
    offset = 0
    for slot, row in rows.items():
        start = values[row, :64].tobytes()
        twin = written.get(start)
        if twin and _have_same_bits(values, rows[twin], row):
            index[slot] = index[twin]
            continue
        chunk[: values.shape[1]] = values[row]
        content = bytes(compress(chunk))
        parts += [content, checksum(content).to_bytes(4, "little")]
        index[slot] = (offset, len(content) + 4)
        offset += len(content) + 4
        written[start] = slot
    return b"".join([*parts, with_checksum(index.tobytes())])


def _have_same_bits(values: np.ndarray, first: int, second: int) -> bool:
    return first == second or np.array_equal(values[first].view("u2"), values[second].view("u2"))
