import pandas as pd

import cvdist
from cvdist.viz.view import findings
from cvdist.viz.view.trends import trends
from tests.support import study


def test_the_answer_is_the_known_optimum_and_says_how_sure_it_is(run, store):
    """At N = 4 hold-out's exact MSEs are 3.67, 2.75 and 5, and leave-one-out's is 1.30."""
    run(study(n=[4, 64], gamma="all", replications=40_000), store)
    summary = cvdist.summarize(store)
    found = findings.answer(summary, "mse", "e", {"n": 4})
    assert found.grade == "clear"
    assert found.headline == "At N = 4, the best split is K-fold with γ = 0.25 (K = 4, leave-one-out)"
    assert "Hold-out at its best is worse by 1.4" in found.evidence[-1]
    flat = findings.answer(summary, "mse", "e", {"n": 64, "scheme": "holdout"})
    assert flat.grade == "tied"
    assert "cannot tell apart γ = 0.6" in flat.evidence[1]
    (trend,) = trends(summary, "mse", "e", {"n": 4})
    assert trend.startswith("As N goes from 4 to 64, the best γ of Hold-out goes from 0.5 to 0.")
    assert trend.endswith("That of K-fold is always 1/N.")


def test_few_replications_claim_neither_a_winner_nor_a_trend(run, store):
    run(study(n=[40, 42], gamma=[0.6, 0.65, 0.7], schemes=["holdout"], replications=30), store)
    summary = cvdist.summarize(store)
    assert findings.answer(summary, "mse", "e", {"n": 40}).grade == "tied"
    assert trends(summary, "mse", "e", {"n": 40})[0].endswith("does not move beyond the noise.")


def test_a_ratio_that_only_one_size_tried_makes_no_trend(tab, run, store):
    for n, gamma in ([[20, 40], [0.25, 0.5]], [[40], [0.1]]):
        run(study(n=n, gamma=gamma, schemes=["kfold"], replications=20_000), store)
    summary = cvdist.summarize(store)
    assert summary.optimum("mse").query("best")["gamma"].tolist() == [0.25, 0.1]
    with cvdist.explore(store, port=0) as explorer:
        tab.page.goto(explorer.url)
        assert "goes from 0.25" not in tab.see("the ratios that were tried change with N")
        tab.page.goto("about:blank")


def test_neither_rounding_nor_equal_results_make_a_finding(run, store):
    given = {
        "gamma": [0.5, 0.9],
        "schemes": ["holdout"],
        "candidates": ["pruned", "full"],
        "params": {"w0": 0},
    }
    sizes, halves = study(n=[12, 25], replications=2000, **given), study(gamma=0.5)
    run({"experiments": sizes["experiments"] | {"f": halves["experiments"]["e"]}}, store)
    summary = cvdist.summarize(store)
    assert summary.optimum("p_correct").query("best")["gamma_effective"].tolist() == [11 / 12, 23 / 25]
    assert trends(summary, "p_correct", "e", {"n": 12})[0].endswith("stays at 0.9.")
    assert findings.answer(summary, "risk_refit", "f", {}).headline.endswith("gives the same result")


def test_a_chance_is_best_where_it_is_highest(summary):
    found = findings.answer(summary, "p_correct", "select", {"w0": 0.0})
    highest = summary.table.query("experiment == 'select' and w0 == 0")["p_correct"].max()
    assert f": {highest:.4f}" in found.evidence[0]


def test_dominated_and_failed_cells_are_mentioned(summary):
    assert "Dominated" in str(findings.answer(summary, "mse", "wild", {"kind": "outlier"}).cautions)
    assert "failed" in str(findings.answer(summary, "mse", "wild", {"kind": "nan"}).cautions)


def test_a_set_with_two_valleys_is_not_told_as_one_range():
    curve = pd.DataFrame(
        {"gamma_effective": [0.1, 0.2, 0.3, 0.5, 0.9], "tied": [True, True, True, False, True]}
    )
    assert findings.ranges(curve, "tied") == "0.1 to 0.3 and 0.9"
