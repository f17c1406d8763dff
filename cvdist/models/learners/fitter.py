"""The `Fitter` of the models whose candidates are estimators."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cvdist import streams
from cvdist.kernels.learners.rows import find_classes
from cvdist.losses import positions
from cvdist.models.fits import Scored
from cvdist.models.learners.learner import Affine, Predictor
from cvdist.models.learners.outputs import Outputs
from cvdist.models.learners.probes import Probe
from cvdist.models.learners.sets import NO_CLASSES, Sets, indices, packed
from cvdist.models.protocol import Batch

_LARGEST = 1e100  # its square, summed over many rows, is finite
_PROBED_VALUES = 1 << 17


class Drawn(NamedTuple):
    """A batch's data, in the order that is split."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    contexts: Any  # for each replication, what its risks are taken on


class Fitted(NamedTuple):
    candidates: list[int]
    sets: np.ndarray
    classes: np.ndarray
    predictor: Any


class EstimatorFitter:
    """Kernels fit what they can. Other candidates, and fits that they are unsure of, go to the model."""

    def __init__(self, model: Any, batch: Batch, drawn: Drawn) -> None:
        self.y, self.groups = drawn.y, drawn.groups
        self._model, self._drawn, self._keys, self._task = model, drawn, batch.keys("fit"), model._task
        self._probes: dict[tuple[int, int], Probe] = {}
        self.classes, self._codes = self._task.classes, drawn.y
        if self._task.classifies:
            self.classes = np.unique(drawn.y) if self.classes is None else self.classes
            self._codes = indices(positions(self.classes, drawn.y))
        numeric = drawn.X.dtype.kind in "biuf" and self._codes.dtype.kind in "biuf" and drawn.X.shape[2] > 0
        self._data = packed(drawn.X, self._codes) if numeric else packed(np.full((*drawn.y.shape, 1), np.nan))
        flat, self._p = self._data.reshape(len(drawn.y), -1), drawn.X.shape[2] if numeric else 1
        self._usable = (flat.max(axis=1) < _LARGEST) & (flat.min(axis=1) > -_LARGEST)

    def inputs(self, replication: int) -> np.ndarray:
        return np.array(self._drawn.X[replication])

    def score(
        self,
        owners: np.ndarray,
        design: np.ndarray,
        test: np.ndarray,
        *,
        targets: np.ndarray | None = None,
        risks: bool = True,
    ) -> Scored:
        designs, tests = self.sets(owners, design), self.sets(owners, test)
        targets = tests.rows if targets is None else targets.reshape(tests.rows.shape)
        shape, metric = (len(self._model.candidates), designs.size), self._task.metric
        known = 0 if self.classes is None else len(self.classes)
        by_class = (known,) if getattr(metric, "takes_probabilities", False) and known != 2 else ()
        rows, risk = np.zeros((*shape, test.shape[2], *by_class)), np.full(shape, np.nan)
        left = np.ones(shape, bool)
        for fitted in self.fit(designs):
            own, at = tests.only(fitted.sets), (np.array(fitted.candidates)[:, None], fitted.sets)
            outputs = self.outputs(fitted, own)
            if metric:
                found = outputs.predicted(metric)
            else:
                y = self._codes[own.owners[:, None], targets[fitted.sets]][:, None]
                truth = [(y == code).astype(float) for code in fitted.classes]
                found = (
                    outputs.losses(self._task.loss, truth) if truth else outputs.errors(self._task.loss, y)
                )
            unsure = _unsure(fitted.predictor, outputs.values, own.rows)
            rows[at] = found.swapaxes(0, 1)
            if risks:
                risk[at] = (found := self._risks(fitted, designs)).T
                unsure |= np.isnan(found)
            left[at] = unsure.T
        for s, c in np.argwhere(left.T) if left.any() else ():
            used = tests.rows[s] >= 0
            rows[c, s, used], risk[c, s] = self._plainly(
                c, designs, s, tests.rows[s, used], targets[s, used], risks
            )
        return Scored(rows.reshape(shape[0], *test.shape, *by_class), risk.reshape(shape[0], *test.shape[:2]))

    def sets(self, owners: np.ndarray, rows: np.ndarray) -> Sets:
        return Sets.of(self._data, self._p, owners, rows)

    def fit(self, designs: Sets) -> Iterator[Fitted]:
        """By the kernels, for sets that have the same classes and candidates that have the same learner."""
        for which, classes in self._alike(designs):
            for learner, (candidates, settings) in self._model._learners.items():
                values = len(candidates) * max(len(classes), 1) * (self._p + 1)
                for part in designs._replace(owners=which).parts(values):
                    sets = designs.only(which[part])
                    if len(classes) == 1:
                        predictor: Predictor = Affine(np.zeros((sets.size, len(candidates), 1, self._p + 1)))
                    else:
                        predictor = learner.fit(sets, classes, settings)
                    yield Fitted(candidates, which[part], classes, predictor)

    def outputs(self, fitted: Fitted, rows: Sets) -> Outputs:
        known, are_chances = (
            0 if self.classes is None else len(self.classes),
            not isinstance(fitted.predictor, Affine),
        )
        return Outputs(fitted.predictor.outputs(rows), fitted.classes, known, are_chances)

    def fit_plainly(self, candidate: int, owner: int, rows: np.ndarray) -> Any:
        X, y, rng = self._drawn.X[owner][rows], self.y[owner][rows], streams.generator(self._keys[owner])
        return self._model.fit(X, y, self._model.candidates[candidate], rng)

    def _alike(self, designs: Sets) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        usable = np.flatnonzero(self._usable[designs.owners] & (designs.rows[:, :1] >= 0).any(axis=1))
        if self.classes is None:
            yield usable, NO_CLASSES
            return
        present = np.zeros((designs.size, len(self.classes)), bool)
        find_classes(self._codes, designs.owners, designs.rows, present)
        order = np.argsort(self.classes if self._task.labels is None else self._task.labels)
        whole = present[usable].all(axis=1)
        yield usable[whole], order.astype(float)
        if len(rest := usable[~whole]):
            patterns, which = np.unique(present[rest], axis=0, return_inverse=True)
            yield from (
                (rest[which == k], order[each[order]].astype(float)) for k, each in enumerate(patterns)
            )

    def _risks(self, fitted: Fitted, designs: Sets) -> np.ndarray:
        """By (set, candidate)."""
        if (exact := self._model._exact_risks(fitted)) is not None:
            return exact
        owners, found = designs.owners[fitted.sets], np.empty((len(fitted.sets), len(fitted.candidates)))
        kinds = self._model._probe_kinds(designs.rows[fitted.sets], self.y.shape[1])
        order = np.lexsort((kinds, owners))
        for alike in np.split(order, np.flatnonzero(np.diff(owners[order]) | np.diff(kinds[order])) + 1):
            probe = self._probe(int(owners[alike[0]]), int(kinds[alike[0]]))
            step = _PROBED_VALUES // (probe.outcomes.shape[1] * found.shape[1]) + 1
            for some in (alike[first : first + step] for first in range(0, len(alike), step)):
                outputs = self.outputs(fitted._replace(predictor=fitted.predictor.only(some)), probe.rows)
                unsure = np.isnan(outputs.values[:, :, 0].sum(axis=-1))
                found[some] = np.where(
                    unsure, np.nan, probe.risks(outputs, self._task.loss, self._task.metric)
                )
        return found

    def _probe(self, owner: int, kind: int) -> Probe:
        if (owner, kind) not in self._probes:
            self._probes[owner, kind] = self._model._probe(self._drawn.contexts[owner], kind, self.classes)
        return self._probes[owner, kind]

    def _plainly(
        self, candidate: int, designs: Sets, s: int, test: np.ndarray, targets: np.ndarray, risks: bool
    ) -> tuple[Any, float]:
        model, metric, owner = self._model, self._task.metric, designs.owners[s]
        fitted, found = self.fit_plainly(candidate, owner, designs.rows[s][designs.rows[s] >= 0]), 0.0
        if len(test):
            X = self._drawn.X[owner][test]
            found = metric.predict(fitted, X) if metric else model.loss(fitted, X, self.y[owner][targets])
        return found, model._plain_risk(fitted, self._drawn.contexts[owner]) if risks else np.nan


def _unsure(predictor: Predictor, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    if isinstance(predictor, Affine):
        return predictor.unsure()
    return (np.isnan(values[:, :, 0]) & (rows >= 0)[:, None]).any(axis=-1)
