from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import KFold, cross_val_score

from tests.models.rig import (
    data_of,
    location,
    plainly,
)
from tests.support import batches, make_batch


@settings(max_examples=80)
@given(
    batch=batches(),
    w0=st.sampled_from([0.0, 0.3, -2.0, 1e6]),
    sigma=st.sampled_from([1.0, 0.1, 3.0]),
    candidates=st.sampled_from([["full"], ["pruned"], ["pruned", "full"], ["full", "pruned"]]),
)
def test_fast_path_equals_plain_loop(batch, w0, sigma, candidates):
    model = location(w0, sigma, candidates)
    plain = plainly(model, batch)
    for fast, expected in zip(model.fused(batch), plain, strict=True):
        np.testing.assert_allclose(fast, expected, rtol=1e-10, atol=1e-14 * abs(w0))


@pytest.mark.parametrize(("n", "k"), [(25, 10), (93, 93), (93, 4), (10, 2)])
def test_estimates_equal_cross_val_score(n, k):
    model, batch = location(w0=0.7), make_batch(n, f"1/{k}", "kfold")
    _, y = data_of(model, batch)
    scoring = "neg_mean_squared_error"
    expected = [
        -cross_val_score(DummyRegressor(), r[:, None], r, cv=KFold(k), scoring=scoring).mean() for r in y
    ]
    np.testing.assert_allclose(model.fused(batch).estimate[0, 0], expected, rtol=1e-12)


def test_a_value_does_not_depend_on_its_batch_or_on_the_other_splittings():
    model, batch = location(0.2, candidates=["pruned", "full"]), make_batch(12, replications=range(70))
    whole = model.fused(batch)
    for s, splitting in enumerate(batch.splittings):
        alone = model.fused(replace(batch, replications=range(33, 34), splittings=(splitting,)))
        assert np.array_equal(alone.estimate[:, 0, 0], whole.estimate[:, s, 33])
        assert np.array_equal(alone.risk[:, 0, 0], whole.risk[:, s, 33])
