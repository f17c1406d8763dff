"""What is asked about a table, as the experiments of a study."""

import inspect
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cvdist.advice.budget import Experiments, model_of
from cvdist.advice.splits import Setting, SplitGrid
from cvdist.errors import InputError, unknown
from cvdist.losses import asks_for_classes, loss_named, needs_probabilities
from cvdist.models.estimators import as_text
from cvdist.models.population.model import Population
from cvdist.models.population.suitability import MAX_ROWS
from cvdist.paths import resolved
from cvdist.simulation.usercode import read_code
from cvdist.tables.cells import TooManyRows

_PENALTIES = [1000.0, 100.0, 10.0, 1.0, 0.1]
_LOGISTIC = "make_pipeline(StandardScaler(), LogisticRegression(C={}))"
_RISK_ROWS = 32  # for the splits' own risks, which the advice does not use
_SET_HERE = ("path", "target", "data", "half", "risk_rows", "candidates")


@dataclass(frozen=True)
class Question:
    """One experiment serves both goals where the user names the estimators."""

    shared: dict[str, Any]
    candidates: dict[str, list[Any]]  # by experiment
    assessing: str  # the experiment for knowing the error
    selecting: str  # and that for choosing
    assessed: Population
    compared: Population
    setting: Setting

    @classmethod
    def of(cls, data: object, target: str, estimators: Any, params: dict[str, Any]) -> "Question":
        shared = {"model": "population", "n": [2], "params": _parameters(data, target, params)}
        candidates = _candidates(estimators, params.get("loss"))
        assessing, *_, selecting = [*candidates] * 2
        assessed, compared = (
            _population(shared | {"candidates": candidates[name]}) for name in (assessing, selecting)
        )
        setting = Setting.of(assessed, params.get("groups"))
        return cls(shared, candidates, assessing, selecting, assessed, compared, setting)

    def on(self, grid: SplitGrid) -> Experiments:
        setting = self.setting
        schemes = {self.selecting: setting.for_choosing(grid), self.assessing: setting.for_knowing(grid)}
        return {
            name: self.shared | {"n": [setting.n], "candidates": each, "schemes": schemes[name]}
            for name, each in self.candidates.items()
        }

    def at_sizes(self, sizes: Sequence[int]) -> dict[str, Any]:
        own = {"n": sorted({self.setting.n, *sizes}), "schemes": [self.setting.usual()]}
        return self.shared | own | {"candidates": self.candidates[self.assessing]}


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
