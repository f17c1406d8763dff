"""What is asked about a table, as the experiments of a study."""

import inspect
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cvdist.advice.budget import Experiment, Experiments, model_of
from cvdist.advice.splits import Setting, SplitGrid
from cvdist.advice.table_model import TableModel
from cvdist.errors import InputError, unknown
from cvdist.learners.candidates import as_text
from cvdist.learners.expressions import require_sklearn
from cvdist.metrics.registry import Loss, asks_for_classes, loss_for
from cvdist.models.registry import parameters
from cvdist.paths import resolved
from cvdist.simulation.usercode import read_code
from cvdist.sources.population.suitability import MAX_ROWS
from cvdist.tables.cells import TooManyRows
from cvdist.task import TWO_CLASSES, Prediction

_PENALTIES = [1000.0, 100.0, 10.0, 1.0, 0.1]
_LOGISTIC_PENALTIES = [100.0, 10.0, 1.0]
_RISK_ROWS = 32  # for the splits' own risks, which the advice does not use
_SET_HERE = ("path", "target", "data", "half", "risk_rows", "record", "candidates")


@dataclass(frozen=True)
class Question:
    """A table, its estimators, and the experiment that serves each of the two goals.

    Where the user names the estimators, one experiment serves both.
    """

    shared: Experiment  # the keys that all the experiments have in common
    candidates: dict[str, list[object]]  # by experiment
    assessing: str  # the experiment for knowing the error
    selecting: str  # and that for choosing
    assessed: TableModel
    compared: TableModel
    setting: Setting

    @classmethod
    def of(cls, data: object, target: str, estimators: object, params: dict[str, Any]) -> "Question":
        shared = {"model": "population", "n": [2], "params": _parameters(data, target, params)}
        candidates = _candidates(estimators, params.get("loss"))
        names = list(candidates)
        assessed = _population(shared | {"candidates": candidates[names[0]]})
        compared = _population(shared | {"candidates": candidates[names[-1]]})
        return cls(shared, candidates, names[0], names[-1], assessed, compared, Setting.of(assessed))

    @property
    def has_default_learner(self) -> bool:
        return self.assessing != self.selecting

    def on(self, grid: SplitGrid) -> Experiments:
        """Return the experiments that try the grid's splits at the table's own size."""
        setting = self.setting
        schemes = {self.selecting: setting.for_choosing(grid), self.assessing: setting.for_knowing(grid)}
        return {
            name: self.shared | {"n": [setting.n], "candidates": each, "schemes": schemes[name]}
            for name, each in self.candidates.items()
        }

    def at_sizes(self, sizes: Sequence[int]) -> Experiment:
        """Return the experiment that tries the usual split at other sizes too."""
        own = {"n": sorted({self.setting.n, *sizes}), "schemes": [self.setting.usual()]}
        return self.shared | own | {"candidates": self.candidates[self.assessing]}


def _parameters(data: object, target: str, given: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(data, str | os.PathLike):
        raise InputError(f"data must be a file's path or a DataFrame, not a {type(data).__name__}.")
    known = [name for name in parameters("population") if name not in _SET_HERE]
    for name in sorted(given):
        if name not in known:
            raise InputError(unknown("option", name, known))
    given = {name: value for name, value in given.items() if value is not None}
    path = resolved(data)
    if not path.is_file():
        raise InputError(f"cannot read the table {data}: there is no such file. Check its path.")
    return given | {"path": str(path), "target": target, "risk_rows": _RISK_ROWS}


def _candidates(estimators: object, loss: Loss | None) -> dict[str, list[object]]:
    """Return the candidates by experiment: first for knowing the error, and last for choosing."""
    listed = estimators if isinstance(estimators, list | tuple) else [estimators]
    if listed:
        return {"estimators": [as_text(each) for each in listed]}
    if _needs_probabilities(loss):
        return {
            "assessment": [_logistic(1.0)],
            "selection": [_logistic(each) for each in _LOGISTIC_PENALTIES],
        }
    return {"assessment": [1.0], "selection": list(_PENALTIES)}


def _logistic(penalty: float) -> str:
    """Write a scaled logistic regression in the words of the installed scikit-learn."""
    require_sklearn()
    from sklearn.linear_model import LogisticRegression

    if penalty == 1:
        argument = ""
    elif "alpha" in inspect.signature(LogisticRegression).parameters:  # from 1.10, where C warns
        argument = f"alpha={penalty}"
    else:
        argument = f"C={1 / penalty}"
    return f"make_pipeline(StandardScaler(), LogisticRegression({argument}))"


def _needs_probabilities(loss: Loss | None) -> bool:
    if isinstance(loss, str) and ":" in loss:
        code = read_code(loss, Path.cwd())
        try:
            loss = code.load()
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"the loss {loss} cannot be loaded: {type(error).__name__}: {error}") from error
    return bool(asks_for_classes(loss)) and loss_for(TWO_CLASSES, loss).needs is Prediction.PROBABILITY


def _population(experiment: Experiment) -> TableModel:
    try:
        return TableModel.of(model_of(experiment))
    except TooManyRows as error:
        raise InputError(
            f"{error} That is too many to simulate, and with so many the split hardly matters: 80/20 "
            f"tests on over {MAX_ROWS // 5:,} rows, which typically gives the error to a few percent of "
            "itself. Use one hold-out set, or 5 folds if a class is rare. For figures, run this on a "
            "random sample of the rows."
        ) from None
