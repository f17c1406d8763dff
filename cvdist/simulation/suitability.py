"""Refusing schemes whose results would mean nothing for a model."""

import functools

from cvdist.errors import InputError
from cvdist.metrics.base import Metric, RowMetric
from cvdist.metrics.classes import ErrorRate
from cvdist.metrics.own import OwnLoss
from cvdist.models.batch import Batch
from cvdist.models.model import Model
from cvdist.schemes.splitting import Splitting
from cvdist.simulation.view import build


def check_order_in_time(model: Model, batch: Batch) -> None:
    """Refuse splits by time where the source draws a table's rows at random."""
    if not model.source.shuffles_table:
        return
    inner = [batch.inner.at(batch.n)] if batch.inner else []
    causes = [
        {"rolling": "rolling", "splitter": "TimeSeriesSplit"}.get(splitting.kind, "gap")
        for splitting in (*batch.splittings, *inner)
        if splitting.follows_time(functools.partial(build, batch))
    ]
    if any(learner.follows_time for learner in model.learners):
        causes.append("TimeSeriesSplit")
    if causes:
        raise InputError(
            f"{causes[0]} needs rows in the order of time, and this model draws a table's rows at random. "
            'For a time series use model = "ar", or a model of your own whose `sample` returns a stretch '
            "of your series."
        )


def check_test(metric: Metric, splitting: Splitting) -> None:
    """Refuse a test of rows for a metric that does not give what it counts."""
    name = splitting.test.name if splitting.test else ""
    if name in ("rows", "mcnemar") and not isinstance(metric, RowMetric):
        raise InputError(
            f'test = "{name}" needs a loss for each row, and {metric.name} is one of a whole set. Use '
            'test = "corrected" with kfold or permutation.'
        )
    if name == "mcnemar" and not isinstance(metric, ErrorRate | OwnLoss):
        raise InputError(
            f'test = "mcnemar" counts right and wrong classes, and {metric.name} does not. Use '
            'test = "rows", or the loss "zero_one".'
        )
