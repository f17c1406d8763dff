"""Cells that lack different replications are compared on those that both have."""

import shutil

import numpy as np
import pytest

import cvdist
from cvdist.statistics.stopping import judge
from cvdist.study.schema import Until
from tests.statistics.made_up import part_of, summary_of
from tests.support import study
from tests.viz.views import answer

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

FRAGILE = """
import numpy as np

class Fragile:
    candidates = ["mean"]

    def __init__(self, shrink=1.0):
        self.shrink = shrink

    def sample(self, rng, n):
        return np.zeros((n, 1)), rng.standard_normal(n)

    def fit(self, X, y, candidate, rng):
        if len(y) < 8 and abs(y.mean()) > 0.5:
            raise ValueError("too far off")
        return self.shrink * y.mean()

    def loss(self, fitted, X, y):
        return (y - fitted) ** 2

    def risk(self, fitted):
        return 1 + fitted**2

    def record(self, fitted):
        return {"positive": fitted if fitted > 0.1 * self.shrink**2 else np.nan}
"""


def flattered(count=3200, share=0.2):
    """Two cells. The second is always worse, but seems better, since it fails where it is hard."""
    rng = np.random.default_rng(0)
    shared = 2 + rng.random(count)
    values = np.stack([shared, shared + 0.06 + rng.normal(0, 0.01, count)])
    values[1, shared > 3 - share] = np.nan
    return values


def test_a_difference_is_that_of_the_shared_replications():
    values = flattered()
    values[0, ::11] = np.nan
    differences = (values[1] - values[0])[~np.isnan(values).any(axis=0)]
    summary = summary_of({"estimate": values})
    (row,) = summary.versus("gamma", 0.001).to_dict("records")
    assert row["replications"] == summary.compare("risk", 1, 0).replications == len(differences)
    assert row["risk"] == pytest.approx(differences.mean(), rel=1e-9)
    assert row["risk_se"] == pytest.approx(differences.std() / np.sqrt(len(differences)), rel=4 / np.sqrt(62))
    assert row["sd"] == pytest.approx(
        np.diff(values[:, ~np.isnan(values).any(axis=0)].std(axis=1, ddof=1))[0]
    )


def test_a_cell_wins_no_optimum_by_failing_where_it_is_hard():
    summary = summary_of({"estimate": flattered()})
    assert summary.table["risk"].idxmin() == 1
    assert summary.optimum("risk")[["best", "tied", "near"]].to_numpy().T.tolist() == [[1, 0], [1, 0], [1, 1]]
    verdict = answer(summary, "statistic=mse")
    assert "γ = 0.001" in verdict.headline
    assert "replications that both have" in " ".join(verdict.evidence)


def test_a_rule_for_an_optimum_is_judged_on_the_shared_replications():
    shared = 1 + np.random.default_rng(0).chisquare(1, 1000)
    values = np.stack([shared, np.where(np.arange(1000) % 3, shared, np.nan)])
    rule = Until(optimum="risk")
    assert judge(part_of({"estimate": values}), rule, 0.95).factor == 0
    assert 'keep = "replications"' in judge(part_of({"estimate": values}, keep=False), rule, 0.95).obstacle


def test_sums_alone_give_no_comparison_and_the_reason():
    summary = summary_of({"estimate": flattered()}, keep=False)
    assert np.isnan(summary.difference("risk", 1, 0)).all()
    optimum = summary.optimum("risk")
    assert not optimum["best"].any()
    assert optimum["tied"].isna().all()
    for options in ({"versus": ("gamma", 0.001)}, {"optimum": "risk"}):
        assert 'keep = "replications"' in summary.text(**options)
    assert 'keep = "replications"' in answer(summary, "statistic=mse").evidence[0]


def test_sums_alone_compare_the_groups_without_a_failure():
    values = flattered(share=0.002)
    is_whole = np.tile(~np.isnan(values[1]).reshape(-1, 32).any(axis=0), 100)
    found = summary_of({"estimate": values}, keep=False).compare("risk", 1, 0)
    assert 1600 <= found.replications == is_whole.sum() < 3200
    assert found.value == pytest.approx((values[1] - values[0])[is_whole].mean())


def test_sums_alone_compare_cells_that_fail_together():
    values = flattered()
    values[0, np.isnan(values[1])] = np.nan
    found = summary_of({"estimate": values, "risk_refit": values[0]}, keep=False).compare("risk", 1, 0)
    assert found.value == pytest.approx(np.nanmean(values[1] - values[0]))
    assert found.replications == np.isfinite(values[0]).sum()


@pytest.fixture
def fragile(run, store, tmp_path, quick_trials):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    keys = {"model": f"{tmp_path}/fragile.py:Fragile", "schemes": ["holdout"], "gamma": [0.25, 0.5]}
    asked = study(**keys, sweep={"shrink": [1.0, 0.5]}, replications=200, block_size=64)
    asked["experiments"]["other"] = study(**keys, replications=150, block_size=100)["experiments"]["e"]
    run(asked, store)
    return store


def test_a_store_is_read_back_across_blocks_series_and_experiments(fragile, tmp_path):
    summary, tree = cvdist.summarize(fragile), cvdist.open(fragile)
    cube, other = (tree[name].to_dataset().compute(scheduler="sync").squeeze() for name in ("e", "other"))
    rows = summary.versus("gamma", 0.25).query("experiment == 'e'").set_index("shrink")
    less = (cube.sel(gamma=0.5) - cube.sel(gamma=0.25)).sel(shrink=1.0)
    assert 0 < rows["replications"][1.0] == less["estimate"].count() < summary.table["replications"].max()
    assert rows["estimate"][1.0] == pytest.approx(float(less["estimate"].mean()))
    assert (rows["risk_refit"] == 0).all()

    less = (cube.sel(shrink=0.5) - cube.sel(shrink=1.0)).sel(gamma=0.5)
    row = summary.versus("shrink", 1).set_index("gamma").loc[0.5]
    assert less["positive"].count() < less["estimate"].count()
    assert row["positive"] == pytest.approx(float(less["positive"].mean()))

    first = summary.table.query("shrink == 0.5 and gamma == 0.5").index[0]
    second = summary.table.query("experiment == 'other' and gamma == 0.25").index[0]
    less = cube["risk"].sel(shrink=0.5, gamma=0.5)[:150] - other["risk"].sel(gamma=0.25)
    found = summary.compare("risk", first, second)
    assert (found.value, found.replications) == pytest.approx((float(less.mean()), int(less.count())))

    shutil.rmtree(fragile / "e" / "risk")
    assert "cannot be read" in cvdist.summarize(fragile).compare("risk", first, second).reason
