"""The twins of trees, forests and boosting give scikit-learn's predictions, to the last bit."""

import numpy as np
import pytest
from sklearn import ensemble, tree
from sklearn.base import is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cvdist
from cvdist.kernels.trees.machine import LONGEST_RANKED
from cvdist.learners.compiled.arguments import NotCompiled
from cvdist.learners.compiled.outputs import CompiledFits
from cvdist.learners.compiled.recognition import twin_of
from cvdist.learners.compiled.sets import NO_CLASSES, Sets, all_rows, packed
from cvdist.learners.compiled.trees import growth
from cvdist.learners.compiled.trees.release import installed
from cvdist.learners.expressions import build
from cvdist.simulation.engine_check import engine_check
from cvdist.task import Prediction
from tests.models.learners.rig import assert_each_fit_stands_alone, assert_equals_plain_fits, some_sets
from tests.models.rig import batch_of, linear
from tests.support import make_batch, study

pytestmark = pytest.mark.filterwarnings("ignore:Using the fractional value", "ignore:The number of unique")

NEW_ROWS = 70
INPUTS = {
    "continuous": lambda X: X,
    "rounded": lambda X: X.round(),
    "rare ones": lambda X: (X > 1) * 1.0,
    "some constant or rounded": lambda X: np.choose(np.arange(X.shape[1]) % 3, [X.round(1), X, 3 + 0 * X]),
    "nearly tied": lambda X: X * np.where(np.arange(X.shape[1]) % 2, 1, 3e-7),
    "mirrored": lambda X: np.hstack((X.round(1), -X.round(1))),
}
GROWTH = {
    "max_depth": [None, None, 2, 5],
    "max_features": [None, None, "sqrt", "log2", 1, 0.5],
    "min_samples_leaf": [1, 1, 1, 3, 0.05],
    "min_samples_split": [2, 2, 7, 0.2],
    "min_impurity_decrease": [0.0, 0.0, 0.0, 0.01],
}
FOREST = GROWTH | {"n_estimators": [3], "max_samples": [None, None, 0.55, 4]}
BOOSTING = GROWTH | {"n_estimators": [4], "subsample": [1.0, 1.0, 0.6], "learning_rate": [0.1, 0.7]}
HISTOGRAM = {
    "max_iter": [4],
    "learning_rate": [0.1, 0.7],
    "max_leaf_nodes": [31, 4, None],
    "max_depth": [None, 3],
    "min_samples_leaf": [20, 1, 5],
    "l2_regularization": [0.0, 1.0],
    "max_bins": [255, 255, 16],
}
CRITERIA = {"criterion": ["gini", "gini", "entropy"]}
ARGUMENTS = {
    tree.DecisionTreeRegressor: GROWTH,
    tree.DecisionTreeClassifier: GROWTH | CRITERIA,
    ensemble.RandomForestRegressor: FOREST,
    ensemble.RandomForestClassifier: FOREST | CRITERIA,
    ensemble.GradientBoostingRegressor: BOOSTING,
    ensemble.GradientBoostingClassifier: BOOSTING,
    ensemble.HistGradientBoostingRegressor: HISTOGRAM,
    ensemble.HistGradientBoostingClassifier: HISTOGRAM,
}


def one_of(rng, values):
    return values[rng.integers(len(values))]


def made_up(rng, n, p, classes, inputs="continuous"):
    """X and y, with NEW_ROWS more than n rows."""
    X = INPUTS[inputs](rng.normal(size=(n + NEW_ROWS, p)))
    y = X[:, 0] + X[:, -1] + rng.normal(size=len(X))
    if classes:
        return X, np.searchsorted(np.quantile(y[:n], np.arange(1, classes) / classes), y) * 1.0
    return X, one_of(rng, [y, y, 100 + 0.1 * y.round()])


def twins_fit(estimator, X, y, rows):
    twin = twin_of(estimator)
    sets = Sets(packed(X[None], y[None]), X.shape[1], np.zeros(1, np.int64), rows[None])
    classes = np.unique(y[rows]) if is_classifier(estimator) else NO_CLASSES
    return CompiledFits(twin.kernel.fit(sets, classes, [twin.setting]), classes, len(classes))


