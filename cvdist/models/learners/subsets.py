"""Ridge fits to subsets of the columns: as a learner, and as the `Fitter` of models that have no other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cvdist.kernels.learners.ridge import fill_ridge
from cvdist.models.fits import Scored
from cvdist.models.learners.learner import Affine
from cvdist.models.learners.sets import NO_CLASSES, WIDEST, Sets, packed
from cvdist.models.ridge import Quadratic, fit_stack

_MOST_INFLATION = 1e8
_STACK_VALUES = 1 << 20


class SubsetFitter:
    """Squared losses and risks of `fit_ridge`. X is (replication, n, column), and y (replication, n).

    `inputs` is X as the model's `sample` gives it, where that lacks a column of ones.
    """

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        subsets: Sequence[Sequence[int]],
        kappa: float,
        risk: Quadratic,
        *,
        inputs: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> None:
        self.y, self.groups, self._inputs = y, groups, X if inputs is None else inputs
        self._data, self._p, self._kappa, self._risk = packed(X, y), X.shape[2], kappa, risk
        self._subsets = subsets
        root = risk.square_root()[None]
        self._root = Sets.of(packed(root), self._p, np.zeros(1, int), np.arange(root.shape[1])[None, None])

    def inputs(self, replication: int) -> np.ndarray:
        return np.array(self._inputs[replication])

    def score(
        self,
        owners: np.ndarray,
        design: np.ndarray,
        test: np.ndarray,
        *,
        targets: np.ndarray | None = None,
        risks: bool = True,
    ) -> Scored:
        designs, tests = (Sets.of(self._data, self._p, owners, rows) for rows in (design, test))
        y = self.y[
            tests.owners[:, None], tests.rows if targets is None else targets.reshape(tests.rows.shape)
        ]
        count = len(self._subsets)
        losses, risk = np.empty((count, *y.shape)), np.full((count, len(y)), np.nan)
        for part in designs.parts(count * (self._p + 1)):
            weights = _fit(designs.only(part), self._subsets, self._kappa)
            np.subtract(tests.only(part).linear(weights).swapaxes(0, 1), y[part], out=losses[:, part])
            if risks:
                weights[..., :-1] -= self._risk.centre
                risk[:, part] = self._risk.floor + np.square(self._root.linear(weights)).sum(axis=-1).T
        np.square(losses, out=losses)
        return Scored(losses.reshape(count, *test.shape), risk.reshape(count, *test.shape[:2]))


@dataclass(frozen=True)
class SubsetRidge:
    """A setting is the columns. With `ones`, column 0 is a constant, and the inputs follow it."""

    kappa: float
    ones: bool

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[Sequence[int]]) -> Affine:
        if not self.ones:
            return Affine(_fit(sets, settings, self.kappa)[:, :, None])
        owners, places = np.unique(sets.owners, return_inverse=True)
        X, y = np.insert(sets.data[owners, :, : sets.p], 0, 1.0, axis=2), sets.data[owners, :, sets.p]
        weights = _fit(Sets(packed(X, y), sets.p + 1, places, sets.rows), settings, self.kappa)
        return Affine(np.roll(weights[:, :, None, :-1], -1, axis=-1))


def _fit(sets: Sets, subsets: Sequence[Sequence[int]], kappa: float) -> np.ndarray:
    """By (set, candidate). What the normal equations cannot settle is left to singular values."""
    columns = np.array([sorted(each) + [-1] * (sets.p + 1 - len(each)) for each in subsets])
    options = np.full(len(subsets), kappa), columns, _MOST_INFLATION, 1e-13

    def fill(moments: np.ndarray, work: np.ndarray, out: np.ndarray) -> None:
        fill_ridge(moments, False, False, False, False, *options, work, out)

    if sets.p <= WIDEST:
        weights = sets.from_moments(NO_CLASSES, len(subsets), fill)[:, :, 0]
    else:
        weights = np.full((sets.size, len(subsets), sets.p + 1), np.nan)
    for c in np.flatnonzero(np.isnan(weights[..., -1]).any(axis=0)):
        unsure = np.flatnonzero(np.isnan(weights[:, c, -1]))
        weights[unsure, c] = _fit_carefully(sets.only(unsure), columns[c][columns[c] >= 0], kappa)
    return weights


def _fit_carefully(sets: Sets, columns: np.ndarray, kappa: float) -> np.ndarray:
    weights, lengths = np.zeros((sets.size, sets.p + 1)), (sets.rows >= 0).sum(axis=1)
    for length in np.unique(lengths):
        alike, step = np.flatnonzero(lengths == length), _STACK_VALUES // (length * sets.p + 1) + 1
        for some in (alike[first : first + step] for first in range(0, len(alike), step)):
            rows = sets.data[sets.owners[some, None], sets.rows[some, :length]]
            weights[some[:, None], columns] = fit_stack(
                np.take(rows, columns, axis=2), rows[..., sets.p], kappa
            )
    return weights
