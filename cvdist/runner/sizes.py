"""How long a block is, and what blocks cost in time, bytes and files."""

import contextlib
import math
from pathlib import Path

import psutil
from rich.filesize import decimal

from cvdist.errors import InputError
from cvdist.kernels.moments import GROUPS
from cvdist.runner.block import Block
from cvdist.runner.bundle import Bundle
from cvdist.statistics.stopping import FIRST_LOOK
from cvdist.statistics.sums import sums_bytes
from cvdist.store.backends import Backend
from cvdist.store.records import Facts
from cvdist.store.series import Series
from cvdist.store.shards import shards_of
from cvdist.study.cells import cells_at, splittings_of
from cvdist.study.schema import Experiment

MAX_BLOCKS = 10_000_000
_LONGEST_BLOCK = 2**24
_BLOCK_BYTES = 64e6  # a worker holds a block's values, and their encoded copy
_VALUE_BYTES = 26  # three float64 and an int16
_SECONDS_A_BYTE = 2e-9  # copying and checksums
_SECONDS_A_BLOCK = 0.01  # syncing
_PROCESS_BYTES = 300_000_000  # of a worker that has loaded its libraries
_FEWEST_COPIES = 2  # of a replication's data in a worker: the sample, and a training set
_USUAL_COPIES = 4
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def block_size(request: Experiment, facts: Facts, splittings: int) -> int:
    """Choose a power of two, by cost and bytes: about a second of work, or two minutes in a long sweep.

    A second hides the cost of a task and its files. Longer blocks keep a long sweep's files few.
    """
    if request.block_size:
        return request.block_size
    seconds = [facts.seconds[n] for n in request.n if n in facts.seconds]
    total = sum(seconds) * request.points / _series_together(request) * _at_least(request)
    longest = min(max(total / 500, 1.5), 120) / max(seconds)
    if request.until:  # so that a look keeps several workers busy
        longest = min(longest, max(0.25 / max(seconds), FIRST_LOOK / 8))
    if request.keep == "replications":
        room_to_extend = max(2 * _at_least(request) - 1, 2**14)  # without much padding in each chunk
        longest = min(longest, room_to_extend, _BLOCK_BYTES / _bytes_a_replication(request, splittings))
    return 2 ** math.floor(math.log2(min(max(longest, 1), _LONGEST_BLOCK)))


def check_block(request: Experiment, size: int, splittings: int) -> None:
    most = max(int(8 * _BLOCK_BYTES / _bytes_a_replication(request, splittings)), 1)
    if request.keep == "replications" and min(size, request.replications) > most:
        raise InputError(
            f"blocks of {size:,} replications are too large for a worker's memory. Set block_size to "
            f"{most:,} or less; if the store has this experiment already, give it a new name too."
        )


def _at_least(request: Experiment) -> int:
    return min(request.replications, FIRST_LOOK) if request.until else request.replications


def _series_together(request: Experiment) -> int:
    """Count the series that one task computes together."""
    return len(request.metrics or [None]) * len(request.select or [None])


def _bytes_a_replication(request: Experiment, splittings: int) -> int:
    return _series_together(request) * splittings * _VALUE_BYTES


def value_bytes(splittings: int, candidates: int) -> int:
    """Give one replication's bytes on disk. With one candidate, cells share `risk_refit` and `selected`."""
    return splittings * _VALUE_BYTES if candidates > 1 else 16 * splittings + 8


def series_bytes(series: Series, blocks: int, replications: int) -> int:
    """Estimate what some blocks of a series take on disk."""
    splittings = len(series.splittings)
    filled = min(replications / max(blocks, 1) / GROUPS, 1)  # empty groups compress away
    files_of_sums = blocks + 1 if blocks > 1 else blocks  # with the merged copy
    sums = int(0.75 * filled * sums_bytes(splittings, series.candidates, len(series.terms)) * files_of_sums)
    if not series.shard:
        return sums
    indexes = len(series.variables) * 16 * math.prod(series.shard) * blocks
    further_outputs = len(series.variables) - 4
    each = value_bytes(splittings, series.candidates) + 8 * further_outputs * splittings
    return sums + indexes + replications * each


def by_series(blocks: list[Block]) -> list[tuple[Series, int, int]]:
    """List each series among the blocks, with its numbers of blocks and replications there."""
    grouped: dict[int, list[Block]] = {}
    for block in blocks:
        grouped.setdefault(id(block.series), []).append(block)
    return [(some[0].series, len(some), sum(len(b.replications) for b in some)) for some in grouped.values()]


def series_files(series: Series, blocks: int) -> int:
    return blocks * (1 + len(series.variables) * len(shards_of(series))) + (blocks > 1)


def bundle_seconds(bundle: Bundle) -> float:
    """Estimate the time of a task: that of its fits, and of writing each of its blocks."""
    written = sum(series_bytes(block.series, 1, len(block.replications)) for block in bundle.blocks)
    return bundle.seconds + _SECONDS_A_BYTE * written + _SECONDS_A_BLOCK * len(bundle.blocks)


def check_space(backend: Backend, needed: float, source: str) -> None:
    free = backend.free_bytes()
    if needed > free:
        raise InputError(
            f"{source} needs {decimal(int(needed))} or more, and the disk of {backend} has "
            f"{decimal(int(free))} "
            'free. Set keep = "summary", ask for less, or write to another disk.'
        )


def least_bytes(request: Experiment) -> int:
    """Give a lower bound on an experiment's size, without building its grid."""
    splittings = [_least_splittings(request, n) for n in request.n]
    each = sums_bytes(sum(splittings), 1) * min(request.replications, 32) // 64
    if request.keep == "replications":
        each += 16 * sum(splittings) * _at_least(request)
    return each * request.points


def check_memory(request: Experiment) -> None:
    """Refuse too many ratios. A worker holds a task's sums, and up to three copies while it writes them."""
    n = max(request.n)
    needed = 4 * _series_together(request) * sums_bytes(_least_splittings(request, n), 1)
    total = memory_limit()
    if needed > total:
        raise InputError(
            f"the ratios at n = {n:,} need {decimal(needed)} of memory in each worker, and this machine has "
            f'{decimal(total)}. List fewer ratios instead of "all".'
        )


def check_data(data_bytes: int, n: int) -> None:
    """Refuse data that this machine could not hold beside one training set."""
    total = memory_limit()
    if _FEWEST_COPIES * data_bytes > total:
        raise InputError(
            f"one replication's data at n = {n:,} take {decimal(data_bytes)}, and fitting them at least "
            f"{decimal(_FEWEST_COPIES * data_bytes)} of memory. This machine has {decimal(total)}. Lower n "
            "or the number of inputs, or start the study on a machine with more memory."
        )


def workers_that_fit(data_bytes: int) -> int:
    """Count the workers that this machine's memory can hold, each with one replication's data."""
    return max(memory_limit() // (_PROCESS_BYTES + _USUAL_COPIES * data_bytes), 1)


def memory_limit() -> int:
    """Give the bytes of memory that this process and its children may have."""
    limits = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # there is none, or it is "max"
            limits.append(int(Path(path).read_text()))
    return min(limits)


def _least_splittings(request: Experiment, n: int) -> int:
    entries = request.entries
    every = {each.options["scheme"] for each in entries if "all" in each.gamma}
    if not every or request.gap:
        is_quick = not every and len(request.n) * sum(len(each.gamma) for each in entries) <= 10_000
        return len(splittings_of(cells_at(request, n).existing)) if is_quick else 1
    return n - 1 if every & {"holdout", "permutation"} else math.isqrt(n)
