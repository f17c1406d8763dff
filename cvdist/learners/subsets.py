"""Ridge regression on a subset of the inputs: the learner of the paper's linear systems."""

from collections.abc import Sequence

import numpy as np

from cvdist.learners.base import Learner, LinearFit, Training
from cvdist.learners.compiled.base import Twin
from cvdist.learners.compiled.subsets import SubsetRidge, fit_by_singular_values


class Subset(Learner):
    """ŵ = (X′X + κI)⁻¹X′y on some inputs. Where κ = 0 leaves a choice, it is the shortest ŵ.

    An intercept is the weight of a column of ones, and is penalized like the others.
    """

    is_linear = True

    def __init__(
        self, label: str, inputs: Sequence[int], intercept: bool = False, kappa: float = 0.0
    ) -> None:
        self.label = label
        self.inputs = tuple(inputs)
        self.intercept = intercept
        self.kappa = kappa
        self.twin = Twin(SubsetRidge(kappa, ones=intercept or not inputs), self.columns)

    @property
    def columns(self) -> tuple[int, ...]:
        """The subset's columns of X, counted after a first column of ones if it has an intercept."""
        return (0, *(j + 1 for j in self.inputs)) if self.intercept else self.inputs

    def fit(self, training: Training) -> LinearFit:
        X = np.asarray(training.X, float)
        chosen = X[:, list(self.inputs)]
        places = list(self.inputs)
        if self.intercept:
            chosen = np.column_stack((np.ones(len(X)), chosen))
            places.insert(0, -1)
        weights = np.zeros(X.shape[1] + 1)
        weights[places] = fit_by_singular_values(chosen[None], training.y[None], self.kappa)[0]
        return LinearFit(weights)


def pruned() -> Subset:
    """Predict 0."""
    return Subset("pruned", ())


def full() -> Subset:
    """Predict the training set's mean."""
    return Subset("full", (), intercept=True)
