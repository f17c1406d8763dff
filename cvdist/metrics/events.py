"""What the metrics of two classes share, where one of them is the event."""

import numpy as np

from cvdist.errors import InputError, unknown
from cvdist.metrics.base import WeightedMetric
from cvdist.task import Prediction, Task


class EventMetric(WeightedMetric):
    """A metric of the event's predicted probability. A subclass gives `of_event`.

    The event is the second class in sorted order, unless the option `positive` names it.
    """

    needs = Prediction.PROBABILITY

    def __init__(self, task: Task, positive: object = None) -> None:
        super().__init__(task)
        self.need_two_classes()
        self.event = event_code(task, positive)
        if positive is None:
            self.note = event_note(task, self.event)

    def weighted(self, predicted: np.ndarray, weights: np.ndarray, is_sample: bool) -> np.ndarray:
        other = 1 - self.event
        return self.of_event(predicted[self.event], predicted[other], weights[self.event], weights[other])

    def of_event(
        self, p: np.ndarray, not_p: np.ndarray, events: np.ndarray, others: np.ndarray
    ) -> np.ndarray:
        """Score rows on the last axis. Each has the probability p, and counts as so much of an event."""
        raise NotImplementedError


def event_code(task: Task, positive: object) -> int:
    assert task.labels is not None
    if positive is None:
        return int(np.argsort(task.labels)[-1])
    labels = task.labels.tolist()
    for code, label in enumerate(labels):
        if label == positive or str(label) == str(positive):
            return code
    raise InputError(f"positive: {unknown('class', positive, map(str, labels))}")


def event_note(task: Task, event: int) -> str | None:
    """Say which class is taken for the event, where its label leaves a doubt."""
    assert task.labels is not None
    label = task.labels.tolist()[event]
    if label == 1:
        return None
    return f"The event is the class {label!r}. For the other, give each metric the option `positive`."
