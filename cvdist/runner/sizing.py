"""How long a block is, and what blocks cost in time, bytes and files."""

import math
import shutil
from collections.abc import Iterable
from pathlib import Path

from rich.filesize import decimal

from cvdist.cube.layout import Facts, Series
from cvdist.errors import InputError
from cvdist.statistics.sums import sums_bytes
from cvdist.study.schema import Experiment

MAX_BLOCKS = 10_000_000
_BLOCK_BYTES = 64e6  # a worker holds a block's values, and their encoded copy
_VALUE_BYTES = 26  # three float64 and an int16
_SECONDS_A_BYTE, _SECONDS_A_BLOCK = 2e-9, 0.01  # copying, checksums and syncing


def block_size(request: Experiment, facts: Facts, splittings: int) -> int:
    """A power of two, by cost and bytes: about a second of work, or up to two minutes in a long sweep.

    A second hides the cost of a task and its files. Longer blocks keep a long sweep's files few.
    """
    by_bytes = _BLOCK_BYTES / (splittings * _VALUE_BYTES) if request.keep == "replications" else 2**24
    if request.block_size:
        if request.block_size > max(8 * by_bytes, 1):
            raise InputError(
                f"block_size is too large for a worker's memory. Use {int(8 * by_bytes):,} or less."
            )
        return request.block_size
    seconds = [facts.seconds[n] for n in request.n if n in facts.seconds]
    total = sum(seconds) * request.points * request.replications
    by_time = min(max(total / 500, 1.5), 120) / max(seconds)
    by_count = max(2 * request.replications - 1, 2**14)  # room to extend, without much padding
    return 2 ** math.floor(math.log2(max(min(by_time, by_bytes, by_count), 1)))


def value_bytes(splittings: int, candidates: int) -> int:
    """For one replication on disk. With one candidate, all cells share `risk_refit` and `selected`."""
    return splittings * _VALUE_BYTES if candidates > 1 else 16 * splittings + 8


def series_bytes(series: Series, blocks: int, replications: int) -> int:
    splittings = len(series.splittings)
    filled = min(replications / max(blocks, 1) / 32, 1)  # empty groups compress away
    sums = int(0.75 * filled * sums_bytes(splittings, series.candidates) * (blocks + (blocks > 1)))
    if not series.shard:
        return sums
    indexes = 4 * 16 * math.prod(series.shard) * blocks
    return sums + indexes + replications * value_bytes(splittings, series.candidates)


def series_files(series: Series, blocks: int) -> int:
    shards = {(s // series.shard[0], g // series.shard[1]) for s, g in series.slots} if series.shard else ()
    return blocks * (1 + 4 * len(shards)) + (blocks > 1)


def series_seconds(series: Series, blocks: int, replications: int) -> float:
    writing = _SECONDS_A_BYTE * series_bytes(series, blocks, replications) + _SECONDS_A_BLOCK * blocks
    return series.seconds * replications + writing


def check_space(root: Path, needed: float, source: str) -> None:
    existing = next(folder for folder in (root, *root.parents) if folder.exists())
    if needed > (free := shutil.disk_usage(existing).free):
        raise InputError(
            f"{source} needs {decimal(int(needed))} or more, and the disk of {existing} has {decimal(free)} "
            'free. Set keep = "summary", ask for less, or write to another disk.'
        )


def least_bytes(requests: Iterable[Experiment]) -> int:
    """A lower bound on the size of some experiments, found without listing their cells."""
    total = 0
    for request in requests:
        every = "all" in request.gamma and not request.gap
        folds_only = request.schemes == ["kfold"]
        splittings = sum((math.isqrt(n) if folds_only else n - 1) if every else 1 for n in request.n)
        if request.keep == "replications":
            total += 16 * splittings * request.points * request.replications
    return total
