"""Linear regression, on Gaussian inputs or a fixed design."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import erf, ndtr

from cvdist.errors import InputError, unknown
from cvdist.losses import CLASSIFICATION, loss_named, losses, prediction_losses
from cvdist.models import estimators
from cvdist.models.checks import number, positive, whole
from cvdist.models.protocol import RISK_ROWS, Batch, Scores, joined, parts
from cvdist.models.ridge import Quadratic, fit_ridge, score_ridge
from cvdist.tables.dataset import Reading, read_table

_MAX_INPUTS = 1000
_BATCH_VALUES = 1 << 22


@dataclass(frozen=True)
class Subset:
    """A ridge fit on some of the inputs, by position."""

    inputs: tuple[int, ...]
    label: str = field(compare=False)

    def __str__(self) -> str:
        return self.label


class Linear:
    """y = intercept + x′weights + σε. For classifiers, y is 1 where that is positive and 0 elsewhere.

    x is normal, with corr(xᵢ, xⱼ) = correlation^|i−j|; or the rows of the table `path`, in every replication.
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
        loss: str | None = None,
        risk_rows: int = RISK_ROWS,
        path: str | None = None,
        inputs: Sequence[str] = (),
        encoding: str | None = None,
        decimal: str | None = None,
        candidates: Sequence[Any] | None = None,
    ) -> None:
        if path is None and (inputs or encoding or decimal):
            raise InputError("inputs, encoding and decimal describe a fixed design. Give its path as well.")
        reading = Reading(inputs=inputs, encoding=encoding, decimal=decimal)
        self.design = None if path is None else read_table(path, reading)
        self.notes = list(self.design.notes) if self.design else []
        self.weights = _weights(weights, self.design.inputs if self.design else None)
        self.names = self.design.inputs if self.design else [f"x{j + 1}" for j in range(len(self.weights))]
        self.intercept = None if intercept is None else number("intercept", intercept)
        self.sigma, self.kappa = positive("sigma", sigma), positive("kappa", kappa, or_zero=True)
        self.correlation = number("correlation", correlation)
        if abs(self.correlation) >= 1 or (self.design and self.correlation):
            raise InputError("correlation must be between −1 and 1, and left out with a fixed design.")
        self.risk_rows = whole("risk_rows", risk_rows, 1, 10**7)
        self.candidates = self._expand([len(self.weights)] if candidates is None else candidates)
        self.loss_name = _checked_loss(self.candidates, loss)
        self.quadratic = self._quadratic()
        self._declare_optional_members()

    def _declare_optional_members(self) -> None:
        true = self._subset(np.flatnonzero(self.weights).tolist())
        if true in self.candidates:
            self.true_candidate = true
        only_subsets = all(isinstance(each, Subset) for each in self.candidates)
        self.draws_risk_rows = not (only_subsets or self.design)
        self.estimated = ("risk",) if self.draws_risk_rows else ()
        closed = only_subsets and self.loss_name == "squared"
        self.score_batch = self._score_batch if closed else None
        if closed:
            self.best_risk = self._best_risk

    def check_n(self, n: int) -> None:
        if self.design and n != (rows := len(self.design.X)):
            raise InputError(
                f"n is {n:,}, but the fixed design {self.design.file} has {rows:,} rows. Set n = {rows}."
            )

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Any, ...]:
        X, y = (each[0] for each in self._data(rng.standard_normal((1, self._draws(n))), n))
        if self.draws_risk_rows:
            return X, y, self._correlated(rng.standard_normal((self.risk_rows, len(self.weights))))
        return X, y

    def fit(self, X: np.ndarray, y: np.ndarray, candidate: Any, rng: np.random.Generator) -> Any:
        if isinstance(candidate, Subset):
            return fit_ridge(self._with_ones(X), y, self._columns(candidate), self.kappa)
        return estimators.fit_estimator(candidate, X, y, rng)

    def loss(self, fitted: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        if isinstance(fitted, np.ndarray):
            return prediction_losses(self.loss_name, self._predict(fitted, X), y)
        return losses(self.loss_name, fitted, X, y)

    def risk(self, fitted: Any, X: np.ndarray | None = None) -> float:
        """Exact over the noise. Over the inputs too, but for an estimator on Gaussian ones: there, over X."""
        is_subset = isinstance(fitted, np.ndarray)
        if is_subset and self.loss_name == "squared":
            return self.quadratic.risk(fitted)
        if is_subset and not self.design:
            bias = fitted[0] - self.intercept if self.intercept is not None else 0.0
            return float(_mean_absolute(bias, np.sqrt(self.quadratic.risk(fitted) - bias**2)))
        X = np.array(self.design.X if self.design else X)  # a copy, since a pipeline may work in place
        mean = self._mean(X)
        if self.loss_name in CLASSIFICATION:
            if_0, if_1 = losses(self.loss_name, fitted, X, np.array([[0], [1]]))
            return float(np.mean(ndtr(-mean / self.sigma) * if_0 + ndtr(mean / self.sigma) * if_1))
        bias = self._predict(fitted, X) - mean
        squared = self.loss_name == "squared"
        return float(np.mean(self.sigma**2 + bias**2 if squared else _mean_absolute(bias, self.sigma)))

    def _best_risk(self, candidate: Subset) -> float:
        return self.quadratic.best(self._columns(candidate))

    def _score_batch(self, batch: Batch) -> Scores:
        size = _BATCH_VALUES // (batch.n * len(self.quadratic.centre))  # a batch is sized by n alone
        return joined(map(self._score_part, parts(batch, size)))

    def _score_part(self, batch: Batch) -> Scores:
        X, y = map(batch.shuffled, self._data(batch.normals("data", self._draws(batch.n)), batch.n))
        subsets = [self._columns(each) for each in self.candidates]
        return score_ridge(batch, self._with_ones(X), y, subsets, self.kappa, self.quadratic)

    def _draws(self, n: int) -> int:
        self.check_n(n)
        return n if self.design else n * (1 + len(self.weights))

    def _data(self, normals: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
        """X and y of each replication. The noise comes first, so that it is the same for any weights."""
        if self.design:
            X = np.repeat(self.design.X[None], len(normals), axis=0)
        else:
            X = self._correlated(normals[:, n:].reshape(len(normals), -1, n).transpose(0, 2, 1))
        y = self._mean(X) + self.sigma * normals[:, :n]
        return X, (y > 0).astype(np.int64) if self.loss_name in CLASSIFICATION else y

    def _correlated(self, normals: np.ndarray) -> np.ndarray:
        X, rho = normals.copy(), self.correlation
        for j in range(1, X.shape[-1]) if rho else ():
            X[..., j] = rho * X[..., j - 1] + np.sqrt(1 - rho * rho) * X[..., j]
        return X

    def _mean(self, X: np.ndarray) -> np.ndarray:
        # Not a matrix product, whose rounding can depend on a replication's place in its batch.
        return sum((w * X[..., j] for j, w in enumerate(self.weights)), np.array(self.intercept or 0.0))

    def _predict(self, fitted: Any, X: np.ndarray) -> np.ndarray:
        is_subset = isinstance(fitted, np.ndarray)
        return self._with_ones(X) @ fitted if is_subset else np.reshape(fitted.predict(X), len(X))

    def _with_ones(self, X: np.ndarray) -> np.ndarray:
        return X if self.intercept is None else np.concatenate((np.ones_like(X[..., :1]), X), axis=-1)

    def _columns(self, subset: Subset) -> tuple[int, ...]:
        return subset.inputs if self.intercept is None else (0, *(j + 1 for j in subset.inputs))

    def _quadratic(self) -> Quadratic:
        """G(ŵ) = σ² + (ŵ − w)′ E[xx′] (ŵ − w)."""
        centre = self.weights if self.intercept is None else np.r_[self.intercept, self.weights]
        if self.design:
            X = self._with_ones(self.design.X)
            return Quadratic(self.sigma**2, centre, X.T @ X / len(X))
        lags, moments = np.arange(p := len(self.weights)), np.eye(len(centre))
        moments[-p:, -p:] = self.correlation ** np.abs(lags[:, None] - lags)
        return Quadratic(self.sigma**2, centre, moments)

    def _expand(self, candidates: Sequence[Any]) -> list[Any]:
        if not isinstance(candidates, list | tuple) or not candidates:
            raise InputError(f'candidates must be a list, such as [1, 2] or ["subsets"], not {candidates!r}.')
        every = itertools.chain.from_iterable(map(self._meant_by, candidates))
        expanded = list(itertools.islice(every, estimators.MAX_CANDIDATES + 1))
        if len(expanded) > estimators.MAX_CANDIDATES:
            raise InputError(f"there are over {estimators.MAX_CANDIDATES:,} candidates. List fewer.")
        return expanded

    def _meant_by(self, entry: Any) -> Iterator[Any]:
        p = len(self.weights)
        if entry == "nested":
            yield from (self._subset(range(size)) for size in range(p + 1))
        elif entry == "subsets":
            yield from (self._subset(c) for k in range(p + 1) for c in itertools.combinations(range(p), k))
        elif isinstance(entry, int | float | np.number):
            yield self._subset(range(whole("a candidate's number of inputs", entry, 0, p)))
        elif isinstance(entry, list | tuple):
            yield self._subset([*map(self._position, entry)])
        elif entry in self.names:
            raise InputError(f'a subset is a list of its own: write candidates = [["{entry}"], …].')
        else:
            yield from estimators.expand([entry])

    def _position(self, name: object) -> int:
        for spelling in (str, lambda each: str(each).strip().casefold()):
            if spelling(name) in (names := [*map(spelling, self.names)]):
                return names.index(spelling(name))
        raise InputError(unknown("input", name, self.names))

    def _subset(self, positions: Sequence[int]) -> Subset:
        inputs = tuple(sorted(set(positions)))
        return Subset(inputs, " + ".join(self.names[j] for j in inputs) or "no input")


def _weights(weights: Sequence[float] | None, columns: Sequence[str] | None) -> np.ndarray:
    if weights is None:
        return np.ones(len(columns) if columns else 3)
    if not isinstance(weights, list | tuple | np.ndarray) or not 0 < len(weights) <= _MAX_INPUTS:
        raise InputError(f"weights must be a list of 1 to {_MAX_INPUTS:,} numbers, one for each input.")
    if columns and len(weights) != len(columns):
        raise InputError(
            f"there are {len(weights)} weights for the {len(columns)} inputs {', '.join(columns)}. "
            "Give one for each, and a constant term as intercept."
        )
    return np.array([number("each weight", weight) for weight in weights])


def _checked_loss(candidates: Sequence[Any], name: str | None) -> str:
    others = [each for each in candidates if not isinstance(each, Subset)]
    loss = estimators.checked_loss(others, name) if others else loss_named(name, classifies=False)
    if loss in CLASSIFICATION and len(others) < len(candidates):
        raise InputError("sizes and subsets are regressions. They cannot be compared with classifiers.")
    return loss


def _mean_absolute(mean: Any, deviation: Any) -> Any:
    """E|Z| for Z ~ N(mean, deviation²)."""
    z = mean / (deviation * np.sqrt(2))
    return deviation * np.sqrt(2 / np.pi) * np.exp(-z * z) + mean * erf(z)
