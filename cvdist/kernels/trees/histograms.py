"""A node's sums in each bin of each input, and the best cut between bins.

A histogram is by (group of WIDTH inputs, bin, input of the group, `SUMS`). So a row is added with one
instruction for each input, and WIDTH inputs are searched side by side.
"""

from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cvdist.kernels.intrinsics import BaseContext, Intrinsic, Signature, TypingContext, Values, shuffled
from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import Lanes, Pointer, inner
from cvdist.kernels.learners.vectors import WIDTH, after, if_below, inlined, splat, vectors
from cvdist.kernels.simd import Vector
from cvdist.kernels.trees.machine import all_below, vector_at
from cvdist.kernels.trees.records import Node

SUMS = 4  # of gradients, of curvatures and of ones, and a spare that fills the vector
BIN = WIDTH * SUMS  # the numbers in one bin of a group
LEAST_CURVATURE = 1e-3  # in a child

_VECTOR = Vector(WIDTH)


class Derivatives(NamedTuple):
    """Of the loss, by row. They are rounded to float32 as they are added up."""

    gradients: Pointer
    curvatures: Pointer
    are_alternated: bool  # whether odd rows are added up apart from even ones


class Binned(NamedTuple):
    """One training set in bins. A value is in the first bin whose edge is not below it."""

    size: int
    groups: int
    bins: int  # that each input has room for
    is_one_to_one: bool  # whether every row has a bin of its own, in every input
    codes: np.ndarray  # uint8 (group, row, input of the group)
    edges: np.ndarray  # (input, bin)


