"""Writing a module that defines a live object again, with all that it uses, as those things are now."""

import ast
import dataclasses
import enum
import inspect
import sys
import types
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cvdist.errors import InputError
from cvdist.simulation.usercode import GIVEN
from cvdist.study.capture.definitions import (
    FUNCTIONS,
    Definition,
    definition_of,
    functions_in,
    is_from,
    is_local,
    used_names,
)
from cvdist.study.capture.values import carried, home_of, spelt

_HEADER = '"""Written by cvdist from the objects in a study."""\n\nfrom __future__ import annotations'
_ABOUT_GIVEN = (
    f"# {GIVEN}(…) stands for data that were in memory. A store does not keep them: to run this as a file,\n"
    "# put code that loads them in its place."
)


class Module(NamedTuple):
    """The text of a module that defines one live object again."""

    name: str  # of the object in it
    expression: str  # that gives the object
    text: str
    given: dict[str, bytes]
    defined: frozenset[int]  # the ids of its classes and functions

    @classmethod
    def of(cls, value: object, others: dict[str, object]) -> "Module":
        """Write the module for a value, with the `others` in it too, under their names."""
        writer = ModuleWriter()
        try:
            expression = writer.text(value)
            writer.later += sorted(others.items(), key=lambda item: item[0])
            while writer.later:
                writer.bind(*writer.later.pop(0))
        except RecursionError:
            raise InputError(
                f"a {type(value).__name__} contains itself, so it cannot be written down."
            ) from None
        name = expression
        if not expression.isidentifier():
            name = writer.free("value", value)
            writer.statements.append(f"{name} = {expression}")
        head = [_HEADER]
        if writer.imports:
            head.append("\n".join(sorted(writer.imports)))
        if writer.given:
            head.append(_ABOUT_GIVEN)
        text = "\n\n\n".join(["\n\n".join(head), *writer.statements]) + "\n"
        return cls(name, expression, text, writer.given, frozenset(writer.defined))


class ModuleWriter:
    """Collects the imports and statements that some values need."""

    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.statements: list[str] = []
        self.given: dict[str, bytes] = {}
        self.defined: set[int] = set()
        self.bound: dict[str, object] = {}
        self.seen: list[dict[str, object]] = []  # the namespaces, whose names must keep their meaning
        self.later: list[tuple[str, object]] = []  # names to bind once the definitions in hand are written

    def text(self, value: object) -> str:
        """Return an expression for a value, and add what that needs to the module."""
        if isinstance(value, types.ModuleType):
            return self._imported(value.__name__, None, value, "np" if value is np else value.__name__)
        if is_local(value) or _decorated(value):
            return self._defined(value)
        home = home_of(value)
        if home:
            return home[1] if home[0] == "builtins" else self._imported(*home, value, home[1])
        text = spelt(value, self.text)
        if text:
            return text
        label, pickled = carried(value, self.text)
        self.given[label] = pickled
        return f"{GIVEN}({label!r})"

    def bind(self, name: str, value: object) -> None:
        """Give the module one of the notebook's names."""
        if isinstance(value, np.random.Generator | np.random.RandomState):
            raise InputError(
                f"the code uses {name}, a random generator from outside it, of which every worker would get "
                "the same copy. Draw only from the `rng` that is passed in."
            )
        if self._is_bound(name, value):
            return
        if isinstance(value, types.ModuleType):
            self.bound[name] = value
            self.imports.add(_import(value.__name__, None, name))
            return
        text = self.text(value)
        if text != name and not self._is_bound(name, value):
            self.bound[name] = value
            self.statements.append(f"{name} = {text}")

    def free(self, name: str, value: object) -> str:
        """Lengthen a name until it stands for nothing but this value."""
        while any(each.get(name, value) is not value for each in (self.bound, *self.seen)):
            name += "_"
        return name

    def _is_bound(self, name: str, value: object) -> bool:
        if self.bound.get(name, value) is not value:
            raise InputError(
                f"the name {name} stands for two things in the code, as when a cell has been run again after "
                "one that builds on it. Run those cells again in order, or give each thing its own name."
            )
        return name in self.bound

    def _imported(self, module: str, member: str | None, value: object, name: str) -> str:
        name = self.free(name.rpartition(".")[2], value)
        self.bound[name] = value
        self.imports.add(_import(module, member, name))
        return name

    def _defined(self, value: Any) -> str:
        """Write a notebook's class or function into the module, and return its name or lambda."""
        inner = _decorated(value) or value
        found = definition_of(inner)
        name = getattr(found.node, "name", None)
        if name and self._is_bound(name, value):
            return name
        is_bare = inner is value and inspect.isfunction(value) and getattr(found.node, "decorator_list", None)
        if name and is_bare and found.names.get(name, value) is not value:  # or it would be decorated twice
            raise InputError(f"the decorator of {name} hides the function. Give it functools.wraps.")
        if name:
            self.bound[name] = value
        self.seen.append(found.names)
        self.defined.add(id(value))
        live = dict(_class_values(value, found) if isinstance(value, type) else _defaults(inner, found.node))
        self._bind_names(found, found.text(dict.fromkeys(live, "None")))
        text = found.text({node: self.text(each) for node, each in live.items()})
        if not name:
            return f"({text})"
        self.statements.append(text)
        if isinstance(value, type):
            for member, each in _set_later(value, found):
                self.statements.append(f"{name}.{member} = {self.text(each)}")
        return name

    def _bind_names(self, found: Definition, text: str) -> None:
        """Bind the names that a definition's text uses."""
        tree = ast.parse(text)
        at_once = {node.id for node in _outside_bodies(tree) if isinstance(node, ast.Name)}
        own = getattr(found.node, "name", None)
        used = [name for name in used_names(text) if name not in ("__name__", own)]
        names = {name: found.names[name] for name in used if name in found.names}
        for name, value in names.items():
            # A class that only its methods use may in turn be built on this one.
            has_local_class = is_local(type(value)) or (isinstance(value, type) and is_local(value))
            if has_local_class and name not in at_once:
                self.later.append((name, value))
            else:
                self.bind(name, value)
        for node in (each for each in ast.walk(tree) if isinstance(each, ast.Attribute)):
            first, *rest = ast.unparse(node).split(".")  # `import scipy.stats` binds only `scipy`
            module = names.get(first)
            if isinstance(module, types.ModuleType):
                inside = ".".join([module.__name__, *rest])
                if inside in sys.modules and first == module.__name__:
                    self.imports.add(f"import {inside}")


