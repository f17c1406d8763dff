"""Operations that numba lacks, written as LLVM instructions. No index is checked."""

from llvmlite import ir
from numba import types
from numba.core import cgutils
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
from cvdist.kernels.learners.vectors import WIDTH
from cvdist.kernels.simd import Vector

LONGEST_RANKED = 16

_VECTOR = Vector(WIDTH)
_INT = ir.IntType(32)
_WORD = ir.IntType(64)
_DOUBLE = ir.DoubleType()
_DOUBLES = ir.VectorType(_DOUBLE, WIDTH)
_SINGLES = ir.VectorType(ir.FloatType(), WIDTH)


@intrinsic
def pointers(typing: TypingContext, record: types.Type) -> Intrinsic:
    """Return a named tuple with a pointer in place of each array, which is far cheaper to pass and index."""
    kinds = [types.CPointer(kind.dtype) if isinstance(kind, types.Array) else kind for kind in record]
    result = types.BaseTuple.from_types(kinds, record.instance_class)

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        fields = [
            context.make_array(kind)(context, builder, field).data if isinstance(kind, types.Array) else field
            for kind, field in zip(record, cgutils.unpack_tuple(builder, values[0]), strict=True)
        ]
        return context.make_tuple(builder, result, fields)

    return result(record), emit


