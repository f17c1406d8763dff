"""The network's fit alone, by scikit-learn and by cvdist, on the same data sets.

Each `*_risks` function returns one risk for each data set, and the CPU seconds that the fits alone took.
"""

import time
import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from cvdist import streams
from cvdist.kernels.network.fit import MAX_STEPS, pack, train
from cvdist.learners import network
from cvdist.models.batch import Batch
from tests.models.rig import (
    henon,
)

MODEL = henon()


class DataSet(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    fresh_X: np.ndarray
    fresh_y: np.ndarray
    fit_key: np.uint64


class Fits(NamedTuple):
    risks: np.ndarray
    seconds: float


def data_sets(count, n=200, seed=0, model=MODEL):
    """The rows, the risk sample and the stream of starting weights of a study's first replications."""
    keys = (Batch(seed, n, range(count), ()).keys(purpose) for purpose in ("data", "risk", "fit"))
    return [
        DataSet(
            *model.source.draw(data, n)[:2],
            *model.source.draw(risk, 10_000)[:2],
            fit,
        )
        for data, risk, fit in zip(*keys, strict=True)
    ]


def sklearn_risks(sets, model=MODEL):
    """`alpha` is on the scale of `decay`, though scikit-learn leaves the biases out of its penalty."""
    options = {"activation": "tanh", "solver": "lbfgs", "alpha": model.learners[0].decay}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        began = time.process_time()
        fits = [
            MLPRegressor(hidden_layer_sizes=(model.learners[0].hidden,), random_state=i, **options).fit(
                each.X, each.y
            )
            for i, each in enumerate(sets)
        ]
        seconds = time.process_time() - began
    errors = (each.fresh_y - fit.predict(each.fresh_X) for fit, each in zip(fits, sets, strict=True))
    return Fits(np.array([np.mean(error**2) for error in errors]), seconds)


def cvdist_risks(sets, model=MODEL):
    _fit(sets[0], model)  # loads the kernels
    began = time.process_time()
    fits = [_fit(each, model) for each in sets]
    seconds = time.process_time() - began
    errors = (each.fresh_y - network.predict(fit, each.fresh_X) for fit, each in zip(fits, sets, strict=True))
    return Fits(np.array([np.mean(error**2) for error in errors]), seconds)


def _fit(data, model):
    n, lags = data.X.shape
    start = network.starting_weights(streams.generator(data.fit_key), lags, model.learners[0].hidden)
    return train(
        pack(np.column_stack((data.y, data.X)), np.arange(n)), lags, start, model.learners[0].decay, MAX_STEPS
    )
