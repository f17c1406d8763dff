"""The final fit, to all of a data set's rows: its truth, and the scores on those rows that schemes need."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cvdist.kernels.splits import resamples
from cvdist.metrics.base import Metric, RowMetric, Targets
from cvdist.schemes.data import Place
from cvdist.schemes.splitting import Splitting
from cvdist.task import Prediction

if TYPE_CHECKING:
    from cvdist.simulation.view import DataView

VALUES_AT_ONCE = 1 << 19  # in one request to a fitter
MOST_PAIRS = 10**6
FINAL = Place(0, 0)
_PAIRS_STREAM = 1 << 39  # past any resample


class FinalFit(NamedTuple):
    """Each array's last axes are (scored metric, candidate, data set). What no scheme uses is NaN."""

    risks: np.ndarray  # after an axis of quantities
    apparent: np.ndarray  # its score on its own rows
    no_information: np.ndarray  # its score where targets and predictions are paired at random


def width(splitting: Splitting) -> int:
    """Return the most values that one candidate has at a time under a splitting, in one data set."""
    return min(splitting.n**2, MOST_PAIRS) if "no_information" in splitting.uses else splitting.n


def lacks_worst_value(metric: Metric, splitting: Splitting) -> bool:
    """Tell whether a splitting needs the value of useless predictions, and the metric's ideal is a target."""
    return "no_information" in splitting.uses and not isinstance(metric.ideal, str)


def final_fit(view: "DataView") -> FinalFit:
    uses = {use for splitting in view.splittings for use in splitting.uses}
    views = view.for_metrics(range(len(view.fitter.scoring.metrics)))
    if "no_information" not in uses or not any(map(_needs_pairs, views)):
        return _scored(view, uses, None)
    size = max(VALUES_AT_ONCE // (len(view.model.learners) * min(view.n**2, MOST_PAIRS)), 1)
    parts = (view.some(slice(first, first + size)) for first in range(0, len(view), size))
    found = [_scored(part, uses, _pairs(part)) for part in parts]
    return FinalFit(*(np.concatenate(each, axis=-1) for each in zip(*found, strict=True)))


def _scored(view: "DataView", uses: set[str], pairs: np.ndarray | None) -> FinalFit:
    every = np.broadcast_to(np.arange(view.n), (len(view), 1, view.n))
    request = view.request(every, every if uses else every[..., :0], FINAL)
    if pairs is not None and Prediction.LOSS in view.fitter.scoring.kinds:  # it must be asked about each pair
        rows, targets = (view.own_rows(np.concatenate((every, each), axis=2)) for each in pairs)
        request = request._replace(test=rows, targets=targets)
    predictions, risks = view.fitter.predict(request)

    apparent = np.full(risks.shape[1:-1], np.nan)
    no_information = apparent.copy()
    for m, own in enumerate(view.for_metrics(range(len(apparent)))) if uses else ():
        apparent[m] = own.measure(own.at_rows(predictions[..., : view.n], every), every)[..., 0]
        if "no_information" in uses:
            no_information[m] = _no_information(own, predictions, pairs)
    return FinalFit(risks[..., 0], apparent, no_information)


def _no_information(
    view: "DataView", predictions: np.ndarray, pairs: np.ndarray | None
) -> np.ndarray | float:
    metric = view.metric
    if not isinstance(metric.ideal, str):
        return np.nan
    if metric.no_information is not None:
        return metric.no_information
    if not _needs_pairs(view):
        assert isinstance(metric, RowMetric)
        codes = np.arange(view.fitter.samples.task.classes)[:, None, None]
        shares = (view.y == codes).mean(axis=2, keepdims=True)
        own = predictions[view.fitter.scoring.places[metric.needs]][..., 0, : view.n]
        return metric.expected_at_rows(own, Targets(codes, shares)).mean(axis=-1)
    assert pairs is not None
    if metric.needs is Prediction.LOSS:
        paired = predictions[..., view.n :]
    else:
        paired = np.take_along_axis(predictions, pairs[0][None, None], axis=-1)
    return view.measure(view.at_rows(paired, pairs[1]), pairs[1])[..., 0]


def _needs_pairs(view: "DataView") -> bool:
    """Tell whether the no-information value needs pairs of rows. For classes, their shares may do."""
    by_shares = view.has_row_losses and view.metric.takes_distribution and view.metric.task.classifies
    return view.metric.no_information is None and isinstance(view.metric.ideal, str) and not by_shares


def _pairs(view: "DataView") -> np.ndarray:
    """Return the rows of x and of y, by (2, data set, 1, pair): all pairs, or a sample of too many."""
    n = view.n
    if n * n <= MOST_PAIRS:
        return np.broadcast_to(np.indices((n, n)).reshape(2, 1, 1, -1), (2, len(view), 1, n * n))
    drawn = resamples(view.keys, _PAIRS_STREAM, 2 * -(-MOST_PAIRS // n), n)[0]
    return drawn.reshape(len(view), 2, 1, -1)[..., :MOST_PAIRS].swapaxes(0, 1)
