"""One trial: disturb a run, finish it, and compare its store with an undisturbed one."""

import contextlib
import functools
import itertools
import json
import os
import shutil
import signal
import subprocess
import time
import tomllib
from pathlib import Path

import psutil

import cvdist
from tests.benchmarks.faults.launch import launch
from tests.support import ROOT, assert_same_store, snapshot

WORKERS, PATIENCE_SECONDS = 2, 900
FIXTURES = ROOT / "tests" / "fixtures"
LOCATION = {
    "model": "location",
    "n": [12],
    "gamma": ["loo", 0.25],
    "schemes": ["kfold", "permutation"],
    "candidates": ["pruned", "full"],
    "sweep": {"w0": [0.3]},
    "replications": 4000,
    "block_size": 300,
}
_OWN = {"model": f"{Path(__file__).with_name('model.py')}:Unreliable", "n": [10], "block_size": 20}
_OWN |= {"gamma": [0.5], "schemes": ["holdout"], "replications": 290}
_RELEASED = tomllib.loads((FIXTURES / "format-1.toml").read_text())["experiments"]["extended"]
_RULE = {"until": {"statistic": "risk", "se": 0.002}, "replications": 8000}
# The store that each starts from, and its experiment.
STAGES = {
    "creation": (None, LOCATION),
    "extension": ("creation", LOCATION | {"n": [8, 12], "gamma": ["loo", 0.25, 0.5], "replications": 4400}),
    "upgrade": ("format 1", _RELEASED | {"replications": 36, "block_size": 8}),
    "until": (None, LOCATION | _RULE),
    "own creation": (None, _OWN),
    "own extension": ("own creation", _OWN | {"gamma": [0.2, 0.5], "replications": 330}),
}
KILLS, MISCHIEF = ("worker", "client", "everything"), ("crash", "hang", "outage")
CASES = [
    *itertools.product(("start", "metadata", "blocks"), [*STAGES][:4], (*KILLS, "full disk")),
    *itertools.product(("metadata", "blocks"), [*STAGES][4:], MISCHIEF),
]


class NoSmallDisk(Exception):
    pass


class Trials:
    def __init__(self, folder, client):
        self.folder, self.client = Path(folder), client
        self.start_seconds = {False: 1, True: 4}  # until a run last had its lease, by `is_cold`
        shutil.copytree(FIXTURES / "format-1.zarr", self.folder / "format 1")

    def study(self, stage, **keys):
        lines = [f"{key} = {_toml(value)}" for key, value in (STAGES[stage][1] | keys).items()]
        (file := self.folder / "study.toml").write_text(
            "\n".join(["seed = 7", "[experiments.extended]", *lines])
        )
        return file

    def reference(self, stage):
        if not (store := self.folder / stage).exists():
            self.prepare(stage, store)
            self.finish(stage, store)
        return store

    def prepare(self, stage, store):
        if earlier := STAGES[stage][0]:
            shutil.copytree(self.reference(earlier), store)

    def finish(self, stage, store, **options):
        options["accept_changes"] = stage == "upgrade"  # the fixture was computed with other libraries
        return cvdist.run(self.study(stage), store, self.client, progress=False, **options)

    def trial(self, moment, stage, fault, rng, is_cold=False, is_loaded=False):
        """Returns how far the run had come when the fault struck."""
        reference, retry = self.reference(stage), fault in ("hang", "outage")
        with disk(self.folder / "disk", small=fault == "full disk") as place:
            self.prepare(stage, store := place / "store")
            before, held = snapshot(store), replications(store)
            with load() if is_loaded else contextlib.nullcontext():
                marked, was_running = self.disturb(stage, store, moment, fault, rng, is_cold)
            (place / "ballast").unlink(missing_ok=True)
            survived = snapshot(store)
            assert retry or replications(store) >= held, "earlier results are no longer counted"
            assert self.finish(stage, store, retry_failed=retry).complete
            assert_same_store(store, reference)
            assert cvdist.verify(store).ok
            after = snapshot(store)
        assert blocks(marked) <= blocks(new(survived, {}, "/blocks/")), "a finished block was lost"
        if not retry:
            assert_little_was_redone(before, survived, after, snapshot(reference))
        if not was_running or blocks(marked) >= blocks(new(after, before, "/blocks/")):
            return "after the last block"
        if marked:
            return "among the blocks"
        return "before the first block" if moment != "start" else "while starting"

    def disturb(self, stage, store, moment, fault, rng, is_cold):
        """Start a run and strike. Returns the new done marks that stood just before, and whether it ran."""
        before, log, orders = snapshot(store), self.folder / "log", self.folder / "orders"
        shutil.rmtree(orders, ignore_errors=True)
        orders.mkdir()
        log.write_text("")
        study = self.study(stage, **({"timeout": 1} if fault == "hang" else {}))
        arguments = ["run", study, "-o", store, "--workers", WORKERS]
        if stage == "upgrade":
            arguments.append("--accept-changes")
        run = launch(arguments, log, {"MISCHIEF": str(orders)}, is_cold)
        try:
            self.wait_for(moment, run, store, before, rng, is_cold)
            marked, was_running = new(snapshot(store), before, "/blocks/"), run.is_alive()
            family = relatives(run)
            order(fault, run, orders, rng) if fault in MISCHIEF else strike(fault, run, family, store, rng)
            run.join(PATIENCE_SECONDS)
            assert not run.is_alive(), f"it hangs:\n{log.read_text()}"
            wait_until(lambda: not any(map(is_running, family)), "a process was left")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
        assert_rightly_ended(fault, run.exitcode, log.read_text())
        return marked, was_running

    def wait_for(self, moment, run, store, before, rng, is_cold):
        started = time.monotonic()
        if moment == "start":
            time.sleep(rng.uniform(0, self.start_seconds[is_cold]))
            return
        wait_until(lambda: not run.is_alive() or (store / "_ledger/lease").exists(), "it never began", 0.004)
        self.start_seconds[is_cold] = time.monotonic() - started
        if count := rng.randint(1, 8) * (moment == "blocks"):
            marks = functools.partial(new, before=before, part="/blocks/")
            wait_until(lambda: not run.is_alive() or len(marks(snapshot(store))) >= count, "it hangs")
        time.sleep(rng.uniform(0, 0.05))


