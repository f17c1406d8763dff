"""The candidates of `population`: the penalties of a ridge learner."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from cvdist import streams
from cvdist.checks import positive
from cvdist.errors import InputError
from cvdist.learners.base import Learner
from cvdist.learners.penalty import Penalty
from cvdist.metrics.base import RowMetric
from cvdist.models.batch import Batch, Scores, joined, parts
from cvdist.models.fused_population import Stack
from cvdist.models.model import Model
from cvdist.models.preset import Preset, is_number
from cvdist.sources.base import RowOrder, Wanted
from cvdist.sources.population.source import PROBES, Population

_STACK_VALUES = 1 << 19


class PenaltyPreset(Preset[Population]):
    """Ridge regression on standardized inputs.

    Parameters
    ----------
    risk_rows
        The truth of each split's fit is measured on at most this many rows: by default, 1,000. That of the
        final model is exact.
    candidates
        Ridge penalties, or scikit-learn estimators. By default, the penalty 1.
    """

    own_classify = None
    risk_rows_range = (2, PROBES)

    def is_own(self, entry: object) -> bool:
        return is_number(entry)

    def own_learners(self, entry: float, source: Population) -> Iterator[Learner]:
        yield Penalty(positive("a penalty", entry))

    def default_candidates(self, source: Population) -> Sequence[float]:
        return [1.0]

    def wanted(self, classes: bool | None, learners: Sequence[Learner]) -> Wanted:
        if learners and any(map(is_number, self.candidates or ())):
            raise InputError('candidates mixes penalties with estimators. Write a penalty as "Ridge(1)".')
        return super().wanted(classes, learners)._replace(standardized=not learners)

    def add_knowledge(self, model: Model, source: Population) -> None:
        alphas = [learner.alpha for learner in model.learners if isinstance(learner, Penalty)]
        if alphas and isinstance(model.loss, RowMetric) and source.row_order is not RowOrder.BY_GROUP:
            model.fused = functools.partial(_score, source, model.loss, alphas, self.risk_rows or PROBES)


def _score(source: Population, loss: RowMetric, alphas: list[float], risk_rows: int, batch: Batch) -> Scores:
    pool = source.pool
    inputs = pool.Z.shape[1]
    values = len(pool.Z) * max(pool.classes - 1, 1) + (batch.n + inputs) * inputs
    scores = []
    for part in parts(batch, _STACK_VALUES // (len(alphas) * values)):
        drawn = [source.draw_rows(streams.generator(key), part.n) for key in part.keys("data")]
        rows, y, _, probes = (np.array(each) for each in zip(*drawn, strict=True))
        stack = Stack(pool, loss, alphas, part.shuffled(rows), part.shuffled(y), probes, risk_rows)
        found = np.array([stack.score(each, part.splits(s)) for s, each in enumerate(part.splittings)])
        estimate, risk = found.transpose(1, 3, 0, 2)
        scores.append(Scores(estimate, risk, stack.refit_risk().T))
    return joined(scores)
