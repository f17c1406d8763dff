import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from bokeh.models import ColorBar
from matplotlib import pyplot
from matplotlib.figure import Figure

import cvdist
from cvdist import InputError, plots
from cvdist.viz.plots.scenes.scales import value_axis
from cvdist.viz.view.panels import Panels, structure_of
from tests.support import study
from tests.viz.views import shown
from tests.viz.wild import MARKUP

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def marks(plot):
    points = plot.traverse(lambda each: each.dframe(), [hv.Points])
    return pd.concat(each for each in points if "row" in each).set_index("row")


def lines(plot, **style):
    (layer,) = plot.traverse(lambda each: each, [lambda each: type(each) is hv.Contours])
    return [line for line in layer.data if all(line[key] == value for key, value in style.items())]


def test_a_curve_has_its_band_its_optimum_and_the_exact_values(summary):
    plot = plots.curves(summary, "mse", experiment="assess", where={"n": 8, "scheme": "holdout"})
    rows = summary.table.query("experiment == 'assess' and n == 8 and scheme == 'holdout'")
    assert marks(plot)["y"].tolist() == rows["mse"].tolist()
    band = plot.Polygons.I.dimension_values("y")
    np.testing.assert_allclose(band[:7], rows["mse"] - 2 * rows["mse_se"])
    np.testing.assert_allclose(band[7:14][::-1], rows["mse"] + 2 * rows["mse_se"])
    test = np.arange(1, 8)
    (exact,) = lines(plot, dash="dashed")
    np.testing.assert_allclose(exact["y"], 2 / test * (1 + 2 / (8 - test)) + 3 / (8 - test) ** 2)
    assert plot.Points.I.array(["x", "y"]).tolist() == [[0.5, rows["mse"].min()]]


def test_dimensions_without_a_role_get_colours_and_then_panels(summary):
    layout = plots.curves(summary, "mse", experiment="assess")
    assert [panel.opts.get().kwargs["title"] for panel in layout] == ["Hold-out", "K-fold"]
    figure = hv.render(layout.values()[1], backend="bokeh")
    assert [item.label.value for item in figure.legend[0].items] == ["n = 8", "n = 16", "n = 32", "Exact"]
    assert marks(layout.values()[1]).groupby("colour").size().size == 3


def test_along_n_each_curve_is_taken_at_its_optimum_or_at_the_given_ratio(summary):
    rows = summary.table.query("experiment == 'assess' and scheme == 'holdout'")
    for gamma, expected in [
        ({}, rows.groupby("n")["mse"].min()),
        ({"gamma": "1/4"}, rows.query("gamma == 0.25")["mse"]),
        ({"gamma": "loo"}, rows.groupby("n")["mse"].first()),
    ]:
        plot = plots.curves(summary, "mse", experiment="assess", x="n", where={"scheme": "holdout"} | gamma)
        assert marks(plot)[["x", "y"]].to_numpy().T.tolist() == [[8, 16, 32], expected.tolist()]


def test_the_excess_is_over_the_best_risk(summary):
    cells = marks(plots.curves(summary, "risk", experiment="select", where={"w0": 0.3}, excess=True))
    np.testing.assert_allclose(cells["y"], summary.table["risk"][cells.index] - 1)


def test_a_map_has_each_cell_in_its_tile_and_traces_the_optimum(summary):
    plot = plots.optimum_map(summary, "risk_refit", experiment="select", x="w0", where={"scheme": "holdout"})
    tiles = plot.Rectangles.I.dframe().join(summary.table[["w0", "gamma_effective", "risk_refit"]], on="row")
    assert len(tiles) == 27
    assert tiles.eval("x0 < w0 < x1 and y0 < gamma_effective < y1").all()
    np.testing.assert_allclose(tiles["shade"], tiles["risk_refit"])
    lowest = tiles.loc[tiles.groupby("w0")["risk_refit"].idxmin()]
    assert lines(plot)[0]["y"].tolist() == lowest["gamma_effective"].tolist()


