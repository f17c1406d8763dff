"""The order in which schemes meet the rows: those of groups, those of a time series, and a resample's."""

import numpy as np
import pandas as pd
import pytest

import cvdist
from cvdist import InputError
from tests.models.rig import linear, table
from tests.schemes.rig import batch_of, drawn, outcomes_of
from tests.support import study


def grouped(candidates=("KNeighborsRegressor(1)",)):
    return linear([1.0, 1.0], group_size=4, group_share=0.99, candidates=list(candidates), risk_rows=100)


@pytest.mark.parametrize(
    "scheme", ["holdout", "kfold", "rolling", {"scheme": "kfold", "stratify": True}, {"splitter": "KFold(5)"}]
)
def test_a_split_by_rows_cuts_groups_that_come_side_by_side(scheme):
    _, _, groups, splits = drawn(grouped(), batch_of(80, [scheme]))
    assert all(len(set(groups[training]) & set(groups[test])) >= 4 for training, test in splits)


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("scheme", [{"scheme": "kfold", "group": True}, {"splitter": "GroupKFold(5)"}])
def test_a_split_by_groups_keeps_them_whole(scheme, shuffle):
    _, _, groups, splits = drawn(grouped(), batch_of(40, [scheme], shuffle=shuffle))
    assert not any(set(groups[training]) & set(groups[test]) for training, test in splits)


def test_k_fold_by_rows_is_flattered_by_groups_as_much_as_a_random_repeat():
    schemes = ["kfold", {"scheme": "kfold", "repeats": 1}, {"scheme": "kfold", "group": True}]
    plain, repeat, by_group = outcomes_of(grouped(), batch_of(40, schemes, replications=range(200))).estimate
    assert plain.mean() == pytest.approx(repeat.mean(), abs=4 * (plain - repeat).std() / np.sqrt(200))
    assert plain.mean() < by_group.mean() / 10


def test_an_inner_split_by_rows_is_misled_by_groups():
    model = grouped(["LinearRegression()", "KNeighborsRegressor(1)"])
    inner = {"scheme": "kfold", "gamma": 0.2}
    by_rows, by_groups = (
        outcomes_of(model, batch_of(40, "holdout", replications=range(40), inner=each)).selected.mean()
        for each in (inner, inner | {"group": True})
    )
    assert by_rows > 0.9
    assert by_groups < 0.5


@pytest.mark.parametrize("model", ["table", "population"])
@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"schemes": "rolling"}, "rolling"),
        ({"gap": 2}, "gap"),
        ({"schemes": [{"splitter": "TimeSeriesSplit(3)"}]}, "TimeSeriesSplit"),
        ({"inner": "rolling"}, "rolling"),
        ({"candidates": ["RidgeCV(cv=TimeSeriesSplit(3))"]}, "TimeSeriesSplit"),
    ],
)
def test_splits_by_time_are_refused_on_rows_drawn_from_a_table(model, keys, cause, tmp_path):
    pd.DataFrame(np.random.default_rng(0).random((300, 2)), columns=["x", "y"]).to_csv(
        tmp_path / "t.csv", index=False
    )
    params = {"path": str(tmp_path / "t.csv"), "target": "y"}
    with pytest.raises(InputError, match=f"{cause} needs rows in the order of time"):
        cvdist.plan(study(model=model, n=40, gamma=0.25, params=params, **keys))


@pytest.mark.parametrize(("learner", "is_even"), [("KNeighborsClassifier()", True), ("Ridge()", False)])
@pytest.mark.parametrize("values", [10, 12])
def test_a_tables_task_decides_its_strata(tmp_path, learner, is_even, values):
    columns = {"x": np.random.default_rng(0).random(600), "y": np.arange(600) % values}
    pd.DataFrame(columns).to_csv(tmp_path / "t.csv", index=False)
    model = table(str(tmp_path / "t.csv"), "y", candidates=[learner])
    _, y, _, splits = drawn(model, batch_of(200, [{"scheme": "kfold", "stratify": True}]))
    counts = np.array([np.bincount(y[test].astype(int), minlength=values) for _, test in splits])
    assert (np.ptp(counts, axis=0).max() <= 1) == is_even


class Numbered:
    """Each row's target is its number. It notes the rows of each fit with those that it is tested on."""

    candidates = (0, 1)

    def __init__(self):
        self.seen = []

    def sample(self, rng, n):
        return np.zeros((n, 1)), np.arange(n) + 0.5

    def fit(self, X, y, candidate, rng):
        return y.astype(int)

    def loss(self, fitted, X, y):
        self.seen.append((fitted, y.astype(int)))
        return np.zeros(len(y))

    def risk(self, fitted):
        return 0.0


def inner_splits(outer, inner, n=30):
    """An inner test set has over one row, and at most a quarter of them."""
    model = Numbered()
    outcomes_of(model, batch_of(n, [outer], 1 / n, range(1), inner=inner, permutations=3))
    return [(training, test) for training, test in model.seen if 1 < len(test) <= n / 4]


BOOTSTRAP = {"scheme": "bootstrap", "resamples": 3}


@pytest.mark.parametrize("outer", ["permutation", BOOTSTRAP])
@pytest.mark.parametrize("inner", [{"scheme": "rolling", "gamma": 0.2}, {"splitter": "TimeSeriesSplit(4)"}])
def test_an_inner_split_by_time_never_trains_on_the_future(outer, inner):
    splits = inner_splits(outer, inner)
    assert len(splits) == 2 * 4 * 4
    assert all(training.max() < test.min() for training, test in splits)


@pytest.mark.parametrize(
    "inner", [{"scheme": "kfold", "gamma": 0.2, "stratify": True}, {"splitter": "KFold(5, shuffle=True)"}]
)
def test_the_copies_of_a_resampled_row_stay_together_unless_they_are_to_be_split(inner):
    together = inner_splits(BOOTSTRAP, inner)
    assert not any(set(training) & set(test) for training, test in together)
    assert any(len(set(training)) < len(training) for training, _ in together)
    apart = inner_splits(BOOTSTRAP | {"split_copies": True}, inner)
    assert any(set(training) & set(test) for training, test in apart)


def test_a_resample_with_fewer_distinct_rows_than_folds_leaves_one_out():
    found = outcomes_of(Numbered(), batch_of(10, [BOOTSTRAP], inner={"scheme": "kfold", "folds": 10}))
    assert np.isfinite(found.estimate).all()


@pytest.mark.parametrize(
    ("candidates", "inner"),
    [
        (["KNeighborsRegressor(10)", "KNeighborsRegressor(1)"], {"scheme": "kfold", "folds": 3}),
        (["GridSearchCV(KNeighborsRegressor(), {'n_neighbors': [10, 1]}, cv=3)"], None),
    ],
)
def test_split_copies_make_one_neighbour_win_on_noise(candidates, inner):
    model = linear([0.0], candidates=candidates, risk_rows=500)
    batch = batch_of(60, [BOOTSTRAP, BOOTSTRAP | {"split_copies": True}], replications=range(6), inner=inner)
    together, apart = outcomes_of(model, batch).risk.mean(axis=1)
    assert together < 1.35 < 1.5 < apart  # ten neighbours have a risk of about 1.2, and one of 2
