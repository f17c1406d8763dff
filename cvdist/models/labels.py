"""Estimators see a table's own class labels and column names. Everything else sees arrays of numbers."""

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from cvdist.errors import InputError, unknown
from cvdist.losses import predictions
from cvdist.models.expressions import shortened
from cvdist.models.fitting import fit_estimator, settings
from cvdist.tables.columns import Column
from cvdist.tables.dataset import Dataset

View = Callable[[np.ndarray], Any]


class Labelled:
    """A fitted estimator that takes arrays and answers in class codes."""

    def __init__(self, estimator: Any, labels: np.ndarray | None, view: View | None) -> None:
        self.estimator, self._labels, self._view = estimator, labels, view or np.asarray

    @property
    def classes_(self) -> np.ndarray:
        return self._codes(self.estimator.classes_)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._codes(predictions(self.estimator, self._view(X)))

    def __getattr__(self, name: str) -> Any:
        if name not in ("predict_proba", "decision_function"):
            raise AttributeError(name)
        method = getattr(self.estimator, name)
        return lambda X: np.asarray(method(self._view(X)))

    def _codes(self, found: np.ndarray) -> np.ndarray:
        if self._labels is None:
            return found
        order = np.argsort(self._labels)
        return order[np.searchsorted(self._labels[order], np.asarray(found, self._labels.dtype))]


class Labeller:
    """Fits candidates to arrays that were made from `columns`, with y as positions in `labels`."""

    def __init__(
        self, candidates: Sequence[Any], columns: Sequence[Column], labels: np.ndarray | None = None
    ) -> None:
        self.labels = labels
        self.classes = None if labels is None else np.arange(len(labels))
        self._columns = columns
        self._needs = {id(each): (each, *self._needs_of(each)) for each in candidates}

    @classmethod
    def of(cls, candidates: Sequence[Any], data: Dataset) -> "Labeller":
        return cls(candidates, data.columns, data.target.labels if data.target.categories else None)

    def fit(self, candidate: Any, X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Any:
        _, labels, view = self._needs.get(id(candidate)) or (candidate, *self._needs_of(candidate))
        if labels is None and view is None:
            return fit_estimator(candidate, X, y, rng)
        fitted = fit_estimator(candidate, view(X) if view else X, y if labels is None else labels[y], rng)
        return Labelled(fitted, labels, view)

    def _needs_of(self, candidate: Any) -> tuple[np.ndarray | None, View | None]:
        found = list(settings(candidate))
        # XGBoost refuses any labels but 0, 1, ….
        coded = any(type(each).__module__.startswith("xgboost.") for each in found)
        as_codes = coded or self.labels is None or self.labels.tolist() == list(range(len(self.labels)))
        return None if as_codes else self.labels, self._view(candidate, found)

    def _view(self, candidate: Any, found: list[Any]) -> View | None:
        """A DataFrame for an estimator that picks columns by name or type, with those as they were read."""
        names = [column.name for column in self._columns]
        known = [*names, *(name for column in self._columns for name in _indicators(column))]
        picking = [each for each in found if hasattr(each, "transformers") and hasattr(each, "remainder")]
        picked = [
            each for part in picking for _, _, columns in part.transformers for each in settings(columns)
        ]
        for name in _first_picked(found[0]):
            if name not in known:
                raise InputError(f"candidate {shortened(candidate)}: {unknown('input', name, known)}")
        # A step's name is no request, and nor is an option such as weights="distance".
        listed = [each for each in found if isinstance(each, list | dict)]
        words = {
            each for each in [*picked, *(item for one in listed for item in one)] if isinstance(each, str)
        }
        words |= {each for part in found for each in _foreign_words(part)}
        by_type = any(map(callable, picked))
        if not (by_type or words & set(known) or any(isinstance(each, str) for each in picked)):
            return None
        encodes_rest = any("Encoder" in str(part.remainder) for part in picking)
        return functools.partial(_frame, self._columns, names if by_type or encodes_rest else words)


def unseen_gaps(candidates: Sequence[Any], data: Dataset, remedy: str) -> list[str]:
    """A note, where a candidate's imputer has nothing to do because the reader did its work."""
    filled = any(column.missing.any() for column in data.columns if not column.categories)
    imputing = [c for c in candidates if any("Imputer" in type(each).__name__ for each in settings(c))]
    if not (filled and imputing) or np.isnan(data.X).any():
        return []
    return [
        f"Warning: the imputer of {shortened(imputing[0])} never sees a missing cell, since the table's "
        f"medians were filled in first. {remedy}"
    ]


def _first_picked(estimator: Any) -> list[str]:
    """The names that a pipeline's first step picks. Later steps may pick what an earlier one made."""
    while hasattr(estimator, "steps"):
        estimator = estimator.steps[0][1]
    picked = settings([columns for _, _, columns in getattr(estimator, "transformers", ())])
    return [each for each in picked if isinstance(each, str)]


def _foreign_words(part: Any) -> list[str]:
    """Another package's estimator may take a column's name in any parameter."""
    if isinstance(part, type) or not hasattr(part, "get_params") or part.__module__.startswith("sklearn."):
        return []
    return [each for each in part.get_params(deep=False).values() if isinstance(each, str)]


def _indicators(column: Column) -> list[str]:
    return [f"{column.name}={each}" for each in column.categories[len(column.categories) > 1 :]]


def _frame(columns: Sequence[Column], as_they_were: Collection[str], X: np.ndarray) -> Any:
    import pandas as pd

    found: dict[str, np.ndarray] = {}
    start = 0
    for column in columns:
        names = _indicators(column) or [column.name]
        block, start = X[:, start : start + len(names)], start + len(names)
        if column.categories and column.name in as_they_were:
            codes = block @ np.arange(len(column.categories))[-len(names) :]
            found[column.name] = column.cells[codes.astype(int)]
        elif column.name in as_they_were and column.is_whole:
            found[column.name] = np.rint(block[:, 0]).astype(np.int64)
        else:
            found |= dict(zip(names, block.T, strict=True))
    return pd.DataFrame(found)
