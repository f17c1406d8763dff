"""The questions of a trial. Each builds the model, and so runs where that is safe."""

import contextlib
import math
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cvdist import streams
from cvdist.errors import InputError
from cvdist.models.fits import Declined
from cvdist.runner.batches import Case, simulate_counting
from cvdist.schemes.intervals import OF_ROW_LOSSES
from cvdist.simulation.contract import CHECKS, Broken, Repeats
from cvdist.simulation.members import Members
from cvdist.simulation.plain import FAILURES, Replication, draw
from cvdist.simulation.scores import view_of
from cvdist.simulation.view import width

_CHEAP = ("repeatability", "global random state", "inputs", "fast path")
_MOST_VALUES = 10_000_000  # of all candidates at a time, which keeps a worker under 1 GB


class Described(NamedTuple):
    """What the model says of itself at one swept point."""

    candidates: list[str]
    best_risk: float | None
    true_index: int | None
    engines: list[str]
    plain: set[str]  # the keys of the splittings that go through the plain loop
    estimated: tuple[str, ...]
    notes: list[str]
    data_digest: str | None
    measures_risk: bool
    has_record: bool
    iterative: bool
    truth_outputs: tuple[str, ...] = ()  # the further outputs that a sampled truth gives
    source_rows: int | None = None  # the rows of the table that samples are drawn from without replacement
    data_bytes: int = 0  # of one replication's data, at the largest n of the cases


def described(cases: Sequence[Case], needs_truth: bool) -> Described:
    """The cases are those of one point."""
    members = Members.of(cases[0].build())
    for case in cases:
        _check_case(members, case)
    splittings, nested = (
        (each for case in cases for each in case.batch.splittings),
        bool(cases[0].batch.inner),
    )
    try:
        best, true = _truth(members) if needs_truth else (None, None)
    except Exception as error:
        raise InputError(f"best_risk or true_candidate fails: {cases[0].recipe.describe(error)}") from error
    return Described(
        candidates=[_label(candidate) for candidate in members.model.candidates],
        best_risk=best,
        true_index=true,
        engines=members.engines,
        plain={each.key for each in splittings if members.path(each, nested) == "plain"},
        estimated=members.estimated,
        notes=members.notes,
        data_digest=members.data_digest,
        measures_risk="risk" in members.estimated and bool(members.risk_variance or not members.risk),
        has_record=members.record is not None,
        iterative=members.iterative,
    )


def _check_case(members: Members, case: Case) -> None:
    if members.check_n:
        members.check_n(case.batch.n)
    count = len(members.model.candidates)
    for each in case.batch.splittings:
        if members.metric and each.interval and each.interval.name in OF_ROW_LOSSES:
            raise InputError(
                f'interval = "{each.interval.name}" needs a loss for each row, and {members.metric.name} '
                "is one "
                'of a whole set. Use "splits" or "corrected".'
            )
        if not each.is_of_paper and count * width(each) > _MOST_VALUES:
            raise InputError(
                f"{each.kind} at n = {each.n:,} holds {width(each):,} values for each of {count:,} "
                f"candidates, which is past the limit of {_MOST_VALUES:,} in all. List fewer candidates."
            )


def _truth(members: Members) -> tuple[float | None, int | None]:
    candidates, true = list(members.model.candidates), members.true_candidate
    best = float(np.min([*map(members.best_risk, candidates)])) if members.best_risk else math.nan
    # A study file gives lists where a model may have tuples or arrays.
    found = (i for i, each in enumerate(candidates) if each is true or _plain(each) == _plain(true))
    return best if math.isfinite(best) else None, None if true is None else next(found, None)


def _plain(value: Any) -> Any:
    return [_plain(item) for item in value] if isinstance(value, list | tuple | np.ndarray) else value


def _label(candidate: Any) -> str:
    text = getattr(candidate, "__name__", None) or str(candidate)
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(text.split()))


