"""How time and memory grow with workers, replications, n and blocks."""

import contextlib
import json
import subprocess
import time

import psutil
from threadpoolctl import threadpool_limits

import cvdist
from cvdist.simulation.simulate import batch_length
from tests.benchmarks.harness import (
    W1,
    W2,
    added_seconds,
    at_least,
    at_most,
    report,
    run_seconds,
    scratch_store,
    seconds,
    warm_client,
)
from tests.models.rig import (
    ar,
    location,
    simulated,
)
from tests.support import CVDIST, command, make_batch, snapshot, study


def kernel_seconds(model, n, gamma, schemes="kfold", repeats=3):
    """Drawing, scoring and selecting for one replication, without Dask or a store."""
    length = batch_length(model, n, len(make_batch(n, gamma, schemes).splittings))
    batch = make_batch(n, gamma, schemes, range(length))
    simulated(model, batch)
    with threadpool_limits(1):
        return seconds(lambda: [simulated(model, batch) for _ in range(10)], repeats=repeats) / 10 / length


def study_file(store, work, replications):
    path = store.with_name("study.toml")
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in work.items())
    path.write_text(f"replications = {replications}\n[experiments.e]\n{keys}")
    return path


def workers():
    count = int(100 / kernel_seconds(ar(), 200, W2["gamma"]))
    # In turns, since the speed of a virtual machine's cores drifts by more than the margin.
    turns = [[run_seconds(W2, count, workers=workers) for workers in (1, 2)] for _ in range(3)]
    for one, two in turns:
        report(
            f"W2: two workers ({two:.0f} s) over one ({one:.0f} s), start-up included", f"{one / two:.2f}×"
        )
    one, two = map(sum, zip(*turns, strict=True))
    at_least("W2: two workers over one, in all", one / two, 1.8)


def overhead():
    with warm_client(1) as client:
        whole = added_seconds(W2, 750_000, client)
    at_most("W2: a run's time over the kernel's", whole / kernel_seconds(ar(), 200, W2["gamma"]), 1.1)


def measured(work, replications):
    """Seconds, and the peak resident bytes of the client and of the worker, for `cvdist run`."""
    with scratch_store() as store:
        arguments = [*CVDIST, "run", study_file(store, work, replications), "-o", store, "--workers", "1"]
        start, client, worker = time.perf_counter(), 0, 0
        with psutil.Popen(arguments, stderr=subprocess.DEVNULL) as run:
            while run.poll() is None:
                with contextlib.suppress(psutil.Error):
                    client = max(client, run.memory_info().rss)
                    worker = max([worker, *(child.memory_info().rss for child in run.children())])
                time.sleep(0.02)
        assert run.returncode == 0
        return time.perf_counter() - start, client, worker


def replications():
    for name, work, count in (("W1 summary", W1 | {"keep": "summary"}, 10**7), ("W1", W1, 2 * 10**6)):
        small, large = measured(work, count), measured(work, 10 * count)
        step = f"{name}, {count:.0e} to {10 * count:.0e} replications"
        at_most(f"{step}: time", large[0] / small[0], 11)
        at_most(f"{step}: client's memory", large[1] / small[1], 1.2)
        at_most(f"{step}: worker's memory", large[2] / small[2], 1.2)
        report(f"{name}: worker's peak memory", f"{large[2] / 1e6:.0f} MB", "under 1 GB", large[2] < 1e9)


def rows():
    for model in (location(), ar()):
        for name, gamma in (("10-fold", 0.1), ("leave-one-out", "loo")):
            small, large = (kernel_seconds(model, n, gamma) for n in (1000, 10_000))
            report(
                f"{type(model.source).__name__}, {name}: n = 10,000 over 1,000",
                f"{large / small:.1f}×",
                "linear: 10",
            )


def time_to_first_block(store, path):
    arguments = [*CVDIST, "run", path, "-o", store, "--workers", "1"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as run:
        start = time.perf_counter()
        marks = store / "_ledger/blocks/e"
        before = marks.stat().st_mtime_ns if marks.exists() else None
        while not marks.exists() or marks.stat().st_mtime_ns == before:
            assert run.poll() is None
            time.sleep(0.01)
        taken = time.perf_counter() - start
        run.terminate()
        run.communicate()
    return taken


def blocks():
    work, timings = W1 | {"block_size": 32}, {}
    for count in (100, 10_000):
        with scratch_store() as store:
            timings["the first block of a new store", count] = time_to_first_block(
                store, study_file(store, work, 32 * count)
            )
            with warm_client(2) as client:
                start = time.process_time()
                cvdist.run(study_file(store, work, 32 * count), store, client, progress=False)
                task = (time.process_time() - start) / count
            for name in ("status", "summary"):
                timings[name, count] = seconds(command, name, store, check=True)
            more = study_file(store, work, 32 * (count + 1000))
            timings["the first block added to a store", count] = time_to_first_block(store, more)
    for name in dict.fromkeys(name for name, _ in timings):
        few, many = timings[name, 100], timings[name, 10_000]
        at_most(f"{name}: 10,000 blocks ({many:.1f} s) over 100", many / few, 2)
    report("CPU time of the client and scheduler, a block", f"{task * 1e3:.1f} ms")


def planning():
    selection = {"schemes": ["holdout", "kfold", "permutation"], "n": [25, 100]}
    works = {
        "W1": (W1, 4_000_000),
        "W2": (W2, 400_000),
        "location selection": (
            selection | {"candidates": ["pruned", "full"], "params": {"w0": 0.2}},
            100_000,
        ),
        "ar selection": (selection | {"model": "ar", "candidates": [8, 10, 12]}, 10_000),
        "henon": ({"model": "henon", "n": [50, 100], "gamma": ["loo", 0.2, 0.5]}, 200),
        "a plain loop": ({"model": "jobs/polynomial.py:Polynomial", "n": 30}, 500),
    }
    with warm_client(1) as client:
        for name, (work, count) in works.items():
            with scratch_store() as store:
                asked = study(**work, replications=count)
                plan = cvdist.plan(asked)
                taken = seconds(cvdist.run, asked, store, client, progress=False, repeats=1)
                size = sum((store / path).stat().st_size for path in snapshot(store))
            for what, ratio in (("time", plan.cpu_seconds / taken), ("bytes", plan.bytes / size)):
                report(f"{name}: planned {what} over actual", f"{ratio:.2f}×", "0.5 to 2", 0.5 <= ratio <= 2)


SECTIONS = {each.__name__: each for each in (workers, overhead, replications, rows, blocks, planning)}


def main(sections):
    for name in sections:
        SECTIONS[name]()
