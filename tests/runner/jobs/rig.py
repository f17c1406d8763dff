"""A Slurm and a Grid Engine of one's own, and a model whose pace a test controls."""

import contextlib
import json
import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from unittest import mock

from tests.support import CVDIST, ROOT

# It misbehaves only inside a job, so that a local run of the same study gives the reference.
MODEL = """
import ctypes, os, time

class Paced:
    candidates = ["mean"]
    calls = 0

    def sample(self, rng, n):
        if {"SLURM_JOB_ID", "SGE_TASK_ID"} & set(os.environ):
            Paced.calls += 1
            time.sleep(float(os.environ.get("PAUSE", 0)))
            while Paced.calls > 10 and os.path.exists(os.environ.get("GATE", "")):
                time.sleep(0.05)
            if str(n) == os.environ.get("CRASH_AT"):
                os._exit(1)
            if "OUTAGE" in os.environ and Paced.calls > 15:
                raise ValueError("no licence on this node")
        X = rng.random((n, 1))
        if n == 10 and X[0, 0] < float(os.environ.get("HANG_BELOW", 0)):
            ctypes.PyDLL(None).sleep(1000)
        return X, rng.standard_normal(n)

    def fit(self, X, y, candidate, rng):
        return y.mean()

    def loss(self, fitted, X, y):
        return (y - fitted) ** 2

    def risk(self, fitted):
        return 1 + fitted**2
"""


def write_study(folder, replications=40, block_size=10):
    """By default 8 blocks. Behind a closed gate, each process finishes one and hangs in its second."""
    (folder / "model.py").write_text(MODEL)
    (folder / "study.toml").write_text(
        f"replications = {replications}\nblock_size = {block_size}\n"
        '[experiments.e]\nmodel = "model.py:Paced"\nn = [10, 12]\ngamma = [0.2, 0.5]\n'
    )
    return folder / "study.toml"


def profile(**keys):
    return {
        "scheduler": "slurm",
        "jobs": 2,
        "memory": "1GB",
        "walltime": "00:05:00",
        "interface": "lo",
    } | keys


def write_profile(folder, **keys):
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in profile(**keys).items())
    (folder / "profile.toml").write_text("".join(lines))
    return folder / "profile.toml"


@contextlib.contextmanager
def local_slurm():
    folder, script = Path(tempfile.mkdtemp(prefix="slurm-", dir="/tmp")), ROOT / "deploy/local-slurm.sh"
    try:
        subprocess.run([script, "start", folder, str(_free_ports(4))], check=True, stdout=subprocess.DEVNULL)
        with mock.patch.dict(os.environ, SLURM_CONF=str(folder / "slurm.conf")):
            yield folder
    finally:
        subprocess.run([script, "stop", folder], check=True)
        shutil.rmtree(folder)


@contextlib.contextmanager
def local_sge():
    folder, script = Path(tempfile.mkdtemp(prefix="sge-", dir="/tmp")), ROOT / "deploy/local-sge.sh"
    try:
        subprocess.run([script, "start", folder], check=True, stdout=subprocess.DEVNULL)
        yield folder
    finally:
        subprocess.run([script, "stop", folder], check=True)
        shutil.rmtree(folder)


class Slurm:
    """What a test does to a scheduler, in that scheduler's own commands."""

    prefix, rejection = (), "invalid partition specified: absent"
    last_words = "CANCELLED"  # in the log of a cancelled job

    def profile(self, **keys):
        return profile(**keys)

    def queued(self):
        return queued()

    def element(self, array, index):
        return f"{array}_{index}"

    def cancel(self, *jobs):
        call("scancel", *jobs or ["--partition=debug"])

    def suspend(self, job):
        call("scontrol", "suspend", job)

    def allow_starts(self, allowed):
        call("scontrol", "update", "partition=debug", f"state={'up' if allowed else 'down'}")


class GridEngine:
    prefix, rejection = ("on-sge",), 'unknown queue "absent"'
    last_words = "computing"  # it adds none

    def profile(self, **keys):
        """Its jobs inherit the environment only with -V."""
        return profile(scheduler="sge", directives=["-V", f"-pe smp {keys.get('cores', 1)}"]) | keys

    def queued(self):
        rows = [
            line.split() for line in subprocess.check_output(["qstat", "-g", "d"], text=True).splitlines()
        ]
        # After the time come the queue of a running job, the slots, and an element's task.
        ids = (
            [row[0], *[word for word in row[7:] if "@" not in word][1:]]
            for row in rows[2:]
            if "d" not in row[4]
        )
        return sorted(map(".".join, ids))

    def element(self, array, index):
        return f"{array}.{index + 1}"

    def cancel(self, *jobs):
        subprocess.run(["qdel", *(jobs or ["-u", "*"])], check=bool(jobs), capture_output=True)

    def suspend(self, job):
        call("qmod", "-sj", job)

    def allow_starts(self, allowed):
        subprocess.run(["qmod", "-e" if allowed else "-d", "all.q"], capture_output=True)


def _free_ports(count):
    """The first of some in a row, below those that the system hands out."""
    while True:
        first = random.SystemRandom().randrange(20_000, 30_000)
        with contextlib.ExitStack() as stack, contextlib.suppress(OSError):
            for port in range(first, first + count):
                stack.enter_context(socket.socket()).bind(("127.0.0.1", port))
            return first


def queued(states="PENDING,RUNNING"):
    listing = ["squeue", "--noheader", "--array", f"--states={states}", "--format=%i", "--sort=i"]
    return subprocess.check_output(listing, text=True).split()


def call(*words):
    subprocess.run(words, check=True)


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
    return result


def blocks_done(store):
    return len(list(store.glob("_ledger/blocks/*/*")))


@contextlib.contextmanager
def started(log, *arguments, prefix=()):
    """A command in the background, with its standard error in `log`."""
    command = [*prefix, *CVDIST, *map(str, arguments)]
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors) as process:
        try:
            yield process
        finally:
            process.kill()
