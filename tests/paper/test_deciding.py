import numpy as np
import pytest
from scipy import stats

from cvdist.paper.cells import Gap
from cvdist.paper.verdicts import all_positive, all_within, critical


def gaps(*values):
    return [Gap(value, 1.0, "here") for value in values]


def test_the_critical_value_is_students():
    assert critical() == pytest.approx(3.375, abs=1e-3)  # tabulated: 31 degrees of freedom, 0.001
    assert stats.t(31).sf(critical(50)) == pytest.approx(0.001 / 50)


def test_an_exception_must_stand_out_among_the_comparisons():
    assert all_positive(gaps(-4), "x").verdict == "does not hold"
    assert all_positive(gaps(-4, *[10] * 99), "x").verdict == "undecided"
    assert all_within(gaps(14), 10, "x").verdict == "does not hold"
    assert all_within(gaps(14, *[0] * 99), 10, "x").verdict == "undecided"


def test_gaps_that_the_data_picked_need_more():
    assert all_positive(gaps(4), "x").verdict == "holds"
    assert all_positive(gaps(4), "x", picked_from=24).verdict == "undecided"


def test_no_difference_is_not_an_equality():
    assert all_within(gaps(0), 3, "x").verdict == "undecided"
    assert all_within(gaps(0), 4, "x").verdict == "holds"


def test_pure_noise_is_almost_never_decided():
    groups = np.random.default_rng(0).standard_normal((2000, 20, 32))
    means, errors = groups.mean(axis=2), groups.std(axis=2, ddof=1) / 32**0.5
    found = [
        all_positive(map(Gap, mean, error, [""] * 20), "x").verdict
        for mean, error in zip(means, errors, strict=True)
    ]
    assert found.count("undecided") >= 2000 - 8  # 2 are expected, and 80 without the allowance
