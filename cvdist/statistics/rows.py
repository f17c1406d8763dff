"""The rows of a summary's table as cells of its parts: their pairs, and their optima."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cvdist.statistics.optimum import contenders, ideal_cost, rank
from cvdist.statistics.pairs import Pairs
from cvdist.statistics.part import Part


class Rows:
    """Every cell of some parts, in order."""

    def __init__(self, parts: Sequence[Part]) -> None:
        sizes = [len(part.cells) for part in parts]
        self._parts = parts
        self.part_of = np.repeat(np.arange(len(sizes)), sizes)  # by row
        self.cell_of = np.concatenate([np.arange(size) for size in sizes])  # by row: its place in its part

    def pairs(self, first: np.ndarray, second: np.ndarray) -> Pairs:
        """Pair some rows of one part with as many of another."""
        first_part = self._parts[self.part_of[first[0]]]
        second_part = self._parts[self.part_of[second[0]]]
        return Pairs(first_part, self.cell_of[first], second_part, self.cell_of[second])

    def optimum(
        self, name: str, table: pd.DataFrame, levels: Mapping[str, float]
    ) -> tuple[pd.DataFrame, pd.Series]:
        """Give the three sets of each distinct cell, and why cells cannot be compared with the best."""
        best, tied, near, is_open = np.zeros((4, len(table)), bool)
        lacks_ideal = np.zeros(len(table), bool)
        reasons = np.full(len(table), None)
        distinct = self._distinct(table)
        curves = pd.DataFrame({"part": self.part_of, "scheme": table["scheme"]}).loc[distinct]
        for at in curves.groupby(["part", "scheme"]).indices.values():
            curve = distinct[at]
            part = self._parts[self.part_of[curve[0]]]
            level = levels[part.experiment]
            lacks_ideal[curve] = np.isnan(ideal_cost(part, name, level))
            cells = contenders(part, name, self.cell_of[curve])
            if not cells.size:
                continue
            rows = curve[np.isin(self.cell_of[curve], cells)]
            ranking = rank(part, name, cells, level)
            reasons[rows] = ranking.reasons
            if ranking.best is None:
                is_open[rows] = True
                continue
            best[rows[ranking.best]] = True
            tied[rows] = ranking.tied
            near[rows] = ranking.near
            is_open[rows] = ~ranking.is_compared
        sets = pd.DataFrame(
            {
                "best": best,
                "tied": pd.arrays.BooleanArray(tied, is_open) if is_open.any() else tied,
                "near": pd.arrays.BooleanArray(near, is_open | lacks_ideal),
            }
        )
        return sets.loc[distinct], pd.Series(reasons, dtype=object)

    def _distinct(self, table: pd.DataFrame) -> np.ndarray:
        """Of the cells that share their splits, keep the one whose ratio is closest to the effective one."""
        table = table[["scheme", "gamma", "gamma_effective"]].assign(part=self.part_of)
        distance = (table["gamma"] - table["gamma_effective"]).abs()
        closest = table.loc[distance.sort_values(kind="stable").index]
        return np.sort(closest.drop_duplicates(["part", "scheme", "gamma_effective"]).index.to_numpy())
