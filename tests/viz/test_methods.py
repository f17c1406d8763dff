"""Methods, Coverage and the newer kinds of study. Numbers are checked against the stored replications."""

import os
import re
import shlex
from pathlib import Path
from unittest import mock

import holoviews as hv
import numpy as np
import pandas as pd
import pytest

import cvdist
from cvdist import InputError, plots
from cvdist.store.backends import backend_at
from cvdist.store.manifest import read_manifest
from cvdist.viz.explorer import follower
from cvdist.viz.report.account import account
from cvdist.viz.view.choices import Choices
from cvdist.viz.view.display import Display
from cvdist.viz.view.view import View
from tests.store.backends.servers import BUCKET, Server, remote
from tests.support import study
from tests.viz.browsing import curve
from tests.viz.wild import MARKUP

SMALL = {"model": "location", "n": 12, "replications": 300}
SCHEMES = [
    {"scheme": "holdout", "interval": "rows", "label": MARKUP},
    {"scheme": "kfold", "interval": "corrected", "label": "folds"},
    "apparent",
    {"scheme": "632", "resamples": 10},
]
LEARNERS = {"low": ["pruned"], "medium": ["pruned", "full"], "high": ["full"]}
EXPERIMENTS = {
    "compare": SMALL | {"gamma": 0.25, "schemes": SCHEMES, "level": 0.9},
    "mixed": SMALL | {"n": [8, 16], "gamma": [0.25, 0.5], "schemes": ["holdout", "apparent"]},
    "learners": SMALL | {"gamma": 0.25, "schemes": ["kfold"], "sweep": {"candidates": LEARNERS}},
    "nested": SMALL
    | {"gamma": 0.25, "candidates": ["pruned", "full"], "inner": {"scheme": "holdout", "gamma": [0.25, 0.5]}},
    "until": SMALL | {"gamma": [0.25, 0.5], "replications": 1000, "until": {"statistic": "bias", "se": 1e-4}},
    "recorded": SMALL
    | {"model": f"{Path(__file__).with_name('wild.py')}:Recording", "gamma": [0.25, 0.5], "replications": 30},
}


