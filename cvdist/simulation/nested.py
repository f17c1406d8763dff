"""Nested selection: the whole procedure of selecting and refitting, as one learner."""

import math

import numpy as np

from cvdist import streams
from cvdist.kernels.splits import INNER, distinct_rows
from cvdist.schemes.registry import Inner
from cvdist.schemes.splitting import Splitting
from cvdist.simulation.fitter import Predicted, Request
from cvdist.simulation.selection import lowest
from cvdist.simulation.view import DataView, assess, sets_at_once


class Procedure:
    """A fitter of one candidate: run the inner scheme on the training rows, select, and refit on them."""

    def __init__(self, outer: DataView, inner: Inner) -> None:
        self.outer = outer
        self.inner = inner
        self.fitter = outer.fitter
        self.samples = outer.fitter.samples
        self.scoring = outer.fitter.scoring
        self.keys = np.array([streams.child(key, INNER) for key in outer.keys], np.uint64)
        self.follows_time = inner.at(outer.n).follows_time(outer.build)
        self.selected = np.full(len(self.keys), -1, np.int16)  # in each replication, on all its rows

    def predict(self, request: Request) -> Predicted:
        selected = self._select(request)
        if request.split_count == 0:
            self.selected[request.owners] = selected[:, 0]
        predicted = self.fitter.predict(request._replace(only=np.maximum(selected, 0)))
        predicted.predictions[:, :, selected < 0] = np.nan
        predicted.risks[..., selected < 0] = np.nan
        return predicted

    def _select(self, request: Request) -> np.ndarray:
        """Return the candidate for each training set, by (data set, split). It is −1 where a fit failed."""
        model = self.outer.model
        shape = request.training.shape[:2]
        if len(model.learners) == 1 and not model.reports_loss:
            return np.zeros(shape, np.int16)
        owners = request.owners.repeat(shape[1])
        rows = request.training.reshape(len(owners), -1)  # (training set, row)
        if self.follows_time:
            rows = _in_time_order(rows)
        copies = None
        if request.keeps_copies_together:
            rows, copies = distinct_rows(rows, self.outer.n)
        sizes = np.count_nonzero(rows >= 0, axis=1)
        selected = np.empty(len(rows), np.int16)
        for n in np.unique(sizes).tolist():
            splitting = self.inner.at(n) if copies is None else self.inner.of_distinct(n)
            alike = np.flatnonzero(sizes == n)
            for some in np.array_split(alike, math.ceil(len(alike) / sets_at_once(model, [splitting]))):
                own_copies = None if copies is None else copies[some, :n]
                selected[some] = self._select_within(splitting, owners[some], rows[some, :n], own_copies)
        return selected.reshape(shape)

    def _select_within(
        self, splitting: Splitting, owners: np.ndarray, rows: np.ndarray, copies: np.ndarray | None
    ) -> np.ndarray:
        model = self.outer.model
        view = DataView(
            self.fitter,
            model,
            self.outer.batch,
            [splitting],
            splitting.n,
            owners,
            self.keys[owners],
            rows,
            wants_risks=False,
            copies=copies,
        )
        ((assessment,),) = assess(view, [len(model.scored) - 1], [splitting])
        return lowest(assessment.estimate[:, None])[0]


def _in_time_order(rows: np.ndarray) -> np.ndarray:
    """Sort each set's rows, and leave the −1 that pad it at the end."""
    order = np.argsort(np.where(rows < 0, np.iinfo(np.int64).max, rows), axis=1)
    return np.take_along_axis(rows, order, axis=1)
