"""Recognizing values whose tail is so heavy that their mean, or its standard error, cannot be trusted."""

import numpy as np

DOMINANT_SHARE = 0.1
SKEWED_SHARE = 0.2  # about where ± 1.96 standard errors begins to hold the truth under 93% of the time
FULL_COUNT = 1000  # in a smaller cell a share is reached by plain chance, so it is raised in proportion
_OVERFLOWS = 1e140  # squares of larger values may sum to infinity, which would hide their share

# The heaviest ordinary loss is one squared normal residual. By the number of replications, this is the
# tail index that a sample of it seems to exceed about once in 1,000 times, by simulation.
_LIGHT_TAIL = {8: 4.0, 12: 2.8, 20: 2.1, 32: 1.7, 64: 1.5, 100: 1.25, 200: 0.9, 500: 0.66, 1000: 0.54}
_LIGHT_TAIL |= {4000: 0.4, 16_000: 0.32, 100_000: 0.25}
_NO_VARIANCE = 0.6  # the variance is infinite from a tail index of 0.5, and the estimate runs a little high
_MOST_MAXIMA = 16
_TAIL_SHARE = 0.15  # of the variance. In a heavy tail, the largest value nearly always has more.
_OUTLIER = 30  # times the next largest value


def dominates(largest: np.ndarray, total: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Tell whether one value makes up too much of a sum of `count` values."""
    share = DOMINANT_SHARE * np.maximum(FULL_COUNT / count, 1)
    return (largest > share * total) | (largest > _OVERFLOWS)


def skews(farthest: np.ndarray, squares: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Tell whether one value's distance from the mean makes up too much of the centred sum of squares."""
    share = SKEWED_SHARE * np.maximum(FULL_COUNT / count, 1)
    return (farthest**2 > share * squares) & (squares > 0)


def is_heavy(maxima: np.ndarray, count: np.ndarray, largest_share: np.ndarray, power: int) -> np.ndarray:
    """Tell whether values fall off too slowly to have a finite variance.

    The tail index ξ, with P(X > x) ∝ x^(−1/ξ), is found by Hill's estimator: the mean logarithm of the
    largest values over the next largest. It must be beyond what a light tail shows at that count.

    `maxima` is (cell, group), and holds each group's largest absolute value. `count` and the result are
    (cell, 1), as is `largest_share`, the largest value's share of the variance. `power` is 2 for squares of
    losses, whose ordinary tail index is twice that of the losses, and otherwise 1.
    """
    is_suspect = (count >= min(_LIGHT_TAIL)) & (largest_share > _TAIL_SHARE)
    if not is_suspect.any():
        return is_suspect
    logarithms = np.log(-np.sort(-maxima, axis=1))
    used = np.where(is_suspect, np.minimum(count // 4, _MOST_MAXIMA), 1).astype(int)
    top = np.take_along_axis(logarithms.cumsum(axis=1), used - 1, axis=1) / used
    index = top - np.take_along_axis(logarithms, used, axis=1)
    light = np.interp(np.log(count), np.log(list(_LIGHT_TAIL)), list(_LIGHT_TAIL.values()))
    falls_slowly = index > np.maximum(power * light, _NO_VARIANCE)
    has_outlier = logarithms[:, :1] - logarithms[:, 1:2] > power * np.log(_OUTLIER)
    has_outlier &= count < FULL_COUNT  # from there on, `dominates` judges a single value
    return is_suspect & np.isfinite(index) & (falls_slowly | has_outlier)  # mostly zeros have no index
