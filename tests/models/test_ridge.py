import itertools
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, Ridge

from cvdist.kernels.ridge import scores as kernels
from cvdist.learners.base import Training
from cvdist.learners.subsets import Subset
from cvdist.models import fused_ridge
from cvdist.models.fused_ridge import Quadratic, score_ridge
from cvdist.task import REGRESSION
from tests.models.rig import (
    plainly,
)
from tests.support import batches, make_batch

EVERY_SUBSET = [s for size in range(5) for s in itertools.combinations(range(4), size)]
COLUMNS = {
    "independent": lambda Z: Z,
    "collinear": lambda Z: np.column_stack((Z[:, :2], Z[:, 0] - 2 * Z[:, 1], Z[:, 3:])),
    "nearly collinear": lambda Z: np.column_stack((Z[:, :2], Z[:, 0] + 1e-5 * Z[:, 2], Z[:, 3:])),
    "dummies": lambda Z: np.column_stack((np.ones(len(Z)), Z[:, 1] > 1, Z[:, 2] > 0, Z[:, 3:])),
    "zero": lambda Z: Z * [1, 0, 1, 1, 1, 1],
    "units": lambda Z: Z * [1, 1e3, 1e-2, 1, 30, 1],
    "uncentred": lambda Z: np.column_stack((np.ones(len(Z)), 2000 + 5 * Z[:, 1], Z[:, 2:])),
}


def fit_ridge(X, y, columns, kappa):
    return Subset("", columns, kappa=kappa).fit(Training(X, y, REGRESSION, np.uint64(0))).fitted[:-1]


class Regression:
    def __init__(self, candidates, kappa, columns="independent", size=1.0):
        self.candidates, self.kappa, self.columns = candidates, kappa, COLUMNS[columns]
        X = self.columns(np.random.default_rng(0).standard_normal((500, 6)))
        self.quadratic = Quadratic(1.0, size * np.array([1, -2, 0, 0.5, 3, 0.1]), X.T @ X / len(X))
        self.risk = self.quadratic.risk

    def sample(self, rng, n):
        X = self.columns(rng.standard_normal((n, 6)))
        return X, X @ self.quadratic.centre + rng.standard_normal(n)

    def fit(self, X, y, candidate, rng):
        return fit_ridge(X, y, candidate, self.kappa)

    def loss(self, fitted, X, y):
        return (y - X @ fitted) ** 2

    def score_batch(self, batch):
        return score_ridge(batch, *batch.sample(self), self.candidates, self.kappa, self.quadratic)


def assert_equals_plain_loop(model, batch, rtol):
    plain = plainly(model, batch)
    for fast, expected in zip(model.score_batch(batch), plain, strict=True):
        np.testing.assert_allclose(fast, expected, rtol=rtol, atol=1e-8, equal_nan=False)


