"""Keeping what estimators print out of cvdist's own output."""

import contextlib
import io
import sys
import threading
from collections.abc import Iterator
from typing import Any, TextIO

_lock = threading.Lock()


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
