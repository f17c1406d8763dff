"""A summary's text in each format."""

import json
import logging
import math
from collections.abc import Sequence

import pandas as pd

from cvdist.errors import InputError, printable, unknown
from cvdist.statistics.export import to_csv
from cvdist.statistics.footnotes import explained
from cvdist.statistics.layout import ERRORS, grid_of, shown_statistics, wording
from cvdist.statistics.text import DATA_FORMATS, Listing, Section, dimensions, sections
from cvdist.text_table import TextTable, paragraph

log = logging.getLogger(__name__)

_SETTERS = {"table": TextTable.text, "markdown": TextTable.markdown, "latex": TextTable.latex}


def text_of(listing: Listing, notices: Sequence[str]) -> str:
    """Write the rows. What the format has no place for is logged."""
    format = listing.request.format
    if format in DATA_FORMATS:
        for notice in notices:
            log.warning("%s", printable(notice))
        for experiment, rows in listing.rows.groupby("experiment", sort=False):
            _warn(Section(listing, str(experiment), rows, listing.request.names or list(listing.columns)))
        table = listing.rows[[*listing.rows.columns.drop("folds"), "folds"]]
        return to_csv(table) if format == "csv" else to_json(table)
    blocks = [paragraph(notice, format) for notice in notices]
    blocks += map(_SETTERS[format], grids_of(listing))
    if format == "table":
        blocks.append(_legend(list(sections(listing))))
    else:
        for section in sections(listing):
            _warn(section)
    return "\n\n".join(blocks) + "\n"


def grids_of(listing: Listing) -> list[TextTable]:
    abouts = [listing.experiments[name] for name in listing.rows["experiment"].unique()]
    known = dict.fromkeys(key for about in abouts for key in dimensions(about))
    if listing.request.across and listing.request.across not in known:
        raise InputError(f"--across: {unknown('dimension', listing.request.across, known)}")
    return [grid_of(section) for section in sections(listing)]


def to_json(table: pd.DataFrame) -> str:
    """Write a table as a list of records. A number that is not finite is null."""
    rows = table.astype(object).where(table.notna() & ~table.isin([math.inf, -math.inf]), None)
    return json.dumps(rows.to_dict("records"), indent=1) + "\n"


def _legend(shown: Sequence[Section]) -> str:
    """Say once what each heading means, and by what name an option asks for it."""
    metrics = {section.metric for section in shown}
    metric = metrics.pop() if len(metrics) == 1 else "value"
    lines = {}
    for section in shown:
        for name in shown_statistics(section):
            label, meaning = wording(section, name, metric)
            lines[name] = f"{label} ({name}): {meaning}" if label != name else f"{label}: {meaning}"
    return "\n".join(map(printable, [*lines.values(), ERRORS]))


def _warn(section: Section) -> None:
    """Log why values are missing, with the remedy."""
    sentences = explained("no value", {name: section.why_empty(name) for name in section.names})
    sentences += explained("no comparison", {name: section.why_uncompared(name) for name in section.names})
    for sentence in sentences:
        log.warning("%s: %s", section.experiment, sentence)
