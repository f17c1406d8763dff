"""From a study and a store to the blocks that are missing, and what follows when they are done."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from cvdist import streams
from cvdist.errors import InputError, RunError
from cvdist.runner import sizes
from cvdist.runner.block import Block
from cvdist.runner.failures import has_only_failed, stop_if_repeating
from cvdist.runner.work import compatibility
from cvdist.runner.work.changes import Past
from cvdist.runner.work.experiment import Job, Wishes, job_of
from cvdist.runner.work.looks import judged, with_records
from cvdist.runner.work.reuse.matching import experiments_in
from cvdist.simulation.recipe import Recipe
from cvdist.store.backends import Backend, StoreLike, Writer, backend_at
from cvdist.store.lease import Alive, lease
from cvdist.store.ledger import Ledger, SeriesState, tidy
from cvdist.store.manifest import (
    find_manifest,
    ledger_of,
    library_versions,
    outdated_files,
    read_manifest,
    write_manifest,
)
from cvdist.store.records import Layout, Manifest
from cvdist.store.series import Series, series_of
from cvdist.study.load import Study, located

log = logging.getLogger(__name__)

Stores = StoreLike | Sequence[StoreLike]


@dataclass
class Work:
    """What a store must become to hold a study."""

    stored: Manifest | None
    manifest: Manifest
    jobs: dict[str, Job]  # by experiment
    is_tidy: bool  # whether the metadata and merged sums are as they should be
    refusals: dict[str, InputError] = field(default_factory=dict)  # of the experiments that have no job

    @property
    def series(self) -> list[Series]:
        """Those that the study asks for."""
        return [series for job in self.jobs.values() for series in job.series.values()]

    @property
    def blocks(self) -> list[Block]:
        """Those of their blocks that were missing at the start, in the order of work."""
        return [block for job in self.jobs.values() for block in job.blocks]

    @property
    def may_grow(self) -> bool:
        return any(job.has_rule for job in self.jobs.values())

    @property
    def has_lenders(self) -> bool:
        return any(job.loans.lenders for job in self.jobs.values())

    def raise_refusals(self, others: str = "") -> None:
        """`others` says what became of the other experiments."""
        if self.refusals:
            rest = [f"{others}: {', '.join(self.jobs)}."] if self.jobs and others else []
            cause = next(iter(self.refusals.values())).__cause__
            raise InputError("\n\n".join([*map(str, self.refusals.values()), *rest])) from cause

    def with_recipes(self, recipes: dict[str, Recipe]) -> "Work":
        return replace(self, jobs={name: job.with_recipe(recipes[name]) for name, job in self.jobs.items()})

    def commit(self, writer: Writer) -> None:
        """Create, upgrade, extend or repair the store's metadata."""
        if find_manifest(writer.backend) != self.stored:
            raise InputError(
                f"another run changed {writer.backend} while this one was starting. Run it again."
            )
        self.manifest = write_manifest(writer, self.stored, self.manifest)

    def reuse(self, backend: Backend, alive: Alive) -> str:
        """Copy what other stores have of its blocks. Returns a line on how much that was."""
        if not self.has_lenders:
            return ""
        before = self.blocks
        with lease(backend, alive) as writer:
            self.commit(writer)
            for job in self.jobs.values():
                job.blocks = job.loans.left_of(job.blocks, writer)
        self.stored, self.is_tidy = read_manifest(backend), False
        share = 1 - sum(each.seconds for each in self.blocks) / max(
            sum(each.seconds for each in before), 1e-300
        )
        return f"reused {min(share, 0.99) if self.blocks else 1:.0%} of the work"

    def as_if_reused(self) -> "Work":
        jobs = {name: replace(job, blocks=job.loans.left_of(job.blocks)) for name, job in self.jobs.items()}
        return replace(self, jobs=jobs)

    def repair(self, backend: Backend, alive: Alive) -> bool:
        """What is left to do where no block is missing. Returns whether a review has asked for more."""
        if self.is_tidy:
            return False
        with lease(backend, alive) as writer:
            self.commit(writer)
            return bool(self.review(writer))

    def missing(self, backend: Backend, blocks: Iterable[Block] | None = None) -> list[Block]:
        """Those of its blocks, or of the given ones, whose marks are not in the store."""
        ledger, found = Ledger(backend), list(self.blocks if blocks is None else blocks)
        series = {id(block.series): block.series for block in found}
        marks = {key: ledger.marks(each) for key, each in series.items()}
        latest = (marks[id(block.series)].get(block.index) for block in found)
        return [
            block
            for block, mark in zip(found, latest, strict=True)
            if not mark or mark.version < block.mark.version
        ]

    def review(self, writer: Writer, series: Iterable[Series] | None = None) -> list[Block]:
        """Look at what some series, or all, have finished. Returns the further blocks that they now need.

        Raises RunError where the work must stop.
        """
        if series is None and self.may_grow:  # another process may have made the earlier reviews
            self._follow(read_manifest(writer.backend))
        asked = self.series if series is None else series
        looked = {(s.experiment, s.position): self.jobs[s.experiment].series[s.position] for s in asked}
        records, finished, failing = {}, [], set(self.jobs)
        for standing in tidy(writer, looked.values()):
            each = standing.series
            stop_if_repeating(standing)
            failing -= {each.experiment} if standing.tally.succeeded.any() else set()
            if each.is_running and not standing.missing:
                level = self._layout(each).settings.level
                records[each.experiment, each.position] = judged(writer.backend, standing, level)
                finished.append(standing)
        for name in failing & {name for name, _ in looked}:
            self._stop_if_all_fail(writer.backend, name)
        if records:
            self._follow(write_manifest(writer, None, with_records(self.manifest, records)))
        further, lent = list[Block](), []
        for standing in finished:
            blocks = list(self._further(standing))
            further += (left := self.jobs[standing.series.experiment].loans.left_of(blocks, writer))
            lent += [standing.series] if blocks and not left else []
        return further + (self.review(writer, lent) if lent else [])

    def _layout(self, series: Series) -> Layout:
        return self.manifest.experiments[series.experiment]

    def _follow(self, manifest: Manifest) -> None:
        self.manifest = manifest
        for name, job in self.jobs.items():
            if job.has_rule:
                job.series |= {
                    s.position: s
                    for s in series_of(name, manifest.experiments[name])
                    if s.position in job.series
                }

    def _further(self, standing: SeriesState) -> Iterator[Block]:
        job = self.jobs[standing.series.experiment]
        grown = standing._replace(series=job.series[standing.series.position])
        return iter(job.blocks_for(grown, grown.missing))

    def _stop_if_all_fail(self, backend: Backend, name: str) -> None:
        if self.jobs[name].canary:  # then each block has seen to it that its failures are the model's own
            return
        ledger = Ledger(backend)
        if has_only_failed(standings := [ledger.read(each) for each in self.jobs[name].series.values()]):
            traceback = standings[0].tally.failures[0].traceback
            raise RunError(f"{name} fails in every cell, so the work was stopped.\n{traceback}")


