"""The logistic regression of the outcome on a fit's own log odds."""

import math

import numpy as np

from cvdist.kernels.jit import kernel

_MOST_STEPS = 200
_SMALL_STEP = 1e-6  # Newton's method squares it, so the last step leaves about 10⁻¹²
_LONGEST_STEP = 10.0


@kernel
def recalibrate(
    logits: np.ndarray, negative: np.ndarray, positive: np.ndarray, frees_slope: bool
) -> np.ndarray:
    """Fit a + b·logit to each set, and return b; or with b held at 1, a. It is NaN where none is finite.

    The arrays have the axes (set, row). A row counts as so much of each class. One line of those weights may
    serve many sets, in turn.
    """
    found = np.full(len(logits), np.nan)
    for s in range(len(logits)):
        line = s % len(negative)
        if _has_maximum(logits[s], negative[line], positive[line], frees_slope):
            found[s] = _fit(logits[s], negative[line], positive[line], frees_slope)
    return found


@kernel
def _has_maximum(x: np.ndarray, negative: np.ndarray, positive: np.ndarray, frees_slope: bool) -> bool:
    """Both classes must be there. For a slope they must overlap too."""
    lowest_negative = lowest_positive = np.inf
    highest_negative = highest_positive = -np.inf
    for i in range(len(x)):
        if negative[i] > 0:
            lowest_negative = min(lowest_negative, x[i])
            highest_negative = max(highest_negative, x[i])
        if positive[i] > 0:
            lowest_positive = min(lowest_positive, x[i])
            highest_positive = max(highest_positive, x[i])
    if not frees_slope:
        return lowest_negative < np.inf and lowest_positive < np.inf
    return highest_negative > lowest_positive and highest_positive > lowest_negative


@kernel
def _fit(x: np.ndarray, negative: np.ndarray, positive: np.ndarray, frees_slope: bool) -> float:
    """Newton's method, on centred and scaled log odds. A step that overshoots is halved."""
    total = centre = spread = 0.0
    for i in range(len(x)):
        total += negative[i] + positive[i]
        centre += (negative[i] + positive[i]) * x[i]
    centre /= total
    for i in range(len(x)):
        spread += (negative[i] + positive[i]) * (x[i] - centre) ** 2
    spread = math.sqrt(spread / total) if frees_slope else 1.0

    level = centre
    slope = spread
    if frees_slope and (spread > 3 or abs(centre) > 6):  # such log odds are no good start
        level = 0.0
        slope = 0.0
    level_step = slope_step = 0.0
    for _ in range(_MOST_STEPS):
        g0 = g1 = h00 = h01 = h11 = 0.0
        for i in range(len(x)):
            z = (x[i] - centre) / spread
            eta = level + slope * z
            odds = math.exp(-abs(eta))
            larger = 1 / (1 + odds)
            smaller = odds * larger
            p = larger if eta > 0 else smaller
            residual = positive[i] * (smaller if eta > 0 else larger) - negative[i] * p
            weight = (negative[i] + positive[i]) * larger * smaller
            g0 += residual
            g1 += residual * z
            h00 += weight
            h01 += weight * z
            h11 += weight * z * z
        if not frees_slope:
            g1 = h01 = 0.0
            h11 = 1.0
        determinant = h00 * h11 - h01 * h01
        next_level = (h11 * g0 - h01 * g1) / determinant if determinant > 0 else np.inf
        next_slope = (h00 * g1 - h01 * g0) / determinant if determinant > 0 else np.inf
        length = abs(next_level) + abs(next_slope)
        last_length = abs(level_step) + abs(slope_step)
        is_past_top = g0 * level_step + g1 * slope_step < 0
        if is_past_top and not length < 0.5 * last_length:
            level_step /= 2
            slope_step /= 2
            level -= level_step
            slope -= slope_step
            continue
        if not math.isfinite(length):
            return np.nan
        shrink = min(1.0, max(_LONGEST_STEP, abs(slope)) / length) if length else 1.0
        level_step = shrink * next_level
        slope_step = shrink * next_slope
        level += level_step
        slope += slope_step
        if length < _SMALL_STEP:
            return slope / spread if frees_slope else level - centre
    return np.nan
