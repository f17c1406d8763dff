"""The normal equations of a network's fit. At some 20 weights, a call to BLAS costs more than its work."""

from typing import Any

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.network.vectors import WIDTH, load, splat, store
from cvdist.kernels.simd import fma, total

TILE = 4  # a tile's 16 sums stay in registers, and each load serves four of them


@kernel
def add_gram(blocks: np.ndarray, gram: np.ndarray) -> None:
    """Add A′A to the upper triangle of `gram`. A comes in blocks, with a multiple of TILE columns."""
    zero = splat(0.0)
    for i in range(0, blocks.shape[1], TILE):
        for j in range(i, blocks.shape[1], TILE):
            first = second = third = fourth = (zero, zero, zero, zero)
            for b in range(len(blocks)):
                right = (
                    load(blocks, b, j),
                    load(blocks, b, j + 1),
                    load(blocks, b, j + 2),
                    load(blocks, b, j + 3),
                )
                first = _add_products(first, load(blocks, b, i), right)
                second = _add_products(second, load(blocks, b, i + 1), right)
                third = _add_products(third, load(blocks, b, i + 2), right)
                fourth = _add_products(fourth, load(blocks, b, i + 3), right)
            _add_totals(gram, i, j, first)
            _add_totals(gram, i + 1, j, second)
            _add_totals(gram, i + 2, j, third)
            _add_totals(gram, i + 3, j, fourth)


@kernel(forceinline=True)
def _add_products(sums: Any, left: Any, right: Any) -> Any:
    (a, b, c, d) = sums
    (e, f, g, h) = right
    return fma(left, e, a), fma(left, f, b), fma(left, g, c), fma(left, h, d)


@kernel(forceinline=True)
def _add_totals(gram: np.ndarray, i: int, j: int, sums: Any) -> None:
    for k in range(TILE):
        gram[np.uint64(i), np.uint64(j + k)] += total(sums[k])


@kernel
def solve_damped(
    normal: np.ndarray, decay: float, damping: float, work: np.ndarray, step: np.ndarray
) -> float:
    """Solve (A + (decay + damping)·I) step = g by elimination, and return step′(g + damping·step).

    `normal` holds the upper triangle of A and then the column g, each row cut into vectors.
    """
    size = step.size
    vectors = work.shape[1]
    matrix = work.reshape((len(work), -1))
    for i in range(size):
        for v in range(vectors):
            store(work, i, v, load(normal, i, v))
        matrix[i, i] += decay + damping
    for k in range(size):
        scale = -1.0 / matrix[k, k]
        for v in range((k + 1) // WIDTH, vectors):
            pivots = load(work, k, v) * scale
            for i in range(k + 1, min((v + 1) * WIDTH, size)):
                store(work, i, v, fma(matrix[k, np.uint64(i)], pivots, load(work, i, v)))
    promised = 0.0
    for i in range(size - 1, -1, -1):
        row = np.uint64(i)
        rest = matrix[i, size]
        for j in range(size - 1, i, -1):
            rest -= matrix[row, np.uint64(j)] * step[np.uint64(j)]
        step[i] = rest * (1.0 / matrix[i, i])
        promised += step[i] * (normal[i, size // WIDTH, size % WIDTH] + damping * step[i])
    return promised
