"""Estimators that do not keep to scikit-learn's habits."""

import functools
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score

import cvdist
from cvdist.errors import InputError
from cvdist.learners.expressions import build
from tests.models.rig import data_of, fit, linear, plainly, table
from tests.support import make_batch, study


def assert_equals_cross_val_score(model, estimator, n=60):
    batch = make_batch(n, "1/3", "kfold", range(1))
    (X,), (y,) = data_of(model, batch)
    cv = [(training[0], test[0]) for training, test in batch.splits(0)]
    scoring, offset = ("accuracy", 1) if model.source.task.classifies else ("neg_mean_squared_error", 0)
    expected = offset - cross_val_score(estimator, X, y, cv=cv, scoring=scoring).mean()
    assert plainly(model, batch).estimate.item() == pytest.approx(expected)


class Backwards(BaseEstimator, ClassifierMixin):
    """The mixin comes last, so scikit-learn's tags do not show it."""

    def fit(self, X, y):
        self.inner_ = LogisticRegression().fit(X, y)
        self.classes_ = self.inner_.classes_
        return self

    def predict(self, X):
        return self.inner_.predict(X)


def test_a_classifier_whose_mixin_comes_last_is_a_classifier():
    model = linear(candidates=[Backwards()], risk_rows=10)
    assert model.loss.name == "zero_one"
    assert_equals_cross_val_score(model, LogisticRegression())


@pytest.mark.parametrize(
    ("text", "same"),
    [("StackingRegressor([('r', Ridge())], cv=2)", None), ("MultiOutputRegressor(Ridge())", "Ridge()")],
)
def test_stacks_and_wrappers_run(text, same):
    assert_equals_cross_val_score(linear(candidates=[text], risk_rows=10), build(same or text))


@pytest.mark.parametrize(
    "step", ["TargetEncoder(target_type='binary')", "SelectKBest(mutual_info_classif, k=1)"]
)
def test_steps_that_draw_from_the_global_generator_repeat(step):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(4, size=(90, 5)), columns=[*"abcde"]).assign(y=rng.random(90) < 0.5)
    model = table(data=frame, target="y", loss="log", candidates=[f"make_pipeline({step}, GaussianNB())"])
    batch = make_batch(60, 0.5, "holdout")
    assert np.array_equal(plainly(model, batch).estimate, plainly(model, batch).estimate)


def test_xgboost_is_fitted_where_the_training_set_lacks_a_middle_class():
    pytest.importorskip("xgboost", reason="it is installed only on Linux")
    frame = pd.DataFrame({"x": np.arange(30.0) ** 1.5, "y": np.repeat(["a", "b", "c"], 10)})
    model = table(data=frame, target="y", loss="log", candidates=["xgboost.XGBClassifier(n_estimators=5)"])
    X, y = model.source.X, model.source.data.y
    probabilities = fit(model, X[y != 1], y[y != 1]).predict(X, model.loss.needs)
    assert not probabilities[1].any()
    assert probabilities.argmax(axis=0)[[0, -1]].tolist() == [0, 2]


def test_lightgbm_is_quiet_takes_one_thread_and_reads_a_column_named_split(capfd):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(80), "split": rng.choice(["p", "q", "r"], 80), "y": rng.random(80)})
    model = table(data=frame, target="y", candidates=["lightgbm.LGBMRegressor(n_estimators=3)"])
    assert np.isfinite(plainly(model, make_batch(60, 0.5, "kfold")).estimate).all()
    assert fit(model, model.source.X, model.source.data.y).fitted.n_jobs == 1
    assert capfd.readouterr().out == ""


def test_a_pipeline_of_imbalanced_learn_runs_and_that_of_scikit_learn_names_it():
    try:
        import imblearn  # noqa: F401
    except ImportError:
        pytest.skip("imbalanced-learn does not yet allow the newest scikit-learn")
    steps = "(imblearn.over_sampling.SMOTE(random_state=0), LogisticRegression())"
    text = f"imblearn.pipeline.make_pipeline{steps}"
    assert_equals_cross_val_score(linear(intercept=-1, candidates=[text], risk_rows=10), build(text))
    with pytest.raises(InputError, match=r"Use imblearn\.pipeline\.make_pipeline"):
        linear(candidates=[f"make_pipeline{steps}"])


def test_an_argument_of_a_later_release_sends_the_fits_to_scikit_learn_with_a_note(
    monkeypatch, run, store, quick_trials, caplog
):
    released = Ridge.get_params
    init = Ridge.__init__
    monkeypatch.setattr(
        Ridge, "get_params", lambda self, deep=True: released(self, deep) | {"shrink": "auto"}
    )
    monkeypatch.setattr(
        Ridge, "__init__", functools.wraps(init)(lambda *a, shrink="auto", **k: init(*a, **k))
    )
    asked = study(model="linear", candidates=["Ridge()"], gamma=0.5, schemes="holdout", replications=2)
    note = "since cvdist does not know the argument shrink of Ridge. The values are right, but"
    assert cvdist.plan(asked).experiments["e"].engines == {"Ridge()": "scikit-learn"}
    assert note in caplog.text
    caplog.clear()
    assert not run(asked, store).failed
    assert note in caplog.text


def test_c_and_alpha_give_the_same_compiled_fit():
    if "alpha" not in LogisticRegression().get_params():
        pytest.skip("scikit-learn knows alpha from 1.10")
    with warnings.catch_warnings(action="ignore"):
        by_c, by_alpha = linear(
            candidates=["LogisticRegression(C=0.25)", "LogisticRegression(alpha=4)"]
        ).learners
    assert by_c.twin == by_alpha.twin is not None
