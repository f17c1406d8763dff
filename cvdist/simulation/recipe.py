"""Plain data from which any process can build a model."""

import copy
import functools
import hashlib
import inspect
import json
import re
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cvdist.errors import InputError, unknown
from cvdist.models.protocol import Model
from cvdist.models.registry import built_in
from cvdist.simulation.usercode import Code

MAX_CANDIDATES = 32_767  # `selected` is an int16
INNER_GAMMA = "inner_gamma"
COMPILED, SCIKIT_LEARN = "compiled", "scikit-learn"
PYTHON = "python"  # { python = "file.py:name" } stands for that object
REFERENCE = re.compile(r"(.+\.py|[\w.]+):\s*\w+")
AS_ARRAYS = "_cvdist_as_arrays"  # set on a model whose DataFrames are to be turned into arrays
_METHODS = {"sample": "rng, n", "fit": "X, y, candidate, rng", "loss": "fitted, X, y"}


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
    frames: bool = True  # whether `fit` gets the DataFrames that `sample` returns

    @property
    def runs_user_code(self) -> bool:
        return bool(self.code or self.parts)

    @property
    def codes(self) -> dict[str, Code]:
        """All that is the user's, by its reference."""
        return ({self.model: self.code} if self.code else {}) | self.parts

    @property
    def digests(self) -> dict[str, str]:
        return {path: each.digest for path, each in self.files.items()}

    def defaults(self, points: list[dict[str, Any]]) -> dict[str, Any]:
        """As plain data. A loss or candidates that the model picks count too, if all the points agree."""
        models = [self.build(point) for point in points]
        cls = self.code.load() if self.code else built_in(self.model)
        parameters = inspect.signature(cls).parameters.values()
        found = {each.name: _as_data(each.default) for each in parameters if each.default is not each.empty}
        given = {*self.params, *(points[0] if points else ())} | (
            {"candidates"} if self.candidates else set()
        )
        picked = {"candidates": "candidates"} | ({"loss": "loss_name"} if _takes_losses(cls) else {})
        for name, member in picked.items():
            values = [_as_data(getattr(model, member, None)) for model in models]
            if name not in given and found.get(name) is None and len(set(map(repr, values))) == 1:
                found[name] = values[0]
        return found

    def build(self, point: Mapping[str, Any]) -> Model:
        """The model at one swept point. Whatever goes wrong is an InputError."""
        try:
            cls = self.code.load() if self.code else built_in(self.model)
            given = {"candidates": self.candidates, **self.params, **self.values(point)}
            arguments = {key: with_objects(value, self._object) for key, value in given.items()}
            candidates = arguments.pop("candidates")
            candidates = candidates if isinstance(candidates, list | None) else [candidates]
            for name in getattr(cls, "file_parameters", ()):
                if isinstance(path := arguments.get(name), str) and path in self.files:
                    arguments[name] = self.files[path].checked_path()
            if isinstance(loss := arguments.get("loss"), str) and loss in self.parts and _takes_losses(cls):
                arguments["loss"] = self.parts[loss].load()
            model = _construct(cls, arguments, candidates)
            _check_members(model)
            if self.code and not self.frames:
                getattr(model, "__dict__", {})[AS_ARRAYS] = True
            if use_engine := getattr(model, "use_engine", None):
                use_engine(self.engine)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.model} cannot be built: {self.describe(error)}") from error
        return model

    def _object(self, reference: str) -> Any:
        return copy.deepcopy(self.parts[reference].value())

    def values(self, point: Mapping[str, Any]) -> dict[str, Any]:
        """The parameters that a swept point sets."""
        return {
            key: self.named.get(key, {}).get(value, value) if isinstance(value, str) else value
            for key, value in point.items()
            if not (self.is_nested and key == INNER_GAMMA)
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
    """What a study would write for it or, where none could, { repr = … }."""
    if isinstance(value, range | np.ndarray | np.generic) and np.size(value) <= MAX_CANDIDATES:
        value = np.asarray(value).tolist()
    if isinstance(value, list | tuple):
        return [*map(_as_data, value)]
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError, RecursionError):
        if isinstance(label := getattr(value, "label", None), str) and hasattr(value, "estimator"):
            return label
        return {"repr": re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))[:200]}


def _takes_losses(cls: type) -> bool:
    """A class of the user's own may mean anything by a parameter `loss`."""
    return any(base.__module__.startswith("cvdist.models.") for base in getattr(cls, "__mro__", ()))


def _construct(cls: type, arguments: dict[str, Any], candidates: list[Any] | None) -> Any:
    accepted = inspect.signature(cls).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        for name in sorted(arguments.keys() - accepted.keys()):
            raise InputError(unknown("parameter", name, (each for each in accepted if each != "candidates")))
    if candidates is not None and "candidates" in accepted:
        return cls(**arguments, candidates=candidates)
    model = cls(**arguments)
    if candidates is not None:
        model.candidates = candidates
    return model


def _check_members(model: Any) -> None:
    name = type(model).__name__
    for method, arguments in _METHODS.items():
        try:
            inspect.signature(getattr(model, method)).bind(*arguments.split())
        except (AttributeError, TypeError):
            raise InputError(f"{name} needs the method {method}(self, {arguments}).") from None
    candidates = getattr(model, "candidates", None)
    if isinstance(candidates, str) or not hasattr(candidates, "__len__") or len(candidates) == 0:  # type: ignore[arg-type]
        raise InputError(
            f"{name} has no candidates. List them in the study, or in its attribute `candidates`."
        )
    if len(model.candidates) > MAX_CANDIDATES:
        raise InputError(f"{len(model.candidates):,} candidates are past the limit of {MAX_CANDIDATES:,}.")
