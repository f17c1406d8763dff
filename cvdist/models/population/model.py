"""A simulated population that resembles a user's table, and from which any number of rows can be drawn."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvdist import streams
from cvdist.errors import InputError, unknown
from cvdist.losses import (
    ClassMetric,
    Loss,
    asks_for_classes,
    loss_named,
    losses,
    metric_of,
    name_of,
    needs_probabilities,
)
from cvdist.models import estimators
from cvdist.models.checks import positive
from cvdist.models.labels import Labeller, unseen_gaps
from cvdist.models.learners.engine import COMPILED, Compilable
from cvdist.models.learners.probes import Probe, rows_of
from cvdist.models.learners.ridge import Ridge
from cvdist.models.learners.sets import Sets
from cvdist.models.population import learner
from cvdist.models.population.pool import pool_of
from cvdist.models.protocol import RISK_ROWS, Batch, Scores, joined, parts
from cvdist.tables.dataset import Dataset, Reading, read_table, source_of

MIN_ROWS, MAX_ROWS, MAX_INPUTS = 20, 100_000, 500
_TASKS = ("regression", "classification")
_STACK_VALUES = 1 << 19


@dataclass(frozen=True)
class Penalty:
    """A candidate of the built-in learner."""

    alpha: float

    def __str__(self) -> str:
        return f"ridge, alpha={self.alpha:g}"


@dataclass(frozen=True)
class Fit:
    """A fitted learner, and the number of rows that it saw."""

    rows: int
    fitted: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "fitted"), name)


class Population(Compilable):
    """The table's inputs, blurred; a response fitted to it; and fresh noise like its residuals.

    Candidates are numbers, the penalties of the built-in ridge learner, or else scikit-learn estimators.

    Parameters
    ----------
    path
        The table's file, relative to the study's.
    target
        The column to predict. Required.
    data
        In Python, a DataFrame in place of `path`.
    task
        "regression" or "classification". By default, it follows from the target and the loss.
    loss
        "squared", "absolute", "zero_one", "log", "brier", "1-auc", "1-balanced_accuracy" or
        "file.py:function". By default "squared", or "zero_one" for classifiers.
    inputs
        The columns to use. By default, all that look like inputs.
    ignore
        Columns to leave out.
    categorical
        Columns to read as categories, such as postcodes.
    encoding
        The file's, such as "cp1252". By default, UTF-8.
    decimal
        "." or ",". By default, it is found from the file.
    sheet
        A workbook's sheet, by name. By default, the first.
    missing_values
        What stands for a missing cell, such as [-999]. By default NA, n/a, NaN, null and ?.
    candidates
        Ridge penalties, or scikit-learn estimators.
    """

    file_parameters = ("path",)
    estimated = ("risk",)

    def __init__(
        self,
        path: str | None = None,
        target: str | None = None,
        *,
        data: Any = None,
        task: str | None = None,
        loss: Loss | None = None,
        inputs: Sequence[str] = (),
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
        encoding: str | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
        missing_values: Sequence[str | float] | None = None,
        candidates: Sequence[Any] = (1.0,),
    ) -> None:
        reading = Reading(target, inputs, ignore, categorical, "median", encoding, decimal, MAX_ROWS)
        reading = replace(reading, sheet=sheet, missing_values=missing_values)
        data = read_table(source_of(path, data, target), reading)
        _check_size(data)
        self.is_built_in = all(isinstance(each, int | float) for each in candidates)
        self.candidates: list[Any]
        if self.is_built_in:
            self.candidates = [Penalty(positive("a penalty", each)) for each in candidates]
            classifies, why = _classifies(data, task, loss)
            self.loss_name = loss_named(loss, classifies)
            if needs_probabilities(self.loss_name):
                raise InputError(
                    f"{name_of(self.loss_name)} loss needs probabilities. "
                    'Name an estimator, such as "LogisticRegression()".'
                )
        else:
            self.candidates = estimators.expand(candidates)
            classifies, why = estimators.classifies(self.candidates), []
            self.loss_name = estimators.checked_loss(self.candidates, loss)
            if task is not None and classifies != _classifies(data, task, loss)[0]:
                raise InputError(f"{self.candidates[0]} does not suit {task}. Change one, or leave task out.")
        self.data = data.as_classes() if classifies else data.as_numbers()
        self.data_digest, self.pool = self.data.digest, pool_of(self.data)
        self.labeller = Labeller.of([] if self.is_built_in else self.candidates, self.data)
        self.metric = metric_of(self.loss_name, self.labeller.classes, self.labeller.labels)
        remedy = 'To study the imputer, use the model table with missing = "keep".'
        self.notes = [*data.notes, *why, *unseen_gaps(self.candidates, data, remedy)]
        self.score_batch = self._score_batch if self.is_built_in and not self.metric else None

    def use_engine(self, name: str) -> None:
        super().use_engine(COMPILED if self.is_built_in else name)

    def engine_doubt(self, batch: Batch) -> str:
        return "" if self.is_built_in else super().engine_doubt(batch)

    def sample(self, rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray, tuple[int, Any]]:
        rows, y, fresh = self._draw(rng, n)
        return (
            self._inputs(rows),
            y,
            (n, self.pool.draw(rng, RISK_ROWS) if callable(self.loss_name) else fresh),
        )

    def fit(self, X: np.ndarray, y: np.ndarray, candidate: Any, rng: np.random.Generator) -> Fit:
        if not self.is_built_in:
            return Fit(len(y), self.labeller.fit(candidate, X, y, rng))
        matrix = X.T @ X + candidate.alpha * learner.penalty(X.shape[1])
        weights = np.linalg.solve(matrix, X.T @ learner.codes(y, self.pool.classes).T).T
        return Fit(len(y), learner.Weights(weights, np.arange(self.pool.classes)))

    def loss(self, fit: Fit, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return losses(self.loss_name, fit.fitted, X, y, self.labeller.classes)

    def risk(self, fit: Fit, drawn: tuple[int, Any]) -> float:
        """Exact for the fit to all n rows. The splits' fits are many, so theirs is taken on a few inputs.

        A metric is no mean of rows, and would be biased on so few. A user's needs targets to be drawn too.
        """
        n, fresh = drawn
        if self.metric and callable(self.loss_name):
            return self.metric.score(fresh[1], self.metric.predict(fit, self._inputs(fresh[0])))
        probes = self._probe_kind(fit.rows, n)
        rows = fresh[:probes] if probes else np.arange(len(self.pool.X))
        X, chances = self._inputs(rows), self.pool.chances[:, rows]
        if isinstance(self.metric, ClassMetric):
            return float(self.metric.weighted(chances, self.metric.predict(fit, X), probes > 0))
        return float(np.sum(chances * self.loss(fit, X, self.pool.outcomes[:, rows])) / len(rows))

    def _probe_kind(self, design_rows: int, n: int) -> int:
        """On how many fresh inputs a fit's risk is taken. 0 stands for the whole pool."""
        if design_rows == n:
            return 0
        return learner.PROBES if self.metric else learner.probes(n - design_rows)

    def _probe_kinds(self, design: np.ndarray, n: int) -> np.ndarray:
        return np.array([self._probe_kind(rows, n) for rows in (design >= 0).sum(axis=1).tolist()])

    def _probe(self, context: tuple[int, Any], kind: int, classes: np.ndarray | None) -> Probe:
        fresh, every = context[1], self._every_row
        if callable(self.loss_name):
            return Probe(every._replace(rows=fresh[0][None]), fresh[1][None])
        if not kind:
            return Probe(every, self.pool.outcomes, self.pool.chances)
        outcomes, chances = (each[:, fresh[:kind]] for each in (self.pool.outcomes, self.pool.chances))
        return Probe(every._replace(rows=fresh[None, :kind]), outcomes, chances, drawn=True)

    def _probe_values(self, p: int) -> int:
        return (
            2 * RISK_ROWS if callable(self.loss_name) else learner.PROBES * (1 + 2 * len(self.pool.chances))
        )

    @functools.cached_property
    def _every_row(self) -> Sets:
        return rows_of(self.pool.Z if self.is_built_in else self.pool.X)

    def _recognized(self, candidate: Any) -> Any:
        return (
            (Ridge(scaled=False, intercept=True), candidate.alpha)
            if self.is_built_in
            else super()._recognized(candidate)
        )

    def _inputs(self, rows: np.ndarray) -> np.ndarray:
        return (self.pool.Z if self.is_built_in else self.pool.X)[rows]

    def _draw(self, rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return *self.pool.draw(rng, n), rng.integers(len(self.pool.X), size=learner.PROBES)

    def _score_batch(self, batch: Batch) -> Scores:
        size = self.pool.Z.shape[1]
        values = len(self.pool.Z) * max(self.pool.classes - 1, 1) + (batch.n + size) * size
        return joined(map(self._score_stack, parts(batch, _STACK_VALUES // (len(self.candidates) * values))))

    def _score_stack(self, batch: Batch) -> Scores:
        drawn = [self._draw(streams.generator(key), batch.n) for key in batch.keys("data")]
        rows, y, fresh = (np.stack(each) for each in zip(*drawn, strict=True))
        alphas = [each.alpha for each in self.candidates]
        stack = learner.Stack(
            self.pool, self.loss_name, alphas, batch.shuffled(rows), batch.shuffled(y), fresh
        )
        scores = np.array([stack.score(each, batch.splits(s)) for s, each in enumerate(batch.splittings)])
        estimate, risk = scores.transpose(1, 3, 0, 2)
        return Scores(estimate, risk, stack.refit_risk().T)


def _check_size(data: Dataset) -> None:
    rows, inputs = data.X.shape
    if rows < MIN_ROWS:
        raise InputError(
            f"{data.file} has {rows} usable rows, too few to tell signal from noise: it takes {MIN_ROWS}. "
            "With so few, use leave-one-out, and take any estimate of the error as rough."
        )
    if inputs >= rows or inputs > MAX_INPUTS:
        reason = (
            f"only {rows:,} rows, too few to show how they vary"
            if inputs >= rows
            else f"the limit is {MAX_INPUTS}"
        )
        raise InputError(f"{data.file} has {inputs:,} inputs and {reason}. Name fewer in the inputs option.")


def _classifies(data: Dataset, task: str | None, loss: Loss | None) -> tuple[bool, list[str]]:
    """Whether the target holds classes, and a note where that had to be judged."""
    if task is not None:
        if task not in _TASKS:
            raise InputError(unknown("task", task, _TASKS))
        return task == "classification", []
    if (asked := asks_for_classes(loss)) is not None or data.target.categories:
        return bool(data.target.categories or asked), []
    values = np.unique(data.y)
    if len(values) > 2 and (len(values) > 10 or np.any(values % 1)):
        return False, []
    listed = ", ".join(f"{value:g}" for value in values)
    return True, [
        f"Took the values {listed} of {data.target.name!r} as classes. "
        'If not, set task (--task) to "regression".'
    ]
