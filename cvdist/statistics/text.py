"""A summary as text: which cells and statistics are shown, and how they read."""

import json
import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from cvdist.errors import InputError, unknown
from cvdist.grid import Grid
from cvdist.schemes.registry import PAPER
from cvdist.simulation.recipe import INNER_GAMMA
from cvdist.statistics.definitions import why_empty
from cvdist.statistics.export import to_csv, with_error
from cvdist.statistics.versus import chosen, conditions, printed

if TYPE_CHECKING:
    from cvdist.statistics.summary import About, Summary

log = logging.getLogger(__name__)

_SETTERS = {"table": Grid.text, "markdown": Grid.markdown, "latex": Grid.latex}
_ASSESSMENT = ["estimate", "risk", "mse", "mse_refit"]
_METHODS = ["estimate", "risk_refit", "bias", "sd", "mse_refit"]
_INTERVALS = ["estimate", "bias", "mse_refit", "coverage", "width"]
_SELECTION = ["risk", "risk_refit", "mse_refit", "p_correct"]
_RECORDS = 4  # shown unasked


def text(
    summary: "Summary",
    format: str,
    statistics: list[str],
    where: Mapping[str, Any] | None,
    experiment: str | Sequence[str] | None,
    optimum: str | None,
    versus: tuple[str, Any] | None,
    target_se: float | None,
) -> str:
    if format not in (formats := [*_SETTERS, "csv", "json"]):
        raise InputError(unknown("format", format, formats))
    if optimum and statistics and optimum not in statistics:
        raise InputError("--optimum and --statistic name different statistics. Give one of them.")
    if versus and (optimum or target_se is not None):
        raise InputError("--versus gives differences, so it cannot go with --optimum or --target-se.")
    names = list(
        dict.fromkeys(statistics or ([optimum or "mse"] if optimum or target_se is not None else []))
    )
    table = _table(summary, names, optimum, versus, target_se)
    cells = summary.table.loc[:, "experiment":"gamma_effective"].iloc[:, :-1]  # type: ignore[misc]
    table = table[chosen(cells, conditions(experiment, where))[table.index]]
    if table.empty:
        raise InputError("no row is left: --versus omits its own value, and --optimum repeated ratios.")
    _warn_where_empty(summary, table, names)
    if format == "csv":
        return to_csv(table)
    if format == "json":
        rows = table.astype(object).where(table.notna() & ~table.isin([math.inf, -math.inf]), None)
        return json.dumps(rows.to_dict("records"), indent=1) + "\n"
    less = f", less {versus[0]}={versus[1]}" if versus else ""
    found = grids(summary, table, names, less, compact=format != "table")
    return "\n\n".join(map(_SETTERS[format], found)) + "\n"


def _table(
    summary: "Summary",
    names: list[str],
    optimum: str | None,
    versus: tuple[str, Any] | None,
    target_se: float | None,
) -> pd.DataFrame:
    """Of all cells, so that a slice does not move an optimum or lose a counterpart."""
    table = summary.versus(*versus) if versus else summary.table
    if names:
        columns = [summary.column(name) + end for name in names for end in ("", "_se")]
        table = table[[*table.loc[:, :"flags"], *dict.fromkeys(columns)]]  # type: ignore[misc]
    if optimum:
        table = table.join(summary.optimum(optimum)[["best", "tied", "near"]], how="inner")
    if target_se is not None:
        table = table.join(summary.replications_needed(optimum or names[0], target_se))
    return table


def _warn_where_empty(summary: "Summary", table: pd.DataFrame, names: list[str]) -> None:
    for experiment, rows in table[table["replications"] > 0].groupby("experiment", sort=False):
        for name in names:
            if rows[summary.column(name)].isna().all():
                log.warning("%s: %s", experiment, why_empty(name))


def grids(
    summary: "Summary", table: pd.DataFrame, names: Sequence[str] = (), less: str = "", *, compact: bool
) -> Iterator[Grid]:
    """One for each experiment. Where `compact`, what all its rows share goes into the title."""
    for experiment, rows in table.groupby("experiment", sort=False):
        about = summary.experiments[str(experiment)]
        places, shown = _places(rows), {name: summary.column(name) for name in names or _main(about)}
        notes = [about.model, *[f"{' and '.join(about.estimated)} estimated"] * bool(about.estimated)]
        notes += [f"{100 * about.level:.10g}% intervals"] * _has_intervals(about)
        title = f"{experiment} ({'; '.join(notes)}){less}"
        if compact:
            if places.get("gamma_effective") == places.get("gamma"):
                places.pop("gamma_effective", None)
            shared = [key for key, values in places.items() if key != "scheme" and len(set(values)) == 1]
            title += "".join(f", {key} = {places.pop(key)[0]}" for key in shared)
        columns = [*places.items(), *_readings(rows, shown), *_remarks(rows, shown)]
        header, cells = zip(*columns, strict=True)
        yield Grid(header, list(zip(*cells, strict=True)), title, about.notes)


def _has_intervals(about: "About") -> bool:
    return any("interval" in entry for entry in about.schemes.values())


def _main(about: "About") -> list[str]:
    """The statistics that answer the experiment's question."""
    is_plain = all(entry["scheme"] in PAPER and len(entry) == 1 for entry in about.schemes.values())
    if _has_intervals(about):
        names = _INTERVALS
    elif INNER_GAMMA in about.swept:
        names = _METHODS
    elif len(about.candidates) > 1:
        names = _SELECTION if is_plain else ["estimate", "risk_refit", "bias", "mse_refit", "p_correct"]
    else:
        names = _ASSESSMENT if is_plain else _METHODS
    return [*names, *about.records[:_RECORDS]]


def _places(rows: pd.DataFrame) -> dict[str, list[str]]:
    """A scheme without a ratio shows none."""
    places = rows.loc[:, "scheme":"replications"]  # type: ignore[misc]
    places = places.assign(gamma=places["gamma"].where(places["gamma_effective"].notna()))
    return {str(key): printed(values.tolist()) for key, values in places.dropna(axis=1, how="all").items()}


def _readings(rows: pd.DataFrame, statistics: dict[str, str]) -> Iterator[tuple[str, list[str]]]:
    for name in statistics.values():
        if rows[name].notna().any():
            yield name, [with_error(value, se, "") for value, se in rows[[name, f"{name}_se"]].to_numpy()]


def _remarks(rows: pd.DataFrame, statistics: dict[str, str]) -> Iterator[tuple[str, list[str]]]:
    if "best" in rows:
        sets = rows[["best", "tied", "near"]].fillna(False).to_dict("records")
        yield "optimum", ["best" if row["best"] else " ".join(map(str, filter(row.get, row))) for row in sets]
    if "replications_needed" in rows:
        yield "replications_needed", list(rows["replications_needed"].astype("string").fillna(""))
    if rows["failed"].any():
        yield "failed", list(map(str, rows["failed"]))
    shown = {"", *statistics, *statistics.values()}
    flags = [" ".join(f for f in each.split(";") if f.partition(":")[2] in shown) for each in rows["flags"]]
    if any(flags):
        yield "flags", flags
