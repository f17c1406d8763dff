"""A large, finite population that resembles a table, and whose truth is known."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from cvdist.sources.population.groups import Grouping, group_means, likeness, outcomes_at, share_for
from cvdist.sources.population.response import Response, calibrated
from cvdist.tables.dataset import Dataset
from cvdist.truths.base import InputTable

_SOURCE_ROWS = 5000  # more would hardly change the response, and every worker fits it
_FEWEST = 4000
_MOST = 200_000
_PER_ROW = 20  # rows of the pool for each of the table's
_KEPT_BYTES = 100_000_000
_POOLS: dict[tuple[str, int], "Pool"] = {}


@dataclass(frozen=True)
class Pool:
    """At the inputs X[i], the target is outcomes[k, i] with probability probabilities[k, i]."""

    X: np.ndarray
    Z: np.ndarray  # a column of ones, then X standardized
    outcomes: np.ndarray
    probabilities: np.ndarray
    classes: int  # 0 for regression
    is_linear: bool
    misses: np.ndarray  # the response's errors (row, output) without the row's group, in the table's order
    grouping: Grouping | None
    likeness: float  # of the errors within the table's groups
    parents: np.ndarray  # the row of the table that each row was made from

    # These are kept here, since a model is built anew for each block.
    @functools.cached_property
    def as_read(self) -> InputTable:
        return InputTable(self.X)

    @functools.cached_property
    def standardized(self) -> InputTable:
        return InputTable(self.Z)

    def draw(self, rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
        """n independent rows of the pool, and a fresh target for each."""
        rows = rng.integers(len(self.X), size=n)
        return rows, self.targets(rows, rng.random(n))

    def targets(self, rows: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        return self.outcomes[outcomes_at(uniforms, self.probabilities[:, rows]), rows]

    def expected(self, loss: Callable[[np.ndarray], np.ndarray], rows: np.ndarray | slice) -> np.ndarray:
        """The mean over `rows` (the last axis) of the expected loss(y)."""
        pairs = zip(self.probabilities[:, rows], self.outcomes[:, rows], strict=True)
        return np.mean(sum(chance * loss(outcome) for chance, outcome in pairs), axis=-1)


class _Source(NamedTuple):
    """The rows of the table that a pool is made from, in the order in which it repeats them."""

    rows: np.ndarray
    groups: np.ndarray | None  # numbered in that order
    fitted: np.ndarray  # the positions of those that the response is fitted to


def pool_of(data: Dataset, half: int = 0) -> Pool:
    """Return a table's pool. Recent ones are kept, since a model is built anew for each block."""
    key = (data.digest, half)
    pool = _POOLS.get(key)
    if pool is None:
        while sum(3 * each.Z.nbytes for each in list(_POOLS.values())) > _KEPT_BYTES:
            _POOLS.pop(next(iter(_POOLS)), None)
        with threadpool_limits(1):  # so that every process gets the same bits
            pool = _POOLS[key] = _make_pool(data, _half(data, half), np.random.default_rng(half))
    return pool


