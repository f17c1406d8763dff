"""Redoing one replication of one cell in this process, and comparing it with the store."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cvdist import streams
from cvdist.errors import InputError
from cvdist.models.batch import Batch
from cvdist.models.model import Model
from cvdist.runner.cases import TIMED_OUT, Case, first_of
from cvdist.runner.work import compatibility
from cvdist.runner.work.request import method_of, with_engine_of
from cvdist.runner.work.sameness.replaying import check_not_outdated, check_unedited
from cvdist.schemes.data import Place
from cvdist.simulation.failures import FAILURES, failure_text
from cvdist.simulation.fitter import Fitter
from cvdist.simulation.recipe import Recipe
from cvdist.simulation.scores import view_of
from cvdist.store.backends import StoreLike, backend_at
from cvdist.store.cube import Address, find_cell, read_cell
from cvdist.store.manifest import ledger_of, read_manifest
from cvdist.store.records import Layout, Manifest
from cvdist.study.cells import inner_at
from cvdist.study.load import Study, StudyLike, load_study, located

TOLERANCE = 1e-7  # relative. On one build and CPU type the values are identical.


@dataclass(frozen=True)
class Replay:
    candidates: list[str]
    recomputed: dict[str, float]  # each output, by the path that the store used
    stored: dict[str, float] | None  # None where only sums are kept, or the block is unfinished
    # The rest is from the plain loop, and is empty from where `traceback` says that it failed.
    X: np.ndarray | None = None
    y: np.ndarray | None = None
    splits: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)  # training and test rows
    losses: np.ndarray | None = None  # mean test loss, by (candidate, split)
    risks: np.ndarray | None = None
    traceback: str | None = None

    @property
    def matches(self) -> bool | None:
        """Whether the store agrees within TOLERANCE; None where it holds nothing to compare."""
        if self.stored is None:
            return None
        now = [self.recomputed[name] for name in self.stored]
        return np.allclose(now, list(self.stored.values()), rtol=TOLERANCE, atol=0, equal_nan=True)


def replay(
    store: StoreLike,
    *,
    replication: int,
    experiment: str | None = None,
    scheme: str | None = None,
    n: int | None = None,
    gamma: float | str | None = None,
    at: Mapping[str, Any] | None = None,
    study: StudyLike | None = None,
) -> Replay:
    """Recompute one replication of one cell. `at` gives the swept values.

    A coordinate with only one value may be left out. A model that needs your code or data needs `study`,
    because cvdist runs nothing that a store names.
    """
    backend = backend_at(store)
    manifest = read_manifest(backend)
    coordinates = {**(at or {}), "experiment": experiment, "scheme": scheme, "n": n, "gamma": gamma}
    address = find_cell(manifest, coordinates)
    layout = address.layout
    series = address.series
    check_not_outdated(series.experiment, layout, series.cells[address.cell].scheme)
    if not 0 <= replication < series.replications:
        raise InputError(f"replication {replication} is not among 0 to {series.replications - 1:,}.")
    one = range(replication, replication + 1)
    stored = None
    case = _case(manifest, address, study).at(one)
    if series.shard and ledger_of(backend, manifest).has(series, address.cell, replication):
        stored = {name: values.item() for name, values in read_cell(backend, address, one).items()}
    found = first_of(case)
    recomputed = {
        name: found.outcomes[name].item() if name in found.outcomes else np.nan for name in series.variables
    }
    labels = ["the procedure"] if case.batch.inner else series.truth.learners(layout.facts.candidates)
    result = Replay(labels, recomputed, stored, traceback=next(iter(found.tracebacks.values()), None))
    if TIMED_OUT in (result.traceback or ""):
        return result
    with threadpool_limits(1), streams.global_generators_kept():
        return _with_details(result, case.build(), case.batch)


def _case(manifest: Manifest, address: Address, study: StudyLike | None) -> Case:
    layout, series, position = address
    settings = layout.settings
    timeout = None
    if study is None:
        recipe = _stored_recipe(series.experiment, layout)
    else:
        loaded = load_study(study, only=series.experiment)
        _check_study(manifest, address, loaded)
        recipe = loaded.recipes[series.experiment]
        timeout = loaded.experiments[series.experiment].timeout
    cell = series.cells[position]
    inner = inner_at(method_of(settings.inner, settings) if settings.inner else None, series.point)
    splitting = method_of(layout.schemes[cell.scheme], settings).at(cell.gamma, series.n)
    records = tuple(layout.facts.records)
    batch = Batch(
        manifest.seed, series.n, range(1), (splitting,), settings.shuffle, inner, recipe.parts, records
    )
    return Case(with_engine_of(layout, recipe), series.point, batch, timeout)


def _stored_recipe(name: str, layout: Layout) -> Recipe:
    if layout.needs_study:
        raise InputError(
            f"{name} uses code or data of its own, and cvdist runs nothing that a store names. "
            "Give its study file too, with --study."
        )
    settings = layout.settings
    return Recipe(
        settings.model,
        settings.params,
        settings.candidates,
        named=layout.named,
        is_nested=bool(settings.inner),
        has_rules=layout.has_rules,
        has_metrics=layout.has_metrics,
        compare=settings.compare,
    )


def _check_study(manifest: Manifest, address: Address, study: Study) -> None:
    """Refuse a study that is not the store's, or lacks the code that the cell needs."""
    layout, series, position = address
    experiment = study.experiments[series.experiment]
    compatibility.check_seed(manifest, study)
    with located(study.source, series.experiment):
        check_unedited(layout, experiment, study.recipes[series.experiment])
    scheme = series.cells[position].scheme
    if "splitter" in layout.schemes[scheme] and all(entry.label != scheme for entry in experiment.entries):
        raise InputError(f"{study.source} lacks the splitter {scheme}. Put it back.")
    for key, value in series.point.items():
        if key in layout.named and value not in experiment.swept[key]:
            raise InputError(f"{study.source} lacks {key} = {value}. Put it back.")


@np.errstate(all="ignore")
def _with_details(result: Replay, model: Model, batch: Batch) -> Replay:
    """Add the data, the splits and each fit's scores, as the plain loop finds them."""
    (splitting,) = batch.splittings
    try:
        fitter = Fitter(model, batch, uses_kernels=False)
        result = replace(result, X=fitter.samples.X[0], y=np.asarray(fitter.samples.as_given(0)[1]))
        view = view_of(fitter, model, batch).serving(splitting)
        chunks = list(splitting.rows(view)) if splitting.has_estimate else []
        pairs = [pair for training, test in chunks for pair in zip(training[0], test[0], strict=True)]
        result = replace(
            result, splits=[(training[training >= 0], test[test >= 0]) for training, test in pairs]
        )
        fits = []
        place = Place(0, splitting.sharing_splits)
        with warnings.catch_warnings(action="ignore"):
            for splits in chunks:
                fits.append(view.fit(splits, place))
                place = place.after(splits)
    except FAILURES:
        return replace(result, traceback=failure_text())
    if fitter.errors or not fits:
        return replace(result, traceback=fitter.errors.get(0, result.traceback))
    losses = np.hstack([each.score[:, 0] for each in fits])
    return replace(result, losses=losses, risks=np.hstack([each.risk[:, 0] for each in fits]))
