"""The statistics and flags of the cells of one series."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cvdist.kernels import moments as m
from cvdist.statistics import limits
from cvdist.statistics.about import HIGH, LOW, Measure
from cvdist.statistics.definitions import Statistic, statistic, values_of
from cvdist.statistics.distributions import DAMAGED, NOT_KEPT, Measured, Quantile, distribution_of, measure
from cvdist.statistics.limits import Limit
from cvdist.statistics.moments import Moments, Values
from cvdist.statistics.replications import Replications, UnreadableError, output_of, shared_spans
from cvdist.statistics.sums import pooled
from cvdist.statistics.tails import FULL_COUNT
from cvdist.study.cells import Cell

_RARE = 15  # with fewer events, ± 1.96 standard errors holds the truth under 92% of the time
_AGAINST_BEST = ("mse", "mse_bias", "mse_cross")


@dataclass(frozen=True, eq=False)
class Part:
    """The cells of one experiment at one n and swept point, with a table of sums for each."""

    experiment: str
    point: Mapping[str, object]  # by coordinate
    cells: Sequence[Cell]
    sums: np.ndarray  # (cell, row, group)
    best_risk: float
    true_index: int | None
    terms: tuple[str, ...] = ()
    marked: Mapping[str, np.ndarray | bool] = field(default_factory=dict)  # the store's flags, by cell
    source_rows: int | None = None  # of the table that samples are drawn from without replacement
    has_unknown_noise: bool = False  # whether `risk` has a sampling error whose variance is not recorded
    replications: Replications | None = None  # None where only sums are kept
    is_sampled: bool = False  # whether `risk` is measured on a sample of rows
    metric: Measure | None = None  # None for a loss without a name
    is_of_metrics: bool = False  # whether the study lists its metric among `metrics`

    @property
    def n(self) -> int:
        return self.cells[0].splitting.n

    @property
    def candidates(self) -> int:
        return self._grouped.candidates

    @property
    def count(self) -> np.ndarray:
        """How many replications of each cell succeeded."""
        return self._whole.sums[:, m.COUNT, 0].astype(np.int64)

    @property
    def failed(self) -> np.ndarray:
        """How many replications of each cell failed."""
        return self._whole.sums[:, m.FAILED, 0].astype(np.int64)

    def with_sums(self, cells: np.ndarray, sums: np.ndarray) -> "Part":
        """Give some of the cells, with the sums of only some of their replications."""
        chosen = [self.cells[cell] for cell in cells]
        return replace(self, cells=chosen, sums=sums, marked={}, replications=None)

    def definition(self, name: str) -> Statistic:
        """Look up a statistic, or a value that this series records."""
        return statistic(name, self.terms)

    def ideal(self, name: str, level: float) -> float:
        """Give a statistic's best value: LOW, HIGH or a target. `level` is that of the intervals."""
        of_metric = self.metric.ideal if self.metric else LOW
        ideals = {"risk": of_metric, "probability": HIGH, "bias": 0.0, "coverage": level}
        return ideals.get(self.definition(name).kind, LOW)

    def lacks(self, output: str) -> np.ndarray:
        """Tell which cells succeed without that output, as one with a truth and no estimate does."""
        features = {"estimate": m.ESTIMATE, "risk": m.RISK}
        if output not in features:
            return np.zeros(len(self.cells), bool)
        return (self.count > 0) & np.isnan(self._whole.sums[:, m.MEAN + features[output], 0])

    def measured(self, name: str) -> Measured | None:
        """Give a quantile or a share, from the kept replications. It is None if they cannot be read."""
        if name not in self._measured:
            self._measured[name] = self._measure(name)
        return self._measured[name]

    def values(self, name: str) -> Values:
        """Give a statistic of each cell. It is NaN where it has no right value."""
        if name not in self._values:
            value, se, dominated, skewed = self.by_formula(name)
            is_given = np.equal(self._limits(name), None)  # type: ignore[call-overload]
            self._values[name] = Values(
                np.where(is_given, value, np.nan),
                np.where(is_given, se, np.nan),
                dominated & is_given,
                skewed & is_given,
            )
        return self._values[name]

    @np.errstate(all="ignore")
    def by_formula(self, name: str) -> Values:
        """Give a statistic of each cell, even where a limit withholds it."""
        if distribution_of(name):
            measured = self.measured(name) or Measured.empty(len(self.cells))
            never = np.zeros(len(self.cells), bool)
            return Values(measured.value, measured.se, never, never)
        return Values(*(array[:, 0] for array in values_of(name, self._whole)))

    def reasons(self, name: str) -> list[str | None]:
        """Say for each cell why a statistic that it could have is withheld."""
        has_replications = self.count_of(name) > 0
        if name in _AGAINST_BEST and not self.is_of_metrics:
            has_replications &= np.isfinite(self.best_risk)
        return np.where(has_replications, self._limits(name), None).tolist()  # type: ignore[call-overload]

    @np.errstate(all="ignore")
    def by_group(self, name: str) -> np.ndarray:
        """Give a statistic by (cell, group), for paired errors."""
        if distribution_of(name):
            return (self.measured(name) or Measured.empty(len(self.cells))).groups
        own_way = self.definition(name).by_group
        return own_way(self._whole) if own_way else values_of(name, self._grouped).value

    def count_of(self, name: str) -> np.ndarray:
        """Count the replications of each cell that have a value for a statistic."""
        term = self._term(name)
        if term is None:
            return self.count
        return np.nan_to_num(self._whole.term_sums(term).size[:, 0]).astype(np.int64)

    def is_partial(self, name: str) -> np.ndarray:
        """Tell by (cell, group) whether a replication succeeded but has no value for a statistic."""
        term = self._term(name)
        if term is None or term not in self.terms:
            return np.zeros(self._grouped.count.shape, bool)
        has_some = self.count_of(name)[:, None] > 0
        return has_some & (self._grouped.term_sums(term).size < self._grouped.count)

    def is_rough(self, name: str) -> np.ndarray:
        """Tell in which cells too few replications lie beyond a quantile for a sure error."""
        measured = self.measured(name) if distribution_of(name) else None
        return measured.is_rough if measured else np.zeros(len(self.cells), bool)

    @np.errstate(all="ignore")
    def flags(self, names: Sequence[str]) -> np.ndarray:
        """Give each cell's flags about these statistics, joined by semicolons."""
        count = self.count
        raised = {"failed": self.failed > 0}
        raised |= {flag: np.broadcast_to(cells, count.shape) for flag, cells in self.marked.items()}
        raised |= {f"dominated:{name}": self.values(name).dominated for name in names}
        for name in names:
            value, _, dominated, skewed = self.values(name)
            raised[f"skewed:{name}"] = skewed & ~dominated & np.isfinite(value)
            raised[f"rare:{name}"] = self.is_rough(name)
            if self.definition(name).is_share:
                events = np.round(np.minimum(value, 1 - value) * count)
                raised[f"rare:{name}"] = (events > 0) & (events < _RARE) & (count >= FULL_COUNT)
            if self._term(name) in self.terms:
                raised[f"partial:{name}"] = np.isfinite(value) & (self.count_of(name) < count)
        flags: list[list[str]] = [[] for _ in count]
        for flag, cells in raised.items():
            for cell in np.flatnonzero(cells):
                flags[cell].append(flag)
        return np.array([";".join(each) for each in flags], object)

    @np.errstate(all="ignore")
    def _limits(self, name: str) -> np.ndarray:
        """Give for each cell the reason of the first limit that it is beyond, or None."""
        reasons = np.full((len(self.cells), 1), None)
        for limit in reversed(list(self._all_limits(name))):
            reasons[np.broadcast_to(limit.cells, reasons.shape)] = limit.reason
        return reasons[:, 0]

    def _all_limits(self, name: str) -> Iterator[Limit]:
        found = self.definition(name)
        yield Limit(self.lacks(found.of)[:, None], limits.NO_ESTIMATE)
        if name in _AGAINST_BEST and self.is_of_metrics:
            yield Limit(bool(np.isnan(self.best_risk)), limits.NO_BEST)
        distribution = distribution_of(name)
        if distribution:
            yield Limit(self.replications is None, NOT_KEPT)
            if distribution != Quantile(found.of, 0.5):  # noise moves a median far less
                yield from limits.of_spread(self._whole, found.of)
            yield Limit(self.measured(name) is None, DAMAGED)
        if found.limits:
            yield from found.limits(self._whole)

    def _term(self, name: str) -> str | None:
        """Name the term whose sums count a statistic's values. It is None where every success has one."""
        distribution = distribution_of(name)
        if distribution:
            name = distribution.of
        return None if self.definition(name).compute else name

    def _measure(self, name: str) -> Measured | None:
        distribution = distribution_of(name)
        assert distribution
        if self.replications is None:
            return None
        if not self.count_of(name).any():
            return Measured.empty(len(self.cells))
        read = functools.partial(output_of, self.replications, distribution.of)
        try:
            return measure(distribution, read, len(self.cells), shared_spans(self.replications))
        except UnreadableError:
            return None

    @functools.cached_property
    def _measured(self) -> dict[str, Measured | None]:
        return {}

    @functools.cached_property
    def _values(self) -> dict[str, Values]:
        return {}

    @functools.cached_property
    def _grouped(self) -> Moments:
        return Moments(
            self.sums,
            self.terms,
            is_holdout=np.array([[cell.splitting.kind.endswith("holdout")] for cell in self.cells]),
            best_risk=self.best_risk,
            true_index=self.true_index,
            drawn_share=self.n / self.source_rows if self.source_rows else 0.0,
            has_unknown_noise=self.has_unknown_noise,
        )

    @functools.cached_property
    def _whole(self) -> Moments:
        return replace(self._grouped, sums=pooled(self.sums, len(self.terms)), groups=self._grouped)
