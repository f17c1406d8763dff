"""A simulated population that resembles a user's table, and from which any number of rows can be drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cvdist import streams
from cvdist.errors import InputError
from cvdist.losses import (
    ClassMetric,
    Loss,
    loss_named,
    losses,
    metric_of,
    name_of,
    needs_probabilities,
)
from cvdist.models import estimators
from cvdist.models.checks import positive, whole
from cvdist.models.labels import Labeller, unseen_gaps
from cvdist.models.learners.engine import COMPILED, Compilable
from cvdist.models.learners.probes import Probe
from cvdist.models.learners.ridge import Ridge
from cvdist.models.population import learner
from cvdist.models.population.pool import pool_of
from cvdist.models.population.suitability import MAX_ROWS, check_size, holds_classes
from cvdist.models.protocol import RISK_ROWS, Batch, Sample, Scores, joined, parts
from cvdist.tables.dataset import Reading, read_table, source_of

OWN_ERROR = (
    "Each ± is the simulation's own. It leaves out how far this population is from the source of the table's "
    "rows, which is often far more: sweep `half`, or see `cvdist advise --rows`."
)
_STACK_VALUES = 1 << 19


@dataclass(frozen=True)
class Penalty:
    """A candidate of the built-in learner."""

    alpha: float

    def __str__(self) -> str:
        return f"ridge, alpha={self.alpha:g}"


@dataclass(frozen=True)
class Fit:
    """A fitted learner, and which rows it saw."""

    rows: int
    fingerprint: int
    fitted: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "fitted"), name)


class Context(NamedTuple):
    n: int
    fingerprint: int
    rows: np.ndarray  # of the pool, for risks
    targets: np.ndarray | None  # theirs, under a user's loss

    def drawn(self, is_whole: bool) -> tuple[np.ndarray, np.ndarray]:
        """A user's loss may be undefined on a few rows, so even a split's fit gets many."""
        assert self.targets is not None
        some = slice(None if is_whole else learner.PROBES)
        return self.rows[some], self.targets[some]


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
    groups
        The column that names each row's group. Whole groups are then drawn, and risks are for new ones.
    half
        Fit the population to a random half of the rows or groups: 1 and 2 are one pair, 3 and 4 another, and
        so on. Sweep it to see what the table leaves unknown. 0 is the whole table.
    risk_rows
        On at most this many points, `risk` is estimated. `risk_refit` is exact.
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
        groups: str | None = None,
        half: int = 0,
        risk_rows: int = learner.PROBES,
        candidates: Sequence[Any] = (1.0,),
    ) -> None:
        reading = Reading(target, inputs, ignore, categorical, "median", encoding, decimal, MAX_ROWS)
        reading = replace(reading, groups=groups, sheet=sheet, missing_values=missing_values)
        data = read_table(source_of(path, data, target), reading)
        check_size(data)
        self.is_built_in = all(isinstance(each, int | float) for each in candidates)
        self.candidates: list[Any]
        if self.is_built_in:
            self.candidates = [Penalty(positive("a penalty", each)) for each in candidates]
            classifies, why = holds_classes(data, task, loss)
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
            if task is not None and classifies != holds_classes(data, task, loss)[0]:
                raise InputError(f"{self.candidates[0]} does not suit {task}. Change one, or leave task out.")
        self.data = data.as_classes() if classifies else data.as_numbers()
        self.data_digest, self.pool = self.data.digest, pool_of(self.data, whole("half", half, 0, 1000))
        self.risk_rows = whole("risk_rows", risk_rows, 2, learner.PROBES)
        self.labeller = Labeller.of([] if self.is_built_in else self.candidates, self.data)
        self.metric = metric_of(self.loss_name, self.labeller.classes, self.labeller.labels)
        remedy = 'To study the imputer, use the model table with missing = "keep".'
        self.notes = [*data.notes, *why, *unseen_gaps(self.candidates, data, remedy), OWN_ERROR]
        is_stacked = self.is_built_in and not self.metric and groups is None
        self.score_batch = self._score_batch if is_stacked else None

    def use_engine(self, name: str) -> None:
        super().use_engine(COMPILED if self.is_built_in else name)

    def engine_doubt(self, batch: Batch) -> str:
        return "" if self.is_built_in else super().engine_doubt(batch)

    def sample(self, rng: np.random.Generator, n: int) -> Sample | tuple[np.ndarray, np.ndarray, Context]:
        rows, y, fresh, groups = self._draw(rng, n)
        X = self._inputs(rows)
        probed = self.pool.draw(rng, RISK_ROWS) if callable(self.loss_name) else (fresh, None)
        context = Context(n, _fingerprint(X, y), *probed)
        return (X, y, context) if groups is None else Sample(X, y, groups=groups, context=context)

    def fit(self, X: np.ndarray, y: np.ndarray, candidate: Any, rng: np.random.Generator) -> Fit:
        if not self.is_built_in:
            return Fit(len(y), _fingerprint(X, y), self.labeller.fit(candidate, X, y, rng))
        matrix = X.T @ X + candidate.alpha * learner.penalty(X.shape[1])
        weights = np.linalg.solve(matrix, X.T @ learner.codes(y, self.pool.classes).T).T
        return Fit(len(y), _fingerprint(X, y), learner.Weights(weights, np.arange(self.pool.classes)))

    def loss(self, fit: Fit, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return losses(self.loss_name, fit.fitted, X, y, self.labeller.classes)

    def risk(self, fit: Fit, context: Context) -> float:
        """Exact for the fit to all n rows. The splits' fits are many, so theirs is taken on a few inputs."""
        is_whole = (fit.rows, fit.fingerprint) == context[:2]
        if self.metric and context.targets is not None:
            rows, y = context.drawn(is_whole)
            return self.metric.score(y, self.metric.predict(fit, self._inputs(rows)))
        rows = np.arange(len(self.pool.X)) if is_whole else context.rows[: self._probes(context.n - fit.rows)]
        X, chances = self._inputs(rows), self.pool.chances[:, rows]
        if isinstance(self.metric, ClassMetric):
            return float(self.metric.weighted(chances, self.metric.predict(fit, X), not is_whole))
        return float(np.sum(chances * self.loss(fit, X, self.pool.outcomes[:, rows])) / len(rows))

    def _probes(self, left_out: Any) -> Any:
        """A metric is no mean of rows, and would be biased on few. A resample's length says nothing."""
        few = np.logical_and(left_out > 0, not self.metric)
        return np.where(few, learner.probes(left_out, self.risk_rows), self.risk_rows)

    def _probe_kinds(self, design: np.ndarray, n: int) -> np.ndarray:
        """On how many fresh inputs each fit's risk is taken. 0 stands for the whole pool."""
        kinds = self._probes(n - (design >= 0).sum(axis=1))
        if design.shape[1] >= n:
            maybe = np.flatnonzero(design[:, :n].sum(axis=1) == n * (n - 1) // 2)
            kinds[maybe[(np.sort(design[maybe, :n], axis=1) == np.arange(n)).all(axis=1)]] = 0
        return kinds

    def _probe(self, context: Context, kind: int, classes: np.ndarray | None) -> Probe:
        fresh, every = context.rows, self.pool.packed_Z if self.is_built_in else self.pool.packed_X
        if context.targets is not None:
            rows, y = context.drawn(is_whole=not kind)
            return Probe(every._replace(rows=rows[None]), y[None])
        if not kind:
            return Probe(every, self.pool.outcomes, self.pool.chances)
        outcomes, chances = (each[:, fresh[:kind]] for each in (self.pool.outcomes, self.pool.chances))
        return Probe(every._replace(rows=fresh[None, :kind]), outcomes, chances, drawn=True)

    def _probe_values(self, p: int) -> int:
        return (
            2 * RISK_ROWS if callable(self.loss_name) else learner.PROBES * (1 + 2 * len(self.pool.chances))
        )

    def _recognized(self, candidate: Any) -> Any:
        return (
            (Ridge(scaled=False, intercept=True), candidate.alpha)
            if self.is_built_in
            else super()._recognized(candidate)
        )

    def _inputs(self, rows: np.ndarray) -> np.ndarray:
        return (self.pool.Z if self.is_built_in else self.pool.X)[rows]

    def _draw(self, rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, Any]:
        """Rows of the pool, their targets, other rows for risks, and the groups."""
        if self.pool.grouping:
            rows, groups, uniforms = self.pool.grouping.draw(rng, n)
            y = self.pool.targets(rows, uniforms)
        else:
            (rows, y), groups = self.pool.draw(rng, n), None
        return rows, y, rng.integers(len(self.pool.X), size=learner.PROBES), groups

    def _score_batch(self, batch: Batch) -> Scores:
        size = self.pool.Z.shape[1]
        values = len(self.pool.Z) * max(self.pool.classes - 1, 1) + (batch.n + size) * size
        return joined(map(self._score_stack, parts(batch, _STACK_VALUES // (len(self.candidates) * values))))

    def _score_stack(self, batch: Batch) -> Scores:
        drawn = [self._draw(streams.generator(key), batch.n) for key in batch.keys("data")]
        rows, y, fresh = (np.stack([each[item] for each in drawn]) for item in range(3))
        alphas = [each.alpha for each in self.candidates]
        stack = learner.Stack(
            self.pool, self.loss_name, alphas, batch.shuffled(rows), batch.shuffled(y), fresh, self.risk_rows
        )
        scores = np.array([stack.score(each, batch.splits(s)) for s, each in enumerate(batch.splittings)])
        estimate, risk = scores.transpose(1, 3, 0, 2)
        return Scores(estimate, risk, stack.refit_risk().T)


def _fingerprint(X: np.ndarray, y: np.ndarray) -> int:
    """The same for any order of the rows. It tells all n rows from a resample of n."""
    return sum(int(np.ascontiguousarray(each, float).view(np.uint64).sum()) for each in (X, y))
