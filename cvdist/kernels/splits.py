"""Rows of splits, and sums over them. Nothing here depends on how many splits are passed at once."""

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.random import derive

# Where each use starts in a replication's stream of splits. Its random orders start at 0.
_RESAMPLES = 1 << 40
SPLITTER_SEED = 1 << 41
INNER = 1 << 42
ROUNDING = 1 << 43
GROUP_ORDER = 1 << 44
HALVES = 1 << 45
ROW_ORDER = 1 << 46


@kernel
def uniforms(keys: np.ndarray, index: int) -> np.ndarray:
    """Draw number `index` of each stream, uniform on [0, 1)."""
    drawn = np.empty(keys.size)
    for v in range(keys.size):
        drawn[v] = np.int64(derive(keys[v], index) >> np.uint64(11)) * 2.0**-53
    return drawn


@kernel
def resamples(keys: np.ndarray, first: int, count: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Resamples `first`… of each stream: n rows drawn with replacement, and which rows each lacks."""
    drawn = np.empty((keys.size, count, n), np.int64)
    lacked = np.ones((keys.size, count, n), np.bool_)
    for v in range(keys.size):
        for s in range(count):
            stream = derive(keys[v], _RESAMPLES + first + s)
            for i in range(n):
                row = np.int64(np.int64(derive(stream, i) >> np.uint64(11)) * 2.0**-53 * n)
                drawn[v, s, i] = row
                lacked[v, s, np.uint64(row)] = False
    return drawn, lacked


@kernel
def distinct_rows(rows: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """List each set's distinct rows as they first appear, ending in −1, and how many copies each has."""
    distinct = np.full(rows.shape, -1, np.int64)
    copies = np.zeros(rows.shape, np.int64)
    places = np.empty(n, np.int64)
    for s in range(len(rows)):
        places[:] = -1
        count = 0
        for row in rows[s]:
            if row < 0:
                break
            if places[row] < 0:
                places[row] = count
                distinct[s, count] = row
                count += 1
            copies[s, places[row]] += 1
    return distinct, copies


@kernel
def rows_where(chosen: np.ndarray, order: np.ndarray, width: int) -> np.ndarray:
    """The rows of `order` (data set, n) at which `chosen` (data set, split, n) is set, ending in −1."""
    sets, splits, n = chosen.shape
    rows = np.empty((sets, splits, width), np.int64)
    line = np.empty(n + 1, np.int64)
    for v in range(sets):
        for s in range(splits):
            count = 0
            for i in range(n):  # without a branch, which random sets would defeat
                line[np.uint64(count)] = order[v, i]
                count += chosen[v, s, i]
            for i in range(width):
                rows[v, s, i] = line[i] if i < count else -1
    return rows


@kernel
def add_at(totals: np.ndarray, slots: np.ndarray, values: np.ndarray) -> None:
    """totals[c, v, slots[v, i]] += values[c, v, i], in the order of i. A slot of −1 takes nothing."""
    for c in range(totals.shape[0]):
        for v in range(totals.shape[1]):
            for i in range(slots.shape[1]):
                if slots[v, i] >= 0:
                    totals[c, v, np.uint64(slots[v, i])] += values[c, v, i]


@kernel
def by_first_appearance(codes: np.ndarray) -> np.ndarray:
    """Number each line's codes, which are 0 or more, in the order in which they first appear."""
    numbered = np.empty_like(codes)
    numbers = np.empty(codes.max() + 1, np.int64)
    for v in range(len(codes)):
        seen = 0
        for code in codes[v]:
            numbers[code] = -1
        for i in range(codes.shape[1]):
            if numbers[codes[v, i]] < 0:
                numbers[codes[v, i]] = seen
                seen += 1
            numbered[v, i] = numbers[codes[v, i]]
    return numbered


@kernel
def fill_parts(strata: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Give each row its part: the next counts[v, stratum, part] rows of a stratum go to each in turn."""
    parts = np.empty_like(strata)
    at = np.empty(counts.shape[1], np.int64)
    for v in range(len(strata)):
        left = counts[v].copy()
        at[:] = 0
        for i in range(strata.shape[1]):
            stratum = strata[v, i]
            while left[stratum, at[stratum]] == 0:
                at[stratum] += 1
            left[stratum, at[stratum]] -= 1
            parts[v, i] = at[stratum]
    return parts
