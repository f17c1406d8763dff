from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import solve_discrete_lyapunov
from scipy.signal import lfilter
from sklearn.linear_model import Ridge

from cvdist import streams
from cvdist.errors import InputError
from cvdist.schemes.table import split_rows
from tests.benchmarks import ar_baselines
from tests.models.rig import (
    ar,
    data_of,
    draw,
    fit,
    plainly,
    simulated,
    true_values,
)
from tests.support import batches, make_batch

PAPER = ar().source.coefficients


def assert_equals_plain_loop(model, batch):
    plain = plainly(model, batch)
    fast, order = model.fused(batch), max(len(each.inputs) for each in model.learners)

    def check(found, expected, rows):
        rtol = 1e-7 if rows >= 2 * order else 1e-6 if model.learners[0].kappa else 1e-4
        np.testing.assert_allclose(found, expected, rtol=rtol, atol=1e-8, equal_nan=False)

    check(fast.risk_refit, plain.risk_refit, batch.n)
    for s, splitting in enumerate(batch.splittings):
        rows = min(len(design) for design, _ in split_rows(splitting, np.uint64(0)))
        check(fast.estimate[:, s], plain.estimate[:, s], rows)
        check(fast.risk[:, s], plain.risk[:, s], rows)


@settings(max_examples=60)
@given(
    batch=batches(largest=70),
    coefficients=st.sampled_from([PAPER, PAPER, [-0.99], [0.3, 0, -0.5], []]),
    sigma=st.sampled_from([1.0, 0.05, 40.0]),
    kappa=st.sampled_from([None, None, 0.0, 2.0]),
    candidates=st.sampled_from([None, [8, 10, 14], [3, 0, 12], [1]]),
)
def test_fast_path_equals_plain_loop(batch, coefficients, sigma, kappa, candidates):
    assert_equals_plain_loop(ar(coefficients, sigma, kappa, candidates), batch)


def test_fast_path_equals_plain_loop_at_every_ratio():
    assert_equals_plain_loop(ar(candidates=range(8, 15)), make_batch(50, replications=range(2)))


@pytest.mark.parametrize(("candidates", "n"), [([100, 40], 230), (range(31), 36)])
def test_fast_path_equals_plain_loop_with_high_or_many_orders(candidates, n):
    batch = make_batch(n, [0.1, 0.2, 0.75], replications=range(1), permutations=2)
    assert_equals_plain_loop(ar(candidates=candidates), batch)


@pytest.mark.parametrize("kappa", [None, 0.0])
def test_fast_path_equals_plain_loop_near_a_unit_root(kappa):
    model = ar(np.poly([0.999, 0.99, 0.9])[1:], kappa=kappa, candidates=[2, 3, 5])
    assert_equals_plain_loop(model, make_batch(60, ["loo", 0.2, 0.7]))


def test_a_value_does_not_depend_on_its_batch_or_on_the_other_splittings():
    model = ar(candidates=[8, 10, 14])
    batch = make_batch(40, replications=range(37), shuffle=True)
    whole = model.fused(batch)
    for s, splitting in enumerate(batch.splittings):
        r = 5 * s % 37
        alone = model.fused(replace(batch, replications=range(r, r + 1), splittings=(splitting,)))
        assert np.array_equal(alone.estimate[:, 0, 0], whole.estimate[:, s, r])
        assert np.array_equal(alone.risk[:, 0, 0], whole.risk[:, s, r])
        assert np.array_equal(alone.risk_refit[:, 0], whole.risk_refit[:, r])


@pytest.mark.parametrize(("rows", "order"), [(200, 10), (30, 14), (5, 8)])
def test_fit_equals_scikit_learn(rows, order):
    model = ar(candidates=[order, 15])
    X, y = draw(model, rows)[:2]
    expected = Ridge(model.learners[0].kappa, fit_intercept=False).fit(X[:, :order], y).coef_
    np.testing.assert_allclose(fit(model, X, y).fitted, np.pad(expected, (0, 16 - order)), atol=1e-7)


def test_the_baselines_give_the_same_scores():
    model, folds = ar(), [60, 7, 2]
    batch = make_batch(60, [f"1/{k}" for k in folds], "kfold")
    data, scores = (*data_of(model, batch), folds, model.learners[0].kappa), model.fused(batch)
    np.testing.assert_allclose(ar_baselines.sklearn_estimates(*data), scores.estimate[0], rtol=1e-7)
    for found, expected in zip(
        ar_baselines.numpy_scores(*data, *ar_baselines.quadratic(model)), scores, strict=True
    ):
        np.testing.assert_allclose(found, expected[0], rtol=1e-7)


def test_the_papers_process():
    model = ar()
    assert model.learners[model.true_index()].label == "10"
    assert len(model.learners) == 1
    assert ar(candidates=[0]).best_risks()[0] == pytest.approx(324.63, abs=0.005)
    assert model.learners[0].kappa == pytest.approx(1.02719e-3, abs=5e-9)


def lag_covariance(coefficients, sigma, lags):
    companion, shock = np.eye(lags, k=-1), np.zeros((lags, lags))
    companion[0, : len(coefficients)], shock[0, 0] = np.negative(coefficients), sigma**2
    return solve_discrete_lyapunov(companion, shock, method="direct")


