"""A truth that is measured on rows gives the statistics of the exact one."""

import numpy as np
import pytest

import cvdist
from cvdist.truths.rows import FreshRows
from tests.models.rig import as_model, simulated
from tests.support import make_batch


class Mean:
    candidates = ("mean",)

    def sample(self, rng, n):
        return np.empty((n, 0)), rng.standard_normal(n)

    def fit(self, X, y, candidate, rng):
        return y.mean()

    def loss(self, fitted, X, y):
        return (y - fitted) ** 2


class FewRows(Mean):
    risk_rows = 300


class Exact(Mean):
    def risk(self, fitted):
        return 1 + fitted**2


def statistics_of(model, n, replications, run, store):
    keys = {
        "n": n,
        "replications": replications,
        "gamma": 0.5,
        "schemes": [{"scheme": "kfold", "interval": "rows"}],
    }
    run({"experiments": {"sampled": keys | {"model": model}, "exact": keys | {"model": Exact}}}, store)
    table = cvdist.summarize(store).table.set_index("experiment")
    return table.loc["sampled"], table.loc["exact"]


@pytest.mark.usefixtures("quick_trials")
def test_the_noise_of_few_rows_is_taken_off(run, store):
    sampled, exact = statistics_of(FewRows, 300, 600, run, store)  # which would double mse_refit
    for name in ("mse_refit", "bias"):
        assert abs(sampled[name] - exact[name]) < 4 * sampled[f"{name}_se"], name
    assert sampled["mse_refit_se"] < 0.2 * exact["mse_refit"]


@pytest.mark.usefixtures("quick_trials")
def test_the_default_rows_give_the_coverage_of_the_exact_truth(run, store):
    sampled, exact = statistics_of(Mean, 2000, 200, run, store)
    assert sampled["coverage"] == pytest.approx(exact["coverage"], abs=0.02)
    assert sampled["mse_refit"] == pytest.approx(exact["mse_refit"], rel=0.06)  # 4 errors of the difference
    assert sampled["correlation"] == pytest.approx(exact["correlation"], abs=0.05)


@pytest.mark.parametrize(("n", "rows"), [(10, 10_000), (150, 20_000), (10_000, 1_000_000)])
def test_the_rows_grow_with_n(n, rows):
    assert FreshRows(None, None).rows_at(n) == rows


def test_the_splits_share_the_rows_between_them():
    class Counting(Mean):
        risk_rows = 30_000

        def loss(self, fitted, X, y):
            seen.append(y)
            return super().loss(fitted, X, y)

    seen, model = [], as_model(Counting())
    model.references[0, 20] = None
    simulated(model, make_batch(20, 0.1, "kfold", range(1)))
    final, *shares = np.split(np.concatenate([y for y in seen if len(y) > 2]), [30_000])
    assert np.array_equal(final, *shares)
