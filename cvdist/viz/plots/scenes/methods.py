"""Scenes with a row for each method, which is a scheme at a ratio or a learner: its errors and intervals."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cvdist.errors import InputError, unknown
from cvdist.viz import words
from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.rows import annotated, ranked
from cvdist.viz.plots.scenes import scales
from cvdist.viz.plots.scenes.curves import ERRORS, series
from cvdist.viz.plots.scenes.scales import COLOURS, INK, Axis
from cvdist.viz.plots.scenes.scene import Scene, described
from cvdist.viz.plots.slices import SAME, Slice, listed

MOST_METHODS = 40
FEW_METHODS = 16  # up to here, each ratio has a row by default
MISS = "Typical miss"


@dataclass(frozen=True)
class Lineup:
    """The cells that are compared, from the top down. `keys` name them in an address."""

    cells: Slice
    dimension: str
    keys: pd.Series
    labels: pd.Series
    place: str  # what they share

    @functools.cached_property
    def at(self) -> pd.DataFrame:
        return self.cells.at.loc[self.labels.index]

    def rows(self, statistic: str) -> pd.DataFrame:
        """Without their standing along γ, which is not what is compared here."""
        rows = annotated(self.cells.summary, statistic).loc[self.labels.index]
        rows.loc[:, ["best", "tied", "near"]] = False
        return rows

    def misses(self) -> pd.DataFrame:
        """The root of `mse_refit`, which has the loss' own unit."""
        rows = self.rows("mse_refit")
        root = np.sqrt(rows["value"].where(rows["value"] >= 0))  # less the truth's noise, it can be negative
        return rows.assign(value=root, se=rows["se"] / (2 * root), exact=np.nan)

    def reference(self, versus: Any) -> int | None:
        """The row that `versus` names, or else the best."""
        if versus in (None, ""):
            return next(iter(ranked(self.cells.summary, self.cells.statistic, self.cells.rows)), None)
        for names in (self.keys, self.labels, self.at[self.dimension].astype(str)):
            if (hits := names.index[names == str(versus)]).size:
                return int(hits[0])
        raise InputError(unknown("method", versus, list(self.keys)))

    def differences(self, reference: int) -> pd.DataFrame:
        cells, rows = self.cells, self.rows(self.cells.statistic)
        compared = [cells.summary.compare(cells.statistic, row, reference) for row in rows.index]
        value, se = np.array([(each.value, each.se) for each in compared]).T
        is_rounding = np.maximum(abs(value), se) <= SAME * abs(rows["value"][reference])
        value[is_rounding] = se[is_rounding] = 0
        return rows.assign(
            value=value,
            se=se,
            exact=np.nan,
            replications=[each.replications for each in compared],
            why_empty=[each.reason or own for each, own in zip(compared, rows["why_empty"], strict=True)],
            dominated=rows["dominated"] | rows["dominated"][reference],
            doubtful=rows["doubtful"] | rows["doubtful"][reference],
        )


def lineup(request: PlotRequest, intervals: bool = False) -> Lineup:
    """Without a given ratio: every one if that makes few rows, and otherwise each curve's best."""
    where, y = dict(request.where or {}), request.y
    wanted = where.get("gamma", words.EVERY)
    is_best = isinstance(wanted, str) and wanted == words.BEST
    cells = replace(request, where=where | {"gamma": words.EVERY if is_best else wanted}).cells(y, "gamma")
    if intervals and (cells := cells.only(cells.rows["interval"] != "")).at.empty:
        raise InputError(f"there is nothing to plot: {words.why_empty('coverage')}")
    if is_best or ("gamma" not in where and len(cells.at) > FEW_METHODS):
        cells = _best_of_each(cells)
    if len(cells.at) > MOST_METHODS:
        raise InputError(
            f"that is {len(cells.at)} methods, and a plot holds {MOST_METHODS}. Choose a smaller slice."
        )
    free = cells.free("gamma")
    varying = [key for key in cells.at if key == y or key in free]
    order = cells.at.index[:0].append([index for _, index in cells.groups([*varying, "gamma"])])
    at, counts = cells.at.loc[order], cells.at.groupby(varying, dropna=False)["n"].transform("size")
    keys, labels, shared = [], [], replace(cells, ratio=None).fixed(*varying)
    for row, place in at.to_dict("index").items():
        ratio = [words.value("gamma", place["gamma"])] * int(counts[row] > 1)  # type: ignore[call-overload]
        keys.append(", ".join([*(str(place[key]) for key in varying if not pd.isna(place[key])), *ratio]))
        labels.append(_label(cells, place, varying, "gamma" not in shared, bool(ratio or cells.ratio)))
    return Lineup(cells, y, pd.Series(keys, order), pd.Series(labels, order), words.place(shared))


