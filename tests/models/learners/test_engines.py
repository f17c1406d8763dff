"""Which engine does the work, and that the compiled one serves every model and loss."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from cvdist import EstimatorModel
from cvdist.models.learners.fitter import EstimatorFitter
from cvdist.models.linear import Linear
from cvdist.models.population.model import Population
from cvdist.models.table import Table
from tests.models.learners.rig import assert_equals_plain_fits, batch_of, padded, some_sets
from tests.models.learners.test_learners import NEWTON, Awkward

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


def compiled(model):
    model.use_engine("compiled")
    return model


def built(name, tables, loss):
    options = {"loss": loss, "candidates": LOSSES[loss]}
    path = tables["numbers" if LOSSES[loss] is REGRESSORS else "two" if loss == "1-auc" else "three"]
    return {
        "linear": lambda: Linear(
            [1, -1], intercept=0.3, correlation=0.4, risk_rows=50, group_size=2, **options
        ),
        "fixed design": lambda: Linear(path=tables["design"], risk_rows=50, **options),
        "table": lambda: Table(path, "y", **options),
        "population": lambda: Population(path, "y", **options),
    }[name]()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", ["linear", "fixed design", "table", "population"])
def test_every_model_and_loss_is_compiled(tables, monkeypatch, name, loss):
    monkeypatch.delattr(EstimatorFitter, "_plainly")
    model, batch = compiled(built(name, tables, loss)), batch_of(30, 2, shuffle=True)
    y = model.compiled_fitter(batch).y[1]
    lacking = [np.flatnonzero(y == y[0]), np.flatnonzero(y != y[0])] if LOSSES[loss] is CLASSIFIERS else []
    design = padded([[np.arange(30), np.arange(4, 30), *(np.tile(each, 2)[:29] for each in lacking)]])
    test = np.tile(np.arange(3, 12), (1, design.shape[1], 1))
    assert_equals_plain_fits(model, batch, (np.array([1]), design, test), 1e-6, targets=test[..., ::-1])


@pytest.mark.parametrize(
    ("table", "loss"), [("numbers", "absolute"), ("two", "1-auc"), ("three", "zero_one")]
)
def test_the_population_s_own_learner_is_always_compiled(tables, table, loss):
    model, batch = Population(tables[table], "y", loss=loss, candidates=[0.1, 30]), batch_of(40, 1)
    model.use_engine("scikit-learn")
    assert model.engines == ["compiled"] * 2
    assert_equals_plain_fits(model, batch, some_sets(batch, fewest=15), 1e-8)


@pytest.mark.parametrize("intercept", [None, 2.0])
@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_subsets_and_both_engines_side_by_side(intercept, loss):
    candidates = [0, 2, "Ridge()", "RidgeCV()", "DecisionTreeRegressor(max_features=1)"]
    model = compiled(Linear([1, 2, 3], intercept=intercept, kappa=0.5, loss=loss, candidates=candidates))
    assert model.engines == ["compiled"] * 3 + ["scikit-learn"] * 2
    assert model.estimated == ("risk",)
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
        "LogisticRegression(l1_ratio=1, penalty='l1')",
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
    model = compiled(Linear(candidates=[candidate]))
    assert (model.engines, model.compiled_fitter) == (["scikit-learn"], None)


@pytest.mark.parametrize("member", ["fit", "loss", "risk"])
def test_a_model_with_its_own_member_is_left_alone(member):
    assert compiled(EstimatorModel(["Ridge()"])).engines == ["compiled"]
    own = type("Own", (EstimatorModel,), {member: lambda *arguments: 0.0})
    assert compiled(own(["Ridge()"])).compiled_fitter is None


def test_missing_cells_are_left_to_scikit_learn_to_refuse():
    class Gaps(Awkward):
        def sample(self, rng, n):
            X, y = super().sample(rng, n)
            X[-1, 0] = np.nan
            return X, y

    model, batch = Gaps(["LogisticRegression()"], "zero_one", 2), batch_of(20)
    with pytest.raises(ValueError, match="NaN"):
        model.compiled_fitter(batch).score(np.array([0]), np.arange(19)[None, None], np.array([[[19]]]))
    assert "every fit of LogisticRegression()" in model.engine_doubt(batch)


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
def test_default_estimators_raise_no_doubt(text):
    assert compiled(Linear([1] * 20, candidates=[text])).engine_doubt(batch_of(100)) == ""


def test_an_unconverged_fit_raises_a_doubt_whose_remedy_works():
    class Unscaled(Awkward):
        def sample(self, rng, n):
            X, y = super().sample(rng, n)
            return (X + 5) * np.logspace(0, 4, X.shape[1]), y

    def note(text):
        return Unscaled([text], "zero_one", 2, "wide", width=12).engine_doubt(batch_of(100))

    assert "unconverged" in note("LogisticRegression()")
    assert "StandardScaler()" in note("LogisticRegression()")
    assert note("make_pipeline(StandardScaler(), LogisticRegression())") == ""
    loose = compiled(Linear([1] * 8, correlation=0.9, candidates=["Lasso(0.01, tol=0.5)"]))
    assert "lower tol" in loose.engine_doubt(batch_of(50))
