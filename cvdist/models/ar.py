"""The candidates of `ar`: orders, fitted by ridge regression."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cvdist.checks import positive, whole
from cvdist.errors import InputError
from cvdist.learners.base import Learner
from cvdist.learners.subsets import Subset
from cvdist.metrics.errors import SquaredError
from cvdist.models.batch import Batch, Scores
from cvdist.models.fused_ridge import Quadratic, score_ridge
from cvdist.models.model import Model
from cvdist.models.preset import Preset, is_number, position_of
from cvdist.sources.ar import HIGHEST_ORDER, Autoregressive
from cvdist.sources.base import Wanted


class OrderPreset(Preset[Autoregressive]):
    """Ridge regression on the first lags.

    Parameters
    ----------
    kappa
        The ridge penalty. By default, 10⁻⁶ times the largest eigenvalue of the lags' covariance.
    candidates
        Orders from 0 to 100, or scikit-learn estimators. By default, the true order.
    """

    def __init__(self, kappa: float | None = None, **shared: Any) -> None:
        super().__init__(**shared)
        self.kappa = None if kappa is None else positive("kappa", kappa, or_zero=True)
        numbers = filter(is_number, self.candidates or ())
        self.orders = [whole("a candidate order", each, 0, HIGHEST_ORDER) for each in numbers]
        if len(set(self.orders)) < len(self.orders):
            raise InputError("candidates repeats an order. List each once.")

    def is_own(self, entry: object) -> bool:
        return is_number(entry)

    def own_learners(self, entry: int, source: Autoregressive) -> Iterator[Learner]:
        yield Subset(str(entry), range(entry), kappa=self._kappa(source))

    def default_candidates(self, source: Autoregressive) -> Sequence[int]:
        return [source.order]

    def wanted(self, classes: bool | None, learners: Sequence[Learner]) -> Wanted:
        return Wanted(classes, lags=max(self.orders, default=0))

    def add_knowledge(self, model: Model, source: Autoregressive) -> None:
        model.true_index = lambda: position_of(str(source.order), model.learners)
        orders = [int(learner.label) for learner in model.learners if learner.label.isdigit()]
        if isinstance(model.loss, SquaredError) and len(orders) == len(model.learners):
            model.best_risks = lambda: source.error_variances[np.minimum(orders, source.order)].tolist()
            model.fused = functools.partial(_score, source, orders, self._kappa(source))

    def _kappa(self, source: Autoregressive) -> float:
        if self.kappa is not None:
            return self.kappa
        true_lags = max(source.order, 1)
        return 1e-6 * float(np.linalg.norm(source.root[:true_lags, :true_lags], 2)) ** 2


def _score(source: Autoregressive, orders: Sequence[int], kappa: float, batch: Batch) -> Scores:
    drawn = source.draw_many(batch.keys("data"), batch.n)
    risk = Quadratic(source.sigma * source.sigma, source.weights, source.root.T @ source.root, source.root)
    subsets = [range(order) for order in orders]
    return score_ridge(batch, batch.shuffled(drawn.X), batch.shuffled(drawn.y), subsets, kappa, risk)
