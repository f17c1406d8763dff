"""A number type for kernels: one float64 for each of LANES replications, held in SIMD registers.

LLVM vectorizes a loop over replications only when it can rule out aliasing, and then adds a scalar
remainder that may round differently. With this type the code reads as scalar code, is always vectorized,
and treats every lane alike. Nothing is reordered or fused except by `fma`. No index is checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from cvdist.kernels.jit import kernel

LANES = 16

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_WORD = ir.IntType(64)

# For kernels that only kernels call. They allocate nothing, so they need no reference counts.
inner = kernel(no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)

Lanes = Any  # a value
Row = Any  # row[j] is a value
Matrix = Any  # matrix[i] is a row


def aligned_zeros(*shape: int) -> np.ndarray:
    """Memory for `matrix`: zeros of shape (*shape, LANES), on the boundary that vector loads need."""
    size = math.prod(shape) * LANES
    memory = np.zeros(size + LANES)
    start = -memory.ctypes.data // 8 % LANES
    return memory[start : start + size].reshape(*shape, LANES)


class _LanesType(types.Type):
    pass


class _MatrixType(types.Type):
    pass


_LANES, _MATRIX = _LanesType("Lanes"), _MatrixType("LanesMatrix")
_ROW = types.CPointer(_LANES)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


@register_model(_MatrixType)
class _MatrixModel(models.StructModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, [("first", _ROW), ("stride", types.int64)])


def _emitting(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, arguments: emit(builder, *arguments)


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, arguments)


def _vector(builder: Any, values: list[Any]) -> Any:
    vector = ir.Constant(_VECTOR, None)
    for lane, value in enumerate(values):
        vector = builder.insert_element(vector, value, _WORD(lane))
    return vector


@intrinsic
def matrix(typing: Any, array: Any, index: Any) -> Any:
    """array[index], where `array` is `aligned_zeros(matrices, rows, columns)`. It keeps no reference."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        _, rows, columns, _ = cgutils.unpack_tuple(builder, source.shape)
        skipped = builder.mul(arguments[1], builder.mul(rows, columns))
        first = builder.gep(builder.bitcast(source.data, _VECTOR.as_pointer()), [skipped])
        return cgutils.make_anonymous_struct(builder, [first, columns])

    return _MATRIX(array, types.int64), emit


@intrinsic
def pointer(typing: Any, array: Any) -> Any:
    """A contiguous array's first element. It is one word to pass, where the array is seven or more."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return types.CPointer(array.dtype)(array), emit


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _LANES(types.float64), _emitting(lambda builder, value: _vector(builder, [value] * LANES))


@intrinsic
def gather(typing: Any, addresses: Any, first: Any, offset: Any) -> Any:
    """For each lane, the float64 that is `offset` bytes after `addresses[first + lane]`."""

    def emit(builder: Any, addresses: Any, first: Any, offset: Any) -> Any:
        addresses = builder.gep(addresses, [first])
        starts = [builder.load(builder.gep(addresses, [_WORD(lane)])) for lane in range(LANES)]
        places = [builder.inttoptr(builder.add(s, offset), ir.DoubleType().as_pointer()) for s in starts]
        return _vector(builder, [builder.load(place, align=1) for place in places])

    return _LANES(addresses, types.int64, types.int64), _emitting(emit)


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, in one instruction where the CPU has it."""
    return _LANES(_LANES, _LANES, _LANES), _emitting(
        lambda builder, *values: _call(builder, "fmuladd", *values)
    )


@intrinsic
def root(typing: Any, value: Any) -> Any:
    return _LANES(_LANES), _emitting(lambda builder, value: _call(builder, "sqrt", value))


@intrinsic
def magnitude(typing: Any, value: Any) -> Any:
    return _LANES(_LANES), _emitting(lambda builder, value: _call(builder, "fabs", value))


@intrinsic
def not_below(typing: Any, value: Any, limit: Any) -> Any:
    """A bit for each lane in which `value` is NaN or at least `limit`."""

    def emit(builder: Any, value: Any, limit: Any) -> Any:
        mask = builder.fcmp_unordered(">=", value, limit)
        return builder.zext(builder.bitcast(mask, ir.IntType(LANES)), _WORD)

    return types.int64(_LANES, _LANES), _emitting(emit)


@intrinsic
def unless(typing: Any, bits: Any, value: Any) -> Any:
    """`value`, with 0 in each lane whose bit is set."""

    def emit(builder: Any, bits: Any, value: Any) -> Any:
        mask = builder.bitcast(builder.trunc(bits, ir.IntType(LANES)), ir.VectorType(ir.IntType(1), LANES))
        return builder.select(mask, ir.Constant(_VECTOR, None), value)

    return _LANES(types.int64, _LANES), _emitting(emit)


def _row(builder: Any, matrix: Any, i: Any) -> Any:
    first, stride = (builder.extract_value(matrix, field) for field in (0, 1))
    return builder.gep(first, [builder.mul(i, stride)])


def _define(operation: Any, signature: Any, emit: Callable[..., Any]) -> None:
    """Teach numba an operator directly. `overload` would compile a function for each."""
    infer_global(operation)(type("Operator", (ConcreteTemplate,), {"cases": [signature]}))
    lower_builtin(operation, *signature.args)(_emitting(emit))


_define(operator.getitem, _ROW(_MATRIX, types.int64), _row)
_define(operator.neg, _LANES(_LANES), ir.IRBuilder.fneg)
_define(operator.add, _LANES(_LANES, _LANES), ir.IRBuilder.fadd)
_define(operator.sub, _LANES(_LANES, _LANES), ir.IRBuilder.fsub)
_define(operator.mul, _LANES(_LANES, _LANES), ir.IRBuilder.fmul)
_define(operator.truediv, _LANES(_LANES, _LANES), ir.IRBuilder.fdiv)
