"""Firth's logistic regression and uniform shrinkage, as scikit-learn estimators."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cvdist.checks import flag, whole
from cvdist.errors import InputError, unknown
from cvdist.learners import likelihood

_METHODS = ("heuristic", "bootstrap")
_MOST_RESAMPLES = 100_000


class _TwoClassLogistic(ClassifierMixin, BaseEstimator):
    """A linear model of the second class's log odds. A subclass finds its weights."""

    def check_arguments(self) -> None:
        """Raise InputError, which is a ValueError, for an argument that cannot be used."""
        raise NotImplementedError

    def _weights(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the weights and then the intercept, for a y of 0 and 1."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        self.check_arguments()
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) != 2:
            count = "one class" if len(classes) == 1 else f"{len(classes)} classes"
            raise ValueError(f"Only binary classification is supported. y has {count}.")
        weights = self._weights(X, codes.astype(float))
        self.classes_ = classes
        self.coef_ = weights[None, :-1]
        self.intercept_ = weights[-1:]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_[0] + self.intercept_[0]

    def predict_proba(self, X: Any) -> np.ndarray:
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def predict(self, X: Any) -> np.ndarray:
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class FirthLogistic(_TwoClassLogistic):
    """Logistic regression with Firth's (1993) penalty, whose weights are finite even on separated classes.

    It maximizes the log likelihood plus half the log determinant of the information.

    Parameters
    ----------
    refit_intercept
        Whether to fit the intercept again by maximum likelihood, with the weights held. Without that,
        the penalty draws the mean prediction towards ½.

    Examples
    --------
    >>> FirthLogistic().fit([[0], [0], [1], [1]], [0, 0, 1, 1]).coef_.round(3)
    array([[3.219]])
    """

    def __init__(self, refit_intercept: bool = True) -> None:
        self.refit_intercept = refit_intercept

    def check_arguments(self) -> None:
        flag("refit_intercept", self.refit_intercept)

    def _weights(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        weights, has_settled, _ = likelihood.firth(X, y)
        if not has_settled:
            warnings.warn("Firth's method did not converge.", ConvergenceWarning, stacklevel=3)
        if self.refit_intercept:
            weights[-1] = likelihood.intercept_beside(X @ weights[:-1], y)
        return weights


class ShrunkLogistic(_TwoClassLogistic):
    """Logistic regression whose maximum-likelihood weights are all multiplied by one factor.

    The intercept is then fitted again. The factor is never below 0, and is kept as `shrinkage_`.
    On separated classes, maximum likelihood stops after 25 steps.

    Parameters
    ----------
    method
        "heuristic": the factor is (χ² − p)/χ², for p inputs and the likelihood ratio χ² against the
        intercept alone. "bootstrap": it is the mean calibration slope, on the sample, of fits to resamples.
    n_resamples
        How many of those.
    random_state
        Their seed.
    """

    def __init__(
        self, method: str = "heuristic", *, n_resamples: int = 200, random_state: Any = None
    ) -> None:
        self.method = method
        self.n_resamples = n_resamples
        self.random_state = random_state

    def check_arguments(self) -> None:
        if not isinstance(self.method, str) or self.method not in _METHODS:
            raise InputError(unknown("method", self.method, _METHODS))
        whole("n_resamples", self.n_resamples, 1, _MOST_RESAMPLES)
        check_random_state(self.random_state)

    def _weights(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        fitted = likelihood.maximum_likelihood(X, y)
        slopes = self._bootstrap_slopes(X, y) if self.method == "bootstrap" else []
        if slopes:
            self.shrinkage_ = max(float(np.mean(slopes)), 0.0)
        else:
            own = likelihood.log_likelihood(X @ fitted.weights[:-1] + fitted.weights[-1], y)
            chi_squared = 2 * (own - float(likelihood.null_log_likelihood(y.sum(), np.array(len(y)))))
            self.shrinkage_ = 1 - fitted.rank / chi_squared if chi_squared > fitted.rank > 0 else 0.0
        weights = self.shrinkage_ * fitted.weights[:-1]
        return np.append(weights, likelihood.intercept_beside(X @ weights, y))

    def _bootstrap_slopes(self, X: np.ndarray, y: np.ndarray) -> list[float]:
        """Leave out the resamples that give no slope: those of one class, and those whose fit is perfect."""
        slopes = []
        for rows in check_random_state(self.random_state).randint(len(y), size=(self.n_resamples, len(y))):
            if y[rows].min() == y[rows].max():
                continue
            scores = X @ likelihood.maximum_likelihood(X[rows], y[rows]).weights[:-1]
            if scores[y == 0].max() > scores[y == 1].min() and scores[y == 1].max() > scores[y == 0].min():
                slopes.append(float(likelihood.maximum_likelihood(scores[:, None], y).weights[0]))
        return slopes
