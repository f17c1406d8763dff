import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from cvdist.errors import InputError
from cvdist.metrics.registry import loss_for
from cvdist.models.estimators import EstimatorModel
from cvdist.models.own.adapter import adapt
from cvdist.task import TWO_CLASSES, Prediction, Task
from tests.models.rig import (
    as_model,
    draw,
    fit,
    linear,
    loss_on,
    population,
    table,
    true_values,
)


def missed(y, predicted):
    return np.mean(y != predicted)


def root_mean_square(y, predicted):
    return np.sqrt(np.mean((y - predicted) ** 2))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(600)
    y = np.where(rng.random(600) < expit(2 * x - 1), "yes", "no")
    pd.DataFrame({"x": x, "y": y}).to_csv(path := tmp_path_factory.mktemp("losses") / "t.csv", index=False)
    return str(path)


class Colours(EstimatorModel):
    candidates = (LogisticRegression(),)
    names = ("red", "green", "blue")

    def sample(self, rng, n):
        X = rng.standard_normal((n, len(self.names)))
        return X, np.array(self.names)[(X + rng.standard_normal(X.shape)).argmax(axis=1)]


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@settings(max_examples=25)
@given(seed=st.integers(0, 2**32), rows=st.integers(1, 12))
def test_metrics_of_many_sets_are_sklearns_with_ties_and_padding(seed, rows):
    rng = np.random.default_rng(seed)
    for metric, theirs in (
        (loss_for(TWO_CLASSES, "1-auc"), metrics.roc_auc_score),
        (loss_for(Task(np.arange(3)), "1-balanced_accuracy"), metrics.balanced_accuracy_score),
    ):
        y, sizes = rng.integers(metric.task.classes, size=(4, rows)), rng.integers(rows + 1, size=4)
        predicted = np.where(np.arange(rows) < sizes[:, None], rng.integers(3, size=(2, 4, rows)), np.nan)
        predicted[1, 0, 0] = np.nan
        expected = np.full((2, 4), np.nan)
        for c, s in np.ndindex(2, 4):
            if len(set(y[s, : sizes[s]])) > 1 and (c, s) != (1, 0):
                expected[c, s] = 1 - theirs(y[s, : sizes[s]], predicted[c, s, : sizes[s]])
        np.testing.assert_allclose(metric.of_sets(predicted, y, sizes), expected, atol=1e-14)


def test_the_brier_score_sums_over_all_classes_though_the_design_set_lacks_one():
    model, rng = Colours(loss="Brier"), np.random.default_rng(0)
    X, y = model.sample(rng, 60)
    fitted = model.fit(X[y != "green"], y[y != "green"], model.candidates[0], rng)
    squares = (np.insert(fitted.predict_proba(X), 1, 0, axis=1) - pd.get_dummies(y).to_numpy()) ** 2
    np.testing.assert_allclose(model.loss(fitted, X, y), squares.sum(axis=1))
    model = Colours(loss="brier")
    model.class_labels = ["red", "blue"]
    with pytest.raises(InputError, match=r"'green', which was not known.* class_labels"):
        draw(as_model(model), 60)


@pytest.mark.parametrize("candidate", ["LogisticRegression()", "DummyClassifier()"])
def test_fits_that_saw_one_class_rank_beyond_the_others(candidate):
    own = Colours([candidate], "1 - AUC")
    own.names = ("b", "a")
    model = as_model(own)
    X, y = draw(model, 30)[:2]
    low, middle, high = (
        fit(model, X[rows], y[rows]).predict(X, Prediction.SCORE) for rows in (y == 0, slice(None), y == 1)
    )
    assert np.all((low < middle) & (middle < high))


def test_log_loss_of_float32_probabilities_is_clipped_as_sklearn_clips_it():
    X, y = np.array([[-1.0], [1.0]], np.float32), np.array([0, 1])
    fitted = LogisticRegression().fit(X, y)
    assert (given := fitted.predict_proba(1e4 * X)).dtype == np.float32
    assert Colours(loss="log").loss(fitted, 1e4 * X, 0 * y).mean() == pytest.approx(
        metrics.log_loss(0 * y, given, labels=y)
    )


