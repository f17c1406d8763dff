"""Each metric against scikit-learn or statsmodels, on the same predictions."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit, softmax
from sklearn import metrics as theirs

from cvdist.errors import InputError
from cvdist.metrics.base import Metric
from cvdist.metrics.registry import METRICS, loss_for, metric_for
from cvdist.task import REGRESSION, TWO_CLASSES, Prediction, Task

pytestmark = pytest.mark.filterwarnings("ignore")


def logistic_fit(y, X, offset=None):
    return sm.GLM(y, X, sm.families.Binomial(), offset=offset).fit(tol=1e-13).params[-1]


OF_TWO_CLASSES = {
    "auc": theirs.roc_auc_score,
    "average_precision": theirs.average_precision_score,
    "accuracy": lambda y, p: theirs.accuracy_score(y, p > 0.5),
    "zero_one": lambda y, p: theirs.zero_one_loss(y, p > 0.5),
    "balanced_accuracy": lambda y, p: theirs.balanced_accuracy_score(y, p > 0.5),
    "1-balanced_accuracy": lambda y, p: 1 - theirs.balanced_accuracy_score(y, p > 0.5),
    "1-auc": lambda y, p: 1 - theirs.roc_auc_score(y, p),
    "log": theirs.log_loss,
    "brier": theirs.brier_score_loss,
    "scaled_brier": theirs.r2_score,
    "sensitivity": lambda y, p: theirs.recall_score(y, p >= 0.3),
    "specificity": lambda y, p: theirs.recall_score(y, p >= 0.3, pos_label=0),
    "precision": lambda y, p: theirs.precision_score(y, p >= 0.3),
    "f1": lambda y, p: theirs.f1_score(y, p >= 0.3),
    "mcc": lambda y, p: theirs.matthews_corrcoef(y, p >= 0.3),
    "net_benefit": lambda y, p: theirs.confusion_matrix(y, p >= 0.3)[:, 1] @ [-3 / 7, 1] / len(y),
    "calibration_slope": lambda y, p: logistic_fit(y, sm.add_constant(logit(p))),
    "calibration_intercept": lambda y, p: logistic_fit(y, np.ones(len(y)), logit(p)),
    "oe_ratio": lambda y, p: y.sum() / p.sum(),
}
AT_A_THRESHOLD = ("sensitivity", "specificity", "precision", "f1", "mcc", "net_benefit")
OF_REGRESSIONS = {
    "squared": theirs.mean_squared_error,
    "absolute": theirs.mean_absolute_error,
    "rmse": theirs.root_mean_squared_error,
    "r2": theirs.r2_score,
    "calibration_slope": lambda y, predicted: sm.OLS(y, sm.add_constant(predicted)).fit().params[1],
    "calibration_intercept": lambda y, predicted: np.mean(y - predicted),
}
SIZES = np.array([60, 45, 60])


def built(name, task=TWO_CLASSES, **options):
    threshold = {"threshold": 0.3} if name in AT_A_THRESHOLD else {}
    return metric_for(task, {"metric": name} | threshold | options)


def as_needed(metric, p):
    kinds = {Prediction.PROBABILITY: np.array([1 - p, p]), Prediction.SCORE: p, Prediction.CLASS: np.rint(p)}
    return kinds[metric.needs]


def score(name, y, p, **options):
    metric = built(name, **options)
    return metric.of_sets(as_needed(metric, np.array([[p]], float)), np.array([y]), np.array([len(y)])).item()


def each_set(function, y, predicted):
    return [[function(y[s, :size], own[s, :size]) for s, size in enumerate(SIZES)] for own in predicted]


def test_every_metric_is_compared():
    assert {*OF_TWO_CLASSES, *OF_REGRESSIONS, "probability_error"} == set(METRICS)


@pytest.mark.parametrize("name", OF_TWO_CLASSES)
def test_metrics_of_two_classes_with_ties_padding_and_a_failed_fit(name):
    rng = np.random.default_rng(0)
    signal = rng.standard_normal((3, 60))
    y = (rng.random(signal.shape) < expit(2 * signal - 1)).astype(int)
    p = np.array([expit(3 * signal), np.round(expit(signal), 1).clip(0.1, 0.9)])
    expected = np.array(each_set(OF_TWO_CLASSES[name], y, p))
    p[:, 1, 45:] = p[0, 2, 7] = expected[0, 2] = np.nan
    metric = built(name)
    np.testing.assert_allclose(metric.of_sets(as_needed(metric, p), y, SIZES), expected, rtol=1e-9)


@pytest.mark.parametrize("name", OF_REGRESSIONS)
def test_metrics_of_regressions(name):
    rng = np.random.default_rng(0)
    y = 1e4 + rng.standard_normal((3, 60))
    predicted = y + rng.standard_normal((2, 3, 60))
    expected = each_set(OF_REGRESSIONS[name], y, predicted)
    predicted[:, 1, 45:] = np.nan
    np.testing.assert_allclose(built(name, REGRESSION).of_sets(predicted, y, SIZES), expected, rtol=1e-8)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("auc", lambda y, p: theirs.roc_auc_score(y, p, multi_class="ovr")),
        ("average_precision", theirs.average_precision_score),
        ("log", theirs.log_loss),
        ("scaled_brier", lambda y, p: theirs.r2_score(np.eye(3)[y], p, multioutput="variance_weighted")),
    ],
)
def test_metrics_of_three_classes(name, function):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=(3, 60))
    p = softmax(np.eye(3)[y] + rng.standard_normal((1, 3, 60, 3)), axis=-1)
    found = built(name, Task(np.arange(3))).of_sets(np.moveaxis(p, -1, 0), y, SIZES)
    np.testing.assert_allclose(found, each_set(function, y, p), rtol=1e-10)


@pytest.mark.parametrize("seed", range(4))
def test_recalibration_converges_from_any_predictions_on_few_rows(seed):
    rng = np.random.default_rng(seed)
    y = (rng.random((2000, 10)) < 0.3).astype(int)
    scale, shift = 10 ** rng.uniform(-3, 1, (2000, 1)), rng.normal(0, 4, (2000, 1))
    logits = (shift + scale * (rng.standard_normal(y.shape) + rng.normal(0, 2, (2000, 1)) * y)).clip(-30, 30)
    p, sizes = expit(np.array([-logits, logits]))[:, None], np.full(2000, 10)
    slopes, levels = (built(f"calibration_{each}").of_sets(p, y, sizes)[0] for each in ("slope", "intercept"))
    has_both = y.any(axis=1) & ~y.all(axis=1)
    assert np.array_equal(np.isfinite(levels), has_both)
    assert np.nanmax(np.abs((y - expit(levels[:, None] + logits)).sum(axis=1))) < 1e-9
    lowest, highest = (
        [f(logits, axis=1, where=y == k, initial=s * np.inf) for k in (0, 1)]
        for f, s in ((np.min, 1), (np.max, -1))
    )
    assert np.array_equal(np.isfinite(slopes), (highest[0] > lowest[1]) & (highest[1] > lowest[0]))
    for s in np.flatnonzero(np.isfinite(slopes))[:10]:
        assert slopes[s] == pytest.approx(
            logistic_fit(y[s], sm.add_constant(logits[s] - logits[s].mean())), rel=1e-6
        )


@pytest.mark.parametrize(
    ("name", "y", "p"),
    [
        ("sensitivity", [0, 0], [0.2, 0.6]),
        ("specificity", [1, 1], [0.2, 0.6]),
        ("precision", [0, 1], [0.1, 0.2]),
        ("f1", [0, 1], [0.1, 0.2]),
        ("mcc", [0, 1], [0.6, 0.7]),
        ("auc", [1, 1], [0.2, 0.6]),
        ("scaled_brier", [1, 1], [0.2, 0.6]),
        ("calibration_slope", [0, 1, 0], [0.4, 0.4, 0.4]),
        ("calibration_slope", [0, 0, 1, 1], [0.1, 0.4, 0.4, 0.9]),
        ("calibration_intercept", [0, 0], [0.2, 0.6]),
        ("probability_error", [0, 1], [0.2, 0.6]),
    ],
)
def test_a_metric_is_missing_where_it_has_no_meaning(name, y, p):
    assert np.isnan(score(name, y, p))


def test_sure_predictions_are_clipped_by_the_stated_rule():
    y, p = np.array([0, 1, 0, 1, 1, 0]), np.array([0, 1, 0.6, 0.4, 0, 0.2])
    for options, clip in (({}, np.finfo(float).eps), ({"clip": 0.01}, 0.01)):
        expected = logistic_fit(y, sm.add_constant(logit(p.clip(clip, 1 - clip))))
        assert score("calibration_slope", y, p, **options) == pytest.approx(expected, rel=1e-6)


def test_the_event_is_named_and_can_be_chosen():
    task = Task(np.array(["case", "control"]))
    y, p = [0, 0, 0, 1, 1], [0.1, 0.2, 0.9, 0.8, 0.9]
    assert "'control'" in built("sensitivity", task).note
    assert built("sensitivity").note is built("auc", task).note is None
    assert (
        score("sensitivity", y, p, task=task),
        score("sensitivity", y, p, task=task, positive="case"),
    ) == (1, 2 / 3)


def test_a_function_is_given_what_it_asks_for_and_is_missing_where_it_raises():
    y, p = np.array([0, 1, 0, 1, 1]), np.array([0.1, 0.3, 0.35, 0.8, 0.9])
    assert score(theirs.roc_auc_score, y, p) == theirs.roc_auc_score(y, p)
    assert score(theirs.log_loss, y, p) == theirs.log_loss(y, p)
    assert score(theirs.fbeta_score, y, p, beta=2) == theirs.fbeta_score(y, p > 0.5, beta=2)
    assert [built(each).ideal for each in (theirs.cohen_kappa_score, theirs.brier_score_loss)] == [
        "high",
        "low",
    ]
    assert built(lambda y, predicted: 0, ideal=1).ideal == 1
    assert np.isnan(score(lambda y, predicted: 1 // 0, y, p))


@pytest.mark.parametrize(
    ("labels", "options", "event"),
    [([1, 2], {}, 0), (["no", "yes"], {}, 1), (["case", "control"], {"pos_label": "case"}, 0)],
)
def test_a_function_of_scikit_learn_gets_the_probability_of_its_pos_label(labels, options, event):
    y = np.array([0, 1, 0, 1, 1])
    p = np.array([0.1, 0.3, 0.35, 0.8, 0.9])
    probabilities = np.column_stack([1 - p, p])
    task = Task(labels=np.array(labels))
    ranking = built(theirs.average_precision_score, task, **options)
    expected = theirs.average_precision_score(y == event, probabilities[:, event])
    assert ranking.of_set(probabilities, y) == expected
    f1 = built(theirs.f1_score, task, **options)
    assert f1.of_set(np.rint(p), y) == theirs.f1_score(y == event, np.rint(p) == event)


@pytest.mark.parametrize(
    ("task", "entry", "message"),
    [
        (TWO_CLASSES, {"metric": "C-statistic"}, "Did you mean 'auc'"),
        (TWO_CLASSES, {"metric": "recall"}, "Did you mean 'sensitivity'"),
        (TWO_CLASSES, {"metric": theirs.hinge_loss}, "needs the values of decision_function"),
        (TWO_CLASSES, {"metric": theirs.make_scorer(theirs.f1_score)}, "not a scorer"),
        (TWO_CLASSES, {"metric": theirs.fbeta_score}, "argument: 'beta'"),
        (TWO_CLASSES, {"metric": "r2"}, "does not suit classification"),
        (REGRESSION, {"metric": "AUC"}, "does not suit regression"),
        (TWO_CLASSES, {"metric": "net benefit", "threshold": 10}, "between 0 and 1"),
        (TWO_CLASSES, {"metric": "f1", "treshold": 0.1}, "Did you mean 'threshold'"),
        (TWO_CLASSES, {"metric": "auc", "threshold": 0.1}, "no options"),
        (TWO_CLASSES, {"metric": "f1", "positive": "yes"}, "unknown class 'yes'"),
    ],
)
def test_a_faulty_metric_is_refused(task, entry, message):
    with pytest.raises(InputError, match=message):
        metric_for(task, entry)


def test_a_metric_that_is_not_better_when_low_cannot_select():
    with pytest.raises(InputError, match=r'metrics = \["calibration_slope"\]'):
        loss_for(TWO_CLASSES, "calibration_slope")


def test_a_metric_of_one_set_gets_predictions_in_the_shape_of_y():
    class Largest(Metric):
        def of_set(self, predicted, y):
            return np.abs(predicted - y).max()

    y = np.array([[[1.0, 2.0], [3.0, 4.0]]])
    by_column = np.moveaxis(y, -1, 0)[:, None]
    assert Largest(Task(columns=2)).of_sets(by_column, y, np.array([2])).item() == 0
