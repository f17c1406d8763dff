"""The search itself: run what its steps ask for, until no curve wants more."""

import contextlib
import logging
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from cvdist.errors import InputError, RunError, counted
from cvdist.runner.jobs.holding import are_alive
from cvdist.runner.jobs.profile import ProfileLike, load_profile
from cvdist.runner.progress import say
from cvdist.runner.run import do_work
from cvdist.runner.work import Work, find_work
from cvdist.runner.workers import HeldWorkers, Workers
from cvdist.sizing.answers import Sizes, answer_of, checked_plot
from cvdist.sizing.crossing import Reading
from cvdist.sizing.curves import Curve, Stored, check_goal, curves_of, read_store, reading_of
from cvdist.sizing.goal import Goal
from cvdist.sizing.search import PILOT, SMALLEST_N, Limits, Step, next_step
from cvdist.store.backends import Backend, StoreLike, backend_at
from cvdist.store.lease import refuse_if_held
from cvdist.store.summary import read_summary
from cvdist.study.kinds import MAX_N
from cvdist.study.load import Study, StudyLike, load_study, located
from cvdist.study.values import canonical, label

if TYPE_CHECKING:
    from distributed import Client

_MOST_REPLICATIONS = 100_000  # at one n, where the study gives no count
_REACH = 100  # times the first guess
_TABLE_SHARE = 0.9  # of a table's rows that a sample may take. The rest give the truth.
_NO_SPLIT = "the rows cannot be split in that way."
_FEW_ROWS = "the table has only {rows:,} rows, and some must be left to give the truth. Use a larger one."


def size(
    study: StudyLike,
    store: StoreLike,
    goal: str,
    *,
    metric: str | None = None,
    precision: float = 0.02,
    max_n: int | None = None,
    plot: str | os.PathLike[str] | None = None,
    client: "Client | None" = None,
    workers: int | None = None,
    scheduler: str | None = None,
    cluster: ProfileLike | None = None,
    replications: int | None = None,
    experiment: str | Sequence[str] | None = None,
    progress: bool = True,
) -> Sizes:
    """Find the smallest n that meets a goal, such as "median(risk_refit) >= 0.9", with its 95% range.

    Each learner, swept point, scheme and ratio gets its own answer. `metric` picks one of several metrics.
    The study's n is the first guess, and its `replications` the most at any one n. The search ends once the
    range is within `precision` of n on each side, and looks no further than `max_n`, by default 100 times the
    guess. `plot` is a file in which to draw the learning curves. The other arguments are those of `run`.

    The values of n that it tries are added to the store, so a second call goes on from them.
    """
    wanted = Goal.parse(goal)
    if not 0 < precision < 1:
        raise InputError(f"precision is a share of n between 0 and 1, such as 0.02, not {precision!r}.")
    if max_n is not None and not SMALLEST_N <= max_n <= MAX_N:
        raise InputError(f"the largest n must be from {SMALLEST_N} to {MAX_N:,}, not {max_n!r}.")
    plot_file = None if plot is None else checked_plot(plot)
    where = Workers(client, workers, scheduler, None if cluster is None else load_profile(cluster))
    loaded = load_study(study, replications, experiment, default_replications=_MOST_REPLICATIONS)
    curves = curves_of(loaded, wanted, metric)
    backend = backend_at(store)
    refuse_if_held(backend, are_alive)
    with HeldWorkers(where) as held:
        search = _Search(loaded, backend, held, wanted, precision, max_n, progress)
        steps, stored = search.run(curves)
    answers = [answer_of(loaded, wanted, *each) for each in zip(curves, steps, stored, strict=True)]
    sizes = Sizes(wanted, answers, read_summary(store))
    if plot_file:
        sizes.save_plot(plot_file)
    return sizes


