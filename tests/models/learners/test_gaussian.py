"""Exact risks on `linear`, against integration and against many rows."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit, ndtr
from scipy.stats import norm

from cvdist.models.learners.engine import FORMAT_1
from cvdist.models.learners.gaussian import Gaussian
from cvdist.models.linear import Linear
from tests.models.learners.rig import assert_equals_plain_fits, batch_of, padded

CANDIDATES = {
    **dict.fromkeys(["squared", "absolute"], "make_pipeline(StandardScaler(), Ridge(5))"),
    **dict.fromkeys(
        ["zero_one", "log", "brier", "1-auc", "1-balanced_accuracy"], "LinearDiscriminantAnalysis()"
    ),
}


def linear(loss, engine="compiled", **options):
    model = Linear([1, -0.5, 0, 2], correlation=-0.6, loss=loss, candidates=[CANDIDATES[loss]], **options)
    model.use_engine(engine)
    return model


@pytest.mark.parametrize("intercept", [None, -1.5])
@pytest.mark.parametrize("loss", CANDIDATES)
def test_the_exact_risk_is_the_mean_over_many_rows(loss, intercept):
    exact, sampled = linear(loss, intercept=intercept), linear(loss, intercept=intercept, risk_rows=200_000)
    X, y, fresh = sampled.sample(rng := np.random.default_rng(0), 25)
    one, other = (model.fit(X, y, model.candidates[0], rng) for model in (exact, sampled))
    assert abs(exact.risk(one) - sampled.risk(other, fresh)) < 4 * np.sqrt(
        sampled.risk_variance(other, fresh)
    )


@pytest.mark.parametrize("loss", CANDIDATES)
def test_both_paths_give_it_even_for_a_design_of_one_class(loss):
    model, batch = linear(loss, intercept=0.5), batch_of(30, 1)
    positive = model.compiled_fitter(batch).y[0] > 0
    design = padded([[np.arange(30), np.flatnonzero(positive), np.flatnonzero(~positive)]])
    assert_equals_plain_fits(model, batch, (np.array([0]), design, design[..., :2]), 1e-8)


@pytest.mark.parametrize("sigma", [0.01, 1, 30])
@pytest.mark.parametrize(("slope", "level"), [(0, 0), (1e-3, 1), (1, 0), (-4, 2), (300, -50)])
def test_classifiers_risks_equal_adaptive_integration(sigma, slope, level):
    tiny = np.finfo(float).eps
    losses = {
        "zero_one": lambda s: float(s <= 0),
        "log": lambda s: -np.log(np.clip(expit(s), tiny, 1 - tiny)),
        "brier": lambda s: expit(-s) ** 2,
    }
    knots = [-0.7 + sigma * k for k in (-4, 0, 4)] + [
        (k - level) / (slope or 1) for k in (-36.04, -3, 0, 3, 36.04)
    ]
    for name, loss in losses.items():

        def density(x, loss=loss, tie=1e-300):
            s, chance = level + slope * x, ndtr((0.7 + x) / sigma)
            return norm._pdf(x) * (chance * loss(s) + (1 - chance) * loss(tie - s))

        expected = quad(density, -9, 9, points=np.clip(knots, -9, 9), epsabs=1e-11, limit=200)[0]
        found = Gaussian(np.ones(1), 0.7, sigma, 0.0).risks(name, np.array([[slope, level]], float))
        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-8, err_msg=name)


def test_the_risk_is_sampled_if_the_study_sets_risk_rows_or_began_in_format_1():
    assert linear("log").estimated == linear("log", "scikit-learn").estimated == ()
    for model in (linear("log", risk_rows=10_000), linear("log", FORMAT_1)):
        assert model.estimated == ("risk",)
        assert model.sample(np.random.default_rng(0), 5)[2].shape == (10_000, 4)
