"""A block's per-replication values as Zarr shards: a file for each variable, a chunk in it for each cell.

cvdist encodes them itself, for three things that zarr's writer does not offer: syncing before the done
mark, fencing off a stale worker, and letting equal chunks share their bytes.
"""

from typing import Any

import google_crc32c
import numpy as np
from numcodecs import Zstd

from cvdist.simulation.outcomes import Outcomes
from cvdist.store.layout import Series

VARIABLES: dict[str, np.generic] = {  # each with its fill value
    "estimate": np.float64(np.nan),
    "risk": np.float64(np.nan),
    "risk_refit": np.float64(np.nan),
    "selected": np.int16(-1),
}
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


def empty_outcomes(series: Series, block: int) -> Outcomes:
    shape = len(series.splittings), len(series.block(block))
    return Outcomes(*(np.full(shape, fill) for fill in VARIABLES.values()))


def shards_of(series: Series) -> dict[str, dict[tuple[int, int], int]]:
    """A block's shards, by their key less the block's number: the splitting that is in each chunk."""
    shards: dict[str, dict[tuple[int, int], int]] = {}
    if series.shard:
        schemes, gammas = series.shard
        for (scheme, gamma), row in zip(series.slots, series.rows, strict=True):
            place = ["c", scheme // schemes, series.position[0], gamma // gammas, *series.position[1:]]
            shards.setdefault(".".join(map(str, place)), {})[scheme % schemes, gamma % gammas] = row
    return shards


def shard_files(series: Series, block: int, outcomes: Outcomes) -> dict[str, bytes]:
    """The block's files by path. It owns them whole: no other block has a cell in them."""
    return {
        f"{series.experiment}/{name}/{key}.{block}": _shard(series, values, VARIABLES[name], rows)
        for key, rows in shards_of(series).items()
        for name, values in outcomes._asdict().items()
    }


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
