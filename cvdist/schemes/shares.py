"""How many units of each stratum go to a test set or a fold. Counts are by (data set, stratum)."""

import numpy as np

from cvdist.kernels.splits import fill_parts


def stratified_tail(strata: np.ndarray, size: int, uniforms: np.ndarray) -> np.ndarray:
    """Mark `size` units of each data set: the last of each stratum, in proportion.

    `strata` is (data set, unit). `uniforms` has a random number for each data set, which rounds the shares.
    """
    totals = _totals(strata)
    tested = _rounded_shares(totals, size, uniforms)
    return fill_parts(strata, np.stack([totals - tested, tested], axis=2)) == 1


def folds_of_classes(strata: np.ndarray, k: int, uniforms: np.ndarray) -> np.ndarray:
    """Give each unit's fold. Folds keep their sizes, and a class's count in one is within 1 of its share.

    The classes are dealt out like cards, as by scikit-learn, so that one with k units is in every fold. Where
    folds differ in size, that can miss a share by more than 1. Then the rule for quartiles is used.
    """
    n = strata.shape[1]
    sizes = n // k + (np.arange(k) < n % k)
    totals = _totals(strata)
    counts = _dealt(totals, k)
    missed = (np.abs(n * counts - totals[..., None] * sizes) >= n).any(axis=(1, 2))
    if missed.any():
        counts[missed] = _dealt_by_length(totals[missed], k, uniforms[missed])
    return fill_parts(strata, counts)


def folds_of_quartiles(strata: np.ndarray, k: int, uniforms: np.ndarray) -> np.ndarray:
    """Give each unit's fold, so that all have the same chance of a short fold, in which they weigh more."""
    return fill_parts(strata, _dealt_by_length(_totals(strata), k, uniforms))


def _dealt_by_length(totals: np.ndarray, k: int, uniforms: np.ndarray) -> np.ndarray:
    """Divide each stratum between the longer and the shorter folds, and deal out each part."""
    rows, longer = divmod(int(totals[0].sum()), k)
    if not longer:
        return _dealt(totals, k)
    in_longer = _rounded_shares(totals, longer * (rows + 1), uniforms)
    return np.dstack([_dealt(in_longer, longer), _dealt(totals - in_longer, k - longer)])


def _totals(strata: np.ndarray) -> np.ndarray:
    sets = len(strata)
    kinds = strata.max() + 1
    places = strata + kinds * np.arange(sets)[:, None]
    return np.bincount(places.ravel(), minlength=sets * kinds).reshape(sets, kinds)


def _dealt(totals: np.ndarray, k: int) -> np.ndarray:
    """Count by (data set, stratum, part), when one stratum after another is dealt round k parts."""
    reached = (np.cumsum(totals, axis=1)[..., None] - np.arange(k) + k - 1) // k
    return np.diff(reached, axis=1, prepend=0)


def _rounded_shares(totals: np.ndarray, size: int, uniforms: np.ndarray) -> np.ndarray:
    """Round each stratum's share of `size` up or down, so that they add up and each is right on average.

    This is systematic sampling: the shares are laid end to end, and counted from a random start.
    """
    n = totals.sum(axis=1, keepdims=True)
    start = (uniforms[:, None] * n).astype(np.int64)
    reached = (np.cumsum(totals, axis=1) * size + start) // n
    return np.diff(reached, axis=1, prepend=0)
