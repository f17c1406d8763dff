"""An experiment that this release would compute otherwise is never added to."""

import pytest

import cvdist
from cvdist import InputError
from cvdist.store.manifest import read_manifest
from cvdist.store.outdated import Outdated
from tests.support import snapshot, study

pytestmark = pytest.mark.usefixtures("quick_trials")

REASON = "Hold-outs now take other rows."
KEYS = {"gamma": 0.5, "schemes": "holdout", "replications": 20}


@pytest.fixture
def outdate(run, store, monkeypatch):
    """Fills the store, and then corrects the rules that it was computed by."""
    run(study(**KEYS), store)
    old = read_manifest(store).experiments["e"]

    def outdate(wrong=()):
        fault = Outdated(REASON, frozenset({"holdout"}), wrong)
        rule = "cvdist.runner.work.sameness.fingerprint.outdated"
        monkeypatch.setattr(rule, lambda layout: [fault] if layout == old else [])

    return outdate


@pytest.mark.parametrize("more", [{"replications": 30}, {"n": [8, 10]}, {"schemes": ["holdout", "kfold"]}])
def test_it_is_not_extended_but_others_are_added(run, store, outdate, more):
    outdate()
    before = snapshot(store / "e")
    asked = study(**KEYS | more)
    asked["experiments"]["other"] = study(**KEYS)["experiments"]["e"]
    with pytest.raises(InputError, match=f"(?s){REASON}.*another name.*have run: other"):
        run(asked, store, accept_changes=True)
    assert snapshot(store / "e") == before
    assert cvdist.status(store).complete
    assert read_manifest(store).experiments["e"].replications == 20


def test_running_it_again_says_so_and_fails_if_its_values_are_wrong(run, store, outdate, caplog):
    before = snapshot(store)
    outdate()
    assert run(study(**KEYS), store).complete
    assert REASON in caplog.text
    outdate(wrong=("*",))
    with pytest.raises(InputError, match="values of holdout are wrong"):
        run(study(**KEYS), store)
    assert snapshot(store) == before


def test_it_is_not_mended_reused_or_replayed(run, store, tmp_path, outdate, caplog):
    outdate()
    assert cvdist.plan(study(**KEYS | {"replications": 10}), reuse=store).blocks == 1
    assert "takes nothing" in caplog.text and REASON in caplog.text
    with pytest.raises(InputError, match=f"cannot be replayed.*{REASON}"):
        cvdist.replay(store, replication=0)
    (store / "e/estimate/c.0.0.0.0").unlink()
    with pytest.raises(InputError, match=REASON):
        run(study(**KEYS), store)
