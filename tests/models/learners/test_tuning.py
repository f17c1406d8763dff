"""The compiled estimators that tune themselves, against scikit-learn's."""

import numpy as np
import pytest
from sklearn.model_selection import KFold, StratifiedKFold

from cvdist.learners.compiled.tuning.folds import Folding
from cvdist.simulation.fitter import Fitter, Request
from tests.models.learners.rig import assert_each_fit_stands_alone, assert_equals_plain_fits, some_sets
from tests.models.rig import batch_of, draw, fit, linear, logistic, normal_classes

TIGHT = "tol=1e-11, max_iter=20000"
NEWTON = 'solver="newton-cholesky", tol=1e-11'
SHUFFLED = "cv=KFold(3, shuffle=True)"
SCALED = "make_pipeline(StandardScaler(), {})".format
REGRESSORS = [
    f"LassoCV(eps=0.02, cv=3, {TIGHT})",
    SCALED(f"ElasticNetCV(l1_ratio=[0.3, 0.9], eps=0.1, {SHUFFLED}, {TIGHT})"),
    f"ElasticNetCV(alphas=[0.01, 0.3, 0.1], fit_intercept=False, cv=3, {TIGHT})",
    "RidgeCV([0.1, 0.3, 1, 2, 4, 8, 16])",
    SCALED("RidgeCV([0.1, 0.3, 1, 2, 4, 8, 16], fit_intercept=False)"),
    "RidgeCV([0.1, 3, 10], cv=3)",
    f'GridSearchCV({SCALED("Ridge()")}, {{"ridge__alpha": [1, 9]}}, scoring="neg_mean_absolute_error")',
    'GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [2, 4], "weights": ["uniform", "distance"]}, cv=2)',
]
CLASSIFIERS = [
    f"LogisticRegressionCV(Cs=[0.01, 0.1, 1, 5], cv=3, scoring='accuracy', {NEWTON})",
    SCALED(f"LogisticRegressionCV(Cs=[0.1, 0.5, 3], cv=2, scoring='neg_log_loss', {NEWTON})"),
    'GridSearchCV(RidgeClassifier(), {"alpha": [300, 30, 1]}, cv=StratifiedKFold(3, shuffle=True))',
]
INPUTS = {"correlation": 0.5, "binary_inputs": {"x2": 0.4}, "risk_rows": 30}


def few_sets(batch, fewest):
    owners, training, test = some_sets(batch, fewest=fewest)
    return owners[:2], training[:2], test[:2]


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_folds_are_scikit_learns():
    rng = np.random.default_rng(0)
    for rows, count in [(7, 2), (23, 5), (40, 10)]:
        y = rng.permutation(np.arange(rows) % 5 % 3 if rows > 7 else np.arange(rows) % 2)
        for splitter in (KFold(count), StratifiedKFold(count)):
            folds = Folding(count, isinstance(splitter, StratifiedKFold)).folds(y, np.uint64(0), None)
            assert all((folds[test] == k).all() for k, (_, test) in enumerate(splitter.split(y, y)))


@pytest.mark.parametrize("candidate", REGRESSORS)
def test_a_tuned_regressor_equals_scikit_learns(candidate):
    model = linear([1, 2, 0, 0.3], intercept=3, sigma=2, candidates=[candidate], **INPUTS)
    batch = batch_of(40, replications=2)
    sets = few_sets(batch, fewest=25)
    assert_equals_plain_fits(model, batch, sets, 1e-6, only_kernels="Neighbors" not in candidate)
    assert_each_fit_stands_alone(model, batch, sets)


@pytest.mark.parametrize("candidate", CLASSIFIERS)
@pytest.mark.parametrize("means", [[[0, 0], [1, 0.5]], [[0, 0], [1, 0], [0, 1]]])
def test_a_tuned_classifier_equals_scikit_learns(candidate, means):
    loss = "zero_one" if "Ridge" in candidate else "brier"
    model = normal_classes(means, candidates=[candidate], loss=loss, risk_rows=30)
    batch = batch_of(60, replications=2)
    assert_equals_plain_fits(model, batch, few_sets(batch, fewest=50), 1e-6, only_kernels=True)


def test_a_tuned_tree_equals_scikit_learns():
    search = (
        'GridSearchCV(DecisionTreeClassifier(max_features=1), {"max_depth": [1, 3]}, scoring="roc_auc", cv=2)'
    )
    model = logistic(candidates=[search], loss="brier", risk_rows=30)
    batch = batch_of(40, replications=2)
    assert_equals_plain_fits(model, batch, few_sets(batch, fewest=30), 1e-12, only_kernels=True)


