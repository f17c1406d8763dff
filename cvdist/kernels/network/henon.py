"""The Hénon series, and a network's scores on every split of it."""

from typing import Any

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.network.fit import pack, squared_error, train
from cvdist.kernels.random import fill_permutation

_FIRST_TARGET = 250  # steps from the start, whatever the number of lags


@kernel
def observe(normals: np.ndarray, sigma: float, n: int) -> np.ndarray:
    """n rows y(k), y(k−1), …, from 1 + n + lags normals. The map is chaotic: never add fastmath here.

    The first normal places the start, the next n are the targets' noise, and the rest go back in time
    from the first target. So more lags only add columns.
    """
    lags = normals.size - 1 - n
    series = np.empty(lags + n)
    # (x, 0) with |x| < ½ lies in a region that the map sends into itself, so no orbit escapes.
    x, previous = 0.5 * normals[0] / (1.0 + abs(normals[0])), 0.0
    for k in range(-_FIRST_TARGET, n):
        x, previous = 1.0 - 1.4 * x * x + 0.3 * previous, x
        if k >= -lags:
            series[lags + k] = x + sigma * normals[1 + k if k >= 0 else n - k]
    rows = np.empty((n, lags + 1))
    for k in range(n):
        for j in range(lags + 1):
            rows[k, j] = series[np.uint64(lags + k - j)]
    return rows


@kernel
def score_networks(
    rows: np.ndarray,
    fresh: np.ndarray,
    lags: np.ndarray,
    hidden: int,
    start: np.ndarray,
    decay: float,
    steps: int,
    table: Any,
    key: np.uint64,
) -> tuple[np.ndarray, np.ndarray]:
    """One replication's mean test losses and risks, of shape (candidate, splitting + 1).

    The last column is for the fit to all rows. Risk is the mean loss on the rows `fresh`, and each
    network starts from as much of `start` as it has weights.
    """
    n, splittings = len(rows), table.splits.size
    estimate, risk = np.zeros((lags.size, splittings + 1)), np.zeros((lags.size, splittings + 1))
    fresh_blocks = pack(fresh, np.arange(len(fresh)))
    design, test = np.empty(n, np.int64), np.empty(n, np.int64)
    count = len(table.contiguous) + len(table.subsets) + len(table.random) * table.permutations
    for number in range(count + 1):
        if number < count:
            s, n_design, n_test = _fill_split(table, key, number, design, test)
            splits = table.splits[s]
        else:
            design, s, n_design, n_test, splits = np.arange(n), splittings, n, 0, 1
        design_blocks, test_blocks = pack(rows, design[:n_design]), pack(rows, test[:n_test])
        for c in range(lags.size):
            weights = train(design_blocks, lags[c], start[: hidden * (lags[c] + 2) + 1], decay, steps)
            estimate[c, s] += squared_error(test_blocks, lags[c], weights) / (n_test * splits)
            risk[c, s] += squared_error(fresh_blocks, lags[c], weights) / (len(fresh) * splits)
    return estimate, risk


@kernel
def _fill_split(table: Any, key: np.uint64, number: int, design: np.ndarray, test: np.ndarray) -> Any:
    """Fill in the rows of the table's split `number`. Return its splitting, and the sizes of the sets."""
    n = design.size
    if number < len(table.contiguous):
        s, inverted, a, b, c, d = table.contiguous[number]
        return s, _fill_range(design, c, d, inverted != 0), _fill_range(test, a, b, inverted == 0)
    number -= len(table.contiguous)
    if number < len(table.subsets):
        s, n_test = table.subsets[number]
        for i in range(n):
            design[i] = table.subset_orders[number, i]
    else:
        which, permutation = divmod(number - len(table.subsets), table.permutations)
        s, n_test = table.random[which]
        fill_permutation(design, key, permutation)
    for i in range(n_test):
        test[i] = design[n - n_test + i]
    return s, n - n_test, n_test


@kernel
def _fill_range(chosen: np.ndarray, first: int, stop: int, inside: bool) -> int:
    """List the rows inside first…stop−1, or those outside it, and return how many there are."""
    count = 0
    for i in range(chosen.size):
        if (first <= i < stop) == inside:
            chosen[count] = i
            count += 1
    return count
