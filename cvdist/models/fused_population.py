"""The fused form of `population`'s own learner: many replications, as stacked solves."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cvdist.learners.penalty import decide, penalty_matrix, signed_codes
from cvdist.metrics.base import RowMetric
from cvdist.schemes.splitting import Splitting
from cvdist.sources.population.pool import Pool
from cvdist.sources.population.source import probe_count


class Stack:
    """Some replications, whose splits are solved on the whole sample's Gram matrix less the test rows'.

    Arrays are (replication, candidate, …). `rows` and `fresh` are each replication's rows of the pool.
    """

    def __init__(
        self,
        pool: Pool,
        loss: RowMetric,
        alphas: Sequence[float],
        rows: np.ndarray,
        y: np.ndarray,
        fresh: np.ndarray,
        risk_rows: int,
    ) -> None:
        self.pool = pool
        self.loss = loss
        self.risk_rows = risk_rows
        self.y = y[:, None]
        self.Z = pool.Z[rows][:, None]
        self.fresh = fresh[:, None, :risk_rows]
        self.fresh_Z = pool.Z[self.fresh]
        self.T = signed_codes(self.y, pool.classes)
        self.penalties = np.multiply.outer(alphas, penalty_matrix(pool.Z.shape[1]))
        self.gram, self.cross = self._sums(slice(None))
        self.weights = self._solve(self.gram, self.cross)

    def refit_risk(self) -> np.ndarray:
        return self._risk(_scores(self.weights, self.pool.Z), slice(None))

    def score(self, splitting: Splitting, splits: Iterator[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """Return the estimate and the risk. `splits` is read only where they are not plain ranges of rows."""
        if splitting.gap or splitting.kind in ("random", "subsets"):
            return np.mean([self._any_split(*split) for split in splits], axis=0)
        if splitting.kind == "folds" and splitting.size == splitting.n:
            return self._leave_one_out(splitting.splits)
        return np.mean([self._range_split(splitting, j) for j in range(splitting.splits)], axis=0)

    def _any_split(self, training: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        Z, tested = (np.take_along_axis(self.Z, rows[:, None, :, None], axis=2) for rows in (training, test))
        weights = self._solve(Z.mT @ Z, np.take_along_axis(self.T, training[:, None, None], axis=3) @ Z)
        losses = self._losses(_scores(weights, tested), np.take_along_axis(self.y, test[:, None], axis=2))
        return losses.mean(axis=-1), self._probed_risk(weights, self.y.shape[-1] - training.shape[1])

    def _range_split(self, splitting: Any, j: int) -> tuple[np.ndarray, np.ndarray]:
        a, b, _, _ = splitting.bounds(j)
        gram, cross = self._sums(slice(a, b))
        if splitting.kind == "inverted":
            weights = self._solve(gram, cross)
            losses = np.delete(self._losses(_scores(weights, self.Z), self.y), slice(a, b), axis=-1)
        else:
            weights = self._solve(self.gram - gram, self.cross - cross)
            losses = self._losses(_scores(weights, self.Z[..., a:b, :]), self.y[..., a:b])
        return losses.mean(axis=-1), self._probed_risk(weights, losses.shape[-1])

    def _probed_risk(self, weights: np.ndarray, left_out: int) -> np.ndarray:
        count = probe_count(left_out, self.risk_rows)
        return self._risk(_scores(weights, self.fresh_Z[..., :count, :]), self.fresh[..., :count])

    def _leave_one_out(self, splits: int) -> np.ndarray:
        """Score leave-one-out from the fit to all rows.

        Without row i the weights fall by A⁻¹zᵢ eᵢ/(1 − hᵢ), for residual e and leverage h = z′A⁻¹z.
        """
        Z = self.Z[..., :splits, :]
        T = self.T[..., :splits]
        count = probe_count(1, self.risk_rows)
        pulls = Z @ np.linalg.inv(self.gram + self.penalties)
        misses = (T - _scores(self.weights, Z)) / (1 - np.einsum("...ij,...ij->...i", pulls, Z))[..., None, :]
        estimate = self._losses(T - misses, self.y[..., :splits]).mean(axis=-1)
        fresh = self.fresh_Z[..., :count, :]
        whole = _scores(self.weights, fresh)
        reach = fresh @ pulls.mT
        risks = [
            self._risk(whole[..., [j]] - misses * reach[..., [j], :], self.fresh[..., [j]])
            for j in range(count)
        ]
        return np.array([estimate, np.mean(risks, axis=0)])

    def _sums(self, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        Z = self.Z[..., rows, :]
        return Z.mT @ Z, self.T[..., rows] @ Z

    def _solve(self, gram: np.ndarray, cross: np.ndarray) -> np.ndarray:
        return np.linalg.solve(gram + self.penalties, cross.mT).mT

    def _losses(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.loss.at_rows(decide(scores, self.pool.classes), y)

    def _risk(self, scores: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        predicted = decide(scores, self.pool.classes)
        return self.pool.expected(lambda y: self.loss.at_rows(predicted, y), rows)


def _scores(weights: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """weights · Z′, with one product for all of a replication's candidates."""
    replications, candidates, outputs, size = weights.shape
    flat = weights.reshape(replications, 1, candidates * outputs, size) @ Z.mT
    return flat.reshape(replications, candidates, outputs, Z.shape[-2])
