"""Plot, verdict, table, address, controls and downloads all tell of one view, in Chromium."""

import re
import socket

import numpy as np
import pandas as pd
import pytest

import cvdist
from tests.support import study
from tests.viz.browsing import COLOUR_BARS, FRAMES, curve


@pytest.mark.slow
def test_verdict_table_and_colours_follow_the_experiments_that_are_plotted(tab, url, summary):
    tab.page.goto(f"{url}?experiment=assess&at.n=16")
    tab.page.get_by_text("Compare with other experiments").click()
    tab.tick("large")
    both = tab.plotted(curve(summary, "mse", "experiment in ['assess', 'large'] and n == 32"))
    assert set(both["title"]) == {"assess, n = 32", "large, n = 32"}
    assert re.findall(r"(\w+)\. At n = (\d+)", tab.text(".answer")) == [("assess", "32"), ("large", "32")]

    tab.choose("Colour", "Experiment")
    tab.plotted(
        curve(summary, "mse", "experiment in ['assess', 'large'] and n == 32 and scheme == 'holdout'")
    )
    assert "K-fold" not in tab.text(".answer, table")
    colours = tab.layer("marks")[0].set_index("row")["colour"].groupby(summary.table["experiment"]).first()
    tab.slide("n", "End")
    alone = curve(summary, "mse", "experiment == 'large' and n == 50")
    tab.plotted(alone)
    assert set(tab.layer("marks")[0]["colour"]) == {colours["large"]} != {colours["assess"]}
    assert tab.text(".answer").startswith("large. At n = 50") and "assess" not in tab.text(".answer, table")
    assert f"{alone.min():.4f}" in tab.text("table")
    tab.see("assess is not in the plot: it has no cell at")


@pytest.mark.slow
def test_tabs_keep_the_choices_and_back_undoes_one_step(tab, url, summary):
    tab.page.goto(f"{url}?experiment=select&at.w0=0")
    tab.slide("w0", "ArrowRight")
    tab.settle()
    tab.slide("w0", "ArrowRight")
    at_one = curve(summary, "risk_refit", "experiment == 'select' and w0 == 1")
    tab.plotted(at_one)

    tab.press("Selection")
    assert "w0 = 1:" in tab.text(".answer")

    tab.press("Trade-off")
    tab.see("nothing is over-selected, so this tab shows w0 = 0")
    assert "w0 = 0:" in tab.text(".answer")
    tab.page.wait_for_function(f"{FRAMES}[0] > 900")  # one panel takes the room of two
    tab.press("Curves")
    tab.plotted(at_one)
    tab.settle()  # the address comes after the plot

    for shown in ("Trade-off", "Selection", "Curves"):
        tab.page.go_back()
        tab.page.get_by_role("button", name=shown, pressed=True).wait_for()
    tab.plotted(at_one)
    tab.page.go_back()  # over both steps of the slider
    tab.plotted(curve(summary, "risk_refit", "experiment == 'select' and w0 == 0"))
    tab.settle()  # the controls come after the plot
    assert tab.page.get_by_role("slider", name="w0").input_value() == "0"

    # Two choices before the first is answered.
    is_busy = tab.page.locator("[aria-busy]").evaluate("""page => {
      page.querySelector("button[value=map]").click();
      const menu = page.querySelector("[name=statistic]");
      menu.value = "risk";
      menu.dispatchEvent(new Event("input", {bubbles: true}));
      return page.ariaBusy;
    }""")
    tab.plotted(curve(summary, "risk", "experiment == 'select'"))
    assert (is_busy, tab.page.get_by_label("Judge by").input_value()) == ("true", "risk")


@pytest.mark.slow
def test_downloads_hold_what_is_on_the_screen_and_a_switch_does_something(tab, url, summary):
    tab.page.goto(f"{url}?experiment=select&at.w0=1")
    tab.tick("Subtract the best possible")
    excess = curve(summary, "risk_refit", "experiment == 'select' and w0 == 1") - 1
    cells = tab.plotted(excess)
    np.testing.assert_allclose(tab.csv()["risk_refit_excess"], excess)
    assert f"less the best possible: {excess.min():.3f}"[:-1] in tab.text(".answer")
    names = {tab.file_name}

    left, right = np.quantile(cells["left"], [0, 0.5]) + 4
    tab.page.mouse.move(left, cells["top"].min() - 4)
    tab.page.mouse.down()
    tab.page.mouse.move(right, cells["top"].max() + 4, steps=4)
    tab.page.mouse.up()
    tab.page.wait_for_url(re.compile("zoom"))
    inside = cells["left"].between(left, right).sort_index()
    np.testing.assert_allclose(tab.csv()["risk_refit_excess"], excess[inside])
    figure = tab.download("SVG").decode()
    assert re.search(r">0\.[234]0?<", figure) and not re.search(r">0\.80?<", figure)

    tab.press("Map")
    tab.settle()
    assert tab.page.get_by_role("checkbox").count() == 1
    table = tab.csv()
    lowest = table.groupby(["scheme", "w0"])["risk_refit"].transform("min")
    np.testing.assert_allclose(table["distance_from_best"], table["risk_refit"] - lowest, atol=1e-12)
    names.add(tab.file_name)
    tab.page.get_by_role("checkbox", name="Colour by distance").uncheck()
    tab.settle()
    tab.tick("Subtract the best possible")
    tab.tick("Log values")
    tab.settle()
    tab.plotted(curve(summary, "risk_refit", "experiment == 'select'") - 1)
    assert tab.page.evaluate(f"{COLOUR_BARS}.map(bar => bar.color_mapper.type)") == ["LogColorMapper"] * 2

    tab.press("Best γ")
    assert "Log x" not in tab.text(".switches")  # w0 has a zero
    tied = summary.optimum("risk_refit").query("experiment == 'select' and tied")
    assert tab.csv().query("tied")["gamma"].tolist() == tied["gamma"].tolist()
    names.add(tab.file_name)
    tab.press("Selection")
    assert tab.csv()[["candidate_0", "candidate_1"]].iloc[0].tolist() == ["pruned", "full"]
    assert len(names | {tab.file_name}) == 4


