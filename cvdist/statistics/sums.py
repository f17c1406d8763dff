"""Sums of shape (splitting, row, group), whose rows `kernels.moments` names, and how they merge."""

import numpy as np

from cvdist.kernels import moments as m


def empty_sums(splittings: int, candidates: int) -> np.ndarray:
    sums = np.zeros((splittings, m.SELECTED + candidates, m.GROUPS))
    sums[:, m.LOWEST], sums[:, m.HIGHEST] = np.inf, -np.inf
    return sums


def sums_bytes(splittings: int, candidates: int) -> int:
    return 8 * splittings * (m.SELECTED + candidates) * m.GROUPS


@np.errstate(all="ignore")
def merge(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The sums of two disjoint sets of replications, by the pairwise formulas for centred moments."""
    out = a + b
    means, squares, largest = (slice(row, row + m.FEATURES) for row in (m.MEAN, m.M2, m.LARGEST))
    count = np.maximum(out[:, m.COUNT], 1)
    p, q = a[:, m.COUNT] / count, b[:, m.COUNT] / count
    delta = b[:, means] - a[:, means]
    out[:, means] = a[:, means] + delta * q[:, None]
    out[:, squares] += (count * p * q)[:, None] * delta * delta
    out[:, largest] = np.maximum(a[:, largest], b[:, largest])
    d, a2, b2 = delta[:, m.ESTIMATE], a[:, m.M2 + m.ESTIMATE], b[:, m.M2 + m.ESTIMATE]
    between = count * p * q * d * d
    out[:, m.M3] += between * d * (p - q) + 3 * d * (p * b2 - q * a2)
    out[:, m.M4] += between * d * d * (p * p - p * q + q * q) + 6 * d * d * (p * p * b2 + q * q * a2)
    out[:, m.M4] += 4 * d * (p * b[:, m.M3] - q * a[:, m.M3])
    out[:, m.LOWEST] = np.minimum(a[:, m.LOWEST], b[:, m.LOWEST])
    out[:, m.HIGHEST] = np.maximum(a[:, m.HIGHEST], b[:, m.HIGHEST])
    return out


def pooled(sums: np.ndarray) -> np.ndarray:
    """All groups merged into one."""
    while (half := sums.shape[2] // 2) > 0:
        sums = merge(sums[..., :half], sums[..., half:])
    return sums
