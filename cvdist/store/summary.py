"""A store's summary, from its sums alone."""

import logging
from collections.abc import Iterator

from cvdist.errors import printable
from cvdist.statistics.part import Part
from cvdist.statistics.summary import About, Summary
from cvdist.store.backends import StoreLike, backend_at
from cvdist.store.ledger import Ledger
from cvdist.store.manifest import ledger_of, read_manifest
from cvdist.store.records import Layout
from cvdist.store.series import Series, series_of
from cvdist.store.tally import Tally

log = logging.getLogger(__name__)


def summarize(store: StoreLike) -> Summary:
    """Every statistic of every cell, with its standard error. The store may be partial, or being written."""
    backend = backend_at(store)
    manifest = read_manifest(backend)
    layouts, ledger = manifest.experiments, ledger_of(backend, manifest)
    parts = (part for name, layout in layouts.items() for part in _parts(ledger, name, layout))
    return Summary({name: _about(layout) for name, layout in layouts.items()}, parts)


def part_of(series: Series, tally: Tally) -> Part:
    state = series.stop.state if series.stop else ""
    marked = (*[state] * (state in ("capped", "unmet")), *["repeated"] * tally.repeats)
    sums, true = tally.sums[series.rows], series.truth.true_index
    return Part(
        series.experiment,
        series.coordinates,
        series.cells,
        sums,
        series.best_risk,
        true,
        series.terms,
        marked,
    )


def _about(layout: Layout) -> About:
    settings, facts = layout.settings, layout.facts
    stops = dict.fromkeys((each.stop.rule, each.stop.cap) for each in layout.series if each.stop)
    return About(
        model=settings.model,
        params=settings.params,
        swept=list(layout.axes.sweep),
        candidates=_candidates(layout),
        permutations=settings.permutations,
        keep=settings.keep,
        estimated=facts.estimated,
        notes=facts.notes,
        schemes=layout.schemes,
        values={key: layout.axes.coordinates(key) for key in layout.axes.sweep},
        records=facts.records,
        level=settings.level,
        until=[rule.model_dump(exclude_none=True) | {"cap": cap} for rule, cap in stops],
    )


def _candidates(layout: Layout) -> list[str]:
    """Swept candidates have a label only where all lists agree on it."""
    lists = [truth.candidates or layout.facts.candidates for truth in layout.facts.truths.values()]
    labels = [{each[i] for each in lists if i < len(each)} for i in range(max(map(len, lists)))]
    return [min(found) if len(found) == 1 else f"candidate {i}" for i, found in enumerate(labels)]


def _parts(ledger: Ledger, name: str, layout: Layout) -> Iterator[Part]:
    for series in series_of(name, layout):
        standing = ledger.read(series)
        if count := len(standing.damaged):
            log.warning(
                "%s: %d damaged blocks are left out. `cvdist run` redoes them.", printable(str(series)), count
            )
        yield part_of(series, standing.tally)
