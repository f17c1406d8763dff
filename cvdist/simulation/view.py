"""Data sets as a scheme sees them: replications, or under nested selection the training sets within them."""

import copy
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cvdist.errors import InputError
from cvdist.kernels.random import permutations
from cvdist.kernels.splits import ROW_ORDER
from cvdist.metrics.base import Metric, RowMetric, row_means
from cvdist.models.batch import Batch
from cvdist.models.model import Model
from cvdist.models.reports import ONE_STANDARD_ERROR
from cvdist.schemes.data import Assessment, Place, SplitFits, Splits
from cvdist.schemes.splitting import Splitting
from cvdist.schemes.strata import numbered, strata_of
from cvdist.simulation.final import VALUES_AT_ONCE, FinalFit, final_fit
from cvdist.simulation.fitter import Fitting, Predicted, Request
from cvdist.sources.base import RowOrder

_SPLITS_TOGETHER = 32  # kernels fit this many side by side


@dataclass
class _Shared:
    """The fits that the views of several metrics share.

    A scheme runs the same code for each metric, so every view's k-th call asks for the same fits. The first
    view to make that call has them fitted, and they wait here until the last has read them.
    """

    readers: int = 1
    waiting: dict[int, tuple[Predicted, int]] = field(default_factory=dict)  # with its readers still to come
    calls: dict[int, int] = field(default_factory=dict)  # made so far, by metric
    final: FinalFit | None = None


