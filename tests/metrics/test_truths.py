"""Each exact truth against a large sample, scored by the metric's formula for a test set."""

import numpy as np
import pytest
from scipy.special import expit, ndtr

from cvdist.kernels.logistic_normal import mean_logistic
from cvdist.task import REGRESSION, Prediction
from cvdist.truths.normal import NormalTruth
from cvdist.truths.scores import Noise
from tests.metrics.test_metrics import AT_A_THRESHOLD, OF_REGRESSIONS, OF_TWO_CLASSES, built

WEIGHTS = np.array([1.2, -0.7, 0.0])
FITS = np.array([[1.5, -0.5, 0.6, -0.4], [-0.3, 0.1, 0.2, -1.0], [4.0, -2.0, 0.1, -2.5]])
PARTS, ROWS = 20, 20_000
CASES = [
    *((name, {}) for name in [*OF_TWO_CLASSES, "probability_error"]),
    *((name, {"positive": 0}) for name in ("average_precision", "precision", "calibration_intercept")),
]


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((PARTS, ROWS, 3))
    return X @ WEIGHTS - 0.8, np.moveaxis(X @ FITS[:, :3].T + FITS[:, 3], -1, 0), rng.random((PARTS, ROWS))


def assert_within_four_errors(exact, parts):
    errors = parts.std(axis=1, ddof=1) / np.sqrt(PARTS)
    assert (np.abs(exact - parts.mean(axis=1)) <= 4 * errors + 1e-9).all(), (
        exact,
        parts.mean(axis=1),
        errors,
    )


@pytest.mark.parametrize("deviation", [0, 0.3, 1, 4.9])
def test_the_trapezoid_rule_gives_the_mixtures_probabilities(deviation):
    x = np.linspace(-30, 30, 101)[None]
    expected = Noise.logistic().mixed(lambda each: ndtr(x / np.hypot(each, deviation)))
    np.testing.assert_allclose(mean_logistic(x, np.array([deviation])), expected, rtol=0, atol=3e-9)


def test_the_mixture_is_the_logistic_law():
    x = np.linspace(-40, 40, 8001)
    assert np.abs(Noise.logistic().mixed(lambda deviation: ndtr(x / deviation)) - expit(x)).max() < 3e-9


@pytest.mark.parametrize("link", ["probit", "logit"])
@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
def test_classifiers(rows, link, name, options):
    signal, scores, uniforms = rows
    q = expit(signal) if link == "logit" else ndtr(signal / 0.9)
    metric = built(name, **options)
    if name == "probability_error":
        parts = np.abs(expit(scores) - q).mean(axis=-1)
    else:
        kinds = {Prediction.SCORE: scores, Prediction.CLASS: 1.0 * (scores > 0)}
        predicted = kinds[metric.needs] if metric.needs in kinds else expit(np.array([-scores, scores]))
        parts = metric.of_sets(predicted, (uniforms < q).astype(int), np.full(PARTS, ROWS))
    truth = NormalTruth(WEIGHTS, -0.8, 0.9, np.asarray, link)
    assert truth.serves(metric, is_linear=True)
    assert_within_four_errors(truth.of_weights([metric], FITS)[0], parts)


@pytest.mark.parametrize("name", OF_REGRESSIONS)
def test_regressions(rows, name):
    signal, predicted, _ = rows
    y = signal + 0.9 * np.random.default_rng(1).standard_normal(signal.shape)
    metric = built(name, REGRESSION)
    exact = NormalTruth(WEIGHTS, -0.8, 0.9, np.asarray).of_weights([metric], FITS)[0]
    assert_within_four_errors(exact, metric.of_sets(predicted, y, np.full(PARTS, ROWS)))


def test_the_true_model_is_calibrated_and_a_constant_has_no_slope():
    truth = NormalTruth(WEIGHTS, -0.8, 1.0, np.asarray, "logit")
    names = ["calibration_slope", "calibration_intercept", "oe_ratio", "probability_error", "auc"]
    fits = np.array([[*WEIGHTS, -0.8], [*(2 * WEIGHTS), -1.6], [0, 0, 0, -1], [np.nan] * 4])
    true, doubled, constant, failed = truth.of_weights([*map(built, names)], fits).T
    np.testing.assert_allclose(true[:4], [1, 0, 1, 0], atol=1e-7)
    assert (doubled[0], doubled[4]) == pytest.approx((0.5, true[4]), abs=1e-7)
    assert np.isnan([constant[0], *failed]).all()
    assert constant[4] == 0.5


@pytest.mark.parametrize("name", AT_A_THRESHOLD)
def test_a_constant_on_the_threshold_predicts_the_event(name):
    truth = NormalTruth(WEIGHTS, 0.0, 1.0, np.asarray)
    expected = {
        "sensitivity": 1,
        "specificity": 0,
        "precision": 0.5,
        "f1": 2 / 3,
        "mcc": np.nan,
        "net_benefit": 0,
    }
    found = truth.of_weights([built(name, threshold=0.5)], np.zeros((1, 4))).item()
    assert found == pytest.approx(expected[name], nan_ok=True, abs=1e-12)
