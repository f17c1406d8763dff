"""Values that are equal and differ in type, as 1 and 1.0 do. A model may tell them apart."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from cvdist.runner.batches import Case
from cvdist.runner.trial import Trial, facts
from cvdist.runner.work.compatibility import refusal
from cvdist.runner.work.identity import can_build
from cvdist.runner.work.request import Request
from cvdist.store.records import Layout
from cvdist.study.values import canonical, exact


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
    """The same for what is not swept and has no edit, where a difference is a change of the experiment."""
    case = next(iter(request.series.values())).case
    for name, changes in _respellings(case, old):
        if _differ(trial, case, replace(case, recipe=replace(case.recipe, **changes))):
            how = "in a decimal point, as 1 does from 1.0, or as a list does from a tuple"
            raise refusal([f"{name} differs {how}, and the model tells those apart"])


def _respellings(case: Case, old: Layout) -> Iterator[tuple[str, dict[str, Any]]]:
    recipe, settings = case.recipe, old.settings
    if exact(recipe.candidates) != exact(settings.candidates) and can_build(recipe, old, settings.candidates):
        yield "candidates", {"candidates": settings.candidates}
    for key in sorted(recipe.params.keys() | settings.params.keys()) if recipe.code else ():
        now, then = ({key: each[key]} if key in each else {} for each in (recipe.params, settings.params))
        if exact(now) != exact(then) and can_build(recipe, old, then):
            yield f"params.{key}", {"params": {k: v for k, v in recipe.params.items() if k != key} | then}


def _differ(trial: Trial, a: Case, b: Case) -> bool:
    first, second = (
        trial.may(facts.recomputed, c.only(c.batch.splittings[0].trimmed(2)), [range(8)]) for c in (a, b)
    )
    return first is None or second is None or not np.array_equal(first, second, equal_nan=True)