@kernel
def fill_bins(
    columns: np.ndarray, orders: np.ndarray, quantiles: np.ndarray, binned: Binned
) -> tuple[int, int]:
    """Bin `columns` (input, row), whose rows are ranked in `orders`. Return the fewest and most bins of one.

    Edges lie halfway between distinct values. Where those are too many, each lies halfway between the
    values of the two ranks in a row of `quantiles`.
    """
    fewest = binned.bins
    most = 1
    for j in range(len(columns)):
        column = columns[j]
        order = orders[j]
        edges = binned.edges[j]
        count = 0
        for rank in range(1, binned.size):
            if column[order[rank - 1]] != column[order[rank]]:
                edges[min(count, binned.bins - 1)] = (column[order[rank - 1]] + column[order[rank]]) / 2
                count += 1
        if count >= binned.bins:
            count = 0
            for q in range(len(quantiles)):
                upper = column[order[quantiles[q, 1]]]
                edges[count] = upper - (upper - column[order[quantiles[q, 0]]]) * 0.5
                count += count == 0 or edges[count] != edges[count - 1]
        code = 0
        for row in order:
            while code < count and edges[code] < column[row]:
                code += 1
            binned.codes[j // WIDTH, row, j % WIDTH] = code
        most = max(most, count + 1)
        fewest = min(fewest, count + 1)
    return fewest, most


@intrinsic
def _add_row(
    typing: TypingContext, sums: types.Type, gradient: types.Type, curvature: types.Type, count: types.Type
) -> Intrinsic:
    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        terms = ir.VectorType(ir.DoubleType(), SUMS)(None)
        for place in range(3):
            terms = builder.insert_element(terms, values[1 + place], ir.IntType(32)(place))
        address = vector_at(builder, values[0], SUMS)
        builder.store(builder.fadd(builder.load(address), terms), address)

    return types.none(sums, types.float64, types.float64, types.float64), emit


@intrinsic
def _sums_in(typing: TypingContext, one_bin: types.Type) -> Intrinsic:
    """Return a bin's gradients, curvatures and counts, each with a lane for each input of the group."""
    result = types.UniTuple(_VECTOR, 3)

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        whole = builder.load(vector_at(builder, values[0], BIN), align=8 * WIDTH)
        sums = [shuffled(builder, whole, whole, range(place, BIN, SUMS)) for place in range(3)]
        return context.make_tuple(builder, result, sums)

    return result(one_bin), emit


@inner
def add_exactly(terms: Pointer, count: int) -> bool:
    """Tell whether any sum of these terms as float32 fits in float64, so that its order does not matter."""
    total = 0.0
    least = np.inf
    for i in range(count):
        total += abs(terms[i])
        least = min(least, abs(terms[i]))
    return total < 2.0**28 * least


@inner
def fill_histogram(
    binned: Binned,
    group: int,
    rows: Pointer,
    count: int,
    derivatives: Derivatives,
    sums: Pointer,
    spare: Pointer,
) -> None:
    """Give a group the sums of some rows. Alternation leaves the last count % 4 rows with the even ones."""
    alternated = count // 4 * 4 if derivatives.are_alternated else 0
    for i in range(binned.bins * BIN):
        sums[i] = 0.0
    add_rows(binned, group, rows, alternated, 2, derivatives, 1.0, sums)
    add_rows(binned, group, after(rows, alternated), count - alternated, 1, derivatives, 1.0, sums)
    if alternated:
        for i in range(binned.bins * BIN):
            spare[i] = 0.0
        add_rows(binned, group, after(rows, 1), alternated - 1, 2, derivatives, 1.0, spare)
        for i in range(binned.bins * BIN):
            sums[i] += spare[i]


@inner
def add_rows(
    binned: Binned,
    group: int,
    rows: Pointer,
    end: int,
    step: int,
    derivatives: Derivatives,
    sign: float,
    sums: Pointer,
) -> None:
    """Add rows[:end:step] in order to a group's sums, or take them away."""
    for i in range(0, end, step):
        codes = after(binned.codes, (group * binned.size + rows[i]) * WIDTH)
        gradient = sign * np.float32(derivatives.gradients[rows[i]])
        curvature = sign * np.float32(derivatives.curvatures[rows[i]])
        for lane in range(WIDTH):
            _add_row(after(sums, codes[lane] * BIN + lane * SUMS), gradient, curvature, sign)


@inlined
def newton_step(gradient: Lanes, curvature: Lanes, penalty: float) -> Lanes:
    return -gradient / (curvature + penalty + 1e-15)


@inner
def cut_histogram(
    binned: Binned, group: int, sums: Pointer, node: Node, min_leaf: int, penalty: float, found: Pointer
) -> None:
    """Give a node the first best cut of a group, if that beats its own. `found` is room for four vectors."""
    loss = node.gradient * node.step
    most_left = node.end - node.start - min_leaf
    gradient = curvature = count = splat(0.0)
    best_gain = best_bin = best_gradient = best_curvature = splat(0.0)
    for code in range(binned.bins - 1 if most_left >= min_leaf else 0):
        gradients, curvatures, counts = _sums_in(after(sums, code * BIN))
        gradient = gradient + gradients
        curvature = curvature + curvatures
        count = count + counts
        if all_below(count, min_leaf):
            continue
        if all_below(-count, -most_left):
            break
        other_gradient = node.gradient - gradient
        other_curvature = node.curvature - curvature
        gain = loss - gradient * newton_step(gradient, curvature, penalty)
        gain = gain - other_gradient * newton_step(other_gradient, other_curvature, penalty)
        gain = if_below(count, min_leaf, 0.0, if_below(most_left, count, 0.0, gain))
        gain = if_below(
            curvature, LEAST_CURVATURE, 0.0, if_below(other_curvature, LEAST_CURVATURE, 0.0, gain)
        )
        best_bin = if_below(best_gain, gain, code, best_bin)
        best_gradient = if_below(best_gain, gain, gradient, best_gradient)
        best_curvature = if_below(best_gain, gain, curvature, best_curvature)
        best_gain = if_below(best_gain, gain, gain, best_gain)
    vectors(found)[0] = best_gain
    vectors(found)[1] = best_bin
    vectors(found)[2] = best_gradient
    vectors(found)[3] = best_curvature
    for lane in range(WIDTH):
        if found[lane] > node.gain:
            node.gain = found[lane]
            node.input = group * WIDTH + lane
            node.last_bin = found[WIDTH + lane]
            node.left_gradient = found[2 * WIDTH + lane]
            node.left_curvature = found[3 * WIDTH + lane]
