"""Stopping a worker process at once: a block is safe to abandon."""

import contextlib

import psutil


def kill_with_children(pid: int | None) -> None:
    """A model may have started processes of its own. Without a pid, the worker has not started."""
    if pid:
        with contextlib.suppress(psutil.Error):
            worker = psutil.Process(pid)
            for process in (*worker.children(recursive=True), worker):
                process.kill()
