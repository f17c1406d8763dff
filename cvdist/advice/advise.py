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
from cvdist.checks import positive, whole
from cvdist.runner.executors.local import local_client
from cvdist.runner.run import run
from cvdist.sources.population.source import OWN_ERROR
from cvdist.statistics.summary import Summary
from cvdist.store.backends import StoreLike
from cvdist.store.summary import summarize

_SHARE_FOR_SIZES = 0.3
_MOST_WORKERS = 64


def advise(
    data: str | os.PathLike[str] | pd.DataFrame,
    target: str,
    *,
    estimators: Sequence[object] = (),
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
    budget = Budget(positive("seconds", seconds), time.monotonic())
    if workers is not None:
        whole("workers", workers, 1, _MOST_WORKERS)
    if replications is not None:
        whole("replications", replications, 2, 10**7)
    other_sizes = sizes.checked_sizes(rows)
    plot_file = None if plot is None else checked_plot(plot, other_sizes)
    with tempfile.TemporaryDirectory(prefix="cvdist-") as name:
        folder = Path(name)
        question = Question.of(_as_file(data, folder), target, estimators, params)
        if store is None:
            store = folder / "advice.zarr"
        with _connected(client, workers) as connected, _without_warnings():
            experiments = _experiments(question, connected, budget, replications, other_sizes)
            run({"experiments": experiments}, store, connected, progress=progress)
            summary = summarize(store)
        # Paired differences may read the store, so the answers come before it is removed.
        return _advice(question, summary, plot_file, budget, is_timed=replications is None)


def _as_file(data: str | os.PathLike[str] | pd.DataFrame, folder: Path) -> str | os.PathLike[str]:
    if not isinstance(data, pd.DataFrame):
        return data
    path = folder / "data.csv"
    data.to_csv(path, index=False)
    return path


def _experiments(
    question: Question, client: Client, budget: Budget, replications: int | None, other_sizes: list[int]
) -> Experiments:
    """Size the study that answers the question."""
    workers = TriedWorkers.tried(client, question.on(GRIDS[-1]))
    if not other_sizes:
        return sized(question.on, workers, budget, replications)
    for_sizes, reserved = sizes.sized_experiments(
        question.at_sizes(other_sizes), workers, _SHARE_FOR_SIZES * budget.seconds, replications
    )
    return sized(question.on, workers, budget._replace(reserved=reserved), replications) | for_sizes


def _advice(
    question: Question, summary: Summary, plot: Path | None, budget: Budget, is_timed: bool
) -> Advice:
    """Read the advice off the study's summary."""
    setting = question.setting
    knowing = answer(summary, question.assessing, "mse_refit", setting)
    choosing = None
    if len(question.compared.labels) > 1:
        choosing = answer(summary, question.selecting, "risk_refit", setting)

    curve = None
    if sizes.WHOLE in summary.experiments:
        table = summary.table[summary.table.experiment.isin([sizes.WHOLE, sizes.HALVES])]
        curve = Curve(sizes.by_size(table, setting.n), setting.n, loss_in_words(question.assessed))
        if plot:
            curve.save(plot)

    about_table = warnings_about_table(question.assessed)
    warnings = (*about_table, *warnings_about_study(knowing, is_timed))
    prefix = f"{question.assessed.data.file}: "
    notes = tuple(
        note
        for note in summary.experiments[question.assessing].notes
        if note != OWN_ERROR and note.removeprefix(prefix) not in warnings
    )
    advice = Advice(knowing, choosing, notes, warnings, summary, "", curve.sizes if curve else None)
    parts = Report(advice, question, curve, bool(about_table), is_timed).parts(budget.spent)
    return replace(advice, text=layout.as_text(parts), _parts=parts)


@contextlib.contextmanager
def _connected(client: Client | None, workers: int | None) -> Iterator[Client]:
    """Give the user's client, or else one with local workers."""
    if client is not None:
        yield client
        return
    with local_client(workers, blocks=_MOST_WORKERS) as local:
        yield local


@contextlib.contextmanager
def _without_warnings() -> Iterator[None]:
    """Silence the runner's warnings, since the advice gives the model's notes and failures itself."""
    log = logging.getLogger("cvdist.runner")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
