"""Redoing one replication of one cell in this process, and comparing it with the store."""

import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cvdist.errors import InputError, unknown
from cvdist.models.protocol import Batch, Model
from cvdist.paths import resolved
from cvdist.schemes.table import split_rows
from cvdist.simulation.outcomes import simulate
from cvdist.simulation.plain import Replication
from cvdist.simulation.recipe import Recipe
from cvdist.store import compatibility
from cvdist.store.cube import find_cell, read_cell
from cvdist.store.ledger import Ledger
from cvdist.store.manifest import Manifest, StoreLike, read_manifest
from cvdist.study.load import StudyLike, load_study

TOLERANCE = 1e-7  # relative. On one build and CPU type the values are identical.


@dataclass(frozen=True)
class Replay:
    candidates: list[str]
    recomputed: dict[str, float]  # estimate, risk, risk_refit and selected, by the path that the store used
    stored: dict[str, float] | None  # None where only sums are kept, or the block is unfinished
    # The rest is from the plain loop, and is empty from where `traceback` says that it failed.
    X: np.ndarray | None = None
    y: np.ndarray | None = None
    splits: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)  # design and test rows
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
    root = resolved(store)
    manifest = read_manifest(root)
    coordinates = {**(at or {}), "experiment": experiment, "scheme": scheme, "n": n, "gamma": gamma}
    layout, series, cell = address = find_cell(manifest, coordinates)
    if not 0 <= replication < series.replications:
        raise InputError(f"replication {replication} is not among 0 to {series.replications - 1:,}.")
    one = range(replication, replication + 1)
    batch = Batch(manifest.seed, series.n, one, (series.cells[cell].splitting,), layout.settings.shuffle)
    model = _recipe(manifest, series.experiment, study).build(series.point)
    stored = None
    if series.shard and replication // series.block_size not in Ledger(root).read(series).missing:
        stored = {name: values.item() for name, values in read_cell(root, address, one).items()}
    with threadpool_limits(1):
        recomputed = {name: values.item() for name, values in simulate(model, batch)[0]._asdict().items()}
        return _with_details(Replay(layout.facts.candidates, recomputed, stored), model, batch)


def _recipe(manifest: Manifest, name: str, study: StudyLike | None) -> Recipe:
    if study is not None:
        loaded = load_study(study)
        if name not in loaded.recipes:
            raise InputError(f"{loaded.source}: {unknown('experiment', name, loaded.recipes)}")
        compatibility.check_study(manifest, loaded)
        return loaded.recipes[name]
    layout = manifest.experiments[name]
    settings = layout.settings
    if layout.needs_study:
        raise InputError(
            f"{name} uses code or data of its own, and cvdist runs nothing that a store names. "
            "Give its study file too, with --study."
        )
    return Recipe(settings.model, settings.params, settings.candidates)


@np.errstate(all="ignore")
def _with_details(result: Replay, model: Model, batch: Batch) -> Replay:
    try:
        plain = Replication(model, batch, batch.replications.start)
        splits = list(split_rows(batch.splittings[0], plain.split_key))
        result = replace(result, X=plain.X, y=plain.y, splits=splits)
        losses, risks = plain.split_scores(0)
        result = replace(result, losses=losses, risks=risks)
        plain.refit_risks()
    except Exception:
        return replace(result, traceback=traceback.format_exc())
    return result
