"""A user's model as text: read without running it, sent to workers, and imported there."""

import ast
import functools
import hashlib
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import io
import linecache
import pickle
import sys
import threading
import tokenize
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from cvdist.errors import InputError, unknown
from cvdist.paths import resolved

GIVEN = "GIVEN"
_LIBRARIES = ("sklearn", "scipy", "numpy", "pandas")  # every worker has them, so they are not brought along
_PREFIX = "cvdist_model_"


@dataclass(frozen=True)
class Source:
    path: str
    text: str
    # The pickles of data that the text asks GIVEN for, by a name with their digest. No store has them.
    given: dict[str, bytes] = field(default_factory=dict, compare=False, repr=False)


@dataclass(frozen=True)
class Code:
    """The module that defines a model, with the modules that it imports from its own folder or package."""

    module: str
    name: str
    sources: dict[str, Source]

    @property
    def digest(self) -> str:
        texts = sorted(source.text for source in self.sources.values())
        return hashlib.sha256("\0".join([self.name, *texts]).encode()).hexdigest()

    @property
    def imports(self) -> set[str]:
        """The top-level modules that it imports and does not bring along."""
        trees = (ast.parse(source.text) for source in self.sources.values())
        return {each.partition(".")[0] for tree in trees for each in _imports(tree, [])} - {"", *self.sources}

    @property
    def files(self) -> dict[str, str]:
        """The texts, by the paths from which they would import each other. The module's own comes first."""
        found = {}
        for module in dict.fromkeys([self.module, *self.sources]):
            path = Path(self.sources[module].path)
            parts = module.split(".")
            folders = parts if path.name == "__init__.py" and not module.startswith(_PREFIX) else parts[:-1]
            found["/".join([*folders, path.name])] = self.sources[module].text
        return found

    @property
    def file_parameters(self) -> list[str]:
        """The parameters that the class lists as files, read from its text, since nothing may run."""
        for cls in ast.parse(self.sources[self.module].text).body:
            for node in cls.body if isinstance(cls, ast.ClassDef) and cls.name == self.name else ():
                match node:
                    case ast.Assign([ast.Name("file_parameters")], ast.Tuple(names) | ast.List(names)):
                        return [str(each.value) for each in names if isinstance(each, ast.Constant)]
        return []

    def value(self) -> Any:
        """Return whatever has the name. `load` takes only a class or a function."""
        module = _IMPORTER.load(self)
        return getattr(module, self.name) if hasattr(module, self.name) else self.load()

    def load(self) -> type:
        module = _IMPORTER.load(self)
        if not callable(found := getattr(module, self.name, None)):
            classes = (name for name, value in vars(module).items() if isinstance(value, type))
            raise InputError(f"{self.sources[self.module].path}: {unknown('class', self.name, classes)}")
        return found  # type: ignore[return-value]


def read_code(reference: str, folder: Path) -> Code:
    """Read "file.py:Name", relative to `folder`, or "package.module:Name"."""
    where, _, name = (part.strip() for part in reference.rpartition(":"))
    sources: dict[str, Source] = {}
    if where.endswith(".py"):
        path = resolved(where, folder)
        if not path.is_file():
            raise InputError(f"there is no file {path}. Paths are relative to the study file.")
        # Not the file's own name, which may be that of another module, such as random.py.
        module = f"{_PREFIX}{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
        _collect(module, path, path.parent, "", sources)
    elif where.partition(".")[0] in _LIBRARIES and f"{where}.{name}".replace(".", "_").isidentifier():
        return code_of(Source(f"use_{name}.py", f"from {where} import {name}\n"), name, folder)
    else:
        module = where
        top = where.partition(".")[0]
        root = _root_of(top, folder)
        if root is None or not _follow(module, root, "" if root == folder.resolve() else top, sources):
            raise InputError(f'there is no module {module!r}. Install it, or name a file: "model.py:{name}".')
    return Code(module, name, sources)


def code_of(source: Source, name: str, folder: Path) -> Code:
    """Make the code of text that is in no file, with the modules that it imports and are not installed."""
    digest = hashlib.sha256(source.text.encode()).hexdigest()[:12]
    module = f"{_PREFIX}{digest}"
    sources = {module: Source(f"<{digest}>/{source.path}", source.text, source.given)}
    for imported in _imports(ast.parse(source.text), []):
        top = imported.partition(".")[0]
        if (root := _root_of(top, folder)) and not {"site-packages", "dist-packages"} & set(root.parts):
            _follow(imported, root, "" if root == folder.resolve() else top, sources)
    return Code(module, name, sources)