def test_wide_data_are_left_out_one_at_a_time():
    model = linear(signal_inputs=30, candidates=["RidgeCV([0.1, 1, 3, 10, 30])"])
    batch = batch_of(15, replications=2)
    assert_equals_plain_fits(model, batch, few_sets(batch, fewest=5), 1e-7, only_kernels=True)


@pytest.mark.parametrize(("build", "candidate"), [(linear, REGRESSORS[0]), (logistic, CLASSIFIERS[1])])
def test_a_rows_copies_stay_in_one_fold(build, candidate):
    model = build(noise_inputs=5, candidates=[candidate], loss="brier" if build is logistic else None)
    resamples = np.random.default_rng(0).integers(50, size=(1, 4, 50))

    def predictions(uses_kernels, together):
        request = Request(np.zeros(1, int), resamples, resamples, keeps_copies_together=together)
        return Fitter(model, batch_of(50, replications=1), uses_kernels).predict(request).predictions

    np.testing.assert_allclose(predictions(True, True), predictions(False, True), atol=1e-6)
    assert not np.allclose(predictions(True, True), predictions(True, False), atol=1e-3)


@pytest.mark.filterwarnings("ignore")
def test_rare_events_give_scikit_learns_numbers_too():
    """Some test folds have no event."""
    candidates = [CLASSIFIERS[0].replace("cv=3", "cv=5")]
    candidates.append(f'GridSearchCV(LogisticRegression({NEWTON}), {{"C": [0.1, 3]}}, scoring="roc_auc")')
    model = logistic(prevalence=0.1, fixed_events=True, candidates=candidates, loss="brier")
    rows = np.broadcast_to(np.arange(40), (2, 1, 40))
    assert_equals_plain_fits(model, batch_of(40, replications=2), (np.arange(2), rows, rows), 1e-6)


@pytest.mark.parametrize(
    ("candidate", "reason"),
    [
        ("LogisticRegressionCV(refit=False)", "refit=False"),
        ("LogisticRegressionCV(class_weight='balanced')", "class_weight"),
        ("LogisticRegressionCV(scoring='f1')", "as scoring only"),
        ("LassoCV(cv=TimeSeriesSplit())", "as cv only"),
        ("GridSearchCV(Ridge(), {'positive': [True]})", "positive=True"),
        ("GridSearchCV(LassoCV(), {'eps': [0.1]})", "tunes itself"),
    ],
)
def test_what_no_kernel_does_is_said(candidate, reason):
    assert reason in linear(candidates=[candidate]).learners[0].why_not_compiled


def test_samplers_of_imbalanced_learn_are_seeded_and_resample_only_the_training_rows():
    pytest.importorskip("imblearn")
    pipeline = "imblearn.pipeline.make_pipeline(imblearn.over_sampling.SMOTE(), FirthLogistic())"
    model = logistic(prevalence=0.2, auc=0.6, candidates=[pipeline], loss="brier")
    X, y, *_ = draw(model, 200)
    first, second = (fit(model, X, y).fitted.predict_proba(X)[:, 1] for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert first.shape == y.shape
    assert model.truth(model.loss, model.learners[0]).is_exact
    assert not model.notes
    assert first.mean() == pytest.approx(0.5, abs=0.05)


def test_a_search_of_a_linear_learner_has_an_exact_truth():
    model = linear(candidates=["GridSearchCV(Ridge(), {'alpha': [1, 2]})", "GridSearchCV(SVR(), {'C': [1]})"])
    assert [model.truth(model.loss, learner).is_exact for learner in model.learners] == [True, False]
    assert model.engines == ["compiled", "scikit-learn"]
    assert not model.notes


@pytest.mark.filterwarnings("error::FutureWarning", "error::UserWarning")
@pytest.mark.parametrize(
    "candidate",
    [
        "LogisticRegression(C=np.inf)",
        "LogisticRegression(penalty=None)",
        "LogisticRegressionCV(Cs=2, cv=2, scoring='neg_log_loss')",
        "LogisticRegressionCV(Cs=[1], cv=2, scoring='neg_log_loss', penalty='l1', solver='saga')",
    ],
)
def test_c_and_penalty_are_compiled_and_quiet_in_every_release(candidate):
    model = logistic(candidates=[candidate])
    fit(model, *draw(model, 50)[:2])
    assert model.engines == ["compiled"]


def test_penalty_means_the_same_in_every_release():
    def penalties(arguments):
        return (
            logistic(candidates=[f"LogisticRegression({arguments}, solver='saga')"]).learners[0].twin.setting
        )

    assert penalties("penalty='l1', C=0.5") == (2, 0)
    assert penalties("penalty='l2', C=0.5") == (0, 2)
    assert penalties("penalty='elasticnet', l1_ratio=0.25") == (0.25, 0.75)
    assert penalties("penalty=None") == (0, 0)
