"""What people type for a scheme, and what they are told."""

import pytest

import cvdist
from cvdist import InputError
from cvdist.study.cells import cells_at
from cvdist.study.load import load_study
from cvdist.study.schema import Experiment
from tests.support import study

PAIR = {"compare": True, "candidates": ["pruned", "full"]}


@pytest.mark.parametrize(
    ("keys", "hint"),
    [
        ({"repeats": 10}, 'scheme = "kfold", repeats = 10'),
        ({"folds": 10, "gamma": 0.1}, "folds and gamma both"),
        ({"k": 10}, "folds = 10"),
        ({"schemes": [{"scheme": "kfold", "folds": 1}]}, "folds: 1 is not a whole number from 2"),
        ({"schemes": [{"scheme": "kfold", "folds": 0.2}]}, "folds: 0.2 is not a whole number"),
        ({"schemes": [{"scheme": "holdout", "folds": 5}]}, "Give it a gamma"),
        ({"schemes": [{"scheme": "5x2", "repeats": 3}]}, "already says its repeats"),
        ({"schemes": [{"scheme": "kfold", "repeats": 5, "interval": "5x2"}]}, 'Write { scheme = "5x2"'),
        ({"schemes": [{"scheme": "kfold", "interval": "conservative"}]}, "splits of permutation"),
        ({"schemes": [{"scheme": "kfold", "test": "splits"}]}, "add compare = true"),
        ({"compare": True}, "needs two candidates, and there are 1"),
        ({"compare": True, "inner": "kfold"}, "inner selects one"),
        ({"schemes": [{"scheme": "holdout", "test": "splits"}]}, 'Use test = "rows" or "mcnemar"'),
        ({"schemes": [{"scheme": "kfold", "test": "mcnemar"}]}, "needs a single test set"),
        ({"schemes": [{"scheme": "632", "test": "splits"}]}, 'Use { scheme = "kfold", test = "corrected" }'),
        ({"schemes": [{"scheme": "kfold", "test": "5x2-f"}]}, 'Write { scheme = "5x2", test = "5x2-f" }'),
        (PAIR | {"schemes": [{"scheme": "holdout", "test": "mcnemar"}]}, "counts right and wrong classes"),
        ({"select": "1se"}, "which holdout does not give"),
        ({"select": "1se", "schemes": "permutation", "permutations": 1}, "needs two splits"),
        ({"select": "1se", "inner": {"scheme": "kfold", "select": "min"}}, "given twice"),
        ({"select": "one"}, "1se"),
        ({"schemes": [{"scheme": "kfold", "select": "1se"}]}, "a key of the experiment"),
        ({"stratified": True}, "stratify = true"),
        ({"groups": "site"}, "params.groups"),
        ({"loss": "auc"}, 'params = { loss = "1-auc" }'),
        ({"schemes": "10-fold"}, "folds = 10"),
        ({"schemes": [{"scheme": "kfold", "k": 5}]}, "folds = 10"),
        ({"schemes": [{"scheme": "holdout", "repeats": 5}]}, "use permutation"),
        ({"schemes": [{"scheme": "632", "gamma": 0.2}]}, "takes no ratio"),
        ({"schemes": [{"scheme": "632", "interval": "rows"}]}, "needs test sets from a ratio"),
        ({"schemes": [{"scheme": "kfold", "interval": "bates"}]}, "Add repeats"),
        ({"schemes": [{"scheme": "kfold", "repeats": 2}], "gap": 1}, "gap needs contiguous"),
        ({"schemes": "rolling", "shuffle": True}, "follows the order"),
        ({"schemes": [{"splitter": "Ridge()"}]}, "not a splitter"),
        ({"schemes": [{"splitter": "ShuffleSplit(1000001)"}]}, "over 1,000,000 splits"),
        ({"n": 100, "schemes": [{"splitter": "LeavePOut(5)"}]}, "over 1,000,000 splits"),
        ({"model": "linear", "params": {"loss": "auc"}}, "1-auc"),
        ({"model": "linear", "params": {"loss": "accuracy"}}, "zero_one"),
        ({"schemes": [{"scheme": "kfold", "repeats": 10_001}]}, "10,000"),
        ({"schemes": [{"scheme": "632", "resamples": 10**9}]}, "100,000"),
        ({"n": 500, "gamma": "loo", "schemes": [{"scheme": "kfold", "repeats": 9999}]}, "limit of 1,000,000"),
    ],
)
def test_the_hint(keys, hint):
    with pytest.raises(InputError) as refusal:
        cvdist.plan(study(**keys))
    assert hint in str(refusal.value)


def test_labels_and_spellings():
    schemes = [
        {"scheme": "K-Fold", "stratify": True, "repeats": 10, "pool": False},
        ".632+",
        632,
        "0.632plus",
    ]
    entries = load_study(study(schemes=schemes)).experiments["e"].entries
    assert [entry.label for entry in entries] == ["kfold(repeats=10, stratify)", "632+", "632"]


@pytest.mark.parametrize(
    ("scheme", "n", "gamma", "size"), [("kfold", 100, 1 - 0.95, 20), ("holdout", 25, 1 - 0.9, 3)]
)
def test_a_ratio_with_float_noise_is_the_one_that_was_meant(scheme, n, gamma, size):
    experiment = load_study(study(schemes=scheme, n=n, gamma=gamma)).experiments["e"]
    assert cells_at(experiment, n).existing[0].splitting.size == size


def cells_of(**keys):
    return cells_at(Experiment(model="location", n=30, replications=1, **keys), 30).existing


def test_folds_give_the_cells_of_the_matching_ratios():
    ratios = [0.5, "1/3", 0.1, "loo"]
    assert cells_of(folds=[2, 3, 10, "loo"]) == cells_of(gamma=ratios)
    own = cells_of(schemes=[{"scheme": "kfold", "folds": [2, 3]}, {"scheme": "kfold", "folds": [10, 30]}])
    assert set(own) == set(cells_of(schemes="kfold", gamma=ratios))


def test_loo_and_5x2_are_k_fold_under_their_own_labels():
    named = cells_of(schemes=["LOO", "5×2", {"scheme": "loo", "pool": True}])
    spelled = [{"gamma": "loo"}, {"folds": 2, "repeats": 5}, {"folds": 30, "pool": True}]
    assert [cell.scheme for cell in named] == ["loo", "5x2", "loo(pool)"]
    assert [cell[1:] for cell in named] == [
        cell[1:] for cell in cells_of(schemes=[{"scheme": "kfold"} | each for each in spelled])
    ]
