"""The fused form of ridge regression on subsets of the columns, with its exact squared-error risk."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cvdist.kernels.random import permutations
from cvdist.kernels.ridge.scores import Chain, SplitPlan, sum_scores
from cvdist.learners.compiled.subsets import fit_by_singular_values
from cvdist.models.batch import Batch, Scores
from cvdist.schemes.splitting import Splitting
from cvdist.schemes.table import split_table


class Quadratic(NamedTuple):
    """The risk floor + (w − centre)′ curvature (w − centre)."""

    floor: float
    centre: np.ndarray
    curvature: np.ndarray
    root: np.ndarray | None = None  # root′root = curvature. Where it is known, it halves the digits lost.

    def risk(self, w: np.ndarray) -> float:
        error = w - self.centre
        if self.root is None:
            return float(self.floor + error @ self.curvature @ error)
        return float(self.floor + np.sum((self.root @ error) ** 2))

    def best(self, columns: Sequence[int]) -> float:
        """The lowest risk of any w that is 0 outside `columns`."""
        return self.risk(_best_weights(self.square_root(), self.centre, list(columns)))

    def square_root(self) -> np.ndarray:
        """The curvature may be singular, which rules out Cholesky's method."""
        if self.root is not None:
            return self.root
        scale = _scale(self.curvature.diagonal())
        values, vectors = np.linalg.eigh(self.curvature / np.outer(scale, scale))
        values[values < values.max(initial=0) * len(values) * np.finfo(float).eps] = 0
        return np.sqrt(values)[:, None] * vectors.T * np.sqrt(self.curvature.diagonal())


def _best_weights(root: np.ndarray, centre: np.ndarray, columns: list[int]) -> np.ndarray:
    """The centre on `columns`, plus what they can make up for of the rest."""
    scale = _scale((root[:, columns] ** 2).sum(axis=0))
    weights = np.zeros(len(centre))
    weights[columns] = centre[columns]
    weights[columns] += np.linalg.lstsq(root[:, columns] / scale, root @ (centre - weights), 1e-10)[0] / scale
    return weights


def _scale(squares: np.ndarray) -> np.ndarray:
    """Return each column's size. Dividing by it keeps a column's units from deciding the rank."""
    return np.sqrt(np.where(squares > 0, squares, 1.0))


def score_ridge(
    batch: Batch,
    X: np.ndarray,
    y: np.ndarray,
    subsets: Sequence[Sequence[int]],
    kappa: float,
    risk: Quadratic,
) -> Scores:
    """A candidate is a subset of the columns. X is (replication, n, p) and y (replication, n), as split."""
    X = np.asarray(X, np.float64)
    y = np.asarray(y, np.float64)
    if X.ndim != 3 or not X.shape[:2] == y.shape == (len(batch), batch.n):  # the kernel checks no bounds
        raise ValueError(f"X {X.shape} and y {y.shape} are not {len(batch)} replications of {batch.n} rows.")
    plan = _plan(batch.splittings)
    keys = batch.keys("splits")
    root = risk.square_root()
    splits = np.append(batch.table.splits, 1)[:, None]
    estimate, risks = np.empty((2, len(subsets), plan.splittings, len(batch)))
    for members, columns in _nested(subsets):
        best = _best_weights(root, risk.centre, columns)
        sizes = np.array([len(subsets[c]) for c in members])
        T = np.asarray(np.linalg.qr(root[:, columns], mode="r"))
        chain = Chain(np.arange(X.shape[2])[columns], sizes, best[columns], T)
        sums, left_out = sum_scores(X, y, chain, kappa, plan, keys)
        for s, replications, training, test in _rows_of(left_out, plan, keys, batch.n):
            sums[:, :, s, replications] += _score_carefully(X, y, chain, kappa, replications, training, test)
        estimate[members] = sums[0] / splits
        risks[members] = risk.risk(best) + sums[1] / splits
    return Scores(estimate[:, :-1], risks[:, :-1], risks[:, -1])


def _nested(subsets: Sequence[Sequence[int]]) -> list[tuple[list[int], list[int]]]:
    """Group the candidates into chains, in which each has a longer prefix of the chain's columns."""
    chains: list[tuple[list[int], list[int]]] = []
    for c in sorted(range(len(subsets)), key=lambda c: len(subsets[c])):
        wanted = set(subsets[c])
        if len(wanted) < len(subsets[c]):
            raise ValueError(f"The subset {subsets[c]} repeats a column.")
        chain = next((chain for chain in chains if wanted.issuperset(chain[1])), None)
        if chain is None:
            chain = ([], [])
            chains.append(chain)
        chain[0].append(c)
        chain[1].extend(sorted(wanted.difference(chain[1])))
    return chains


