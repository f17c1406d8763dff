"""Which engine does the work, and that the compiled one serves every model and loss."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from cvdist.simulation.engine_check import engine_check
from cvdist.simulation.fitter import Fitter, Request
from tests.models.learners.rig import assert_equals_plain_fits, padded, some_sets
from tests.models.learners.test_learners import NEWTON, Awkward
from tests.models.rig import (
    as_model,
    batch_of,
    data_of,
    linear,
    population,
    table,
)
from tests.support import make_batch

pytestmark = pytest.mark.filterwarnings("ignore")

REGRESSORS = ["Ridge()", "make_pipeline(StandardScaler(), KNeighborsRegressor(2))"]
CLASSIFIERS = [f"LogisticRegression({NEWTON})", "KNeighborsClassifier(2)"]


def largest_error(y, predicted):
    return np.abs(y - predicted).max()


def share_wrong(y, predicted):
    return np.mean(y != predicted)


def sharpness(y, probabilities):
    return np.sum(probabilities * np.arange(1, probabilities.size + 1).reshape(probabilities.shape))


LOSSES = {
    **dict.fromkeys(["squared", "absolute", largest_error], REGRESSORS),
    **dict.fromkeys(
        ["zero_one", "log", "brier", "1-auc", "1-balanced_accuracy", share_wrong, sharpness], CLASSIFIERS
    ),
}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Each has the target y. One class of the three is rare."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("tables")
    X = pd.DataFrame(rng.standard_normal((80, 3)), columns=list("abc"))
    y = X.a + rng.standard_normal(80)
    targets = {
        "numbers": y,
        "two": np.where(y > 0, "yes", "no"),
        "three": np.array(["a2", "B9", "a10"])[np.digitize(y, [0, 1.5])],
    }
    for name, target in targets.items():
        X.assign(y=target).to_csv(folder / f"{name}.csv", index=False)
    X[:30].to_csv(folder / "design.csv", index=False)
    return {each.stem: str(each) for each in folder.iterdir()}


def objection(model, batch):
    found = engine_check(as_model(model), batch)
    return found.note if found else ""


def built(name, tables, loss):
    options = {"loss": loss, "candidates": LOSSES[loss]}
    path = tables["numbers" if LOSSES[loss] is REGRESSORS else "two" if loss == "1-auc" else "three"]
    return {
        "linear": lambda: linear(
            [1, -1], intercept=0.3, correlation=0.4, risk_rows=50, group_size=2, **options
        ),
        "fixed design": lambda: linear(path=tables["design"], risk_rows=50, **options),
        "table": lambda: table(path, "y", **options),
        "population": lambda: population(path, "y", **options),
    }[name]()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", ["linear", "fixed design", "table", "population"])
def test_every_model_and_loss_is_compiled(tables, name, loss):
    model, batch = built(name, tables, loss), batch_of(30, 2, shuffle=True)
    y = data_of(model, batch)[1][1]
    lacking = [np.flatnonzero(y == y[0]), np.flatnonzero(y != y[0])] if LOSSES[loss] is CLASSIFIERS else []
    design = padded([[np.arange(30), np.arange(4, 30), *(np.tile(each, 2)[:29] for each in lacking)]])
    test = np.tile(np.arange(3, 12), (1, design.shape[1], 1))
    assert_equals_plain_fits(model, batch, (np.array([1]), design, test), 1e-6, only_kernels=True)


@pytest.mark.parametrize(
    ("table", "loss"), [("numbers", "absolute"), ("two", "1-auc"), ("three", "zero_one")]
)
def test_the_population_s_own_learner_is_always_compiled(tables, table, loss):
    model, batch = population(tables[table], "y", loss=loss, candidates=[0.1, 30]), batch_of(40, 1)
    model.engine = "scikit-learn"
    assert model.engines == ["compiled"] * 2
    assert_equals_plain_fits(model, batch, some_sets(batch, fewest=15), 1e-8)


@pytest.mark.parametrize("intercept", [None, 2.0])
@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_subsets_and_both_engines_side_by_side(intercept, loss):
    candidates = [0, 2, "Ridge()", "BayesianRidge()", "ExtraTreeRegressor()"]
    model = linear([1, 2, 3], intercept=intercept, kappa=0.5, loss=loss, candidates=candidates)
    assert model.engines == ["compiled"] * 3 + ["scikit-learn"] * 2
    assert model.estimated(model.loss) == ("risk",)
    assert_equals_plain_fits(model, batch := batch_of(20, 1), some_sets(batch, fewest=5), 1e-8)


class MyRidge(Ridge):
    pass


@pytest.mark.parametrize(
    "candidate",
    [
        MyRidge(),
        "Ridge(positive=True)",
        "Ridge(solver='sag')",
        "Lasso(positive=True)",
        "RidgeClassifier(class_weight='balanced')",
        "LogisticRegression(class_weight={0: 2})",
        "LogisticRegression(l1_ratio=1, solver='newton-cg')",
        "LinearDiscriminantAnalysis(priors=[0.2, 0.8])",
        "LinearDiscriminantAnalysis(solver='lsqr', shrinkage=0.1)",
        "KNeighborsRegressor(p=1)",
        "KNeighborsRegressor(metric='cosine')",
        "make_pipeline(StandardScaler(with_std=False), Ridge())",
        "make_pipeline(MinMaxScaler(), Ridge())",
        "make_pipeline(StandardScaler(), PCA(2), Ridge())",
    ],
    ids=str,
)
def test_only_exact_classes_with_understood_arguments_are_recognized(candidate):
    model = linear(candidates=[candidate])
    assert model.engines == ["scikit-learn"]
    (note,) = model.notes
    assert ", since " in note


@pytest.mark.parametrize("member", ["fit", "loss", "risk"])
def test_a_model_with_its_own_member_is_left_alone(member):
    assert as_model(Awkward(["Ridge()"], None, 0)).engines == ["compiled"]
    own = type("Own", (Awkward,), {member: lambda *arguments: 0.0})
    assert not as_model(own(["Ridge()"], None, 0)).is_compiled


def test_missing_cells_are_left_to_scikit_learn_to_refuse():
    class Gaps(Awkward):
        def sample(self, rng, n):
            X, y = super().sample(rng, n)
            X[-1, 0] = np.nan
            return X, y

    model, batch = Gaps(["LogisticRegression()"], "zero_one", 2), batch_of(20)
    fitter = Fitter(as_model(model), batch, uses_kernels=True)
    found = fitter.predict(Request(np.array([0]), np.arange(19)[None, None], np.array([[[19]]])))
    assert np.isnan(found.predictions).all()
    assert "contains NaN" in fitter.errors[0]
    assert "every fit of LogisticRegression()" in objection(model, batch)


@pytest.mark.parametrize(
    "text",
    [
        "LinearRegression()",
        "RidgeClassifier()",
        "Lasso(0.1)",
        "LinearDiscriminantAnalysis()",
        "LogisticRegression()",
        "make_pipeline(StandardScaler(), KNeighborsClassifier())",
    ],
)
def test_default_estimators_raise_no_objection(text):
    assert objection(linear([1] * 20, candidates=[text]), make_batch(100, 0.2, "kfold")) == ""


def test_an_unconverged_fit_raises_an_objection_whose_remedy_works():
    class Unscaled(Awkward):
        def sample(self, rng, n):
            X, y = super().sample(rng, n)
            return (X + 5) * np.logspace(0, 4, X.shape[1]), y

    def note(text):
        return objection(Unscaled([text], "zero_one", 2, "wide", width=12), batch_of(100))

    assert "unconverged" in note("LogisticRegression()")
    assert "StandardScaler()" in note("LogisticRegression()")
    assert note("make_pipeline(StandardScaler(), LogisticRegression())") == ""
    loose = linear([1] * 8, correlation=0.9, candidates=["Lasso(0.01, tol=0.5)"])
    assert "lower tol" in objection(loose, batch_of(50))
