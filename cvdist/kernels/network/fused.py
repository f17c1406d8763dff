"""One replication of the paper's network, under all of the paper's splittings."""

from typing import Any

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.network.fit import pack, squared_error, train
from cvdist.kernels.random import fill_permutation


@kernel
def score_networks(
    rows: np.ndarray,
    fresh: np.ndarray,
    shares: np.ndarray,
    lags: np.ndarray,
    hidden: int,
    start: np.ndarray,
    decay: float,
    steps: int,
    table: Any,
    key: np.uint64,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean test losses and risks, by (candidate, splitting).

    A risk is the mean loss on one of shares[s] parts of the rows `fresh`, which the splits take in turn. Each
    network starts from as much of `start` as it has weights.
    """
    estimate = np.zeros((lags.size, table.splits.size))
    risk = np.zeros((lags.size, table.splits.size))
    done = np.zeros(table.splits.size, np.int64)
    all_fresh = pack(fresh, np.arange(len(fresh)))
    training = np.empty(len(rows), np.int64)
    test = np.empty(len(rows), np.int64)
    for number in range(len(table.contiguous) + len(table.subsets) + len(table.random) * table.permutations):
        s, n_training, n_test = _fill_split(table, key, number, training, test)
        training_blocks = pack(rows, training[:n_training])
        test_blocks = pack(rows, test[:n_test])
        share = done[s] % shares[s]
        first = share * len(fresh) // shares[s]
        stop = (share + 1) * len(fresh) // shares[s]
        fresh_blocks = all_fresh if shares[s] == 1 else pack(fresh, np.arange(first, stop))
        for c in range(lags.size):
            weights = train(training_blocks, lags[c], start[: hidden * (lags[c] + 2) + 1], decay, steps)
            estimate[c, s] += squared_error(test_blocks, lags[c], weights) / (n_test * table.splits[s])
            risk[c, s] += squared_error(fresh_blocks, lags[c], weights) / ((stop - first) * table.splits[s])
        done[s] += 1
    return estimate, risk


@kernel
def score_final_networks(
    rows: np.ndarray,
    fresh: np.ndarray,
    edges: np.ndarray,
    lags: np.ndarray,
    hidden: int,
    start: np.ndarray,
    decay: float,
    steps: int,
) -> np.ndarray:
    """Fit all the rows, and return the mean loss on each part of `fresh`, by (part, candidate)."""
    losses = np.empty((len(edges) - 1, lags.size))
    blocks = pack(rows, np.arange(len(rows)))
    for c in range(lags.size):
        weights = train(blocks, lags[c], start[: hidden * (lags[c] + 2) + 1], decay, steps)
        for part in range(len(losses)):
            chosen = np.arange(edges[part], edges[part + 1])
            losses[part, c] = squared_error(pack(fresh, chosen), lags[c], weights) / len(chosen)
    return losses


@kernel
def _fill_split(table: Any, key: np.uint64, number: int, training: np.ndarray, test: np.ndarray) -> Any:
    """Fill in the rows of the table's split `number`. Return its splitting, and the sizes of the sets."""
    n = training.size
    if number < len(table.contiguous):
        s, inverted, a, b, c, d = table.contiguous[number]
        return s, _fill_range(training, c, d, inverted != 0), _fill_range(test, a, b, inverted == 0)
    number -= len(table.contiguous)
    if number < len(table.subsets):
        s, n_test = table.subsets[number]
        for i in range(n):
            training[i] = table.subset_orders[number, i]
    else:
        which, permutation = divmod(number - len(table.subsets), table.permutations)
        s, n_test = table.random[which]
        fill_permutation(training, key, permutation)
    for i in range(n_test):
        test[i] = training[n - n_test + i]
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