def find_work(
    study: Study,
    store: StoreLike | Backend | None,
    *,
    retry_failed: bool = False,
    accept_changes: bool = False,
    reuse: Stores = (),
    check_space: bool = True,
) -> Work:
    """Nothing is written. An experiment that cannot go on in the store is set aside, unless all are such."""
    backend = None if store is None else backend_at(store)
    stored = find_manifest(backend) if backend else None
    layouts = dict(stored.experiments) if stored else {}
    compatibility.check_names(list(layouts), study)
    if stored:
        compatibility.check_seed(stored, study)
    if backend and check_space:
        fresh = (each for name, each in study.experiments.items() if name not in layouts)
        sizes.check_space(backend, sum(map(sizes.least_bytes, fresh)), study.source)
    lending = experiments_in([reuse] if isinstance(reuse, str | os.PathLike) else reuse, study.seed)
    jobs, refusals, wishes = {}, {}, Wishes(retry_failed, accept_changes, lending)
    for name in study.experiments:
        past = (
            Past(name, stored, ledger_of(backend, stored)) if backend and stored and name in layouts else None
        )
        try:
            with located(study.source, name):
                layouts[name], jobs[name] = job_of(study, name, past, wishes)
        except InputError as error:
            if not past:
                raise
            refusals[name] = error
    blocks = [block for job in jobs.values() for block in job.blocks]
    manifest = _manifest(stored, study.seed, layouts, adding=bool(blocks))
    if backend and check_space:
        sizes.check_space(
            backend, sum(sizes.series_bytes(*share) for share in by_series(blocks)), study.source
        )
    is_tidy = manifest == stored and all(job.is_tidy for job in jobs.values())
    is_tidy = is_tidy and backend is not None and not outdated_files(backend, manifest)
    work = Work(stored, manifest, jobs, is_tidy, refusals)
    if not jobs:
        work.raise_refusals()
    if lending and blocks and not work.has_lenders:
        log.warning(
            "the stores to reuse have nothing that the study lacks. `cvdist show` tells what they hold."
        )
    return work


def _manifest(stored: Manifest | None, seed: int, layouts: dict[str, Layout], adding: bool) -> Manifest:
    if stored is None:
        draws = {"streams_version": streams.VERSION, "sample_draw": streams.sample_draw()}
        return Manifest.model_validate(
            draws | {"versions": [library_versions()], "seed": seed, "experiments": layouts}
        )
    versions = stored.versions
    if adding:
        compatibility.check_streams(stored)
        versions = versions + [now for now in [library_versions()] if now not in versions]
    return stored.model_copy(update={"versions": versions, "experiments": layouts})


def by_series(blocks: list[Block]) -> list[tuple[Series, int, int]]:
    """Each series among the blocks, with its numbers of blocks and replications there."""
    grouped: dict[int, list[Block]] = {}
    for block in blocks:
        grouped.setdefault(id(block.series), []).append(block)
    return [(some[0].series, len(some), sum(len(b.replications) for b in some)) for some in grouped.values()]
