"""An experiment's layout in the store, new or extended, from its request and a trial of its model."""

from fractions import Fraction

from cvdist.runner import sizes
from cvdist.runner.trial import facts
from cvdist.runner.work.learning import learn_facts
from cvdist.runner.work.request import Request, Wanted
from cvdist.runner.work.sameness.fingerprint import Fingerprint
from cvdist.runner.work.sameness.verdict import Verdict
from cvdist.runner.work.trial_results import TrialResults
from cvdist.simulation.outputs import outputs_of
from cvdist.store.records import CellRecord, CellSet, Layout, SeriesRecord, point_key
from cvdist.store.rules import check_rule
from cvdist.store.series import series_of
from cvdist.study.cells import fits_of

SplitCounts = dict[tuple[int, str], int]  # by n and key, of the splittings that follow the data


def grown_layout(name: str, request: Request, findings: TrialResults) -> Layout:
    """Make the layout that holds both the stored series and the request's."""
    old = request.old
    experiment = request.experiment
    learnt = learn_facts(name, request, findings)
    cell_sets, series = _series_records(request, findings)
    asked_sets = {record.cells for record in series if record.position in request.series}
    widest = max(len({cell.key for cell in cell_sets[index].cells}) for index in asked_sets)
    block_size = old.block_size if old else sizes.block_size(experiment.at_full_size(), learnt, widest)
    sizes.check_block(experiment, block_size, widest)
    named = dict(old.named) if old else {}
    for key, labels in request.recipe.named.items():
        named[key] = named.get(key, {}) | labels
    asked = experiment.model_dump(mode="json", exclude_none=True)
    earlier = [each for each in old.requests if each != asked] if old else []
    layout = Layout(
        settings=request.settings,
        schemes=request.schemes,
        named=named,
        requests=[*earlier, asked],
        source_hash=old.source_hash if old else None,
        file_hashes=old.file_hashes if old else {},
        sources=old.sources if old else {},
        changes=old.changes if old else [],
        axes=request.axes,
        block_size=block_size,
        shard=old.shard if old else (len(request.axes.schemes), len(request.axes.gamma)),
        facts=learnt,
        cell_sets=cell_sets,
        series=series,
    )
    if experiment.until:
        judged = [each for each in series_of(name, layout) if each.position in request.series]
        check_rule([each.without_dropped() for each in judged], experiment.until, layout)
    return layout


def with_fingerprint(
    layout: Layout, request: Request, findings: TrialResults, now: Fingerprint, verdict: Verdict
) -> Layout:
    """Record the model as it is now, once the verdict has found that it gave any stored values."""
    settings = layout.settings
    params = request.recipe.params
    candidates = request.recipe.candidates
    defaults = dict(now.defaults)
    if not verdict.is_edit:  # what was written out stays so: a default may be another at other swept points
        params = settings.params | params
        candidates = candidates or settings.candidates
        before = layout.facts.defaults or {}
        defaults |= {key: None for key, value in before.items() if defaults.get(key) not in (None, value)}
    digests = {key: each.data_digest for key, each in findings.points.items() if each.data_digest}
    learnt = {
        "defaults": defaults,
        "versions": now.libraries,
        "data_digests": layout.facts.data_digests | digests,
    }
    other_sources = {text: each for text, each in layout.sources.items() if text != settings.model}
    given = {"model": now.model, "params": params, "candidates": candidates}
    return layout.model_copy(
        update={
            "settings": settings.model_copy(update=given),
            "facts": layout.facts.model_copy(update=learnt),
            "source_hash": now.source_hash,
            "file_hashes": layout.file_hashes | now.files,
            "sources": other_sources | now.sources,
            "changes": [*layout.changes, verdict.record()] if verdict.reasons else layout.changes,
            "revision": now.revision,
        }
    )


def _series_records(request: Request, findings: TrialResults) -> tuple[list[CellSet], list[SeriesRecord]]:
    """Make the record of every series, and the sets of cells that they point to."""
    old = request.old
    records = {each.position: each for each in old.series} if old else {}
    cells = {each.position: old.cell_sets[each.cells] for each in old.series} if old else {}
    counts = _split_counts(request, findings)
    made: dict[tuple[object, ...], CellSet] = {}  # so that series with the same cells share a set
    for position, wanted in request.series.items():
        if wanted.stored is None or wanted.has_new_cells or wanted.dropped != wanted.stored.dropped:
            outputs = findings.points[point_key(position)].truth_outputs
            before = cells.get(position)
            key = (wanted.asked, records[position].cells if before else None, wanted.dropped, outputs)
            if key not in made:
                made[key] = _cell_set(request, wanted, before, counts, outputs)
            cells[position] = made[key]
        target = wanted.target
        records[position] = SeriesRecord(
            position=position, cells=0, replications=target.replications, stop=target.stop
        )
    distinct = {id(each): each for each in cells.values()}
    numbers = {identity: number for number, identity in enumerate(distinct)}
    series = [each.model_copy(update={"cells": numbers[id(cells[at])]}) for at, each in records.items()]
    return list(distinct.values()), series


def _split_counts(request: Request, findings: TrialResults) -> SplitCounts:
    by_n = {
        wanted.case.batch.n: wanted.case
        for wanted in request.series.values()
        if wanted.has_new_cells and any(each.follows_data for each in wanted.case.batch.splittings)
    }
    return (findings.trial.may(facts.split_counts, list(by_n.values())) or {}) if by_n else {}


def _cell_set(
    request: Request, wanted: Wanted, old: CellSet | None, counts: SplitCounts, truth_outputs: tuple[str, ...]
) -> CellSet:
    """Join the stored cells of a series and the asked ones."""
    dropped = sorted(wanted.dropped)
    if old and wanted.stored and not wanted.has_new_cells:
        return old.model_copy(update={"dropped": dropped, "wider_covers": sorted(wanted.stored.covers)})
    records = {(cell.scheme, cell.gamma): cell for cell in old.cells} if old else {}
    batch = wanted.asked.batch
    for slot, cell in wanted.asked.by_slot.items():
        each = cell.splitting
        splits = counts.get((each.n, each.key), each.splits)
        effective = each.gamma_effective if each.size else None
        fits = fits_of(each, batch.inner) * splits // each.splits
        records.setdefault(slot, CellRecord(*slot, each.key, each.kind, each.size, splits, effective, fits))
    axes = request.axes
    cells = sorted(records.values(), key=lambda c: (axes.schemes[c.scheme], Fraction(axes.gamma[c.gamma])))
    outputs = [*(old.outputs if old else ()), *outputs_of(batch.splittings), *truth_outputs]
    return CellSet(cells=cells, outputs=list(dict.fromkeys(outputs)), dropped=dropped)
