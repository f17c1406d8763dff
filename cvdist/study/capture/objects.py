"""One experiment's objects, each under a reference that stays the same when a definition is edited."""

import hashlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from cvdist.errors import InputError
from cvdist.simulation.usercode import Code, Source, code_of

if TYPE_CHECKING:
    from cvdist.study.capture.module import Module

Codes = dict[str, Code]  # by reference


class Objects:
    """The live objects of one experiment, each written down as a module.

    Each has a module of its own, so that adding one to a sweep changes no other. But one that shares a
    definition with the model joins the model's, or `kind == Kind.A` would be false in the model.
    """

    def __init__(self) -> None:
        self._codes: Codes = {}
        self._model: object = None
        self._model_file = ""
        self._model_definitions: frozenset[int] = frozenset()
        self._with_model: dict[str, object] = {}  # by their names in the model's module

    def of_model(self, model: object) -> str:
        """Add the model, before any other object, and return its reference."""
        reference = self.of(model)
        self._model = model
        self._model_file = reference.partition(":")[0]
        self._model_definitions = module_of(model).defined
        return reference

    def of(self, value: object) -> str:
        """Add an object, and return its reference, such as "notebook_Mean.py:Mean"."""
        module = module_of(value)
        stem = module.name
        if module.name != module.expression:
            digest = hashlib.sha256(module.expression.encode()).hexdigest()[:8]
            stem = f"{type(value).__name__}_{digest}"
        if module.defined & self._model_definitions:
            if module_of(self._with_model.setdefault(stem, value)) != module:
                raise InputError(f"two objects in it go by the name {module.name}. Give each its own.")
            return f"{self._model_file}:{stem}"
        file = f"notebook_{stem}.py"
        number = 1
        while not self._claim(file, module):
            number += 1
            file = f"notebook_{stem}_{number}.py"
        return f"{file}:{module.name}"

    def codes(self) -> Codes:
        """Return the code behind every reference that was given out."""
        if not self._with_model:
            return self._codes
        joint = module_of(self._model, self._with_model)
        file = self._model_file
        names = [joint.name, *self._with_model]
        return self._codes | {f"{file}:{name}": _code(joint, file, name) for name in names}

    def _claim(self, file: str, module: "Module") -> bool:
        """Keep the module under this file's name, unless another has it."""
        code = _code(module, file, module.name)
        return self._codes.setdefault(f"{file}:{module.name}", code) == code


def code_for(value: object) -> Code:
    module = module_of(value)
    return _code(module, "notebook.py", module.name)


def module_of(value: object, others: dict[str, object] | None = None) -> "Module":
    from cvdist.study.capture.module import Module  # which imports pandas

    return Module.of(value, others or {})


def _code(module: "Module", file: str, name: str) -> Code:
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    folder = Path(script).parent if script else Path.cwd()
    return code_of(Source(file, module.text, module.given), name, folder)
