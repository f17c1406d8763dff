"""Whether this process may compute a run's blocks: it must have the run's versions and random draws."""

import functools
import math
import pickle
import socket
import sys
import time
from typing import TypedDict

from cvdist import streams
from cvdist.errors import RunError
from cvdist.store.backends import Writer
from cvdist.store.manifest import library_versions

_COMPARED = ("cvdist", "scikit-learn")  # whose fits may differ between versions, unseen by any draw


class Environment(TypedDict):
    """What decides a process's numbers. It is plain data, which any version of cvdist can read."""

    versions: dict[str, str]
    draws: dict[str, list[float]]


def expectations() -> Environment:
    return {"versions": dict(_versions()), "draws": streams.sample_draw()}


def unfitness(expected: Environment) -> str | None:
    """How this process differs from the `expected` environment, with the remedy. None if it does not."""
    remedy = f"Install the same environment for {sys.executable} on {socket.gethostname()}."
    for name, due in expected["versions"].items():
        version = _versions().get(name, due)
        if version != due:
            return f"has {name} {version}, and this run has {due}. {remedy}"
    changed = [kind for kind, due in expected["draws"].items() if not _agree(due, _draws().get(kind, []))]
    if changed:
        return f"draws other random numbers ({', '.join(changed)}), as under another NumPy. {remedy}"
    return None


def run_if_matching(expected: Environment, task: bytes) -> object:
    """Call a pickled task. Only a worker with the expected environment can be trusted to unpickle it."""
    problem = unfitness(expected)
    if problem:
        raise RunError(f"a worker {problem}")
    return pickle.loads(task)()


def reaches(writer: Writer) -> bool:
    """Whether this process sees the store, and the writer's lease in it."""
    for pause in (0, 1, 2):  # a network file system may show a new lease late
        time.sleep(pause)
        if writer.holds():
            return True
    return False


@functools.cache
def _versions() -> dict[str, str]:
    return {name: version for name, version in library_versions().items() if name in _COMPARED}


_draws = functools.cache(streams.sample_draw)


def _agree(ours: list[float], theirs: list[float]) -> bool:
    return len(ours) == len(theirs) and all(map(math.isclose, ours, theirs))
