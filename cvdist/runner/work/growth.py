"""An experiment's layout, new or extended, from its request and a trial of its model."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from cvdist.errors import InputError, printable
from cvdist.runner import sizes
from cvdist.runner.batches import Case
from cvdist.runner.trial import Trial, facts
from cvdist.runner.trial.facts import Described
from cvdist.runner.work.looks import target
from cvdist.runner.work.request import Position, Request, Wanted
from cvdist.simulation.outputs import OUTPUTS
from cvdist.simulation.recipe import COMPILED, SCIKIT_LEARN
from cvdist.statistics.definitions import STATISTICS, YIELDING
from cvdist.store.manifest import library_versions
from cvdist.store.outdated import REVISION
from cvdist.store.records import CellSet, Facts, Layout, SeriesRecord, Truth, point_key
from cvdist.store.rules import check_rule
from cvdist.store.series import series_of
from cvdist.study.kinds import TAKEN, Name

log = logging.getLogger(__name__)

Reached = Callable[[Position], int]  # the replications up to a series' last finished block


def is_known(request: Request, reached: Reached) -> bool:
    """Whether the store's records already ask for all that the request does."""
    return all(
        wanted.old
        and not wanted.has_new_cells
        and _target(request, at, reached) == (wanted.old.replications, wanted.old.stop)
        for at, wanted in request.series.items()
    )


def described(request: Request, trial: Trial) -> dict[str, Described]:
    """By swept point."""
    known, points = request.old.facts.truths if request.old else {}, dict[str, list[Case]]()
    for position, wanted in request.series.items():
        points.setdefault(point_key(position), []).append(wanted.case)
    return {key: trial.must(facts.described, cases, key not in known) for key, cases in points.items()}


def choose_engine(request: Request, trial: Trial, found: dict[str, Described]) -> list[str]:
    """Leave the fits to scikit-learn where the compiled ones differ from its own. Returns a note on that."""
    if not any(COMPILED in each.engines for each in found.values()):
        return []
    is_older = request.old is not None and request.old.revision < REVISION
    cases = [wanted.case for wanted in request.series.values() if wanted.has_new_cells or is_older]
    if not cases:
        return []
    objection = trial.may(facts.engine_check, cases, grace=300)  # it may have to compile
    if objection is None or (request.old and not objection.changes_values):
        return []
    if request.old:
        raise InputError(
            f"{objection.note} The stored values are the compiled engine's, so use another experiment's name."
        )
    request.use(replace(request.recipe, engine=SCIKIT_LEARN))
    found |= described(request, trial)
    return [objection.note]


