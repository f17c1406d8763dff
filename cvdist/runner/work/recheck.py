"""Whether a model still gives the store's numbers, by computing a few of them again."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from cvdist.errors import InputError
from cvdist.kernels import moments as m
from cvdist.runner.batches import Case
from cvdist.runner.trial import Trial, facts
from cvdist.runner.work.request import Request
from cvdist.statistics.sums import by_name
from cvdist.store.kept import read_kept
from cvdist.store.ledger import Ledger
from cvdist.store.records import Layout
from cvdist.store.series import Series
from cvdist.study.values import canonical, exact

_FEW, _ONE_BY_ONE = 4, 256
_NAMES = ("estimate", "risk", "risk_refit")


def agrees(trial: Trial, ledger: Ledger, series: Series, case: Case, iterative: bool) -> bool | None:
    """For the first finished block's cheapest cell. None where that leaves nothing to compare."""
    mark = next(iter(ledger.marks(series).values()), None)
    if not mark or not (tally := ledger.tally(series, mark)):
        return None
    live, start = {each.key: each for each in case.batch.splittings}, mark.block * series.block_size
    rows = [row for row, key in enumerate(tally.splittings) if key in live and tally.succeeded[row]]
    if not rows:
        return None
    row = min(rows, key=lambda row: live[tally.splittings[row]].fits)
    case, block = case.only(live[tally.splittings[row]]), range(start, start + mark.replications)
    if series.shard:
        kept, cell = (
            read_kept(ledger.backend, series, mark, tally),
            [c.splitting.key for c in series.cells].index(tally.splittings[row]),
        )
        if not all(kept.is_sound[name][cell] for name in _NAMES):
            return None
        due, now = (
            np.array([kept.values[name][cell, :_FEW] for name in _NAMES]),
            trial.may(facts.recomputed, case, [block[:_FEW]]),
        )
        return None if now is None else _close(now[:, 0], due, iterative)
    group = block[:: m.GROUPS]  # only a group's mean is known
    if tally.sums[row, m.FAILED, start % m.GROUPS] or (iterative and len(group) > 1):
        return None
    one_by_one = len(group) <= _ONE_BY_ONE
    ranges = (
        [range(r, r + 1) for r in group]
        if one_by_one
        else [block[i : i + 4096] for i in range(0, len(block), 4096)]
    )
    if (now := trial.may(facts.recomputed, case, ranges)) is None:
        return None
    due = by_name(tally.sums, tally.rows, [f"{name}.mean" for name in _NAMES])[row, :, start % m.GROUPS]
    return _close(now[:, 0, :: 1 if one_by_one else m.GROUPS].mean(axis=1), due, iterative)


def _close(now: np.ndarray, due: np.ndarray, iterative: bool) -> bool | None:
    """A failure on either side is no evidence: its cause may come and go."""
    if not (both := np.isfinite(now) & np.isfinite(due)).any():
        return None
    return bool(np.mean(~np.isclose(now[both], due[both], rtol=1e-7, atol=1e-12)) <= 0.5 * iterative)


def respelt(request: Request, trial: Trial, old: Layout) -> dict[str, list[Any]]:
    """The swept values, with the store's 1 for 1.0 and the like, unless the model tells them apart."""
    case, swept = next(iter(request.series.values())).case, request.experiment.swept
    for key, values in swept.items():
        stored, twins = set(map(exact, old.axes.sweep[key])), {canonical(v): v for v in old.axes.sweep[key]}
        for at, value in enumerate(values):
            if exact(value) not in stored and canonical(value) in twins:
                pair = [
                    replace(case, point=case.point | {key: each}) for each in (value, twins[canonical(value)])
                ]
                may_differ = case.recipe.code or key == "candidates"
                values[at] = value if may_differ and _differ(trial, *pair) else twins[canonical(value)]
    return swept


def check_spelling(request: Request, trial: Trial, old: Layout) -> None:
    """The same for what is not swept, where a difference is a change of the experiment."""
    case = next(iter(request.series.values())).case
    for name, changes in _respellings(case, old):
        if _differ(trial, case, replace(case, recipe=replace(case.recipe, **changes))):
            raise InputError(
                f"{name} differs from the store in a decimal point, as 1 does from 1.0, and the model "
                "tells those "
                "apart. Put it back, or use another store or another name for the experiment."
            )


def _respellings(case: Case, old: Layout) -> Iterator[tuple[str, dict[str, Any]]]:
    recipe, settings = case.recipe, old.settings
    if exact(recipe.candidates) != exact(settings.candidates):
        yield "candidates", {"candidates": settings.candidates}
    for key, value in recipe.params.items() if recipe.code else ():
        if key in settings.params and exact(value) != exact(settings.params[key]):
            yield f"params.{key}", {"params": recipe.params | {key: settings.params[key]}}


def _differ(trial: Trial, a: Case, b: Case) -> bool:
    first, second = (
        trial.may(facts.recomputed, c.only(c.batch.splittings[0].trimmed(2)), [range(8)]) for c in (a, b)
    )
    return first is None or second is None or not np.array_equal(first, second, equal_nan=True)
