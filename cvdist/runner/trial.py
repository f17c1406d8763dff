"""Learning an experiment's facts from its model. A user's code runs in a child process, which it may kill."""

import contextlib
import logging
import math
import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cvdist import streams
from cvdist.errors import InputError, RunError
from cvdist.models.protocol import Batch
from cvdist.runner import costs as pilot
from cvdist.simulation.outcomes import has_fast_path
from cvdist.simulation.plain import draw
from cvdist.simulation.recipe import Recipe
from cvdist.store.layout import Facts, Truth
from cvdist.study.schema import canonical

log = logging.getLogger(__name__)

_GUESSED_SECONDS_A_SPLIT = 1e-3
_UNREPEATABLE = "sample does not draw from `rng` alone, so results cannot be repeated. See `cvdist check`."


@dataclass(frozen=True)
class Probe:
    recipe: Recipe
    points: list[dict[str, Any]]
    batches: list[Batch]  # one replication at each n, by rising n
    witness: tuple[dict[str, Any], int]  # the point and n at which the store's sample is drawn
    known: Facts | None  # what the store has already
    timed: bool  # whether costs are wanted

    def facts(self) -> Facts:
        *_, last = self._in_child() if self.recipe.code else self.stages()
        return last

    def stages(self) -> Iterator[Facts]:
        """The facts before the model is first run, and then after."""
        with threadpool_limits(1):
            facts = self._described()
            yield facts
            pilot.require_a_success(self.recipe, self.points, self.batches)
            seconds = facts.seconds
            if self.timed:
                ends = [self.recipe.build(self.points[i]) for i in {0, len(self.points) - 1}]
                seconds = seconds | pilot.costs(ends, self.batches)
            sample, notes = self._sample(), facts.notes
            if sample != self._sample():  # said now, rather than by refusing to resume later
                sample, notes = [], [*notes, _UNREPEATABLE]
            yield facts.model_copy(update={"seconds": seconds, "sample": sample, "notes": notes})

    def _described(self) -> Facts:
        first: Any = self.recipe.build(self.points[0])
        truths = dict(self.known.truths) if self.known else {}
        for point in self.points:
            if canonical(point) not in truths or hasattr(first, "check_n"):
                model = self._checked(point, len(first.candidates))
                truths[canonical(point)] = truths.get(canonical(point)) or self._truth(model)
        guesses = {b.n: _GUESSED_SECONDS_A_SPLIT * sum(s.splits for s in b.splittings) for b in self.batches}
        estimated = {*getattr(first, "estimated", ()), *([] if hasattr(first, "risk") else ["risk"])}
        return Facts(
            candidates=[_label(candidate) for candidate in first.candidates],
            fast_path=has_fast_path(first),
            estimated=sorted(estimated),
            notes=[str(note) for note in getattr(first, "notes", ())],
            truths=truths,
            seconds=guesses | (self.known.seconds if self.known else {}),
            sample=self.known.sample if self.known else [],
        )

    def _checked(self, point: dict[str, Any], candidates: int) -> Any:
        model: Any = self.recipe.build(point)
        if len(model.candidates) != candidates:
            raise InputError(
                f"there are {len(model.candidates)} candidates at {point} but {candidates} at "
                f"{self.points[0]}. List the candidates in the study, or use an experiment for each."
            )
        for batch in self.batches if hasattr(model, "check_n") else []:
            model.check_n(batch.n)
        return model

    def _truth(self, model: Any) -> Truth:
        try:
            best = None
            if getattr(model, "best_risk", None):
                best = float(np.min([model.best_risk(candidate) for candidate in model.candidates]))
            return Truth(best if best is not None and math.isfinite(best) else None, _true_index(model))
        except Exception as error:
            raise InputError(f"best_risk or true_candidate fails: {self.recipe.describe(error)}") from error

    def _sample(self) -> list[float]:
        point, n = self.witness
        rng = streams.generator(streams.keys(self.batches[0].seed, n, range(1), "data")[0])
        with contextlib.suppress(Exception):  # a replication may fail, and its data need not be numbers
            X, y = draw(self.recipe.build(point), rng, n)[:2]
            values = np.concatenate([np.ravel(part)[:4] for part in (y, X) if part.dtype.kind in "biuf"])
            return [float(value) for value in values if np.isfinite(value)]
        return []

    def _in_child(self) -> list[Facts]:
        with tempfile.TemporaryDirectory() as folder:
            answer = Path(folder, "answer")
            code = "from cvdist.runner.trial import serve; serve()"
            child = subprocess.run(
                [sys.executable, "-P", "-c", code, answer],
                input=pickle.dumps(self),
                capture_output=True,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )
            stages = pickle.loads(answer.read_bytes()) if answer.exists() else []
        if stages and isinstance(stages[-1], Exception):
            raise stages[-1]
        if not stages:
            said = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(
                f"{self.recipe.model} ended its process while being built ({child.returncode}). {said}"
            )
        if len(stages) == 1:
            log.warning("%s ended its process in a trial, so its cost is a guess.", self.recipe.model)
        return stages


def serve() -> None:
    """The child's side of `Probe._in_child`."""
    stages: list[Facts | Exception] = []
    try:
        for stage in pickle.load(sys.stdin.buffer).stages():
            stages.append(stage)
            Path(sys.argv[1]).write_bytes(pickle.dumps(stages))
    except (InputError, RunError) as error:
        Path(sys.argv[1]).write_bytes(pickle.dumps([error]))


def _true_index(model: Any) -> int | None:
    true: Any = getattr(model, "true_candidate", None)
    candidates = list(model.candidates)
    if getattr(true, "__self__", None) is model:  # written as a method
        true = true()
    if true is None:
        return None
    # A study file gives lists where a model may have tuples or arrays.
    return next(
        (i for i, each in enumerate(candidates) if each is true or _plain(each) == _plain(true)), None
    )


def _plain(value: Any) -> Any:
    return [_plain(item) for item in value] if isinstance(value, list | tuple | np.ndarray) else value


def _label(candidate: Any) -> str:
    text = getattr(candidate, "__name__", None) or str(candidate)
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(text.split()))
