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
from cvdist.runner.batches import TIMED_OUT, Case, first_of
from cvdist.runner.work import compatibility
from cvdist.runner.work.request import method_of
from cvdist.runner.work.sameness.replaying import check_not_outdated, check_unedited
from cvdist.schemes.data import Place
from cvdist.simulation.failures import FAILURES, failure_text
from cvdist.simulation.fitter import Fitter
from cvdist.simulation.recipe import Recipe
from cvdist.simulation.scores import view_of
from cvdist.store.backends import StoreLike, backend_at
from cvdist.store.cube import Address, find_cell, read_cell
from cvdist.store.manifest import ledger_of, read_manifest
from cvdist.store.records import Manifest
from cvdist.study.cells import inner_at
from cvdist.study.load import StudyLike, load_study, located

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
        values = list(self.recomputed.values()), list(self.stored.values())
        return np.allclose(*values, rtol=TOLERANCE, atol=0, equal_nan=True)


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
    layout, series, _ = address = find_cell(manifest, coordinates)
    check_not_outdated(series.experiment, layout, series.cells[address.cell].scheme)
    if not 0 <= replication < series.replications:
        raise InputError(f"replication {replication} is not among 0 to {series.replications - 1:,}.")
    one, stored = range(replication, replication + 1), None
    case = _case(manifest, address, study).at(one)
    if series.shard and ledger_of(backend, manifest).has(series, address.cell, replication):
        stored = {name: values.item() for name, values in read_cell(backend, address, one).items()}
    found = first_of(case)
    recomputed = {
        name: found.outcomes[name].item() if name in found.outcomes else np.nan for name in series.variables
    }
    labels = ["the procedure"] if case.batch.inner else series.truth.learners(layout.facts.candidates)
    result = Replay(labels, recomputed, stored, traceback=next(iter(found.tracebacks.values()), None))
    with threadpool_limits(1), streams.global_generators_kept():
        return (
            result
            if TIMED_OUT in (result.traceback or "")
            else _with_details(result, case.build(), case.batch)
        )


def _case(manifest: Manifest, address: Address, study: StudyLike | None) -> Case:
    layout, series, position = address
    settings, cell, timeout = layout.settings, series.cells[position], None
    if study is not None:
        loaded = load_study(study, only=(name := series.experiment))
        recipe, experiment = loaded.recipes[name], loaded.experiments[name]
        compatibility.check_seed(manifest, loaded)
        with located(loaded.source, name):
            check_unedited(layout, experiment, recipe)
        if "splitter" in layout.schemes[cell.scheme] and cell.scheme not in [
            e.label for e in experiment.entries
        ]:
            raise InputError(f"{loaded.source} lacks the splitter {cell.scheme}. Put it back.")
        for key, value in series.point.items():
            if key in layout.named and value not in experiment.swept[key]:
                raise InputError(f"{loaded.source} lacks sweep.{key}.{value}. Put it back.")
        timeout = experiment.timeout
    elif layout.needs_study:
        raise InputError(
            f"{series.experiment} uses code or data of its own, and cvdist runs nothing that a store names. "
            "Give its study file too, with --study."
        )
    else:
        recipe = Recipe(
            settings.model,
            settings.params,
            settings.candidates,
            named=layout.named,
            is_nested=bool(settings.inner),
            has_metrics=layout.has_metrics,
            compare=settings.compare,
        )
    inner = inner_at(method_of(settings.inner, settings) if settings.inner else None, series.point)
    splitting = method_of(layout.schemes[cell.scheme], settings).at(cell.gamma, series.n)
    batch = Batch(
        manifest.seed,
        series.n,
        range(1),
        (splitting,),
        settings.shuffle,
        inner,
        recipe.parts,
        tuple(layout.facts.records),
    )
    return Case(replace(recipe, engine=settings.engine), series.point, batch, timeout)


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
