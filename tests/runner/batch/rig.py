"""A Slurm of one's own, and a model whose pace a test controls."""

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
import os, time

class Paced:
    candidates = ["mean"]
    calls = 0

    def sample(self, rng, n):
        if "SLURM_JOB_ID" in os.environ:
            Paced.calls += 1
            time.sleep(float(os.environ.get("PAUSE", 0)))
            while Paced.calls > 10 and os.path.exists(os.environ.get("GATE", "")):
                time.sleep(0.05)
            if str(n) == os.environ.get("CRASH_AT"):
                os._exit(1)
            if "BROKEN" in os.environ:
                raise ValueError("no licence on this node")
        return rng.random((n, 1)), rng.standard_normal(n)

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
def started(log, *arguments):
    """A command in the background, with its standard error in `log`."""
    with log.open("w") as errors, subprocess.Popen([*CVDIST, *map(str, arguments)], stderr=errors) as process:
        try:
            yield process
        finally:
            process.kill()
