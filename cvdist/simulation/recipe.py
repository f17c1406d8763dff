"""Plain data from which any process can build a model."""

import copy
import functools
import hashlib
import inspect
import json
import re
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cvdist.errors import InputError
from cvdist.learners.engines import COMPILED
from cvdist.models.registry import built_in, parameters, source_class
from cvdist.models.reports import Report
from cvdist.simulation.usercode import Code

if TYPE_CHECKING:
    from cvdist.models.model import Model

INNER_GAMMA = "inner_gamma"
METRIC = "metric"
SELECT = "select"
PYTHON = "python"  # { python = "file.py:name" } stands for that object
REFERENCE = re.compile(r"(.+\.py|[\w.]+):\s*\w+")
_LONGEST_LIST = 32_767
_FUNCTIONS = ("loss", "record")  # the parameters that may name a function


@dataclass(frozen=True)
class DataFile:
    path: str
    digest: str

    @classmethod
    def at(cls, path: Path) -> "DataFile":
        try:
            state = path.stat()
            return cls(str(path), _digest(path, state.st_size, state.st_mtime_ns))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Paths are relative to the study file.") from None

    def checked_path(self) -> str:
        if DataFile.at(Path(self.path)) != self:
            raise InputError(f"{self.path} has changed since the run began. Put it back, and run again.")
        return self.path


