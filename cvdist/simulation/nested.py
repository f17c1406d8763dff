"""Nested selection: the whole procedure of selecting and refitting, as one learner."""

import math

import numpy as np

from cvdist import streams
from cvdist.kernels.splits import INNER, distinct_rows
from cvdist.schemes.registry import Inner
from cvdist.schemes.splitting import Splitting
from cvdist.simulation.fitter import Predicted, Request
from cvdist.simulation.selection import choose
from cvdist.simulation.view import DataView, assess, sets_at_once


class Procedure:
    """A fitter that runs the inner scheme on the training rows, selects, and refits on them.

    It has one candidate for each rule of selection. The rules share the inner fits.
    """

    def __init__(self, outer: DataView, inner: Inner) -> None:
        self.outer = outer
        self.inner = inner
        self.fitter = outer.fitter
        self.samples = outer.fitter.samples
        self.scoring = outer.fitter.scoring
        self.keys = np.array([streams.child(key, INNER) for key in outer.keys], np.uint64)
        self.follows_time = inner.at(outer.n).follows_time(outer.build)
        self.rules = outer.model.rules
        self.selected = np.full((len(self.rules), len(self.keys)), -1, np.int16)  # on all of a sample's rows

    def predict(self, request: Request) -> Predicted:
        selected = self._select(request)
        if request.split_count == 0:
            self.selected[:, request.owners] = selected[..., 0]
        first = self._refit(request, selected[0])
        if len(self.rules) == 1:
            return first
        by_rule = [first]
        for own in selected[1:]:
            is_same = own == selected[0]
            other = first if is_same.all() else self._refit(request, np.where(is_same, -1, own))
            other.predictions[:, :, is_same] = first.predictions[:, :, is_same]
            other.risks[..., is_same] = first.risks[..., is_same]
            by_rule.append(other)
        predictions = np.concatenate([each.predictions for each in by_rule], axis=1)
        return Predicted(predictions, np.concatenate([each.risks for each in by_rule], axis=2))

    def _refit(self, request: Request, selected: np.ndarray) -> Predicted:
        """Fit the selected candidate to each set. Where it is −1, give NaN."""
        predicted = self.fitter.predict(request._replace(only=selected))
        predicted.predictions[:, :, selected < 0] = np.nan
        predicted.risks[..., selected < 0] = np.nan
        return predicted

    def _select(self, request: Request) -> np.ndarray:
        """Return the candidate for each training set, by (rule, data set, split), or −1 after a failure."""
        model = self.outer.model
        shape = (len(self.rules), *request.training.shape[:2])
        if len(model.learners) == 1 and not model.reports_loss:
            return np.zeros(shape, np.int16)
        owners = request.owners.repeat(request.training.shape[1])
        rows = request.training.reshape(len(owners), -1)  # (training set, row)
        if self.follows_time:
            rows = _in_time_order(rows)
        copies = None
        if request.keeps_copies_together:
            rows, copies = distinct_rows(rows, self.outer.n)
        sizes = np.count_nonzero(rows >= 0, axis=1)
        selected = np.empty((len(self.rules), len(rows)), np.int16)
        for n in np.unique(sizes).tolist():
            splitting = self.inner.at(n) if copies is None else self.inner.of_distinct(n)
            alike = np.flatnonzero(sizes == n)
            for some in np.array_split(alike, math.ceil(len(alike) / sets_at_once(model, [splitting]))):
                own_copies = None if copies is None else copies[some, :n]
                selected[:, some] = self._select_within(splitting, owners[some], rows[some, :n], own_copies)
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
        errors = None if assessment.standard_error is None else assessment.standard_error[:, None]
        return np.vstack([choose(rule, assessment.estimate[:, None], errors) for rule in self.rules])


def _in_time_order(rows: np.ndarray) -> np.ndarray:
    """Sort each set's rows, and leave the −1 that pad it at the end."""
    order = np.argsort(np.where(rows < 0, np.iinfo(np.int64).max, rows), axis=1)
    return np.take_along_axis(rows, order, axis=1)
