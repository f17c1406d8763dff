"""The apparent error, and the four bootstrap estimates that correct it. They share resamples and fits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Annotated, Self

import numpy as np
from pydantic import StrictBool

from cvdist.fields import whole_number
from cvdist.kernels.splits import resamples as draw
from cvdist.schemes.data import Assessment, DataSets, Estimation, SplitFits, Splits
from cvdist.schemes.splitting import Splitting
from cvdist.schemes.totals import Total
from cvdist.schemes.units import chosen_rows

MAX_RESAMPLES = 100_000
Resamples = Annotated[int, whole_number(1, MAX_RESAMPLES)]


def apparent(gamma: Fraction, n: int, permutations: int, gap: int) -> Splitting:
    return Apparent(n, 0, 1)


def bootstrap(rule: str) -> Callable[..., Splitting]:
    def scheme(
        gamma: Fraction,
        n: int,
        permutations: int,
        gap: int,
        *,
        resamples: Resamples = 200,
        split_copies: StrictBool = False,
    ) -> Splitting:
        return Bootstrap(n, 0, resamples, rule=rule, split_copies=split_copies)

    return scheme


@dataclass(frozen=True)
class Apparent(Splitting):
    kind = "apparent"
    uses = ("apparent",)

    def rows(self, data: DataSets) -> Iterator[Splits]:
        yield Splits(*np.tile(np.arange(self.n), (2, 1, 1, 1)))

    def fitted_rows(self, data: DataSets) -> Iterator[Splits]:
        return iter(())  # it reads the final fit

    def estimation(self, data: DataSets, variants: Sequence[Self]) -> Estimation:
        return _Corrected(data, ["apparent"] * len(variants))


@dataclass(frozen=True)
class Bootstrap(Splitting):
    rule: str = "bootstrap"
    split_copies: bool = False  # whether a row's copies may fall on both sides of an inner split

    @property
    def keeps_copies_together(self) -> bool:
        return not self.split_copies

    @property
    def kind(self) -> str:
        return self.rule

    @property
    def uses(self) -> tuple[str, ...]:
        return {"bootstrap": (), "632+": ("apparent", "no_information")}.get(self.rule, ("apparent",))

    @property
    def _details(self) -> str:
        return f"x{self.splits},split copies" if self.split_copies else f"x{self.splits}"

    @property
    def fits(self) -> int:
        return self.splits + bool(self.uses)

    @property
    def shared(self) -> Splitting:
        return replace(self, rule="bootstrap")

    def rows(self, data: DataSets) -> Iterator[Splits]:
        for chunk in data.chunks(self.splits):
            drawn, lacked = draw(data.keys, chunk.start, len(chunk), self.n)
            yield Splits(drawn, chosen_rows(lacked))

    def fitted_rows(self, data: DataSets) -> Iterator[Splits]:
        for chunk in data.chunks(self.splits):
            drawn, _ = draw(data.keys, chunk.start, len(chunk), self.n)
            yield Splits(drawn, np.arange(self.n)[None, None])

    def estimation(self, data: DataSets, variants: Sequence[Self]) -> Estimation:
        return _Corrected(data, [each.rule for each in variants])


class _Corrected:
    """The apparent score and its corrections, from fits to resamples that each predict all the rows."""

    def __init__(self, data: DataSets, rules: list[str]) -> None:
        self.data = data
        self.rules = rules
        self.left_out = _LeftOut(data)
        self.optimism = _Mean(skips=not data.has_row_losses)
        self.risk = Total()

    def add(self, fits: SplitFits) -> None:
        drawn = fits.splits.training
        self.risk.add(fits.risk)
        if set(self.rules) != {"optimism"}:
            lacked = np.ones(drawn.shape, bool)
            np.put_along_axis(lacked, drawn, False, axis=2)
            self.left_out.add(fits.rows, lacked)
        if "optimism" in self.rules:
            self.optimism.add(fits.score - self.data.measure(_at(fits.rows, drawn), drawn))

    def finish(self) -> list[Assessment]:
        if "apparent" in self.rules:
            return [self.data.apparent()] * len(self.rules)
        # A fit that failed shows in the risk. It must fail the estimate too, which skips undefined sets.
        return [Assessment(self._estimate(rule) + 0 * self.risk.mean, self.risk.mean) for rule in self.rules]

    def _estimate(self, rule: str) -> np.ndarray:
        if rule == "bootstrap":
            return self.left_out.mean()
        apparent = self.data.apparent().estimate
        if rule == "optimism":
            return apparent + self.optimism.mean()
        if rule == "632":
            return _632(apparent, self.left_out.mean())
        sign = -1.0 if self.data.is_high_better else 1.0  # the rule is written for a loss
        return sign * _632_plus(
            sign * apparent, sign * self.left_out.mean(), sign * self.data.no_information()
        )


class _Mean:
    """The mean of the resamples' scores. It may skip undefined ones, such as the AUC of one class."""

    def __init__(self, skips: bool) -> None:
        self.skips = skips
        self.total = Total()
        self.count = Total()

    def add(self, scores: np.ndarray) -> None:
        skipped = np.isnan(scores) & self.skips
        self.total.add(np.where(skipped, 0, scores))
        self.count.add(~skipped)

    def mean(self) -> np.ndarray:
        return self.total.sums[..., 0] / self.count.sums[..., 0]


class _LeftOut:
    """The score on the rows that resamples lack: averaged by row first, or else set by set."""

    def __init__(self, data: DataSets) -> None:
        self.data = data
        self.total = Total(data.n)
        self.of_sets = _Mean(skips=True)

    def add(self, rows: np.ndarray, lacked: np.ndarray) -> None:
        if self.data.has_row_losses:
            self.total.add(rows, np.where(lacked, np.arange(self.data.n), -1))
            return
        test = chosen_rows(lacked)
        self.of_sets.add(self.data.measure(_at(rows, test), test))

    def mean(self) -> np.ndarray:
        if not self.data.has_row_losses:
            return self.of_sets.mean()
        has_one = self.total.counts > 0
        return np.where(has_one, self.total.means, 0).sum(axis=2) / has_one.sum(axis=2)


def _at(rows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Take, from the values for all n rows, those of each split's chosen rows."""
    sets, splits, _ = chosen.shape
    flat = chosen + rows.shape[3] * np.arange(sets * splits).reshape(sets, splits, 1)
    return np.take(rows.reshape(len(rows), -1, *rows.shape[4:]), flat, axis=1)


def _632(apparent: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    return 0.368 * apparent + 0.632 * left_out


def _632_plus(apparent: np.ndarray, left_out: np.ndarray, no_information: np.ndarray) -> np.ndarray:
    """Return the .632+ estimate of Efron and Tibshirani (1997).

    The more a fit overfits, the more weight goes to the left-out rows.
    """
    gain = np.minimum(left_out, no_information) - apparent
    overfits = (left_out > apparent) & (no_information > apparent)
    rate = np.where(overfits, gain / (no_information - apparent), 0)
    return _632(apparent, left_out) + gain * 0.368 * 0.632 * rate / (1 - 0.368 * rate)
