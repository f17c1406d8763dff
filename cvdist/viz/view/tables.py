"""The numbers under a plot, as tables of text."""

import pandas as pd

from cvdist import words
from cvdist.viz import labels
from cvdist.viz.plots.cells import UNITS, metric_names, records
from cvdist.viz.plots.slices import Place, Slice, has_excess
from cvdist.viz.view.winners import NEAR, ranges

MOST_ROWS = 300
TIED = "Tied with it"
ERRORS = "± is one Monte Carlo standard error."
MEANS = "The answer at the top is about the means, which may lie in another order than the medians."
SETS = (
    "Tied ratios are within two paired standard errors of the best. The 5% is of the best's distance from "
    "the ideal: the best possible value for a true one, 0 for an MSE and 1 for a chance."
)


def optimum_table(cells: Slice) -> pd.DataFrame:
    """Give each curve a row, with its best ratio and those that are as good."""
    keys = [*cells.free("gamma", "scheme"), "scheme"]
    label = cells.label
    optima = cells.rows[cells.rows["best"]]
    optimum_at = dict(zip(optima.index, records(optima), strict=True))
    sets = cells.rows[["gamma_effective", "tied", "near"]]
    found: list[dict[str, str]] = []
    for place, index in cells.groups(keys):
        if len(found) == MOST_ROWS:
            found.append({"Scheme": "…", "Split": "`cvdist summary --optimum` lists the rest."})
            break
        curve = sets.loc[index]
        has_ratio = curve["gamma_effective"].notna().any()
        row = _coordinates(cells, place) | {"Best γ": "undecided" if has_ratio else "–"}
        for best in (optimum_at[each] for each in index if each in optimum_at):
            row |= {"Split": labels.split(best), label: labels.reading(best)}
            if has_ratio:
                unknown = "no best possible value" if has_excess(cells.statistic) else "–"
                row["Best γ"] = labels.value("gamma", best["gamma_effective"])
                row[TIED] = ranges(curve, "tied")
                row[NEAR.capitalize()] = ranges(curve, "near") or unknown
        found.append(row)
    return pd.DataFrame(found).fillna("")


def cell_table(cells: Slice) -> pd.DataFrame:
    """Give each cell a row."""
    free = cells.free("scheme", "gamma")
    keys = [*(key for key in free if key in UNITS), *(key for key in free if key not in (*UNITS, "n"))]
    has_schemes = not cells.ignores_scheme or cells.at["scheme"].nunique() > 1
    label = (
        cells.label if cells.rows["unit"].nunique() == 1 else words.statistic(cells.statistic, "value").label
    )
    found = []
    for place, index in cells.groups([*keys, "scheme"]):
        order = cells.at.loc[index].sort_values(["n", "gamma"]).index
        for cell in records(cells.rows.loc[order[:MOST_ROWS]]):
            texts = _coordinates(cells, {key: place[key] for key in keys})
            if has_schemes:
                texts["Scheme"] = labels.method(place["scheme"], cell)
            found.append(texts | {"n": str(cell["n"]), label: labels.reading(cell, missing="–")})
            if len(found) == MOST_ROWS:
                return pd.DataFrame([*found, {label: "The CSV has the rest."}]).fillna("")
    return pd.DataFrame(found)


def _coordinates(cells: Slice, place: Place) -> dict[str, str]:
    names = metric_names(cells.summary, cells.experiments)
    if place.get("metric") in names:
        place = place | {"metric": words.sentence(names[place["metric"]])}
    return {
        words.dimension(key): "" if pd.isna(each) else labels.value(key, each) for key, each in place.items()
    }
