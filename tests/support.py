"""What tests of several packages share."""

import contextlib
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st

import cvdist
from cvdist.models.batch import Batch
from cvdist.runner.bundle import Bundle
from cvdist.runner.computing import compute
from cvdist.runner.writing import run_bundle
from cvdist.schemes.ratios import parse_ratio, ratios_at
from cvdist.schemes.registry import PAPER, SCHEMES
from cvdist.schemes.splitting import NoSuchSplit

ROOT = Path(__file__).parent.parent
CVDIST = [sys.executable, "-m", "cvdist"]


def make_batch(
    n, gamma="all", schemes=PAPER, replications=range(3), *, seed=0, permutations=5, gap=0, shuffle=False
):
    """A batch with every distinct splitting that the schemes and ratios give."""
    ratios = ratios_at([g if g in ("all", "loo") else str(parse_ratio(g)) for g in _listed(gamma)], n)
    splittings = {}
    for scheme in _listed(schemes):
        for ratio in sorted(ratios):
            try:
                splittings[SCHEMES[scheme](ratio, n, permutations, gap)] = None
            except NoSuchSplit:
                continue
    return Batch(seed, n, replications, tuple(splittings), shuffle)


def _listed(value):
    return [value] if isinstance(value, str | float) else value


@st.composite
def batches(draw, smallest=2, largest=30):
    """Small batches of every scheme, with and without a gap or a shuffle."""
    n = draw(st.integers(smallest, largest))
    gap = draw(st.sampled_from([0, 0, 1, 2])) if n > 8 else 0
    start = draw(st.integers(0, 10**10))
    return make_batch(
        n,
        ["loo", 0.5, *(f"{i}/{n}" for i in draw(st.lists(st.integers(1, n - 1), max_size=4)))],
        ["holdout", "kfold"] if gap else PAPER,
        range(start, start + draw(st.integers(1, 3))),
        seed=draw(st.integers(0, 2**32)),
        permutations=draw(st.sampled_from([1, 4, 30])),
        gap=gap,
        shuffle=not gap and draw(st.booleans()),
    )


def run_block(block, writer):
    """Compute and write one block, as a worker would."""
    return run_bundle(Bundle((block,)), writer)


def compute_block(block):
    return compute(Bundle((block,)))[0]


def require_program(name):
    return shutil.which(name) or unavailable(f"{name} is not installed")


def unavailable(reason):
    """Skip the test; under CI=true, fail it."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@contextlib.contextmanager
def loopback_client(workers=2):
    """A user's own cluster: Dask's defaults, but on loopback."""
    from distributed import Client, LocalCluster

    places = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    quiet = {"scheduler_kwargs": {"dashboard": False}, "silence_logs": logging.ERROR}
    with (
        LocalCluster(host="127.0.0.1", n_workers=workers, threads_per_worker=1, **places, **quiet) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def command(*arguments, **options):
    """Run the command line in a process of its own, as a user would."""
    return subprocess.run([*CVDIST, *map(str, arguments)], capture_output=True, text=True, **options)


def study(seed=0, **keys):
    """A study of one small location experiment, `e`."""
    return {"seed": seed, "experiments": {"e": {"model": "location", "n": [8], "replications": 100} | keys}}


def assert_same_store(a, b):
    """Bit-identical values by coordinate, and summaries that agree to 1e-12."""
    first, second = cvdist.open(a), cvdist.open(b)
    assert set(first.children) == set(second.children)
    for name in first.children:
        assert (
            first[name]
            .to_dataset()
            .compute(scheduler="sync")
            .equals(second[name].to_dataset().compute(scheduler="sync"))
        )
    assert_same_summary(*(cvdist.summarize(store).table for store in (a, b)))


def assert_same_summary(a, b):
    a, b = (table.sort_values("experiment", kind="stable").reset_index(drop=True) for table in (a, b))
    assert list(a) == list(b)
    for column in a:
        if a[column].dtype.kind == "f":
            np.testing.assert_allclose(a[column], b[column], rtol=1e-12, atol=1e-14, err_msg=column)
        else:
            assert a[column].equals(b[column]), column


def snapshot(folder):
    """Each file's identity, to show what was or was not rewritten."""
    found = {}
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with contextlib.suppress(FileNotFoundError):  # a run may be writing
                state = path.stat()
                found[str(path.relative_to(folder))] = state.st_ino, state.st_mtime_ns
    return found
