import html
import re

import numpy as np
import pandas as pd
import pytest

import cvdist
from cvdist.viz.report import page
from cvdist.viz.report.page import report_page
from tests.viz.browsing import Tab
from tests.viz.conftest import EXPERIMENTS
from tests.viz.wild import MARKUP


@pytest.mark.slow
def test_the_report_renders_and_responds_from_a_file_without_a_network(tab, run, store, tmp_path):
    run({"seed": 77, "experiments": {"wild": EXPERIMENTS["wild"] | {"replications": 50}}}, store)
    verdicts = pd.DataFrame({"claim": [f"claim {MARKUP}"], "evidence": ["3 ± 1"], "verdict": ["holds"]})
    path = tmp_path / "report.html"
    path.write_text(report_page(store, verdicts), "utf-8")
    summary = cvdist.summarize(store)
    tab.page.context.set_offline(True)
    tab.page.goto(path.as_uri())
    tab.plotted(summary.optimum("risk_refit")["risk_refit"])
    tab.press("Best γ")
    best = summary.optimum("risk_refit").query("best")
    assert tab.plotted(best["risk_refit"])["y"].tolist() == best["gamma_effective"].tolist()

    tab.press("True error of the splits' models")
    tab.page.locator(".figure:visible").scroll_into_view_if_needed()
    cells = tab.plotted(summary.optimum("risk")["risk"])
    tab.point(cells.index[3], f"kind = {MARKUP}, γ = 0.8")
    for text in (f"claim {MARKUP}", "Seed 77", cvdist.__version__, "Tied with it"):
        tab.see(text)
    assert tab.page.locator("img").count() == 0
    tab.wait_until_plots_fill_their_boxes()


@pytest.mark.slow
def test_on_a_phone_the_plots_are_wide_and_a_swipe_scrolls(browser, run, store, tmp_path):
    run({"experiments": {"e": EXPERIMENTS["assess"]}}, store)
    phone = Tab(browser, viewport={"width": 390, "height": 800}, is_mobile=True, has_touch=True)
    phone.page.goto(cvdist.report(store, tmp_path / "report.html").as_uri())
    phone.page.locator(".figure").first.evaluate("figure => figure.scrollIntoView()")
    start = phone.page.evaluate("scrollY")
    cells = phone.plotted(cvdist.summarize(store).optimum("mse")["mse"])
    assert min(phone.frames()) > 250 and phone.page.evaluate("document.documentElement.scrollWidth") == 390
    x, y = cells.sort_values("top").iloc[-3][["left", "top"]]
    touches = phone.page.context.new_cdp_session(phone.page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 8, "touchEnd"]):
        points = [{"x": x + 40, "y": y - 20 * step}] * (kind != "touchEnd")
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    phone.page.wait_for_function(f"scrollY > {start + 50}")
    phone.page.context.close()


def test_the_command_reports_on_a_store_without_results(cli, run, store, tmp_path):
    run({"experiments": {"e": EXPERIMENTS["sums only"]}}, store)
    for mark in store.glob("_ledger/blocks/e/*"):
        mark.unlink()
    path = tmp_path / "new" / "report.html"
    assert cli("report", store, "-o", path) == (0, f"{path}\n", "")
    assert "No replication has finished here yet" in path.read_text("utf-8")


@pytest.mark.slow
def test_the_report_of_learners_on_a_table_is_true_and_reaches_every_n_and_loss(
    run, store, tmp_path, monkeypatch, capsys
):
    X = np.random.default_rng(0).standard_normal((200, 3))
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": X.sum(axis=1)}).to_csv(tmp_path / "t.csv", index=False)
    learners = {
        "ridge": [{"estimator": "Ridge()", "grid": {"alpha": [10, 1]}}],
        "plain": ["LinearRegression()"],
    }
    experiment = {
        "model": "table",
        "n": [20, 30],
        "gamma": 0.2,
        "schemes": ["kfold"],
        "params": {"path": str(tmp_path / "t.csv"), "target": "y"},
        "sweep": {"loss": ["squared", "absolute"], "candidates": learners},
    }
    run({"replications": 32, "experiments": {"e": experiment}}, store)
    monkeypatch.setattr(page, "_LINE_SECONDS", 0)
    monkeypatch.setattr(page, "_MOST_IN_FULL", 0)
    text = cvdist.report(store, tmp_path / "report.html").read_text("utf-8")
    assert "Drawing experiment 1 of 1" in capsys.readouterr().err
    text = html.unescape(text[text.index("<main>") : text.index("</main>")])
    for told in (
        "rows of the table that were not drawn",
        "Ridge() with alpha = 10 or 1",
        "lowest estimated loss",
        "The losses were",
    ):
        assert told in text
    assert not re.search("permutations|gap|shuffle|simulat", text[text.index('id="study"') :])
    points = re.findall(r"At n = (\d+), loss = (\w+), 5-fold: “\w+” is best", text)
    assert sorted(points) == [("20", "absolute"), ("20", "squared"), ("30", "absolute"), ("30", "squared")]


def test_a_report_does_not_overwrite_a_file_of_another_kind(cli, cube, tmp_path):
    (tmp_path / "study.toml").write_text("seed = 1")
    assert cli("report", cube, "-o", tmp_path / "study.toml")[0] == 2
    assert (tmp_path / "study.toml").read_text() == "seed = 1"
