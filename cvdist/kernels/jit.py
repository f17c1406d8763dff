"""The decorator that compiles a kernel."""

import functools
from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.core.dispatcher import Dispatcher

from cvdist.kernels.cache import keep_on_disk

# Releasing the GIL lets a worker answer its scheduler, and die with its parent, in mid-block.
_COMMON_OPTIONS = {"nogil": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function by `numba.njit`: cached, without the GIL, and with NaN for a division by zero."""
    if function is None:
        return functools.partial(kernel, **options)
    compiled = numba.njit(function, **_COMMON_OPTIONS, **options)
    if isinstance(compiled, Dispatcher):  # under NUMBA_DISABLE_JIT it is the plain function
        keep_on_disk(compiled, _COMMON_OPTIONS | options)
        _ignore_literals(compiled)
    return compiled


def _ignore_literals(dispatcher: Dispatcher) -> None:
    """Have callers share one compiled form. numba would add one for each constant that it meets."""
    template_for = dispatcher.get_call_template

    def get_call_template(arguments: Any, keywords: Any) -> Any:
        return template_for([types.unliteral(kind) for kind in arguments], keywords)

    dispatcher.get_call_template = get_call_template
