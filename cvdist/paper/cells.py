"""One statistic of some cells, and the differences that can be measured between them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from cvdist.statistics.export import with_error
from cvdist.statistics.moments import DOMINANT_FROM
from cvdist.statistics.summary import Summary
from cvdist.viz import labels


class NoEvidence(Exception):
    """The store cannot speak to a claim. The message says why."""


class Gap(NamedTuple):
    """A measured difference. Its error is NaN where a flagged value took part."""

    value: float
    se: float
    place: str

    def __str__(self) -> str:
        return f"{with_error(self.value, self.se)} ({self.place})"

    def over(self, unit: float) -> "Gap":
        return Gap(self.value / unit, self.se / unit, self.place)


@dataclass(frozen=True)
class Rows:
    """Rows of a summary, each set of splits once, in the order of γ. Here `gamma` is the effective ratio."""

    summary: Summary
    statistic: str
    rows: pd.DataFrame

    @classmethod
    def of(cls, summary: Summary, experiment: str, statistic: str) -> Self:
        if experiment not in summary.experiments:
            raise NoEvidence(f"The store lacks the experiment {experiment}.")
        rows = summary.statistic(statistic).join(summary.details())
        rows = rows[rows["experiment"] == experiment]
        # The verdicts lie far out in the tails, where a smaller cell's error cannot be trusted.
        count = (rows["replications"] + rows["failed"]).min()
        if count < DOMINANT_FROM:
            raise NoEvidence(f"A verdict needs {DOMINANT_FROM:,} replications, and a cell has {count:,}.")
        flagged = summary.dominated(statistic)[rows.index] | (rows["failed"] > 0)
        rows = rows.assign(
            gamma=rows["gamma_effective"], value=rows[statistic], se=rows[f"{statistic}_se"].mask(flagged)
        )
        curve = ["scheme", "n", *summary.experiments[experiment].swept]
        return cls(summary, statistic, rows.drop_duplicates([*curve, "gamma"]).sort_values(["gamma", *curve]))

    def where(self, condition: str) -> Self:
        """Keep the rows that meet a condition, written as for pandas' `query`."""
        rows = self.rows.query(condition, engine="python")
        if rows.empty:
            raise NoEvidence(f"The store has no cell with {condition}.")
        return replace(self, rows=rows)

    def by(self, key: str) -> Iterator[tuple[Any, Self]]:
        for level, rows in self.rows.groupby(key):
            yield level, replace(self, rows=rows)

    @property
    def lowest(self) -> int:
        """The row with the lowest value that is not flagged."""
        trusted = self.rows["value"][np.isfinite(self.rows["se"])]
        if trusted.empty:
            raise NoEvidence("A whole curve is flagged.")
        return int(trusted.idxmin())

    def gap(self, first: int, second: int, place: str = "") -> Gap:
        """Measure the first row's value less the second's, with a paired error where they share their n."""
        value, se = self.summary.difference(self.statistic, first, second)
        is_trusted = np.isfinite([self.rows.at[first, "se"], self.rows.at[second, "se"]]).all()
        return Gap(value, se if is_trusted else np.nan, place)

    def at(self, row: int, *keys: str) -> str:
        """Name a row's place, as in "n = 25, γ = 0.2"."""
        return labels.place({key: self.rows.at[row, key] for key in keys})
