"""Whether this process may compute a run's blocks.

Dask workers are sent this file as text, so that it runs under any Python, with any cvdist or none.
"""

import importlib
import math
import os
import pickle
import socket
import sys
import time
from typing import Any


def expectations(root: object, staging: object) -> dict[str, Any]:
    from cvdist import streams
    from cvdist.version import __version__

    return {
        "version": __version__,
        "draws": streams.sample_draw(),
        "root": str(root),
        "staging": str(staging),
    }


def unfitness(expected: dict[str, Any]) -> str:
    """What is wrong here, with the remedy, or nothing."""
    remedy = f"Install the same environment for {sys.executable} on {socket.gethostname()}."
    try:
        cvdist = importlib.import_module("cvdist")
        if (version := getattr(cvdist, "__version__", "of no version")) != expected["version"]:
            return f"has cvdist {version}, and this run has {expected['version']}. {remedy}"
        from cvdist import streams
    except ImportError as error:
        return f"cannot import cvdist ({error}). {remedy}"
    draws = streams.sample_draw()
    if changed := [kind for kind, due in expected["draws"].items() if not _agree(due, draws.get(kind, []))]:
        return f"draws other random numbers ({', '.join(changed)}), as under another NumPy. {remedy}"
    if not _can_write(expected["staging"]):
        return (
            f"cannot see the store {expected['root']} or write to it, or this run no longer holds it. "
            f"The store must be on a file system that {socket.gethostname()} shares, under the same path."
        )
    return ""


def run_if_fit(expected: dict[str, Any], task: bytes) -> Any:
    """The task comes pickled, since only a fit worker can be trusted to unpickle it."""
    if problem := unfitness(expected):
        error = getattr(sys.modules.get("cvdist"), "RunError", RuntimeError)
        raise error(f"a worker {problem}")
    return pickle.loads(task)()


def _agree(ours: list[float], theirs: list[float]) -> bool:
    return len(ours) == len(theirs) and all(map(math.isclose, ours, theirs))


def _can_write(folder: str) -> bool:
    for pause in (0, 1, 2):  # a network file system may show a new folder late
        time.sleep(pause)
        if os.access(folder, os.W_OK):
            return True
    return False
