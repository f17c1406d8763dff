"""Which rows the schemes beyond the paper design and test on."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection as sk

import cvdist
from tests.schemes.rig import Given, batch_of, drawn
from tests.support import study

CLASSES = st.lists(st.sampled_from("aaaabbc"), min_size=10, max_size=40)
GROUPS = st.lists(st.integers(0, 7), min_size=10, max_size=40).filter(lambda groups: len(set(groups)) > 1)
RATIOS = st.sampled_from([0.5, "1/3", 0.2, 0.1, 0.75])
NAMES = st.sampled_from(["holdout", "kfold", "permutation"])


def splits_of(scheme, gamma, y, groups=None, **keys):
    return drawn(Given(y, groups), batch_of(len(y), [scheme], gamma, permutations=4, **keys))[3]


def as_sets(splits):
    return [(sorted(design), sorted(test)) for design, test in splits]


@given(CLASSES, st.integers(2, 10), st.integers(1, 3), st.booleans())
def test_each_repeat_partitions_the_rows(y, k, repeats, stratify):
    splits = splits_of({"scheme": "kfold", "repeats": repeats, "stratify": stratify}, f"1/{k}", y)
    assert len(splits) == k * repeats
    for first in range(0, len(splits), k):
        tests = [test for _, test in splits[first : first + k]]
        assert sorted(np.concatenate(tests)) == list(range(len(y)))
        assert [*map(len, tests)] == [*map(len, np.array_split(y, k))]
    assert all(sorted([*design, *test]) == list(range(len(y))) for design, test in splits)


def test_a_repeat_is_the_same_order_for_every_count_and_ratio():
    def orders(repeats, k):
        splits = splits_of({"scheme": "kfold", "repeats": repeats}, f"1/{k}", np.zeros(20))
        return np.concatenate([test for _, test in splits]).reshape(repeats, 20).tolist()

    assert orders(3, 4)[:2] == orders(2, 5)
    assert len({*map(tuple, orders(3, 4)), tuple(range(20))}) == 4


@given(CLASSES, NAMES, RATIOS)
def test_a_stratified_test_set_keeps_its_size_and_has_each_class_within_a_row(y, name, gamma):
    y, plain = np.array(y), splits_of(name, gamma, y)
    splits = splits_of({"scheme": name, "stratify": True}, gamma, y)
    assert {len(test) for _, test in splits} == {len(test) for _, test in plain}
    for _, test in splits:
        for label in set(y):
            assert abs(np.sum(y[test] == label) - np.mean(y == label) * len(test)) < 1


def test_a_numeric_target_is_stratified_by_quartile():
    y = np.random.default_rng(0).permutation(40) + 0.5
    for _, test in splits_of({"scheme": "kfold", "stratify": True, "repeats": 2}, 0.2, y):
        assert np.bincount((y[test] // 10).astype(int)).tolist() == [2, 2, 2, 2]


@given(GROUPS, NAMES, RATIOS, st.booleans(), st.randoms(use_true_random=True))
def test_a_group_is_never_on_both_sides(groups, name, gamma, stratify, random):
    groups, y = np.array(groups), [random.choice("ab") for _ in groups]
    for design, test in splits_of({"scheme": name, "group": True, "stratify": stratify}, gamma, y, groups):
        assert len(design) and len(test) and len(design) + len(test) == len(y)
        assert not set(groups[design]) & set(groups[test])


@given(GROUPS)
def test_loo_of_groups_leaves_each_out(groups):
    splits = splits_of({"scheme": "kfold", "group": True}, "loo", np.zeros(len(groups)), groups)
    assert sorted(tuple({groups[row] for row in test}) for _, test in splits) == [
        (each,) for each in sorted(set(groups))
    ]


def test_groups_that_come_one_after_another_keep_their_order():
    ((_, test),) = splits_of({"scheme": "holdout", "group": True}, 0.5, np.zeros(7), [*"ddaccbb"])
    assert test.tolist() == [3, 4, 5, 6]


def chances_of_being_tested(scheme, y, groups=None, count=400):
    """By row, over `count` replications."""
    batch = batch_of(len(y), [scheme], 0.2, permutations=2)
    tested = np.zeros(len(y))
    for index in range(count):
        splits = drawn(Given(y, groups), replace(batch, replications=range(index, index + 1)))[3]
        for _, test in splits:
            tested[test] += 1 / len(splits)
    return tested / count


@pytest.mark.parametrize("name", ["holdout", "permutation"])
@pytest.mark.parametrize("groups", [None, np.arange(30)])
def test_every_stratum_has_the_same_chance_of_being_tested(name, groups):
    scheme = {"scheme": name, "stratify": True, "group": groups is not None}
    chances = chances_of_being_tested(scheme, np.arange(30) / 7, groups)
    for quartile in np.split(chances, [8, 15, 22]):
        assert quartile.mean() == pytest.approx(0.2, abs=4 * 0.5 / 7 / np.sqrt(400))


def test_every_quartile_has_the_same_weight_in_uneven_folds():
    y, weights = np.arange(14) / 7, []
    batch = batch_of(14, [{"scheme": "kfold", "stratify": True}], 0.1)
    for index in range(300):
        splits = drawn(Given(y), replace(batch, replications=range(index, index + 1)))[3]
        weights.append(np.mean([np.mean(test < 4) for _, test in splits]))
    assert np.mean(weights) == pytest.approx(4 / 14, abs=4 * np.std(weights) / np.sqrt(300))


def test_stratified_folds_of_classes_are_scikit_learns():
    y = np.random.default_rng(2).permutation(np.repeat([*"abcdefghijkl"], range(4, 16)))
    ours = splits_of({"scheme": "kfold", "stratify": True}, "1/3", y)
    assert as_sets(ours) == as_sets(sk.StratifiedKFold(3).split(y, y))


def test_small_groups_are_no_likelier_to_be_tested_where_the_rows_are_mixed():
    groups = [0, 1, 0, 2, 0, 1, 3, 0, 2, 4]
    chances = chances_of_being_tested({"scheme": "holdout", "group": True}, np.zeros(10), groups)
    assert chances == pytest.approx(0.2, abs=4 * 0.4 / np.sqrt(400))


def test_stratified_groups_are_scikit_learns():
    rng = np.random.default_rng(1)
    y, groups = rng.integers(2, size=60), np.sort(rng.integers(15, size=60))
    ours = splits_of({"scheme": "kfold", "group": True, "stratify": True}, 0.25, y, groups)
    assert as_sets(ours) == as_sets(sk.StratifiedGroupKFold(4).split(y, y, groups))


@given(st.integers(30, 60), st.integers(3, 8), st.integers(0, 2), st.sampled_from([None, 1, 7, 100]))
def test_rolling_is_time_series_split(n, k, gap, window):
    scheme = {"scheme": "rolling"} | ({"window": window} if window else {})
    ours = splits_of(scheme, f"1/{k}", np.zeros(n), gap=gap)
    assert as_sets(ours) == as_sets(sk.TimeSeriesSplit(k - 1, gap=gap, max_train_size=window).split(range(n)))
    assert all(design.max() + gap < test.min() for design, test in ours)


def test_a_splitter_gives_its_own_splits_and_is_seeded_by_the_replication():
    y, groups = np.arange(24) % 2, np.arange(24) // 2
    ours = splits_of({"splitter": "GroupKFold(3)"}, 0.2, y, groups)
    assert as_sets(ours) == as_sets(sk.GroupKFold(3).split(y, y, groups))
    first, again, other = (
        as_sets(splits_of({"splitter": "KFold(3, shuffle=True)"}, 0.2, y, replications=range(r, r + 1)))
        for r in (0, 0, 1)
    )
    assert first == again != other


def test_a_trial_takes_only_a_few_splits_of_a_long_splitter(monkeypatch):
    walked = []

    def split(self, X, y, groups):
        for count in range(self.n_splits):
            walked.append(count)
            yield range(10), range(10, 20)

    monkeypatch.setattr(sk.ShuffleSplit, "split", split)
    long = cvdist.plan(study(n=20, schemes=[{"splitter": "ShuffleSplit(900000)"}]))
    short = cvdist.plan(study(n=20, schemes=[{"splitter": "ShuffleSplit(9)"}]))
    assert max(walked) < 100_000
    assert long.cpu_seconds > 1000 * short.cpu_seconds


def test_a_resample_draws_n_rows_and_tests_on_those_that_it_lacks():
    splits = splits_of({"scheme": "bootstrap", "resamples": 2000}, 0.2, np.zeros(10))
    assert all(len(design) == 10 and set(test) == set(range(10)) - set(design) for design, test in splits)
    lacked = np.array([len(test) for _, test in splits]) / 10
    assert lacked.mean() == pytest.approx(0.9**10, abs=4 * lacked.std() / np.sqrt(2000))
