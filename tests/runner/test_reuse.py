"""`reuse`: each result is held to a fresh run, and each forecast to what is then computed."""

import shutil

import pytest

import cvdist
from cvdist import InputError
from cvdist.runner.work import find_work
from cvdist.store.manifest import read_manifest
from cvdist.study.load import load_study
from tests.runner.test_changes import FIT, MODEL
from tests.support import ROOT, assert_same_store, assert_same_summary, snapshot, study

BASE = {"gamma": [0.25, 0.5], "candidates": ["pruned", "full"], "block_size": 48, "replications": 80}
ROWS = {"scheme": "kfold", "interval": "rows"}
UNTIL = {"until": {"statistic": "estimate", "se": 0.03}, "replications": 10_000, "block_size": 512}


pytestmark = pytest.mark.usefixtures("quick_trials")


def share_left(new, olds, **options):
    work = find_work(load_study(new), None, reuse=olds, **options)
    return sum(each.seconds for each in work.as_if_reused().blocks) / sum(
        each.seconds for each in work.blocks
    )


@pytest.fixture
def reused(run, tmp_path):
    """Runs a study from old stores. Returns the share of its work that they lacked."""

    def check(new, olds, **options):
        before, left = [snapshot(each) for each in olds], share_left(new, olds, **options)
        if left == 1:
            return left
        assert run(new, tmp_path / "new", reuse=olds, **options).complete
        run(new, tmp_path / "fresh")
        stores = tmp_path / "new", tmp_path / "fresh"
        ours, theirs = ({p.relative_to(s): p.read_bytes() for p in s.glob("e/*/c.*")} for s in stores)
        if ours == theirs:  # which is quicker to see
            assert_same_summary(*(cvdist.summarize(each).table for each in stores))
        else:
            assert_same_store(*stores)
        assert cvdist.verify(tmp_path / "new").ok
        assert [snapshot(each) for each in olds] == before
        return left

    return check


CASES = {
    "a mistyped value": ([{"sweep": {"w0": [0.1, 20, 0.3]}}], {"sweep": {"w0": [0.1, 0.2, 0.3]}}, 1 / 3),
    "a fixed one swept": ([{"params": {"sigma": 2.0}}, {}], {"sweep": {"sigma": [1, 2, 3, 4]}}, 1 / 2),
    "a swept one fixed": ([{"sweep": {"w0": {"low": 0.1, "high": 1}}}], {"params": {"w0": 1}}, 0),
    "two machines' n": ([{"n": 6, "block_size": 50}, {"n": 8, "block_size": 27}], {"n": [6, 8]}, 0),
    "two machines' schemes": ([{"schemes": "kfold"}, {"schemes": "holdout", "block_size": 20}], {}, 0),
    "more replications": ([{"replications": 20}], {}, 3 / 4),
    "fewer": ([{"replications": 100, "block_size": 64}], {}, 0),
    "another scheme": ([{"schemes": "kfold"}], {"schemes": ["holdout", "kfold"]}, 1 / 4),
    "a label": ([{"schemes": [ROWS]}], {"schemes": [ROWS | {"label": "naive"}]}, 0),
    "values for sums": ([{}], {"keep": "summary", "block_size": 50}, 0),
    "sums for sums": (
        [{"keep": "summary", "replications": 70}],
        {"keep": "summary", "block_size": None},
        1 / 8,
    ),
    "no sums for values": ([{"keep": "summary"}], {}, 1),
    "looks": ([UNTIL | {"block_size": 100}], UNTIL, 0),
    "another level": ([{"schemes": [ROWS]}], {"schemes": [ROWS], "level": 0.9}, 1),
    "a gap": ([{}], {"gap": 1}, 1),
    "a shuffle": ([{}], {"shuffle": True}, 1),
    "nesting": ([{}], {"inner": {"scheme": "kfold", "gamma": 0.5}}, 1),
    "other candidates": ([{}], {"candidates": ["full", "pruned"]}, 1),
    "other permutations": (
        [{"schemes": "permutation", "permutations": 5}],
        {"schemes": "permutation", "permutations": 6},
        1,
    ),
}


@pytest.mark.parametrize(("olds", "new", "left"), CASES.values(), ids=CASES)
def test_it_equals_a_fresh_run(run, reused, tmp_path, olds, new, left):
    stores = [tmp_path / f"old {index}" for index in range(len(olds))]
    for keys, store in zip(olds, stores, strict=True):
        run({"experiments": {"another name": study(**BASE | keys)["experiments"]["e"]}}, store)
    assert reused(study(**BASE | new), stores) == pytest.approx(left)


