"""Rolling origin: the splits of scikit-learn's TimeSeriesSplit(K − 1, gap=gap, max_train_size=window)."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated

import numpy as np

from cvdist.fields import whole_number
from cvdist.schemes.splitting import DataSets, NoSuchSplit, Splits, Splitting
from cvdist.schemes.units import chosen_rows


def rolling(
    gamma: Fraction,
    n: int,
    permutations: int,
    gap: int,
    *,
    window: Annotated[int, whole_number(1, 10**6)] = 0,
) -> Splitting:
    k = gamma.denominator // gamma.numerator
    if k < 2:
        raise NoSuchSplit("rolling tests on at most half of the rows")
    if k > n:
        raise NoSuchSplit("there would be more folds than rows")
    if n - (k - 1) * (n // k) - gap < 1:
        raise NoSuchSplit("the gap leaves no training row")
    return Rolling(n, k, k - 1, gap, window=window)


@dataclass(frozen=True)
class Rolling(Splitting):
    window: int = 0  # the most design rows; 0 for all earlier ones
    kind = "rolling"

    @property
    def _details(self) -> str:
        return f",{self.window}" if self.window else ""

    @property
    def gamma_effective(self) -> float:
        return 1 / self.size

    @property
    def fewest_design_rows(self) -> int:
        return min(self.n - (self.size - 1) * (self.n // self.size) - self.gap, self.window or self.n)

    def rows(self, data: DataSets) -> Iterator[Splits]:
        rows, length = np.arange(self.n), self.n // self.size
        for chunk in data.chunks(self.splits):
            starts = (self.n - length * (self.size - 1 - np.array(chunk)))[None, :, None]
            ends = starts - self.gap
            design = (rows < ends) & (rows >= ends - (self.window or self.n))
            yield Splits(chosen_rows(design), starts + np.arange(length))
