"""What to simulate next for one learning curve, and the answer once there is nothing left to.

The search first doubles or halves n until it has one that clearly misses the goal and one that clearly meets
it. It then spends its replications at the crossing, and some on either side for the slope. Each step depends
only on the readings so far, so a search goes on from any store.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from cvdist.sizing.crossing import Crossing, Reading, crossing

SMALLEST_N = 2
PILOT = 200  # replications at a new n
_CLEAR_ERRORS = 3
_MOST_TO_BRACKET = 12_800  # replications at an n that is not yet known to be near the answer
_GROWTH = 8  # of the replications, from one step to the next

# As ratios of n.
_CENTRE = 1.08  # an n that near the crossing stands for it
_SIDE = 1.3
_SIDES = (1.15, 1.6)
_NEAR_CEILING = 1.15

# While n grows fourfold, a curve that settles as slowly as n^(−1/4) gains 1/2.4 of what is then left.
_LEFT_TO_GAIN = 2.4
_LEVEL_FROM = 16  # times the first guess

Outcome = Literal["found", "capped", "levels off", "not reached", "cannot be judged"]


class Limits(NamedTuple):
    guess: int  # the study's own n
    largest: int
    replications: int  # the most at one n
    precision: float  # half the range's width, as a share of n


class Step(NamedTuple):
    """The replications that are wanted at each n. Where none are, the rest is the answer."""

    wanted: Mapping[int, int]
    outcome: Outcome = "found"
    crossing: Crossing | None = None
    reason: str | None = None  # why the statistic has no value just past the answer


def next_step(readings: Sequence[Reading], limits: Limits) -> Step:
    """Decide from the readings, which are in the order of n."""
    met = [each for each in readings if _is_met(each)]
    if not met:
        return _look_higher(readings, limits)
    missed = [each for each in readings if _is_missed(each) and each.n < met[-1].n]
    missed += [each for each in readings if each.reason and each.n < met[0].n]
    if not missed and readings[0].n > SMALLEST_N:
        return Step(_pilots([readings[0].n / 2, readings[0].n / 4], limits))
    below = max(missed, default=Reading(SMALLEST_N - 1, 0, -math.inf, 0))
    above = next(each for each in met if each.n > below.n)
    between = [each for each in readings if below.n < each.n < above.n]
    is_smooth = all(each.se > 0 for each in (below, *between, above) if each.n >= SMALLEST_N)
    if is_smooth and math.isfinite(below.margin) and above.n - below.n > 4:
        return _refine(readings, below, above, limits)
    return _bisect(below, between, above, limits)


def _is_met(reading: Reading) -> bool:
    return reading.margin >= _CLEAR_ERRORS * reading.se


def _is_missed(reading: Reading) -> bool:
    return reading.margin < -_CLEAR_ERRORS * reading.se


def _is_open(reading: Reading) -> bool:
    return not (reading.reason or _is_met(reading) or _is_missed(reading))


def _pilots(sizes: Sequence[float], limits: Limits) -> dict[int, int]:
    count = min(PILOT, limits.replications)
    return {min(max(round(n), SMALLEST_N), limits.largest): count for n in sizes}


def _sharpened(readings: Sequence[Reading], most: int) -> dict[int, int]:
    """Ask for more replications where a reading neither meets nor misses the goal."""
    unsure = [each for each in readings if _is_open(each) and each.replications < most]
    return {each.n: min(4 * each.replications, most) for each in unsure}


def _look_higher(readings: Sequence[Reading], limits: Limits) -> Step:
    """Go on where no n clearly meets the goal yet."""
    ceiling = next((each for each in readings if each.is_beyond), None)
    judged = [each for each in readings if not ceiling or each.n < ceiling.n]
    wanted = _sharpened(judged, min(limits.replications, _MOST_TO_BRACKET))
    if ceiling:
        if not judged and ceiling.n > SMALLEST_N:
            wanted |= _pilots([ceiling.n / 2], limits)
        elif judged and ceiling.n > max(_NEAR_CEILING * judged[-1].n, judged[-1].n + 1):
            wanted |= _pilots([math.sqrt(judged[-1].n * ceiling.n)], limits)
        return Step(wanted, "cannot be judged", reason=ceiling.reason)
    top = judged[-1]
    if _has_levelled_off(judged, limits):
        return Step({}, "levels off")
    if top.n < limits.largest:
        wanted |= _pilots([2 * top.n, 4 * top.n], limits)
    return Step(wanted, "cannot be judged" if top.reason else "not reached", reason=top.reason)


def _has_levelled_off(readings: Sequence[Reading], limits: Limits) -> bool:
    """Tell whether the gains have shrunk so far that all those to come would fall short."""
    top = readings[-1]
    earlier = [each for each in readings if each.n <= top.n / 4]
    earliest = [each for each in earlier if each.n <= earlier[-1].n / 4]
    if top.n < _LEVEL_FROM * limits.guess or not earliest:
        return False
    gain = top.margin - earlier[-1].margin
    error = _CLEAR_ERRORS * math.hypot(top.se, earlier[-1].se)
    is_slowing = gain <= earlier[-1].margin - earliest[-1].margin + error
    return is_slowing and top.margin + _CLEAR_ERRORS * top.se + _LEFT_TO_GAIN * max(gain + error, 0) < 0


def _is_precise(found: Crossing, limits: Limits) -> bool:
    return found.high - found.low <= max(2 * limits.precision * found.n, 1)


def _bisect(below: Reading, between: Sequence[Reading], above: Reading, limits: Limits) -> Step:
    """Close in from both sides, where the curve jumps or has few whole numbers left."""
    best = next(each.n for each in (*between, above) if each.margin >= 0)
    found = Crossing(best, below.n + 1, above.n)
    if _is_precise(found, limits):
        return Step({}, "found", found, below.reason)
    wanted = _sharpened(between, limits.replications)
    gaps = list(itertools.pairwise(each.n for each in (below, *between, above)))
    for low, high in (gaps[0], gaps[-1]):
        if high - low > max(limits.precision * low, 1):
            wanted |= _pilots([(low + high) // 2], limits)
    return Step(wanted, "capped", found, below.reason)


def _refine(readings: Sequence[Reading], below: Reading, above: Reading, limits: Limits) -> Step:
    """Fit the curve near its crossing, and ask for the replications that the precision takes."""
    usable = [each for each in readings if 0 < each.se < math.inf and math.isfinite(each.margin)]
    found = crossing([each for each in usable if below.n <= each.n <= above.n], below.n + 1, above.n)
    first = min(below.n, found.n / _SIDES[1])
    last = max(above.n, found.n * _SIDES[1])
    near = [each for each in usable if first <= each.n <= last]
    found = crossing(near, below.n + 1, above.n)

    centre = _most_replicated(readings, found.n / _CENTRE, found.n * _CENTRE) or found.n
    done = {each.n: each.replications for each in readings}
    if centre in done and _is_precise(found, limits):
        return Step({}, "found", found)
    level = max(each.replications for each in near)
    shortfall = ((found.high - found.low) / (2 * limits.precision * found.n)) ** 2
    count = math.ceil(level * np.clip(1.2 * shortfall, 1.5, _GROWTH))
    wanted = {centre: count}
    for low, high, side in (
        (centre / _SIDES[1], centre / _SIDES[0], centre / _SIDE),
        (centre * _SIDES[0], centre * _SIDES[1], centre * _SIDE),
    ):
        for n in _pilots([_most_replicated(readings, low, high) or side], limits):
            wanted.setdefault(n, count if level >= limits.replications else max(count // 4, PILOT))
    wanted = {n: min(count, limits.replications) for n, count in wanted.items()}
    refused = {each.n for each in readings if each.reason}
    wanted = {n: count for n, count in wanted.items() if count > done.get(n, 0) and n not in refused}
    return Step(wanted, "capped", found)


def _most_replicated(readings: Sequence[Reading], low: float, high: float) -> int | None:
    within = [each for each in readings if low <= each.n <= high]
    return max(within, key=lambda each: each.replications).n if within else None
