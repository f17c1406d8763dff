"""What is computed from each whole repeat of K-fold: the pooled score, and the nested interval."""

import itertools

import numpy as np

from cvdist.schemes.data import Assessment, DataSets, SplitFits, Splits
from cvdist.schemes.totals import Total
from cvdist.schemes.units import chosen_rows


class _ByRepeat:
    """Gathers each row's loss or prediction, and its fold, until every row has been tested on."""

    def __init__(self, data: DataSets) -> None:
        self.data = data
        self.rows = np.empty(0)  # (candidate, data set, row), and then any axis of classes
        self.fold = np.full((len(data), data.n), -1)
        self.folds = 0  # so far in this repeat

    def add(self, fits: SplitFits) -> None:
        if not self.rows.size:
            self.rows = np.empty((len(fits.rows), *self.fold.shape, *fits.rows.shape[4:]))
        test = fits.splits.test
        data_set, split, place = np.nonzero(test >= 0)
        row = test[data_set, split, place]
        self.rows[:, data_set, row] = fits.rows[:, data_set, split, place]
        self.fold[data_set, row] = self.folds + split
        self.folds += test.shape[1]
        if self.fold.min() >= 0:
            self.add_repeat()
            self.fold[:] = -1
            self.folds = 0

    def add_repeat(self) -> None:
        raise NotImplementedError


class Pooled(_ByRepeat):
    """Scores each repeat's n predictions together."""

    def __init__(self, data: DataSets) -> None:
        super().__init__(data)
        self.total = Total()

    def add_repeat(self) -> None:
        self.total.add(self.data.measure(self.rows[:, :, None], np.arange(self.data.n)[None, None]))

    def finish(self, assessment: Assessment) -> Assessment:
        return assessment._replace(estimate=self.total.mean)


class Bates(_ByRepeat):
    """Bates, Hastie and Tibshirani (2023): how far K − 1 folds' estimate misses the fold that they lack."""

    def __init__(self, data: DataSets, z: float) -> None:
        super().__init__(data)
        self.z = z
        self.k = 0
        self.origin = np.empty(0)  # losses are measured from it, or their squares would cancel
        self.excess = Total()  # of a fold's squared miss over the variance of its mean loss
        self.inner = Total()
        self.squares = Total()

    def add_repeat(self) -> None:
        self.k = self.folds
        if self.k < 3:
            raise ValueError('interval = "bates" needs three folds, and there are only two groups.')
        if not self.origin.size:
            self.origin = self.rows.mean(axis=2)[..., None]
        losses = self.rows - self.origin
        outer = Total(self.k)
        outer.add(losses, self.fold)
        spread = Total(self.k)
        spread.add((losses - np.take_along_axis(outer.means, self.fold[None], axis=2)) ** 2, self.fold)
        self.excess.add((self._inner_means() - outer.means) ** 2 - spread.means / (spread.counts - 1))

    def _inner_means(self) -> np.ndarray:
        """Give for each fold i the mean loss, on every other fold j, of the fit without i and j."""
        pairs = np.array(list(itertools.combinations(range(self.k), 2)))
        by_fold = Total(self.k)
        fold = self.fold[:, None]
        for chunk in self.data.chunks(len(pairs)):
            i, j = pairs[chunk].T[:, :, None]
            tested = (fold == i) | (fold == j)
            test = chosen_rows(tested)
            losses = self.data.fit(Splits(chosen_rows(~tested), test)).rows - self.origin[..., None]
            other_fold = i + j - np.take_along_axis(fold, test, axis=2)
            by_fold.add(losses, np.where(test < 0, -1, other_fold))
            one_slot = np.minimum(test, 0)
            self.inner.add(losses, one_slot)
            self.squares.add(losses**2, one_slot)
        return by_fold.means

    def finish(self, assessment: Assessment) -> Assessment:
        k = self.k
        count = self.inner.counts[..., 0]
        variance = np.maximum(self.squares.mean - self.inner.mean**2, 0) * count / (count - 1)
        naive = np.sqrt(variance / self.data.n)
        error = np.clip(np.sqrt(np.maximum((k - 1) / k * self.excess.mean, 0)), naive, np.sqrt(k) * naive)
        inner = self.origin[..., 0] + self.inner.mean
        centre = inner - (1 + (k - 2) / k) * (inner - assessment.estimate)
        return assessment._replace(lower=centre - self.z * error, upper=centre + self.z * error)
