"""The paper's splittings, whose rows do not depend on the data: as index arrays, and as a kernel's table."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from cvdist.schemes.splitting import PAPER_KINDS, Splitting


class _Stream(NamedTuple):
    """All that these splittings ask of a data set."""

    keys: np.ndarray
    n: int

    def order(self) -> np.ndarray:
        return np.arange(self.n)[None]

    def chunks(self, splits: int) -> Iterator[range]:
        return (range(first, first + 1) for first in range(splits))


def split_rows(splitting: Splitting, key: np.uint64) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each split's training rows and test rows. `key` is the replication's stream of splits."""
    stream = _Stream(np.array([key], np.uint64), splitting.n)
    for training, test in splitting.rows(stream):  # type: ignore[arg-type]
        yield training[0, 0], test[0, 0]


class SplitTable(NamedTuple):
    """Every split of some splittings, in int64 arrays. `s` is a splitting's position among them."""

    splits: np.ndarray  # (splittings,): how many splits each has
    contiguous: np.ndarray  # a row a split: s, inverted, then the four of `Folds.bounds`
    subsets: np.ndarray  # a row a split: s, n_test
    subset_orders: np.ndarray  # for each of those, the n rows with the test set last
    random: np.ndarray  # a row a splitting, by rising n_test: s, n_test
    permutations: int  # split p of each of those is `fill_permutation(order, key, p)`, test set last


@functools.lru_cache(maxsize=8)
def split_table(splittings: tuple[Splitting, ...]) -> SplitTable:
    others = {each.kind for each in splittings} - PAPER_KINDS
    if others:
        raise TypeError(f"the table of splits cannot hold {others}")

    def of(*kinds: str) -> list[tuple[int, Any]]:
        return [(s, each) for s, each in enumerate(splittings) if each.kind in kinds]

    contiguous = (
        (s, each.kind == "inverted", *each.bounds(j))
        for s, each in of("holdout", "folds", "inverted")
        for j in range(each.splits)
    )
    subsets = of("subsets")
    random = sorted((each.size, s) for s, each in of("random"))
    return SplitTable(
        splits=np.array([each.splits for each in splittings]),
        contiguous=_rows(contiguous, 6),
        subsets=_rows(((s, each.size) for s, each in subsets for _ in range(each.splits)), 2),
        subset_orders=_rows((order for _, each in subsets for order in each.orders()), splittings[0].n),
        random=_rows(((s, n_test) for n_test, s in random), 2),
        permutations=splittings[random[0][1]].splits if random else 0,
    )


def _rows(rows: Iterable[object], width: int) -> np.ndarray:
    return np.fromiter(rows, np.dtype((np.int64, width)))
