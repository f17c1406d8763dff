"""Values that are equal and differ in type, as 1 and 1.0 do. A model may tell them apart."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from cvdist.runner.cases import Case
from cvdist.runner.trial import facts
from cvdist.runner.trial.trial import Trial
from cvdist.runner.work.request import Request
from cvdist.runner.work.sameness.verdict import Answer, Verdict
from cvdist.simulation.recipe import Recipe
from cvdist.store.records import Layout
from cvdist.study.values import canonical, exact


def respelt(request: Request, trial: Trial, stored: Layout) -> dict[str, list[Any]]:
    """Give the swept values, with the store's 1 for 1.0 and the like, unless the model tells them apart."""
    case = request.first_case
    swept = request.experiment.swept
    for key, values in swept.items():
        spellings = set(map(exact, stored.axes.sweep[key]))
        twins = {canonical(value): value for value in stored.axes.sweep[key]}
        may_differ = bool(case.recipe.code) or key == "candidates"
        for index, value in enumerate(values):
            if exact(value) in spellings or canonical(value) not in twins:
                continue
            twin = twins[canonical(value)]
            cases = [replace(case, point=case.point | {key: each}) for each in (value, twin)]
            if not (may_differ and _differ(trial, *cases)):
                values[index] = twin
    return swept


def check_spelling(request: Request, trial: Trial, stored: Layout) -> None:
    """Refuse a fixed parameter that is spelt otherwise than in the store, if the model tells them apart."""
    case = request.first_case
    for name, recipe in _as_stored(case.recipe, stored):
        if _differ(trial, case, replace(case, recipe=recipe)):
            how = "in a decimal point, as 1 does from 1.0, or as a list does from a tuple"
            reason = f"{name} differs {how}, and the model tells those apart"
            raise Verdict(Answer.DIFFERENT, (reason,)).refusal()


def can_build(recipe: Recipe, stored: Layout, value: object) -> bool:
    """Tell whether the study has every file and object that a stored value names."""
    lacking = {*stored.file_hashes, *stored.sources} - {*recipe.files, *recipe.parts}
    return not any(exact(text) in exact(value) for text in lacking)


def _as_stored(recipe: Recipe, stored: Layout) -> Iterator[tuple[str, Recipe]]:
    """Yield each parameter that is spelt otherwise, with the recipe that has the store's spelling of it."""
    candidates = stored.settings.candidates
    if exact(recipe.candidates) != exact(candidates) and can_build(recipe, stored, candidates):
        yield "candidates", replace(recipe, candidates=candidates)
    if not recipe.code:
        return
    for key in sorted(recipe.params.keys() | stored.settings.params.keys()):
        now = {name: value for name, value in recipe.params.items() if name == key}
        then = {name: value for name, value in stored.settings.params.items() if name == key}
        if exact(now) != exact(then) and can_build(recipe, stored, then):
            others = {name: value for name, value in recipe.params.items() if name != key}
            yield f"params.{key}", replace(recipe, params=others | then)


def _differ(trial: Trial, first: Case, second: Case) -> bool:
    values = [
        trial.may(facts.recomputed, case.only(case.batch.splittings[0].trimmed(2)), [range(8)])
        for case in (first, second)
    ]
    if values[0] is None or values[1] is None:
        return True
    return not np.array_equal(values[0], values[1], equal_nan=True)
