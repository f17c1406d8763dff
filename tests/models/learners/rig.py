"""Design sets of every kind, and their scores by the model's own fit, loss and risk."""

from dataclasses import replace

import numpy as np

from cvdist.models.protocol import Batch
from cvdist.simulation.members import Members
from cvdist.simulation.plain import Replication


def batch_of(n, replications=3, seed=0, shuffle=False):
    return Batch(seed, n, range(5, 5 + replications), (), shuffle)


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


def plain_scores(model, batch, owners, design, test, targets=None):
    rows, risk = {}, np.empty((len(model.candidates), *test.shape[:2]))
    for d, owner in enumerate(owners):
        one = Replication(Members.of(model), batch, batch.replications[owner])
        for c, s in np.ndindex(len(model.candidates), design.shape[1]):
            fitted, used = one.fit(c, design[d, s][design[d, s] >= 0]), test[d, s] >= 0
            y = one.y[0][(test if targets is None else targets)[d, s, used]]
            rows[c, d, s], risk[c, d, s] = one.losses(fitted, one.X[test[d, s, used]], y), one.risk(fitted)
    return np.concatenate([rows[key] for key in sorted(rows)]), risk


def assert_equals_plain_fits(model, batch, sets, tolerance, targets=None):
    fast = model.compiled_fitter(batch).score(*sets, targets=targets)
    rows, risk = plain_scores(model, batch, *sets, targets)
    used, close = sets[2] >= 0, {"rtol": tolerance, "atol": tolerance, "equal_nan": False}
    np.testing.assert_allclose(np.concatenate(fast.rows[:, used]), rows, **close)
    np.testing.assert_allclose(fast.risk, risk, **close)


def assert_each_fit_stands_alone(model, batch, sets):
    """Bit for bit, in a batch and a call of its own."""
    owners, design, test = sets
    together = model.compiled_fitter(batch).score(*sets)
    for d, s in np.ndindex(design.shape[:2]):
        fitter = model.compiled_fitter(replace(batch, replications=batch.replications[owners[d] :][:1]))
        own = [rows[d, s][rows[d, s] >= 0][None, None] for rows in (design, test)]
        alone = fitter.score(np.zeros(1, int), *own)
        np.testing.assert_array_equal(alone.rows[:, 0, 0], together.rows[:, d, s, : own[1].size])
        np.testing.assert_array_equal(alone.risk[:, 0, 0], together.risk[:, d, s])
