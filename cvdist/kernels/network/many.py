"""Many networks at once. Set s is rows[s], up to its first −1, of the replication data[owners[s]]."""

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.network.fit import CHUNK, ONE, Y, forward, train
from cvdist.kernels.network.vectors import WIDTH, zeros


@kernel
def train_networks(
    data: np.ndarray,
    p: int,
    owners: np.ndarray,
    rows: np.ndarray,
    inputs: np.ndarray,
    hidden: int,
    starts: np.ndarray,
    decay: float,
    steps: int,
) -> np.ndarray:
    """Return weights by (set, candidate). Each starts from as much of its replication's start as it needs."""
    weights = np.zeros((len(owners), inputs.size, starts.shape[1]))
    for s in range(len(owners)):
        blocks = _blocks(data[owners[s]], p, rows[s], True)
        for c in range(inputs.size):
            size = hidden * (inputs[c] + 2) + 1
            trained = train(blocks, inputs[c], starts[owners[s], :size], decay, steps)
            for i in range(size):
                weights[s, c, i] = trained[i]
    return weights


@kernel
def predict_networks(
    data: np.ndarray,
    p: int,
    owners: np.ndarray,
    rows: np.ndarray,
    inputs: np.ndarray,
    hidden: int,
    weights: np.ndarray,
) -> np.ndarray:
    """Return predictions by (set, candidate, row). One set of rows may serve all the fits."""
    predictions = np.zeros((len(weights), inputs.size, rows.shape[1] + WIDTH))
    outputs = zeros(CHUNK, hidden + 1)
    blocks = _blocks(data[owners[0]], p, rows[0], False)
    for s in range(len(weights)):
        if 0 < s < len(owners):
            blocks = _blocks(data[owners[s]], p, rows[s], False)
        for c in range(inputs.size):
            own = weights[s, c, : hidden * (inputs[c] + 2) + 1]
            for first in range(0, len(blocks), CHUNK):
                chunk = blocks[first : first + CHUNK]
                forward(chunk, inputs[c], own, outputs)
                for block in range(len(chunk)):
                    for lane in range(WIDTH):
                        residual = outputs[block, hidden, lane]  # of a target of 0
                        predictions[s, c, np.uint64((first + block) * WIDTH + lane)] = -residual
    return predictions[:, :, : rows.shape[1]]


@kernel
def _blocks(data: np.ndarray, p: int, rows: np.ndarray, with_targets: bool) -> np.ndarray:
    """Pack one set's rows as the network's kernels take them."""
    count = 0
    while count < rows.size and rows[count] >= 0:
        count += 1
    blocks = zeros(-(-count // WIDTH), p + 2)
    for i in range(count):
        block = np.uint64(i // WIDTH)
        lane = np.uint64(i % WIDTH)
        row = np.uint64(rows[i])
        blocks[block, Y, lane] = data[row, p] if with_targets else 0.0
        blocks[block, ONE, lane] = 1.0
        for j in range(p):
            blocks[block, j + 2, lane] = data[row, j]
    return blocks
