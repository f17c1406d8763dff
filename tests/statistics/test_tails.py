"""Heavy tails are recognized at any count, and ordinary ones are left alone."""

import numpy as np
import pytest

import cvdist
from tests.statistics.made_up import part_of, summary_of
from tests.support import study

RUNS = 400


@pytest.mark.parametrize(("count", "power"), [(100, 0.25), (300, 0.9), (999, 0.97), (5000, 0.97)])
def test_a_mean_without_an_expectation_is_recognized(count, power):
    rng = np.random.default_rng(0)
    ratio = 1 + rng.chisquare(3, (RUNS, count)) / rng.chisquare(2, (RUNS, count))  # P(X > x) ∝ 1/x
    part = part_of({"estimate": ratio, "risk": 1.0})
    for name in ("estimate", "mse", "mse_refit", "sd", "bias"):
        assert part.values(name).dominated.mean() > power, name


@pytest.mark.parametrize("count", [2, 5, 10, 30, 100, 300, 999])
@pytest.mark.parametrize("tested", [1, 5])
def test_ordinary_small_runs_are_not_taken_for_heavy(count, tested):
    rng = np.random.default_rng(1)
    risk = 1 + rng.chisquare(1, (RUNS, count)) / 15
    part = part_of({"estimate": risk * rng.chisquare(tested, risk.shape) / tested, "risk": risk})
    for name in ("estimate", "risk", "bias"):
        assert part.values(name).dominated.mean() <= 0.01, name
    for name in ("mse", "mse_refit", "sd"):  # of one squared residual, these are fourth powers
        assert part.values(name).dominated.mean() <= (0.15 if tested == 1 else 0.01), name


def test_rare_events_of_one_size_are_no_heavy_tail():
    events = np.random.default_rng(2).random((RUNS, 500)) < 0.04
    assert not part_of({"estimate": 1e-4 + events}).values("estimate").dominated.any()


def test_a_heavy_tail_is_printed_without_an_error():
    values = np.ones((2, 200)) + np.random.default_rng(3).random(200)
    values[1, 7] = 1e6
    summary = summary_of({"estimate": values})
    light, heavy, note = summary.text(statistic="estimate").splitlines()[2:5]
    assert "±" in light
    assert "[5000]" in heavy
    assert "±" not in heavy
    assert "may be infinite" in note
    assert summary.replications_needed("estimate", 0.1).isna().tolist() == [False, True]


def test_least_squares_on_too_few_rows_is_recognized_under_a_thousand_replications(run, store):
    run(study(model="linear", n=[20], schemes=["holdout"], gamma=[0.2, 0.8], replications=999), store)
    summary = cvdist.summarize(store)
    assert summary.dominated("risk").tolist() == summary.dominated("estimate").tolist() == [False, True]


def test_a_cell_that_mostly_fails_shows_no_value_in_a_table():
    values = np.arange(200.0).reshape(2, 100)
    values[1, 3:] = np.nan
    text = summary_of({"estimate": values}).text(statistic="estimate")
    assert "49.5 ± 2.9" in text
    assert "101" not in text
    assert "(a) Most replications are left out" in text
    assert "3 replications" in summary_of({"estimate": values}).text(versus=("gamma", 0.001))
    assert " 100\n" in summary_of({"estimate": values}).text(versus=("gamma", 0.001), statistic="estimate")


def test_a_rare_separation_is_a_share_and_no_heavy_tail():
    separated = np.array([np.arange(200) == 7, np.zeros(200), np.full(200, 2.25)])
    part = part_of({"estimate": np.ones((3, 200)), "separated": separated}, records=["separated"])
    values = part.values("separated")
    assert values.value == pytest.approx([0.005, 0, 2.25])
    assert values.se == pytest.approx([0.005, 1.5 / 200, 0])
    assert not values.dominated.any()