def test_a_function_sees_the_tables_labels_and_asks_for_probabilities_by_name(path):
    def calibration(y, probability):
        return np.mean((y == "yes") - probability)

    def false_alarms(y, predicted):
        return np.mean((y == "no") & (predicted == "yes"))

    frame = pd.read_csv(path)
    theirs = LogisticRegression().fit(frame[["x"]][:50], frame.y[:50])
    for loss, predicted in (
        (calibration, theirs.predict_proba(frame[["x"]])[:, 1]),
        (false_alarms, theirs.predict(frame[["x"]])),
    ):
        model = table(path, "y", loss=loss, candidates=["LogisticRegression()"])
        X, y = model.source.X, model.source.data.y
        fitted = fit(model, X[:50], y[:50])
        assert loss_on(model, fitted, X, y) == pytest.approx(loss(frame.y, predicted))


@pytest.mark.parametrize(
    ("kind", "loss", "candidate"),
    [
        *(
            (kind, loss, "LogisticRegression()")
            for kind in ("linear", "population")
            for loss in ("brier", "1-auc", "1-balanced_accuracy", missed)
        ),
        ("linear", root_mean_square, 1),
        ("population", "1-auc", 1.0),
        ("population", "1-balanced_accuracy", 1.0),
    ],
)
def test_risk_is_the_loss_on_the_population(path, kind, loss, candidate):
    options = {"loss": loss, "candidates": [candidate]}
    model = linear([1, -2], intercept=-1, **options) if kind == "linear" else population(path, "y", **options)
    fitted = fit(model, *draw(model, 40)[:2])
    risks = [true_values(model, fitted, replication=r)[0] for r in range(10)]
    fresh = [loss_on(model, fitted, *draw(model, 5000, seed)[:2]) for seed in range(1, 21)]
    assert abs(np.mean(risks) - np.mean(fresh)) < 4 * np.sqrt(np.var(risks) / 9 + np.var(fresh) / 19)


@pytest.mark.parametrize("loss", ["brier", "1-auc", missed])
@pytest.mark.parametrize("kind", ["table", "linear"])
def test_risk_variance_is_that_of_the_risk_over_fresh_rows(path, kind, loss):
    options = {"loss": loss, "candidates": ["LogisticRegression()"], "risk_rows": 60}
    model = table(path, "y", **options) if kind == "table" else linear([1, 1], **options)
    fitted = fit(model, *draw(model, 40)[:2])
    found = np.array(
        [true_values(model, fitted, draw(model, 40, r).context, replication=r) for r in range(300)]
    )
    assert 0.7 < found[:, 1].mean() / found[:, 0].var() < 1.4  # 4 standard errors


def test_the_variance_of_one_risk_row_is_unknown(path):
    model = table(path, "y")
    X, y, _, rest, *_ = draw(model, 599)
    risk, variance, *_ = true_values(model, fit(model, X, y), rest)
    assert risk in (0, 1)
    assert np.isnan(variance)


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("auc", "Did you mean '1-auc'"),
        ("roc_auc_score", "Did you mean '1-auc'"),
        ("Accuracy", "Did you mean 'zero_one'"),
        ("balanced accuracy", "Did you mean '1-balanced_accuracy'"),
        ("neg_brier_score", "Did you mean 'brier'"),
        ("log_loss", "Did you mean 'log'"),
        ("MSE", "Did you mean 'squared'"),
        ("neg_mean_absolute_error", "Did you mean 'absolute'"),
        ("f1", "file.py:function"),
        (lambda y: 0, r"two arguments: \(y, predicted\)"),
    ],
)
def test_what_people_call_a_loss_gets_the_right_hint(name, hint):
    with pytest.raises(InputError, match=hint):
        loss_for(TWO_CLASSES, name)


def test_what_a_loss_cannot_score_is_refused():
    with pytest.raises(InputError, match="two classes, not 3"):
        adapt(Colours(), [{"metric": "sensitivity"}])
    with pytest.raises(InputError, match=r"returned shape \(2,\)"):
        linear(loss=lambda y, predicted: y - predicted).loss.of_set(np.ones(2), np.ones(2))
