"""Laying out one table of a summary: its caption, and its columns in the long or the wide form."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from cvdist import words
from cvdist.latex import Marked
from cvdist.statistics import footnotes
from cvdist.statistics.about import HIGH, LOW
from cvdist.statistics.export import with_error, without_error
from cvdist.statistics.footnotes import Footnotes
from cvdist.statistics.places import Place, is_rounded, places_of
from cvdist.statistics.text import Section, has_intervals, has_tests
from cvdist.text_table import TextTable

ERRORS = "± is one Monte Carlo standard error."
_NO_VALUE = "–"


class Column(NamedTuple):
    heading: str
    cells: list[Marked]  # by row


def grid_of(section: Section) -> TextTable:
    """Lay out a section. What all its rows share goes into the title."""
    request = section.listing.request
    notes = Footnotes(for_paper=request.format != "table")
    places = places_of(section)
    columns = [*_readings(section, notes), *_remarks(section, notes)]
    if request.optimum:
        for sentence in footnotes.verdicts(section, places, request.optimum):
            notes.add(sentence)

    keys = [place for place in places if place.key != section.across]
    varying = [place for place in keys if place.key == "scheme" or len(set(place.texts)) > 1] or keys[:1]
    shared = [place.named(place.texts[0]) for place in keys if place not in varying]
    header = [place.heading for place in varying]
    names = list(zip(*(place.texts for place in varying), strict=True)) or [()] * len(section.rows)
    subject = _subject(section)
    if section.across:
        across = next(place for place in places if place.key == section.across)
        if len(columns) == 1:
            heading = columns[0].heading
            subject = heading if section.metric in heading else f"{heading}, for the {section.metric}"
        else:
            header.append("Statistic")
        headings, rows = _wide(names, across, columns)
    else:
        headings, rows = _long(names, columns)
    return TextTable(
        header=[*header, *headings],
        rows=rows,
        title=_title(section, subject, shared),
        notes=section.about.notes,
        footnotes=notes.sentences,
        keys=len(header),
        wraps_headings=True,
    )


def wording(section: Section, name: str, metric: str | None = None) -> words.Wording:
    """Word a statistic. A value that the model records goes by its own name."""
    if name in section.about.records:
        return words.recorded(name)
    return words.statistic(name, metric or section.metric, section.about.candidates)


def shown_statistics(section: Section) -> list[str]:
    """Name the section's statistics that have a value in any row."""
    return [name for name in section.names if section.rows[section.listing.columns[name]].notna().any()]


def _long(
    names: Sequence[tuple[str, ...]], columns: Sequence[Column]
) -> tuple[list[str], list[list[object]]]:
    """Give a line for each cell. Ratios that round to the same folds have one line."""
    lines = {name: [*name, *(column.cells[at] for column in columns)] for at, name in enumerate(names)}
    return [column.heading for column in columns], [list(line) for line in lines.values()]


def _wide(
    names: Sequence[tuple[str, ...]], across: Place, columns: Sequence[Column]
) -> tuple[list[str], list[list[object]]]:
    """Give a column for each value of one dimension, and a line for each statistic of the other cells."""
    values = list(dict.fromkeys(across.texts))
    lines: dict[tuple[str, ...], dict[str, Marked]] = {}
    for at, name in enumerate(names):
        for column in columns:
            key = name if len(columns) == 1 else (*name, column.heading)
            lines.setdefault(key, {})[across.texts[at]] = column.cells[at]
    rows: list[list[object]] = [
        [*key, *(cells.get(value, "") for value in values)] for key, cells in lines.items()
    ]
    return [across.named(value) for value in values], rows


def _subject(section: Section) -> str:
    """Name the metric, with what is best of it."""
    ideals = section.facts["ideal"].unique()
    if section.facts["words"].nunique() > 1:
        return "several metrics" if section.about.metrics else "several losses"
    if not section.about.metrics:
        return section.metric
    target = "neither sign is better in itself" if section.about.compare else f"ideally {ideals[0]:g}"
    best = {LOW: "lower is better", HIGH: "higher is better"}.get(ideals[0], target)
    label = section.rows["metric"].iloc[0]
    is_ambiguous = [metric.words for metric in section.about.metrics.values()].count(section.metric) > 1
    return f"{section.metric} “{label}” ({best})" if is_ambiguous else f"{section.metric} ({best})"


