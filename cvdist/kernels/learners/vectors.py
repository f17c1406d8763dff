"""The learners' vectors: eight fits, or eight rows, side by side. No index is checked."""

import math

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cvdist.kernels.intrinsics import (
    BaseContext,
    Intrinsic,
    Signature,
    TypingContext,
    Values,
    shuffled,
    spread,
)
from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import Lanes, Pointer, Row, aligned_zeros, inner, matrix_for
from cvdist.kernels.simd import Vector, clip, fma, low_bits_as_exponent, splat_for

WIDTH = 8

_VECTOR = Vector(WIDTH)
_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_WORD = ir.IntType(64)
_WORDS = ir.VectorType(_WORD, WIDTH)
_TAG = 0xFFFF
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it rounds to a whole k, and leaves k + 1023 in the lowest bits
_LN2 = math.log(2)
_EXP = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_ATANH = tuple(2 / k for k in range(19, 0, -2))

splat = splat_for(_VECTOR)
matrix = matrix_for(_VECTOR)
inlined = kernel(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)


def zeros(*shape: int) -> np.ndarray:
    return aligned_zeros(*shape, lanes=WIDTH)


def blocks(count: int) -> int:
    """How many vectors hold that many numbers."""
    return -(-count // WIDTH)


@intrinsic
def after(typing: TypingContext, pointer: types.Type, count: types.Type) -> Intrinsic:
    """pointer[count:]."""
    return pointer(pointer, types.int64), lambda context, builder, _, at: builder.gep(at[0], [at[1]])


@intrinsic
def numbers(typing: TypingContext, row: types.Type) -> Intrinsic:
    """The same memory, number by number: lane l of row[j] is at j·WIDTH + l."""
    double = ir.DoubleType().as_pointer()
    return types.CPointer(types.float64)(row), lambda context, builder, _, at: builder.bitcast(at[0], double)


@intrinsic
def vectors(typing: TypingContext, pointer: types.Type) -> Intrinsic:
    """The inverse of `numbers`, for memory from `zeros`."""
    row = _DOUBLES.as_pointer()
    return types.CPointer(_VECTOR)(pointer), lambda context, builder, _, at: builder.bitcast(at[0], row)


@intrinsic
def if_below(
    typing: TypingContext, a: types.Type, b: types.Type, then: types.Type, otherwise: types.Type
) -> Intrinsic:
    """Pick `then` in each lane where a < b. A NaN is below nothing. Any of the four may be a number."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        a, b, then, otherwise = (
            each if each.type == _DOUBLES else spread(builder, each, WIDTH) for each in values
        )
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _VECTOR(*(each if each == _VECTOR else types.float64 for each in (a, b, then, otherwise))), emit


@intrinsic
def _transpose(typing: TypingContext, data: types.Type, starts: types.Type, out: types.Type) -> Intrinsic:
    """Lane l of out[j] is data[starts[l] + j], for j < WIDTH."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        data, starts, out = values
        places = [builder.gep(data, [builder.load(builder.gep(starts, [_WORD(i)]))]) for i in range(WIDTH)]
        rows = [builder.load(builder.bitcast(place, _DOUBLES.as_pointer()), align=8) for place in places]
        for bit in (1, 2, 4):  # swap that bit of the row's number with that of the lane's
            low = [WIDTH + lane - bit if lane & bit else lane for lane in range(WIDTH)]
            high = [lane + bit for lane in low]
            rows = [
                shuffled(builder, rows[i & ~bit], rows[i | bit], high if i & bit else low)
                for i in range(WIDTH)
            ]
        for j, row in enumerate(rows):
            builder.store(row, builder.gep(out, [_WORD(j)]))

    return types.none(data, starts, out), emit


@inner
def load_rows(data: Pointer, starts: Pointer, count: int, out: Row) -> None:
    """Lane l of out[j] is data[starts[l] + j]. `count` is rounded up to a multiple of WIDTH."""
    for j in range(0, count, WIDTH):
        _transpose(after(data, j), starts, after(out, j))


@inner
def store_rows(row: Row, count: int, out: Pointer, step: int) -> None:
    """out[l·step + j] is lane l of row[j]."""
    source = numbers(row)
    for j in range(count):
        for lane in range(WIDTH):
            out[lane * step + j] = source[j * WIDTH + lane]


@intrinsic
def tagged(typing: TypingContext, vector: types.Type, tag: types.Type) -> Intrinsic:
    """Put `tag` in each lane's lowest 16 bits. That moves it by a part in 10¹¹, and lasts through a sort."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        kept = builder.and_(builder.bitcast(values[0], _WORDS), _WORDS([~_TAG] * WIDTH))
        tags = builder.bitcast(spread(builder, builder.bitcast(values[1], ir.DoubleType()), WIDTH), _WORDS)
        return builder.bitcast(builder.or_(kept, tags), _DOUBLES)

    return _VECTOR(_VECTOR, types.int64), emit


@intrinsic
def by_tag(typing: TypingContext, table: types.Type, row: types.Type) -> Intrinsic:
    """table[tag], for the tag in each lane of row[0]."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        words = builder.bitcast(values[1], _WORD.as_pointer())
        found = _DOUBLES(ir.Undefined)
        for lane in map(_WORD, range(WIDTH)):
            tag = builder.and_(builder.load(builder.gep(words, [lane])), _WORD(_TAG))
            found = builder.insert_element(found, builder.load(builder.gep(values[0], [tag])), lane)
        return found

    return _VECTOR(table, row), emit


@intrinsic
def _exponent(typing: TypingContext, vector: types.Type) -> Intrinsic:
    """⌊log₂ x⌋ of a positive x."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        biased = builder.lshr(builder.bitcast(values[0], _WORDS), _WORDS([52] * WIDTH))
        large = builder.bitcast(builder.or_(biased, _WORDS([0x433 << 52] * WIDTH)), _DOUBLES)
        return builder.fsub(large, _DOUBLES([2.0**52 + 1023] * WIDTH))

    return _VECTOR(_VECTOR), emit


@inlined
def exp(x: Lanes) -> Lanes:
    """Return eˣ for x ≤ 0.

    It is 2ᵏeʳ, with Taylor's series for |r| ≤ ½ ln 2. It stops at e⁻²⁰⁰, short of slow subnormals.
    """
    x = clip(x, -200.0, 0.0)
    rounded = fma(x, 1 / _LN2, _ROUNDER)
    r = fma(rounded - _ROUNDER, -_LN2, x)
    series = splat(0.0)
    for term in _EXP:
        series = fma(series, r, term)
    return series * low_bits_as_exponent(rounded)


@inlined
def log(x: Lanes) -> Lanes:
    """Return ln x. With x = 2ᵏm and m within √2 of 1, it is k ln 2 + 2 atanh((m − 1)/(m + 1))."""
    k = _exponent(x * math.sqrt(2))
    m = x * low_bits_as_exponent(_ROUNDER - k)
    t = (m - 1.0) / (m + 1.0)
    series = splat(0.0)
    for term in _ATANH:
        series = fma(series, t * t, term)
    return fma(k, _LN2, series * t)
