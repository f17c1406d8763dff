"""Models that repeat themselves, hang, warn, or fail for a while."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import cvdist
from cvdist import InputError, RunError
from tests.models.rig import (
    data_of,
    location,
)
from tests.runner.test_user_models import FIT, model, values  # noqa: F401
from tests.support import assert_same_store, make_batch, study

ONE = {"gamma": 0.5, "schemes": "holdout"}
BUILT, DRAWN = "self.mode = mode", "rng.standard_normal(n)"


@pytest.fixture
def edited(model):  # noqa: F811
    def write(*pairs):
        reference = model()
        text = (path := Path(reference.rpartition(":")[0])).read_text()
        for old, new in zip(pairs[::2], pairs[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        path.write_text(text)
        return reference

    return write


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ((DRAWN, "np.random.default_rng(7).standard_normal(n)"), "every replication the same data"),
        ((BUILT, "self.rng = np.random.default_rng(42)", DRAWN, f"self.{DRAWN}"), "seeds itself"),
        ((DRAWN, "np.random.seed(0) or np.random.randn(n)"), "every replication the same data"),
        (
            (FIT, f"        self.mode = (self.mode or 0) + 1e-3\n{FIT} + self.mode"),
            "keep no state between calls",
        ),
        (("(y - fitted) ** 2", "0 * y + np.ptp(y - fitted)"), "depends on the other rows.*set_loss"),
    ],
)
def test_a_model_whose_results_would_be_wrong_is_refused(run, edited, store, edits, message):
    with pytest.raises(InputError, match=message):
        run(study(model=edited(*edits)), store)
    assert not store.exists()


@pytest.mark.usefixtures("quick_trials")
def test_fixed_data_may_be_meant_and_random_splits_are_enough(run, edited, store, tmp_path):
    fixed = DRAWN, "np.arange(n) ** 2.0"
    assert run(study(model=edited(*fixed), gamma=0.5, shuffle=True, block_size=40), store).complete
    meant = edited(*fixed, "class Mean:", "class Mean:\n    fixed_data = True")
    assert run(study(model=meant, **ONE, block_size=40), tmp_path / "meant").complete


def test_blocks_that_repeat_each_other_stop_the_run_and_are_flagged(run, edited, store):
    only_there = f"(self.rng if 'distributed' in os.sys.modules else rng).standard_normal(n)"  # noqa: F541
    reference = edited(BUILT, "self.rng = np.random.default_rng(42)", DRAWN, only_there)
    with pytest.raises(RunError, match="repeat each other"):
        run(study(model=reference, **ONE, replications=160, block_size=40), store)
    assert "repeated" in cvdist.summarize(store).table["flags"][0].split(";")


@pytest.mark.usefixtures("quick_trials")
def test_the_global_generators_are_seeded_for_each_sample_and_fit_and_then_put_back(
    run, edited, store, tmp_path
):
    noisy = f"{FIT} + np.random.rand() + __import__('random').random()"
    reference = edited(BUILT, "pass", DRAWN, "np.random.randn(n)", FIT, noisy)
    before = np.random.get_state()[1].copy()
    run(study(model=reference, **ONE), store)
    assert np.array_equal(np.random.get_state()[1], before)
    run(study(model=reference, **ONE, block_size=7), tmp_path / "again")
    assert_same_store(store, tmp_path / "again")
    assert len(np.unique(values(store).estimate)) == 100


@pytest.mark.usefixtures("quick_trials")
def test_a_replication_that_runs_out_of_memory_is_named_and_the_rest_finish(run, edited, store):
    result = run(
        study(model=edited(FIT, f"        if len(y) == 8 and y[0] > 2: bytes(10**18)\n{FIT}"), **ONE), store
    )
    expected = np.flatnonzero(data_of(location(), make_batch(8, replications=range(100)))[1][:, 0] > 2)
    assert result.complete
    assert [each["replication"] for each in result.failures] == expected.tolist() != []
    assert "fewer workers" in result.failures[0]["traceback"]


def test_a_thread_does_not_hold_the_run(run, edited, store):
    thread = "import threading, time; 'distributed' in os.sys.modules or threading.Thread(target=time.sleep, args=[999]).start()"  # noqa: E501
    assert run(study(model=edited(BUILT, f"{BUILT}; {thread}"), **ONE), store).complete


@pytest.mark.usefixtures("quick_trials")
def test_warnings_are_counted_and_an_exit_is_a_traceback(run, edited, store, cli):
    faults = "        if len(y) == 4: __import__('warnings').warn(f'odd {y[0]:.2f}'.replace('-', ''))\n"
    faults += "        if len(y) == 4 and y[0] > 1: os.sys.exit(4)\n"
    result = run(study(model=edited(FIT, faults + FIT), **ONE), store)
    assert result.warnings == {"UserWarning: odd #": 100}
    assert "SystemExit: 4" in result.failures[0]["traceback"]
    assert "UserWarning: odd #" in cli("status", store)[1]


@pytest.mark.slow
def test_a_timeout_fails_one_replication_even_in_compiled_code_and_keeps_its_block(
    run, edited, store, tmp_path
):
    first = float(data_of(location(), make_batch(8, replications=range(97, 98)))[1][0, 0])
    hang = f"        if len(y) == 8 and y[0] == {first!r}: sum(range(10**12))\n"  # it never releases the GIL
    result = run(study(model=edited(FIT, hang + FIT), **ONE, timeout=1), store)
    run(study(**ONE), tmp_path / "sound")
    found, sound = (values(each).estimate.values.ravel() for each in (store, tmp_path / "sound"))
    assert (result.failed, np.flatnonzero(np.isnan(found)).tolist()) == (1, [97])
    np.testing.assert_allclose(found[~np.isnan(found)], sound[~np.isnan(found)])
    assert "timeout of 1 s" in result.failures[0]["traceback"]
    assert "in fit" in result.failures[0]["traceback"]


@pytest.mark.usefixtures("quick_trials")
def test_an_outage_stops_a_first_run_and_running_again_redoes_its_blocks(run, edited, store, tmp_path):
    armed, away = tmp_path / "armed", str(tmp_path / "away")
    outage = f"        if len(y) == 8 and y[0] > 2.2: open({away!r}, 'w').close()\n"
    outage += f"        if os.path.exists({str(armed)!r}) and os.path.exists({away!r}): open('gone')\n"
    asked = study(model=edited(FIT, outage + FIT), **ONE, replications=400, block_size=20)
    armed.touch()
    with pytest.raises(RunError, match=r"(?s)worked before.*FileNotFoundError"):
        run(asked, store)
    armed.unlink()
    assert not run(asked, store).failed
    run(asked, tmp_path / "undisturbed")
    assert_same_store(store, tmp_path / "undisturbed")


@pytest.mark.parametrize("keep", ["replications", "summary"])
@pytest.mark.usefixtures("quick_trials")
def test_retry_failed_gives_the_undisturbed_run(run, edited, store, tmp_path, keep):
    flaky = f"        if len(y) == 4 and y[0] > 1.5: open({str(tmp_path / 'needed')!r}).close()\n"
    asked = study(model=edited(FIT, flaky + FIT), gamma=[0.25, 0.5], block_size=16, keep=keep)
    failed = run(asked, store).failed
    (tmp_path / "needed").touch()
    assert 0 < failed == run(asked, store).failed
    assert not run(asked, store, retry_failed=True).failed
    run(asked, tmp_path / "undisturbed")
    assert_same_store(store, tmp_path / "undisturbed")
    assert cvdist.verify(store).ok


@pytest.mark.usefixtures("quick_trials")
def test_a_cell_that_mostly_fails_is_never_best_and_a_huge_loss_is_flagged(run, edited, store):
    faults = "        if len(y) == 4 and abs(y.mean()) > 0.02: 1 / 0\n        if len(y) == 2 and y[0] > 2: return 1e100\n"  # noqa: E501
    run(
        study(model=edited(FIT, faults + FIT), gamma=[0.25, 0.5, 0.75], schemes="holdout", replications=200),
        store,
    )
    optimum = cvdist.summarize(store).optimum("risk")
    assert optimum["risk"].idxmin() == 1
    assert optimum["best"].tolist() == [True, False, False]
    assert "dominated:mse" in optimum["flags"][2].split(";")


@pytest.mark.usefixtures("quick_trials")
def test_one_and_one_point_nought_are_told_apart_only_where_the_model_does(run, edited, store, tmp_path):
    for path, fit, labels in (
        (store, f"{FIT} * self.mode", [1]),
        (tmp_path / "apart", f"{FIT} * isinstance(self.mode, int)", ["1", "1.0"]),
    ):
        for value in (1, 1.0):
            run(study(model=edited(FIT, fit), **ONE, sweep={"mode": [value]}), path)
        assert values(path)["mode"].values.tolist() == labels
        shutil.rmtree(path)
