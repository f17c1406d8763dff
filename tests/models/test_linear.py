import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cvdist.errors import InputError
from tests.models.rig import (
    draw,
    fit,
    linear,
    plainly,
    row_losses,
    simulated,
    true_values,
)
from tests.support import batches, make_batch


@pytest.fixture
def design(tmp_path):
    X = np.random.default_rng(0).exponential(size=(12, 2))
    np.savetxt(tmp_path / "design.csv", X, delimiter=",", header="dose,age", comments="")
    return str(tmp_path / "design.csv")


def assert_paths_agree(model, batch):
    plain = plainly(model, batch)
    for fast, expected in zip(model.fused(batch), plain, strict=True):
        np.testing.assert_allclose(fast, expected, rtol=1e-7)


@settings(max_examples=20)
@given(
    batch=batches(largest=20),
    intercept=st.sampled_from([None, 0.0, 5.0]),
    correlation=st.sampled_from([0.0, -0.8]),
    kappa=st.sampled_from([0.0, 0.5]),
    candidates=st.sampled_from([["nested"], [["x3", "x1"], 2]]),
)
def test_fast_path_equals_plain_loop(batch, **parameters):
    assert_paths_agree(linear([1, 0, -2], sigma=0.7, **parameters), batch)


def test_fast_path_equals_plain_loop_on_a_fixed_design_and_in_pieces(design, monkeypatch):
    monkeypatch.setattr("cvdist.models.linear._BATCH_VALUES", 80)
    model = linear([1, 0], intercept=2, path=design, candidates=["subsets"])
    assert_paths_agree(model, make_batch(12, ["loo", 0.5], shuffle=True))


@pytest.mark.parametrize(("p", "correlation"), [(1, 0.0), (5, 0.7)])
def test_mean_risk_of_least_squares_is_the_closed_form(p, correlation):
    model = linear([1.5] * p, sigma=2, correlation=correlation)
    outcomes, _ = simulated(model, make_batch(40, 0.5, "holdout", range(20_000)))
    for risk, n in ((outcomes.risk[0], 20), (outcomes.risk_refit[0], 40)):
        assert abs(risk.mean() - 4 * (1 + p / (n - p - 1))) < 4 * risk.std() / np.sqrt(len(risk))


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize(
    ("candidate", "loss"),
    [
        (1, "squared"),
        (1, "absolute"),
        ("Ridge(5)", "squared"),
        ("Ridge(5)", "absolute"),
        ("LogisticRegression()", "zero_one"),
        ("LogisticRegression()", "log"),
    ],
)
def test_risk_is_the_mean_loss_on_fresh_rows(design, fixed, candidate, loss):
    inputs = {"path": design} if fixed else {"correlation": 0.5, "risk_rows": 100_000}
    model = linear([1, -2], intercept=0.5, sigma=1.5, loss=loss, candidates=[candidate], **inputs)
    fitted = fit(model, *draw(model, 12)[:2])
    fresh = [draw(model, 12, seed) for seed in range(1, 3001)] if fixed else [draw(model, 36_000, 1)]
    losses = row_losses(model, fitted, *(np.concatenate([each[item] for each in fresh]) for item in (0, 1)))
    assert abs(true_values(model, fitted)[0] - losses.mean()) < 4 * losses.std() / np.sqrt(len(losses))


def test_least_squares_equals_sklearn_beside_it():
    model = linear([1, 2], intercept=3, candidates=[2, "LinearRegression()"])
    scores = plainly(model, make_batch(20, 0.25))
    np.testing.assert_allclose(*scores.estimate)
    assert not model.fused
    assert not model.best_risks
    assert model.estimated(model.loss) == ()


def test_candidates_and_the_true_one(design):
    model = linear([0, 4], path=design, candidates=["subsets"])
    assert [*map(str, model.learners)] == ["no input", "dose", "age", "dose + age"]
    assert model.true_index() == 2
    assert linear([0, 4], candidates=["nested"]).true_index() is None
    model = linear([1, 2], correlation=0.5, candidates=[1, 2])
    assert model.best_risks() == pytest.approx([1 + 4 * (1 - 0.25), 1])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"weights": 3}, "list of 1 to"),
        ({"candidates": [4]}, "from 0 to 3"),
        ({"candidates": [["x4"]]}, "unknown input 'x4'"),
        ({"candidates": ["x1"]}, "a list of its own"),
        ({"candidates": [1, "SVC()"]}, "does not suit classification"),
        ({"weights": [1] * 60, "candidates": ["subsets"]}, "over 1,024 candidates"),
        ({"correlation": 1}, "between −1 and 1"),
        ({"inputs": ["a"]}, "Give its path"),
    ],
)
def test_bad_parameters_are_refused(parameters, message):
    with pytest.raises(InputError, match=message):
        linear(**parameters)


def test_a_fixed_design_fixes_n_and_the_number_of_weights(design):
    with pytest.raises(InputError, match="Set n = 12"):
        linear(path=design).source.check_n(13)
    with pytest.raises(InputError, match="3 weights for the 2 inputs dose, age"):
        linear([1, 2, 3], path=design)


def test_groups_share_their_part_of_each_input_and_of_the_noise():
    model = linear([1, 0], correlation=0.5, group_size=3, group_share=0.7)
    drawn = draw(model, 30_001)
    assert drawn.groups[[0, 2, 3, -1]].tolist() == [0, 0, 1, 10_000]
    rows = np.c_[drawn.X, drawn.y - drawn.X[:, 0]][:-1]
    within = np.array([[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]])
    expected = np.kron([[1, 0.7, 0], [0.7, 1, 0], [0, 0, 1]], within)
    found = np.cov(np.c_[rows[0::3], rows[2::3], np.roll(rows[0::3], 1, axis=0)].T)
    np.testing.assert_allclose(found, expected, atol=4 * np.sqrt(2 / 10_000))
    with pytest.raises(InputError, match="needs group_size"):
        linear(group_share=0.5)
