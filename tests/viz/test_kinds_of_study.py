"""Methods, Coverage and the newer kinds of study. Numbers are checked against the stored replications."""

import io
import os
import re
import shlex
from unittest import mock

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import cvdist
from cvdist import InputError, plots
from cvdist.store.backends import backend_at
from cvdist.store.manifest import read_manifest
from cvdist.viz.explorer import follower
from cvdist.viz.explorer.controls import controls
from cvdist.viz.plots.scenes.scene import Drawing
from cvdist.viz.report.account import account
from cvdist.viz.view.panels import structure_of
from tests.store.backends.servers import BUCKET, Server, remote
from tests.support import study
from tests.viz.browsing import curve
from tests.viz.conftest import KINDS, SCHEMES
from tests.viz.views import dots, every_view, shown
from tests.viz.wild import MARKUP


@pytest.fixture(scope="module")
def cube(kinds_cube):
    return kinds_cube


@pytest.fixture(scope="module")
def summary(kinds):
    return kinds


@pytest.fixture(scope="module")
def stored(cube, summary):
    """Each output of "compare", as (scheme, replication) in the study's order."""
    values, rows = cvdist.open(cube)["compare"].to_dataset().compute(scheduler="sync"), summary.table
    rows = rows[rows["experiment"] == "compare"].set_index("scheme")["gamma"]
    cells = [values.sel(scheme=s, gamma=rows[s], n=12) for s in summary.experiments["compare"].schemes]
    return {name: np.array([cell[name] for cell in cells]) for name in values.data_vars}


def test_methods_pairs_each_with_the_one_that_is_picked(summary, stored):
    display = shown(summary, "statistic=mse_refit&versus=folds")
    mse, bias, sd, rmse, less, cost = map(dots, display.drawing.scenes)
    errors = stored["estimate"] - stored["risk_refit"]
    paired = errors**2 - errors[1] ** 2
    np.testing.assert_allclose(mse["x"], (errors**2).mean(axis=1))
    np.testing.assert_allclose(bias["x"], errors.mean(axis=1))
    np.testing.assert_allclose(sd["x"], stored["estimate"].std(axis=1, ddof=1))
    np.testing.assert_allclose(rmse["x"], np.sqrt((errors**2).mean(axis=1)))
    np.testing.assert_allclose(less["x"], paired.mean(axis=1), atol=1e-12)
    np.testing.assert_allclose(less["se"], paired.std(axis=1) / 300**0.5, rtol=0.4)  # from groups
    assert cost["x"].tolist() == [1, 4, 1, 11]
    assert [text for _, text in display.drawing.scenes[-1].y.ticks][1:3] == ["folds", "Apparent"]
    assert display.table()["Method"].tolist() == [MARKUP, "folds", "Apparent", ".632 (resamples=10)"]
    downloaded = pd.read_csv(io.StringIO(display.csv())).set_index("method")
    assert downloaded["difference"]["Apparent"] == pytest.approx(paired[2].mean())


def test_coverage_shows_the_stored_intervals(summary, stored):
    scenes = shown(summary, "plot=coverage").drawing.scenes
    lower, upper, truth = (stored[name][:2] for name in ("lower", "upper", "risk_refit"))
    coverage, misses, width = map(dots, scenes)
    np.testing.assert_allclose(coverage["x"], ((lower <= truth) & (truth <= upper)).mean(axis=1))
    np.testing.assert_allclose(misses["x"], np.stack([truth > upper, truth < lower], 1).mean(axis=2).ravel())
    np.testing.assert_allclose(width["x"], (upper - lower).mean(axis=1))
    assert [scene.lines[0].x[0] for scene in scenes[:2]] == pytest.approx([0.9, 0.05])


def test_boxes_have_the_quantiles_of_the_stored_values(summary, stored):
    (scene,) = shown(summary, "plot=boxes&statistic=estimate").drawing.scenes
    first, low, median, high, last = np.quantile(stored["estimate"], [0.05, 0.25, 0.5, 0.75, 0.95], axis=1)
    np.testing.assert_allclose(dots(scene)["x"], median)
    np.testing.assert_allclose([box.x[:2] for box in scene.areas], np.c_[low, high])
    np.testing.assert_allclose([line.x[[0, -1]] for line in scene.lines], np.c_[first, last])


