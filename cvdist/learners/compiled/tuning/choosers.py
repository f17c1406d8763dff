"""Choosing among candidates on each of some data sets, as scikit-learn does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cvdist.learners.compiled.arguments import NotCompiled
from cvdist.learners.compiled.base import Kernel, TreeKernel, Twin
from cvdist.learners.compiled.outputs import CompiledFits
from cvdist.learners.compiled.sets import Sets
from cvdist.learners.compiled.tuning.folds import Folding, listed_rows
from cvdist.metrics.base import Metric
from cvdist.metrics.registry import metric_for
from cvdist.task import REGRESSION, Task

UNSURE = -1
_MOST_INFLATION = 1e7

# cvdist's metric for each of scikit-learn's scorers.
_FOR_CLASSIFIERS = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced_accuracy",
    "roc_auc": "auc",
    "neg_log_loss": "log",
    "neg_brier_score": "brier",
}
_FOR_REGRESSORS = {
    "r2": "r2",
    "neg_mean_squared_error": "squared",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_absolute_error": "absolute",
}


class Chooser(Protocol):
    def choose(
        self, own: Sets, classes: int, twins: Sequence[Twin], origins: np.ndarray | None
    ) -> np.ndarray:
        """Return the position of each data set's best twin, or UNSURE.

        Set s of `own` is all of data set s, and its classes are 0, 1, …. `origins` marks copies of a row.
        """


@dataclass(frozen=True)
class ByFolds:
    """The best mean score over the folds. The first of equals wins."""

    folding: Folding
    metric: str
    adds_in_turn: bool = False  # the order of additions, whose rounding decides between equal accuracies

    def choose(
        self, own: Sets, classes: int, twins: Sequence[Twin], origins: np.ndarray | None
    ) -> np.ndarray:
        choices = np.full(own.size, UNSURE)
        folds = self._folds(own, classes, origins)
        usable = np.flatnonzero(folds[:, 0] >= 0)
        metric = self._metric(classes)
        if not len(usable) or metric is None:
            return choices
        is_tested = folds[usable, None] == np.arange(self.folding.count)[:, None]  # (data set, fold, row)
        trainings, tests = (
            Sets.of(own.data, own.p, usable, listed_rows(is_in))._replace(keys=own.keys, kept=own.kept)
            for is_in in (~is_tested, is_tested)
        )
        scores = _scores(twins, trainings, tests, metric).reshape(len(twins), len(usable), -1)
        totals = scores.cumsum(axis=-1)[..., -1] if self.adds_in_turn else scores.mean(axis=-1)
        best = totals.argmax(axis=0) if metric.ideal == "high" else totals.argmin(axis=0)
        choices[usable] = np.where(np.isfinite(totals).all(axis=0), best, UNSURE)
        return choices

    def _metric(self, classes: int) -> Metric | None:
        if classes > 2 and self.metric in ("auc", "brier"):  # scikit-learn's scorers may refuse those
            return None
        return metric_for(Task(np.arange(classes)) if classes else REGRESSION, {"metric": self.metric})

    def _folds(self, own: Sets, classes: int, origins: np.ndarray | None) -> np.ndarray:
        """Return folds by (data set, row), with −1 where scikit-learn's own way of failing must decide."""
        folds = np.full(own.rows.shape, -1)
        for s in range(own.size):
            y = own.data[s, :, own.p]
            found = self.folding.folds(y, own.keys[s], None if origins is None else origins[s])
            if found is not None and (not classes or self._has_every_class(found, y, classes)):
                folds[s] = found
        return folds

    def _has_every_class(self, folds: np.ndarray, y: np.ndarray, classes: int) -> bool:
        """Tell where the folds have all classes. A test set may lack one if only its accuracy counts."""
        cells = np.bincount(
            y.astype(np.int64) * self.folding.count + folds, minlength=classes * self.folding.count
        )
        fewest = np.count_nonzero(cells.reshape(classes, -1), axis=1).min()
        return bool(fewest >= (2 if self.metric == "accuracy" else self.folding.count))


def _scores(twins: Sequence[Twin], trainings: Sets, tests: Sets, metric: Metric) -> np.ndarray:
    """Fit each twin to each training set, and score it on the test set: (twin, set)."""
    by_kernel: dict[Kernel, list[int]] = {}
    for position, twin in enumerate(twins):
        by_kernel.setdefault(twin.kernel, []).append(position)
    classes = np.arange(metric.task.classes, dtype=float)
    y = tests.data[tests.owners[:, None], tests.rows, tests.p]
    y = y.astype(np.int64) if len(classes) else y
    scores = np.empty((len(twins), trainings.size))
    for kernel, positions in by_kernel.items():
        settings = [twins[position].setting for position in positions]
        values = len(positions) * max(len(classes), 1) * (trainings.p + 1 + trainings.rows.shape[1] // 4)
        if isinstance(kernel, TreeKernel):
            values += kernel.values_held(trainings, classes, settings)
        for part in trainings.parts(values):
            fits = CompiledFits(kernel.fit(trainings.only(part), classes, settings), classes, len(classes))
            predicted = fits.predict(tests.only(part), [metric.needs])[metric.needs].swapaxes(-2, -3)
            scores[positions, part] = metric.of_sets(predicted, y[part], tests.only(part).lengths)
    return scores


@dataclass(frozen=True)
class ByLeavingOneOut:
    """Ridge's lowest leave-one-out error. A row's is its residual over 1 − its leverage."""

    intercept: bool

    def choose(
        self, own: Sets, classes: int, twins: Sequence[Twin], origins: np.ndarray | None
    ) -> np.ndarray:
        penalties = np.array([twin.setting for twin in twins], float)
        rows = own.data.shape[1]
        if rows < 2:
            return np.full(own.size, UNSURE)
        centred = own.data - own.data.mean(axis=1, keepdims=True) if self.intercept else own.data
        X = centred[..., : own.p]
        y = centred[..., own.p, None]
        if own.p <= rows:
            values, vectors = np.linalg.eigh(X.swapaxes(1, 2) @ X)
            components = X @ vectors  # (data set, row, component)
        else:
            values, vectors = np.linalg.eigh(X @ X.swapaxes(1, 2))
            components = vectors * np.sqrt(np.maximum(values, 0))[:, None]
        inverses = 1 / (np.maximum(values, 0)[..., None] + penalties)  # (data set, component, penalty)
        residuals = y - components @ (inverses * (components.swapaxes(1, 2) @ y))
        leverages = np.square(components) @ inverses + self.intercept / rows
        errors = np.square(residuals / (1 - leverages)).mean(axis=1)
        return np.where(values[:, -1] < _MOST_INFLATION * penalties.min(), errors.argmin(axis=1), UNSURE)


def read_scoring(scoring: object, classifies: bool) -> str:
    """Return the name of cvdist's metric. Without a scorer, an estimator's `score` is accuracy or R²."""
    if scoring is None:
        return "accuracy" if classifies else "r2"
    known = _FOR_CLASSIFIERS if classifies else _FOR_REGRESSORS
    if not isinstance(scoring, str) or scoring not in known:
        raise NotCompiled(f"the kernel takes as scoring only {', '.join(known)}")
    return known[scoring]