def _title(section: Section, subject: str, shared: Sequence[str]) -> str:
    about = section.about
    request = section.listing.request
    if request.versus:
        dimension, value = request.versus
        base = (
            words.scheme(str(value)) if dimension == "scheme" else f"{words.dimension(dimension)} = {value}"
        )
        subject += f", as differences from {base}"
    facts = [f"model {about.model}", *shared]
    if about.compare and "candidates" not in about.swept:
        facts.append(about.candidates[0])
    counts = _counts(section)
    if counts.nunique() == 1:
        facts.append(f"{counts.iloc[0]:,} replications")
    if has_intervals(about):
        facts.append(f"{100 * about.level:.10g}% intervals")
    if has_tests(about):
        facts.append(f"tests at {100 * (1 - about.level):.10g}%")
    if section.facts["is_sampled"].any():
        facts.append("true values measured on a sample of rows")
    if "best_risk" in about.estimated and {"mse", "mse_bias", "mse_cross"} & set(section.names):
        facts.append("best possible value estimated")
    if request.format == "table":
        return f"{section.experiment}: {subject}; {', '.join(facts)}"
    return f"{words.sentence(subject)}. Experiment {section.experiment}: {', '.join(facts)}. Each {ERRORS}"


def _counts(section: Section) -> pd.Series:
    """Count each row's replications: those that are compared, or else all that were run."""
    rows = section.rows
    return rows["replications"] if section.listing.request.versus else rows["replications"] + rows["failed"]


def _readings(section: Section, notes: Footnotes) -> Iterator[Column]:
    shown = shown_statistics(section)
    for name in shown:
        yield Column(wording(section, name).label, list(_cells(section, name, notes)))
    labels = {name: f"“{wording(section, name).label}”" for name in section.names if name not in shown}
    sentences = footnotes.explained("no value", {labels[name]: section.why_empty(name) for name in labels})
    sentences += footnotes.explained(
        "no comparison", {labels[name]: section.why_uncompared(name) for name in labels}
    )
    for sentence in sentences:
        notes.add(notes.with_remedy(sentence))


def _cells(section: Section, name: str, notes: Footnotes) -> Iterator[Marked]:
    rows = section.rows
    column = section.listing.columns[name]
    reasons = zip(section.why_empty(name), section.why_uncompared(name), strict=True)
    is_mostly_lost = (rows["failed"] > rows["replications"]) & (section.listing.request.versus is None)
    for value, se, flags, (empty, uncompared), is_lost in zip(
        rows[column], rows[f"{column}_se"], rows["flags"], reasons, is_mostly_lost, strict=True
    ):
        if is_lost and not math.isnan(value):
            yield Marked(_NO_VALUE, notes.mark([notes.with_remedy(footnotes.MOSTLY_LOST)]))
            continue
        sentences = [] if math.isnan(value) else footnotes.of_flags(flags, name)
        for lack, reason in (("no value", empty), ("no comparison", uncompared)):
            if isinstance(reason, str):
                sentences.append(notes.with_remedy(f"There is {lack}, because {reason}"))
        text = with_error(value, se, _NO_VALUE)
        if f"dominated:{name}" in flags.split(";") and not math.isnan(value):
            notes.add(footnotes.HEAVY_TAIL)
            text = without_error(value)
        yield Marked(text, notes.mark(sentences))


def _remarks(section: Section, notes: Footnotes) -> Iterator[Column]:
    rows = section.rows
    is_versus = section.listing.request.versus is not None
    if "best" in rows and rows["gamma_effective"].notna().any():
        sets = rows[["best", "tied", "near"]].fillna(False).to_dict("records")
        texts = ["best" if row["best"] else ", ".join(map(str, filter(row.get, row))) for row in sets]
        has_ratio = rows["gamma_effective"].notna()
        notes.add(footnotes.SETS)
        yield Column("Optimum", [Marked(text) for text in pd.Series(texts, rows.index).where(has_ratio, "")])
    if "replications_needed" in rows:
        yield _numbers("Replications needed", rows["replications_needed"])
    if is_rounded(rows) and not section.across:
        yield _numbers("Test rows", section.facts["n_test"])
    if _counts(section).nunique() > 1:
        yield _numbers("Replications", _counts(section))
    if rows["failed"].any() and is_versus:
        notes.add(footnotes.COMPARED)
    elif rows["failed"].any():
        undefined = footnotes.UNDEFINED.format(metric="metric" if section.across else section.metric)
        notes.add(notes.with_remedy(undefined if section.about.metrics else footnotes.FAILED))
        yield _numbers("Left out" if section.about.metrics else "Failed", rows["failed"])


def _numbers(heading: str, numbers: pd.Series) -> Column:
    return Column(heading, [Marked("" if pd.isna(number) else f"{number:,}") for number in numbers])