def _import(module: str, member: str | None, name: str) -> str:
    """Write the statement that imports a module, or a member of it, under a name."""
    statement = f"from {module} import {member}" if member else f"import {module}"
    return statement if name == (member or module) else f"{statement} as {name}"


def _decorated(value: object) -> types.FunctionType | None:
    """Find the notebook's function from which its decorators made the value, if any."""
    inner = [each for each in functions_in(value) if each is not value and is_local(each)]
    return inner[0] if inner and getattr(definition_of(inner[0]).node, "decorator_list", None) else None


def _outside_bodies(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes that run when a definition does, and not when its functions are called."""
    yield node
    for part, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and not (part == "body" and isinstance(node, FUNCTIONS)):
                yield from _outside_bodies(child)


Live = Iterator[tuple[ast.expr, object]]  # what expressions gave when they ran, which they may not give now


def _unless_literal(node: ast.expr | None, value: object) -> Live:
    try:
        is_literal = node is None or repr(ast.literal_eval(node)) == repr(value)
    except (ValueError, TypeError):
        is_literal = False
    if node and not is_literal:
        yield node, value


def _defaults(function: types.FunctionType, node: Any) -> Live:
    arguments = node.args
    for each, value in zip(arguments.defaults, function.__defaults__ or (), strict=False):
        yield from _unless_literal(each, value)
    for argument, each in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        yield from _unless_literal(each, (function.__kwdefaults__ or {}).get(argument.arg))


def _class_values(cls: type, found: Definition) -> Live:
    for node, base in zip(found.node.bases, vars(cls).get("__orig_bases__", cls.__bases__), strict=False):
        if is_local(base):
            yield node, base
    for name, node in _assigned(cls, found).items():
        yield from _unless_literal(node, vars(cls)[name])
    for node in (each for each in found.node.body if isinstance(each, FUNCTIONS)):
        for function in functions_in(vars(cls).get(getattr(node, "name", ""))):
            if is_from(function, node, found.file):
                yield from _defaults(function, node)


def _assigned(cls: type, found: Definition) -> dict[str, ast.expr]:
    """Find the attributes whose values can stand in place of the expressions that gave them."""
    if issubclass(cls, enum.Enum | tuple):
        return {}
    names = [
        n.id for n in _outside_bodies(found.node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    ]
    counts = Counter(names)
    assigned = {}
    for node in found.node.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                is_field = dataclasses.is_dataclass(cls) and "field(" in ast.unparse(value)
                if counts[name] == 1 and name in vars(cls) and not is_field and _is_value(vars(cls)[name]):
                    assigned[name] = value
    return assigned


def _is_value(member: object) -> bool:
    return inspect.isfunction(member) or not hasattr(type(member), "__get__")


def _set_later(cls: type, found: Definition) -> Iterator[tuple[str, object]]:
    """Yield the members that were set after the class was defined, as by `Model.candidates = …`."""
    if issubclass(cls, enum.Enum | tuple):
        return
    assigned = _assigned(cls, found)
    for name, member in vars(cls).items():
        if name not in assigned and _is_new(cls, name, member, found):
            yield name, member


def _is_new(cls: type, name: str, member: object, found: Definition) -> bool:
    functions = functions_in(member)
    if functions:
        if functions[0].__code__.co_filename == "<string>":  # as dataclass makes them
            return False
        return all(is_local(each) and not is_from(each, found.node, found.file) for each in functions)
    is_nested = isinstance(member, type) and member.__qualname__ == f"{cls.__qualname__}.{name}"
    return _is_value(member) and not is_nested and not name.startswith(("__", "_abc_", "_sklearn_", "_is_"))
