"""Exact risks on `linear`, against integration and against many rows."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit, ndtr
from scipy.stats import norm

from cvdist.metrics.registry import loss_for
from cvdist.task import TWO_CLASSES
from cvdist.truths.normal import NormalTruth
from tests.models.learners.rig import assert_equals_plain_fits, padded
from tests.models.rig import (
    batch_of,
    data_of,
    draw,
    fit,
    linear,
    true_values,
)

CANDIDATES = {
    **dict.fromkeys(["squared", "absolute"], "make_pipeline(StandardScaler(), Ridge(5))"),
    **dict.fromkeys(
        ["zero_one", "log", "brier", "1-auc", "1-balanced_accuracy"], "LinearDiscriminantAnalysis()"
    ),
}


def model_of(loss, **options):
    return linear([1, -0.5, 0, 2], correlation=-0.6, loss=loss, candidates=[CANDIDATES[loss]], **options)


@pytest.mark.parametrize("intercept", [None, -1.5])
@pytest.mark.parametrize("loss", CANDIDATES)
def test_the_exact_risk_is_the_mean_over_many_rows(loss, intercept):
    exact, sampled = (
        model_of(loss, intercept=intercept),
        model_of(loss, intercept=intercept, risk_rows=200_000),
    )
    fitted = fit(exact, *draw(exact, 25)[:2])
    (risk,), (mean, variance, *_) = true_values(exact, fitted), true_values(sampled, fitted)
    assert abs(risk - mean) < 4 * np.sqrt(variance)


@pytest.mark.parametrize("loss", CANDIDATES)
def test_both_paths_give_it_even_for_a_design_of_one_class(loss):
    model, batch = model_of(loss, intercept=0.5), batch_of(30, 1)
    positive = data_of(model, batch)[1][0] > 0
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
        found = NormalTruth(np.ones(1), 0.7, sigma, np.asarray).of_weights(
            [loss_for(TWO_CLASSES, name)], np.array([[slope, level]], float)
        )
        np.testing.assert_allclose(found[0], expected, rtol=1e-7, atol=1e-8, err_msg=name)


def test_the_risk_is_sampled_only_if_the_study_sets_risk_rows():
    exact, sampled = model_of("log"), model_of("log", risk_rows=10_000)
    exact.engine = "scikit-learn"
    assert (exact.estimated(exact.loss), sampled.estimated(sampled.loss)) == ((), ("risk",))
