"""A neural network that predicts the noisy Hénon map: the paper's third system."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cvdist import streams
from cvdist.errors import InputError
from cvdist.kernels.network.fit import MAX_STEPS, pack, squared_error, train
from cvdist.kernels.network.henon import observe, score_networks
from cvdist.models.checks import positive, whole
from cvdist.models.henon import network
from cvdist.models.protocol import RISK_ROWS, Batch, Scores, parts

_VARIANCE = 0.52  # of the map without noise
_NORMALS_AT_ONCE = 1 << 18

# The search for G*. Its decay only keeps the weights finite: G* belongs to the network, not to its training.
_SLIGHT_DECAY = 1e-3
_STARTS, _START_ROWS = 32, 10_000
_FINALISTS, _LARGE_ROWS, _LARGE_SAMPLES = 3, 100_000, 20


class Trained(NamedTuple):
    lags: int
    weights: np.ndarray


class Henon:
    """y = x + ε, where x(k) = 1 − 1.4 x(k−1)² + 0.3 x(k−2) and Var ε = noise · Var x.

    A candidate is the number of past values from which a network of `hidden` tanh units predicts y.

    Parameters
    ----------
    hidden
        Hidden units, from 1 to 50.
    decay
        The penalty on the squared weights, biases included.
    noise
        Var ε as a share of Var x.
    risk_rows
        Fresh rows on which each fit's risk is estimated.
    candidates
        Numbers of lags, from 1 to 20.
    """

    estimated = ("risk", "best_risk")
    iterative = True

    def __init__(
        self,
        hidden: int = 5,
        decay: float = 0.1,
        noise: float = 0.1,
        risk_rows: int = RISK_ROWS,
        candidates: Sequence[int] = (2,),
    ) -> None:
        self.hidden = whole("hidden", hidden, 1, 50)
        self.decay = positive("decay", decay, or_zero=True)
        self.noise = positive("noise", noise, or_zero=True)
        self.risk_rows = whole("risk_rows", risk_rows, 1, 1_000_000)
        if np.ndim(np.array(candidates, object)) != 1 or len(candidates) == 0:
            raise InputError(f"candidates must list numbers of lags, such as [1, 2, 3], not {candidates!r}.")
        self.candidates = [whole("A candidate (a number of lags)", lags, 1, 20) for lags in candidates]
        self._sigma, self._lags = math.sqrt(self.noise * _VARIANCE), max(self.candidates)

    def sample(self, rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
        """Column j of X is y, j + 1 steps earlier."""
        rows = _draw(rng, n, self._lags, self._sigma)
        return rows[:, 1:], rows[:, 0]

    def fit(self, X: np.ndarray, y: np.ndarray, candidate: int, rng: np.random.Generator) -> Trained:
        start = network.starting_weights(rng, candidate, self.hidden)
        return Trained(candidate, network.train(X[:, :candidate], y, start, self.decay))

    def loss(self, fitted: Trained, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (y - network.predict(fitted.weights, X[:, : fitted.lags])) ** 2

    def best_risk(self, candidate: int) -> float:
        return _best_risk(int(candidate), self.hidden, self._sigma)

    def score_batch(self, batch: Batch) -> Scores:
        lags, table, keys = np.array(self.candidates, np.int64), batch.table, batch.keys("splits")
        starts = network.START_SCALE * batch.normals("fit", network.weight_count(self._lags, self.hidden))
        data = batch.shuffled(np.stack(list(self._rows(batch, "data", batch.n))))
        estimate, risk = np.empty((2, lags.size, len(batch.splittings) + 1, len(batch)))
        for r, fresh in enumerate(self._rows(batch, "risk", self.risk_rows)):
            estimate[..., r], risk[..., r] = score_networks(
                data[r], fresh, lags, self.hidden, starts[r], self.decay, MAX_STEPS, table, keys[r]
            )
        return Scores(estimate[:, :-1], risk[:, :-1], risk[:, -1])

    def _rows(self, batch: Batch, purpose: streams.Purpose, n: int) -> Iterator[np.ndarray]:
        """What `sample` draws in each replication. A few are drawn at a time, to bound the memory."""
        for few in parts(batch, _NORMALS_AT_ONCE // n):
            for normals in few.normals(purpose, 1 + n + self._lags):
                yield observe(normals, self._sigma, n)


def _draw(rng: np.random.Generator, n: int, lags: int, sigma: float) -> np.ndarray:
    return observe(rng.standard_normal(1 + n + lags), sigma, n)


@functools.cache
def _best_risk(lags: int, hidden: int, sigma: float) -> float:
    """Fit from several starts, train the best few on a large sample, and score the winner on new ones."""
    fit_key, small_key, large_key, *test_keys = streams.keys(0, 0, range(3 + _LARGE_SAMPLES), "risk")

    def blocks(key: np.uint64, n: int) -> np.ndarray:
        return pack(_draw(streams.generator(key), n, lags, sigma), np.arange(n))

    rng = streams.generator(fit_key)
    small, large = blocks(small_key, _START_ROWS), blocks(large_key, _LARGE_ROWS)
    starts = (network.starting_weights(rng, lags, hidden) for _ in range(_STARTS))
    fits = (train(small, lags, start, _SLIGHT_DECAY, MAX_STEPS) for start in starts)
    large_error = functools.partial(squared_error, large, lags)
    finalists = sorted(fits, key=large_error)[:_FINALISTS]
    best = min(
        (train(large, lags, each, _SLIGHT_DECAY, MAX_STEPS // 4) for each in finalists), key=large_error
    )
    errors = [squared_error(blocks(key, _LARGE_ROWS), lags, best) for key in test_keys]
    return math.fsum(errors) / (_LARGE_SAMPLES * _LARGE_ROWS)