def _half(data: Dataset, half: int) -> np.ndarray:
    """Pick half of the table.

    Halves 1 and 2 divide the rows or groups at random, 3 and 4 do so anew, and so on. 0 is the whole.
    """
    if not half:
        return np.arange(len(data.y))
    units = np.arange(len(data.y)) if data.groups is None else data.groups
    turns = np.random.default_rng([1, (half + 1) // 2]).permutation(units.max() + 1)
    return np.flatnonzero(turns[units] % 2 == half % 2)


def _source(data: Dataset, rows: np.ndarray, rng: np.random.Generator) -> _Source:
    rows = rows[rng.permutation(len(rows))]
    if data.groups is None:
        return _Source(rows[:_SOURCE_ROWS], None, np.arange(min(len(rows), _SOURCE_ROWS)))
    turns = rng.permutation(data.groups.max() + 1)[data.groups[rows]]
    groups = np.unique(np.sort(turns), return_inverse=True)[1]
    places = np.arange(len(rows)) - np.searchsorted(groups, groups)
    fitted = np.flatnonzero(places < _SOURCE_ROWS // min(groups[-1] + 1, 25))[:_SOURCE_ROWS]
    return _Source(rows[np.argsort(turns, kind="stable")], groups, rng.permutation(fitted))


def _make_pool(data: Dataset, rows: np.ndarray, rng: np.random.Generator) -> Pool:
    source = _source(data, rows, rng)
    X = data.X[source.rows]
    y = data.y[source.rows]
    classes = len(data.target.categories)
    centre = X.mean(axis=0)
    scale = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0)
    T = np.eye(classes)[y] if classes else y[:, None]
    response, misses = _response((X - centre) / scale, T, source)
    size = np.clip(_PER_ROW * len(rows), _FEWEST, _MOST)
    parents = np.arange(size if source.groups is None else size // len(y) * len(y)) % len(y)
    inputs = _inputs(
        X, T if classes and source.groups is None else np.ones((len(y), 1)), parents, source, rng
    )
    Z = np.ones((len(inputs), 1 + len(centre)))  # filled in place: these two are most of a process's memory
    np.divide(np.subtract(inputs, centre, out=Z[:, 1:]), scale, out=Z[:, 1:])
    fitted = response(Z[:, 1:])
    if classes:
        calibration = calibrated(T - misses, T)
        probabilities = calibration(fitted).T.copy()
        outcomes = np.repeat(np.arange(classes)[:, None], len(Z), axis=1)
    else:
        # A row keeps its parent's size of error, so heavy tails and uneven noise carry over.
        outcomes = fitted.T + np.array([[-1], [1]]) * misses[parents, 0]
        probabilities = np.full(outcomes.shape, 0.5)
    grouping = None
    alike = 0.0
    if source.groups is not None:
        groups = _pool_groups(source.groups, parents)
        alike = likeness(source.groups, T - calibration(T - misses) if classes else misses)
        # With one sign for all of a group's errors, they are just as alike as their parents'.
        share = share_for(alike, groups, probabilities) if classes else 1.0
        grouping = Grouping(np.searchsorted(groups, np.arange(groups[-1] + 2)), share)
    misses = misses[np.argsort(source.rows)]
    return Pool(
        inputs,
        Z,
        outcomes,
        probabilities,
        classes,
        response.is_linear,
        misses,
        grouping,
        alike,
        source.rows[parents],
    )


def _response(Z: np.ndarray, T: np.ndarray, source: _Source) -> tuple[Response, np.ndarray]:
    """Fit the response, and find its error on each row as if it had not seen the row or its group."""
    if source.groups is None:
        response = Response(Z, T)
        return response, response.misses
    response = Response(Z[source.fitted], T[source.fitted], source.groups[source.fitted])
    misses = T - response(Z)
    misses[source.fitted] = response.misses
    return response, misses


def _pool_groups(groups: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Number the pool's groups. Each copy of one of the table's groups is a group of its own."""
    return groups[parents] + (groups[-1] + 1) * (np.arange(len(parents)) // len(groups))


def _inputs(
    X: np.ndarray, indicators: np.ndarray, parents: np.ndarray, source: _Source, rng: np.random.Generator
) -> np.ndarray:
    """The parents' inputs, blurred about each class's own mean, or else the classes would blend."""
    smooth = np.array([len(np.unique(column)) > 10 for column in X.T])
    if not smooth.any():
        return X[parents]
    means = indicators @ np.linalg.lstsq(indicators, X[:, smooth])[0]
    blurred = _blurred(X[:, smooth] - means, parents, source.groups, rng)
    blurred += means[parents]
    inputs = X[parents]
    inputs[:, smooth] = np.clip(blurred, X[:, smooth].min(axis=0), X[:, smooth].max(axis=0), out=blurred)
    return inputs


def _blurred(
    centred: np.ndarray, parents: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """The smoothed bootstrap: (z + h·ε)/√(1 + h²) with ε ~ N(0, Cov z), which keeps the covariance.

    Bare copies would put the same inputs in training sets and test sets. h is Silverman's, up to ½. A group's
    rows share the part of ε that lies between groups, and so stay as alike as they were.
    """
    n, p = centred.shape
    h = min((4 / ((p + 2) * (n if groups is None else groups[-1] + 1))) ** (1 / (p + 4)), 0.5)

    def noise(part: np.ndarray, count: int) -> np.ndarray:
        root = np.linalg.qr(part / np.sqrt(n), mode="r")
        return rng.normal(scale=h, size=(count, len(root))) @ root

    if groups is None:
        blurred = noise(centred, len(parents))
    else:
        between = group_means(groups, centred)[groups]
        copies = _pool_groups(groups, parents)
        blurred = noise(centred - between, len(parents))
        blurred += noise(between, copies[-1] + 1)[copies]
    blurred += centred[parents]
    blurred /= np.sqrt(1 + h * h)
    return blurred