def _best_of_each(cells: Slice) -> Slice:
    """A curve without an optimum keeps its first cell, so that no method goes missing."""
    order = cells.rows["best"].sort_values(ascending=False, kind="stable").index
    later = cells.at.loc[order].drop(columns="gamma").duplicated()
    return replace(cells.only(~later[cells.at.index]), ratio=words.BEST)


def interval_lineup(request: PlotRequest) -> Lineup:
    return lineup(request, intervals=True)


def _label(cells: Slice, place: dict[Any, Any], varying: Sequence[str], differ: bool, chosen: bool) -> str:
    """It has its ratio where those `differ`. A label of the study's own has it only if it was `chosen`."""
    options = cells.summary.experiments[place["experiment"]].schemes.get(place["scheme"], {})
    is_own = place["scheme"].partition("(")[0] != options.get("scheme", place["scheme"])
    keys = [*varying, *["gamma"] * (differ and (chosen or not is_own or "scheme" not in varying))]
    texts = [words.place({key: place[key]}).removeprefix("learner " * (key == "candidates")) for key in keys]
    return ", ".join(filter(None, texts))


def method_scenes(request: PlotRequest) -> list[Scene]:
    line = lineup(request)
    cells, reference = line.cells, line.reference(request.versus)
    colours, misses = pd.Series(INK, line.labels.index), line.misses()
    for _, colour, index in series(cells, listed(line.dimension), colours.index, cells.rows["fits"]):
        colours[index] = colour
    panels = [
        ("Bias", "Estimate − true error", line.rows("bias"), 0.0),
        ("Spread", "SD of the estimate", line.rows("sd"), np.nan),
        (MISS, "RMS of estimate − true error", misses, np.nan),
    ]
    if cells.statistic not in ("bias", "sd", "mse_refit"):
        panels.insert(
            0,
            (
                cells.label,
                "Mean" if words.kind(cells.statistic) in ("risk", "value") else "Value",
                line.rows(cells.statistic),
                np.nan,
            ),
        )
    columns = {"method": line.labels, "fits": cells.rows["fits"]}
    columns |= {"typical_miss": misses["value"], "typical_miss_se": misses["se"]}
    if reference is not None and len(line.labels) > 1:
        less = line.differences(reference)
        panels.append((f"Difference from {line.labels[reference]}", cells.label, less, 0.0))
        columns |= {
            "versus": line.labels[reference],
            "difference": less["value"],
            "difference_se": less["se"],
        }
    scenes = []
    for title, label, rows, ideal in panels:
        scenes.append(_panel(line, title, label, [rows], ideal))
        _dots(scenes[-1], line, rows, colours, f"{title}: ")
    if cells.rows["fits"].nunique() > 1:
        scenes.append(_cost(line, misses, colours.to_numpy()))
    return _finished(scenes, line, columns)


