import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cvdist.learners.compiled import subsets
from cvdist.learners.subsets import Subset
from cvdist.metrics.errors import SquaredError
from cvdist.task import REGRESSION
from tests.models.learners.rig import (
    assert_each_fit_stands_alone,
    assert_equals_plain_fits,
    predicted,
    some_sets,
)
from tests.models.rig import (
    ar,
    as_model,
    batch_of,
    linear,
    location,
)
from tests.models.test_ridge import COLUMNS, Regression

MODELS = {
    "location": lambda: location(0.3, 2.0, ["pruned", "full"]),
    "location far from 0": lambda: location(1e6),
    "ar": lambda: ar(candidates=[0, 3, 10, 12]),
    "ar without a penalty": lambda: ar([-1.2, 0.5], kappa=0, candidates=[1, 2, 5]),
    "linear": lambda: linear([1, 0, -2], intercept=3, correlation=0.6, candidates=["subsets"]),
    "grouped": lambda: linear([1] * 11, kappa=0.5, group_size=3, group_share=0.5, candidates=[4, 11]),
}


def columns_model(subsets, kappa, columns):
    regression = Regression(subsets, kappa, columns)
    model = as_model(regression)
    model.learners = [Subset(str(each), each, kappa=kappa) for each in subsets]
    model.loss = SquaredError(REGRESSION)
    model.metrics = [model.loss]
    model.truths = model.source.truths(50)
    return model


@pytest.mark.parametrize("name", MODELS)
@given(n=st.integers(2, 60), seed=st.integers(0, 2**32), shuffle=st.booleans())
def test_any_rows_give_the_plain_fit(name, n, seed, shuffle):
    batch = batch_of(n, 2, seed, shuffle)
    assert_equals_plain_fits(
        MODELS[name](), batch, some_sets(batch, seed), 1e-6 if name.startswith("ar") else 1e-8
    )


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("kappa", [0.0, 0.5])
@pytest.mark.parametrize("n", [4, 9, 40])
def test_deficient_designs_give_the_shortest_solution(columns, kappa, n):
    model, batch = columns_model([(), (4, 1), (0, 1, 2), range(6)], kappa, columns), batch_of(n)
    assert_equals_plain_fits(model, batch, some_sets(batch), 1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_a_fit_depends_on_no_other(name):
    assert_each_fit_stands_alone(MODELS[name](), batch := batch_of(24), some_sets(batch))


def test_ordinary_designs_need_no_singular_values(monkeypatch):
    monkeypatch.delattr(subsets, "fit_by_singular_values")
    owners, design, test = some_sets(batch := batch_of(100), fewest=30)
    found = predicted(ar(), batch, (owners, design, test[..., :0]), uses_kernels=True)
    assert found.predictions.shape == (1, 1, 4, 4, 0)
    assert (found.risks > 1).all()


@pytest.mark.parametrize(("owner", "row"), [(3, 0), (-1, 0), (0, 8)])
def test_rows_outside_the_batch_are_refused(owner, row):
    rows = np.array([[[row]]])
    with pytest.raises(IndexError, match="3 replications of 8 rows"):
        predicted(location(), batch_of(8), (np.array([owner]), rows, rows), uses_kernels=True)
