"""Each compiled learner against scikit-learn, on designs that are awkward in every way."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cvdist import EstimatorModel
from tests.models.learners.rig import (
    assert_each_fit_stands_alone,
    assert_equals_plain_fits,
    some_sets,
)
from tests.models.rig import as_model, batch_of

pytestmark = pytest.mark.filterwarnings("ignore")

TIGHT = "tol=1e-12, max_iter=20000"
NEWTON = 'solver="newton-cg", tol=1e-11, max_iter=1000'
# Each with its loss, its number of classes, and how near it must be.
LEARNERS = {
    "LinearRegression()": ("squared", 0, 1e-8),
    "LinearRegression(fit_intercept=False)": ("absolute", 0, 1e-8),
    "Ridge(0.3)": ("squared", 0, 1e-8),
    "Ridge(5, fit_intercept=False)": ("squared", 0, 1e-8),
    "RidgeClassifier(2)": ("1-auc", 2, 1e-8),
    "RidgeClassifier(fit_intercept=False)": ("zero_one", 4, 1e-8),
    f"Lasso(0.1, {TIGHT})": ("squared", 0, 1e-6),
    f"ElasticNet(0.2, l1_ratio=0.7, fit_intercept=False, {TIGHT})": ("squared", 0, 1e-6),
    "LinearDiscriminantAnalysis()": ("log", 2, 1e-8),
    "LinearDiscriminantAnalysis(store_covariance=True)": ("brier", 4, 1e-8),
    f"LogisticRegression({NEWTON})": ("log", 2, 1e-6),
    f'LogisticRegression(C=20, class_weight="balanced", {NEWTON})': ("log", 4, 1e-6),
    f"LogisticRegression(C=0.1, fit_intercept=False, {NEWTON})": ("brier", 3, 1e-6),
    f"LogisticRegression(C=1e999, {NEWTON})": ("brier", 2, 1e-6),
    f'LogisticRegression(solver="liblinear", intercept_scaling=2, {TIGHT})': ("1-auc", 2, 1e-5),
    "KNeighborsRegressor(3)": ("squared", 0, 1e-8),
    'KNeighborsRegressor(7, weights="distance", algorithm="kd_tree")': ("absolute", 0, 1e-8),
    "KNeighborsClassifier(4)": ("zero_one", 4, 1e-8),
    'KNeighborsClassifier(weights="distance", algorithm="kd_tree")': ("brier", 2, 1e-8),
}
INPUTS = {
    "independent": lambda Z: Z[:, :5],
    "constant": lambda Z: np.column_stack((Z[:, :3], np.full(len(Z), 3.0), 0 * Z[:, 0], Z[:, 3] > 1.5)),
    "collinear": lambda Z: np.column_stack((Z[:, :4], Z[:, 0] - 2 * Z[:, 1])),
    "uneven": lambda Z: Z[:, :4] * [1, 30, 0.1, 1] + [0, 0, 0, 20],
    "correlated": lambda Z: Z[:, :6] + 5 * Z[:, 6:7],
    "tied": lambda Z: np.round(Z[:, :3]),
    "separable": lambda Z: Z[:, :5],
    "wide": lambda Z: Z,
}


class Awkward(EstimatorModel):
    """The last of four classes is so rare that most design sets lack it."""

    risk_rows = 20

    def __init__(self, candidates, loss, classes, inputs="independent", width=45):
        super().__init__(candidates, loss)
        self.classes, self.inputs, self.width = classes, inputs, width
        self.class_labels = list("abcd"[:classes]) or None

    def sample(self, rng, n):
        Z = rng.standard_normal((n, self.width))
        y = 1 + Z[:, 0] - Z[:, 1] + (0 if self.inputs == "separable" else 1.5) * rng.standard_normal(n)
        if self.classes:
            y = np.array(self.class_labels)[np.searchsorted([1, 2, 5][: self.classes - 1], y)]
        return INPUTS[self.inputs](Z), y


def alone_and_scaled(text):
    return [text, f"make_pipeline(StandardScaler(), {text})"]


def model_of(text, inputs="independent"):
    model = as_model(Awkward(alone_and_scaled(text), *LEARNERS[text][:2], inputs))
    assert model.engines == ["compiled"] * 2
    return model


def one_data_set(batch, seed=0):
    return [each[:1] for each in some_sets(batch, seed, fewest=12)]


@pytest.mark.parametrize("inputs", INPUTS)
@pytest.mark.parametrize("text", LEARNERS)
def test_awkward_designs_give_the_numbers_of_scikit_learn(text, inputs):
    batch = batch_of(32, 1)
    assert_equals_plain_fits(model_of(text, inputs), batch, one_data_set(batch), LEARNERS[text][2])


@pytest.mark.parametrize("text", LEARNERS)
@settings(max_examples=3)
@given(n=st.integers(100, 200), seed=st.integers(0, 2**32))
def test_the_kernels_alone_fit_ordinary_designs(text, n, seed):
    batch = batch_of(n, 1, seed)
    sets = [each[:1] for each in some_sets(batch, seed, fewest=70)]
    assert_equals_plain_fits(model_of(text), batch, sets, LEARNERS[text][2], only_kernels=True)


@pytest.mark.parametrize("text", LEARNERS)
def test_a_fit_depends_on_no_other(text):
    batch = batch_of(40, 2)
    assert_each_fit_stands_alone(model_of(text), batch, some_sets(batch, fewest=12))


@pytest.mark.parametrize(
    ("options", "classes"),
    [
        ('solver="liblinear", l1_ratio=1', 2),
        ('solver="saga", l1_ratio=1', 2),
        ('solver="saga", l1_ratio=0.5', 3),
    ],
)
@pytest.mark.parametrize("inputs", ["independent", "separable", "wide"])
def test_sparse_logistic_regression(options, classes, inputs):
    from sklearn.linear_model import LogisticRegression

    if getattr(LogisticRegression(), "penalty", "") == "l2":  # before scikit-learn 1.8
        options += ', penalty="l1"' if options.endswith("1") else ', penalty="elasticnet"'
    text, batch = f"LogisticRegression(C=0.7, {options}, tol=1e-9, max_iter=20000)", batch_of(30, 1)
    model = Awkward(alone_and_scaled(text), "log", classes, inputs, width=35)
    assert_equals_plain_fits(model, batch, one_data_set(batch), 1e-5, only_kernels=True)


@pytest.mark.parametrize(
    "text", ["LinearRegression()", "Ridge()", f"Lasso(0.02, {TIGHT})", f"ElasticNet(0.1, {TIGHT})"]
)
def test_regressions_of_many_more_inputs_than_rows(text):
    model, batch = Awkward(alone_and_scaled(text), "squared", 0, "wide", width=150), batch_of(25, 1)
    assert_equals_plain_fits(
        model, batch, one_data_set(batch), 1e-6 if TIGHT in text else 1e-8, only_kernels=True
    )


@pytest.mark.parametrize(
    ("text", "grid", "loss", "classes"),
    [
        ("Ridge()", {"alpha": [1, 100, 0.01], "fit_intercept": [True, False]}, "squared", 0),
        (f"Lasso({TIGHT})", {"alpha": [0.01, 10, 0.3]}, "squared", 0),
        (f"LogisticRegression({NEWTON})", {"C": [1, 1e3, 1e-3, 10]}, "log", 2),
        ("KNeighborsClassifier()", {"n_neighbors": [9, 1, 12]}, "1-auc", 2),
    ],
)
def test_grids_in_any_order(text, grid, loss, classes):
    model, batch = Awkward([{"estimator": text, "grid": grid}], loss, classes), batch_of(50, 1)
    assert_equals_plain_fits(model, batch, one_data_set(batch), 1e-6, only_kernels=True)
