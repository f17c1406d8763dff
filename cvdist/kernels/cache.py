"""Compiled kernels on disk. A cache that is full, damaged or out of reach costs only the time to compile.

numba's own cache will not do. It raises where it cannot write, it notices no change to a kernel that another
file inlines, and processes that save two signatures at once can swap their entries in its index.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import FunctionType

import llvmlite.binding
import locket
import numba
import numpy as np
import platformdirs
from numba.core import serialize
from numba.core.base import BaseContext
from numba.core.caching import NullCache
from numba.core.codegen import get_host_cpu_features
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher

_FORMAT = 1  # of an entry
_PATIENCE_SECONDS = 60  # with another process that is compiling the same kernel
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_KERNELS = Path(__file__).parent
_KERNEL_IMPORT = re.compile(r"^from cvdist\.kernels([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def keep_on_disk(dispatcher: Dispatcher, options: Mapping[str, object]) -> None:
    """Have a kernel, which is compiled with `options`, look in the cache first and save what it compiles."""
    cache = _Cache(dispatcher.py_func, options)
    compile_now = dispatcher.compile

    def compile_in_turn(signature: object) -> object:
        with global_compiler_lock, cache.turn_to_compile(signature):
            return compile_now(signature)

    dispatcher._cache = cache
    dispatcher.compile = compile_in_turn


class _Cache(NullCache):
    """The entries of one kernel: a file for each signature, which starts with its checksum."""

    def __init__(self, function: FunctionType, options: Mapping[str, object]) -> None:
        self.function = function
        self.options = sorted(options.items())
        self.folder = _folder(Path(function.__code__.co_filename))

    def load_overload(self, signature: object, context: BaseContext) -> CompileResult | None:
        context.refresh()
        try:
            content = self._entry(signature).read_bytes()
        except OSError:
            return None
        pickled = content[_CHECKSUM_BYTES:]
        if hashlib.sha256(pickled).digest() != content[:_CHECKSUM_BYTES]:
            return None
        saved_signature, parts = pickle.loads(pickled)
        if saved_signature != signature:  # two types can have one name
            return None
        return CompileResult._rebuild(context, *parts)

    def save_overload(self, signature: object, result: CompileResult) -> None:
        if result.library.has_dynamic_globals:  # it holds addresses in this process
            return
        pickled = serialize.dumps((signature, result._reduce()))
        draft = self.folder / f"{uuid.uuid4().hex}.draft"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(hashlib.sha256(pickled).digest() + pickled)
            draft.replace(self._entry(signature))
        except OSError:
            with contextlib.suppress(OSError):
                draft.unlink()

    @contextlib.contextmanager
    def turn_to_compile(self, signature: object) -> Iterator[None]:
        """Wait for any process that is compiling this entry. The lock only saves work, so it may fail."""
        entry = self._entry(signature)
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError, locket.LockError):
                if not entry.exists():
                    self.folder.mkdir(parents=True, exist_ok=True)
                    stack.enter_context(locket.lock_file(f"{entry}.lock", timeout=_PATIENCE_SECONDS))
            yield

    def _entry(self, signature: object) -> Path:
        line = self.function.__code__.co_firstlineno
        closure = serialize.dumps([cell.cell_contents for cell in self.function.__closure__ or ()])
        digest = _digest(self.function.__module__, line, self.options, signature, closure)
        return self.folder / f"{self.function.__name__}-{digest}"


@functools.cache
def _folder(file: Path) -> Path:
    """The folder for this source, compiler and CPU. Nodes of several types may share a home folder."""
    cpu = (llvmlite.binding.get_host_cpu_name(), get_host_cpu_features())
    target = (llvmlite.binding.get_process_triple(), numba.config.CPU_NAME, numba.config.CPU_FEATURES)
    compiler = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    settings = (numba.config.BOUNDSCHECK, int(numba.config.OPT))
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("cvdist")
    return Path(root, f"{file.stem}-{_digest(_FORMAT, _sources(file), cpu, target, compiler, settings)}")


@functools.cache
def _sources(file: Path) -> str:
    """The text of a file and of all the kernels that it imports. The decorator counts only by its options."""
    text = file.read_text(encoding="utf-8")
    imported = []
    for module, names in _KERNEL_IMPORT.findall(text):
        base = _KERNELS.joinpath(*module.split("."))
        imported += [base.with_suffix(".py"), *(base / f"{name}.py" for name in re.findall(r"\w+", names))]
    return text + "".join(_sources(each) for each in imported if each.is_file() and each.stem != "jit")


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