def test_terms_frequencies_and_the_tradeoff_show_their_own_statistics(summary):
    given = {"experiment": "select", "where": {"w0": 0, "scheme": "holdout"}}
    rows = summary.table.query("experiment == 'select' and w0 == 0 and scheme == 'holdout'")
    terms = marks(plots.mse_terms(summary, **given))
    assert (
        terms["value"].tolist() == rows[["mse", "mse_variance", "mse_bias", "mse_cross"]].T.stack().tolist()
    )
    chances = marks(plots.selection_frequencies(summary, **given))
    assert chances["y"].tolist() == [*rows["p_selected_0"], *rows["p_selected_1"]]
    path = marks(plots.tradeoff(summary, **given))
    assert path[["x", "y"]].to_numpy().tolist() == rows[["p_not_over", "risk"]].to_numpy().tolist()


@pytest.mark.parametrize("kind", ["outlier", "huge"])
@pytest.mark.parametrize("logy", [False, True])
def test_a_value_that_one_replication_dominates_does_not_wreck_the_axis(summary, kind, logy):
    plot = plots.curves(summary, "mse", experiment="wild", where={"kind": kind}, logy=logy)
    cells, (low, high) = marks(plot), plot.opts.get().kwargs["ylim"]
    wild, tame = cells.iloc[-1], cells["value"].iloc[:-1]
    assert wild["value"] > 1e8
    assert 0.5 * tame.min() < low < tame.min() < tame.max() < high < 1.5 * tame.max()
    assert (wild["marker"], low < wild["y"] < high) == ("triangle", True)


def test_nor_does_an_outlier_in_a_cell_too_small_to_be_flagged():
    rows = pd.DataFrame(
        {"value": [3, 2, 1, 2, 1e6, np.inf, np.nan], "se": 0.1, "doubtful": False, "best": False}
    )
    for log in (False, True):
        axis = value_axis("", rows, log)
        assert 0.5 < axis.low < 1 and 3 < axis.high < 4


@pytest.mark.parametrize("backend", ["bokeh", "matplotlib"])
def test_an_infinite_value_is_an_arrow_and_a_missing_one_is_a_gap(cube, backend):
    doctored = cvdist.summarize(cube)
    doctored.table.loc[[1, 2], "mse"] = np.inf, np.nan
    plot = plots.curves(
        doctored, "mse", experiment="assess", where={"n": 8, "scheme": "holdout"}, backend=backend
    )
    cells, (low, high) = marks(plot).sort_index(), plot.opts.get().kwargs["ylim"]
    assert list(cells.index) == [0, 1, 3, 4, 5, 6]
    assert -1 < low < cells["y"].min() < cells["y"].max() == cells["y"][1] < high < 10


@pytest.mark.slow
def test_figures_are_saved_with_their_text_as_text(summary, tmp_path):
    plot = plots.curves(summary, "mse", experiment="wild", backend="matplotlib")
    plot += plots.optimum_map(summary, "mse", experiment="wild", x="kind", backend="matplotlib")
    small = plots.curves(summary, "mse", experiment="one cell", backend="matplotlib")
    for kind, start in {"png": b"\x89PNG", "pdf": b"%PDF", "svg": b"<?xml"}.items():
        plots.save_figure(plot if kind == "svg" else small, tmp_path / f"figure.{kind}")
        assert (tmp_path / f"figure.{kind}").read_bytes().startswith(start)
    assert MARKUP.partition("</script>")[2] in (tmp_path / "figure.svg").read_text("utf-8")
    with pytest.raises(InputError, match="must end in"):
        plots.save_figure(plot, tmp_path / "figure.doc")
    with pytest.raises(InputError, match='backend="matplotlib"'):
        plots.save_figure(plots.curves(summary, "mse", experiment="one cell"), tmp_path / "figure.png")


def test_a_plot_is_had_as_a_plain_matplotlib_figure(summary):
    where = {"n": 8, "scheme": "holdout"}
    figure = plots.figure(
        plots.curves(summary, "mse", experiment="assess", where=where, backend="matplotlib")
    )
    rows = summary.table.query("experiment == 'assess' and n == 8 and scheme == 'holdout'")
    assert type(figure) is Figure and not pyplot.get_fignums()
    assert rows["mse"].tolist() in [list(line.get_ydata()) for line in figure.axes[0].lines]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"experiment": "asses"}, "Did you mean 'assess'"),
        ({"x": "gama"}, "Did you mean 'gamma'"),
        ({"where": {"n": 9}}, "Choose from: 8, 16, 32"),
        ({"by": "n", "facet": "n"}, "only one role"),
        ({"x": "n", "facet": "gamma"}, "31 panels"),
        ({"where": {"n": 8, "gamma": "1/32"}}, "nothing to plot"),
        ({"backend": "plotly"}, "unknown backend"),
    ],
)
def test_bad_arguments_are_named(summary, given, message):
    with pytest.raises(InputError, match=message):
        cvdist.plots.curves(summary, "mse", **{"experiment": "assess"} | given)


