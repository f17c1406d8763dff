"""Logistic regression of two classes by maximum likelihood and by Firth's method, in plain NumPy.

y is 0 or 1. Weights have the intercept last.
"""

from typing import NamedTuple

import numpy as np
import scipy  # which loads scipy.optimize only when it is used
from scipy.special import expit, logit, xlogy

MOST_STEPS = 25  # of maximum likelihood, as in R's glm. On separated classes, the weights never settle.
_MOST_FIRTH_STEPS = 1000
_MOST_HALVINGS = 40
_SETTLED = 1e-9  # the largest change that a step makes to any row's log odds
_COLLINEAR = 1e-9  # a singular value of the standardized inputs, as a share of the largest


class Fitted(NamedTuple):
    weights: np.ndarray
    has_settled: bool
    rank: int  # how many of the inputs are neither constant nor collinear


class _Basis(NamedTuple):
    """Uncorrelated columns of variance 1 that span the inputs, and then a column of ones."""

    columns: np.ndarray  # (row, direction)
    to_inputs: np.ndarray  # (input, direction): the weights that give each column
    means: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> "_Basis":
        means = X[0] + (X - X[0]).mean(axis=0)  # so that a constant leaves exactly 0
        scales = np.sqrt(np.square(X - means).mean(axis=0))
        scales[scales == 0] = np.inf
        left, values, right = np.linalg.svd((X - means) / scales, full_matrices=False)
        is_kept = values > _COLLINEAR * values.max(initial=0)
        root = np.sqrt(len(X))
        to_inputs = root * right[is_kept].T / values[is_kept] / scales[:, None]
        return cls(np.column_stack((root * left[:, is_kept], np.ones(len(X)))), to_inputs, means)

    def fitted(self, own: np.ndarray, has_settled: bool) -> Fitted:
        weights = self.to_inputs @ own[:-1]
        return Fitted(np.append(weights, own[-1] - weights @ self.means), has_settled, len(own) - 1)


def log_likelihood(scores: np.ndarray, y: np.ndarray) -> float:
    return float(-np.logaddexp(0, (1 - 2 * y) * scores).sum())


def null_log_likelihood(events: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the log likelihood of the intercept alone."""
    return xlogy(events, events / rows) + xlogy(rows - events, 1 - events / rows)


def maximum_likelihood(X: np.ndarray, y: np.ndarray) -> Fitted:
    """Take Newton's steps from 0, and halve any that lowers the likelihood."""
    basis = _Basis.of(X)
    Z = basis.columns
    weights = np.zeros(Z.shape[1])
    for _ in range(MOST_STEPS):
        scores = Z @ weights
        residuals = np.where(y, expit(-scores), -expit(scores))
        information = (Z.T * (expit(scores) * expit(-scores))) @ Z
        step, _, rank, _ = np.linalg.lstsq(information, residuals @ Z)
        if np.abs(Z @ step).max() < _SETTLED:
            return basis.fitted(weights + step, has_settled=rank == len(step))
        floor = log_likelihood(scores, y) * (1 + 1e-12)
        for _ in range(_MOST_HALVINGS):
            if log_likelihood(Z @ (weights + step), y) >= floor:
                break
            step /= 2
        weights += step
    return basis.fitted(weights, has_settled=False)


def firth(X: np.ndarray, y: np.ndarray) -> Fitted:
    """Maximize the log likelihood plus half the log determinant of the information.

    Its slope is that of the plain likelihood, had each row of leverage h gained h/2 rows of each class.
    Each step is Newton's for such data.
    """
    basis = _Basis.of(X)
    Z = basis.columns
    weights = np.zeros(Z.shape[1])
    for _ in range(_MOST_FIRTH_STEPS):
        p = expit(Z @ weights)
        variances = p * (1 - p)
        leverages = variances * (Z.T * np.linalg.solve((Z.T * variances) @ Z, Z.T)).sum(axis=0)
        curvature = (Z.T * (variances * (1 + leverages))) @ Z
        step = np.linalg.solve(curvature, (y - p + leverages * (0.5 - p)) @ Z)
        if np.abs(Z @ step).max() < _SETTLED:
            return basis.fitted(weights + step, has_settled=True)
        floor = _firth_objective(Z, y, weights) - 1e-10 * len(y)
        for _ in range(_MOST_HALVINGS):
            if _firth_objective(Z, y, weights + step) >= floor:
                break
            step /= 2
        weights += step
    return basis.fitted(weights, has_settled=False)


def _firth_objective(Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    scores = Z @ weights
    information = (Z.T * (expit(scores) * expit(-scores))) @ Z
    return log_likelihood(scores, y) + float(np.linalg.slogdet(information)[1]) / 2


def intercept_beside(offsets: np.ndarray, y: np.ndarray) -> float:
    """Return the most likely intercept, with the weights held. The mean prediction is then the mean y."""
    level = logit(y.mean())
    span = (level - offsets.max() - 1, level - offsets.min() + 1)
    return float(scipy.optimize.brentq(lambda intercept: expit(offsets + intercept).mean() - y.mean(), *span))


def is_separated(X: np.ndarray, y: np.ndarray) -> bool:
    """Tell whether the likelihood has no maximum.

    That is so if some plane has no row on the wrong side of it, and not all rows in it (Albert and
    Anderson, 1984). A linear program looks for one.
    """
    if maximum_likelihood(X, y).has_settled:
        return False
    signed = _Basis.of(X).columns * (2 * y - 1)[:, None]
    found = scipy.optimize.linprog(-signed.sum(axis=0), A_ub=-signed, b_ub=np.zeros(len(y)), bounds=(-1, 1))
    return bool(found.success and -found.fun > 1e-5)
