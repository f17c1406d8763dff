"""The facts about a model that a store records, from a trial's findings."""

import logging
from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from cvdist.errors import InputError, printable
from cvdist.runner.bundle import fits_key
from cvdist.runner.cases import Case
from cvdist.runner.trial import facts
from cvdist.runner.trial.facts import Described
from cvdist.runner.work.request import Request, Wanted
from cvdist.runner.work.stored import Position
from cvdist.runner.work.trial_results import TrialResults
from cvdist.simulation.outputs import OUTPUTS
from cvdist.statistics.definitions import STATISTICS, YIELDING
from cvdist.store.records import Facts, Truth, point_key
from cvdist.study.kinds import TAKEN, Name

log = logging.getLogger(__name__)


def learn_facts(name: str, request: Request, findings: TrialResults) -> Facts:
    """Add to the stored facts, or make the first. The costs are timed anew."""
    trial = findings.trial
    old = request.old.facts if request.old else None
    first = next(iter(findings.points.values()))
    truths = dict(old.truths) if old else {}
    for key, described in findings.points.items():
        _check_candidates(request, described, len((old or first).candidates))
        truths[key] = _truth(request, key, described, truths.get(key))
    for note in findings.notes:
        log.warning("%s: %s", name, printable(note))
    seconds = trial.seconds(_cases_to_time(request))
    estimated = {word for each in findings.points.values() for word in each.estimated}
    if old:
        added = {"seconds": old.seconds | seconds, "estimated": sorted(estimated.union(old.estimated))}
        return old.model_copy(update={"truths": truths, **added})
    by_point = {point_key(position): wanted.case for position, wanted in request.series.items()}
    records = trial.may(facts.record_names, list(by_point.values())) if first.has_record else []
    _check_record_names(records or [], request)
    return Facts(
        candidates=first.candidates,
        estimated=sorted(estimated),
        notes=[*findings.solved, *findings.notes],
        truths=truths,
        seconds=seconds,
        sample=trial.may(facts.sample, request.witness()) or [],
        records=records or [],
    )


def _check_candidates(request: Request, described: Described, count: int) -> None:
    if "candidates" not in request.axes.sweep and len(described.candidates) != count:
        raise InputError(
            f"there are {len(described.candidates)} candidates at one swept point, and {count} at another or "
            "in the store. List the candidates in the study, sweep them, or use an experiment for each."
        )


def _truth(request: Request, key: str, described: Described, old: Truth | None) -> Truth:
    plain = set(old.plain) if old else set()
    if described.plain:
        series = [wanted for position, wanted in request.series.items() if point_key(position) == key]
        cells = [cell for wanted in series for cell in wanted.asked.by_slot.values()]
        plain |= {cell.scheme for cell in cells if cell.splitting.key in described.plain}
    return Truth(
        best_risk=(old or described).best_risk,
        true_index=(old or described).true_index,
        candidates=described.candidates if "candidates" in request.axes.sweep else None,
        engines=described.engines,
        compared=described.compared,
        source_rows=described.source_rows,
        is_sampled="risk" in described.estimated,
        metric=described.metric,
        plain=sorted(plain),
    )


def _cases_to_time(request: Request) -> list[Case]:
    """Choose at each n the first swept point, and the last one of each list of candidates."""
    by_n: dict[int, list[Case]] = {}
    for case in _joint_cases(request):
        by_n.setdefault(case.batch.n, []).append(case)
    chosen = []
    for cases in by_n.values():
        last = {str(case.point.get("candidates")): index for index, case in enumerate(cases)}
        chosen += [cases[index] for index in sorted({0, *last.values()})]
    return chosen


def _joint_cases(request: Request) -> list[Case]:
    """Make one case for the series that share their fits, with the metrics that the request adds to."""
    groups: dict[Position, list[Wanted]] = {}
    for position, wanted in request.series.items():
        groups.setdefault(fits_key(request.recipe, wanted.case.point, position), []).append(wanted)
    cases = []
    for group in groups.values():
        first, *others = [wanted for wanted in group if not wanted.is_recorded] or group
        cases.append(replace(first.case, siblings=tuple(wanted.case.point for wanted in others)))
    return cases


def _check_record_names(names: list[str], request: Request) -> None:
    statistics = STATISTICS.keys() - YIELDING
    taken = {*OUTPUTS, *statistics, "risk_variance", "risk_gap", "risk_gap_variance"}
    of_tests = {"p_value", "rejection", "rejects", "rejects_wrong"}
    taken = taken | of_tests if request.experiment.compare else taken - of_tests
    taken |= {f"{name}_se" for name in (*statistics, *names)}
    for name in names:
        try:
            TypeAdapter(Name).validate_python(name)
        except ValidationError:
            raise InputError(f"record returns the name {name!r}. Use letters, digits and _.") from None
        if TAKEN.fullmatch(name.lower()) or name.casefold() in taken:
            raise InputError(f"record returns {name!r}, which is already a dimension or column. Rename it.")
        taken.add(name.casefold())
