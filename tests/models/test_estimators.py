import sys

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from cvdist.errors import InputError
from cvdist.learners.candidates import as_text
from cvdist.models.estimators import EstimatorModel
from tests.models.rig import (
    as_model,
    plainly,
)
from tests.support import make_batch


class Waves(EstimatorModel):
    candidates = (Ridge(), make_pipeline(StandardScaler(), Ridge(alpha=30)))
    risk_rows = 50

    def sample(self, rng, n):
        X = rng.standard_normal((n, 2))
        return X, np.sin(X[:, 0]) + 0.3 * rng.standard_normal(n)


class Colours(Waves):
    def sample(self, rng, n):
        X, y = super().sample(rng, n)
        return X, np.array(["red", "green", "blue"])[np.argsort(np.argsort(y)) * 3 // n]


@pytest.mark.parametrize(
    ("model", "scoring", "offset"),
    [
        (Waves(), "neg_mean_squared_error", 0),
        (Waves(loss="absolute"), "neg_mean_absolute_error", 0),
        (Colours([DecisionTreeClassifier(random_state=3)], "0-1"), "accuracy", 1),
        (Colours([LogisticRegression()], "log"), "neg_log_loss", 0),
    ],
)
def test_estimates_equal_cross_val_score_on_the_same_splits(model, scoring, offset):
    batch = make_batch(61, ["1/3", "2/3"], replications=range(1), permutations=2, shuffle=True)
    scores = plainly(model, batch)
    (X,), (y,) = batch.sample(model)
    for s in range(len(batch.splittings)):
        cv = [(design[0], test[0]) for design, test in batch.splits(s)]
        expected = [
            offset - cross_val_score(c, X, y, cv=cv, scoring=scoring).mean() for c in model.candidates
        ]
        np.testing.assert_allclose(scores.estimate[:, s, 0], expected, rtol=1e-12)


@pytest.mark.parametrize(
    "candidate",
    [
        make_pipeline(StandardScaler(), RandomForestRegressor(3)),
        "RidgeCV(alphas=[0.1, 0.5, 1, 2, 3, 5, 8], cv=ShuffleSplit(1, train_size=5))",
    ],
)
def test_each_fit_is_a_clone_seeded_from_the_stream(candidate):
    model = Waves([candidate])
    X, y = model.sample(np.random.default_rng(0), 40)
    before = repr(model.candidates)
    fits = [model.fit(X, y, model.candidates[0], np.random.default_rng(seed)) for seed in (1, 1, 2, 3)]
    first, again, *others = (each.predict(X).tolist() for each in fits)
    assert first == again
    assert others != [first, first]
    assert repr(model.candidates) == before


def test_a_design_set_that_lacks_classes_is_scored_as_sklearn_scores_it():
    X, y = np.arange(6.0)[:, None], np.array([0, 0, 2, 2, 1, 1])
    model, rng = Colours(["LogisticRegression"], "log"), np.random.default_rng(0)
    fitted = model.fit(X[:4], y[:4], model.candidates[0], rng)
    expected = log_loss(y, np.insert(fitted.predict_proba(X), 1, 0, axis=1))
    assert model.loss(fitted, X, y).mean() == pytest.approx(expected)
    model = Colours(["SVC"])
    assert model.loss(model.fit(X[2:4], y[2:4], model.candidates[0], rng), X, y).tolist() == [
        1,
        1,
        0,
        0,
        1,
        1,
    ]


def test_a_grid_expands_in_the_order_written():
    grid = {"min_samples_leaf": [9, 1], "max_depth": "[2, None]"}
    model = Waves(["sklearn.linear_model.Ridge(2)", {"estimator": "DecisionTreeRegressor", "grid": grid}])
    ridge, *trees = (each.estimator for each in model.candidates)
    assert ridge.alpha == 2
    assert [(t.min_samples_leaf, t.max_depth) for t in trees] == [(9, 2), (9, None), (1, 2), (1, None)]
    assert str(model.candidates[2]) == "DecisionTreeRegressor with min_samples_leaf=9, max_depth=None"


@pytest.mark.parametrize(
    ("candidates", "loss", "message"),
    [
        (["Rigde()"], None, "Did you mean 'Ridge'"),
        (["Ridge(alfa=1)"], None, "alfa"),
        (["Ridge(alpha=-1)"], None, "'alpha' parameter"),
        (["Ridge(alpha=1"], None, "never closed"),
        (["StandardScaler()"], None, "not a regressor or classifier"),
        (["make_pipeline(StandardScaler, Ridge())"], None, r"StandardScaler\(\), with brackets"),
        (["absent_package.Model()"], None, "install its package"),
        (["Ridge(alpha=math.sqrt(2))"], None, "not an estimator class"),
        (["Ridge()", "SVC()"], None, "one kind at a time"),
        (["Ridge()"], "log", "does not suit regression"),
        (["Ridge()"], "sqared", "Did you mean 'squared'"),
        (["LinearSVC()"], "log", "gives no probabilities"),
        ([{"estimator": "Ridge", "grid": {"alfa": [1]}}], None, "Did you mean 'alpha'"),
        ([{"estimator": "Ridge", "alpha": 1}], None, "is not a grid"),
        ([{"estimator": "Ridge", "grid": {"alpha": [1] * 50, "tol": [1] * 50}}], None, "2,500 points"),
        ([], None, "list of estimators"),
    ],
)
def test_a_faulty_candidate_is_refused_before_any_fit(candidates, loss, message):
    with pytest.raises(InputError, match=message):
        as_model(Waves(candidates, loss))


def test_without_the_extra_the_message_names_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(InputError, match=r'pip install "cvdist\[sklearn\]"'):
        Waves(["Ridge()"])


def test_an_estimator_object_survives_the_way_through_text():
    estimator = make_pipeline(
        SelectKBest(f_regression, k=1), RidgeCV(np.arange(1.0, 60.0), fit_intercept=False)
    )
    select, ridge = Waves([as_text(estimator)]).candidates[0].estimator
    assert (select.score_func, select.k) == (f_regression, 1)
    assert (ridge.alphas, ridge.fit_intercept) == (list(range(1, 60)), False)


@pytest.mark.parametrize(
    "text",
    [
        "Ridge(alpha=1 / 3, max_iter=10**3)",
        "make_pipeline(FunctionTransformer(np.tanh), IterativeImputer(min_value=-np.inf), Ridge())",
        "make_pipeline(SimpleImputer(missing_values=float('nan')).set_output(transform='pandas'), Ridge())",
        "GaussianProcessRegressor(2 * RBF() + WhiteKernel(), optimizer=None)",
        "HalvingGridSearchCV(Ridge(), {'alpha': [1, 2]}, cv=2)",
        "GridSearchCV(Pipeline([('m', Ridge())]), [{'m': [ExtraTreesRegressor(2)]}], cv=2)",
    ],
)
def test_what_people_write_runs_repeats_and_survives_the_way_through_text(text):
    first = Waves([text])
    second = Waves([as_text(first.candidates[0].estimator)])
    X, y = first.sample(np.random.default_rng(0), 40)
    fits = [
        each.fit(X[:30], y[:30], each.candidates[0], np.random.default_rng(1)) for each in (first, second)
    ]
    assert fits[0].predict(X).tolist() == fits[1].predict(X).tolist()
    if "set_output" in text:
        assert hasattr(fits[1][0].transform(X), "columns")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("KMeans()", "does not predict y"),
        ("make_pipeline(StandardScaler(), IsolationForest())", "does not predict y"),
        ("RidgeCV(np.logspace(0, 2))", "write out the values"),
        ("make_pipeline(FunctionTransformer(lambda X: X), Ridge())", "cvdist.EstimatorModel"),
        ("Ridge(9**9**9**9)", "out of range"),
        ("Ridge([1] * 10**12)", "only numbers and kernels"),
        ("Ridge().fit([[1]], [1])", "is not run"),
        ("BaggingRegressor(" * 250 + ")" * 250, "too many nested"),
    ],
    ids=lambda text: text[:30],
)
def test_a_refusal_is_short_and_gives_the_way(text, message):
    with pytest.raises(InputError, match=message) as caught:
        Waves([text])
    assert len(str(caught.value)) < 400


def test_a_fits_warnings_reach_the_caller():
    model, rng = Colours(["LogisticRegression(max_iter=1)"]), np.random.default_rng(0)
    with pytest.warns(UserWarning, match="converge"):
        model.fit(*model.sample(rng, 30), model.candidates[0], rng)
