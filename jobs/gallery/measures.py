"""A number from a store with its standard error, and a table of such numbers beside others'."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import cvdist

AGREEMENT = 3  # standard errors of the difference. Of some forty comparisons, two would pass 2 by chance.


class Measure(NamedTuple):
    value: float
    se: float
    replications: int


class Reference(NamedTuple):
    """A value as its source prints it. Without `se`, its error is ours at its number of replications."""

    text: str
    source: str
    replications: float = math.inf
    se: float | None = None

    def error(self, ours: Measure) -> float:
        return ours.se * math.sqrt(ours.replications / self.replications) if self.se is None else self.se

    def distance(self, ours: Measure) -> float:
        """In standard errors of the difference, which include that of the source's rounding."""
        unit = 10.0 ** -len(self.text.partition(".")[2]) * (self.source != "exact")
        return (ours.value - float(self.text)) / math.hypot(ours.se, self.error(ours), unit / math.sqrt(12))


Row = tuple[str, Measure, Reference | None]


def values(store: Path, experiment: str, **where: Any) -> dict[str, np.ndarray]:
    """One cell's outputs, by replication."""
    cell = cvdist.open(store)[experiment].to_dataset().sel(where).compute(scheduler="sync").squeeze()
    if np.isnan(cell["estimate"]).any():
        raise cvdist.RunError(f"{store}: some replications of {experiment} failed. See `cvdist status`.")
    return {str(name): each.to_numpy() for name, each in cell.items()}


def mean(sample: np.ndarray) -> Measure:
    return Measure(sample.mean(), sample.std(ddof=1) / math.sqrt(len(sample)), len(sample))


def resampled(sample: np.ndarray, statistic: Callable[[np.ndarray], float]) -> Measure:
    """With the bootstrap's standard error."""
    rng = np.random.default_rng(0)
    again = [statistic(rng.choice(sample, len(sample))) for _ in range(500)]
    return Measure(statistic(sample), float(np.std(again, ddof=1)), len(sample))


def comparison(rows: Iterable[Row]) -> str:
    lines = [
        "| quantity | cvdist | replications | reference | source | distance | agrees |",
        "|---" * 7 + "|",
    ]
    for quantity, ours, theirs in rows:
        places = max(1 - math.floor(math.log10(ours.se or 1)), 0)
        cells = [quantity, f"{ours.value:z.{places}f} ± {ours.se:.{places}f}", f"{ours.replications:,.0f}"]
        if theirs:
            error, distance = theirs.error(ours), theirs.distance(ours)
            cells += [
                theirs.text
                + f" ± {np.format_float_positional(error, 2, fractional=False, trim='-')}" * bool(error),
                theirs.source,
                f"{distance:+z.1f}",
            ]
            cells += ["yes" if abs(distance) <= AGREEMENT else "**no**"]
        lines.append(f"| {' | '.join(cells + [''] * (7 - len(cells)))} |")
    return "\n".join(lines)
