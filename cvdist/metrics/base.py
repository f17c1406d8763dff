"""What a metric is: a mean over rows, or a function of a whole set of rows."""

from typing import Literal, NamedTuple

import numpy as np

from cvdist.errors import InputError
from cvdist.task import Prediction, Task

Ideal = Literal["low", "high"] | float


class Targets(NamedTuple):
    """The targets of a population's rows, as far as they are known.

    Row i has the target outcomes[k, i] with probability probabilities[k, i], plus normal noise.
    """

    outcomes: np.ndarray  # (outcome, row)
    probabilities: np.ndarray | None = None  # None for one sure outcome
    noise: float = 0.0  # its standard deviation
    is_sample: bool = True  # whether the rows are drawn from a larger population

    @classmethod
    def sure(cls, y: np.ndarray) -> "Targets":
        return cls(y[None])

    def take(self, rows: slice | np.ndarray) -> "Targets":
        probabilities = None if self.probabilities is None else self.probabilities[:, rows]
        return self._replace(outcomes=self.outcomes[:, rows], probabilities=probabilities)


class Metric:
    """A function of the targets and predictions of a set of rows.

    A subclass gives `of_set`, or for speed `of_sets`. A NaN prediction, which marks a failed fit, must give
    NaN, and so must a set on which the metric is undefined.
    """

    name: str
    words: str  # its name in a sentence
    needs: Prediction
    for_classes: bool | None = None  # None where it suits either task
    for_regression: "type[Metric] | None" = None  # what a metric of classes becomes, if it has such a form
    ideal: Ideal = "low"  # one that is best when low can also be a loss
    undefined = "on some sets of rows"  # completes "It is undefined …"
    has_estimate = True  # False where it needs the true probabilities, which a sample does not show
    note: str | None = None  # what the user should know of how it reads the task
    no_information: float | None = None  # its value where predictions say nothing of y, if that is fixed

    # These three tell a truth what it may do. With the defaults, it scores the metric on drawn targets.
    takes_distribution = False  # whether the metric can average over the distribution of each target
    cut: float | None = None  # the probability of the second class, where only the side of it matters
    is_smooth = True  # whether the quadrature rule of the log loss can integrate it

    def __init__(self, task: Task) -> None:
        self.task = task

    def need_two_classes(self) -> None:
        if self.task.classes != 2:
            others = '"log", "brier", "auc" and "balanced_accuracy"'
            raise InputError(f"{self.name} is for two classes, not {self.task.classes}. {others} take more.")

    def of_set(self, predicted: np.ndarray, y: np.ndarray) -> float:
        """Score one set. Both arrays have the rows first, and then any classes or columns of y.

        Classes are codes. No prediction is NaN.
        """
        raise NotImplementedError

    def weighted(self, predicted: np.ndarray, weights: np.ndarray, is_sample: bool) -> np.ndarray:
        """Score rows that each count as so much of each class, if the metric `takes_distribution`.

        `weights` has the axes (class, …, row), and broadcasts against `predicted`. `is_sample` says that the
        rows were drawn from a larger population.
        """
        raise NotImplementedError

    def of_sets(self, predicted: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Score many sets, by (candidate, set). Set s is the first sizes[s] rows of y[s].

        `predicted` has the axes (candidate, set, row), after that of the classes for probabilities.
        """
        scores = np.full(predicted.shape[-3:-1], np.nan)
        for candidate, s in np.ndindex(scores.shape):
            own = predicted[..., candidate, s, : sizes[s]]
            if sizes[s] and not np.isnan(own).any():
                scores[candidate, s] = self.of_set(own.T, y[s, : sizes[s]])
        return scores

    def of_population(self, predicted: np.ndarray, targets: Targets) -> np.ndarray:
        """Score many fits on the same rows. `predicted` has the axes (fit, row), after any of classes."""
        y = targets.outcomes[:1]
        return self.of_sets(predicted[..., None, :], y, np.array([y.shape[1]]))[:, 0]


class RowMetric(Metric):
    """The mean over the rows of a value at each row. A subclass gives `at_rows`."""

    undefined = "where a prediction is not finite"

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        # A regression's does if it gives `over_noise`.
        self.takes_distribution = task.classifies or type(self).over_noise is not RowMetric.over_noise

    def at_rows(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def over_noise(self, predicted: np.ndarray, y: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
        """Return the expected value at each row, where the target is y plus normal noise of this size."""
        raise NotImplementedError

    def expected_at_rows(self, predicted: np.ndarray, targets: Targets) -> np.ndarray:
        def at(y: np.ndarray) -> np.ndarray:
            if targets.noise:
                return self.over_noise(predicted, y, targets.noise)
            return self.at_rows(predicted, y)

        if targets.probabilities is None:
            return at(targets.outcomes[0])
        pairs = zip(targets.outcomes, targets.probabilities, strict=True)
        return np.asarray(sum(probability * at(y) for y, probability in pairs))

    def weighted(self, predicted: np.ndarray, weights: np.ndarray, is_sample: bool) -> np.ndarray:
        values = sum(weight * self.at_rows(predicted, np.array(code)) for code, weight in enumerate(weights))
        return np.sum(values, axis=-1) / weights.sum(axis=0).sum(axis=-1)

    def of_sets(self, predicted: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return row_means(self.at_rows(predicted, y), sizes)

    def of_population(self, predicted: np.ndarray, targets: Targets) -> np.ndarray:
        values = self.expected_at_rows(predicted, targets)
        return values.sum(axis=-1) / values.shape[-1]


class WeightedMetric(Metric):
    """A metric of classes that counts each row by its probability of each class. A subclass gives `weighted`.

    One formula then serves a test set, whose probabilities are 0 or 1, and a population.
    """

    for_classes = True
    takes_distribution = True
    undefined = "on a set that lacks a class"

    def of_sets(self, predicted: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        scores = np.full(predicted.shape[-3:-1], np.nan)
        codes = np.arange(self.task.classes)[:, None, None, None]
        for size in np.unique(sizes[sizes > 0]):  # rows of no weight would change the order of additions
            alike = sizes == size
            own = np.ascontiguousarray(predicted[..., alike, :size])
            has_failed = np.isnan(own.sum(axis=-1)).reshape(-1, *own.shape[-3:-1]).any(axis=0)
            weights = (y[alike, :size] == codes).astype(float)
            scores[:, alike] = np.where(has_failed, np.nan, self.weighted(own, weights, False))
        return scores

    def of_population(self, predicted: np.ndarray, targets: Targets) -> np.ndarray:
        probabilities = 1.0 if targets.probabilities is None else targets.probabilities
        codes = np.arange(self.task.classes)[:, None, None]
        weights = ((targets.outcomes == codes) * probabilities).sum(axis=1)[:, None]
        failed = np.isnan(predicted.sum(axis=-1)).reshape(-1, predicted.shape[-2]).any(axis=0)
        return np.where(failed, np.nan, self.weighted(predicted, weights, targets.is_sample))


def row_means(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the mean of the first sizes[s] of each set's values, from the axes (candidate, set, row)."""
    if sizes.min() == values.shape[-1]:
        return np.ascontiguousarray(values).sum(axis=-1) / sizes
    means = np.empty(values.shape[:-1])
    for size in np.unique(sizes):  # zeros at the end would change the order of NumPy's additions
        alike = sizes == size
        means[:, alike] = np.ascontiguousarray(values[:, alike, :size]).sum(axis=-1) / size
    return means


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, with NaN where the denominator is not positive."""
    is_defined = denominator > 0
    return np.where(is_defined, numerator / np.where(is_defined, denominator, 1), np.nan)
