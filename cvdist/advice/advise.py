"""How should this table be split? Simulate tables like it, as an ordinary study, and read the answer off."""

import contextlib
import inspect
import logging
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from distributed import Client

from cvdist.advice.answers import Advice, answer
from cvdist.advice.assumptions import warnings_about_study, warnings_about_table
from cvdist.advice.budget import FINE, UP_TO_HALF, Budget, Experiments, sized_study
from cvdist.advice.text import describe
from cvdist.errors import InputError, unknown
from cvdist.models.checks import positive, whole
from cvdist.models.estimators import as_text
from cvdist.models.population.model import MAX_ROWS, Population
from cvdist.paths import resolved
from cvdist.runner.executors.local import local_client
from cvdist.runner.run import run
from cvdist.store.backends import StoreLike
from cvdist.store.summary import summarize
from cvdist.tables.cells import TooManyRows

_MOST_WORKERS = 64


def advise(
    data: str | os.PathLike[str] | pd.DataFrame,
    target: str,
    *,
    estimators: Sequence[Any] = (),
    seconds: float = 20,
    replications: int | None = None,
    store: StoreLike | None = None,
    client: Client | None = None,
    workers: int | None = None,
    progress: bool = True,
    **params: Any,
) -> Advice:
    """Recommend how to split the table `data`, a file or a DataFrame, for predicting its column `target`.

    `estimators` are scikit-learn's, as objects, text or grids; without any, the learner is ridge regression.
    The study is sized to take `seconds` in all, unless `replications` is given, and is kept if `store` is.
    `params` are those of the model `population`: task, loss, and the options for reading a table.
    """
    if isinstance(data, pd.DataFrame):
        with tempfile.TemporaryDirectory(prefix="cvdist-") as folder:
            data.to_csv(path := Path(folder, "data.csv"), index=False)
            sizing: dict[str, Any] = {"seconds": seconds, "replications": replications, "workers": workers}
            params |= sizing | {"store": store, "client": client, "progress": progress}
            return advise(path, target, estimators=estimators, **params)
    budget = Budget(positive("seconds", seconds), time.monotonic())
    if workers is not None:
        whole("workers", workers, 1, _MOST_WORKERS)
    if replications is not None:
        whole("replications", replications, 2, 10**7)
    params = _parameters(data, target, params)
    experiments = _experiments(estimators)
    assessing, selecting = next(iter(experiments)), next(reversed(experiments))
    assessed, compared = (
        _population(params, experiments[name]["candidates"]) for name in (assessing, selecting)
    )
    shared = {"model": "population", "n": [len(assessed.data.y)], "params": params}
    with _place(store) as root, _connected(client, workers) as client, _without_warnings():
        study = sized_study(
            {name: shared | each for name, each in experiments.items()}, client, budget, replications
        )
        run(study, root, client, progress=progress)
        summary = summarize(root)
    knowing = answer(summary, assessing, "mse_refit")
    choosing = answer(summary, selecting, "risk_refit") if len(compared.candidates) > 1 else None
    warnings = warnings_about_table(assessed) + warnings_about_study(knowing)
    text = describe(assessed, compared, knowing, choosing, warnings, budget.spent)
    return Advice(knowing, choosing, tuple(assessed.notes), tuple(warnings), summary, text)


def _parameters(data: object, target: str, given: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(data, str | os.PathLike):
        raise InputError(f"data must be a file's path or a DataFrame, not a {type(data).__name__}.")
    known = [*inspect.signature(Population).parameters][3:-1]
    for name in sorted(given.keys() - known):
        raise InputError(unknown("option", name, known))
    given = {name: value for name, value in given.items() if value is not None}
    return given | {"path": str(resolved(data)), "target": target}


def _experiments(estimators: Any) -> Experiments:
    """The first serves for knowing the error, and the last for choosing."""
    if listed := estimators if isinstance(estimators, list | tuple) else [estimators]:
        return {"estimators": {"candidates": [*map(as_text, listed)]}}
    # The penalties only stand in for the user's candidates. A tiny design set would favour one of them
    # for reasons that do not carry over, so they are compared on at least half of the rows.
    return {
        "assessment": {"candidates": [1.0], "gamma": FINE},
        "selection": {"candidates": [1000.0, 100.0, 10.0, 1.0, 0.1], "gamma": UP_TO_HALF},
    }


def _population(params: dict[str, Any], candidates: list[Any]) -> Population:
    try:
        return Population(**params, candidates=candidates)
    except TooManyRows as error:
        raise InputError(
            f"{error} That is too many to simulate, and with so many the split hardly matters: 80/20 "
            f"tests on over {MAX_ROWS // 5:,} rows, which typically gives the error to a few percent of "
            "itself. Use one hold-out set, or 5 folds if a class is rare. For figures, run this on a "
            "random sample of the rows."
        ) from None


@contextlib.contextmanager
def _connected(client: Client | None, workers: int | None) -> Iterator[Client]:
    """The workers start before the study is sized, since they are timed for it."""
    if client is not None:
        yield client
        return
    with local_client(workers, blocks=_MOST_WORKERS) as local:
        yield local


@contextlib.contextmanager
def _place(store: StoreLike | None) -> Iterator[StoreLike]:
    if store is not None:
        yield store
        return
    with tempfile.TemporaryDirectory(prefix="cvdist-") as folder:
        yield Path(folder, "advice.zarr")


@contextlib.contextmanager
def _without_warnings() -> Iterator[None]:
    """The advice gives the model's notes and failures itself, and once."""
    log = logging.getLogger("cvdist.runner")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
