"""The task that a source sets, and the kinds of prediction that a fit can give for it."""

import enum
from dataclasses import dataclass

import numpy as np


class Prediction(enum.Enum):
    """What a metric asks of a fit. An array of predictions has the rows on its last axis."""

    VALUE = "value"  # a regression's
    CLASS = "class"  # the predicted class's code
    PROBABILITY = "probability"  # of every class, on a first axis
    SCORE = "score"  # for two classes: any number that rises with the probability of the second
    LOSS = "loss"  # a user's own model may give only its loss at each row

    __hash__ = object.__hash__  # Enum's own is slow, and these are keys in every fit


@dataclass(frozen=True, eq=False)
class Task:
    """Regression, or classes with their labels. For classes, y holds codes: positions in `labels`."""

    labels: np.ndarray | None = None
    columns: int = 0  # of y, where it has several

    @property
    def classifies(self) -> bool:
        return self.labels is not None

    @property
    def classes(self) -> int:
        """The number of classes, or 0 for regression."""
        return 0 if self.labels is None else len(self.labels)

    @property
    def name(self) -> str:
        return "classification" if self.classifies else "regression"

    def codes(self, labels: np.ndarray) -> np.ndarray:
        """Return each label's code, or −1 for one that is not among the task's."""
        assert self.labels is not None
        if not len(self.labels):
            return np.full(np.shape(labels), -1)
        order = np.argsort(self.labels)
        places = np.searchsorted(self.labels[order], labels).clip(max=len(order) - 1)
        found = order[places]
        return np.where(self.labels[found] == labels, found, -1)


REGRESSION = Task()
TWO_CLASSES = Task(np.arange(2))
