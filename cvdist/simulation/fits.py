"""Fits as a truth sees them: one that a learner made, or many that a kernel made."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cvdist.learners.base import Fit
from cvdist.learners.compiled.base import Affine
from cvdist.learners.compiled.outputs import CompiledFits
from cvdist.learners.compiled.sets import indices
from cvdist.metrics.base import Metric
from cvdist.task import Prediction
from cvdist.truths.base import Rows, take_rows

_VALUES_AT_ONCE = 1 << 21


def answers(fit: Fit, X: Any, y: Any, rows: np.ndarray, targets: np.ndarray, kind: Prediction) -> np.ndarray:
    """Ask a fit about some rows of X, paired with the rows `targets` of y. It is given copies, in pieces."""
    step = _VALUES_AT_ONCE // (X.shape[1] + 1) + 1
    if len(rows) > step:
        pieces = (slice(first, first + step) for first in range(0, len(rows), step))
        return np.concatenate([answers(fit, X, y, rows[at], targets[at], kind) for at in pieces], axis=-1)
    inputs = take_rows(X, rows)
    if kind is not Prediction.LOSS:
        return fit.predict(inputs, kind)
    outcomes = take_rows(y, targets)
    if hasattr(inputs, "iloc") and hasattr(outcomes, "iloc"):
        outcomes = outcomes.set_axis(inputs.index)  # or pandas would pair them anew
    return fit.answer(inputs, outcomes, kind)


class PlainFit(NamedTuple):
    """One candidate's fit to one set."""

    fit: Fit

    @property
    def candidates(self) -> int:
        return 1

    def only(self, sets: np.ndarray) -> "PlainFit":
        return self

    def predict(self, rows: Rows, kinds: Iterable[Prediction]) -> dict[Prediction, np.ndarray]:
        asked = (rows.table.X, rows.given_y, rows.index, np.arange(rows.size))
        return {kind: answers(self.fit, *asked, kind)[..., None, None, :] for kind in kinds}

    def weights(self, inputs: int) -> np.ndarray:
        return self.fit.weights(inputs)[None, None]

    def fitted(self) -> Any:
        return self.fit.fitted

    def score(self, metric: Metric, rows: Rows) -> float:
        predicted = self.predict(rows, [metric.needs])[metric.needs][..., 0, :]
        return float(metric.of_population(predicted, rows.targets_for(metric))[0])


class KernelFits(NamedTuple):
    """A kernel's fits, by (set, candidate). Where it is unsure of an answer, the plain learner gives it."""

    compiled: CompiledFits
    sets: np.ndarray  # their numbers in the request
    positions: Sequence[int]  # of the candidates among the model's
    plain_fit: Callable[[int, int], Fit | None]  # by those two. None is a failure.

    @property
    def candidates(self) -> int:
        return len(self.positions)

    def only(self, sets: np.ndarray) -> "KernelFits":
        if len(sets) == len(self.sets):
            return self
        return self._replace(compiled=self.compiled.only(sets), sets=self.sets[sets])

    def predict(self, rows: Rows, kinds: Iterable[Prediction]) -> dict[Prediction, np.ndarray]:
        asked = rows.table.packed._replace(rows=indices(rows.index)[None])
        by_kind = self.compiled.predict(asked, kinds)
        for s, c, fit in self.handed_over(by_kind, None):
            for kind, values in PlainFit(fit).predict(rows, by_kind).items():
                by_kind[kind][..., s, c, :] = values[..., 0, 0, :]
        return by_kind

    def weights(self, inputs: int) -> np.ndarray:
        weights = np.array(self.compiled.weights())
        for s, c, fit in self._plain_fits(np.isnan(weights[..., -1])):
            weights[s, c] = fit.weights(inputs)
        return weights

    def fitted(self) -> Any:
        raise TypeError("a kernel's fit is no object")

    def handed_over(
        self, by_kind: dict[Prediction, np.ndarray], is_used: np.ndarray | None
    ) -> Iterable[tuple[int, int, Fit]]:
        """Yield the plain fit wherever the kernel's predictions are NaN at a row (set, row) that is used."""
        predicted = next(iter(by_kind.values()))
        predicted = predicted[0] if predicted.ndim == 4 else predicted
        if is_used is None:
            return self._plain_fits(np.isnan(predicted.sum(axis=-1)))
        if isinstance(self.compiled.predictor, Affine):
            return self._plain_fits(self.compiled.predictor.unsure())
        return self._plain_fits((np.isnan(predicted) & is_used[:, None]).any(axis=-1))

    def _plain_fits(self, is_unsure: np.ndarray) -> Iterable[tuple[int, int, Fit]]:
        for s, c in np.argwhere(is_unsure).tolist() if is_unsure.any() else ():
            fit = self.plain_fit(int(self.sets[s]), self.positions[c])
            if fit is not None:
                yield s, c, fit