def grown(
    name: str, request: Request, trial: Trial, learnt: Facts, found: dict[str, Described], reached: Reached
) -> Layout:
    old, experiment, recipe = request.old, request.experiment, request.recipe
    widest = max(len(each.case.batch.splittings) for each in request.series.values())
    block_size = old.block_size if old else sizes.block_size(experiment, learnt, widest)
    sizes.check_block(experiment, block_size, widest)
    cell_sets, series = _series(request, trial, found, reached)
    asked = experiment.model_dump(mode="json", exclude_none=True)
    layout = Layout(
        settings=request.settings,
        schemes=request.schemes,
        named={
            key: (old.named.get(key, {}) if old else {}) | recipe.named.get(key, {})
            for key in {*recipe.named, *(old.named if old else ())}
        },
        requests=[*(each for each in (old.requests if old else []) if each != asked), asked],
        source_hash=recipe.code.digest if recipe.code else None,
        file_hashes=(old.file_hashes if old else {}) | recipe.digests,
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
        check_rule(
            [s for s in series_of(name, layout) if s.position in request.series], experiment.until, layout
        )
    return layout


def _series(
    request: Request, trial: Trial, found: dict[str, Described], reached: Reached
) -> tuple[list[CellSet], list[SeriesRecord]]:
    old, changed = request.old, {at: w for at, w in request.series.items() if w.has_new_cells}
    unsure = [w.case for w in changed.values() if any(each.follows_data for each in w.case.batch.splittings)]
    counts = trial.may(facts.split_counts, [*{c.batch.n: c for c in unsure}.values()]) if unsure else {}
    numbers: dict[int, tuple[int, CellSet]] = {}
    records = {}
    for position, before in ({each.position: each for each in old.series} if old else {}).items():
        records[position] = before, old.cell_sets[before.cells]  # type: ignore[union-attr]
    for position, wanted in request.series.items():
        replications, stop = _target(request, position, reached)
        if position in changed:
            cells = request.cell_set(wanted, counts or {}, found[point_key(position)].truth_outputs)
        else:
            cells = records[position][1]
        records[position] = (
            SeriesRecord(position=position, cells=0, replications=replications, stop=stop),
            cells,
        )
    series = [
        record.model_copy(update={"cells": numbers.setdefault(id(cells), (len(numbers), cells))[0]})
        for record, cells in records.values()
    ]
    return [cells for _, cells in numbers.values()], series


def _target(request: Request, position: Position, reached: Reached) -> tuple:
    wanted = request.series[position]
    return target(request.experiment, wanted.old, wanted.has_new_cells, lambda: reached(position))


def learnt(name: str, request: Request, trial: Trial, found: dict[str, Described], notes: list[str]) -> Facts:
    """The facts, with the costs timed anew."""
    old, first, cases = (
        request.old.facts if request.old else None,
        next(iter(found.values())),
        _ends(request.series.values()),
    )
    truths = dict(old.truths) if old else {}
    for key, each in found.items():
        truths[key] = _truth(request, key, each, truths.get(key), len((old or first).candidates))
    notes = list(dict.fromkeys([*(note for each in found.values() for note in each.notes), *notes]))
    for note in notes:
        log.warning("%s: %s", name, printable(note))
    digests = {key: each.data_digest for key, each in found.items() if each.data_digest}
    if old:
        timed = {"seconds": old.seconds | trial.seconds(cases), "data_digests": old.data_digests | digests}
        return old.model_copy(update={"truths": truths, **timed})
    by_point = [*{point_key(at): w.case for at, w in request.series.items()}.values()]
    records = trial.may(facts.record_names, by_point) if first.has_record else []
    return Facts(
        candidates=first.candidates,
        estimated=sorted({word for each in found.values() for word in each.estimated}),
        notes=notes,
        truths=truths,
        seconds=trial.seconds(cases),
        sample=trial.may(facts.sample, witness(request)) or [],
        records=_checked_records(records or []),
        data_digests=digests,
        versions=library_versions(),
    )


def witness(request: Request) -> Case:
    """Where the store's sample is drawn: at the start of every axis."""
    case, axes = next(iter(request.series.values())).case, request.axes
    named = {
        key: own | case.recipe.named.get(key, {})
        for key, own in (request.old.named if request.old else {}).items()
    }
    recipe = replace(case.recipe, named=case.recipe.named | named)
    return Case(
        recipe, {key: values[0] for key, values in axes.sweep.items()}, replace(case.batch, n=axes.n[0])
    )


def _truth(request: Request, key: str, found: Described, old: Truth | None, count: int) -> Truth:
    is_swept = "candidates" in request.axes.sweep
    if not is_swept and len(found.candidates) != count:
        raise InputError(
            f"there are {len(found.candidates)} candidates at one swept point, and {count} at another or in "
            "the store. List the candidates in the study, sweep them, or use an experiment for each."
        )
    cells = (
        (cell for at, w in request.series.items() if point_key(at) == key for cell in w.cells)
        if found.plain
        else ()
    )
    plain = {cell.scheme for cell in cells if cell.splitting.key in found.plain}
    return Truth(
        best_risk=(old or found).best_risk,
        true_index=(old or found).true_index,
        candidates=found.candidates if is_swept else None,
        engines=found.engines,
        source_rows=found.source_rows,
        plain=sorted(plain.union(old.plain if old else ())),
    )


def _ends(series: Iterable[Wanted]) -> list[Case]:
    """At each n, the first and the last swept point, and one for each list of candidates."""
    by_n: dict[int, list[Case]] = {}
    for wanted in series:
        by_n.setdefault(wanted.case.batch.n, []).append(wanted.case)
    ends = []
    for cases in by_n.values():
        learners = {str(case.point.get("candidates")): at for at, case in enumerate(cases)}
        ends += [cases[at] for at in sorted({0, *learners.values()})]
    return ends


def _checked_records(names: list[str]) -> list[str]:
    taken = {
        *OUTPUTS,
        *(STATISTICS.keys() - YIELDING),
        *(f"{name}_se" for name in (*(STATISTICS.keys() - YIELDING), *names)),
        "risk_variance",
        "risk_gap",
        "risk_gap_variance",
    }
    for name in names:
        try:
            TypeAdapter(Name).validate_python(name)
        except ValidationError:
            raise InputError(f"record returns the name {name!r}. Use letters, digits and _.") from None
        if TAKEN.fullmatch(name.lower()) or name.casefold() in taken:
            raise InputError(f"record returns {name!r}, which is already a dimension or column. Rename it.")
        taken.add(name.casefold())
    return names
