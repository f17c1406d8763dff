"""The network's vectors: eight rows of one data set side by side, and the memory that holds them."""

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cvdist.kernels.intrinsics import BaseContext, Intrinsic, Signature, TypingContext, Values
from cvdist.kernels.jit import kernel
from cvdist.kernels.simd import Vector, splat_for

WIDTH = 8

_VECTOR = Vector(WIDTH)
_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_BLOCKS = types.Array(types.float64, 3, "C")

splat = splat_for(_VECTOR)


def _address(context: BaseContext, builder: ir.IRBuilder, values: Values) -> ir.Value:
    array = context.make_array(_BLOCKS)(context, builder, values[0])
    columns = cgutils.unpack_tuple(builder, array.shape)[1]
    offset = builder.add(builder.mul(values[1], columns), values[2])
    return builder.gep(builder.bitcast(array.data, _DOUBLES.as_pointer()), [offset])


@intrinsic
def load(typing: TypingContext, blocks: types.Type, i: types.Type, j: types.Type) -> Intrinsic:
    """Load the vector `blocks[i, j]`, from an array of shape (…, …, WIDTH)."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values
    ) -> ir.Value:
        return builder.load(_address(context, builder, values), align=8)

    return _VECTOR(_BLOCKS, types.intp, types.intp), generate


@intrinsic
def store(
    typing: TypingContext, blocks: types.Type, i: types.Type, j: types.Type, vector: types.Type
) -> Intrinsic:
    """Store a vector as `blocks[i, j]`."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values
    ) -> ir.Value:
        builder.store(values[3], _address(context, builder, values), align=8)

    return types.none(_BLOCKS, types.intp, types.intp, _VECTOR), generate


@kernel
def zeros(rows: int, columns: int) -> np.ndarray:
    """Zeros of shape (rows, columns, WIDTH), placed so that no vector straddles two cache lines."""
    size = rows * columns * WIDTH
    spare = np.zeros(size + WIDTH)
    first = -(np.int64(spare.ctypes.data) // 8) % WIDTH
    return spare[first : first + size].reshape((rows, columns, WIDTH))