def strike(fault, run, family, store, rng):
    with contextlib.suppress(psutil.Error, ProcessLookupError):
        if fault == "everything":
            run.kill()  # it may not have its group yet
            os.killpg(run.pid, signal.SIGKILL)
        elif fault == "client":
            run.kill()
        elif fault == "worker" and (workers := [each for each in family if is_worker(each, run)]):
            rng.choice(workers).kill()
    if fault == "full disk":
        with contextlib.suppress(OSError), (store.parent / "ballast").open("wb", buffering=0) as ballast:
            while ballast.write(bytes(1 << 20)):
                pass


def order(fault, run, orders, rng):
    if fault == "outage":
        (orders / "outage").touch()
        run.join(rng.choice([0.02, 0.1, 0.5, 2, PATIENCE_SECONDS]))
        (orders / "outage").unlink()
    else:  # a third crash of one block would rightly end it
        for number in range(rng.randint(1, 2 if fault == "crash" else 3)):
            (orders / f"{fault}-{number}").touch()


def assert_rightly_ended(fault, status, errors):
    if fault in ("worker", "crash", "hang"):
        assert status == 0, errors
    if fault == "outage" and status:
        assert status == 1 and "licence server" in errors, errors
    if fault == "full disk" and status:
        assert "Traceback" not in errors and ("No space left" in errors or "free" in errors), errors


def assert_little_was_redone(before, survived, after, undisturbed):
    """A mark's name counts the times that its block was written."""
    assert new(after, {}, "/blocks/").keys() == new(undisturbed, {}, "/blocks/").keys(), "a block was redone"
    redone = [path for path in new(survived, before, "/estimate/c") if after[path] != survived[path]]
    assert len({(path.split(".")[2], path.split(".")[-1]) for path in redone}) <= 2 * WORKERS


def replications(store):
    try:
        return cvdist.summarize(store).table["replications"].sum()
    except cvdist.InputError:  # it has not come into being
        return 0


def new(now, before, part):
    """The files that are new or rewritten, drafts aside."""
    changed = {path: state for path, state in now.items() if before.get(path) != state and part in path}
    return {path: state for path, state in changed.items() if "/.draft" not in path}


def blocks(marks):
    return {path.rsplit("_", 3)[0] for path in marks}


def wait_until(condition, complaint, pause=0.02):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, complaint
        time.sleep(pause)


def relatives(run):
    with contextlib.suppress(psutil.Error):
        return psutil.Process(run.pid).children(recursive=True)
    return []


def is_worker(process, run):
    words = " ".join(process.cmdline())
    return "spawn_main" in words or ("forkserver" in words and process.ppid() != run.pid)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextlib.contextmanager
def load():
    loop = f"while kill -0 {os.getpid()}; do :; done"
    busy = [subprocess.Popen(["sh", "-c", loop]) for _ in range(2 * os.cpu_count())]
    try:
        yield
    finally:
        for process in busy:
            process.kill()
            process.wait()


@contextlib.contextmanager
def disk(place, small):
    place.mkdir()
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, place)
        if small:
            mount = ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", place]
            if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
                raise NoSmallDisk("mounting a small tmpfs needs Linux and root")
            stack.callback(subprocess.run, ["umount", "--lazy", place], check=True)
        yield place


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)
