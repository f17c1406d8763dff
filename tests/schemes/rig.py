"""Schemes as a study names them, on data that the test can see."""

from dataclasses import replace

import numpy as np

import cvdist
from cvdist.models.batch import Batch
from cvdist.simulation.fitter import Fitter
from cvdist.simulation.scores import view_of
from cvdist.study.cells import cells_at, inner_at
from cvdist.study.schema import Experiment
from tests.models.rig import (
    as_model,
    simulated,
)


def batch_of(n, schemes, gamma=0.2, replications=range(2), **keys):
    """With a splitting for each cell, in the order of the schemes."""
    asked = {"model": "location", "n": n, "replications": 1, "schemes": schemes, "gamma": gamma}
    experiment = Experiment(**asked, **keys, compare="test" in str(schemes))
    inner = inner_at(experiment.inner_method, {key: each[0] for key, each in experiment.swept.items()})
    cells = cells_at(experiment, n, inner)
    assert not cells.left_out
    return Batch(
        0, n, replications, tuple(cell.splitting for cell in cells.existing), experiment.shuffle, inner
    )


def comparing(model):
    model = as_model(model)
    model.compares = True
    return model


def outcomes_of(model, batch):
    outcomes, tracebacks = simulated(model, batch)
    assert not tracebacks, next(iter(tracebacks.values()))
    return outcomes


def drawn(model, batch, splitting=0):
    """The first replication's X, y, groups, and its training and test rows."""
    model, batch = as_model(model), replace(batch, replications=batch.replications[:1])
    fitter = Fitter(model, batch, uses_kernels=False)
    chunks = batch.splittings[splitting].rows(view_of(fitter, model, batch))
    splits = [(d[d >= 0], t[t >= 0]) for both in chunks for d, t in zip(*(x[0] for x in both), strict=True)]
    samples = fitter.samples
    return samples.X[0], samples.y[0], None if samples.groups is None else samples.groups[0], splits


class Given:
    """The same targets and groups in every replication."""

    candidates = ("mean",)

    def __init__(self, y, groups=None):
        self.y, self.groups = np.asarray(y), groups

    def sample(self, rng, n):
        return cvdist.Sample(np.zeros((n, 1)), self.y, groups=self.groups)

    def fit(self, X, y, candidate, rng):
        return None

    def loss(self, fitted, X, y):
        return np.zeros(len(y))

    def risk(self, fitted):
        return 0.0


class Line:
    """Least squares on the first 1 or 3 of three inputs, through the plain loop. It counts its fits."""

    candidates = (1, 3)
    weights = np.array([1.0, 0.3, 0.0])

    def __init__(self, candidates=candidates):
        self.candidates, self.fits = candidates, 0

    def sample(self, rng, n):
        X = rng.standard_normal((n, 3))
        return cvdist.Sample(X, X @ self.weights + rng.standard_normal(n), groups=np.arange(n) // 3)

    def fit(self, X, y, candidate, rng=None):
        self.fits += 1
        return np.r_[np.linalg.lstsq(X[:, :candidate], y)[0], np.zeros(3 - candidate)]

    def loss(self, fitted, X, y):
        return (y - X @ fitted) ** 2

    def risk(self, fitted):
        return 1 + ((fitted - self.weights) ** 2).sum()
