"""The compiled form of `cvdist.learners.network`, which defines the weights and the fit.

Rows are packed eight to a block, with the columns y, 1, x₁, x₂, …. The last block is filled with rows of
zeros: their 1 is a 0 too, so they add nothing to any sum. A network reads only its first `inputs` x's.
"""

from typing import Any

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.network.algebra import TILE, add_gram, solve_damped
from cvdist.kernels.network.tanh import tanh
from cvdist.kernels.network.vectors import WIDTH, load, splat, store, zeros
from cvdist.kernels.simd import fma, total

MAX_STEPS = 200
TOLERANCE = 1e-6
FIRST_DAMPING = 1e-2  # both as shares of the trace of J′J
LEAST_DAMPING = 1e-12

Y = 0
ONE = 1
CHUNK = 32  # blocks that are worked on together, so that they stay in the cache


@kernel
def pack(rows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The chosen rows, each y, x₁, x₂, …, as blocks."""
    blocks = zeros(-(-chosen.size // WIDTH), rows.shape[1] + 1)
    for i in range(chosen.size):
        block = np.uint64(i // WIDTH)
        lane = np.uint64(i % WIDTH)
        row = np.uint64(chosen[i])
        blocks[block, Y, lane] = rows[row, 0]
        blocks[block, ONE, lane] = 1.0
        for j in range(1, rows.shape[1]):
            blocks[block, j + 1, lane] = rows[row, j]
    return blocks


@kernel
def squared_error(blocks: np.ndarray, inputs: int, weights: np.ndarray) -> float:
    """Σ(y − ŷ)²."""
    outputs = zeros(CHUNK, weights.size // (inputs + 2) + 1)
    error = 0.0
    for first in range(0, len(blocks), CHUNK):
        error += forward(blocks[first : first + CHUNK], inputs, weights, outputs)
    return error


@kernel
def train(blocks: np.ndarray, inputs: int, start: np.ndarray, decay: float, steps: int) -> np.ndarray:
    """The weights after at most `steps` steps. They are NaN where the cost is not finite."""
    size = start.size
    weights = start.copy()
    trial = np.empty(size)
    step = np.empty(size)
    outputs = zeros(len(blocks), size // (inputs + 2) + 1)
    jacobian = zeros(min(len(blocks), CHUNK), (size // TILE + 1) * TILE)
    normal = zeros(jacobian.shape[1], size // WIDTH + 1)
    work = zeros(size, size // WIDTH + 1)
    cost = _cost(blocks, inputs, weights, decay, outputs)
    trace = _linearize(blocks, inputs, weights, decay, outputs, jacobian, normal)
    if not np.isfinite(cost + trace):
        weights[:] = np.nan
        return weights
    damping = FIRST_DAMPING * trace
    growth = 2.0
    for _ in range(steps):
        promised = solve_damped(normal, decay, damping, work, step)
        if promised <= TOLERANCE * cost:
            break
        for i in range(size):
            trial[i] = weights[i] + step[i]
        trial_cost = _cost(blocks, inputs, trial, decay, outputs)
        if trial_cost < cost:
            gain = 2 * (cost - trial_cost) / promised - 1
            weights, trial, cost = trial, weights, trial_cost
            trace = _linearize(blocks, inputs, weights, decay, outputs, jacobian, normal)
            damping = max(damping * max(1 / 3, 1 - gain * gain * gain), LEAST_DAMPING * trace)
            growth = 2.0
        else:
            damping = damping * growth
            growth = 2 * growth
    return weights


@kernel
def _cost(blocks: np.ndarray, inputs: int, weights: np.ndarray, decay: float, outputs: np.ndarray) -> float:
    norm = 0.0
    for weight in weights:
        norm += weight * weight
    return forward(blocks, inputs, weights, outputs) + decay * norm


@kernel
def forward(blocks: np.ndarray, inputs: int, weights: np.ndarray, outputs: np.ndarray) -> float:
    """Σ(y − ŷ)². `outputs` gets each hidden unit's output, and then y − ŷ.

    Short loops, one for each layer, let the CPU overlap more tanh's than one long loop does.
    """
    hidden = outputs.shape[1] - 1
    stride = inputs + 2
    for b in range(len(blocks)):
        for h in range(hidden):
            activation = splat(0.0)
            for j in range(inputs + 1):
                activation = fma(_at(weights, h * stride + j), load(blocks, b, ONE + j), activation)
            store(outputs, b, h, activation)
    for h in range(hidden):
        for b in range(len(blocks)):
            store(outputs, b, h, tanh(load(outputs, b, h)))
    squares = splat(0.0)
    for b in range(len(blocks)):
        residual = fma(-_at(weights, hidden * stride), load(blocks, b, ONE), load(blocks, b, Y))
        for h in range(hidden):
            residual = fma(-_at(weights, h * stride + inputs + 1), load(outputs, b, h), residual)
        store(outputs, b, hidden, residual)
        squares = fma(residual, residual, squares)
    return total(squares)


@kernel
def _linearize(
    blocks: np.ndarray,
    inputs: int,
    weights: np.ndarray,
    decay: float,
    outputs: np.ndarray,
    jacobian: np.ndarray,
    normal: np.ndarray,
) -> float:
    """Fill `normal` with J′J, and the column after it with J′(y − ŷ) − decay·w. Return the trace of J′J."""
    size = weights.size
    matrix = normal.reshape((len(normal), -1))
    normal.fill(0.0)
    for first in range(0, len(blocks), CHUNK):
        chunk = blocks[first : first + CHUNK]
        _differentiate(chunk, inputs, weights, outputs[first:], jacobian)
        add_gram(jacobian[: len(chunk)], matrix)
    trace = 0.0
    for i in range(size):
        matrix[i, size] -= decay * weights[i]
        trace += matrix[i, i]
    return trace


@kernel
def _differentiate(
    blocks: np.ndarray, inputs: int, weights: np.ndarray, outputs: np.ndarray, jacobian: np.ndarray
) -> None:
    """Fill `jacobian` with ∂ŷ/∂w, and the column after it with y − ŷ."""
    hidden = outputs.shape[1] - 1
    stride = inputs + 2
    for b in range(len(blocks)):
        for h in range(hidden):
            output = load(outputs, b, h)
            last = h * stride + inputs + 1
            slope = _at(weights, last) * (1.0 - output * output)
            for j in range(inputs + 1):
                store(jacobian, b, h * stride + j, slope * load(blocks, b, ONE + j))
            store(jacobian, b, last, output)
        store(jacobian, b, weights.size - 1, load(blocks, b, ONE))
        store(jacobian, b, weights.size, load(outputs, b, hidden))


@kernel(forceinline=True)
def _at(values: np.ndarray, index: int) -> Any:
    return values[np.uint64(index)]  # unsigned, to spare the test for a negative index
