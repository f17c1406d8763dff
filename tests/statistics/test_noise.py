"""A sampled truth gives the statistics of the exact one, or none and the reason."""

import numpy as np
import pytest

from cvdist.statistics.stopping import judge
from cvdist.study.schema import Until
from tests.statistics.made_up import part_of, summary_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

INTERVALS = ["coverage", "coverage_risk", "miss_above", "miss_below"]


def exact_and_sampled(shape, noise=0.1, gap_noise=0.05, seed=0):
    """Outcomes with an exact truth, and the same with noise whose size differs between replications."""
    rng = np.random.default_rng(seed)
    refit = 1 + 0.02 * rng.chisquare(6, shape)
    risk = refit + 0.05 * rng.random(shape)
    estimate = 0.5 + 0.5 * risk + rng.normal(0, 0.1, shape)
    exact = {"estimate": estimate, "risk": risk, "risk_refit": refit}
    exact |= {"lower": estimate - 0.2, "upper": estimate + 0.2}
    scale = rng.uniform(0.5, 1.5, shape)
    error, gap_error = rng.standard_normal((2, *np.shape(refit))) * np.sqrt(scale)
    return exact, exact | {
        "risk": risk + noise * error,
        "risk_refit": refit + noise * error,
        "risk_variance": noise**2 * scale,
        "risk_gap": refit - 0.7 + gap_noise * gap_error,
        "risk_gap_variance": gap_noise**2 * scale,
    }


@pytest.mark.parametrize("name", ["mse_refit", "mse_variance", "mse_bias", "mse_cross", "correlation"])
def test_the_errors_hold_the_value_of_an_exact_truth(name):
    right = part_of(exact_and_sampled(1_000_000, seed=1)[0]).values(name).value
    value, se, *_ = part_of(exact_and_sampled((400, 2000))[1]).by_formula(name)
    assert value.mean() == pytest.approx(right[0], abs=4 * se.mean() * np.sqrt(1 / 400 + 1 / 500))
    assert value.std() == pytest.approx(se.mean(), rel=4 / np.sqrt(800))


@pytest.mark.parametrize("name", ["mse_refit", "correlation"])
def test_differences_and_optima_do_not_see_the_noise(name):
    exact, sampled = exact_and_sampled(20_000)
    exact |= {"risk_gap": exact["risk_refit"], "risk_variance": 0, "risk_gap_variance": 0}
    both = {key: np.stack(np.broadcast_arrays(sampled[key], exact[key])) for key in sampled}
    summary = summary_of(both)
    difference, se = summary.difference(name, 0, 1)
    assert abs(difference) < 2 * se < 0.05 * summary.table[name][1]
    assert summary.optimum(name)["tied"].all()


@pytest.mark.parametrize(("noise", "is_given"), [(0.01, True), (0.2, False)])
def test_the_terms_of_a_holdout_are_given_only_where_the_splits_own_noise_cannot_matter(noise, is_given):
    summary = summary_of(exact_and_sampled(2000, noise=noise)[1])
    for name in ("mse_variance", "mse_bias", "mse_cross"):
        assert summary.table[name].notna()[0] == is_given
    assert summary.table["mse_refit"].notna()[0]


def test_coverage_is_given_only_where_the_noise_is_slight(caplog):
    exact, slight = exact_and_sampled(5000, noise=0.012)
    right, table = (summary_of(each).table for each in (exact, slight))
    for name in INTERVALS:
        assert table[name][0] == pytest.approx(right[name][0], abs=2 * right[f"{name}_se"][0])
    summary = summary_of(exact_and_sampled(5000, noise=0.04)[1])
    assert summary.table[[*INTERVALS, "coverage_se"]].isna().all(axis=None)
    assert summary.table["width"][0] == pytest.approx(0.4)
    assert not summary.optimum("coverage")["best"].any()
    assert "no value of “Coverage”, because" in summary.text(statistic=["coverage", "width"])
    assert "Raise risk_rows" not in summary.text("csv")
    assert "Raise risk_rows" in caplog.text
    assert "Add one" not in caplog.text


