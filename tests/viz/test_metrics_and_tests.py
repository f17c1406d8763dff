"""Several metrics, the final model alone, and tests of two learners."""

import numpy as np
import pytest

import cvdist
from cvdist import plots
from cvdist.store.manifest import read_manifest
from cvdist.viz.explorer import replications
from cvdist.viz.explorer.controls import controls
from cvdist.viz.report.account import account
from tests.viz.views import answer, dots, every_view, shown

CLINICAL = {
    "model": "logistic",
    "params": {"signal_inputs": 3, "prevalence": 0.3, "auc": 0.8},
    "metrics": ["auc", "calibration_slope"],
    "replications": 40,
}
LEARNERS = {"plain": ["LogisticRegression()"], "crushed": ["LogisticRegression(C=0.01)"]}
TESTS = [
    {"scheme": "permutation", "gamma": 0.25, "test": "splits", "label": "naive"},
    {"scheme": "permutation", "gamma": 0.25, "test": "corrected", "label": "corrected"},
]
EXPERIMENTS = {
    "validation": CLINICAL
    | {"n": 100, "candidates": LEARNERS["plain"], "schemes": ["apparent", "holdout"], "gamma": 0.5},
    "final": CLINICAL | {"n": [100, 400], "schemes": [], "sweep": {"candidates": LEARNERS}},
    # Some folds of 8 or 10 rows lack a class, and so have no AUC.
    "failing": CLINICAL
    | {"n": [60, 80], "candidates": LEARNERS["plain"], "schemes": ["kfold", "apparent"], "gamma": 0.125}
    | {"metrics": ["brier", "auc"]},
    # On 9 training rows, the mean and 0 have the same expected error where w0² = 1/9.
    "tests": {
        "model": "location",
        "n": 12,
        "replications": 400,
        "candidates": ["pruned", "full"],
        "compare": True,
        "schemes": TESTS,
        "permutations": 30,
        "sweep": {"w0": [1 / 3, 2.0]},
    },
}


