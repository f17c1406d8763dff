from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cvdist.errors import InputError
from cvdist.kernels.network import fit as compiled
from cvdist.kernels.network import fused
from cvdist.kernels.network import henon as kernels
from cvdist.learners import network
from cvdist.models.batch import Scores
from cvdist.models.henon import best_risk
from cvdist.models.model import Path
from cvdist.simulation.scores import score
from tests.benchmarks.henon_baselines import cvdist_risks, data_sets, sklearn_risks
from tests.models.rig import (
    draw,
    henon,
    plainly,
    simulated,
)
from tests.support import batches, make_batch


def sample(n, seed=0, **parameters):
    return draw(henon(**parameters), n, seed)[:2]


def compiled_scores(model, batch, path=Path.FUSED):
    (table,) = score(model, batch, path)
    return Scores(table.estimate, table.risk, table.risk_refit)


def standard_error(values):
    return np.std(values, ddof=1) / np.sqrt(len(values))


def test_without_noise_the_rows_follow_the_map():
    X, y = sample(1000, noise=0, candidates=[3])
    np.testing.assert_allclose(y, 1 - 1.4 * X[:, 0] ** 2 + 0.3 * X[:, 1], atol=1e-15)
    assert np.array_equal(X[1:], np.column_stack((y, X))[:-1, :-1])


def test_the_noise_is_a_share_of_the_variance_and_is_shared_by_swept_values():
    clean, noisy, noisier = (sample(10**6, noise=noise)[1] for noise in (0, 0.1, 0.4))
    assert np.var(noisy - clean) / np.var(clean) == pytest.approx(0.1, rel=0.006)  # 4 standard errors
    np.testing.assert_allclose(noisier - clean, 2 * (noisy - clean), atol=1e-14)


def test_every_start_is_on_the_attractor_from_the_earliest_lag():
    starts = [0.0, 1e300, -1e300, *np.random.default_rng(0).standard_normal(5000)]
    earliest = np.array([kernels.observe(np.full(22, z), 0.0, 1)[0, -1] for z in starts])
    orbit = sample(10**6, noise=0)[1]
    assert np.abs(earliest).max() < 1.285
    for power in (1, 2):
        assert abs(np.mean(earliest**power) - np.mean(orbit**power)) < 4 * standard_error(earliest**power)


def test_more_lags_only_add_columns():
    (X, y), (wider, same) = sample(30, candidates=[2]), sample(30, candidates=[1, 20])
    assert np.array_equal(y, same)
    assert np.array_equal(X, wider[:, :2])


