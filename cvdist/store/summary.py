"""A store's summary, from its sums alone."""

import logging
from collections.abc import Iterator
from pathlib import Path

from cvdist.paths import resolved
from cvdist.statistics.summary import About, Part, Summary
from cvdist.store.layout import Layout
from cvdist.store.ledger import Ledger
from cvdist.store.manifest import StoreLike, read_manifest

log = logging.getLogger(__name__)


def summarize(store: StoreLike) -> Summary:
    """Every statistic of every cell, with its standard error. The store may be partial, or being written."""
    root = resolved(store)
    layouts = read_manifest(root).experiments
    parts = (part for name, layout in layouts.items() for part in _parts(root, name, layout))
    return Summary({name: _about(layout) for name, layout in layouts.items()}, parts)


def _about(layout: Layout) -> About:
    settings, facts = layout.settings, layout.facts
    permuting = next((each for each in layout.requests if "permutation" in each.schemes), settings)
    return About(
        model=settings.model,
        params=settings.params,
        swept=list(layout.axes.sweep),
        candidates=facts.candidates,
        permutations=permuting.permutations,
        keep=settings.keep,
        estimated=facts.estimated,
        notes=facts.notes,
    )


def _parts(root: Path, name: str, layout: Layout) -> Iterator[Part]:
    ledger = Ledger(root)
    coordinates = {key: layout.axes.coordinates(key) for key in layout.axes.sweep}
    for series in layout.series(name):
        reading = ledger.read(series)
        if reading.damaged:
            log.warning(
                "%s: %d damaged blocks are left out. `cvdist run` redoes them.", series, len(reading.damaged)
            )
        point = {
            key: values[i] for (key, values), i in zip(coordinates.items(), series.position[1:], strict=True)
        }
        sums = reading.tally.sums[series.rows]
        yield Part(name, point, series.cells, sums, series.best_risk, series.truth.true_index)
