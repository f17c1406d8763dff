"""What is computed from each whole repeat of K-fold: the pooled score, and the nested interval."""

import itertools

import numpy as np

from cvdist.schemes.splitting import Assessment, DataSets, Fits, Splits, Total
from cvdist.schemes.units import chosen_rows


class _ByRepeat:
    """Gathers each row's loss or prediction, and its fold, until every row has been tested on."""

    def __init__(self, data: DataSets) -> None:
        self.data, self.rows, self.folds = data, np.empty(0), 0
        self.fold = np.full((len(data), data.n), -1)

    def add(self, fits: Fits) -> None:
        if not self.rows.size:
            self.rows = np.empty((len(fits.rows), *self.fold.shape, *fits.rows.shape[4:]))
        v, s, i = np.nonzero((test := fits.splits.test) >= 0)
        self.rows[:, v, test[v, s, i]], self.fold[v, test[v, s, i]] = fits.rows[:, v, s, i], self.folds + s
        self.folds += test.shape[1]
        if self.fold.min() >= 0:
            self.add_repeat()
            self.fold[:], self.folds = -1, 0

    def add_repeat(self) -> None:
        raise NotImplementedError


class Pooled(_ByRepeat):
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
        self.z, self.k, self.origin = z, 0, np.empty(0)  # losses are taken from it, or squares would cancel
        self.excess, self.inner, self.squares = Total(), Total(), Total()

    def add_repeat(self) -> None:
        k = self.k = self.folds
        if k < 3:
            raise ValueError('interval = "bates" needs three folds, and there are only two groups.')
        if not self.origin.size:
            self.origin = self.rows.mean(axis=2)[..., None]
        outer, spread, losses = Total(k), Total(k), self.rows - self.origin
        outer.add(losses, self.fold)
        spread.add((losses - np.take_along_axis(outer.means, self.fold[None], axis=2)) ** 2, self.fold)
        self.excess.add((self._inner_means(k) - outer.means) ** 2 - spread.means / (spread.counts - 1))

    def _inner_means(self, k: int) -> np.ndarray:
        """For each fold i: the mean loss on every other fold j of the fit without i and j."""
        pairs, by_fold, fold = np.array([*itertools.combinations(range(k), 2)]), Total(k), self.fold[:, None]
        for chunk in self.data.chunks(len(pairs)):
            i, j = pairs[chunk].T[:, :, None]
            tested = (fold == i) | (fold == j)
            test = chosen_rows(tested)
            losses = self.data.fit(Splits(chosen_rows(~tested), test)).rows - self.origin[..., None]
            by_fold.add(losses, np.where(test < 0, -1, i + j - np.take_along_axis(fold, test, axis=2)))
            self.inner.add(losses, np.minimum(test, 0))
            self.squares.add(losses**2, np.minimum(test, 0))
        return by_fold.means

    def finish(self, assessment: Assessment) -> Assessment:
        k, count, mean = self.k, self.inner.counts[..., 0], self.inner.mean
        naive = np.sqrt(np.maximum(self.squares.mean - mean**2, 0) * count / (count - 1) / self.data.n)
        error = np.clip(np.sqrt(np.maximum((k - 1) / k * self.excess.mean, 0)), naive, np.sqrt(k) * naive)
        inner = self.origin[..., 0] + mean
        centre = inner - (1 + (k - 2) / k) * (inner - assessment.estimate)
        return assessment._replace(lower=centre - self.z * error, upper=centre + self.z * error)
