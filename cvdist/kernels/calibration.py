"""The logistic regression of the outcome on a fit's own log odds."""

import math

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import pointer
from cvdist.kernels.learners.vectors import WIDTH, blocks, exp, if_below, splat, vectors, zeros
from cvdist.kernels.simd import magnitude, total

_MOST_STEPS = 200
_SMALL_STEP = 1e-6  # Newton's method squares it, so the last step leaves about 10⁻¹²
_LONGEST_STEP = 10.0


def recalibrate(logits: np.ndarray, others: np.ndarray, events: np.ndarray, frees_slope: bool) -> np.ndarray:
    """Fit a + b·logit to each set, and return b; or with b held at 1, a. It is NaN where none is finite.

    The last axis is the rows', each of which counts as so much of each class. Those weights may lack the
    first axes of `logits`.
    """
    rows = logits.shape[-1]
    lines = (np.require(each.reshape(-1, rows), float, ["C", "W"]) for each in (logits, others, events))
    work = zeros(3, blocks(rows)).reshape(3, -1)
    return _recalibrate(*lines, frees_slope, work).reshape(logits.shape[:-1])


@kernel
def _recalibrate(
    logits: np.ndarray, others: np.ndarray, events: np.ndarray, frees_slope: bool, work: np.ndarray
) -> np.ndarray:
    """Fit each set's calibration slope, or else its intercept. Give NaN where there is no maximum.

    `work` is room for one set's standardized log odds and its two weights, as whole vectors.
    """
    found = np.full(len(logits), np.nan)
    for s in range(len(logits)):
        line = s % len(others)
        x = logits[s]
        if not _has_maximum(x, others[line], events[line], frees_slope):
            continue
        centre, spread = _centre_and_spread(x, others[line], events[line])
        spread = spread if frees_slope else 1.0
        for i in range(len(x)):
            work[0, i] = (x[i] - centre) / spread
            work[1, i] = others[line, i]
            work[2, i] = events[line, i]
        if not frees_slope:
            found[s] = _maximize(work, centre, 1.0, frees_slope)[0] - centre
        else:
            is_good_start = spread <= 3 and abs(centre) <= 6
            start = (centre, spread) if is_good_start else (0.0, 0.0)
            found[s] = _maximize(work, *start, frees_slope)[1] / spread
    return found


@kernel
def _has_maximum(x: np.ndarray, others: np.ndarray, events: np.ndarray, frees_slope: bool) -> bool:
    """Tell whether the likelihood has a maximum: both classes are there, and for a slope they overlap."""
    lowest_other = lowest_event = np.inf
    highest_other = highest_event = -np.inf
    for i in range(len(x)):
        if others[i] > 0:
            lowest_other = min(lowest_other, x[i])
            highest_other = max(highest_other, x[i])
        if events[i] > 0:
            lowest_event = min(lowest_event, x[i])
            highest_event = max(highest_event, x[i])
    if not frees_slope:
        return lowest_other < np.inf and lowest_event < np.inf
    return highest_other > lowest_event and highest_event > lowest_other


@kernel
def _centre_and_spread(x: np.ndarray, others: np.ndarray, events: np.ndarray) -> tuple[float, float]:
    count = first = second = 0.0
    origin = x[len(x) // 2]  # or the squares would cancel
    for i in range(len(x)):
        weight = others[i] + events[i]
        count += weight
        first += weight * (x[i] - origin)
        second += weight * (x[i] - origin) ** 2
    return origin + first / count, math.sqrt(second / count - (first / count) ** 2)


@kernel
def _maximize(work: np.ndarray, level: float, slope: float, frees_slope: bool) -> tuple[float, float]:
    """Take Newton's steps from a start. One that overshoots is halved."""
    level_step = slope_step = 0.0
    for _ in range(_MOST_STEPS):
        g0, g1, h00, h01, h11 = _derivatives(work, level, slope)
        if not frees_slope:
            g1 = h01 = 0.0
            h11 = 1.0
        determinant = h00 * h11 - h01 * h01
        next_level = (h11 * g0 - h01 * g1) / determinant if determinant > 0 else np.inf
        next_slope = (h00 * g1 - h01 * g0) / determinant if determinant > 0 else np.inf
        length = abs(next_level) + abs(next_slope)
        is_past_top = g0 * level_step + g1 * slope_step < 0
        if is_past_top and not length < 0.5 * (abs(level_step) + abs(slope_step)):
            level_step /= 2
            slope_step /= 2
            level -= level_step
            slope -= slope_step
            continue
        if not math.isfinite(length):
            break
        shrink = min(1.0, max(_LONGEST_STEP, abs(slope)) / length) if length else 1.0
        level_step = shrink * next_level
        slope_step = shrink * next_slope
        level += level_step
        slope += slope_step
        if length < _SMALL_STEP:
            return level, slope
    return np.nan, np.nan


@kernel
def _derivatives(work: np.ndarray, level: float, slope: float) -> tuple[float, float, float, float, float]:
    """Return the log likelihood's gradient, and the upper triangle of the information."""
    count = work.shape[1] // WIDTH
    values = vectors(pointer(work))
    g0 = g1 = h00 = h01 = h11 = splat(0.0)
    for i in range(count):
        z = values[i]
        others = values[count + i]
        events = values[2 * count + i]
        eta = level + slope * z
        odds = exp(-magnitude(eta))
        larger = 1.0 / (1.0 + odds)
        smaller = odds * larger
        residual = events * if_below(0.0, eta, smaller, larger) - others * if_below(0.0, eta, larger, smaller)
        weight = (others + events) * larger * smaller
        g0 = g0 + residual
        g1 = g1 + residual * z
        h00 = h00 + weight
        h01 = h01 + weight * z
        h11 = h11 + weight * z * z
    return total(g0), total(g1), total(h00), total(h01), total(h11)
