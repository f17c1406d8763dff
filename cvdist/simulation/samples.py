"""A batch's samples, with their rows in the order that is split."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from cvdist.kernels.learners.rows import find_classes
from cvdist.learners.base import Training
from cvdist.learners.compiled.sets import NO_CLASSES, Sets, indices, packed
from cvdist.models.batch import Batch
from cvdist.sources.base import Source
from cvdist.truths.base import take_rows

_LARGEST = 1e100  # its square, summed over many rows, is finite


class Samples:
    """Arrays have the axes (replication, row, …). A replication's position in the batch is its `owner`."""

    def __init__(self, source: Source, batch: Batch) -> None:
        drawn = source.draw_many(batch.keys("data"), batch.n)
        self.task = source.task
        self.X = batch.shuffled(drawn.X)
        self.y = batch.shuffled(drawn.y)
        self.groups = None if drawn.groups is None else batch.shuffled(drawn.groups)
        self.contexts = drawn.context
        self.fit_keys = batch.keys("fit")
        self._singles = drawn.singles
        self._order = batch.shuffled(np.tile(np.arange(batch.n), (len(batch), 1))) if batch.shuffle else None
        self._kept: dict[object, Any] = {}
        self._as_given: dict[int, tuple[Any, Any]] = {}

    def as_given(self, owner: int) -> tuple[Any, Any]:
        """Return one replication's X and y as its source gave them, which may be as DataFrames."""
        if self._singles is None:
            return self.X[owner], self.y[owner]
        if owner not in self._as_given:
            single = self._singles[owner]
            pair = (single.X, single.y if single.given_y is None else single.given_y)
            if self._order is not None:
                pair = (take_rows(pair[0], self._order[owner]), take_rows(pair[1], self._order[owner]))
            self._as_given[owner] = pair
        return self._as_given[owner]

    def training(self, owner: int, rows: np.ndarray, keeps_copies_together: bool = False) -> Training:
        """Copy some rows for a learner to fit."""
        X, given_y = self.as_given(owner)
        y = self.y[owner].take(rows, axis=0)
        origins = rows if keeps_copies_together else None
        given_y = y if self._singles is None else take_rows(given_y, rows)
        return Training(take_rows(X, rows), y, self.task, self.fit_keys[owner], origins, given_y)

    def sets(self, owners: np.ndarray, rows: np.ndarray) -> Sets:
        """Describe sets of rows (data set, split, row) to the kernels."""
        return Sets.of(self._packed, self.X.shape[2], owners, rows)._replace(
            keys=self.fit_keys, kept=self._kept
        )

    def by_classes(self, sets: Sets) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the sets that kernels can fit, in groups that hold the same classes, with those classes."""
        usable = np.flatnonzero(self._is_usable[sets.owners] & (sets.rows[:, 0] >= 0))
        if self.task.labels is None:
            yield usable, NO_CLASSES
            return
        is_present = np.zeros((sets.size, self.task.classes), bool)
        find_classes(indices(self.y), sets.owners, sets.rows, is_present)
        by_label = np.argsort(self.task.labels)
        has_all = is_present[usable].all(axis=1)
        yield usable[has_all], by_label.astype(float)
        others = usable[~has_all]
        if len(others):
            patterns, which = np.unique(is_present[others], axis=0, return_inverse=True)
            for k, pattern in enumerate(patterns):
                yield others[which == k], by_label[pattern[by_label]].astype(float)

    @property
    def are_numbers(self) -> bool:
        """Whether kernels can read them at all."""
        return self.X.dtype.kind in "biuf" and self.y.dtype.kind in "biuf" and self.y.ndim == 2

    @functools.cached_property
    def _packed(self) -> np.ndarray:
        return packed(self.X, self.y)

    @functools.cached_property
    def _is_usable(self) -> np.ndarray:
        values = self._packed.reshape(len(self.y), -1)
        return (values.max(axis=1) < _LARGEST) & (values.min(axis=1) > -_LARGEST)
