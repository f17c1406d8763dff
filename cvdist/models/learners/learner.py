"""What a compiled learner is, and what its fits give."""

import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from cvdist.models.learners.sets import Sets


class Predictor(Protocol):
    """The fits of some candidates to some design sets."""

    def outputs(self, rows: Sets) -> np.ndarray:
        """By (set, candidate, output, row), at a set of rows for each fit or at one for all.

        NaN marks a fit that the kernels leave to scikit-learn.
        """

    def only(self, which: np.ndarray) -> "Predictor":
        """The fits to some of the sets."""


class Learner(Protocol):
    """An estimator's arguments but one, its setting. Candidates of equal learners are fitted together."""

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[Any]) -> Predictor:
        """Every set has just the `classes`: codes, in scikit-learn's order. Regression has none."""


class Affine(NamedTuple):
    """One output is a prediction, or the second class's log odds. More are the classes' log chances."""

    weights: np.ndarray  # (set, candidate, output, input and intercept)

    def outputs(self, rows: Sets) -> np.ndarray:
        if rows.size == len(self.weights):
            return rows.linear(self.weights)
        return rows.linear(self.weights[None])[0]

    def only(self, which: np.ndarray) -> "Affine":
        return Affine(self.weights[which])

    def unsure(self) -> np.ndarray:
        """By (set, candidate)."""
        return ~np.isfinite(self.weights[..., -1]).all(axis=-1)


def declined(sets: Sets, candidates: int, outputs: int) -> Affine:
    return Affine(np.full((sets.size, candidates, outputs, sets.p + 1), np.nan))


def is_usual(estimator: Any, understood: str) -> bool:
    """Whether each argument is at its default, or is among those named."""
    defaults = inspect.signature(type(estimator)).parameters
    return all(
        name in understood.split() or repr(value) == repr(defaults[name].default)
        for name, value in estimator.get_params(deep=False).items()
    )


class Standardized(NamedTuple):
    """One design set as an estimator's solver sees it, after any scaler and centring."""

    X: np.ndarray
    targets: np.ndarray  # (row, output)
    means: np.ndarray
    scales: np.ndarray
    levels: np.ndarray  # what was taken from the targets

    @classmethod
    def of(cls, X: np.ndarray, targets: np.ndarray, scaled: bool, intercept: bool) -> "Standardized":
        means, scales = np.zeros(X.shape[1]), np.ones(X.shape[1])
        if scaled or intercept:
            means = X[0] + (X - X[0]).mean(axis=0)  # so that a constant leaves exactly 0
            X = X - means
        if scaled:
            deviations = np.sqrt(np.square(X).mean(axis=0))
            scales = np.where(deviations > len(X) * np.abs(means) * np.finfo(float).eps, deviations, 1.0)
            X = X / scales
        levels = targets.mean(axis=0) * intercept
        return cls(X, targets - levels, means, scales, levels)

    def restored(self, weights: np.ndarray) -> np.ndarray:
        """From the solver's (output, input) to the weights and intercept of the inputs as they came."""
        weights = weights / self.scales
        return np.column_stack((weights, self.levels - (weights * self.means).sum(axis=1)))