@intrinsic
def pick(typing: TypingContext, condition: types.Type, then: types.Type, otherwise: types.Type) -> Intrinsic:
    """Choose between two integers without a branch, where the CPU could not foresee the choice."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        chosen = builder.select(*values)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), emit


@intrinsic
def fetched(typing: TypingContext, pointer: types.Type, index: types.Type) -> Intrinsic:
    """Return pointer[index] for `pick`. With plain loads, LLVM would pick an address and load too late."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        address = builder.gep(values[0], [values[1]])
        return builder.load_atomic(address, "monotonic", align=pointer.dtype.bitwidth // 8)

    return pointer.dtype(pointer, types.int64), emit


@intrinsic
def record_at(typing: TypingContext, records: types.Type, index: types.Type) -> Intrinsic:
    """Return records[index], whose fields can then be read and set."""
    return records.dtype(records, types.int64), lambda context, builder, _, at: builder.gep(at[0], [at[1]])


@intrinsic
def count_bits(typing: TypingContext, word: types.Type) -> Intrinsic:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(values[0])


@intrinsic
def taken_bits(typing: TypingContext, flags: types.Type) -> Intrinsic:
    """Return 64 bytes as the bits of a word, and clear them."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        address = vector_at(builder, values[0], 64)
        cleared = address.type.pointee(None)
        are_set = builder.icmp_unsigned("!=", builder.load(address, align=1), cleared)
        builder.store(cleared, address, align=1)
        return builder.bitcast(are_set, _WORD)

    return types.int64(flags), emit


@intrinsic
def single_below(typing: TypingContext, number: types.Type) -> Intrinsic:
    """Return the greatest float32 that is not above a number. Every float32 compares alike with the two."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        nearest = builder.fptrunc(values[0], ir.FloatType())
        bits = builder.bitcast(nearest, _INT)
        down = builder.select(builder.icmp_signed("<", bits, _INT(0)), _INT(1), _INT(-1))
        is_above = builder.fcmp_ordered(">", builder.fpext(nearest, _DOUBLE), values[0])
        return builder.bitcast(builder.add(bits, builder.select(is_above, down, _INT(0))), ir.FloatType())

    return types.float32(types.float64), emit


def vector_at(builder: ir.IRBuilder, address: ir.Value, width: int) -> ir.Value:
    """Emit the address of a number as that of a vector of such numbers."""
    return builder.bitcast(address, ir.VectorType(address.type.pointee, width).as_pointer())


@intrinsic
def side_by_side(typing: TypingContext, base: types.Type, offsets: types.Type) -> Intrinsic:
    """Return a pointer for each lane: base[offsets[lane]:]."""
    result = types.UniTuple(base, WIDTH)

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        steps = [builder.load(builder.gep(values[1], [_WORD(lane)])) for lane in range(WIDTH)]
        return context.make_tuple(builder, result, [builder.gep(values[0], [step]) for step in steps])

    return result(base, offsets), emit


def _rows_at(builder: ir.IRBuilder, lists: ir.Value, position: ir.Value) -> list[ir.Value]:
    places = [builder.gep(each, [position]) for each in cgutils.unpack_tuple(builder, lists)]
    return [builder.zext(builder.load(place), _WORD) for place in places]


@intrinsic
def pairs_at(typing: TypingContext, pairs: types.Type, lists: types.Type, position: types.Type) -> Intrinsic:
    """Return two vectors: pairs[row, 0] and pairs[row, 1], for each lane's row lists[lane][position]."""
    result = types.UniTuple(_VECTOR, 2)

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        table = vector_at(builder, values[0], 2)
        parts = [builder.load(builder.gep(table, [row]), align=8) for row in _rows_at(builder, *values[1:])]
        while len(parts) > 2:
            both = range(2 * parts[0].type.count)
            parts = [shuffled(builder, parts[k], parts[k + 1], both) for k in range(0, len(parts), 2)]
        columns = [shuffled(builder, parts[0], parts[1], range(column, 2 * WIDTH, 2)) for column in (0, 1)]
        return context.make_tuple(builder, result, columns)

    return result(pairs, lists, types.int64), emit


@intrinsic
def inputs_at(
    typing: TypingContext, columns: types.Type, lists: types.Type, position: types.Type
) -> Intrinsic:
    """Return the float32 columns[lane][row], for each lane's row lists[lane][position]."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        found = _SINGLES(ir.Undefined)
        starts = cgutils.unpack_tuple(builder, values[0])
        for lane, row in enumerate(_rows_at(builder, *values[1:])):
            found = builder.insert_element(found, builder.load(builder.gep(starts[lane], [row])), _INT(lane))
        return builder.fpext(found, _DOUBLES)

    return _VECTOR(columns, lists, types.int64), emit


@intrinsic
def as_single(typing: TypingContext, vector: types.Type) -> Intrinsic:
    """Round each lane to float32."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        return builder.fpext(builder.fptrunc(values[0], _SINGLES), _DOUBLES)

    return _VECTOR(_VECTOR), emit


@intrinsic
def if_equal(typing: TypingContext, vector: types.Type, number: types.Type, then: types.Type) -> Intrinsic:
    """Give `then` in each lane where the vector has that number, and 0 in the others."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        is_equal = builder.fcmp_ordered("==", values[0], spread(builder, values[1], WIDTH))
        return builder.select(is_equal, values[2], _DOUBLES(None))

    return _VECTOR(_VECTOR, types.float64, _VECTOR), emit


@intrinsic
def all_below(typing: TypingContext, vector: types.Type, number: types.Type) -> Intrinsic:
    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        is_below = builder.fcmp_ordered("<", values[0], spread(builder, values[1], WIDTH))
        return builder.icmp_unsigned(
            "==", builder.bitcast(is_below, ir.IntType(WIDTH)), ir.IntType(WIDTH)(-1)
        )

    return types.boolean(_VECTOR, types.float64), emit


@intrinsic
def ordered_bits(typing: TypingContext, number: types.Type) -> Intrinsic:
    """Return an integer that orders float32 numbers as their values do. Both zeros give 0."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        bits = builder.bitcast(values[0], _INT)
        size = builder.and_(bits, _INT(0x7FFFFFFF))
        is_negative = builder.icmp_signed("<", bits, _INT(0))
        return builder.sext(builder.select(is_negative, builder.neg(size), size), _WORD)

    return types.int64(types.float32), emit


@intrinsic
def count_below(typing: TypingContext, keys: types.Type, key: types.Type, among: types.Type) -> Intrinsic:
    """Count the keys[k] that are below `key`, among the k < LONGEST_RANKED whose bit is set in `among`."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        loaded = builder.load(vector_at(builder, values[0], LONGEST_RANKED), align=8)
        is_below = builder.icmp_signed("<", loaded, spread(builder, values[1], LONGEST_RANKED))
        bits = builder.zext(builder.bitcast(is_below, ir.IntType(LONGEST_RANKED)), _WORD)
        return builder.ctpop(builder.and_(bits, values[2]))

    return types.int64(keys, types.int64, types.int64), emit
