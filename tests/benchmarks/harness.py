"""The workloads, and the timing of whole runs."""

import contextlib
import os
import platform
import tempfile
import time
from pathlib import Path

import cvdist
from cvdist.runner.executors.local import local_client
from tests.support import study

W1_FOLDS, W2_FOLDS = (64, 32, 16, 8, 4, 2), (200, 100, 50, 20, 10, 5, 4, 2)
W1 = {"model": "location", "n": 64, "schemes": "kfold", "gamma": [f"1/{k}" for k in W1_FOLDS]}
W2 = {"model": "ar", "n": 200, "schemes": "kfold", "gamma": [f"1/{k}" for k in W2_FOLDS]}


def seconds(action, *arguments, repeats=3, **options):
    """The shortest of a few wall-clock timings."""
    timings = []
    for _ in range(repeats):
        start = time.perf_counter()
        action(*arguments, **options)
        timings.append(time.perf_counter() - start)
    return min(timings)


def cpu_seconds(action, *arguments):
    start = time.process_time()
    action(*arguments)
    return time.process_time() - start


@contextlib.contextmanager
def scratch_store():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "store")


@contextlib.contextmanager
def warm_client(workers):
    """The local cluster that `run` would start, with its imports and kernels loaded."""
    with local_client(workers, workers) as client:
        for work in (W1, W2):
            run_seconds(work | {"block_size": 16}, 64 * workers, client)
        yield client


def run_seconds(work, replications, client=None, repeats=1, **options):
    """The wall-clock time of `cvdist.run` into a new store."""
    timings = []
    for _ in range(repeats):
        with scratch_store() as store:
            asked = study(**work, replications=replications)
            timings.append(seconds(cvdist.run, asked, store, client, progress=False, repeats=1, **options))
    return min(timings)


def added_seconds(work, replications, client, repeats=3):
    """What one more replication costs: the slope from a fifth of `replications` to all of them."""
    few, many = (run_seconds(work, count, client, repeats) for count in (replications // 5, replications))
    return (many - few) / (replications - replications // 5)


def report(what, value, target="", met=None):
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"{what:66}{value:>14}   {target:17}{verdict}", flush=True)


def at_least(what, ratio, target):
    report(what, f"{ratio:,.2f}×", f"at least {target:,}", ratio >= target)


def at_most(what, ratio, target):
    report(what, f"{ratio:,.2f}×", f"at most {target:,}", ratio <= target)


def print_machine():
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
