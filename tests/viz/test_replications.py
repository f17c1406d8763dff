import shlex

import numpy as np
import pytest

import cvdist
from cvdist.viz.explorer import replications
from tests.viz.wild import MARKUP

CELL = {"experiment": "assess", "scheme": "holdout", "n": 8, "gamma": 0.25}


def stored(cube):
    place = {key: value for key, value in CELL.items() if key != "experiment"}
    return cvdist.open(cube)["assess"]["estimate"].sel(place).compute(scheduler="sync").values


@pytest.mark.parametrize("slab", [1000, 2**20])
def test_the_histogram_running_mean_and_worst_are_those_of_the_stored_values(cube, slab, monkeypatch):
    monkeypatch.setattr(replications, "SLAB", slab)
    values, found = stored(cube), replications.detail(cube, CELL, "estimate")
    bars, mean = found.scenes[0].areas[0], found.scenes[1].lines[0]
    assert bars.y[1:-1:2].tolist() == np.histogram(values, bars.x[::2])[0].tolist()
    np.testing.assert_allclose(mean.y, [values[: int(count)].mean() for count in mean.x])
    assert mean.x[-1] == 2000
    assert [*found.commands.values()][-1].endswith(f"--replication {np.abs(values - 1).argmax()}")


def test_the_running_value_is_that_of_the_chosen_statistic(cube, summary):
    (row,) = summary.table.query(
        "experiment == 'assess' and scheme == 'holdout' and n == 8 and gamma == 0.25"
    ).index
    for statistic in ("mse", "mse_refit", "rmse", "bias", "risk_refit"):
        running = replications.detail(cube, CELL, statistic).scenes[1].lines[0]
        assert running.y[-1] == pytest.approx(summary.table[statistic][row])
    assert not any("so far" in scene.title for scene in replications.detail(cube, CELL, "sd").scenes)


def test_only_the_cells_own_finished_chunks_are_read(cube, unfinished):
    store = unfinished("*_0_*")
    (store / "assess/estimate/c.0.2.0.0").write_bytes(b"damaged")  # of another N
    (store / "assess/estimate/c.0.0.0.0").write_bytes(b"damaged")  # of the unfinished block
    mean = replications.detail(store, CELL, "estimate").scenes[1].lines[0]
    assert (mean.x[-1], mean.y[-1]) == (1000, pytest.approx(stored(cube)[1000:].mean()))


def test_a_users_model_gets_quoted_commands_for_its_failure_and_its_worst(cube):
    cell = {"experiment": "wild", "gamma": 0.8}
    failed, worst = replications.detail(cube, cell | {"kind": "nan"}, "risk").commands
    assert "failed" in failed and "worst" in worst
    (command,) = replications.detail(cube, cell | {"kind": MARKUP}, "risk").commands.values()
    assert {str(cube), f"kind={MARKUP}", "4/5", "--study"} <= set(shlex.split(command))
