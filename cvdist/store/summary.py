"""A store's summary. It is made from the sums, and reads replications only to compare cells with gaps."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cvdist.errors import printable
from cvdist.simulation.outputs import Outcomes
from cvdist.simulation.recipe import METRIC
from cvdist.statistics.about import HIGH, LOW, About, Measure
from cvdist.statistics.part import Part
from cvdist.statistics.replications import InMemory
from cvdist.statistics.summary import Summary
from cvdist.store.backends import Backend, StoreLike, backend_at
from cvdist.store.ledger import SeriesState
from cvdist.store.manifest import ledger_of, read_manifest
from cvdist.store.outdated import Outdated, outdated
from cvdist.store.records import Layout, MetricFacts
from cvdist.store.replications import StoredReplications
from cvdist.store.series import Series, series_of
from cvdist.store.tally import BlockSums
from cvdist.words import listing

log = logging.getLogger(__name__)

_EVERY_STATISTIC = "*"


def summarize(store: StoreLike) -> Summary:
    """Compute every statistic of every cell, with its standard error. The store may be unfinished.

    Where it is incomplete, or holds values that are known to be wrong, a warning says so.

    Examples
    --------
    With the store from the example of `run`:

    >>> table = cvdist.summarize("mean.zarr").table
    >>> table[["gamma", "estimate", "estimate_se"]].round(2)
       gamma  estimate  estimate_se
    0    0.1      1.03         0.01
    1    0.5      1.08         0.01
    """
    summary = read_summary(store)
    for notice in summary.notices:
        log.warning("%s", printable(notice))
    return summary


def read_summary(store: StoreLike) -> Summary:
    """Summarize a store without warnings, for a caller that shows `notices` itself."""
    backend = backend_at(store)
    manifest = read_manifest(backend)
    ledger = ledger_of(backend, manifest)
    parts = []
    notices = []
    unfinished = []
    for name, layout in manifest.experiments.items():
        faults = [fault for fault in outdated(layout) if fault.wrong]
        notices += [_outdated_notice(name, fault) for fault in faults]
        for series in series_of(name, layout):
            state = ledger.read(series)
            if state.damaged:
                place = printable(str(series))
                log.warning(
                    "%s: %d damaged blocks are left out. `cvdist run` redoes them.", place, len(state.damaged)
                )
            part = stored_part(backend, state)
            marked = {**part.marked, **_outdated_flags(series, faults)}
            if state.missing or series.is_running:
                unfinished.append(len(series.cells))
            parts.append(replace(part, marked=marked, is_of_metrics=layout.has_metrics))
    if unfinished:
        notices.insert(0, _incomplete_notice(sum(unfinished), sum(len(part.cells) for part in parts)))
    abouts = {name: _about(layout) for name, layout in manifest.experiments.items()}
    return Summary(abouts, parts, notices)


def stored_part(backend: Backend, state: SeriesState) -> Part:
    """Give the statistics of a series in a store, with access to its kept replications."""
    return replace(part_of(state.series, state.tally), replications=StoredReplications.of(backend, state))


def part_of(series: Series, sums: BlockSums, outcomes: Outcomes | None = None) -> Part:
    """Give the statistics of a series from its sums, and its outcomes by (splitting, replication) if any."""
    by_cell = {name: values[series.rows] for name, values in (outcomes or {}).items()}
    state = series.stop.state if series.stop else None
    return Part(
        experiment=series.experiment,
        point=series.coordinates,
        cells=series.cells,
        sums=sums.sums[series.rows],
        best_risk=series.best_risk,
        true_index=series.truth.true_index,
        terms=series.terms,
        marked={"capped": state == "capped", "unmet": state == "unmet", "repeated": sums.repeats},
        source_rows=series.truth.source_rows,
        is_sampled=series.is_sampled,
        has_unknown_noise=series.has_unknown_noise,
        replications=InMemory(by_cell) if by_cell else None,
        metric=_measure(series.truth.metric) if series.truth.metric else None,
    )


def _measure(metric: MetricFacts) -> Measure:
    if isinstance(metric.ideal, str):
        return Measure(metric.words, HIGH if metric.ideal == "high" else LOW)
    return Measure(metric.words, metric.ideal)


def _incomplete_notice(unfinished: int, cells: int) -> str:
    return (
        f"This store is incomplete: {unfinished:,} of its {cells:,} cells lack replications that the study "
        "asks for. Unless a run is still writing to it, run the study again to finish it."
    )


def _outdated_notice(experiment: str, fault: Outdated) -> str:
    statistics = "" if _EVERY_STATISTIC in fault.wrong else f" of {listing(fault.wrong)}"
    schemes = listing(sorted(fault.schemes))
    return (
        f"{experiment}: the stored values{statistics} are wrong for {schemes}. {fault.reason} "
        "To get the right ones, compute it again in a new store."
    )


def _outdated_flags(series: Series, faults: Sequence[Outdated]) -> dict[str, np.ndarray]:
    """Tell for each flag which cells have values that are known to be wrong."""
    flags: dict[str, np.ndarray] = {}
    for fault in faults:
        is_touched = np.array([cell.scheme in fault.schemes for cell in series.cells])
        for statistic in fault.wrong:
            flag = "outdated" if statistic == _EVERY_STATISTIC else f"outdated:{statistic}"
            flags[flag] = flags.get(flag, False) | is_touched
    return flags


def _about(layout: Layout) -> About:
    settings = layout.settings
    stops = dict.fromkeys((each.stop.rule, each.stop.cap) for each in layout.series if each.stop)
    return About(
        model=settings.model,
        params=settings.params,
        swept=list(layout.axes.sweep),
        candidates=_candidates(layout),
        permutations=settings.permutations,
        keep=settings.keep,
        estimated=layout.facts.estimated,
        notes=layout.facts.notes,
        schemes=layout.schemes,
        values={key: layout.axes.coordinates(key) for key in layout.axes.sweep},
        learners=_learners(layout),
        records=layout.facts.records,
        level=settings.level,
        metrics=_metrics(layout),
        compare=layout.settings.compare,
        until=[rule.model_dump(exclude_none=True) | {"cap": cap} for rule, cap in stops],
    )


def _metrics(layout: Layout) -> dict[str, Measure]:
    """Describe each value of the dimension `metric`, unless that is a parameter of the user's model."""
    if not layout.has_metrics:
        return {}
    axis = list(layout.axes.sweep).index(METRIC)
    labels = layout.axes.sweep[METRIC]
    facts = {int(place.split(".")[axis]): truth.metric for place, truth in layout.facts.truths.items()}
    return {labels[at]: _measure(metric) for at, metric in sorted(facts.items()) if metric}


def _learners(layout: Layout) -> dict[Any, list[str]]:
    """Label the candidates of each swept learner."""
    if "candidates" not in layout.axes.sweep:
        return {}
    axis = list(layout.axes.sweep).index("candidates")
    names = layout.axes.coordinates("candidates")
    return {
        names[int(point.split(".")[axis])]: truth.candidates or layout.facts.candidates
        for point, truth in layout.facts.truths.items()
    }


def _candidates(layout: Layout) -> list[str]:
    """Label the candidates. Swept ones keep their label only where all lists agree on it."""
    lists = [truth.candidates or layout.facts.candidates for truth in layout.facts.truths.values()]
    labels = [{each[i] for each in lists if i < len(each)} for i in range(max(map(len, lists)))]
    return [min(found) if len(found) == 1 else f"candidate {i}" for i, found in enumerate(labels)]