def test_a_rule_on_a_withheld_statistic_says_why_it_cannot_be_met():
    part = part_of(exact_and_sampled(1000)[1])
    assert "Raise risk_rows" in judge(part, Until(statistic="coverage", se=0.1), 0.95).obstacle


def test_a_correlation_that_is_lost_in_noise_is_empty_and_stops_no_run():
    sampled = exact_and_sampled(1000, gap_noise=1.0)[1]
    summary = summary_of(sampled)
    assert summary.table[["correlation", "correlation_se"]].isna().all(axis=None)
    assert "Raise replications" in summary.why_empty("correlation")[0]
    outlook = judge(part_of(sampled), Until(statistic="correlation", se=0.5), 0.95)
    assert not (outlook.is_met or outlook.obstacle)


def test_noise_of_unknown_size_leaves_only_the_statistics_of_the_final_fit():
    row = summary_of(exact_and_sampled(100)[0], has_unknown_noise=True).table.iloc[0]
    assert row[["coverage_risk", "mse_variance", "mse_bias", "mse_cross"]].isna().all()
    assert row[["coverage", "mse_refit", "risk", "mse", "correlation"]].notna().all()


def drawn_from_a_table(rng, rows, n, count):
    """Leave-one-out of a mean, on samples of one table of normal rows."""
    y = rng.standard_normal(rows)
    sample = y[np.array([rng.choice(rows, n, replace=False) for _ in range(count)])]
    fit = sample.mean(axis=1, keepdims=True)
    powers = [((y**k).sum() - (sample**k).sum(axis=1, keepdims=True)) / (rows - n) for k in range(5)]
    risk = powers[2] - 2 * fit * powers[1] + fit**2
    fourth = sum(c * powers[k] * (-fit) ** (4 - k) for k, c in enumerate([1, 4, 6, 4, 1]))
    estimate = sample.var(axis=1) * (n / (n - 1)) ** 2
    outputs = {"estimate": estimate, "risk": risk.T, "risk_variance": (fourth - risk**2).T / (rows - n - 1)}
    return outputs | {"lower": estimate - 0.5, "upper": estimate + 0.5}


def test_tables_give_the_spread_and_the_miss_of_their_population():
    rng, n = np.random.default_rng(0), 20
    tables = [drawn_from_a_table(rng, 200, n, 64) for _ in range(1000)]
    outputs = {key: np.vstack([each[key] for each in tables]) for key in tables[0]}
    part = part_of(
        outputs, "permutation", n=2000, source_rows=20_000
    )  # the same share, with room for the cells
    variance = 2 * (n / (n - 1)) ** 2 / (n - 1)
    miss = variance + 2 / n**2 + (1 / (n - 1) - 1 / n) ** 2
    for found, right in ((part.values("sd").value ** 2, variance), (part.values("mse_refit").value, miss)):
        assert found.mean() == pytest.approx(right, abs=4 * found.std() / np.sqrt(1000))
        assert 4 * found.std() / np.sqrt(1000) < 0.06 * right  # uncorrected, each is 10% off


@pytest.mark.parametrize(
    ("rows", "empty"),
    [
        (60, {"sd", "mse_variance", "correlation", "coverage"}),
        (300, {"correlation", "coverage"}),
        (50_000, set()),
    ],
)
def test_a_table_gives_only_what_its_size_allows(rows, empty):
    outputs = drawn_from_a_table(np.random.default_rng(0), rows, 20, 2000)
    summary = summary_of(outputs, scheme="kfold", n=20, source_rows=rows)
    for name in ("sd", "mse_variance", "correlation", "coverage", "mse_refit", "bias"):
        assert np.isnan(summary.table[name][0]) == (name in empty), name
        assert ("larger table" in (summary.why_empty(name)[0] or "")) == (name in empty)
    if not empty:  # the mean and the variance of normal rows are independent
        assert abs(summary.table["correlation"][0]) < 3 * summary.table["correlation_se"][0]
