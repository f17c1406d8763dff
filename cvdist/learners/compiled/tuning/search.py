"""A kernel that chooses among other kernels' settings on each training set, and then fits the best."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cvdist.learners.compiled.base import Affine, Predictor, TreeKernel, Twin, declined
from cvdist.learners.compiled.sets import Sets, packed, packed_values
from cvdist.learners.compiled.tuning.choosers import UNSURE, Chooser


class _Copy(NamedTuple):
    """Training sets of one length, each copied out as a data set of its own."""

    positions: np.ndarray  # among the sets that were asked for
    own: Sets  # an input is (x − mean)/scale, and y is y/unit, or the position of its class
    means: np.ndarray  # (set, input)
    scales: np.ndarray
    units: np.ndarray  # (set)

    def restored(self, which: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Turn some sets' weights (set, output, input and intercept) into those on the original data."""
        weights = weights * self.units[which, None, None]
        weights[..., :-1] /= self.scales[which, None]
        weights[..., -1] -= (weights[..., :-1] * self.means[which, None]).sum(axis=-1)
        return weights


@dataclass(frozen=True, eq=False)
class Search:
    """It stands for one candidate, and has no setting. A fit is unsure if any that it rests on is."""

    twins: Sequence[Twin]
    chooser: Chooser

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[Any]) -> Predictor:
        choices = np.full(sets.size, UNSURE)
        for copy in self._copies(sets, classes):
            choices[copy.positions] = self._choose(sets, copy, classes)
        parts = []
        for which, twin in self._by_choice(choices):
            predictor = twin.kernel.fit(sets.only(which), classes, [twin.setting])
            if not isinstance(predictor, Affine):  # which is how these kernels decline
                parts.append((which, predictor))
        unsure = declined(sets, 1, len(classes) if len(classes) > 2 else 1)
        return _Mixed(parts, unsure) if parts else unsure

    def _choose(self, sets: Sets, copy: _Copy, classes: np.ndarray) -> np.ndarray:
        origins = sets.rows[copy.positions, : copy.own.rows.shape[1]] if sets.keeps_copies_together else None
        return self.chooser.choose(copy.own, len(classes), self.twins, origins)

    def _by_choice(self, choices: np.ndarray) -> Iterator[tuple[np.ndarray, Twin]]:
        for choice in np.unique(choices[choices != UNSURE]).tolist():
            yield np.flatnonzero(choices == choice), self.twins[choice]

    def _copies(self, sets: Sets, classes: np.ndarray) -> Iterator[_Copy]:
        lengths = sets.lengths
        for length in np.unique(lengths).tolist():
            alike = np.flatnonzero(lengths == length)
            for part in sets.only(alike).parts(packed_values(length, sets.p) + length * len(self.twins) // 8):
                positions = alike[part]
                rows = sets.data[sets.owners[positions, None], sets.rows[positions, :length]]
                y = rows[..., sets.p]
                if len(classes):
                    y = (y[..., None] == classes).argmax(axis=-1)
                X = rows[..., : sets.p]
                means, scales, units = self._frame(X, y)
                data = packed((X - means[:, None]) / scales[:, None], y / units[:, None])
                every = np.tile(np.arange(length), (len(X), 1))
                keys = sets.keys[sets.owners[positions]]
                own = Sets(data, sets.p, np.arange(len(X)), every, keys, kept={})
                yield _Copy(positions, own, means, scales, units)

    def _frame(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the inputs' means and scales, and the unit of y, for data (set, row, …)."""
        return np.zeros_like(X[:, 0]), np.ones_like(X[:, 0]), np.ones(len(X))


@dataclass(frozen=True, eq=False)
class TreeSearch(Search):
    """A search among trees, which are large."""

    def values_held(self, sets: Sets, classes: np.ndarray, settings: Sequence[Any]) -> int:
        trees = [twin for twin in self.twins if isinstance(twin.kernel, TreeKernel)]
        return max(twin.kernel.values_held(sets, classes, [twin.setting]) for twin in trees)  # type: ignore[attr-defined]


@dataclass(frozen=True, eq=False)
class LinearSearch(Search):
    """A search among linear fits. A scaler before it has seen the whole training set, test folds too."""

    scaled: bool = False

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[Any]) -> Affine:
        fits = declined(sets, 1, len(classes) if len(classes) > 2 else 1)
        positions = np.arange(len(classes), dtype=float)
        for copy in self._copies(sets, classes):
            for which, twin in self._by_choice(self._choose(sets, copy, classes)):
                found = twin.kernel.fit(copy.own.only(which), positions, [twin.setting])
                assert isinstance(found, Affine)
                fits.weights[copy.positions[which], 0] = copy.restored(which, found.weights[:, 0])
        return fits

    def _frame(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if not self.scaled:
            return super()._frame(X, y)
        means = _means(X)
        deviations = np.sqrt(np.square(X - means[:, None]).mean(axis=1))
        is_constant = deviations <= X.shape[1] * np.abs(means) * np.finfo(float).eps
        return means, np.where(is_constant, 1.0, deviations), np.ones(len(X))


@dataclass(frozen=True, eq=False)
class PathSearch(LinearSearch):
    """The penalties are multiples of max |X′y|/n, at which the lasso's weights are all 0.

    Dividing X and y by the root of that makes it 1, and changes no weight. So all sets can share the twins.
    """

    intercept: bool = True

    def _frame(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        means, scales, _ = super()._frame(X, y)
        inputs = (X - (_means(X) if self.intercept else means)[:, None]) / scales[:, None]
        targets = y - y.mean(axis=1, keepdims=True) if self.intercept else y
        largest = np.abs((inputs * targets[..., None]).mean(axis=1)).max(axis=1)
        units = np.sqrt(np.where(largest > np.finfo(float).resolution, largest, 1.0))
        return means, scales * units[:, None], units


def _means(X: np.ndarray) -> np.ndarray:
    return X[:, 0] + (X - X[:, :1]).mean(axis=1)  # so that a constant leaves exactly 0


class _Mixed(NamedTuple):
    """Fits that different kernels or settings made. A set that is in no part is unsure."""

    parts: list[tuple[np.ndarray, Predictor]]  # some sets' positions, and their fits
    unsure: Affine  # of every set

    @property
    def gives_probabilities(self) -> bool:
        return self.parts[0][1].gives_probabilities

    def outputs(self, rows: Sets) -> np.ndarray:
        size = len(self.unsure.weights)
        found = [fits.outputs(rows.only(at) if rows.size == size else rows) for at, fits in self.parts]
        outputs = np.full((size, *found[0].shape[1:]), np.nan)
        for (at, _), values in zip(self.parts, found, strict=True):
            outputs[at] = values
        return outputs

    def only(self, which: np.ndarray) -> Predictor:
        parts = []
        for at, fits in self.parts:
            is_here = np.isin(which, at)
            if is_here.any():
                parts.append((np.flatnonzero(is_here), fits.only(np.searchsorted(at, which[is_here]))))
        return (
            self._replace(parts=parts, unsure=self.unsure.only(which)) if parts else self.unsure.only(which)
        )
