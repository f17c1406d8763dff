"""Sums of shape (splitting, row, group): what their rows are called, and how they grow and merge.

First come the rows of `kernels.moments`, then one for each candidate, then four for each further term.
"""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from cvdist.kernels import moments as m

TERM = ("count", "mean", "m2", "largest")
_FEATURES = ("estimate", "risk", "risk_refit", "error", "noise", "excess", "cross", "refit_error")
_FIXED = (
    *("count", "failed", "estimate.m3", "estimate.m4", "estimate.lowest", "estimate.highest"),
    *(f"{feature}.{part}" for part in TERM[1:] for feature in _FEATURES),
)


@functools.cache
def row_names(candidates: int, terms: tuple[str, ...] = ()) -> tuple[str, ...]:
    """Name the rows. A store keeps sums under these names, so a name's meaning must never change."""
    further = (f"term {term}.{part}" for term in terms for part in TERM)
    return (*_FIXED, *(f"selected.{index}" for index in range(candidates)), *further)


def empty_sums(splittings: int, candidates: int, terms: int = 0) -> np.ndarray:
    sums = np.zeros((splittings, m.SELECTED + candidates + len(TERM) * terms, m.GROUPS))
    sums[:, m.LOWEST] = np.inf
    sums[:, m.HIGHEST] = -np.inf
    return sums


def sums_bytes(splittings: int, candidates: int, terms: int = 0) -> int:
    return 8 * splittings * (m.SELECTED + candidates + len(TERM) * terms) * m.GROUPS


def by_name(sums: np.ndarray, names: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """Pick rows by name. One that is lacking is NaN, as is whatever is merged with it or made from it."""
    if tuple(names) == tuple(wanted):
        return sums
    rows = {name: row for row, name in enumerate(names)}
    padded = np.concatenate([sums, np.full_like(sums[:, :1], np.nan)], axis=1)
    return padded[:, [rows.get(name, -1) for name in wanted]]


def add_outcomes(
    sums: np.ndarray,
    outcomes: Mapping[str, np.ndarray],
    terms: Sequence[np.ndarray],
    first: int,
    best_risk: float,
) -> None:
    """Add arrays of shape (splitting, replication), from replication `first` on."""
    m.accumulate(sums, *(outcomes[name] for name in (*_FEATURES[:3], "selected")), first, best_risk)
    for position, values in enumerate(terms):
        row = sums.shape[1] - len(TERM) * (len(terms) - position)
        m.accumulate_term(sums, row, np.where(outcomes["selected"] < 0, np.nan, values), first)


@np.errstate(all="ignore")
def merge(a: np.ndarray, b: np.ndarray, terms: int = 0) -> np.ndarray:
    """The sums of two disjoint sets of replications, by the pairwise formulas for centred moments."""
    out = a + b
    features = (slice(row, row + m.FEATURES) for row in (m.MEAN, m.M2, m.LARGEST))
    _merge_moments(out, a, b, slice(m.COUNT, m.COUNT + 1), *features)
    if terms:
        first = a.shape[1] - len(TERM) * terms
        _merge_moments(out, a, b, *(slice(first + part, None, len(TERM)) for part in range(len(TERM))))
    count = np.maximum(out[:, m.COUNT], 1)
    p = a[:, m.COUNT] / count
    q = b[:, m.COUNT] / count
    d = b[:, m.MEAN + m.ESTIMATE] - a[:, m.MEAN + m.ESTIMATE]
    a2 = a[:, m.M2 + m.ESTIMATE]
    b2 = b[:, m.M2 + m.ESTIMATE]
    between = count * p * q * d * d
    out[:, m.M3] += between * d * (p - q) + 3 * d * (p * b2 - q * a2)
    out[:, m.M4] += between * d * d * (p * p - p * q + q * q) + 6 * d * d * (p * p * b2 + q * q * a2)
    out[:, m.M4] += 4 * d * (p * b[:, m.M3] - q * a[:, m.M3])
    out[:, m.LOWEST] = np.minimum(a[:, m.LOWEST], b[:, m.LOWEST])
    out[:, m.HIGHEST] = np.maximum(a[:, m.HIGHEST], b[:, m.HIGHEST])
    return out


def _merge_moments(
    out: np.ndarray, a: np.ndarray, b: np.ndarray, counts: slice, means: slice, squares: slice, largest: slice
) -> None:
    count = np.maximum(out[:, counts], 1)
    p = a[:, counts] / count
    q = b[:, counts] / count
    delta = b[:, means] - a[:, means]
    out[:, means] = a[:, means] + delta * q
    out[:, squares] += count * p * q * delta * delta
    out[:, largest] = np.maximum(a[:, largest], b[:, largest])


def pooled(sums: np.ndarray, terms: int = 0) -> np.ndarray:
    """Merge all groups into one."""
    while sums.shape[2] > 1:
        half = sums.shape[2] // 2
        sums = merge(sums[..., :half], sums[..., half:], terms)
    return sums
