"""The candidates of `linear`: ridge regression on subsets of the inputs."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from cvdist.checks import positive, whole
from cvdist.errors import InputError, unknown
from cvdist.learners.base import Learner
from cvdist.learners.registry import learners_of
from cvdist.learners.subsets import Subset
from cvdist.metrics.errors import SquaredError
from cvdist.models.batch import Batch, Scores, joined, parts
from cvdist.models.fused_ridge import Quadratic, score_ridge
from cvdist.models.model import Model
from cvdist.models.preset import Preset, is_number, position_of
from cvdist.sources.base import RowOrder
from cvdist.sources.linear import Linear

_BATCH_VALUES = 1 << 22


class SubsetPreset(Preset[Linear]):
    """Least squares or ridge regression on some of the inputs.

    Parameters
    ----------
    kappa
        The ridge penalty of sizes and subsets. 0 is least squares.
    risk_rows
        Fresh rows for a truth that has no closed form: by default, 100 for each row of the sample and at
        least 10,000. If it is set, every estimator's truth is taken on them.
    candidates
        Sizes such as 2, subsets such as ["x1", "x3"], "nested", "subsets", or scikit-learn estimators.
        By default, least squares on all inputs.
    """

    def __init__(self, kappa: float = 0.0, **shared: Any) -> None:
        super().__init__(**shared)
        self.kappa = positive("kappa", kappa, or_zero=True)

    def is_own(self, entry: object) -> bool:
        if isinstance(entry, str):  # a word in lower case, or an input's name, is no estimator
            return bool(re.fullmatch(r"[^A-Z(]*|[A-Z][a-z]?\d*", entry.strip()))
        return is_number(entry) or isinstance(entry, list | tuple)

    def own_learners(self, entry: Any, source: Linear) -> Iterator[Learner]:
        inputs = len(source.names)
        subset = functools.partial(self._subset, source)
        if entry == "nested":
            yield from (subset(range(size)) for size in range(inputs + 1))
        elif entry == "subsets":
            for size in range(inputs + 1):
                yield from map(subset, itertools.combinations(range(inputs), size))
        elif isinstance(entry, list | tuple):
            yield subset(_position(source.names, name) for name in entry)
        elif entry in source.names:
            raise InputError(f'a subset is a list of its own: write candidates = [["{entry}"], …].')
        elif isinstance(entry, str):
            yield from learners_of([entry])
        else:
            yield subset(range(whole("a candidate's number of inputs", entry, 0, inputs)))

    def default_candidates(self, source: Linear) -> Sequence[Any]:
        return source.default_candidates() if source.task.classifies else [len(source.names)]

    def add_knowledge(self, model: Model, source: Linear) -> None:
        true = self._subset(source, np.flatnonzero(source.weights).tolist())
        model.true_index = lambda: position_of(true.label, model.learners)
        for learner in model.learners:
            if self.risk_rows and not isinstance(learner, Subset):
                learner.is_linear = False  # so that no closed form serves it
        subsets = [each.columns for each in model.learners if self._is_alike(each, true)]  # type: ignore[attr-defined]
        is_known = source.random.are_normal and isinstance(model.loss, SquaredError)
        if is_known and len(subsets) == len(model.learners):
            risk = _quadratic(source)
            model.best_risks = lambda: [risk.best(columns) for columns in subsets]
            if source.row_order is not RowOrder.BY_GROUP:
                model.fused = functools.partial(_score, source, subsets, self.kappa, risk)

    def _subset(self, source: Linear, positions: Iterable[int]) -> Subset:
        inputs = sorted(set(positions))
        label = " + ".join(source.names[j] for j in inputs) or "no input"
        return Subset(label, inputs, source.has_intercept, self.kappa)

    @staticmethod
    def _is_alike(learner: Learner, own: Subset) -> bool:
        """Tell whether a learner differs from one of this preset's only in its inputs."""
        return isinstance(learner, Subset) and (learner.intercept, learner.kappa) == (
            own.intercept,
            own.kappa,
        )


def _position(names: Sequence[str], name: object) -> int:
    if str(name) in names:
        return names.index(str(name))
    folded = [each.strip().casefold() for each in names]
    if str(name).strip().casefold() in folded:
        return folded.index(str(name).strip().casefold())
    raise InputError(unknown("input", name, names))


def _quadratic(source: Linear) -> Quadratic:
    """Return the squared-error risk as a function of the weights, with any intercept first."""
    if source.design:
        X = _with_ones(source, source.design.X)
        curvature = X.T @ X / len(X)
    else:
        curvature = np.eye(len(source.weights) + source.has_intercept)
        first = int(source.has_intercept)
        curvature[first:, first:] = source.random.covariance()
    centre = np.append(source.intercept, source.weights) if source.has_intercept else source.weights
    return Quadratic(source.sigma * source.sigma, centre, curvature)


def _with_ones(source: Linear, X: np.ndarray) -> np.ndarray:
    return np.concatenate((np.ones((*X.shape[:-1], 1)), X), axis=-1) if source.has_intercept else X


def _score(
    source: Linear, subsets: Sequence[Sequence[int]], kappa: float, risk: Quadratic, batch: Batch
) -> Scores:
    scores = []
    for part in parts(batch, _BATCH_VALUES // (batch.n * len(risk.centre))):
        drawn = source.draw_many(part.keys("data"), part.n)
        X = _with_ones(source, part.shuffled(drawn.X))
        scores.append(score_ridge(part, X, part.shuffled(drawn.y), subsets, kappa, risk))
    return joined(scores)
