"""Kill runs at random moments, fill their disk, and check that nothing is lost or changed.

    python -m tests.benchmarks.faults [TRIALS [SEED]]

The full disk is a small tmpfs, so those trials need Linux and root. Elsewhere they are reported as skipped.
"""

import collections
import contextlib
import itertools
import logging
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import cvdist
from tests.support import CVDIST, assert_same_store, loopback_client, snapshot

WORKERS = 2
SMALL = """replications = 20_000
[experiments.e]
model = "location"
n = [12]
gamma = ["loo", 0.25]
schemes = ["kfold", "permutation"]
candidates = ["pruned", "full"]
sweep = { w0 = [0.3] }
block_size = 1500
"""
LARGE = SMALL.replace("[12]", "[8, 12]").replace("20_000", "25_000").replace("0.25", "0.25, 0.5")

FAULTS = ("worker", "client", "everything", "full disk")
MOMENTS = ("metadata", "blocks", "any")
CASES = list(itertools.product(MOMENTS, ("creation", "extension"), FAULTS))


class NoSmallDisk(Exception):
    pass


class Trials:
    def __init__(self, folder, client):
        self.folder, self.client = Path(folder), client
        for stage, text in (("creation", SMALL), ("extension", LARGE)):
            (self.folder / f"{stage}.toml").write_text(text)
            self.finish(stage, self.folder / stage)

    def finish(self, stage, store):
        return cvdist.run(self.folder / f"{stage}.toml", store, self.client, progress=False)

    def trial(self, moment, stage, fault, rng):
        """Returns how far the run had come when the fault struck."""
        with disk(self.folder / "disk", small=fault == "full disk") as place:
            store = place / "store"
            if stage == "extension":
                shutil.copytree(self.folder / "creation", store)
            before = snapshot(store)
            marked = self.disturb(stage, store, moment, fault, rng)
            (place / "ballast").unlink(missing_ok=True)
            survived = snapshot(store)
            with contextlib.suppress(cvdist.InputError):  # raised only if the store had not come into being
                assert cvdist.summarize(store).table["replications"].max() <= 25_000
            assert self.finish(stage, store).complete
            assert_same_store(store, self.folder / stage)
            assert cvdist.verify(store).ok
            after = snapshot(store)
        assert marked.keys() <= survived.keys(), "a finished block was lost"
        assert new(survived, before, "/blocks/").items() <= after.items(), "a finished block was redone"
        # A worker that dies between its done mark and its answer has that one block repeated.
        assert len(marked.items() - survived.items()) <= (fault == "worker")
        redone = [path for path in new(survived, before, "/estimate/c") if after[path] != survived[path]]
        assert len({(path.split(".")[2], path.split(".")[-1]) for path in redone}) <= 2 * WORKERS
        if marked:
            return "among the blocks"
        return "in the metadata or first blocks" if new(survived, before, "") else "before any write"

    def disturb(self, stage, store, moment, fault, rng):
        """Start a run and strike. Returns the new done marks that stood just before."""
        before = snapshot(store)
        arguments = [*CVDIST, "run", self.folder / f"{stage}.toml", "-o", store, "--workers", str(WORKERS)]
        with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True) as run:
            try:
                wait_for(moment, run, store, before, rng)
                marked = new(snapshot(store), before, "/blocks/")
                family = strike(fault, run, store, rng)
                errors = run.communicate(timeout=300)[1]
                left = [each for each in psutil.wait_procs(family, timeout=1)[1] if is_running(each)]
                assert not any(map(is_running, psutil.wait_procs(left, timeout=20)[1])), "a process was left"
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(run.pid, signal.SIGKILL)
        if fault == "worker":
            assert run.returncode == 0, errors
        if fault == "full disk" and run.returncode:
            assert "Traceback" not in errors, errors
            assert "No space left" in errors or "free" in errors, errors
        return marked


def new(now, before, part):
    """The files that are new or rewritten, the lease aside."""
    changed = {path: state for path, state in now.items() if before.get(path) != state and part in path}
    return {path: state for path, state in changed.items() if "/lease/" not in path and "/claim" not in path}


def wait_for(moment, run, store, before, rng):
    if moment == "any":
        time.sleep(rng.uniform(0, 6))
        return
    while run.poll() is None and not (store / "_ledger/lease").exists():
        time.sleep(0.001)
    blocks = rng.randint(1, 10) if moment == "blocks" else 0
    while run.poll() is None and blocks and len(new(snapshot(store), before, "/blocks/")) < blocks:
        time.sleep(0.01)
    time.sleep(rng.uniform(0, 0.03))


def strike(fault, run, store, rng):
    """Returns the processes that the run had started."""
    family = []
    with contextlib.suppress(psutil.Error, ProcessLookupError):
        family = psutil.Process(run.pid).children(recursive=True)
        if fault == "everything":
            os.killpg(run.pid, signal.SIGKILL)
        elif fault == "client":
            run.kill()
        elif fault == "worker" and (workers := [p for p in family if "spawn_main" in " ".join(p.cmdline())]):
            rng.choice(workers).kill()
    if fault == "full disk":
        with contextlib.suppress(OSError), (store.parent / "ballast").open("wb", buffering=0) as ballast:
            while ballast.write(bytes(1 << 20)):
                pass
    return family


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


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


def main(count=200, seed=0):
    logging.getLogger("cvdist").setLevel(logging.ERROR)
    tally = collections.Counter()
    with tempfile.TemporaryDirectory() as folder, loopback_client() as client:
        trials = Trials(folder, client)
        for number, case in zip(range(count), itertools.cycle(CASES)):
            try:
                struck = trials.trial(*case, random.Random(f"{seed} {number}"))
            except NoSmallDisk as reason:
                struck = f"skipped: {reason}"
            tally[case[2], struck] += 1
            print(number, *case, struck, sep=", ", file=sys.stderr, flush=True)
    for (fault, struck), trials in sorted(tally.items()):
        print(f"{trials:4}  {fault}, {struck}")
    print("Every trial that ran ended in a bit-identical store.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
