"""One experiment's share of the work: its layout in the store, and its missing blocks."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from cvdist.errors import InputError
from cvdist.runner import sizes
from cvdist.runner.batches import Case
from cvdist.runner.block import Block
from cvdist.runner.failures import has_only_failed, stop_if_repeating
from cvdist.runner.trial import Trial, facts
from cvdist.runner.trial.facts import Described
from cvdist.runner.work import compatibility, growth, recheck
from cvdist.runner.work.request import Position, Request
from cvdist.simulation.recipe import Recipe
from cvdist.store.backends import Backend
from cvdist.store.ledger import Ledger, Standing
from cvdist.store.manifest import ledger_of, library_versions
from cvdist.store.records import Layout, Manifest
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

    def blocks_for(
        self, standing: Standing, indices: Iterable[int], retry: Iterable[int] = ()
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


def job_of(
    study: Study, name: str, stored: Manifest | None, backend: Backend | None, retry_failed: bool
) -> tuple[Layout, Job]:
    """The model is tried only where there is something to add."""
    experiment, recipe = study.experiments[name], study.recipes[name]
    old = stored.experiments.get(name) if stored else None
    ledger = ledger_of(backend, stored) if backend and stored and old else None
    before = {each.position: each for each in series_of(name, old)} if old else {}
    recipe = replace(recipe, engine=old.settings.engine) if old else recipe

    def reached(position: Position) -> int:
        marks = ledger.marks(before[position]).values() if ledger else ()
        return max(
            (mark.block * before[position].block_size + mark.replications for mark in marks), default=0
        )

    sizes.check_memory(experiment)
    request = Request(experiment, experiment.swept, recipe, study.seed, old)
    with Trial(name, recipe, experiment.timeout) as trial:
        if old:
            recheck.check_spelling(request, trial, old)
            if repr(swept := recheck.respelt(request, trial, old)) != repr(experiment.swept):
                request = Request(experiment, swept, recipe, study.seed, old)
        if old and growth.is_known(request, reached):
            job = _job(name, request, old, ledger, retry_failed, is_known=True)
            if not job.blocks and not job.has_rule:
                return old, job
        else:
            request.warn_of_left_out(name)
        found = growth.described(request, trial)
        notes = growth.choose_engine(request, trial, found)
        cases = [wanted.case for wanted in request.series.values()]
        canary = trial.canary(cases)
        is_repeatable = trial.check(cases[0])
        if stored and old and ledger:
            _check_same(stored, request, trial, found, ledger if is_repeatable else None, before)
        is_known = old is not None and growth.is_known(request, reached)
        layout = (
            old
            if old and is_known
            else growth.grown(
                name, request, trial, growth.learnt(name, request, trial, found, notes), reached
            )
        )
    digests = {key: each.data_digest for key, each in found.items() if each.data_digest}
    seen = {"versions": library_versions(), "data_digests": layout.facts.data_digests | digests}
    layout = layout.model_copy(update={"facts": layout.facts.model_copy(update=seen)})
    return layout, _job(name, request, layout, ledger, retry_failed, is_known, canary)


def _check_same(
    stored: Manifest,
    request: Request,
    trial: Trial,
    found: dict[str, Described],
    ledger: Ledger | None,
    before: dict[Position, Series],
) -> None:
    """Refuse to add values that the stored ones would not have been computed beside."""
    assert request.old
    old, digests = (
        request.old.facts,
        {key: each.data_digest for key, each in found.items() if each.data_digest},
    )
    if any(old.data_digests.get(key, digest) != digest for key, digest in digests.items()):
        raise compatibility.other_numbers(stored, "the table is now read in another way")
    if old.sample and not compatibility.close(
        old.sample, trial.may(facts.sample, growth.witness(request)) or []
    ):
        raise compatibility.other_numbers(
            stored, "the model now draws other data from the same random stream, or none"
        )
    if ledger is None or (old.versions == library_versions() and (old.data_digests or not digests)):
        return
    iterative, started = (
        any(each.iterative for each in found.values()),
        [s for s in before.values() if ledger.marks(s)],
    )
    asked = [each for each in started if each.position in request.series] or started
    for series in {id(each): each for each in asked[:1] + asked[-1:]}.values():
        case = request.case_of(series)
        if case and recheck.agrees(trial, ledger, series, case, iterative) is False:
            raise compatibility.other_numbers(
                stored, f"at {series}, finished replications now give other values"
            )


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
    kept = {"records": tuple(layout.facts.records), "measures_risk": layout.facts.measures_risk}
    cases = {at: replace(w.case, batch=replace(w.case.batch, **kept)) for at, w in request.series.items()}  # type: ignore[arg-type]
    job = Job(series, cases, canary, has_rule=any(each.is_running for each in series.values()))
    empty = (Standing(each, Tally.empty(each), {}, [], [], True) for each in series.values())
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


def _only_failures(standings: Iterable[Standing]) -> bool:
    found = []
    for standing in standings:
        if standing.tally.succeeded.any():
            return False
        found.append(standing)
    return has_only_failed(found)


def _share_left(standing: Standing, indices: list[int]) -> float:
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
