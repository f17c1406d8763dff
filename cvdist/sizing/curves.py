"""The learning curves that a study asks about, and their readings in a store."""

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from cvdist.errors import InputError
from cvdist.runner.work import Work
from cvdist.simulation.recipe import METRIC
from cvdist.sizing.crossing import Reading
from cvdist.sizing.goal import Goal
from cvdist.statistics import limits
from cvdist.statistics.definitions import check_name, why_empty
from cvdist.statistics.distributions import DAMAGED, NOT_KEPT, distribution_of
from cvdist.statistics.optimum import is_trusted
from cvdist.statistics.part import Part
from cvdist.statistics.versus import position_of
from cvdist.store.backends import Backend
from cvdist.store.manifest import find_manifest, ledger_of
from cvdist.store.rules import obstacles
from cvdist.store.series import Series, series_of
from cvdist.store.summary import stored_part
from cvdist.study.cells import points_of
from cvdist.study.load import Study, located
from cvdist.study.schema import Experiment, Until
from cvdist.study.values import canonical

# Each completes "There is no value, because …".
MOSTLY_FAILS = "most replications fail. `cvdist status` says why."
HEAVY_TAIL = "a few replications carry the statistic, and its expectation may be infinite."

# The limits that only bind harder as n grows.
_OF_LARGE_N = (
    limits.FEW_TABLE_ROWS,
    limits.SHARED_ROWS,
    limits.PUSHED_APART,
    limits.WIDENED,
    limits.WIDENED_IN_TABLE,
)


class Curve(NamedTuple):
    """One scheme and ratio at one swept point, as n varies."""

    experiment: str
    point: Mapping[str, Any]
    scheme: str  # its label
    gamma: str  # a fraction, or "loo"

    def cell_in(self, series: Series) -> int | None:
        gamma = Fraction(1, series.n) if self.gamma == "loo" else Fraction(self.gamma)
        places = [(cell.scheme, cell.gamma) for cell in series.cells]
        return places.index((self.scheme, gamma)) if (self.scheme, gamma) in places else None


class Stored(NamedTuple):
    """A series, as the store has it now."""

    series: Series
    part: Part
    is_finished: bool


def curves_of(study: Study, goal: Goal, metric: str | None) -> list[Curve]:
    """List the curves to search. Raises InputError where the study cannot answer."""
    curves = []
    for name, experiment in study.experiments.items():
        with located(study.source, name):
            if distribution_of(goal.statistic) and experiment.keep == "summary":
                raise InputError(f"there is no {goal.statistic}, because {NOT_KEPT}")
            if any("all" in entry.gamma for entry in experiment.entries):
                raise InputError('gamma = "all" gives other ratios at each n. List the ratios to size.')
            curves += [
                Curve(name, point, entry.label, gamma)
                for point in _points(experiment, metric)
                for entry in experiment.entries
                for gamma in entry.gamma
            ]
    return curves


def _points(experiment: Experiment, metric: str | None) -> Iterator[dict[str, Any]]:
    labels = experiment.swept[METRIC] if experiment.metrics else []
    if metric is not None and not labels:
        raise InputError(f"it lists no metrics. Add metrics = [{metric!r}], or leave out --metric.")
    if metric is None and len(labels) > 1:
        raise InputError(f"it has several metrics. Pick one with --metric: {', '.join(labels)}.")
    chosen = labels[position_of(METRIC, metric, labels)] if metric is not None else None
    return (point for point in points_of(experiment) if chosen is None or point[METRIC] == chosen)


def check_goal(goal: Goal, curves: Sequence[Curve], name: str, work: Work) -> None:
    """Raise InputError if no n could give the goal's statistic a value in the planned experiment."""
    layout = work.manifest.experiments[name]
    places = {_place(curve.experiment, curve.point) for curve in curves}
    asked = [series for series in work.series if _place(name, series.point) in places]
    check_name(goal.statistic, max(series.candidates for series in asked), layout.facts.records)
    for _, obstacle in obstacles(asked, Until(statistic=goal.statistic, se=1.0), layout):
        if not obstacle.endswith(_OF_LARGE_N):  # which a smaller n mends
            raise InputError(obstacle)


def read_store(backend: Backend, curves: Sequence[Curve]) -> list[list[Stored]]:
    """Give each curve's series, in the order of n."""
    manifest = find_manifest(backend)
    found: dict[tuple[str, str], list[Stored]] = {_place(each.experiment, each.point): [] for each in curves}
    if manifest:
        ledger = ledger_of(backend, manifest)
        for name in {curve.experiment for curve in curves} & manifest.experiments.keys():
            layout = manifest.experiments[name]
            every = series_of(name, layout)
            for series in (each for each in every if _place(name, each.point) in found):
                state = ledger.read(series)
                found[_place(name, series.point)].append(
                    Stored(series, stored_part(backend, state), not state.missing)
                )
    return [found[_place(curve.experiment, curve.point)] for curve in curves]


def reading_of(part: Part, cell: int, goal: Goal) -> Reading:
    """Hold one cell to the goal. Raises InputError if no n would give its statistic a value."""
    name = goal.statistic
    count = int(part.count[cell] + part.failed[cell])
    value, se, dominated, _ = (array[cell] for array in part.values(name))
    reason = part.reasons(name)[cell]
    if not is_trusted(part.count, part.failed)[cell]:
        return Reading(part.n, count, math.nan, math.nan, MOSTLY_FAILS)
    if reason in (*limits.BY_DESIGN, DAMAGED):
        raise InputError(f"{part.experiment}: there is no {name}, because {reason}")
    if reason in limits.FOR_NOW or (reason is None and part.is_rough(name)[cell]):
        return Reading(part.n, count, math.nan, math.inf)
    if reason:
        return Reading(part.n, count, math.nan, math.nan, reason, is_beyond=reason in _OF_LARGE_N)
    if dominated:
        return Reading(part.n, count, math.nan, math.nan, HEAVY_TAIL)
    if math.isnan(value):
        raise InputError(f"{part.experiment}: {why_empty(name)}")
    return Reading(part.n, count, goal.margin(float(value)), float(se))


def _place(experiment: str, point: Mapping[str, Any]) -> tuple[str, str]:
    return experiment, canonical(dict(point))
