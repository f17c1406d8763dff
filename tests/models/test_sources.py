"""The synthetic sources give what they were asked for."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import ks_2samp, multivariate_normal
from sklearn.datasets import make_friedman1
from sklearn.metrics import roc_auc_score

from cvdist import streams
from cvdist.errors import InputError
from cvdist.simulation.fits import PlainFit
from tests.models.rig import draw, fit, friedman, linear, logistic, loss_on, normal_classes, true_values

MANY = 200_000
MIXED = {"correlation": 0.4, "correlation_pattern": "equal", "binary_inputs": {"x1": 0.2, "x3": 0.6}}


@pytest.mark.parametrize(
    ("prevalence", "auc", "intercept", "deviation"),
    [(0.5, 0.75, 0, 1.0609), (0.125, 0.75, -2.2912, 1.0093), (0.2, 0.85, -2.0744, 1.7603)],
)
def test_logistic_is_solved_as_by_quadrature(prevalence, auc, intercept, deviation):
    source = logistic(signal_inputs=8, noise_inputs=2, prevalence=prevalence, auc=auc).source
    assert source.intercept == pytest.approx(intercept, abs=1e-4)
    np.testing.assert_allclose(source.weights, [deviation / 8**0.5] * 8 + [0, 0], atol=1e-4)
    assert f"the AUC {auc}" in source.solved


@pytest.mark.parametrize("inputs", [{"correlation": -0.5}, MIXED, MIXED | {"weights": [2, 0, 1]}])
def test_a_large_sample_has_the_prevalence_and_auc(inputs):
    source = logistic(**{"weights": [2, -1, 1, 0.5]} | inputs, prevalence=0.3, auc=0.7).source
    X, y, *_ = source.sample(np.random.default_rng(0), MANY)
    assert y.mean() == pytest.approx(0.3, abs=4 * 0.001)
    assert roc_auc_score(y, X @ source.weights) == pytest.approx(0.7, abs=4 * 0.0013)


def test_inputs_have_their_correlation_and_shares():
    X = draw(linear(signal_inputs=3, noise_inputs=2, **MIXED), MANY).X
    np.testing.assert_allclose(X[:, [0, 2]].mean(axis=0), [0.2, 0.6], atol=0.005)
    assert set(np.unique(X[:, 0])) == {0, 1}
    np.testing.assert_allclose(np.cov(X[:, [1, 3, 4]].T), 0.4 + 0.6 * np.eye(3), atol=0.013)


@pytest.mark.parametrize("inputs", [{"correlation": 0.5}, MIXED])
def test_linear_has_its_r2(inputs):
    model = linear([2, -1, 1], r2=0.3, sigma=2, **inputs)
    assert 1 - 4 / draw(model, MANY).y.var() == pytest.approx(0.3, abs=4 * 0.0022)


def test_fixed_events_come_from_the_same_population():
    model = logistic([1, 0.5], intercept=-2, fixed_events=True)
    assert draw(model, 100).y.sum() == round(100 * model.source.prevalence)
    fixed = draw(model, 20_000)
    free = draw(logistic([1, 0.5], intercept=-2), 20_000, seed=1)
    for code in (0, 1):
        assert ks_2samp(fixed.X[fixed.y == code, 0], free.X[free.y == code, 0]).pvalue > 0.001
    assert fixed.y[-2000:].mean() == pytest.approx(model.source.prevalence, abs=4 * 0.008)


def test_normal_classes_have_their_moments_and_probabilities():
    means = [[0, 0], [1, 2], [-1, 0]]
    covariance = np.array([[2, 0.5], [0.5, 1]])
    shares = np.array([0.5, 0.3, 0.2])
    scales = [1, 0.5, 2]
    source = normal_classes(means, covariance=covariance, covariance_scales=scales, prevalence=shares).source
    X, y, *_ = source.sample(np.random.default_rng(0), MANY)
    np.testing.assert_allclose(np.bincount(y) / MANY, shares, atol=0.005)
    np.testing.assert_allclose(X[y == 1].mean(axis=0), means[1], atol=0.02)
    np.testing.assert_allclose(np.cov(X[y == 1].T), covariance / 2, atol=0.025)
    joint = [shares[c] * multivariate_normal(means[c], scales[c] * covariance).pdf(X[:9]) for c in range(3)]
    np.testing.assert_allclose(source.probabilities(X[:9]), joint / np.sum(joint, axis=0))


def test_normal_classes_have_their_auc_and_fixed_counts():
    model = normal_classes(noise_inputs=1, correlation=0.5, auc=0.8, prevalence=0.2, fixed_events=True)
    X, y, *_ = draw(model, MANY)
    assert y.sum() == MANY // 5
    assert roc_auc_score(y, model.source.probabilities(X)[1]) == pytest.approx(0.8, abs=4 * 0.0013)


def test_friedman_is_scikit_learns_function():
    X, y, *_ = draw(friedman(sigma=0), 20_000)
    assert X.shape == (20_000, 10)
    assert ks_2samp(y, make_friedman1(20_000, random_state=0)[1]).pvalue > 0.001


@pytest.mark.parametrize("fitted", [[1.5, 0, -1], [1, -2, 0.5], [1, -2, 0], [0, 0, 0], [-30, 9, 4]])
def test_the_probability_error_is_a_double_integral(fitted):
    model = logistic([1, -2], intercept=0.5, metrics=["probability_error"])
    first, second = np.meshgrid(*[np.linspace(-7, 7, 1201)] * 2)
    errors = expit(fitted[0] * first + fitted[1] * second + fitted[2]) - expit(first - 2 * second + 0.5)
    integral = np.average(np.abs(errors), weights=np.exp(-(first**2 + second**2) / 2))
    (exact,) = model.truths[0].of_weights(model.metrics, np.array(fitted, float))
    assert exact == pytest.approx(integral, abs=1e-5)


def test_fresh_rows_carry_the_true_probabilities():
    rows = logistic([1, -2], intercept=0.5).source.fresh_rows(np.uint64(1), 50)
    np.testing.assert_allclose(rows.expected.probabilities[1], expit(rows.table.X @ [1, -2] + 0.5))


@pytest.mark.parametrize(
    ("build", "parameters", "error"),
    [
        (logistic, {"correlation": 0.3, "correlation_pattern": "equal", "loss": "brier"}, 0.001),
        (logistic, MIXED | {"loss": "brier"}, 0.001),
        (linear, {"correlation": 0.5, "correlation_pattern": "equal", "candidates": [2]}, 0.006),
        (linear, MIXED | {"candidates": [2]}, 0.006),
        (normal_classes, {"covariance_scales": [1, 2], "prevalence": 0.3, "loss": "brier"}, 0.001),
        (friedman, {}, 0.05),
    ],
)
def test_the_truth_is_the_loss_on_many_rows(build, parameters, error):
    model = build(**parameters)
    fitted = fit(model, *draw(model, 60)[:2])
    on_rows = loss_on(model, fitted, *draw(model, MANY, seed=1)[:2])
    assert true_values(model, fitted, n=1000)[0] == pytest.approx(on_rows, abs=4 * error)


@pytest.mark.parametrize("candidate", ["LogisticRegression()", "ShrunkLogistic()"])
def test_two_normal_classes_have_exact_truths(candidate):
    """Shrinkage leaves no weight where there is no signal."""
    names = ["auc", "brier", "log", "zero_one", "sensitivity", "net_benefit", "calibration_intercept"]
    names += ["calibration_slope"] if candidate == "LogisticRegression()" else []
    means = [[0, 0.2], [1, -0.5]] if candidate == "LogisticRegression()" else [[0, 0], [0, 0]]
    shape = {"covariance": [[2, 0.8], [0.8, 1]], "covariance_scales": [1, 0.4], "prevalence": 0.3}
    model = normal_classes(means, **shape, candidates=[candidate], metrics=names)
    fitted = fit(model, *draw(model, 80)[:2])
    assert fitted.fitted.coef_.any() == (candidate == "LogisticRegression()")
    rows = model.source.fresh_rows(np.uint64(0), MANY)
    for metric in model.metrics:
        assert model.truth(metric, model.learners[0]).is_exact
        parts = [PlainFit(fitted).score(metric, rows.take(slice(k, None, 20))) for k in range(20)]
        error = np.std(parts) / 20**0.5 + 1e-9
        assert true_values(model, fitted, metric=metric)[0] == pytest.approx(np.mean(parts), abs=4 * error)


@pytest.mark.parametrize(
    "model",
    [logistic(**MIXED), logistic(fixed_events=True), friedman(correlation=0.2, correlation_pattern="equal")],
)
def test_samples_are_the_same_alone_and_together(model):
    keys = streams.keys(0, 11, range(3), "data")
    together = model.source.draw_many(keys, 11)
    alone = model.source.draw(keys[2], 11)
    np.testing.assert_array_equal(together.X[2], alone.X)
    np.testing.assert_array_equal(together.y[2], alone.y)


@pytest.mark.parametrize(
    ("build", "parameters", "message"),
    [
        (
            logistic,
            {"weights": [1], "binary_inputs": {"x1": 0.1}, "prevalence": 0.5, "auc": 0.8},
            "0.5 to 0.6",
        ),
        (logistic, {"auc": 0.4}, "from 0.5 to 0.99"),
        (logistic, {"weights": [0], "auc": 0.7}, "no weight"),
        (logistic, {"intercept": 0, "prevalence": 0.2}, "not both"),
        (logistic, {"intercept": -900}, "one class"),
        (logistic, {"prevalence": 20}, "below 1"),
        (logistic, {"fixed_events": "yes"}, "true or false"),
        (logistic, {"binary_inputs": {"x9": 0.5}}, "x9"),
        (logistic, {"candidates": ["Ridge()"]}, "Use a classifier"),
        (linear, {"r2": 1}, "from 0 to just below 1"),
        (linear, {"weights": [1], "signal_inputs": 2}, "not both"),
        (linear, {"correlation": -0.6, "correlation_pattern": "equal"}, "between −0.5 and 1"),
        (normal_classes, {"means": [[0, 0], [1]]}, "equal length"),
        (normal_classes, {"signal_inputs": 2, "covariance": [[1, 2], [2, 1]]}, "positive definite"),
        (normal_classes, {"auc": 0.8, "covariance_scales": [1, 2]}, "one covariance"),
        (normal_classes, {"prevalence": [0.5, 0.6]}, "add up to 1"),
    ],
)
def test_bad_parameters_are_refused(build, parameters, message):
    with pytest.raises(InputError, match=message):
        build(**parameters)


def test_a_sample_too_small_for_one_fixed_event_is_refused():
    with pytest.raises(InputError, match="larger n"):
        logistic(prevalence=0.01, fixed_events=True).source.check_n(40)


def test_plan_says_what_was_solved(cli, tmp_path):
    study = tmp_path / "study.toml"
    experiment = 'model = "linear"\nn = [20]\nparams = { signal_inputs = 4, r2 = 0.5 }'
    study.write_text(f"replications = 9\n[experiments.e]\n{experiment}")
    _, printed, warned = cli("plan", study)
    assert "e: The true model has the R² 0.5, from a weight of 0.5 on each of 4 inputs." in printed
    assert not warned
