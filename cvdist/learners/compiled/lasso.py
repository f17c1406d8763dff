"""Lasso and ElasticNet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cvdist.kernels.learners.lasso import fill_columns, fill_lasso, solve_lasso
from cvdist.kernels.learners.vectors import blocks, zeros
from cvdist.learners.compiled.arguments import read_arguments
from cvdist.learners.compiled.base import Affine, Twin, declined
from cvdist.learners.compiled.gram import Gram, is_large, is_tall
from cvdist.learners.compiled.sets import Sets
from cvdist.learners.expressions import Estimator

_WIDEST = 64  # past it, a sweep over every pair of inputs costs more than one over those with weight
_MOST_ACTIVE = 512


@dataclass(frozen=True)
class Lasso:
    """A setting is the penalties on Σ|w| and on ½Σw². Each fit starts from 0, as scikit-learn's does."""

    scaled: bool
    intercept: bool

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[tuple[float, float]]) -> Affine:
        penalties = np.array(settings, float)

        def fill(moments: np.ndarray, work: np.ndarray, out: np.ndarray) -> None:
            fill_lasso(moments, self.scaled, self.intercept, penalties, work, out)

        if sets.p <= _WIDEST and not is_large(sets):
            fits = Affine(sets.from_moments(classes, len(penalties), fill))
        else:
            fits = declined(sets, len(penalties), 1)
            for s in range(sets.size if is_tall(sets) else 0):
                gram = Gram.of(sets, s, classes, self.scaled, self.intercept)
                if gram:
                    fits.weights[s, :, 0] = _fit_by_products(
                        gram, np.count_nonzero(sets.rows[s] >= 0) * penalties
                    )
        unsure = fits.unsure()
        left = np.flatnonzero(unsure.any(axis=1))
        for owner in np.unique(sets.owners[left]):
            by_rows = _ByRows(sets.data[owner, :, : sets.p + 1])
            for s in left[sets.owners[left] == owner]:
                rows = sets.rows[s][sets.rows[s] >= 0]
                fits.weights[s, unsure[s], 0] = by_rows.fit(self, rows, penalties[unsure[s]])
        return fits


def _fit_by_products(gram: Gram, penalties: np.ndarray) -> np.ndarray | float:
    """Fit the rows of the products' Cholesky factor. They are few, and pose the set's own problem."""
    size = len(gram.products)
    is_constant = gram.products.diagonal() == 0
    try:
        factor = np.linalg.cholesky(gram.products + np.diag(is_constant))
    except np.linalg.LinAlgError:
        return np.nan
    columns = zeros(1, size, blocks(size))
    columns.reshape(size, -1)[:, :size] = factor
    return gram.restored(_descend(columns, penalties))


class _ByRows:
    """Fits the sets of one replication on their own rows."""

    def __init__(self, data: np.ndarray) -> None:
        n, size = data.shape
        self.whole = zeros(1, size, blocks(n))  # the inputs and then the target, by (column, row)
        self.whole.reshape(size, -1)[:, :n] = data.T
        self.columns = zeros(1, size, blocks(n))
        self.counts = zeros(1, 2, blocks(n))

    def fit(self, lasso: Lasso, rows: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        counts = self.counts[0, 0].reshape(-1)
        counts[:] = np.bincount(rows, minlength=len(counts))
        frame = np.empty((2, self.whole.shape[1]))
        fill_columns(self.whole, self.counts, rows[0], lasso.scaled, lasso.intercept, self.columns, frame)
        means, scales = frame
        weights = _descend(self.columns, len(rows) * penalties) / scales[:-1]
        return np.column_stack((weights, means[-1] - (weights * means[:-1]).sum(axis=1)))


def _descend(columns: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Return the weights for each pair of penalties on the summed loss, or NaN. The target comes last."""
    p = columns.shape[1] - 1
    most_active = min(p, _MOST_ACTIVE)
    scratch = (np.empty(4 * p), np.empty(2 * p + 1, np.int64), np.empty((most_active, most_active)))
    targets = columns[0, -1].copy()
    found = np.zeros((len(penalties), p))
    for weights, (on_sizes, on_squares) in zip(found, penalties, strict=True):
        columns[0, -1] = targets
        if not solve_lasso(columns, on_sizes, on_squares, *scratch, weights):
            weights[:] = np.nan
    return found


def read_lasso(estimator: Estimator, scaled: bool) -> Twin:
    free = "alpha l1_ratio fit_intercept copy_X max_iter tol warm_start random_state selection"
    arguments = read_arguments(estimator, free, {"precompute": [False], "positive": [False]})
    alpha = float(arguments["alpha"])
    l1_ratio = float(arguments.get("l1_ratio", 1.0))
    return Twin(Lasso(scaled, bool(arguments["fit_intercept"])), (alpha * l1_ratio, alpha * (1 - l1_ratio)))
