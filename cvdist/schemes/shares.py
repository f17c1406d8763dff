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


def stratified_folds(strata: np.ndarray, k: int, uniforms: np.ndarray) -> np.ndarray:
    """Give each unit's fold. Folds keep their sizes, and a stratum's count in one is within 1 of its share.

    The strata are dealt out like cards, as by scikit-learn. Where folds differ in size, that can miss the
    share by a little more. Then each stratum is first divided between the longer and the shorter folds.
    """
    n = strata.shape[1]
    rows, longer = divmod(n, k)
    sizes = rows + (np.arange(k) < longer)
    totals = _totals(strata)
    counts = _dealt(totals, k)
    missed = (np.abs(n * counts - totals[..., None] * sizes) >= n).any(axis=(1, 2))
    if missed.any():
        in_longer = _rounded_shares(totals[missed], longer * (rows + 1), uniforms[missed])
        in_shorter = totals[missed] - in_longer
        counts[missed] = np.dstack([_dealt(in_longer, longer), _dealt(in_shorter, k - longer)])
    return fill_parts(strata, counts)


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