class _Search:
    """The searches of all a study's curves, which go in step and share their runs."""

    def __init__(
        self,
        study: Study,
        backend: Backend,
        workers: HeldWorkers,
        goal: Goal,
        precision: float,
        max_n: int | None,
        progress: bool,
    ) -> None:
        self._study = study
        self._backend = backend
        self._workers = workers
        self._goal = goal
        self._precision = precision
        self._max_n = max_n
        self._progress = progress
        self._tried: dict[tuple[str, str], dict[int, str]] = {}  # by place: why each n may have no cell

    def run(self, curves: Sequence[Curve]) -> tuple[list[Step], list[list[Stored]]]:
        """Give each curve's last step, and its series."""
        for name in self._study.experiments:  # which also checks that the store is this study's
            limits = self._limits(name)
            first = self._asking(name, None, [limits.guess], min(PILOT, limits.replications))
            work = find_work(first, self._backend)
            work.raise_refusals()
            with located(first.source, name):
                check_goal(self._goal, curves, name, work)
            self._compute(first, work)
        steps: list[Step] = []
        while True:
            former = steps
            stored = read_store(self._backend, curves)
            steps = [self._step(curve, own) for curve, own in zip(curves, stored, strict=True)]
            if not any(step.wanted for step in steps):
                return steps, stored
            if steps == former:
                raise RunError("the search gains no replications. `cvdist status` says how the store stands.")
            with _without_warnings():
                self._compute_steps(curves, steps)

    def _limits(self, name: str) -> Limits:
        experiment = self._study.experiments[name]
        largest = self._max_n or min(_REACH * max(experiment.n), MAX_N)
        return Limits(min(experiment.n[0], largest), largest, experiment.replications, self._precision)

    def _step(self, curve: Curve, stored: Sequence[Stored]) -> Step:
        limits = self._limits(curve.experiment)
        stored = [each for each in stored if each.series.n <= limits.largest]
        unfinished = {each.series.n: each.series.replications for each in stored if not each.is_finished}
        if unfinished:
            return Step(unfinished)
        tried = self._tried.get(self._place(curve), {})
        readings = {limits.guess: _NO_SPLIT} | tried
        found = {n: Reading(n, 0, math.nan, math.nan, why, n > limits.guess) for n, why in readings.items()}
        for each in stored:
            cell = curve.cell_in(each.series)
            if cell is not None:
                found[each.series.n] = reading_of(each.part, cell, self._goal)
        rows = stored[0].part.source_rows if stored else None
        most = int(_TABLE_SHARE * rows) if rows else MAX_N
        if most >= limits.largest:
            return next_step(sorted(found.values()), limits)
        step = next_step(sorted(found.values()), limits._replace(largest=most))
        if step.outcome == "not reached":
            return step._replace(outcome="cannot be judged", reason=_FEW_ROWS.format(rows=rows))
        return step

    def _compute_steps(self, curves: Sequence[Curve], steps: Sequence[Step]) -> None:
        """Run what the steps want, with one run for each swept point and count of replications."""
        wanted: dict[tuple[str, str], dict[int, int]] = {}
        for curve, step in zip(curves, steps, strict=True):
            counts = wanted.setdefault(self._place(curve), {})
            for n, count in step.wanted.items():
                counts[n] = max(counts.get(n, 0), count)
        for place, curve in {self._place(curve): curve for curve in curves}.items():
            for count in sorted(set(wanted[place].values())):
                sizes = sorted(n for n, own in wanted[place].items() if own == count)
                self._try(curve, sizes, count)

    def _try(self, curve: Curve, sizes: Sequence[int], count: int) -> None:
        """Run some n. One that the model refuses is noted, and has no value."""
        tried = self._tried.setdefault(self._place(curve), {})
        try:
            study = self._asking(curve.experiment, curve.point, sizes, count)
            self._compute(study, find_work(study, self._backend))
        except InputError as error:
            if len(sizes) > 1:
                for n in sizes:
                    self._try(curve, [n], count)
            elif sizes[0] in tried:
                raise
            else:
                tried[sizes[0]] = f"the study cannot be run at n = {sizes[0]:,}: {error}"
        else:
            tried |= dict.fromkeys(sizes, _NO_SPLIT)

    def _asking(self, name: str, point: Mapping[str, Any] | None, sizes: Sequence[int], count: int) -> Study:
        """Make the study that asks for that many replications of some n, at one swept point or at all."""
        experiment = self._study.experiments[name]
        changes: dict[str, Any] = {"n": list(sizes), "replications": count, "until": None}
        if point:
            changes["sweep"] = {key: _only(values, point[key]) for key, values in experiment.sweep.items()}
        return replace(self._study, experiments={name: experiment.model_copy(update=changes)})

    def _compute(self, study: Study, work: Work) -> None:
        for name, experiment in study.experiments.items() if work.blocks else ():
            swept = [f"{key} = {', '.join(map(label, values))}" for key, values in experiment.sweep.items()]
            sizes = f"n = {', '.join(map(str, experiment.n))}"
            count = counted(experiment.replications, "replication")
            say(f"{name}: {count} at {'; '.join([sizes, *swept])}", self._progress)
        do_work(work, study, self._backend, self._workers, self._progress)

    def _place(self, curve: Curve) -> tuple[str, str]:
        """Name what a run can ask for alone: one value of each key of `sweep`."""
        sweep = self._study.experiments[curve.experiment].sweep
        return curve.experiment, canonical([curve.point[key] for key in sweep])


def _only(values: list[Any] | dict[str, Any], value: Any) -> list[Any] | dict[str, Any]:
    return {value: values[value]} if isinstance(values, dict) else [value]


@contextlib.contextmanager
def _without_warnings() -> Iterator[None]:
    """Silence the runner, which has warned at the first guess. The answers count their own failures."""
    log = logging.getLogger("cvdist.runner")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
