"""Trying a model before any work starts. A user's code runs in a child process, which it may kill."""

import contextlib
import itertools
import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from cvdist.errors import InputError, RunError, printable
from cvdist.runner import costs
from cvdist.runner.cases import Case, Simulated, first_of, simulated
from cvdist.runner.child import Child, Died, Here, TimedOut
from cvdist.runner.failures import FAILURES_TO_STOP
from cvdist.runner.trial import facts
from cvdist.schemes.splitting import Splitting
from cvdist.simulation.failures import NON_FINITE
from cvdist.simulation.recipe import Recipe

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 20
_SILENT_SECONDS = 30


class Trial:
    """Asks questions of one experiment's model. Once it has crashed, those that can be skipped are."""

    def __init__(self, name: str, recipe: Recipe, timeout: float | None = None) -> None:
        self.name = name
        self.model = recipe.model
        self.timeout = timeout
        self.has_crashed = False
        self.child = Child() if recipe.runs_user_code or timeout else Here()
        self.doing = "being built"
        self.notice = threading.Timer(_SILENT_SECONDS, self._notice)
        self.notice.daemon = True

    def __enter__(self) -> Self:
        self.notice.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.notice.cancel()
        self.child.stop()

    def must(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return self.child.call(function, *arguments)
        except Died as death:
            raise InputError(f"{self.model} ended its process while being built {death}") from None

    def may(self, function: Callable[..., Any], *arguments: Any, grace: float = 10) -> Any:
        """Call a function that can be skipped. It gives None where the model crashes or overruns."""
        self.doing = "running its first few replications"
        with contextlib.suppress(TimedOut), self._crash_noted():
            limit = self.timeout and grace + 10 * self.timeout
            return None if self.has_crashed else self.child.call(function, *arguments, limit=limit)
        return None

    def canary(self, cases: Sequence[Case]) -> Case | None:
        """A replication that succeeds. Raises if all fail: once in each cell, and 100 times in all."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        first = None
        for index, case in itertools.product(range(-(-FAILURES_TO_STOP // len(cases))), cases):
            self.doing = f"running replication {index} at n = {case.batch.n}"
            few = case.at(range(index, index + 1)).only(*(each.trimmed(1) for each in case.batch.splittings))
            found = self._attempt(few)
            if not found:
                return None
            succeeded = np.flatnonzero(found.outcomes.selected[:, 0] >= 0)
            if succeeded.size:
                return few.only(few.batch.splittings[succeeded[0]])
            first = first or next(iter(found.tracebacks.values()), None)
            if time.monotonic() > deadline:
                return None
        raise RunError(f"{self.model} fails in every cell, so nothing was started.\n{first or NON_FINITE}")

    def check(self, case: Case) -> bool:
        """The cheap tests of `cvdist check`. Returns whether a replication can be repeated."""
        faults = self.may(facts.faults, case) if case.recipe.code else {}
        for fault in (faults or {}).values():
            log.warning("%s: %s See `cvdist check`.", self.name, printable(fault))
        return faults is not None and "repeatability" not in faults

    def seconds(self, cases: Sequence[Case]) -> dict[int, float]:
        cases = self._with_splitters_counted(cases)
        return self.may(costs.seconds_by_n, cases) or {case.batch.n: costs.guess(case) for case in cases}

    def _with_splitters_counted(self, cases: Sequence[Case]) -> list[Case]:
        """Replace the guess at each splitter's number of splits, since only a few of them are timed."""
        unsure = {}
        for case in cases:
            splitters = [each for each in case.batch.splittings if each.kind == "splitter"]
            if splitters:
                unsure[case.batch.n] = case.only(*splitters)
        if not unsure:
            return list(cases)
        counts = self.may(facts.split_counts, list(unsure.values())) or {}

        def counted(each: Splitting) -> Splitting:
            return replace(each, splits=counts.get((each.n, each.key), each.splits))

        return [case.only(*map(counted, case.batch.splittings)) for case in cases]

    def _attempt(self, case: Case) -> Simulated | None:
        with self._crash_noted():
            if self.has_crashed:
                return None
            if self.timeout:
                return next(simulated(case, child=self.child))
            return self.child.call(_attempt, replace(case, timeout=None))
        return None

    @contextlib.contextmanager
    def _crash_noted(self) -> Any:
        try:
            yield
        except Died:
            self.has_crashed = True
            log.warning("%s ended its process in a trial, so its cost is a guess.", self.model)

    def _notice(self) -> None:
        log.warning(
            "%s: the model's trial has taken %d s, and it is still %s. A first run compiles, which can take "
            "a minute. If the model may hang, set timeout = SECONDS in the experiment.",
            *(self.name, _SILENT_SECONDS, self.doing),
        )


def _attempt(case: Case) -> Simulated:
    try:
        return first_of(case)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{case.recipe.model} cannot be run: {case.recipe.describe(error)}") from error