def essence(name: str, texts: Iterable[str]) -> str:
    """A digest without comments, docstrings and layout. It differs between Pythons, so it is never stored."""
    return hashlib.sha256("\0".join([name, *sorted(filter(None, map(_bare, texts)))]).encode()).hexdigest()


@functools.lru_cache(maxsize=256)
def _bare(text: str) -> str:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):  # a store's, from a later Python
        return text
    for node in ast.walk(tree):
        for part in ("body", "orelse", "finalbody"):
            if isinstance(statements := getattr(node, part, None), list):
                statements[:] = [each for each in statements if not _does_nothing(each)]
    return ast.dump(tree) if tree.body else ""


def _does_nothing(node: ast.AST) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _root_of(top: str, folder: Path) -> Path | None:
    """The folder that holds a top-level module."""
    if not top.isidentifier() or top == "__main__":
        return None
    spec = importlib.machinery.PathFinder.find_spec(top, [str(folder)])
    if spec is None or spec.origin is None:
        spec = importlib.util.find_spec(top) or spec
    place = spec and next(iter(spec.submodule_search_locations or []), spec.origin)
    return Path(place).resolve().parent if place else None


def _follow(module: str, root: Path, package: str, sources: dict[str, Source]) -> bool:
    """Collect `module` and its parents, if it is a Python file under `root` and in `package` (if any)."""
    parts = module.split(".")
    if parts[0] in {*sys.stdlib_module_names, "cvdist", ""} or package not in ("", parts[0]):
        return False
    base = root.joinpath(*parts)
    if not (base / "__init__.py").is_file() and not base.with_suffix(".py").is_file():
        return False
    for depth in range(1, len(parts) + 1):
        base = root.joinpath(*parts[:depth])
        is_module = base.with_suffix(".py").is_file() and not (base / "__init__.py").is_file()
        path = base.with_suffix(".py") if is_module else base / "__init__.py"
        _collect(".".join(parts[:depth]), path, root, package, sources)
    return True


def _collect(module: str, path: Path, root: Path, package: str, sources: dict[str, Source]) -> None:
    if module in sources:
        return
    try:
        text = ""  # a namespace package has no file
        if path.exists():
            with tokenize.open(path) as file:
                text = file.read()
        tree = ast.parse(text, str(path))
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno or 1}: syntax error: {error.msg}.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as UTF-8 Python source: {error}") from None
    sources[module] = Source(str(path), text)
    parents = module.split(".")[: None if path.name == "__init__.py" else -1]
    for imported in _imports(tree, parents):
        _follow(imported, root, package, sources)


def _imports(tree: ast.AST, parents: list[str]) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = parents[: len(parents) + 1 - node.level] if node.level else []
            module = ".".join([*base, *filter(None, [node.module])])
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


class _Unpickler(pickle.Unpickler):
    """Data may hold the module's own classes and functions, as expressions."""

    def __init__(self, content: bytes, names: dict[str, Any]) -> None:
        super().__init__(io.BytesIO(content))
        self.names = names

    def persistent_load(self, expression: str) -> Any:
        return eval(expression, self.names)


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Serves imports from the text that was read, whatever has since happened to the files."""

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self.lock = threading.Lock()

    def load(self, code: Code) -> ModuleType:
        with self.lock:
            changed = {name for name, source in code.sources.items() if self.sources.get(name) != source}
            stale = changed & sys.modules.keys()
            # A module that several import is run once, so that they mean the same by its classes.
            if any(not name.startswith(_PREFIX) for name in stale):
                stale = {*code.sources, *(name for name in self.sources if name.startswith(_PREFIX))}
            for name in stale:
                sys.modules.pop(name, None)
            self.sources |= code.sources
            if self not in sys.meta_path:
                sys.meta_path.insert(0, self)
            return importlib.import_module(code.module)

    def find_spec(self, name: str, path: Any, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        if name not in self.sources:
            return None
        file = Path(self.sources[name].path)
        inside = [str(file.parent)] if file.name == "__init__.py" else None
        loader: Any = self
        return importlib.util.spec_from_file_location(
            name, file, loader=loader, submodule_search_locations=inside
        )

    def exec_module(self, module: ModuleType) -> None:
        source = self.sources[module.__name__]
        linecache.cache[source.path] = (len(source.text), None, source.text.splitlines(True), source.path)
        if source.given:
            vars(module)[GIVEN] = lambda label: _Unpickler(source.given[label], vars(module)).load()
        exec(compile(source.text, source.path, "exec", dont_inherit=True), vars(module))


_IMPORTER = _Importer()
