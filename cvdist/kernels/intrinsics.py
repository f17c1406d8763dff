"""The types of numba's intrinsics, which are kernel functions written as LLVM instructions.

While a kernel is compiled, numba calls an intrinsic with the types of its arguments. The intrinsic answers
with its signature, and with a function that emits its instructions from the arguments' LLVM values.
"""

from collections.abc import Callable, Sequence

from llvmlite import ir
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature

__all__ = ["BaseContext", "Emitter", "Intrinsic", "Signature", "TypingContext", "Values"]

Values = Sequence[ir.Value]
Emitter = Callable[[BaseContext, ir.IRBuilder, Signature, Values], ir.Value]
Intrinsic = tuple[Signature, Emitter]
