"""The folds that scikit-learn's KFold and StratifiedKFold make inside a training set."""

import copy
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvdist import streams
from cvdist.learners.compiled.arguments import NotCompiled
from cvdist.learners.seeding import draw_seed


@dataclass(frozen=True)
class Folding:
    count: int
    is_stratified: bool
    shuffler: Any = None  # scikit-learn's splitter, where that shuffles

    @property
    def draws_seed(self) -> bool:
        return self.shuffler is not None and self.shuffler.random_state is None

    def folds(self, y: np.ndarray, key: np.uint64, origins: np.ndarray | None) -> np.ndarray | None:
        """Return each row's fold, or None where scikit-learn would refuse. Equal `origins` share a fold."""
        if origins is not None:
            _, firsts, places = np.unique(origins, return_index=True, return_inverse=True)
            of_distinct = self.folds(y[np.sort(firsts)], key, None)
            return None if of_distinct is None else of_distinct[np.argsort(np.argsort(firsts))][places]
        largest = np.bincount(y.astype(np.int64)).max() if self.is_stratified else len(y)
        if largest < self.count:
            return None
        if self.shuffler is not None:
            return self._shuffled(y, key)
        # Deal out the rows, sorted by class, as cards. A class's rows then take its places in order.
        classes = _first_rows(y) if self.is_stratified else np.zeros(len(y), np.int64)
        order = np.argsort(classes, kind="stable")
        dealt = classes[order] * self.count + np.arange(len(y)) % self.count
        folds = np.empty(len(y), np.int64)
        folds[order] = np.sort(dealt) % self.count
        return folds

    def _shuffled(self, y: np.ndarray, key: np.uint64) -> np.ndarray:
        splitter = copy.copy(self.shuffler)
        if self.draws_seed:
            splitter.random_state = draw_seed(streams.generator(key))
        folds = np.empty(len(y), np.int64)
        with warnings.catch_warnings(action="ignore"):  # that a class has fewer rows than there are folds
            for k, (_, test) in enumerate(splitter.split(y, y)):
                folds[test] = k
        return folds


def _first_rows(y: np.ndarray) -> np.ndarray:
    """Name each row's class by the first row that has it."""
    _, firsts, places = np.unique(y, return_index=True, return_inverse=True)
    return firsts[places]


def listed_rows(is_in: np.ndarray) -> np.ndarray:
    """Turn marks (data set, fold, row) into row numbers, which end in −1."""
    flat = is_in.reshape(-1, is_in.shape[-1])
    rows = np.full((len(flat), flat.sum(axis=1).max()), -1, np.int64)
    sets, marked = np.nonzero(flat)
    rows[sets, np.cumsum(flat, axis=1)[sets, marked] - 1] = marked
    return rows.reshape(*is_in.shape[:2], -1)


def read_folding(cv: Any, classifies: bool) -> Folding:
    from sklearn.model_selection import KFold, StratifiedKFold

    if cv is None or isinstance(cv, int):
        return Folding(5 if cv is None else cv, classifies)
    if type(cv) is not KFold and not (classifies and type(cv) is StratifiedKFold):
        raise NotCompiled("the kernel takes as cv only a number, KFold or StratifiedKFold")
    if not isinstance(cv.random_state, int | None):
        raise NotCompiled("the kernel takes a whole number as the random_state of cv")
    return Folding(cv.n_splits, type(cv) is StratifiedKFold, cv if cv.shuffle else None)
