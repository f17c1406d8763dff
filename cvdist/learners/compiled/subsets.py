"""Ridge fits to subsets of the columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cvdist.kernels.learners.ridge import fill_ridge
from cvdist.learners.compiled.base import Affine
from cvdist.learners.compiled.sets import NO_CLASSES, WIDEST, Sets, packed

_MOST_INFLATION = 1e8
_STACK_VALUES = 1 << 20


@dataclass(frozen=True)
class SubsetRidge:
    """A setting is the columns. With `ones`, column 0 is a constant, and the inputs follow it."""

    kappa: float
    ones: bool

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[Sequence[int]]) -> Affine:
        if not self.ones:
            return Affine(_fit(sets, settings, self.kappa)[:, :, None])
        first = sets.owners.min()
        data = sets.data[first : sets.owners.max() + 1]
        X = np.insert(data[..., : sets.p], 0, 1.0, axis=2)
        with_ones = Sets(packed(X, data[..., sets.p]), sets.p + 1, sets.owners - first, sets.rows)
        weights = _fit(with_ones, settings, self.kappa)[:, :, None, :-1]
        return Affine(np.roll(weights, -1, axis=-1))  # the constant's weight is the intercept, and goes last


def fit_by_singular_values(X: np.ndarray, y: np.ndarray, kappa: float) -> np.ndarray:
    """Solve ridge problems of shape (fit, row, input). Singular values within rounding of 0 count as 0."""
    is_finite = np.isfinite(X).all(axis=(1, 2))
    u, s, vt = np.linalg.svd(np.where(is_finite[:, None, None], X, 0.0), full_matrices=False)
    kept = s > s[:, :1] * (max(X.shape[1:]) * np.finfo(float).eps)
    s = np.where(kept, s, 1.0)
    gain = np.where(kept, 1 / (s + kappa / s), 0.0)
    weights = ((np.ascontiguousarray(y)[:, None] @ u * gain[:, None]) @ vt)[:, 0]
    return np.where(is_finite[:, None], weights, np.nan)


def _fit(sets: Sets, subsets: Sequence[Sequence[int]], kappa: float) -> np.ndarray:
    """Return weights by (set, candidate). What the normal equations cannot settle goes to singular values."""
    columns = np.array([sorted(each) + [-1] * (sets.p + 1 - len(each)) for each in subsets])
    penalties = np.full(len(subsets), kappa)

    def fill(moments: np.ndarray, work: np.ndarray, out: np.ndarray) -> None:
        fill_ridge(moments, False, False, False, False, penalties, columns, _MOST_INFLATION, 1e-13, work, out)

    if sets.p <= WIDEST:
        weights = sets.from_moments(NO_CLASSES, len(subsets), fill)[:, :, 0]
    else:
        weights = np.full((sets.size, len(subsets), sets.p + 1), np.nan)
    is_unsure = np.isnan(weights[..., -1])
    for c in np.flatnonzero(is_unsure.any(axis=0)):
        unsure = np.flatnonzero(is_unsure[:, c])
        weights[unsure, c] = _fit_carefully(sets.only(unsure), columns[c][columns[c] >= 0], kappa)
    return weights


def _fit_carefully(sets: Sets, columns: np.ndarray, kappa: float) -> np.ndarray:
    weights = np.zeros((sets.size, sets.p + 1))
    lengths = sets.lengths
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        step = _STACK_VALUES // (length * sets.p + 1) + 1
        for first in range(0, len(alike), step):
            some = alike[first : first + step]
            rows = sets.data[sets.owners[some, None], sets.rows[some, :length]]
            X = np.take(rows, columns, axis=2)
            weights[some[:, None], columns] = fit_by_singular_values(X, rows[..., sets.p], kappa)
    return weights