@pytest.mark.parametrize("rows", [2, 5, 40])
@pytest.mark.parametrize("kappa", [0.0, 1e-3, 10.0])
@pytest.mark.parametrize("columns", ["independent", "collinear", "zero"])
def test_fit_equals_scikit_learn(rows, kappa, columns):
    X, y = Regression([], kappa, columns).sample(np.random.default_rng(1), rows)
    other = Ridge(kappa, fit_intercept=False) if kappa else LinearRegression(fit_intercept=False)
    expected = np.zeros(6)
    expected[[4, 0, 1, 2]] = other.fit(X[:, [4, 0, 1, 2]], y).coef_
    np.testing.assert_allclose(fit_ridge(X, y, (4, 0, 1, 2), kappa), expected, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("columns", ["independent", "collinear", "zero", "units"])
@pytest.mark.parametrize("subset", [(), (2,), (0, 1, 2), (5, 1), tuple(range(6))])
def test_best_risk_is_that_of_least_squares_on_the_population(columns, subset):
    model = Regression([], 0.0, columns)
    X = model.columns(np.random.default_rng(0).standard_normal((500, 6)))
    signal, kept = X @ model.quadratic.centre, X[:, list(subset)]
    residuals = signal - kept @ np.linalg.lstsq(kept, signal)[0]
    assert model.quadratic.best(subset) == pytest.approx(1 + np.mean(residuals**2), rel=1e-9)


@settings(max_examples=120)
@given(
    batch=batches(),
    subsets=st.lists(st.lists(st.integers(0, 5), unique=True).map(tuple), min_size=1, max_size=3),
    kappa=st.sampled_from([0.0, 0.0, 1e-9, 1e-3, 5.0]),
    columns=st.sampled_from(list(COLUMNS)),
)
def test_fast_path_equals_plain_loop(batch, subsets, kappa, columns):
    rtol = 1e-4 if columns == "nearly collinear" else 1e-6  # there the risk itself cancels
    assert_equals_plain_loop(Regression(subsets, kappa, columns), batch, rtol)


def test_subsets_need_not_be_nested_sorted_or_distinct():
    subsets = [*EVERY_SUBSET[::-1], (2, 0), (0, 2)]
    assert_equals_plain_loop(Regression(subsets, 0.0), make_batch(20, ["loo", 0.3, 0.6]), 1e-9)


def test_a_strong_signal_does_not_cancel():
    model = Regression([range(6), range(5)], 0.0, size=1e6)
    assert_equals_plain_loop(model, make_batch(40, ["loo", 0.2, 0.7]), 1e-7)


def test_estimates_survive_a_centre_far_from_the_fits():
    model, batch = Regression([range(6)], 1.0, "nearly collinear"), make_batch(30, ["loo", 0.3, 0.9])
    far = model.quadratic._replace(centre=np.array([1e6, 0, -1e6, 0, 0, 0]))
    found = score_ridge(batch, *batch.sample(model), model.candidates, 1.0, far)
    np.testing.assert_allclose(found.estimate, plainly(model, batch).estimate, rtol=1e-7)


@pytest.mark.parametrize("gap", [0, 1, 40])
def test_more_rows_than_the_window_holds(gap):
    schemes = ["holdout", "kfold"] if gap else ["holdout", "kfold", "permutation"]
    gamma = ["loo", "1/400", 0.1, 0.5, 0.9] if gap < 2 else [0.01, 0.5, 0.8]
    assert_equals_plain_loop(
        Regression([range(6)], 0.1), make_batch(1100, gamma, schemes, range(1), gap=gap), 1e-9
    )


@pytest.mark.parametrize("kappa", [0.0, 0.1])
def test_the_kernel_needs_no_help_with_short_design_sets(kappa, monkeypatch):
    model = Regression([range(6), range(3)], kappa)
    monkeypatch.delattr(fused_ridge, "_score_carefully")
    assert np.isfinite(model.score_batch(make_batch(30, ["loo", 0.2, 0.5, "28/30", "29/30"])).risk).all()


@pytest.mark.parametrize("columns", ["independent", "dummies", "collinear"])
def test_a_value_does_not_depend_on_its_batch_or_on_the_other_splittings(columns):
    model = Regression([range(6), (1,), (0, 1, 2), (3, 2)], 0.0, columns)
    batch = make_batch(9, replications=range(37), permutations=40)
    whole = model.score_batch(batch)
    for s, splitting in enumerate(batch.splittings):
        r = 5 * s % 37
        alone = model.score_batch(replace(batch, replications=range(r, r + 1), splittings=(splitting,)))
        assert np.array_equal(alone.estimate[:, 0, 0], whole.estimate[:, s, r])
        assert np.array_equal(alone.risk[:, 0, 0], whole.risk[:, s, r])
        assert np.array_equal(alone.risk_refit[:, 0], whole.risk_refit[:, r])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_non_finite_value_fails_its_own_replication_only(bad):
    model, batch = Regression([range(6)], 0.1), make_batch(20, ["loo", 0.3, 0.9], replications=range(4))
    X, y = batch.sample(model)
    X[1, 3, 2] = y[2, 5] = bad
    with np.errstate(all="ignore"):
        scores = score_ridge(batch, X, y, model.candidates, 0.1, model.quadratic)
    assert not np.isfinite(scores.estimate[:, :, 1:3]).any()
    assert np.array_equal(scores.estimate[:, :, ::3], model.score_batch(batch).estimate[:, :, ::3])


def test_any_layout_gives_the_same_scores_without_compiling_again():
    model, batch = Regression([range(6)], 0.1), make_batch(20, [0.1, 0.5])
    X, y = batch.sample(model)
    X = np.broadcast_to(X[0], X.shape)
    layouts = X, X.copy(), np.asfortranarray(X), X[:, ::-1].copy()[:, ::-1]
    first, *others = (score_ridge(batch, each, y, [range(6)], 1, model.quadratic) for each in layouts)
    assert all(np.array_equal(first.estimate, other.estimate) for other in others)
    assert len(kernels._score_groups.signatures) == 1


def test_data_that_do_not_fit_the_batch_are_refused():
    model, batch = Regression([range(6)], 0.1), make_batch(20, 0.5)
    X, y = batch.sample(model)
    with pytest.raises(ValueError, match="3 replications of 20 rows"):
        score_ridge(batch, X[:, 1:], y[:, 1:], [(0,)], 0.1, model.quadratic)
    with pytest.raises(IndexError):
        score_ridge(batch, X, y, [(6,)], 0.1, model.quadratic)


def test_memory_does_not_grow_with_the_rows():
    model, batch = Regression([range(6)], 0.1), make_batch(200_000, [0.1, 0.9], "kfold", range(1))
    X, y = batch.sample(model)
    model.score_batch(make_batch(10))
    tracemalloc.start()
    score_ridge(batch, X, y, model.candidates, 0.1, model.quadratic)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3
