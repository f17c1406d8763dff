"""The decorator that compiles a kernel, and its cache on disk."""

import functools
import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import platformdirs
from numba.core.codegen import get_host_cpu_features

_IMPORTED_KERNELS = re.compile(r"^from cvdist\.kernels\.([\w.]+) import", re.MULTILINE)


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit`, cached, with the GIL released and with NaN instead of ZeroDivisionError.

    Releasing the GIL lets a worker answer its scheduler, and die with its parent, in mid-block.
    """
    if function is None:
        return functools.partial(kernel, **options)
    folder = _cache_folder(Path(function.__code__.co_filename))
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder or "")
    try:
        return numba.njit(function, cache=folder is not None, nogil=True, error_model="numpy", **options)
    finally:
        numba.config.CACHE_DIR = previous


@functools.cache
def _cache_folder(file: Path) -> Path | None:
    """A folder for this source on this CPU, or None where nothing can be written.

    numba notices no change to a kernel that another file inlines, and nodes of different CPU types
    that share a home folder can race for one cache entry. A folder for each rules out both.
    """
    cpu = llvmlite.binding.get_host_cpu_name() + get_host_cpu_features()
    target = f"{numba.config.CPU_NAME} {numba.config.CPU_FEATURES}"
    identity = "\n".join([_sources(file), cpu, target, numba.__version__, sys.version])
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("cvdist")
    folder = Path(root, f"{file.stem}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


@functools.cache
def _sources(file: Path) -> str:
    text = file.read_text(encoding="utf-8")
    imported = (name.replace(".", "/") for name in _IMPORTED_KERNELS.findall(text))
    return text + "".join(_sources(Path(__file__).parent / f"{name}.py") for name in imported)
