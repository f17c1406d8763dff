"""The mean of the logistic function of a normal variable."""

import math

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import pointer
from cvdist.kernels.learners.vectors import WIDTH, blocks, exp, if_below, splat, vectors, zeros
from cvdist.kernels.simd import magnitude

_STEP = 0.7  # in the normal's units and in the log odds, which leaves an error of about 10⁻¹⁰
_REACH = 6.4  # standard deviations


def mean_logistic(means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Return E expit(mean + deviation·ε) by the trapezoid rule. A fit has many means, and one deviation."""
    fits, nodes = means.shape
    values = zeros(fits, blocks(nodes)).reshape(fits, -1)
    values[:, :nodes] = means
    _replace_by_means(values, np.require(deviations, float, ["C", "W"]))
    return values[:, :nodes]


@kernel
def _replace_by_means(values: np.ndarray, deviations: np.ndarray) -> None:
    count = values.shape[1] // WIDTH
    lanes = vectors(pointer(values))
    for fit in range(len(values)):
        step = _STEP / max(deviations[fit], 1.0)
        reach = int(_REACH / step + 0.5)
        density = np.empty(2 * reach + 1)
        for k in range(len(density)):
            density[k] = math.exp(-0.5 * ((k - reach) * step) ** 2) * step / math.sqrt(2 * math.pi)
        for i in range(fit * count, (fit + 1) * count):
            mean = splat(0.0)
            for k in range(len(density)):
                eta = lanes[i] + (k - reach) * step * deviations[fit]
                odds = exp(-magnitude(eta))
                mean = mean + density[k] * if_below(0.0, eta, 1.0, odds) / (1.0 + odds)
            lanes[i] = mean
