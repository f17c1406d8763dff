"""The rules that turn measured differences into verdicts. Each is wrong with a chance of about 1 in 1,000."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from cvdist.kernels.moments import GROUPS
from cvdist.paper.cells import Gap, NoEvidence, Rows

ALPHA = 0.001

Verdict = Literal["holds", "does not hold", "undecided"]


class Ruling(NamedTuple):
    verdict: Verdict
    evidence: str


def verdict(*, shown: bool, refuted: bool) -> Verdict:
    if refuted:
        return "does not hold"
    return "holds" if shown else "undecided"


def critical(comparisons: int = 1) -> float:
    """Give the standard errors that make one of so many comparisons significant (one-sided t, Bonferroni)."""
    return float(-special.stdtrit(GROUPS - 1, ALPHA / comparisons))


def all_positive(gaps: Iterable[Gap], what: str, *, picked_from: int = 1) -> Ruling:
    """Judge whether every gap is above 0.

    One significant exception refutes that, so exceptions allow for their number. To show it, every gap must
    be significant, which needs an allowance only where the data picked the gaps from among several.
    """
    listed, value, se = _arrays(gaps)
    above = value > critical(picked_from) * se
    below = value < -critical(picked_from * len(listed)) * se
    weakest = listed[np.nanargmin(value / np.maximum(se, 1e-100))]
    counts = f"positive in {above.sum()} and negative in {below.sum()} of {_counted(se)}"
    return Ruling(
        verdict(shown=above.all(), refuted=below.any()),
        f"{what} is {counts}. Least favourable: {weakest}.",
    )


def all_within(gaps: Iterable[Gap], margin: float, what: str) -> Ruling:
    """Judge whether every gap is within ±margin. A gap that is merely not significant shows nothing."""
    listed, value, se = _arrays(gaps)
    inside = np.abs(value) + critical() * se < margin
    outside = np.abs(value) - critical(2 * len(listed)) * se > margin
    largest = listed[np.argmax(np.where(np.isnan(se), -1, np.abs(value)))]
    counts = f"within ±{margin:g} in {inside.sum()} and beyond it in {outside.sum()} of {_counted(se)}"
    return Ruling(
        verdict(shown=inside.all(), refuted=outside.any()),
        f"{what} is {counts}. Largest: {largest}.",
    )


def contenders(curve: Rows, comparisons: int) -> np.ndarray:
    """Return a confidence set for the best ratio: those not significantly worse than the lowest."""
    best = curve.lowest
    errors = critical(comparisons)
    gaps = (curve.gap(row, best) for row in curve.rows.index)
    return curve.rows["gamma"].to_numpy()[[not gap.value > errors * gap.se for gap in gaps]]


def span(values: Sequence[float] | np.ndarray) -> str:
    """Write the range of some values."""
    low = f"{min(values):.3g}"
    high = f"{max(values):.3g}"
    return low if low == high else f"{low} to {high}"


def _arrays(gaps: Iterable[Gap]) -> tuple[list[Gap], np.ndarray, np.ndarray]:
    listed = list(gaps)
    value = np.array([gap.value for gap in listed])
    se = np.array([gap.se for gap in listed])
    is_known = np.isfinite(value) & np.isfinite(se)
    if not is_known.any():
        raise NoEvidence("Every value is flagged or missing.")
    return listed, value, np.where(is_known, se, np.nan)


def _counted(se: np.ndarray) -> str:
    flagged = np.isnan(se).sum()
    total = f"{len(se)} comparisons"
    return f"{total}, of which {flagged} are flagged" if flagged else total
