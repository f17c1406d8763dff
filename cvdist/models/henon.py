"""The candidates of `henon`: neural networks on some lags, with their fused kernel and best risk."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cvdist import streams
from cvdist.checks import positive, whole
from cvdist.kernels.network.fit import MAX_STEPS, pack, squared_error, train
from cvdist.kernels.network.fused import score_final_networks, score_networks
from cvdist.kernels.network.henon import observe
from cvdist.learners.base import Learner
from cvdist.learners.compiled.network import START_SCALE, weight_count
from cvdist.learners.network import Network, starting_weights
from cvdist.metrics.errors import SquaredError
from cvdist.models.batch import Batch, SampledScores, Scores
from cvdist.models.model import Model
from cvdist.models.preset import Preset, is_number
from cvdist.sources.base import Wanted
from cvdist.sources.henon import Henon
from cvdist.truths.rows import MEAN_PARTS, FreshRows, Parts, share_count

# The search's decay only keeps the weights finite: the best risk is the network's, and not its training's.
_SLIGHT_DECAY = 1e-3
_STARTS = 32
_START_ROWS = 10_000
_FINALISTS = 3
_LARGE_ROWS = 100_000
_LARGE_SAMPLES = 20


class NetworkPreset(Preset[Henon]):
    """A network with one hidden layer.

    Parameters
    ----------
    hidden
        Hidden units, from 1 to 50.
    decay
        The penalty on the squared weights, biases included.
    candidates
        Numbers of lags, from 1 to 20, or scikit-learn estimators. By default, 2.
    """

    def __init__(self, hidden: int = 5, decay: float = 0.1, **shared: Any) -> None:
        super().__init__(**shared)
        self.hidden = whole("hidden", hidden, 1, 50)
        self.decay = positive("decay", decay, or_zero=True)
        numbers = filter(is_number, self.candidates or ())
        self.lags = [whole("A candidate (a number of lags)", each, 1, 20) for each in numbers]

    def is_own(self, entry: object) -> bool:
        return is_number(entry)

    def own_learners(self, entry: int, source: Henon) -> Iterator[Learner]:
        yield Network(int(entry), self.hidden, self.decay)

    def default_candidates(self, source: Henon) -> Sequence[int]:
        return [source.lags]

    def wanted(self, classes: bool | None, learners: Sequence[Learner]) -> Wanted:
        return Wanted(classes, lags=max(self.lags, default=0))

    def add_knowledge(self, model: Model, source: Henon) -> None:
        networks = [learner for learner in model.learners if isinstance(learner, Network)]
        model.iterative = bool(networks)
        if isinstance(model.loss, SquaredError) and len(networks) == len(model.learners):
            model.best_risks = lambda: [
                best_risk(each.inputs, self.hidden, source.sigma) for each in networks
            ]
            model.inexact = ["best_risk"]
            lags = np.array([each.inputs for each in networks], np.int64)
            model.fused = functools.partial(
                self._score, source, FreshRows(source.fresh_rows, self.risk_rows), lags
            )

    def _score(self, source: Henon, truth: FreshRows, lags: np.ndarray, batch: Batch) -> SampledScores:
        starts = START_SCALE * streams.normals(batch.keys("fit"), weight_count(source.lags, self.hidden))
        drawn = source.draw_many(batch.keys("data"), batch.n)
        data = batch.shuffled(np.dstack((drawn.y, drawn.X)))
        size = truth.rows_at(batch.n)
        shares = np.array([share_count(size, each.splits) for each in batch.splittings])
        parts = Parts.runs(size, MEAN_PARTS)
        edges = np.append(parts.starts, size)

        estimate, risk = np.empty((2, len(lags), len(batch.splittings), len(batch)))
        refit, variance = np.empty((2, len(lags), len(batch)))
        for r, (risk_key, split_key) in enumerate(zip(batch.keys("risk"), batch.keys("splits"), strict=True)):
            pieces = [source.rows(*piece) for piece in truth.streams(risk_key, size)]
            fresh = np.vstack(pieces) if len(pieces) > 1 else pieces[0]
            network = (lags, self.hidden, starts[r], self.decay, MAX_STEPS)
            estimate[..., r], risk[..., r] = score_networks(
                data[r], fresh, shares, *network, batch.table, split_key
            )
            by_part = score_final_networks(data[r], fresh, edges, *network)
            refit[:, r] = np.ascontiguousarray(by_part.T * parts.sizes).sum(axis=1) / size
            variance[:, r] = parts.variance(by_part)
        return SampledScores(Scores(estimate, risk, refit), variance)


@functools.cache
def best_risk(lags: int, hidden: int, sigma: float) -> float:
    """Fit from several starts, train the best few on a large sample, and score the winner on new ones."""
    fit_key, small_key, large_key, *test_keys = streams.keys(0, 0, range(3 + _LARGE_SAMPLES), "risk")

    def draw(key: np.uint64, n: int) -> np.ndarray:
        rows = observe(streams.generator(key).standard_normal(1 + n + lags), sigma, n)
        return pack(rows, np.arange(n))

    rng = streams.generator(fit_key)
    small = draw(small_key, _START_ROWS)
    large = draw(large_key, _LARGE_ROWS)
    large_error = functools.partial(squared_error, large, lags)

    starts = (starting_weights(rng, lags, hidden) for _ in range(_STARTS))
    fits = (train(small, lags, start, _SLIGHT_DECAY, MAX_STEPS) for start in starts)
    finalists = sorted(fits, key=large_error)[:_FINALISTS]
    refits = (train(large, lags, each, _SLIGHT_DECAY, MAX_STEPS // 4) for each in finalists)
    best = min(refits, key=large_error)
    errors = [squared_error(draw(key, _LARGE_ROWS), lags, best) for key in test_keys]
    return math.fsum(errors) / (_LARGE_SAMPLES * _LARGE_ROWS)