def assert_same_fit(estimator, X, y, rows):
    fits = twins_fit(estimator, X, y, rows)
    estimator.fit(X[rows], y[rows])
    methods = [name for name in ("decision_function", "predict_proba", "predict") if hasattr(estimator, name)]
    theirs = getattr(estimator, methods[0])(X).reshape(len(X), -1).T
    ours = fits.predictor.outputs(all_rows(X))[0, 0]
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-300, err_msg=repr(estimator))
    if is_classifier(estimator):
        classes = fits.predict(all_rows(X), [Prediction.CLASS])[Prediction.CLASS]
        np.testing.assert_array_equal(classes[0, 0], estimator.predict(X))


def try_at_random(cls, inputs, seed):
    rng = np.random.default_rng([seed, list(ARGUMENTS).index(cls), list(INPUTS).index(inputs)])
    arguments = {name: one_of(rng, values) for name, values in ARGUMENTS[cls].items()}
    estimator = cls(**arguments, random_state=int(rng.integers(1000)))
    n = one_of(rng, [12, 40, 100, 100, 300])
    classes = one_of(rng, [2, 2, 3, 9]) if is_classifier(estimator) else 0
    X, y = made_up(rng, n, one_of(rng, [1, 3, 8, 20]), classes, inputs)
    rows = one_of(rng, [np.arange(n), rng.permutation(n)[: n * 9 // 10], rng.integers(n, size=n)])
    assert_same_fit(make_pipeline(StandardScaler(), estimator) if seed % 5 == 4 else estimator, X, y, rows)


@pytest.mark.parametrize("cls", ARGUMENTS, ids=lambda cls: cls.__name__)
def test_a_twin_grows_the_same_trees_from_the_same_seed(cls):
    for inputs in INPUTS:
        for seed in range(5):
            try_at_random(cls, inputs, seed)


@pytest.mark.slow
@pytest.mark.parametrize("cls", ARGUMENTS, ids=lambda cls: cls.__name__)
def test_a_twin_grows_the_same_trees_in_many_more_cases(cls):
    for inputs in INPUTS:
        for seed in range(5, 80):
            try_at_random(cls, inputs, seed)


@pytest.mark.parametrize(
    "text",
    [
        "RandomForestRegressor(2, max_features=2, random_state=1)",
        "RandomForestClassifier(2, bootstrap=False, random_state=1)",
        "GradientBoostingClassifier(n_estimators=3, random_state=1)",
        "HistGradientBoostingClassifier(max_iter=3)",
    ],
)
def test_a_twin_grows_the_same_trees_on_thousands_of_rows(text):
    estimator = build(text)
    X, y = made_up(
        np.random.default_rng(0), 3000, 9, 2 * is_classifier(estimator), "some constant or rounded"
    )
    assert_same_fit(estimator, X, y, np.arange(3000))


def test_histograms_are_rounded_alike_where_their_sums_are_not_exact():
    """Nine classes and long steps give curvatures from 10⁻¹⁰ to ¼."""
    try_at_random(ensemble.HistGradientBoostingClassifier, "rare ones", 73)


def test_a_balanced_forest_draws_the_same_rows_or_is_not_compiled():
    estimator = ensemble.RandomForestClassifier(5, class_weight="balanced", random_state=2)
    X, y = made_up(np.random.default_rng(0), 80, 5, 9)
    if installed().draws_by_weight:
        assert_same_fit(estimator, X, np.minimum(y, 2), np.arange(80))
    else:
        with pytest.raises(NotCompiled, match="class_weight"):
            twin_of(estimator)


@pytest.mark.parametrize("name", ["GradientBoostingClassifier", "HistGradientBoostingClassifier"])
def test_even_odds_predict_the_class_that_scikit_learn_does(name):
    assert_same_fit(build(f"{name}(random_state=0)"), np.ones((8, 2)), np.arange(8.0) % 2, np.arange(8))


@pytest.mark.parametrize("mistake", ["tie", "short_run"])
def test_the_comparison_fails_a_twin_with_a_slight_mistake(mistake, monkeypatch):
    """One takes the wrong inputs as tied. The other only adds up tied rows in another order."""
    release = installed()
    wrong = {"tie": 2e-7, "short_run": LONGEST_RANKED if release.short_run == 1 else 1}[mistake]
    monkeypatch.setattr(growth, "installed", lambda: release._replace(**{mistake: wrong}))
    X, y = made_up(np.random.default_rng(0), 100, 8, 0, "nearly tied" if mistake == "tie" else "rounded")
    with pytest.raises(AssertionError, match="Not equal"):
        assert_same_fit(ensemble.RandomForestRegressor(3, random_state=0), X, y, np.arange(100))


CANDIDATES = {
    "regressors": [
        "DecisionTreeRegressor()",
        {"estimator": "RandomForestRegressor()", "grid": {"n_estimators": [3, 1], "max_features": [1, 1.0]}},
        "make_pipeline(StandardScaler(), GradientBoostingRegressor(n_estimators=3, subsample=0.5))",
        "HistGradientBoostingRegressor(max_iter=2, min_samples_leaf=3)",
    ],
    "classifiers": [
        "DecisionTreeClassifier(random_state=3)",
        "RandomForestClassifier(3)",
        {"estimator": "GradientBoostingClassifier()", "grid": {"n_estimators": [1, 3]}},
        "HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=3)",
    ],
}


@pytest.mark.parametrize("kind", CANDIDATES)
def test_a_model_has_the_plain_fits_whatever_else_is_in_the_batch(kind):
    metrics = ["log", "1-auc"] if kind == "classifiers" else []
    model = linear([1, 1, 0], candidates=CANDIDATES[kind], risk_rows=100, metrics=metrics)
    batch = batch_of(30, replications=2)
    sets = some_sets(batch, fewest=12)
    assert_equals_plain_fits(model, batch, sets, 1e-12, only_kernels=True)
    assert_each_fit_stands_alone(model, batch, sets)


def test_a_study_has_the_same_values_under_both_engines(run, tmp_path, quick_trials):
    keys = {
        "model": "linear",
        "n": 24,
        "replications": 2,
        "params": {"weights": [1, 1, 0], "risk_rows": 50},
        "candidates": [{"estimator": "RandomForestRegressor(2)", "grid": {"max_depth": [1, 4]}}],
        "schemes": ["kfold", {"scheme": "bootstrap", "resamples": 3}],
        "gamma": ["1/3"],
    }
    run(study(**keys), tmp_path / "ours")
    run(study(**keys, engine="scikit-learn"), tmp_path / "theirs")
    ours, theirs = (cvdist.open(tmp_path / name)["e"] for name in ("ours", "theirs"))
    assert "compiled" in str(ours.attrs["engines"])
    for name in ("estimate", "risk", "risk_refit"):
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-12)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("DecisionTreeRegressor(criterion='absolute_error')", "criterion='absolute_error'"),
        ("DecisionTreeClassifier(class_weight='balanced')", "class_weight"),
        ("DecisionTreeClassifier(splitter='random')", "splitter"),
        ("ExtraTreeClassifier()", "subclass"),
        ("RandomForestRegressor(max_leaf_nodes=5)", "max_leaf_nodes"),
        ("RandomForestRegressor(bootstrap=False, max_samples=0.5)", "need bootstrap"),
        ("GradientBoostingRegressor(loss='huber')", "loss"),
        ("GradientBoostingRegressor(n_iter_no_change=3)", "n_iter_no_change"),
        ("HistGradientBoostingRegressor(early_stopping=True)", "early_stopping"),
        ("HistGradientBoostingRegressor(max_features=0.5)", "max_features"),
    ],
)
def test_other_arguments_go_to_scikit_learn_with_a_reason(text, reason):
    with pytest.raises(NotCompiled, match=reason):
        twin_of(build(text))


