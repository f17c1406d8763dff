"""Nested selection: the whole procedure of selecting and refitting, as one learner."""

import numpy as np

from cvdist import streams
from cvdist.schemes.registry import Inner
from cvdist.simulation.fitter import Predicted, Request
from cvdist.simulation.selection import lowest
from cvdist.simulation.view import DataView, assess, sets_at_once

_STREAM = 1 << 42  # the inner splits' place in a replication's stream of splits


class Procedure:
    """A fitter of one candidate: run the inner scheme on the training rows, select, and refit on them."""

    def __init__(self, outer: DataView, inner: Inner) -> None:
        self.outer = outer
        self.inner = inner
        self.fitter = outer.fitter
        self.samples = outer.fitter.samples
        self.scoring = outer.fitter.scoring
        self.keys = np.array([streams.child(key, _STREAM) for key in outer.keys], np.uint64)
        self.selected = np.full(len(self.keys), -1, np.int16)  # in each replication, on all its rows

    def predict(self, request: Request) -> Predicted:
        selected = self._select(request.owners, request.training)
        if request.split_count == 0:
            self.selected[request.owners] = selected[:, 0]
        predicted = self.fitter.predict(request._replace(only=np.maximum(selected, 0)))
        predicted.predictions[:, :, selected < 0] = np.nan
        predicted.risks[..., selected < 0] = np.nan
        return predicted

    def _select(self, owners: np.ndarray, training: np.ndarray) -> np.ndarray:
        """Return the candidate for each training set, by (data set, split). It is −1 where a fit failed."""
        owners = owners.repeat(training.shape[1])
        rows = training.reshape(-1, training.shape[2])
        sizes = np.count_nonzero(rows >= 0, axis=1)
        selected = np.empty(len(rows), np.int16)
        for n in np.unique(sizes).tolist():
            alike = np.flatnonzero(sizes == n)
            at_once = sets_at_once(self.outer.model, [self.inner.at(n)])
            for some in np.array_split(alike, -(-len(alike) // at_once)):
                selected[some] = self._select_within(owners[some], rows[some, :n])
        return selected.reshape(training.shape[:2])

    def _select_within(self, owners: np.ndarray, rows: np.ndarray) -> np.ndarray:
        model = self.outer.model
        n = rows.shape[1]
        splittings = [self.inner.at(n)]
        keys = self.keys[owners]
        view = DataView(
            self.fitter, model, self.outer.batch, splittings, n, owners, keys, rows, wants_risks=False
        )
        if len(model.learners) == 1 and not model.reports_loss:
            return np.zeros(len(owners), np.int16)
        ((assessment,),) = assess(view, [len(model.scored) - 1], splittings)
        return lowest(assessment.estimate[:, None])[0]
