"""Keeping what estimators print, and warnings that need no action, out of cvdist's own output."""

import contextlib
import io
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import Any, TextIO

_lock = threading.Lock()

# No spelling of these arguments is quiet in every release, and none of these warnings is about a fit.
_ABOUT_SPELLING = (
    "'Cs?' was deprecated in version 1.10"
    "|Setting penalty=None will ignore the C and l1_ratio"
    "|The default value for l1_ratios will change from None to"
    "|The fitted attributes of LogisticRegressionCV will be simplified"
)


class _Filter:
    """Stands in for standard output, and drops what the silenced threads write."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.threads: list[int] = []

    def __getattr__(self, name: str) -> Any:
        is_silenced = name == "write" and threading.get_ident() in self.threads
        return getattr(io.StringIO() if is_silenced else self.stream, name)


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Drop what this thread prints. A progress bar in another thread goes on."""
    with _lock:
        output: Any = sys.stdout if isinstance(sys.stdout, _Filter) else _Filter(sys.stdout)
        output.threads.append(threading.get_ident())
        sys.stdout = output
    try:
        yield
    finally:
        with _lock:
            output.threads.remove(threading.get_ident())
            if not output.threads and sys.stdout is output:
                sys.stdout = output.stream


@contextlib.contextmanager
def any_spelling() -> Iterator[None]:
    """Let logistic regression's `C` and `Cs` pass without a warning, in every release of scikit-learn."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", _ABOUT_SPELLING)
        yield