@pytest.mark.parametrize(
    ("text", "n", "largest"),
    [
        ("DecisionTreeRegressor(random_state=0)", 20, 1e39),
        ("HistGradientBoostingRegressor(max_iter=2)", 10_001, 1.0),
    ],
    ids=["an input past float32", "enough rows for early stopping"],
)
def test_a_fit_that_no_twin_can_match_is_handed_over(text, n, largest):
    X, y = made_up(np.random.default_rng(0), n, 2, 0)
    X[0, 0] = largest
    fits = twins_fit(build(text), X, y, np.arange(n))
    assert np.isnan(fits.predictor.outputs(all_rows(X[1:9]))).all()


def test_a_scikit_learn_that_grows_other_trees_does_the_work_itself(monkeypatch):
    model = linear([1, 1, 0], candidates=["DecisionTreeRegressor()"])
    batch = make_batch(40, 0.25, "kfold")
    assert engine_check(model, batch) is None
    monkeypatch.setattr(growth, "draw_seed", lambda rng: 0)
    assert "grows other trees" in engine_check(model, batch).note


def test_rows_with_a_missing_cell_are_handed_over():
    X, y = made_up(np.random.default_rng(0), 20, 2, 0)
    fits = twins_fit(tree.DecisionTreeRegressor(random_state=0), X, y, np.arange(20))
    X[-1, 0] = np.nan
    assert np.isnan(fits.predictor.outputs(all_rows(X))).all()
