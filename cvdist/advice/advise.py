"""How should this table be split? Simulate tables like it, as an ordinary study, and read the answer off."""

import contextlib
import inspect
import logging
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from distributed import Client

from cvdist.advice import layout, sizes
from cvdist.advice.answers import Advice, answer
from cvdist.advice.assumptions import warnings_about_study, warnings_about_table
from cvdist.advice.budget import Budget, Experiments, Workers, model_of, sized
from cvdist.advice.curve import Curve, checked_plot
from cvdist.advice.sentences import loss_in_words
from cvdist.advice.splits import GRIDS, Grid, Setting
from cvdist.advice.text import Report
from cvdist.errors import InputError, unknown
from cvdist.losses import asks_for_classes, loss_named, needs_probabilities
from cvdist.models.checks import positive, whole
from cvdist.models.estimators import as_text
from cvdist.models.population.model import MAX_ROWS, OWN_ERROR, Population
from cvdist.paths import resolved
from cvdist.runner.executors.local import local_client
from cvdist.runner.run import run
from cvdist.simulation.usercode import read_code
from cvdist.store.backends import StoreLike
from cvdist.store.summary import summarize
from cvdist.tables.cells import TooManyRows

_PENALTIES = [1000.0, 100.0, 10.0, 1.0, 0.1]
_LOGISTIC = "make_pipeline(StandardScaler(), LogisticRegression(C={}))"
_RISK_ROWS = 32  # for the splits' own risks, which the advice does not use
_SHARE_FOR_SIZES = 0.3
_MOST_WORKERS = 64
_SET_HERE = ("path", "target", "data", "half", "risk_rows", "candidates")


def advise(
    data: str | os.PathLike[str] | pd.DataFrame,
    target: str,
    *,
    estimators: Sequence[Any] = (),
    rows: Sequence[int] | str = (),
    plot: str | os.PathLike[str] | None = None,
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
    `rows` are other sizes at which to give the error, and `plot` is a file in which to draw it.
    `params` are those of the model `population`: task, loss, groups, and the options for reading a table.
    """
    if isinstance(data, pd.DataFrame):
        with tempfile.TemporaryDirectory(prefix="cvdist-") as folder:
            data.to_csv(path := Path(folder, "data.csv"), index=False)
            sizing: dict[str, Any] = {"seconds": seconds, "replications": replications, "workers": workers}
            params |= sizing | {"store": store, "client": client, "progress": progress}
            return advise(path, target, estimators=estimators, rows=rows, plot=plot, **params)
    budget = Budget(positive("seconds", seconds), time.monotonic())
    if workers is not None:
        whole("workers", workers, 1, _MOST_WORKERS)
    if replications is not None:
        whole("replications", replications, 2, 10**7)
    other_sizes = sizes.checked_sizes(rows)
    plot = None if plot is None else checked_plot(plot, other_sizes)
    shared = {"model": "population", "n": [2], "params": _parameters(data, target, params)}
    candidates = _candidates(estimators, params.get("loss"))
    assessing, *_, selecting = [*candidates] * 2
    assessed, compared = (
        _population(shared | {"candidates": candidates[name]}) for name in (assessing, selecting)
    )
    setting = Setting.of(assessed, params.get("groups"))

    def on(grid: Grid) -> Experiments:
        schemes = {selecting: setting.for_choosing(grid), assessing: setting.for_knowing(grid)}
        return {
            name: shared | {"n": [setting.n], "candidates": each, "schemes": schemes[name]}
            for name, each in candidates.items()
        }

    with _place(store) as root, _connected(client, workers) as client, _without_warnings():
        more: Experiments = {}
        tried = Workers.tried(client, on(GRIDS[-1]))
        if other_sizes:
            own = {"n": sorted({setting.n, *other_sizes}), "schemes": [setting.usual()]}
            experiment = shared | own | {"candidates": candidates[assessing]}
            more, taken = sizes.sized_experiments(experiment, tried, _SHARE_FOR_SIZES * seconds, replications)
            budget = budget._replace(reserved=taken)
        run({"experiments": sized(on, tried, budget, replications) | more}, root, client, progress=progress)
        summary = summarize(root)
    knowing = answer(summary, assessing, "mse_refit", setting)
    choosing = answer(summary, selecting, "risk_refit", setting) if len(compared.candidates) > 1 else None
    by_size = sizes.by_size(summary.table[summary.table.experiment.isin(more)], setting.n) if more else None
    curve = None if by_size is None else Curve(by_size, setting.n, loss_in_words(assessed))
    if curve and plot:
        curve.save(plot)
    notes = tuple(note for note in summary.experiments[assessing].notes if note != OWN_ERROR)
    doubts = warnings_about_table(assessed)
    advice = Advice(knowing, choosing, notes, (*doubts, *warnings_about_study(knowing)), summary, "", by_size)
    parts = Report(advice, assessed, compared, setting, curve, bool(doubts)).parts(budget.spent)
    return replace(advice, text=layout.as_text(parts), _parts=parts)


def _parameters(data: object, target: str, given: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(data, str | os.PathLike):
        raise InputError(f"data must be a file's path or a DataFrame, not a {type(data).__name__}.")
    known = [name for name in inspect.signature(Population).parameters if name not in _SET_HERE]
    for name in sorted(given.keys() - known):
        raise InputError(unknown("option", name, known))
    given = {name: value for name, value in given.items() if value is not None}
    if not (path := resolved(data)).is_file():
        raise InputError(f"cannot read the table {data}: there is no such file. Check its path.")
    return given | {"path": str(path), "target": target, "risk_rows": _RISK_ROWS}


def _candidates(estimators: Any, loss: Any) -> dict[str, list[Any]]:
    """By experiment. The first serves for knowing the error, and the last for choosing."""
    if listed := estimators if isinstance(estimators, list | tuple) else [estimators]:
        return {"estimators": [*map(as_text, listed)]}
    if _needs_probabilities(loss):
        strengths = [_LOGISTIC.format(1 / each) for each in _PENALTIES[1:-1]]
        return {"assessment": strengths[-1:], "selection": strengths}
    return {"assessment": [1.0], "selection": _PENALTIES}


def _needs_probabilities(loss: Any) -> bool:
    if isinstance(loss, str) and ":" in loss:
        code = read_code(loss, Path.cwd())
        try:
            loss = code.load()
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"the loss {loss} cannot be loaded: {type(error).__name__}: {error}") from error
    return bool(asks_for_classes(loss)) and needs_probabilities(loss_named(loss, True))


def _population(experiment: dict[str, Any]) -> Population:
    try:
        return model_of(experiment)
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
