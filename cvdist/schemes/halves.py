"""The conservative z of Nadeau and Bengio (2003): a standard error from disjoint halves of the data."""

import numpy as np

from cvdist.kernels.random import permutations
from cvdist.kernels.splits import HALVES
from cvdist.schemes.data import DataSets, SplitFits, Splits
from cvdist.schemes.spread import Spread
from cvdist.schemes.totals import Total

HALVINGS = 10
_PLACES = 1 << 21  # in the stream of splits, for each half: more than there can be splits


class OverHalves:
    """Halves the rows ten times, and in each half makes as many random splits, with test sets as large.

    With a and b the two halves' mean scores, the variance is the mean of (a − b)²/2.
    """

    def __init__(self, data: DataSets) -> None:
        self.data = data
        self.scores = Total()
        self.test_rows = 0

    def add(self, fits: SplitFits) -> None:
        self.scores.add(fits.score)
        self.test_rows = fits.splits.test.shape[2]

    def spread(self) -> Spread:
        half = self.data.n // 2
        squares = np.zeros(self.scores.mean.shape)
        for halving in range(HALVINGS):
            place = HALVES + 2 * _PLACES * halving
            order = permutations(self.data.keys, place, self.data.n)
            first = self._mean_score(order[:, :half], place + 1)
            second = self._mean_score(order[:, half : 2 * half], place + _PLACES)
            squares += (first - second) ** 2
        return Spread(self.scores.mean, np.sqrt(squares / (2 * HALVINGS)))

    def _mean_score(self, rows: np.ndarray, place: int) -> np.ndarray:
        """Average over random splits of `rows` (data set, row), drawn from `place` in the stream on."""
        scores = Total()
        for chunk in self.data.chunks(int(self.scores.counts.flat[0])):
            orders = np.stack([permutations(self.data.keys, place + s, rows.shape[1]) for s in chunk], axis=1)
            shuffled = np.take_along_axis(rows[:, None], orders, axis=2)
            splits = Splits(shuffled[..., : -self.test_rows], shuffled[..., -self.test_rows :])
            scores.add(self.data.fit(splits).score)
        return scores.mean
