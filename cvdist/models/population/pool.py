"""A large, finite population that resembles a table, and whose truth is known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from cvdist.models.population.response import Response, calibrated
from cvdist.tables.dataset import Dataset

_SOURCE_ROWS = 5000  # more would hardly change the response, and every worker fits it
_FEWEST, _MOST, _PER_ROW = 4000, 200_000, 20
_POOLS: dict[str, "Pool"] = {}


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


def pool_of(data: Dataset) -> Pool:
    """The last two are kept, since a model is built anew for each block."""
    if data.digest not in _POOLS:
        for old in list(_POOLS)[:-1]:
            _POOLS.pop(old, None)
        with threadpool_limits(1):  # so that every process gets the same bits
            _POOLS[data.digest] = _make_pool(data, np.random.default_rng(0))
    return _POOLS[data.digest]


def _make_pool(data: Dataset, rng: np.random.Generator) -> Pool:
    source = rng.permutation(len(data.y))[:_SOURCE_ROWS]
    X, y, classes = data.X[source], data.y[source], len(data.target.categories)
    centre, scale = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0)
    T = np.eye(classes)[y] if classes else y[:, None]
    response = Response((X - centre) / scale, T)
    parents = np.arange(np.clip(_PER_ROW * len(data.y), _FEWEST, _MOST)) % len(y)
    inputs = _inputs(X, T if classes else np.ones_like(T), parents, rng)
    Z = np.ones((len(inputs), 1 + len(centre)))  # filled in place: these two are most of a process's memory
    np.divide(np.subtract(inputs, centre, out=Z[:, 1:]), scale, out=Z[:, 1:])
    fitted = response(Z[:, 1:])
    if classes:
        chances = calibrated(T - response.misses, T)(fitted).T.copy()
        outcomes = np.repeat(np.arange(classes)[:, None], len(Z), axis=1)
    else:
        # A row keeps its parent's size of error, so heavy tails and uneven noise carry over.
        outcomes = fitted.T + np.array([[-1], [1]]) * response.misses[parents, 0]
        chances = np.full(outcomes.shape, 0.5)
    misses = response.misses[np.argsort(source)]
    return Pool(inputs, Z, outcomes, chances, classes, response.is_linear, misses)


def _inputs(
    X: np.ndarray, indicators: np.ndarray, parents: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The parents' inputs, blurred about each class's own mean, or else the classes would blend."""
    smooth = np.array([len(np.unique(column)) > 10 for column in X.T])
    if not smooth.any():
        return X[parents]
    means = indicators @ np.linalg.lstsq(indicators, X[:, smooth])[0]
    blurred = _blurred(X[:, smooth] - means, parents, rng)
    blurred += means[parents]
    inputs = X[parents]
    inputs[:, smooth] = np.clip(blurred, X[:, smooth].min(axis=0), X[:, smooth].max(axis=0), out=blurred)
    return inputs


def _blurred(centred: np.ndarray, parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The smoothed bootstrap: (z + h·ε)/√(1 + h²) with ε ~ N(0, Cov z), which keeps the covariance.

    Bare copies would put the same inputs in design sets and test sets. h is Silverman's, up to ½.
    """
    n, p = centred.shape
    h = min((4 / ((p + 2) * n)) ** (1 / (p + 4)), 0.5)
    root = np.linalg.qr(centred / np.sqrt(n), mode="r")
    blurred = rng.normal(scale=h, size=(len(parents), len(root))) @ root
    blurred += centred[parents]
    blurred /= np.sqrt(1 + h * h)
    return blurred
