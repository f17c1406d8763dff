"""The question that a page opens on, and the words of its answer."""

import numpy as np
import pandas as pd
import pytest

import cvdist
from cvdist.viz.explorer.controls import controls
from cvdist.viz.view.questions import questions_of
from cvdist.viz.view.trends import trends
from cvdist.viz.view.winners import ranges
from tests.statistics.made_up import summary_of
from tests.support import study
from tests.viz.views import answer, dots, shown


@pytest.mark.parametrize(
    ("experiment", "questions"),
    [
        ("compare", ["estimation", "intervals"]),
        ("intervals", ["intervals", "estimation"]),
        ("mixed", ["estimation", "size"]),
        ("two", ["selection", "estimation"]),
        ("learners", ["learner", "selection", "estimation"]),
        ("nested", ["estimation", "selection"]),
        ("one scheme", ["size", "estimation"]),
    ],
)
def test_a_study_offers_the_questions_that_it_can_answer(kinds, experiment, questions):
    assert [question.key for question in questions_of(kinds, experiment)] == questions


def test_the_answer_is_the_known_optimum_and_says_how_sure_it_is(run, store):
    """At n = 4 hold-out's exact MSEs are 3.67, 2.75 and 5, and leave-one-out's is 1.30."""
    run(study(n=[4, 64], gamma="all", replications=40_000), store)
    summary = cvdist.summarize(store)
    found = answer(summary, "at.n=4")
    assert (found.headline, found.badge) == (
        "At n = 4: Leave-one-out gives the best estimate",
        "Clear winner",
    )
    assert "Hold-out, γ = 0.5 is worse by 1.4" in found.evidence[-1]
    flat = answer(summary, "at.n=64&by=-&at.scheme=holdout")
    assert flat.badge == "Others are tied" and flat.headline.endswith("of those shown")
    assert "cannot tell apart γ = 0.6" in flat.evidence[1]
    (trend,) = trends(summary, "mse", "e", {"n": 4})
    assert trend.startswith("As n goes from 4 to 64, the best γ of Hold-out goes from 0.5 to 0.")
    assert trend.endswith("That of K-fold is always 1/n.")


def test_few_replications_claim_neither_a_winner_nor_a_trend(run, store):
    run(study(n=[40, 42], gamma=[0.6, 0.65, 0.7], schemes=["holdout"], replications=30), store)
    display = shown(cvdist.summarize(store))
    assert display.answers()[""].badge == "Others are tied"
    assert display.trends()[0].endswith("does not move beyond the noise.")


def test_a_ratio_that_only_one_size_tried_makes_no_trend(run, store):
    for n, gamma in ([[20, 40], [0.25, 0.5]], [[40], [0.1]]):
        run(study(n=n, gamma=gamma, schemes=["kfold"], replications=20_000), store)
    summary = cvdist.summarize(store)
    assert summary.optimum("mse").query("best")["gamma"].tolist() == [0.25, 0.1]
    assert shown(summary).trends()[0].endswith("the ratios that were tried change with n.")


def test_neither_rounding_nor_equal_results_make_a_finding(run, store):
    given = {"schemes": ["holdout"], "candidates": ["pruned", "full"], "params": {"w0": 0}}
    run(study(n=[12, 25], gamma=[0.5, 0.9], replications=2000, **given), store)
    summary = cvdist.summarize(store)
    assert summary.optimum("p_correct").query("best")["gamma_effective"].tolist() == [11 / 12, 23 / 25]
    assert trends(summary, "p_correct", "e", {"n": 12})[0].endswith("stays at 0.9.")
    same = summary_of({"estimate": np.tile(np.random.default_rng(0).random(100), (2, 1)), "risk": 1.0})
    assert answer(same).badge == "No difference"


def test_a_jump_of_the_best_ratio_is_located_and_each_scheme_has_a_panel(run, store):
    """Hold-out's optimum jumps from its largest ratio to its smallest near w0 √n = 1 (Larsen and Goutte)."""
    sweep = {"w0": [step / 50 for step in range(16)]}
    run(study(n=25, gamma="all", candidates=["pruned", "full"], sweep=sweep, replications=3000), store)
    display = shown(cvdist.summarize(store), "plot=optima")
    assert [scene.title for scene in display.drawing.scenes] == ["Hold-out, n = 25", "K-fold, n = 25"]
    where = display.trends()[0].partition("jumps from 0.96 to ")[2].partition(". That")[0]
    low, high = map(float, where.partition("between w0 = ")[2].split(" and "))
    assert 0.14 <= low < 0.2 <= high <= 0.26
    bars = [line for line in display.drawing.scenes[0].lines if np.isnan(line.y).any()]
    assert max(line.alpha * line.width for line in bars) <= 0.3


def test_a_chance_is_best_where_it_is_highest(summary):
    found = answer(summary, "experiment=select&statistic=p_correct&at.w0=0")
    highest = summary.table.query("experiment == 'select' and w0 == 0")["p_correct"].max()
    assert f": {highest:.4f}" in found.evidence[0]


