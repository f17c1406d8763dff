"""Finding the source of a class or function that no other process could import, as one in a notebook."""

import ast
import contextlib
import inspect
import linecache
import symtable
import sys
import types
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cvdist.errors import InputError

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


@dataclass(frozen=True)
class Definition:
    """The source of a class or function."""

    node: Any  # a ClassDef, or one of FUNCTIONS
    cell: str  # the text that has it
    file: str
    names: dict[str, object]  # what it can see

    def text(self, replaced: dict[ast.expr, str]) -> str:
        """Return the source as it was typed, with some expressions replaced."""
        if isinstance(self.node, ast.Lambda) or self.node.col_offset:  # indented strings cannot be shifted
            return ast.unparse(_copy(self.node, replaced))
        lines = self.cell.encode().splitlines(True)  # columns count bytes
        for node in sorted(replaced, key=lambda each: (each.lineno, each.col_offset), reverse=True):
            first = node.lineno - 1
            last = (node.end_lineno or 0) - 1
            before = lines[first][: node.col_offset]
            after = lines[last][node.end_col_offset :]
            lines[first] = before + replaced[node].encode() + after
            lines[first + 1 : last + 1] = [b""] * (last - first)  # so that later lines keep their numbers
        return b"".join(lines[first_line(self.node) - 1 : self.node.end_lineno]).decode().rstrip()


def _copy(node: Any, replaced: dict[Any, str]) -> Any:
    if isinstance(node, list):
        return [_copy(each, replaced) for each in node]
    if not isinstance(node, ast.AST):
        return node
    if node in replaced:
        return ast.parse(replaced[node], mode="eval").body
    fields = {name: _copy(value, replaced) for name, value in ast.iter_fields(node)}
    return ast.copy_location(type(node)(**fields), node)


def is_local(value: object) -> bool:
    """Whether a value is a class or function that cannot be imported."""
    if not isinstance(value, type | types.FunctionType):
        return False
    has_file = value.__module__ != "__main__" and getattr(sys.modules.get(value.__module__), "__spec__", None)
    return not has_file or "<" in value.__qualname__


def definition_of(value: type | types.FunctionType) -> Definition:
    found = _of_class(value) if isinstance(value, type) else _of_function(value)
    if found:
        return found
    raise InputError(
        f"the source of {value.__name__} cannot be found, and cvdist needs it for the workers and the store. "
        f"Define it with {'class' if isinstance(value, type) else 'def'} in a file, or in a notebook's cell "
        "that has no %% magic."
    )


def first_line(node: Any) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def functions_in(member: Any) -> list[types.FunctionType]:
    """List the functions that a class's member, or a decorated function, was made from."""
    if isinstance(member, property):
        return [each for part in (member.fget, member.fset, member.fdel) for each in functions_in(part)]
    if isinstance(member, type) or not (callable(member) or hasattr(type(member), "__get__")):
        return []
    inner = inspect.unwrap(member.func if type(member).__name__ == "cached_property" else member)
    return [inner] if isinstance(inner, types.FunctionType) else []


def is_from(function: types.FunctionType, node: Any, file: str) -> bool:
    code = function.__code__
    return code.co_filename == file and first_line(node) <= code.co_firstlineno <= node.end_lineno


def used_names(text: str) -> list[str]:
    """List the names that some source takes from outside itself."""

    def names(table: symtable.SymbolTable) -> Iterator[str]:
        used = (each for each in table.get_symbols() if each.is_referenced() or each.is_declared_global())
        yield from (each.get_name() for each in used if each.is_global())
        for child in table.get_children():
            yield from names(child)

    return sorted(set(names(symtable.symtable(text, "<notebook>", "exec"))))


def _of_function(function: types.FunctionType) -> Definition | None:
    code = function.__code__
    cell, tree = _cell(function)
    nodes = [
        node
        for node in ast.walk(tree)
        if isinstance(node, FUNCTIONS)
        and (first_line(node), getattr(node, "name", "<lambda>")) == (code.co_firstlineno, code.co_name)
    ]
    if len(nodes) > 1:  # lambdas on one line: the innermost whose body has all of its instructions
        spans = [
            ((line, column), (end_line, end_column))
            for line, end_line, column, end_column in code.co_positions()
            if line and (column or end_column)
        ]
        nodes = [node for node in nodes if spans and all(_holds(node.body, *span) for span in spans)][-1:]
    return Definition(nodes[0], cell, code.co_filename, _names([function])) if nodes else None


def _holds(node: Any, start: Any, end: Any) -> bool:
    return (node.lineno, node.col_offset) <= start and end <= (node.end_lineno, node.end_col_offset)


def _of_class(cls: type) -> Definition | None:
    """Find a class by its methods, which know their source. Without any, the latest cell counts."""

    def named(tree: ast.AST) -> list[ast.ClassDef]:
        return [n for n in ast.walk(tree) if isinstance(n, ast.ClassDef) and n.name == cls.__name__]

    methods = [each for member in vars(cls).values() for each in functions_in(member)]
    for method in methods:
        cell, tree = _cell(method)
        file = method.__code__.co_filename
        for node in named(tree):
            if is_from(method, node, file):
                own = [each for each in methods if is_from(each, node, file)]
                return Definition(node, cell, file, _names(own))
    if any(each.__code__.co_qualname.startswith(f"{cls.__qualname__}.") for each in methods):
        return None  # its cell is gone, and an older one would be another class
    names = vars(sys.modules[cls.__module__]) if cls.__module__ in sys.modules else {}
    cells = names.get("_ih") or ["".join(linecache.getlines(names.get("__file__", "")))]  # IPython's inputs
    for cell in reversed(cells):
        nodes = named(_parsed(cell))
        if nodes:
            return Definition(nodes[-1], cell, "", names)
    return None


def _cell(function: types.FunctionType) -> tuple[str, ast.AST]:
    text = "".join(linecache.getlines(function.__code__.co_filename, function.__globals__))
    return text, _parsed(text)


def _parsed(text: str) -> ast.AST:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError):
        return ast.parse("")


def _names(functions: list[types.FunctionType]) -> dict[str, object]:
    """Return the global and enclosing names that the functions can see."""
    names = dict(functions[0].__globals__)
    for function in functions:
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # it has no value yet
                names[name] = cell.cell_contents
    return names
