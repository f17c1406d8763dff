"""A large, finite population that resembles a table, and whose truth is known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from cvdist.models.population.response import Response, calibrated
from cvdist.tables.dataset import Dataset

_SOURCE_ROWS = 5000  # more would hardly change the response, and every worker fits it
_FEWEST, _MOST, _PER_ROW = 4000, 200_000, 20


@dataclass(frozen=True)
class Pool:
    """At the inputs X[i], the target is outcomes[k, i] with probability chances[k, i]."""

    X: np.ndarray
    Z: np.ndarray  # a column of ones, then X standardized
    outcomes: np.ndarray
    chances: np.ndarray
    classes: int  # 0 for regression
    is_linear: bool
    misses: np.ndarray  # the response's leave-one-out errors (row, output), in the table's order

    def draw(self, rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
        """n independent rows of the pool, and a fresh target for each."""
        rows = rng.integers(len(self.X), size=n)
        outcome = np.sum(rng.random(n) > np.cumsum(self.chances[:-1, rows], axis=0), axis=0)
        return rows, self.outcomes[outcome, rows]

    def expected(self, loss: Callable[[np.ndarray], np.ndarray], rows: np.ndarray | slice) -> np.ndarray:
        """The mean over `rows` (the last axis) of the expected loss(y)."""
        pairs = zip(self.chances[:, rows], self.outcomes[:, rows], strict=True)
        return np.mean(sum(chance * loss(outcome) for chance, outcome in pairs), axis=-1)


def make_pool(data: Dataset) -> Pool:
    with threadpool_limits(1):  # so that every process gets the same bits
        return _make_pool(data, np.random.default_rng(0))


def _make_pool(data: Dataset, rng: np.random.Generator) -> Pool:
    source = rng.permutation(len(data.y))[:_SOURCE_ROWS]
    X, y, classes = data.X[source], data.y[source], len(data.target.categories)
    centre, scale = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0)
    T = np.eye(classes)[y] if classes else y[:, None]
    response = Response((X - centre) / scale, T)
    parents = np.arange(np.clip(_PER_ROW * len(data.y), _FEWEST, _MOST)) % len(y)
    inputs = X[parents]
    smooth = np.array([len(np.unique(column)) > 10 for column in X.T])
    if smooth.any():
        groups = T if classes else np.ones_like(T)  # about each class's own mean, or the classes would blend
        means = groups @ np.linalg.lstsq(groups, X[:, smooth])[0]
        blurred = means[parents] + _blurred(X[:, smooth] - means, parents, rng)
        inputs[:, smooth] = np.clip(blurred, X[:, smooth].min(axis=0), X[:, smooth].max(axis=0))
    fitted = response(Z := (inputs - centre) / scale)
    if classes:
        chances = calibrated(T - response.misses, T)(fitted).T.copy()
        outcomes = np.repeat(np.arange(classes)[:, None], len(Z), axis=1)
    else:
        # A row keeps its parent's size of error, so heavy tails and uneven noise carry over.
        outcomes = fitted.T + np.array([[-1], [1]]) * response.misses[parents, 0]
        chances = np.full(outcomes.shape, 0.5)
    misses = response.misses[np.argsort(source)]
    return Pool(inputs, np.c_[np.ones(len(Z)), Z], outcomes, chances, classes, response.is_linear, misses)


def _blurred(centred: np.ndarray, parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The smoothed bootstrap: (z + h·ε)/√(1 + h²) with ε ~ N(0, Cov z), which keeps the covariance.

    Bare copies would put the same inputs in design sets and test sets. h is Silverman's, up to ½.
    """
    n, p = centred.shape
    h = min((4 / ((p + 2) * n)) ** (1 / (p + 4)), 0.5)
    root = np.linalg.qr(centred / np.sqrt(n), mode="r")
    return (centred[parents] + h * rng.standard_normal((len(parents), len(root))) @ root) / np.sqrt(1 + h * h)
