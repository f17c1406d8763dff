"""Lasso and ElasticNet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvdist.kernels.learners.lasso import fill_lasso, solve_lasso
from cvdist.kernels.learners.vectors import blocks, zeros
from cvdist.models.learners.learner import Affine, Standardized, declined, is_usual
from cvdist.models.learners.sets import Sets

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
    (rows, p), found = problem.X.shape, []
    memory, most = zeros(1, p + 1, blocks(rows)), min(p, _MOST_ACTIVE)
    columns, scratch = (
        memory.reshape(p + 1, -1),
        (np.empty(4 * p), np.empty(2 * p + 1, np.int64), np.empty((most, most))),
    )
    columns[:p, :rows] = problem.X.T
    for a, b in rows * penalties:
        columns[p, :rows], weights = problem.targets[:, 0], np.zeros(p)
        converged = solve_lasso(memory, a, b, *scratch, weights)
        found.append(problem.restored(weights[None] * (1.0 if converged else np.nan)))
    return found


def lasso(estimator: Any, scaled: bool) -> tuple[Lasso, tuple[float, float]] | None:
    understood = "alpha l1_ratio fit_intercept copy_X max_iter tol warm_start random_state selection"
    if not is_usual(estimator, understood):
        return None
    alpha, share = float(estimator.alpha), float(estimator.l1_ratio)
    return Lasso(scaled, bool(estimator.fit_intercept)), (alpha * share, alpha * (1 - share))
