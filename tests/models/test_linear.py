import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cvdist.errors import InputError
from cvdist.models import linear
from cvdist.models.linear import Linear
from cvdist.simulation.outcomes import has_fast_path, simulate
from cvdist.simulation.scores import score_plainly
from tests.support import batches, make_batch


@pytest.fixture
def design(tmp_path):
    X = np.random.default_rng(0).exponential(size=(12, 2))
    np.savetxt(tmp_path / "design.csv", X, delimiter=",", header="dose,age", comments="")
    return str(tmp_path / "design.csv")


def assert_paths_agree(model, batch):
    plain, failures = score_plainly(model, batch)
    assert not failures
    for fast, expected in zip(model.score_batch(batch), plain, strict=True):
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
    assert_paths_agree(Linear([1, 0, -2], sigma=0.7, **parameters), batch)


def test_fast_path_equals_plain_loop_on_a_fixed_design_and_in_pieces(design, monkeypatch):
    monkeypatch.setattr(linear, "_BATCH_VALUES", 80)
    model = Linear([1, 0], intercept=2, path=design, candidates=["subsets"])
    assert_paths_agree(model, make_batch(12, ["loo", 0.5], shuffle=True))


@pytest.mark.parametrize(("p", "correlation"), [(1, 0.0), (5, 0.7)])
def test_mean_risk_of_least_squares_is_the_closed_form(p, correlation):
    model = Linear([1.5] * p, sigma=2, correlation=correlation)
    outcomes, _ = simulate(model, make_batch(40, 0.5, "holdout", range(20_000)))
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
    model, rng = (
        Linear([1, -2], intercept=0.5, sigma=1.5, loss=loss, candidates=[candidate], **inputs),
        np.random.default_rng(1),
    )
    X, y, *context = model.sample(rng, 12)
    fitted = model.fit(X, y, model.candidates[0], rng)
    fresh = [model.sample(rng, 12) for _ in range(3000)] if fixed else [model.sample(rng, 36_000)]
    losses = model.loss(fitted, *(np.concatenate([each[item] for each in fresh]) for item in (0, 1)))
    assert abs(model.risk(fitted, *context) - losses.mean()) < 4 * losses.std() / np.sqrt(len(losses))


def test_least_squares_equals_sklearn_beside_it():
    model = Linear([1, 2], intercept=3, candidates=[2, "LinearRegression()"])
    scores, _ = score_plainly(model, make_batch(20, 0.25))
    np.testing.assert_allclose(*scores.estimate)
    assert not has_fast_path(model)
    assert not hasattr(model, "best_risk")
    assert model.estimated == ("risk",)


def test_candidates_and_the_true_one(design):
    model = Linear([0, 4], path=design, candidates=["subsets"])
    assert [*map(str, model.candidates)] == ["no input", "dose", "age", "dose + age"]
    assert model.candidates.index(model.true_candidate) == 2
    assert not hasattr(Linear([0, 4], candidates=["nested"]), "true_candidate")
    model = Linear([1, 2], correlation=0.5, candidates=[1, 2])
    assert [*map(model.best_risk, model.candidates)] == pytest.approx([1 + 4 * (1 - 0.25), 1])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"weights": 3}, "list of 1 to"),
        ({"candidates": [4]}, "from 0 to 3"),
        ({"candidates": [["x4"]]}, "unknown input 'x4'"),
        ({"candidates": ["x1"]}, "a list of its own"),
        ({"candidates": [1, "SVC()"]}, "compared with classifiers"),
        ({"weights": [1] * 60, "candidates": ["subsets"]}, "over 1,024 candidates"),
        ({"correlation": 1}, "between −1 and 1"),
        ({"inputs": ["a"]}, "Give its path"),
    ],
)
def test_bad_parameters_are_refused(parameters, message):
    with pytest.raises(InputError, match=message):
        Linear(**parameters)


def test_a_fixed_design_fixes_n_and_the_number_of_weights(design):
    with pytest.raises(InputError, match="Set n = 12"):
        Linear(path=design).check_n(13)
    with pytest.raises(InputError, match="3 weights for the 2 inputs dose, age"):
        Linear([1, 2, 3], path=design)


def test_groups_share_their_part_of_each_input_and_of_the_noise():
    model = Linear([1, 0], correlation=0.5, group_size=3, group_share=0.7)
    drawn = model.sample(np.random.default_rng(0), 30_001)
    assert drawn.groups[[0, 2, 3, -1]].tolist() == [0, 0, 1, 10_000]
    rows = np.c_[drawn.X, drawn.y - drawn.X[:, 0]][:-1]
    within = np.array([[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]])
    expected = np.kron([[1, 0.7, 0], [0.7, 1, 0], [0, 0, 1]], within)
    found = np.cov(np.c_[rows[0::3], rows[2::3], np.roll(rows[0::3], 1, axis=0)].T)
    np.testing.assert_allclose(found, expected, atol=4 * np.sqrt(2 / 10_000))
    assert_paths_agree(model, make_batch(20, [0.25], ["kfold", "permutation"], shuffle=True))
    with pytest.raises(InputError, match="needs group_size"):
        Linear(group_share=0.5)