@pytest.fixture(scope="module")
def cube(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("metrics") / "metrics.zarr"
    run({"seed": 1, "experiments": EXPERIMENTS}, path)
    return path


@pytest.fixture(scope="module")
def summary(cube):
    return cvdist.summarize(cube)


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_every_view_has_a_plot_and_words(summary, experiment):
    for display in every_view(summary, experiment):
        assert display.drawing.scenes and len(display.table()) and display.csv() and controls(display)
        assert display.answers()[""].badge != "Undecided"


def test_metrics_stand_side_by_side_with_their_ideal_and_their_estimates(summary):
    display = shown(summary, "experiment=validation&question=performance")
    auc, slope = display.drawing.scenes
    rows = summary.table.query("experiment == 'validation' and metric == 'auc'")
    assert sorted(dots(auc)["x"]) == sorted([*rows["risk_refit"], *rows["estimate"]])
    assert (auc.title, auc.x.label) == ("AUC", "Mean\n(higher is better)")
    assert [line.x.tolist() for line in slope.lines if line.dash == "dashed"] == [[1, 1]]
    assert "True calibration slope: " in display.answers()[""].evidence[-1]


def test_the_final_model_is_shown_once_and_from_the_scheme_that_lost_no_replication(summary):
    rows = summary.table.query("experiment == 'failing' and metric == 'auc'")
    lost = rows.query("scheme == 'kfold' and n == 80")["failed"].item()
    whole = rows.query("scheme == 'apparent'")
    assert lost > 0 and not whole["failed"].any()
    for address in ("question=size", "question=performance&plot=curves", "question=performance&plot=boxes"):
        scene = shown(summary, f"experiment=failing&at.metric=auc&{address}").drawing.scenes[-1]
        assert sorted(scene.rows) == whole.index.tolist()
    display = shown(summary, "experiment=failing&question=performance&at.metric=auc")
    assert display.answers()[""].headline.startswith("At n = 80: the true AUC is")
    assert display.answers()[""].evidence[0] == "That is from 40 replications."
    assert f"The AUC leaves out failed replications: {lost} for 8-fold." in display.caption()
    boxes = shown(summary, "experiment=validation&question=performance&plot=boxes")
    assert boxes.table()["Method"].tolist() == ["Final model"]
    assert "curves" not in boxes.choices.question.plots


def test_tables_and_axes_say_what_they_hold(summary):
    table = shown(summary, "experiment=final&question=size").table()
    assert table["Metric"].unique().tolist() == ["AUC", "Calibration slope"]
    assert shown(summary, "experiment=failing&question=performance&plot=boxes").table().columns[0] != "Method"
    estimates = shown(summary, "experiment=validation&plot=boxes&statistic=estimate")
    assert dots(estimates.drawing.scenes[1])["cell"].iloc[0] == "Apparent, n = 100, calibration slope"
    assert estimates.drawing.scenes[0].x.label == "Estimated AUC"  # of which higher is not better
    assert "about the means" in estimates.footnote()


def test_a_learner_is_best_by_one_metric_in_that_metrics_own_direction(summary):
    """Crushed weights give a slope far above 1, which is the highest and the worst."""
    found = answer(summary, "experiment=final&at.metric=calibration_slope")
    assert found.badge == "Clear winner" and found.headline.endswith("“plain” is best")
    assert found.evidence[1].startswith("“crushed” is farther from 1 by")
    rows = summary.table.query("experiment == 'final' and n == 100").index
    assert "differ in their metric" in summary.verdict("risk_refit", rows).reason


def test_metrics_share_no_axis_and_a_goal_is_of_one(summary):
    address = "experiment=final&question=size&at.metric=calibration_slope"
    auc, slope = shown(summary, address).drawing.scenes
    assert (auc.y.label, slope.y.label) == ("True AUC", "True calibration slope") and auc.y.high < 1
    assert [scene.y.label for scene in shown(summary, f"{address}&goal=0.9").drawing.scenes] == [
        slope.y.label
    ]
    assert len(plots.curves(summary, "median(risk_refit)", experiment="final", x="n")) == 2


def test_false_alarms_are_told_from_power(summary):
    display = shown(summary, "experiment=tests")  # which opens where the learners are equal
    rate, truth = display.drawing.scenes
    rows = (
        summary.table.query("experiment == 'tests' and w0 < 1")
        .set_index("scheme")
        .loc[["naive", "corrected"]]
    )
    assert dots(rate)["x"].tolist() == rows["rejects"].tolist()
    assert dots(truth)["x"].tolist() == rows["risk"].tolist()
    assert "0.05" in dict(rate.x.ticks).values()
    assert display.answers()[""].badge == "Too many false alarms"
    assert display.answers()[""].evidence[0].endswith("% for naive, γ = 0.25.")
    assert answer(summary, "experiment=tests&at.w0=2").badge == "Power"


@pytest.mark.parametrize("statistic", ["rejects", "risk", "estimate"])
def test_no_test_wins_by_its_rate_or_by_its_difference(summary, statistic):
    rows = summary.table.query("experiment == 'tests' and w0 == 2").index
    assert summary.verdict(statistic, rows).grade == "unranked"


def test_a_tests_card_has_its_p_values_and_its_running_rate(cube, summary):
    cell = {"experiment": "tests", "scheme": "corrected", "w0": 2.0}
    histogram, running, _ = replications.detail(cube, cell, "rejects").scenes
    expected = summary.table.query("scheme == 'corrected' and w0 == 2")["rejects"]
    assert histogram.x.label == "p-value"
    np.testing.assert_allclose(running.lines[0].y[-1], expected)


def test_the_methods_section_tells_of_metrics_comparisons_and_final_models(cube, summary):
    _, validation, final, _, tests = account(summary, read_manifest(cube), True).paragraphs
    assert "The metrics were AUC and calibration slope." in validation
    assert "Only the final model was fitted" in final and "Estimates" not in final
    assert "the second's less the first's" in tests and "selected" not in tests
    assert "a t test that allows for overlapping training sets, at the level 0.05" in tests


@pytest.mark.slow
def test_the_explorer_changes_between_metrics_and_shows_tests(tab, url, summary):
    tab.page.goto(f"{url}?experiment=final")
    tab.plotted(summary.table.query("experiment == 'final' and n == 400")["risk_refit"])
    tab.choose("Metric (for the answer)", "calibration slope")
    tab.see("“crushed” is farther from 1")
    tab.press("Distributions")
    tab.wait_until_plots_fill_their_boxes()
    tab.choose("Experiment", "tests")
    tab.see("false alarms are above 5%")
    tab.slide("w0", "End")
    tab.see("a rejection rate is the test's power")


@pytest.mark.slow
@pytest.mark.parametrize(("experiment", "plot"), [("validation", "Metrics"), ("tests", "Rejections")])
def test_every_plot_fills_its_box_after_each_change_of_question_and_tab(tab, url, experiment, plot):
    tab.page.goto(f"{url}?experiment={experiment}")
    assert {plot, "Methods", "Distributions"} <= tab.visit_every_plot()
