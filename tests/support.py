"""What tests of several packages share."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import strategies as st

from cvdist.models.protocol import Batch
from cvdist.splits.ratios import parse_ratio, ratios_at
from cvdist.splits.schemes import SCHEMES, NoSuchSplit

ROOT = Path(__file__).parent.parent
CVDIST = [sys.executable, "-m", "cvdist"]


def make_batch(
    n, gamma="all", schemes=SCHEMES, replications=range(3), *, seed=0, permutations=5, gap=0, shuffle=False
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
        ["holdout", "kfold"] if gap else SCHEMES,
        range(start, start + draw(st.integers(1, 3))),
        seed=draw(st.integers(0, 2**32)),
        permutations=draw(st.sampled_from([1, 4, 30])),
        gap=gap,
        shuffle=not gap and draw(st.booleans()),
    )


def require_program(name):
    """The program's path. Without it the test is skipped, or under CI=true fails."""
    if path := shutil.which(name):
        return path
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")


def command(*arguments, **options):
    """Run the command line in a process of its own, as a user would."""
    return subprocess.run([*CVDIST, *map(str, arguments)], capture_output=True, text=True, **options)