def test_what_is_all_there_starts_no_worker_and_is_recorded(run, store, tmp_path, cli):
    run(study(**BASE | UNTIL), old := tmp_path / "old")
    assert cvdist.run(study(**BASE | UNTIL), store, scheduler="tcp://127.0.0.1:1", reuse=old).complete
    assert read_manifest(store).experiments["e"].changes[0].what == [f"took results from e in {old}"]
    (path := tmp_path / "study.toml").write_text(
        "experiments.e = { model = 'location', n = 8, replications = 9 }"
    )
    assert cli("plan", path, "--reuse", old, store, "--experiment", "e")[0] == 0
    assert "there is no store" in cli("run", path, "-o", store, "--reuse", tmp_path / "none")[2]
    with pytest.raises(InputError, match="seed 0, and the study has 1"):
        cvdist.plan(study(seed=1), reuse=old)


def test_it_adds_to_what_the_store_has(run, reused, tmp_path):
    run(study(**BASE | {"schemes": "holdout"}), tmp_path / "new")
    run(study(**BASE | {"schemes": "kfold", "block_size": 50}), tmp_path / "old")
    assert cvdist.plan(study(**BASE), tmp_path / "new", reuse=tmp_path / "old").blocks == 0
    reused(study(**BASE), [tmp_path / "old"])


def test_damage_is_not_copied(run, reused, store):
    run(study(**BASE | {"block_size": 32}), store)
    (store / "e/risk/c.0.0.0.1").write_bytes(b"damaged")
    (store / "e/estimate/c.0.0.0.2").unlink()
    reused(study(**BASE | {"block_size": 50}), [store])


def test_a_released_store_lends_the_values_and_sums_that_still_hold(run, store, tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/format-1.zarr", store)
    before, path = snapshot(store), ROOT / "tests/fixtures/format-1.toml"
    plan = cvdist.plan(path, reuse=store, accept_changes=True)
    assert [name for name, each in plan.experiments.items() if each.blocks] == [
        "failing"
    ]  # its truth was sampled
    assert share_left(path, store, retry_failed=True, accept_changes=True) > 0
    result, fresh = (
        run(path, tmp_path / "new", reuse=store, accept_changes=True),
        run(path, tmp_path / "fresh"),
    )
    assert result.failed == fresh.failed > 0
    assert "ZeroDivisionError" in result.failures[0]["traceback"]
    assert_same_store(tmp_path / "new", tmp_path / "fresh")
    assert snapshot(store) == before


@pytest.mark.parametrize(
    ("edit", "accept", "left", "said"),
    [
        (f"{FIT}  # as ever", False, 0, ""),
        ("return np.median(y)", True, 1, "other values"),
        ("return np.mean(y)", False, 1, "--accept-changes"),
        ("return np.mean(y)", True, 0, ""),
    ],
)
def test_an_edited_model_lends_only_what_agrees(
    run, reused, store, tmp_path, caplog, edit, accept, left, said
):
    text = MODEL.replace("def risk(", "risk_rows = 20\n    def unused(")  # so that its error is measured
    (tmp_path / "old.py").write_text(text)
    (tmp_path / "new.py").write_text(text.replace(FIT, edit))
    keys = {"gamma": 0.5, "replications": 20}
    run(study(model=f"{tmp_path}/old.py:Mean", block_size=6, **keys), store)
    new = study(model=f"{tmp_path}/new.py:Mean", block_size=5, **keys)
    assert reused(new, [store], accept_changes=accept) == left
    assert said in caplog.text


def test_sums_that_are_too_long_for_the_first_look_serve_the_later_ones(run, store, tmp_path):
    keys = BASE | UNTIL | {"keep": "summary"}
    run(study(**keys | {"until": None, "replications": 4096}), store)
    for name, olds in (("new", [store]), ("fresh", [])):
        run(study(**keys), tmp_path / name, reuse=olds)
    assert_same_summary(*(cvdist.summarize(tmp_path / each).table for each in ("new", "fresh")))
    assert cvdist.summarize(tmp_path / "new").table["replications"].min() > 512
    assert read_manifest(tmp_path / "new").experiments["e"].changes
