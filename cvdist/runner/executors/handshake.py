"""Whether this process may compute a run's blocks."""

import functools
import math
import pickle
import socket
import sys
import time
from typing import Any

from cvdist import streams
from cvdist.errors import RunError
from cvdist.store.backends import Writer
from cvdist.store.manifest import library_versions

_COMPARED = ("cvdist", "scikit-learn")  # whose fits may differ between versions, unseen by any draw


def expectations() -> dict[str, Any]:
    return {"versions": dict(_versions()), "draws": streams.sample_draw()}


def unfitness(expected: dict[str, Any]) -> str:
    """What is wrong here, with the remedy, or nothing."""
    remedy = f"Install the same environment for {sys.executable} on {socket.gethostname()}."
    for name, due in expected["versions"].items():
        if (version := _versions().get(name, due)) != due:
            return f"has {name} {version}, and this run has {due}. {remedy}"
    if changed := [
        kind for kind, due in expected["draws"].items() if not _agree(due, _draws().get(kind, []))
    ]:
        return f"draws other random numbers ({', '.join(changed)}), as under another NumPy. {remedy}"
    return ""


def run_if_fit(expected: dict[str, Any], task: bytes) -> Any:
    """The task comes pickled, since only a fit worker can be trusted to unpickle it."""
    if problem := unfitness(expected):
        raise RunError(f"a worker {problem}")
    return pickle.loads(task)()


@functools.cache
def _versions() -> dict[str, str]:
    return {name: version for name, version in library_versions().items() if name in _COMPARED}


_draws = functools.cache(streams.sample_draw)


def _agree(ours: list[float], theirs: list[float]) -> bool:
    return len(ours) == len(theirs) and all(map(math.isclose, ours, theirs))


def reaches(writer: Writer) -> bool:
    for pause in (0, 1, 2):  # a network file system may show a new lease late
        time.sleep(pause)
        if writer.holds():
            return True
    return False
