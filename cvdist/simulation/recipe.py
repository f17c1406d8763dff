"""Plain data from which any process can build a model."""

import copy
import functools
import hashlib
import inspect
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cvdist.errors import InputError, unknown
from cvdist.models.protocol import Model
from cvdist.models.registry import built_in
from cvdist.simulation.usercode import Code

MAX_CANDIDATES = 32_767  # `selected` is an int16
INNER_GAMMA = "inner_gamma"
COMPILED, SCIKIT_LEARN = "compiled", "scikit-learn"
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
    parts: dict[str, Code] = field(default_factory=dict)  # users' losses and splitters, by their reference
    named: dict[str, dict[str, Any]] = field(default_factory=dict)  # swept values that go by a label
    is_nested: bool = False  # whether `inner_gamma` is the scheme's, and not a parameter
    engine: str = COMPILED

    @property
    def runs_user_code(self) -> bool:
        return bool(self.code or self.parts)

    @property
    def digests(self) -> dict[str, str]:
        """Of its data files, losses and splitters."""
        return {text: each.digest for found in (self.files, self.parts) for text, each in found.items()}

    def build(self, point: Mapping[str, Any]) -> Model:
        """The model at one swept point. Whatever goes wrong is an InputError."""
        try:
            cls = self.code.load() if self.code else built_in(self.model)
            arguments = copy.deepcopy({"candidates": self.candidates, **self.params, **self._values(point)})
            candidates = arguments.pop("candidates")
            candidates = candidates if isinstance(candidates, list | None) else [candidates]
            for name in getattr(cls, "file_parameters", ()):
                if isinstance(path := arguments.get(name), str) and path in self.files:
                    arguments[name] = self.files[path].checked_path()
            if isinstance(loss := arguments.get("loss"), str) and loss in self.parts and _takes_losses(cls):
                arguments["loss"] = self.parts[loss].load()
            model = _construct(cls, arguments, candidates)
            _check_members(model)
            if use_engine := getattr(model, "use_engine", None):
                use_engine(self.engine)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.model} cannot be built: {self.describe(error)}") from error
        return model

    def _values(self, point: Mapping[str, Any]) -> dict[str, Any]:
        return {
            key: self.named.get(key, {}).get(value, value) if isinstance(value, str) else value
            for key, value in point.items()
            if not (self.is_nested and key == INNER_GAMMA)
        }

    def describe(self, error: BaseException) -> str:
        """An exception in one line, with its place in the user's code."""
        codes = filter(None, [self.code, *self.parts.values()])
        paths = {source.path for code in codes for source in code.sources.values()}
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in paths]
        place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        return f"{type(error).__name__}: {error}{place}"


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
