"""A perceptron with one hidden layer, and its Levenberg–Marquardt fit, in plain NumPy.

ŷ = c + Σₕ vₕ tanh(bₕ + uₕ′x). The weights are one vector: b, u, v for each hidden unit in turn, then c.
"""

import numpy as np

from cvdist import streams
from cvdist.kernels.network.fit import FIRST_DAMPING, LEAST_DAMPING, MAX_STEPS, TOLERANCE
from cvdist.learners.base import Fit, Learner, Training
from cvdist.learners.compiled.base import Twin
from cvdist.learners.compiled.network import START_SCALE, NetworkKernel, weight_count
from cvdist.task import Prediction


class Network(Learner):
    """A network of `hidden` tanh units that reads the first `inputs` columns of X."""

    def __init__(self, inputs: int, hidden: int, decay: float) -> None:
        self.label = str(inputs)
        self.inputs = inputs
        self.hidden = hidden
        self.decay = decay
        self.twin = Twin(NetworkKernel(hidden, decay), inputs)

    def fit(self, training: Training) -> "NetworkFit":
        start = starting_weights(streams.generator(training.key), self.inputs, self.hidden)
        return NetworkFit(train(training.X[:, : self.inputs], training.y, start, self.decay), self.inputs)


class NetworkFit(Fit):
    def __init__(self, weights: np.ndarray, inputs: int) -> None:
        self.fitted = weights
        self.inputs = inputs

    def predict(self, X: np.ndarray, kind: Prediction) -> np.ndarray:
        return predict(self.fitted, X[:, : self.inputs])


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

    weights = start
    cost = cost_of(start)
    gram, descent = linearized(start)
    if not np.isfinite(cost + gram.trace()):
        return np.full_like(start, np.nan)
    damping = FIRST_DAMPING * gram.trace()
    growth = 2.0
    identity = np.eye(start.size)
    for _ in range(steps):
        step = np.linalg.solve(gram + (decay + damping) * identity, descent)
        promised = step @ (descent + damping * step)
        if promised <= TOLERANCE * cost:
            break
        trial_cost = cost_of(weights + step)
        if trial_cost < cost:
            factor = max(1 / 3, 1 - (2 * (cost - trial_cost) / promised - 1) ** 3)
            weights = weights + step
            cost = trial_cost
            gram, descent = linearized(weights)
            damping = max(damping * factor, LEAST_DAMPING * gram.trace())
            growth = 2.0
        else:
            damping *= growth
            growth *= 2
    return weights
