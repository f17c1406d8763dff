"""Rolling origin: the splits of scikit-learn's TimeSeriesSplit(K − 1, gap=gap, max_train_size=window)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated

import numpy as np

from cvdist.fields import whole_number
from cvdist.schemes.data import DataSets, Splits
from cvdist.schemes.splitting import NoSuchSplit, Splitting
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
    window: int = 0  # the most training rows; 0 for all earlier ones
    kind = "rolling"

    @property
    def _details(self) -> str:
        return f",{self.window}" if self.window else ""

    @property
    def gamma_effective(self) -> float:
        return 1 / self.size

    @property
    def fewest_training_rows(self) -> int:
        return min(self.n - (self.size - 1) * (self.n // self.size) - self.gap, self.window or self.n)

    def follows_time(self, build: Callable[[str], object]) -> bool:
        return True

    def rows(self, data: DataSets) -> Iterator[Splits]:
        places = np.arange(self.n)
        length = self.n // self.size
        order = data.order()
        for chunk in data.chunks(self.splits):
            starts = (self.n - length * (self.size - 1 - np.array(chunk)))[None, :, None]
            ends = starts - self.gap
            training = (places < ends) & (places >= ends - (self.window or self.n))
            test = (starts <= places) & (places < starts + length)
            yield Splits(chosen_rows(training, order), chosen_rows(test, order))