@dataclass(frozen=True)
class DataView:
    """`DataSets` of n rows each, under one metric.

    Data set v is the rows `rows[v]` of the fitter's replication `owners[v]`.
    """

    fitter: Fitting
    model: Model
    batch: Batch
    splittings: Sequence[Splitting]  # that it serves
    n: int
    owners: np.ndarray
    keys: np.ndarray
    rows: np.ndarray | None = None  # None for all, in order
    wants_risks: bool = True
    copies: np.ndarray | None = None  # (data set, row): how often each is in a training set that has it
    keeps_copies_together: bool = False  # in the splits that are made within its training sets
    position: int = 0  # of its metric among the model's scored ones
    shared: _Shared = field(default_factory=_Shared)

    def __len__(self) -> int:
        return len(self.owners)

    @property
    def metric(self) -> Metric:
        return self.fitter.scoring.metrics[self.position]

    @property
    def has_row_losses(self) -> bool:
        return isinstance(self.metric, RowMetric)

    @property
    def is_high_better(self) -> bool:
        return self.metric.ideal == "high"

    @property
    def has_classes(self) -> bool:
        return self.model.source.stratify_by_value(self.batch.n)

    @property
    def compares(self) -> bool:
        return self.model.compares

    @property
    def needs_standard_errors(self) -> bool:
        model = self.model
        selects = len(model.learners) > 1 and (self.batch.inner is None or self.rows is not None)
        return selects and ONE_STANDARD_ERROR in model.rules and self.position == len(model.scored) - 1

    def for_metrics(self, positions: Sequence[int]) -> list["DataView"]:
        """Return a view for each of some metrics. They make each fit only once."""
        shared = _Shared(len(positions), final=self.shared.final)
        return [replace(self, position=position, shared=shared) for position in positions]

    def some(self, which: np.ndarray | slice) -> "DataView":
        rows = None if self.rows is None else self.rows[which]
        copies = None if self.copies is None else self.copies[which]
        owners = self.owners[which]
        return replace(self, owners=owners, keys=self.keys[which], rows=rows, copies=copies, shared=_Shared())

    def serving(self, splitting: Splitting) -> "DataView":
        """Return the view through which a splitting's fits are made."""
        if not splitting.keeps_copies_together:
            return self
        return replace(self, keeps_copies_together=True)

    def chunks(self, splits: int) -> Iterator[range]:
        size = max(VALUES_AT_ONCE // (len(self) * self.n * len(self.model.learners)), 1)
        return (range(first, min(first + size, splits)) for first in range(0, splits, size))

    def order(self) -> np.ndarray:
        if self.model.source.row_order is RowOrder.BY_GROUP and not self.batch.shuffle:
            return permutations(self.keys, ROW_ORDER, self.n)
        return np.arange(self.n)[None]

    def strata(self) -> np.ndarray:
        return self._strata

    def groups(self) -> np.ndarray:
        return self._groups

    def arrays(self, rows: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray | None]:
        samples = self.fitter.samples
        owner = self.owners[0]
        if self.rows is not None:
            rows = self.rows[0, rows]
        groups = None if samples.groups is None else samples.groups[owner, rows]
        return samples.X[owner][rows], samples.y[owner, rows], groups

    def build(self, text: str) -> Any:
        return build(self.batch, text)

    def fit(self, splits: Splits, place: Place | None = None) -> SplitFits:
        shape = (len(self), splits.training.shape[1])
        splits = Splits(*(np.broadcast_to(rows, (*shape, rows.shape[2])) for rows in splits))
        predicted = self._predicted(splits, place)
        rows = self.at_rows(predicted.predictions, splits.test)
        return SplitFits(splits, rows, self.measure(rows, splits.test), predicted.risks[0, self.position])

    def request(self, training: np.ndarray, test: np.ndarray, place: Place | None) -> Request:
        """Ask for fits to this view's rows, as the fitter counts them."""
        if self.copies is not None:
            counts = np.where(training < 0, 0, np.take_along_axis(self.copies[:, None], training, axis=2))
            training = _with_copies(training, counts)
        request = Request(
            self.owners,
            self.own_rows(training),
            self.own_rows(test),
            keeps_copies_together=self.keeps_copies_together or self.copies is not None,
        )
        if place and self.wants_risks:
            return request._replace(first_split=place.first, split_count=place.total)
        return request

    def at_rows(self, predictions: np.ndarray, test: np.ndarray) -> np.ndarray:
        """Return `SplitFits.rows`, from the predictions (output, candidate, data set, split, row)."""
        own = predictions[self.fitter.scoring.places[self.metric.needs]]
        if isinstance(self.metric, RowMetric):
            return self.metric.at_rows(own, self._targets(test))
        return np.moveaxis(own, 0, -1) if own.ndim == 5 else own

    def measure(self, rows: np.ndarray, test: np.ndarray) -> np.ndarray:
        test = np.broadcast_to(test, (len(self), *test.shape[1:]))
        sizes = np.count_nonzero(test >= 0, axis=2).ravel()
        by_set = rows.reshape(len(rows), len(sizes), *rows.shape[3:])
        if self.has_row_losses:
            return row_means(by_set, sizes).reshape(rows.shape[:3])
        y = self._targets(test)
        predicted = np.moveaxis(by_set, -1, 0) if by_set.ndim == 4 else by_set
        return self.metric.of_sets(predicted, y.reshape(len(sizes), *y.shape[2:]), sizes).reshape(
            rows.shape[:3]
        )

    @property
    def final(self) -> FinalFit:
        """The fit to all rows. It is made once."""
        if self.shared.final is None:
            self.shared.final = final_fit(self)
        return self.shared.final

    def apparent(self) -> Assessment:
        return Assessment(self.final.apparent[self.position], self.final.risks[0, self.position])

    def no_information(self) -> np.ndarray:
        return self.final.no_information[self.position]

    def own_rows(self, rows: np.ndarray) -> np.ndarray:
        """Turn row numbers (data set, split, row) into those that the fitter counts."""
        if self.rows is not None:
            rows = np.where(rows < 0, -1, np.take_along_axis(self.rows[:, None], rows, axis=2))
        return np.require(rows, np.int64, ["C", "W"])

    @functools.cached_property
    def y(self) -> np.ndarray:
        return self._of(self.fitter.samples.y)

    def _predicted(self, splits: Splits, place: Place | None) -> Predicted:
        shared = self.shared
        call = shared.calls.get(self.position, 0)
        shared.calls[self.position] = call + 1
        if call in shared.waiting:
            predicted, readers = shared.waiting.pop(call)
        else:
            predicted = self.fitter.predict(self.request(*splits, place))
            readers = shared.readers
        if readers > 1:
            shared.waiting[call] = (predicted, readers - 1)
        return predicted

    def _targets(self, rows: np.ndarray) -> np.ndarray:
        return self.y[np.arange(len(self))[:, None, None], rows]

    def _of(self, values: np.ndarray) -> np.ndarray:
        return values[self.owners] if self.rows is None else values[self.owners[:, None], self.rows]

    @functools.cached_property
    def _groups(self) -> np.ndarray:
        groups = self.fitter.samples.groups
        if groups is None:
            raise InputError(
                "group = true needs groups, and the model gives none. Set group_size for `linear` or groups "
                "for `table`, or return cvdist.Sample(X, y, groups=…) from your own `sample`."
            )
        return numbered(self._of(groups))

    @functools.cached_property
    def _strata(self) -> np.ndarray:
        return strata_of(self.y, self.has_classes)


def build(batch: Batch, text: str) -> Any:
    """Make the splitter that a study names: from the user's code, or from scikit-learn's."""
    if text in batch.code:
        found = batch.code[text].value()
        return found() if callable(found) else copy.deepcopy(found)
    from cvdist.learners import expressions

    return expressions.build(text)


def _with_copies(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Repeat each of the rows (data set, split, row) as often as `counts` says."""
    sizes = counts.sum(axis=2)
    repeated = np.full((*sizes.shape, sizes.max()), -1)
    repeated[np.arange(sizes.max()) < sizes[..., None]] = np.repeat(rows.ravel(), counts.ravel())
    return repeated


def sets_at_once(model: Model, splittings: Sequence[Splitting]) -> int:
    each = max(s.n * min(max(s.splits, 1), _SPLITS_TOGETHER) for s in splittings)
    return max(VALUES_AT_ONCE // (len(model.learners) * each), 1)


def assess(view: DataView, metrics: Sequence[int], variants: Sequence[Splitting]) -> list[list[Assessment]]:
    """Assess splittings that share their fits, by metric and then by splitting.

    Data sets with other numbers of splits are assessed apart.
    """
    shared = variants[0].shared
    view = view.serving(shared)
    shapes = shared.shapes(view) if shared.follows_data else np.zeros(1)
    if np.ptp(shapes) == 0:
        return shared.assess(view.for_metrics(metrics), variants)
    parts = [np.flatnonzero(shapes == shape) for shape in np.unique(shapes)]
    order = np.argsort(np.concatenate(parts))
    found = [shared.assess(view.some(at).for_metrics(metrics), variants) for at in parts]

    def joined(assessments: Sequence[Assessment]) -> Assessment:
        fields: Any = zip(*assessments, strict=True)
        return Assessment._make(None if each[0] is None else np.hstack(each)[:, order] for each in fields)

    return [
        [joined([part[m][v] for part in found]) for v in range(len(variants))] for m in range(len(metrics))
    ]
