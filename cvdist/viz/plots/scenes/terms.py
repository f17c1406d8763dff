"""Several statistics of the same cells along γ: the MSE's terms, the chances of selection, the trade-off."""

from collections.abc import Mapping, Sequence

import pandas as pd

from cvdist.errors import InputError
from cvdist.statistics.export import with_error
from cvdist.viz import labels
from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.scenes import scales
from cvdist.viz.plots.scenes.curves import (
    all_series,
    dot_places,
    draw_curve,
    draw_level,
    draw_optimum,
    trusted,
    within,
)
from cvdist.viz.plots.scenes.scales import INK, Axis
from cvdist.viz.plots.scenes.scene import Drawing, Scene, described
from cvdist.viz.plots.slices import Slice, listed


def mse_terms(request: PlotRequest) -> Drawing:
    names = {"MSE": "mse", "Variance": "mse_variance", "Squared bias": "mse_bias"}
    if not request.logy:
        names["Cross term"] = "mse_cross"
    terms = {term: request.cells("gamma", statistic=name) for term, name in names.items()}
    total = terms["MSE"]
    x_axis = scales.coordinate_axis("gamma", total.at["gamma"])[0]
    note = (
        "Few test rows make the estimate noisy, and few training rows bias it. The best γ balances the two."
    )
    drawing = Drawing(notes=[note])
    for title, panel in _panels(request, total):
        alike = pd.concat([cells.in_unit_of(panel).rows for cells in terms.values()])
        scene = Scene(title, x_axis, scales.value_axis(total.label, alike, request.logy))
        _draw_terms(scene, terms, panel, [INK, *scales.COLOURS])
        drawing.scenes.append(scene)
    return drawing


def selection_frequencies(request: PlotRequest) -> Drawing:
    """Give each panel its own candidates. A line marks the best γ by the request's statistic, if any."""
    first = request.cells("gamma", statistic="p_selected_0")
    judged = request.cells("gamma") if request.statistic else None
    x_axis = scales.coordinate_axis("gamma", first.at["gamma"])[0]
    drawing = Drawing(notes=["Bands are two standard errors."])
    panels = [
        (title, panel, first.only(first.at.index.to_series().isin(panel)).candidates)
        for title, panel in _panels(request, first)
    ]
    known = list(dict.fromkeys(label for _, _, candidates in panels for label in candidates))
    colours = dict(zip(known, scales.COLOURS if len(known) <= 7 else scales.ramp(len(known)), strict=False))
    for title, panel, candidates in panels:
        if len(candidates) < 2:
            continue
        terms = {}
        for index, label in enumerate(candidates):
            term = f"Candidate {label}" if label.isdigit() else label
            terms[term] = request.cells("gamma", statistic=f"p_selected_{index}")
            column = drawing.columns.setdefault(f"candidate_{index}", pd.Series("", first.at.index))
            column[panel] = label
        scene = Scene(title, x_axis, Axis("Chance of being selected", -0.04, 1.04))
        _draw_terms(scene, terms, panel, [colours[label] for label in candidates])
        if judged:
            for gamma in judged.at["gamma"][judged.rows["best"] & judged.at.index.isin(panel)].dropna():
                scene.upright(gamma, f"Best γ by {labels.in_sentence(judged.label)}")
        drawing.scenes.append(scene)
    if not drawing.scenes:
        raise InputError("there is nothing to plot: with one candidate, nothing is selected.")
    return drawing


def _panels(request: PlotRequest, cells: Slice) -> list[tuple[str, pd.Index]]:
    facet = listed(request.facet)
    return cells.panels(facet + cells.free("gamma", *facet), "gamma")


def _draw_terms(scene: Scene, terms: Mapping[str, Slice], panel: pd.Index, colours: Sequence[str]) -> None:
    """Draw a curve for each statistic. Only the MSE has its optimum marked."""
    for (term, cells), colour in zip(terms.items(), colours, strict=False):
        gamma = cells.at["gamma"][panel]
        spots = dot_places(scene.x, gamma).sort_values()
        rows = cells.rows.loc[spots.index]
        if cells.statistic != "mse":
            rows = rows.assign(best=False, tied=False, near=False)
        if gamma.isna().all():
            draw_level(scene, rows, colour, term)
        else:
            draw_curve(scene, spots, rows, colour, term)
            draw_optimum(scene, spots, rows, colour)
        scene.mark(described(cells.at.loc[spots.index], rows, f"{term}: "), spots, rows["value"], colour, 4)


def tradeoff(request: PlotRequest) -> Drawing:
    """Draw a path for each curve, through the ratios. Its dots grow with γ."""
    risk = request.cells("gamma")
    parsimony = request.cells("gamma", statistic="p_not_over")
    by, facet = request.roles(risk, "gamma")
    chance = parsimony.rows["value"]
    gamma = risk.at["gamma"]
    texts = described(risk.at, risk.rows)
    texts["reading"] += [
        f"; not over-selecting {with_error(*pair)}" for pair in zip(chance, parsimony.rows["se"], strict=True)
    ]
    series = all_series(risk, by, gamma)
    note = (
        "To over-select is to pick a candidate that is more complex than the true one. "
        "Dots grow with γ, and a ring marks the best true value."
    )
    drawing = Drawing(notes=[note], columns=risk.columns())
    for title, panel in risk.panels(facet, "gamma", *by):
        alike = risk.in_unit_of(panel)
        y_axis = scales.value_axis(alike.label, alike.rows, request.logy)
        scene = Scene(title, scales.spanning(parsimony.label, chance), y_axis)
        for label, colour, index in within(series, panel):
            rows = risk.rows.loc[index]
            sizes = (3 + 7 * gamma[index].fillna(0.5)).round()
            scene.line(chance[index], trusted(rows), colour, label, width=1.5)
            scene.mark(texts.loc[index], chance[index], rows["value"], colour, sizes)
            for best in index[rows["best"]]:
                scene.ring(chance[best], rows["value"][best], colour)
        drawing.scenes.append(scene)
    return drawing
