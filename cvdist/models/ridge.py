"""Ridge regression on subsets of the columns: the plain fit, its risk, and the fast path."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cvdist.models.protocol import Batch, Scores


def fit_ridge(X: np.ndarray, y: np.ndarray, columns: Sequence[int], kappa: float) -> np.ndarray:
    """ŵ = (X′X + κI)⁻¹X′y on `columns`, and 0 elsewhere. Where κ = 0 leaves a choice, the shortest ŵ."""
    weights = np.zeros(X.shape[1])
    weights[list(columns)] = _fit_stack(X[None, :, list(columns)], y[None], kappa)[0]
    return weights


def _fit_stack(X: np.ndarray, y: np.ndarray, kappa: float) -> np.ndarray:
    """By singular values, for X of shape (fit, n, p). Those within rounding of 0 count as 0."""
    finite = np.isfinite(X).all(axis=(1, 2))
    u, s, vt = np.linalg.svd(np.where(finite[:, None, None], X, 0.0), full_matrices=False)
    kept = s > s[:, :1] * (max(X.shape[1:]) * np.finfo(float).eps)
    gain = np.where(kept, 1.0, 0.0) / np.where(kept, s + kappa / np.where(kept, s, 1.0), 1.0)
    weights = ((np.ascontiguousarray(y)[:, None] @ u * gain[:, None]) @ vt)[:, 0]
    return np.where(finite[:, None], weights, np.nan)


class Quadratic(NamedTuple):
    """The risk floor + (w − centre)′ curvature (w − centre)."""

    floor: float
    centre: np.ndarray
    curvature: np.ndarray

    def risk(self, w: np.ndarray) -> float:
        return float(self.floor + (w - self.centre) @ self.curvature @ (w - self.centre))

    def best(self, columns: Sequence[int]) -> float:
        """The lowest risk of any w that is 0 outside `columns`."""
        return self.risk(_best_weights(self, list(columns)))


def _best_weights(risk: Quadratic, columns: list[int]) -> np.ndarray:
    """The centre on `columns`, plus what they can make up for of the rest."""
    weights = np.zeros(len(risk.centre))
    weights[columns] = risk.centre[columns]
    scale = _scale(risk.curvature)[columns]
    curvature = risk.curvature[np.ix_(columns, columns)] / np.outer(scale, scale)
    missing = risk.curvature[columns] @ (risk.centre - weights) / scale
    weights[columns] += np.linalg.lstsq(curvature, missing)[0] / scale
    return weights


def _scale(curvature: np.ndarray) -> np.ndarray:
    """Each column's size. Dividing by it keeps a column's units from deciding the rank."""
    return np.sqrt(np.where(curvature.diagonal() > 0, curvature.diagonal(), 1.0))


def score_ridge(
    batch: Batch,
    X: np.ndarray,
    y: np.ndarray,
    subsets: Sequence[Sequence[int]],
    kappa: float,
    risk: Quadratic,
) -> Scores:
    """Score one subset of columns a candidate, on X (replication, n, p) and y (replication, n), as split."""
    shape = (len(subsets), len(batch.splittings), len(batch))
    scores = Scores(np.zeros(shape), np.zeros(shape), np.zeros(shape[::2]))
    each = np.arange(len(batch))[:, None]
    for c, columns in enumerate(map(list, subsets)):
        w = np.zeros((len(batch), X.shape[2]))
        w[:, columns] = _fit_stack(X[:, :, columns], y, kappa)
        scores.risk_refit[c] = [risk.risk(row) for row in w]
        for s, splitting in enumerate(batch.splittings):
            for design, test in batch.splits(s):
                w[:, columns] = _fit_stack(X[each, design][:, :, columns], y[each, design], kappa)
                errors = y[each, test] - (X[each, test] @ w[:, :, None])[:, :, 0]
                scores.estimate[c, s] += (errors**2).mean(axis=1) / splitting.splits
                scores.risk[c, s] += np.array([risk.risk(row) for row in w]) / splitting.splits
    return scores
