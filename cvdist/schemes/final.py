"""No validation at all: the model is fitted once, to all rows, for its true performance."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from cvdist.schemes.splitting import DataSets, Splits, Splitting

FINAL = "final"  # the scheme that `schemes = []` stands for


def final(gamma: Fraction, n: int, permutations: int, gap: int) -> Splitting:
    return Final(n, 0, 1)  # the final fit counts as its one split


@dataclass(frozen=True)
class Final(Splitting):
    kind = FINAL
    has_estimate = False

    def rows(self, data: DataSets) -> Iterator[Splits]:
        return iter(())