def test_only_an_optimum_that_another_would_hide_is_drawn_thicker(run, summary, store):
    both = {"schemes": ["kfold", "permutation"], "gamma": ["loo", 0.75]}  # the same splits at leave-one-out
    run(study(n=[8, 16], replications=1000, **both), store)
    hidden = plots.optima(cvdist.summarize(store), "mse")
    assert [line["width"] for line in lines(hidden, alpha=1) if np.isfinite(line["y"]).all()] == [3.8, 2]
    apart = plots.optima(summary, "mse", experiment="assess")
    assert [line["width"] for line in lines(apart, alpha=1) if np.isfinite(line["y"]).all()] == [2, 2]


def test_several_statistics_against_k_each_have_their_panel(summary):
    layout = plots.curves(summary, ["bias", "sd"], experiment="assess", x="folds", where={"n": 8})
    rows = summary.optimum("sd").query(
        "experiment == 'assess' and n == 8 and scheme == 'kfold' and gamma <= 0.5"
    )
    for panel, statistic in zip(layout, ["bias", "sd"], strict=True):
        cells = marks(panel)
        assert cells["x"].tolist() == sorted(round(1 / gamma) for gamma in rows["gamma_effective"])
        assert cells["y"].equals(summary.table[statistic][cells.index].rename("y"))


def test_the_terms_of_the_mse_do_not_call_a_squared_bias_the_bias(summary):
    plot = plots.mse_terms(summary, experiment="assess", where={"n": 8, "scheme": "holdout"})
    legend = hv.render(plot, backend="bokeh").legend[0]
    assert [item.label.value for item in legend.items] == ["MSE", "Variance", "Squared bias", "Cross term"]


def test_the_summary_is_a_dataset_for_ones_own_slicing(summary):
    dataset = plots.dataset(summary, experiment="select")
    curve = dataset.select(w0=0.3, scheme="holdout").to(hv.Curve, "gamma", "risk_refit", groupby=[])
    rows = summary.table.query("experiment == 'select' and w0 == 0.3 and scheme == 'holdout'")
    assert curve["risk_refit"].tolist() == rows["risk_refit"].tolist()
    assert curve.vdims[0].label == "True mean squared error"
    for backend in ("matplotlib", "bokeh"):  # without one, a notebook shows a slice as text
        plots.dataset(summary, backend=backend)
        assert hv.Store.current_backend == backend


def test_a_refilled_map_takes_the_new_scale_of_colours(summary):
    first, second = (
        shown(summary, f"experiment=select&plot=map&statistic={name}").drawing
        for name in ("risk", "p_correct")
    )
    panels = Panels(first, "plot")
    panels.refill(second)
    (bar,) = panels.figures[0].select(type=ColorBar)
    shades = second.scenes[0].shades
    assert (bar.color_mapper.low, bar.color_mapper.high) == (shades.low, shades.high)
    assert bar.color_mapper is panels.figures[0].renderers[0].glyph.fill_color.transform
    assert bar.title.startswith("Chance of selecting")


def test_the_explorer_shows_the_same_holoviews_object_and_refills_it(summary):
    drawings = [shown(summary, f"at.n={n}").drawing for n in (8, 32)]
    panels = Panels(drawings[0], "plot")
    (figure,) = panels.figures
    assert structure_of(drawings[1]) == panels.structure
    panels.refill(drawings[1])
    plot = plots.curves(summary, "mse", experiment="assess", where={"n": 32}, logy=True)
    fresh = hv.render(plot, backend="bokeh")
    for refilled, made in zip(figure.renderers, fresh.renderers, strict=True):
        for name, column in made.data_source.data.items():
            np.testing.assert_equal(list(refilled.data_source.data[name])[:-1], list(column))
    assert (figure.title.text, figure.y_range.start, figure.y_range.end) == (
        "n = 32",
        fresh.y_range.start,
        fresh.y_range.end,
    )
