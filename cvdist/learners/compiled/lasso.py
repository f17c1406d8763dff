"""Lasso and ElasticNet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cvdist.kernels.learners.lasso import fill_lasso, solve_lasso
from cvdist.kernels.learners.vectors import blocks, zeros
from cvdist.learners.compiled.arguments import read_arguments
from cvdist.learners.compiled.base import Affine, Standardized, Twin, declined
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

        if sets.p <= _WIDEST:
            fits = Affine(sets.from_moments(classes, len(penalties), fill))
        else:
            fits = declined(sets, len(penalties), 1)
        unsure = fits.unsure()
        for s in np.flatnonzero(unsure.any(axis=1)).tolist():
            X, y = sets.one(s)
            problem = Standardized.of(X, y[:, None], self.scaled, self.intercept)
            fits.weights[s, unsure[s]] = _fit_one(problem, penalties[unsure[s]])
        return fits


def _fit_one(problem: Standardized, penalties: np.ndarray) -> list[np.ndarray]:
    """Fit one training set by coordinate descent on its rows, for each pair of penalties."""
    rows, p = problem.X.shape
    most_active = min(p, _MOST_ACTIVE)
    scratch = (np.empty(4 * p), np.empty(2 * p + 1, np.int64), np.empty((most_active, most_active)))
    memory = zeros(1, p + 1, blocks(rows))
    columns = memory.reshape(p + 1, -1)
    columns[:p, :rows] = problem.X.T
    fits = []
    for on_sizes, on_squares in rows * penalties:
        columns[p, :rows] = problem.targets[:, 0]
        weights = np.zeros(p)
        converged = solve_lasso(memory, on_sizes, on_squares, *scratch, weights)
        fits.append(problem.restored(weights[None] * (1.0 if converged else np.nan)))
    return fits


def read_lasso(estimator: Estimator, scaled: bool) -> Twin:
    free = "alpha l1_ratio fit_intercept copy_X max_iter tol warm_start random_state selection"
    arguments = read_arguments(estimator, free, {"precompute": [False], "positive": [False]})
    alpha = float(arguments["alpha"])
    l1_ratio = float(arguments.get("l1_ratio", 1.0))
    return Twin(Lasso(scaled, bool(arguments["fit_intercept"])), (alpha * l1_ratio, alpha * (1 - l1_ratio)))
