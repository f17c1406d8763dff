"""The population's own learner: ridge regression with a free intercept, for classes on their ±1 codes."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cvdist.losses import Loss, prediction_losses
from cvdist.models.population.pool import Pool
from cvdist.schemes.splitting import Splitting

PROBES = 1000


def probes(left_out: Any, most: int) -> Any:
    """On how many fresh inputs to measure the risk of a fit that left out this many rows."""
    return np.minimum(4 * left_out + 4, most)


def codes(y: np.ndarray, classes: int) -> np.ndarray:
    """What is regressed on the inputs: (…, output, row). Two classes need only one output."""
    if not classes:
        return y[..., None, :]
    return np.where(y[..., None, :] == np.arange(classes == 2, classes)[:, None], 1.0, -1.0)


def decide(scores: np.ndarray, classes: int) -> np.ndarray:
    """From scores (…, output, row) to predictions (…, row)."""
    if classes > 2:
        return scores.argmax(axis=-2)
    return scores[..., 0, :] > 0 if classes else scores[..., 0, :]


def penalty(size: int) -> np.ndarray:
    return np.diag(np.arange(size) > 0).astype(float)


class Weights(NamedTuple):
    """One fit, with the methods of an estimator."""

    weights: np.ndarray  # (output, input)
    classes_: np.ndarray

    def predict(self, Z: np.ndarray) -> np.ndarray:
        return decide(self.weights @ Z.T, len(self.classes_)) * 1

    def decision_function(self, Z: np.ndarray) -> np.ndarray:
        return Z @ self.weights[0]


class Stack:
    """The fast path: many replications, as stacked solves on downdated Gram matrices.

    Arrays are (replication, candidate, …). `rows` and `fresh` are each replication's rows of the pool.
    """

    def __init__(
        self,
        pool: Pool,
        loss: Loss,
        alphas: Sequence[float],
        rows: np.ndarray,
        y: np.ndarray,
        fresh: np.ndarray,
        risk_rows: int,
    ) -> None:
        self.risk_rows, fresh = risk_rows, fresh[:, :risk_rows]
        self.pool, self.loss, self.y, self.fresh = pool, loss, y[:, None], fresh[:, None]
        self.Z, self.fresh_Z = pool.Z[rows][:, None], pool.Z[self.fresh]
        self.T = codes(self.y, pool.classes)
        self.penalties = np.multiply.outer(alphas, penalty(pool.Z.shape[1]))
        self.gram, self.cross = self._sums(slice(None))
        self.weights = self._solve(self.gram, self.cross)

    def refit_risk(self) -> np.ndarray:
        return self._risk(_scores(self.weights, self.pool.Z), slice(None))

    def score(self, splitting: Splitting, splits: Iterator[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """The estimate and the risk. `splits` is read only where the splits are not plain ranges of rows."""
        if splitting.gap or splitting.kind in ("random", "subsets"):
            return np.mean([self._any_split(*split) for split in splits], axis=0)
        if splitting.kind == "folds" and splitting.size == splitting.n:
            return self._leave_one_out(splitting.splits)
        return np.mean([self._range_split(splitting, j) for j in range(splitting.splits)], axis=0)

    def _any_split(self, design: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        Z, tested = (np.take_along_axis(self.Z, rows[:, None, :, None], axis=2) for rows in (design, test))
        weights = self._solve(Z.mT @ Z, np.take_along_axis(self.T, design[:, None, None], axis=3) @ Z)
        losses = self._losses(_scores(weights, tested), np.take_along_axis(self.y, test[:, None], axis=2))
        return losses.mean(axis=-1), self._probed_risk(weights, self.y.shape[-1] - design.shape[1])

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
        count = probes(left_out, self.risk_rows)
        return self._risk(_scores(weights, self.fresh_Z[..., :count, :]), self.fresh[..., :count])

    def _leave_one_out(self, splits: int) -> np.ndarray:
        """Without row i the weights fall by A⁻¹zᵢ eᵢ/(1 − hᵢ), for residual e and leverage h = z′A⁻¹z."""
        Z, T, count = self.Z[..., :splits, :], self.T[..., :splits], probes(1, self.risk_rows)
        pulls = Z @ np.linalg.inv(self.gram + self.penalties)
        misses = (T - _scores(self.weights, Z)) / (1 - np.einsum("...ij,...ij->...i", pulls, Z))[..., None, :]
        estimate = self._losses(T - misses, self.y[..., :splits]).mean(axis=-1)
        fresh = self.fresh_Z[..., :count, :]
        whole, reach = _scores(self.weights, fresh), fresh @ pulls.mT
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
        return prediction_losses(self.loss, decide(scores, self.pool.classes), y)

    def _risk(self, scores: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        predicted = decide(scores, self.pool.classes)
        return self.pool.expected(lambda y: prediction_losses(self.loss, predicted, y), rows)


def _scores(weights: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """weights · Z′, with one product for all of a replication's candidates."""
    replications, candidates, outputs, size = weights.shape
    flat = weights.reshape(replications, 1, candidates * outputs, size) @ Z.mT
    return flat.reshape(replications, candidates, outputs, Z.shape[-2])
