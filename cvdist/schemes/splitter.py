"""Any object with scikit-learn's `split(X, y, groups)`."""

import itertools
import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np

from cvdist.errors import InputError
from cvdist.kernels.random import derive
from cvdist.kernels.splits import SPLITTER_SEED
from cvdist.schemes.data import DataSets, Splits
from cvdist.schemes.splitting import Splitting

MAX_FITS = 1_000_000  # of one candidate in one replication, under all schemes but the paper's


def splitter(gamma: Fraction, n: int, permutations: int, gap: int, *, splitter: str) -> Splitting:
    return Splitter(n, 0, 5, text=splitter)  # the count is a guess, until a trial has seen the splits


@dataclass(frozen=True)
class Splitter(Splitting):
    text: str = ""
    stops_after: int | None = None  # a trial takes only this many of its splits
    kind = "splitter"
    follows_data = True

    @property
    def _details(self) -> str:
        return f",{self.text}"

    @property
    def gamma_effective(self) -> float:
        return math.nan

    def trimmed(self, splits: int) -> Self:
        count = super().trimmed(splits).splits
        return replace(self, splits=count, stops_after=count) if count < self.splits else self

    def follows_time(self, build: Callable[[str], object]) -> bool:
        from sklearn.model_selection import TimeSeriesSplit

        return isinstance(build(self.text), TimeSeriesSplit)

    def count_splits(self, data: DataSets) -> int:
        return self._checked_count(self._built(data), data) or super().count_splits(data)

    def rows(self, data: DataSets) -> Iterator[Splits]:
        built = self._built(data)
        self._checked_count(built, data)
        (rows,) = data.order()
        count = 0
        for training, test in itertools.islice(built.split(*data.arrays(rows)), self.stops_after):
            count += 1
            self._check_count(count)
            if not (len(training) and len(test) and rows[training].size and rows[test].size):
                raise ValueError(f"{self.text} gave a split with no training row or no test row.")
            yield Splits(rows[training][None, None], rows[test][None, None])
        if not count:
            raise ValueError(f"{self.text} gave no split.")
        if count == 1 and data.needs_standard_errors and not self.stops_after:
            raise InputError(f'select = "1se" needs two splits, and {self.text} gives one.')

    def _built(self, data: DataSets) -> Any:
        built = data.build(self.text)
        if not callable(getattr(built, "split", None)):
            raise InputError(f"{self.text} is not a splitter: it needs a method split(X, y, groups).")
        if getattr(built, "random_state", 0) is None:
            built.random_state = int(derive(data.keys[0], SPLITTER_SEED)) >> 33
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        return built

    def _checked_count(self, built: Any, data: DataSets) -> int | None:
        """Ask for the number of splits, and refuse too many. A user's splitter need not be able to say."""
        try:
            count = int(built.get_n_splits(*data.arrays(np.arange(self.n))))
        except (AttributeError, NotImplementedError, TypeError):
            return None
        self._check_count(count)
        return count

    def _check_count(self, count: int) -> None:
        if count > MAX_FITS:
            raise InputError(f"{self.text} gives over {MAX_FITS:,} splits. Choose one with fewer.")
