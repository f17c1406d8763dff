"""A number type for kernels: a few float64 in SIMD registers, with `+ - * /` and the functions below.

LLVM vectorizes a plain loop only when it can rule out aliasing, and a sum only under fastmath, which lets it
choose the order. With this type the code reads as scalar code, is always vectorized, and treats every lane
alike. Nothing is reordered, or fused except by `fma`. LLVM maps it to any CPU's registers.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from cvdist.kernels.intrinsics import (
    BaseContext,
    Emitter,
    Intrinsic,
    Signature,
    TypingContext,
    Values,
    spread,
)


class Vector(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector{width}")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.DoubleType(), kind.width))


def _lanewise(emit: Callable[..., ir.Value]) -> Emitter:
    """numba's code generator for `emit(builder, *vectors)`. A number among them is copied to every lane."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values
    ) -> ir.Value:
        kind = context.get_value_type(signature.return_type)
        vectors = [value if value.type == kind else spread(builder, value, kind.count) for value in values]
        return emit(builder, *vectors)

    return generate


def _signature(*operands: types.Type) -> Signature | None:
    vector = next(each for each in operands if isinstance(each, Vector))
    return vector(*(each if each == vector else types.float64 for each in operands))


def _llvm(name: str) -> Callable[..., ir.Value]:
    def emit(builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
        kind = ir.FunctionType(values[0].type, [value.type for value in values])
        symbol = f"llvm.{name}.v{values[0].type.count}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), values)

    return _lanewise(emit)


def _define(operation: Callable[..., object], emit: Callable[..., ir.Value]) -> None:
    """Teach numba an operator directly. `overload` would compile a function for each."""

    def result(a: types.Type, b: types.Type) -> types.Type | None:
        vectors = {a, b} - {types.float64}
        return vectors.pop() if len(vectors) == 1 and isinstance(next(iter(vectors)), Vector) else None

    type_callable(operation)(lambda context: result)
    for pair in set(itertools.product((Vector, types.float64), repeat=2)) - {(types.float64,) * 2}:
        lower_builtin(operation, *pair)(_lanewise(emit))


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
type_callable(operator.neg)(lambda context: lambda a: a if isinstance(a, Vector) else None)
lower_builtin(operator.neg, Vector)(_lanewise(ir.IRBuilder.fneg))


def splat_for(vector: Vector) -> Any:
    """The kernels' function that puts one number in every lane of such a vector."""

    @intrinsic
    def splat(typing: TypingContext, number: types.Type) -> Intrinsic:
        return vector(types.float64), _lanewise(lambda builder, value: value)

    return splat


@intrinsic
def fma(typing: TypingContext, a: types.Type, b: types.Type, c: types.Type) -> Intrinsic:
    """a·b + c, in one instruction where the CPU has it. Two of the three may be numbers."""
    return _signature(a, b, c), _llvm("fmuladd")


@intrinsic
def root(typing: TypingContext, vector: types.Type) -> Intrinsic:
    return _signature(vector), _llvm("sqrt")


@intrinsic
def magnitude(typing: TypingContext, vector: types.Type) -> Intrinsic:
    return _signature(vector), _llvm("fabs")


@intrinsic
def clip(typing: TypingContext, vector: types.Type, low: types.Type, high: types.Type) -> Intrinsic:
    """Limit each lane to a range. NaN stays NaN, as in `np.clip`."""

    def emit(builder: ir.IRBuilder, x: ir.Value, least: ir.Value, most: ir.Value) -> ir.Value:
        x = builder.select(builder.fcmp_ordered(">", least, x), least, x)
        return builder.select(builder.fcmp_ordered("<", most, x), most, x)

    return _signature(vector, low, high), _lanewise(emit)


@intrinsic
def low_bits_as_exponent(typing: TypingContext, vector: types.Type) -> Intrinsic:
    """2^(b − 1023), where b is the lowest 12 bits of each lane."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        words = ir.VectorType(ir.IntType(64), vector.width)
        return builder.bitcast(builder.shl(builder.bitcast(x, words), words([52] * vector.width)), x.type)

    return _signature(vector), _lanewise(emit)


@intrinsic
def total(typing: TypingContext, vector: types.Type) -> Intrinsic:
    """The sum of the lanes, by halves."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values
    ) -> ir.Value:
        sums = values[0]
        half = vector.width // 2
        while half:
            lanes = ir.VectorType(ir.IntType(32), half)
            halves = (lanes(list(range(first, first + half))) for first in (0, half))
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, h) for h in halves))
            half = half // 2
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float64(vector), generate
