"""Eight float64 values that kernels treat as one, with `+ - * /` and the functions below.

Without fastmath, LLVM will not vectorize a sum, and with it the order of a sum is LLVM's to choose. Explicit
vectors fix that order, so a result depends on nothing but its inputs. LLVM maps them to any CPU's registers.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from cvdist.kernels.jit import kernel

WIDTH = 8

_DOUBLES, _INTEGERS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)
_LANE_NUMBERS = ir.VectorType(ir.IntType(32), WIDTH)
_BLOCKS = types.Array(types.float64, 3, "C")


class _NetworkVector(types.Type):
    pass


_VECTOR = _NetworkVector("NetworkVector")


@register_model(_NetworkVector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)


def _widened(builder: Any, value: Any) -> Any:
    if value.type == _DOUBLES:
        return value
    first = builder.insert_element(_DOUBLES(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _LANE_NUMBERS(None))


def _define(operation: Any, instruction: str) -> None:
    operands = [(_VECTOR, _VECTOR), (_VECTOR, types.float64), (types.float64, _VECTOR)]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*(_widened(builder, v) for v in values))

    type_callable(operation)(lambda context: lambda a, b: _VECTOR if (a, b) in operands else None)
    for pair in operands:
        lower_builtin(operation, *pair)(generate)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, values: Any) -> Any:
    array = context.make_array(_BLOCKS)(context, builder, values[0])
    columns = cgutils.unpack_tuple(builder, array.shape)[1]
    offset = builder.add(builder.mul(values[1], columns), values[2])
    return builder.gep(builder.bitcast(array.data, _DOUBLES.as_pointer()), [offset])


@intrinsic
def load(typing: Any, blocks: Any, i: Any, j: Any) -> Any:
    """`blocks[i, j]`, from an array of shape (…, …, WIDTH)."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, values), align=8)

    return _VECTOR(_BLOCKS, types.intp, types.intp), generate


@intrinsic
def store(typing: Any, blocks: Any, i: Any, j: Any, vector: Any) -> Any:
    """`blocks[i, j] = vector`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[3], _address(context, builder, values), align=8)

    return types.none(_BLOCKS, types.intp, types.intp, _VECTOR), generate


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """The number in every lane."""
    return _VECTOR(types.float64), lambda context, builder, signature, values: _widened(builder, values[0])


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, in one instruction where the CPU has it. Any of the three may be a number."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f64")
        return builder.call(function, [_widened(builder, value) for value in values])

    return _VECTOR(*(_VECTOR if each == _VECTOR else types.float64 for each in (a, b, c))), generate


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums, half = values[0], WIDTH // 2
        while half:
            lanes = ir.VectorType(ir.IntType(32), half)
            halves = (lanes(list(range(first, first + half))) for first in (0, half))
            sums, half = builder.fadd(*(builder.shuffle_vector(sums, sums, h) for h in halves)), half // 2
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float64(_VECTOR), generate


@intrinsic
def clip(typing: Any, vector: Any, low: Any, high: Any) -> Any:
    """As `np.clip`: NaN stays NaN."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x, least, most = (_widened(builder, value) for value in values)
        x = builder.select(builder.fcmp_ordered(">", least, x), least, x)
        return builder.select(builder.fcmp_ordered("<", most, x), most, x)

    return _VECTOR(_VECTOR, types.float64, types.float64), generate


@intrinsic
def low_bits_as_exponent(typing: Any, vector: Any) -> Any:
    """2^(b − 1023), where b is the lowest 12 bits of each lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shifted = builder.shl(builder.bitcast(values[0], _INTEGERS), _INTEGERS([52] * WIDTH))
        return builder.bitcast(shifted, _DOUBLES)

    return _VECTOR(_VECTOR), generate


@kernel
def zeros(rows: int, columns: int) -> np.ndarray:
    """Zeros of shape (rows, columns, WIDTH), placed so that no vector straddles two cache lines."""
    size = rows * columns * WIDTH
    spare = np.zeros(size + WIDTH)
    first = -(np.int64(spare.ctypes.data) // 8) % WIDTH
    return spare[first : first + size].reshape((rows, columns, WIDTH))
