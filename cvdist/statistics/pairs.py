"""Comparing cells of one n on the replications that both have.

Failures are not at random: they strike the hard data sets. So the means of two cells that lost different
replications differ even in a number that is the same in every replication.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvdist.kernels import moments as m
from cvdist.statistics.definitions import term_values
from cvdist.statistics.distributions import Distribution, Measured, distribution_of, measure
from cvdist.statistics.part import Part
from cvdist.statistics.replications import MOST_VALUES, UnreadableError, output_of, shared_spans
from cvdist.statistics.sums import add_outcomes, empty_sums

_FEWEST_GROUPS = 16  # without a gap, for a comparison from the sums alone

# Each completes "There is no comparison, because …".
ONLY_SUMS = (
    "the cells lack different replications, and their sums cannot show which ones both have. Run the study "
    'with keep = "replications".'
)
UNREADABLE = (
    "the cells lack different replications, and the stored ones cannot be read. `cvdist verify` checks the "
    "store."
)
NONE_SHARED = "no replication has a value in both cells."


class Side(NamedTuple):
    """A statistic in one cell of each pair."""

    value: np.ndarray  # (pair,)
    groups: np.ndarray  # (pair, group)


class Comparison(NamedTuple):
    """A statistic in both cells of some pairs. It is NaN where they cannot be compared."""

    first: Side
    second: Side
    replications: np.ndarray  # on which each pair is compared
    reasons: np.ndarray  # why a pair of cells that both have a value cannot be compared, or None


class Differences(NamedTuple):
    """A statistic in the first cell of some pairs, less that in the second."""

    value: np.ndarray
    se: np.ndarray
    first: np.ndarray  # the first cell's own value, on the replications that are compared
    second: np.ndarray
    replications: np.ndarray
    reasons: np.ndarray


@np.errstate(all="ignore")
def paired_error(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Give the standard error of a difference, from its spread over the groups (the last axis)."""
    differences = np.atleast_2d(first - second)
    groups = np.isfinite(differences).sum(axis=1)
    centred = differences - (np.nansum(differences, axis=1) / groups)[:, None]
    return np.sqrt(np.nansum(centred**2, axis=1) / (groups - 1) / groups)


