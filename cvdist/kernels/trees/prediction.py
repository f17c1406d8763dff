"""The sums of many trees' leaves, for `BLOCK` rows at a time.

No row walks down a tree. Each starts at leaf 0, and every split in turn moves those of its rows that are
above its threshold to its middle leaf. That takes a few vector instructions for the block, and no branch.
"""

from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cvdist.kernels.intrinsics import BaseContext, Intrinsic, Signature, TypingContext, Values, spread
from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import Pointer
from cvdist.kernels.learners.vectors import WIDTH, after, inlined, vectors
from cvdist.kernels.simd import Vector, splat_for
from cvdist.kernels.trees.machine import pointers, vector_at
from cvdist.kernels.trees.records import Trees

BLOCK = 64

_WORTH_SKIPPING = 12  # leaves under a split, from which it pays to ask whether any row has come there
_LEAVES = Vector(BLOCK // 2)  # whose bits are an int32 for each row
_INTS = ir.VectorType(ir.IntType(32), BLOCK)
_all_at = splat_for(_LEAVES)


class Ensembles(NamedTuple):
    """Fit f has the trees from starts[f] on, stage after stage."""

    starts: np.ndarray
    baselines: np.ndarray  # (fit, output): what the leaves are added to
    stages: np.ndarray  # in ascending order: after how many stages the sums are wanted
    trees_a_stage: int  # one, or one for each output


class Asked(NamedTuple):
    """The rows to predict, as a set for each fit or one for all. A row of −1 is predicted as row 0."""

    data: np.ndarray  # (replication, row, input and more)
    owners: np.ndarray
    rows: np.ndarray  # (set, position)
    p: int
    are_finite: np.ndarray  # by set. The kernel clears it where an input is not.


@intrinsic
def _moved(
    typing: TypingContext,
    leaves: types.Type,
    inputs: types.Type,
    threshold: types.Type,
    low: types.Type,
    middle: types.Type,
) -> Intrinsic:
    """Move to `middle` the rows that are at `low` and whose input is above the threshold."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        threshold, low, middle = (spread(builder, number, BLOCK) for number in values[2:])
        leaves = builder.bitcast(values[0], _INTS)
        is_above = builder.fcmp_ordered(
            ">", builder.load(vector_at(builder, values[1], BLOCK), align=4), threshold
        )
        moves = builder.and_(is_above, builder.icmp_signed("==", leaves, low))
        return builder.bitcast(builder.select(moves, middle, leaves), values[0].type)

    return _LEAVES(_LEAVES, inputs, inputs.dtype, types.int32, types.int32), emit


@intrinsic
def _any_at(typing: TypingContext, leaves: types.Type, leaf: types.Type) -> Intrinsic:
    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        is_there = builder.icmp_signed(
            "==", builder.bitcast(values[0], _INTS), spread(builder, values[1], BLOCK)
        )
        return builder.icmp_unsigned("!=", builder.bitcast(is_there, ir.IntType(BLOCK)), ir.IntType(BLOCK)(0))

    return types.boolean(_LEAVES, types.int32), emit


@intrinsic
def _store(typing: TypingContext, leaves: types.Type, width: types.Type, out: types.Type) -> Intrinsic:
    """Write down where each row's leaf begins among the values."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        places = builder.mul(builder.bitcast(values[0], _INTS), spread(builder, values[1], BLOCK))
        builder.store(places, vector_at(builder, values[2], BLOCK), align=4)

    return types.none(_LEAVES, types.int32, out), emit


@intrinsic
def _looked_up(typing: TypingContext, table: types.Type, places: types.Type) -> Intrinsic:
    """Return table[places[lane]] in each of WIDTH lanes, by single loads."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        found = ir.VectorType(ir.DoubleType(), WIDTH)(ir.Undefined)
        for lane in map(ir.IntType(32), range(WIDTH)):
            place = builder.zext(builder.load(builder.gep(values[1], [lane])), ir.IntType(64))
            found = builder.insert_element(found, builder.load(builder.gep(values[0], [place])), lane)
        return found

    return Vector(WIDTH)(table, places), emit


class Block(NamedTuple):
    """Room for one block of rows."""

    inputs: np.ndarray  # (input, row), in the precision that the trees were grown in
    leaves: np.ndarray
    sums: np.ndarray  # (output, row)


@kernel
def fill_sums(trees: Trees, ensembles: Ensembles, asked: Asked, block: Block, out: np.ndarray) -> None:
    """Fill `out`, by (fit, wanted stage, output, row)."""
    fits, wanted, outputs, size = out.shape
    room = pointers(block)
    is_shared = len(asked.owners) == 1
    for s in range(len(asked.owners)):
        for first in range(0, size, BLOCK):
            count = min(BLOCK, size - first)
            asked.are_finite[s] &= _load(asked, s, first, count, room.inputs)
            for fit in range(s, fits if is_shared else s + 1):
                for k in range(outputs):
                    for i in range(count):
                        room.sums[k * BLOCK + i] = ensembles.baselines[fit, k]
                tree = ensembles.starts[fit]
                for w in range(wanted):
                    while tree < ensembles.starts[fit] + ensembles.stages[w] * ensembles.trees_a_stage:
                        for k in range(ensembles.trees_a_stage):
                            _add_tree(pointers(trees), tree + k, room, count, after(room.sums, k * BLOCK))
                        tree += ensembles.trees_a_stage
                    for k in range(outputs):
                        for i in range(count):
                            out[fit, w, k, first + i] = room.sums[k * BLOCK + i]


@inlined
def _load(asked: Asked, s: int, first: int, count: int, inputs: Pointer) -> bool:
    """Copy a block's inputs, and tell whether all are finite."""
    is_finite = True
    for i in range(count):
        row = max(asked.rows[s, first + i], 0)
        source = after(
            pointers(asked).data, (asked.owners[s] * asked.data.shape[1] + row) * asked.data.shape[2]
        )
        for j in range(asked.p):
            inputs[j * BLOCK + i] = source[j]
            is_finite &= abs(inputs[j * BLOCK + i]) < np.inf
    return is_finite


@inlined
def _add_tree(trees: Trees, tree: int, block: Block, count: int, sums: Pointer) -> None:
    first = trees.firsts[tree]
    leaves = _all_at(0.0)
    split = first
    while split < trees.firsts[tree + 1] - 1:
        low = trees.low[split]
        under = trees.high[split] - low
        if under >= _WORTH_SKIPPING and not _any_at(leaves, low):
            split += under - 1
        else:
            inputs = after(block.inputs, trees.inputs[split] * BLOCK)
            leaves = _moved(leaves, inputs, trees.thresholds[split], low, trees.middle[split])
            split += 1
    _store(leaves, trees.width, block.leaves)
    for k in range(trees.width):
        values = after(trees.values, first * trees.width + k)
        for i in range(0, count, WIDTH):
            some = vectors(after(sums, k * BLOCK + i))
            some[0] = some[0] + _looked_up(values, after(block.leaves, i))
