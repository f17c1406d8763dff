"""One experiment's share of the work: its layout in the store, and its missing blocks."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from cvdist.errors import InputError
from cvdist.runner import sizes
from cvdist.runner.batches import Case
from cvdist.runner.block import Block
from cvdist.runner.failures import has_only_failed, stop_if_repeating
from cvdist.runner.trial import Trial
from cvdist.runner.work import changes, compatibility, growth, spelling
from cvdist.runner.work.changes import Past
from cvdist.runner.work.request import Position, Request
from cvdist.runner.work.reuse.loans import Loans, taken_up, with_blocks_for
from cvdist.runner.work.reuse.matching import Search
from cvdist.simulation.recipe import Recipe
from cvdist.store.ledger import Ledger, SeriesState
from cvdist.store.records import Layout
from cvdist.store.series import Series, series_of
from cvdist.store.tally import Tally
from cvdist.study.load import Study


@dataclass
class Job:
    series: dict[Position, Series]  # those that the study asks for
    cases: dict[Position, Case]
    canary: Case | None = None
    blocks: list[Block] = field(default_factory=list)
    is_tidy: bool = True
    has_rule: bool = False  # whether `until` may add blocks
    loans: Loans = field(default_factory=Loans)  # what other stores have of it

    def blocks_for(
        self, standing: SeriesState, indices: Iterable[int], retry: Iterable[int] = ()
    ) -> list[Block]:
        series, again, marks = standing.series, set(retry), standing.marks
        indices, case = sorted({*indices, *again}), self.cases[series.position]
        share = 1.0 if again else _share_left(standing, indices)
        return [Block(case, series, i, self.canary, marks.get(i), i in again, share) for i in indices]

    def with_recipe(self, recipe: Recipe) -> "Job":
        cases = {at: replace(case, recipe=recipe) for at, case in self.cases.items()}
        canary = self.canary and replace(self.canary, recipe=recipe)
        blocks = [replace(each, case=cases[each.series.position], canary=canary) for each in self.blocks]
        return replace(self, cases=cases, canary=canary, blocks=blocks)

    @property
    def recipe(self) -> Recipe:
        return next(iter(self.cases.values())).recipe


@dataclass(frozen=True)
class Wishes:
    """What the user asks for beside the study."""

    retry_failed: bool = False
    accept_changes: bool = False
    reuse: tuple[Past, ...] = ()


def job_of(study: Study, name: str, past: Past | None, wishes: Wishes) -> tuple[Layout, Job]:
    """The model is tried only where there is something to add, or it has been edited."""
    experiment, recipe = study.experiments[name], study.recipes[name]
    old, ledger = (past.layout, past.ledger) if past else (None, None)
    if old:
        compatibility.check_design(old, experiment, recipe)
        recipe = replace(recipe, engine=old.settings.engine)
    sizes.check_memory(experiment)
    request, reached = Request(experiment, experiment.swept, recipe, study.seed, old), _reached(past)
    with Trial(name, recipe, experiment.timeout) as trial:
        edits = changes.edits_of(request, trial, old) if old else []
        request = _respelt(request, trial, old, bool(edits)) if old else request
        is_known = old is not None and growth.is_known(request, reached)
        if old and is_known and not edits:
            job = _job(name, request, old, ledger, wishes.retry_failed, is_known)
            if not job.blocks and not job.has_rule:
                return old, job
        if not is_known:
            request.warn_of_left_out(name)
        found = growth.described(request, trial)
        notes = growth.choose_engine(request, trial, found)
        cases = [wanted.case for wanted in request.series.values()]
        canary, is_repeatable = trial.canary(cases), trial.check(cases[0])
        how = {"is_repeatable": is_repeatable, "accept": wishes.accept_changes}
        accepted = changes.judged(past, request, trial, found, edits, **how) if past else []
        if old and is_known:
            layout = old
        else:
            learnt = growth.learnt(name, request, trial, found, notes)
            layout = growth.grown(name, request, trial, learnt, found, reached)
        layout = changes.brought_up_to_date(layout, request, trial, found, accepted, is_edited=bool(edits))
        offers = (
            Search(name, request, layout, trial, found).offers(wishes.reuse, past, **how)
            if wishes.reuse
            else []
        )
    if not old and not experiment.block_size:
        layout = with_blocks_for(offers, layout)
    job = _job(name, request, layout, ledger, wishes.retry_failed, is_known, canary)
    job.loans, layout = taken_up(offers, layout, job.blocks, Loans({}, ledger, not wishes.retry_failed))
    return layout, job


def _reached(past: Past | None) -> growth.Reached:
    before = {each.position: each for each in series_of(past.name, past.layout)} if past else {}

    def reached(position: Position) -> int:
        marks = past.ledger.marks(before[position]).values() if past else ()
        return max(
            (mark.block * before[position].block_size + mark.replications for mark in marks), default=0
        )

    return reached


def _respelt(request: Request, trial: Trial, old: Layout, is_edited: bool) -> Request:
    if not is_edited:
        spelling.check_spelling(request, trial, old)
    if repr(swept := spelling.respelt(request, trial, old)) == repr(request.experiment.swept):
        return request
    return Request(request.experiment, swept, request.recipe, request.seed, old)


def _job(
    name: str,
    request: Request,
    layout: Layout,
    ledger: Ledger | None,
    retry_failed: bool,
    is_known: bool,
    canary: Case | None = None,
) -> Job:
    series = {each.position: each for each in series_of(name, layout) if each.position in request.series}
    if (total := sum(each.blocks for each in series.values())) > sizes.MAX_BLOCKS:
        raise InputError(
            f"{total:,} blocks are past the limit of {sizes.MAX_BLOCKS:,}. Raise block_size, in a new store."
        )
    kept = {"records": tuple(layout.facts.records)}
    cases = {at: replace(w.case, batch=replace(w.case.batch, **kept)) for at, w in request.series.items()}  # type: ignore[arg-type]
    job = Job(series, cases, canary, has_rule=any(each.is_running for each in series.values()))
    empty = (SeriesState(each, Tally.empty(each), {}, [], [], True) for each in series.values())
    lazily = (ledger.read(each) for each in series.values()) if ledger else ()
    retry = retry_failed or (ledger is not None and _only_failures(lazily))
    for standing in (ledger.read(each) for each in series.values()) if ledger else empty:
        stop_if_repeating(standing)
        each, failing = standing.series, set(standing.tally.failing if retry else ())
        missing = {*standing.missing, *(ledger.without_values(each) if ledger else ())}
        if is_known and not each.stop:  # the later blocks are left to the request that asked for them
            wanted = -(-request.experiment.replications // each.block_size)
            missing = {index for index in missing if index < wanted or index in standing.marks}
        again = [index for index, mark in standing.marks.items() if mark.name(each) in failing]
        job.blocks += job.blocks_for(standing, missing, again)
        job.is_tidy &= standing.is_merged and not standing.superseded and not each.is_running
        if missing or again or each.is_running:
            request.check_splitters(each)
    # Every series gets its first block early, so a partial store shows whole curves.
    job.blocks.sort(key=lambda block: (block.index, -block.seconds))
    return job


def _only_failures(standings: Iterable[SeriesState]) -> bool:
    found = []
    for standing in standings:
        if standing.tally.succeeded.any():
            return False
        found.append(standing)
    return has_only_failed(found)


def _share_left(standing: SeriesState, indices: list[int]) -> float:
    """Of the fits of those blocks, the share that the store does not hold."""
    series, tally = standing.series, standing.tally
    if not indices or not tally.marks:
        return 1.0
    fits, replications = [each.fits for each in series.splittings], sum(len(series.block(i)) for i in indices)
    left = sum(
        count * (series.replications - done)
        for count, done in zip(fits, tally.succeeded + tally.failed, strict=True)
    )
    return float(min(max(left / (sum(fits) * replications), 0.01), 1))
