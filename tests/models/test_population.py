import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from scipy.special import expit
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import cross_val_score

from cvdist.sources.population.response import Response
from tests.models.rig import (
    data_of,
    draw,
    fit,
    plainly,
    population,
    row_losses,
    true_values,
)
from tests.support import batches, make_batch

KINDS = [("y", "squared"), ("y", "absolute"), ("two", "zero_one"), ("three", "zero_one")]


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    a, b, noise = rng.standard_normal((3, 300))
    frame = pd.DataFrame({"a": a, "b": 50 + 10 * (a + b), "c": rng.integers(2, size=300)})
    y = a + frame.c + noise * (0.3 + frame.c)
    return frame.assign(
        y=y, two=rng.random(300) < expit(2 * a), three=pd.cut(y, [-9, 0, 1, 9], labels=[*"lmh"])
    )


@pytest.fixture(scope="module")
def make(frame, tmp_path_factory):
    frame.to_csv(path := tmp_path_factory.mktemp("population") / "t.csv")
    return lambda target, **options: population(str(path), target, inputs=["a", "b", "c"], **options)


@pytest.mark.parametrize(("target", "loss"), KINDS)
@settings(max_examples=12)
@given(batch=batches(largest=20))
def test_fast_path_equals_plain_loop(make, target, loss, batch):
    model = make(target, loss=loss, candidates=[10, 0.1])
    plain = plainly(model, batch)
    for fast, expected in zip(model.fused(batch), plain, strict=True):
        np.testing.assert_allclose(fast, expected, rtol=1e-8)


@pytest.mark.parametrize(
    ("target", "estimator"), [("y", Ridge(3)), ("two", RidgeClassifier(3)), ("three", RidgeClassifier(3))]
)
def test_the_built_in_learner_is_sklearns_ridge(make, target, estimator):
    model, batch = make(target, candidates=[3]), make_batch(30, ["loo", 0.25], "kfold", range(1))
    (X,), (y,) = data_of(model, batch)
    scoring, offset = ("neg_mean_squared_error", 0) if target == "y" else ("accuracy", 1)
    for s, estimate in enumerate(model.fused(batch).estimate[0, :, 0]):
        cv = [(design[0], test[0]) for design, test in batch.splits(s)]
        assert estimate == pytest.approx(
            offset - cross_val_score(estimator, X[:, 1:], y, cv=cv, scoring=scoring).mean()
        )


@pytest.mark.parametrize(
    ("target", "loss", "candidate"),
    [
        *((*kind, 1) for kind in KINDS),
        ("y", "squared", "DecisionTreeRegressor()"),
        ("three", "log", "GaussianNB()"),
    ],
)
def test_risk_is_the_mean_loss_on_fresh_rows(make, target, loss, candidate):
    model = make(target, loss=loss, candidates=[candidate])
    fitted = fit(model, *draw(model, 60)[:2])
    losses = row_losses(model, fitted, *draw(model, 200_000, 1)[:2])
    assert abs(true_values(model, fitted)[0] - losses.mean()) < 4 * losses.std() / np.sqrt(len(losses))


def test_the_population_resembles_the_table_without_copying_it(frame, make):
    X, y = draw(make("y", candidates=["Ridge()"]), 50_000)[:2]
    table = frame[["a", "b", "c", "y"]].to_numpy()
    np.testing.assert_allclose(np.c_[X, y].std(axis=0), table.std(axis=0), rtol=0.05)
    np.testing.assert_allclose(np.corrcoef(np.c_[X, y].T), np.corrcoef(table.T), atol=0.05)
    assert set(X[:, 2]) == {0, 1}
    assert np.isin(X[:, 0], frame.a).mean() < 0.02
    noise = [np.std((y - X[:, 0])[X[:, 2] == c]) for c in (0, 1)]
    np.testing.assert_allclose(noise, [0.3, 1.3], rtol=0.2)


def test_class_probabilities_are_near_the_true_ones(make):
    pool = make("two").source.pool
    assert np.mean(np.abs(pool.probabilities[1] - expit(2 * pool.X[:, 0]))) < 0.06


@pytest.mark.parametrize(
    ("truth", "is_linear"),
    [
        (lambda Z: Z[:, 0] - Z[:, 5], True),
        (lambda Z: 2 * np.sin(2 * Z[:, 3]) + np.abs(Z[:, 1]), False),
        (lambda Z: 1.5 * Z[:, 2] * Z[:, 6], False),
    ],
)
def test_the_response_finds_curves_and_interactions_only_where_they_are(truth, is_linear):
    rng = np.random.default_rng(2)
    Z, fresh = rng.standard_normal((400, 8)), rng.standard_normal((2000, 8))
    response = Response(Z, (truth(Z) + 0.5 * rng.standard_normal(400))[:, None])
    assert response.is_linear == is_linear
    assert np.mean((response(fresh)[:, 0] - truth(fresh)) ** 2) < 0.05 * truth(fresh).var()
    assert np.std(response.misses) == pytest.approx(0.5, rel=0.15)


def panel(groups=60, classes=False):
    """Unequal groups. Half of the noise's variance is the group's, and so is most of an input's."""
    rng = np.random.default_rng(3)
    firm = np.repeat(np.arange(groups), rng.integers(4, 13, groups))
    shared, own = rng.standard_normal((3, groups))[:, firm], rng.standard_normal((3, len(firm)))
    a, b, noise = np.sqrt([[0.8], [0], [0.5]]) * shared + np.sqrt([[0.2], [1], [0.5]]) * own
    y = a + b + noise
    return pd.DataFrame({"firm": firm, "a": a, "b": b, "y": y > 0 if classes else y})


@pytest.mark.parametrize("classes", [False, True])
def test_drawn_groups_have_the_tables_sizes_and_likeness_and_risk_is_for_new_ones(classes):
    table = panel(classes=classes)
    model = population(
        data=table, target="y", groups="firm", candidates=["GaussianNB()" if classes else "Ridge()"]
    )
    assert classes or model.source.pool.is_linear
    drawn = draw(model, 80_000)
    assert set(np.bincount(drawn.groups)[:-1]) == set(table.firm.value_counts())

    def alike(groups, X, y):
        Z = np.c_[np.ones(len(X)), X]
        errors = y - Z @ np.linalg.lstsq(Z, y)[0]
        first = np.flatnonzero(np.diff(groups) == 0)  # neighbours within a group
        return [np.corrcoef(each[first], each[first + 1])[0, 1] for each in (*X.T, errors)]

    expected = alike(table.firm.to_numpy(), table[["a", "b"]].to_numpy(), table.y.to_numpy(float))
    np.testing.assert_allclose(alike(drawn.groups, drawn.X, drawn.y), expected, atol=0.1)
    fitted = fit(model, *draw(model, 50, 1)[:2])
    sums = np.bincount(
        drawn.groups, row_losses(model, fitted, drawn.X, drawn.y) - true_values(model, fitted)[0]
    )
    assert abs(sums.mean()) < 4 * sums.std() / np.sqrt(len(sums))


def test_halves_divide_the_table_and_a_note_says_what_the_errors_leave_out(make):
    whole, first, second, third = (make("y", half=half).source for half in range(4))
    assert [len(each.pool.misses) for each in (whole, first, second)] == [300, 150, 150]
    assert len({each.pool.outcomes.mean() for each in (whole, first, second, third)}) == 4
    assert first.pool.X[:, 2].mean() + second.pool.X[:, 2].mean() == pytest.approx(
        2 * whole.data.X[:, 2].mean(), abs=0.01
    )
    assert "sweep `half`" in whole.notes[-1]