@dataclass(frozen=True, eq=False)
class Pairs:
    """Some cells of one part, each with a cell of another part or the same. Replications are read once."""

    first: Part
    first_cells: np.ndarray
    second: Part
    second_cells: np.ndarray

    @np.errstate(all="ignore")
    def differences(self, name: str) -> Differences:
        """Subtract a statistic in each pair. Cells of different n share nothing, so they are independent."""
        if self.first.n == self.second.n:
            first_side, second_side, counts, reasons = self.compare(name)
            first = first_side.value
            second = second_side.value
            se = paired_error(first_side.groups, second_side.groups)
        else:
            first, second = (part.values(name).value[at] for part, at in self._sides)
            se = np.hypot(*(part.values(name).se[at] for part, at in self._sides))
            counts = np.minimum(*(part.count_of(name)[at] for part, at in self._sides))
            reasons = np.full(len(counts), None)
        value = first - second
        return Differences(value, np.where(np.isfinite(value), se, np.nan), first, second, counts, reasons)

    def compare(self, name: str) -> Comparison:
        """Give a statistic in both cells of each pair, on the replications that have it in both."""
        groups = {part: part.by_group(name) for part in {self.first, self.second}}
        sides = [Side(part.values(name).value[at], groups[part][at]) for part, at in self._sides]
        counts = np.minimum(*(part.count_of(name)[at] for part, at in self._sides))
        reasons = np.full(len(counts), None)
        gaps = self._failure_gaps | self._partial_gaps(name)
        is_uneven = gaps.any(axis=1) | self._differ_in_length
        is_uneven &= ~np.isnan(sides[0].value) & ~np.isnan(sides[1].value)
        distribution = distribution_of(name)
        if distribution and is_uneven.any():
            both, reason = self._measure_shared(distribution, np.flatnonzero(is_uneven))
            counts[is_uneven] = both[0].counts
            reasons[is_uneven & (counts == 0)] = reason
            for side, measured in zip(sides, both, strict=True):
                side.value[is_uneven] = measured.value
                side.groups[is_uneven] = measured.groups
        elif is_uneven.any():
            shared, reason = self._shared(gaps)
            counts[is_uneven] = np.minimum(*(part.count_of(name) for part in shared))[is_uneven]
            reasons[is_uneven & (counts == 0)] = reason
            for side, part in zip(sides, shared, strict=True):
                side.value[is_uneven] = part.by_formula(name).value[is_uneven]
                side.groups[is_uneven] = part.by_group(name)[is_uneven]
        return Comparison(sides[0], sides[1], counts, reasons)

    @property
    def _sides(self) -> list[tuple[Part, np.ndarray]]:
        return [(self.first, self.first_cells), (self.second, self.second_cells)]

    @functools.cached_property
    def _is_one_cell(self) -> np.ndarray:
        """Tell for each pair whether its cells share their splits, and so are computed once."""
        keys = [np.array([part.cells[cell].splitting.key for cell in at]) for part, at in self._sides]
        return (keys[0] == keys[1]) & (self.first is self.second)

    @functools.cached_property
    def _failure_gaps(self) -> np.ndarray:
        """Tell by (pair, group) whether one cell may have lost a replication that the other has."""
        rows = [m.FAILED, m.COUNT, m.MEAN + m.RISK_REFIT, m.M2 + m.RISK_REFIT]
        first, second = (part.sums[np.ix_(at, rows)] for part, at in self._sides)
        has_failure = (first[:, 0] > 0) | (second[:, 0] > 0)
        # Where risk_refit varies and has the very same sums, both cells lost the very same replications.
        fail_alike = (first == second).all(axis=(1, 2)) & ((first[:, 3] > 0) | ~has_failure).all(axis=1)
        return has_failure & ~(fail_alike | self._is_one_cell)[:, None]

    @functools.cached_property
    def _differ_in_length(self) -> np.ndarray:
        """Tell for each pair whether one cell has been run further, and can be cut back to the other.

        Where only sums are kept, the whole cells are compared. That is as right, but less precise.
        """
        first, second = ((part.count + part.failed)[at] for part, at in self._sides)
        return (first != second) & bool(self.first.replications and self.second.replications)

    def _partial_gaps(self, name: str) -> np.ndarray:
        """Tell by (pair, group) whether one cell may lack a value that the other has."""
        first, second = (part.is_partial(name)[at] for part, at in self._sides)
        return (first | second) & ~self._is_one_cell[:, None]

    def _shared(self, gaps: np.ndarray) -> tuple[list[Part], str]:
        """Give both sides on shared replications only, and the reason for a pair that is left with none."""
        if not (self.first.replications and self.second.replications):
            return self._whole_groups(gaps), ONLY_SUMS
        if self._read_back is None:
            return self._whole_groups(gaps), UNREADABLE
        return self._read_back, NONE_SHARED

    def _measure_shared(self, distribution: Distribution, pairs: np.ndarray) -> tuple[list[Measured], str]:
        """Give a quantile or a share of both sides on shared replications, as `_shared` gives sums."""
        readers = [(part.replications, at[pairs]) for part, at in self._sides if part.replications]
        spans = shared_spans(*(reader for reader, _ in readers))

        def read(side: int, some: np.ndarray, span: range) -> np.ndarray:
            both = [output_of(reader, distribution.of, at[some], span) for reader, at in readers]
            return np.where(np.isnan(both[1 - side]), np.nan, both[side])

        try:
            both = [
                measure(distribution, functools.partial(read, side), len(pairs), spans) for side in (0, 1)
            ]
        except UnreadableError:
            return [Measured.empty(len(pairs))] * 2, UNREADABLE
        return both, NONE_SHARED

    def _whole_groups(self, gaps: np.ndarray) -> list[Part]:
        """Keep the groups without a gap, if there are enough. They are a fair sample of what both have."""
        is_kept = ~gaps & (self.first.sums[self.first_cells, m.COUNT] > 0)
        is_kept &= is_kept.sum(axis=1, keepdims=True) >= _FEWEST_GROUPS
        return [
            part.with_sums(at, np.where(is_kept[:, None], part.sums[at], _no_sums(part, 1)))
            for part, at in self._sides
        ]

    @functools.cached_property
    def _read_back(self) -> list[Part] | None:
        """Sum again the pairs that have any gap, from the kept replications. None if those are unreadable."""
        gaps = self._failure_gaps.copy()
        for term in {*self.first.terms, *self.second.terms}:
            gaps |= self._partial_gaps(term)
        uneven = np.flatnonzero(gaps.any(axis=1) | self._differ_in_length)
        readers = [part.replications for part, _ in self._sides if part.replications]
        spans = shared_spans(*readers)
        sums = [_no_sums(part, len(at)) for part, at in self._sides]
        at_once = max(MOST_VALUES // max(reader.block_size for reader in readers), 1)
        try:
            for start in range(0, len(uneven), at_once):
                some = uneven[start : start + at_once]
                sums[0][some], sums[1][some] = self._sum_shared(some, spans)
        except UnreadableError:
            return None
        return [part.with_sums(at, own) for (part, at), own in zip(self._sides, sums, strict=True)]

    @np.errstate(all="ignore")
    def _sum_shared(self, pairs: np.ndarray, spans: list[range]) -> list[np.ndarray]:
        """Give both sides' sums for some pairs. A replication that either lacks counts as failed in both."""
        parts = [self.first, self.second]
        sums = [_no_sums(part, len(pairs)) for part in parts]
        for span in spans:
            outputs = [
                part.replications.read(at[pairs].tolist(), span)
                for part, at in self._sides
                if part.replications
            ]
            is_lost = (outputs[0]["selected"] < 0) | (outputs[1]["selected"] < 0)
            terms = [
                {term: term_values(term, own, part.best_risk) for term in part.terms}
                for part, own in zip(parts, outputs, strict=True)
            ]
            for term in terms[0].keys() & terms[1].keys():
                _share_gaps(terms[0], terms[1], term)
            for part, own_sums, own, own_terms in zip(parts, sums, outputs, terms, strict=True):
                own["selected"][is_lost] = -1
                add_outcomes(own_sums, own, list(own_terms.values()), span.start, part.best_risk)
        return sums


def _share_gaps(first: dict[str, np.ndarray], second: dict[str, np.ndarray], term: str) -> None:
    """Blank a term in both cells wherever either has no value."""
    is_blank = np.isnan(first[term]) | np.isnan(second[term])
    for terms in (first, second):
        terms[term] = np.where(is_blank, np.nan, terms[term])


def _no_sums(part: Part, cells: int) -> np.ndarray:
    return empty_sums(cells, part.candidates, len(part.terms))
