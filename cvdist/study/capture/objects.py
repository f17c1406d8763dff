"""One experiment's objects, each under a reference that stays the same when a definition is edited."""

import hashlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cvdist.errors import InputError
from cvdist.simulation.usercode import Code, Source, code_of

if TYPE_CHECKING:
    from cvdist.study.capture.module import Module

Codes = dict[str, Code]  # by reference


class Objects:
    """Each has a module of its own, so that adding one to a sweep changes no other.

    But one that shares a definition with the model joins it, or `kind == Kind.A` would be false in the model.
    """

    def __init__(self) -> None:
        self._codes, self._with_model = Codes(), dict[str, Any]()
        self._model: Any = None
        self._file, self._defined = "", frozenset[int]()

    def of_model(self, model: Any) -> str:
        reference = self.of(model)
        self._model, self._file, self._defined = model, reference.partition(":")[0], module_of(model).defined
        return reference

    def of(self, value: Any) -> str:
        module, kind = module_of(value), type(value).__name__
        digest = hashlib.sha256(module.expression.encode()).hexdigest()[:8]
        stem = module.name if module.name == module.expression else f"{kind}_{digest}"
        if module.defined & self._defined:
            if module_of(self._with_model.setdefault(stem, value)) != module:
                raise InputError(f"two objects in it go by the name {module.name}. Give each its own.")
            return f"{self._file}:{stem}"
        for twin in range(1, len(self._codes) + 2):
            file = f"notebook_{stem}{f'_{twin}' * (twin > 1)}.py"
            code = _code(module, file, module.name)
            if self._codes.setdefault(f"{file}:{module.name}", code) == code:
                break
        return f"{file}:{module.name}"

    def codes(self) -> Codes:
        if not self._with_model:
            return self._codes
        joint = module_of(self._model, self._with_model)
        names = [joint.name, *self._with_model]
        return self._codes | {f"{self._file}:{name}": _code(joint, self._file, name) for name in names}


def code_for(value: Any) -> Code:
    return _code(module := module_of(value), "notebook.py", module.name)


def module_of(value: Any, others: dict[str, Any] | None = None) -> "Module":
    from cvdist.study.capture.module import Module  # which imports pandas

    return Module.of(value, others or {})


def _code(module: "Module", file: str, name: str) -> Code:
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    return code_of(
        Source(file, module.text, module.given), name, Path(script).parent if script else Path.cwd()
    )
