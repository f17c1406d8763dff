"""Blocks that begin alike stop a run only where chance cannot explain it."""

import numpy as np

from cvdist.runner.computing import _cannot_recur


def test_a_few_error_rates_can_recur_and_real_numbers_cannot():
    rates = np.array([[0.0, 0.02, 0.04, (0.1 + 0.2) / 5], [0.5] * 4])
    assert not _cannot_recur(rates)
    assert _cannot_recur(np.random.default_rng(0).random((2, 2)))
    assert _cannot_recur(np.stack([np.arange(32) % 20 / 50, np.full(32, 0.5)]))
