"""Whole studies, against exact values and a separate NumPy implementation's (fixtures/resampling.csv)."""

import numpy as np
import pandas as pd
import pytest

import cvdist
from cvdist.statistics.exact import splitting_mse
from tests.models.rig import (
    linear,
    location,
)
from tests.schemes.rig import batch_of, outcomes_of
from tests.support import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
COLUMNS = ["estimate", "risk", "risk_refit", "mse_refit", "coverage", "coverage_risk", "width"]


def assert_mean(values, expected):
    assert values.mean() == pytest.approx(expected, abs=4 * values.std() / np.sqrt(values.size))


def test_the_reference_studies_agree_within_four_joint_errors(run, store):
    assert not run(FIXTURES / "resampling.toml", store).failed
    theirs, keys = pd.read_csv(FIXTURES / "resampling.csv"), ["experiment", "scheme", "inner_gamma", "loss"]
    both = cvdist.summarize(store).table.merge(theirs, on=keys, suffixes=("", "'"))
    assert len(both) == len(theirs)
    for name in COLUMNS:
        known = both[both[f"{name}'"].notna()]
        off = (known[name] - known[f"{name}'"]).abs() / np.hypot(known[f"{name}_se"], known[f"{name}_se'"])
        assert (off < 4).all(), known.assign(off=off)[[*keys, name, "off"]]


def test_repeats_take_the_mse_of_k_fold_towards_that_of_all_subsets():
    kfold, subsets = map(
        splitting_mse, batch_of(12, ["kfold", "permutation"], 0.25, permutations=999).splittings
    )
    batch = batch_of(12, [{"scheme": "kfold", "repeats": 3}], 0.25, range(100_000))
    assert_mean((outcomes_of(location(), batch).estimate - 1) ** 2, subsets + (kfold - subsets) / 3)


def test_one_nearest_neighbour_on_coin_flips():
    class Nearest:
        candidates = (1,)

        def sample(self, rng, n):
            return rng.random((n, 1)), rng.integers(2, size=n)

        def fit(self, X, y, candidate, rng):
            return X, y

        def loss(self, fitted, X, y):
            return fitted[1][np.abs(X - fitted[0].T).argmin(axis=1)] != y

        def risk(self, fitted):
            return 0.5

    schemes = ["apparent", *({"scheme": name, "resamples": 8} for name in ("bootstrap", "632", "optimism"))]
    apparent, *others = outcomes_of(Nearest(), batch_of(15, schemes, replications=range(500))).estimate
    assert not apparent.any()
    for values, expected in zip(others, [0.5, 0.316, (1 - 1 / 15) ** 15 / 2], strict=True):
        assert_mean(values, expected)


def test_predicting_the_prevalence_has_a_pooled_leave_one_out_auc_of_zero():
    model = linear(weights=[1.0], loss="1-auc", candidates=["DummyClassifier()"], risk_rows=50)
    assert (outcomes_of(model, batch_of(20, [{"scheme": "kfold", "pool": True}], "loo")).estimate == 1).all()


def test_the_risk_of_least_squares_under_repeated_folds():
    model, m, p = linear(weights=[1.0, 0.5, 0.0], candidates=["LinearRegression()"]), 24, 3
    found = outcomes_of(model, batch_of(30, [{"scheme": "kfold", "repeats": 2}], 0.2, range(4000)))
    for values in (found.risk, found.estimate):
        assert_mean(values, (1 + 1 / m) * (m - 2) / (m - p - 2))
