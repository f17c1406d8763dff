"""The short cuts around scikit-learn's cloning and checks change nothing."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from cvdist.errors import InputError
from cvdist.learners.candidates import expand
from cvdist.learners.estimator import EstimatorFit, EstimatorLearner
from cvdist.learners.expressions import build
from cvdist.learners.seeding import quick_copier
from cvdist.task import REGRESSION, Prediction

X = np.random.default_rng(0).standard_normal((40, 4))
Y = (X[:, 0] > X[:, 1] ** 2).astype(int)


def fit(estimator, X=X, y=Y):
    return EstimatorLearner(estimator).fit_estimator(X, y, np.random.default_rng(1))


def predictions(fitted, X):
    return EstimatorFit(fitted, REGRESSION).predict(X, Prediction.VALUE)


@pytest.mark.parametrize(
    "text",
    [
        "DecisionTreeRegressor(max_features=1, max_depth=2)",
        "ExtraTreeClassifier(class_weight='balanced', max_depth=2)",
        "RandomForestRegressor(2)",
        "make_pipeline(MinMaxScaler(), GaussianRandomProjection(2), SVR())",
        "make_pipeline(RBFSampler(), RBFSampler(random_state=3), ExtraTreeRegressor(max_depth=3))",
    ],
)
def test_a_plain_estimator_is_seeded_and_fitted_as_its_clone_is(monkeypatch, text):
    estimator = build(text)
    assert quick_copier(estimator)
    quick = fit(estimator)
    assert repr(estimator) == repr(build(text))
    monkeypatch.setattr("cvdist.learners.estimator.quick_copier", lambda estimator: None)
    assert repr(quick) == repr(usual := fit(estimator))
    assert predictions(quick, X).tolist() == usual.predict(X).tolist()


def test_a_tree_still_handles_and_refuses_what_it_did():
    gaps = np.where(X > 1, np.nan, X)
    tree = DecisionTreeRegressor(random_state=0)
    assert predictions(fit(tree, gaps), gaps).tolist() == tree.fit(gaps, Y).predict(gaps).tolist()
    for arguments, message in [
        ((tree, np.where(X > 1, np.inf, X)), "infinity"),
        ((tree, X, np.where(Y, np.nan, 1)), "NaN"),
        ((DecisionTreeRegressor(criterion="poisson"), X, -Y), "negative"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(*arguments)
    with pytest.raises(InputError, match="max_depth"):
        expand([DecisionTreeRegressor(max_depth=2.0)])
