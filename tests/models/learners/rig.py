"""Training sets of every kind, and their predictions and truths by the kernels and by the plain learners."""

from dataclasses import replace

import numpy as np
import pytest

from cvdist.simulation.fitter import Fitter, Request
from tests.models.rig import (
    as_model,
)


def padded(sets):
    """(data set, split, row), with −1 after the shorter ones."""
    width = max(len(rows) for each in sets for rows in each)
    return np.array([[[*rows, *[-1] * (width - len(rows))] for rows in each] for each in sets])


def some_sets(batch, seed=0, fewest=1):
    """Owners, design sets and test sets: all rows, a fold's complement, a resample, and some rows."""
    rng, n = np.random.default_rng(seed), batch.n
    owners = np.append(np.arange(len(batch))[::-1], 0)
    design = [
        [
            np.arange(n),
            rng.permutation(n)[: n - max(n // 8, 1)],
            rng.integers(n, size=n),
            rng.permutation(n)[: rng.integers(fewest, n + 1)],
        ]
        for _ in owners
    ]
    test = [[rng.integers(n, size=rng.integers(1, 12)) for _ in each] for each in design]
    return owners, padded(design), padded(test)


def predicted(model, batch, sets, uses_kernels):
    fitter = Fitter(as_model(model), batch, uses_kernels)
    found = fitter.predict(Request(*sets, split_count=1))
    assert not fitter.errors, fitter.errors
    return found


def assert_equals_plain_fits(model, batch, sets, tolerance, only_kernels=False):
    with pytest.MonkeyPatch.context() as patch:
        if only_kernels:
            patch.setattr(Fitter, "plain_fit", lambda *_: pytest.fail("a fit was handed over"))
        fast = predicted(model, batch, sets, uses_kernels=True)
    plain = predicted(model, batch, sets, uses_kernels=False)
    used, close = sets[2] >= 0, {"rtol": tolerance, "atol": tolerance, "equal_nan": False}
    np.testing.assert_allclose(fast.predictions[:, :, used], plain.predictions[:, :, used], **close)
    np.testing.assert_allclose(fast.risks, plain.risks, **close)


def assert_each_fit_stands_alone(model, batch, sets):
    """Bit for bit, in a batch and a call of its own."""
    owners, design, test = sets
    model = as_model(model)
    together = predicted(model, batch, sets, uses_kernels=True)
    for d, s in np.ndindex(design.shape[:2]):
        one = replace(batch, replications=batch.replications[owners[d] :][:1])
        own = [rows[d, s][rows[d, s] >= 0][None, None] for rows in (design, test)]
        alone = predicted(model, one, (np.zeros(1, int), *own), uses_kernels=True)
        np.testing.assert_array_equal(
            alone.predictions[:, :, 0, 0], together.predictions[:, :, d, s, : own[1].size]
        )
        np.testing.assert_array_equal(alone.risks[..., 0, 0], together.risks[..., d, s])
