"""A perceptron with one hidden layer, and its Levenberg–Marquardt fit, in plain NumPy.

ŷ = c + Σₕ vₕ tanh(bₕ + uₕ′x). The weights are one vector: b, u, v for each hidden unit in turn, then c.
"""

import numpy as np

from cvdist.kernels.network.fit import FIRST_DAMPING, LEAST_DAMPING, MAX_STEPS, TOLERANCE

START_SCALE = 0.5  # the standard deviation of the starting weights


def weight_count(inputs: int, hidden: int) -> int:
    return hidden * (inputs + 2) + 1


def starting_weights(rng: np.random.Generator, inputs: int, hidden: int) -> np.ndarray:
    return START_SCALE * rng.standard_normal(weight_count(inputs, hidden))


def predict(weights: np.ndarray, X: np.ndarray) -> np.ndarray:
    outputs, v = _hidden_layer(weights, X)
    return outputs @ v + weights[-1]


def jacobian(weights: np.ndarray, X: np.ndarray) -> np.ndarray:
    """∂ŷ/∂w, of shape (rows, weights)."""
    outputs, v = _hidden_layer(weights, X)
    slopes = (v * (1 - outputs**2))[:, :, None]
    units = np.concatenate((slopes, slopes * X[:, None, :], outputs[:, :, None]), axis=2)
    return np.column_stack((units.reshape(len(X), -1), np.ones(len(X))))


def _hidden_layer(weights: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hidden units' outputs, of shape (rows, hidden), and their weights v."""
    units = weights[:-1].reshape(-1, X.shape[1] + 2)
    return np.tanh(units[:, 0] + X @ units[:, 1:-1].T), units[:, -1]


def train(
    X: np.ndarray, y: np.ndarray, start: np.ndarray, decay: float, steps: int = MAX_STEPS
) -> np.ndarray:
    """Minimize Σ(y − ŷ)² + decay·‖w‖². The weights are NaN where that cost is not finite.

    The damping follows Nielsen's rule: it falls when a step gains about what the linearized network
    promised, and rises ever faster while steps are refused.
    """

    def cost_of(w: np.ndarray) -> float:
        return np.sum((y - predict(w, X)) ** 2) + decay * (w @ w)

    def linearized(w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        J = jacobian(w, X)
        return J.T @ J, J.T @ (y - predict(w, X)) - decay * w

    weights, cost, (gram, descent) = start, cost_of(start), linearized(start)
    if not np.isfinite(cost + gram.trace()):
        return np.full_like(start, np.nan)
    damping, growth, identity = FIRST_DAMPING * gram.trace(), 2.0, np.eye(start.size)
    for _ in range(steps):
        step = np.linalg.solve(gram + (decay + damping) * identity, descent)
        promised = step @ (descent + damping * step)
        if promised <= TOLERANCE * cost:
            break
        trial_cost = cost_of(weights + step)
        if trial_cost < cost:
            factor = max(1 / 3, 1 - (2 * (cost - trial_cost) / promised - 1) ** 3)
            weights, cost = weights + step, trial_cost
            gram, descent = linearized(weights)
            damping, growth = max(damping * factor, LEAST_DAMPING * gram.trace()), 2.0
        else:
            damping, growth = damping * growth, 2 * growth
    return weights
