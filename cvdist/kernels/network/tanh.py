"""A hyperbolic tangent of eight values at once. The C library's takes one, at many times the cost."""

import math
from typing import Any

from cvdist.kernels.jit import kernel
from cvdist.kernels.simd import clip, fma, low_bits_as_exponent

_HALF_LN2 = math.log(2) / 2
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it rounds to a whole k, and leaves k + 1023 in the lowest bits
_SATURATED = 20.0  # from here on, tanh rounds to 1


@kernel(forceinline=True)
def tanh(x: Any) -> Any:
    """Return the hyperbolic tangent.

    With x = k·ln2/2 + r and s = 2ᵏ, tanh x = ((s−1) + (s+1) tanh r) / ((s+1) + (s−1) tanh r).

    As |r| < 0.18, six terms of Lambert's continued fraction give tanh r = p/q to 10⁻¹⁸.
    """
    x = clip(x, -_SATURATED, _SATURATED)
    rounded = fma(x, 1 / _HALF_LN2, _ROUNDER)
    r = fma(rounded - _ROUNDER, -_HALF_LN2, x)
    square = r * r
    p = r * fma(fma(21.0, square, 1260.0), square, 10395.0)
    q = fma(fma(square + 210.0, square, 4725.0), square, 10395.0)
    s = low_bits_as_exponent(rounded)
    below = s - 1.0
    above = s + 1.0
    return fma(below, q, above * p) / fma(above, q, below * p)
