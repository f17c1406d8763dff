"""The search's steps, on made-up learning curves whose crossing is known."""

import functools
import math

import numpy as np
import pytest

from cvdist.errors import InputError
from cvdist.sizing.crossing import Reading
from cvdist.sizing.goal import Goal
from cvdist.sizing.search import PILOT, Limits, next_step


def search(read, guess, most=100_000):
    """Run a search in which `read(n, count)` gives a reading. Returns its last step and its readings."""
    limits = Limits(guess, 100 * guess, most, precision=0.02)
    readings = {}
    wanted = {guess: PILOT}
    for _ in range(40):
        readings |= {n: read(n, count) for n, count in wanted.items()}
        step = next_step(sorted(readings.values()), limits)
        wanted = step.wanted
        if not wanted:
            return step, readings
    raise AssertionError("the search does not end")


def noisy(margin, sd, rng):
    """Read a mean of normal values. More replications keep the earlier ones."""
    sums = {}

    def read(n, count):
        done, total = sums.get(n, (0, 0.0))
        sums[n] = count, total + rng.standard_normal() * math.sqrt(count - done)
        return Reading(n, count, margin(n) + sd(n) * sums[n][1] / count, sd(n) / math.sqrt(count))

    return read


@pytest.mark.parametrize(("guess", "most"), [(20, 100_000), (300, 1000), (9000, 100_000)])
def test_the_range_covers_from_any_first_guess(guess, most):
    rng = np.random.default_rng(0)
    steps = [
        search(noisy(lambda n: n / (n + 58.05) - 0.9, lambda n: 2.8 / n**0.5, rng), guess, most)[0]
        for _ in range(200)
    ]
    held = np.mean([step.crossing.low <= 523 <= step.crossing.high for step in steps])
    assert 0.9 < held < 1  # 3 errors either side of 95%
    assert np.median([step.outcome == "found" for step in steps]) == (most > 1000)


def test_a_curve_that_jumps_is_bracketed():
    step, _ = search(lambda n, count: Reading(n, count, 0.0 if n >= 137 else -0.1, 0.0), 30)
    assert step.crossing.low <= 137 <= step.crossing.high <= 1.05 * 137


def test_a_curve_that_levels_off_is_given_up_soon_and_a_slow_one_is_not():
    rng = np.random.default_rng(0)
    step, readings = search(noisy(lambda n: -0.05 - 1 / n, lambda n: 0.1 / n**0.5, rng), 50)
    assert (step.outcome, step.crossing) == ("levels off", None)
    assert sum(each.replications for each in readings.values()) <= 5 * PILOT
    step, _ = search(noisy(lambda n: 0.25 - n**-0.3 * 3, lambda n: 0.1 / n**0.5, rng), 50)
    assert step.crossing.n == pytest.approx(12 ** (1 / 0.3), rel=0.03)


def test_the_search_keeps_within_the_sizes_that_can_be_judged():
    def read(margin, n, count):
        if 10 <= n <= 90:
            return Reading(n, count, margin(n), 1e-4)
        return Reading(n, count, math.nan, math.nan, "no value", is_beyond=n > 90)

    for margin, outcome, low in (
        (lambda n: n - 69.5, "found", 70),
        (lambda n: n - 500, "cannot be judged", None),
        (lambda n: 1, "found", 10),
    ):
        step, _ = search(functools.partial(read, margin), 400)
        assert (step.outcome, step.crossing and step.crossing.n) == (outcome, low)
        assert (step.reason is None) == (low == 70)


def test_a_goal_is_read_with_its_side():
    assert Goal.parse("quantile(risk_refit, 0.2)≥.85") == ("quantile(risk_refit, 0.2)", ">=", 0.85)
    assert Goal.parse("bias <= −0.5").margin(-2) == 1.5
    assert Goal.parse("rmse < 1").margin(1) < 0 <= Goal.parse("rmse <= 1").margin(1)
    for text in ("rmse", "rmse = 1", "0.9 <= rmse", "0 < rmse < 1", "rmse < inf"):
        with pytest.raises(InputError, match="does not compare"):
            Goal.parse(text)