@pytest.mark.slow
def test_the_card_shows_the_stored_intervals(tab, url, stored):
    tab.page.goto(url)
    tab.choose("Differences from", "folds")
    tab.see("Difference from folds")
    assert tab.text("td:first-child").split("\n")[0] == MARKUP and tab.page.locator("img").count() == 0
    tab.wait_until_plots_fill_their_boxes()
    bars = tab.layer("segments")[0].dropna().query("y0 == y1")
    marks = tab.layer("marks")[0]
    np.testing.assert_allclose(bars["x0"], marks["x"] - 2 * marks["se"])
    np.testing.assert_allclose(bars["x1"], marks["x"] + 2 * marks["se"])
    tab.press("Do the error bars hold?")
    tab.see("coverage is below the level 0.9")
    lower, upper, truth = (stored[name][1] for name in ("lower", "upper", "risk_refit"))
    tab.wait_until_plots_fill_their_boxes()
    tab.page.mouse.click(*tab.point(tab.layer("marks")[0]["row"].iloc[1], "4 folds"))
    assert tab.see("cvdist replay").endswith(f" {np.fmax(lower - truth, truth - upper).argmax()}")
    tab.wait_until_plots_fill_their_boxes()
    assert pd.concat(tab.layer("symbols", "cell"))["x"].tolist() == truth.tolist()
    lines = tab.layer("lines", "cell")
    assert lines[1]["ys"][0][-1] == pytest.approx(((lower <= truth) & (truth <= upper)).mean())
    bars = np.concatenate(lines[3]["ys"][:2]).astype(float)
    ends = np.r_[lower[:100], upper[:100]] - np.tile(truth[:100], 2)
    np.testing.assert_allclose(np.sort(bars[np.isfinite(bars)]), np.sort(ends))


@pytest.mark.slow
def test_a_store_in_a_bucket_is_followed_read_and_reported_on(tab, run, store, tmp_path, cli, monkeypatch):
    address, given = f"s3://{BUCKET}/a b.zarr", {"gamma": 0.25, "schemes": ["holdout", SCHEMES[1]]}
    monkeypatch.setattr(follower, "_BUCKET_SECONDS", 0)
    with Server("minio", tmp_path / "minio") as server, mock.patch.dict(os.environ, server.settings):
        run(study(**given), store)
        server.rclone("copy", store, remote(address))
        with cvdist.explore(address, port=0) as explorer:
            tab.page.goto(f"{explorer.url}?question=estimation&plot=curves&x=scheme&statistic=risk")
            tab.plotted(cvdist.summarize(store).table["risk"])
            run(study(**given, replications=200), store)
            server.rclone("sync", store, remote(address))
            cells = tab.plotted(cvdist.summarize(store).table["risk"])
            tab.page.mouse.click(*tab.point(cells.index[0], "200"))
            command = shlex.split(tab.see("cvdist replay"))
            tab.page.goto("about:blank")
        assert command[2] == address and cli(*command[1:])[0] == 0
        tab.page.goto(cvdist.report(address, tmp_path / "report.html").as_uri())
    tab.see("RMSE of the estimate")
    tab.press("Do the error bars hold?")
    tab.see("Truth above the interval")
    tab.see("Each cell has 200 replications")
    assert "@article{nadeau2003," in tab.page.locator("main > :last-child").inner_text()


@pytest.mark.slow
def test_the_explorer_tells_of_until_records_inner_ratios_learners_and_goals(tab, url, summary):
    tab.page.goto(f"{url}?experiment=until&statistic=bias")
    tab.see("standard error of the bias of the estimate is at most 0.0001, or at 1,000 replications")
    tab.see("In 4 of 4 cells, the run stopped at the cap")
    tab.choose("Experiment", "recorded")
    tab.choose("Judge by", "size")
    cells = tab.plotted(curve(summary, "size", "experiment == 'recorded'"))
    tab.page.mouse.click(*tab.point(cells.index[0], "Hold-out"))
    assert "size: " in tab.see("The worst replication")
    tab.choose("Experiment", "nested")
    tab.press("Which scheme selects best?")
    tab.press("Curves")
    cells = tab.plotted(summary.table.query("experiment == 'nested' and scheme == 'holdout'")["risk_refit"])
    assert cells["x"].equals(summary.table["inner_gamma"][cells.index])
    tab.choose("Experiment", "learners")
    tab.see("“low” is best")
    assert tab.text("td:first-child").split("\n") == ["low", "medium", "high"]
    tab.choose("Experiment", "one scheme")
    tab.choose("Statistic", "True mean squared error")
    tab.settle()
    tab.page.get_by_label("Goal").fill("1.09")
    tab.page.get_by_label("Goal").press("Enter")
    tab.see("It passes the goal 1.09 between n = 8 and 16")


@pytest.mark.slow
def test_every_plot_fills_its_box_after_each_change_of_question_and_tab(tab, url):
    tab.page.goto(f"{url}?experiment=intervals")
    assert {"Coverage", "Terms of the MSE"} <= tab.visit_every_plot()


