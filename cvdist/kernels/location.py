"""The location model's scores, from running sums of the rows.

Everything is measured from w0, so nothing cancels at w0 = 10⁶. A test set enters through its mean and
its variance about that mean: a prediction w has a mean loss of variance + (mean − w)².
"""

from typing import Any

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.random import fill_permutation

_LANES = 32  # replications that go through the contiguous splits side by side, in SIMD lanes
_FULL, _PRUNED, _EXCESS = 0, 1, 2  # what is summed over the splits: two losses, and (mean − w0)²


@kernel
def score_location(
    noise: np.ndarray, w0: float, sigma: float, full: np.ndarray, table: Any, keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Score the location model, y = w0 + σ·noise.

    `noise` has the axes (replication, row), and `full` says which candidates fit the mean.
    """
    replications, n = noise.shape
    estimate = np.empty((full.size, table.splits.size, replications))
    risk = np.empty_like(estimate)
    refit = np.empty((full.size, replications))
    width = min(_LANES if n <= 2048 else 8, replications)  # fewer where long rows would overflow the cache
    rows = np.empty((n, width))
    sums = np.zeros((n + 1, width))
    squares = np.zeros((n + 1, width))
    totals = np.empty((3, table.splits.size, width))
    for first in range(0, replications, width):
        lanes = min(width, replications - first)
        _tail_sums(noise[first : first + lanes], w0, sigma, rows, sums, squares)
        totals[:] = 0.0
        _add_contiguous(sums, squares, w0, table.contiguous, totals)
        if table.permutations or table.subsets.size:
            for lane in range(lanes):
                _add_scattered(rows[:, lane].copy(), w0, table, keys[first + lane], totals[:, :, lane])
        for c in range(full.size):
            for s in range(table.splits.size):
                share = 1.0 / table.splits[s]
                losses = totals[_FULL if full[c] else _PRUNED, s]
                excesses = totals[_EXCESS, s]
                estimates = estimate[c, s, first:]
                risks = risk[c, s, first:]
                for lane in range(lanes):
                    estimates[lane] = losses[lane] * share
                    risks[lane] = sigma * sigma + (excesses[lane] * share if full[c] else w0 * w0)
            for lane in range(lanes):
                error = sums[0, lane] / n if full[c] else w0
                refit[c, first + lane] = sigma * sigma + error * error
    return estimate, risk, refit


@kernel
def _tail_sums(
    noise: np.ndarray, w0: float, sigma: float, rows: np.ndarray, sums: np.ndarray, squares: np.ndarray
) -> None:
    """sums[i] is the sum of rows i…n−1. From the end, a short hold-out set needs no subtraction."""
    lanes, n = noise.shape
    for i in range(n - 1, -1, -1):
        for lane in range(lanes):
            row = (w0 + sigma * noise[lane, i]) - w0  # rounded as the plain loop's y is
            rows[i, lane] = row
            sums[i, lane] = sums[i + 1, lane] + row
            squares[i, lane] = squares[i + 1, lane] + row * row


@kernel
def _add_contiguous(
    sums: np.ndarray, squares: np.ndarray, w0: float, splits: np.ndarray, totals: np.ndarray
) -> None:
    n = sums.shape[0] - 1
    for j in range(splits.shape[0]):
        s, inverted, a, b, c, d = splits[j]
        per_test = 1.0 / (n - (b - a) if inverted else b - a)
        per_design = 1.0 / (d - c if inverted else n - (d - c))
        # A set is `all·outside + sign·range`, which keeps branches out of the loop over lanes.
        test_all, design_all, sign = (1.0, 0.0, -1.0) if inverted else (0.0, 1.0, 1.0)
        has_spread = 1.0 if per_test < 1.0 else 0.0
        everything = sums[0]
        all_squares = squares[0]
        sum_a = sums[a]
        sum_b = sums[b]
        sum_c = sums[c]
        sum_d = sums[d]
        square_a = squares[a]
        square_b = squares[b]
        full = totals[_FULL, s]
        pruned = totals[_PRUNED, s]
        excess = totals[_EXCESS, s]
        for i in range(everything.size):
            mean = (test_all * everything[i] + sign * (sum_a[i] - sum_b[i])) * per_test
            square = (test_all * all_squares[i] + sign * (square_a[i] - square_b[i])) * per_test
            fitted = (design_all * everything[i] - sign * (sum_c[i] - sum_d[i])) * per_design
            variance = (square - mean * mean) * has_spread
            full[i] += variance + (mean - fitted) * (mean - fitted)
            pruned[i] += variance + (mean + w0) * (mean + w0)
            excess[i] += fitted * fitted


@kernel
def _add_scattered(rows: np.ndarray, w0: float, table: Any, key: np.uint64, totals: np.ndarray) -> None:
    """Add one replication's subsets and permutations to the totals. One pass serves all ratios."""
    total = rows.sum()
    order = np.empty(rows.size, np.int64)
    for j in range(table.subsets.shape[0]):
        _add_tails(rows, total, w0, table.subset_orders[j], table.subsets[j : j + 1], totals)
    for p in range(table.permutations):
        fill_permutation(order, key, p)
        _add_tails(rows, total, w0, order, table.random, totals)


@kernel
def _add_tails(
    rows: np.ndarray, total: float, w0: float, order: np.ndarray, tails: np.ndarray, totals: np.ndarray
) -> None:
    n = rows.size
    taken = 0
    tail_sum = 0.0
    tail_squares = 0.0
    for t in range(tails.shape[0]):
        s = np.uint64(tails[t, 0])
        n_test = tails[t, 1]
        while taken < n_test:
            taken += 1
            row = rows[np.uint64(order[np.uint64(n - taken)])]
            tail_sum += row
            tail_squares += row * row
        per_test = 1.0 / n_test
        mean = tail_sum * per_test
        fitted = (total - tail_sum) / (n - n_test)
        variance = tail_squares * per_test - mean * mean
        totals[_FULL, s] += variance + (mean - fitted) * (mean - fitted)
        totals[_PRUNED, s] += variance + (mean + w0) * (mean + w0)
        totals[_EXCESS, s] += fitted * fitted
