"""A user's table as the population."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cvdist.errors import InputError
from cvdist.losses import Loss, asks_for_classes, losses, metric_of
from cvdist.models.checks import whole
from cvdist.models.estimators import EstimatorModel, classifies
from cvdist.models.labels import Labeller, unseen_gaps
from cvdist.models.learners.engine import Task, labelled_task
from cvdist.models.learners.probes import Probe, rows_of
from cvdist.models.learners.sets import Sets
from cvdist.models.protocol import Sample
from cvdist.tables.dataset import Reading, read_table, source_of

_PARTS = 20  # of the jackknife
_REGRESSOR = "LinearRegression()"
_CLASSIFIER = "make_pipeline(StandardScaler(), LogisticRegression())"


class Table(EstimatorModel):
    """Each replication draws n of the table's rows without replacement, and the rest give the risk.

    Parameters
    ----------
    path
        The table's file, relative to the study's.
    target
        The column to predict. Required.
    data
        In Python, a DataFrame in place of `path`.
    loss
        "squared", "absolute", "zero_one", "log", "brier", "1-auc", "1-balanced_accuracy" or
        "file.py:function". By default "squared", or "zero_one" for classifiers.
    inputs
        The columns to use. By default, all that look like inputs.
    ignore
        Columns to leave out.
    categorical
        Columns to read as categories, such as postcodes.
    missing
        For a missing input: fill in the "median", "drop" the row, or "keep" NaN for a pipeline to impute.
    encoding
        The file's, such as "cp1252". By default, UTF-8.
    decimal
        "." or ",". By default, it is found from the file.
    sheet
        A workbook's sheet, by name. By default, the first.
    missing_values
        What stands for a missing cell, such as [-999]. By default NA, n/a, NaN, null and ?.
    risk_rows
        At most this many of the other rows give the risk. By default, all.
    groups
        The column that names each row's group. Whole groups are then drawn.
    candidates
        scikit-learn estimators. By default, linear or logistic regression.
    """

    file_parameters = ("path",)
    estimated = ("risk",)

    def __init__(
        self,
        path: str | None = None,
        target: str | None = None,
        *,
        data: Any = None,
        loss: Loss | None = None,
        inputs: Sequence[str] = (),
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
        missing: str = "median",
        encoding: str | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
        missing_values: Sequence[str | float] | None = None,
        risk_rows: int | None = None,
        groups: str | None = None,
        candidates: Sequence[Any] | None = None,
    ) -> None:
        reading = Reading(target, inputs, ignore, categorical, missing, encoding, decimal, groups=groups)
        reading = replace(reading, sheet=sheet, missing_values=missing_values)
        data = read_table(source_of(path, data, target), reading)
        if candidates is None:
            candidates = [_CLASSIFIER if data.target.categories or asks_for_classes(loss) else _REGRESSOR]
        super().__init__(candidates, loss)
        self.data = data.as_classes() if classifies(self.candidates) else data.as_numbers()
        self.data_digest = self.data.digest
        self.risk_rows = len(data.y) if risk_rows is None else whole("risk_rows", risk_rows, 1, 10**9)
        self.labeller = Labeller.of(self.candidates, self.data)
        self.metric = metric_of(self.loss_name or "", self.labeller.classes, self.labeller.labels)
        self.notes = [*data.notes, *unseen_gaps(self.candidates, data, 'Set missing = "keep".')]

    def check_n(self, n: int) -> None:
        if n >= (rows := len(self.data.y)):
            raise InputError(
                f"n = {n:,} leaves none of the {rows:,} usable rows of {self.data.file} to measure the risk "
                f"on. Use a smaller n, such as {rows // 2:,}; `cvdist advise` works at the table's own size."
            )
        if self.data.groups is not None and n > (most := rows - np.bincount(self.data.groups).max()):
            raise InputError(
                f"n = {n:,} may leave no group of {self.data.file} to measure the risk on. "
                + (f"Use an n of at most {most:,}." if most else "It has only one: name another column.")
            )

    def sample(self, rng: np.random.Generator, n: int) -> Sample | tuple[np.ndarray, np.ndarray, np.ndarray]:
        """y holds class codes. The context is the rows that give the risk."""
        self.check_n(n)
        X, y, groups = self.data.X, self.data.y, self.data.groups
        rows = rng.permutation(len(y))
        if groups is None:
            return X[rows[:n]], y[rows[:n]], rows[n : n + self.risk_rows]
        turns = rng.permutation(groups.max() + 1)[groups[rows]]
        drawn = np.argsort(turns, kind="stable")[:n]
        rest, rows = rows[turns > turns[drawn[-1]]][: self.risk_rows], rows[drawn]
        return Sample(X[rows], y[rows], groups=groups[rows], context=rest)

    def fit(self, X: np.ndarray, y: np.ndarray, candidate: Any, rng: np.random.Generator) -> Any:
        return self.labeller.fit(candidate, X, y, rng)

    def loss(self, fitted: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return losses(self.loss_name or "", fitted, X, y, self.labeller.classes)

    def risk(self, fitted: Any, rest: np.ndarray) -> float:
        X, y = self.data.X[rest], self.data.y[rest]
        if self.metric:
            return self.metric.score(y, self.metric.predict(fitted, X))
        return float(self.loss(fitted, X, y).mean())

    def risk_variance(self, fitted: Any, rest: np.ndarray) -> float:
        """The sampling variance of `risk`. Where too few rows are left to show it, the whole table does."""
        if np.isfinite(variance := self._jackknife(fitted, rest)):
            return variance
        return self._jackknife(fitted, np.arange(rows := len(self.data.y))) * rows / len(rest)

    @functools.cached_property
    def _task(self) -> Task:
        return labelled_task(self)

    @functools.cached_property
    def _every_row(self) -> Sets:
        return rows_of(self.data.X)

    def _probe(self, context: np.ndarray, kind: int, classes: np.ndarray | None) -> Probe:
        return Probe(self._every_row._replace(rows=context[None]), self.data.y[context][None])

    def _probe_values(self, p: int) -> int:
        return 2 * len(self.data.y)

    def _jackknife(self, fitted: Any, rows: np.ndarray) -> float:
        """From the risks without each row or group; for a metric, without each of a few parts of them."""
        X, y = self.data.X[rows], self.data.y[rows]
        groups = self.data.groups
        units = np.arange(len(rows)) if groups is None else np.unique(groups[rows], return_inverse=True)[1]
        if not units.any():
            return np.nan
        if self.metric:
            predicted, parts = self.metric.predict(fitted, X), units % _PARTS
            risks = np.array(
                [self.metric.score(y[parts != k], predicted[parts != k]) for k in np.unique(parts)]
            )
        else:
            each = self.loss(fitted, X, y)
            risks = (each.sum() - np.bincount(units, each)) / (len(rows) - np.bincount(units))
        return float(risks.var() * (len(risks) - 1))