def test_a_chosen_method_has_a_stripe_and_the_panels_can_be_refilled_with_it(summary):
    drawing = shown(summary, "experiment=compare").drawing
    cell = dots(drawing.scenes[0]).iloc[1]
    marked = [scene.with_chosen(cell["row"]) for scene in drawing.scenes]
    assert [scene.lines[-1].y.tolist() for scene in marked] == [[cell["y"]] * 2] * len(marked)
    assert structure_of(Drawing(marked)) == structure_of(drawing)


def test_a_scheme_without_a_ratio_is_a_level_line_and_wins_only_where_it_is_shown(summary):
    rows = summary.table.query("experiment == 'mixed' and n == 16")
    level = rows.query("scheme == 'apparent'")["mse"].item()
    assert level == rows["mse"].min()
    curves, optima, tiles = (
        shown(summary, f"experiment=mixed&plot={plot}") for plot in ("curves", "optima", "map")
    )
    (scene,) = curves.drawing.scenes
    line = scene.lines[scene.legend["Apparent"]]
    assert (line.x.tolist(), line.y.tolist()) == ([scene.x.low, scene.x.high], [level, level])
    assert "Apparent gives the best estimate" in curves.answers()[""].headline
    for display in (optima, tiles):
        assert "Hold-out" in display.answers()[""].headline
        assert set(display.table()["Scheme"]) == {"Hold-out"} and "Apparent" in display.gaps()[0]


@pytest.mark.parametrize("experiment", KINDS)
def test_every_view_has_a_plot_and_words(summary, experiment):
    for display in every_view(summary, experiment):
        assert display.drawing.scenes and len(display.table()) and display.csv() and controls(display)
        assert display.answers()[""].badge != "Undecided"


def test_comparisons_in_python_are_whole_on_a_plain_figure(summary, stored):
    figure = plots.figure(
        plots.methods(summary, experiment="compare", versus="apparent", backend="matplotlib")
    )
    drawn = figure.get_tightbbox()
    assert (drawn.min >= 0).all() and (drawn.max <= figure.get_size_inches()).all()
    assert "Difference from Apparent" in [axes.get_title() for axes in figure.axes]
    widths = plots.coverage(summary, experiment="compare").values()[2]
    (marks,) = widths.traverse(lambda each: each["x"], [lambda each: type(each) is hv.Points and len(each)])
    np.testing.assert_allclose(marks, (stored["upper"] - stored["lower"])[:2].mean(axis=1))
    with pytest.raises(InputError, match="Did you mean 'folds'"):
        plots.methods(summary, experiment="compare", versus="fold")
    with pytest.raises(InputError, match="without an interval"):
        plots.coverage(summary, experiment="mixed")


def test_a_curve_is_printed_in_a_band_of_its_own_colour(summary):
    plot = plots.curves(
        summary, "risk", experiment="learners", where={"scheme": "kfold"}, backend="matplotlib"
    )
    axes = plots.figure(plot).axes[0]
    bands = [to_hex(each.get_facecolor()[0]) for each in axes.collections[:3]]
    assert bands == [to_hex(line.get_color()) for line in axes.get_legend().get_lines()[:3]]
    assert [each.get_text() for each in axes.get_legend().get_texts()[3:]] == ["Best", "Within 5%"]


def test_the_methods_section_tells_what_was_done_and_cites_only_that(summary, cube):
    paragraphs, bibtex = account(summary, read_manifest(backend_at(cube)), True)
    text = " ".join(paragraphs)
    for told in (
        "the seed 3",
        f"(Bayle et al. 2020) at the level 0.9, shown as “{MARKUP}”",
        "the .632 bootstrap (Efron 1983), with 10 resamples",
        "“medium”, which is pruned and full",
        "(Varma and Simon 2006), by hold-out at γ = 0.25 and 0.5",
        "the standard error of the bias of the estimate is at most 0.0001",
    ):
        assert told in text
    keys = ["larsen1999", "bayle2020", "stone1974", "geisser1975", "nadeau2003", "efron1983", "varma2006"]
    assert re.findall(r"@\w+\{(\w+),", bibtex) == keys


@pytest.mark.parametrize(("plot", "along"), [("curves", "x"), ("terms", "x"), ("optima", "y"), ("map", "y")])
def test_the_axis_of_ratios_ends_soon_after_the_largest_that_was_tried(summary, plot, along):
    scene = shown(summary, f"experiment=mixed&plot={plot}").drawing.scenes[0]
    assert 0.5 < getattr(scene, along).high < 0.65
