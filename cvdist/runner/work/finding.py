"""From a study and a store to the plan of a run. Nothing is written."""

import logging
import os
from collections.abc import Sequence

from cvdist import streams
from cvdist.errors import InputError, RunError
from cvdist.runner import sizes
from cvdist.runner.work import compatibility
from cvdist.runner.work.experiment import RunOptions, plan_experiment
from cvdist.runner.work.reuse.matching import experiments_in
from cvdist.runner.work.stored import StoredExperiment
from cvdist.runner.work.todo import ExperimentWork, Work
from cvdist.store.backends import Backend, StoreLike, backend_at
from cvdist.store.manifest import find_manifest, ledger_of, library_versions, outdated_files
from cvdist.store.records import Layout, Manifest
from cvdist.study.load import Study, located

log = logging.getLogger(__name__)

Stores = StoreLike | Sequence[StoreLike]


def find_work(
    study: Study,
    store: StoreLike | Backend | None,
    *,
    retry_failed: bool = False,
    accept_changes: bool = False,
    reuse: Stores = (),
    check_space: bool = True,
) -> Work:
    """Plan what a store lacks of a study. A stored experiment that cannot go on is set aside."""
    backend = None if store is None else backend_at(store)
    stored = find_manifest(backend) if backend else None
    known = stored.experiments if stored else {}
    compatibility.check_names(list(known), study)
    if stored:
        compatibility.check_seed(stored, study)
    if backend and check_space:
        fresh = [each for name, each in study.experiments.items() if name not in known]
        sizes.check_space(backend, sum(map(sizes.least_bytes, fresh)), study.source)
    sources = experiments_in([reuse] if isinstance(reuse, str | os.PathLike) else reuse, study.seed)
    work = _plan(study, backend, stored, RunOptions(retry_failed, accept_changes, sources))
    if not work.experiments:
        work.raise_refusals()
    if backend and check_space:
        needed = sum(sizes.series_bytes(*share) for share in sizes.by_series(work.blocks))
        sizes.check_space(backend, needed, study.source)
    if sources and work.blocks and not work.reuses:
        log.warning(
            "the stores to reuse have nothing that the study lacks. `cvdist show` tells what they hold."
        )
    return work


def _plan(study: Study, backend: Backend | None, stored: Manifest | None, options: RunOptions) -> Work:
    layouts = dict(stored.experiments) if stored else {}
    experiments: dict[str, ExperimentWork] = {}
    refusals: dict[str, InputError | RunError] = {}
    for name in study.experiments:
        earlier = None
        if backend and stored and name in stored.experiments:
            earlier = StoredExperiment(name, stored, ledger_of(backend, stored))
        try:
            with located(study.source, name):
                layouts[name], experiments[name] = plan_experiment(study, name, earlier, options)
        except (InputError, RunError) as error:
            if earlier is None:
                raise
            refusals[name] = error
    is_adding = any(each.blocks or each.may_grow for each in experiments.values())
    manifest = _manifest(stored, study.seed, layouts, is_adding)
    is_tidy = manifest == stored and all(each.is_tidy for each in experiments.values())
    is_tidy = is_tidy and backend is not None and not outdated_files(backend, manifest)
    return Work(stored, manifest, experiments, is_tidy, refusals)


def _manifest(stored: Manifest | None, seed: int, layouts: dict[str, Layout], is_adding: bool) -> Manifest:
    libraries = library_versions()
    if stored is None:
        return Manifest(
            streams_version=streams.VERSION,
            sample_draw=streams.sample_draw(),
            versions=[libraries],
            seed=seed,
            experiments=layouts,
            original=None,
        )
    versions = stored.versions
    if is_adding:
        compatibility.check_streams(stored)
        if libraries not in versions:
            versions = [*versions, libraries]
    return stored.model_copy(update={"versions": versions, "experiments": layouts})
