"""What a learner is, and what its fits can be asked."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cvdist.learners.compiled.base import Twin
from cvdist.tables.column import Column
from cvdist.task import Prediction, Task


class Inputs(NamedTuple):
    """What a source tells the learners of the columns of X."""

    columns: Sequence[Column] = ()  # those that X was made from
    left_out: Mapping[str, str] = {}  # why each other column of a table is no input
    medians: np.ndarray | None = None  # where X has NaN for missing cells: what a learner may fill in


class Training(NamedTuple):
    """One training set."""

    X: Any  # an array, or the DataFrame that a user's generator gave
    y: Any  # class codes, for classes
    task: Task
    key: np.uint64  # the stream of random numbers. Every fit of a replication starts it anew.
    origins: np.ndarray | None = None  # for a resample: equal numbers mark the copies of one row
    given_y: Any = None  # the targets as a user's own `fit` takes them


class Fit:
    """One fitted candidate."""

    fitted: Any = None  # what a user's `risk` and `record` are given

    def predict(self, X: Any, kind: Prediction) -> np.ndarray:
        raise NotImplementedError

    def answer(self, X: Any, y: Any, kind: Prediction) -> np.ndarray:
        """Return one kind of prediction for some rows. Only a user's own loss looks at their y."""
        return self.predict(X, kind)

    def weights(self, inputs: int) -> np.ndarray:
        """Return the weights and then the intercept, if the learner is linear.

        A classifier's give the log odds of the second class.
        """
        raise NotImplementedError


class Learner:
    """One candidate of a study. A subclass gives `fit`, and may have a compiled twin that is held to it."""

    label: str
    classifies: bool | None = False  # None where it suits either task
    is_linear = False  # whether its fits have `weights`, which can make a truth exact
    is_smooth = True  # whether its fits to different samples predict nearly alike, unlike neighbours'
    imputes = False  # whether it wants to see missing cells
    follows_time = False  # whether it splits its own training rows by time, to tune itself
    minds_separation = False  # whether it is logistic regression without a penalty, or a remedy for that
    twin: Twin | None = None
    follows_engine = False  # whether a study's `engine` can turn the twin off
    why_not_compiled: str | None = None  # where its kind of learner has a kernel that cannot be used

    def __str__(self) -> str:
        return self.label

    def fit(self, training: Training) -> Fit:
        raise NotImplementedError

    def gives(self, kind: Prediction) -> bool:
        return kind is not Prediction.PROBABILITY

    def for_inputs(self, inputs: Inputs) -> "Learner":
        """Return the learner as it must be to work on a source's columns."""
        return self


class LinearFit(Fit):
    """A linear function of the inputs, which predicts a value."""

    def __init__(self, weights: np.ndarray) -> None:
        self.fitted = weights  # with the intercept last

    def predict(self, X: Any, kind: Prediction) -> np.ndarray:
        return np.asarray(X) @ self.fitted[:-1] + self.fitted[-1]

    def weights(self, inputs: int) -> np.ndarray:
        return self.fitted
