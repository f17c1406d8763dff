"""Trying an experiment's model at the points that a study asks for."""

from dataclasses import dataclass

from cvdist.errors import InputError
from cvdist.learners.engines import COMPILED, SCIKIT_LEARN
from cvdist.runner import sizes
from cvdist.runner.cases import Case
from cvdist.runner.trial import facts
from cvdist.runner.trial.facts import Described
from cvdist.runner.trial.trial import Trial
from cvdist.runner.work.request import Request
from cvdist.store.outdated import REVISION
from cvdist.store.records import point_key


@dataclass(frozen=True)
class TrialResults:
    """What a trial has found out so far, with the trial, which can be asked for more."""

    trial: Trial
    points: dict[str, Described]  # by the key of the swept point
    notes: list[str]  # for the user
    canary: Case | None  # a replication that succeeded
    is_repeatable: bool  # whether a replication gives the same values twice
    data_bytes: int  # of one replication, at the largest n

    @property
    def solved(self) -> list[str]:
        """What the source says of its true model, at each swept point where that differs."""
        return list(dict.fromkeys(each.solved for each in self.points.values() if each.solved))

    @property
    def is_iterative(self) -> bool:
        return any(each.iterative for each in self.points.values())


def try_model(request: Request, trial: Trial) -> tuple[Request, TrialResults]:
    """Try the model. The request comes back with another engine if the compiled one cannot stand in."""
    points = _describe(request, trial)
    largest = max(request.experiment.n)
    data_bytes = max(each.data_bytes for each in points.values())
    if not data_bytes and request.recipe.code:  # only a sample shows what a user's class draws
        data_bytes = trial.may(facts.data_bytes, request.first_case, largest) or 0
    sizes.check_data(data_bytes, largest)
    objection = _objection_to_engine(request, trial, points)
    if objection:
        request = request.with_engine(SCIKIT_LEARN)
        points = _describe(request, trial)
    notes = [note for each in points.values() for note in each.notes]
    if objection:
        notes.append(objection)
    cases = [wanted.case for wanted in request.series.values()]
    canary = trial.canary(cases)
    is_repeatable = trial.check(cases[0])
    return request, TrialResults(trial, points, list(dict.fromkeys(notes)), canary, is_repeatable, data_bytes)


def _describe(request: Request, trial: Trial) -> dict[str, Described]:
    known = request.old.facts.truths if request.old else {}
    by_point: dict[str, list[Case]] = {}
    for position, wanted in request.series.items():
        by_point.setdefault(point_key(position), []).append(wanted.case)
    return {key: trial.must(facts.described, cases, key not in known) for key, cases in by_point.items()}


def _objection_to_engine(request: Request, trial: Trial, points: dict[str, Described]) -> str | None:
    """Say why a new experiment must leave its fits to scikit-learn. A stored one is refused for that."""
    if not any(COMPILED in each.engines for each in points.values()):
        return None
    is_older = request.old is not None and request.old.revision < REVISION
    cases = [wanted.case for wanted in request.series.values() if wanted.has_new_cells or is_older]
    objection = trial.may(facts.engine_check, cases, grace=300) if cases else None  # it may have to compile
    if objection is None:
        return None
    if request.old is None:
        return objection.note
    if objection.changes_values:
        raise InputError(
            "the stored values are the compiled engine's, and it cannot compute the new cells. Give the "
            f"experiment another name. There, {objection.note}"
        )
    return None
