"""Logistic regression of two classes with a ridge penalty or none, where rows far outnumber inputs.

A replication's training sets then have nearly its own fit and curvature, which are found once.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from cvdist.kernels.learners.together import AT_ONCE, RIDGE, TERMS, WEIGHTS, fill_together
from cvdist.kernels.learners.vectors import WIDTH, zeros
from cvdist.learners.compiled.sets import Sets

_FEWEST_ROWS_A_WEIGHT = 10
_FEWEST_VALUES = 10_000  # of rows × weights. Below it, NumPy's overhead outweighs the gain.
_MOST_WEIGHTS = 160  # past it, L-BFGS is as quick
_CLOSE = 5e-3  # how far the whole fit may be from where its curvature was found, in that curvature's norm
_MOST_INFLATION = 1e8
_MOST_CURVATURES = 8
_STEPS_A_CURVATURE = 4
_LEAST_RIDGE = 1e-3  # beside the curvature, for the penalty alone to settle every weight
_LEAST_SHARE = 0.05  # of the whole's curvature in any direction, for a set's rows to do so


def suits(n: int, weights: int) -> bool:
    return n >= _FEWEST_ROWS_A_WEIGHT * weights and n * weights >= _FEWEST_VALUES and weights <= _MOST_WEIGHTS


class _Replication(NamedTuple):
    X: np.ndarray  # centred, with a last column of ones, and with rows of zeros up to a multiple of AT_ONCE
    y: np.ndarray  # 1 for the second class
    means: np.ndarray
    n: int


class _Start(NamedTuple):
    weights: np.ndarray
    curvature: np.ndarray
    inverse: np.ndarray
    roots: np.ndarray  # by row: the root of its weight in the curvature

    def leaves_no_trace(self, X: np.ndarray, shares: np.ndarray, ridge: np.ndarray) -> bool:
        """Tell whether a set settles every weight. Where it is flat, a fit would keep its start."""
        if (ridge[:-1] > _LEAST_RIDGE * self.curvature.diagonal()[:-1]).all():
            return True
        left_out = np.flatnonzero(shares == 0)
        weighted = X[left_out] * self.roots[left_out, None]
        return not lapack.dpotrf((1 - _LEAST_SHARE) * self.curvature - weighted.T @ weighted)[1]


@dataclass(frozen=True)
class LargeLogistic:
    """The intercept is free."""

    scaled: bool
    balanced: bool

    def fit(self, sets: Sets, second_class: float, ridges: np.ndarray) -> np.ndarray:
        """Return weights and intercepts by (set, candidate), with NaN where they did not settle."""
        found = np.full((sets.size, len(ridges), sets.p + 1), np.nan)
        is_large = 2 * sets.lengths >= sets.data.shape[1]
        kept = {} if sets.kept is None else sets.kept
        for owner in np.unique(sets.owners[is_large]).tolist():
            data = _centred(sets, owner, second_class)
            key = (self, owner, second_class, tuple(ridges))
            if key not in kept:
                shares, scales = self._weighed(data, np.arange(data.n))
                kept[key] = [_whole_fit(data, shares, ridge * scales) for ridge in ridges]
            own = np.flatnonzero((sets.owners == owner) & is_large)
            found[own] = self._fit_replication(data, sets.rows[own], ridges, kept[key])
        return found

    def _fit_replication(
        self, data: _Replication, sets: np.ndarray, ridges: np.ndarray, starts: list[_Start | None]
    ) -> np.ndarray:
        length, q = data.X.shape
        found = np.full((len(sets), len(ridges), q), np.nan)
        for first in range(0, len(sets), WIDTH):
            lanes = min(WIDTH, len(sets) - first)
            shares = zeros(1, 1, length)
            scales = np.empty((q, WIDTH))
            for lane in range(lanes):
                rows = sets[first + lane]
                shares[0, 0, :, lane], scales[:, lane] = self._weighed(data, rows[rows >= 0])
            shares[..., lanes:] = shares[..., :1]  # spare lanes repeat the first
            scales[:, lanes:] = scales[:, :1]
            for c, start in enumerate(starts):
                if start:
                    terms = zeros(1, TERMS, q)
                    terms[0, WEIGHTS] = start.weights[:, None]
                    terms[0, RIDGE] = ridges[c] * scales
                    fill_together(data.X, data.y, start.inverse, shares, terms)
                    for lane in range(lanes):
                        if start.leaves_no_trace(data.X, shares[0, 0, :, lane], terms[0, RIDGE, :, lane]):
                            found[first + lane, c] = terms[0, WEIGHTS, :, lane]
        found[..., -1] -= (found[..., :-1] * data.means).sum(axis=-1)
        return found

    def _weighed(self, data: _Replication, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's share in a set's mean loss, and each weight's multiple of the penalty."""
        shares = np.bincount(rows, minlength=len(data.y)) / len(rows)
        scales = np.ones(data.X.shape[1])
        if self.scaled:
            scales = np.einsum("i,ij,ij->j", shares, data.X, data.X) - np.square(shares @ data.X)
        scales[-1] = 0.0
        if self.balanced:
            second = shares @ data.y
            shares *= np.where(data.y, 0.5 / second, 0.5 / (1 - second))
        return shares, scales / len(rows)


def _centred(sets: Sets, owner: int, second_class: float) -> _Replication:
    n = sets.data.shape[1]
    inputs = sets.data[owner, :, : sets.p]
    means = inputs.mean(axis=0)
    X = np.zeros((n + -n % AT_ONCE, sets.p + 1))
    np.subtract(inputs, means, out=X[:n, :-1])
    X[:n, -1] = 1.0
    y = np.zeros(len(X))
    y[:n] = sets.data[owner, :, sets.p] == second_class
    return _Replication(X, y, means, n)


def _whole_fit(data: _Replication, shares: np.ndarray, ridge: np.ndarray) -> _Start | None:
    """Take Newton's steps from 0 until they are small. Each curvature serves for a few."""
    weights = np.zeros(len(ridge))
    probabilities = np.full(len(shares), 0.5)
    weighted = np.empty_like(data.X)
    for _ in range(_MOST_CURVATURES):
        origin = weights.copy()
        roots = np.sqrt(shares * probabilities * (1 - probabilities))
        np.multiply(data.X, roots[:, None], out=weighted)
        curvature = weighted.T @ weighted + np.diag(ridge)
        factor, has_failed = lapack.dpotrf(curvature)
        if has_failed or (np.square(factor.diagonal()) * _MOST_INFLATION < curvature.diagonal()).any():
            return None
        upper = lapack.dpotri(factor)[0]
        inverse = np.ascontiguousarray(upper + np.triu(upper, 1).T)
        for _ in range(_STEPS_A_CURVATURE):
            slope = (shares * (probabilities - data.y)) @ data.X + ridge * weights
            weights -= inverse @ slope
            probabilities = expit(data.X @ weights)
        moved = weights - origin
        if moved @ curvature @ moved < _CLOSE:
            return _Start(weights, curvature, inverse, roots)
    return None
