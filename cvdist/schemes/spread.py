"""Standard errors as users compute them from one data set. Intervals, tests and selection use them."""

from typing import NamedTuple, Protocol

import numpy as np

from cvdist.schemes.data import Assessment, SplitFits
from cvdist.schemes.totals import Total


class Spread(NamedTuple):
    """A value and its standard error, by (candidate, data set). Their ratio is taken for a Student's t."""

    centre: np.ndarray
    error: np.ndarray
    freedom: float = np.inf  # its degrees of freedom: infinite for the normal law

    def half_width(self, level: float) -> np.ndarray:
        """Give the distance from the centre of a two-sided interval to its ends."""
        from scipy.special import ndtri, stdtrit

        upper = (1 + level) / 2
        quantile = ndtri(upper) if self.freedom == np.inf else stdtrit(self.freedom, upper)
        return quantile * self.error

    def p_value(self) -> np.ndarray:
        """Test on both sides whether the centre's expectation is 0."""
        from scipy.special import ndtr, stdtr

        lower = -np.abs(quotient(self.centre, self.error))
        return 2 * (ndtr(lower) if self.freedom == np.inf else stdtr(self.freedom, lower))


def quotient(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, taking 0/0 for 0: where two learners never differ, nothing is rejected."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where((numerator == 0) & (denominator == 0), 0.0, numerator / denominator)


class Gauge(Protocol):
    """Takes a splitting's fits as they come, and then gives their spread."""

    def add(self, fits: SplitFits) -> None: ...

    def spread(self) -> Spread: ...


class OverRows:
    """sd/√m over the m rows that were tested on, each row's losses averaged first (Bayle et al. 2020)."""

    def __init__(self, n: int) -> None:
        self.losses = Total(n)

    def add(self, fits: SplitFits) -> None:
        self.losses.add(fits.rows, fits.splits.test)

    def spread(self) -> Spread:
        tested = self.losses.counts > 0
        losses = self.losses.means
        count = tested.sum(axis=2)
        mean = np.where(tested, losses, 0).sum(axis=2) / count
        squares = (np.where(tested, losses - mean[..., None], 0) ** 2).sum(axis=2)
        return Spread(mean, np.sqrt(squares / (count - 1) / count))


class OverSplits:
    """sd·√(1/S) over the S splits' scores. Nadeau and Bengio (2003) add n_test/n_training to the 1/S."""

    def __init__(self, corrected: bool = False) -> None:
        self.corrected = corrected
        self.origin = np.empty(0)  # scores are measured from the first, or their squares would cancel
        self.scores = Total()
        self.squares = Total()
        self.sizes = Total()

    def add(self, fits: SplitFits) -> None:
        if not self.origin.size:
            self.origin = fits.score[..., :1]
        self.scores.add(fits.score - self.origin)
        self.squares.add((fits.score - self.origin) ** 2)
        if self.corrected:
            self.sizes.add(np.stack([(rows >= 0).sum(axis=2) for rows in fits.splits]))

    def spread(self) -> Spread:
        count = self.scores.counts.flat[0]
        variance = np.maximum(self.squares.mean - self.scores.mean**2, 0) * count / (count - 1)
        factor = 1 / count
        if self.corrected:
            training, test = self.sizes.mean
            factor = factor + test / training
        return Spread(self.origin[..., 0] + self.scores.mean, np.sqrt(variance * factor), count - 1)


class StandardError(OverSplits):
    """Gives an assessment sd/√S. A trial that takes only the first split gets 0."""

    def finish(self, assessment: Assessment) -> Assessment:
        is_single = self.scores.counts.flat[0] == 1
        return assessment._replace(standard_error=0 * self.scores.mean if is_single else self.spread().error)


class FiveByTwo:
    """The first score of five repeats of 2-fold, with the variance within repeats (Dietterich 1998)."""

    def __init__(self) -> None:
        self.chunks: list[np.ndarray] = []

    def add(self, fits: SplitFits) -> None:
        self.chunks.append(fits.score)

    @property
    def scores(self) -> np.ndarray:
        """The scores by (candidate, data set, split). A repeat's two splits are side by side."""
        return np.concatenate(self.chunks, axis=2)

    def spread(self) -> Spread:
        scores = self.scores
        within = (scores[..., 0::2] - scores[..., 1::2]) ** 2 / 2
        return Spread(scores[..., 0], np.sqrt(within.mean(axis=2)), 5)
