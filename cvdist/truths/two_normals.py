"""The exact truth of a linear classifier on two classes with normal inputs. In each, its score is normal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr

from cvdist.metrics.base import Metric, RowMetric, WeightedMetric
from cvdist.metrics.probabilities import ProbabilityError
from cvdist.metrics.ranking import Auc
from cvdist.task import Prediction
from cvdist.truths.base import Fits, Question, Truth
from cvdist.truths.scores import CLIPPED, DENSITY_KNOTS, NO_SPREAD, SCORE_KNOTS

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(8)
_AT_ONCE = 512


class _Scores(NamedTuple):
    """The law of some fits' log odds, by (class, fit)."""

    means: np.ndarray
    spreads: np.ndarray


@dataclass(frozen=True)
class TwoNormalsTruth(Truth):
    shares: np.ndarray
    means: np.ndarray  # (class, input)
    roots: np.ndarray  # (class, input, input): the Cholesky factors of the covariances

    def serves(self, metric: Metric, is_linear: bool) -> bool:
        if not (is_linear and metric.takes_distribution and metric.is_smooth):
            return False
        if metric.needs is Prediction.SCORE:
            return isinstance(metric, Auc)
        return isinstance(metric, RowMetric | WeightedMetric) and not isinstance(metric, ProbabilityError)

    def risks(self, fits: Fits, metrics: Sequence[Metric], question: Question) -> np.ndarray:
        weights = fits.weights(self.means.shape[1])
        flat = weights.reshape(-1, weights.shape[-1])
        values = np.full((len(metrics), len(flat)), np.nan)
        sound = np.flatnonzero(np.isfinite(flat[:, -1]))
        for first in range(0, len(sound), _AT_ONCE):
            some = sound[first : first + _AT_ONCE]
            scores = self._scores(flat[some])
            values[:, some] = [self._of_scores(metric, scores) for metric in metrics]
        return values.reshape(1, len(metrics), *weights.shape[:-1])

    def _scores(self, fits: np.ndarray) -> _Scores:
        # Not matrix products, whose rounding can depend on a fit's place among the others.
        means = (self.means[:, None] * fits[:, :-1]).sum(axis=-1) + fits[:, -1]
        white = np.zeros((2, len(fits), self.means.shape[1]))  # (class, fit, independent normal)
        for j in range(self.means.shape[1]):
            white += fits[:, j, None] * self.roots[:, None, j]
        return _Scores(means, np.sqrt(np.square(white).sum(axis=-1)) + NO_SPREAD)

    def _of_scores(self, metric: Metric, scores: _Scores) -> np.ndarray:
        if isinstance(metric, Auc):
            return metric.of_auc(ndtr((scores.means[1] - scores.means[0]) / np.hypot(*scores.spreads)))
        if metric.needs is Prediction.CLASS or metric.cut is not None:
            return self._of_decisions(metric, scores)
        return self._integral(metric, scores)

    def _of_decisions(self, metric: Metric, scores: _Scores) -> np.ndarray:
        """Score two rows, which stand for all those on each side of the cut."""
        cut = 0.5 if metric.cut is None else metric.cut
        excess = (scores.means - logit(cut)) / scores.spreads
        sides = self.shares[:, None, None] * ndtr(excess[..., None] * [-1, 1])  # (class, fit, side)
        level = scores.means[0, :, None]
        is_constant = scores.spreads[0, :, None] == NO_SPREAD  # on the cut, the metric's own rule decides
        if metric.needs is Prediction.CLASS:
            return metric.weighted(np.where(is_constant, level > 0, [0.0, 1.0]), sides, False)
        predicted = np.where(is_constant, expit(level), [0.0, 1.0])
        return metric.weighted(np.array([1 - predicted, predicted]), sides, False)

    def _integral(self, metric: Metric, scores: _Scores) -> np.ndarray:
        """Score the nodes of a Gauss–Legendre rule for each class, as if they were rows."""
        means = scores.means[..., None]
        spreads = scores.spreads[..., None]
        knots = np.concatenate((DENSITY_KNOTS + 0 * means, (SCORE_KNOTS - means) / spreads), axis=-1)
        edges = np.sort(np.clip(knots, DENSITY_KNOTS[0], DENSITY_KNOTS[-1]))[..., None]
        halves = np.diff(edges, axis=-2) / 2
        z = (edges[..., :-1, :] + halves * (1 + _NODES)).reshape(
            *scores.means.shape, -1
        )  # (class, fit, node)
        masses = (halves * _NODE_WEIGHTS).reshape(z.shape) * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
        log_odds = np.hstack(list(np.clip(means + spreads * z, -CLIPPED, CLIPPED)))
        nothing = np.zeros_like(masses[0])
        by_class = np.array([np.hstack((masses[0], nothing)), np.hstack((nothing, masses[1]))])
        probabilities = expit(np.multiply.outer([-1, 1], log_odds))
        return metric.weighted(probabilities, self.shares[:, None, None] * by_class, False)
