"""The statistics and flags of the cells of one series."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvdist.kernels import moments as m
from cvdist.simulation.outcomes import RISK_VARIANCE
from cvdist.statistics.definitions import statistic, values_of
from cvdist.statistics.moments import DOMINANT_FROM, RARE, Moments, Values
from cvdist.statistics.sums import pooled
from cvdist.study.cells import Cell

NOISY_SHARE = 0.1


@dataclass(frozen=True)
class Part:
    """The cells of one experiment at one n and swept point, with a table of sums for each."""

    experiment: str
    point: dict[str, Any]  # by coordinate
    cells: Sequence[Cell]
    sums: np.ndarray
    best_risk: float
    true_index: int | None
    terms: tuple[str, ...] = ()
    marked: tuple[str, ...] = ()  # flags of the whole series

    @functools.cached_property
    def _grouped(self) -> Moments:
        is_holdout = np.array([[cell.splitting.kind.endswith("holdout")] for cell in self.cells])
        return Moments(self.sums, self.terms, is_holdout, self.best_risk, self.true_index)

    @functools.cached_property
    def _whole(self) -> Moments:
        sums, grouped = pooled(self.sums, len(self.terms)), self._grouped
        return Moments(sums, self.terms, grouped.is_holdout, self.best_risk, self.true_index, grouped)

    @property
    def count(self) -> np.ndarray:
        return self._whole.sums[:, m.COUNT, 0].astype(np.int64)

    @property
    def failed(self) -> np.ndarray:
        return self._whole.sums[:, m.FAILED, 0].astype(np.int64)

    @np.errstate(all="ignore")
    def values(self, name: str) -> Values:
        return Values(*(array[:, 0] for array in values_of(name, self._whole)))

    @np.errstate(all="ignore")
    def by_group(self, name: str) -> np.ndarray:
        return values_of(name, self._grouped).value

    @np.errstate(all="ignore")
    def flags(self, found: dict[str, Values]) -> np.ndarray:
        """Each cell's, joined by semicolons."""
        count = self.count
        raised = {"failed": self.failed > 0} | {flag: np.ones(len(count), bool) for flag in self.marked}
        raised |= {f"dominated:{name}": values.dominated for name, values in found.items()}
        noisy = self._whole.term(RISK_VARIANCE).value[:, 0] > NOISY_SHARE * self.values("mse_refit").value
        for name, (value, _, dominated, skewed) in found.items():
            raised[f"skewed:{name}"] = skewed & ~dominated & np.isfinite(value)
            if statistic(name).is_share:
                events = np.round(np.minimum(value, 1 - value) * count)
                raised[f"rare:{name}"] = (events > 0) & (events < RARE) & (count >= DOMINANT_FROM)
            if name in self.terms:
                raised[f"partial:{name}"] = np.isfinite(value) & (self._whole.rows_of(name)[0, :, 0] < count)
            if statistic(name).blurred:
                raised[f"noisy_risk:{name}"] = noisy & np.isfinite(value)
        flags: list[list[str]] = [[] for _ in count]
        for flag, where in raised.items():
            for row in np.flatnonzero(where):
                flags[row].append(flag)
        return np.array([";".join(each) for each in flags], object)
