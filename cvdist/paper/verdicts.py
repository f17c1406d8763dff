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
    return "does not hold" if refuted else "holds" if shown else "undecided"


def critical(comparisons: int = 1) -> float:
    """How many standard errors make one of so many comparisons significant (one-sided t, Bonferroni)."""
    return float(-special.stdtrit(GROUPS - 1, ALPHA / comparisons))


def all_positive(gaps: Iterable[Gap], what: str, *, picked_from: int = 1) -> Ruling:
    """Whether every gap is above 0.

    One significant exception refutes that, so exceptions allow for their number. To show it, every gap must
    be significant, which needs an allowance only where the data picked the gaps from among several.
    """
    listed, value, se = _arrays(gaps)
    above, below = value > critical(picked_from) * se, value < -critical(picked_from * len(listed)) * se
    weakest = listed[np.nanargmin(_scores(value, se))]
    counts = f"positive in {above.sum()} and negative in {below.sum()} of {len(listed)} comparisons"
    return Ruling(
        verdict(shown=above.all(), refuted=below.any()),
        f"{what} is {counts}{_flagged(se)}. Least favourable: {weakest}.",
    )


def all_within(gaps: Iterable[Gap], margin: float, what: str) -> Ruling:
    """Whether every gap is within ±margin. A gap that is merely not significant shows nothing."""
    listed, value, se = _arrays(gaps)
    inside = np.abs(value) + critical() * se < margin
    outside = np.abs(value) - critical(2 * len(listed)) * se > margin
    largest = listed[np.argmax(np.where(np.isnan(se), -1, np.abs(value)))]
    counts = (
        f"within ±{margin:g} in {inside.sum()} and beyond it in {outside.sum()} of {len(listed)} comparisons"
    )
    return Ruling(
        verdict(shown=inside.all(), refuted=outside.any()),
        f"{what} is {counts}{_flagged(se)}. Largest: {largest}.",
    )


def contenders(curve: Rows, comparisons: int) -> np.ndarray:
    """A confidence set for a curve's best ratio: those that are not significantly worse than the lowest."""
    best, errors = curve.lowest, critical(comparisons)
    gaps = (curve.gap(row, best) for row in curve.rows.index)
    return curve.rows["gamma"].to_numpy()[[not gap.value > errors * gap.se for gap in gaps]]


def span(values: Sequence[float] | np.ndarray) -> str:
    low, high = f"{min(values):.3g}", f"{max(values):.3g}"
    return low if low == high else f"{low} to {high}"


def _arrays(gaps: Iterable[Gap]) -> tuple[list[Gap], np.ndarray, np.ndarray]:
    listed = list(gaps)
    value, se = np.array([gap.value for gap in listed]), np.array([gap.se for gap in listed])
    if not (is_known := np.isfinite(value) & np.isfinite(se)).any():
        raise NoEvidence("Every value is flagged or missing.")
    return listed, value, np.where(is_known, se, np.nan)


def _scores(value: np.ndarray, se: np.ndarray) -> np.ndarray:
    return value / np.maximum(se, 1e-100)


def _flagged(se: np.ndarray) -> str:
    return f", of which {count} are flagged" if (count := np.isnan(se).sum()) else ""
