import numpy as np
import pytest
from scipy.optimize import minimize

from cvdist.kernels.network import fit as compiled
from cvdist.learners import network

# Rows, inputs and hidden units. They end on, before and after the edges of a vector, a tile and a chunk.
SHAPES = [(1, 1, 1), (7, 2, 5), (8, 1, 5), (50, 3, 3), (256, 4, 5), (257, 2, 2), (700, 5, 9)]


def problem(n, inputs, hidden):
    rng = np.random.default_rng(n)
    X = rng.standard_normal((n, inputs))
    y = np.sin(2 * X[:, 0]) + 0.3 * rng.standard_normal(n)
    return X, y, network.starting_weights(rng, inputs, hidden)


def packed(X, y):
    return compiled.pack(np.column_stack((y, X)), np.arange(len(y)))


def cost(weights, X, y, decay):
    return np.sum((y - network.predict(weights, X)) ** 2) + decay * weights @ weights


def test_prediction_is_the_formula():
    weights = np.array([0.1, 0.2, 0.3, 2.0, -0.4, 0.5, -0.6, 3.0, 0.7])
    expected = 0.7 + 2 * np.tanh(0.1 + 0.2 * 1.5 - 0.3) + 3 * np.tanh(-0.4 + 0.5 * 1.5 + 0.6)
    assert network.predict(weights, np.array([[1.5, -1.0]])) == pytest.approx([expected], rel=1e-14)


@pytest.mark.parametrize("shape", SHAPES)
def test_jacobian_agrees_with_finite_differences(shape):
    X, _, weights = problem(*shape)
    shifts = 1e-6 * np.eye(weights.size)
    slopes = [(network.predict(weights + h, X) - network.predict(weights - h, X)) / 2e-6 for h in shifts]
    np.testing.assert_allclose(network.jacobian(weights, X), np.transpose(slopes), atol=1e-8)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("decay", [0.0, 0.1, 2.0])
def test_compiled_fit_equals_plain_fit_step_by_step(shape, decay):
    X, y, start = problem(*shape)
    for steps in range(1, 11):
        plain = network.train(X, y, start, decay, steps)
        fast = compiled.train(packed(X, y), shape[1], start, decay, steps)
        np.testing.assert_allclose(fast, plain, rtol=0, atol=1e-12 if steps == 1 else 1e-9)
    assert cost(plain, X, y, decay) < cost(start, X, y, decay)


@pytest.mark.parametrize("shape", SHAPES)
def test_compiled_error_equals_plain_error_and_ignores_further_inputs(shape):
    X, y, weights = problem(*shape)
    blocks = packed(np.column_stack((X, np.full(len(y), np.nan))), y)
    assert compiled.squared_error(blocks, shape[1], weights) == pytest.approx(
        cost(weights, X, y, 0), rel=1e-13
    )


@pytest.mark.parametrize("shape", SHAPES[:-1])
def test_another_optimizer_cannot_improve_on_the_fit(shape):
    X, y, start = problem(*shape)
    weights = network.train(X, y, start, 0.1)
    polished = minimize(cost, weights, args=(X, y, 0.1), method="BFGS")
    assert cost(weights, X, y, 0.1) == pytest.approx(polished.fun, rel=1e-3)


def test_without_decay_a_few_rows_are_interpolated():
    X, y, start = problem(4, 2, 5)
    for weights in (network.train(X, y, start, 0.0), compiled.train(packed(X, y), 2, start, 0.0, 200)):
        np.testing.assert_allclose(network.predict(weights, X), y, atol=1e-10)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_a_cost_that_is_not_finite_gives_nan_weights(value):
    X, y, start = problem(20, 2, 5)
    y[3] = value
    with np.errstate(all="ignore"):
        assert np.isnan(network.train(X, y, start, 0.1)).all()
    assert np.isnan(compiled.train(packed(X, y), 2, start, 0.1, 200)).all()