@functools.lru_cache(maxsize=64)
def _digest(path: Path, size: int, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Recipe:
    model: str
    params: dict[str, Any] = field(default_factory=dict)
    candidates: list[Any] | None = None
    code: Code | None = None  # None for a built-in model
    files: dict[str, DataFile] = field(default_factory=dict)  # by the path as the study gives it
    parts: dict[str, Code] = field(default_factory=dict)  # losses, splitters and objects, by reference
    named: dict[str, dict[str, Any]] = field(default_factory=dict)  # swept values that go by a label
    is_nested: bool = False  # whether `inner_gamma` is the scheme's, and not a parameter
    engine: str = COMPILED
    compare: bool = False
    has_metrics: bool = False  # whether `metric` is the dimension of the study's metrics, and not a parameter
    has_rules: bool = (
        False  # whether `select` is the dimension of the rules of selection, and not a parameter
    )

    @property
    def runs_user_code(self) -> bool:
        return bool(self.code or self.parts)

    @property
    def same_fits(self) -> tuple[str, ...]:
        """The swept dimensions along which the fits are the same, so that one model serves all the points."""
        is_dimension = {METRIC: self.has_metrics, SELECT: self.has_rules}
        return tuple(key for key in is_dimension if is_dimension[key])

    @property
    def codes(self) -> dict[str, Code]:
        """All of the user's own code, by its reference."""
        return ({self.model: self.code} if self.code else {}) | self.parts

    @property
    def digests(self) -> dict[str, str]:
        return {path: each.digest for path, each in self.files.items()}

    def defaults(self, points: list[dict[str, Any]]) -> dict[str, Any]:
        """List the parameters' defaults as plain data.

        A loss or candidates that the model picks count too, if all the points agree.
        """
        models = [self.build(point) for point in points]
        known = inspect.signature(self.code.load()).parameters if self.code else parameters(self.model)
        found = {
            name: _as_data(each.default) for name, each in known.items() if each.default is not each.empty
        }
        given = {*self.params, *(points[0] if points else ())}
        if self.candidates:
            given.add("candidates")
        for name in models[0].picked if models else ():
            values = [_as_data(model.picked[name]) for model in models]
            if name not in given and found.get(name) is None and len(set(map(repr, values))) == 1:
                found[name] = values[0]
        return found

    def build(self, point: Mapping[str, Any], siblings: Sequence[Mapping[str, Any]] = ()) -> "Model":
        """Build the model at one swept point. Whatever goes wrong is an InputError.

        `siblings` are points that differ from it only in their metric or rule. The model reports theirs too.
        """
        points = (point, *siblings)
        labels = [each[METRIC] if self.has_metrics else "" for each in points]
        distinct = list(dict.fromkeys(labels))
        try:
            metrics = [self._metric(label) for label in distinct] if self.has_metrics else []
            given = {"candidates": self.candidates, **self.params, **self.values(point)}
            arguments = {key: with_objects(value, self._object) for key, value in given.items()}
            if not isinstance(arguments["candidates"], list | None):
                arguments["candidates"] = [arguments["candidates"]]
            model = self._own_model(arguments, metrics) if self.code else self._built_in(arguments, metrics)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.model} cannot be built: {self.describe(error)}") from error
        model.engine = self.engine
        if self.has_rules:
            pairs = zip(labels, points, strict=True)
            model.asked = [Report(distinct.index(label), each[SELECT]) for label, each in pairs]
        model.compares = self.compare
        if self.compare and len(model.learners) != 2:
            raise InputError(
                f"compare = true needs two candidates, and there are {len(model.learners)}. List two, or "
                "sweep `candidates` over pairs. To compare a tuned learner, give it as a GridSearchCV."
            )
        return model

    def _built_in(self, arguments: dict[str, Any], metrics: list[dict[str, Any]]) -> "Model":
        self._find_files(arguments, source_class(self.model).file_parameters)
        for name in arguments.keys() & _FUNCTIONS:
            arguments[name] = self._with_functions(arguments[name])
        return built_in(self.model, arguments, metrics, self._named_metrics())

    def _own_model(self, arguments: dict[str, Any], metrics: list[dict[str, Any]]) -> "Model":
        from cvdist.models.estimators import EstimatorModel
        from cvdist.models.own.adapter import adapt, construct

        assert self.code
        cls = self.code.load()
        self._find_files(arguments, getattr(cls, "file_parameters", ()))
        # Any other class may mean anything by a parameter `loss`.
        if "loss" in arguments and EstimatorModel in getattr(cls, "__mro__", ()):
            arguments["loss"] = self._with_functions(arguments["loss"])
        candidates = arguments.pop("candidates")
        return adapt(construct(cls, arguments, candidates), metrics, self._named_metrics())

    def _find_files(self, arguments: dict[str, Any], names: Sequence[str]) -> None:
        for name in names:
            path = arguments.get(name)
            if isinstance(path, str) and path in self.files:
                arguments[name] = self.files[path].checked_path()

    def _with_functions(self, value: object) -> object:
        if isinstance(value, list):
            return [self._with_functions(each) for each in value]
        return self.parts[value].load() if isinstance(value, str) and value in self.parts else value

    def _metric(self, label: str) -> dict[str, Any]:
        entry = with_objects(self.named[METRIC][label], self._object)
        return entry | {METRIC: self._with_functions(entry[METRIC])}

    def _named_metrics(self) -> list[dict[str, Any]]:
        """List all the study's built-in metrics. They may decide the task, whichever are computed now."""
        entries = self.named[METRIC].values() if self.has_metrics else ()
        return [entry for entry in entries if not REFERENCE.fullmatch(entry[METRIC])]

    def _object(self, reference: str) -> Any:
        return copy.deepcopy(self.parts[reference].value())

    def values(self, point: Mapping[str, Any]) -> dict[str, Any]:
        """The parameters that a swept point sets."""
        is_other = {INNER_GAMMA: self.is_nested, METRIC: self.has_metrics, SELECT: self.has_rules}
        return {
            key: self.named.get(key, {}).get(value, value) if isinstance(value, str) else value
            for key, value in point.items()
            if not is_other.get(key)
        }

    def describe(self, error: BaseException) -> str:
        """An exception in one line, with its place in the user's code."""
        paths = {source.path for code in self.codes.values() for source in code.sources.values()}
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in paths]
        place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        return f"{type(error).__name__}: {error}{place}"


def with_objects(value: Any, find: Callable[[str], Any]) -> Any:
    """A copy, with what `find` gives for each reference to a Python object."""
    if isinstance(value, list):
        return [with_objects(each, find) for each in value]
    if not isinstance(value, dict):
        return value
    if list(value) == [PYTHON] and isinstance(value[PYTHON], str) and REFERENCE.fullmatch(value[PYTHON]):
        return find(value[PYTHON])
    return {key: with_objects(each, find) for key, each in value.items()}


def _as_data(value: Any) -> Any:
    """Return what a study would write for a value or, where none could, { repr = … }."""
    if isinstance(value, range | np.ndarray | np.generic) and np.size(value) <= _LONGEST_LIST:
        value = np.asarray(value).tolist()
    if isinstance(value, list | tuple):
        return [*map(_as_data, value)]
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError, RecursionError):
        if hasattr(value, "estimator") and isinstance(getattr(value, "label", None), str):
            return value.label
        return {"repr": re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))[:200]}
