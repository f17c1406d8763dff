"""A short, seeded version of tests/benchmarks/faults."""

import random
import subprocess

import pytest

import cvdist
from tests.benchmarks.faults.trials import NoSmallDisk, Trials
from tests.support import CVDIST, assert_same_store, unavailable


@pytest.fixture(scope="module")
def trials(client, tmp_path_factory):
    return Trials(tmp_path_factory.mktemp("faults"), client)


@pytest.mark.parametrize(
    "case",
    [
        ("blocks", "extension", "client"),
        *(
            pytest.param(case, marks=pytest.mark.slow)
            for case in [
                ("blocks", "creation", "worker"),
                ("metadata", "creation", "everything"),
                ("metadata", "upgrade", "everything"),
                ("blocks", "until", "everything"),
                ("blocks", "own creation", "outage"),
                ("blocks", "creation", "full disk"),
            ]
        ),
    ],
    ids=" ".join,
)
def test_a_fault_loses_and_changes_nothing(trials, case):
    try:
        struck = trials.trial(*case, random.Random(0))
    except NoSmallDisk as reason:
        unavailable(str(reason))
    assert case[0] != "blocks" or struck == "among the blocks"


@pytest.mark.slow
def test_two_runs_at_once_give_the_right_store(trials, store):
    arguments = [*CVDIST, "run", trials.study("creation"), "-o", store, "--workers", "1"]
    runs = [subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    for run in runs:
        errors = run.communicate()[1]
        assert run.returncode == 0 or (run.returncode == 2 and "another run" in errors), errors
    assert cvdist.verify(store).ok
    assert_same_store(store, trials.reference("creation"))
