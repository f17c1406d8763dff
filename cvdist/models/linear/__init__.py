"""Linear regression, on Gaussian inputs or a fixed design."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.special import ndtr

from cvdist.errors import InputError
from cvdist.losses import ClassMetric, Loss, loss_named, losses, metric_of, prediction_losses, predictions
from cvdist.models import estimators
from cvdist.models.checks import number, positive, whole
from cvdist.models.expressions import estimator_of
from cvdist.models.labels import Labeller
from cvdist.models.learners.engine import COMPILED, FORMAT_1, Compilable
from cvdist.models.learners.fitter import Drawn, Fitted
from cvdist.models.learners.gaussian import Gaussian, sure_weights, weights_of
from cvdist.models.learners.learner import Learner
from cvdist.models.learners.outputs import mean_absolute
from cvdist.models.learners.probes import Probe, rows_of
from cvdist.models.learners.recognition import is_linear
from cvdist.models.learners.sets import packed_values
from cvdist.models.learners.subsets import SubsetFitter, SubsetRidge
from cvdist.models.linear.candidates import Subset, expand, subset_of
from cvdist.models.linear.process import Process, checked_grouping, checked_weights, with_ones
from cvdist.models.protocol import RISK_ROWS, Batch, Sample, Scores, joined, parts
from cvdist.models.ridge import fit_ridge, score_ridge
from cvdist.tables.columns import Column
from cvdist.tables.dataset import Reading, read_table

_BATCH_VALUES = 1 << 22


class _Unset(int):
    """A default, as opposed to the same number from a study."""


_RISK_ROWS = _Unset(RISK_ROWS)


@dataclass(frozen=True)
class _Exact:
    """A fitted estimator whose risk is exact, with its weights and intercept."""

    weights: np.ndarray
    fitted: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "fitted"), name)


class Linear(Compilable):
    """y = intercept + x′weights + σε. For classifiers, y is 1 where that is positive and 0 elsewhere.

    x is normal, with corr(xᵢ, xⱼ) = correlation^|i−j|; or the rows of the table `path`, in every replication.
    In groups of `group_size` rows, each draw is √share·(the group's) + √(1 − share)·(the row's).

    Parameters
    ----------
    weights
        The true weights. By default three ones, or a one for each column of the design.
    intercept
        The true intercept. If it is given, even as 0, every size and subset fits one.
    sigma
        The noise's standard deviation.
    correlation
        Of neighbouring inputs.
    kappa
        The ridge penalty of sizes and subsets. 0 is least squares.
    group_size
        Consecutive rows form groups of this size.
    group_share
        The share of variance that a group's rows have in common.
    loss
        "squared", "absolute", "zero_one", "log", "brier", "1-auc", "1-balanced_accuracy" or
        "file.py:function". By default "squared", or "zero_one" for classifiers.
    risk_rows
        Fresh rows for a risk that has no closed form. If it is set, every estimator's risk is taken on them.
    path
        A fixed design: a table of numbers under a header.
    inputs
        The design's columns to use. By default, all.
    encoding
        The file's, such as "cp1252". By default, UTF-8.
    decimal
        "." or ",". By default, it is found from the file.
    sheet
        A workbook's sheet, by name. By default, the first.
    candidates
        Sizes such as 2, subsets such as ["x1", "x3"], "nested", "subsets", or scikit-learn estimators.
        By default, least squares on all inputs.
    """

    file_parameters = ("path",)

    def __init__(
        self,
        weights: Sequence[float] | None = None,
        *,
        intercept: float | None = None,
        sigma: float = 1.0,
        correlation: float = 0.0,
        kappa: float = 0.0,
        group_size: int | None = None,
        group_share: float = 0.0,
        loss: Loss | None = None,
        risk_rows: int = _RISK_ROWS,
        path: str | None = None,
        inputs: Sequence[str] = (),
        encoding: str | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
        candidates: Sequence[Any] | None = None,
    ) -> None:
        if path is None and (inputs or encoding or decimal or sheet):
            raise InputError(
                "inputs, encoding, decimal and sheet describe a fixed design. Give its path as well."
            )
        reading = Reading(inputs=inputs, encoding=encoding, decimal=decimal, sheet=sheet)
        self.design = None if path is None else read_table(path, reading)
        self.data_digest = self.design.digest if self.design else None
        self.notes = list(self.design.notes) if self.design else []
        self.weights = checked_weights(weights, self.design.inputs if self.design else None)
        self.names = self.design.inputs if self.design else [f"x{j + 1}" for j in range(len(self.weights))]
        self.intercept = None if intercept is None else number("intercept", intercept)
        self.sigma, self.kappa = positive("sigma", sigma), positive("kappa", kappa, or_zero=True)
        self.correlation = number("correlation", correlation)
        if abs(self.correlation) >= 1 or (self.design and self.correlation):
            raise InputError("correlation must be between −1 and 1, and left out with a fixed design.")
        self.group_size, self.group_share = checked_grouping(group_size, group_share)
        self.risk_rows = whole("risk_rows", risk_rows, 1, 10**7)
        self.candidates = expand(self.names, [len(self.weights)] if candidates is None else candidates)
        others = [each for each in self.candidates if not isinstance(each, Subset)]
        self.classifies = bool(others) and estimators.classifies(others)
        self.loss_name = estimators.checked_loss(others, loss) if others else loss_named(loss, False)
        if self.classifies and len(others) < len(self.candidates):
            raise InputError("sizes and subsets are regressions. They cannot be compared with classifiers.")
        columns = [Column(name, np.empty(0)) for name in self.names]
        self.labeller = Labeller(others, columns, np.arange(2) if self.classifies else None)
        self.metric = metric_of(self.loss_name, self.labeller.classes)
        shape = self.weights, self.intercept or 0.0, self.sigma, self.correlation
        self.process = Process(*shape, self.group_size, self.group_share, self.design, self.classifies)
        self.quadratic = self.process.quadratic(fits_intercept=self.intercept is not None)
        self._gaussian = Gaussian(*shape)
        self._rows_are_set = not isinstance(risk_rows, _Unset)
        self._declare_optional_members()
        self.use_engine(FORMAT_1)

    def _declare_optional_members(self) -> None:
        true = subset_of(self.names, np.flatnonzero(self.weights).tolist())
        if true in self.candidates:
            self.true_candidate = true
        only_subsets = all(isinstance(each, Subset) for each in self.candidates)
        closed = only_subsets and self.loss_name == "squared"
        self.score_batch = self._score_batch if closed else None
        if closed:
            self.best_risk = self._best_risk

    def use_engine(self, name: str) -> None:
        """Estimators that predict by a linear function have exact risks, but not in a store of format 1."""
        super().use_engine(name)
        self._is_gaussian = not (self.design or callable(self.loss_name))
        self._exact_estimators = self._is_gaussian and name != FORMAT_1 and not self._rows_are_set
        exact = self._is_gaussian and all(map(self._has_exact_risk, self.candidates))
        self.draws_risk_rows = callable(self.loss_name) or not (exact or self.design)
        self.estimated = ("risk",) if self.draws_risk_rows else ()
        if self.score_batch:
            self.compiled_fitter, self.engines = self._subset_fitter, [COMPILED] * len(self.candidates)
            self._learners = {}

    def check_n(self, n: int) -> None:
        if self.design and n != (rows := len(self.design.X)):
            raise InputError(
                f"n is {n:,}, but the fixed design {self.design.file} has {rows:,} rows. Set n = {rows}."
            )

    def sample(self, rng: np.random.Generator, n: int) -> Sample | tuple[Any, ...]:
        X, y = (each[0] for each in self.process.data(rng.standard_normal((1, self._draws(n))), n))
        X, fresh = X.copy(), None
        if self.draws_risk_rows:
            fresh = self.process.fresh(rng, self.risk_rows, with_targets=callable(self.loss_name))
        if self.group_size:
            return Sample(X, y, groups=np.arange(n) // self.group_size, context=fresh)
        return (X, y) if fresh is None else (X, y, fresh)

    def fit(self, X: np.ndarray, y: np.ndarray, candidate: Any, rng: np.random.Generator) -> Any:
        if not isinstance(candidate, Subset):
            fitted = self.labeller.fit(candidate, X, y, rng)
            return (
                _Exact(weights_of(fitted, X.shape[1]), fitted) if self._has_exact_risk(candidate) else fitted
            )
        weights = fit_ridge(self._with_ones(X), y, self._columns(candidate), self.kappa)
        return SimpleNamespace(predict=lambda X: self._predict(weights, X)) if self.metric else weights

    def loss(self, fitted: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        if isinstance(fitted, np.ndarray):
            return prediction_losses(self.loss_name, self._predict(fitted, X), y)
        return losses(self.loss_name, fitted, X, y, self.labeller.classes)

    def risk(self, fitted: Any, fresh: Any = None) -> float:
        """Exact over whatever `fresh` does not hold: the noise, and for most subsets the inputs too."""
        if isinstance(fitted, _Exact):
            return float(self._gaussian.risks(str(self.loss_name), fitted.weights[None])[0])
        is_subset = isinstance(fitted, np.ndarray)
        if is_subset and self.loss_name == "squared":
            return self.quadratic.risk(fitted)
        if is_subset and not self.design:
            bias = fitted[0] - self.intercept if self.intercept is not None else 0.0
            return float(mean_absolute(bias, np.sqrt(self.quadratic.risk(fitted) - bias**2)))
        if self.metric and callable(self.loss_name):
            return self.metric.score(fresh[1], self.metric.predict(fitted, fresh[0].copy()))
        X = np.array(self.design.X if self.design else fresh)  # a copy, since a pipeline may work in place
        if isinstance(self.metric, ClassMetric):
            return float(
                self.metric.weighted(self.process.chances(X), self.metric.predict(fitted, X), not self.design)
            )
        return float(np.mean(self._expected_losses(fitted, X)))

    def risk_variance(self, fitted: Any, fresh: Any = None) -> float:
        """The sampling variance of `risk`. A metric's comes from its spread over ten parts of the rows."""
        if fresh is None or isinstance(fitted, np.ndarray | _Exact):
            return 0.0
        if not self.metric:
            return float(np.var(self._expected_losses(fitted, fresh.copy())) / len(fresh))
        count = min(10, max(self.risk_rows // 2, 1))
        if callable(self.loss_name):
            pieces = list(zip(*(np.array_split(each, count) for each in fresh), strict=True))
        else:
            pieces = list(np.array_split(fresh, count))
        return float(np.var([self.risk(fitted, each) for each in pieces]) / max(count - 1, 1))

    def _expected_losses(self, fitted: Any, X: np.ndarray) -> np.ndarray:
        if self.classifies:
            return np.sum(self.process.chances(X) * self.loss(fitted, X, np.array([[0], [1]])), axis=0)
        mean = self.process.mean(X)
        bias = self._predict(fitted, X) - mean
        return self.sigma**2 + bias**2 if self.loss_name == "squared" else mean_absolute(bias, self.sigma)

    def _best_risk(self, candidate: Subset) -> float:
        return self.quadratic.best(self._columns(candidate))

    def _score_batch(self, batch: Batch) -> Scores:
        size = _BATCH_VALUES // (batch.n * len(self.quadratic.centre))  # a batch is sized by n alone
        return joined(map(self._score_part, parts(batch, size)))

    def _score_part(self, batch: Batch) -> Scores:
        X, y = map(batch.shuffled, self.process.data(batch.normals("data", self._draws(batch.n)), batch.n))
        subsets = [self._columns(each) for each in self.candidates]
        return score_ridge(batch, self._with_ones(X), y, subsets, self.kappa, self.quadratic)

    def _subset_fitter(self, batch: Batch) -> SubsetFitter:
        (X, y, groups, _), subsets = (
            self._draw_batch(batch),
            [self._columns(each) for each in self.candidates],
        )
        return SubsetFitter(
            self._with_ones(X), y, subsets, self.kappa, self.quadratic, inputs=X, groups=groups
        )

    def values_a_replication(self, n: int) -> int:
        """More than it holds, since parts that stay in the cache are the quickest."""
        return packed_values(6 * n + 2 * self.risk_rows * self.draws_risk_rows, len(self.quadratic.centre))

    def _draw_batch(self, batch: Batch) -> Drawn:
        if callable(self.loss_name) or type(self).sample is not Linear.sample:
            return super()._draw_batch(batch)
        n, p, count = batch.n, len(self.weights), self._draws(batch.n)
        normals = batch.normals("data", count + self.risk_rows * p * self.draws_risk_rows)
        X, y = map(batch.shuffled, self.process.data(normals[:, :count], n))
        groups = (
            batch.shuffled(np.tile(np.arange(n) // self.group_size, (len(batch), 1)))
            if self.group_size
            else None
        )
        fresh = normals[:, count:].reshape(len(batch), -1, p)
        return Drawn(
            X, y, groups, self.process.correlated(fresh) if self.draws_risk_rows else [None] * len(batch)
        )

    def _has_exact_risk(self, candidate: Any) -> bool:
        return isinstance(candidate, Subset) or (
            self._exact_estimators and is_linear(estimator_of(candidate))
        )

    def _recognized(self, candidate: Any) -> tuple[Learner, Any] | None:
        if isinstance(candidate, Subset):
            return SubsetRidge(self.kappa, self.intercept is not None), self._columns(candidate)
        return super()._recognized(candidate)

    def _exact_risks(self, fitted: Fitted) -> np.ndarray | None:
        if not (self._is_gaussian and self._has_exact_risk(self.candidates[fitted.candidates[0]])):
            return None
        weights = fitted.predictor.weights[:, :, 0]
        if len(fitted.classes) == 1:
            weights = np.broadcast_to(sure_weights(fitted.classes[0], len(self.weights)), weights.shape)
        return self._gaussian.risks(str(self.loss_name), weights)

    def _probe(self, context: Any, kind: int, classes: np.ndarray | None) -> Probe:
        if callable(self.loss_name):
            return Probe(rows_of(context[0]), context[1][None])
        rows = rows_of(self.design.X if self.design else context)
        mean = rows.linear(np.append(self.weights, self.intercept or 0.0)[None])
        if self.classifies:
            chance = ndtr(mean[0] / self.sigma)
            return Probe(rows, np.array([[0], [1]]), np.array([1 - chance, chance]), drawn=not self.design)
        return Probe(rows, mean, noise=self.sigma)

    def _draws(self, n: int) -> int:
        self.check_n(n)
        return self.process.draws(n)

    def _predict(self, fitted: Any, X: np.ndarray) -> np.ndarray:
        is_subset = isinstance(fitted, np.ndarray)
        return self._with_ones(X) @ fitted if is_subset else predictions(fitted, X)

    def _with_ones(self, X: np.ndarray) -> np.ndarray:
        return X if self.intercept is None else with_ones(X)

    def _columns(self, subset: Subset) -> tuple[int, ...]:
        return subset.inputs if self.intercept is None else (0, *(j + 1 for j in subset.inputs))
