"""Firth's method, uniform shrinkage and separation, against formulas and between the engines."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

from cvdist import FirthLogistic, ShrunkLogistic
from cvdist.errors import InputError
from cvdist.learners.expressions import describe
from cvdist.learners.likelihood import is_separated
from cvdist.simulation.samples import Samples
from cvdist.simulation.separation import separated
from tests.models.learners.rig import assert_each_fit_stands_alone, assert_equals_plain_fits, some_sets
from tests.models.rig import batch_of, draw, linear, logistic

CANDIDATES = [
    "FirthLogistic()",
    "make_pipeline(StandardScaler(), FirthLogistic(refit_intercept=False))",
    "ShrunkLogistic()",
    'ShrunkLogistic("bootstrap", n_resamples=5)',
]


@pytest.fixture(scope="module")
def sample():
    return draw(logistic([1, -1, 0.5], prevalence=0.3, correlation=0.4), 80)[:2]


def unpenalized(X, y):
    return LogisticRegression(C=1e15, solver="newton-cholesky", tol=1e-12).fit(X, y)


@pytest.mark.parametrize(
    "estimator", [FirthLogistic(), ShrunkLogistic(), ShrunkLogistic("bootstrap", n_resamples=2)], ids=repr
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks_pass(estimator):
    check_estimator(estimator)


def test_firth_adds_a_half_to_each_cell_of_a_two_by_two_table():
    x = np.repeat([0, 0, 1], [7, 3, 4])
    y = np.repeat([0, 1, 1], [7, 3, 4])
    fitted = FirthLogistic(refit_intercept=False).fit(x[:, None], y)
    assert fitted.intercept_[0] == pytest.approx(np.log(3.5 / 7.5))
    assert fitted.coef_[0, 0] == pytest.approx(np.log(4.5 / 0.5 * 7.5 / 3.5))


def test_firth_maximizes_the_penalized_likelihood(sample):
    X, y = sample
    Z = np.column_stack((X, np.ones(len(y))))

    def cost(weights):
        p = expit(Z @ weights)
        return log_loss(y, p, normalize=False) - np.linalg.slogdet((Z.T * p * (1 - p)) @ Z)[1] / 2

    fitted = FirthLogistic().fit(X, y)
    np.testing.assert_allclose(fitted.coef_[0], minimize(cost, np.zeros(4)).x[:3], atol=1e-5)
    assert fitted.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean())


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_shrinkage_follows_its_formulas(sample):
    X, y = sample
    plain = unpenalized(X, y)
    chi_squared = 2 * len(y) * (log_loss(y, np.full(len(y), y.mean())) - log_loss(y, plain.predict_proba(X)))
    heuristic = ShrunkLogistic().fit(X, y)
    np.testing.assert_allclose(heuristic.coef_, (chi_squared - 3) / chi_squared * plain.coef_, rtol=1e-7)
    assert heuristic.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean())

    resamples = np.random.RandomState(3).randint(len(y), size=(6, len(y)))
    scores = [unpenalized(X[rows], y[rows]).decision_function(X) for rows in resamples]
    slopes = [unpenalized(each[:, None], y).coef_ for each in scores]
    bootstrap = ShrunkLogistic("bootstrap", n_resamples=6, random_state=3).fit(X, y)
    np.testing.assert_allclose(bootstrap.coef_, np.mean(slopes) * plain.coef_, rtol=1e-7)


@pytest.mark.parametrize("estimator", [FirthLogistic(), ShrunkLogistic()], ids=repr)
def test_constant_and_collinear_inputs_change_no_prediction(estimator, sample):
    X, y = sample
    wider = np.column_stack((X * [1e-6, 1, 1e6], np.full(len(y), 0.1), X[:, 0] - X[:, 1]))
    np.testing.assert_allclose(
        estimator.fit(wider, y).predict_proba(wider), estimator.fit(X, y).predict_proba(X)
    )


def test_the_kernels_do_all_of_an_ordinary_study():
    model = logistic([1, -1, 0.5], prevalence=0.3, candidates=CANDIDATES, loss="brier")
    batch = batch_of(100)
    sets = some_sets(batch, fewest=70)
    assert_equals_plain_fits(model, batch, sets, 1e-6, only_kernels=True)
    assert_each_fit_stands_alone(model, batch, sets)
    assert all(model.truth(model.loss, learner).is_exact for learner in model.learners)


def test_the_engines_agree_on_separated_samples_and_constant_inputs():
    rare = {"x1": 0.05, "x2": 0.95}
    model = logistic([2, 1, 2], binary_inputs=rare, candidates=CANDIDATES, loss="brier", risk_rows=50)
    batch = batch_of(24, replications=4)
    assert_equals_plain_fits(model, batch, some_sets(batch), 1e-5)


def test_separation_is_complete_or_with_rows_in_the_plane():
    x = np.array([[0.0], [1], [1], [2]])
    assert is_separated(x, np.array([0, 0, 0, 1]))
    assert is_separated(x, np.array([0, 0, 1, 1]))
    assert not is_separated(x, np.array([0, 1, 1, 0]))
    assert not is_separated(np.array([[0.0], [1 + 1e-4], [1], [2]]), np.array([0, 0, 1, 1]))


def test_separation_is_as_common_as_covers_theorem_says():
    """Of the 2⁸ ways to label 8 points in 3 dimensions, half can be separated."""
    found = separated(Samples(logistic([0, 0, 0]).source, batch_of(8, replications=200)))
    assert found.mean() == pytest.approx(0.5, abs=3.5 * 0.035)


def test_an_empty_cell_is_a_separation():
    samples = Samples(logistic([1], binary_inputs={"x1": 0.1}).source, batch_of(30, replications=60))
    cells = [
        np.bincount(2 * X[:, 0].astype(int) + y, minlength=4)
        for X, y in zip(samples.X, samples.y, strict=True)
    ]
    np.testing.assert_array_equal(separated(samples), [each.min() == 0 and each[2:].any() for each in cells])


def test_separation_is_counted_where_it_matters_or_is_asked_for():
    assert logistic(candidates=["LogisticRegression(C=np.inf)"]).counts_separation
    assert not logistic(candidates=["LogisticRegression()"]).counts_separation
    assert linear(candidates=["LogisticRegression()"], record="separated").counts_separation
    with pytest.raises(InputError, match="two classes"):
        linear(record="separated")


def test_the_estimators_are_written_and_checked_by_their_names():
    assert describe(ShrunkLogistic("bootstrap")) == "ShrunkLogistic(method='bootstrap')"
    with pytest.raises(InputError, match="bootstrap"):
        logistic(candidates=['ShrunkLogistic("bootstrp")'])
    with pytest.raises(InputError, match="FirthLogistic"):
        logistic(candidates=["FirthLogistics()"])
