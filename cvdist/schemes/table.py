"""The rows of each split: as index arrays for Python, and as one table for kernels."""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cvdist.kernels.random import permutations
from cvdist.schemes.registry import Splitting, bounds


def split_rows(splitting: Splitting, key: np.uint64) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield (design rows, test rows) for each split. `key` is the replication's stream of splits."""
    n = splitting.n
    if splitting.kind in ("random", "subsets"):
        for order in _orders(splitting, key):
            yield order[: n - splitting.size], order[n - splitting.size :]
        return
    rows = np.arange(n)
    for j in range(splitting.splits):
        a, b, c, d = bounds(splitting, j)
        if splitting.kind == "inverted":
            yield rows[c:d], np.concatenate((rows[:a], rows[b:]))
        else:
            yield np.concatenate((rows[:c], rows[d:])), rows[a:b]


def _orders(splitting: Splitting, key: np.uint64) -> Iterator[np.ndarray]:
    """The rows of each split, with the test set last."""
    if splitting.kind == "random":
        keys = np.array([key], np.uint64)
        yield from (permutations(keys, p, splitting.n)[0] for p in range(splitting.splits))
    else:
        subsets = itertools.combinations(range(splitting.n), splitting.size)
        for test in itertools.islice(subsets, splitting.splits):
            yield np.array([*sorted(set(range(splitting.n)) - set(test)), *test])


class SplitTable(NamedTuple):
    """Every split of some splittings, in int64 arrays. `s` is a splitting's position among them."""

    splits: np.ndarray  # (splittings,): how many splits each has
    contiguous: np.ndarray  # a row a split: s, inverted, then a, b, c, d as in `schemes.bounds`
    subsets: np.ndarray  # a row a split: s, n_test
    subset_orders: np.ndarray  # for each of those, the n rows with the test set last
    random: np.ndarray  # a row a splitting, by rising n_test: s, n_test
    permutations: int  # split p of each of those is `fill_permutation(order, key, p)`, test set last


@functools.lru_cache(maxsize=8)
def split_table(splittings: tuple[Splitting, ...]) -> SplitTable:
    numbered = list(enumerate(splittings))
    contiguous = (
        (s, each.kind == "inverted", *bounds(each, j))
        for s, each in numbered
        if each.kind not in ("subsets", "random")
        for j in range(each.splits)
    )
    subsets = [(s, each) for s, each in numbered if each.kind == "subsets"]
    random = sorted((each.size, s) for s, each in numbered if each.kind == "random")
    return SplitTable(
        splits=np.array([each.splits for each in splittings]),
        contiguous=_rows(contiguous, 6),
        subsets=_rows(((s, each.size) for s, each in subsets for _ in range(each.splits)), 2),
        subset_orders=_rows((o for _, each in subsets for o in _orders(each, np.uint64(0))), splittings[0].n),
        random=_rows(((s, n_test) for n_test, s in random), 2),
        permutations=splittings[random[0][1]].splits if random else 0,
    )


def _rows(rows: Iterator[object], width: int) -> np.ndarray:
    return np.fromiter(rows, np.dtype((np.int64, width)))
