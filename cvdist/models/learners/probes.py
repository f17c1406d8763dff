"""The rows on which a risk is taken, where it is not exact."""

from typing import NamedTuple

import numpy as np

from cvdist.kernels.learners.ranks import fill_wins
from cvdist.losses import Auc, ClassMetric, Loss, Metric
from cvdist.models.learners.outputs import Outputs
from cvdist.models.learners.sets import Sets, packed


class Probe(NamedTuple):
    """Row i has the target outcomes[k, i] with probability chances[k, i]. A class is given by its code."""

    rows: Sets
    outcomes: np.ndarray
    chances: np.ndarray | None = None  # None for one sure outcome
    noise: float = 0.0  # the deviation of normal noise about a regression's outcome
    drawn: bool = False  # as in `ClassMetric.weighted`

    def risks(self, outputs: Outputs, loss: Loss, metric: Metric | None) -> np.ndarray:
        """By (set, candidate)."""
        if metric:
            predicted = outputs.predicted(metric)
            flat, y = predicted.reshape(-1, *predicted.shape[2:]), self.outcomes[0]
            if self.chances is not None and isinstance(metric, ClassMetric):
                return metric.weighted(self.chances[:, None], flat, self.drawn).reshape(predicted.shape[:2])
            if isinstance(metric, Auc):
                return _auc_loss(flat, y).reshape(predicted.shape[:2])
            y = y if (classes := getattr(metric, "classes", None)) is None else classes[y]
            return metric.scores(y[None], flat[:, None], np.array([len(y)])).reshape(predicted.shape[:2])
        if self.chances is None and not len(outputs.classes):
            return outputs.errors(str(loss), self.outcomes[0], self.noise).mean(axis=-1)
        chances = np.ones((1, 1)) if self.chances is None else self.chances
        if len(outputs.classes):
            truth = [((self.outcomes == code) * chances).sum(axis=0) for code in outputs.classes]
            return outputs.losses(str(loss), truth).mean(axis=-1)
        pairs = zip(self.outcomes, chances, strict=True)
        return np.asarray(
            sum((outputs.errors(str(loss), y, self.noise) * each).mean(axis=-1) for y, each in pairs)
        )


def _auc_loss(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """As `Auc.scores`, by (fit,). Sorting values is many times quicker than sorting their positions."""
    low, high = (np.sort(np.compress(codes == code, scores, axis=1)) for code in (0, 1))
    fill_wins(low, high, wins := np.empty(len(scores)))
    return 1 - wins / (low.shape[1] * high.shape[1] or np.nan)


def rows_of(X: np.ndarray) -> Sets:
    """All the rows of X, as one set."""
    return Sets(packed(X[None]), X.shape[1], np.zeros(1, np.int64), np.arange(len(X))[None])
