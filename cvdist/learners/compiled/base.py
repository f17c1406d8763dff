"""What a compiled learner is, and what its fits give."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from cvdist.learners.compiled.sets import Sets


class Predictor(Protocol):
    """The fits of some candidates to some training sets."""

    @property
    def gives_probabilities(self) -> bool:
        """Whether a classifier's outputs are probabilities. Otherwise they are as `Affine`'s."""

    def outputs(self, rows: Sets) -> np.ndarray:
        """Return outputs by (set, candidate, output, row), at a set of rows for each fit or one for all.

        NaN marks a fit that the kernel leaves to the plain learner.
        """

    def only(self, which: np.ndarray) -> "Predictor":
        """Return the fits to some of the sets."""


class Kernel(Protocol):
    """A learner less its setting, such as a penalty. Candidates with equal kernels are fitted together."""

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[Any]) -> Predictor:
        """Fit each setting to each set.

        Every set has just the `classes`, which are codes in the order of their labels. Regression has none.
        """


@runtime_checkable
class TreeKernel(Kernel, Protocol):
    """A kernel that grows scikit-learn's own trees. They are large, so it is given few sets at a time."""

    def values_held(self, sets: Sets, classes: np.ndarray, settings: Sequence[Any]) -> int:
        """Bound the memory of the fits to one set, in float64."""


class Twin(NamedTuple):
    """The compiled form of one candidate."""

    kernel: Kernel
    setting: object


class Affine(NamedTuple):
    """Linear fits. One output is a value, or the second class's log odds. More are log probabilities."""

    weights: np.ndarray  # (set, candidate, output, input and intercept)

    @property
    def gives_probabilities(self) -> bool:
        return False

    def outputs(self, rows: Sets) -> np.ndarray:
        if rows.size == len(self.weights):
            return rows.linear(self.weights)
        return rows.linear(self.weights[None])[0]

    def only(self, which: np.ndarray) -> "Affine":
        return Affine(self.weights[which])

    def unsure(self) -> np.ndarray:
        """Tell, by (set, candidate), which fits the kernel could not settle."""
        return ~np.isfinite(self.weights[..., -1]).all(axis=-1)


def declined(sets: Sets, candidates: int, outputs: int) -> Affine:
    return Affine(np.full((sets.size, candidates, outputs, sets.p + 1), np.nan))


class Standardized(NamedTuple):
    """One training set as an estimator's solver sees it, after any scaler and centring."""

    X: np.ndarray
    targets: np.ndarray  # (row, output)
    means: np.ndarray
    scales: np.ndarray
    levels: np.ndarray  # what was taken from the targets

    @classmethod
    def of(cls, X: np.ndarray, targets: np.ndarray, scaled: bool, intercept: bool) -> "Standardized":
        means = np.zeros(X.shape[1])
        scales = np.ones(X.shape[1])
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
        """Turn the solver's weights (output, input) into the weights and intercept of the original inputs."""
        weights = weights / self.scales
        return np.column_stack((weights, self.levels - (weights * self.means).sum(axis=1)))
