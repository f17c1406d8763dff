"""The `Fitter` of the models whose candidates are ridge fits to subsets of the columns."""

from collections.abc import Sequence

import numpy as np

from cvdist.kernels.learners.ridge import fill_ridge
from cvdist.models.fits import Scored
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
        self._subsets = [sorted(each) for each in subsets]
        self._columns = np.array([each + [-1] * (self._p + 1 - len(each)) for each in self._subsets])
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
            weights = self._fit(designs.only(part))
            np.subtract(tests.only(part).linear(weights).swapaxes(0, 1), y[part], out=losses[:, part])
            if risks:
                weights[..., :-1] -= self._risk.centre
                risk[:, part] = self._risk.floor + np.square(self._root.linear(weights)).sum(axis=-1).T
        np.square(losses, out=losses)
        return Scored(losses.reshape(count, *test.shape), risk.reshape(count, *test.shape[:2]))

    def _fit(self, sets: Sets) -> np.ndarray:
        """By (set, candidate). What the normal equations cannot settle is left to singular values."""
        penalties = np.full(len(self._subsets), self._kappa)

        def fill(moments: np.ndarray, work: np.ndarray, out: np.ndarray) -> None:
            options = penalties, self._columns, _MOST_INFLATION, 1e-13
            fill_ridge(moments, False, False, False, False, *options, work, out)

        if self._p <= WIDEST:
            weights = sets.from_moments(NO_CLASSES, len(penalties), fill)[:, :, 0]
        else:
            weights = np.full((sets.size, len(penalties), self._p + 1), np.nan)
        for c in np.flatnonzero(np.isnan(weights[..., -1]).any(axis=0)):
            unsure = np.flatnonzero(np.isnan(weights[:, c, -1]))
            weights[unsure, c] = self._fit_carefully(sets.only(unsure), self._subsets[c])
        return weights

    def _fit_carefully(self, sets: Sets, columns: list[int]) -> np.ndarray:
        weights, lengths = np.zeros((sets.size, self._p + 1)), (sets.rows >= 0).sum(axis=1)
        for length in np.unique(lengths):
            alike = np.flatnonzero(lengths == length)
            for some in np.array_split(
                alike, min(len(alike) * length * self._p // _STACK_VALUES + 1, len(alike))
            ):
                rows = self._data[sets.owners[some, None], sets.rows[some, :length]]
                X = np.take(rows, columns, axis=2) if columns else rows[..., :0]
                weights[some[:, None], columns] = fit_stack(X, rows[..., self._p], self._kappa)
        return weights
