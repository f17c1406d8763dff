import numpy as np
import pytest

import cvdist
from tests.statistics.made_up import summary_of
from tests.support import study

TRIALS = 400


def verdict_of(outputs, statistic, **options):
    summary = summary_of(outputs, **options)
    return summary.verdict(statistic, summary.table.index)


def equal_methods(rng, methods, statistic):
    """Methods that share some noise. Their biases are as large, but of both signs."""
    noise = rng.standard_normal(320) + 0.3 * rng.standard_normal((methods, 320))
    offsets = 0.02 * (-1) ** np.arange(methods)[:, None] if statistic == "bias" else 0
    return {"estimate": 1 + offsets + noise, "risk": 1.0}


@pytest.mark.parametrize(("methods", "statistic"), [(2, "mse_refit"), (6, "mse_refit"), (2, "bias")])
def test_among_equal_methods_a_clear_winner_comes_at_most_1_time_in_20(methods, statistic):
    rng = np.random.default_rng(0)
    grades = [verdict_of(equal_methods(rng, methods, statistic), statistic).grade for _ in range(TRIALS)]
    share = grades.count("clear") / TRIALS
    three_errors = 3 * np.sqrt(0.05 * 0.95 / TRIALS)
    assert set(grades) <= {"clear", "tied"}
    assert share < 0.05 + three_errors
    if (methods, statistic) == (2, "mse_refit"):
        assert share > 0.05 - three_errors


def test_a_real_lead_is_clear_and_has_the_paired_difference():
    rng = np.random.default_rng(1)
    risk = 1 + rng.random(3200) + np.array([[0.02], [0.0], [0.01]]) + 0.03 * rng.standard_normal((3, 3200))
    verdict = verdict_of({"estimate": risk}, "risk")
    assert (verdict.grade, verdict.best, [rival.row for rival in verdict.rivals]) == ("clear", 1, [2, 0])
    assert verdict.rivals[0].behind == pytest.approx((risk[2] - risk[1]).mean())
    assert verdict.rivals[0].se == pytest.approx((risk[2] - risk[1]).std() / 3200**0.5, rel=0.4)


def test_two_biases_of_unknown_sign_are_tied_however_sure_their_difference_is():
    noise = np.random.default_rng(2).standard_normal(3200) * 0.29
    estimate = 1 + noise - noise.mean() + np.array([[-0.0002], [-0.0079]])
    summary = summary_of({"estimate": estimate, "risk": 1.0})
    difference, se = summary.difference("bias", 0, 1)
    assert difference > 10 * se
    assert summary.verdict("bias", [0, 1]).grade == "tied"
    assert summary.optimum("bias")["tied"].all()
    assert verdict_of({"estimate": estimate - 0.05, "risk": 1.0}, "bias").grade == "clear"


def test_equal_results_and_a_handful_of_replications_give_no_winner():
    risk = np.random.default_rng(3).random(100)
    assert verdict_of({"estimate": [risk, risk]}, "risk").grade == "same"
    assert verdict_of({"estimate": [risk, risk, risk + 1]}, "risk").grade == "clear"
    assert verdict_of({"estimate": [risk[:5], risk[:5] + 1]}, "risk").grade == "undecided"
    assert verdict_of({"estimate": risk}, "risk").grade == "alone"


@pytest.fixture(scope="module")
def summary(run, tmp_path_factory):
    learners = {"small": ["pruned"], "both": ["pruned", "full"]}
    first = study(n=[8, 12], gamma=0.25, sweep={"candidates": learners, "sigma": [1, 2]})["experiments"]["e"]
    store = tmp_path_factory.mktemp("verdict") / "store"
    run({"experiments": {"e": first, "f": first}}, store)
    return cvdist.summarize(store)


@pytest.mark.parametrize(
    ("free", "statistic", "reason"),
    [
        ("experiment", "risk_refit", "different experiments"),
        ("n", "risk_refit", "differ in n"),
        ("sigma", "risk_refit", "differ in sigma"),
        ("scheme", "estimate", "flattering"),
        ("candidates", "p_selected_0", "neither better nor worse"),
        ("candidates", "mse_refit", "another thing for each learner"),
        ("candidates", "risk_refit", None),
        ("scheme", "mse_refit", None),
    ],
)
def test_only_what_is_comparable_is_ranked(summary, free, statistic, reason):
    point = {"experiment": "e", "n": 8, "sigma": 1, "scheme": "kfold", "candidates": "small"}
    del point[free]
    rows = summary.table.index[(summary.table[list(point)] == list(point.values())).all(axis=1)]
    verdict = summary.verdict(statistic, rows)
    assert len(rows) == 2
    if reason:
        assert (verdict.grade, verdict.best) == ("unranked", None)
        assert reason in verdict.reason
    else:
        assert verdict.best == summary.table[statistic][rows].idxmin()
