"""The schemes by name, and a study's choice of one with its options."""

import inspect
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from cvdist.schemes.bootstrap import apparent, bootstrap
from cvdist.schemes.final import FINAL, final
from cvdist.schemes.holdout import holdout
from cvdist.schemes.intervals import Interval
from cvdist.schemes.kfold import kfold
from cvdist.schemes.permutation import permutation
from cvdist.schemes.rolling import rolling
from cvdist.schemes.significance import Significance
from cvdist.schemes.splitter import splitter
from cvdist.schemes.splitting import Splitting


@dataclass(frozen=True)
class Scheme:
    """`make(gamma, n, permutations, gap, *, …)` gives a splitting. Its keywords are the scheme's options."""

    make: Callable[..., Splitting]
    intervals: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    has_ratio: bool = True
    takes_gap: bool = False

    def __call__(self, gamma: Fraction, n: int, permutations: int, gap: int, **options: Any) -> Splitting:
        return self.make(gamma, n, permutations, gap, **options)

    @property
    def options(self) -> dict[str, Any]:
        """Each option's type."""
        types = typing.get_type_hints(self.make, include_extras=True)
        parameters = inspect.signature(self.make).parameters.values()
        return {each.name: types[each.name] for each in parameters if each.kind is each.KEYWORD_ONLY}


_OF_SPLITS = ("splits", "corrected")
_OF_RATIOS = ("rows", *_OF_SPLITS)

SCHEMES = {
    "holdout": Scheme(holdout, ("rows",), ("rows", "mcnemar"), takes_gap=True),
    "kfold": Scheme(kfold, (*_OF_RATIOS, "bates", "5x2"), (*_OF_RATIOS, "5x2", "5x2-f"), takes_gap=True),
    "permutation": Scheme(permutation, (*_OF_RATIOS, "conservative"), _OF_RATIOS),
    "rolling": Scheme(rolling, _OF_RATIOS, _OF_RATIOS, takes_gap=True),
    "apparent": Scheme(apparent, has_ratio=False, takes_gap=True),
    **{rule: Scheme(bootstrap(rule), has_ratio=False) for rule in ("bootstrap", "632", "632+", "optimism")},
    FINAL: Scheme(final, has_ratio=False, takes_gap=True),
    "splitter": Scheme(splitter, _OF_SPLITS, _OF_SPLITS, has_ratio=False, takes_gap=True),
}
PAPER = ("holdout", "kfold", "permutation")


class Method(NamedTuple):
    """A scheme with all that decides its values but the ratio. `entry` is as in a study file, checked."""

    entry: Mapping[str, Any]
    permutations: int = 100
    gap: int = 0
    level: float = 0.95

    @property
    def scheme(self) -> Scheme:
        return SCHEMES[self.entry["scheme"]]

    def at(self, gamma: Fraction, n: int) -> Splitting:
        """Make its splitting of n rows, or raise NoSuchSplit."""
        options = {
            key: value for key, value in self.entry.items() if key not in ("scheme", "interval", "test")
        }
        splitting = self.scheme(gamma, n, self.permutations, self.gap, **options)
        if "interval" in self.entry:
            splitting = Interval(self.entry["interval"], self.level).on(splitting)
        if "test" in self.entry:
            splitting = Significance(self.entry["test"], self.level).on(splitting)
        return splitting


class Inner(NamedTuple):
    """The scheme that selects a candidate within each training set."""

    method: Method
    gamma: Fraction | None  # None is leave-one-out, whatever the number of rows

    def at(self, n: int) -> Splitting:
        return self.method.at(Fraction(1, n) if self.gamma is None else self.gamma, n)

    def of_distinct(self, n: int) -> Splitting:
        """Split a resample's n distinct rows, with a row on each side however few they are."""
        if not self.gamma or n < 2:
            return self.at(n)
        return self.method.at(min(max(self.gamma, Fraction(1, n)), Fraction(n - 1, n)), n)