@functools.lru_cache(maxsize=8)
def _plan(splittings: tuple[Splitting, ...]) -> SplitPlan:
    """The refit is one more splitting, whose one split tests on nothing."""
    table = split_table(splittings)
    n = splittings[0].n
    contiguous = np.vstack((table.contiguous, [len(splittings), 0, 0, 0, 0, 0]))
    return SplitPlan(
        len(splittings) + 1,
        _for_running_sums(contiguous, n),
        _tails(table.subsets, n),
        table.subset_orders,
        _for_running_sums(_tails(table.random, n), n),
        table.permutations,
    )


def _tails(tails: np.ndarray, n: int) -> np.ndarray:
    s, n_test = tails.T
    start = n - n_test
    stop = np.full_like(s, n)
    return _short_side(np.column_stack((s, np.zeros_like(s), start, stop, start, stop)), n)


def _short_side(splits: np.ndarray, n: int) -> np.ndarray:
    """Invert each split that tests on a long tail, so that its short training set is summed directly."""
    _, inverted, a, b, _, _ = splits.T
    long = (inverted == 0) & (b == n) & (2 * a < n)
    splits[long, 1:] = splits[long][:, [1, 1, 2, 1, 4]] + [1, 0, 0, 0, 0]
    return splits


def _for_running_sums(splits: np.ndarray, n: int) -> np.ndarray:
    """Sort the splits so that ranges that grow from one bound are together, and can share one sum."""
    _, inverted, a, b, c, d = _short_side(splits, n).T
    return splits[np.lexsort((np.where(inverted, d - c, b - a), np.where(inverted, c, b), inverted))]


def _rows_of(
    marked: np.ndarray, plan: SplitPlan, keys: np.ndarray, n: int
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """Yield the splitting, replications, training rows and test rows of (replication, split) pairs."""
    marked = marked[np.argsort(marked[:, 1], kind="stable")]
    numbers, firsts = np.unique(marked[:, 1], return_index=True)
    rows = np.arange(n if len(marked) else 0)
    for j, replications in zip(numbers, np.split(marked[:, 0], firsts)[1:], strict=True):
        past_contiguous = int(j) - len(plan.contiguous)
        if past_contiguous < 0:
            split = plan.contiguous[j]
            order = rows[None]
        elif past_contiguous < len(plan.subsets):
            split = plan.subsets[past_contiguous]
            order = plan.subset_orders[past_contiguous, None]
        else:
            permutation, place = divmod(past_contiguous - len(plan.subsets), len(plan.random))
            split = plan.random[place]
            order = permutations(keys[replications], permutation, n)
        s, inverted, a, b, c, d = split
        training = ((rows < c) | (rows >= d)) ^ bool(inverted)
        test = ((a <= rows) & (rows < b)) ^ bool(inverted)
        yield s, replications, order[:, training], order[:, test]


def _score_carefully(
    X: np.ndarray,
    y: np.ndarray,
    chain: Chain,
    kappa: float,
    replications: np.ndarray,
    training: np.ndarray,
    test: np.ndarray,
) -> np.ndarray:
    """Find one split's share of `sum_scores` by the plain fit. Its shape is (2, candidate, replication)."""
    each = replications[:, None]
    training_X, test_X = (np.take(X[each, rows], chain.columns, axis=2) for rows in (training, test))
    training_y, test_y = (np.ascontiguousarray(y[each, rows]) for rows in (training, test))
    scores = np.empty((2, len(chain.sizes), len(replications)))
    for c, size in enumerate(chain.sizes):
        w = np.zeros((len(replications), len(chain.columns), 1))
        w[:, :size, 0] = fit_by_singular_values(training_X[:, :, :size], training_y, kappa)
        errors = test_y - (np.ascontiguousarray(test_X) @ w)[:, :, 0]
        scores[0, c] = (errors**2).sum(axis=1) / max(test.shape[1], 1)
        scores[1, c] = ((chain.T @ (w - chain.centre[:, None]))[:, :, 0] ** 2).sum(axis=1)
    return scores
