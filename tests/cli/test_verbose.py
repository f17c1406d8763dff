"""`plan` and `run` keep their machinery for --verbose."""

import pytest

pytestmark = pytest.mark.usefixtures("quick_trials")


@pytest.fixture
def file(tmp_path):
    keys = "model = 'location', n = 8, gamma = 0.5, replications = 20, block_size = 10"
    (tmp_path / "study.toml").write_text(f"experiments.e = {{ {keys} }}")
    return tmp_path / "study.toml"


def test_plan_gives_the_wait_and_on_request_the_blocks_and_paths(cli, file):
    brief = cli("plan", file)[1]
    assert "of this machine, that takes " in brief and "block" not in brief
    verbose = cli("plan", file, "--verbose")[1]
    assert "blocks" in verbose and "many fits at once: holdout; kfold" in verbose


def test_run_names_the_next_step_and_on_request_each_block(cli, file, store):
    brief = cli("run", file, "-o", store)[2]
    assert brief == f"computing\n{store} holds the study. To see the results: cvdist summary {store}\n"
    assert "nothing left to compute" in cli("plan", file, "-o", store)[1]
    verbose = cli("run", file, "-o", store, "--replications", 30, "--verbose")[2]
    assert "\nfinished block 1 of 1: e, n = 8, replications 20 to 29\n" in verbose
