"""The ridge kernels' vectors: one value for each of LANES replications, and matrices of them.

No index is checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from cvdist.kernels.intrinsics import BaseContext, Emitter, Intrinsic, Signature, TypingContext, Values
from cvdist.kernels.jit import kernel
from cvdist.kernels.simd import Vector, splat_for

LANES = 16

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_WORD = ir.IntType(64)

# For kernels that only kernels call. They allocate nothing, so they need no reference counts.
inner = kernel(no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)

Pointer = Any  # to the first number of an array. It is indexed as if the array were flat.
Lanes = Any  # a value
Row = Any  # row[j] is a value
Matrix = Any  # matrix[i] is a row


def aligned_zeros(*shape: int, lanes: int = LANES) -> np.ndarray:
    """Memory for `matrix`: zeros of shape (*shape, lanes), on the boundary that vector loads need."""
    size = math.prod(shape) * lanes
    memory = np.zeros(size + lanes)
    start = -memory.ctypes.data // 8 % lanes
    return memory[start : start + size].reshape(*shape, lanes)


class _MatrixType(types.Type):
    def __init__(self, vector: Vector) -> None:
        self.row = types.CPointer(vector)
        super().__init__(f"MatrixOf{vector}")


_LANES = Vector(LANES)

splat = splat_for(_LANES)


@register_model(_MatrixType)
class _MatrixModel(models.StructModel):
    def __init__(self, manager: Any, numba_type: _MatrixType) -> None:
        super().__init__(manager, numba_type, [("first", numba_type.row), ("stride", types.int64)])


def _emitting(emit: Callable[..., ir.Value]) -> Emitter:
    return lambda context, builder, signature, arguments: emit(builder, *arguments)


def _vector(builder: ir.IRBuilder, values: list[ir.Value]) -> ir.Value:
    vector = ir.Constant(_VECTOR, None)
    for lane, value in enumerate(values):
        vector = builder.insert_element(vector, value, _WORD(lane))
    return vector


def matrix_for(vector: Vector) -> Any:
    """The kernels' function that sees memory as a matrix of such vectors."""
    kind = _MatrixType(vector)

    @intrinsic
    def matrix(typing: TypingContext, array: types.Type, index: types.Type) -> Intrinsic:
        """array[index], where `array` is `aligned_zeros(matrices, rows, columns)`. It keeps no reference."""

        def emit(
            context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
        ) -> ir.Value:
            source = context.make_array(array)(context, builder, arguments[0])
            _, rows, columns, _ = cgutils.unpack_tuple(builder, source.shape)
            skipped = builder.mul(arguments[1], builder.mul(rows, columns))
            first = builder.gep(builder.bitcast(source.data, context.get_value_type(kind.row)), [skipped])
            return cgutils.make_anonymous_struct(builder, [first, columns])

        return kind(array, types.int64), emit

    return matrix


matrix = matrix_for(_LANES)


@intrinsic
def below(typing: TypingContext, whole: types.Type, row: types.Type) -> Intrinsic:
    """whole[row:], of a matrix."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        return builder.insert_value(arguments[0], _row(context, builder, signature, arguments), 0)

    return whole(whole, types.int64), emit


@intrinsic
def pointer(typing: TypingContext, array: types.Type) -> Intrinsic:
    """A contiguous array's first element. It is one word to pass, where the array is seven or more."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        return context.make_array(array)(context, builder, arguments[0]).data

    return types.CPointer(array.dtype)(array), emit


@intrinsic
def gather(typing: TypingContext, addresses: types.Type, first: types.Type, offset: types.Type) -> Intrinsic:
    """Load, for each lane, the float64 that is `offset` bytes after `addresses[first + lane]`."""

    def emit(builder: ir.IRBuilder, addresses: ir.Value, first: ir.Value, offset: ir.Value) -> ir.Value:
        addresses = builder.gep(addresses, [first])
        starts = [builder.load(builder.gep(addresses, [_WORD(lane)])) for lane in range(LANES)]
        places = [builder.inttoptr(builder.add(s, offset), ir.DoubleType().as_pointer()) for s in starts]
        return _vector(builder, [builder.load(place, align=1) for place in places])

    return _LANES(addresses, types.int64, types.int64), _emitting(emit)


@intrinsic
def not_below(typing: TypingContext, value: types.Type, limit: types.Type) -> Intrinsic:
    """A bit for each lane in which `value` is NaN or at least `limit`."""

    def emit(builder: ir.IRBuilder, value: ir.Value, limit: ir.Value) -> ir.Value:
        mask = builder.fcmp_unordered(">=", value, limit)
        return builder.zext(builder.bitcast(mask, ir.IntType(LANES)), _WORD)

    return types.int64(_LANES, _LANES), _emitting(emit)


@intrinsic
def unless(typing: TypingContext, bits: types.Type, value: types.Type) -> Intrinsic:
    """Return `value`, with 0 in each lane whose bit is set."""

    def emit(builder: ir.IRBuilder, bits: ir.Value, value: ir.Value) -> ir.Value:
        mask = builder.bitcast(builder.trunc(bits, ir.IntType(LANES)), ir.VectorType(ir.IntType(1), LANES))
        return builder.select(mask, ir.Constant(_VECTOR, None), value)

    return _LANES(types.int64, _LANES), _emitting(emit)


@infer_global(operator.getitem)
class _RowTyping(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        kind = arguments[0]
        return kind.row(kind, types.int64) if isinstance(kind, _MatrixType) else None


@lower_builtin(operator.getitem, _MatrixType, types.int64)
def _row(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
    first, stride = (builder.extract_value(arguments[0], field) for field in (0, 1))
    return builder.gep(first, [builder.mul(arguments[1], stride)])
