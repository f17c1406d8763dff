"""Any object with scikit-learn's `split(X, y, groups)`."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from cvdist.errors import InputError
from cvdist.kernels.random import derive
from cvdist.schemes.splitting import DataSets, Splits, Splitting

MAX_FITS = 1_000_000  # of one candidate in one replication, under all schemes but the paper's
_SEED = 1 << 41  # its place in a replication's stream of splits


def splitter(gamma: Fraction, n: int, permutations: int, gap: int, *, splitter: str) -> Splitting:
    return Splitter(n, 0, 5, text=splitter)  # the count is a guess, until a trial has seen the splits


@dataclass(frozen=True)
class Splitter(Splitting):
    text: str = ""
    kind = "splitter"
    follows_data = True

    @property
    def _details(self) -> str:
        return f",{self.text}"

    @property
    def gamma_effective(self) -> float:
        return math.nan

    def trimmed(self, splits: int) -> Self:
        return self

    def rows(self, data: DataSets) -> Iterator[Splits]:
        built, rows, count = data.build(self.text), np.arange(self.n), 0
        if not callable(getattr(built, "split", None)):
            raise InputError(f"{self.text} is not a splitter: it needs a method split(X, y, groups).")
        if getattr(built, "random_state", 0) is None:
            built.random_state = int(derive(data.keys[0], _SEED)) >> 33
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        for count, (design, test) in enumerate(built.split(*data.arrays(0)), 1):
            if count > MAX_FITS:
                raise InputError(f"{self.text} gives over {MAX_FITS:,} splits. Choose one with fewer.")
            if not (len(design) and len(test) and rows[design].size and rows[test].size):
                raise ValueError(f"{self.text} gave a split with no design row or no test row.")
            yield Splits(rows[design][None, None], rows[test][None, None])
        if not count:
            raise ValueError(f"{self.text} gave no split.")
