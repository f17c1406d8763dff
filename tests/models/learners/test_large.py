"""The ways of fitting that take over on many rows or inputs, held to scikit-learn."""

import numpy as np
import pytest
from sklearn.base import is_classifier

from cvdist.learners.compiled import gram, large_logistic
from cvdist.learners.compiled.large_logistic import LargeLogistic
from cvdist.learners.compiled.recognition import twin_of
from cvdist.learners.compiled.sets import NO_CLASSES, Sets, all_rows, packed
from cvdist.learners.expressions import build
from tests.models.learners.rig import assert_each_fit_stands_alone, padded, some_sets
from tests.models.rig import batch_of, linear

N = 301
TIGHT = "tol=1e-13, max_iter=100000"
NEWTON = "solver='newton-cholesky', tol=1e-12"


@pytest.fixture(autouse=True)
def _everything_is_large(monkeypatch):
    monkeypatch.setattr(gram, "_MANY_VALUES", 0)
    monkeypatch.setattr(large_logistic, "_FEWEST_VALUES", 0)


def problem(classes, odd_column):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 6)) * [1, 2, 30, 0.1, 1, 1] + [0, 5, 100, 0, 0, 0]
    y = X[:, 0] + X[:, 3] + rng.normal(size=N) + 2
    X[:, 5] = {"none": X[:, 5], "constant": 3.0, "only in test rows": np.arange(N) < 8}[odd_column]
    y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y) * 1.0 if classes else y
    rows = [np.arange(N), np.arange(30, N), rng.integers(N, size=N), np.arange(200, N)]
    return X, y, Sets(packed(X[None], y[None]), 6, np.zeros(4, np.int64), padded([rows])[0])


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("odd_column", ["none", "constant", "only in test rows"])
@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("LinearRegression()", 0),
        ("Ridge(3)", 0),
        ("Ridge(3, fit_intercept=False)", 0),
        ("RidgeClassifier()", 3),
        (f"Lasso(0.05, {TIGHT})", 0),
        (f"ElasticNet(0.05, fit_intercept=False, {TIGHT})", 0),
        (f"LogisticRegression({NEWTON})", 2),
        (f"LogisticRegression(class_weight='balanced', {NEWTON})", 2),
    ],
)
def test_a_fit_equals_scikit_learns(text, classes, odd_column, scaled):
    estimator = build(f"make_pipeline(StandardScaler(), {text})" if scaled else text)
    X, y, sets = problem(classes, odd_column)
    twin = twin_of(estimator)
    fits = twin.kernel.fit(sets, np.unique(y) if classes else NO_CLASSES, [twin.setting])
    for s, ours in enumerate(fits.outputs(all_rows(X))):
        estimator.fit(*sets.one(s))
        theirs = estimator.decision_function(X) if is_classifier(estimator) else estimator.predict(X)
        np.testing.assert_allclose(ours[0], theirs.reshape(N, -1).T, atol=2e-7, rtol=0)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Setting penalty")
def test_an_unpenalized_fit_keeps_nothing_of_its_start():
    """It starts from the fit to all rows, and so must give up where only the test rows inform a weight."""
    X, y, sets = problem(2, "only in test rows")
    found = LargeLogistic(scaled=False, balanced=False).fit(sets, 1.0, np.zeros(1))[:, 0]
    whole = build(f"LogisticRegression(C=np.inf, {NEWTON})").fit(X, y)
    np.testing.assert_allclose(found[0], np.append(whole.coef_, whole.intercept_), atol=1e-6)
    assert abs(found[0, 5]) > 0.01
    assert np.isnan(found[1]).all()


@pytest.mark.parametrize("candidates", [["Ridge()", "Lasso(0.1)"], ["LogisticRegression()"]])
def test_a_fit_does_not_depend_on_the_others(candidates):
    batch = batch_of(100, replications=2)
    assert_each_fit_stands_alone(linear([1, 1, 0], candidates=candidates), batch, some_sets(batch, fewest=30))
