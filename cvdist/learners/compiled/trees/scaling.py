"""Trees after StandardScaler. It changes few of their splits, but it does change how inputs are rounded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cvdist.learners.compiled.base import Predictor, TreeKernel, Twin
from cvdist.learners.compiled.sets import Sets


def tree_twin(kernel: TreeKernel, stages: int, scaled: bool) -> Twin:
    return Twin(AfterScaler(kernel) if scaled else kernel, int(stages))


@dataclass(frozen=True)
class AfterScaler:
    """Gives a kernel each set as a replication of its own, standardized."""

    kernel: TreeKernel

    def values_held(self, sets: Sets, classes: np.ndarray, settings: Sequence[Any]) -> int:
        return self.kernel.values_held(sets, classes, settings) + 2 * sets.rows.shape[1] * sets.data.shape[2]

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[Any]) -> "Scaled":
        means, scales = np.stack([_moments(sets.one(s)[0]) for s in range(sets.size)], axis=1)
        return Scaled(self.kernel.fit(_standardized(sets, means, scales), classes, settings), means, scales)


class Scaled(NamedTuple):
    predictor: Predictor
    means: np.ndarray  # (set, input)
    scales: np.ndarray

    @property
    def gives_probabilities(self) -> bool:
        return self.predictor.gives_probabilities

    def outputs(self, rows: Sets) -> np.ndarray:
        fits = len(self.means)
        if rows.size == fits:
            return self.predictor.outputs(_standardized(rows, self.means, self.scales))
        return np.concatenate([self.only(np.array([s])).outputs(rows) for s in range(fits)])

    def only(self, which: np.ndarray) -> "Scaled":
        return Scaled(self.predictor.only(which), self.means[which], self.scales[which])


def _moments(X: np.ndarray) -> np.ndarray:
    """Return the means and scales, by the corrected two-pass algorithm of Chan, Golub and LeVeque (1983)."""
    count = len(X)
    means = X.sum(axis=0) / count
    centred = X - means
    variances = (np.square(centred).sum(axis=0) - np.square(centred.sum(axis=0)) / count) / count
    rounding = count * np.finfo(float).eps
    is_constant = variances <= rounding * variances + np.square(rounding * means)
    return np.array([means, np.sqrt(np.where(is_constant, 1.0, variances))])


def _standardized(sets: Sets, means: np.ndarray, scales: np.ndarray) -> Sets:
    data = sets.data[sets.owners[:, None], np.maximum(sets.rows, 0)]  # (set, row, column)
    data[..., : sets.p] -= means[:, None]
    data[..., : sets.p] /= scales[:, None]
    rows = np.where(sets.rows >= 0, np.arange(sets.rows.shape[1]), -1)
    return Sets(
        data, sets.p, np.arange(sets.size), rows, sets.keys[sets.owners] if len(sets.keys) else sets.keys
    )
