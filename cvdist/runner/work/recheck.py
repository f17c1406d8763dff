"""Whether a model still gives a store's numbers, by computing a few of them again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cvdist.errors import counted
from cvdist.kernels import moments as m
from cvdist.runner.batches import Case, simulate_counting
from cvdist.runner.trial import Trial
from cvdist.simulation.outputs import Outcomes
from cvdist.statistics.sums import by_name
from cvdist.store.kept import read_kept
from cvdist.store.ledger import BlockMarker, Ledger
from cvdist.store.series import Series
from cvdist.store.tally import Tally

_FEW, _MANY, _ONE_BY_ONE = 4, 64, 256
_SECONDS, _MOST_SERIES = 10.0, 64  # for an edit, which may bear on some cells alone
_NAMES = ("estimate", "risk", "risk_refit")


class Pair(NamedTuple):
    """A stored series, and what should give its values."""

    series: Series
    case: Case


class Evidence(NamedTuple):
    replications: int = 0
    series: int = 0
    of: int = 0
    difference: str = ""

    def __str__(self) -> str:
        if self.difference or not self.replications:
            return self.difference or "No finished replication could be compared."
        where = f", at {self.series:,} of its {self.of:,} combinations of n and swept values" * (self.of > 1)
        return (
            f"cvdist recomputed {counted(self.replications, 'finished replication')}{where}, and all agree."
        )


class _Compared(NamedTuple):
    """By (splitting, replication or group of them)."""

    keys: list[str]
    places: list[str]
    replications: int
    due: dict[str, np.ndarray]
    now: dict[str, np.ndarray]


def recheck(trial: Trial, ledger: Ledger, pairs: Sequence[Pair], iterative: bool, is_edit: bool) -> Evidence:
    """Of pairs with a finished block. Other libraries would show anywhere, so a glance does for them."""
    chosen = _spread(pairs) if is_edit else [*pairs[:1], *pairs[1:][-1:]]
    counts = []
    for series, case in chosen:
        if found := _compared(trial, ledger, series, case, is_edit * _SECONDS / len(chosen), iterative):
            if difference := _difference(series, found, iterative, is_edit):
                return Evidence(difference=difference)
            if np.isfinite(found.due["estimate"] + found.now["estimate"]).any():
                counts.append(found.replications)
    return Evidence(sum(counts), len(counts), len(pairs))


def _spread(pairs: Sequence[Pair]) -> list[Pair]:
    """All, if they are few and cheap. Otherwise enough to meet every n and swept value, up to a limit."""
    if len(pairs) <= _MOST_SERIES and _FEW * sum(each.series.seconds for each in pairs) <= _SECONDS:
        return list(pairs)
    seen, chosen = set[tuple[int, int]](), []
    for pair in (pairs[-1], *pairs):
        if not seen.issuperset(enumerate(pair.series.position)):
            seen.update(enumerate(pair.series.position))
            chosen.append(pair)
    return chosen[:: -(-len(chosen) // _MOST_SERIES)]


def _compared(
    trial: Trial, ledger: Ledger, series: Series, case: Case, seconds: float, iterative: bool
) -> _Compared | None:
    """In the first finished block: every cell if the time allows, and otherwise the cheapest."""
    mark = next(iter(ledger.marks(series).values()))
    if not (tally := ledger.tally(series, mark)):
        return None
    done = {key for key, count in zip(tally.splittings, tally.succeeded, strict=True) if count}
    if not (live := [each for each in case.batch.splittings if each.key in done]):
        return None
    affordable = int(min(seconds / max(series.seconds, 1e-9), _MANY))
    least = _FEW if series.shard else max(_FEW, mark.replications // m.GROUPS)
    if least * series.seconds > seconds:
        live = [min(live, key=lambda each: each.fits)]
    count, case = min(max(affordable, _FEW), mark.replications), case.only(*live)
    if series.shard:
        return _of_values(trial, ledger, series, mark, tally, case, count)
    if iterative and mark.replications > m.GROUPS:  # one fit that went another way would move the mean
        return None
    return _of_sums(trial, series, mark, tally, case, count)


def _of_values(
    trial: Trial, ledger: Ledger, series: Series, mark: BlockMarker, tally: Tally, case: Case, count: int
) -> _Compared | None:
    kept, start = read_kept(ledger.backend, series, mark, tally), mark.block * series.block_size
    cells = kept.sound_cells(series)
    case = case.only(*(each for each in case.batch.splittings if each.key in cells))
    keys, first = [each.key for each in case.batch.splittings], range(start, start + count)
    if not keys or not (now := trial.may(recomputed, case, [first])):
        return None
    due = {name: values[[cells[key] for key in keys], :count] for name, values in kept.values.items()}
    return _Compared(keys, [f"replication {r}" for r in first], count, due, now)


def _of_sums(
    trial: Trial, series: Series, mark: BlockMarker, tally: Tally, case: Case, count: int
) -> _Compared | None:
    """Only the mean of each group of replications is known."""
    block = range(start := mark.block * series.block_size, start + mark.replications)
    groups = [block[g :: m.GROUPS] for g in range(min(-(-count // len(block[:: m.GROUPS])), m.GROUPS))]
    members = [r for group in groups for r in group]
    if len(members) <= _ONE_BY_ONE:
        ranges, columns = [range(r, r + 1) for r in members], np.arange(len(members))
    else:
        ranges, columns = [block[i : i + 4096] for i in range(0, len(block), 4096)], np.array(members) - start
    if not (now := trial.may(recomputed, case, ranges)):
        return None
    keys, parts = [each.key for each in case.batch.splittings], np.cumsum([*map(len, groups)])[:-1]
    sums = tally.sums[[*map(tally.splittings.index, keys)]][..., [group[0] % m.GROUPS for group in groups]]
    means = by_name(sums, tally.rows, [f"{name}.mean" for name in _NAMES])
    due = {name: np.where(sums[:, m.FAILED], np.nan, means[:, i]) for i, name in enumerate(_NAMES)}
    now = {name: np.stack([now[name][:, at].mean(1) for at in np.split(columns, parts)], 1) for name in due}
    places = [f"the mean of replications {group[0]}, {group[0] + m.GROUPS}, …" for group in groups]
    return _Compared(keys, places, len(members), due, now)


def _difference(series: Series, found: _Compared, iterative: bool, is_edit: bool) -> str:
    """A failure is no evidence, as its cause may come and go, unless an edit brought it."""
    counts = np.isfinite(found.due["estimate"]) & (is_edit | np.isfinite(found.now["estimate"]))
    skipped = () if is_edit else ("selected",)  # another library's rounding may break a tie
    for name in (each for each in found.due if each in found.now and each not in skipped):
        due, now = found.due[name], found.now[name]
        # Relative to the largest, since values of any scale may be studied, and one may be near 0 by chance.
        floor = 1e-10 * np.abs(due[np.isfinite(due)]).max(initial=0) + 1e-12 * (not is_edit)
        differs = counts & ~np.isclose(now, due, rtol=1e-7, atol=floor, equal_nan=True)
        if differs.sum() > 0.5 * iterative * counts.sum():
            s, r = np.argwhere(differs)[0]
            cell = next(each for each in series.cells if each.splitting.key == found.keys[s])
            ratio = f" at gamma = {cell.gamma}" * bool(cell.gamma)
            return (
                f"At {series}, finished replications now give other values: under {cell.scheme}{ratio}, "
                f"{name} was {due[s, r]:.9g} and is now {now[s, r]:.9g} in {found.places[r]}."
            )
    return ""


def recomputed(case: Case, ranges: Sequence[range]) -> Outcomes:
    model = case.build()
    found = [simulate_counting(model, replace(case.batch, replications=each)).outcomes for each in ranges]
    return Outcomes({name: np.hstack([each[name] for each in found]) for name in found[0]})