def record_names(cases: Sequence[Case]) -> list[str]:
    """From every candidate's fit in each case's first replication that does not fail."""
    names: dict[str, Any] = {}
    for case in cases:
        members = Members.of(case.build())
        for index in range(20):
            with contextlib.suppress(*FAILURES), warnings.catch_warnings(action="ignore"):
                replication = Replication(members, case.batch, index)
                for candidate in range(len(members.model.candidates)):
                    names |= replication.record(candidate)
                break
    return list(names)


def split_counts(cases: Sequence[Case]) -> dict[tuple[int, str], int]:
    """By n and key, for the splittings whose number of splits only the data tell."""
    counts = {}
    for case in cases:
        members, one = Members.of(case.build()), replace(case.batch, replications=range(1), inner=None)
        for each in one.splittings:
            try:
                view = view_of(Replication(members, one, 0), members, one) if each.follows_data else None
                if view:
                    with warnings.catch_warnings(action="ignore"):
                        counts[each.n, each.key] = each.count_splits(view)
            except InputError:
                raise
            except FAILURES:
                continue
    return counts


def sample(case: Case) -> list[float]:
    """A few numbers of replication 0; none where they are not the same twice."""

    def drawn() -> list[float]:
        rng = streams.generator(streams.keys(case.batch.seed, case.batch.n, range(1), "data")[0])
        with contextlib.suppress(*FAILURES):  # a replication may fail, and its data need not be numbers
            found = draw(case.build(), rng, case.batch.n)
            parts = [
                np.ravel(part)[:4]
                for part in map(np.asarray, (found.y, found.X))
                if part.dtype.kind in "biuf"
            ]
            return [float(value) for value in np.concatenate(parts) if np.isfinite(value)]
        return []

    return first if (first := drawn()) == drawn() else []


def faults(case: Case) -> dict[str, str]:
    """By check. Replications that repeat each other are refused."""
    found, few = {}, tuple({each.kind: each.trimmed(2) for each in case.batch.splittings}.values())
    for title in _CHEAP:
        try:
            with warnings.catch_warnings(action="ignore"):
                CHECKS[title](case.build, replace(case.batch, replications=range(2), splittings=few))
        except Repeats as fault:
            raise InputError(str(fault)) from None
        except Broken as fault:
            found[title] = str(fault)
        except FAILURES:  # it does not apply, or these replications fail, which is counted later
            continue
    return found


class Objection(NamedTuple):
    """Why the compiled learners cannot stand in for scikit-learn's."""

    note: str
    changes_values: bool  # False where the kernels would only hand every fit on


def engine_check(cases: Sequence[Case]) -> Objection | None:
    """Compare the two engines at every training size that the cases use."""
    note = engine_doubt(cases)
    return Objection(str(note), not isinstance(note, Declined)) if note else None


def engine_doubt(cases: Sequence[Case]) -> str:
    """Why the compiled learners cannot stand in for scikit-learn's, if they cannot."""
    notes = [*map(_doubt, cases)]
    differences = (note for note in notes if note and not isinstance(note, Declined))
    return next(differences, notes[0] if notes and all(notes) else "")


def _doubt(case: Case) -> str:
    """From the first four replications or, where the model fails in those, the first in which it does not."""
    doubt = Members.of(case.build()).engine_doubt
    for some in (range(4), *(range(index, index + 1) for index in range(20))):
        with contextlib.suppress(*FAILURES), warnings.catch_warnings(action="ignore"):
            return doubt(case.at(some).batch) if doubt else ""
    return ""


def recomputed(case: Case, ranges: Sequence[range]) -> np.ndarray:
    """The estimate, risk and risk_refit of some replications, by (3, splitting, replication)."""
    model = case.build()
    found = [simulate_counting(model, case.at(each).batch).outcomes for each in ranges]
    return np.array(
        [np.hstack([each[name] for each in found]) for name in ("estimate", "risk", "risk_refit")]
    )
