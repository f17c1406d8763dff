"""A summary's rows as text: which statistics are shown unasked, and how they read."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from cvdist.grid import Grid
from cvdist.schemes.registry import PAPER
from cvdist.simulation.recipe import INNER_GAMMA
from cvdist.statistics.about import About
from cvdist.statistics.export import to_csv, with_error, without_error
from cvdist.statistics.versus import printed

_ASSESSMENT = ["estimate", "risk", "mse", "mse_refit"]
_METHODS = ["estimate", "risk_refit", "bias", "sd", "mse_refit"]
_INTERVALS = ["estimate", "bias", "mse_refit", "coverage", "width"]
_SELECTION = ["risk", "risk_refit", "mse_refit", "p_correct"]
_SELECTION_METHODS = ["estimate", "risk_refit", "bias", "mse_refit", "p_correct"]
_RECORDS = 4  # shown unasked
HEAVY_TAIL = (
    "A number in brackets is only the average of these replications. A few of them carry it, so it has no "
    "standard error, and its expectation may be infinite."
)

Column = tuple[str, list[str]]  # a heading and its cells


@dataclass(frozen=True)
class Section:
    """What is shown of one experiment."""

    experiment: str
    about: About
    rows: pd.DataFrame
    columns: Mapping[str, str]  # of the statistics that are shown, by name
    reasons: Sequence[str]  # sentences that say why values are missing
    versus: tuple[str, object] | None = None


def main_statistics(about: About) -> list[str]:
    """Name the statistics that answer an experiment's question."""
    is_plain = all(entry["scheme"] in PAPER and len(entry) == 1 for entry in about.schemes.values())
    if _has_intervals(about):
        names = _INTERVALS
    elif INNER_GAMMA in about.swept:
        names = _METHODS
    elif len(about.candidates) > 1:
        names = _SELECTION if is_plain else _SELECTION_METHODS
    else:
        names = _ASSESSMENT if is_plain else _METHODS
    return [*names, *about.records[:_RECORDS]]


def explained(lack: str, reasons: Mapping[str, pd.Series]) -> list[str]:
    """Write a sentence for each reason that rows have, naming the statistics that it bears on."""
    statistics: dict[str, list[str]] = {}
    for name, of_rows in reasons.items():
        for reason in of_rows.dropna().unique():
            statistics.setdefault(reason, []).append(name)
    sentences = []
    for reason, names in statistics.items():
        is_affected = pd.concat([reasons[name] == reason for name in names], axis=1).any(axis=1)
        where = "" if is_affected.all() else f" in {is_affected.sum()} of {len(is_affected)} cells"
        sentences.append(f"There is {lack} of {', '.join(names)}{where}, because {reason}")
    return sentences


def to_json(table: pd.DataFrame) -> str:
    """Write a table as a list of records. A number that is not finite is null."""
    rows = table.astype(object).where(table.notna() & ~table.isin([math.inf, -math.inf]), None)
    return json.dumps(rows.to_dict("records"), indent=1) + "\n"


DATA_FORMATS = {"csv": to_csv, "json": to_json}
GRID_FORMATS = {"table": Grid.text, "markdown": Grid.markdown, "latex": Grid.latex}


def grid_of(section: Section, *, compact: bool) -> Grid:
    """Lay out a section. Where `compact`, what all its rows share goes into the title."""
    places = _places(section.rows)
    title = _title(section)
    if compact:
        if places.get("gamma_effective") == places.get("gamma"):
            places.pop("gamma_effective", None)
        shared = [key for key, values in places.items() if key != "scheme" and len(set(values)) == 1]
        for key in shared:
            title += f", {key} = {places.pop(key)[0]}"
    columns = [*places.items(), *_readings(section), *_remarks(section)]
    header, cells = zip(*columns, strict=True)
    return Grid(header, list(zip(*cells, strict=True)), title, [*section.about.notes, *footnotes(section)])


def footnotes(section: Section) -> list[str]:
    """Explain a section's missing values and brackets."""
    if any(any(_is_dominated(section.rows, name, column)) for name, column in section.columns.items()):
        return [*section.reasons, HEAVY_TAIL]
    return list(section.reasons)


def _title(section: Section) -> str:
    about = section.about
    facts = [about.model]
    if about.estimated:
        facts.append(f"{' and '.join(about.estimated)} estimated")
    if _has_intervals(about):
        facts.append(f"{100 * about.level:.10g}% intervals")
    title = f"{section.experiment} ({'; '.join(facts)})"
    if section.versus:
        dimension, value = section.versus
        title += f", less {dimension}={value}"
    return title


def _has_intervals(about: About) -> bool:
    return any("interval" in entry for entry in about.schemes.values())


def _places(rows: pd.DataFrame) -> dict[str, list[str]]:
    """Print the coordinates and the count. A scheme without a ratio shows none."""
    places = rows.loc[:, "scheme":"replications"]  # type: ignore[misc]
    places = places.assign(gamma=places["gamma"].where(places["gamma_effective"].notna()))
    return {str(key): printed(values.tolist()) for key, values in places.dropna(axis=1, how="all").items()}


def _is_dominated(rows: pd.DataFrame, name: str, column: str) -> list[bool]:
    return [
        f"dominated:{name}" in flags.split(";") and not math.isnan(value)
        for flags, value in zip(rows["flags"], rows[column], strict=True)
    ]


def _readings(section: Section) -> Iterator[Column]:
    rows = section.rows
    for name, column in section.columns.items():
        if rows[column].notna().any():
            cells = zip(rows[column], rows[f"{column}_se"], _is_dominated(rows, name, column), strict=True)
            yield (
                column,
                [without_error(value) if heavy else with_error(value, se, "") for value, se, heavy in cells],
            )


def _remarks(section: Section) -> Iterator[Column]:
    rows = section.rows
    if "best" in rows:
        sets = rows[["best", "tied", "near"]].fillna(False).to_dict("records")
        yield "optimum", ["best" if row["best"] else " ".join(map(str, filter(row.get, row))) for row in sets]
    if "replications_needed" in rows:
        yield "replications_needed", list(rows["replications_needed"].astype("string").fillna(""))
    if rows["failed"].any():
        yield "failed", list(map(str, rows["failed"]))
    shown = {"", *section.columns, *section.columns.values()}
    flags = [
        " ".join(flag for flag in each.split(";") if flag.partition(":")[2] in shown)
        for each in rows["flags"]
    ]
    if any(flags):
        yield "flags", flags
