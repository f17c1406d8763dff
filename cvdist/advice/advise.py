"""How should this table be split? Simulate tables like it, as an ordinary study, and read the answer off."""

import contextlib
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
from cvdist.advice.budget import Budget, Experiments, TriedWorkers, sized
from cvdist.advice.curve import Curve, checked_plot
from cvdist.advice.question import Question
from cvdist.advice.sentences import loss_in_words
from cvdist.advice.splits import GRIDS
from cvdist.advice.text import Report
from cvdist.models.checks import positive, whole
from cvdist.models.population.model import OWN_ERROR
from cvdist.runner.executors.local import local_client
from cvdist.runner.run import run
from cvdist.statistics.summary import Summary
from cvdist.store.backends import StoreLike
from cvdist.store.summary import summarize

_SHARE_FOR_SIZES = 0.3
_MOST_WORKERS = 64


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
    question = Question.of(data, target, estimators, params)
    with _place(store) as root, _connected(client, workers) as client, _without_warnings():
        more: Experiments = {}
        tried = TriedWorkers.tried(client, question.on(GRIDS[-1]))
        if other_sizes:
            experiment = question.at_sizes(other_sizes)
            more, taken = sizes.sized_experiments(experiment, tried, _SHARE_FOR_SIZES * seconds, replications)
            budget = budget._replace(reserved=taken)
        experiments = sized(question.on, tried, budget, replications) | more
        run({"experiments": experiments}, root, client, progress=progress)
        summary = summarize(root)
    by_size = None
    if more:
        by_size = sizes.by_size(summary.table[summary.table.experiment.isin(more)], question.setting.n)
    return _advice(question, summary, by_size, plot, budget)


def _advice(
    question: Question, summary: Summary, by_size: pd.DataFrame | None, plot: str | None, budget: Budget
) -> Advice:
    assessed, compared, setting = question.assessed, question.compared, question.setting
    knowing, choosing = answer(summary, question.assessing, "mse_refit", setting), None
    if len(compared.candidates) > 1:
        choosing = answer(summary, question.selecting, "risk_refit", setting)
    curve = None if by_size is None else Curve(by_size, setting.n, loss_in_words(assessed))
    if curve and plot:
        curve.save(plot)
    notes = tuple(note for note in summary.experiments[question.assessing].notes if note != OWN_ERROR)
    doubts = warnings_about_table(assessed)
    advice = Advice(knowing, choosing, notes, (*doubts, *warnings_about_study(knowing)), summary, "", by_size)
    parts = Report(advice, assessed, compared, setting, curve, bool(doubts)).parts(budget.spent)
    return replace(advice, text=layout.as_text(parts), _parts=parts)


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