def test_dominated_and_failed_cells_are_mentioned(summary):
    address = "experiment=wild&statistic=mse&at.kind="
    assert "a few replications carry" in str(answer(summary, address + "outlier").cautions)
    assert "failed" in str(answer(summary, address + "nan").cautions)


def test_a_set_with_two_valleys_is_not_told_as_one_range():
    curve = pd.DataFrame({"gamma_effective": [0.1, 0.2, 0.3, 0.5, 0.9], "tied": np.arange(5) != 3})
    assert ranges(curve, "tied") == "0.1 to 0.3 and 0.9"


def test_each_experiment_has_a_verdict_of_its_own_and_no_difference_from_another(kinds):
    display = shown(kinds, "experiment=compare&with=intervals&plot=methods")
    assert list(display.answers()) == ["compare", "intervals"]
    assert display.answers()["compare"] == answer(kinds, "experiment=compare")
    assert not any("Difference" in scene.title for scene in display.drawing.scenes)


@pytest.mark.parametrize(
    ("address", "reason"),
    [
        ("experiment=mixed&plot=methods&y=n&at.gamma=0.25", "differ in n"),
        ("experiment=compare&statistic=estimate", "flattering"),
        ("experiment=two&statistic=p_selected_0", "neither better nor worse"),
        ("experiment=learners&question=estimation&plot=methods&y=candidates", "for each learner"),
    ],
)
def test_what_is_not_comparable_has_no_winner(kinds, address, reason):
    found = answer(kinds, address)
    assert found.badge == "Not ranked" and reason in found.evidence[-1]


def test_a_learners_rivals_are_the_other_learners(kinds):
    for plot in ("ranking", "curves", "boxes"):
        found = answer(kinds, f"experiment=learners&plot={plot}")
        assert found.badge == "Clear winner" and found.headline.endswith("“low” is best")
        assert [text.split()[0] for text in found.evidence[1:]] == ["“medium”", "“high”"]


def test_coverage_is_held_against_its_level_in_every_plot(kinds):
    for plot in ("coverage", "curves", "methods"):
        display = shown(kinds, f"experiment=intervals&question=intervals&statistic=coverage&plot={plot}")
        assert display.answers()[""].badge == "Falls short"
        assert not any(scene.symbols for scene in display.drawing.scenes)


def test_the_table_of_biases_agrees_with_the_verdict():
    noise = np.random.default_rng(2).standard_normal(3200) * 0.29
    estimate = 1 + noise - noise.mean() + np.array([[-0.0002], [-0.0079]])
    display = shown(summary_of({"estimate": estimate, "risk": 1.0}), "statistic=bias&plot=methods")
    (gaps,) = [dots(scene) for scene in display.drawing.scenes if scene.title.startswith("Farther from 0")]
    assert display.answers()[""].badge == "Others are tied"
    assert 0 < gaps["value"].iloc[1] < 2 * gaps["se"].iloc[1]


def test_a_study_that_selects_says_so_and_can_be_judged_by_the_rmse(kinds):
    assert answer(kinds, "experiment=two").headline.endswith("selects best")
    judge_by = controls(shown(kinds, "experiment=two&question=estimation")).subject[1]
    assert judge_by.options[judge_by.value] == "RMSE of the estimate"


def test_one_scheme_is_described_and_not_left_undecided(kinds):
    cell = kinds.table.query("experiment == 'one scheme' and n == 16").iloc[0]
    found = answer(kinds, "experiment=one scheme&question=estimation")
    assert not found.badge and f"by 4-fold is {cell['rmse']:.3f}" in found.headline
    assert f"bias is {cell['bias']:.3f}" in found.evidence[0]


def test_a_learning_curve_says_where_it_passes_the_goal(kinds):
    """The mean of n standard normal rows has the true error 1 + 1/n."""
    display = shown(kinds, "experiment=one scheme&statistic=risk_refit&goal=1.09")
    (scene,) = display.drawing.scenes
    found = display.answers()[""]
    assert found.headline.startswith("As n grows from 8 to 32, the true mean squared error falls")
    assert found.evidence[-1] == "It passes the goal 1.09 between n = 8 and 16."
    assert scene.lines[scene.legend["Goal, 1.09"]].y.tolist() == [1.09, 1.09]


def test_selection_with_swept_learners_names_each_ones_candidates(kinds):
    display = shown(kinds, "experiment=learners&plot=selection")
    assert not display.problem
    assert {"pruned", "full"} < set(display.drawing.scenes[0].legend)
    assert (
        "Chance of selecting “full”"
        in controls(shown(kinds, "experiment=learners&question=selection")).subject[1].options.values()
    )


def test_an_experiment_without_intervals_is_said_to_have_none(kinds):
    assert shown(kinds, "experiment=intervals&with=two").gaps() == [
        "two is not in the plot: it has no intervals."
    ]


def test_coverage_explains_its_intervals_and_has_a_tick_at_the_level(kinds):
    display = shown(kinds, "experiment=intervals")
    assert "0.95" in dict(display.drawing.scenes[0].x.ticks).values()
    assert "over the losses of the tested rows" in display.caption()
    assert "normal interval" in display.table()["Method"][0]
