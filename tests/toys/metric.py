from cvdist.metrics.base import RowMetric
from cvdist.task import Prediction


class Quartic(RowMetric):
    name = "quartic"
    words = "mean fourth power of the error"
    needs = Prediction.VALUE
    for_classes = False

    def at_rows(self, predicted, y):
        return (predicted - y) ** 4
