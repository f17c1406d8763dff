"""Estimates and intervals, against their formulas written out for one replication."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from cvdist.models.model import Path
from cvdist.simulation.fitter import Fitter
from cvdist.simulation.scores import score, view_of
from tests.models.rig import (
    ar,
    linear,
    location,
)
from tests.schemes.rig import Line, batch_of, drawn, outcomes_of

BOOTSTRAPS = [{"scheme": name, "resamples": 7} for name in ("bootstrap", "632", "632+", "optimism")]
EVERY = [
    *BOOTSTRAPS,
    "apparent",
    "holdout",
    {"scheme": "holdout", "stratify": True, "interval": "rows"},
    {"scheme": "kfold", "repeats": 2, "interval": "bates"},
    {"scheme": "kfold", "stratify": True, "pool": True},
    {"scheme": "permutation", "interval": "corrected"},
    {"scheme": "permutation", "interval": "conservative"},
    {"scheme": "5x2", "interval": "5x2"},
    {"scheme": "rolling", "window": 12, "interval": "splits"},
    {"splitter": "ShuffleSplit(3)"},
]
Z = stats.norm.ppf(0.95)


def losses(model, X, y, design, test):
    return model.loss(model.fit(X[design], y[design], model.candidates[0]), X[test], y[test])


def test_the_bootstrap_estimates():
    model, batch = Line([3]), batch_of(12, [*BOOTSTRAPS, "apparent"])
    (X, y, _, splits), rows = drawn(model, batch), np.arange(12)
    each, full = np.array([losses(model, X, y, design, rows) for design, _ in splits]), model.fit(X, y, 3)
    lacks = np.array([np.isin(rows, test) for _, test in splits])
    a, z = model.loss(full, X, y).mean(), ((y[:, None] - X @ full) ** 2).mean()
    b = np.mean([each[lacks[:, i], i].mean() for i in rows if lacks[:, i].any()])
    r = (min(b, z) - a) / (z - a)
    plus = 0.368 * a + 0.632 * b + (min(b, z) - a) * 0.368 * 0.632 * r / (1 - 0.368 * r)
    optimism = np.mean(
        [own.mean() - own[design].mean() for own, (design, _) in zip(each, splits, strict=True)]
    )
    risk = np.mean([model.risk(model.fit(X[design], y[design], 3)) for design, _ in splits])
    found = outcomes_of(model, batch)
    assert 0 < r < 1
    assert found.estimate[:, 0] == pytest.approx([b, 0.368 * a + 0.632 * b, plus, a + optimism, a])
    assert found.risk[:, 0] == pytest.approx([risk] * 4 + [model.risk(full)])


def test_one_target_of_each_class_gives_the_score_of_all_pairs():
    def error_rate(y, predicted):
        return np.mean(y != predicted)

    batch = batch_of(19, BOOTSTRAPS[2:3], replications=range(6))
    found = [
        view_of(Fitter(model, batch, uses_kernels=False), model, batch).no_information()
        for model in (
            linear(candidates=["GaussianNB()"], loss=loss, risk_rows=10) for loss in (None, error_rate)
        )
    ]
    assert found[0] == pytest.approx(found[1])
    assert np.ptp(found[0]) > 0


@pytest.mark.parametrize("scheme", [{"scheme": "kfold", "repeats": 2}, {"scheme": "permutation"}])
def test_the_intervals_of_rows_and_splits(scheme):
    entries = [scheme | {"interval": name} for name in ("rows", "splits", "corrected")]
    model, batch = Line([3]), batch_of(23, entries, 0.25, permutations=3, level=0.9)
    X, y, _, splits = drawn(model, batch)
    each = [dict(zip(test, losses(model, X, y, design, test), strict=True)) for design, test in splits]
    rows = [np.mean([own[i] for own in each if i in own]) for i in set().union(*each)]
    scores, count = [np.mean([*own.values()]) for own in each], len(each)
    ratio = np.mean([len(test) for _, test in splits]) / np.mean([len(design) for design, _ in splits])
    spread = stats.t.ppf(0.95, count - 1) * np.std(scores, ddof=1)
    half = np.array([Z * stats.sem(rows), spread / np.sqrt(count), spread * np.sqrt(1 / count + ratio)])
    found = outcomes_of(model, batch)
    assert found.lower[:, 0] == pytest.approx(np.mean(scores) - half)
    assert found.upper[:, 0] == pytest.approx(np.mean(scores) + half)


@pytest.mark.parametrize("replication", range(4))
def test_the_nested_interval(replication):
    model, k, one = Line([3]), 4, range(replication, replication + 1)
    batch = batch_of(22, [{"scheme": "kfold", "repeats": 3, "interval": "bates"}], 0.25, one, level=0.9)
    (X, y, _, splits), excess, inners, scores = drawn(model, batch), [], [], []
    for repeat, i in itertools.product(range(3), range(k)):
        design, test = splits[k * repeat + i]
        others = [splits[k * repeat + j][1] for j in range(k) if j != i]
        outer = losses(model, X, y, design, test)
        inner = np.concatenate([losses(model, X, y, np.setdiff1d(design, fold), fold) for fold in others])
        excess.append((inner.mean() - outer.mean()) ** 2 - outer.var(ddof=1) / len(outer))
        inners += [*inner]
        scores.append(outer.mean())
    naive = np.std(inners, ddof=1) / np.sqrt(22)
    error = np.clip(np.sqrt(max((k - 1) / k * np.mean(excess), 0)), naive, np.sqrt(k) * naive)
    centre = np.mean(inners) - (1 + (k - 2) / k) * (np.mean(inners) - np.mean(scores))
    found = [outcomes_of(model, batch)[name].item() for name in ("estimate", "lower", "upper")]
    assert found == pytest.approx([np.mean(scores), centre - Z * error, centre + Z * error])


def test_the_5x2_interval():
    model = Line([3])
    batch = batch_of(21, [{"scheme": "5x2", "interval": "5x2"}], level=0.9)
    X, y, _, splits = drawn(model, batch)
    scores = np.array([losses(model, X, y, *split).mean() for split in splits]).reshape(5, 2)
    half = stats.t.ppf(0.95, 5) * np.sqrt(scores.var(axis=1, ddof=1).mean())
    found = outcomes_of(model, batch)
    assert [found.lower[0, 0], found.upper[0, 0]] == pytest.approx([scores[0, 0] - half, scores[0, 0] + half])


def test_the_conservative_interval():
    class Watched(Line):
        def loss(self, fitted, X, y):
            found = super().loss(fitted, X, y)
            if len(y) == 4:
                tested.append((set(y), found.mean()))
            return found

        def fit(self, X, y, candidate, rng=None):
            if len(y) < 21:
                trained.append(set(y))
            return super().fit(X, y, candidate)

    trained, tested = [], []
    scheme = {"scheme": "permutation", "interval": "conservative"}
    batch = batch_of(21, [scheme], replications=range(1), permutations=3, level=0.9)
    found = outcomes_of(Watched([3]), batch)
    assert [*map(len, trained)] == [17] * 3 + [6] * 60
    rows = [training | test for training, (test, _) in zip(trained, tested, strict=True)]
    for halving in np.reshape(rows[3:], (10, 2, 3)):
        assert (halving == halving[:, :1]).all()
        assert len(halving[0, 0] | halving[1, 0]) == 20
    scores = np.array([score for _, score in tested])
    a, b = scores[3:].reshape(10, 2, 3).mean(axis=2).T
    half = Z * np.sqrt(((a - b) ** 2).sum() / 20)
    assert [found.lower.item(), found.upper.item()] == pytest.approx(
        scores[:3].mean() + np.array([-half, half])
    )


def test_auc_is_averaged_over_folds_or_pooled_over_a_repeat():
    model = linear(weights=[1.0, 0.5], loss="1-auc", candidates=["LogisticRegression()"], risk_rows=50)
    scheme = {"scheme": "kfold", "repeats": 2, "stratify": True}
    batch = batch_of(30, [scheme, scheme | {"pool": True}], "1/3", range(1))
    (X, y, _, splits), predicted = drawn(model, batch), np.empty((2, 30))
    for at, (design, test) in enumerate(splits):
        predicted[at // 3, test] = LogisticRegression().fit(X[design], y[design]).decision_function(X[test])
    averaged = [roc_auc_score(y[test], predicted[at // 3, test]) for at, (_, test) in enumerate(splits)]
    pooled = [roc_auc_score(y, each) for each in predicted]
    assert 1 - outcomes_of(model, batch).estimate[:, 0] == pytest.approx([np.mean(averaged), np.mean(pooled)])


def test_the_bootstrap_passes_over_resamples_that_have_no_auc():
    model = linear(
        weights=[1.0], intercept=-1.5, loss="1-auc", candidates=["DummyClassifier()"], risk_rows=99
    )
    batch = batch_of(12, BOOTSTRAPS[3:], replications=range(1))
    batches = (replace(batch, replications=range(r, r + 1)) for r in range(30))
    batch = next(each for each in batches if drawn(model, each)[1].sum() == 1)
    _, y, _, splits = drawn(model, batch)
    assert {y[design].any() for design, _ in splits} == {False, True}
    assert outcomes_of(model, batch).estimate.item() == 0.5


@pytest.mark.parametrize(
    ("schemes", "fits"),
    [
        (BOOTSTRAPS[:1], 7),
        ([*BOOTSTRAPS, "apparent"], 7),
        (["kfold", {"scheme": "kfold", "pool": True}, {"scheme": "kfold", "interval": "rows"}], 5),
        ([{"scheme": "kfold", "repeats": 2, "pool": pool} for pool in (False, True)], 10),
        ([{"scheme": "kfold", "repeats": 2, "interval": "bates"}], 2 * (5 + 10)),
    ],
)
def test_fits_are_shared(schemes, fits):
    outcomes_of(model := Line([3]), batch_of(20, schemes, replications=range(1)))
    assert model.fits == fits + 1  # the fit to all rows, for risk_refit


@pytest.mark.parametrize(
    "model", [Line(), location(candidates=["pruned", "full"])], ids=["plain", "compiled"]
)
def test_a_value_depends_neither_on_the_other_schemes_nor_on_the_batch(model):
    batch = batch_of(20, EVERY, replications=range(3), permutations=3)
    together = outcomes_of(model, batch)
    for s, splitting in enumerate(batch.splittings):
        alone = outcomes_of(model, replace(batch, splittings=(splitting,), replications=range(2, 3)))
        assert {name: each.item() for name, each in alone.items()} == {n: together[n][s, 2] for n in alone}


@pytest.mark.parametrize("inner", [None, {"scheme": "kfold", "gamma": 0.5, "repeats": 1}])
@pytest.mark.parametrize(
    "model",
    [
        location(candidates=["pruned", "full"]),
        ar(candidates=[1, 2]),
        linear(weights=[1, 0.5], group_size=2),
    ],
    ids=["location", "ar", "linear"],
)
def test_built_in_models_stay_compiled_and_equal_the_plain_loop(model, inner):
    grouped = [{"scheme": "kfold", "group": True}] * hasattr(model.source, "group_size")
    batch = batch_of(40, EVERY + grouped, permutations=3, inner=inner)
    assert Path.PLAIN not in {model.path(each, bool(inner)) for each in batch.splittings}
    with np.errstate(all="ignore"):
        fast, plain = (score(model, batch, path)[0] for path in (Path.COMPILED, Path.PLAIN))
    assert np.isfinite(plain.estimate).all()
    for name in ("estimate", "risk", "risk_refit"):
        np.testing.assert_allclose(getattr(fast, name), getattr(plain, name), rtol=1e-8, atol=1e-10)
    for name in ("lower", "upper"):
        np.testing.assert_allclose(fast.more[name], plain.more[name], rtol=1e-8, atol=1e-10)


def test_nested_selection_assesses_the_whole_procedure():
    model, many = Line(), range(12)
    nested = batch_of(20, ["kfold"], 0.25, many, inner={"scheme": "holdout", "gamma": "1/3"})
    found, plain = outcomes_of(model, nested), outcomes_of(model, batch_of(20, ["holdout"], "1/3", many))
    assert set(plain.selected[0]) == {0, 1}
    assert np.array_equal(found.selected, plain.selected)
    assert np.array_equal(found.risk_refit, plain.risk_refit)
    for r in many:
        (X, y, _, splits), each = drawn(model, replace(nested, replications=many[r:])), []
        for design, test in splits:
            inner = [losses(Line([c]), X, y, design[:10], design[10:]).mean() for c in model.candidates]
            fitted = model.fit(X[design], y[design], model.candidates[np.argmin(inner)])
            each.append([model.loss(fitted, X[test], y[test]).mean(), model.risk(fitted)])
        assert [found.estimate[0, r], found.risk[0, r]] == pytest.approx(np.mean(each, axis=0))


def test_a_released_fast_path_gets_only_the_papers_splittings():
    class Fast(Line):
        def score_batch(self, batch):
            self.kinds = {each.kind for each in batch.splittings}
            shape = 2, len(batch.splittings), len(batch)
            return np.full(shape, -1.0), np.ones(shape), np.ones(shape[::2])

    batch = batch_of(20, ["kfold", *EVERY], permutations=3)
    found, plain = outcomes_of(model := Fast(), batch), outcomes_of(Line(), batch)
    is_fast = np.array([each.kind in ("folds", "holdout") for each in batch.splittings])
    assert model.kinds == {"folds", "holdout"}
    assert (found.estimate[is_fast] == -1).all()
    assert np.array_equal(found.estimate[~is_fast], plain.estimate[~is_fast])