@pytest.mark.parametrize("order", [0, 1, 4, 8, 9, 10, 13])
def test_best_risk_is_the_variance_left_by_the_best_predictor(order):
    expected = 1 / np.linalg.inv(lag_covariance(PAPER, 2.0, 14)[: order + 1, : order + 1])[0, 0]
    assert ar(sigma=2.0, candidates=[order]).best_risks()[0] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("order", [2, 8, 14])
def test_risk_is_the_mean_loss_on_a_long_series(order):
    model, rng = ar(sigma=2.0, candidates=[order]), np.random.default_rng(order)
    fitted = fit(model, *draw(model, 30)[:2])
    series = lfilter([2.0], [1, *PAPER], rng.standard_normal(2_001_000))
    means = (lfilter([1, *-fitted.fitted[:-1]], [1], series)[1000:] ** 2).reshape(200, -1).mean(axis=1)
    assert abs(means.mean() - true_values(model, fitted)[0]) < 4 * means.std() / np.sqrt(200)


@pytest.mark.parametrize("coefficients", [PAPER, [-0.99], []])
def test_the_series_is_stationary_from_its_earliest_lag(coefficients):
    model, count = ar(coefficients, 3.0, candidates=[13]), 10_000
    X, y = data_of(model, make_batch(2, replications=range(count)))
    assert np.array_equal(X[:, 1], np.column_stack((y[:, 0], X[:, 0, :-1])))
    series = np.column_stack((y[:, ::-1], X[:, 0]))
    white = np.linalg.solve(np.linalg.cholesky(lag_covariance(coefficients, 3.0, 15)), series.T)
    z = (white @ white.T / count - np.eye(15)) / np.sqrt((1 + np.eye(15)) / count)
    assert abs(z).max() < 4.5


def test_the_targets_do_not_depend_on_the_candidates():
    batch = make_batch(20)
    (X, y), (wide_X, wide_y) = (data_of(ar(candidates=[order]), batch) for order in (3, 25))
    assert np.array_equal(y, wide_y)
    assert np.array_equal(X, wide_X[:, :, :10])


@pytest.mark.parametrize(("coefficients", "sigma"), [(PAPER, 1.0), ([0.5], 3.0)])
def test_every_process_is_driven_by_the_same_noise(coefficients, sigma):
    batch = make_batch(20)
    X, y = data_of(ar(coefficients, sigma), batch)
    np.testing.assert_allclose(
        (y + X @ coefficients) / sigma, streams.normals(batch.keys("data"), 20), atol=1e-11
    )


# From a separate NumPy implementation: (value, standard error) of estimate, risk and risk_refit.
REFERENCE = [
    ([10], "holdout", 50, 0.1, [(1.33549, 0.0068), (1.33836, 0.002), (1.2899, 0.0016)]),
    ([10], "kfold", 100, 0.2, [(1.1546, 0.0014), (1.15549, 0.00056), (1.11776, 0.00052)]),
    ([10], "holdout", 400, 0.8, [(1.15387, 0.0011), (1.15399, 0.00072), (1.02599, 9.1e-05)]),
    (range(8, 15), "holdout", 50, 0.2, [(1.23656, 0.0052), (1.38089, 0.0024), (1.31619, 0.0019)]),
    (range(8, 15), "holdout", 400, 0.7, [(1.07316, 0.00079), (1.08044, 0.00036), (1.02531, 9.9e-05)]),
]


@pytest.mark.parametrize(("candidates", "scheme", "n", "gamma", "expected"), REFERENCE)
def test_means_agree_with_another_implementation(candidates, scheme, n, gamma, expected):
    outcomes, _ = simulated(ar(candidates=candidates), make_batch(n, gamma, scheme, range(20_000)))
    for values, (mean, error) in zip(
        [outcomes.estimate, outcomes.risk, outcomes.risk_refit], expected, strict=True
    ):
        assert abs(values.mean() - mean) < 4.5 * np.hypot(error, values.std() / np.sqrt(values.size))


def test_trailing_zeros_do_not_count_towards_the_true_order():
    assert ar([0.0, 0.5, 0.0]).source.order == 2


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"coefficients": [-a for a in PAPER]}, "unstable.*signs"),
        ({"coefficients": [-1]}, "unstable"),
        ({"coefficients": [-1.9, 0.9]}, "unstable"),
        ({"coefficients": [1e308] * 100}, "unstable"),
        ({"coefficients": np.poly([0.999] * 4)[1:]}, "unstable"),
        ({"coefficients": 0.5}, "must be a list"),
        ({"coefficients": "0.5"}, "must be a list"),
        ({"coefficients": [0.5, float("nan")]}, "finite number"),
        ({"coefficients": [0.001] * 101}, "at most 100"),
        ({"sigma": 0}, "greater than 0"),
        ({"sigma": 1e200}, "Rescale"),
        ({"kappa": -1}, "0 or more"),
        ({"candidates": []}, "one or more"),
        ({"candidates": [9, 9]}, "repeats"),
        ({"candidates": 10}, "must be a list"),
        ({"candidates": [2.5]}, "whole number"),
        ({"candidates": [-1]}, "from 0 to 100"),
    ],
)
def test_bad_parameters_are_refused(parameters, message):
    with pytest.raises(InputError, match=message):
        ar(**parameters)
