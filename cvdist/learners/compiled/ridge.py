"""LinearRegression, Ridge and RidgeClassifier."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from cvdist.kernels.learners.ridge import fill_ridge
from cvdist.learners.compiled.arguments import NotCompiled, read_arguments
from cvdist.learners.compiled.base import Affine, Standardized, Twin, declined
from cvdist.learners.compiled.gram import Gram, is_large, is_tall
from cvdist.learners.compiled.sets import WIDEST, Sets
from cvdist.learners.expressions import Estimator

_MOST_INFLATION = 1e7


@dataclass(frozen=True)
class Ridge:
    """A setting is the penalty. Classes are coded ±1, one against the rest."""

    scaled: bool
    intercept: bool
    cutoff: float | None = None  # LinearRegression's: singular values below this share of the largest are 0

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[float]) -> Affine:
        penalties = np.array(settings, float)
        coded = classes[1:] if len(classes) == 2 else classes
        columns = np.tile(np.append(np.arange(sets.p), -1), (len(penalties), 1))

        def fill(moments: np.ndarray, work: np.ndarray, out: np.ndarray) -> None:
            frame = self.scaled or self.intercept, self.scaled, self.intercept, len(coded) > 0
            fill_ridge(moments, *frame, penalties, columns, _MOST_INFLATION, self.cutoff or 0.0, work, out)

        if sets.p + len(coded) <= WIDEST and not is_large(sets):
            fits = Affine(sets.from_moments(coded, len(penalties), fill))
        else:
            fits = declined(sets, len(penalties), max(len(coded), 1))
            for s in range(sets.size if is_tall(sets) else 0):
                gram = Gram.of(sets, s, coded, self.scaled, self.intercept)
                if gram:
                    fits.weights[s] = [self._solve(gram, penalty) for penalty in penalties]
        unsure = fits.unsure()
        for s in np.flatnonzero(unsure.any(axis=1)).tolist():
            X, y = sets.one(s)
            targets = np.where(y[:, None] == coded, 1.0, -1.0) if len(coded) else y[:, None]
            problem = Standardized.of(X, targets, self.scaled, self.intercept)
            fits.weights[s, unsure[s]] = self._fit_one(problem, penalties[unsure[s]])
        return fits

    def _solve(self, gram: Gram, penalty: float) -> np.ndarray:
        """Solve the normal equations, or return NaN if they are ill-conditioned."""
        p = len(gram.scales)
        right = gram.products[:p, p:]
        system = gram.products[:p, :p] + penalty * np.eye(p)
        sizes = np.sqrt(np.where(system.diagonal() > 0, system.diagonal(), 1.0))
        system /= np.outer(sizes, sizes)
        factor, has_failed = lapack.dpotrf(system)
        steadiness = 0.0 if has_failed else lapack.dpocon(factor, np.abs(system).sum(axis=0).max())[0]
        is_cut_off = steadiness * (sizes.min() / sizes.max()) ** 2 < 100 * (self.cutoff or 0.0) ** 2
        if steadiness * _MOST_INFLATION < 1 or is_cut_off:
            return np.full((right.shape[1], p + 1), np.nan)
        return gram.restored(cho_solve((factor, False), right / sizes[:, None]).T / sizes)

    def _fit_one(self, problem: Standardized, penalties: np.ndarray) -> np.ndarray:
        """Fit inputs that are many or nearly collinear, by the factorization that scikit-learn would use."""
        X = problem.X
        targets = problem.targets
        if self.cutoff is not None:
            return problem.restored(np.linalg.lstsq(X, targets, self.cutoff or None)[0].T)
        found = np.full((len(penalties), targets.shape[1], X.shape[1] + 1), np.nan)
        wide = X.shape[1] > len(X)
        gram = X @ X.T if wide else X.T @ X
        right = targets if wide else X.T @ targets
        for c in np.flatnonzero(penalties * _MOST_INFLATION > gram.diagonal().max()):
            with contextlib.suppress(np.linalg.LinAlgError):
                solution = cho_solve(cho_factor(gram + penalties[c] * np.eye(len(gram))), right).T
                found[c] = problem.restored(solution @ X if wide else solution)
        return found


def read_least_squares(estimator: Estimator, scaled: bool) -> Twin:
    arguments = read_arguments(estimator, "fit_intercept copy_X n_jobs tol", {"positive": [False]})
    cutoff = float(arguments.get("tol", 0.0)) if _cuts_at_tol() else 0.0
    return Twin(Ridge(scaled, bool(arguments["fit_intercept"]), cutoff), 0.0)


def read_ridge(estimator: Estimator, scaled: bool) -> Twin:
    fixed: dict[str, list[object]] = {
        "solver": ["auto", "cholesky", "svd"],
        "positive": [False],
        "class_weight": [None],
    }
    arguments = read_arguments(estimator, "alpha fit_intercept copy_X max_iter tol random_state", fixed)
    if np.ndim(arguments["alpha"]):
        raise NotCompiled("the kernel takes one alpha")
    return Twin(Ridge(scaled, bool(arguments["fit_intercept"])), float(arguments["alpha"]))


@functools.cache
def _cuts_at_tol() -> bool:
    """Tell whether least squares drops directions below `tol`. Some releases do so only on sparse inputs."""
    from sklearn.linear_model import LinearRegression

    return bool(LinearRegression(fit_intercept=False).fit(np.diag([1, 1e-9]), [1, 1]).rank_ == 1)
