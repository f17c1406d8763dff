"""What numba's intrinsics share. They are kernel functions written as LLVM instructions.

While a kernel is compiled, numba calls an intrinsic with the types of its arguments. The intrinsic answers
with its signature, and with a function that emits its instructions from the arguments' LLVM values.
"""

from collections.abc import Callable, Iterable, Sequence

from llvmlite import ir
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature

__all__ = [
    "BaseContext",
    "Emitter",
    "Intrinsic",
    "Signature",
    "TypingContext",
    "Values",
    "shuffled",
    "spread",
]

Values = Sequence[ir.Value]
Emitter = Callable[[BaseContext, ir.IRBuilder, Signature, Values], ir.Value]
Intrinsic = tuple[Signature, Emitter]


def shuffled(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, lanes: Iterable[int]) -> ir.Value:
    """Emit the vector of some lanes of two vectors, which are numbered as if joined."""
    lanes = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def spread(builder: ir.IRBuilder, number: ir.Value, width: int) -> ir.Value:
    """Emit a vector with one number in every lane."""
    empty = ir.VectorType(number.type, width)(ir.Undefined)
    first = builder.insert_element(empty, number, ir.IntType(32)(0))
    return shuffled(builder, first, first, [0] * width)