@pytest.fixture(scope="module")
def cube(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("methods") / "methods.zarr"
    run({"seed": 3, "experiments": EXPERIMENTS}, path)
    return path


@pytest.fixture(scope="module")
def summary(cube):
    return cvdist.summarize(cube)


@pytest.fixture(scope="module")
def stored(cube, summary):
    """Each output of "compare", as (scheme, replication) in the study's order."""
    values, rows = cvdist.open(cube)["compare"].to_dataset().compute(scheduler="sync"), summary.table
    rows = rows[rows["experiment"] == "compare"].set_index("scheme")["gamma"]
    cells = [values.sel(scheme=s, gamma=rows[s], n=12) for s in summary.experiments["compare"].schemes]
    return {name: np.array([cell[name] for cell in cells]) for name in values.data_vars}


def from_the_top(marks):
    return marks.sort_values("y", ascending=False)


def test_methods_opens_first_and_pairs_each_with_the_one_that_is_picked(tab, url, stored):
    tab.page.goto(url)
    tab.page.get_by_role("button", name="Methods", pressed=True).wait_for()
    assert tab.page.locator("nav button").all_inner_texts() == ["Methods", "Coverage", "Curves"]
    assert tab.page.get_by_role("checkbox").count() == tab.page.get_by_role("slider").count() == 0
    tab.choose("Differences from", "folds")
    tab.see("Difference from folds")
    *panels, cost = tab.layer("marks")
    bias, spread, miss, less = map(from_the_top, panels)
    errors = stored["estimate"] - stored["risk_refit"]
    paired = errors**2 - errors[1] ** 2
    np.testing.assert_allclose(bias["x"], errors.mean(axis=1))
    np.testing.assert_allclose(spread["x"], stored["estimate"].std(axis=1, ddof=1))
    np.testing.assert_allclose(miss["x"], np.sqrt((errors**2).mean(axis=1)))
    np.testing.assert_allclose(less["x"], paired.mean(axis=1), atol=1e-12)
    np.testing.assert_allclose(less["se"], paired.std(axis=1) / 300**0.5, rtol=0.4)  # from groups
    assert cost[["x", "y"]].to_numpy().tolist() == np.c_[[1, 4, 1, 11], miss["x"]].tolist()
    assert tab.text("td:first-child").split("\n") == [MARKUP, "folds", "Apparent", ".632 (resamples=10)"]
    assert tab.page.locator("img").count() == 0
    downloaded = tab.csv().set_index("method")
    assert downloaded["difference"]["Apparent"] == pytest.approx(paired[2].mean())

    tab.choose("Experiment", "learners")
    tab.see("the best learner is")
    assert tab.text("td:first-child").split("\n") == list(LEARNERS)
    tab.press("Curves")
    tab.settle()
    cells = tab.layer("marks")[0].sort_values("x")["cell"]
    assert [re.search(r"learner (\w+)", text)[1] for text in cells] == list(LEARNERS)


def test_coverage_and_the_card_show_the_stored_intervals(tab, url, stored):
    tab.page.goto(f"{url}?plot=coverage")
    tab.see("coverage is below the level 0.9")
    lower, upper, truth = (stored[name][:2] for name in ("lower", "upper", "risk_refit"))
    coverage, misses, width = map(from_the_top, tab.layer("marks"))
    np.testing.assert_allclose(coverage["x"], ((lower <= truth) & (truth <= upper)).mean(axis=1))
    np.testing.assert_allclose(misses["x"], np.stack([truth > upper, truth < lower], 1).mean(axis=2).ravel())
    np.testing.assert_allclose(width["x"], (upper - lower).mean(axis=1))
    levels = [lines.query("dash == 'dashed'")["x"].iloc[0][0] for lines in tab.layer("lines")[:2]]
    assert levels == pytest.approx([0.9, 0.05])

    tab.page.mouse.click(*tab.point(coverage["row"].iloc[1], "K = 4 folds"))
    assert tab.see("cvdist replay").endswith(f" {np.fmax(lower - truth, truth - upper)[1].argmax()}")
    tab.see("Intervals, first 100")
    assert pd.concat(tab.layer("dots", "cell"))["x"].tolist() == truth[1].tolist()
    assert tab.layer("lines", "cell")[1]["y"][0][-1] == pytest.approx(coverage["x"].iloc[1])
    bars = np.concatenate(tab.layer("lines", "cell")[3]["y"][:2]).astype(float)
    ends = np.r_[lower[1, :100], upper[1, :100]] - np.tile(truth[1, :100], 2)
    np.testing.assert_allclose(np.sort(bars[np.isfinite(bars)]), np.sort(ends))


@pytest.mark.slow
def test_a_store_in_a_bucket_is_followed_read_and_reported_on(tab, run, store, tmp_path, cli, monkeypatch):
    address, given = f"s3://{BUCKET}/a b.zarr", {"gamma": 0.25, "schemes": ["holdout", SCHEMES[1]]}
    monkeypatch.setattr(follower, "_BUCKET_SECONDS", 0)
    with Server("minio", tmp_path / "minio") as server, mock.patch.dict(os.environ, server.settings):
        run(study(**given), store)
        server.rclone("copy", store, remote(address))
        with cvdist.explore(address, port=0) as explorer:
            tab.page.goto(f"{explorer.url}?plot=curves&x=scheme&statistic=risk")
            tab.plotted(cvdist.summarize(store).table["risk"])
            run(study(**given, replications=200), store)
            server.rclone("sync", store, remote(address))
            cells = tab.plotted(cvdist.summarize(store).table["risk"])
            tab.page.mouse.click(*tab.point(cells.index[0], "200"))
            command = shlex.split(tab.see("cvdist replay"))
            tab.page.goto("about:blank")
        assert command[2] == address and cli(*command[1:])[0] == 0
        tab.page.goto(cvdist.report(address, tmp_path / "report.html").as_uri())
    tab.see("Typical miss against cost")
    tab.press("Coverage")
    tab.see("Misses on each side")
    tab.see("Each cell has 200 replications")
    assert "@article{nadeau2003," in tab.page.locator("main > :last-child").inner_text()


@pytest.mark.slow
def test_the_explorer_tells_of_until_records_and_inner_ratios(tab, url, summary):
    tab.page.goto(f"{url}?experiment=until&statistic=bias")
    tab.see("stops once the standard error of bias is at most 0.0001, or at 1,000 replications")
    tab.see("Stopped at the cap, short of the wanted precision: 4 of 4 cells")
    tab.choose("Experiment", "recorded")
    tab.choose("Judge by", "size")
    cells = tab.plotted(curve(summary, "size", "experiment == 'recorded'"))
    tab.page.mouse.click(*tab.point(cells.index[0], "Hold-out"))
    assert "size: " in tab.see("The worst replication")
    tab.choose("Experiment", "nested")
    tab.press("Curves")
    tab.choose("Judge by", "True error after refitting")
    cells = tab.plotted(summary.table.query("experiment == 'nested'")["risk_refit"])
    assert cells["x"].equals(summary.table["inner_gamma"][cells.index])


def test_a_scheme_without_a_ratio_is_a_level_line_and_wins_only_where_it_is_shown(summary):
    rows = summary.table.query("experiment == 'mixed' and n == 16")
    level = rows.query("scheme == 'apparent'")["mse"].item()
    assert level == rows["mse"].min()
    curves, optima, tiles = (
        Display(Choices(summary, View("mixed", plot=plot))) for plot in ("curves", "optima", "map")
    )
    (scene,) = curves.scenes
    line = scene.lines[scene.legend["Apparent"]]
    assert (line.x.tolist(), line.y.tolist()) == ([scene.x.low, scene.x.high], [level, level])
    assert curves.verdicts()[""].headline.endswith("is Apparent")
    for display in (optima, tiles):
        assert "is Hold-out" in display.verdicts()[""].headline
        assert set(display.table()["Scheme"]) == {"Hold-out"} and "Apparent" in display.gaps()[0]


def test_every_view_of_the_newer_experiments_has_a_plot_and_words(summary):
    for experiment in EXPERIMENTS:
        first = Choices(summary, View(experiment))
        for display in (Display(first.changed(plot=plot)) for plot in first.plots):
            assert display.scenes and display.verdicts() and len(display.table()) and display.csv()


def test_comparisons_in_python_are_whole_on_a_plain_figure(summary, stored):
    figure = plots.figure(
        plots.methods(summary, experiment="compare", versus="apparent", backend="matplotlib")
    )
    drawn = figure.get_tightbbox()
    assert (drawn.min >= 0).all() and (drawn.max <= figure.get_size_inches()).all()
    assert "Difference from Apparent" in [axes.get_title() for axes in figure.axes]
    widths = plots.coverage(summary, experiment="compare").values()[2]
    (dots,) = widths.traverse(lambda each: each["x"], [hv.Points])
    np.testing.assert_allclose(dots, (stored["upper"] - stored["lower"])[:2].mean(axis=1))
    with pytest.raises(InputError, match="Did you mean 'folds'"):
        plots.methods(summary, experiment="compare", versus="fold")
    with pytest.raises(InputError, match="without an interval"):
        plots.coverage(summary, experiment="mixed")


def test_the_methods_section_tells_what_was_done_and_cites_only_that(summary, cube):
    paragraphs, bibtex = account(summary, read_manifest(backend_at(cube)), True)
    text = " ".join(paragraphs)
    for told in (
        "the seed 3",
        f"(Bayle et al. 2020) at the level 0.9, shown as “{MARKUP}”",
        "the .632 bootstrap (Efron 1983), with 10 resamples",
        "The learners were low, medium and high",
        "(Varma and Simon 2006), by hold-out at γ = 0.25 and 0.5",
        "the standard error of bias is at most 0.0001",
    ):
        assert told in text
    keys = ["larsen1999", "bayle2020", "stone1974", "geisser1975", "nadeau2003", "efron1983", "varma2006"]
    assert re.findall(r"@\w+\{(\w+),", bibtex) == keys
