"""A quick part of the trial of the standard errors."""

import numpy as np

from tests.benchmarks.errors import CASES, trial


def test_each_error_bar_holds_the_long_run_value_or_is_flagged():
    results = trial(CASES["selection"], runs=200)
    assert {"bias", "sd", "correlation", "coverage", "width", "mse_cross", "p_correct"} <= results.keys()
    for name, (held, flagged, *_) in results.items():
        assert abs(held - 0.95) < 3 * np.sqrt(0.95 * 0.05 / 200) or flagged > 0.5, name