@settings(max_examples=25)
@given(
    batch=batches(largest=20),
    hidden=st.sampled_from([1, 3, 5]),
    decay=st.sampled_from([0.1, 0.0, 2.0]),
    candidates=st.sampled_from([[2], [3, 1]]),
    path=st.sampled_from([Path.FUSED, Path.COMPILED]),
)
def test_fast_path_equals_plain_loop_over_a_few_steps(batch, hidden, decay, candidates, path):
    model, train = henon(hidden, decay, risk_rows=3003, candidates=candidates), network.train
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cvdist.learners.compiled.network.MAX_STEPS", 3)
        patch.setattr("cvdist.models.henon.MAX_STEPS", 3)
        patch.setattr(network, "train", lambda *arguments: train(*arguments, steps=3))
        plain, fast = plainly(model, batch), compiled_scores(model, batch, path)
    for found, expected in zip(fast, plain, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("n", [10, 100])
def test_whole_fits_agree_with_the_plain_loop(n):
    """A fit that passes near a saddle magnifies rounding, so single values may differ a little."""
    model, batch = henon(risk_rows=500, candidates=[2, 4]), make_batch(n, 0.3, "holdout", range(40))
    for fast, plain in zip(compiled_scores(model, batch), plainly(model, batch), strict=True):
        assert np.median(np.abs(fast / plain - 1)) < 1e-9
        assert fast.mean() == pytest.approx(plain.mean(), rel=1e-3)


def test_a_value_does_not_depend_on_its_batch_or_on_the_other_splittings_and_candidates():
    model = henon(risk_rows=20_001, candidates=[4, 2])  # the risk samples are drawn in two lots
    batch = make_batch(6, replications=range(15), permutations=15, shuffle=True)
    assert {each.kind for each in batch.splittings} >= {"inverted", "subsets", "random"}
    whole = compiled_scores(model, batch)
    for s, splitting in enumerate(batch.splittings):
        r = 14 - s % 15
        single = replace(batch, replications=range(r, r + 1), splittings=(splitting,))
        alone = compiled_scores(henon(risk_rows=20_001), single)
        assert alone.estimate.item() == whole.estimate[1, s, r]
        assert alone.risk.item() == whole.risk[1, s, r]
        assert alone.risk_refit.item() == whole.risk_refit[1, r]


@pytest.mark.parametrize("n", [50, 200])
def test_mean_risk_is_no_worse_than_scikit_learns(n):
    sets = data_sets(60, n)
    risks = cvdist_risks(sets).risks
    excess = risks - sklearn_risks(sets).risks
    assert excess.mean() < 2 * standard_error(excess)
    in_a_study = compiled_scores(
        henon(risk_rows=10_000), make_batch(n, 0.5, "holdout", range(60))
    ).risk_refit[0]
    np.testing.assert_allclose(risks, in_a_study, rtol=1e-12)


def test_best_risk_is_what_large_samples_approach():
    model = henon(risk_rows=100_000, candidates=[1, 2, 4])
    risks = compiled_scores(model, make_batch(20_000, 0.5, "holdout", range(8))).risk_refit
    best = model.best_risks()
    assert best[0] > best[1] > best[2] > 0.052
    for lowest, reached in zip(best, risks, strict=True):
        error = standard_error(reached)
        assert lowest - 4 * error < reached.mean() < 1.02 * lowest + 2 * error


def test_best_risk_is_repeatable_and_independent_of_the_training():
    first = henon(hidden=2).best_risks()[0]
    best_risk.cache_clear()
    assert henon(hidden=2, decay=50, risk_rows=10, candidates=[2, 1]).best_risks()[0] == first


def test_without_noise_two_lags_predict_almost_exactly():
    assert henon(noise=0).best_risks()[0] < 1e-6


def test_the_fused_kernel_gives_the_variance_of_the_sampled_truth():
    model, batch = henon(2, 2.0), make_batch(30, 0.5, "holdout")
    (fast,), (general,) = (score(model, batch, path) for path in (Path.FUSED, Path.COMPILED))
    np.testing.assert_allclose(fast.more["risk_variance"], general.more["risk_variance"], rtol=1e-8)


def test_overflow_is_a_failure():
    outcomes, _ = simulated(henon(noise=1e308, risk_rows=10), make_batch(40, 0.5))
    assert np.isnan(outcomes.estimate).all()
    assert (outcomes.selected == -1).all()


def test_each_kernel_is_compiled_once():
    model = henon(np.int32(2), 1, 0, 5, [np.int8(1)])
    model.best_risks()
    draw(model, 1)
    for shuffle in (False, True):
        compiled_scores(model, make_batch(2, replications=range(1), shuffle=shuffle))
    for kernel in (
        kernels.observe,
        fused.score_networks,
        fused.score_final_networks,
        compiled.pack,
        compiled.train,
        compiled.squared_error,
    ):
        assert len(kernel.signatures) == 1


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"hidden": 0}, "hidden must be a whole number from 1 to 50"),
        ({"decay": -1}, "decay must be 0 or more"),
        ({"noise": float("nan")}, "noise must be a finite number"),
        ({"risk_rows": 10**9}, "risk_rows must be a whole number"),
        ({"candidates": [2, 0]}, "number of lags.* from 1 to 20"),
        ({"candidates": ["two"]}, "'two'"),
        ({"candidates": []}, "must be a list"),
        ({"candidates": 2}, "must be a list"),
    ],
)
def test_bad_parameters_are_refused(parameters, message):
    with pytest.raises(InputError, match=message):
        henon(**parameters)
