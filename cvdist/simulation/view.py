"""Data sets as a scheme sees them: replications, or under nested selection the design sets within them."""

import copy
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cvdist.errors import InputError
from cvdist.kernels.splits import by_first_appearance, resamples
from cvdist.models.fits import Fitter
from cvdist.models.protocol import Batch
from cvdist.schemes.splitting import Assessment, Fits, Splits, Splitting
from cvdist.simulation.members import Members

PAIRS = 10**6
_VALUES = 1 << 19  # in one call of a fitter
_SPLITS_TOGETHER = 32  # kernels fit this many side by side
_PAIRS_STREAM = 1 << 39  # past any resample
_MOST_CLASSES = 10


class _Whole(NamedTuple):
    """Of the fit to all rows, by (candidate, data set)."""

    risk: np.ndarray
    apparent: np.ndarray
    paired: np.ndarray  # its score where targets and predictions are paired at random


@dataclass(frozen=True)
class DataView:
    """`DataSets` of n rows each. Data set v is the rows `rows[v]` of the fitter's replication `owners[v]`."""

    fitter: Fitter
    members: Members
    batch: Batch
    splittings: Sequence[Splitting]  # that it serves
    n: int
    owners: np.ndarray
    keys: np.ndarray
    rows: np.ndarray | None = None  # None for all, in order
    risks: bool = True

    def __len__(self) -> int:
        return len(self.owners)

    @property
    def has_row_losses(self) -> bool:
        return self.members.metric is None

    def some(self, which: np.ndarray | slice) -> "DataView":
        rows = None if self.rows is None else self.rows[which]
        return replace(self, owners=self.owners[which], keys=self.keys[which], rows=rows)

    def chunks(self, splits: int) -> Iterator[range]:
        size = max(_VALUES // (len(self) * self.n * len(self.members.model.candidates)), 1)
        return (range(first, min(first + size, splits)) for first in range(0, splits, size))

    def strata(self) -> np.ndarray:
        return self._strata

    def groups(self) -> np.ndarray:
        return self._groups

    def arrays(self, position: int) -> tuple[Any, np.ndarray, np.ndarray | None]:
        owner, rows = self.owners[position], np.arange(self.n) if self.rows is None else self.rows[position]
        groups = None if self.fitter.groups is None else self.fitter.groups[owner, rows]
        return self.fitter.inputs(owner)[rows], self.fitter.y[owner, rows], groups

    def build(self, text: str) -> Any:
        if text in self.batch.code:
            found = self.batch.code[text].value()
            return found() if callable(found) else copy.deepcopy(found)
        from cvdist.models.expressions import build

        return build(text)

    def fit(self, splits: Splits, risks: bool = True) -> Fits:
        shape = len(self), splits.design.shape[1]
        splits = Splits(*(np.broadcast_to(rows, (*shape, rows.shape[2])) for rows in splits))
        rows, risk = self.fitter.score(self.owners, *map(self._own, splits), risks=risks and self.risks)
        risk = risk if self.risks else np.zeros(rows.shape[:3])
        return Fits(splits, rows, self.measure(rows, splits.test), risk)

    def measure(self, rows: np.ndarray, test: np.ndarray) -> np.ndarray:
        test = np.broadcast_to(test, (len(self), *test.shape[1:]))
        sizes = np.count_nonzero(test >= 0, axis=2)
        if metric := self.members.metric:
            y = np.take_along_axis(self._y[:, None], test, axis=2).reshape(sizes.size, -1)
            predicted = rows.reshape(len(rows), sizes.size, *rows.shape[3:])
            if np.isnan(predicted).all():  # no fit is left to give the predictions their shape
                return np.full(rows.shape[:3], np.nan)
            return metric.scores(y, predicted, sizes.ravel()).reshape(rows.shape[:3])
        if sizes.min() == test.shape[2]:
            return np.ascontiguousarray(rows).sum(axis=3) / sizes
        scores = np.empty(rows.shape[:3])
        for size in np.unique(sizes):  # zeros at the end would change the order of NumPy's additions
            scores[:, sizes == size] = np.ascontiguousarray(rows[:, sizes == size, :size]).sum(axis=2) / size
        return scores

    def refit_risk(self) -> np.ndarray:
        return self._whole.risk

    def apparent(self) -> Assessment:
        return Assessment(self._whole.apparent, self._whole.risk)

    def no_information(self) -> np.ndarray:
        if self.members.metric and self.members.metric.no_information is not None:
            return np.array(self.members.metric.no_information)
        return self._whole.paired

    @functools.cached_property
    def _whole(self) -> _Whole:
        """The fit to all rows, scored in one go on all that the splittings need of it."""
        uses, metric = {use for each in self.splittings for use in each.uses}, self.members.metric
        if "no_information" in uses and not (metric and metric.no_information is not None):
            pairs = self.n * (self._strata.max() + 1) if self._pairs_by_class else min(self.n**2, PAIRS)
            size = max(_VALUES // (len(self.members.model.candidates) * pairs), 1)
            parts = (self.some(slice(at, at + size))._with_pairs() for at in range(0, len(self), size))
            return _Whole(*map(np.hstack, zip(*parts, strict=True)))
        rows = np.arange(self.n)[None, None]
        if not uses:
            rows = self._own(np.broadcast_to(rows, (len(self), 1, self.n)))
            risk = self.fitter.score(self.owners, rows, np.empty((len(self), 1, 0), np.int64)).risk[..., 0]
            return _Whole(risk, np.nan * risk, np.nan * risk)
        fits = self.fit(Splits(rows, rows))
        return _Whole(fits.risk[..., 0], fits.score[..., 0], np.nan * fits.risk[..., 0])

    @property
    def _pairs_by_class(self) -> bool:
        """Then one target of each class stands for all of them."""
        return bool(self.members.classifies) and self.has_row_losses

    def _with_pairs(self) -> _Whole:
        rows, pairs = np.broadcast_to(np.arange(self.n), (len(self), 2, self.n)), self._pairs
        both = np.full((2, len(self), 2, pairs.shape[2]), -1)
        both[:, :, 0, : self.n], both[:, :, 1] = rows[:, 0], pairs
        design, test, targets = map(self._own, (rows, *both))
        losses, risk = self.fitter.score(self.owners, design, test, targets=targets, risks=self.risks)
        apparent = self.measure(losses[:, :, :1, : self.n], rows[:, :1])[..., 0]
        if self._pairs_by_class:
            means = np.ascontiguousarray(losses[:, :, 1]).reshape(*apparent.shape, -1, self.n).mean(axis=3)
            shares = (self._strata[:, None] == np.arange(means.shape[2])[:, None]).mean(axis=2)
            paired = np.cumsum(means * shares, axis=2)[..., -1]  # in order, so that absent classes add only 0
        else:
            paired = self.measure(losses[:, :, 1:], pairs[1][:, None])[..., 0]
        return _Whole(risk[..., 0] if self.risks else np.zeros(apparent.shape), apparent, paired)

    @property
    def _pairs(self) -> np.ndarray:
        """The rows of x and of y, by (2, data set, pair): all pairs, or a sample of too many."""
        if self._pairs_by_class:
            firsts = (self._strata[:, None] == np.arange(self._strata.max() + 1)[:, None]).argmax(axis=2)
            return np.array([np.tile(np.arange(self.n), firsts.shape), firsts.repeat(self.n, axis=1)])
        if self.n**2 <= PAIRS:
            return np.broadcast_to(np.indices((self.n, self.n)).reshape(2, 1, -1), (2, len(self), self.n**2))
        drawn = resamples(self.keys, _PAIRS_STREAM, 2 * -(-PAIRS // self.n), self.n)[0]
        return drawn.reshape(len(self), 2, -1)[..., :PAIRS].swapaxes(0, 1)

    def _own(self, rows: np.ndarray) -> np.ndarray:
        """Row numbers as the fitter counts them."""
        if self.rows is not None:
            rows = np.where(rows < 0, -1, np.take_along_axis(self.rows[:, None], rows, axis=2))
        return np.require(rows, np.int64, ["C", "W"])

    def _of(self, values: np.ndarray) -> np.ndarray:
        return values[self.owners] if self.rows is None else values[self.owners[:, None], self.rows]

    @functools.cached_property
    def _y(self) -> np.ndarray:
        return self._of(self.fitter.y)

    @functools.cached_property
    def _groups(self) -> np.ndarray:
        if self.fitter.groups is None:
            raise InputError(
                "group = true needs groups, and the model gives none. Set group_size for `linear` or groups "
                "for `table`, or return cvdist.Sample(X, y, groups=…) from your own `sample`."
            )
        return by_first_appearance(_codes(self._of(self.fitter.groups)))

    @functools.cached_property
    def _strata(self) -> np.ndarray:
        y, classifies = self._y, self.members.classifies
        if y.ndim > 2:
            raise InputError("stratify = true needs one target, and y has several columns. Remove it.")
        if classifies or y.dtype.kind not in "iuf":
            return by_first_appearance(_codes(y))
        strata = (y[..., None] > np.quantile(y, [0.25, 0.5, 0.75], axis=1).T[:, None]).sum(axis=2)
        if classifies is None:
            distinct = 1 + np.count_nonzero(np.diff(np.sort(y, axis=1), axis=1), axis=1)
            if (few := (distinct <= 2) | ((distinct <= _MOST_CLASSES) & (y % 1 == 0).all(axis=1))).any():
                strata[few] = _codes(y[few])
        return by_first_appearance(strata)


def _codes(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1].reshape(labels.shape)


def width(splitting: Splitting) -> int:
    """The most values that one candidate has at a time under a splitting, in one data set."""
    return min(splitting.n**2, PAIRS) if "no_information" in splitting.uses else splitting.n


def sets_at_once(members: Members, splittings: Sequence[Splitting]) -> int:
    each = max(s.n * min(s.splits, _SPLITS_TOGETHER) for s in splittings)
    return max(_VALUES // (len(members.model.candidates) * each), 1)


def assess(view: DataView, variants: Sequence[Splitting]) -> list[Assessment]:
    """Of splittings that share their fits. Data sets with other numbers of splits are assessed apart."""
    shared = variants[0].shared
    if not shared.follows_data or np.ptp(shapes := shared.shapes(view)) == 0:
        return shared.assess(view, variants)
    parts = [np.flatnonzero(shapes == shape) for shape in np.unique(shapes)]
    order, found = np.argsort(np.concatenate(parts)), [shared.assess(view.some(at), variants) for at in parts]

    def joined(values: tuple[Any, ...]) -> Any:
        return None if values[0] is None else np.hstack(values)[:, order]

    return [Assessment(*map(joined, zip(*own, strict=True))) for own in zip(*found, strict=True)]
