"""Several metrics of the same fits. A fit predicts once for each kind, and every metric reads that."""

from collections.abc import Sequence

import numpy as np

from cvdist.errors import InputError
from cvdist.metrics.base import Metric, RowMetric
from cvdist.task import Prediction, Task


class Scoring:
    """The metrics of a study, and where each finds its predictions in one array.

    That array's first axis holds *outputs*: one for each kind of prediction, but one for each class's
    probability, and one for each column of a y that has several.
    """

    def __init__(self, metrics: Sequence[Metric], task: Task) -> None:
        self.task = task
        self.metrics = [_for_columns(each, task) if task.columns else each for each in metrics]
        self.places: dict[Prediction, int | slice] = {}
        self.outputs = 0
        for kind in dict.fromkeys(metric.needs for metric in metrics):
            widths = {Prediction.PROBABILITY: task.classes, Prediction.LOSS: 0}
            width = widths.get(kind, task.columns)
            self.places[kind] = slice(self.outputs, self.outputs + width) if width else self.outputs
            self.outputs += width or 1
        self.kinds = list(self.places)


class _MeanOverColumns(RowMetric):
    """A metric of rows, averaged over the columns of y. They are y's last axis, the predictions' first."""

    def __init__(self, metric: RowMetric) -> None:
        super().__init__(metric.task)
        self.metric = metric
        self.name = metric.name
        self.words = metric.words
        self.needs = metric.needs
        self.ideal = metric.ideal
        self.takes_distribution = False

    def at_rows(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        columns = [self.metric.at_rows(each, y[..., j]) for j, each in enumerate(predicted)]
        return np.mean(columns, axis=0)


def _for_columns(metric: Metric, task: Task) -> Metric:
    if isinstance(metric, RowMetric) and metric.needs is Prediction.LOSS:
        return metric
    if isinstance(metric, RowMetric) and metric.needs in (Prediction.VALUE, Prediction.CLASS):
        return _MeanOverColumns(metric)
    if type(metric).of_sets is Metric.of_sets and metric.needs is not Prediction.PROBABILITY:
        return metric  # it takes one set at a time, and gets all the columns
    raise InputError(f"{metric.name} needs one target, and y has {task.columns} columns.")
