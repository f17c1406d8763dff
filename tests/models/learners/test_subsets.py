import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cvdist.models.ar import Autoregressive
from cvdist.models.learners import subsets
from cvdist.models.linear import Linear
from cvdist.models.location import Location
from tests.models.learners.rig import (
    assert_each_fit_stands_alone,
    assert_equals_plain_fits,
    batch_of,
    some_sets,
)
from tests.models.test_ridge import COLUMNS, Regression

MODELS = {
    "location": lambda: Location(0.3, 2.0, ["pruned", "full"]),
    "location far from 0": lambda: Location(1e6),
    "ar": lambda: Autoregressive(candidates=[0, 3, 10, 12]),
    "ar without a penalty": lambda: Autoregressive([-1.2, 0.5], kappa=0, candidates=[1, 2, 5]),
    "linear": lambda: Linear([1, 0, -2], intercept=3, correlation=0.6, candidates=["subsets"]),
    "grouped": lambda: Linear([1] * 11, kappa=0.5, group_size=3, group_share=0.5, candidates=[4, 11]),
}


class Columns(Regression):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.risk = self.quadratic._replace(root=self.quadratic.square_root()).risk

    def compiled_fitter(self, batch):
        return subsets.SubsetFitter(*batch.sample(self), self.candidates, self.kappa, self.quadratic)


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
    model, batch = Columns([(), (4, 1), (0, 1, 2), range(6)], kappa, columns), batch_of(n)
    assert_equals_plain_fits(model, batch, some_sets(batch), 1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_a_fit_depends_on_no_other(name):
    assert_each_fit_stands_alone(MODELS[name](), batch := batch_of(24), some_sets(batch))


def test_targets_may_come_from_other_rows():
    sets = some_sets(batch := batch_of(30))
    assert_equals_plain_fits(MODELS["ar"](), batch, sets, 1e-6, targets=(sets[2] + 7) % 30)


def test_ordinary_designs_need_no_singular_values(monkeypatch):
    monkeypatch.delattr(subsets, "fit_stack")
    owners, design, test = some_sets(batch := batch_of(100), fewest=30)
    scored = Autoregressive().compiled_fitter(batch).score(owners, design, test[..., :0])
    assert scored.rows.shape == (1, 4, 4, 0)
    assert (scored.risk > 1).all()


@pytest.mark.parametrize(("owner", "row"), [(3, 0), (-1, 0), (0, 8)])
def test_rows_outside_the_batch_are_refused(owner, row):
    rows = np.array([[[row]]])
    with pytest.raises(IndexError, match="3 replications of 8 rows"):
        Location().compiled_fitter(batch_of(8)).score(np.array([owner]), rows, rows)
