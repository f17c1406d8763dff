"""LinearRegression, Ridge and RidgeClassifier."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from cvdist.kernels.learners.ridge import fill_ridge
from cvdist.models.learners.learner import Affine, Standardized, declined, is_usual
from cvdist.models.learners.sets import WIDEST, Sets

_MOST_INFLATION = 1e7


@dataclass(frozen=True)
class Ridge:
    """A setting is the penalty. Classes are coded ±1, one against the rest."""

    scaled: bool
    intercept: bool
    cutoff: float | None = None  # LinearRegression's: singular values below this share of the largest are 0

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[float]) -> Affine:
        penalties, coded = np.array(settings, float), classes[1:] if len(classes) == 2 else classes
        columns = np.tile(np.append(np.arange(sets.p), -1), (len(penalties), 1))

        def fill(moments: np.ndarray, work: np.ndarray, out: np.ndarray) -> None:
            frame = self.scaled or self.intercept, self.scaled, self.intercept, len(coded) > 0
            fill_ridge(moments, *frame, penalties, columns, _MOST_INFLATION, self.cutoff or 0.0, work, out)

        if sets.p + len(coded) <= WIDEST:
            fits = Affine(sets.from_moments(coded, len(penalties), fill))
        else:
            fits = declined(sets, len(penalties), max(len(coded), 1))
        unsure = fits.unsure()
        for s in np.flatnonzero(unsure.any(axis=1)).tolist():
            X, y = sets.one(s)
            targets = np.where(y[:, None] == coded, 1.0, -1.0) if len(coded) else y[:, None]
            problem = Standardized.of(X, targets, self.scaled, self.intercept)
            fits.weights[s, unsure[s]] = self._fit_one(problem, penalties[unsure[s]])
        return fits

    def _fit_one(self, problem: Standardized, penalties: np.ndarray) -> np.ndarray:
        """A design that is wide or near to a lower rank, by the factorization that scikit-learn would use."""
        X, targets = problem.X, problem.targets
        if self.cutoff is not None:
            return problem.restored(np.linalg.lstsq(X, targets, self.cutoff or None)[0].T)
        wide, found = X.shape[1] > len(X), np.full((len(penalties), targets.shape[1], X.shape[1] + 1), np.nan)
        gram, right = (X @ X.T, targets) if wide else (X.T @ X, X.T @ targets)
        for c in np.flatnonzero(penalties * _MOST_INFLATION > gram.diagonal().max()):
            with contextlib.suppress(np.linalg.LinAlgError):
                solution = cho_solve(cho_factor(gram + penalties[c] * np.eye(len(gram))), right).T
                found[c] = problem.restored(solution @ X if wide else solution)
        return found


def least_squares(estimator: Any, scaled: bool) -> tuple[Ridge, float] | None:
    if not is_usual(estimator, "fit_intercept copy_X n_jobs tol"):
        return None
    cutoff = float(getattr(estimator, "tol", 0.0)) if _cuts_at_tol() else 0.0
    return Ridge(scaled, bool(estimator.fit_intercept), cutoff), 0.0


def ridge(estimator: Any, scaled: bool) -> tuple[Ridge, float] | None:
    usual = is_usual(estimator, "alpha fit_intercept copy_X max_iter tol solver random_state")
    if not usual or np.ndim(estimator.alpha) or estimator.solver not in ("auto", "cholesky", "svd"):
        return None
    return Ridge(scaled, bool(estimator.fit_intercept)), float(estimator.alpha)


@functools.cache
def _cuts_at_tol() -> bool:
    """Some versions of scikit-learn use `tol` only on sparse inputs."""
    from sklearn.linear_model import LinearRegression

    return bool(LinearRegression(fit_intercept=False).fit(np.diag([1, 1e-9]), [1, 1]).rank_ == 1)
