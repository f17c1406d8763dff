"""Whether a model still gives a store's numbers, by computing a few of them again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvdist.errors import counted
from cvdist.kernels.moments import FAILED, GROUPS
from cvdist.runner.cases import Case, simulate_with_warnings
from cvdist.runner.trial.trial import Trial
from cvdist.runner.work.trial_results import TrialResults
from cvdist.simulation.outputs import Outcomes
from cvdist.simulation.recipe import METRIC
from cvdist.statistics.sums import by_name
from cvdist.store.kept import read_kept
from cvdist.store.ledger import BlockMarker, Ledger
from cvdist.store.series import Series
from cvdist.store.tally import BlockSums

_FEWEST = 4  # replications of a series
_MOST = 64
_MOST_ONE_BY_ONE = 256  # past that, a whole block is computed, so many at a time:
_AT_ONCE = 4096
_SECONDS = 10.0  # for a thorough check
_MOST_SERIES = 64
_SUMMED = ("estimate", "risk", "risk_refit")


class Pair(NamedTuple):
    """A stored series, and what should give its values."""

    series: Series
    case: Case


class Evidence(NamedTuple):
    """How many values agreed, or the first difference."""

    replications: int = 0
    series: int = 0  # that were compared
    total_series: int = 0
    difference: str | None = None

    def __str__(self) -> str:
        if self.difference:
            return self.difference
        if not self.replications:
            return "No finished replication could be compared."
        text = f"cvdist recomputed {counted(self.replications, 'finished replication')}"
        if self.total_series > 1:
            text += f", at {self.series:,} of its {self.total_series:,} combinations of n and swept values"
        return f"{text}, and all agree."


class _Compared(NamedTuple):
    """Stored and recomputed outputs, by (splitting, place). A place is a replication or a group of them."""

    keys: list[str]
    places: list[str]
    replications: int
    stored: dict[str, np.ndarray]
    now: dict[str, np.ndarray]


@dataclass(frozen=True)
class _StoredBlock:
    ledger: Ledger
    series: Series
    marker: BlockMarker
    sums: BlockSums

    @property
    def replications(self) -> range:
        return self.marker.span(self.series)


def recheck(findings: TrialResults, ledger: Ledger, pairs: Sequence[Pair], is_thorough: bool) -> Evidence:
    """Compare series that have a finished block. A glance does for a change that would show anywhere."""
    if not findings.is_repeatable or not pairs:
        return Evidence()
    chosen = _spread(pairs) if is_thorough else _glance(pairs)
    seconds = _SECONDS / len(chosen) if is_thorough else 0
    counts = []
    for pair in chosen:
        compared = _compare(findings, ledger, pair, seconds)
        if compared is None:
            continue
        difference = _difference(pair.series, compared, findings.is_iterative, is_thorough)
        if difference:
            return Evidence(difference=difference)
        if np.isfinite(compared.stored["risk_refit"] + compared.now["risk_refit"]).any():
            counts.append(compared.replications)
    return Evidence(sum(counts), len(counts), len(pairs))


def _glance(pairs: Sequence[Pair]) -> list[Pair]:
    """Choose the last pair, and the first of each swept learner and metric, since any one may change."""
    first: dict[tuple[str, str], int] = {}
    for at, pair in enumerate(pairs):
        for key in ("candidates", METRIC):
            first.setdefault((key, repr(pair.series.point.get(key))), at)
    return [pairs[at] for at in sorted({*first.values(), len(pairs) - 1})]


def _spread(pairs: Sequence[Pair]) -> list[Pair]:
    """Choose all, if they are few and cheap, or else enough to meet every n and swept value."""
    if len(pairs) <= _MOST_SERIES and _FEWEST * sum(each.series.seconds for each in pairs) <= _SECONDS:
        return list(pairs)
    seen: set[tuple[int, int]] = set()  # axes, and positions along them
    chosen = []
    for pair in (pairs[-1], *pairs):
        if not seen.issuperset(enumerate(pair.series.position)):
            seen.update(enumerate(pair.series.position))
            chosen.append(pair)
    return chosen[:: math.ceil(len(chosen) / _MOST_SERIES)]


def _compare(findings: TrialResults, ledger: Ledger, pair: Pair, seconds: float) -> _Compared | None:
    """Compare in the first finished block: every cell if the time allows, and otherwise the cheapest."""
    series = pair.series
    marker = next(iter(ledger.marks(series).values()))
    sums = ledger.tally(series, marker)
    if sums is None:
        return None
    whole = sums.having(marker.replications)
    usable = {key for key, count in zip(sums.splittings, sums.succeeded, strict=True) if count} & whole
    splittings = [each for each in pair.case.batch.splittings if each.key in usable]
    if not splittings:
        return None
    fewest = _FEWEST if series.shard else max(_FEWEST, marker.replications // GROUPS)
    if fewest * series.seconds > seconds:
        splittings = [min(splittings, key=lambda each: each.fits)]
    affordable = int(min(seconds / max(series.seconds, 1e-9), _MOST))
    count = min(max(affordable, _FEWEST), marker.replications)
    block = _StoredBlock(ledger, series, marker, sums)
    case = pair.case.only(*splittings)
    if series.shard:
        return _compare_values(findings.trial, block, case, count)
    if findings.is_iterative and marker.replications > GROUPS:  # one stray fit would move a group's mean
        return None
    return _compare_means(findings.trial, block, case, count)


def _compare_values(trial: Trial, block: _StoredBlock, case: Case, count: int) -> _Compared | None:
    kept = read_kept(block.ledger.backend, block.series, block.marker, block.sums)
    cells = kept.sound_cells(block.series)
    case = case.only(*(each for each in case.batch.splittings if each.key in cells))
    keys = [each.key for each in case.batch.splittings]
    replications = block.replications[:count]
    now = trial.may(recomputed, case, [replications]) if keys else None
    if not now:
        return None
    stored = {name: values[[cells[key] for key in keys], :count] for name, values in kept.values.items()}
    return _Compared(keys, [f"replication {each}" for each in replications], count, stored, now)


def _compare_means(trial: Trial, block: _StoredBlock, case: Case, count: int) -> _Compared | None:
    """Compare where only sums are kept, and so only the mean of each group of replications is known."""
    everything = block.replications
    group_count = min(math.ceil(count / len(everything[::GROUPS])), GROUPS)
    groups = [everything[first::GROUPS] for first in range(group_count)]
    members = [replication for group in groups for replication in group]
    if len(members) <= _MOST_ONE_BY_ONE:
        spans = [range(each, each + 1) for each in members]
        columns = np.arange(len(members))
    else:
        spans = [everything[start : start + _AT_ONCE] for start in range(0, len(everything), _AT_ONCE)]
        columns = np.array(members) - everything.start
    outcomes = trial.may(recomputed, case, spans)
    if not outcomes:
        return None
    keys = [each.key for each in case.batch.splittings]
    rows = [block.sums.splittings.index(key) for key in keys]
    sums = block.sums.sums[rows][..., [group[0] % GROUPS for group in groups]]  # (splitting, sum, group)
    means = by_name(sums, block.sums.rows, [f"{name}.mean" for name in _SUMMED])
    stored = {name: np.where(sums[:, FAILED], np.nan, means[:, at]) for at, name in enumerate(_SUMMED)}
    by_group = np.split(columns, np.cumsum([len(group) for group in groups])[:-1])
    now = {name: np.stack([outcomes[name][:, at].mean(1) for at in by_group], 1) for name in _SUMMED}
    places = [f"the mean of replications {group[0]}, {group[0] + GROUPS}, …" for group in groups]
    return _Compared(keys, places, len(members), stored, now)


def _difference(series: Series, compared: _Compared, is_iterative: bool, is_thorough: bool) -> str | None:
    """Describe the first value that differs. Failures come and go, so only a thorough check counts them."""
    counts = np.isfinite(compared.stored["risk_refit"])
    if not is_thorough:
        counts &= np.isfinite(compared.now["risk_refit"])
    allowed = counts.sum() / 2 if is_iterative else 0  # a fit may end in another local minimum
    for name, stored in compared.stored.items():
        # Another library's rounding may break a tie between candidates.
        if name not in compared.now or (name == "selected" and not is_thorough):
            continue
        now = compared.now[name]
        # Relative to the largest, since values of any scale may be studied, and one may be near 0 by chance.
        floor = 1e-10 * np.abs(stored[np.isfinite(stored)]).max(initial=0) + (0 if is_thorough else 1e-12)
        differs = counts & ~np.isclose(now, stored, rtol=1e-7, atol=floor, equal_nan=True)
        if differs.sum() > allowed:
            row, place = np.argwhere(differs)[0]
            cell = next(each for each in series.cells if each.splitting.key == compared.keys[row])
            ratio = f" at gamma = {cell.gamma}" if cell.gamma else ""
            return (
                f"At {series}, finished replications now give other values: under {cell.scheme}{ratio}, "
                f"{name} was {stored[row, place]:.9g} and is now {now[row, place]:.9g} in "
                f"{compared.places[place]}."
            )
    return None


def recomputed(case: Case, spans: Sequence[range]) -> Outcomes:
    """Compute some replications, by (splitting, replication). It runs in the trial's process."""
    model = case.build()
    found = [simulate_with_warnings(model, case.at(span).batch).outcomes for span in spans]
    return Outcomes({name: np.hstack([each[name] for each in found]) for name in found[0]})
