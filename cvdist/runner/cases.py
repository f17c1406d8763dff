"""Simulating a range of replications batch by batch: here or, under a time limit, in a child process."""

import functools
import re
import threading
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from cvdist.errors import RunError
from cvdist.models.batch import Batch, parts
from cvdist.models.model import Model
from cvdist.models.registry import built_in
from cvdist.runner.child import Child, Died, TimedOut
from cvdist.simulation.failures import Tracebacks
from cvdist.simulation.outputs import Outcomes, outputs_of
from cvdist.simulation.recipe import Recipe
from cvdist.simulation.simulate import Result, batch_length, simulate

TIMED_OUT = "TimeoutError: the replication ran past its timeout"
# What a process's first replication may take besides its timeout.
_FIRST_SECONDS = 5
_COMPILING_SECONDS = 120
_children = threading.local()
_built: list[Model] = []  # in a child: the model of the block at hand


@dataclass(frozen=True)
class Case:
    """A model at one swept point, and some of its replications."""

    recipe: Recipe
    point: dict[str, Any]
    batch: Batch
    timeout: float | None = None
    siblings: tuple[dict[str, Any], ...] = ()  # the points of the other metrics and rules that share its fits

    def build(self) -> Model:
        return self.recipe.build(self.point, self.siblings)

    def at(self, replications: range) -> "Case":
        return replace(self, batch=replace(self.batch, replications=replications))

    def only(self, *splittings: Any) -> "Case":
        return replace(self, batch=replace(self.batch, splittings=splittings))


class Simulated(NamedTuple):
    replications: range
    results: list[Result]  # of the case's point, and then of its siblings
    warnings: dict[str, int]

    @property
    def outcomes(self) -> Outcomes:
        return self.results[0].outcomes

    @property
    def succeeded(self) -> np.ndarray:
        """Whether any metric has a value, by (splitting, replication)."""
        return np.any([result.outcomes.selected >= 0 for result in self.results], axis=0)

    @property
    def tracebacks(self) -> Tracebacks:
        return self.results[0].tracebacks


def simulated(case: Case, seconds: float = float("inf"), child: Child | None = None) -> Iterator[Simulated]:
    """Simulate a case, a batch at a time. `seconds` is the expected cost of a replication."""
    if case.timeout:
        yield from _Limited(case, child or vars(_children).setdefault("child", Child())).batches(seconds)
        return
    model = case.build()
    whole = case.batch
    with _thread_pools(case.recipe.model).limit(limits=1):
        for batch in parts(whole, batch_length(model, whole.n, len(whole.splittings))):
            yield simulate_with_warnings(model, batch)


def first_of(case: Case) -> Simulated:
    """Simulate a case that is short enough for one batch."""
    return [*simulated(case)][0]  # noqa: RUF015 (the generator must end, to give the threads back)


def simulate_with_warnings(model: Model, batch: Batch) -> Simulated:
    counts = Counter[str]()

    def count(message: Warning | str, category: type[Warning], *_: object) -> None:
        text = re.sub(r"\d[\d.e+-]*", "#", str(message).strip().partition("\n")[0])
        counts[f"{category.__name__}: {text[:200]}"] += 1

    with warnings.catch_warnings(action="always"):
        warnings.showwarning = count  # type: ignore[assignment]
        return Simulated(batch.replications, simulate(model, batch), counts)


@functools.cache
def _thread_pools(model: str) -> ThreadpoolController:
    """Look up the thread pools once for each model, which may have loaded libraries of its own."""
    return ThreadpoolController()


class _Limited:
    """A whole batch gets the time of one replication. If that runs out, each of them gets it."""

    def __init__(self, case: Case, child: Child) -> None:
        assert case.timeout
        self.case = case
        self.child = child
        self.limit = case.timeout
        self.length = 0
        self.grace = 0.0

    def batches(self, seconds: float) -> Iterator[Simulated]:
        self._build()
        for batch in parts(self.case.batch, int(min(self.limit / 10 / seconds, self.length))):
            try:
                yield self._within_limit(batch)
            except TimedOut as where:
                yield from (
                    map(self._alone, parts(batch, 1)) if len(batch) > 1 else [self._failed(batch, where)]
                )

    def _alone(self, batch: Batch) -> Simulated:
        try:
            return self._within_limit(batch)
        except TimedOut as where:
            return self._failed(batch, where)

    def _build(self) -> None:
        self.length, is_fast = self._call(_build_in_child, self.case)
        self.grace = _COMPILING_SECONDS if is_fast and not self.case.recipe.code else _FIRST_SECONDS

    def _within_limit(self, batch: Batch) -> Simulated:
        """The first call may import or compile. Where it needs its grace, a second one is judged."""
        if not self.child.process:
            self._build()
        grace = self.grace
        self.grace = 0
        start = time.monotonic()
        found = self._call(_simulate_in_child, batch, limit=self.limit + grace)
        return self._within_limit(batch) if grace and time.monotonic() - start > self.limit else found

    def _call(self, function: Any, argument: Any, limit: float | None = None, tries: int = 3) -> Any:
        try:
            return self.child.call(function, argument, limit=limit)
        except Died as death:
            if tries == 1:
                raise RunError(f"the model keeps ending its process {death}") from None
        if limit:
            self._build()
        return self._call(function, argument, limit and self.limit + self.grace, tries - 1)

    def _failed(self, batch: Batch, where: TimedOut) -> Simulated:
        count = len(batch.splittings)
        text = f"Stopped in (most recent call first):\n{where}\n{TIMED_OUT} of {self.limit:g} s.\n"
        tracebacks = dict.fromkeys(((s, batch.replications[0]) for s in range(count)), text)
        failed = Result(Outcomes.empty(outputs_of(batch.splittings), (count, 1)), tracebacks)
        return Simulated(batch.replications, [failed] * (1 + len(self.case.siblings)), {})


def _build_in_child(case: Case) -> tuple[int, bool]:
    """Build the model, and load the schemes' kernels, so that the limit is spent on the model alone."""
    model = case.build()
    _built[:] = [model]
    is_fast = bool(model.fused) or model.is_compiled
    splittings = (each.trimmed(1) for each in case.batch.splittings[:8] if not each.follows_data)
    warm_up = Batch(0, case.batch.n, range(1), tuple(splittings))
    if warm_up.splittings and not is_fast:
        stand_in = built_in("location", {})
        stand_in.fused = stand_in.learners[0].twin = None
        simulate(stand_in, warm_up)
    return batch_length(model, case.batch.n, len(case.batch.splittings)), is_fast


def _simulate_in_child(batch: Batch) -> Simulated:
    return simulate_with_warnings(_built[0], batch)
