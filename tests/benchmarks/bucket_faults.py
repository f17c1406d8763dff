"""Disturb runs into a MinIO bucket, and check that nothing is lost or changed.

    python -m tests.benchmarks.bucket_faults [TRIALS [SEED]]

TRIALS runs have a worker, their client, both or the server killed. Then the server goes away for 70 seconds,
a run is suspended until another has taken over and extended its store, and a store gets 1,100 blocks.
"""

import contextlib
import itertools
import logging
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from unittest import mock

import psutil

import cvdist
from cvdist.store.backends import backend_at, bucket
from cvdist.store.lease import LIFETIME_SECONDS
from tests.store.backends.servers import BUCKET, Server
from tests.support import CVDIST, assert_same_store, loopback_client

SMALL = """replications = 20_000
[experiments.e]
model = "location"
n = [12]
gamma = ["loo", 0.25]
candidates = ["pruned", "full"]
block_size = 600
"""
STUDIES = {
    "small": SMALL,
    "large": SMALL.replace("20_000", "30_000").replace("0.25", "0.25, 0.5"),
    "many": SMALL.replace("20_000", "4_400").replace("600", '4\nkeep = "summary"'),
}


class Trials:
    def __init__(self, folder, server, client, rng):
        self.folder, self.server, self.client, self.rng = folder, server, client, rng
        for name, text in STUDIES.items():
            (folder / f"{name}.toml").write_text(text)
            self.finish(name, folder / name)

    def finish(self, name, store):
        assert cvdist.run(self.folder / f"{name}.toml", store, self.client, progress=False).complete

    def compare(self, name, url):
        assert_same_store(url, self.folder / name)
        assert cvdist.verify(url).ok and not backend_at(url).drafts()

    @contextlib.contextmanager
    def running(self, name, url):
        """A run that has marked a few more blocks."""
        arguments = [*CVDIST, "run", self.folder / f"{name}.toml", "-o", url, "--workers", "2"]
        before, blocks = marks(url).items(), self.rng.randint(1, 10)
        with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True) as run:
            try:
                while len(marks(url).items() - before) < blocks:
                    assert run.poll() is None, run.stderr.read()
                    time.sleep(0.03)
                time.sleep(self.rng.uniform(0, 0.03))
                yield run
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(run.pid, signal.SIGKILL)

    def kill(self, victim, name, seconds=0):
        url = new_url()
        if name == "large":
            self.finish("small", url)
        before = marks(url).items()
        with self.running(name, url) as run:
            marked = marks(url).items() - before
            if victim == "server":
                self.server.kill()
                time.sleep(seconds)
                self.server.start()
            elif victim == "worker":
                family = psutil.Process(run.pid).children(recursive=True)
                self.rng.choice([each for each in family if "spawn_main" in " ".join(each.cmdline())]).kill()
            else:
                (os.killpg if victim == "everything" else os.kill)(run.pid, signal.SIGKILL)
            errors = run.communicate(timeout=300)[1]
        assert run.returncode == (0 if victim in ("server", "worker") else -signal.SIGKILL), errors
        self.finish(name, url)
        self.compare(name, url)
        # A block whose mark was written, but not yet answered for, is written again.
        repeats = {"worker": 1, "server": 2}.get(victim, 0)
        assert len(marked - marks(url).items()) <= repeats, "a finished block was lost or redone"

    def suspend(self):
        url = new_url()
        with self.running("small", url) as run:
            os.killpg(run.pid, signal.SIGSTOP)
            time.sleep(LIFETIME_SECONDS + 3)
            self.finish("large", url)
            before = objects(url)
            os.killpg(run.pid, signal.SIGCONT)
            errors = run.communicate(timeout=300)[1]
        assert run.returncode == 1 and "no longer holds" in errors, errors
        assert objects(url) == before
        assert_same_store(url, self.folder / "large")

    def many_blocks(self):
        self.finish("many", url := new_url())
        with mock.patch.object(bucket, "request", wraps=bucket.request) as request:
            cvdist.summarize(url)
        assert len(marks(url)) == 1100
        self.compare("many", url)
        return request.call_count


def new_url():
    return f"s3://{BUCKET}/{uuid.uuid4().hex}"


def objects(url, folder=""):
    found = backend_at(url).ask(lambda client: client.list(folder).collect())
    return {each["path"]: each["last_modified"] for each in found if "/drafts/" not in each["path"]}


def marks(url):
    return objects(url, "_ledger/blocks")


def main(count=8, seed=0):
    logging.getLogger("cvdist").setLevel(logging.ERROR)
    cases = itertools.product(("small", "large"), ("worker", "client", "everything", "server"))
    with tempfile.TemporaryDirectory() as folder, Server("minio", Path(folder, "minio")) as server:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[name]
        os.environ.update(server.settings)
        with loopback_client() as client:
            trials = Trials(Path(folder), server, client, random.Random(seed))
            for number, (name, victim) in zip(range(count), itertools.cycle(cases)):
                trials.kill(victim, name)
                print(number, name, victim, sep=", ", file=sys.stderr, flush=True)
            trials.kill("server", "small", seconds=70)
            print("A run outlasted 70 seconds without its server.", flush=True)
            trials.suspend()
            print("A suspended run changed nothing once it had lost its store.", flush=True)
            print(f"A summary of 1,100 blocks took {trials.many_blocks()} reads and listings.")
    print(f"These, and {count} trials with a kill, all ended in a bit-identical store.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
