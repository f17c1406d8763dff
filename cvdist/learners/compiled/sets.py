"""A batch's data as the kernels hold it, and sets of its rows."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from cvdist.kernels.learners.algebra import RUN, SPARE
from cvdist.kernels.learners.moments import fill_moments
from cvdist.kernels.learners.rows import fill_linear
from cvdist.kernels.learners.vectors import WIDTH, blocks, zeros

WIDEST = 128  # inputs. Past it, eight matrices side by side overflow the cache.
NO_CLASSES = np.empty(0)

_CACHED_VALUES = 1 << 16
_PART_VALUES = 1 << 19
_MOST_PART_VALUES = 1 << 25  # past which a part is not rounded up to whole vectors


def packed(X: np.ndarray, y: np.ndarray | float = 0.0) -> np.ndarray:
    """Put X (replication, row, input) and y into one array, whose rows are whole vectors."""
    replications, n, p = X.shape
    data = zeros(replications, n, blocks(p + 1)).reshape(replications, n, -1)
    data[..., :p] = X
    data[..., p] = y
    return data


def packed_values(n: int, p: int) -> int:
    return n * blocks(p + 1) * WIDTH


def indices(values: np.ndarray) -> np.ndarray:
    """Return row numbers in the one type that the kernels are compiled for."""
    return np.require(values, np.int64, ["C", "W"])


class Sets(NamedTuple):
    """Set s is rows[s] of replication owners[s], up to its first −1."""

    data: np.ndarray
    p: int
    owners: np.ndarray
    rows: np.ndarray
    keys: np.ndarray = np.empty(0, np.uint64)  # each replication's stream for its fits
    kept: dict[object, Any] | None = None  # what kernels have found of whole replications, for later sets
    keeps_copies_together: bool = False  # of a resampled row, in the folds that a learner makes for itself

    @classmethod
    def of(cls, data: np.ndarray, p: int, owners: np.ndarray, rows: np.ndarray) -> "Sets":
        """Make sets of rows (data set, split, row). They are checked here, since the kernels do not."""
        owners = np.repeat(owners, rows.shape[1])
        flat = (rows.shape[0] * rows.shape[1], rows.shape[2])
        if (
            len(owners) != flat[0]
            or not 0 <= owners.min(initial=0) <= owners.max(initial=0) < len(data)
            or rows.max(initial=0) >= data.shape[1]
        ):
            raise IndexError(f"The sets are not rows of {len(data)} replications of {data.shape[1]} rows.")
        return cls(data, p, indices(owners), indices(rows).reshape(flat))

    @property
    def size(self) -> int:
        return len(self.owners)

    @property
    def lengths(self) -> np.ndarray:
        return np.count_nonzero(self.rows >= 0, axis=1)

    def only(self, which: slice | np.ndarray) -> "Sets":
        if isinstance(which, np.ndarray) and np.array_equal(which, np.arange(self.size)):
            return self
        return self._replace(owners=self.owners[which], rows=self.rows[which])

    def parts(self, values_a_set: int) -> Iterator[slice]:
        """Divide the sets into runs whose results are of a bounded size."""
        step = blocks(_PART_VALUES // values_a_set + 1) * WIDTH
        step = min(step, _MOST_PART_VALUES // values_a_set + 1)
        return (slice(first, first + step) for first in range(0, self.size, step))

    def one(self, s: int) -> tuple[np.ndarray, np.ndarray]:
        rows = self.data[self.owners[s], self.rows[s][self.rows[s] >= 0]]
        return rows[:, : self.p], rows[:, self.p]

    def lists(self) -> np.ndarray:
        """Make room for a kernel to list each lane's rows and their weights."""
        return np.zeros((2 * WIDTH + 2, self.data.shape[1] + 3 * WIDTH), np.int64)

    def linear(self, weights: np.ndarray) -> np.ndarray:
        """Evaluate each set's linear functions (set, …, input and intercept) at its rows: (set, …, row)."""
        flat = np.require(weights, float, ["C", "W"]).reshape(self.size, -1, self.p + 1)
        out = np.empty((*flat.shape[:2], self.rows.shape[1]))
        work = zeros(1, 2, self.data.shape[2])
        fill_linear(self.data, self.owners, self.rows, flat, work, np.empty(WIDTH, np.int64), out)
        return out.reshape(*weights.shape[:-1], self.rows.shape[1])

    def from_moments(
        self, classes: np.ndarray, candidates: int, fill: Callable[[np.ndarray, np.ndarray, np.ndarray], None]
    ) -> np.ndarray:
        """Find weights by (set, candidate, target), from `fill(moments, work, out)` on a few sets at a time.

        The targets are y, or an indicator for each of `classes`.
        """
        n = self.data.shape[1]
        targets = max(len(classes), 1)
        weights = np.empty((blocks(self.size) * WIDTH, candidates, targets, self.p + 1))
        size = self.p + targets + 1 + SPARE
        scratch = zeros(3, RUN, size + WIDTH), self.lists()
        wholes = zeros(0, size, size)  # the moments of whole replications
        places = self.owners[:0]
        if 3 * self.rows.shape[1] > 2 * n:  # shorter sets are never found by subtraction
            owners, places = np.unique(self.owners, return_inverse=True)
            every = np.tile(np.arange(n), (len(owners), 1))
            wholes = zeros(blocks(len(owners)), size, size)
            fill_moments(self.data, self.p, classes, owners, every, wholes, places[:0], *scratch, wholes)
        step = blocks(min(_CACHED_VALUES // size**2 + 1, self.size)) * WIDTH
        moments = zeros(step // WIDTH, size, size)
        work = zeros(4, size + SPARE, size)
        for first in range(0, self.size, step):
            part = slice(first, first + step)
            sets = self.owners[part], self.rows[part]
            fill_moments(self.data, self.p, classes, *sets, wholes, places[part], *scratch, moments)
            fill(moments, work, weights[part])
        return weights[: self.size]


def all_rows(X: np.ndarray) -> Sets:
    """Return all the rows of X as one set."""
    return Sets(packed(X[None]), X.shape[1], np.zeros(1, np.int64), np.arange(len(X))[None])