@pytest.mark.slow
def test_a_click_takes_the_top_dot_marks_it_and_brings_its_card_into_sight(tab, url, summary, cube):
    table = summary.table.query("experiment == 'select' and w0 == 0 and gamma == 0.9")
    tab.page.goto(f"{url}?experiment=select&statistic=p_not_over&at.w0=1&by=scheme")  # all dots are at 1
    tab.plotted(curve(summary, "p_not_over", "experiment == 'select' and w0 == 1"))
    (row,) = summary.table.query(
        "experiment == 'select' and w0 == 1 and scheme == 'kfold' and gamma == 0.5"
    ).index
    place = tab.point(row, "2 folds")
    for scheme in ("K-fold", "Hold-out"):
        tab.page.mouse.click(*place)
        tab.page.locator(".card h3", has_text=scheme).wait_for()
        tab.page.locator(".card canvas").first.wait_for()  # the page moves as the card grows
        tab.page.wait_for_timeout(400)  # or it is a double click
        place = tab.point(row, "2 folds")

    tab.page.goto(f"{url}?experiment=select&statistic=mse_refit&x=w0&by=scheme&facet=gamma")
    tab.settle()
    row = table.index[0]
    cells = tab.plotted(summary.table.query("experiment == 'select'")["mse_refit"])
    tab.page.mouse.wheel(0, cells["top"][row] - 700)
    tab.page.mouse.click(*tab.point(row, "Hold-out, n = 12, w0 = 0"))
    command = tab.see("cvdist replay")
    values = cvdist.open(cube)["select"].to_dataset().sel(scheme="holdout", n=12, gamma=0.9, w0=0)
    misses = abs(values["estimate"] - values["risk_refit"]).compute(scheduler="sync").values
    assert command.endswith(f"--replication {misses.argmax()}")
    card, cell = tab.page.locator(".card").bounding_box(), tab.plotted(cells["value"]).loc[row]
    assert 0 < cell["top"] < card["y"] < card["y"] + card["height"] <= 768.5
    assert pd.concat(tab.layer("symbols"))[["x", "y"]].to_numpy().tolist() == [[cell["x"], cell["y"]]]
    dots = pd.concat(tab.layer("symbols", "cell"))
    assert dots["y"].tolist() == values["estimate"][:1000].compute(scheduler="sync").values.tolist()


@pytest.mark.slow
def test_the_view_outlasts_an_extension_and_a_restart_of_the_server(tab, run, store):
    def extend(sigmas, replications):
        run(study(n=10, schemes=["holdout"], sweep={"sigma": sigmas}, replications=replications), store)
        return curve(cvdist.summarize(store), "mse", "sigma == 2")

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    before = extend([1, 2, 3], 100)
    with cvdist.explore(store, port=port) as explorer:
        tab.page.goto(f"{explorer.url}?experiment=gone&by=-&at.sigma=2")
        tab.see("there is no experiment “gone”")
        tab.plotted(before)
        tab.point(before.index[4], "100")
        after = extend([1, 2, 3, 3.5], 300)
        tab.plotted(after)
        tab.page.wait_for_timeout(300)
        assert not re.search(
            r"Replications:\s+100\b", "".join(tab.page.locator(".bk-Tooltip:visible").all_inner_texts())
        )
        tab.see("At n = 10, sigma = 2:")
    tab.see("The server does not answer")
    assert not tab.page.get_by_text("Complete").is_visible()
    with cvdist.explore(store, port=port) as again:
        tab.page.context.new_page().goto(again.url)
        tab.see("Complete")
        tab.plotted(after)
    tab.complaints[:] = [text for text in tab.complaints if not re.search("(?i)connect|socket|403", text)]


@pytest.mark.slow
def test_a_narrow_page_keeps_its_plots_wide_and_its_words_whole(tab, url, summary):
    width = 390
    tab.page.set_viewport_size({"width": width, "height": 768})
    tab.page.goto(f"{url}?experiment=wild&statistic=risk&x=kind&by=gamma")
    tab.plotted(summary.table.query("experiment == 'wild'")["risk"])
    assert np.ptp(pd.concat(tab.layer("marks"))["x"]) > 3  # side by side at each label
    assert not any(
        np.isfinite(np.array(y[:2], float)).all() and x[0] != x[1]
        for x, y in tab.layer("lines")[0][["xs", "ys"]].to_numpy()
    )
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= width
    assert min(tab.frames()) > 250
