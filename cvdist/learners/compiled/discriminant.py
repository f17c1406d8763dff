"""LinearDiscriminantAnalysis."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cvdist.kernels.learners.discriminant import fill_discriminant
from cvdist.learners.compiled.arguments import read_arguments
from cvdist.learners.compiled.base import Affine, Twin, declined
from cvdist.learners.compiled.sets import WIDEST, Sets
from cvdist.learners.expressions import Estimator

_MOST_INFLATION = 1e6  # scikit-learn drops a direction at about 10⁸


@dataclass(frozen=True)
class Discriminant:
    """It has no setting, and a scaler changes none of its predictions."""

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[None]) -> Affine:
        def fill(moments: np.ndarray, work: np.ndarray, out: np.ndarray) -> None:
            fill_discriminant(moments, float(len(classes) * _is_unbiased()), _MOST_INFLATION, work, out)

        if sets.p + len(classes) > WIDEST:
            return declined(sets, len(settings), 1 if len(classes) == 2 else len(classes))
        weights = sets.from_moments(classes, 1, fill)
        if len(classes) == 2:
            weights = np.diff(weights, axis=2)
        return Affine(np.repeat(weights, len(settings), axis=1))


def read_discriminant(estimator: Estimator, scaled: bool) -> Twin:
    unset = {name: [None] for name in ("shrinkage", "priors", "n_components", "covariance_estimator")}
    read_arguments(estimator, "store_covariance", {"solver": ["svd"], "tol": [1e-4], **unset})
    return Twin(Discriminant(), None)


@functools.cache
def _is_unbiased() -> bool:
    """Whether this version of scikit-learn divides the pooled scatter by rows − classes, or by rows."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    return bool(LinearDiscriminantAnalysis().fit([[-1], [1], [1], [3]], [0, 0, 1, 1]).coef_[0, 0] < 1.5)
