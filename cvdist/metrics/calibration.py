"""How well predicted probabilities agree with the outcomes' frequencies."""

import numpy as np

from cvdist.checks import number
from cvdist.errors import InputError
from cvdist.kernels.calibration import recalibrate
from cvdist.metrics.base import ratio
from cvdist.metrics.events import EventMetric
from cvdist.metrics.moments import MeanResidual, RegressionSlope
from cvdist.metrics.probabilities import TINY
from cvdist.task import Task


class _Recalibration(EventMetric):
    """A coefficient of the unpenalized logistic fit of y on a + b·logit p.

    p is first kept at least `clip` away from 0 and 1.
    """

    frees_slope: bool

    def __init__(self, task: Task, clip: float = TINY, positive: object = None) -> None:
        super().__init__(task, positive)
        self.clip = number("clip", clip)
        if not TINY <= self.clip < 0.5:
            raise InputError(f"clip must be a small probability, such as 0.001, not {clip!r}.")
        self.is_smooth = self.clip == TINY

    def of_event(
        self, p: np.ndarray, not_p: np.ndarray, events: np.ndarray, others: np.ndarray
    ) -> np.ndarray:
        limits = (self.clip, 1 - self.clip)
        logits = np.log(np.clip(p, *limits) / np.clip(not_p, *limits))
        return recalibrate(logits, others, events, self.frees_slope)


class CalibrationSlope(_Recalibration):
    name = "calibration_slope"
    words = "calibration slope"
    ideal = 1.0
    undefined = "where the predictions are all equal, or separate the classes, as they often do on a few rows"
    frees_slope = True
    for_regression = RegressionSlope

    def __init__(self, task: Task, clip: float = TINY) -> None:
        super().__init__(task, clip)
        self.note = None  # it is the same for either class


class CalibrationIntercept(_Recalibration):
    """The intercept with the slope held at 1: calibration in the large."""

    name = "calibration_intercept"
    words = "calibration intercept"
    ideal = 0.0
    frees_slope = False
    for_regression = MeanResidual


class ObservedOverExpected(EventMetric):
    name = "oe_ratio"
    words = "ratio of observed to expected events"
    ideal = 1.0
    undefined = "where every predicted probability is 0"

    def of_event(
        self, p: np.ndarray, not_p: np.ndarray, events: np.ndarray, others: np.ndarray
    ) -> np.ndarray:
        return ratio(events.sum(axis=-1), ((events + others) * p).sum(axis=-1))
