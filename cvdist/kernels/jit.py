"""The decorator that compiles a kernel."""

import functools
from collections.abc import Callable
from typing import Any

import numba
from numba.core.dispatcher import Dispatcher

from cvdist.kernels.cache import keep_on_disk

# Releasing the GIL lets a worker answer its scheduler, and die with its parent, in mid-block.
_COMMON_OPTIONS = {"nogil": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit`, cached, with the GIL released and with NaN instead of ZeroDivisionError."""
    if function is None:
        return functools.partial(kernel, **options)
    compiled = numba.njit(function, **_COMMON_OPTIONS, **options)
    if isinstance(compiled, Dispatcher):  # under NUMBA_DISABLE_JIT it is the plain function
        keep_on_disk(compiled, _COMMON_OPTIONS | options)
    return compiled