def coverage_scenes(request: PlotRequest) -> list[Scene]:
    line = interval_lineup(request)
    rows, width = line.rows(line.cells.statistic), line.rows("width")
    level = rows["level"].iloc[0] if rows["level"].nunique() == 1 else np.nan
    coverage = _panel(line, line.cells.label, "Share that holds the truth", [rows], level, "Nominal level")
    _dots(coverage, line, rows, COLOURS[0], "Coverage: ")
    sides = {"miss_above": (COLOURS[1], 0.14), "miss_below": (COLOURS[2], -0.14)}
    misses = _panel(
        line, "Misses on each side", "Share of intervals", list(map(line.rows, sides)), (1 - level) / 2
    )
    for name, (colour, shift) in sides.items():
        label = words.wording(name).label
        _dots(misses, line, line.rows(name), colour, f"{label}: ", shift)
        misses.line([np.nan], [np.nan], colour, label)
    widths = _panel(line, "Width", "Mean width", [width], np.nan)
    _dots(widths, line, width, COLOURS[0], "Width: ")
    for y, own in enumerate(rows["level"] if np.isnan(level) else ()):  # experiments of different levels
        for scene, x in ((coverage, own), (misses, (1 - own) / 2)):
            scene.line([x, x], [-y - 0.4, -y + 0.4], INK, width=1, dash="dashed")
    columns = {"method": line.labels, "interval": rows["interval"], "level": rows["level"]}
    for scene in (coverage, misses):  # a share has no values beyond these
        scene.x = replace(
            scene.x,
            low=max(scene.x.low, -scene.x.high / 25),
            high=min(scene.x.high, 1 + (1 - scene.x.low) / 25),
        )
    return _finished([coverage, misses, widths], line, columns)


def _finished(scenes: list[Scene], line: Lineup, columns: dict[str, Any]) -> list[Scene]:
    scenes[0].columns = columns
    scenes[0].heading = line.place
    lines = max(text.count("\n") for _, text in scenes[0].y.ticks) + 1
    for scene in scenes:
        scene.depth = max((0.7 + lines) * len(line.labels), 9)
    return scenes


def _axis(label: str, tables: Sequence[pd.DataFrame], *also: float) -> Axis:
    """No method is an outlier, so it spans all that can be trusted."""
    value, se, doubtful = (
        np.concatenate([rows[key] for rows in tables]) for key in ("value", "se", "doubtful")
    )
    kept = ~doubtful | doubtful.all()
    value, half = value[kept], ERRORS * se[kept]
    return scales.spanning(label, np.r_[value, value - half, value + half, also], margin=0.08)


def _panel(
    line: Lineup, title: str, label: str, tables: Sequence[pd.DataFrame], ideal: float, named: str = ""
) -> Scene:
    ticks = [(-float(i), scales.folded(text, 3)) for i, text in enumerate(line.labels)]
    scene = Scene(title, _axis(label, tables, ideal), Axis("", 0.4 - len(ticks), 0.6, False, ticks, True))
    if np.isfinite(ideal):
        scene.line([ideal, ideal], [scene.y.low, scene.y.high], INK, named, width=1, dash="dashed")
    return scene


def _dots(
    scene: Scene, line: Lineup, rows: pd.DataFrame, colours: Any, prefix: str, shift: float = 0
) -> None:
    y, colours = shift - np.arange(len(rows)), np.broadcast_to(colours, len(rows))
    ends = scene.x.clip(np.c_[*_bounds(rows), np.nan * y])
    for colour in dict.fromkeys(colours.tolist()):
        scene.line(ends[colours == colour].ravel(), np.repeat(y[colours == colour], 3), colour)
    x = np.clip(rows["value"].to_numpy(), scene.x.at(0.02), scene.x.at(0.98))
    scene.mark(described(line.at, rows, prefix), x, y, colours, 7)


def _bounds(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the bars. A value that cannot be trusted has none."""
    value, half = np.where(rows["doubtful"], np.nan, rows["value"]), ERRORS * rows["se"].to_numpy()
    return value - half, value + half


def _cost(line: Lineup, rows: pd.DataFrame, colours: np.ndarray) -> Scene:
    fits = rows["fits"]
    x = scales.spanning("Fits of each candidate", fits, True)
    ticks = (
        scales.round_ticks(x)
        if fits.max() > 6 * fits.min()
        else [(each, str(each)) for each in fits.agg(["min", "max"])]
    )
    scene = Scene(
        f"{MISS} against cost", replace(x, ticks=ticks[:: len(ticks) // 7 + 1]), _axis(MISS, [rows])
    )
    texts, (low, high) = described(line.at, rows, f"{MISS}: "), _bounds(rows)
    texts["reading"] += [f"; {count:,} fits" for count in fits]
    for colour in dict.fromkeys(colours.tolist()):
        own = colours == colour
        scene.bars(fits.to_numpy()[own], low[own], high[own], colour)
    scene.mark(texts, fits, rows["value"], colours, 7)
    return scene
