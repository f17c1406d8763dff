"""The exact truth of a linear fit on normal inputs.

The fit's prediction and the signal, intercept + x′weights, are then jointly normal. Each family of metrics is
given what it reads of that law: moments, a table of decisions, or the nodes of a quadrature rule.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, ndtr

from cvdist.metrics.base import Metric, RowMetric, WeightedMetric
from cvdist.metrics.moments import MomentMetric, Moments
from cvdist.metrics.probabilities import ProbabilityError
from cvdist.metrics.ranking import Auc, AveragePrecision
from cvdist.task import Prediction
from cvdist.truths.base import Fits, Question, Truth
from cvdist.truths.scores import NO_SPREAD, Nodes, Noise, ScoreLaw


@dataclass(frozen=True)
class NormalTruth(Truth):
    """y is the signal plus noise or, for classes, whether that is positive.

    The noise is normal with the standard deviation `sigma` or, under the link "logit", standard logistic.
    """

    weights: np.ndarray
    intercept: float
    sigma: float
    whiten: Callable[[np.ndarray], np.ndarray]  # gives a linear function's weights on independent normals
    link: Literal["probit", "logit"] = "probit"

    def serves(self, metric: Metric, is_linear: bool) -> bool:
        if not (is_linear and metric.takes_distribution and metric.is_smooth):
            return False
        if metric.needs is Prediction.SCORE:
            return isinstance(metric, Auc | AveragePrecision)
        return isinstance(metric, RowMetric | WeightedMetric | MomentMetric)

    def risks(self, fits: Fits, metrics: Sequence[Metric], question: Question) -> np.ndarray:
        return self.of_weights(metrics, fits.weights(len(self.weights)))[None]

    def of_weights(self, metrics: Sequence[Metric], fits: np.ndarray) -> np.ndarray:
        """Score fits (…, input and intercept) by (metric, …). A classifier's give the log odds of class 1."""
        flat = fits.reshape(-1, fits.shape[-1])
        if metrics[0].task.classifies:
            values = _of_classifiers(metrics, self._score_law(flat))
        else:
            values = np.array([self._of_regressions(metric, flat) for metric in metrics])
        values[:, np.isnan(flat[:, -1])] = np.nan
        return values.reshape(len(metrics), *fits.shape[:-1])

    def _of_regressions(self, metric: Metric, fits: np.ndarray) -> np.ndarray:
        bias = fits[:, -1] - self.intercept
        variance = self.sigma**2 + np.square(self.whiten(fits[:, :-1] - self.weights)).sum(axis=-1)
        if isinstance(metric, RowMetric):  # of the error, which is normal
            return metric.over_noise(bias, np.zeros(1), np.sqrt(variance))
        assert isinstance(metric, MomentMetric)
        own = self.whiten(fits[:, :-1])
        true = self.whiten(self.weights)
        moments = Moments(
            mean_residual=-bias,
            mean_squared_error=variance + bias**2,
            target_variance=self.sigma**2 + np.square(true).sum(),
            prediction_variance=np.square(own).sum(axis=-1),
            covariance=(own * true).sum(axis=-1),
        )
        return metric.of_moments(moments)

    def _score_law(self, fits: np.ndarray) -> ScoreLaw:
        own = self.whiten(fits[:, :-1])
        true = self.whiten(self.weights)
        spread = np.sqrt(np.square(own).sum(axis=-1)) + NO_SPREAD
        loading = (own * true).sum(axis=-1) / spread
        noise = Noise.logistic() if self.link == "logit" else Noise.normal(self.sigma)
        return ScoreLaw(fits[:, -1], spread, loading, self.intercept, float(np.square(true).sum()), noise)


def _of_classifiers(metrics: Sequence[Metric], law: ScoreLaw) -> np.ndarray:
    values = np.full((len(metrics), len(law.mean)), np.nan)
    integrals = {}
    for position, metric in enumerate(metrics):
        if isinstance(metric, Auc):
            values[position] = metric.of_auc(law.auc())
        elif isinstance(metric, ProbabilityError) and law.noise.is_logistic:
            values[position] = law.logistic_probability_error()
        elif metric.needs is Prediction.CLASS or metric.cut is not None:
            values[position] = _of_decisions(metric, law)
        else:
            integrals[position] = metric
    for nodes in law.rules() if integrals else ():
        events = nodes.law.event_probability(nodes.z)
        by_class = nodes.weights * np.array([1 - events, events])
        odds = np.exp(nodes.scores)
        against = 1 / (1 + odds)
        probabilities = np.array([against, odds * against])
        for position, metric in integrals.items():
            values[position, nodes.fits] = _integral(metric, nodes, probabilities, by_class)
    return values


def _of_decisions(metric: Metric, law: ScoreLaw) -> np.ndarray:
    """Score two rows, which stand for all those on each side of the cut."""
    cut = 0.5 if metric.cut is None else metric.cut
    sides = law.sides(cut)
    predicted = np.tile([0.0, 1.0], (len(law.mean), 1))
    is_constant = law.spread == NO_SPREAD  # it may lie on the cut, where the metric's own rule decides
    if metric.needs is Prediction.CLASS:
        predicted[is_constant] = law.mean[is_constant, None] > 0
        return metric.weighted(predicted, sides, False)
    predicted[is_constant] = expit(law.mean[is_constant, None])
    return metric.weighted(np.array([1 - predicted, predicted]), sides, False)


def _integral(metric: Metric, nodes: Nodes, probabilities: np.ndarray, by_class: np.ndarray) -> np.ndarray:
    if isinstance(metric, ProbabilityError):
        return (nodes.weights * nodes.law.probability_error(nodes.z, nodes.scores)).sum(axis=-1)
    if isinstance(metric, AveragePrecision):
        events = nodes.law.events_above(nodes.z)
        if metric.event:
            precision = events / ndtr(-nodes.z)
        else:
            precision = 1 - (nodes.law.prevalence - events) / ndtr(nodes.z)
        weights = by_class[metric.event]
        return (weights * np.clip(precision, 0, 1)).sum(axis=-1) / weights.sum(axis=-1)
    return metric.weighted(probabilities, by_class, False)
